// From a slow step to a line of code, and what a change would gain.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { dirname } from "node:path";

import { goTo, isPainted, onBothEngines, pointAt } from "./engines.js";
import { BINARY, download, kerntime, open, scratchPath, settled, shows, write } from "./rig.js";
import { manyRows, model, rank, twoGpus, xla } from "./traces.js";

const trace = write("it's a/model.json", model());

onBothEngines("a kernel tells of its origin, and keys lead to its launch and operator", [trace], async (page) => {
  await open(page, "timeline");
  await page.mouse.click(...(await pointAt(page, 1600, "Stream 7")));
  const facts = /Shapes\[\[4096, 4096\], \[4096, 4096\]\]ModuleNet\.LinearSourcenet\.py\(12\): forwardGrid32×16×1Block256×1×1Registers168Roofline46\.3% of the compute limit/;
  await shows(page, "#details", facts);
  for (const [key, title] of [["l", "cudaLaunchKernel"], ["o", "aten::mm"], ["k", "gemm"]]) {
    await page.keyboard.press(key);
    await shows(page, "#details h4", title);
  }
  await page.locator("#details button", { hasText: "aten::mm" }).click();
  await shows(page, "#details", /^aten::mm.*Start1\.41 ms/);
});

onBothEngines("a gap says what the CPU was doing", [trace], async (page) => {
  await open(page, "timeline");
  await page.mouse.click(...(await pointAt(page, 1200, "Activity")));
  await shows(page, "#details", /^GPU 0 was idle.*Duration600 µs.*Ended bygemm.*Threadtrainer · 10.*data\.py\(7\): decode398 µs/);
});

