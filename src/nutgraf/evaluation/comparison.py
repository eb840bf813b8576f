"""Comparison of summary systems or headline systems with a baseline on the same rows."""

import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from nutgraf.datasets import Row
from nutgraf.evaluation.oracle import compute_labels, compute_reference_overlaps, select_oracle_sentences
from nutgraf.evaluation.report import (
    HEADLINE_BASELINE,
    SUMMARY_BASELINE,
    Interval,
    MetricResult,
    Report,
    SummaryScores,
    SystemResult,
)
from nutgraf.evaluation.rouge import METRICS, Score, compute_limited_recall, rouge
from nutgraf.headlines.pipeline import DEFAULT_HEADLINE_CHARS, HeadlineGenerator
from nutgraf.summarizer import Summarizer
from nutgraf.text.analysis import analyze_text
from nutgraf.text.english import ANAPHORS
from nutgraf.text.tokenizer import tokenize
from nutgraf.utils.arrays import Floats
from nutgraf.version import __version__

_BOOTSTRAP_SAMPLE_COUNT = 1000
_DEFAULT_LEAD_SENTENCES = 3
_RECALL_BYTE_LIMITS = (75, 275)
BUDGET_OPTION_NAMES = ("sentences", "words", "chars", "ratio")
_HEADLINE_METRICS = ("rouge1", "rouge2", "rougeL")

type System = Callable[[Row], str]  # Returns the summary of a row.
type ProgressTracker = Callable[[Sequence[Row]], Iterable[Row]]


class _SummaryMeasurement(NamedTuple):
    """The measurements of one summary. Each list of scores is in the order of `METRICS`."""

    rouge_scores: list[Score]
    other_user_scores: list[Score] | None  # against the references of the paired row
    word_count: int
    starts_with_anaphor: bool
    sentence_overlap: Score
    extract_scores: list[Score]
    limited_recalls: list[list[float]]  # one list per byte limit


class _HeadlineMeasurement(NamedTuple):
    """The measurements of one headline. The scores are in the order of `_HEADLINE_METRICS`."""

    rouge_scores: list[Score]
    word_count: int
    copied_word_count: int


def compare_summaries(
    rows: Sequence[Row],
    systems: Mapping[str, System],
    options: Mapping[str, Any],
    seed: int = 0,
    track_progress: ProgressTracker = iter,
) -> Report:
    """Score summary systems, the Lead baseline and the greedy oracle on the same rows.

    Args:
        rows: The documents with their references.
        systems: The systems by name. The names "lead" and "oracle" are reserved.
        options: Options of `summarize`. The budget and `language` apply to Lead and the oracle, and `focus`
            is recorded in the signature. Without a budget, Lead selects three sentences.
        seed: The random seed of the bootstrap.
        track_progress: Wraps the iteration over `rows`, for example in a progress bar.

    Returns:
        A report with margins over Lead.

    Raises:
        OptionError: If the budget or the language is invalid.
        NutgrafError: If a system cannot summarize a row.
    """
    budget = {name: options[name] for name in BUDGET_OPTION_NAMES if options.get(name) is not None}
    lead_options: dict[str, Any] = {"method": SUMMARY_BASELINE, "language": options.get("language")}
    lead = Summarizer(**(budget or {"sentences": _DEFAULT_LEAD_SENTENCES}), **lead_options)
    systems = {
        **systems,
        SUMMARY_BASELINE: lambda row: lead.summarize(row.source).text,
        "oracle": _build_oracle_system(Summarizer(**budget, **lead_options)),
    }

    measurements: dict[str, list[_SummaryMeasurement]] = {name: [] for name in systems}
    for row, paired_row in zip(track_progress(rows), _find_paired_rows(rows), strict=True):
        text = analyze_text(row.source, lead.language)
        gold_sentences = [
            text.get_sentence(index) for index in compute_labels(row, text).nonzero()[0].tolist()
        ]
        for name, system in systems.items():
            measurements[name].append(_measure_summary(system(row), row, gold_sentences, paired_row))
    results = {
        name: _aggregate_summaries(measurements[name], measurements[SUMMARY_BASELINE], seed)
        for name in systems
    }

    budget_label = ",".join(f"{name}={value}" for name, value in budget.items())
    label_sources = {"oracle" if row.labels is None else "given" for row in rows}
    signature = _build_signature(
        rows,
        budget_label or f"default,lead={_DEFAULT_LEAD_SENTENCES}",
        lead.language,
        options.get("focus"),
        seed,
        labels=",".join(sorted(label_sources)),
    )
    return Report(len(rows), signature, SUMMARY_BASELINE, results)


