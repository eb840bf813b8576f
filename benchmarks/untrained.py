"""Compare the ROUGE-1 and speed of the methods that need no training with summa's and sumy's.

Usage: untrained.py CORPORA
"""

from timing import measure_mean_seconds  # isort: skip

import functools
import sys
from itertools import islice
from pathlib import Path

import peers
from harness import print_header, print_row
from inputs import build_document, iterate_articles, iterate_rows

import nutgraf
from nutgraf.evaluation.comparison import compare_summaries

ARTICLE_COUNT = 200
BOOK_COUNT = 10
BOOK_WORD_COUNT = 60_000
# The other libraries' implementations of each method, by library name.
PEERS_BY_METHOD = {
    "textrank": {
        "summa": peers.summarize_with_summa_top_sentences,
        "sumy": peers.summarize_with_sumy_textrank,
    },
    "lexrank": {"sumy": peers.summarize_with_sumy_lexrank},
    "lsa": {"sumy": peers.summarize_with_sumy_lsa},
    "ilp": {},
    "aspects": {},
}


def summarize_with_nutgraf(method, text):
    """Return the summary of `text` by nutgraf's `method`, with the same sentence budget as the peers."""
    return nutgraf.summarize(text, method=method, sentences=peers.BUDGET_SENTENCES).text


def measure_rouge1(summarizers, rows):
    """Return the ROUGE-1 F score of each of `summarizers` (functions of a text) on `rows`, by name."""
    systems = {
        name: lambda row, summarizer=summarizer: summarizer(row.source)
        for name, summarizer in summarizers.items()
    }
    report = compare_summaries(rows, systems, {})
    return {name: result.scores["rouge1"].f for name, result in report.systems.items()}


def main():
    """Print a Markdown table with one row for each method."""
    corpora_directory = Path(sys.argv[1])
    methods = {method: functools.partial(summarize_with_nutgraf, method) for method in PEERS_BY_METHOD}
    article_summarizers = methods | {
        f"{library} {method}": summarizer
        for method, libraries in PEERS_BY_METHOD.items()
        for library, summarizer in libraries.items()
    }
    rows = list(iterate_rows(corpora_directory / "newts/validation.jsonl.xz"))
    rouge1_scores = measure_rouge1(article_summarizers, rows)

    articles = iterate_articles(corpora_directory / "cnndm/train-7.jsonl.xz")
    article_seconds = measure_mean_seconds(article_summarizers, list(islice(articles, ARTICLE_COUNT)))
    warm_up_book, *books = [build_document(articles, BOOK_WORD_COUNT) for _ in range(1 + BOOK_COUNT)]
    book_summarizers = methods | {"lede": peers.summarize_with_lede}
    measure_mean_seconds(book_summarizers, [warm_up_book])
    book_seconds = measure_mean_seconds(book_summarizers, books)

    print_header(
        "method",
        "ROUGE-1",
        "ROUGE-1 of other libraries",
        "speedup over other libraries on an article",
        f"{BOOK_WORD_COUNT:,} words: time relative to lede",
    )
    for method, libraries in PEERS_BY_METHOD.items():
        peer_scores, speedups = [], []
        for library in libraries:
            peer_name = f"{library} {method}"
            peer_scores.append(f"{library} {rouge1_scores[peer_name]:.2f}")
            speedups.append(f"{library} {article_seconds[peer_name] / article_seconds[method]:.1f}")
        print_row(
            f"`{method}`",
            f"{rouge1_scores[method]:.2f}",
            ", ".join(peer_scores),
            ", ".join(speedups),
            f"{book_seconds[method] / book_seconds['lede']:.2f}",
        )


if __name__ == "__main__":
    main()
