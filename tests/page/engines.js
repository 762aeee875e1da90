// Runs a test on the native engine and on the wasm, and finds places on the timeline.

import { statSync } from "node:fs";
import { after, test } from "node:test";

import { launch, nativeHost, pick, settled, staticHost, visit } from "./rig.js";

export const [site, browser] = await Promise.all([staticHost(), launch()]);
after(() => browser.close());

/** Adds files, or folders one by one. */
export async function add(page, ...paths) {
  const folders = paths.filter((path) => statSync(path).isDirectory());
  if (folders.length < paths.length) await pick(page, ...paths.filter((path) => !folders.includes(path)));
  for (const folder of folders) {
    await page.setInputFiles("#pick-folder", folder);
    await page.waitForFunction(() => document.getElementById("pick-folder").value === "");
    await settled(page);
  }
}

/** `use` is given the page, and a function that reloads it as a reader would: the wasm needs the files again. */
export function onBothEngines(name, paths, use, { skip, ...options } = {}) {
  const reload = async (page, ...again) => {
    await page.reload();
    await page.waitForSelector("body[data-view]");
    await add(page, ...again);
    await settled(page);
  };
  test(`wasm: ${name}`, { skip }, () => visit(browser, site.url, (page) => add(page, ...paths).then(() => use(page, () => reload(page, ...paths))), options));
  test(`native: ${name}`, { skip }, async () => {
    const { url, stop } = await nativeHost(...paths);
    await visit(browser, url, (page) => settled(page).then(() => use(page, () => reload(page))), options).finally(stop);
  });
}

export async function goTo(page, address) {
  await page.evaluate((address) => new Promise((resolve) => {
    addEventListener("hashchange", resolve, { once: true });
    location.hash = address;
  }), address);
  await settled(page);
}

export async function remove(page, name) {
  await page.click("#files-menu summary");
  await page.locator("#files li", { hasText: name }).locator("button").first().click();
  await settled(page);
  await page.keyboard.press("Escape");
}

export const fieldsOf = (page) => Object.fromEntries(new URLSearchParams(page.url().split("?")[1]));

export const viewOf = (page) => page.$eval("#canvas", ({ dataset }) => ({ from: Number(dataset.from), to: Number(dataset.to) }));

/** The view, once it is another than `before`. */
export async function viewAfter(page, before) {
  await page.waitForSelector(`#canvas:not([data-from="${before.from}"])`);
  return viewOf(page);
}

/** Where on the screen a time lies, in a lane of the track with this name. */
export async function pointAt(page, micros, track, lane = 0, nth = 0) {
  await settled(page);
  const [canvas, row, { from, to }] = await Promise.all([
    page.locator("#canvas").boundingBox(),
    page.locator("#gutter :is(.track, .group)", { hasText: track }).nth(nth).boundingBox(),
    viewOf(page),
  ]);
  return [canvas.x + ((micros * 1000 - from) / (to - from)) * canvas.width, row.y + 10 + 18 * lane];
}

/** Waits until the canvas has a colour of the style sheet at a point. */
export function isPainted(page, [x, y], name) {
  return page.waitForFunction(([x, y, name]) => {
    const canvas = document.getElementById("canvas");
    const box = canvas.getBoundingClientRect();
    const pixel = canvas.getContext("2d").getImageData(x - box.x, y - box.y, 1, 1).data;
    canvas.style.color = `var(--${name})`;
    return getComputedStyle(canvas).color === `rgb(${pixel.slice(0, 3).join(", ")})`;
  }, [x, y, name]);
}
