/** @file The panel beside a document: the question, the controls, and the summary or the answers. */

import { createHandler, LatestRequest } from "../shell/actions.js";
import { createElement, createIcon, replaceContent } from "../shell/dom.js";
import { describeError, isAbortError } from "../shell/errors.js";
import { announce } from "../shell/notices.js";
import { getProfileName } from "../shell/profiles.js";
import { formatCount } from "../shell/text.js";
import { SummaryControls } from "./controls.js";
import { copyText, createPassageItem, downloadMarkdown, fetchPassages } from "./passages.js";
import { ProgressLine } from "./progress.js";
import { updateEntry } from "./store.js";

const MAX_ANSWER_SENTENCES = 8;
const COPIED_LABEL_MS = 2000;
/** The note above the passages of a question, by the response's `kind`. */
const QUESTION_NOTES = {
  closest: "Nothing in the document clearly answers that. This passage comes closest.",
  none: "Nothing in the document matches that. Try other words.",
};

/** The panel. Insert its `element`, then call `update`. */
export class Panel {
  #entry;
  #content;
  #article;
  #showSentence;
  #latestRequest;
  #controls;
  #progress;
  /** The submitted question, or "" while the summary is shown. */
  #question;
  /** The response that is shown, which Copy and Download export, or null. */
  #response = null;
  #isUpdating = false;
  #isStale = false;
  #questionInput;
  #heading = createElement("h2", { className: "label", id: "panel-heading", tabIndex: -1 });
  #results = createElement("div", { id: "results" });
  #backButton;
  #exportButtons;

