// The address after `#` is the page's state, so that links, Back and a reload all lead to the same place.
// crates/render/src/html/links.rs writes such addresses too.

export const VIEWS = ["overview", "timeline", "time", "kernels", "operators", "whatif", "compare", "verify"];

/** @typedef {Record<string, string | number | null | undefined>} Fields */
/** @typedef {{ view: string } & Record<string, string | undefined>} Route */

/** The address as the page last wrote it. */
let written = "";

/**
 * @param {string} [address]
 * @returns {Route | undefined}
 */
export function currentRoute(address = location.href) {
  const [view = "", query] = new URL(address).hash.slice(1).split("?");
  return VIEWS.includes(view) ? { ...Object.fromEntries(new URLSearchParams(query)), view } : undefined;
}

/**
 * @param {{ view: string } & Fields} route
 * @returns {string}
 */
export function addressOf({ view, ...fields }) {
  const given = Object.entries(fields).filter(([, value]) => (value ?? "") !== "");
  const query = String(new URLSearchParams(given.map(([name, value]) => [name, String(value)])));
  return query ? `#${view}?${query}` : `#${view}`;
}

/**
 * Changes the address without showing it, and without a step in the history.
 * @param {{ view: string } & Fields} route
 */
export function replaceRoute(route) {
  history.replaceState(history.state ?? { scroll: 0 }, "", addressOf(route));
  written = location.hash;
}

/**
 * The same for some of its fields, unless the reader has gone on to an address that is yet to be shown.
 * @param {Fields} fields
 */
export function amend(fields) {
  const route = currentRoute();
  if (route && location.hash === written) replaceRoute({ ...route, ...fields });
}

/**
 * Shows the address with some fields changed, as a step in the history.
 * @param {Fields} fields
 */
export function goTo(fields) {
  location.hash = addressOf({ view: "overview", ...currentRoute(), ...fields });
}

/**
 * @param {string | undefined} text
 * @returns {number | undefined}
 */
export function integer(text) {
  return /^-?\d{1,18}$/.test(text ?? "") ? Number(text) : undefined;
}

/**
 * Names a trace or a side by its position and its content, so that the name outlasts other files.
 * @param {{ key: string }[]} list
 * @param {number | undefined} position
 * @returns {string | undefined}
 */
export function refer(list, position) {
  return position === undefined ? undefined : `${position}.${list[position]?.key}`;
}

/**
 * A link from the engine has only the position.
 * @param {{ key: string }[]} list
 * @param {string | undefined} reference
 * @returns {number | undefined}
 */
export function resolve(list, reference) {
  const [, digits, key] = /^(\d+)(?:\.(.+))?$/s.exec(reference ?? "") ?? [];
  const own = list[Number(digits)];
  if (own && (key === undefined || own.key === key)) return Number(digits);
  const moved = list.findIndex((it) => it.key === key);
  return moved < 0 ? undefined : moved;
}
