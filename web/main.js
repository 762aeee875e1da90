// Shows the view that the address asks for.

import { App } from "./app.js";
import { byId, sentence } from "./dom.js";
import { Stopped } from "./engine/client.js";
import { listenForFiles, showFiles } from "./frame/files.js";
import { listenForOptions, optionsText } from "./frame/options.js";
import { restoreTheme, switchTheme } from "./frame/preferences.js";
import { isAvailable, showTabs, visited } from "./frame/tabs.js";
import { currentRoute, refer, replaceRoute, resolve } from "./route.js";
import { Timeline } from "./timeline/timeline.js";
import { Comparison } from "./views/compare.js";
import { showKernelTime, showOverview } from "./views/results.js";
import { Tables } from "./views/tables.js";
import { Verification } from "./views/verify.js";
import { WhatIf } from "./views/whatif.js";

/** @import { Route } from "./route.js" */

/** The sections that each view has. @type {Record<string, string[]>} */
const SECTIONS = {
  welcome: ["welcome"],
  empty: ["empty"],
  overview: ["overview"],
  timeline: ["timeline"],
  time: ["time"],
  kernels: ["tables"],
  operators: ["tables"],
  whatif: ["whatif", "timeline", "whatif-tables"],
  compare: ["compare"],
  verify: ["verify"],
};

restoreTheme();
let [turn, wasOpen] = [0, false];
const app = new App((view) => {
  const [route, { traces, sides }] = [currentRoute(), app.state];
  // After a reload, the same files lead back to the same place.
  const isKnown = resolve(traces, route?.trace) !== undefined || resolve(sides, route?.before) !== undefined;
  if (view && (wasOpen || !isKnown)) replaceRoute({ view, options: optionsText(app.state.options) });
  if (view) history.replaceState({ scroll: 0 }, "");
  void changed();
});
const timeline = new Timeline(app, (route) => showTabs(app.state, route));
const [tables, comparison, verification] = [new Tables(app), new Comparison(app), new Verification(app)];
const whatIf = new WhatIf(app, timeline);

/** @returns {Promise<void>} */
async function changed() {
  visited.clear();
  showFiles(app);
  verification.forget();
  await app.waitFor("Summing up…", show());
  await verification.announce();
}

/**
 * The address in full: with the options that hold, and with each trace named by its content.
 * @returns {Promise<Route>}
 */
async function settle() {
  let route = currentRoute() ?? { view: app.state.start };
  // A link says nothing of options, and so keeps them.
  if ((history.state !== null || route.options) && (route.options ?? "") !== optionsText(app.state.options)) {
    await app.setOptions(Object.fromEntries(new URLSearchParams(route.options))).catch((error) => {
      route = { view: route.view, trace: route.trace };
      app.fail(error);
    });
    showFiles(app);
  }
  const { traces, order, start, options } = app.state;
  if (!isAvailable(app.state, route.view)) route = { view: start };
  let trace = resolve(traces, route.trace);
  const other = route.with === "job" ? undefined : resolve(traces, route.with);
  if (route.trace && trace === undefined) {
    route = { view: route.view };
    if (!["compare", "verify"].includes(route.view)) app.banners.say("The trace that was shown is not open any more, so this is another");
  } else if (route.with && (route.with === "job" ? traces[trace ?? -1]?.job === null : other === undefined)) {
    route = { view: route.view, trace: route.trace };
    app.banners.say("What this trace was lined up with is not open any more");
  }
  if (trace === undefined && !["overview", "compare", "verify"].includes(route.view)) {
    trace = order[0];
    if (route.view === "timeline" && traces[trace ?? -1]?.job !== null) route.with = "job";
  }
  route = { ...route, trace: refer(traces, trace), with: route.with && (refer(traces, other) ?? "job"), options: optionsText(options) };
  replaceRoute(route);
  return route;
}

/** Shows what the address asks for, once it is ready. */
async function show() {
  const own = ++turn;
  const scroll = history.state?.scroll ?? 0;
  timeline.leave();
  wasOpen = app.state.has_results || app.state.has_evidence;
  const route = wasOpen ? await settle() : { view: "welcome" };
  if (own !== turn) return;
  const { view } = route;
  const trace = resolve(app.state.traces, route.trace);
  byId("tabs").hidden = !wasOpen;
  byId("return").hidden = !currentRoute()?.trace && !currentRoute()?.before;
  showTabs(app.state, route);
  /** @type {(shown?: string) => boolean} */
  const reveal = (shown = view) => {
    if (own !== turn) return false;
    for (const id of Object.values(SECTIONS).flat()) byId(id).hidden = !SECTIONS[shown]?.includes(id);
    document.body.dataset.view = view;
    scrollTo(0, scroll);
    return true;
  };
  try {
    if (view === "timeline") return await timeline.show(route, reveal);
    if (view === "whatif") return await whatIf.show(route, trace ?? 0, reveal);
    if (view === "overview") await showOverview(app, trace);
    else if (view === "time") await showKernelTime(app, route, trace ?? 0);
    else if (view === "kernels" || view === "operators") await tables.show(route, trace ?? 0);
    else if (view === "compare") await comparison.show(route);
    else if (view === "verify") await verification.show();
    reveal();
  } catch (error) {
    if (error instanceof Stopped || !(error instanceof Error)) app.fail(error);
    else if (reveal("empty")) byId("empty").textContent = sentence(error.message);
  }
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  app.fail(event.reason);
});
addEventListener("hashchange", ({ oldURL }) => {
  const left = currentRoute(oldURL);
  if (left) visited.set(left.view, left);
  // Where the ends of a range were edited, the view goes to it.
  const route = currentRoute();
  if (route?.at && route.at === left?.at && (route.from !== left.from || route.to !== left.to)) replaceRoute({ ...route, at: undefined });
  void show();
});
// The views come later than the browser would put the page back.
history.scrollRestoration = "manual";
for (const type of ["scrollend", "click"]) addEventListener(type, () => history.state && history.replaceState({ scroll: scrollY }, ""), true);
listenForFiles(app, () => comparison.pair);
listenForOptions(app, () => {
  // Steps and ranges may mean something else now.
  const { view, trace, with: other, before, after } = currentRoute() ?? { view: app.state.start };
  replaceRoute({ view, trace, with: other, before, after, options: optionsText(app.state.options) });
  void changed();
});
byId("theme").onclick = () => {
  switchTheme();
  timeline.recolour();
};

byId("unstarted").hidden = true;
if (app.isNative) await app.refresh().catch((error) => app.fail(error));
await changed();
