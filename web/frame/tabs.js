// The header: the tabs, and the menu of traces.

import { byId, fillSelect } from "../dom.js";
import { addressOf, currentRoute, refer, resolve } from "../route.js";

/** @import { State } from "../app.js" */
/** @import { Route } from "../route.js" */

/** Where each view was left, so that its tab leads back there. @type {Map<string, Route>} */
export const visited = new Map();

/**
 * @param {State} state
 * @param {string} view
 * @returns {boolean}
 */
export function isAvailable({ traces, has_results: hasResults }, view) {
  return view === "verify" || (view === "overview" || view === "compare" ? hasResults : traces.length > 0);
}

/**
 * @param {State} state
 * @param {Route} route
 */
export function showTabs(state, route) {
  const { traces, pair, has_results: hasResults, has_evidence: hasEvidence } = state;
  const { view } = route;
  const offers = { report: hasResults, diff: view === "compare" && pair, verification: view === "verify" && hasEvidence };
  for (const [offer, isMade] of Object.entries(offers)) byId(`${offer}-downloads`).hidden = !isMade;
  for (const tab of byId("tabs").querySelectorAll("a")) {
    const own = tab.dataset.view ?? "";
    tab.href = addressOf(own === view ? route : wayBack(own, route));
    tab.hidden = !isAvailable(state, own);
    tab.ariaCurrent = own === view ? "page" : null;
    // The address of the view in sight changes as it is used.
    tab.onclick = () => own !== view;
  }
  const count = Object.keys(state.options).length;
  byId("open-options").textContent = count ? `Options · ${count}` : "Options";
  showTraces(state, route);
  const trace = resolve(traces, route.trace);
  const warnings = ["overview", "compare", "verify"].includes(view) ? 0 : (traces[trace ?? -1]?.warnings ?? 0);
  const chip = byId("warnings", HTMLAnchorElement);
  Object.assign(chip, { hidden: !warnings, href: addressOf({ view: "overview", trace: route.trace }) });
  chip.textContent = warnings === 1 ? "1 warning" : `${warnings} warnings`;
}

/**
 * @param {string} view
 * @param {Route} from
 * @returns {Route}
 */
function wayBack(view, from) {
  const earlier = visited.get(view);
  // A job's timeline has no one trace for an overview to be of.
  const trace = view === "overview" && from.with === "job" ? undefined : from.trace;
  if (earlier && (view === "compare" || trace === undefined || earlier.trace === trace)) return earlier;
  if (view === "overview" && earlier && !earlier.trace) return earlier;
  return { view, trace, device: trace && view !== "overview" && view !== "timeline" ? from.device : undefined };
}

/**
 * @param {State} state
 * @param {Route} route
 */
function showTraces({ traces, order, jobs }, route) {
  const [menu, { view }, trace] = [byId("trace", HTMLSelectElement), route, resolve(traces, route.trace)];
  /** @type {[string | number, string][]} */
  const options = order.map((at) => {
    const { name = "", ranks = [] } = traces[at] ?? {};
    return [at, ranks.length === 1 ? `rank ${ranks[0]} · ${name}` : name];
  });
  if (view === "overview" && traces.length > 1) options.unshift(["", `All ${traces.length} traces`]);
  if (view === "timeline") options.unshift(...jobs.map((name, at) => /** @type {[string, string]} */ ([`job ${at}`, name])));
  fillSelect(menu, options, route.with === "job" ? `job ${traces[trace ?? -1]?.job}` : (trace ?? ""));
  menu.hidden = options.length < 2 || view === "compare" || view === "verify";
  menu.onchange = () => {
    const job = /^job (\d+)$/.exec(menu.value)?.[1];
    const chosen = job ? order.find((at) => traces[at]?.job === Number(job)) : menu.value ? Number(menu.value) : undefined;
    const { filter, sort, scale, scope } = currentRoute() ?? route;
    location.hash = addressOf({ view, trace: refer(traces, chosen), with: job && "job", filter, sort, scale, scope });
  };
}
