"""Compare nutgraf's ROUGE with ROUGE-1.5.5, on Lead-3 summaries.

Usage: perl_rouge.py DATA

This requires the rouge-metric package, which contains the Perl script, and Perl's XML::Parser.
"""

import statistics
import sys
import tempfile
from itertools import islice

from harness import print_header, print_row
from inputs import iterate_rows
from rouge_metric import PerlRouge

import nutgraf
from nutgraf.evaluation.rouge import compute_limited_recall

ROW_COUNT = 500
BYTE_LIMITS = (None, 275, 75)
PERL_METRIC_NAMES = {"rouge1": "rouge-1", "rouge2": "rouge-2", "rougeLsum": "rouge-l"}  # by nutgraf's name


def score_with_nutgraf(summaries, reference_lists, max_bytes):
    """Return nutgraf's mean score of `summaries` against `reference_lists`, for each of `PERL_METRIC_NAMES`.

    The score is the recall within `max_bytes` bytes, or the F score if `max_bytes` is None.
    """
    row_scores = [
        compute_limited_recall(summary, references, max_bytes)
        if max_bytes
        else {metric: score.f for metric, score in nutgraf.rouge(summary, references).items()}
        for summary, references in zip(summaries, reference_lists, strict=True)
    ]
    return [statistics.fmean(scores[metric] for scores in row_scores) for metric in PERL_METRIC_NAMES]


def score_with_perl(summaries, reference_lists, max_bytes):
    """Return ROUGE-1.5.5's mean score of `summaries` against `reference_lists`, for each of its metrics.

    The score is the recall within `max_bytes` bytes, or the F score if `max_bytes` is None.
    """
    with tempfile.TemporaryDirectory() as work_directory:
        scorer = PerlRouge(rouge_n_max=2, stemming=True, byte_limit=max_bytes, temp_dir=work_directory)
        scores = scorer.evaluate(summaries, reference_lists)
    return [scores[metric]["r" if max_bytes else "f"] for metric in PERL_METRIC_NAMES.values()]


def main():
    """Print a Markdown table with both implementations' scores for each byte limit."""
    rows = list(islice(iterate_rows(sys.argv[1]), ROW_COUNT))
    summaries = [nutgraf.summarize(row.source, method="lead").text for row in rows]
    reference_lists = [row.references for row in rows]
    print_header("measure", "nutgraf, ROUGE-1/2/Lsum", "ROUGE-1.5.5, ROUGE-1/2/L")
    for max_bytes in BYTE_LIMITS:
        cells = [
            "/".join(f"{100 * score:.2f}" for score in compute_scores(summaries, reference_lists, max_bytes))
            for compute_scores in (score_with_nutgraf, score_with_perl)
        ]
        print_row(f"recall in {max_bytes} bytes" if max_bytes else "F", *cells)


if __name__ == "__main__":
    main()
