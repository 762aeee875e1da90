// The kernel and operator tables. The engine searches, sorts and pages them.

import { byId, dataOf, latestOnly, showMarkup } from "../dom.js";
import { amend, currentRoute, integer } from "../route.js";
import { chooseDevice } from "./results.js";

/** @import { App } from "../app.js" */
/** @import { Fields, Route } from "../route.js" */

export class Tables {
  #app;
  #latest = latestOnly();
  #filter = byId("filter", HTMLInputElement);
  #table = byId("table");
  /** @type {{ trace: number, device?: number }} */
  #gpu = { trace: 0 };

  /** @param {App} app */
  constructor(app) {
    this.#app = app;
    this.#filter.oninput = () => this.#change({ filter: this.#filter.value, page: undefined });
    this.#table.onclick = async (event) => {
      const [sort, turn, unfold] = ["sort", "turn", "unfold"].map((key) => dataOf(event, key));
      const button = event.target instanceof Element ? event.target.closest("button") : null;
      if (!button) return;
      if (sort) {
        const order = button.parentElement?.ariaSort;
        const descends = order ? order === "ascending" : button.closest(".number") !== null;
        await this.#change({ sort: `${descends ? "-" : ""}${sort}`, page: undefined });
      } else if (turn) {
        await this.#change({ page: dataOf(event, "page") });
      } else {
        await this.#change({ unfolded: button.ariaExpanded === "true" ? undefined : unfold });
      }
      // The button that had the focus was replaced. The next page is read from its top.
      const same = this.#table.querySelector(sort ? `[data-sort="${sort}"]` : turn ? `[data-turn="${turn}"]` : `[data-unfold="${unfold}"]`);
      if (same instanceof HTMLElement) same.focus({ preventScroll: button.ariaExpanded === "false" });
    };
  }

  /**
   * @param {Route} route
   * @param {number} trace
   * @returns {Promise<void>}
   */
  show(route, trace) {
    this.#gpu = { trace, device: chooseDevice(byId("device", HTMLSelectElement), this.#app.state.traces[trace]?.devices ?? [], route) };
    this.#filter.value = route.filter ?? "";
    return this.#draw(route);
  }

  /**
   * @param {Fields} fields
   * @returns {Promise<void> | undefined}
   */
  #change(fields) {
    amend(fields);
    const route = currentRoute();
    return route && this.#draw(route);
  }

  /**
   * @param {Route} route
   * @returns {Promise<void>}
   */
  #draw({ view, filter = "", sort, page, unfolded }) {
    /** @type {(text?: string) => number | undefined} */
    const position = (text) => integer(text?.replace("-", "").slice(0, 9));
    const query = { search: filter, sort: position(sort), descending: Boolean(sort?.startsWith("-")), page: position(page) ?? 0, unfolded: position(unfolded) };
    return this.#latest(this.#app.ask({ ask: "table", table: view, ...this.#gpu, ...query }), (html) => showMarkup(this.#table, html));
  }
}
