// The part of the timeline that is in view: zooming, panning, and keeping its picture fresh.

import { byId, latestOnly } from "../dom.js";
import { Painter, RULER_HEIGHT } from "./paint.js";
import { readPalette } from "./palette.js";
import { Rows } from "./rows.js";
import { ruler } from "./ruler.js";

/** @import { Picked, Span } from "./paint.js" */
/** @import { Row } from "./rows.js" */

/** @typedef {(question: { about: string } & Record<string, unknown>) => Promise<any>} Ask */

const NARROWEST_NS = 20;
/** How far from an event a pointer still means it. */
const REACH_PIXELS = 3;
/** While the view moves, the rows of many ranks together get as many pixels as so many rows have. */
const SHARP_ACTIVITY_ROWS = 10;
const AT_REST_MS = 120;

export class Stage {
  canvas = byId("canvas", HTMLCanvasElement);
  gutter = byId("gutter");
  rows = new Rows([], new Set(), new Set(), 0);
  duration = 1;
  /** @type {Span} */
  view = { from: 0, to: 1 };
  /** @type {Span | undefined} */
  range;
  /** @type {Picked | undefined} */
  picked;
  /** Missing while another view is shown. @type {Ask | undefined} */
  ask;
  #painter = new Painter(this.canvas, readPalette());
  #latestTooltip = latestOnly();
  #size = { width: 0, height: 0 };
  #picture = { isAsked: false, isStale: false, sharpening: 0 };
  #movedAt = -Infinity;
  #frame = 0;
  #onMove;

  /** @param {() => void} onMove */
  constructor(onMove) {
    this.#onMove = onMove;
    this.gutter.onscroll = () => this.look(this.view);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.recolour();
  }

  recolour() {
    this.#painter.palette = readPalette();
    this.refresh();
  }

  resize() {
    this.#size = { width: this.canvas.clientWidth, height: this.canvas.clientHeight };
    this.refresh();
  }

  clear() {
    this.#painter.load(undefined, this.rows);
  }

  /**
   * @param {number} x
   * @returns {number}
   */
  timeAt(x) {
    return this.view.from + ((this.view.to - this.view.from) * x) / this.#size.width;
  }

  /**
   * @param {number} y
   * @returns {Row | undefined}
   */
  rowAt(y) {
    return y < RULER_HEIGHT ? undefined : this.rows.at(y - RULER_HEIGHT, this.gutter.scrollTop);
  }

  /**
   * @param {number} x
   * @param {number} y
   * @returns {{ row: Row, time: number, reach: number } | undefined}
   */
  pointerAt(x, y) {
    const [row, time] = [this.rowAt(y), this.timeAt(x)];
    return row && { row, time, reach: this.timeAt(x + REACH_PIXELS) - time };
  }

