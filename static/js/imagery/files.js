// Collecting the files that the user selects or drops, and splitting them into requests.

/** @typedef {{path: string, file: File}} UploadFile A file, and its path relative to what was selected. */

const MAX_BATCH_FILE_COUNT = 50;
/** A larger file is sent in parts of this size. */
export const MAX_BATCH_BYTES = 32e6;

async function* walkEntry(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    yield { path: entry.fullPath.slice(1), file };
    return;
  }
  const reader = entry.createReader();
  // readEntries returns a directory in parts, and then an empty array.
  while (true) {
    const children = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!children.length) return;
    for (const child of children) yield* walkEntry(child);
  }
}

/**
 * List the files of a file or directory input.
 * @param {HTMLInputElement} input
 * @returns {UploadFile[]}
 */
export function listSelectedFiles(input) {
  return [...input.files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));
}

/**
 * List the files of a drop, including those inside directories.
 * @param {DataTransfer} dataTransfer
 * @returns {Promise<UploadFile[]>}
 */
export async function listDroppedFiles(dataTransfer) {
  // The items are readable only during the drop event, so all are read before the first await.
  const items = [...dataTransfer.items]
    .filter((item) => item.kind === "file")
    .map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  const uploadFiles = [];
  for (const { entry, file } of items) {
    if (entry) {
      for await (const uploadFile of walkEntry(entry)) uploadFiles.push(uploadFile);
    } else {
      uploadFiles.push({ path: file.name, file });
    }
  }
  return uploadFiles;
}

/** Return a name for this version of a file, by which the server reports how much of it has arrived. */
export function getFileKey({ path, file }) {
  return `${path}:${file.size}:${file.lastModified}`;
}

/**
 * Split `uploadFiles`, in order, into one batch for each request. A very large file gets its own batch,
 * and so does a zip, so that an invalid archive fails no other file.
 * @param {UploadFile[]} uploadFiles
 * @returns {UploadFile[][]}
 */
export function splitIntoBatches(uploadFiles) {
  const batches = [];
  let isBatchClosed = true;
  let batchBytes = 0;
  for (const uploadFile of uploadFiles) {
    const needsOwnBatch = /\.zip$/i.test(uploadFile.path) || uploadFile.file.size > MAX_BATCH_BYTES;
    if (isBatchClosed || needsOwnBatch) {
      batches.push([]);
      batchBytes = 0;
    }
    const batch = batches.at(-1);
    batch.push(uploadFile);
    batchBytes += uploadFile.file.size;
    isBatchClosed = needsOwnBatch || batch.length >= MAX_BATCH_FILE_COUNT || batchBytes >= MAX_BATCH_BYTES;
  }
  return batches;
}
