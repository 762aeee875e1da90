// One table of input sets, through `kerntime report`, `kerntime view` and the wasm.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { after, test } from "node:test";

import { download, kerntime, launch, nativeHost, pick, scratchPath, settled, staticHost, tinyTrace, visit, write } from "./rig.js";

const [{ url }, browser] = await Promise.all([staticHost(), launch()]);
after(() => browser.close());

const steps = (millis) => Array.from({ length: 9 }, (_, step) => `${JSON.stringify({ step, step_time_ms: millis })}\n`).join("");
const made = (...words) => assert.equal(kerntime(...words.map((word) => (/^[a-z]+\//.test(word) ? scratchPath(word) : word))).status, 0);

write("a/trace.json", tinyTrace());
write("a/train.log", steps(10));
write("b/trace.json", tinyTrace({ micros: 100 }));
write("b/train.log", steps(12));
write("loose/other.json", tinyTrace({ micros: 200 }));
write("loose/notes.txt", "no trace");
made("report", "a/", "-o", "loose/report.json");
write("second/.keep", "");
made("report", "b/", "-o", "second/report.json");
made("seal", "b/", "-o", "loose/evidence.json");

write("untidy/rank0.json", tinyTrace({ rank: 0 }));
write("untidy/rank1.json", "{}");
write("untidy/empty.json", "");
write("untidy/more.zip", "PK\x03\x04");
write("untidy/model.pt", "PK\x03\x04");
write("untidy/rank0.nsys-rep", "NVIDIA Tegra Profiler Report\0");
write("untidy/.kerntime-draft", "{");
write("untidy/.kerntime-spool-1/manifest", "{}");
made("report", "untidy/rank0.json", "-o", "untidy/own.json");
made("report", "a/", "-o", "untidy/stray.json");

made("report", "a/", "--shard", "0/2", "-o", "parts/");
made("report", "a/", "--shard", "1/2", "-o", "parts/");
write("parts/slurm-1.out", "started");

write("profiles/job.xplane.pb", readFileSync(new URL("../../fuzz/seeds/xplane/job.pb", import.meta.url)));
write("profiles/7_results.json", readFileSync(new URL("../../fuzz/seeds/rocprof/results.json", import.meta.url)));
write("profiles/7_kernel_trace.csv", readFileSync(new URL("../../fuzz/seeds/rocprof/kernel_trace.csv", import.meta.url)));
execFileSync("tar", ["czf", "both.tgz", "b", "a"], { cwd: scratchPath("") });
execFileSync("python3", ["-m", "zipfile", "-c", "both.zip", "both.tgz", "profiles"], { cwd: scratchPath("") });

// The inputs, and the names of the traces that they give.
const SETS = [
  [["loose/other.json", "loose/evidence.json"], ["other.json", "trace.json"]],
  [["b/trace.json", "loose/evidence.json"], ["trace.json"]],
  [["b", "loose/evidence.json"], ["trace.json"]],
  [["loose/report.json", "second/report.json"], ["trace.json", "trace.json"]],
  [["a/trace.json", "a/trace.json"], ["trace.json"]],
  [["a/trace.json", "loose/notes.txt"], ["trace.json"]],
  [["a", "b"], ["a/trace.json", "b/trace.json"]],
  [["second", "loose/other.json"], ["trace.json", "other.json"]],
  [["untidy"], ["rank0.json"]],
  [["parts"], ["trace.json"]],
  [["both.tgz"], ["a/trace.json", "b/trace.json"]],
  [["both.zip"], ["both.tgz/a/trace.json", "both.tgz/b/trace.json", "profiles/7_results.json", "profiles/job.xplane.pb"]],
];

for (const [inputs, traces] of SETS) {
  test(`${inputs.join(" and ")}: one report, whatever reads them`, async () => {
    const paths = inputs.map(scratchPath);
    const report = kerntime("report", ...paths, "--format", "json").stdout;
    assert.deepEqual(JSON.parse(report).traces.map((trace) => trace.file), traces);

    const served = await nativeHost(...paths);
    assert.equal(await visit(browser, served.url, (page) => download(page, "json")).finally(served.stop), report);

    await visit(browser, url, async (page) => {
      for (const path of paths) {
        await (statSync(path).isFile() ? pick(page, path) : page.setInputFiles("#pick-folder", path));
        await settled(page);
      }
      assert.equal(await download(page, "json"), report);
    });
  });
}
