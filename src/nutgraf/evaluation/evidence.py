"""Comparison of methods with BM25 on question data, by evidence recall."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from nutgraf.datasets import Row
from nutgraf.datasets.questions import Span
from nutgraf.document import Document
from nutgraf.errors import InputError
from nutgraf.evaluation.comparison import BUDGET_OPTION_NAMES, ProgressTracker, compute_intervals
from nutgraf.evaluation.report import Interval, format_signed_interval
from nutgraf.selection.budget import Budget
from nutgraf.selection.scores import NO_SIGNALS, Scores
from nutgraf.selection.selector import select_sentences
from nutgraf.summarizer import Summarizer
from nutgraf.text.analysis import TokenizedDocument, analyze_text
from nutgraf.text.language import get_stop_words, stem_words
from nutgraf.text.tokenizer import get_stop_word_vocabulary, tokenize
from nutgraf.utils.arrays import Floats, normalize_by_max
from nutgraf.version import __version__

BASELINE = "bm25"
_BM25_K1 = 1.5
_BM25_B = 0.75


@dataclass(frozen=True)
class EvidenceResult:
    """One system's means over all questions. Intervals are 95% bootstrap intervals.

    Attributes:
        recall: The percentage of the evidence's characters that are selected.
        recall_interval: The interval of `recall`.
        over_bm25: `recall` minus that of BM25.
        over_bm25_interval: The interval of `over_bm25`.
        words: The number of selected words.
    """

    recall: float
    recall_interval: Interval
    over_bm25: float
    over_bm25_interval: Interval
    words: float


@dataclass(frozen=True)
class EvidenceReport:
    """The results of several systems on the same questions.

    Attributes:
        rows: The number of documents.
        questions: The number of questions with evidence. The others are not scored.
        signature: The settings and the data checksum. Reports with equal signatures are comparable.
        systems: The results by system name, including `BASELINE`.
    """

    rows: int
    questions: int
    signature: str
    systems: dict[str, EvidenceResult]

    def serialize(self) -> dict[str, Any]:
        """Return the report as a JSON-serializable dict."""
        return asdict(self)

    def format_lines(self) -> Iterator[str]:
        """Yield the lines of a plain-text table, ending with the signature."""
        width = max(map(len, self.systems))
        yield f"{'':<{width}}{'words':>7}{'evidence recall':>17}  {'95% interval':<18}over bm25  95% interval"
        for name, result in self.systems.items():
            interval = "{:.2f} to {:.2f}".format(*result.recall_interval)
            yield (
                f"{name:<{width}}{result.words:7.1f}{result.recall:17.2f}  {interval:<18}"
                f"{result.over_bm25:+9.2f}  {format_signed_interval(result.over_bm25_interval)}"
            )
        yield ""
        yield self.signature


def compare_evidence(
    rows: Sequence[Row],
    system_options: Mapping[str, Mapping[str, Any]],
    options: Mapping[str, Any],
    seed: int = 0,
    track_progress: ProgressTracker = iter,
) -> EvidenceReport:
    """Score methods and BM25 over sentences on the questions of `rows`.

    Args:
        rows: The documents with their questions.
        system_options: The options of `summarize` except `query`, by system name.
        options: Options of `summarize`. The budget and `language` apply to BM25.
        seed: The random seed of the bootstrap.
        track_progress: Wraps the iteration over `rows`, for example in a progress bar.

    Returns:
        A report with margins over BM25.

    Raises:
        InputError: If a row is not question data, or no question has evidence.
        NutgrafError: As `summarize` does, if a system's options or a row is invalid.
    """
    if not all(row.questions for row in rows):
        raise InputError("some rows have questions and others have summaries: evaluate them separately")
    limits = {name: options[name] for name in BUDGET_OPTION_NAMES if options.get(name) is not None}
    budget, language = Budget(**limits), Summarizer(language=options.get("language")).language
    measurements: dict[str, list[tuple[float, int]]] = {name: [] for name in (*system_options, BASELINE)}
    checksum = 0
    for row in track_progress(rows):
        document = row.source if isinstance(row.source, Document) else Document(str(row.source))
        for query, evidence in row.questions:
            if not evidence:
                continue
            checksum = zlib.crc32(f"{query}{evidence}".encode(errors="replace"), checksum)
            spans_by_system = {BASELINE: select_by_bm25(document, query, budget, language)}
            for name, summary_options in system_options.items():
                sentences = Summarizer(**summary_options, query=query).summarize(document).sentences
                spans_by_system[name] = [(sentence.start, sentence.end) for sentence in sentences]
            for name, spans in spans_by_system.items():
                word_count = sum(len(document.text[start:end].split()) for start, end in spans)
                measurements[name].append((100 * compute_evidence_recall(evidence, spans), word_count))
        document.analysis_cache.clear()
    if not measurements[BASELINE]:
        raise InputError("no question has evidence, so there is no recall to measure")

    results, baseline_recalls = {}, np.array(measurements[BASELINE])[:, 0]
    for name, values in measurements.items():
        recalls, word_counts = np.array(values).T
        columns = np.stack([recalls, recalls - baseline_recalls], 1)
        (recall, margin), intervals = columns.mean(0).tolist(), compute_intervals(columns, seed)
        results[name] = EvidenceResult(recall, intervals[0], margin, intervals[1], word_counts.mean().item())
    settings = {
        "questions": len(baseline_recalls),
        "data": f"{checksum:08x}",
        "budget": ",".join(f"{name}={value}" for name, value in limits.items()) or "default",
        "language": language or "detected",
        "focus": "default" if options.get("focus") is None else options["focus"],
        "seed": seed,
        "version": __version__,
    }
    signature = "|".join(f"{name}:{value}" for name, value in settings.items())
    return EvidenceReport(len(rows), len(baseline_recalls), signature, results)


def compute_evidence_recall(evidence: Sequence[Span], selected: Sequence[Span]) -> float:
    """Return the fraction of the characters of `evidence` that are in `selected`. Each has disjoint spans."""
    overlap = sum(
        max(0, min(end, selected_end) - max(start, selected_start))
        for start, end in evidence
        for selected_start, selected_end in selected
    )
    return overlap / sum(end - start for start, end in evidence)


def select_by_bm25(document: Document, query: str, budget: Budget, language: str | None = None) -> list[Span]:
    """Return the offsets of the sentences of `document` with the highest BM25 scores that fit `budget`."""
    text = analyze_text(document, language, all_blocks=True)
    scores = Scores(normalize_by_max(compute_bm25_scores(text, query)))
    selection = select_sentences(text, scores, budget, NO_SIGNALS)
    return [
        (text.starts.item(index), selection.truncation_offset or text.ends.item(index))
        for index in selection.indices
    ]


def compute_bm25_scores(text: TokenizedDocument, query: str) -> Floats:
    """Return Lucene's BM25 score of each sentence of `text` for `query`, on stems without stop words."""
    stem_ids, id_by_stem = text.stems
    is_content = ~get_stop_word_vocabulary(text.language).contains(text.tokens.hashes)
    lengths = np.bincount(text.token_sentence_indices, is_content, len(text))
    saturation = _BM25_K1 * (1 - _BM25_B + _BM25_B * lengths / (lengths.mean() or 1))
    stop_words = get_stop_words(text.language)
    words = [word for word in tokenize(query).get_texts(query) if word.lower() not in stop_words]
    scores = np.zeros(len(text))
    for stem in stem_words(words, text.language):
        is_match = is_content & (stem_ids == id_by_stem.get(stem, -1))
        counts = np.bincount(text.token_sentence_indices[is_match], minlength=len(text))
        frequency = np.count_nonzero(counts)
        scores += np.log1p((len(text) - frequency + 0.5) / (frequency + 0.5)) * counts / (counts + saturation)
    return scores
