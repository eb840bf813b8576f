/**
 * @file The recent documents. They are in the browser's IndexedDB, so other users of a shared server never see them.
 *
 * The list reads only the small entries. A document's content is in another object store, under the same id.
 */

import { UserError } from "../shell/errors.js";

/**
 * @typedef {object} Entry
 * @property {string} id A random id.
 * @property {string} title The document's title, or else its file name or headline.
 * @property {string | null} source The file name or the redacted URL; null for pasted text.
 * @property {string} headline The general headline of an article, or "".
 * @property {number} characterCount The length of the text.
 * @property {number} wordCount The number of words.
 * @property {number} pageCount The number of pages of a PDF, or 0.
 * @property {number} openedAt When it was last opened, in milliseconds since the epoch.
 * @property {number} [offset] The reading position, as an index into the text.
 * @property {boolean} [isInText] Whether the user was reading at `offset`, and not above the text.
 * @property {object} [settings] The values of the summary's controls.
 * @property {string | null} [serverId] The id under which the server may have cached the content.
 */

export const MAX_DOCUMENT_COUNT = 50;
const MAX_CHARACTER_COUNT = 50_000_000;

let databasePromise = null;
/** The `{ entry, content }` of each document that the browser refused to store, by id. They last until a reload. */
const unsavedDocuments = new Map();

/**
 * List the stored documents.
 *
 * @returns {Promise<Entry[]>} The entries, most recently opened first. Empty if the browser has no storage.
 */
export async function listEntries() {
  const entries = await runTransaction("readonly", (entryStore) => entryStore.getAll()).catch(() => []);
  return entries.sort((left, right) => right.openedAt - left.openedAt);
}

/**
 * Load a document.
 *
 * @param {string} id The entry's id.
 * @returns {Promise<{entry: Entry, content: object, isSaved: boolean} | null>} Null if there is no such document.
 */
export async function loadDocument(id) {
  if (unsavedDocuments.has(id)) return { ...unsavedDocuments.get(id), isSaved: false };
  const [entry, content] = await Promise.all([
    runTransaction("readonly", (entryStore) => entryStore.get(id)),
    runTransaction("readonly", (_, contentStore) => contentStore.get(id)),
  ]).catch(() => []);
  return entry && content ? { entry, content, isSaved: true } : null;
}

/**
 * Store a new document, and evict the least recently opened ones beyond the limits.
 *
 * @param {object} fields The entry, without `id` and `openedAt`.
 * @param {object} content The text and its structure, as `/v1/passages` takes them.
 * @returns {Promise<string>} Its id, which is that of a stored document with the same source and text if there is one.
 */
export async function addDocument(fields, content) {
  const entries = await listEntries();
  for (const { id, source, characterCount } of entries) {
    const isCandidate = source === fields.source && characterCount === fields.characterCount;
    if (isCandidate && (await loadDocument(id))?.content.text === content.text) return id;
  }
  const entry = { ...fields, id: crypto.getRandomValues(new BigUint64Array(1))[0].toString(36), openedAt: Date.now() };
  let characterCount = entry.characterCount;
  const evictedEntries = entries.filter(
    (other, index) => (characterCount += other.characterCount) > MAX_CHARACTER_COUNT || index + 1 >= MAX_DOCUMENT_COUNT,
  );
  try {
    await writeDocuments([{ entry, content }], evictedEntries);
  } catch {
    unsavedDocuments.set(entry.id, { entry, content });
  }
  return entry.id;
}

/**
 * Change some fields of an entry, unless it has been removed. A failure only loses the change.
 *
 * @param {string} id The entry's id.
 * @param {Partial<Entry>} changes The new values.
 */
export async function updateEntry(id, changes) {
  Object.assign(unsavedDocuments.get(id)?.entry ?? {}, changes);
  await runTransaction("readwrite", (entryStore) => {
    entryStore.get(id).onsuccess = ({ target: { result: entry } }) => entry && entryStore.put({ ...entry, ...changes });
  }).catch(() => {});
}

/**
 * Remove documents.
 *
 * @param {Entry[]} entries Their entries.
 * @returns {Promise<() => Promise<void>>} A function that restores them.
 */
export async function removeDocuments(entries) {
  const documents = (await Promise.all(entries.map(({ id }) => loadDocument(id)))).filter(Boolean);
  await writeDocuments([], entries);
  return () => writeDocuments(documents, []);
}

/** In one transaction, delete the documents of `removedEntries` and store `documents`, each an `{ entry, content }`. */
async function writeDocuments(documents, removedEntries) {
  await runTransaction("readwrite", (entryStore, contentStore) => {
    for (const { id } of removedEntries) for (const store of [entryStore, contentStore]) store.delete(id);
    for (const { entry, content } of documents) {
      entryStore.put(entry);
      contentStore.put(content, entry.id);
    }
  }).catch(() => {
    throw new UserError("The browser’s storage is full or turned off.");
  });
}

/** Call `useStores(entryStore, contentStore)` in a transaction, and resolve to the result of the request it returns. */
async function runTransaction(mode, useStores) {
  const transaction = (await (databasePromise ??= openDatabase())).transaction(["entries", "contents"], mode);
  return new Promise((resolve, reject) => {
    const request = useStores(transaction.objectStore("entries"), transaction.objectStore("contents"));
    transaction.oncomplete = () => resolve(request?.result);
    transaction.onabort = () => reject(transaction.error);
  });
}

/** Open the database, creating it on first use. */
function openDatabase() {
  return new Promise((resolve, reject) => {
    const request = indexedDB.open("documents", 1);
    request.onupgradeneeded = () => {
      request.result.createObjectStore("entries", { keyPath: "id" });
      request.result.createObjectStore("contents");
    };
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}
