// What went wrong, beneath the header, where it stays in view.

import { byId, element, sentence } from "../dom.js";

/** @import { State } from "../app.js" */

const FAILURES_LISTED = 3;

export class Banners {
  #state;
  /** What must be said that belongs to no file. */
  #notice = "";
  /** The files whose failures were seen. They stay, since evidence may yet speak of them. @type {Set<number>} */
  #dismissed = new Set();

  /** @param {() => State} state */
  constructor(state) {
    this.#state = state;
  }

  /** @param {string} notice It replaces the one before. */
  say(notice) {
    this.#notice = notice;
    this.show();
  }

  /** @param {{ id: number }[]} files */
  dismiss(files) {
    for (const { id } of files) this.#dismissed.add(id);
    this.show();
  }

  /** The ids of files are about to be used again. */
  forget() {
    this.#dismissed.clear();
  }

  show() {
    const failed = this.#state().files.filter(({ id, failure }) => failure && !this.#dismissed.has(id));
    const lines = failed.slice(0, FAILURES_LISTED).map((file) => banner(() => this.dismiss([file]), element("strong", {}, file.name), `: ${file.failure}.`));
    if (failed.length > lines.length) {
      lines.push(banner(() => this.dismiss(failed), `Files without a result: ${failed.length - lines.length} more. The JSON report says why.`));
    }
    if (this.#notice) lines.push(banner(() => this.say(""), sentence(this.#notice)));
    byId("errors").replaceChildren(...lines);
  }
}

/**
 * @param {() => unknown} onclick Dismisses it.
 * @param {(Node | string)[]} words
 * @returns {HTMLElement}
 */
function banner(onclick, ...words) {
  const dismiss = element("button", { type: "button", ariaLabel: "Dismiss", onclick }, "✕");
  return element("div", { className: "verdict fail" }, element("p", {}, ...words), dismiss);
}
