/** @file The client of the HTTP API, including the prompt for the server's token. */

import { getElement } from "./dom.js";
import { ConnectionError, rewordMessage, UserError } from "./errors.js";

/** The open token prompt, which concurrent requests share, or null. */
let pendingTokenPrompt = null;

/**
 * Send a request to the API. On status 401, prompt for the token and retry.
 *
 * @param {string} method The HTTP method.
 * @param {string} path The path after `v1/`.
 * @param {object | FormData | null} [body] Sent as JSON, unless it is a form.
 * @param {AbortSignal} [signal] Cancels the request. Omit it for a change that must finish after a navigation.
 * @returns {Promise<any>} The parsed response body, or null for status 204.
 * @throws {UserError} If the request fails.
 * @throws {DOMException} An `AbortError`, instead of any result or other error, if `signal` is aborted.
 */
export async function callApi(method, path, body, signal) {
  try {
    return await sendRequest(method, path, body, signal);
  } finally {
    signal?.throwIfAborted();
  }
}

/**
 * Create the request body for an upload.
 *
 * @param {File} file The file to upload.
 * @returns {FormData} A form with the single field `file`.
 */
export function createUploadForm(file) {
  const form = new FormData();
  form.append("file", file);
  return form;
}

/** Do the work of `callApi`. */
async function sendRequest(method, path, body, signal) {
  const token = localStorage.token;
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const isJson = body && !(body instanceof FormData);
  if (isJson) headers["Content-Type"] = "application/json";
  const request = { method, headers, signal, body: isJson ? JSON.stringify(body) : body };
  const response = await fetch(`v1/${path}`, request).catch(throwConnectionError);
  if (response.status === 401) {
    await (pendingTokenPrompt ??= promptForToken(token));
    return sendRequest(method, path, body, signal);
  }
  if (!response.ok) throw new UserError(await readErrorMessage(response), response.status);
  return response.status === 204 ? null : response.json().catch(throwConnectionError);
}

/** Throw a `ConnectionError`. */
function throwConnectionError() {
  throw new ConnectionError();
}

/** Return the first error in the failed `response`, in plain words. */
async function readErrorMessage(response) {
  if (response.status === 413) return "The document is too large for this server.";
  const message = (await response.json().catch(() => null))?.detail?.[0]?.msg;
  return message ? rewordMessage(message) : `The server failed (${response.status}). Try again.`;
}

/** Open the token dialog, and resolve when it closes. `rejectedToken` is the token that was sent, if any. */
function promptForToken(rejectedToken) {
  const dialog = getElement("sign-in");
  getElement("sign-in-note").textContent = rejectedToken
    ? "That token was not accepted."
    : "The token was set when the server started.";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      pendingTokenPrompt = null;
      resolve();
    };
    dialog.onsubmit = (event) => {
      event.preventDefault();
      localStorage.token = event.target.elements.token.value.trim();
      event.target.reset();
      dialog.close();
    };
  });
}
