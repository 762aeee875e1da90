// Where each track and lane lies from top to bottom, and the names beside them.

import { element } from "../dom.js";

export const LANE_HEIGHT = 18;
export const ACTIVITY_HEIGHT = 36;
export const GROUP_HEIGHT = 24;
export const PADDING = 3;

/** @typedef {[track: number, lane: number]} Row */

/**
 * As the engine gives it.
 * @typedef {object} Track
 * @property {string} group
 * @property {string} title
 * @property {number} lanes
 * @property {number} too_deep
 * @property {boolean} folded
 * @property {number | null} device Given for an activity row.
 */

/** @typedef {Track & { top: number, bottom: number, startsGroup: boolean }} Placed */

export class Rows {
  /** @type {Placed[]} */
  tracks;
  /** The names, with a button for each track that folds. @type {HTMLElement[]} */
  names = [];

  /**
   * @param {Track[]} tracks
   * @param {() => void} onFold
   */
  constructor(tracks, onFold) {
    this.tracks = tracks.map((track, at) => ({ ...track, top: 0, bottom: 0, startsGroup: track.group !== tracks[at - 1]?.group }));
    this.#place();
    for (const track of this.tracks) {
      if (track.startsGroup) this.names.push(element("div", { className: "group" }, track.group.split(" · ")[0] ?? ""));
      const title = track.too_deep ? `${track.title}: ${track.too_deep} events lie too deep to be drawn` : track.title;
      const name = element(track.lanes > 1 ? "button" : "div", { className: "track", title }, title);
      const fit = () => {
        name.style.height = `${track.bottom - track.top}px`;
        if (track.lanes > 1) name.ariaExpanded = String(!track.folded);
      };
      fit();
      name.onclick = () => {
        track.folded = !track.folded;
        this.#place();
        fit();
        onFold();
      };
      this.names.push(name);
      this.#unfolders.push(() => track.folded && name.click());
    }
  }

  /** @type {(() => unknown)[]} */
  #unfolders = [];

  /** @param {Row} row */
  unfold([track, lane]) {
    if (lane > 0) this.#unfolders[track]?.();
  }

  /**
   * The top of a lane; one that is folded away lies on the first.
   * @param {Row} row
   * @returns {number}
   */
  topOf([at, lane]) {
    const track = this.tracks[at];
    return track ? track.top + PADDING + (track.folded ? 0 : lane * LANE_HEIGHT) : 0;
  }

  /**
   * @param {number} top
   * @param {number} bottom
   * @returns {Row[]}
   */
  between(top, bottom) {
    /** @type {Row[]} */
    const rows = [];
    for (const [at, track] of this.tracks.entries()) {
      if (track.bottom <= top || track.top > bottom) continue;
      const lanes = track.folded ? 1 : Math.max(1, track.lanes);
      /** @type {(y: number) => number} */
      const laneAt = (y) => Math.max(0, Math.min(lanes - 1, Math.floor((y - track.top - PADDING) / LANE_HEIGHT)));
      for (let lane = laneAt(top); lane <= laneAt(bottom); lane++) rows.push([at, lane]);
    }
    return rows;
  }

  #place() {
    let y = 0;
    for (const track of this.tracks) {
      track.top = y + (track.startsGroup ? GROUP_HEIGHT : 0);
      const height = track.device === null ? (track.folded ? 1 : track.lanes) * LANE_HEIGHT : ACTIVITY_HEIGHT;
      y = track.bottom = track.top + height + 2 * PADDING;
    }
  }
}
