// The engine as WebAssembly, in workers. Its questions are those of crates/viewer/src/protocol.rs.

/** @import { Picked } from "../picking.js" */
/** @typedef {{ ask: string } & Record<string, unknown>} Request */
/** @typedef {(request: Request) => Promise<any>} Ask */

/** Below this, handing a file to a second worker takes longer than hashing it. */
const HASHED_APART_BYTES = 4_000_000;

/** The engine's worker ended, and what it held is gone. */
export class Stopped extends Error {}

/**
 * @param {string} reply
 * @returns {any}
 */
export function unwrap(reply) {
  const { ok, error } = JSON.parse(reply);
  if (error) throw new Error(error);
  return ok;
}

/** @type {Promise<{ module: WebAssembly.Module, script: string }> | undefined} */
let loaded;

/**
 * Fetches the engine once, so that a worker can be started again when the server is gone.
 * @returns {Promise<{ module: WebAssembly.Module, script: string }>}
 */
async function load() {
  /** @type {(name: string) => Promise<Response>} */
  const get = (name) => fetch(new URL(name, import.meta.url));
  const [module, ...texts] = await Promise.all([
    // Not compileStreaming, which fails on hosts that do not know the type of a .wasm file.
    get("kerntime.wasm").then(async (it) => WebAssembly.compile(await it.arrayBuffer())),
    ...["files.js", "kerntime.js", "worker.js"].map(async (name) => (await get(name)).text()),
  ]);
  // As one module, they need no imports.
  const parts = texts.map((text) => `${text.replace(/^import .*$/gm, "")}\n`);
  return { module, script: URL.createObjectURL(new Blob(parts, { type: "text/javascript" })) };
}

/** A worker, whose answers come in the order of the calls. */
class Thread {
  /** @type {Worker | undefined} */
  #worker;
  /** @type {{ resolve: (value: any) => void, reject: (reason: Error) => void }[]} */
  #waiting = [];
  /** @type {Error | undefined} */
  #stopped;
  #started;

  /** @param {(progress: { handle: number, offset: number }) => void} [onProgress] */
  constructor(onProgress) {
    this.#started = (loaded ??= load()).then(
      ({ module, script }) => {
        if (this.#stopped) return;
        const worker = (this.#worker = new Worker(script, { type: "module" }));
        worker.onmessage = ({ data }) => {
          if (data.progress) onProgress?.(data.progress);
          else this.#waiting.shift()?.resolve(data.value);
        };
        worker.onerror = (event) => {
          event.preventDefault();
          const cause = event.message ? "most likely for want of memory, of which a browser gives it 4 GB" : "as its files could not be loaded";
          this.stop(new Stopped(`the engine stopped, ${cause}; \`kerntime view FILE\` runs it outside the browser`));
        };
        worker.postMessage(["start", module]);
      },
      () => {
        loaded = undefined;
        this.stop(new Stopped("the engine could not be loaded; it needs a browser with WebAssembly SIMD"));
      },
    );
    this.#waiting.push({ resolve() {}, reject() {} });
  }

  /**
   * @param {[method: string, ...values: unknown[]]} message
   * @returns {Promise<any>}
   */
  async call(...message) {
    await this.#started;
    if (this.#stopped) throw this.#stopped;
    this.#worker?.postMessage(message);
    return new Promise((resolve, reject) => this.#waiting.push({ resolve, reject }));
  }

  /** @param {Error} reason */
  stop(reason) {
    this.#worker?.terminate();
    this.#stopped ??= reason;
    for (const { reject } of this.#waiting.splice(0)) reject(reason);
  }
}

export class WasmEngine {
  /** Every file added, at the position that is its id in the engine. @type {Picked[]} */
  files = [];
  #analyst;
  #hasher = new Thread();

  /** @param {(file: Picked, bytesRead: number) => void} onProgress */
  constructor(onProgress) {
    this.#analyst = new Thread(({ handle, offset }) => {
      const file = this.files[handle];
      if (file) onProgress(file, offset);
    });
  }

  /** @type {Ask} */
  async ask(request) {
    return unwrap(await this.#analyst.call("answer", JSON.stringify(request)));
  }

  /**
   * One at a time. What is wrong with a file is no failure here: the engine's state tells it.
   * @param {Picked} file
   * @returns {Promise<void>}
   */
  async add(file) {
    const handle = this.files.push(file) - 1;
    const isLarge = file.blob.size > HASHED_APART_BYTES;
    const hash = isLarge ? this.#hasher.call("hash", file.blob).catch(() => undefined) : undefined;
    if (await this.#analyst.call("add", handle, file, !isLarge)) {
      await this.#analyst.call("hashed", await hash);
    } else if (file.blob.size > 25 * HASHED_APART_BYTES) {
      // It is no trace, and its hash would only hold up the next file's.
      this.#hasher.stop(new Stopped());
      this.#hasher = new Thread();
    }
    this.files.length = await this.#analyst.call("nextId");
  }

  /** Ends whatever runs, at once. */
  stop() {
    for (const thread of [this.#analyst, this.#hasher]) thread.stop(new Stopped());
  }
}
