"""The `nutgraf summarize` and `nutgraf headline` commands."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click

from nutgraf.cli.console import DocumentLoader, print_lines, resolve_default_source
from nutgraf.cli.options import (
    apply_bio_options,
    build_format_option,
    build_sources_argument,
    encoding_option,
    format_examples,
    input_format_option,
    language_option,
    method_options,
    preference_options,
    summary_options,
    validate_output_options,
)
from nutgraf.document import Document, merge
from nutgraf.rendering import RENDERERS, DocumentSummary
from nutgraf.rendering.summary import dump_json_line
from nutgraf.summarizer import Summarizer


@click.command(
    epilog=format_examples(
        "summarize article.txt",
        'summarize report.pdf --query "What will it cost?" --words 150',
        "summarize papers/ --profile me --format markdown",
    )
)
@build_sources_argument()
@summary_options
@click.option("--merge", "should_merge", is_flag=True, help="Generate one summary of all the sources.")
def summarize(
    sources: tuple[str, ...],
    should_merge: bool,
    input_format: str | None,
    encoding: str | None,
    output_format: str,
    explain: bool,
    with_document: bool,
    **options: Any,
) -> int:
    """Summarize files, directories, URLs or standard input.

    A SOURCE is a file, a directory, an http(s) URL, or - for standard input. When you pass several budgets,
    the summary satisfies all of them. With none, it has two to four sentences for an article, and more for a
    long document.
    """
    summarizer = Summarizer(**apply_bio_options(options))
    sources = resolve_default_source(sources)
    validate_output_options(output_format, with_document)
    loader = DocumentLoader(sources, input_format, encoding)
    documents = _merge_documents(loader) if should_merge else iter(loader)
    should_label_source = loader.has_multiple_sources and not should_merge
    results = (
        DocumentSummary(document, summarizer.summarize(document), should_label_source, with_document, explain)
        for document in documents
    )
    for chunk in RENDERERS[output_format](results):
        print(chunk, end="", flush=True)
    return int(loader.has_errors)


@click.command(epilog=format_examples("headline article.txt --chars 60"))
@build_sources_argument()
@click.option("--chars", type=int, metavar="N", help="The maximum number of characters. The default is 75.")
@preference_options
@method_options
@click.option("--extractive", is_flag=True, help="Restrict a generator to the words of the source.")
@click.option(
    "--attention",
    "attention_path",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Plot a generator's attention weights, as PNG, SVG or PDF.",
)
@language_option
@input_format_option
@encoding_option
@build_format_option("text", "json")
def headline(
    sources: tuple[str, ...],
    attention_path: Path | None,
    input_format: str | None,
    encoding: str | None,
    output_format: str,
    **options: Any,
) -> int:
    """Generate a headline for an article or a sentence.

    A SOURCE is a file, a directory, an http(s) URL, or - for standard input.
    """
    # `nutgraf summarize` does not need these modules.
    from nutgraf.headlines.pipeline import HeadlineGenerator, is_generator
    from nutgraf.storage.files import validate_figure_path

    generator = HeadlineGenerator(**apply_bio_options(options))
    loader = DocumentLoader(resolve_default_source(sources), input_format, encoding)
    if attention_path:
        if loader.has_multiple_sources or not is_generator(generator.method):
            raise click.UsageError("--attention requires a single source, and a generator such as abs.")
        validate_figure_path(attention_path)
    for document in loader:
        headline_text = generator.generate_headline(document)
        if attention_path and (article := generator.build_article(document)):
            from nutgraf.headlines.generators.model import draw_attention

            draw_attention(attention_path, *generator.loaded_method.compute_attention(article, headline_text))
        if output_format == "json":
            print(dump_json_line({"source": document.source, "headline": headline_text}), end="", flush=True)
        else:
            print_lines(
                f"{document.source}: {headline_text}" if loader.has_multiple_sources else headline_text
            )
    return int(loader.has_errors)


def _merge_documents(documents: Iterable[Document]) -> Iterator[Document]:
    """Yield `documents` merged into one document, or nothing if there are none."""
    if document_list := list(documents):
        yield merge(document_list)
