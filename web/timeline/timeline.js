// The timeline's state: what is in view, and what is selected. The engine knows the events.

import { byId, element, latestOnly, showMarkup } from "../dom.js";
import { replaceRoute } from "../route.js";
import { listen } from "./gestures.js";
import { Painter, RULER_HEIGHT } from "./paint.js";
import { readPalette } from "./palette.js";
import { LANE_HEIGHT, Rows } from "./rows.js";
import { ruler } from "./ruler.js";
import { Search } from "./search.js";

/** @import { App } from "../app.js" */
/** @import { Route } from "../route.js" */
/** @import { PickedEvent, Span } from "./paint.js" */
/** @import { Row } from "./rows.js" */

const NARROWEST_NS = 20;
/** How far from an event a pointer still means it. */
const REACH_PIXELS = 3;

export class Timeline {
  #app;
  #canvas = byId("canvas", HTMLCanvasElement);
  #gutter = byId("gutter");
  #search = new Search(
    (request) => this.#app.ask({ ...request, trace: this.#trace }),
    (picked) => (picked ? this.#goTo(picked) : this.#refresh()),
  );
  #painter = new Painter(this.#canvas, readPalette());
  #latest = { layout: latestOnly(), details: latestOnly(), tooltip: latestOnly() };

  /** @type {number | undefined} */
  #trace;
  #duration = 1;
  #rows = new Rows([], () => {});
  #size = { width: 0, height: 0 };
  /** @type {Span} */
  #view = { from: 0, to: 1 };
  /** @type {Span | undefined} */
  #selection;
  /** @type {PickedEvent | undefined} */
  #picked;
  #picture = { isAsked: false, isStale: false };
  #frame = 0;

  /** @param {App} app */
  constructor(app) {
    this.#app = app;
    const whole = () => this.#look({ from: 0, to: this.#duration });
    const measure = () => this.#select(this.#view);
    listen(this.#canvas, {
      zoom: (factor, x) => this.#zoom(factor, x),
      pan: (right, down) => {
        if (down) this.#gutter.scrollTop += down;
        this.#look({ from: this.#timeAt(right), to: this.#timeAt(this.#size.width + right) });
      },
      selectsAt: (y) => y < RULER_HEIGHT || this.#deviceAt(y) !== undefined,
      select: (fromX, toX, y, isDone) => {
        const span = { from: this.#timeAt(Math.min(fromX, toX)), to: this.#timeAt(Math.max(fromX, toX)) };
        if (isDone) return void this.#select(span, this.#deviceAt(y));
        this.#selection = span;
        this.#repaint();
      },
      click: (x, y) => void this.#latest.details(this.#askAt("pick", x, y), (picked) => this.#pick(picked ?? undefined)),
      hover: (point) => void this.#hover(point),
      keys: {
        0: whole,
        m: measure,
        f: () => this.#fit(this.#selection ?? this.#picked ?? this.#view, 0.05),
        "/": () => this.#search.focus(),
        Escape: () => this.#pick(undefined),
      },
    });
    byId("zoom-in").onclick = () => this.#zoom(0.5);
    byId("zoom-out").onclick = () => this.#zoom(2);
    byId("zoom-all").onclick = whole;
    byId("measure").onclick = measure;
    this.#gutter.onscroll = () => this.#refresh();
    new ResizeObserver(() => this.#resize()).observe(this.#canvas);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.recolour();
  }

  /** The files have changed. */
  forget() {
    this.#trace = undefined;
  }

  recolour() {
    this.#painter.palette = readPalette();
    this.#refresh();
  }

  /**
   * @param {Route} route
   * @param {() => boolean} reveal Gives the canvas its size, unless another view was asked for since.
   * @returns {Promise<void>}
   */
  async show({ trace = 0, device, from, to, find }, reveal) {
    if (trace !== this.#trace) await this.#open(trace);
    if (trace !== this.#trace || !reveal()) return;
    this.#canvas.focus({ preventScroll: true });
    this.#resize();
    if (find !== undefined) {
      await this.#search.findLongest(find, device);
    } else if (from !== undefined && to !== undefined) {
      const track = this.#rows.tracks.findIndex((it) => it.device === device);
      this.#gutter.scrollTop = this.#rows.topOf([track, 0]) - 3 * LANE_HEIGHT;
      this.#fit({ from, to }, 0.15);
      await this.#select({ from, to }, device);
    }
  }

  /**
   * @param {number} trace
   * @returns {Promise<void>}
   */
  #open(trace) {
    this.#trace = undefined;
    const answer = this.#app.waitFor("Laying out the timeline…", this.#app.ask({ ask: "layout", trace }));
    return this.#latest.layout(answer, ({ duration, tracks, tracks_left_out: leftOut }) => {
      [this.#trace, this.#duration] = [trace, Math.max(NARROWEST_NS, duration)];
      this.#rows = new Rows(tracks, () => this.#refresh());
      this.#gutter.replaceChildren(...this.#rows.names);
      if (leftOut) this.#gutter.append(element("div", { className: "group" }, `${leftOut} more not drawn`));
      this.#gutter.scrollTop = 0;
      this.#search.clear();
      this.#painter.load(undefined);
      this.#pick(undefined);
      this.#look({ from: 0, to: this.#duration });
    });
  }

  #resize() {
    this.#size = { width: this.#canvas.clientWidth, height: this.#canvas.clientHeight };
    this.#refresh();
  }

