// Turns the engine's strips into one image: a line for each lane, and more for each activity row.

/** @import { Palette } from "./palette.js" */

/** @typedef {{ pixels: string, labels: [first: number, last: number, colour: number, name: string][], path: [first: number, last: number][] }} Strip */

const ZERO = "0".charCodeAt(0);
const HIGHEST_DIGIT = 63;
/** An activity row has so many digits for a pixel. The last is for the band of communication beneath it. */
const DIGITS = 8;
const BAND_HEIGHT = 3;

/**
 * @param {Strip[]} strips
 * @param {number[]} heights The lines of each.
 * @param {number} width
 * @param {Palette} palette
 * @returns {ImageData}
 */
export function imageOf(strips, heights, width, palette) {
  const image = new ImageData(width, heights.reduce((sum, lines) => sum + lines, 0));
  const out = new Uint32Array(image.data.buffer);
  let start = 0;
  for (const [at, { pixels }] of strips.entries()) {
    const lines = heights[at] ?? 1;
    const own = out.subarray(start, (start += lines * width));
    if (pixels.length > width) activity(pixels, own, width, palette);
    else for (let x = 0; x < pixels.length; x++) own[x] = pixels.charCodeAt(x) < ZERO ? 0 : (palette.digits[pixels.charCodeAt(x) - ZERO] ?? 0);
  }
  return image;
}

/**
 * @param {string} pixels
 * @param {Uint32Array} out
 * @param {number} width
 * @param {Palette} palette
 */
function activity(pixels, out, width, { parts, band }) {
  const lines = out.length / width - BAND_HEIGHT - 1;
  const scale = lines / HIGHEST_DIGIT;
  for (let x = 0, at = 0; x < width; x++, at += DIGITS) {
    for (let part = 0, y = 0, place = (lines - 1) * width + x; part < DIGITS - 1 && y < lines; part++) {
      const top = ((pixels.charCodeAt(at + part) - ZERO) * scale + 0.5) | 0;
      for (const colour = parts[part] ?? 0; y < top; y++, place -= width) out[place] = colour;
    }
    const comm = pixels.charCodeAt(at + DIGITS - 1) - ZERO;
    out[(lines + 1) * width + x] = comm ? (band[comm >> 4] ?? 0) : 0;
  }
  for (let line = 2; line <= BAND_HEIGHT; line++) out.copyWithin((lines + line) * width, (lines + 1) * width, (lines + 2) * width);
}
