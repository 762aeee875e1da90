// The files that are open, and the engine that holds them.

import { byId, element } from "./dom.js";
import { Stopped, WasmEngine, askNative } from "./engine/client.js";
import setup from "./setup.js";

/** @import { Ask } from "./engine/client.js" */
/** @import { Picked } from "./picking.js" */

/**
 * As crates/viewer/src/state.rs gives it.
 * @typedef {object} State
 * @property {{ id: number, name: string, kind: string, failure: string | null }[]} files
 * @property {{ name: string, devices: number[] }[]} traces
 * @property {string[]} sides
 * @property {[number, number] | null} pair
 * @property {boolean} has_results
 * @property {boolean} has_evidence
 * @property {string} start
 */

/** @type {State} */
const EMPTY = { files: [], traces: [], sides: [], pair: null, has_results: false, has_evidence: false, start: "overview" };

export class App {
  state = EMPTY;
  /** The cause of the latest failure that belongs to no file. */
  trouble = "";
  #isNative = setup.native;
  /** @type {WasmEngine | undefined} */
  #wasm;
  /** Changes wait for each other. @type {Promise<unknown>} */
  #changes = Promise.resolve();
  /** @type {{ before: number, all: number } | undefined} */
  #bytes;
  #waits = 0;
  #onChange;

  /** @param {(view?: string) => void} onChange Is told the view to go to, if there is one. */
  constructor(onChange) {
    this.#onChange = onChange;
    // Now, so that it is ready by the first drop, with or without a network.
    if (!setup.native && !setup.noWasm) this.#engine();
  }

  /** @type {Ask} */
  ask = (request) => (this.#isNative ? askNative(request) : this.#engine().ask(request));

  /** @returns {Promise<void>} */
  async start() {
    if (this.#isNative) this.state = await this.ask({ ask: "state" });
  }

  /**
   * Shows that the engine is busy until `work` ends.
   * @template T
   * @param {string} what
   * @param {Promise<T>} work
   * @returns {Promise<T>}
   */
  async waitFor(what, work) {
    if (this.#waits++ === 0) {
      byId("busy-with").textContent = what;
      byId("progress").removeAttribute("value");
      byId("cancel").hidden = this.#isNative;
      byId("busy").hidden = false;
    }
    try {
      return await work;
    } finally {
      byId("busy").hidden = --this.#waits === 0;
    }
  }

  /**
   * @param {Picked[]} files
   * @returns {Promise<void>}
   */
  add(files) {
    return this.#change(async () => {
      if (setup.noWasm) throw new Error(`files cannot be added here, as ${setup.noWasm}`);
      if (files.length === 0) throw new Error("there was no file in that; drop traces, or a folder of them");
      // The server's inputs stay on the server; a reload brings them back.
      if (this.#isNative) [this.#isNative, this.state] = [false, EMPTY];
      const had = this.state;
      // Beside results, a failure stays in sight: it says that they are not all there is.
      if (!had.has_results) await this.ask({ ask: "dismiss" });
      await this.#read(files);
      const isUseful = this.state.has_results || this.state.has_evidence;
      if (!isUseful && !this.state.files.some((file) => file.failure)) {
        this.trouble = "no trace was found in that folder; check where the profiler writes";
      }
      const haveAllFailed = this.state.files.slice(-files.length).every((file) => file.failure);
      return haveAllFailed && had.has_results ? undefined : this.state.start;
    });
  }

  /**
   * @param {number} id
   * @returns {Promise<void>}
   */
  remove(id) {
    return this.#change(async () => {
      this.state = await this.ask({ ask: "remove", file: id });
      return undefined;
    });
  }

  closeAll() {
    [this.state, this.trouble, this.#isNative] = [EMPTY, "", false];
    this.#restart();
    this.#onChange();
  }

  /** Ends what is being read. The files that were open before are read again. */
  cancel() {
    const open = this.state.files.flatMap(({ id, failure }) => (failure ? [] : (this.#wasm?.files[id] ?? [])));
    this.#restart();
    this.state = EMPTY;
    const { trouble } = this;
    void this.#change(async () => {
      this.trouble = trouble;
      if (open.length) await this.#read(open);
      return "overview";
    });
  }

  /** @param {unknown} error */
  fail(error) {
    const message = error instanceof Error ? error.message : String(error);
    // Without a message, it was stopped on purpose.
    if (!message) return;
    this.trouble = message;
    if (error instanceof Stopped) this.cancel();
    else this.showErrors();
  }

  showErrors() {
    const failed = this.state.files.filter((file) => file.failure);
    /** @type {(file?: number) => () => Promise<void>} */
    const dismissing = (file) => async () => {
      this.state = await this.ask({ ask: "dismiss", file });
      this.showErrors();
    };
    const lines = failed.slice(0, 5).map(({ id, name, failure }) => {
      return banner(dismissing(id), element("strong", {}, name), `: ${failure}.`);
    });
    if (failed.length > lines.length) {
      lines.push(banner(dismissing(), `${failed.length - lines.length} more files gave no result; the JSON report says why.`));
    }
    if (this.trouble) {
      const dismiss = () => {
        this.trouble = "";
        this.showErrors();
      };
      lines.push(banner(dismiss, `${this.trouble.replace(/^[a-z]+ /, (word) => word.charAt(0).toUpperCase() + word.slice(1))}.`));
    }
    byId("errors").replaceChildren(...lines);
  }

  /**
   * @param {() => Promise<string | undefined>} change Returns the view to go to.
   * @returns {Promise<void>}
   */
  async #change(change) {
    const done = this.#changes.then(async () => {
      this.trouble = "";
      this.#onChange(await this.waitFor("Reading…", change()));
    });
    await (this.#changes = done.catch((error) => this.fail(error)));
  }

  /**
   * @param {Picked[]} files
   * @returns {Promise<void>}
   */
  async #read(files) {
    const engine = this.#engine();
    const bytes = (this.#bytes = { before: 0, all: files.reduce((sum, file) => sum + file.blob.size, 0) });
    try {
      for (const file of files) {
        await engine.add(file).catch((error) => {
          if (error.message) error.message = `${file.name}: ${error.message}`;
          throw error;
        });
        bytes.before += file.blob.size;
      }
    } finally {
      this.#bytes = undefined;
    }
    this.state = await engine.ask({ ask: "state" });
  }

  #restart() {
    this.#wasm?.stop();
    this.#wasm = undefined;
  }

  /** @returns {WasmEngine} */
  #engine() {
    return (this.#wasm ??= new WasmEngine((file, bytesRead) => {
      const { before, all } = this.#bytes ?? { before: 0, all: file.blob.size };
      byId("busy-with").textContent = `Reading ${file.name}`;
      byId("progress", HTMLProgressElement).value = (before + bytesRead) / (all || 1);
    }));
  }
}

/**
 * @param {() => unknown} onclick Dismisses it.
 * @param {(Node | string)[]} words
 * @returns {HTMLElement}
 */
function banner(onclick, ...words) {
  const dismiss = element("button", { type: "button", ariaLabel: "Dismiss", onclick }, "✕");
  return element("div", { className: "verdict fail" }, element("p", {}, ...words), dismiss);
}
