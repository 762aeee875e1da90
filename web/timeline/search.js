// The timeline's search box.

import { byId } from "../dom.js";

/** @typedef {{ count: number, position: number | null, scope: string | null }} Found */

export class Search {
  #input = byId("find", HTMLInputElement);

  /**
   * @param {() => void} onInput
   * @param {(back: boolean) => void} onStep
   */
  constructor(onInput, onStep) {
    byId("find-next").onclick = () => onStep(false);
    byId("find-previous").onclick = () => onStep(true);
    this.#input.oninput = onInput;
    this.#input.onkeydown = ({ key, shiftKey }) => {
      if (key === "Enter") onStep(shiftKey);
      if (key !== "Escape") return;
      this.text = "";
      onInput();
      byId("canvas").focus();
    };
  }

  /** @returns {string} */
  get text() {
    return this.#input.value;
  }

  set text(text) {
    this.#input.value = text;
    byId("found").textContent = "";
  }

  focus() {
    this.#input.select();
  }

  /** @param {Found} found */
  show({ count, position, scope }) {
    const all = count.toLocaleString("en");
    const words = position === null ? `${all} found` : `${(position + 1).toLocaleString("en")} of ${all}`;
    byId("found").textContent = this.text.trim() && (scope ? `${words} in ${scope}; unfold others to search them` : words);
    byId("found").title = "On every GPU and thread, outside the window too";
  }
}
