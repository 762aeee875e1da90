// The style sheets' colours, in the forms that a canvas needs.

import { element } from "../dom.js";

/** In the order of `Colour` in crates/viewer/src/timeline/colour.rs. */
const SLICES = [
  "dimmed", "compute", "compute-lighter", "compute-darker", "comm", "copy", "step", "annotation",
  "operator", "operator-lighter", "operator-darker", "call", "python", "overhead", "idle-queued",
];
/** From the bottom of an activity row to its top. */
const PARTS = ["compute", "comm", "copy", "idle-host", "idle-launch", "idle-queued", "idle-unknown"];
/** For each quarter of a pixel that is covered. The least must still be seen. */
const OPACITIES = [100, 150, 205, 255];

/** @typedef {ReturnType<typeof readPalette>} Palette */

export function readPalette() {
  const probe = document.body.appendChild(element("span", { hidden: true }));
  /** @type {(name: string) => string} */
  const css = (name) => {
    probe.style.color = `var(--${name})`;
    return getComputedStyle(probe).color;
  };
  /** @type {(name: string) => number[]} */
  const rgb = (name) => (css(name).match(/\d+/g) ?? []).slice(0, 3).map(Number);
  /** @type {(bytes: number[]) => Uint32Array} */
  const pixels = (bytes) => new Uint32Array(Uint8Array.from(bytes).buffer);
  const palette = {
    /** By the digits of a strip. */
    digits: pixels(SLICES.map(rgb).flatMap((colour) => OPACITIES.flatMap((opacity) => [...colour, opacity]))),
    parts: pixels(PARTS.flatMap((name) => [...rgb(name), 255])),
    band: pixels(OPACITIES.flatMap((opacity) => [...rgb("comm"), opacity])),
    /** Of a name on each slice's colour. */
    labels: SLICES.map((name) => {
      const [red = 0, green = 0, blue = 0] = rgb(name);
      if (name === "dimmed") return css("quiet");
      return 0.3 * red + 0.59 * green + 0.11 * blue > 120 ? "#10151c" : "#ffffff";
    }),
    ink: css("ink"),
    quiet: css("quiet"),
    rule: css("rule"),
    paper: css("paper"),
    page: css("page"),
    link: css("link"),
    path: css("path"),
  };
  probe.remove();
  return palette;
}
