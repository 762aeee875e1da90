// Draws the engine's latest picture. Until the next comes, it is stretched to fit the view.

import { imageOf } from "./strips.js";

/** @import { Palette } from "./palette.js" */
/** @import { Row, Rows } from "./rows.js" */
/** @import { Strip } from "./strips.js" */

export const RULER_HEIGHT = 26;
const FONT = "11px Inter, system-ui, sans-serif";

/** @typedef {{ from: number, to: number }} Span */
/** @typedef {[tail: Row, tailTime: number, head: Row, headTime: number]} Arrow */
/** @typedef {{ member: number | null, device: number | null, event: string | null, from: number | null, to: number | null }} Selection */
/** @typedef {Span & { width: number, rows: Row[], strips: Strip[], arrows: Arrow[] }} Picture */
/** @typedef {(row: Row) => ReturnType<Rows["boxOf"]>} BoxOf */

/**
 * As crates/viewer/src/timeline/selection.rs gives it.
 * @typedef {Span & { selection: Selection, trace: number, row: Row | null, companion: Row | null, html: string,
 *   arrows: Arrow[], marks: [row: Row, from: number, to: number, isLast: boolean][] }} Picked
 */

/**
 * @typedef {object} Scene
 * @property {Span} view
 * @property {number} width
 * @property {number} height
 * @property {number} scroll
 * @property {Rows} rows
 * @property {[time: number, label: string][]} ticks
 * @property {Span} [range]
 * @property {Picked} [picked]
 */

export class Painter {
  #context;
  #strips = document.createElement("canvas");
  /** With the lines that each strip has in `#strips`. @type {Picture & { heights: number[] } | undefined} */
  #picture;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Palette} palette
   */
  constructor(canvas, palette) {
    this.#context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { alpha: false }));
    this.palette = palette;
  }

