// Two of the files and folders, compared.

import { byId, element, fillSelect, latestOnly, showMarkup } from "../dom.js";
import { Stopped } from "../engine/client.js";
import { addressOf, amend, goTo, refer, resolve } from "../route.js";

/** @import { App } from "../app.js" */
/** @import { Route } from "../route.js" */

export class Comparison {
  /** @type {[number, number] | undefined} */
  pair;
  #app;
  #latest = latestOnly();
  #before = byId("before", HTMLSelectElement);
  #after = byId("after", HTMLSelectElement);

  /** @param {App} app */
  constructor(app) {
    this.#app = app;
    /** @type {(...menus: HTMLSelectElement[]) => void} */
    const choose = (...menus) => {
      const [before, after] = menus.map((menu) => refer(app.state.sides, Number(menu.value)));
      goTo({ before, after });
    };
    this.#before.onchange = this.#after.onchange = () => choose(this.#before, this.#after);
    byId("swap").onclick = () => choose(this.#after, this.#before);
  }

  /**
   * @param {Route} route
   * @returns {Promise<void>}
   */
  async show(route) {
    const { sides, traces } = this.#app.state;
    const [before, after] = [route.before, route.after].map((side) => resolve(sides, side));
    const pair = (this.pair = before !== undefined && after !== undefined ? [before, after] : (this.#app.state.pair ?? undefined));
    if (pair && route.before && (before === undefined || after === undefined)) {
      this.#app.banners.say("A side of the comparison is not open any more, so these are others");
    }
    amend({ before: refer(sides, pair?.[0]), after: refer(sides, pair?.[1]) });
    byId("sides").hidden = byId("diff").hidden = !pair;
    byId("needs-two").hidden = Boolean(pair);
    if (!pair) return;
    for (const [at, menu] of [this.#before, this.#after].entries()) fillSelect(menu, sides.map(({ name }, side) => [side, name]), pair[at] ?? "");
    // Two that cannot be compared are no failure of the view: others can be chosen.
    const answer = this.#app.ask({ ask: "compare", pair }).catch((error) => (error instanceof Stopped ? Promise.reject(error) : error));
    await this.#latest(this.#app.waitFor("Comparing…", answer), (shown) => {
      if (shown instanceof Error) byId("diff").replaceChildren(element("p", { className: "warning" }, `${shown.message}.`));
      else showMarkup(byId("diff"), shown.html);
      byId("order").textContent = { true: "After was recorded first.", false: "In the order of recording." }[String(shown.is_reversed)] ?? "";
      const [trace, other] = (shown.traces ?? []).map((/** @type {number} */ at) => refer(traces, at));
      Object.assign(byId("both"), { hidden: !trace, href: addressOf({ view: "timeline", trace, with: other }) });
    });
  }
}
