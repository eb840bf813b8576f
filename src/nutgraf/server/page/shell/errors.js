/** @file Errors, and the text that the page shows for them. */

/** An error whose message is written for the user. */
export class UserError extends Error {
  /**
   * @param {string} message One or two sentences.
   * @param {number} [status] The HTTP status, if the API rejected a request.
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** The error for a request that got no complete response. */
export class ConnectionError extends UserError {
  constructor() {
    super("The server does not answer. Is nutgraf still running?");
  }
}

/**
 * Make a sentence of a message of the server, such as the problem of a feed.
 *
 * @param {string} message The message, which starts in lower case and has no final period.
 * @returns {string} The sentence.
 */
export function rewordMessage(message) {
  // A message may start with a host or a file name, which keeps its case.
  return message.replace(/^[a-z](?=[a-z]*\s)/, (letter) => letter.toUpperCase()).replace(/(?<![.?!])$/, ".");
}

/**
 * Get the text to show for an error. Any error but a `UserError` is a bug, and is also logged.
 *
 * @param {Error} error The error.
 * @returns {string} One or two sentences.
 */
export function describeError(error) {
  if (error instanceof UserError) return error.message;
  console.error(error);
  return "Something went wrong in the page. Reload it and try again.";
}

/**
 * Test whether an error only reports a cancellation.
 *
 * @param {Error} error The error.
 * @returns {boolean} True if an `AbortSignal` caused it.
 */
export function isAbortError(error) {
  return error?.name === "AbortError";
}
