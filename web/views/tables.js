// The kernel and operator tables. The engine searches, sorts and pages them.

import { byId, dataOf, fillSelect, latestOnly, showMarkup } from "../dom.js";

/** @import { App } from "../app.js" */
/** @import { Route } from "../route.js" */

export class Tables {
  #app;
  #latest = latestOnly();
  #filter = byId("filter", HTMLInputElement);
  #device = byId("device", HTMLSelectElement);
  #table = byId("table");
  /** @type {{ table: string, trace: number, sort?: number, descending: boolean, page: number }} */
  #query = { table: "", trace: 0, descending: true, page: 0 };

  /** @param {App} app */
  constructor(app) {
    this.#app = app;
    this.#filter.oninput = this.#device.onchange = () => this.#turnTo(0);
    this.#table.onclick = async (event) => {
      const [sort, page] = [dataOf(event, "sort"), dataOf(event, "page")];
      if (sort) {
        const isNumber = event.target instanceof Element && event.target.closest(".number") !== null;
        this.#query.descending = this.#query.sort === Number(sort) ? !this.#query.descending : isNumber;
        this.#query.sort = Number(sort);
      } else if (!page) {
        return;
      }
      await this.#turnTo(Number(page ?? 0));
      // The button that had the focus was replaced.
      const next = this.#table.querySelector(sort ? `[data-sort="${sort}"]` : "[data-page]:last-of-type");
      if (next instanceof HTMLElement) next.focus();
    };
  }

  forget() {
    this.#query.table = "";
  }

  /**
   * @param {Route} route
   * @returns {Promise<void>}
   */
  show({ view, trace = 0, device }) {
    if (view !== this.#query.table) {
      this.#query = { table: view, trace, descending: true, page: 0 };
      this.#filter.value = "";
    }
    this.#query.trace = trace;
    const devices = this.#app.state.traces[trace]?.devices ?? [];
    const chosen = [device, Number.parseInt(this.#device.value), devices[0]].find((it) => it !== undefined && devices.includes(it));
    fillSelect(this.#device, devices.map((it) => [it, `GPU ${it}`]), chosen ?? "");
    this.#device.hidden = devices.length < 2;
    return this.#turnTo(0);
  }

  /**
   * @param {number} page
   * @returns {Promise<void>}
   */
  #turnTo(page) {
    const request = { ...this.#query, ask: "table", page, search: this.#filter.value, device: Number(this.#device.value) };
    return this.#latest(this.#app.ask(request), (html) => showMarkup(this.#table, html));
  }
}
