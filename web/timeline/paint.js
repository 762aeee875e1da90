// Draws the engine's latest picture. Until the next comes, it is stretched to fit the view.

import { ACTIVITY_HEIGHT, GROUP_HEIGHT, LANE_HEIGHT } from "./rows.js";

/** @import { Palette } from "./palette.js" */
/** @import { Row, Rows } from "./rows.js" */

export const RULER_HEIGHT = 26;
const FONT = "11px Inter, system-ui, sans-serif";
const ZERO = "0".charCodeAt(0);
const HIGHEST_DIGIT = 63;

/** @typedef {{ from: number, to: number }} Span */
/** @typedef {[tail: Row, tailTime: number, head: Row, headTime: number]} Arrow */
/** @typedef {Span & { row: Row, html: string, arrows: Arrow[] }} PickedEvent */
/** @typedef {{ pixels: string, labels: [first: number, last: number, colour: number, name: string][] }} Strip */
/** @typedef {Span & { width: number, rows: Row[], strips: Strip[], arrows: Arrow[] }} Picture */

/**
 * @typedef {object} Scene
 * @property {Span} view
 * @property {number} width
 * @property {number} height
 * @property {number} scroll
 * @property {Rows} rows
 * @property {[time: number, label: string][]} ticks
 * @property {Span} [selection]
 * @property {PickedEvent} [picked]
 */

export class Painter {
  #context;
  #strips = document.createElement("canvas");
  /** @type {Picture | undefined} */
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
   * Turns the strips into one image: a line for each lane, and more for each activity row.
   * @param {Picture | undefined} picture
   */
  load(picture) {
    this.#picture = picture;
    if (!picture?.strips.length) return;
    const { width, strips } = picture;
    const { digits, parts } = this.palette;
    const image = new ImageData(width, strips.reduce((sum, strip) => sum + linesOf(strip, width), 0));
    const out = new Uint32Array(image.data.buffer);
    let start = 0;
    for (const strip of strips) {
      const { pixels } = strip;
      const lines = linesOf(strip, width);
      for (let x = 0; x < width; x++) {
        if (lines === 1) {
          const digit = pixels.charCodeAt(x) - ZERO;
          if (digit >= 0) out[start + x] = digits[digit] ?? 0;
          continue;
        }
        for (let part = 0, y = 0; part < parts.length; part++) {
          const top = Math.round(((pixels.charCodeAt(x * parts.length + part) - ZERO) * lines) / HIGHEST_DIGIT);
          for (; y < top; y++) out[start + (lines - 1 - y) * width + x] = parts[part] ?? 0;
        }
      }
      start += lines * width;
    }
    if (this.#strips.width < width || this.#strips.height < image.height) Object.assign(this.#strips, { width, height: image.height });
    this.#strips.getContext("2d")?.putImageData(image, 0, 0);
  }

  /** @param {Scene} scene */
  paint(scene) {
    const { view, width, height, rows, selection, picked } = scene;
    const [pen, { palette }] = [this.#context, this];
    const size = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
    if (pen.canvas.width !== size.width || pen.canvas.height !== size.height) Object.assign(pen.canvas, size);
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    Object.assign(pen, { font: FONT, textBaseline: "middle", imageSmoothingEnabled: false });
    /** Kept near the canvas, which cannot place what is billions of pixels away. @type {(time: number) => number} */
    const x = (time) => Math.max(-1e5, Math.min(1e5, ((time - view.from) / (view.to - view.from)) * width));
    const shift = RULER_HEIGHT - Math.round(scene.scroll);

    this.#fill(palette.paper, 0, 0, width, height);
    for (const [time] of scene.ticks) this.#fill(palette.page, Math.round(x(time)), 0, 1, height);
    for (const track of rows.tracks) {
      if (track.bottom + shift < 0 || track.top + shift - GROUP_HEIGHT > height) continue;
      this.#fill(palette.rule, 0, track.bottom + shift - 1, width, 1);
      if (!track.startsGroup) continue;
      this.#fill(palette.page, 0, track.top + shift - GROUP_HEIGHT, width, GROUP_HEIGHT);
      pen.fillStyle = palette.quiet;
      pen.fillText(track.group.split(" · ").slice(1).join(" · "), 8, track.top + shift - GROUP_HEIGHT / 2 + 1);
    }
    /** @type {(row: Row) => number} */
    const y = (row) => rows.topOf(row) + shift;
    if (this.#picture) {
      this.#lanes(this.#picture, x, y, width);
      if (!picked?.arrows.length) this.#arrows(this.#picture.arrows, x, y, 0.3);
    }
    if (picked) {
      Object.assign(pen, { strokeStyle: palette.ink, lineWidth: 2 });
      pen.strokeRect(x(picked.from), y(picked.row), Math.max(1, x(picked.to) - x(picked.from)), LANE_HEIGHT - 1);
      this.#arrows(picked.arrows, x, y, picked.arrows.length > 20 ? 0.3 : 0.9);
    }

    this.#fill(palette.paper, 0, 0, width, RULER_HEIGHT);
    this.#fill(palette.rule, 0, RULER_HEIGHT - 1, width, 1);
    for (const [time, label] of scene.ticks) {
      this.#fill(palette.quiet, Math.round(x(time)), RULER_HEIGHT - 7, 1, 6);
      pen.fillText(label, Math.round(x(time)) + 4, RULER_HEIGHT / 2);
    }
    if (selection) {
      const [left, right] = [Math.round(x(selection.from)), Math.round(x(selection.to))];
      for (const edge of [left, right]) this.#fill(palette.link, edge, 0, 1, height);
      pen.globalAlpha = 0.1;
      pen.fillRect(left, 0, right - left, height);
      pen.globalAlpha = 1;
    }
  }

  /**
   * @param {Picture} picture
   * @param {(time: number) => number} x
   * @param {(row: Row) => number} y
   * @param {number} visibleWidth
   */
  #lanes({ from, to, width, rows, strips }, x, y, visibleWidth) {
    const pen = this.#context;
    const [left, scale] = [x(from), (x(to) - x(from)) / width];
    let line = 0;
    for (const [at, strip] of strips.entries()) {
      const [top, lines] = [y(rows[at] ?? [0, 0]), linesOf(strip, width)];
      pen.drawImage(this.#strips, 0, line, width, lines, left, top, width * scale, lines > 1 ? lines : LANE_HEIGHT - 1);
      line += lines;
      for (const [first, last, colour, name] of strip.labels) {
        const start = Math.max(0, left + first * scale) + 4;
        const room = Math.min(visibleWidth, left + last * scale) - start - 2;
        if (room < 16) continue;
        pen.fillStyle = this.palette.labels[colour] ?? this.palette.ink;
        pen.fillText(this.#fitted(name, room), Math.round(start), top + LANE_HEIGHT / 2);
      }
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
   * @param {(row: Row) => number} y
   * @param {number} opacity
   */
  #arrows(arrows, x, y, opacity) {
    const pen = this.#context;
    Object.assign(pen, { strokeStyle: this.palette.ink, fillStyle: this.palette.ink, lineWidth: 1, globalAlpha: opacity });
    for (const [tail, tailTime, head, headTime] of arrows) {
      const [x0, y0, x1, y1] = [x(tailTime), y(tail), x(headTime) + 0.5, y(head) + LANE_HEIGHT];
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

/**
 * @param {Strip} strip
 * @param {number} width
 * @returns {number}
 */
function linesOf(strip, width) {
  return strip.pixels.length > width ? ACTIVITY_HEIGHT : 1;
}
