"""Measure the ROUGE scores of the headline methods, and the CPU time of the default one.

Usage: headlines.py CORPORA
"""

from timing import measure_mean_seconds  # isort: skip

import re
import sys
from collections import Counter
from pathlib import Path
from statistics import fmean

from harness import format_margin, print_header, print_row
from inputs import iterate_rows

import nutgraf
from nutgraf.evaluation.comparison import compare_headlines
from nutgraf.evaluation.rouge import compute_limited_recall

MAX_CHARS = 75
METRICS = ("rouge1", "rouge2", "rougeL")
COMPRESSION_ROW_COUNT = 1000
DUC_METHODS = ("compress", "topiary", "prefix")
BUILT_IN_SYSTEMS = {method: {"method": method} for method in ("compress", "top-sentence", "topiary")}


def print_scores(rows, system_options):
    """Print a table of the scores on `rows`. `system_options` has each system's `headline` options."""
    report = compare_headlines(rows, system_options)
    print_header("system", "ROUGE-1", "ROUGE-2", "ROUGE-L", "over prefix", "copied")
    for name, result in report.systems.items():
        rouge1 = result.scores["rouge1"]
        print_row(
            name,
            *(f"{score.f:.1f}" for score in result.scores.values()),
            format_margin(rouge1.margin, rouge1.margin_interval, decimal_places=1),
            f"{result.copied_percent:.0f}%",
        )


def print_limited_recall(rows, system_options):
    """Print each system's ROUGE recall on `rows` at `MAX_CHARS`, which is the measure of DUC-2004."""
    print_header("system", "ROUGE-1", "ROUGE-2", "ROUGE-L", "characters")
    for name, options in system_options.items():
        headlines = [nutgraf.headline(row.source, chars=MAX_CHARS, **options) for row in rows]
        recalls = [
            compute_limited_recall(headline, row.references, MAX_CHARS)
            for headline, row in zip(headlines, rows, strict=True)
        ]
        cells = [f"{100 * fmean(recall[metric] for recall in recalls):.1f}" for metric in METRICS]
        print_row(name, *cells, f"{fmean(map(len, headlines)):.0f}")


def compute_compression_f1(row):
    """Return the word F1 of `compress_sentence` on `row`, at the length of its reference."""
    reference = row.references[0]
    compression = nutgraf.compress_sentence(row.source, chars=len(reference))
    actual, expected = (Counter(re.findall(r"\w+", text.lower())) for text in (compression, reference))
    return 2 * (actual & expected).total() / (actual.total() + expected.total())


def main():
    """Print the scores on DUC-2004, AG News and the compression corpus, and the cost of a headline."""
    corpora_directory = Path(sys.argv[1])
    duc_rows = list(iterate_rows(corpora_directory / "duc2004/test.jsonl.xz"))
    print_limited_recall(duc_rows, {method: {"method": method} for method in DUC_METHODS})
    rows_by_corpus = {
        name: list(iterate_rows(corpora_directory / name / "validation.jsonl.xz"))
        for name in ("agnews", "compression", "cnndm")
    }
    print_scores(rows_by_corpus["agnews"], BUILT_IN_SYSTEMS)
    f1_scores = map(compute_compression_f1, rows_by_corpus["compression"][:COMPRESSION_ROW_COUNT])
    print(f"\ncompression: F1 = {100 * fmean(f1_scores):.1f}")
    functions = {"headline": nutgraf.headline, "summary": nutgraf.summarize}
    for name in ("cnndm", "agnews"):
        seconds = measure_mean_seconds(functions, [row.source for row in rows_by_corpus[name]])
        print(f"{name}: headline time / summary time = {seconds['headline'] / seconds['summary']:.2f}")


if __name__ == "__main__":
    main()
