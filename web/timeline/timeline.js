// The timeline: what it is of, what is selected, and the address that says so. The engine knows the events.

import { byId, dataOf, fillSelect } from "../dom.js";
import { Stopped } from "../engine/client.js";
import { addressOf, amend, currentRoute, goTo, integer, refer, resolve } from "../route.js";
import { Details } from "./details.js";
import { listen } from "./gestures.js";
import { showNames } from "./gutter.js";
import { RULER_HEIGHT } from "./paint.js";
import { Rows } from "./rows.js";
import { Search } from "./search.js";
import { Stage } from "./stage.js";

/** @import { App } from "../app.js" */
/** @import { Route } from "../route.js" */
/** @import { Picked, Selection, Span } from "./paint.js" */
/** @import { Group, Row } from "./rows.js" */
/** @import { Ask } from "./stage.js" */

/** How far the end of a drag moves to meet a step or an event. */
const SNAP_PIXELS = 6;
/** Browsers limit how often the address may change. */
const ADDRESS_DELAY_MS = 150;

export class Timeline {
  #app;
  #onRoute;
  #stage = new Stage(() => this.#writeSoon());
  #details = new Details((selection) => this.#inTurn((ask) => this.#select(ask, selection)));
  #search = new Search(
    () => this.#searchAnew(),
    (back) => this.#inTurn((ask) => this.#find(ask, { step: { back, ...this.#stage.view } })),
  );
  /** @type {{ groups: Group[], tracks_left_out: number, has_path: boolean }} */
  #layout = { groups: [], tracks_left_out: 0, has_path: false };
  /** The groups and tracks that are folded otherwise than at first. @type {Set<string>} */
  #toggled = new Set();
  /** @type {Set<string>} */
  #pinned = new Set();
  /** Whether the user asked for the critical path, or against it. @type {boolean | undefined} */
  #path;
  /** Actions wait for each other, so that no key is lost on a slow link. @type {Promise<unknown>} */
  #actions = Promise.resolve();
  #timer = 0;

  /**
   * @param {App} app
   * @param {(route: Route) => void} onRoute Is told when a selection changes the address.
   */
  constructor(app, onRoute) {
    this.#app = app;
    this.#onRoute = onRoute;
    const stage = this.#stage;
    const whole = () => stage.look({ from: 0, to: stage.duration });
    const measure = () => this.#drag({ ...stage.view, reach: 0 });
    const togglePath = () => this.#inTurn((ask) => this.#layOut(ask, !this.#layout.has_path));
    /** @type {(key: string) => () => void} */
    const follow = (key) => () => this.#inTurn((ask) => this.#select(ask, this.#details.linkOf(key)));
    listen(stage.canvas, {
      zoom: (factor, x) => stage.zoom(factor, x),
      pan: (right, down) => stage.pan(right, down),
      selectsAt: (y) => y < RULER_HEIGHT || stage.rows.isActivity(stage.rowAt(y)),
      select: (fromX, toX, y, isDone) => {
        stage.range = { from: stage.timeAt(Math.min(fromX, toX)), to: stage.timeAt(Math.max(fromX, toX)) };
        stage.repaint();
        if (isDone) this.#drag({ ...stage.range, row: stage.rowAt(y), reach: stage.timeAt(SNAP_PIXELS) - stage.timeAt(0) });
      },
      click: (x, y) => {
        const pointer = stage.pointerAt(x, y);
        this.#inTurn(async (ask) => this.#adopt(ask, pointer && (await ask({ about: "pick", ...pointer }))));
      },
      hover: (point) => void stage.hover(point),
      keys: {
        0: whole,
        m: measure,
        p: togglePath,
        f: () => this.#inTurn(async () => stage.fit(stage.picked ? extent(stage.picked) : stage.view, 0.05)),
        l: follow("l"),
        o: follow("o"),
        k: follow("k"),
        "/": () => this.#search.focus(),
        Enter: ({ shiftKey }) => byId(shiftKey ? "find-previous" : "find-next").click(),
        Escape: () => {
          this.#search.text = "";
          this.#inTurn((ask) => this.#adopt(ask, undefined));
        },
      },
    });
    byId("zoom-in").onclick = () => stage.zoom(0.5);
    byId("zoom-out").onclick = () => stage.zoom(2);
    byId("zoom-all").onclick = whole;
    byId("measure").onclick = measure;
    byId("path").onclick = togglePath;
    stage.gutter.onclick = (event) => {
      const [fold, pin] = [dataOf(event, "fold"), dataOf(event, "pin")];
      if (fold) this.#inTurn((ask) => this.#toggle(ask, this.#toggled, fold));
      if (pin) this.#inTurn((ask) => this.#toggle(ask, this.#pinned, pin));
    };
    new ResizeObserver(() => {
      this.#place();
      if (stage.ask && stage.picked?.row) stage.scrollTo(stage.picked.row);
    }).observe(stage.canvas);
  }

  recolour() {
    this.#stage.recolour();
  }

  /** Another address is about to be shown, so nothing may be written into it. */
  leave() {
    this.#stage.ask = undefined;
    clearTimeout(this.#timer);
  }

  /**
   * @param {Route} route
   * @param {() => boolean} reveal Gives the canvas its size, unless another view was asked for since.
   * @param {object} [whatIf] The changes whose prediction goes beneath the trace.
   * @returns {Promise<void>}
   */
  show(route, reveal, whatIf) {
    const [stage, { traces }] = [this.#stage, this.#app.state];
    const [trace, other] = [resolve(traces, route.trace), resolve(traces, route.with)];
    const subject = { trace, job: route.with === "job", other, what_if: whatIf, step: [integer(route.step)].find((it) => it !== undefined && it >= 0) };
    /** @type {Ask} */
    const ask = async (question) => {
      const open = [...this.#toggled].flatMap((key) => integer(/^(\d+)-rank$/.exec(key)?.[1]) ?? []);
      const all = { open, path: this.#layout.has_path, search: this.#search.text, ...question };
      const answer = this.#app.ask({ ask: "timeline", subject, question: all });
      if (question.about === "picture" || question.about === "tooltip") return answer;
      const value = await this.#app.waitFor("Laying out the timeline…", answer);
      if (stage.ask !== ask) throw new Stopped();
      return value;
    };
    this.#toggled = new Set(route.fold?.split(" "));
    this.#pinned = new Set(route.pin?.split(" "));
    this.#path = route.path ? route.path === "1" : undefined;
    this.#search.text = route.find ?? "";
    [stage.ask, stage.picked, stage.range, stage.rows] = [ask, undefined, undefined, new Rows([], new Set(), new Set(), 0)];
    this.#layout = { ...this.#layout, groups: [] };
    stage.clear();
    const shown = this.#open(ask, route, reveal);
    this.#actions = shown.catch(() => {});
    return shown;
  }

  /**
   * @param {Ask} ask
   * @param {Route} route
   * @param {() => boolean} reveal
   * @returns {Promise<void>}
   */
  async #open(ask, route, reveal) {
    const stage = this.#stage;
    const layout = await ask({ about: "layout", path: this.#path ?? null });
    if (!reveal()) return;
    if (route.view === "timeline") stage.canvas.focus({ preventScroll: true });
    [this.#layout, stage.duration, this.#details.note] = [layout, layout.duration, layout.note];
    this.#showMenus(route, layout);
    this.#place();
    this.#details.show();
    stage.gutter.scrollTop = integer(route.y) ?? 0;
    const [from, to] = route.at?.split(" ").map(integer) ?? [];
    const isPlaced = from !== undefined && to !== undefined;
    if (isPlaced) stage.look({ from, to });
    else if (layout.focus) stage.fit({ from: layout.focus[0], to: layout.focus[1] }, 0.05);
    else stage.look({ from: 0, to: stage.duration });

    const [member, device, start, end] = [route.in, route.device, route.from, route.to].map(integer);
    if (route.event || (start !== undefined && end !== undefined)) {
      const selection = route.event ? { member, device, event: route.event } : { member, device, from: start, to: end };
      const picked = await ask({ about: "select", ...selection }).catch((error) => this.#app.fail(error));
      if (picked && !isPlaced) await this.#land(ask, picked);
      else await this.#adopt(ask, picked);
    } else {
      await this.#find(ask, isPlaced ? "nowhere" : { longest: { device } });
    }
  }

  /**
   * @param {Route} route
   * @param {{ steps: string[], step: number | null }} layout
   */
  #showMenus(route, { steps, step }) {
    const { traces, order } = this.#app.state;
    const [beside, at, trace] = [byId("beside", HTMLSelectElement), byId("step", HTMLSelectElement), resolve(traces, route.trace)];
    const others = order.filter((it) => it !== trace).map((it) => /** @type {[number, string]} */ ([it, `Beside ${traces[it]?.name}`]));
    fillSelect(beside, [["", "By itself"], ...others], resolve(traces, route.with) ?? "");
    beside.hidden = route.view !== "timeline" || route.with === "job" || others.length === 0;
    beside.onchange = () => (location.hash = addressOf({ view: "timeline", trace: route.trace, with: refer(traces, integer(beside.value)) }));
    fillSelect(at, steps.map((name, position) => [position, `At ${name}`]), step ?? "");
    at.hidden = steps.length < 2;
    at.onchange = () => goTo({ step: at.value, at: undefined, event: undefined, from: undefined, to: undefined, find: undefined });
  }

  /** @param {(ask: Ask) => Promise<unknown>} action */
  #inTurn(action) {
    const { ask } = this.#stage;
    const done = this.#actions.then(() => ask && ask === this.#stage.ask && action(ask));
    this.#actions = done.catch((error) => this.#app.fail(error));
  }

  /**
   * @param {Ask} ask
   * @param {boolean} [path]
   * @returns {Promise<void>}
   */
  async #layOut(ask, path = this.#path) {
    [this.#layout, this.#path] = [await ask({ about: "layout", path: path ?? null }), path];
    this.#place();
    this.#write();
  }

  /**
   * @param {Ask} ask
   * @param {Set<string>} keys Those that are folded, or those that are pinned.
   * @param {string} key
   * @returns {Promise<void>}
   */
  async #toggle(ask, keys, key) {
    const flip = () => keys.delete(key) || keys.add(key);
    flip();
    // There may be no room for one more rank.
    await this.#layOut(ask).catch((error) => {
      flip();
      throw error;
    });
    await this.#find(ask, "nowhere");
  }

  #place() {
    const stage = this.#stage;
    if (!stage.ask) return;
    stage.rows = new Rows(this.#layout.groups, this.#toggled, this.#pinned, stage.gutter.clientHeight);
    showNames(stage.gutter, stage.rows, this.#layout.tracks_left_out);
    byId("path").ariaPressed = String(this.#layout.has_path);
    stage.resize();
  }

  /** @param {Span & { row?: Row, reach: number }} drag */
  #drag(drag) {
    this.#inTurn(async (ask) => this.#adopt(ask, await ask({ about: "drag", ...drag })));
  }

  /**
   * @param {Ask} ask
   * @param {Partial<Selection> | undefined} selection
   * @returns {Promise<void>}
   */
  async #select(ask, selection) {
    if (selection) await this.#land(ask, await ask({ about: "select", ...selection }), true);
  }

  /** Typing marks the matches, and leaves the view where it is. */
  #searchAnew() {
    const { text } = this.#search;
    this.#stage.refresh();
    this.#writeSoon();
    this.#inTurn(async (ask) => text === this.#search.text && this.#find(ask, "nowhere"));
  }

  /**
   * @param {Ask} ask
   * @param {object | string} go
   * @returns {Promise<void>}
   */
  async #find(ask, go) {
    const { text } = this.#search;
    const found = text.trim() ? await ask({ about: "find", text, go, current: this.#stage.picked?.selection }) : { count: 0 };
    if (found.picked) await this.#land(ask, found.picked);
    else this.#search.show(found);
  }

  /**
   * @param {Ask} ask
   * @param {Picked | null | undefined} picked
   * @returns {Promise<void>}
   */
  #adopt(ask, picked) {
    const stage = this.#stage;
    stage.picked = picked ?? undefined;
    stage.range = picked && !picked.selection.event ? picked : undefined;
    this.#details.show(picked?.html);
    stage.refresh();
    this.#write();
    return this.#find(ask, "nowhere");
  }

  /**
   * Selects it, and brings it into view with the thread that explains it.
   * @param {Ask} ask
   * @param {Picked} picked
   * @param {boolean} [keepsZoom] If it can be seen as the view is.
   * @returns {Promise<void>}
   */
  async #land(ask, picked, keepsZoom = false) {
    const [stage, { row, marks, companion, selection }] = [this.#stage, picked];
    // A folded group still shows its activity, and the collectives on that.
    for (const isTrack of row && !marks.length && !stage.rows.isActivity(row) ? [false, true] : []) {
      const band = row && stage.rows.bandOf(row);
      if (band?.isFolded && Boolean(band.track) === isTrack && (!isTrack || (row?.[2] ?? 0) > 0)) await this.#toggle(ask, this.#toggled, band.key);
    }
    const [span, { view }] = [extent(picked), stage];
    const isSeen = span.from >= view.from && span.to <= view.to && span.to - span.from > (view.to - view.from) / 300;
    if (!(keepsZoom && isSeen)) stage.fit(span, !selection.event || /^(step|gap)/.test(selection.event) ? 0.15 : marks.length ? 0.5 : 3);
    const first = (keepsZoom ? undefined : marks.find((mark) => mark[3])?.[0]) ?? row;
    const thread = companion && stage.rows.bandOf(companion)?.track ? companion : undefined;
    if (first && !stage.scrollTo(first, thread) && thread) {
      const group = stage.rows.bandOf(first)?.group;
      if (group && group !== stage.rows.bandOf(thread)?.group && stage.rows.isActivity(first)) {
        this.#pinned.add(group.key);
        await (stage.rows.bandOf(first)?.track ? this.#toggle(ask, this.#toggled, group.key) : this.#layOut(ask));
        stage.scrollTo(thread, [...thread]);
      }
    }
    await this.#adopt(ask, picked);
  }

  #writeSoon() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#inTurn(async () => this.#write()), ADDRESS_DELAY_MS);
  }

  #write() {
    const [{ ask, picked, view, gutter }, route] = [this.#stage, currentRoute()];
    if (!ask || !route) return;
    const { member, device, event, from, to } = picked?.selection ?? {};
    amend({
      // The other views go on with the rank that was picked.
      trace: picked && route.with === "job" ? refer(this.#app.state.traces, picked.trace) : route.trace,
      in: member, device, event, from, to,
      find: this.#search.text,
      at: `${Math.round(view.from)} ${Math.round(view.to)}`,
      y: Math.round(gutter.scrollTop) || undefined,
      fold: [...this.#toggled].join(" "),
      pin: [...this.#pinned].join(" "),
      path: this.#path === undefined ? undefined : Number(this.#path),
    });
    const written = currentRoute();
    if (written && written.trace !== route.trace) this.#onRoute(written);
  }
}

/**
 * @param {Picked} picked
 * @returns {Span} With a collective's parts on all ranks.
 */
function extent({ from, to, marks }) {
  return { from: Math.min(from, ...marks.map((mark) => mark[1])), to: Math.max(to, ...marks.map((mark) => mark[2])) };
}
