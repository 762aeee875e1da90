// The engine of `kerntime view`, which answers the same questions as the wasm.

import { Stopped, unwrap } from "./client.js";

/** @import { Picked } from "../picking.js" */
/** @import { Ask } from "./client.js" */

const GONE = "kerntime view no longer answers; start it again, and open its new address";

export class NativeEngine {
  /** What was dropped, by the name that the engine has for it. @type {Map<string, Picked>} */
  files = new Map();
  /** @type {XMLHttpRequest | undefined} */
  #sending;
  #onProgress;

  /** @param {(file: Picked, bytesRead: number) => void} onProgress */
  constructor(onProgress) {
    this.#onProgress = onProgress;
  }

  /** @type {Ask} */
  async ask(request) {
    const response = await fetch("ask", { method: "POST", body: JSON.stringify(request) }).catch(() => null);
    if (!response?.ok) throw new Error(GONE);
    return unwrap(await response.text());
  }

  /**
   * @param {Picked} file
   * @returns {Promise<void>}
   */
  async add(file) {
    const { name, folder, blob } = file;
    // Unlike fetch, it tells how much has been sent.
    const request = (this.#sending = new XMLHttpRequest());
    request.open("POST", `add?${new URLSearchParams(folder ? { name, folder } : { name })}`);
    request.upload.onprogress = ({ loaded }) => this.#onProgress(file, loaded);
    await new Promise((resolve, reject) => {
      request.onloadend = () => (request.status === 200 ? resolve(undefined) : reject(new Error(GONE)));
      request.onabort = () => reject(new Stopped());
      request.send(blob);
    });
    unwrap(request.responseText);
    this.files.set(folder ? `${folder}/${name}` : name, file);
  }

  /** Ends the sending of a file. */
  stop() {
    this.#sending?.abort();
  }
}
