// Getting files into the static page, and results out of it.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { gunzipSync } from "node:zlib";

import { SAMPLE, download, drop, kerntime, launch, open, pick, scratchPath, settled, shows, staticHost, tinyTrace, visit, write } from "./rig.js";

const [{ url }, browser] = await Promise.all([staticHost(), launch()]);
after(() => browser.close());
const onPage = (name, use, options) => test(name, () => visit(browser, url, use, options));
const sha256 = (path) => createHash("sha256").update(readFileSync(path)).digest("hex");
const json = (...inputs) => kerntime("report", ...inputs, "--format", "json").stdout;
const padded = (name, megabytes) => write(name, tinyTrace().replace("[", `[${" ".repeat(megabytes * 1e6)}`));

onPage("the sample gives the binary's ratio, its hash and a chart of its steps", async (page) => {
  await page.click("#sample");
  const [trace] = JSON.parse(json("--sample")).traces;
  await shows(page, "#overview .figures", `${(trace.devices[0].in_window.activity_ratio * 100).toFixed(1)}%`);
  await shows(page, "#overview .hash", sha256(SAMPLE));
  await shows(page, "#overview h2", "simulated");
  assert.equal(await page.locator("#overview .chart a").count(), trace.devices[0].steps.length);
  assert.equal(await download(page, "json"), json("--sample"));
});

onPage("a dropped file is read without a network", async (page) => {
  await pick(page, write("first.json", tinyTrace({ micros: 100 })));
  await page.click("#files-menu summary");
  await page.click("#files button");
  await page.context().setOffline(true);
  const path = write("tiny.json", tinyTrace());
  await drop(page, path);
  await shows(page, "#overview .hash", sha256(path));
  assert.equal(await download(page, "json"), json(path));
});

for (const way of ["dropped", "picked"]) {
  onPage(`a ${way} folder gives the binary's report, with what it skips`, async (page) => {
    write("job/b/two.json", tinyTrace({ micros: 100 }));
    write("job/a.json", tinyTrace());
    write("job/notes.txt", "no trace");
    await (way === "dropped" ? drop(page, scratchPath("job")) : page.setInputFiles("#pick-folder", scratchPath("job")));
    await shows(page, "#overview", "notes.txt");
    assert.equal(await download(page, "json"), json(scratchPath("job")));
  });
}

onPage("a sweep's folder gives the binary's report, and its chart", async (page) => {
  const folder = scratchPath("sweep");
  const script = 'for (let step = 0; step < 9; step++) console.log(JSON.stringify({ step, step_time_s: 0.5, tokens: 64 * process.argv[2] }))';
  const swept = kerntime("sweep", "-o", folder, "--param", "batch=1,2", "--", process.execPath, write("train.js", script), "{batch}");
  assert.equal(swept.status, 0, swept.stderr);
  await drop(page, folder);
  await shows(page, "#overview .chart", "Throughput by batch");
  assert.equal(await download(page, "json"), json(folder));
});

onPage("a sweep's best settings come before the list of all", async (page) => {
  const folder = scratchPath("grouped");
  const swept = kerntime("sweep", "-o", folder, "--param", "batch=1,2", "--param", "seq_len=8,16", "--", process.execPath, scratchPath("train.js"), "{batch}", "{seq_len}");
  assert.equal(swept.status, 0, swept.stderr);
  await drop(page, folder);
  await shows(page, "#overview", /Best setting.*SettingStep/);
});

onPage("a large file is hashed by the second worker", async (page) => {
  const path = padded("large.json", 9);
  await pick(page, path);
  await shows(page, "#overview .hash", sha256(path));
});

onPage("a damaged trace gives results with a warning", async (page) => {
  const path = write("cut.json", gunzipSync(readFileSync(SAMPLE)).subarray(0, 150_001));
  await pick(page, path);
  const { warnings } = JSON.parse(json(path)).traces[0];
  await shows(page, "#overview .warning", warnings[0].message);
  await open(page, "kernels");
  await shows(page, "#warnings", `${warnings.length} warning`);
});

onPage("wrong files are named with the binary's cause, and the page goes on", async (page) => {
  const wrong = { "empty.json": "", "config.json": '{"lr": 1}', "photo.png": "\x89PNG\r\n\x1a\n\0\0", "deep.json": `{"traceEvents":[{"args":${"[".repeat(9999)}` };
  for (const [name, content] of Object.entries(wrong)) {
    const path = write(name, content);
    await pick(page, path);
    await shows(page, "#errors", kerntime(path).stderr.trim().replace(`error: ${path}`, name));
    assert.ok(await page.isVisible("#welcome"));
  }
  await pick(page, SAMPLE);
  await shows(page, "#overview .hash", sha256(SAMPLE));
  assert.equal(await page.textContent("#errors"), "");
});

