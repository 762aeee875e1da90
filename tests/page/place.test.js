// The page keeps its place: over a reload, a slow link, and files that come and go.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { browser, fieldsOf, goTo, isPainted, onBothEngines, pointAt, remove, viewOf } from "./engines.js";
import { download, kerntime, nativeHost, open, pick, scratchPath, settled, shows, tinyTrace, visit, write } from "./rig.js";
import { model, rank } from "./traces.js";

const trace = write("model.json", model());

async function drag(page, from, to) {
  await page.mouse.move(...from);
  await page.mouse.down();
  await page.mouse.move(...to, { steps: 3 });
  await page.mouse.up();
}

/** What the timeline shows must be the same after a reload. */
async function survives(page, reload, expected) {
  await shows(page, "#details", expected);
  const shown = async () => {
    await settled(page);
    const { from, to } = await viewOf(page);
    return [...(await Promise.all(["#details", "#found", "#gutter"].map((id) => page.textContent(id)))), Math.round(from), Math.round(to)];
  };
  const before = await shown();
  await page.waitForFunction((at) => new URLSearchParams(location.hash).get("at") === at, before.slice(-2).join(" "));
  await reload();
  assert.deepEqual(await shown(), before);
}

onBothEngines("each kind of selection survives a reload", [trace], async (page, reload) => {
  await open(page, "timeline");
  await drag(page, await pointAt(page, 100, "Activity"), await pointAt(page, 700, "Activity"));
  await survives(page, reload, "Activity ratio");
  const clicks = [
    [1500, /^Steps/, 0, /^ProfilerStep#2.*Range1,000,000 ns/],
    [1600, "Stream 7", 0, /^gemm/],
    [1200, "Activity", 0, /^GPU 0 was idle/],
    [1200, "Critical path", 0, /on the critical path/],
    [1600, "Annotations", 0, /^forward/],
    [1200, "trainer", 1, /^enumerate/],
    [1700, "trainer", 1, /^cudaDeviceSynchronize/],
    [1200, "Python", 0, /^data\.py/],
  ];
  for (const [micros, track, lane, expected] of clicks) {
    await page.mouse.click(...(await pointAt(page, micros, track, lane)));
    await survives(page, reload, expected);
  }
  await page.fill("#find", "aten::add");
  await page.keyboard.press("Enter");
  await page.keyboard.press("Enter");
  await survives(page, reload, /^aten::add.*Start1\.45 ms/);
  await page.keyboard.press("m");
  await survives(page, reload, /^GPU 0 in these/);
  await open(page, "whatif");
  await page.mouse.click(...(await pointAt(page, 1150, "Stream 7", 0, 1)));
  await survives(page, reload, /^gemm.*Predicted/);
});

for (const number of [0, 1, 2]) write(`job/rank${number}.json`, rank(number, 3, 2));

onBothEngines("so does each in a job", [scratchPath("job")], async (page, reload) => {
  await open(page, "timeline");
  await page.mouse.click(...(await pointAt(page, 25_000, /^rank 1/)));
  await survives(page, reload, /came last.*Whererank 1/);
  await page.keyboard.press("l");
  await survives(page, reload, /^cudaLaunchKernel.*rank 1/);
  await page.keyboard.press("m");
  await survives(page, reload, /^The selected.*rank 0.*rank 2/);
});

onBothEngines("a drag snaps to steps and events", [trace], async (page) => {
  await open(page, "timeline");
  await drag(page, await pointAt(page, 1012, "Activity"), await pointAt(page, 1990, "Activity"));
  await shows(page, "#details", "Range1,000,000 ns");
  await page.keyboard.down("Shift");
  await drag(page, await pointAt(page, 1420, "Stream 7"), await pointAt(page, 1740, "Stream 7"));
  await shows(page, "#details", "Range300,000 ns");
  assert.deepEqual([fieldsOf(page).from, fieldsOf(page).to], ["1430000", "1730000"]);
});

onBothEngines("the theme survives a reload", [trace], async (page, reload) => {
  await page.click("#theme");
  await reload();
  assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(16, 19, 23)");
});

onBothEngines("a search takes the name as printed, goes on from the view, and Esc clears it", [trace], async (page) => {
  await goTo(page, "#timeline?at=1000000+2000000");
  await page.fill("#find", "vectorized_elementwise_kernel<CUDAFunctor_add>");
  await shows(page, "#found", "3 found");
  await isPainted(page, await pointAt(page, 1600, "Stream 7"), "dimmed");
  await page.keyboard.press("Enter");
  await shows(page, "#found", "2 of 3");
  await page.keyboard.press("Escape");
  await page.waitForSelector("#found:empty", { state: "attached" });
  await isPainted(page, await pointAt(page, 1790, /^Steps/), "step");
});

test("no key press is lost on a slow link", async () => {
  const { url, stop } = await nativeHost(trace);
  await visit(browser, url, async (page) => {
    await open(page, "timeline");
    await page.route("**/ask", (route) => setTimeout(() => route.continue().catch(() => {}), 100));
    await page.fill("#find", "cudaLaunchKernel");
    for (let press = 0; press < 5; press++) await page.keyboard.press("Enter");
    await shows(page, "#found", "5 of 6");
    await page.locator("#canvas").press("k");
    await page.keyboard.press("o");
    await shows(page, "#details", /^aten::mm.*Start2\.4/);
  }).finally(stop);
});

const [after, before] = [write("after.json", model({ load: 900, recorded: 1.8e15 })), write("before.json", model())];

onBothEngines("Compare goes by the time of recording, and a swap outlasts other files", [after, before], async (page, reload) => {
  await shows(page, "#diff h2", "before.json → after.json");
  await shows(page, "#diff", /Step time, median1\.00 ms1\.50 ms.*Where a mean step's time went/);
  await page.click("#swap");
  await shows(page, "#order", "After was recorded first");
  await pick(page, write("broken.json", ""));
  await shows(page, "#errors", "broken.json");
  await remove(page, "broken.json");
  await reload();
  await shows(page, "#diff h2", "after.json → before.json");
});

const evidence = scratchPath("evidence.json");
assert.equal(kerntime("seal", before, "-o", evidence).status, 0);

onBothEngines("a trace is not compared with its own evidence", [before, evidence], async (page) => {
  await open(page, "compare");
  assert.ok(await page.isVisible("#needs-two"));
});

for (const [engine, inputs] of [["wasm", []], ["native", ["--sample"]]]) {
  test(`${engine}: the sample leaves when the first real file comes`, async () => {
    const { url, stop } = await nativeHost(...inputs);
    await visit(browser, url, async (page) => {
      if (engine === "wasm") await page.click("#sample");
      await shows(page, "#overview h2", "simulated-training");
      await pick(page, before);
      await shows(page, "#overview h2", "before.json");
      assert.equal(await download(page, "evidence"), readFileSync(evidence, "utf8"));
    }).finally(stop);
  });

  test(`${engine}: Cancel keeps the other files and the place${engine === "wasm" ? ", after the server has stopped" : ""}`, async () => {
    const { url, stop } = await nativeHost(...inputs);
    await visit(browser, url, async (page) => {
      await pick(page, trace, write("tiny.json", tinyTrace({ kernel: "chosen" })));
      await goTo(page, "#kernels?trace=1");
      if (engine === "wasm") stop();
      // The click comes with the first report of progress, so the read cannot have ended.
      await page.evaluate(() => {
        const observer = new MutationObserver(() => {
          if (!document.getElementById("busy-with").textContent.includes("slow.json")) return;
          observer.disconnect();
          document.getElementById("cancel").click();
        });
        observer.observe(document.getElementById("busy-with"), { childList: true });
      });
      await pick(page, write("slow.json", tinyTrace().replace("[", `[${" ".repeat(60e6)}`)));
      await shows(page, "body[data-view=kernels] #table", "chosen");
      assert.deepEqual([await page.locator("#files li").count(), await page.textContent("#errors")], [2, ""]);
    }).finally(stop);
  });
}
