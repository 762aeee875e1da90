// Wires the frame of the page: its menus, dropping, and which view is shown.

import { App } from "./app.js";
import { byId, dataOf, element, fillSelect, sentence } from "./dom.js";
import { Stopped } from "./engine/client.js";
import { fromDrop, fromInput } from "./picking.js";
import { addressOf, currentRoute, replaceRoute } from "./route.js";
import setup from "./setup.js";
import { Timeline } from "./timeline/timeline.js";
import { Comparison, showOverview, showVerification } from "./views/results.js";
import { Tables } from "./views/tables.js";

/** @import { Route } from "./route.js" */

const FILES_LISTED = 200;
const SECTIONS = ["welcome", "overview", "timeline", "tables", "compare", "verify", "empty"];

const app = new App((view) => {
  timeline.forget();
  tables.forget();
  comparison.forget();
  replaceRoute({ view: view ?? currentRoute()?.view ?? app.state.start });
  showFiles();
  void show();
});
const timeline = new Timeline(app);
const tables = new Tables(app);
const comparison = new Comparison(app);
const traceMenu = byId("trace", HTMLSelectElement);
let turn = 0;

function showFiles() {
  const { files, has_results: hasResults, has_evidence: hasEvidence } = app.state;
  const rows = files.slice(0, FILES_LISTED).map(({ id, name, kind }) => {
    const remove = element("button", { type: "button", ariaLabel: `Remove ${name}`, hidden: app.isNative, onclick: () => void app.remove(id) }, "✕");
    return element("li", {}, element("span", { className: "file" }, name), element("span", { className: "quiet" }, kind), remove);
  });
  if (files.length > rows.length) rows.push(element("li", { className: "quiet" }, `and ${files.length - rows.length} more`));
  byId("files").replaceChildren(...rows);
  byId("files-menu").hidden = files.length === 0;
  if (files.length === 0) closeMenus();
  byId("download-menu").hidden = !hasResults && !hasEvidence;
  document.body.classList.toggle("native", app.isNative);
  document.title = files.length === 1 ? `${files[0]?.name} · kerntime` : "kerntime";
  app.showErrors();
}

/**
 * @param {string} view
 * @returns {boolean}
 */
function isAvailable(view) {
  const { traces, has_results: hasResults } = app.state;
  return view === "verify" || (view === "overview" || view === "compare" ? hasResults : traces.length > 0);
}

/** @param {Route} route */
function showTabs({ view, trace }) {
  const { traces, pair, has_results: hasResults, has_evidence: hasEvidence } = app.state;
  const offers = { report: hasResults, diff: view === "compare" && pair, verification: view === "verify" && hasEvidence };
  for (const [offer, isMade] of Object.entries(offers)) byId(`${offer}-downloads`).hidden = !isMade;
  for (const tab of byId("tabs").querySelectorAll("a")) {
    const own = tab.dataset.view ?? "";
    tab.href = addressOf({ view: own, trace });
    tab.hidden = !isAvailable(own);
    tab.ariaCurrent = own === view ? "page" : null;
  }
  /** @type {[string | number, string][]} */
  const options = traces.map(({ name }, position) => [position, name]);
  if (view === "overview") options.unshift(["", `All ${traces.length} traces`]);
  fillSelect(traceMenu, options, trace ?? (view === "overview" ? "" : 0));
  traceMenu.hidden = traces.length < 2 || view === "compare" || view === "verify";
}

/** Shows what the address asks for, once it is ready. */
async function show() {
  const own = ++turn;
  const isOpen = app.state.has_results || app.state.has_evidence;
  const asked = currentRoute();
  /** @type {Route} */
  const route = asked && isAvailable(asked.view) ? asked : { view: app.state.start };
  if (!app.state.traces[route.trace ?? 0]) route.trace = undefined;
  const view = isOpen ? route.view : "welcome";
  byId("tabs").hidden = !isOpen;
  showTabs(route);
  const section = view === "kernels" || view === "operators" ? "tables" : view;
  /** @type {(shown?: string) => boolean} */
  const reveal = (shown = section) => {
    if (own !== turn) return false;
    if (byId(shown).hidden) scrollTo(0, 0);
    for (const id of SECTIONS) byId(id).hidden = id !== shown;
    document.body.dataset.view = view;
    return true;
  };
  try {
    if (view === "overview") await showOverview(app, route);
    else if (view === "timeline") await timeline.show(route, reveal);
    else if (section === "tables") await tables.show(route);
    else if (view === "compare") await comparison.show();
    else if (view === "verify") await showVerification(app);
    reveal();
  } catch (error) {
    if (error instanceof Stopped || !(error instanceof Error)) app.fail(error);
    else if (reveal("empty")) byId("empty").textContent = sentence(error.message);
  }
}

/** @param {string} format */
async function download(format) {
  const files = await app.waitFor("Writing…", app.ask({ ask: "download", format, pair: comparison.pair }));
  for (const { name, text } of files) {
    const href = URL.createObjectURL(new Blob([text]));
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
}

async function trySample() {
  const response = await fetch("sample.bin").catch(() => null);
  if (!response?.ok) throw new Error("the sample could not be fetched; reload the page");
  await app.add([{ blob: await response.blob(), name: setup.sample }]);
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  timeline.recolour();
}

/** @param {EventTarget | null} [within] A menu that holds this stays open. */
function closeMenus(within) {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!(within instanceof Node && menu.contains(within))) menu.removeAttribute("open");
  }
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  app.fail(event.reason);
});
addEventListener("hashchange", () => void show());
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
traceMenu.onchange = () => {
  const view = currentRoute()?.view ?? "overview";
  location.hash = addressOf({ view, trace: traceMenu.value ? Number(traceMenu.value) : undefined });
};
byId("sample").onclick = trySample;
byId("cancel").onclick = () => app.cancel();
byId("close").onclick = () => app.closeAll();
byId("theme").onclick = switchTheme;

byId("unstarted").hidden = true;
await app.start().catch((error) => app.fail(error));
showFiles();
await show();
