// The what-if view: the changes, what they would come to, and both timelines.

import { byId, element, fillSelect, sentence, showMarkup } from "../dom.js";
import { Stopped } from "../engine/client.js";
import { addressOf, amend } from "../route.js";

/** @import { App } from "../app.js" */
/** @import { Route } from "../route.js" */
/** @import { Timeline } from "../timeline/timeline.js" */

/** @typedef {{ group: string, label: string, selector: string, factor: number | null }} Choice */
/** @typedef {[selector: string, factor: string]} Change */

const TYPED = "typed";

export class WhatIf {
  #app;
  #timeline;
  #scope = byId("scope", HTMLSelectElement);
  #turn = 0;

  /**
   * @param {App} app
   * @param {Timeline} timeline
   */
  constructor(app, timeline) {
    this.#app = app;
    this.#timeline = timeline;
    byId("prediction").onclick = async ({ target }) => {
      if (!(target instanceof HTMLElement) || target.id !== "copy") return;
      getSelection()?.selectAllChildren(byId("command"));
      await navigator.clipboard?.writeText(byId("command").textContent).then(() => (target.textContent = "Copied"), () => {});
    };
  }

  /**
   * @param {Route} route
   * @param {number} trace
   * @param {() => boolean} reveal
   * @returns {Promise<void>}
   */
  async show(route, trace, reveal) {
    const own = ++this.#turn;
    /** @type {Choice[]} */
    const choices = await this.#app.waitFor("Predicting…", this.#app.ask({ ask: "choices", trace }));
    const scales = route.scale?.split("\n") ?? choices.slice(0, 1).map((it) => `${it.selector}=${it.factor ?? 0}`);
    if (own !== this.#turn) return;
    const { job = null, ranks = [] } = this.#app.state.traces[trace] ?? {};
    const scope = job === null ? "" : (route.scope ?? "");
    /** @type {(changes: Change[]) => void} */
    const ask = (changes) => {
      const scale = changes.map((change) => change.join("=")).join("\n");
      location.hash = addressOf({ view: "whatif", trace: route.trace, scale, scope: this.#scope.value, options: route.options });
    };
    const changes = scales.map((it) => /** @type {Change} */ (/^(.*)=([^=]*)$/s.exec(it)?.slice(1) ?? [it, "0.5"]));
    this.#showChanges(changes, choices, ask);
    /** @type {[string, string][]} */
    const scopes = [["", "on every rank"], ...ranks.map((it) => /** @type {[string, string]} */ ([String(it), `on rank ${it} only`]))];
    fillSelect(this.#scope, [...scopes, ["alone", "on this trace, without its job"]], scope);
    Object.assign(this.#scope, { hidden: job === null, onchange: () => ask(changes) });

    const whatIf = { scales, whole_job: scope !== "alone", rank: /^\d+$/.test(scope) ? Number(scope) : null };
    // A change that matches nothing is no failure of the view: another can be chosen.
    const answer = this.#app.ask({ ask: "predict", trace, what_if: whatIf }).catch((error) => (error instanceof Stopped ? Promise.reject(error) : error));
    const shown = await this.#app.waitFor("Predicting…", answer);
    if (own !== this.#turn || !reveal()) return;
    amend({ scale: scales.join("\n") });
    if (shown instanceof Error) {
      byId("prediction").replaceChildren(element("p", { className: "warning" }, sentence(shown.message)));
      byId("timeline").hidden = byId("whatif-tables").hidden = true;
      return;
    }
    showMarkup(byId("prediction"), shown.summary);
    showMarkup(byId("whatif-tables"), shown.tables);
    await this.#timeline.show(route, reveal, whatIf);
  }

  /**
   * @param {Change[]} changes
   * @param {Choice[]} choices
   * @param {(changes: Change[]) => void} ask
   */
  #showChanges(changes, choices, ask) {
    const rows = changes.map(([selector, factor], at) => {
      /** @type {(...own: Change[]) => void} */
      const replace = (...own) => ask([...changes.slice(0, at), ...own, ...changes.slice(at + 1)]);
      const known = choices.find((it) => it.selector === selector);
      const groups = [...new Set(choices.map((it) => it.group))].map((label) => {
        return element("optgroup", { label }, ...choices.filter((it) => it.group === label).map((it) => new Option(it.label, it.selector)));
      });
      const menu = element("select", { id: `change-${at}`, ariaLabel: "What changes" }, ...groups, new Option("Another selector…", TYPED));
      menu.value = known ? selector : TYPED;
      const typed = element("input", { id: `selector-${at}`, className: "selector", value: selector, hidden: Boolean(known), ariaLabel: "Selector", spellcheck: false });
      const times = element("input", { id: `factor-${at}`, type: "number", min: "0", max: "1000", step: "any", value: factor, disabled: known?.factor === null });
      menu.onchange = () => {
        const chosen = choices.find((it) => it.selector === menu.value);
        if (chosen) return replace([chosen.selector, String(chosen.factor ?? 0)]);
        typed.hidden = false;
        typed.select();
      };
      typed.onchange = times.onchange = () => times.value && replace([typed.value, times.value]);
      const title = times.disabled ? "This fix is made whole or not at all" : "0.5 is twice as fast, 0 is gone, and 2 is twice as slow";
      const remove = element("button", { type: "button", className: "button", ariaLabel: "Remove this change", hidden: changes.length < 2, onclick: () => replace() }, "✕");
      return element("div", { className: "toolbar" }, menu, typed, element("label", { title }, "time ×", times), remove);
    });
    const focused = document.activeElement?.id;
    byId("changes").replaceChildren(...rows);
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
    const next = choices.find((it) => changes.every(([selector]) => selector !== it.selector));
    Object.assign(byId("add-change"), { hidden: !next, onclick: () => next && ask([...changes, [next.selector, String(next.factor ?? 0)]]) });
  }
}
