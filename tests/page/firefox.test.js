// Playwright drives only its own build of Firefox, so here the page drives itself and reports back.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";

import { kerntime, program, staticHost, write } from "./rig.js";

const firefox = program("firefox-esr", "firefox");
const skip = !firefox && !process.env.KERNTIME_NO_SKIPS && "needs Firefox";
/** A fresh profile would call home. Offline, Firefox still reaches the loopback address. */
const OFFLINE = 'user_pref("network.dns.disabled", true); user_pref("browser.offline", true); user_pref("network.manage-offline-status", false); user_pref("network.captive-portal-service.enabled", false); user_pref("network.connectivity-service.enabled", false);';

async function drive() {
  const byId = (id) => document.getElementById(id);
  const until = async (holds) => {
    while (!holds() && !byId("errors").textContent) await new Promise((resolve) => setTimeout(resolve, 50));
  };
  await until(() => !byId("welcome").hidden);
  byId("sample").click();
  await until(() => !byId("overview").hidden);
  location.hash = "#timeline?device=0&from=0&to=2000000";
  await until(() => byId("details").textContent.includes("Activity ratio"));
  const canvas = byId("canvas");
  const isOrange = (pixel) => pixel === 0xff009fe6;
  location.hash = "#timeline?device=0&find=nccl";
  await until(() => new Uint32Array(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer).some(isOrange));
  await fetch("seen", { method: "POST", body: JSON.stringify({ errors: byId("errors").textContent, overview: byId("overview").textContent }) });
}

test("Firefox reads the sample, measures a range and draws the timeline", { skip, timeout: 300_000 }, async (context) => {
  let report;
  const seen = new Promise((resolve) => (report = resolve));
  const { url } = await staticHost((name, request, response, site) => {
    if (name === "seen") report(text(request));
    if (name !== "main.js") return false;
    return response.writeHead(200, { "content-type": "text/javascript" }).end(`${readFileSync(join(site, name))}\n(${drive})();`);
  });
  const profile = dirname(write("profile/user.js", OFFLINE));
  const browser = spawn(firefox, ["--headless", "--no-remote", "--profile", profile, url], { stdio: "ignore", env: { ...process.env, HOME: profile } });
  context.after(() => browser.kill() && once(browser, "exit"));

  const { errors, overview } = JSON.parse(await seen);
  const [{ sha256, devices }] = JSON.parse(kerntime("--sample", "--format", "json").stdout).traces;
  assert.equal(errors, "");
  assert.ok(overview.includes(sha256));
  assert.ok(overview.includes(`${(devices[0].in_window.activity_ratio * 100).toFixed(1)}%`));
});
