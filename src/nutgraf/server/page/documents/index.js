/** @file The Documents view: `#documents` opens a document or lists the recent ones, and `#documents/ID` shows one. */

import { formatHash, navigate } from "../shell/router.js";
import { mountReader } from "./reader.js";
import { mountStart } from "./start.js";

/** A file that was dropped on the view and is opened by the next mount, or null. */
let droppedFile = null;

/**
 * Build the view.
 *
 * @param {HTMLElement} root The empty container.
 * @param {import("../shell/router.js").Route} route The route, whose only segment is a recent document's id.
 * @returns {Promise<{hasOwnScroll: boolean} | void>} See the router.
 */
export function mount(root, route) {
  const [documentId] = route.segments;
  const file = droppedFile;
  droppedFile = null;
  for (const eventType of ["dragover", "dragleave", "drop"]) {
    addEventListener(eventType, (event) => handleFileDrag(event, root, !documentId), { signal: route.signal });
  }
  return documentId ? mountReader(root, documentId, route.signal) : mountStart(root, file, route.signal);
}

/** Outline `root` while a file is dragged, and open the file if `event` is a drop. `isStart` is false in the reader. */
function handleFileDrag(event, root, isStart) {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  root.classList.toggle("drag-over", event.type === "dragover");
  if (event.type !== "drop") return;
  [droppedFile] = event.dataTransfer.files;
  navigate(formatHash(["documents"]), { replace: isStart });
}
