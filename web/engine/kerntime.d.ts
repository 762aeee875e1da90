// What wasm-bindgen makes of crates/viewer/src/wasm.rs when the binary is built.

export function initSync(source: { module: WebAssembly.Module }): { memory: WebAssembly.Memory };

export class Hasher {
  update(bytes: Uint8Array): void;
  finish(): string;
}

export class Engine {
  add(handle: number, name: string, folder: string | undefined, size: number, hashes: boolean, isSample: boolean): boolean;
  hashed(sha256: string | undefined): void;
  nextId(): number;
  answer(request: string): string;
}
