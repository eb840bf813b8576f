"""Measure nutgraf's speed relative to other libraries in the same run.

Usage: speed.py DATA...
"""

from timing import measure_mean_seconds  # isort: skip

import sys
from itertools import batched, islice

import lede
import peers
from harness import print_header, print_row
from inputs import INTERESTS, NON_ENGLISH_TEXT, build_document, iterate_articles, iterate_rows
from peers import BUDGET_CHARS
from rouge_score.rouge_scorer import RougeScorer

import nutgraf

DOCUMENT_COUNTS = {600: 500, 6_000: 50, 60_000: 10}  # by document length in words
WARM_UP_WORD_COUNT = 600
SLOW_PEER_MAX_WORD_COUNT = 6_000
SLOW_PEER_SAMPLE_DIVISOR = 10  # summa and sumy are timed on one document in this many.
BATCHED_ARTICLE_COUNT = 2000
BATCH_SIZE = 200
ROUGE_ROW_COUNT = 1000


def print_summarize_speed(articles):
    """Print a table of the speed of `summarize` by length, on documents made from the iterator `articles`."""
    fast_functions = {
        "nutgraf": lambda text: nutgraf.summarize(text, chars=BUDGET_CHARS),
        "lede": peers.summarize_with_lede,
        "nutgraf with interests": lambda text: nutgraf.summarize(
            text, chars=BUDGET_CHARS, interests=INTERESTS
        ),
        "lede with hints": lambda text: lede.summarize(text, BUDGET_CHARS, hints=INTERESTS),
    }
    slow_functions = {"summa": peers.summarize_with_summa, "sumy": peers.summarize_with_sumy_lexrank}
    warm_up_texts = [build_document(articles, WARM_UP_WORD_COUNT), NON_ENGLISH_TEXT]
    measure_mean_seconds(fast_functions | slow_functions, warm_up_texts)
    print_header(
        "words",
        "nutgraf time",
        "speedup over lede",
        "with interests, over lede with hints",
        "speedup over summa",
        "speedup over sumy",
    )
    for word_count, document_count in DOCUMENT_COUNTS.items():
        texts = [build_document(articles, word_count) for _ in range(document_count)]
        seconds = measure_mean_seconds(fast_functions, texts)
        if word_count <= SLOW_PEER_MAX_WORD_COUNT:
            seconds |= measure_mean_seconds(slow_functions, texts[: len(texts) // SLOW_PEER_SAMPLE_DIVISOR])
        slow_peer_cells = [
            f"{seconds[name] / seconds['nutgraf']:.0f}" if name in seconds else "not run"
            for name in slow_functions
        ]
        print_row(
            f"{word_count:,}",
            f"{1000 * seconds['nutgraf']:.2f} ms",
            f"{seconds['lede'] / seconds['nutgraf']:.2f}",
            f"{seconds['lede with hints'] / seconds['nutgraf with interests']:.2f}",
            *slow_peer_cells,
        )


def print_summarize_many_speed(texts):
    """Print the speed of `summarize_many` on `texts`, relative to a loop over lede."""
    functions = {
        "nutgraf": lambda batch: list(nutgraf.summarize_many(batch, chars=BUDGET_CHARS)),
        "lede": lambda batch: list(map(peers.summarize_with_lede, batch)),
    }
    seconds = measure_mean_seconds(functions, list(batched(texts, BATCH_SIZE, strict=True)))
    speedup = seconds["lede"] / seconds["nutgraf"]
    print(f"\nOn articles, summarize_many runs at {speedup:.2f} times lede's speed.")


def print_rouge_speed(rows):
    """Print the speed of `rouge` on the summaries of `rows`, relative to rouge-score."""
    pairs = [(nutgraf.summarize(row.source).text, row.references[0]) for row in rows]
    scorer = RougeScorer(["rouge1", "rouge2", "rougeL", "rougeLsum"], use_stemmer=True)
    functions = {
        "nutgraf": lambda pair: nutgraf.rouge(*pair),
        "rouge-score": lambda pair: scorer.score(prediction=pair[0], target=pair[1]),
    }
    seconds = measure_mean_seconds(functions, pairs)
    print(f"\nROUGE runs at {seconds['rouge-score'] / seconds['nutgraf']:.1f} times rouge-score's speed.")


def main():
    """Print all three measurements. No article is summarized twice by one timed function."""
    articles = iterate_articles(*sys.argv[1:])
    print_summarize_speed(articles)
    print_summarize_many_speed(list(islice(articles, BATCHED_ARTICLE_COUNT)))
    print_rouge_speed(list(islice(iterate_rows(*sys.argv[1:]), ROUGE_ROW_COUNT)))


if __name__ == "__main__":
    main()
