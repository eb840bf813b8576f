"""The `nutgraf evaluate` command."""

import json
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nutgraf.cli.console import create_progress_display, print_lines
from nutgraf.cli.options import (
    budget_options,
    build_format_option,
    column_options,
    complete_method_name,
    encoding_option,
    focus_option,
    format_examples,
    language_option,
    seed_option,
)
from nutgraf.headlines.pipeline import HEADLINE_METHODS
from nutgraf.methods import METHODS
from nutgraf.storage.files import validate_figure_path

if TYPE_CHECKING:
    from nutgraf.datasets import Row
    from nutgraf.evaluation.comparison import System
    from nutgraf.evaluation.report import Report

type _OptionsBySystem = dict[str, dict[str, Any]]


@click.command(
    epilog=format_examples(
        "evaluate test.csv --method nutgraf --method textrank --sentences 3",
        "evaluate test.csv --method nutgraf=my-model --chart rouge.png",
        "evaluate questions.jsonl --words 100",
    )
)
@click.argument(
    "data_paths", metavar="DATA...", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False)
)
@click.option(
    "--method",
    "method_specs",
    multiple=True,
    default=[METHODS.default_name],
    shell_complete=complete_method_name,
    metavar="NAME[=DIR]",
    help="A method, with its model directory if you trained it. May be repeated.",
)
@budget_options
@focus_option
@language_option
@column_options
@encoding_option
@click.option(
    "--limit", "max_rows", type=click.IntRange(1, 2**40), metavar="N", help="Use only the first N rows."
)
@seed_option
@click.option(
    "--chart",
    "chart_path",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Also plot the F scores, as PNG, SVG or PDF.",
)
@build_format_option("table", "json")
def evaluate(
    data_paths: tuple[Path, ...],
    method_specs: tuple[str, ...],
    text_column: str | None,
    reference_column: str | None,
    encoding: str | None,
    max_rows: int | None,
    seed: int,
    chart_path: Path | None,
    output_format: str,
    **options: Any,
) -> None:
    """Compare methods with baselines, by ROUGE or by evidence recall.

    DATA is JSONL, CSV, Parquet, .story or .summary files, a directory of them, or parallel text files as
    INPUT,REFERENCE. Several paths are evaluated as one dataset. Each method receives a row's interests or
    query, and rows with the same pair value are also scored against each other's references. Headline methods
    are compared with the first 75 characters. Data with a questions column, or with query and evidence
    columns, is scored by evidence recall beside BM25.
    """
    from nutgraf.datasets import Columns, read_rows
    from nutgraf.evaluation.comparison import build_system
    from nutgraf.evaluation.report import draw_chart, format_report, serialize_report

    if chart_path:
        validate_figure_path(chart_path)
    options_by_system = _parse_method_specs(method_specs, options)
    method_names = [system_options["method"].strip().lower() for system_options in options_by_system.values()]
    if any(name in HEADLINE_METHODS for name in method_names):
        if chart_path or any(options[name] is not None for name in ("sentences", "words", "ratio")):
            raise click.UsageError("Headline methods accept only --chars as a budget, and no --chart.")
        rows = islice(read_rows(data_paths, Columns(text_column, reference_column), encoding), max_rows)
        report = _evaluate_headlines(rows, options_by_system, seed)
    else:
        systems = {name: build_system(system_options) for name, system_options in options_by_system.items()}
        columns = Columns(text_column, reference_column, accepts_questions=True)
        row_list = list(islice(read_rows(data_paths, columns, encoding), max_rows))
        if any(row.questions for row in row_list):
            if chart_path:
                raise click.UsageError("Question data has no --chart.")
            _evaluate_questions(row_list, options_by_system, options, seed, output_format)
            return
        report = _evaluate_summaries(row_list, systems, options, seed)
    if output_format == "json":
        print(json.dumps(serialize_report(report)))
    else:
        print_lines(*format_report(report))
    if chart_path:
        draw_chart(report, chart_path)


def _parse_method_specs(method_specs: Sequence[str], shared_options: dict[str, Any]) -> _OptionsBySystem:
    """Map each NAME[=DIR] in `method_specs` to its method, model and `shared_options`, omitting Nones."""
    options_by_system = {}
    for spec in method_specs:
        method, _, model_directory = spec.partition("=")
        model = Path(model_directory).expanduser() if model_directory else None
        options = {**shared_options, "method": method, "model": model}
        system_name = spec if model else method.lower()
        options_by_system[system_name] = {name: value for name, value in options.items() if value is not None}
    return options_by_system


def _evaluate_summaries(
    rows: list[Row], systems: dict[str, System], shared_options: dict[str, Any], seed: int
) -> Report:
    """Compare the summary `systems` on `rows`, with a progress bar."""
    from nutgraf.evaluation.comparison import compare_summaries, has_preferences
    from nutgraf.evaluation.report import SUMMARY_BASELINE

    # The baseline ignores a row's preferences, so a requested Lead is a separate system.
    if SUMMARY_BASELINE in systems and any(map(has_preferences, rows)):
        systems["lead with interests"] = systems.pop(SUMMARY_BASELINE)
    with create_progress_display() as progress:
        track_progress = partial(progress.track, description="Evaluating")
        return compare_summaries(rows, systems, shared_options, seed, track_progress)


def _evaluate_headlines(rows: Iterable[Row], options_by_system: _OptionsBySystem, seed: int) -> Report:
    """Compare the headline systems on `rows`, with a progress bar."""
    from nutgraf.evaluation.comparison import compare_headlines

    with create_progress_display() as progress:
        track_progress = partial(progress.track, description="Evaluating")
        return compare_headlines(list(rows), options_by_system, seed, track_progress)


def _evaluate_questions(
    rows: list[Row],
    options_by_system: _OptionsBySystem,
    shared_options: dict[str, Any],
    seed: int,
    output_format: str,
) -> None:
    """Compare the systems with BM25 on the questions of `rows`, with a progress bar, and print the report."""
    from nutgraf.evaluation.evidence import compare_evidence

    with create_progress_display() as progress:
        track_progress = partial(progress.track, description="Evaluating")
        report = compare_evidence(rows, options_by_system, shared_options, seed, track_progress)
    if output_format == "json":
        print(json.dumps(report.serialize()))
    else:
        print_lines(*report.format_lines())
