// The views that are one piece of markup from the engine.

import { byId, element, fillSelect, latestOnly, showMarkup } from "../dom.js";
import { Stopped } from "../engine/client.js";

/** @import { App } from "../app.js" */
/** @import { Route } from "../route.js" */

const latest = latestOnly();

/**
 * @param {App} app
 * @param {Route} route
 * @returns {Promise<void>}
 */
export function showOverview(app, { trace }) {
  const answer = app.waitFor("Summing up…", app.ask({ ask: "overview", trace }));
  return latest(answer, (html) => showMarkup(byId("overview"), html));
}

/**
 * @param {App} app
 * @returns {Promise<void>}
 */
export function showVerification(app) {
  // An earlier verdict must not stand while these files are checked.
  byId("verifications").replaceChildren();
  const answer = app.waitFor("Verifying…", app.ask({ ask: "verify" }));
  return latest(answer, (html) => showMarkup(byId("verifications"), html));
}

export class Comparison {
  #app;
  /** @type {[number, number] | undefined} */
  #chosen;
  #before = byId("before", HTMLSelectElement);
  #after = byId("after", HTMLSelectElement);

  /** @param {App} app */
  constructor(app) {
    this.#app = app;
    /** @type {(before: HTMLSelectElement, after: HTMLSelectElement) => Promise<void>} */
    const choose = (before, after) => {
      this.#chosen = [Number(before.value), Number(after.value)];
      return this.show();
    };
    this.#before.onchange = this.#after.onchange = () => choose(this.#before, this.#after);
    byId("swap").onclick = () => choose(this.#after, this.#before);
  }

  forget() {
    this.#chosen = undefined;
  }

  /** @returns {[number, number] | undefined} */
  get pair() {
    return this.#chosen ?? this.#app.state.pair ?? undefined;
  }

  /** @returns {Promise<void>} */
  async show() {
    const { sides } = this.#app.state;
    const { pair } = this;
    byId("sides").hidden = byId("diff").hidden = !pair;
    byId("needs-two").hidden = Boolean(pair);
    if (!pair) return;
    fillSelect(this.#before, [...sides.entries()], pair[0]);
    fillSelect(this.#after, [...sides.entries()], pair[1]);
    // Two that cannot be compared are no failure of the view: others can be chosen.
    const answer = this.#app.ask({ ask: "compare", pair }).catch((error) => (error instanceof Stopped ? Promise.reject(error) : error));
    await latest(this.#app.waitFor("Comparing…", answer), (html) => {
      if (html instanceof Error) byId("diff").replaceChildren(element("p", { className: "warning" }, `${html.message}.`));
      else showMarkup(byId("diff"), html);
    });
  }
}
