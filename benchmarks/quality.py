"""Compare the ROUGE scores and CPU time of nutgraf, lede, summa and sumy, in a table and a chart.

Usage: quality.py DATA CHART
"""

from timing import measure_mean_seconds  # isort: skip

import functools
import sys

import peers
from harness import format_margin, print_header, print_row
from inputs import NON_ENGLISH_TEXT, iterate_rows
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

import nutgraf
from nutgraf.evaluation.comparison import compare_summaries

TIMED_ROW_COUNT = 300
METRICS = ("rouge1", "rouge2", "rougeLsum")
SUMMARIZERS = {
    "nutgraf": lambda text: nutgraf.summarize(text).text,
    "nutgraf, 450 characters": lambda text: nutgraf.summarize(text, chars=peers.BUDGET_CHARS).text,
    "lede, 450 characters": peers.summarize_with_lede,
    "summa, 70 words": peers.summarize_with_summa,
    "sumy LexRank, 3 sentences": peers.summarize_with_sumy_lexrank,
}


def summarize_row(summarizer, row):
    """Return the summary of `row` by the function `summarizer`, one sentence per line for ROUGE-Lsum."""
    summary = summarizer(row.source)
    return "\n".join(peers.split_sentences(summary)) if summarizer is peers.summarize_with_lede else summary


def draw_chart(path, report, seconds_by_system):
    """Plot the ROUGE-1 scores in `report` against `seconds_by_system`, to the image file at `path`."""
    figure = Figure((7, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, seconds in seconds_by_system.items():
        point = 1000 * seconds, report.systems[name].scores["rouge1"].f
        axes.plot(*point, "o", color="#c47f00" if "nutgraf" in name else "#456", markersize=8)
        axes.annotate(name, point, (9, -4), textcoords="offset points")
    lead_rouge1 = report.systems["lead"].scores["rouge1"].f
    axes.axhline(lead_rouge1, color="#999", linestyle="--", linewidth=1)
    axes.annotate(
        "the first three sentences",
        (1, lead_rouge1),
        (-4, 4),
        xycoords=axes.get_yaxis_transform(),
        textcoords="offset points",
        color="#666",
        ha="right",
    )
    # The upper limit leaves space for the label of the slowest system.
    x_limits = 700 * min(seconds_by_system.values()), 6000 * max(seconds_by_system.values())
    axes.set(xscale="log", xlim=x_limits, xlabel="milliseconds per article, on one core", ylabel="ROUGE-1")
    axes.xaxis.set(
        major_locator=LogLocator(subs=(1, 2, 5)),
        major_formatter=StrMethodFormatter("{x:g}"),
        minor_formatter=NullFormatter(),
    )
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main():
    """Draw the chart, and print a Markdown table with a row for each system."""
    rows = list(iterate_rows(sys.argv[1]))
    texts = [row.source for row in rows]
    measure_mean_seconds(SUMMARIZERS, [texts[-1], NON_ENGLISH_TEXT])  # The warm-up loads the models.
    seconds_by_system = measure_mean_seconds(SUMMARIZERS, texts[:TIMED_ROW_COUNT])
    systems = {name: functools.partial(summarize_row, summarizer) for name, summarizer in SUMMARIZERS.items()}
    report = compare_summaries(rows, systems, {})
    draw_chart(sys.argv[2], report, seconds_by_system)
    print_header("system", "ROUGE-1", "ROUGE-2", "ROUGE-Lsum", "words", "starts with an anaphor")
    for name, result in report.systems.items():
        scores = [result.scores[metric] for metric in METRICS]
        print_row(
            name,
            *(f"{score.f:.2f} ({format_margin(score.margin, score.margin_interval)})" for score in scores),
            f"{result.mean_word_count:.0f}",
            f"{result.anaphor_percent:.1f}%",
        )
    print(f"\n`{report.signature}`")


if __name__ == "__main__":
    main()
