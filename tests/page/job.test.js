// The timeline of a job, and of two runs.

import assert from "node:assert/strict";

import { fieldsOf, goTo, isPainted, onBothEngines, pointAt, remove } from "./engines.js";
import { open, scratchPath, settled, shows, write } from "./rig.js";
import { model, rank } from "./traces.js";

for (let number = 0; number < 12; number++) write(`job/rank${number}.json`, rank(number, 12, 10));
const job = [scratchPath("job")];
/** The timeline starts with the capture of rank 11, so many µs before the first step. */
const LEAD = 221;
const onRank = (page, micros, number) => pointAt(page, LEAD + micros, new RegExp(`^rank ${number}$`));

onBothEngines("ranks lie on one clock, and a collective shows who came last", job, async (page) => {
  await open(page, "timeline");
  assert.deepEqual((await page.locator("#gutter .group").allTextContents()).slice(1), Array.from({ length: 12 }, (_, at) => `rank ${at}`));
  await shows(page, "#details", "lined up by their collectives, whose ends lie 0 ns apart");
  await goTo(page, "#timeline?trace=0&with=job&at=28100000+28500000");
  for (const number of [0, 10, 11]) {
    await isPainted(page, await onRank(page, 28_095, number), "comm");
    await isPainted(page, await onRank(page, 28_105, number), "idle-host");
  }
  await page.keyboard.press("0");
  await page.mouse.click(...(await onRank(page, 25_000, 3)));
  await shows(page, "#details", /^all_reduce on 12 ranksrank 10 came last, 4.00 ms after.*Transfer1.00 ms.*Whererank 3/);
  const [x, y] = await onRank(page, 27_100, 10);
  await isPainted(page, [x - 3, y], "path");
  await page.locator("#details .last button").click();
  await shows(page, "#details", /Whererank 10.*Duration1.00 ms/);
  await open(page, "kernels");
  await shows(page, "#table", "work_of_10");
});

onBothEngines("a rank unfolds into its streams and threads, which a search then covers", job, async (page) => {
  await open(page, "timeline");
  await page.getByRole("button", { name: "rank 2", exact: true }).click();
  await page.mouse.click(...(await pointAt(page, LEAD + 11_000, "Stream 7")));
  await shows(page, "#details h4", "work_of_2");
  await page.keyboard.press("l");
  await shows(page, "#details", /^cudaLaunchKernel.*rank 2 · Thread 10/);
  await page.fill("#find", "work_of");
  await shows(page, "#found", "6 found in rank 2");
});

onBothEngines("the critical path goes over to the rank that is waited for", job, async (page) => {
  await open(page, "timeline");
  const [x, y] = await onRank(page, 25_000, 10);
  await isPainted(page, [x, y - 9], "path");
  await isPainted(page, [x, (await onRank(page, 25_000, 0))[1] - 9], "paper");
  await page.keyboard.press("p");
  await isPainted(page, [x, y - 9], "paper");
});

onBothEngines("the straggler and the heat map lead to the job's timeline, and to the rank's results", job, async (page) => {
  await page.locator("#overview .causes a", { hasText: "timeline" }).first().click();
  await shows(page, "#details", /rank 10 came last.*Whererank 10/);
  await page.goBack();
  await page.locator("#overview .chart a", { hasText: "rank 4, ProfilerStep#3" }).locator("rect").click();
  await shows(page, "#details", /^rank 4 in these 10.0 ms/);
  assert.equal(await page.locator("#trace option:checked").textContent(), "All 12 ranks");
  await page.goBack();
  await page.locator("#overview .causes a", { hasText: "Its own results" }).click();
  await shows(page, "#overview h2", "rank10.json");
});

onBothEngines("ranks are listed by number; a rank's link starts at the top, and Back returns", job, async (page) => {
  const files = Array.from({ length: 12 }, (_, at) => `rank${at}.json`);
  assert.deepEqual(await page.locator("#overview table").last().locator("a").allTextContents(), files);
  assert.deepEqual((await page.locator("#trace option").allTextContents()).slice(1), files.map((file, at) => `rank ${at} · ${file}`));
  await page.locator("#overview a", { hasText: "rank11.json" }).click();
  await shows(page, "#overview h2", "rank11.json");
  await settled(page);
  assert.equal(await page.evaluate(() => scrollY), 0);
  await page.goBack();
  await page.waitForFunction(() => scrollY > 300);
});

onBothEngines("the chosen rank outlasts another's removal, and its own is told", job, async (page) => {
  await open(page, "kernels");
  await page.selectOption("#trace", { label: "rank 5 · rank5.json" });
  await shows(page, "#table", "work_of_5");
  await remove(page, "rank0.json");
  await shows(page, "#table", "work_of_5");
  assert.equal(await page.textContent("#errors"), "");
  await remove(page, "rank5.json");
  await shows(page, "#errors", "The trace that was shown is not open any more");
});

const runs = [write("runs/a.json", model()), write("runs/b.json", model({ load: 900, recorded: 1.8e15 }))];

onBothEngines("two runs are stacked, and lined up at a step", runs, async (page) => {
  await page.click("#both");
  for (const step of [2, 3]) {
    await page.selectOption("#step", { label: `At ProfilerStep#${step}` });
    // The slower run starts the timeline.
    for (const [run, length] of ["1.00 ms", "1.50 ms"].entries()) {
      await page.mouse.click(...(await pointAt(page, (step - 1) * 1500 + 15, /^Steps/, 0, run)));
      await shows(page, "#details", new RegExp(`^ProfilerStep#${step}.*Duration${length}`));
      assert.equal(fieldsOf(page).in, String(run));
    }
  }
});