  /**
   * @param {{entry: import("./store.js").Entry, content: object}} storedDocument The document.
   * @param {import("../shell/article/article.js").Article} article Its rendering, in which the panel marks its sentences.
   * @param {(sentence: object) => void} showSentence Scrolls to a sentence.
   * @param {AbortSignal} signal Aborted when the user leaves.
   */
  constructor({ entry, content }, article, showSentence, signal) {
    this.#entry = entry;
    this.#content = content;
    this.#article = article;
    this.#showSentence = showSentence;
    this.#latestRequest = new LatestRequest(signal);
    this.#question = entry.settings?.question ?? "";
    this.#controls = new SummaryControls(entry.settings ?? {}, entry.wordCount, () => this.update());
    this.#progress = new ProgressLine(() => {
      this.#isStale = false;
      this.#latestRequest.cancel();
      this.#showFailure("Cancelled.", "status");
    });
    const showSummary = () => {
      this.focus(); // The input would open a phone's keyboard.
      this.#ask((this.#questionInput.value = ""));
    };
    this.#backButton = createElement(
      "button",
      { className: "quiet back", onclick: showSummary },
      createIcon("back"),
      "Back to the summary",
    );
    this.#exportButtons = this.#createExportButtons();
    this.element = createElement(
      "section",
      { id: "panel", className: "card", "aria-labelledby": this.#heading.id },
      this.#createQuestionForm(),
      this.#controls.element,
      this.#backButton,
      createElement("div", { className: "results-bar" }, this.#heading, this.#exportButtons),
      this.#progress.element,
      this.#results,
    );
    this.#showMode();
  }

  /**
   * Make the results match the question and the controls. Errors are shown in the panel.
   *
   * One request runs at a time, and the last one has the final values. That keeps a moving slider on the worker that
   * has the document in its cache.
   */
  async update() {
    this.#isStale = true;
    if (this.#isUpdating) return;
    this.#isUpdating = true;
    this.#results.ariaBusy = "true";
    while (this.#isStale) {
      this.#isStale = false;
      const settings = { ...this.#controls.getSettings(), question: this.#question };
      updateEntry(this.#entry.id, { settings });
      this.#progress.start(settings.question ? "Looking for the answer" : "Summarizing");
      try {
        await (settings.question ? this.#updateAnswers(settings) : this.#updateSummary(settings));
      } catch (error) {
        if (!isAbortError(error) && !this.#isStale) this.#showFailure(describeError(error), "alert");
      }
    }
    this.#progress.stop(this.#heading);
    this.#results.ariaBusy = null;
    this.#isUpdating = false;
  }

  /** Move the keyboard focus to the panel. */
  focus() {
    this.#heading.focus({ preventScroll: true });
  }

  /** Return the form with the question. Emptying its input brings the summary back. */
  #createQuestionForm() {
    this.#questionInput = createElement("input", {
      type: "search",
      value: this.#question,
      ariaLabel: "Question",
      placeholder: "Ask a question",
      autocomplete: "off",
      enterKeyHint: "search",
      dir: "auto",
      oninput: () => this.#question && !this.#questionInput.value && this.#ask(""),
    });
    const onsubmit = createHandler(() => this.#ask(this.#questionInput.value.trim().toWellFormed()));
    return createElement(
      "form",
      { className: "row", role: "search", onsubmit },
      this.#questionInput,
      createElement("button", {}, "Ask"),
    );
  }

  /** Return the buttons Copy and Download. */
  #createExportButtons() {
    const copyLabel = new Text("Copy");
    const copyResults = async () => {
      await copyText(this.#response.text);
      announce((copyLabel.data = "Copied"));
      setTimeout(() => (copyLabel.data = "Copy"), COPIED_LABEL_MS);
    };
    const downloadResults = () =>
      downloadMarkdown(this.#response.markdown, this.#entry.title, this.#question ? "answers" : "summary");
    return [
      createElement(
        "button",
        { className: "quiet", onclick: createHandler(copyResults) },
        createIcon("copy"),
        copyLabel,
      ),
      createElement(
        "button",
        { className: "quiet", title: "Download as Markdown", onclick: downloadResults },
        createIcon("download"),
        "Download",
      ),
    ];
  }

  /** Show the answers to `question`, or the summary if it is "". */
  #ask(question) {
    const changesMode = !question !== !this.#question;
    this.#question = question;
    if (changesMode) this.#showMode();
    return this.update();
  }

  /** Empty the results, and show the controls that apply with or without a question. */
  #showMode() {
    this.#controls.element.hidden = Boolean(this.#question);
    this.#backButton.hidden = !this.#question;
    this.#heading.textContent = this.#question ? "Answers" : "Summary";
    this.#showResults(null, [], []);
  }

  /** Request passages with `options`, and add their converted `sentences`, in one list, to the response. */
  async #fetchPassages(options, signal) {
    const response = await fetchPassages(this.#entry, this.#content, options, signal);
    const passages = response.passages.map((passage) =>
      passage.map((sentence) => this.#article.convertSentence(sentence)),
    );
    return { ...response, passages, sentences: passages.flat() };
  }

  /** Show the answers to `question`. The profile does not apply, because a mute could hide the answer. */
  async #updateAnswers({ question }) {
    const response = await this.#fetchPassages(
      { query: question, sentences: MAX_ANSWER_SENTENCES },
      this.#latestRequest.start(),
    );
    if (question !== this.#question) return;
    const note = QUESTION_NOTES[response.kind];
    this.#heading.textContent = response.kind === "summary" ? "On that subject" : "Answers";
    this.#showResults(
      response,
      [],
      [note && createElement("p", { className: "outcome" }, note), this.#createList("answers", response)],
    );
    announce(note ?? `${formatCount(response.passages.length, "passage")}.`);
  }

  /** Show the summary for the values of the controls. */
  async #updateSummary({ interests, sentenceCount: sentences, focus, isComparing }) {
    const signal = this.#latestRequest.start();
    const response = await this.#fetchPassages(
      { interests: interests.trim() || null, profile: getProfileName(), focus, sentences },
      signal,
    );
    const general = isComparing && response.has_interests ? await this.#fetchPassages({ sentences }, signal) : null;
    if (this.#question) return;
    const { headline, title } = this.#entry;
    const hint = getSummaryHint(response, focus);
    this.#controls.showResult(response.sentences.length, response.has_interests);
    this.#heading.textContent = response.has_interests ? "Your summary" : "Summary";
    this.#showResults(response, general?.sentences ?? [], [
      headline && headline !== title && createElement("p", { id: "headline", dir: "auto" }, headline),
      this.#createList("summary", response, general, "not in the general summary"),
      hint && createElement("p", { className: "note" }, hint),
      general && createElement("h2", { className: "label comparison" }, "General summary"),
      general && this.#createList("general-summary", general, response, "not in yours"),
    ]);
    announce(`Summary of ${formatCount(response.sentences.length, "sentence")}.`);
  }

  /** Return the list of the passages of `response`. One that `otherResponse` lacks is labelled `missingLabel`. */
  #createList(id, response, otherResponse, missingLabel) {
    const items = response.passages.map((passage) => {
      const [{ start, matched, why }] = passage;
      const isMissing = otherResponse && !otherResponse.sentences.some((other) => other.start === start);
      const remarks = [!this.#question && matched.length > 0 && why, isMissing && missingLabel];
      return createPassageItem(passage, this.#article, this.#showSentence, remarks);
    });
    return createElement("ol", { id, className: "passages" }, items);
  }

  /** Replace the results with `message`, which has the ARIA `role`, and a button that tries again. */
  #showFailure(message, role) {
    const retryButton = createElement("button", { onclick: () => this.update() }, "Try again");
    this.#showResults(
      null,
      [],
      [createElement("p", { className: role === "alert" ? "failure-message" : "outcome", role }, message), retryButton],
    );
  }

  /** Show `nodes`, and mark the sentences of `response`, which may be null, and `generalSentences` in the article. */
  #showResults(response, generalSentences, nodes) {
    this.#response = response;
    for (const button of this.#exportButtons) button.disabled = !response?.sentences.length;
    this.#article.setMarks(response?.sentences ?? [], generalSentences);
    replaceContent(this.#results, nodes);
  }
}

/** Return the hint under a summary, or "". `focus` is the value with which `response` was requested. */
function getSummaryHint({ sentences, has_interests: hasInterests }, focus) {
  if (!sentences.length) return "The document has no sentences.";
  if (!hasInterests)
    return "Type some interests, or add them to a profile, to turn Focus on and get a summary of your own.";
  return !focus || sentences.some(({ matched }) => matched.length)
    ? ""
    : "None of these sentences matches your interests.";
}
