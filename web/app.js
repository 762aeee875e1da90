// The files that are open, and the engine that holds them.

import { byId } from "./dom.js";
import { Stopped, WasmEngine } from "./engine/client.js";
import { NativeEngine } from "./engine/native.js";
import { Banners } from "./frame/banners.js";
import { apartFrom } from "./picking.js";
import setup from "./setup.js";

/** @import { Ask, Request } from "./engine/client.js" */
/** @import { Picked } from "./picking.js" */

/**
 * As crates/viewer/src/state.rs gives it.
 * @typedef {object} State
 * @property {{ id: number, name: string, folder: string | null, kind: string, failure: string | null }[]} files
 * @property {{ name: string, key: string, devices: number[], job: number | null, ranks: number[], warnings: number }[]} traces
 * @property {number[]} order
 * @property {string[]} jobs
 * @property {{ name: string, key: string }[]} sides
 * @property {[number, number] | null} pair
 * @property {boolean} has_results
 * @property {boolean} has_evidence
 * @property {string} start
 * @property {{ section: string, name: string, label: string, example: string, choices: string[] | null }[]} fields
 * @property {Record<string, string>} options
 * @property {string | null} signers
 */

/** @type {State} */
const EMPTY = {
  files: [], traces: [], order: [], jobs: [], sides: [], pair: null,
  has_results: false, has_evidence: false, start: "overview", fields: [], options: {}, signers: null,
};

const NO_WASM = `Files cannot be added here, as ${setup.noWasm}`;

export class App {
  state = EMPTY;
  banners = new Banners(() => this.state);
  /** @type {WasmEngine | NativeEngine | undefined} */
  #running;
  isNative = setup.native;
  /** What the wasm was told of signers, in case it must be started again. @type {Request | undefined} */
  #signers;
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
    if (setup.noWasm && !setup.native) this.banners.say(NO_WASM);
    // Now, so that it is ready by the first drop, with or without a network.
    else this.#engine();
  }

  /** @type {Ask} */
  ask = (request) => this.#engine().ask(request);

  /** @returns {Promise<void>} */
  async refresh() {
    this.state = await this.ask({ ask: "state" });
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
      if (setup.noWasm && !this.isNative) throw new Error(NO_WASM);
      if (files.length === 0) throw new Error("There was no file in that; drop traces, or a folder of them");
      this.#hasCrashed = byId("cancel").hidden = false;
      const had = this.state;
      this.banners.say("");
      // Beside results, a failure stays in sight: it says that they are not all there is.
      if (!had.has_results) this.banners.dismiss(had.files);
      // An earlier verdict must not stand while other files are read.
      byId("verifications").replaceChildren();
      await this.#read(apartFrom(this.#open(), files));
      const added = this.state.files.filter(({ id }) => id > (had.files.at(-1)?.id ?? -1));
      if (!this.state.has_results && !this.state.has_evidence && !added.some((file) => file.failure)) {
        this.banners.say("No trace was found in that folder; check where the profiler writes");
      }
      const isNews = added.some((file) => !file.failure && (file.kind !== "other" || this.state.has_evidence));
      return isNews || !had.has_results ? this.state.start : undefined;
    });
  }

  /**
   * @param {number} id
   * @returns {Promise<void>}
   */
  remove(id) {
    return this.#change(async () => void (this.state = await this.ask({ ask: "remove", files: [id] })));
  }

  /**
   * Reads the files again. If they cannot be read so, it throws and nothing changes.
   * @param {Record<string, string>} values
   * @returns {Promise<void>}
   */
  async setOptions(values) {
    this.state = await this.waitFor("Reading with these options…", this.ask({ ask: "options", values }));
  }

  /**
   * @param {{ file: number } | { name: string, bytes: number[] } | null} from
   * @returns {Promise<void>}
   */
  setSigners(from) {
    return this.#change(async () => {
      const request = { ask: "signers", from, now: Math.floor(Date.now() / 1000) };
      this.state = await this.ask(request);
      // The id of a file does not outlast a restart.
      const blob = from && "file" in from && this.#running instanceof WasmEngine && this.#running.files[from.file]?.blob;
      const kept = blob && { name: this.state.signers, bytes: [...new Uint8Array(await blob.arrayBuffer())] };
      this.#signers = { ...request, from: kept || from };
      return undefined;
    });
  }

  closeAll() {
    this.#restart();
    [this.isNative, this.#signers] = [false, undefined];
    this.banners.say("");
    this.#onChange("overview");
  }

  /** Ends what is being read, and keeps the files that were open before. */
  cancel() {
    const [open, had, { isNative }] = [this.#open(), this.state, this];
    if (isNative) this.#running?.stop();
    else this.#restart();
    void this.#change(async () => {
      byId("cancel").hidden = true;
      if (isNative) {
        await this.refresh();
        const files = this.state.files.map(({ id }) => id).filter((id) => id > (had.files.at(-1)?.id ?? -1));
        this.state = await this.ask({ ask: "remove", files });
      } else {
        await this.setOptions(had.options);
        if (this.#signers) await this.ask(this.#signers);
        await this.#read(open);
      }
      return undefined;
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
    this.banners.say(message);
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

  /** @returns {Picked[]} Those that `kerntime view` was started with have no bytes here. */
  #open() {
    const engine = this.#running;
    return this.state.files.flatMap(({ id, name, folder }) => {
      if (!(engine instanceof NativeEngine)) return engine?.files[id] ?? [];
      return engine.files.get(name) ?? (folder ? { blob: new Blob(), name: name.slice(folder.length + 1), folder } : []);
    });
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
    this.#running?.stop();
    [this.#running, this.state] = [undefined, EMPTY];
    this.banners.forget();
    this.#restarts++;
  }

  /** @returns {WasmEngine | NativeEngine} */
  #engine() {
    return (this.#running ??= new (this.isNative ? NativeEngine : WasmEngine)((file, bytesRead) => {
      const { before, all } = this.#bytes ?? { before: 0, all: file.blob.size };
      byId("busy-with").textContent = `Reading ${file.name}`;
      byId("progress", HTMLProgressElement).value = (before + bytesRead) / (all || 1);
    }));
  }
}
