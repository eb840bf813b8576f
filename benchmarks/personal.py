"""Measure how well summaries and rankings follow a user's preferences, and the CPU time that this adds.

Usage: personal.py CORPORA [PLOT]
"""

from timing import measure_mean_seconds  # isort: skip

import functools
import os
import random
import re
import sys
import tempfile
from itertools import batched
from pathlib import Path

import numpy as np
from harness import print_header, print_row
from inputs import read_records
from matplotlib.figure import Figure
from scipy.stats import mannwhitneyu

import nutgraf

RATING_COUNTS = (2, 4, 6, 10, 20, 40)
USERS_PER_CATEGORY = 5
RANKED_STORY_COUNT = 600
LARGE_PROFILE_RATING_COUNT = 10_000
TIMED_ARTICLE_STRIDE = 3
WARM_UP_ARTICLE_COUNT = 10
ARTICLES_PER_LONG_TEXT = 10
ARTICLES_PER_TOPIC = 100
CLICK_USER_COUNT = 600
CLICK_RATING_COUNT = 10
CLICK_CANDIDATE_COUNTS = 5, 30  # the user's own clicks, and those of others
# The MIND category or subcategory for each word that a user types.
TOPIC_SETS = {
    "ten broad topics": {
        "sports": "sports", "politics": "newspolitics", "crime": "newscrime", "finance": "finance",
        "food": "foodanddrink", "health": "health", "cars": "autos", "weather": "weather", "music": "music",
        "movies": "movies",
    },
    "twenty others": {
        "NFL": "football_nfl", "basketball": "basketball_nba", "baseball": "baseball_mlb",
        "hockey": "icehockey_nhl", "golf": "golf", "MMA": "mma", "racing": "racing", "soccer": "soccer",
        "tennis": "tennis", "real estate": "finance-real-estate", "TV": "tv", "travel": "travel",
        "gaming": "gaming", "pets": "lifestylepets", "royals": "lifestyleroyals", "world news": "newsworld",
        "science and technology": "newsscienceandtechnology", "recipes": "recipes", "stocks": "markets",
        "medicine": "medical",
    },
}  # fmt: skip
NAME_PATTERN = re.compile(r"(?<=[a-z] )[A-Z][a-z]+(?: [A-Z][a-z]+)*(?= [a-z]|[,.])")
LONG_WORD_PATTERN = re.compile(r"\b[a-z]{6,}\b")
UNRELATED_INTERESTS = [
    "knitting",
    "astronomy",
    "chess",
    "sourdough",
    "opera",
    "beekeeping",
    "quantum physics",
    "pottery",
    "surfing",
    "origami",
]


def summarize_text(text, **options):
    """Return the three-sentence summary of `text`, with the `options` of `summarize`, as a string."""
    return nutgraf.summarize(text, sentences=3, **options).text


def print_compliance_rates(texts, generator):
    """Print how often summaries of `texts` follow interests and mutes sampled with the random `generator`."""
    is_name_included, is_unchanged, is_word_excluded = [], [], []
    for text in texts:
        general_summary = summarize_text(text)
        if names := NAME_PATTERN.findall(text):
            name = generator.choice(sorted(set(names)))
            is_name_included.append(name in summarize_text(text, interests=[name]))
        is_unchanged.append(
            summarize_text(text, interests=generator.sample(UNRELATED_INTERESTS, 2)) == general_summary
        )
        if words := LONG_WORD_PATTERN.findall(general_summary):
            word = generator.choice(words)
            is_word_excluded.append(not re.search(rf"\b{word}\b", summarize_text(text, mute=[word])))
    print_header("three-sentence summary", "percentage of articles")
    print_row("includes a name that is an interest", f"{np.mean(is_name_included):.1%}")
    print_row("is unchanged by two unrelated interests", f"{np.mean(is_unchanged):.1%}")
    print_row("excludes a muted word of the general summary", f"{np.mean(is_word_excluded):.1%}")


def format_article(record):
    """Return the title and the abstract of the MIND article `record`."""
    return f"{record['title']}\n\n{record['text']}"


def print_topic_rates(records):
    """Print how often a mute hides its own and other topics' articles, among the MIND articles `records`."""
    print_header("mutes", "own articles hidden", "other articles hidden")
    for set_name, labels in TOPIC_SETS.items():
        topics, texts = [], []
        for topic, label in labels.items():
            own_records = [
                record for record in records if label in (record["category"], record["subcategory"])
            ]
            texts += map(format_article, own_records[:ARTICLES_PER_TOPIC])
            topics += [topic] * (len(texts) - len(topics))
        results = nutgraf.explain_relevance(texts, mute=list(labels))  # Mutes do not affect each other.
        muted_names = [{reason.name for reason in result.mute_reasons} for result in results]
        is_muted = np.array([[topic in names for names in muted_names] for topic in labels])
        is_own = np.equal.outer(list(labels), topics)
        rates = [is_muted.mean(1, where=mask).mean() for mask in (is_own, ~is_own)]
        print_row(set_name, *(f"{rate:.1%}" for rate in rates))


def compute_auc(positive_scores, negative_scores):
    """Return the probability that one of `positive_scores` exceeds one of `negative_scores`."""
    pair_count = len(positive_scores) * len(negative_scores)
    return mannwhitneyu(positive_scores, negative_scores, method="asymptotic").statistic / pair_count