  /**
   * @param {number} x
   * @returns {number}
   */
  #timeAt(x) {
    return this.#view.from + ((this.#view.to - this.#view.from) * x) / this.#size.width;
  }

  /**
   * @param {number} y
   * @returns {Row | undefined}
   */
  #rowAt(y) {
    const within = y - RULER_HEIGHT + this.#gutter.scrollTop;
    return y < RULER_HEIGHT ? undefined : this.#rows.between(within, within)[0];
  }

  /**
   * @param {number} y
   * @returns {number | undefined} The GPU whose activity row lies there.
   */
  #deviceAt(y) {
    return this.#rows.tracks[this.#rowAt(y)?.[0] ?? -1]?.device ?? undefined;
  }

  /**
   * @param {string} ask
   * @param {number} x
   * @param {number} y
   * @returns {Promise<any>}
   */
  async #askAt(ask, x, y) {
    const [row, time] = [this.#rowAt(y), this.#timeAt(x)];
    const reach = this.#timeAt(x + REACH_PIXELS) - time;
    return row && this.#trace !== undefined ? this.#app.ask({ ask, trace: this.#trace, row, time, reach }) : undefined;
  }

  /**
   * @param {number} factor
   * @param {number} [x] What lies here stays here.
   */
  #zoom(factor, x = this.#size.width / 2) {
    const length = Math.max(this.#narrowest(), (this.#view.to - this.#view.from) * factor);
    const from = this.#timeAt(x) - (length * x) / this.#size.width;
    this.#look({ from, to: from + length });
  }

  /** @returns {number} More where a double no longer holds single nanoseconds. */
  #narrowest() {
    return Math.max(NARROWEST_NS, this.#duration * 1e-14);
  }

  /**
   * @param {Span} span
   * @param {number} margin On each side, as a share of the span.
   */
  #fit({ from, to }, margin) {
    const room = Math.max(this.#narrowest(), (to - from) * margin);
    this.#look({ from: from - room, to: to + room });
  }

  /** @param {Span} span It is moved to lie within the trace. */
  #look({ from, to }) {
    const length = Math.min(this.#duration, Math.max(this.#narrowest(), to - from));
    const start = Math.max(0, Math.min(this.#duration - length, from));
    this.#view = { from: start, to: start + length };
    void this.#hover(undefined);
    this.#refresh();
  }

  /**
   * @param {Span} span
   * @param {number} [device] Without one, each is measured.
   * @returns {Promise<void>}
   */
  async #select(span, device) {
    const trace = this.#trace;
    const [from = 0, to = 0] = [span.from, span.to].map((time) => Math.round(Math.max(0, Math.min(this.#duration, time))));
    [this.#selection, this.#picked] = [{ from, to }, undefined];
    this.#repaint();
    replaceRoute({ view: "timeline", trace, device, from, to });
    await this.#latest.details(this.#app.ask({ ask: "range", trace, device, from, to }), (html) => this.#showDetails(html));
  }

  /** @param {PickedEvent | undefined} picked */
  #pick(picked) {
    [this.#selection, this.#picked] = [undefined, picked];
    this.#showDetails(picked?.html ?? "");
    this.#repaint();
  }

  /** @param {string} html */
  #showDetails(html) {
    if (html) showMarkup(byId("details"), html);
    else byId("details").replaceChildren(byId("timeline-help", HTMLTemplateElement).content.cloneNode(true));
  }

  /**
   * @param {{ x: number, y: number }} [point]
   * @returns {Promise<void>}
   */
  #hover(point) {
    const answer = point ? this.#askAt("tooltip", point.x, point.y) : Promise.resolve(undefined);
    return this.#latest.tooltip(answer, (text) => {
      const tooltip = byId("tooltip");
      tooltip.hidden = !text;
      if (!text || !point) return;
      const { width, height } = this.#size;
      tooltip.textContent = text;
      tooltip.style.right = `${Math.max(4, width - point.x - 12 - tooltip.offsetWidth)}px`;
      tooltip.style.top = `${point.y + (point.y > height - 70 ? -10 - tooltip.offsetHeight : 18)}px`;
    });
  }

  /** @param {PickedEvent} picked */
  #goTo(picked) {
    this.#pick(picked);
    this.#rows.unfold(picked.row);
    const top = this.#rows.topOf(picked.row) - this.#gutter.scrollTop;
    const room = this.#gutter.clientHeight;
    if (top < 0 || top + LANE_HEIGHT > room) this.#gutter.scrollTop += top - room / 2;
    this.#fit(picked, 3);
  }

  /** Asks for a picture of the view. Only one question is open, so a slow link builds no queue. */
  #refresh() {
    this.#repaint();
    const [trace, { width, height }, picture] = [this.#trace, this.#size, this.#picture];
    picture.isStale = picture.isAsked;
    if (picture.isAsked || trace === undefined || width === 0) return;
    picture.isAsked = true;
    const [start, top] = [performance.now(), this.#gutter.scrollTop];
    const viewport = { ...this.#view, width: Math.min(8192, width), rows: this.#rows.between(top - 60, top + height + 30) };
    const load = (/** @type {any} */ answer) => {
      if (trace !== this.#trace) return;
      this.#painter.load({ ...viewport, ...answer });
      this.#repaint();
      measured("picture", start);
    };
    void this.#app.ask({ ask: "picture", trace, search: this.#search.text, ...viewport }).then(load).finally(() => {
      picture.isAsked = false;
      if (picture.isStale) this.#refresh();
    });
  }

  #repaint() {
    if (this.#frame) return;
    this.#frame = requestAnimationFrame(() => {
      this.#frame = 0;
      if (this.#size.width === 0) return;
      const [start, view] = [performance.now(), this.#view];
      const { origin, ticks } = ruler(view.from, view.to, this.#size.width);
      const [scroll, selection, picked] = [this.#gutter.scrollTop, this.#selection, this.#picked];
      this.#painter.paint({ ...this.#size, view, scroll, rows: this.#rows, ticks, selection, picked });
      if (byId("origin").textContent !== origin) byId("origin").textContent = origin;
      Object.assign(this.#canvas.dataset, view);
      measured("paint", start);
    });
  }
}

/**
 * For the browser's profiler and the benchmark, which observe it as it happens.
 * @param {string} name
 * @param {number} start
 */
function measured(name, start) {
  performance.measure(name, { start });
  performance.clearMeasures(name);
}