onPage("two traces are compared, even under one name", async (page) => {
  await pick(page, write("old/trace.json", tinyTrace()));
  await pick(page, write("new/trace.json", tinyTrace({ micros: 450 })));
  await shows(page, "#diff h2", "trace.json → trace.json (2)");
  await shows(page, "#diff tr", /gemm.*300 µs.*450 µs/);
  await page.click("#swap");
  await shows(page, "#diff tr", /gemm.*450 µs.*300 µs/);
});

onPage("two folders of one name are two sides", async (page) => {
  for (const [run, micros] of [["before", 300], ["after", 45]]) {
    write(`${run}/logs/trace.json`, tinyTrace({ micros }));
    await page.setInputFiles("#pick-folder", scratchPath(`${run}/logs`));
    await settled(page);
  }
  await shows(page, "#diff h2", "logs → logs (2)");
  assert.match(await download(page, "diff_html"), /gemm/);
});

onPage("a failure that was dismissed is still in the report", async (page) => {
  const paths = [SAMPLE, write("broken.json", "")];
  await pick(page, ...paths);
  await page.evaluate(() => scrollTo(0, 9999));
  assert.ok((await page.locator("#errors").boundingBox()).y > 0, "it stays in view");
  await page.click("#errors button");
  assert.equal(await download(page, "json"), json(...paths));
});

test("files that stop the engine are read again only once", async () => {
  const crashing = await staticHost((name, _, response, site) => {
    if (name !== "engine/worker.js") return false;
    const crash = 'const answer = onmessage; onmessage = (event) => { if (/overview/.test(event.data[1])) throw new Error("out of memory"); answer(event); };';
    return response.writeHead(200, { "content-type": "text/javascript" }).end(`${readFileSync(`${site}/${name}`)}\n${crash}`);
  });
  const page = await browser.newPage();
  await page.goto(crashing.url);
  await page.click("#sample");
  await shows(page, "#errors", "The engine stopped");
  await page.waitForSelector("#files-menu[hidden]", { state: "attached" });
  await settled(page);
  assert.ok(await page.isVisible("#welcome"));
  await page.close();
});

onPage("a stored report opens, and says why it has no timeline", async (page) => {
  await pick(page, write("report.json", json(SAMPLE)));
  await shows(page, "#overview .origin", "report.json are shown as stated, not recomputed");
  await open(page, "timeline");
  await shows(page, "#empty", "stored report has no events");
  await open(page, "kernels");
  await shows(page, "#table", "attention");
});

const HOSTILE = "<img src=x onerror=alert(1)>\"'&amp;";

onPage("HTML in a kernel's or a file's name stays text in every view", async (page) => {
  const path = write(`${HOSTILE}.json`, tinyTrace({ kernel: HOSTILE }));
  const evidence = scratchPath("hostile-evidence.json");
  assert.equal(kerntime("seal", path, "-o", evidence).status, 0);
  await pick(page, path, write("plain.json", tinyTrace()), write(`${HOSTILE}.bad.json`, "{"), evidence);
  for (const [view, selector] of [["verify", "#verify"], ["compare", "#sides"], ["overview", "#overview"], ["time", "#time"], ["whatif", "#whatif"], ["kernels", "#table"]]) {
    await open(page, view);
    assert.ok((await page.innerHTML(selector)).includes("&lt;img src=x"), view);
  }
  await page.locator("#table a").first().click();
  await shows(page, "#details", HOSTILE);
  await settled(page);
  await shows(page, "#errors", HOSTILE);
  assert.equal(await page.locator("img[src=x], [onerror]").count(), 0);
});

test("an HTML report opens from disk with its charts, and asks for nothing else", async () => {
  const path = scratchPath("report.html");
  assert.equal(kerntime(SAMPLE, write(`${HOSTILE}.json`, tinyTrace({ kernel: HOSTILE })), "-o", path).status, 0);
  await visit(browser, String(pathToFileURL(path)), async (page) => {
    await page.locator("summary", { hasText: "simulated-training" }).click();
    await page.locator(".chart rect.compute").first().waitFor();
    assert.ok((await page.textContent("main")).includes(HOSTILE));
    assert.equal(await page.locator("img, script").count(), 0);
  });
});