def measure_click_auc(users, records, generator):
    """Return the mean AUC of the next clicks of MIND's `users` against others' clicks, after ten likes."""
    texts = {record["id"]: format_article(record) for record in records}
    all_clicks, aucs = [click for user in users for click in user["clicks"]], []
    own_count, other_count = CLICK_CANDIDATE_COUNTS
    for user in users[-CLICK_USER_COUNT:]:
        profile = nutgraf.Profile()
        for click in user["clicks"][:CLICK_RATING_COUNT]:
            profile.rate(texts[click], +1)
        own_clicks = user["clicks"][CLICK_RATING_COUNT:][:own_count]
        other_clicks = [
            click for click in generator.sample(all_clicks, other_count) if click not in user["clicks"]
        ]
        scores = nutgraf.relevance([texts[click] for click in own_clicks + other_clicks], profile=profile)
        aucs.append(compute_auc(scores[: len(own_clicks)], scores[len(own_clicks) :]))
    return np.mean(aucs)


def measure_ranking_auc(stories, category, rating_count, generator):
    """Simulate a user who rates stories, and return the AUC of `relevance` on other stories.

    Args:
        stories: Records with the keys "text" and "category".
        category: The category that the user likes.
        rating_count: The number of ratings. Half are +1, for `category`, and half are -1, for the others.
        generator: The random generator that shuffles `stories`.
    """
    stories = generator.sample(stories, len(stories))
    ranked_stories, ratable_stories = stories[:RANKED_STORY_COUNT], stories[RANKED_STORY_COUNT:]
    profile = nutgraf.Profile()
    for value in (+1, -1):
        candidates = [story for story in ratable_stories if (story["category"] == category) == (value > 0)]
        for story in candidates[: rating_count // 2]:
            profile.rate(story["text"], value)
    scores = np.array(nutgraf.relevance([story["text"] for story in ranked_stories], profile=profile))
    is_relevant = np.array([story["category"] == category for story in ranked_stories])
    return compute_auc(scores[is_relevant], scores[~is_relevant])


def measure_learning_curves(stories, generator):
    """Return the mean AUC at each of `RATING_COUNTS`, by category of `stories`. `generator` samples users."""
    return {
        category: [
            np.mean(
                [measure_ranking_auc(stories, category, count, generator) for _ in range(USERS_PER_CATEGORY)]
            )
            for count in RATING_COUNTS
        ]
        for category in sorted({story["category"] for story in stories})
    }


def draw_learning_curves(path, curves, mean_curve):
    """Plot `curves`, the AUC values by category, and `mean_curve` to the image file at `path`."""
    figure = Figure((6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for category, curve in curves.items():
        axes.plot(RATING_COUNTS, curve, linewidth=1, label=category)
    axes.plot(RATING_COUNTS, mean_curve, "o-", color="black", label="mean")
    axes.set(
        xlabel="ratings, half positive and half negative", ylabel="AUC", xticks=RATING_COUNTS, ylim=(0.6, 1)
    )
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def create_large_profile(stories):
    """Return a saved profile with `LARGE_PROFILE_RATING_COUNT` ratings of `stories`."""
    profile = nutgraf.Profile(["solar power", "football", "Norway"], mute=["celebrity gossip"])
    liked_category = stories[0]["category"]
    for index in range(LARGE_PROFILE_RATING_COUNT):
        story = stories[index % len(stories)]
        # The index makes the text unique. A repeated text would replace its earlier rating.
        profile.rate(f"{story['text']} {index}", +1 if story["category"] == liked_category else -1)
    profile.save("benchmark")
    return profile


def print_relative_costs(texts, profile):
    """Print the relative CPU time of summarizing `texts` with interests, a query and `profile`."""
    options_by_name = {
        "two interests, seldom in the text": {"interests": "solar power, Norway"},
        "two interests, often in the text": {"interests": "police, family"},
        "a query": {"query": "What did officials say about the people who were hurt?"},
        f"a saved profile with {LARGE_PROFILE_RATING_COUNT:,} ratings": {"profile": profile},
    }
    functions = {"general": summarize_text} | {
        name: functools.partial(summarize_text, **options) for name, options in options_by_name.items()
    }
    long_texts = ["\n\n".join(group) for group in batched(texts, ARTICLES_PER_LONG_TEXT, strict=False)]
    measure_mean_seconds(functions, texts[:WARM_UP_ARTICLE_COUNT])  # The warm-up loads the models.
    timings = [measure_mean_seconds(functions, inputs) for inputs in (texts, long_texts)]
    print_header("preferences", "time relative to a general summary, one article", "ten articles joined")
    for name in options_by_name:
        print_row(name, *(f"{seconds[name] / seconds['general']:.2f}" for seconds in timings))


def main():
    """Print the Markdown tables, and draw the learning curves if the command line names a file."""
    corpora_directory = Path(sys.argv[1])
    articles = [record["text"] for record in read_records(corpora_directory / "cnndm/validation.jsonl.xz")]
    stories = read_records(corpora_directory / "agnews/validation.jsonl.xz")
    with tempfile.TemporaryDirectory() as state_directory:
        os.environ["NUTGRAF_HOME"] = state_directory
        print_compliance_rates(articles, random.Random(0))

        print_topic_rates(read_records(corpora_directory / "mind/validation.jsonl.xz"))
        users, clicked_records = (
            read_records(corpora_directory / f"mind-readers/{name}.jsonl.xz")
            for name in ("validation", "articles")
        )
        print(
            f"\nThe AUC of real clicks is {measure_click_auc(users, clicked_records, random.Random(0)):.3f}."
        )

        curves = measure_learning_curves(stories, random.Random(0))
        mean_curve = np.mean(list(curves.values()), axis=0)
        print_header("ratings", *RATING_COUNTS)
        print_row("AUC", *(f"{auc:.3f}" for auc in mean_curve))
        if len(sys.argv) > 2:
            draw_learning_curves(sys.argv[2], curves, mean_curve)

        print_relative_costs(articles[::TIMED_ARTICLE_STRIDE], create_large_profile(stories))


if __name__ == "__main__":
    main()
