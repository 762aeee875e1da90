// The files that are open, and the engine that holds them.

import { byId, element, sentence } from "./dom.js";
import { Stopped, WasmEngine, askNative } from "./engine/client.js";
import { apartFrom } from "./picking.js";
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

const NO_WASM = `Files cannot be added here, as ${setup.noWasm}`;

export class App {
  state = EMPTY;
  isNative = setup.native;
  /** What must be said that belongs to no file. */
  notice = "";
  /** @type {WasmEngine | undefined} */
  #wasm;
  /** What the wasm holds, in case it must be started again. @type {Picked[]} */
  #open = [];
  /** The files whose failures were seen. They stay, since evidence may yet speak of them. @type {Set<number>} */
  #dismissed = new Set();
  /** Changes wait for each other. @type {Promise<unknown>} */
  #changes = Promise.resolve();
  /** A change that was asked for before a restart is void. */
  #restarts = 0;
  /** So that files which stop the engine are not read again for ever. */
  #hasCrashed = false;
  /** @type {{ before: number, all: number } | undefined} */
  #bytes;
  #waits = 0;
  #onChange;

  /** @param {(view?: string) => void} onChange Is told the view to go to, if there is one. */
  constructor(onChange) {
    this.#onChange = onChange;
    if (setup.noWasm && !setup.native) this.notice = NO_WASM;
    // Now, so that it is ready by the first drop, with or without a network.
    if (!setup.noWasm && !setup.native) this.#engine();
  }

  /** @type {Ask} */
  ask = (request) => (this.isNative ? askNative(request) : this.#engine().ask(request));

  /** @returns {Promise<void>} */
  async start() {
    if (this.isNative) this.state = await this.ask({ ask: "state" });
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
      byId("cancel").hidden = this.isNative;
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
      if (setup.noWasm) throw new Error(NO_WASM);
      if (files.length === 0) throw new Error("There was no file in that; drop traces, or a folder of them");
      [this.notice, this.#hasCrashed] = ["", false];
      if (this.isNative) {
        [this.isNative, this.state] = [false, EMPTY];
        this.notice = "These files are read in the browser, apart from the inputs of kerntime view; reload to get those back";
      }
      const had = this.state;
      // Beside results, a failure stays in sight: it says that they are not all there is.
      if (!had.has_results) for (const { id } of had.files) this.#dismissed.add(id);
      // An earlier verdict must not stand while other files are read.
      byId("verifications").replaceChildren();
      await this.#read(apartFrom(this.#open, files));
      const added = this.state.files.slice(-files.length);
      if (!this.state.has_results && !this.state.has_evidence && !added.some((file) => file.failure)) {
        this.notice = "No trace was found in that folder; check where the profiler writes";
      }
      return had.has_results && added.every((file) => file.failure) ? undefined : this.state.start;
    });
  }

  /**
   * @param {number} id
   * @returns {Promise<void>}
   */
  remove(id) {
    return this.#change(async () => {
      this.#adopt(await this.ask({ ask: "remove", file: id }));
      return undefined;
    });
  }

  closeAll() {
    [this.#open, this.notice, this.isNative] = [[], "", false];
    this.#restart();
    this.#onChange();
  }

  /** Ends what is being read. The files that were open before are read again. */
  cancel() {
    const open = this.#open;
    this.#restart();
    void this.#change(async () => {
      byId("cancel").hidden = true;
      if (open.length) await this.#read(open);
      return "overview";
    });
  }

  /** @param {unknown} error */
  fail(error) {
    const message = error instanceof Error ? error.message : String(error);
    // Without a message, it was stopped on purpose.
    if (!message) return;
    if (error instanceof Stopped) {
      if (this.#hasCrashed) this.closeAll();
      else this.cancel();
      this.#hasCrashed = true;
    }
    this.notice = message;
    this.showErrors();
  }

  showErrors() {
    const failed = this.state.files.filter(({ id, failure }) => failure && !this.#dismissed.has(id));
    /** @type {(files: { id: number }[]) => () => void} */
    const dismissing = (files) => () => {
      if (files.length === 0) this.notice = "";
      for (const { id } of files) this.#dismissed.add(id);
      this.showErrors();
    };
    const lines = failed.slice(0, 5).map((file) => banner(dismissing([file]), element("strong", {}, file.name), `: ${file.failure}.`));
    if (failed.length > lines.length) {
      lines.push(banner(dismissing(failed), `${failed.length - lines.length} more files gave no result; the JSON report says why.`));
    }
    if (this.notice) lines.push(banner(dismissing([]), sentence(this.notice)));
    byId("errors").replaceChildren(...lines);
  }

  /**
   * @param {() => Promise<string | undefined>} change Returns the view to go to.
   * @returns {Promise<void>}
   */
  async #change(change) {
    const restarts = this.#restarts;
    const done = this.#changes.then(async () => {
      if (restarts === this.#restarts) this.#onChange(await this.waitFor("Reading…", Promise.resolve().then(change)));
    });
    await (this.#changes = done.catch((error) => this.fail(error)));
  }

  /** @param {State} state */
  #adopt(state) {
    this.state = state;
    this.#open = state.files.flatMap(({ id }) => this.#wasm?.files[id] ?? []);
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
    this.#adopt(await engine.ask({ ask: "state" }));
  }

  #restart() {
    this.#wasm?.stop();
    [this.#wasm, this.state] = [undefined, EMPTY];
    this.#dismissed.clear();
    this.#restarts++;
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
