// The timeline and the tables, on each engine.

import assert from "node:assert/strict";

import { isPainted, onBothEngines, pointAt, viewAfter, viewOf } from "./engines.js";
import { SAMPLE, download, kerntime, open, settled, shows, tinyTrace, write } from "./rig.js";

const tiny = write("tiny.json", tinyTrace());

onBothEngines("the overview and the report are the binary's", [tiny], async (page) => {
  await shows(page, "#overview h2", "tiny.json");
  assert.equal(await download(page, "json"), kerntime(tiny, "--format", "json").stdout);
});

onBothEngines("the activity row shows work, and each gap by its cause", [tiny], async (page) => {
  await open(page, "timeline");
  for (const [micros, colour] of [[350, "compute"], [550, "idle-host"], [610, "idle-launch"], [660, "idle-queued"], [800, "comm"]]) {
    await isPainted(page, await pointAt(page, micros, "Activity"), colour);
  }
  await page.click("#theme");
  await isPainted(page, await pointAt(page, 800, "Activity"), "comm");
});

onBothEngines("a selected range has its exact ratio", [tiny], async (page) => {
  await open(page, "timeline");
  await page.mouse.move(...(await pointAt(page, 100, "Activity")));
  await page.mouse.down();
  await page.mouse.move(...(await pointAt(page, 950, "Activity")), { steps: 3 });
  await page.mouse.up();
  await shows(page, "#details", /Kernels ran for500,000 ns/);
  const { from, to } = Object.fromEntries(new URLSearchParams(page.url().split("?")[1]));
  assert.ok(Math.abs(from - 100_000) < 2000 && Math.abs(to - 950_000) < 2000, page.url());
  await shows(page, "#details", `Activity ratio${((500_000 / (to - from)) * 100).toFixed(1)}%`);

  await page.evaluate(() => (location.hash = "#timeline?device=0&from=400000&to=800001"));
  await shows(page, "#details", /Activity ratio50\.0%Compute ratio25\.0%Kernels ran for200,001 nsRange400,001 ns/);
});

onBothEngines("a click tells of an event and its launch", [tiny], async (page) => {
  await open(page, "timeline");
  await page.mouse.click(...(await pointAt(page, 350, "Stream 7")));
  await shows(page, "#details", /^gemm.*Duration300 µs.*Operatoraten::mm.*cudaLaunchKernel.*100 µs/);
  await page.mouse.click(...(await pointAt(page, 60, "Thread 10", 1)));
  await shows(page, "#details", /^aten::mm.*Launched by this thread1Their summed time300 µs/);
  await page.mouse.move(...(await pointAt(page, 800, "Stream 7")));
  await shows(page, "#tooltip", "ncclDevKernel_AllReduce · 200 µs");
});

onBothEngines("the wheel and the keys zoom and pan", [tiny], async (page) => {
  await open(page, "timeline");
  await page.mouse.move(...(await pointAt(page, 500, "Stream 7")));
  let view = await viewOf(page);
  await page.mouse.wheel(0, -400);
  view = await viewAfter(page, view);
  assert.ok(view.to - view.from < 500_000 && Math.abs(view.from + view.to - 1_000_000) < 5000);
  // Which way each end of the view moves.
  for (const [key, ...expected] of [["d", 1, 1], ["a", -1, -1], ["w", 1, -1], ["s", -1, 1]]) {
    const before = view;
    await page.keyboard.press(key);
    await settled(page);
    view = await viewAfter(page, before);
    assert.deepEqual([view.from - before.from, view.to - before.to].map(Math.sign), expected, key);
  }
  await page.keyboard.press("0");
  await page.keyboard.press("m");
  await shows(page, "#details", /Activity ratio50\.0%.*Range1,000,000 ns/);
});

onBothEngines("a search steps through its matches", [tiny], async (page) => {
  await open(page, "timeline");
  await page.keyboard.press("/");
  await page.keyboard.type("launchK");
  await shows(page, "#found", "2 found");
  await isPainted(page, await pointAt(page, 450, "Stream 7"), "dimmed");
  for (const [position, start] of [[1, 100], [2, 600], [1, 100]]) {
    await page.keyboard.press("Enter");
    await shows(page, "#found", `${position} of 2`);
    await shows(page, "#details", `Start${start} µs`);
  }
});

onBothEngines("a finding, a step and a kernel lead to their places", [SAMPLE], async (page) => {
  const [{ findings, devices: [{ steps, kernels }] }] = JSON.parse(kerntime(SAMPLE, "--format", "json").stdout).traces;
  const ns = (value) => `${value.toLocaleString("en")} ns`;
  await page.locator("#overview .causes a", { hasText: "timeline" }).first().click();
  await shows(page, "#details", `Range${ns(findings[0].evidence.end_ns - findings[0].evidence.start_ns)}`);
  await page.goBack();
  await page.locator("#overview .chart a rect.compute").nth(1).click();
  await shows(page, "#details", `Kernels ran for${ns(steps[1].kernel_active_ns)}Range${ns(steps[1].window_ns)}`);
  await open(page, "kernels");
  await page.locator("#table a").first().click();
  await shows(page, "#found", `of ${kernels[0].count}`);
});

onBothEngines("a table is sorted and filtered", [tiny], async (page) => {
  await open(page, "kernels");
  await shows(page, "#table tbody", /^gemm.*nccl/);
  await page.locator("#table th button").first().click();
  await page.locator("#table th[aria-sort=ascending] button").press("Enter");
  await shows(page, "#table tbody", /^nccl.*gemm/);
  await page.fill("#filter", "GEM");
  await shows(page, "#table .pages", "1 to 1 of 1");
  await open(page, "operators");
  await shows(page, "#table tbody", /aten::mm.*300 µs/);
});

onBothEngines("each of two traces has its own timeline", [tiny, write("other.json", tinyTrace({ kernel: "conv" }))], async (page) => {
  await shows(page, "#diff h2", "tiny.json → other.json");
  await open(page, "timeline");
  for (const [position, kernel] of [["0", "gemm"], ["1", "conv"]]) {
    await page.selectOption("#trace", position);
    await settled(page);
    await page.fill("#find", kernel);
    await page.keyboard.press("Enter");
    await shows(page, "#details h4", kernel);
  }
});
