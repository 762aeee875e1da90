// The panel of details. It keeps its size whatever it shows, so it never covers what was picked.

import { byId, dataOf, element, showMarkup } from "../dom.js";
import { preference } from "../frame/preferences.js";

const KEY_PIXELS = 24;

export class Details {
  /** How the timeline's members were lined up. */
  note = "";
  #panel = byId("details");
  #follow;

  /** @param {(selection: { member: number, event: string }) => void} follow Is given what a link leads to. */
  constructor(follow) {
    this.#follow = follow;
    this.#panel.onclick = (event) => {
      const id = dataOf(event, "event");
      if (id) this.#follow({ member: Number(dataOf(event, "in")), event: id });
    };
    this.#listenToSplitter();
  }

  /** @param {string} [html] */
  show(html) {
    const hadFocus = this.#panel.contains(document.activeElement);
    if (html) showMarkup(this.#panel, html);
    else this.#panel.replaceChildren(element("p", { hidden: !this.note }, this.note), byId("timeline-help", HTMLTemplateElement).content.cloneNode(true));
    this.#panel.scrollTop = 0;
    if (hadFocus) this.#panel.focus({ preventScroll: true });
  }

  /**
   * @param {string} key
   * @returns {{ member: number, event: string } | undefined} Where the link with this key leads.
   */
  linkOf(key) {
    const link = this.#panel.querySelector(`[data-key="${key}"]`);
    return link instanceof HTMLElement ? { member: Number(link.dataset.in), event: link.dataset.event ?? "" } : undefined;
  }

  #listenToSplitter() {
    const [splitter, panel] = [byId("splitter"), this.#panel];
    // It lies beside the tracks on a wide screen, and else beneath them.
    const side = () => (splitter.clientHeight > splitter.clientWidth ? "width" : "height");
    /** @type {(name: string, pixels: string | undefined) => unknown} */
    const set = (name, pixels) => pixels && panel.style.setProperty(`--${name}`, `${pixels}px`);
    /** @type {(pixels: number) => unknown} */
    const resize = (pixels) => set(side(), preference(`details-${side()}`, String(Math.max(0, Math.round(pixels)))));
    for (const name of ["width", "height"]) set(name, preference(`details-${name}`));
    splitter.onpointerdown = ({ pointerId }) => splitter.setPointerCapture(pointerId);
    splitter.onpointermove = ({ pointerId, clientX, clientY }) => {
      const { right, bottom } = panel.getBoundingClientRect();
      if (splitter.hasPointerCapture(pointerId)) resize((side() === "width" ? right - clientX : bottom - clientY) - 5);
    };
    splitter.onkeydown = (event) => {
      const way = { ArrowLeft: 1, ArrowUp: 1, ArrowRight: -1, ArrowDown: -1 }[event.key];
      if (way) resize(panel.getBoundingClientRect()[side()] + way * KEY_PIXELS);
      return !way;
    };
  }
}
