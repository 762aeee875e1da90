// Runs the wasm off the main thread. One such worker analyses, and a second only hashes.

import { forEachPart, lent } from "./files.js";
import { Engine, Hasher, initSync } from "./kerntime.js";

/** @type {Engine} */
let engine;

/** @type {Record<string, (...values: any[]) => unknown>} */
const methods = {
  /** @param {WebAssembly.Module} module */
  start(module) {
    // For the browser's profiler and the benchmark.
    Object.assign(globalThis, { memory: initSync({ module }).memory });
    engine = new Engine();
  },
  /**
   * @param {number} handle
   * @param {{ blob: Blob, name: string, folder?: string, isSample?: boolean }} picked
   * @param {boolean} hashes
   */
  add(handle, { blob, name, folder, isSample = false }, hashes) {
    lent.set(handle, blob);
    return engine.add(handle, name, folder, blob.size, hashes, isSample);
  },
  /** @param {Blob} blob */
  async hash(blob) {
    const hasher = new Hasher();
    try {
      await forEachPart(blob, (bytes) => hasher.update(bytes));
      return hasher.finish();
    } catch {
      return undefined;
    }
  },
  /** @param {string | undefined} hash */
  hashed: (hash) => engine.hashed(hash),
  nextId: () => engine.nextId(),
  /** @param {string} request */
  answer: (request) => engine.answer(request),
};

/** Answers go out in the order of the calls. @type {Promise<void>} */
let answered = Promise.resolve();
onmessage = ({ data: [method, ...values] }) => {
  answered = answered.then(async () => postMessage({ value: await methods[method]?.(...values) })).catch(reportError);
};
