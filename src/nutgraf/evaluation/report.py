"""The result of a comparison of systems, and its output as JSON, as a table and as a chart."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nutgraf.evaluation.rouge import Score
from nutgraf.storage.files import save_figure

SUMMARY_BASELINE = "lead"
HEADLINE_BASELINE = "prefix"

_CHART_METRICS = ("rouge1", "rouge2", "rougeLsum")

type Interval = tuple[float, float]


@dataclass(frozen=True)
class MetricResult:
    """One system's mean scores for one ROUGE metric, from 0 to 100. Intervals are 95% bootstrap intervals.

    The last three attributes are None unless the data has paired rows: one document for several users.

    Attributes:
        precision: The mean precision.
        recall: The mean recall.
        f: The mean F score.
        f_interval: The interval of `f`.
        margin: `f` minus the baseline's mean F score.
        margin_interval: The interval of `margin`.
        other_user_f: The mean F score against the references of the paired row.
        other_user_margin: The mean F score against the row's references, minus `other_user_f`.
        other_user_margin_interval: The interval of `other_user_margin`.
    """

    precision: float
    recall: float
    f: float
    f_interval: Interval
    margin: float
    margin_interval: Interval
    other_user_f: float | None = None
    other_user_margin: float | None = None
    other_user_margin_interval: Interval | None = None


@dataclass(frozen=True)
class SummaryScores:
    """The mean scores, from 0 to 100, that are computed for summaries but not for headlines.

    Attributes:
        sentence_overlap: The overlap with the gold extract, counted in sentences.
        extract_rouge: The ROUGE scores against the gold extract, by metric.
        limited_recall: The length-limited ROUGE recall, by byte limit and then by metric.
    """

    sentence_overlap: Score
    extract_rouge: dict[str, Score]
    limited_recall: dict[int, dict[str, float]]


@dataclass(frozen=True)
class SystemResult:
    """The results of one system over all rows.

    Attributes:
        scores: The ROUGE scores against the references, by metric.
        mean_word_count: The mean length of a summary or headline, in words.
        anaphor_percent: The percentage of summaries that start with an anaphor. None for headlines.
        copied_percent: The percentage of headline words that occur in the source. None for summaries.
        summary_scores: The additional scores of summaries. None for headlines.
    """

    scores: dict[str, MetricResult]
    mean_word_count: float
    anaphor_percent: float | None = None
    copied_percent: float | None = None
    summary_scores: SummaryScores | None = None


@dataclass(frozen=True)
class Report:
    """The results of several summary systems or headline systems on the same rows.

    Attributes:
        row_count: The number of rows.
        signature: The settings and the data checksum. Reports with equal signatures are comparable.
        baseline: The system that margins are relative to: `SUMMARY_BASELINE` or `HEADLINE_BASELINE`.
        systems: The results by system name, including the baseline.
    """

    row_count: int
    signature: str
    baseline: str
    systems: dict[str, SystemResult]


def serialize_report(report: Report) -> dict[str, Any]:
    """Return `report` as a JSON-serializable dict, with the keys of `nutgraf evaluate --format json`."""
    systems = {name: _serialize_system(system) for name, system in report.systems.items()}
    return {"rows": report.row_count, "signature": report.signature, "systems": systems}


def format_report(report: Report) -> Iterator[str]:
    """Yield the lines of `report` as a plain-text table, ending with its signature."""
    for name, system in report.systems.items():
        if system.summary_scores:
            yield from _format_summary_system(name, system)
            yield from _format_summary_scores(system.summary_scores)
        else:
            yield from _format_headline_system(name, system)
        yield ""
    if report.baseline == SUMMARY_BASELINE:
        yield from _format_overview(report)
        yield ""
    yield report.signature


def draw_chart(report: Report, path: Path) -> None:
    """Write a bar chart of the F scores in `report`, a comparison of summaries, to the image file `path`.

    Raises:
        OSError: If `path` cannot be written.
    """
    from matplotlib.figure import Figure

    names = sorted(report.systems, key=lambda name: report.systems[name].scores["rouge1"].f)
    figure = Figure((10, 1.2 + 0.3 * len(names)), layout="constrained")
    figure.supxlabel(
        f"F and its 95% interval on {report.row_count:,} rows; the dashed line is Lead", size="medium"
    )
    panels = figure.subplots(1, len(_CHART_METRICS), sharey=True)
    for axes, metric in zip(panels, _CHART_METRICS, strict=True):
        scores = [report.systems[name].scores[metric] for name in names]
        error_bars = np.abs([np.subtract(score.f_interval, score.f) for score in scores]).T
        bars = axes.barh(range(len(names)), [score.f for score in scores], xerr=error_bars, color="#7fa8cc")
        axes.bar_label(bars, fmt="%.1f", label_type="center")
        baseline_f = report.systems[report.baseline].scores[metric].f
        axes.axvline(baseline_f, color="black", linestyle="--", linewidth=0.8)
        axes.set_title(_format_metric_name(metric))
    panels[0].set_yticks(range(len(names)), names, parse_math=False)
    save_figure(figure, path)


def _serialize_system(system: SystemResult) -> dict[str, Any]:
    """Return the JSON object of `system`, whose keys differ between summaries and headlines."""
    if system.summary_scores is None:
        scores = {metric: _serialize_headline_metric(score) for metric, score in system.scores.items()}
        return {"scores": scores, "words": system.mean_word_count, "copied": system.copied_percent}
    return {
        "scores": {metric: _serialize_summary_metric(score) for metric, score in system.scores.items()},
        "words": system.mean_word_count,
        "dangling": system.anaphor_percent,
        "sentences": system.summary_scores.sentence_overlap._asdict(),
        "extract": {metric: score._asdict() for metric, score in system.summary_scores.extract_rouge.items()},
        "recall_in_bytes": system.summary_scores.limited_recall,
    }


def _serialize_summary_metric(score: MetricResult) -> dict[str, Any]:
    """Return the JSON object of a summary system's `score`."""
    return {
        "precision": score.precision,
        "recall": score.recall,
        "f": score.f,
        "f_interval": score.f_interval,
        "over_lead": score.margin,
        "over_lead_interval": score.margin_interval,
        "other_reader": score.other_user_f,
        "over_other_reader": score.other_user_margin,
        "over_other_reader_interval": score.other_user_margin_interval,
    }


