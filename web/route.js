// The address after `#` says what is shown, so that links and the Back button work.
// crates/render/src/html/links.rs writes such addresses too.

export const VIEWS = ["overview", "timeline", "kernels", "operators", "compare", "verify"];

/**
 * @typedef {object} Route
 * @property {string} view
 * @property {number} [trace] The position in the report's traces.
 * @property {number} [device]
 * @property {number} [from] A range to select, in nanoseconds from the trace's start.
 * @property {number} [to]
 * @property {string} [find]
 */

/** @returns {Route | undefined} */
export function currentRoute() {
  const [view = "", query] = location.hash.slice(1).split("?");
  const fields = new URLSearchParams(query);
  const [trace, device, from, to] = ["trace", "device", "from", "to"].map((name) => {
    const text = fields.get(name) ?? "";
    return /^-?\d{1,19}$/.test(text) ? Number(text) : undefined;
  });
  const find = fields.get("find") ?? undefined;
  return VIEWS.includes(view) ? { view, trace, device, from, to, find } : undefined;
}

/**
 * @param {Route} route
 * @returns {string}
 */
export function addressOf({ view, ...fields }) {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  const query = String(new URLSearchParams(given.map(([name, value]) => [name, String(value)])));
  return query ? `#${view}?${query}` : `#${view}`;
}

/**
 * Changes the address without showing it, and without a step in the history.
 * @param {Route} route
 */
export function replaceRoute(route) {
  history.replaceState(null, "", addressOf(route));
}
