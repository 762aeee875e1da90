// The views that are one piece of markup from the engine.

import { byId, fillSelect, latestOnly, showMarkup } from "../dom.js";
import { goTo, integer } from "../route.js";

/** @import { App } from "../app.js" */
/** @import { Route } from "../route.js" */

const latest = latestOnly();

/**
 * @param {App} app
 * @param {number | undefined} trace
 * @returns {Promise<void>}
 */
export function showOverview(app, trace) {
  const answer = app.waitFor("Summing up…", app.ask({ ask: "overview", trace }));
  return latest(answer, (html) => showMarkup(byId("overview"), html));
}

/**
 * @param {App} app
 * @param {Route} route
 * @param {number} trace
 * @returns {Promise<void>}
 */
export function showKernelTime(app, route, trace) {
  const device = chooseDevice(byId("time-device", HTMLSelectElement), app.state.traces[trace]?.devices ?? [], route);
  const answer = app.ask({ ask: "kernel_time", trace, device, stack: route.stack ?? "" });
  return latest(app.waitFor("Following the kernels…", answer), (html) => showMarkup(byId("time-results"), html));
}

/**
 * Fills a menu of GPUs, and returns the one that the address names.
 * @param {HTMLSelectElement} menu
 * @param {number[]} devices
 * @param {Route} route
 * @returns {number | undefined}
 */
export function chooseDevice(menu, devices, route) {
  const chosen = devices.find((it) => it === integer(route.device)) ?? devices[0];
  fillSelect(menu, devices.map((it) => [it, `GPU ${it}`]), chosen ?? "");
  menu.hidden = devices.length < 2;
  menu.onchange = () => goTo({ device: menu.value, page: undefined, unfolded: undefined });
  return chosen;
}
