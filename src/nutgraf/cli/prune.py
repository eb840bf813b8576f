"""The `nutgraf prune` command."""

from typing import Any

import click

from nutgraf.cli.console import DocumentLoader, print_error, resolve_default_source
from nutgraf.cli.options import (
    budget_options,
    build_format_option,
    build_sources_argument,
    encoder_option,
    encoding_option,
    format_examples,
    input_format_option,
    language_option,
    model_option,
    token_options,
)
from nutgraf.pruning import prune_passages
from nutgraf.rendering import RENDERERS, DocumentSummary


@click.command(
    epilog=format_examples('prune reports/ --query "What will it cost?" --words 150 --min-score 0.05')
)
@build_sources_argument()
@click.option("--query", required=True, metavar="TEXT", help="The question.")
@budget_options
@token_options
@click.option(
    "--min-score",
    type=float,
    metavar="P",
    help="Drop sentences that are less likely than this to be evidence.",
)
@model_option
@encoder_option
@language_option
@input_format_option
@encoding_option
@build_format_option("text", "json")
def prune(
    sources: tuple[str, ...],
    input_format: str | None,
    encoding: str | None,
    output_format: str,
    **options: Any,
) -> int:
    """Keep the sentences that answer a question, under one budget for all sources.

    A SOURCE is a file, a directory, an http(s) URL, or - for standard input. The JSON output has a line for
    each document, and the text output omits those that keep nothing.
    """
    loader = DocumentLoader(resolve_default_source(sources), input_format, encoding)
    if not (documents := list(loader)):
        return 1
    results = list(map(DocumentSummary, documents, prune_passages(documents, **options), strict=True))
    nonempty_results = [result for result in results if result.summary.sentences]
    print("".join(RENDERERS[output_format](results if output_format == "json" else nonempty_results)), end="")
    if not nonempty_results:
        print_error("no sentence answers the query")
    return int(loader.has_errors)
