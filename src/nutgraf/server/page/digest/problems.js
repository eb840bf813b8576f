/** @file The wording of a failed download of a feed or an article. */

import { rewordMessage } from "../shell/errors.js";

/**
 * Describe a failed download. The server's advice to save a refused page as a file suits only the Documents view.
 *
 * @param {string} problem The server's message.
 * @returns {string} One or two sentences.
 */
export function describeProblem(problem) {
  const [, status] = problem.match(/answered (40[123])\b/) ?? [];
  if (status) return `The site refused access (${status}). It may need a login or a subscription.`;
  return rewordMessage(problem.replaceAll("the server", "the site"));
}
