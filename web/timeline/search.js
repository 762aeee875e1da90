// The timeline's search box.

import { byId, latestOnly } from "../dom.js";

/** @import { Ask } from "../engine/client.js" */
/** @import { PickedEvent } from "./paint.js" */

export class Search {
  #ask;
  #onChange;
  #input = byId("find", HTMLInputElement);
  #latest = latestOnly();
  /** The position among the matches. @type {number | undefined} */
  #position;

  /**
   * @param {Ask} ask
   * @param {(picked?: PickedEvent) => void} onChange Is given the match to go to, if there is one.
   */
  constructor(ask, onChange) {
    this.#ask = ask;
    this.#onChange = onChange;
    byId("find-next").onclick = () => this.#step(1);
    byId("find-previous").onclick = () => this.#step(-1);
    this.#input.oninput = () => this.#count();
    this.#input.onkeydown = ({ key, shiftKey }) => {
      if (key === "Enter") void this.#step(shiftKey ? -1 : 1);
      if (key === "Escape") byId("canvas").focus();
    };
  }

  /** @returns {string} */
  get text() {
    return this.#input.value;
  }

  focus() {
    this.#input.select();
  }

  clear() {
    this.#input.value = byId("found").textContent = "";
    this.#position = undefined;
  }

  /**
   * @param {string} text
   * @param {number} [device] Where to look first.
   * @returns {Promise<void>}
   */
  findLongest(text, device) {
    this.#input.value = text;
    return this.#find({ device });
  }

  /** Typing marks the matches, and leaves the view where it is. @returns {Promise<void>} */
  #count() {
    this.#position = undefined;
    this.#onChange();
    const { text } = this;
    return this.#latest(this.#ask({ ask: "find", text, position: 0 }), ({ count }) => {
      byId("found").textContent = text.trim() && `${count.toLocaleString("en")} found`;
    });
  }

  /**
   * @param {1 | -1} direction
   * @returns {Promise<void>}
   */
  #step(direction) {
    return this.#find({ position: this.#position === undefined ? Math.min(0, direction) : this.#position + direction });
  }

  /**
   * @param {{ position?: number, device?: number }} which
   * @returns {Promise<void>}
   */
  #find(which) {
    return this.#latest(this.#ask({ ask: "find", text: this.text, ...which }), ({ count, position, picked }) => {
      this.#position = position;
      byId("found").textContent = picked ? `${(position + 1).toLocaleString("en")} of ${count.toLocaleString("en")}` : "0 found";
      this.#onChange(picked ?? undefined);
    });
  }
}
