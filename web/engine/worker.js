// Runs the wasm off the main thread. One such worker analyses, and a second only hashes.

import { lent } from "./files.js";
import { Engine, initSync, sha256 } from "./kerntime.js";

/** @type {Engine} */
let engine;

/** @type {Record<string, (...values: any[]) => unknown>} */
const methods = {
  /** @param {WebAssembly.Module} module */
  start(module) {
    initSync({ module });
    engine = new Engine();
  },
  /**
   * @param {number} handle
   * @param {{ blob: Blob, name: string, folder?: string }} picked
   * @param {boolean} hashes
   */
  add(handle, { blob, name, folder }, hashes) {
    lent.set(handle, blob);
    return engine.add(handle, name, folder, blob.size, hashes);
  },
  /**
   * @param {number} handle
   * @param {Blob} blob
   */
  hash(handle, blob) {
    lent.clear();
    lent.set(handle, blob);
    return sha256(handle);
  },
  /** @param {string | undefined} hash */
  hashed: (hash) => engine.hashed(hash),
  /** @param {string} request */
  answer: (request) => engine.answer(request),
};

onmessage = ({ data: [method, ...values] }) => postMessage({ value: methods[method]?.(...values) });