onBothEngines("the critical path is drawn, on the thread and then on the stream", [trace], async (page) => {
  await open(page, "timeline");
  for (const [micros, on, off] of [[1200, "trainer", "Stream 7"], [1600, "Stream 7", "trainer"]]) {
    const above = ([x, y]) => [x, y - 8];
    await isPainted(page, above(await pointAt(page, micros, on)), "path");
    await isPainted(page, above(await pointAt(page, micros, off)), "paper");
  }
  await page.mouse.click(...(await pointAt(page, 1200, "Critical path")));
  await shows(page, "#details", /DataLoader.*on the critical path: the CPU's own code.*Duration400 µs/);
});

for (const [width, side, key] of [[1280, "width", "ArrowLeft"], [800, "height", "ArrowUp"]]) {
  onBothEngines(`the details take nothing from the tracks, and their ${side} is kept`, [trace], async (page, reload) => {
    await open(page, "timeline");
    const box = (id) => page.locator(id).boundingBox();
    const [tracks, details] = [await box("#canvas"), await box("#details")];
    await page.mouse.click(...(await pointAt(page, 1600, "Stream 7")));
    await shows(page, "#details h4", "gemm");
    assert.deepEqual(await box("#canvas"), tracks);
    await page.locator("#splitter").press(key);
    const { x, y } = await box("#splitter");
    await page.mouse.move(x + 5, y + 5);
    await page.mouse.down();
    await page.mouse.move(x - 45, y - 45);
    await page.mouse.up();
    await reload();
    assert.ok(Math.abs((await box("#details"))[side] - details[side] - 74) <= 1);
  }, { viewport: { width, height: 900 } });
}

onBothEngines("threads have their names, and annotations and XLA's rows appear", [trace, write("xla.json", xla())], async (page) => {
  const names = () => page.locator("#gutter :is(.group, .track)").allTextContents();
  await goTo(page, "#timeline?trace=0");
  assert.deepEqual(await names(), ["GPU 0", "Steps", "Activity", "Critical path", "Annotations 7", "Stream 7", "Threads of GPU 0", "trainer · 10", "Python of 10"]);
  await goTo(page, "#timeline?trace=1&find=fusion&device=0");
  assert.deepEqual((await names()).slice(-4), ["XLA Ops", "Stream 16", "Threads of GPU 0", "python · 9"]);
  await shows(page, "#found", "of 3");
  await shows(page, "#details", "compute kernel");
});

onBothEngines("a finding lands on its own GPU and thread; groups fold and pin", [write("two.json", twoGpus())], async (page) => {
  const isInView = async (name) => {
    const [own, all] = await Promise.all([page.locator("#gutter :is(.group, .track)", { hasText: name }).boundingBox(), page.locator("#gutter").boundingBox()]);
    return own.y >= all.y && own.y + 20 <= all.y + all.height;
  };
  await page.locator("#overview .causes li", { hasText: "data_loading" }).locator("a", { hasText: "timeline" }).click();
  await shows(page, "#details", /^GPU 1 in these.*Thread 11/);
  assert.deepEqual(await Promise.all([/^GPU 1/, "Thread 11"].map(isInView)), [true, true]);
  await goTo(page, "#timeline?trace=0");
  assert.equal(await isInView("Thread 10"), false);
  await page.getByRole("button", { name: "GPU 0", exact: true }).click();
  await page.getByRole("button", { name: "Pin Threads of GPU 0" }).click();
  await settled(page);
  await page.$eval("#gutter", (gutter) => (gutter.scrollTop = 9999));
  assert.deepEqual(await Promise.all(["Thread 10", "Thread 11", /^GPU 0/].map(isInView)), [true, true, false]);
  await page.mouse.click(...(await pointAt(page, 105, "Thread 10")));
  await shows(page, "#details", /^cudaLaunchKernel.*GPU 0 · Thread 10Start100 µs/);
});

onBothEngines("the flame graph, the roofline and the memory at its peak lead to the timeline", [trace], async (page) => {
  await open(page, "time");
  await shows(page, ".focus", "1.20 ms in 6 kernels");
  await page.locator("#flame a", { hasText: "Linear" }).locator("rect").click();
  await shows(page, ".focus", "Linear: 900 µs in 3 kernels, 75.0% of kernel time");
  for (const [link, found] of [[".focus a:last-child", /^gemm/], ["#time .dot", /^gemm/], ["#time tr:has-text('5.00 MB') a", /^aten::mm/]]) {
    await page.locator(link).click();
    await page.waitForSelector("body[data-view=timeline]");
    await shows(page, "#details", found);
    await page.goBack();
  }
  await shows(page, ".focus", "Linear");
});

/** Runs the command that the page shows, and holds its step against the page's. */
async function agreesWithItsCommand(page, folder, outcome) {
  await shows(page, ".outcome .value", outcome);
  const command = (await page.textContent("#command")).replace("kerntime", '"$0"');
  const run = spawnSync("sh", ["-c", command, BINARY], { cwd: folder, encoding: "utf8" });
  assert.match(run.stdout, new RegExp(outcome.replace(" → ", " +")), run.stderr);
}

onBothEngines("what-if takes a finding or a row, a factor, and further changes", [trace], async (page) => {
  await page.locator("#overview .causes a", { hasText: "What if" }).first().click();
  await agreesWithItsCommand(page, dirname(trace), "1.00 ms → 600 µs");
  await page.mouse.click(...(await pointAt(page, 1300, /^Steps/, 0, 1)));
  await shows(page, "#details", /^ProfilerStep#2.*Predicted.*Duration600 µs/);
  await page.fill("#factor-0", "0.5");
  await page.keyboard.press("Enter");
  await agreesWithItsCommand(page, dirname(trace), "1.00 ms → 800 µs");
  await page.click("#add-change");
  await page.selectOption("#change-1", "call:aten::add");
  await agreesWithItsCommand(page, dirname(trace), "1.00 ms → 750 µs");
  for (const [view, row, outcome] of [["kernels", "gemm", "850 µs"], ["operators", "4096", "850 µs"], ["time", "Linear", "850 µs"]]) {
    await open(page, view);
    await page.locator("tr:visible", { hasText: row }).locator(".what-if a").first().click();
    await agreesWithItsCommand(page, dirname(trace), `1.00 ms → ${outcome}`);
  }
  await goTo(page, "#whatif?scale=kernel:nothing=0.5");
  await shows(page, "#prediction", "matches nothing");
});

for (const number of [0, 1, 2]) write(`job/rank${number}.json`, rank(number, 3, 2));

onBothEngines("what-if replays a whole job, or one rank of it", [scratchPath("job")], async (page) => {
  await goTo(page, "#timeline?trace=2&with=job");
  await goTo(page, "#whatif?trace=2&scale=compute=0.5");
  await shows(page, ".outcome", "in the median of 3 GPUs");
  assert.equal(await page.textContent("#errors"), "");
  await page.selectOption("#scope", "2");
  await shows(page, "#command", "job --scale 'compute=0.5' --rank 2");
  await agreesWithItsCommand(page, scratchPath(""), "10.0 ms → 6.50 ms");
});

onBothEngines("options apply to the open files, stay in the address, and are refused by name", [trace], async (page, reload) => {
  const apply = async (values) => {
    for (const [name, value] of Object.entries(values)) await page.fill(`[name=${name}]`, value);
    await page.click("#options [type=submit]");
  };
  await open(page, "kernels");
  await page.click("#open-options");
  await apply({ steps: "3..1" });
  await shows(page, "#options-error", "--steps: the range is empty");
  await apply({ steps: "1..", "step-marker": "no such range" });
  await shows(page, "#options-error", "no such range");
  await apply({ "step-marker": "DataLoader" });
  await shows(page, "#open-options", "Options · 2");
  await settled(page);
  await open(page, "time");
  await reload();
  assert.equal(await download(page, "json"), kerntime(trace, "--step-marker", "DataLoader", "--steps", "1..", "--format", "json").stdout);
  await open(page, "whatif");
  await shows(page, "#whatif", /--step-marker DataLoader --steps 1\.\./);
});

const rows = write("rows.json", manyRows());

onBothEngines("tables keep their place, and say what they leave out", [rows], async (page, reload) => {
  await open(page, "kernels");
  await shows(page, "#table th[aria-sort=descending]", "Total");
  const focused = () => page.evaluate(() => document.activeElement.textContent);
  await page.locator("[data-turn=on]").first().click();
  for (const [range, key] of [["101 to 200", "Enter"], ["201 to 250", "Shift+Tab"], ["201 to 250", "Enter"]]) {
    await shows(page, "#table .pages", range);
    await page.keyboard.press(key);
  }
  await shows(page, "#table .pages", "101 to 200");
  assert.equal(await focused(), "Previous");
  await page.locator("#table tbody a").first().click();
  await shows(page, "#found", "1 of 1");
  await open(page, "kernels");
  await reload();
  await shows(page, "#table .pages", "101 to 200");
  await open(page, "operators");
  await shows(page, "#table .more", "5 of 8 shapes");
  await page.click("#table .more button");
  await shows(page, "#table .more", "8 of 8 shapes");
  assert.deepEqual([await page.locator("#table tbody tr").count(), await focused()], [10, "Show fewer"]);
});

onBothEngines("on a phone, no view is too wide and no number is cut", [trace, rows], async (page) => {
  for (const view of ["overview", "timeline", "time", "kernels", "operators", "whatif", "compare", "verify"]) {
    await open(page, view);
    const cut = await page.$$eval("td.number", (cells) => cells.filter((it) => it.getBoundingClientRect().right > 375 || it.scrollWidth > it.clientWidth + 1).map((it) => it.textContent));
    assert.deepEqual([await page.evaluate(() => document.documentElement.scrollWidth), cut], [375, []], view);
  }
}, { viewport: { width: 375, height: 740 } });
