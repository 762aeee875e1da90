// The wasm against the binary, on real files.

import assert from "node:assert/strict";
import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";

import { add, browser, goTo, onBothEngines, site } from "./engines.js";
import { ROOT, download, kerntime, nativeHost, open, pick, scratchPath, shows, visit } from "./rig.js";

const shared = join(ROOT, "../shared");
const skip = !existsSync(shared) && "needs ../shared";
const below = (folder) => readdirSync(join(shared, folder), { recursive: true }).map((name) => join(shared, folder, name));

test("the wasm's report of each JSON trace is the binary's, byte for byte", { skip }, async () => {
  const paths = ["corpus", "damaged"].flatMap(below).filter((path) => /\.json(\.gz|\.zst)?$/.test(path));
  assert.ok(paths.length > 50);
  const compareAll = async (page) => {
    for (const path of paths) {
      const native = kerntime("report", path, "--format", "json");
      await pick(page, path);
      if (native.status === 0) {
        assert.ok((await download(page, "json")) === native.stdout, path);
        await open(page, "timeline");
        assert.equal(await page.textContent("#errors"), "", path);
      } else {
        await shows(page, "#errors", native.stderr.trim().replace(`error: ${path}`, basename(path)));
      }
      await page.click("#files-menu summary");
      await page.click("#files button");
      await page.waitForSelector("#files-menu[hidden]", { state: "attached" });
    }
  };
  await visit(browser, site.url, compareAll);
});

test("so is its report of real logs, published results and a job", { skip }, async () => {
  for (const folder of ["logs", "published", "corpus/param/dlrm-8rank"].map((it) => join(shared, it))) {
    await visit(browser, site.url, async (page) => {
      await add(page, folder);
      assert.ok((await download(page, "json")) === kerntime(folder, "--format", "json").stdout, folder);
      assert.deepEqual(await flagsNotTaken(page), [], folder);
    });
  }
});

/** The flags that the page's text advises, outside a command, and that its options lack. */
async function flagsNotTaken(page) {
  await page.click("#open-options");
  await page.waitForSelector("#options[open]");
  await page.keyboard.press("Escape");
  return page.evaluate(() => {
    const words = [...document.querySelectorAll("main :is(p, dd, th), #errors p")].map((it) => {
      const own = it.cloneNode(true);
      for (const code of own.querySelectorAll("code")) code.remove();
      return own.textContent.replace(/`[^`]*`/g, "");
    });
    const flags = words.join(" ").match(/(?<=\s)--[a-z-]+/g) ?? [];
    return flags.filter((flag) => flag !== "--allowed-signers" && !document.querySelector(`#options [name=${flag.slice(2)}]`));
  });
}

test("every name that the page shows for the corpus is found, and no message advises a flag that it lacks", { skip }, async () => {
  const traces = below("corpus").filter((path) => /\.(json|json\.gz|sqlite)$/.test(path) && !/worker[1-7]|expected|not-a-timeline|horovod/.test(path));
  const { url, stop } = await nativeHost(...traces);
  let searched = 0;
  const unfound = [];
  await visit(browser, url, async (page) => {
    const ask = (request) => fetch(`${url}ask`, { method: "POST", body: JSON.stringify(request) }).then((it) => it.json());
    for (const [trace, { name, devices }] of (await ask({ ask: "state" })).ok.traces.entries()) {
      const texts = new Set();
      for (const view of devices.length ? ["overview", "time", "kernels", "operators"] : ["overview"]) {
        await goTo(page, `#${view}?trace=${trace}`);
        // A link's own text where it is a name, and what it searches for; and the frames of the flame graph.
        const shown = await page.$$eval("section:not([hidden]) :is(a[href*='find='], .frame:not(.frame-above) text)", (all) => all.flatMap((it) => {
          const find = it.href && new URLSearchParams(it.getAttribute("href")).get("find");
          return [...(find ? [find] : []), ...(!find || it.closest("td[title]") ? [it.textContent] : [])];
        }));
        for (const text of shown) texts.add(text);
      }
      assert.deepEqual(await flagsNotTaken(page), [], name);
      for (const text of texts) {
        const { ok } = await ask({ ask: "timeline", subject: { trace }, question: { about: "find", text, open: [], go: "nowhere" } });
        if (ok.count === 0) unfound.push(`${name}: ${text}`);
      }
      searched += texts.size;
    }
  }).finally(stop);
  assert.deepEqual(unfound, []);
  assert.ok(searched > 2000, `${searched} names`);
});

const pair = ["corpus/tracelens/mi300-sglang-decode-graph.json.gz", "workloads/sglang-decode-capture.json.gz"].map((it) => join(shared, it));
if (!skip) for (const path of pair) symlinkSync(path, scratchPath(`server/${basename(path)}`));

test("a graph's capture is found beside its replay", { skip }, async () => {
  const { url, stop } = await nativeHost(scratchPath("server"));
  const report = await visit(browser, url, (page) => download(page, "json")).finally(stop);
  assert.ok(report === kerntime(scratchPath("server"), "--format", "json").stdout && report.includes('"matched_count": 544'));
});

onBothEngines("or is chosen as an option", pair, async (page) => {
  await page.click("#open-options");
  await page.selectOption("[name=graph-capture]", { index: 1 });
  await page.click("#options [type=submit]");
  await page.waitForSelector("#options", { state: "hidden" });
  await open(page, "time");
  await shows(page, "#time", "544 of 544 kernels in graphs were matched");
}, { skip });
