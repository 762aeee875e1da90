// Wires the frame of the page: its menus, dropping, and which view is shown.

import { App } from "./app.js";
import { byId, dataOf, element, fillSelect } from "./dom.js";
import { fromDrop, fromInput } from "./picking.js";
import { addressOf, currentRoute, replaceRoute } from "./route.js";
import setup from "./setup.js";
import { Timeline } from "./timeline/timeline.js";
import { Comparison, showOverview, showVerification } from "./views/results.js";
import { Tables } from "./views/tables.js";

/** @import { Route } from "./route.js" */

const FILES_LISTED = 200;
const SECTIONS = ["welcome", "overview", "timeline", "tables", "compare", "verify"];

const app = new App((view) => {
  timeline.forget();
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
  const { files, has_results: hasResults } = app.state;
  const rows = files.slice(0, FILES_LISTED).map(({ id, name, kind }) => {
    const remove = element("button", { type: "button", ariaLabel: `Remove ${name}`, onclick: () => void app.remove(id) }, "✕");
    return element("li", {}, element("span", { className: "file" }, name), element("span", { className: "quiet" }, kind), remove);
  });
  if (files.length > rows.length) rows.push(element("li", { className: "quiet" }, `and ${files.length - rows.length} more`));
  byId("files").replaceChildren(...rows);
  byId("files-menu").hidden = files.length === 0;
  if (files.length === 0) closeMenus();
  byId("download-menu").hidden = !hasResults;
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
  const { traces } = app.state;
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
  const reveal = () => {
    if (own !== turn) return;
    if (byId(section).hidden) scrollTo(0, 0);
    for (const id of SECTIONS) byId(id).hidden = id !== section;
    document.body.dataset.view = view;
  };
  try {
    if (view === "overview") await showOverview(app, route);
    else if (view === "timeline") await timeline.show(route, reveal);
    else if (section === "tables") await tables.show(route);
    else if (view === "compare") await comparison.show();
    else if (view === "verify") await showVerification(app);
    reveal();
  } catch (error) {
    app.fail(error);
    // The view that failed has nothing to show, and the last one may be of other files.
    if (own === turn) for (const id of SECTIONS) byId(id).hidden = true;
  }
}

/** @param {string} format */
async function download(format) {
  const { name, text } = await app.waitFor("Writing…", app.ask({ ask: "download", format }));
  const href = URL.createObjectURL(new Blob([text]));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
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
if (setup.noWasm && !setup.native) app.trouble = `files cannot be added here, as ${setup.noWasm}`;
showFiles();
await show();