def compare_headlines(
    rows: Sequence[Row],
    system_options: Mapping[str, Mapping[str, Any]],
    seed: int = 0,
    track_progress: ProgressTracker = iter,
) -> Report:
    """Score headline systems and the prefix baseline, a document's first characters, on the same rows.

    Args:
        rows: The documents with their reference headlines.
        system_options: The options of `headline`, by system name. All systems must have the same `chars`,
            `language` and `focus`. The name "prefix" is reserved. If empty, only the baseline is scored.
        seed: The random seed of the bootstrap.
        track_progress: Wraps the iteration over `rows`, for example in a progress bar.

    Returns:
        A report with margins over the prefix baseline.

    Raises:
        NutgrafError: As `headline` does, if a system's options, its model or a row is invalid.
    """
    shared_options: Mapping[str, Any] = next(iter(system_options.values()), {})
    max_chars = shared_options.get("chars")
    baseline_options = {"method": HEADLINE_BASELINE, "chars": max_chars}
    generator_getters = {
        name: _build_instance_getter(HeadlineGenerator, options)
        for name, options in {**system_options, HEADLINE_BASELINE: baseline_options}.items()
    }

    measurements: dict[str, list[_HeadlineMeasurement]] = {name: [] for name in generator_getters}
    for row in track_progress(rows):
        for name, get_generator in generator_getters.items():
            generator: HeadlineGenerator = get_generator(row)
            measurements[name].append(_measure_headline(generator.generate_headline(row.source), row))
    results = {
        name: _aggregate_headlines(measurements[name], measurements[HEADLINE_BASELINE], seed)
        for name in generator_getters
    }

    budget_label = f"chars={DEFAULT_HEADLINE_CHARS if max_chars is None else max_chars}"
    signature = _build_signature(
        rows, budget_label, shared_options.get("language"), shared_options.get("focus"), seed
    )
    return Report(len(rows), signature, HEADLINE_BASELINE, results)


def build_system(options: Mapping[str, Any]) -> System:
    """Return a system that summarizes a row with `options` and with the row's interests and query.

    Raises:
        NutgrafError: As `Summarizer` does, if `options` are invalid.
    """
    get_summarizer = _build_instance_getter(Summarizer, options)
    return lambda row: get_summarizer(row).summarize(row.source).text


def has_preferences(row: Row) -> bool:
    """Return whether `row` has interests or a query."""
    return bool(row.interests or row.query)


def starts_with_anaphor(summary: str) -> bool:
    """Return whether the first word of `summary` is one such as "He", "But" or "This"."""
    first_word = re.search(r"\w+", summary)
    return first_word is not None and first_word[0].lower() in ANAPHORS


def compute_intervals(values: Floats, seed: int) -> list[Interval]:
    """Return a 95% percentile bootstrap interval for the mean of each column.

    Args:
        values: The observations; shape (n_rows, n_columns).
        seed: The random seed of the resampling.
    """
    generator = np.random.default_rng(seed)
    sample_means = [
        values.take(generator.integers(len(values), size=len(values)), 0).mean(0)
        for _ in range(_BOOTSTRAP_SAMPLE_COUNT)
    ]
    lower_bounds, upper_bounds = np.percentile(sample_means, [2.5, 97.5], axis=0).tolist()
    return list(zip(lower_bounds, upper_bounds, strict=True))


def _build_instance_getter[T](
    constructor: Callable[..., T], options: Mapping[str, Any]
) -> Callable[[Row], T]:
    """Return a function that maps a row to `constructor(**options)`, with the row's interests and query."""
    shared_instance = constructor(**options)

    def get_instance(row: Row) -> T:
        """Return a new instance if `row` has preferences, and otherwise the shared instance."""
        if has_preferences(row):
            return constructor(**{**options, "interests": row.interests, "query": row.query})
        return shared_instance

    return get_instance