  /**
   * @param {Picture | undefined} picture
   * @param {Rows} rows
   */
  load(picture, rows) {
    this.#picture = undefined;
    if (!picture?.strips.length) return;
    const { width, strips } = picture;
    const heights = picture.rows.map((row, at) => ((strips[at]?.pixels.length ?? 0) > width ? (rows.boxOf(row, 0)?.height ?? 8) : 1));
    const image = imageOf(strips, heights, width, this.palette);
    if (this.#strips.width < width || this.#strips.height < image.height) Object.assign(this.#strips, { width, height: image.height });
    this.#strips.getContext("2d")?.putImageData(image, 0, 0);
    this.#picture = { ...picture, heights };
  }

  /** @param {Scene} scene */
  paint(scene) {
    const { view, width, height, rows, range, picked } = scene;
    const [pen, { palette }] = [this.#context, this];
    const size = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
    if (pen.canvas.width !== size.width || pen.canvas.height !== size.height) Object.assign(pen.canvas, size);
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, RULER_HEIGHT * devicePixelRatio);
    Object.assign(pen, { font: FONT, textBaseline: "middle", imageSmoothingEnabled: false });
    /** Kept near the canvas, which cannot place what is billions of pixels away. @type {(time: number) => number} */
    const x = (time) => Math.max(-1e5, Math.min(1e5, ((time - view.from) / (view.to - view.from)) * width));
    const scroll = Math.round(scene.scroll);

    // The groups that are pinned are drawn over those that scroll.
    for (const isFixed of rows.fixedHeight ? [false, true] : [false]) {
      const [shift, bottom] = isFixed ? [0, rows.fixedHeight] : [scroll, height];
      this.#fill(palette.paper, 0, 0, width, bottom);
      for (const [time] of scene.ticks) this.#fill(palette.page, Math.round(x(time)), 0, 1, bottom);
      for (const band of rows.bands) {
        if (rows.isFixed(band) !== isFixed || band.bottom < shift || band.top - shift > height) continue;
        if (band.number === null) {
          this.#fill(palette.page, 0, band.top - shift, width, band.bottom - band.top);
          pen.fillStyle = palette.quiet;
          pen.fillText(band.group.caption, 8, (band.top + band.bottom) / 2 - shift + 1);
        }
        this.#fill(palette.rule, 0, band.bottom - shift - 1, width, 1);
      }
      /** @type {BoxOf} */
      const boxOf = (row) => [rows.boxOf(row, scroll)].find((box) => box?.isFixed === isFixed);
      this.#lanes(x, (row) => (rows.bandOf(row)?.number === row[1] ? boxOf(row) : undefined), width);
      if (picked) this.#outlines(picked, x, boxOf);
    }
    if (rows.fixedHeight) this.#fill(palette.quiet, 0, rows.fixedHeight - 1, width, 1);
    const arrows = picked?.arrows.length ? picked.arrows : (this.#picture?.arrows ?? []);
    const opacity = arrows === picked?.arrows && arrows.length <= 20 ? 0.9 : 0.3;
    this.#arrows(arrows, x, (row) => (rows.bandOf(row)?.track ? rows.boxOf(row, scroll) : undefined), opacity);

    this.#fill(palette.paper, 0, -RULER_HEIGHT, width, RULER_HEIGHT);
    this.#fill(palette.rule, 0, -1, width, 1);
    for (const [time, label] of scene.ticks) {
      this.#fill(palette.quiet, Math.round(x(time)), -7, 1, 6);
      pen.fillText(label, Math.round(x(time)) + 4, -RULER_HEIGHT / 2);
    }
    if (range) {
      const [left, right] = [Math.round(x(range.from)), Math.round(x(range.to))];
      for (const edge of [left, right]) this.#fill(palette.link, edge, -RULER_HEIGHT, 1, height);
      pen.globalAlpha = 0.1;
      pen.fillRect(left, -RULER_HEIGHT, right - left, height);
      pen.globalAlpha = 1;
    }
  }

  /**
   * @param {(time: number) => number} x
   * @param {BoxOf} boxOf
   * @param {number} visibleWidth
   */
  #lanes(x, boxOf, visibleWidth) {
    if (!this.#picture) return;
    const [pen, { from, to, width, rows, strips, heights }] = [this.#context, this.#picture];
    const [left, scale] = [x(from), (x(to) - x(from)) / width];
    let line = 0;
    for (const [at, strip] of strips.entries()) {
      const [box, lines] = [boxOf(rows[at] ?? [0, 0, 0]), heights[at] ?? 1];
      line += lines;
      if (!box) continue;
      pen.drawImage(this.#strips, 0, line - lines, width, lines, left, box.top, width * scale, box.height);
      for (const [first, last] of strip.path) this.#fill(this.palette.path, left + first * scale, box.top - 2, (last - first + 1) * scale, 3);
      for (const [first, last, colour, name] of strip.labels) {
        const start = Math.max(0, left + first * scale) + 4;
        const room = Math.min(visibleWidth, left + last * scale) - start - 2;
        if (room < 16) continue;
        pen.fillStyle = this.palette.labels[colour] ?? this.palette.ink;
        pen.fillText(this.#fitted(name, room), Math.round(start), box.top + box.height / 2 + 0.5);
      }
    }
  }

  /**
   * @param {Picked} picked
   * @param {(time: number) => number} x
   * @param {BoxOf} boxOf
   */
  #outlines({ row, from, to, marks }, x, boxOf) {
    const [pen, { palette }] = [this.#context, this];
    /** @type {(row: Row, from: number, to: number, strokeStyle: string, lineWidth: number) => ReturnType<BoxOf>} */
    const outline = (row, from, to, strokeStyle, lineWidth) => {
      const box = boxOf(row);
      if (box) Object.assign(pen, { strokeStyle, lineWidth }).strokeRect(x(from), box.top, Math.max(1, x(to) - x(from)), box.height);
      return box;
    };
    if (row) outline(row, from, to, palette.ink, 2);
    for (const [row, from, to, isLast] of marks) {
      const box = outline(row, from, to, isLast ? palette.path : palette.ink, isLast ? 2.5 : 1);
      if (!box || !isLast) continue;
      this.#fill(palette.path, x(from) - 63, box.top + box.height / 2 - 8, 62, 16);
      pen.fillStyle = palette.paper;
      pen.fillText("came last", x(from) - 58, box.top + box.height / 2 + 0.5, 52);
    }
  }

  /** Measuring a whole name for every frame would take most of the frame. @type {Map<string, number>} */
  #widths = new Map();

  /**
   * @param {string} name
   * @param {number} room
   * @returns {string}
   */
  #fitted(name, room) {
    let end = 0;
    for (const character of name) {
      const width = this.#widths.get(character) ?? this.#context.measureText(character).width;
      this.#widths.set(character, width);
      if ((room -= width) < 0) break;
      end += character.length;
    }
    // Or ProfilerStep#10 would read as ProfilerStep#1.
    return end < name.length ? `${name.slice(0, Math.max(0, end - 2))}…` : name;
  }

  /**
   * @param {Arrow[]} arrows
   * @param {(time: number) => number} x
   * @param {BoxOf} boxOf
   * @param {number} opacity
   */
  #arrows(arrows, x, boxOf, opacity) {
    const pen = this.#context;
    Object.assign(pen, { strokeStyle: this.palette.ink, fillStyle: this.palette.ink, lineWidth: 1, globalAlpha: opacity });
    for (const [tail, tailTime, head, headTime] of arrows) {
      const [start, end] = [boxOf(tail), boxOf(head)];
      if (!start || !end) continue;
      const [x0, y0, x1, y1] = [x(tailTime), start.top, x(headTime) + 0.5, end.top + end.height + 1];
      // A launch far out of view would only draw a line across everything.
      if (opacity < 0.5 && x0 < -200) continue;
      const middle = (y0 + y1) / 2;
      pen.beginPath();
      pen.moveTo(x0, y0);
      pen.bezierCurveTo(x0, middle, x1, middle, x1, y1 + 5);
      pen.stroke();
      pen.fill(new Path2D(`M${x1} ${y1}l3.5 6h-7z`));
    }
    pen.globalAlpha = 1;
  }

  /**
   * @param {string} colour
   * @param {[x: number, y: number, width: number, height: number]} box
   */
  #fill(colour, ...box) {
    this.#context.fillStyle = colour;
    this.#context.fillRect(...box);
  }
}
