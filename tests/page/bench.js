// The browser's part of `cargo xtask bench`: node bench.js RUNS TRACE [HUGE_TRACE]. Prints JSON.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";

import { launch, open, staticHost, visit } from "./rig.js";

const [runs, trace, huge] = process.argv.slice(2);
const [{ url, site }, browser] = await Promise.all([staticHost(), launch()]);
const onPage = (use) => visit(browser, url, use, { viewport: { width: 1600, height: 900 } });
const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)];

/** Milliseconds from the file's arrival to the first frame after the overview is in place. */
async function load(page, path) {
  // A visitor takes this long to find a file, and the engine starts meanwhile.
  await page.waitForTimeout(500);
  await page.evaluate(() => {
    window.longest = 0;
    const tick = (last) => setTimeout(() => {
      window.longest = Math.max(window.longest, performance.now() - last);
      tick(performance.now());
    }, 5);
    tick(performance.now());
    window.loaded = new Promise((resolve, reject) => {
      let start;
      addEventListener("change", () => (start = performance.now()), { capture: true });
      new MutationObserver(() => {
        const { textContent } = document.getElementById("errors");
        if (textContent) reject(new Error(textContent));
        if (document.body.dataset.view === "overview") requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
      }).observe(document.body, { attributes: true, childList: true, subtree: true });
    });
  });
  await page.setInputFiles("#pick-files", path);
  return page.evaluate(() => window.loaded);
}

/** The text is in memory before the clock starts. */
async function parse(page) {
  await page.evaluate(() => (document.getElementById("pick-files").onchange = null));
  await page.setInputFiles("#pick-files", trace);
  return page.$eval("#pick-files", async ({ files }) => {
    const text = await files[0].text();
    const start = performance.now();
    window.parsed = JSON.parse(text);
    return performance.now() - start;
  });
}

/** One turn of the wheel in each frame: in from the whole trace to single kernels, panning, and out. */
async function explore(page) {
  await open(page, "timeline");
  return page.$eval("#canvas", async (canvas) => {
    const times = { picture: [], paint: [], interval: [] };
    new PerformanceObserver((list) => list.getEntries().forEach((it) => times[it.name].push(it.duration))).observe({ type: "measure" });
    let last = await new Promise(requestAnimationFrame);
    for (let frame = 0; frame < 600; frame++) {
      const turn = frame % 2 ? { deltaX: 40 } : { deltaY: frame < 300 ? -32 : 32 };
      canvas.dispatchEvent(new WheelEvent("wheel", { ...turn, clientX: 700, clientY: 300, cancelable: true }));
      const now = await new Promise(requestAnimationFrame);
      times.interval.push(now - last);
      last = now;
    }
    return { ...times, longest: window.longest };
  });
}

const [loads, parses] = [[], []];
for (let run = 0; run < Number(runs); run++) {
  loads.push(await onPage((page) => load(page, trace)));
  parses.push(await onPage(parse));
}
const frames = await onPage((page) => load(page, trace).then(() => explore(page)));
const hugeMs = huge && (await onPage(async (page) => {
  const ms = await load(page, huge);
  await open(page, "timeline");
  return ms;
}));
console.log(JSON.stringify({
  load_ms: quantile(loads, 0.5),
  parse_ms: quantile(parses, 0.5),
  picture_ms: quantile(frames.picture, 0.95),
  paint_ms: quantile(frames.paint, 0.95),
  late_frames: frames.interval.filter((ms) => ms > 25).length,
  frames: frames.interval.length,
  longest_block_ms: frames.longest,
  huge_ms: hugeMs,
  wasm_bytes: gzipSync(readFileSync(join(site, "engine/kerntime.wasm"))).length,
}));
await browser.close();
