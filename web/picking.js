// From a drop or a file input to a list of files, named as `kerntime report` names them.

/**
 * @typedef {object} Picked
 * @property {Blob} blob
 * @property {string} name Its path within the folder, if it has one.
 * @property {string} [folder]
 * @property {boolean} [isSample]
 */

/**
 * @param {HTMLInputElement} input
 * @returns {Picked[]}
 */
export function fromInput(input) {
  const picked = Array.from(input.files ?? [], (blob) => {
    const [folder, ...within] = blob.webkitRelativePath.split("/");
    return within.length ? { blob, name: within.join("/"), folder } : { blob, name: blob.name };
  });
  // Or the same file could not be picked twice in a row.
  input.value = "";
  return input.webkitdirectory ? asFolder(picked) : picked;
}

/**
 * @param {DataTransfer} transfer
 * @returns {Promise<Picked[]>}
 */
export async function fromDrop(transfer) {
  // The items are gone after the first `await`.
  const items = Array.from(transfer.items, (item) => ({ entry: item.webkitGetAsEntry(), blob: item.getAsFile() }));
  const lists = items.map(async ({ entry, blob }) => {
    if (entry?.isDirectory) return asFolder(await below(entry, entry.name, []));
    return blob ? [{ blob, name: blob.name }] : [];
  });
  return (await Promise.all(lists)).reduce((earlier, list) => [...earlier, ...apartFrom(earlier, list)], []);
}

/**
 * A browser tells only the last part of a folder's path, so `before/logs` and `after/logs` come
 * under one name. A folder is numbered if it has another file where an open one has one.
 * @param {Picked[]} open
 * @param {Picked[]} files
 * @returns {Picked[]}
 */
export function apartFrom(open, files) {
  /** @type {(file: Picked) => string} */
  const stamp = ({ blob }) => `${blob.size} ${blob instanceof File && blob.lastModified}`;
  const stamps = new Map(open.map((file) => [`${file.folder}/${file.name}`, stamp(file)]));
  const taken = new Set([...open, ...files].map((file) => file.folder));
  /** @type {Map<string | undefined, string>} */
  const renamed = new Map();
  for (const file of files.filter((file) => file.folder)) {
    if ((stamps.get(`${file.folder}/${file.name}`) ?? stamp(file)) === stamp(file)) continue;
    let number = 2;
    while (taken.has(`${file.folder} (${number})`)) number++;
    renamed.set(file.folder, `${file.folder} (${number})`);
  }
  return files.map((file) => ({ ...file, folder: renamed.get(file.folder) ?? file.folder }));
}

/**
 * @param {FileSystemEntry} entry
 * @param {string} folder
 * @param {string[]} path
 * @returns {Promise<Picked[]>}
 */
async function below(entry, folder, path) {
  if (entry.isFile) {
    /** @type {File} */
    const blob = await new Promise((...ends) => /** @type {FileSystemFileEntry} */ (entry).file(...ends));
    return [{ blob, name: path.join("/"), folder }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const found = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((...ends) => reader.readEntries(...ends));
    if (batch.length === 0) return (await Promise.all(found)).flat();
    found.push(...batch.map((child) => below(child, folder, [...path, child.name])));
  }
}

/**
 * In order of name.
 * @param {Picked[]} files
 * @returns {Picked[]}
 */
function asFolder(files) {
  return files.sort((a, b) => (a.name < b.name ? -1 : 1));
}