  /**
   * @param {number} factor
   * @param {number} [x] What lies here stays here.
   */
  zoom(factor, x = this.#size.width / 2) {
    const length = Math.max(this.#narrowest(), (this.view.to - this.view.from) * factor);
    const from = this.timeAt(x) - (length * x) / this.#size.width;
    this.look({ from, to: from + length });
  }

  /**
   * @param {number} right
   * @param {number} down
   */
  pan(right, down) {
    if (down) this.gutter.scrollTop += down;
    this.look({ from: this.timeAt(right), to: this.timeAt(this.#size.width + right) });
  }

  /** @returns {number} More where a double no longer holds single nanoseconds. */
  #narrowest() {
    return Math.max(NARROWEST_NS, this.duration * 1e-14);
  }

  /**
   * @param {Span} span
   * @param {number} margin On each side, as a share of the span.
   */
  fit({ from, to }, margin) {
    const room = Math.max(this.#narrowest(), (to - from) * margin);
    this.look({ from: from - room, to: to + room });
  }

  /** @param {Span} span It is moved to lie within the timeline. */
  look({ from, to }) {
    const whole = Math.max(NARROWEST_NS, this.duration);
    const length = Math.min(whole, Math.max(this.#narrowest(), to - from));
    const start = Math.max(0, Math.min(whole - length, from));
    this.view = { from: start, to: start + length };
    this.#movedAt = performance.now();
    void this.hover(undefined);
    this.refresh();
    this.#onMove();
  }

  /**
   * Scrolls no further than it takes to show the rows from the first to the last.
   * @param {Row} first
   * @param {Row} [last]
   * @returns {boolean} Whether there is room for them.
   */
  scrollTo(first, last = first) {
    const boxes = [first, last].flatMap((row) => this.rows.boxOf(row, 0) ?? []).filter((box) => !box.isFixed);
    if (boxes.length === 0) return true;
    const [{ scrollTop, clientHeight }, { fixedHeight }] = [this.gutter, this.rows];
    // With the steps and the header above, and a few lanes beneath.
    const top = Math.min(...boxes.map((box) => box.top)) - fixedHeight - 56;
    const bottom = Math.max(...boxes.map((box) => box.top + box.height)) + (first === last ? 30 : 60) - clientHeight;
    this.gutter.scrollTop = Math.min(top, Math.max(bottom, scrollTop));
    return bottom <= top;
  }

  /**
   * @param {{ x: number, y: number }} [point]
   * @returns {Promise<void>}
   */
  hover(point) {
    const pointer = point && this.pointerAt(point.x, point.y);
    return this.#latestTooltip(Promise.resolve(pointer && this.ask?.({ about: "tooltip", ...pointer })), (text) => {
      const tooltip = byId("tooltip");
      tooltip.hidden = !text;
      if (!text || !point) return;
      const { width, height } = this.#size;
      tooltip.textContent = text;
      tooltip.style.right = `${Math.max(4, width - point.x - 12 - tooltip.offsetWidth)}px`;
      tooltip.style.top = `${point.y + (point.y > height - 70 ? -10 - tooltip.offsetHeight : 18)}px`;
    });
  }

  /** Asks for a picture of the view. Only one question is open, so a slow link builds no queue. */
  refresh() {
    this.repaint();
    const [{ ask }, { width, height }, picture] = [this, this.#size, this.#picture];
    picture.isStale = picture.isAsked;
    if (picture.isAsked || !ask || width === 0) return;
    picture.isAsked = true;
    const start = performance.now();
    const rows = this.rows.between(-30, height, this.gutter.scrollTop).slice(0, 512);
    const ranks = rows.filter((row) => this.rows.isActivity(row)).length;
    const blur = start - this.#movedAt < AT_REST_MS ? Math.max(1, Math.round(ranks / SHARP_ACTIVITY_ROWS)) : 1;
    clearTimeout(picture.sharpening);
    if (blur > 1) picture.sharpening = setTimeout(() => this.refresh(), AT_REST_MS + 10);
    const viewport = { ...this.view, width: Math.ceil(Math.min(8192, width) / blur), rows };
    const load = (/** @type {any} */ answer) => {
      if (ask !== this.ask) return;
      this.#painter.load({ ...viewport, ...answer }, this.rows);
      this.repaint();
      measured("picture", start);
    };
    /** The files may have changed meanwhile. @type {(error: unknown) => unknown} */
    const fail = (error) => ask === this.ask && Promise.reject(error);
    void ask({ about: "picture", ...viewport }).then(load, fail).finally(() => {
      picture.isAsked = false;
      if (picture.isStale) this.refresh();
    });
  }

  repaint() {
    if (this.#frame) return;
    this.#frame = requestAnimationFrame(() => {
      this.#frame = 0;
      if (this.#size.width === 0) return;
      const [start, { view, rows, range, picked }] = [performance.now(), this];
      const { origin, ticks } = ruler(view.from, view.to, this.#size.width);
      this.#painter.paint({ ...this.#size, view, scroll: this.gutter.scrollTop, rows, ticks, range, picked });
      if (byId("origin").textContent !== origin) byId("origin").textContent = origin;
      Object.assign(this.canvas.dataset, view);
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
