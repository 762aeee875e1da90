// Evidence in the static page.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";

import { download, kerntime, launch, open, pick, scratchPath, shows, staticHost, tinyTrace, visit, write } from "./rig.js";

const [{ url }, browser] = await Promise.all([staticHost(), launch()]);
after(() => browser.close());
const onPage = (name, use) => test(name, () => visit(browser, url, use));

const trace = write("run/trace.json", tinyTrace());
const config = write("run/config.yaml", "lr: 0.1\n");
const evidence = scratchPath("run/evidence.json");
assert.equal(kerntime("seal", trace, "--attach", config, "--sha256sums", "-o", evidence).status, 0);
const verdict = (page, word) => shows(page, "#verifications .verdict h2", word);

onPage("evidence comes first, and its files one by one", async (page) => {
  await pick(page, evidence);
  await verdict(page, "Incomplete");
  await pick(page, config);
  await shows(page, ".subject", /trace\.json.*missing/);
  await pick(page, trace);
  await verdict(page, "Passed");
  assert.equal(await page.textContent("#errors"), "");
});

onPage("the files come first, under other names", async (page) => {
  await pick(page, write("renamed.txt", readFileSync(config)));
  await pick(page, write("renamed.json", tinyTrace()));
  await pick(page, evidence);
  await verdict(page, "Passed");
  await shows(page, ".checks", "found as renamed.json");
  assert.equal(await page.textContent("#errors"), "");
});

onPage("a changed trace fails, until the right one is added", async (page) => {
  await pick(page, evidence, config, write("changed/trace.json", tinyTrace({ micros: 301 })));
  await verdict(page, "Failed");
  await shows(page, ".checks li", /^failsha256/);
  await pick(page, trace);
  await verdict(page, "Passed");
});

onPage("an intact copy does not excuse a changed file", async (page) => {
  write("copies/trace.json", tinyTrace({ micros: 301 }));
  write("copies/old/trace.json", tinyTrace());
  await pick(page, evidence, config);
  await page.setInputFiles("#pick-folder", scratchPath("copies"));
  await verdict(page, "Failed");
  assert.equal(JSON.parse(await download(page, "verification_json")).verdict, "fail");
});

onPage("a changed claim fails although every hash holds", async (page) => {
  const forged = JSON.parse(readFileSync(evidence));
  forged.predicate.report.traces[0].devices[0].in_window.activity_ratio = 0.99;
  await pick(page, trace, config, write("forged/evidence.json", JSON.stringify(forged)));
  await verdict(page, "Failed");
  await shows(page, ".checks li", /^fail.*activity_ratio/);
});

onPage("cut evidence is an error, and no verdict", async (page) => {
  await pick(page, trace, write("cut/evidence.json", readFileSync(evidence).subarray(0, 900)));
  await shows(page, "#errors", /evidence\.json: it is a damaged/);
  await open(page, "verify");
  assert.equal(await page.textContent("#verifications"), "");
});

onPage("SHA256SUMS is checked", async (page) => {
  await pick(page, scratchPath("run/SHA256SUMS"), trace, config);
  await verdict(page, "Passed");
  await pick(page, write("changed/config.yaml", "lr: 0.2\n"));
  await verdict(page, "Failed");
});

onPage("a qualification report is recomputed", async (page) => {
  const report = scratchPath("run/qualification.json");
  const exported = kerntime("export", trace, "--format", "qualification", "-o", report);
  assert.equal(exported.status, 0, exported.stderr);
  await pick(page, report, trace);
  await verdict(page, "Passed");
});

onPage("the page seals what the binary seals", async (page) => {
  await pick(page, config);
  await pick(page, trace);
  assert.equal(await download(page, "evidence"), readFileSync(evidence, "utf8"));
});
