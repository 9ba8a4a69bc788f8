// Persists the pad across reloads: per tab in sessionStorage, with the files, which do not fit there, in IndexedDB.

import { createStorageItem } from "../storage.js";

const DAY_MS = 86_400_000;
const RETENTION_DAYS = 7; // A closed tab may be restored.

const storedPad = createStorageItem("pad");
const persisted = { files: [] };

export function savePadContent(content, pageKey) {
  storedPad.writeValue({ content, sheet: pageKey }, (key, value) => (key === "blob" ? undefined : value));
  if (content.files !== persisted.files && (content.files || persisted.files.length)) saveFiles(content.files ?? []);
}

/** Return the saved `content` and `pageKey`, if any, and delete expired files. */
export async function loadPadContent() {
  const { content, sheet: pageKey } = storedPad.readValue() ?? {};
  const expired = IDBKeyRange.upperBound(Date.now() - RETENTION_DAYS * DAY_MS);
  runTransaction(async (store) =>
    (await awaitResult(store.index("used").getAllKeys(expired))).forEach((id) => store.delete(id)),
  );
  if (!content?.files) return { content };
  const records = await runTransaction((store) =>
    Promise.all(content.files.map(({ id }) => awaitResult(store.get(id)))),
  );
  if (!records?.every((record) => record?.bytes)) {
    throw new Error("This browser did not keep the picture. Please give it again.");
  }
  const files = records.map(({ id, name, bytes }) => ({ id, name, blob: new Blob([bytes]) }));
  return { content: { ...content, files }, pageKey };
}

async function saveFiles(files) {
  const removedFiles = persisted.files.filter((file) => !files.includes(file));
  persisted.files = files;
  runTransaction((store) => removedFiles.forEach(({ id }) => store.delete(id)));
  for (const file of files) {
    const { id, name, blob } = file;
    if ((await runTransaction((store) => awaitResult(store.get(id))))?.used > Date.now() - DAY_MS) continue;
    const bytes = await blob.arrayBuffer().catch(() => null); // Safari's private mode cannot store a Blob.
    await runTransaction(
      (store) => bytes && persisted.files.includes(file) && store.put({ id, name, bytes, used: Date.now() }),
    );
  }
}

const awaitResult = (request) =>
  new Promise((resolve, reject) =>
    Object.assign(request, { onsuccess: () => resolve(request.result), onerror: reject }),
  );

/** Return the result of `callback(objectStore)`, or null if IndexedDB is unavailable. */
async function runTransaction(callback) {
  try {
    const request = indexedDB.open("digitlab");
    request.onupgradeneeded = () =>
      request.result.createObjectStore("files", { keyPath: "id" }).createIndex("used", "used");
    const database = await awaitResult(request);
    const store = database.transaction("files", "readwrite").objectStore("files");
    database.close(); // Takes effect when the transaction completes.
    return await callback(store);
  } catch {
    return null;
  }
}

// A duplicate of this tab shares the files, and may have deleted them.
addEventListener("focus", () => persisted.files.length && saveFiles(persisted.files));
