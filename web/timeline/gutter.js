// The names beside the tracks, with the buttons that fold and pin them.

import { element } from "../dom.js";

/** @import { Band, Rows } from "./rows.js" */

/**
 * @param {HTMLElement} gutter
 * @param {Rows} rows
 * @param {number} leftOut The tracks that are not drawn.
 */
export function showNames(gutter, rows, leftOut) {
  const focused = gutter.contains(document.activeElement) ? document.activeElement?.id : undefined;
  const { scrollTop } = gutter;
  const fixed = element("div", { className: "fixed" }, ...rows.bands.filter((it) => rows.isFixed(it)).map(nameOf));
  gutter.replaceChildren(fixed, ...rows.bands.filter((it) => !rows.isFixed(it)).map(nameOf));
  if (leftOut) gutter.append(element("div", { className: "track" }, `${leftOut} more not drawn`));
  gutter.scrollTop = scrollTop;
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

/**
 * @param {Band} band
 * @returns {HTMLElement}
 */
function nameOf({ group, track, key, isFolded, isPinned, top, bottom }) {
  const { title } = track ?? group;
  const folds = track ? track.lanes > 1 : group.summary !== null || !group.is_rank;
  const text = track?.too_deep ? `${title}: ${track.too_deep} events lie too deep to be drawn` : title;
  const label = element("span", {}, text);
  const name = element("div", { className: track ? "track" : "group", title: text });
  name.style.height = `${bottom - top}px`;
  if (!folds) {
    name.append(label);
    return name;
  }
  const fold = name.appendChild(element("button", { type: "button", id: `fold-${key}`, className: "fold", ariaExpanded: String(!isFolded) }, label));
  fold.dataset.fold = key;
  if (track) return name;
  const words = `${isPinned ? "Unpin" : "Pin"} ${title}`;
  name.appendChild(element("button", { type: "button", id: `pin-${key}`, className: "pin", ariaPressed: String(isPinned), ariaLabel: words, title: words })).dataset.pin = key;
  return name;
}
