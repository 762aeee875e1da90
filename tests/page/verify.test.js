// Evidence in the static page.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { add, browser, onBothEngines, remove, site } from "./engines.js";
import { download, kerntime, nativeHost, open, pick, program, scratchPath, shows, tinyTrace, visit, write } from "./rig.js";

const onPage = (name, use) => test(name, () => visit(browser, site.url, use));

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

onPage("a changed trace fails, until it is replaced by the right one", async (page) => {
  await pick(page, evidence, config, write("changed/trace.json", tinyTrace({ micros: 301 })));
  await verdict(page, "Failed");
  await shows(page, ".checks li", /^failsha256/);
  await pick(page, trace);
  await remove(page, "trace.json");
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

function* orders(items) {
  if (items.length === 0) yield [];
  for (const [at, first] of items.entries()) for (const rest of orders(items.toSpliced(at, 1))) yield [first, ...rest];
}

/** Adds the paths one by one in every order, on each engine. The native one is started with the first. */
async function inEveryOrder(paths, expected) {
  await visit(browser, site.url, async (page) => {
    for (const order of orders(paths)) {
      const { url, stop } = await nativeHost(order[0]);
      const check = async (page, rest) => {
        for (const path of rest) await add(page, path);
        await open(page, "verify");
        assert.match(await page.locator("#verifications .verdict h2").first().textContent(), expected, order.join(" "));
      };
      await visit(browser, url, (page) => check(page, order.slice(1))).finally(stop);
      await check(page, order);
      await page.click("#files-menu summary");
      await page.click("#close");
    }
  });
}

const runs = [["r1", 300], ["r2", 45]].map(([run, micros]) => {
  write(`${run}/logs/trace.json`, tinyTrace({ micros }));
  return scratchPath(`${run}/logs`);
});
const loose = runs.map((run) => `${run}/trace.json`);

for (const [what, paths] of [["folders", runs], ["traces", loose]]) {
  test(`two ${what} of one name are sealed and verified in every order`, async () => {
    const seal = (order) => visit(browser, site.url, async (page) => {
      for (const path of order) await add(page, path);
      return download(page, "evidence");
    });
    const sealed = write(`${what}/evidence.json`, await seal(paths));
    assert.equal(await seal(paths.toReversed()), readFileSync(sealed, "utf8"));
    assert.equal(kerntime("verify", sealed, ...paths).status, 0);
    await inEveryOrder([sealed, ...paths], /^Passed/);
  });
}

test("a changed file beside an intact one fails in every order", async () => {
  const alone = scratchPath("alone/evidence.json");
  assert.equal(kerntime("seal", loose[0], "-o", alone).status, 0);
  await inEveryOrder([alone, ...loose], /^Failed/);
});

const reports = loose.map((path, at) => {
  const report = scratchPath(`qualified${at}/report.json`);
  assert.equal(kerntime("export", path, "--format", "qualification", "-o", report).status, 0);
  return report;
});

onBothEngines("two report.json are both kept", [reports[0]], async (page) => {
  for (const path of [reports[1], ...loose]) await pick(page, path);
  await shows(page, ".overall", /^PassedAll 2 pieces/);
});

write("edited/trace.json", tinyTrace());
assert.equal(kerntime("seal", scratchPath("edited"), "--sha256sums", "-o", scratchPath("edited/evidence.json")).status, 0);
write("edited/evidence.json", readFileSync(scratchPath("edited/evidence.json"), "utf8").replace(/"activity_ratio": ?0\.5/, '"activity_ratio": 0.9'));

onBothEngines("one verdict stands at the top, and a failure shows in every view", [scratchPath("edited")], async (page) => {
  await page.waitForSelector("body[data-view=overview] #failed:visible");
  await page.click("#failed a");
  await shows(page, "#verifications > :first-child", /^FailedOf 2 pieces of evidence, 1 does not hold/);
  assert.equal(await page.locator("#verify .verdict.pass:visible").count(), 0);
});

const skip = !program("ssh-keygen") && "needs ssh-keygen";
const signed = scratchPath("signed/evidence.json");
const signers = ["ours", "theirs"].map((name) => {
  if (skip) return "";
  spawnSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", scratchPath(name)]);
  return write(`${name}.signers`, `${name} ${readFileSync(scratchPath(`${name}.pub`))}`);
});
if (!skip) assert.equal(kerntime("seal", trace, "--sign", scratchPath("ours"), "-o", signed).status, 0);

onBothEngines("a signature is checked against the signers that the reader chooses", [signed, `${signed}.sig`, trace], async (page) => {
  await pick(page, signers[0]);
  await shows(page, "#verifications", "anyone could have made it");
  await page.click("#open-signers button");
  await shows(page, "#verifications", "authentic: it was signed by ours");
  await page.setInputFiles("#pick-signers", signers[1]);
  await shows(page, "#verifications", /Failed.*is not among the allowed signers/);
}, { skip });

test("view --allowed-signers finds the signature beside the evidence", { skip }, async () => {
  const { url, stop } = await nativeHost(signed, trace, "--allowed-signers", signers[0]);
  await visit(browser, url, (page) => shows(page, "#verifications", "signed by ours")).finally(stop);
});