def _build_oracle_system(lead: Summarizer) -> System:
    """Return the greedy oracle for the budget and language of `lead`."""

    def summarize_row(row: Row) -> str:
        """Return the oracle's extract of `row`, or Lead's summary if no sentence fits the budget."""
        text = analyze_text(row.source, lead.language)
        overlaps = compute_reference_overlaps(text, row.references)
        max_sentences = lead.budget.compute_sentence_count(text) or len(text)
        sentence_indices = select_oracle_sentences(
            overlaps, text.lengths, max_sentences, lead.budget.compute_size_limits(text)
        )
        return "\n".join(map(text.get_sentence, sorted(sentence_indices))) or lead.summarize(row.source).text

    return summarize_row


def _find_paired_rows(rows: Sequence[Row]) -> list[Row | None]:
    """Return for each of `rows` the next row, cyclically, with the same pair id and document, or None."""
    indices_by_pair = defaultdict(list)
    for index, row in enumerate(rows):
        if row.pair_id is not None:
            source_key = tuple(row.source) if isinstance(row.source, list) else row.source
            indices_by_pair[row.pair_id, source_key].append(index)
    paired_rows: list[Row | None] = [None] * len(rows)
    for indices in indices_by_pair.values():
        for index, next_index in zip(indices, indices[1:] + indices[:1], strict=True):
            paired_rows[index] = rows[next_index] if next_index != index else None
    return paired_rows


def _measure_summary(
    summary: str, row: Row, gold_sentences: list[str], paired_row: Row | None
) -> _SummaryMeasurement:
    """Score `summary` against the references of `row` and `paired_row`, and against `gold_sentences`."""
    # Sentences are compared by text, so either copy of a repeated sentence counts as a match.
    summary_set, gold_set = set(summary.splitlines()), set(gold_sentences)
    return _SummaryMeasurement(
        rouge_scores=list(rouge(summary, row.references).values()),
        other_user_scores=list(rouge(summary, paired_row.references).values()) if paired_row else None,
        word_count=len(summary.split()),
        starts_with_anaphor=starts_with_anaphor(summary),
        sentence_overlap=Score.from_counts(len(summary_set & gold_set), len(summary_set), len(gold_set)),
        extract_scores=list(rouge(summary, "\n".join(gold_sentences)).values()),
        limited_recalls=[
            list(compute_limited_recall(summary, row.references, max_bytes).values())
            for max_bytes in _RECALL_BYTE_LIMITS
        ],
    )


def _measure_headline(headline: str, row: Row) -> _HeadlineMeasurement:
    """Score `headline` against the references of `row`, and count its words that occur in the source."""
    scores = rouge(headline, row.references)
    is_copied = np.isin(tokenize(headline).hashes, analyze_text(row.source).tokens.hashes)
    rouge_scores = [scores[metric] for metric in _HEADLINE_METRICS]
    return _HeadlineMeasurement(rouge_scores, len(is_copied), int(is_copied.sum()))


def _aggregate_summaries(
    measurements: list[_SummaryMeasurement], baseline_measurements: list[_SummaryMeasurement], seed: int
) -> SystemResult:
    """Average one summary system's `measurements`, with margins over `baseline_measurements`."""
    paired_scores = [
        (measurement.rouge_scores, measurement.other_user_scores)
        for measurement in measurements
        if measurement.other_user_scores
    ]
    extract_scores = _compute_mean_percent([measurement.extract_scores for measurement in measurements])
    limited_recalls = _compute_mean_percent([measurement.limited_recalls for measurement in measurements])
    summary_scores = SummaryScores(
        sentence_overlap=Score(
            *_compute_mean_percent([measurement.sentence_overlap for measurement in measurements])
        ),
        extract_rouge=dict(zip(METRICS, map(Score._make, extract_scores), strict=True)),
        limited_recall={
            max_bytes: dict(zip(METRICS, recalls, strict=True))
            for max_bytes, recalls in zip(_RECALL_BYTE_LIMITS, limited_recalls, strict=True)
        },
    )
    return SystemResult(
        dict(
            zip(
                METRICS,
                _aggregate_rouge(measurements, baseline_measurements, seed, paired_scores),
                strict=True,
            )
        ),
        sum(measurement.word_count for measurement in measurements) / len(measurements),
        anaphor_percent=_compute_mean_percent(
            [measurement.starts_with_anaphor for measurement in measurements]
        ),
        summary_scores=summary_scores,
    )