def _serialize_headline_metric(score: MetricResult) -> dict[str, Any]:
    """Return the JSON object of a headline system's `score`."""
    return {"f": score.f, "over_prefix": score.margin, "over_prefix_interval": score.margin_interval}


def _format_summary_system(name: str, system: SystemResult) -> Iterator[str]:
    """Yield the table lines for the ROUGE scores of the summary system `name`."""
    yield (
        f"{name}: {system.mean_word_count:.1f} words per summary, "
        f"{system.anaphor_percent:.1f}% start with an anaphor"
    )
    yield f"{'precision':>22}{'recall':>8}{'F':>8}  {'95% interval':<16}{'over lead':>9}  95% interval"
    for metric, score in system.scores.items():
        f_interval = "{:.2f} to {:.2f}".format(*score.f_interval)
        margin = f"{score.margin:+9.2f}  {format_signed_interval(score.margin_interval)}"
        yield f"{_format_score_row(metric, score)}  {f_interval:<16}{margin}"
    for metric, score in system.scores.items():
        if score.other_user_margin_interval and name != SUMMARY_BASELINE:
            yield (
                f"  {_format_metric_name(metric):<11}F against the other user's reference "
                f"{score.other_user_f:5.2f}, same-user margin {score.other_user_margin:+.2f}  "
                f"{format_signed_interval(score.other_user_margin_interval)}"
            )


def _format_summary_scores(scores: SummaryScores) -> Iterator[str]:
    """Yield the table lines for the overlap with the gold extract and for the length-limited recall."""
    yield "  against the gold extract:"
    for metric, score in {"sentences": scores.sentence_overlap, **scores.extract_rouge}.items():
        yield _format_score_row(metric, score)
    for max_bytes, recalls in scores.limited_recall.items():
        cells = [f"{_format_metric_name(metric)} {recall:.2f}" for metric, recall in recalls.items()]
        yield f"  recall in {max_bytes} bytes: {', '.join(cells)}"


def _format_headline_system(name: str, system: SystemResult) -> Iterator[str]:
    """Yield the table lines for the ROUGE scores of the headline system `name`."""
    yield (
        f"{name}: {system.mean_word_count:.1f} words per headline, "
        f"{system.copied_percent:.1f}% copied from the source"
    )
    yield f"{'F':>21}{'over prefix':>13}  95% interval"
    for metric, score in system.scores.items():
        margin = f"{score.margin:+13.2f}  {format_signed_interval(score.margin_interval)}"
        yield f"  {_format_metric_name(metric):<11}{score.f:8.2f}{margin}"


def _format_overview(report: Report) -> Iterator[str]:
    """Yield a header, and one line per system of `report` with its mean word count and F scores."""
    name_width = max(map(len, report.systems))
    metrics = report.systems[report.baseline].scores
    header_cells = "".join(f"{_format_metric_name(metric):>12}" for metric in metrics)
    yield f"{'F':<{name_width}}{'words':>7}{header_cells}"
    for name, system in report.systems.items():
        cells = "".join(f"{score.f:12.2f}" for score in system.scores.values())
        yield f"{name:<{name_width}}{system.mean_word_count:7.1f}{cells}"


def _format_score_row(metric: str, score: Score | MetricResult) -> str:
    """Return the table cells for the name of `metric` and the precision, recall and F of `score`."""
    return f"  {_format_metric_name(metric):<11}{score.precision:9.2f}{score.recall:8.2f}{score.f:8.2f}"


def format_signed_interval(interval: Interval) -> str:
    """Return `interval` in the form "-0.25 to +1.50"."""
    return "{:+.2f} to {:+.2f}".format(*interval)


def _format_metric_name(metric: str) -> str:
    """Return the display name of `metric`: "rouge1" becomes "ROUGE-1"."""
    return metric.replace("rouge", "ROUGE-")
