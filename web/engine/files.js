// Lends files to the wasm a chunk at a time, so that none is ever whole in memory.

/** Each read is a round trip to the browser's own process. */
const CHUNK_BYTES = 64 << 20;
/** Most files that are no traces are refused by their start. */
const FIRST_CHUNK_BYTES = 256 << 10;
const PART_BYTES = 8 << 20;

/** @type {Map<number, Blob>} */
export const lent = new Map();
let chunk = { handle: -1, offset: 0, bytes: new Uint8Array() };

/**
 * The wasm calls this. It throws the cause of a failure as a string.
 * @param {number} handle
 * @param {number} offset
 * @param {Uint8Array} into
 * @returns {number} The bytes read; 0 at the end.
 */
export function readAt(handle, offset, into) {
  const isHeld = handle === chunk.handle && offset >= chunk.offset && offset < chunk.offset + chunk.bytes.length;
  if (!isHeld) chunk = { handle, offset, bytes: readChunk(handle, offset) };
  const part = chunk.bytes.subarray(offset - chunk.offset, offset - chunk.offset + into.length);
  into.set(part);
  return part.length;
}

/**
 * @param {number} handle
 * @param {number} offset
 * @returns {Uint8Array<ArrayBuffer>}
 */
function readChunk(handle, offset) {
  const blob = lent.get(handle) ?? new Blob();
  postMessage({ progress: { handle, offset } });
  try {
    const part = blob.slice(offset, offset + (offset ? CHUNK_BYTES : FIRST_CHUNK_BYTES));
    return new Uint8Array(new FileReaderSync().readAsArrayBuffer(part));
  } catch {
    throw "it has changed or moved since it was picked; add it again";
  }
}

/**
 * For a reader that can wait: a stream is read ahead meanwhile, and into one buffer.
 * @param {Blob} blob
 * @param {(bytes: Uint8Array) => void} use
 * @returns {Promise<void>}
 */
export async function forEachPart(blob, use) {
  const stream = blob.stream();
  let reader;
  try {
    reader = stream.getReader({ mode: "byob" });
  } catch {
    // Not every browser's files are byte streams.
    return stream.pipeTo(new WritableStream({ write: use }));
  }
  for (let buffer = new ArrayBuffer(PART_BYTES); ; ) {
    const { done, value } = await reader.read(new Uint8Array(buffer));
    if (done) return;
    use(value);
    buffer = value.buffer;
  }
}
