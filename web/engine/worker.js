// Runs the wasm off the main thread. One such worker analyses, and a second only hashes.

import { forEachPart, lent } from "./files.js";
import { Engine, Hasher, initSync } from "./kerntime.js";

/** The browser's own SHA-256 is several times as fast as the wasm's, but takes a file in one piece. */
const HASHED_WHOLE_BYTES = 500_000_000;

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
    try {
      if (blob.size <= HASHED_WHOLE_BYTES && isSecureContext) {
        const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await blob.arrayBuffer()));
        return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
      }
      const hasher = new Hasher();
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
