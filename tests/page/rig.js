// What the page's tests and its benchmark share: the binary, a plain web host, and Chromium.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, extname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const SAMPLE = join(ROOT, "traces/simulated-training.json.gz");
export const BINARY = resolve(process.env.KERNTIME ?? join(ROOT, "target/debug/kerntime"));
/** All that a host has to know. It is not even told what a .wasm file is. */
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml" };

const scratch = mkdtempSync(join(tmpdir(), "kerntime-page-"));
const servers = [];
process.on("exit", () => {
  servers.forEach((server) => server.kill());
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
});

export function scratchPath(name) {
  mkdirSync(dirname(join(scratch, name)), { recursive: true });
  return join(scratch, name);
}

export function write(name, content) {
  writeFileSync(scratchPath(name), content);
  return scratchPath(name);
}

export function kerntime(...args) {
  return spawnSync(BINARY, args, { encoding: "utf8", maxBuffer: 1 << 30 });
}

export function program(...names) {
  const found = names.map((name) => spawnSync("sh", ["-c", 'command -v "$1"', "sh", name], { encoding: "utf8" }).stdout.trim());
  return found.find(Boolean);
}

/** Serves an export below a folder, as GitHub Pages does. `intercept` may answer a request itself. */
export async function staticHost(intercept = () => false) {
  const site = scratchPath("site");
  const exported = kerntime("view", "--export", site);
  assert.equal(exported.status, 0, exported.stderr);
  const server = createServer(async (request, response) => {
    const name = new URL(request.url, "http://localhost").pathname.replace(/^\/project\//, "") || "index.html";
    if (intercept(name, request, response, site)) return;
    const body = await readFile(join(site, name)).catch(() => null);
    response.writeHead(body ? 200 : 404, { "content-type": TYPES[extname(name)] ?? "application/octet-stream" }).end(body);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  server.on("connection", (socket) => socket.unref());
  return { url: `http://127.0.0.1:${server.address().port}/project/`, site };
}

export async function nativeHost(...inputs) {
  const server = spawn(BINARY, ["view", "--no-open", ...inputs], { stdio: ["ignore", "pipe", "inherit"] });
  servers.push(server);
  for await (const url of createInterface(server.stdout)) return { url, stop: () => server.kill() };
  throw new Error("kerntime view printed no address");
}

export function launch() {
  return chromium.launch({
    executablePath: program("chromium", "chromium-browser", "google-chrome"),
    chromiumSandbox: process.getuid?.() !== 0,
    args: ["--disable-gpu", "--disable-quic"],
  });
}

/** Runs `use` on the page. It fails if a request leaves the origin, or a script or the policy complains. */
export async function visit(browser, url, use, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  const page = await context.newPage();
  const complaints = [];
  const origin = url.startsWith("file:") ? url : `${new URL(url).origin}/`;
  context.on("request", (request) => request.url().replace(/^blob:/, "").startsWith(origin) || complaints.push(request.url()));
  page.on("pageerror", (error) => complaints.push(error.stack));
  page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
  page.on("dialog", (dialog) => complaints.push(dialog.message()) && dialog.dismiss());
  page.setDefaultTimeout(Number(process.env.KERNTIME_PAGE_TIMEOUT_MS ?? 60_000));
  try {
    await page.goto(url);
    if (!url.startsWith("file:")) await page.waitForSelector("body[data-view]");
    const outcome = await use(page);
    assert.deepEqual(complaints, []);
    return outcome;
  } finally {
    await context.close();
  }
}

/** Waits until the engine has answered and the answer is shown. */
export async function settled(page) {
  await page.evaluate(async () => {
    for (let quietFrames = 0; quietFrames < 3; ) {
      await new Promise(requestAnimationFrame);
      quietFrames = document.getElementById("busy").hidden ? quietFrames + 1 : 0;
    }
  });
}

export async function pick(page, ...files) {
  await page.setInputFiles("#pick-files", files);
  await settled(page);
}

/** Drags files and folders in from outside the browser, as a file manager does. */
export async function drop(page, ...files) {
  const session = await page.context().newCDPSession(page);
  const drag = { x: 400, y: 300, data: { items: [], files, dragOperationsMask: 1 } };
  for (const type of ["dragEnter", "dragOver", "drop"]) await session.send("Input.dispatchDragEvent", { type, ...drag });
}

export async function open(page, view) {
  await page.click(`#tabs [data-view=${view}]`);
  await page.waitForSelector(`body[data-view=${view}]`);
  await settled(page);
}

export async function download(page, format) {
  await page.click("#download-menu summary");
  const [saved] = await Promise.all([page.waitForEvent("download"), page.click(`[data-format=${format}]`)]);
  return readFileSync(await saved.path(), "utf8");
}

/** Waits for an element whose text matches. */
export function shows(page, selector, text) {
  return page.locator(selector).filter({ hasText: text }).first().waitFor();
}

/**
 * A trace short enough to check by eye. In its 1,000 µs, `kernel` runs from 200 to 200 + `micros`,
 * and an all-reduce from 700 to 900. Each is launched 100 µs earlier, by a call of 20 µs.
 */
export function tinyTrace({ kernel = "gemm", micros = 300, rank } = {}) {
  const host = (cat, name, ts, dur, args = {}) => ({ ph: "X", cat, name, pid: 10, tid: 10, ts: 5000 + ts, dur, args });
  const launched = (name, ts, dur, correlation) => [
    host("cuda_runtime", "cudaLaunchKernel", ts - 100, 20, { correlation }),
    { ...host("kernel", name, ts, dur, { correlation, device: 0, stream: 7 }), pid: 0, tid: 7 },
  ];
  const traceEvents = [
    host("user_annotation", "ProfilerStep#1", 0, 1000),
    host("cpu_op", "aten::mm", 50, 100),
    ...launched(kernel, 200, micros, 1),
    ...launched("ncclDevKernel_AllReduce", 700, 200, 2),
  ];
  return JSON.stringify({ schemaVersion: 1, distributedInfo: rank === undefined ? undefined : { rank, world_size: 2 }, traceEvents });
}
