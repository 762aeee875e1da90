// Files in and out: dropping, picking, the list of those that are open, and downloads.

import { byId, dataOf, element } from "../dom.js";
import { fromDrop, fromInput } from "../picking.js";
import setup from "../setup.js";

/** @import { App } from "../app.js" */

const FILES_LISTED = 200;

/** @param {App} app */
export function showFiles(app) {
  const { files, has_results: hasResults, has_evidence: hasEvidence } = app.state;
  const rows = files.slice(0, FILES_LISTED).map(({ id, name, kind }) => {
    const remove = element("button", { type: "button", ariaLabel: `Remove ${name}`, onclick: () => void app.remove(id) }, "✕");
    return element("li", {}, element("span", { className: "file" }, name), element("span", { className: "quiet" }, kind), remove);
  });
  if (files.length > rows.length) rows.push(element("li", { className: "quiet" }, `and ${files.length - rows.length} more`));
  byId("files").replaceChildren(...rows);
  byId("files-menu").hidden = files.length === 0;
  if (files.length === 0) closeMenus();
  byId("download-menu").hidden = !hasResults && !hasEvidence;
  document.body.classList.toggle("native", app.isNative);
  document.title = files.length === 1 ? `${files[0]?.name} · kerntime` : "kerntime";
  app.banners.show();
}

/**
 * @param {App} app
 * @param {() => [number, number] | undefined} pair The sides that are compared.
 */
export function listenForFiles(app, pair) {
  /** @type {(format: string) => Promise<void>} */
  const download = async (format) => {
    for (const { name, text } of await app.waitFor("Writing…", app.ask({ ask: "download", format, pair: pair() }))) {
      const href = URL.createObjectURL(new Blob([text]));
      element("a", { href, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    }
  };
  addEventListener("keydown", (event) => event.key === "Escape" && closeMenus());
  addEventListener("click", (event) => {
    const [pick, format] = [dataOf(event, "pick"), dataOf(event, "format")];
    if (pick) byId(pick).click();
    if (format) void download(format);
    closeMenus(pick || format ? null : event.target);
  });
  addEventListener("dragover", (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", event.dataTransfer?.types.includes("Files"));
  });
  addEventListener("dragleave", (event) => event.relatedTarget || document.body.classList.remove("dragging"));
  addEventListener("drop", async (event) => {
    event.preventDefault();
    document.body.classList.remove("dragging");
    if (event.dataTransfer?.types.includes("Files")) await app.add(await fromDrop(event.dataTransfer));
  });
  for (const id of ["pick-files", "pick-folder"]) {
    const input = byId(id, HTMLInputElement);
    input.onchange = () => app.add(fromInput(input));
  }
  byId("sample").onclick = async () => {
    const response = await fetch("sample.bin").catch(() => null);
    if (!response?.ok) throw new Error("the sample could not be fetched; reload the page");
    await app.add([{ blob: await response.blob(), name: setup.sample, isSample: true }]);
  };
  byId("cancel").onclick = () => app.cancel();
  byId("close").onclick = () => app.closeAll();
}

/** @param {EventTarget | null} [within] A menu that holds this stays open. */
function closeMenus(within) {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!(within instanceof Node && menu.contains(within))) menu.removeAttribute("open");
  }
}
