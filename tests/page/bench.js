// The browser's part of `cargo xtask bench`: node bench.js PART ARGUMENTS. Prints JSON.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";

import { launch, nativeHost, open, settled, staticHost, visit } from "./rig.js";

const [{ url, site }, browser] = await Promise.all([staticHost(), launch()]);
const onPage = (use, address = url) => visit(browser, address, (page) => (page.setDefaultTimeout(300_000), use(page)), { viewport: { width: 1600, height: 900 } });
const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)];

/** Milliseconds from the file's arrival to the first frame after the overview is in place. */
async function load(page, path, input = "#pick-files") {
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
  await page.setInputFiles(input, path);
  return page.evaluate(() => window.loaded);
}

/** The text is in memory before the clock starts. */
async function parse(page, trace) {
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
  await page.keyboard.press("0");
  const times = await page.$eval("#canvas", async (canvas) => {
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
    return times;
  });
  return {
    picture_ms: quantile(times.picture, 0.95),
    paint_ms: quantile(times.paint, 0.95),
    late_frames: times.interval.filter((ms) => ms > 25).length,
    frames: times.interval.length,
  };
}

/** Milliseconds from a change of address until an element has other text, and until nothing is busy. */
function timeOf(page, address, id) {
  return page.evaluate(async ([address, id]) => {
    const [start, before] = [performance.now(), document.getElementById(id).textContent];
    location.hash = address;
    const until = async (isDone) => {
      while (!isDone()) await new Promise((resolve) => setTimeout(resolve, 2));
      return performance.now() - start;
    };
    return [await until(() => document.getElementById(id).textContent !== before), await until(() => document.getElementById("busy").hidden)];
  }, [address, id]);
}

async function exploreJob(page) {
  const straggler = await page.locator(".causes a[href*=late]").first().getAttribute("href");
  const [, openMs] = await timeOf(page, "#timeline", "gutter");
  const [, pickMs] = await timeOf(page, straggler, "details");
  await page.locator("#details .last").waitFor();
  return { open_ms: openMs, pick_ms: pickMs, ...(await explore(page)) };
}

const parts = {
  async trace(runs, trace, huge) {
    const [loads, parses, whatIfs] = [[], [], []];
    for (let run = 0; run < Number(runs); run++) {
      await onPage(async (page) => {
        loads.push(await load(page, trace));
        await settled(page);
        whatIfs.push(await timeOf(page, "#whatif?scale=compute=0.5%0Ahost=0.5", "prediction"));
        await page.locator(".outcome").waitFor();
      });
      parses.push(await onPage((page) => parse(page, trace)));
    }
    const frames = await onPage(async (page) => {
      await load(page, trace);
      return { ...(await explore(page)), longest_block_ms: await page.evaluate(() => window.longest) };
    });
    const hugeMs = huge && (await onPage(async (page) => {
      const ms = await load(page, huge);
      await open(page, "timeline");
      return ms;
    }));
    return {
      ...frames,
      load_ms: quantile(loads, 0.5),
      parse_ms: quantile(parses, 0.5),
      what_if_ms: quantile(whatIfs.map((it) => it[0]), 0.5),
      what_if_drawn_ms: quantile(whatIfs.map((it) => it[1]), 0.5),
      huge_ms: hugeMs,
      wasm_bytes: gzipSync(readFileSync(join(site, "engine/kerntime.wasm"))).length,
    };
  },
  dropped: (folder) => onPage(async (page) => {
    const figures = { load_ms: await load(page, folder, "#pick-folder"), ...(await exploreJob(page)) };
    const sizes = await Promise.all(page.workers().map((worker) => worker.evaluate(() => globalThis.memory.buffer.byteLength)));
    return { ...figures, memory_bytes: Math.max(...sizes) };
  }),
  async served(folder) {
    const start = performance.now();
    const { url, stop } = await nativeHost(folder);
    return onPage(async (page) => ({ load_ms: performance.now() - start, ...(await exploreJob(page)) }), url).finally(stop);
  },
};

const [part, ...values] = process.argv.slice(2);
console.log(JSON.stringify(await parts[part](...values)));
await browser.close();