def _aggregate_headlines(
    measurements: list[_HeadlineMeasurement], baseline_measurements: list[_HeadlineMeasurement], seed: int
) -> SystemResult:
    """Average one headline system's `measurements`, with margins over `baseline_measurements`."""
    word_count = sum(measurement.word_count for measurement in measurements)
    copied_word_count = sum(measurement.copied_word_count for measurement in measurements)
    return SystemResult(
        dict(
            zip(_HEADLINE_METRICS, _aggregate_rouge(measurements, baseline_measurements, seed), strict=True)
        ),
        word_count / len(measurements),
        copied_percent=100 * copied_word_count / max(word_count, 1),
    )


def _aggregate_rouge(
    measurements: Sequence[_SummaryMeasurement | _HeadlineMeasurement],
    baseline_measurements: Sequence[_SummaryMeasurement | _HeadlineMeasurement],
    seed: int,
    paired_scores: Sequence[tuple[list[Score], list[Score]]] = (),
) -> list[MetricResult]:
    """Return one result per metric. Each of `paired_scores` is (same-user scores, other-user scores)."""
    # Each array has the shape (n_rows, n_metrics).
    precisions, recalls, f_scores = _stack_scores([measurement.rouge_scores for measurement in measurements])
    _, _, baseline_f_scores = _stack_scores(
        [measurement.rouge_scores for measurement in baseline_measurements]
    )
    margins = f_scores - baseline_f_scores
    fields: list[list[Any]] = [values.mean(0).tolist() for values in (precisions, recalls, f_scores)]
    fields += [compute_intervals(f_scores, seed), margins.mean(0).tolist(), compute_intervals(margins, seed)]
    if paired_scores:
        _, _, same_user_f_scores = _stack_scores([scores for scores, _ in paired_scores])
        _, _, other_user_f_scores = _stack_scores([scores for _, scores in paired_scores])
        other_user_margins = same_user_f_scores - other_user_f_scores
        fields += [values.mean(0).tolist() for values in (other_user_f_scores, other_user_margins)]
        fields.append(compute_intervals(other_user_margins, seed))
    return [MetricResult(*values) for values in zip(*fields, strict=True)]


def _stack_scores(row_scores: list[list[Score]]) -> Floats:
    """Return the precision, recall and F in `row_scores` as percentages; shape (3, n_rows, n_metrics)."""
    return 100 * np.moveaxis(np.array(row_scores), 2, 0)


def _compute_mean_percent(row_values: list[Any]) -> Any:
    """Return 100 times the elementwise mean of `row_values`, as a float or as nested lists."""
    return (100 * np.mean(row_values, 0)).tolist()


def _build_signature(
    rows: Sequence[Row],
    budget_label: str,
    language: str | None,
    focus: float | None,
    seed: int,
    **extra_settings: str,
) -> str:
    """Return the evaluation settings and a checksum of the references in `rows`, as "name:value|..."."""
    checksum = zlib.crc32("".join(["\n".join(row.references) for row in rows]).encode(errors="replace"))
    settings = {
        "rows": len(rows),
        "data": f"{checksum:08x}",
        "budget": budget_label,
        "language": language or "detected",
        **({"focus": "default" if focus is None else focus} if any(map(has_preferences, rows)) else {}),
        **extra_settings,
        "stem": "porter",
        "references": "mean",
        "bootstrap": _BOOTSTRAP_SAMPLE_COUNT,
        "seed": seed,
        "version": __version__,
    }
    return "|".join(f"{name}:{value}" for name, value in settings.items())
