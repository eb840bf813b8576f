"""Measure a digest's CPU time relative to parsing alone, and the accuracy of its deduplication.

Usage: digest.py DATA...
       digest.py --balance MIND_DATA

The second form measures how a digest is shared among the interests of simulated users.
"""

import timing  # noqa: F401 (limits the libraries to one thread)  # isort: skip

import functools
import html
import io
import itertools
import json
import os
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import feedparser
from harness import print_header, print_row
from inputs import iterate_articles, read_records

import nutgraf
from nutgraf.digest import make_digest, mark_shown, rate_story
from nutgraf.digest.claims import Claims
from nutgraf.digest.deduplication import group_duplicates
from nutgraf.digest.rendering import RENDERERS
from nutgraf.digest.sources.fetching import fetch_sources
from nutgraf.digest.sources.listing import Source, read_listing
from nutgraf.readers.formats import Content

FEED_COUNT = 100
ITEM_COUNT = 2000
DUPLICATE_COUNT = 500
EDIT_PROBABILITY = 0.1  # per word
TITLE_WORD_COUNT = 7
MIN_DUPLICATE_ROUGE1 = 0.7  # Two corpus rows with a lower score are distinct stories.
REPETITION_COUNT = 3

USER_COUNT = 20
STORY_COUNTS = (40, 15, 5)  # for a user's three interests
OTHER_STORY_COUNT = 60
SUBCATEGORY_BY_INTEREST = {
    "baseball": "baseball_mlb",
    "basketball": "basketball_nba",
    "crime": "newscrime",
    "golf": "golf",
    "music": "musicnews",
    "politics": "newspolitics",
    "recipes": "recipes",
    "weather": "weathertopstories",
}


@functools.cache
def is_claim_word(word):
    """Return whether `word` contains a negation or a number."""
    return bool(Claims("", word).signature)


def edit_text(text, generator):
    """Return `text` with random words deleted or replaced, and possibly truncated or with a dateline.

    Negations and numbers are neither deleted nor inserted, because that would make the result a correction.
    `generator` is the random number generator.
    """
    words = text.split(" ")
    replacements = [word for word in words if not is_claim_word(word)]
    edited_words = [
        word
        if is_claim_word(word) or generator.random() > EDIT_PROBABILITY
        else generator.choice(["", generator.choice(replacements)])
        for word in words
    ]
    word_count = round(len(edited_words) * generator.choice([1, 1, 0.8]))
    return generator.choice(["", "LONDON (Wire) - "]) + " ".join(edited_words[:word_count])


def write_feeds(texts, output_directory, scale):
    """Write RSS files that hold stories and edited duplicates of them.

    Args:
        texts: The stories. An item's title is its last words, and its category is its index in `texts`.
        output_directory: The directory for the files.
        scale: The multiplier for the feed, item and duplicate counts.

    Returns:
        The paths of the files.
    """
    generator = random.Random(0)
    original_count = (ITEM_COUNT - DUPLICATE_COUNT) * scale
    feeds = [[] for _ in range(FEED_COUNT * scale)]
    for item_index in range(ITEM_COUNT * scale):
        is_original = item_index < original_count
        story_index = item_index if is_original else generator.randrange(original_count)
        text = texts[story_index] if is_original else edit_text(texts[story_index], generator)
        body = "".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in text.split("\n\n"))
        title = html.escape(" ".join(text.split()[-TITLE_WORD_COUNT:]))
        # A duplicate goes into any feed except that of its original.
        original_feed = feeds[story_index % len(feeds)]
        eligible_feeds = [feed for feed in feeds if (feed is original_feed) == is_original]
        generator.choice(eligible_feeds).append(
            f"<item><title>{title}</title><category>{story_index}</category><guid>urn:{item_index}</guid>"
            f"<description>{html.escape(body)}</description></item>"
        )
    paths = [Path(output_directory, f"{feed_index}.xml") for feed_index in range(len(feeds))]
    for path, items in zip(paths, feeds, strict=True):
        path.write_text(
            f"<rss version='2.0'><channel><title>{path.stem}</title>{''.join(items)}</channel></rss>", "utf-8"
        )
    return paths


def parse_with_feedparser(paths):
    """Parse the feeds at `paths` with feedparser, and extract each entry's text with `nutgraf.read`."""
    for path in paths:
        feed = feedparser.parse(
            io.BytesIO(path.read_bytes()), sanitize_html=False, resolve_relative_uris=False
        )
        for entry in feed.entries:
            nutgraf.read(entry.summary.encode(), format="html")


def parse_with_read_listing(paths):
    """Parse the feeds at `paths` as the digest does. This is faster: it skips main content detection."""
    for path in paths:
        read_listing(Content(path.read_bytes()), str(path))


def run_digest(paths):
    """Make, render and record a personalized digest of the feeds at `paths`, with an empty cache."""
    with tempfile.TemporaryDirectory() as state_directory:
        os.environ["NUTGRAF_HOME"] = state_directory
        profile = nutgraf.Profile("space, football, interest rates, medicine", mute="celebrity")
        profile.rate("The probe reached orbit around the planet.", 1)
        digest = make_digest(paths, profile=profile, minutes=10)
        RENDERERS["html"](digest)
        mark_shown(digest)


def evaluate_deduplication(paths, texts, state_directory):
    """Measure how accurately the items of feeds are grouped.

    Args:
        paths: The result of `write_feeds`.
        texts: The stories that were passed to `write_feeds`.
        state_directory: The directory for the story store.

    Returns:
        The fraction of duplicates grouped with their original, the fraction of stories grouped with another
        story, and the fraction of stories grouped with a story that has a dissimilar text.
    """
    os.environ["NUTGRAF_HOME"] = state_directory
    make_digest(paths)
    items = fetch_sources([Source.from_user_input(str(path)) for path in paths], None).items
    story_index_groups = [
        sorted({int(items[index].category) for index in group}) for group in group_duplicates(items)
    ]
    story_count = len({item.category for item in items})
    merged_pairs = [
        (texts[group[0]], texts[story_index]) for group in story_index_groups for story_index in group[1:]
    ]
    false_merge_count = sum(nutgraf.rouge(*pair)["rouge1"].f < MIN_DUPLICATE_ROUGE1 for pair in merged_pairs)
    missed_count = sum(map(len, story_index_groups)) - story_count
    recall = 1 - missed_count / (len(items) - story_count)
    return recall, len(merged_pairs) / story_count, false_merge_count / story_count


def simulate_user(records, generator, directory):
    """Return the stories for each of three random interests in a digest, before and after one rating.

    Args:
        records: MIND's rows. Their subcategories are the labels, which the feeds do not contain.
        generator: The random number generator.
        directory: The directory for the feeds and the story store.

    Returns:
        For each of the two digests, the index of each story's interest, or None.
    """
    os.environ["NUTGRAF_HOME"] = directory
    interests = generator.sample(sorted(SUBCATEGORY_BY_INTEREST), len(STORY_COUNTS))
    subcategories = [SUBCATEGORY_BY_INTEREST[interest] for interest in interests]
    rows = generator.sample(
        [row for row in records if row["subcategory"] not in subcategories], OTHER_STORY_COUNT
    )
    for subcategory, story_count in zip(subcategories, STORY_COUNTS, strict=True):
        matching_rows = [row for row in records if row["subcategory"] == subcategory]
        rows += generator.sample(matching_rows, min(story_count, len(matching_rows)))
    generator.shuffle(rows)
    items = [{"id": row["id"], "title": row["title"], "content_text": row["text"]} for row in rows]
    path = Path(directory, "feed.json")
    path.write_text(json.dumps({"title": "Feed", "items": items}), "utf-8")
    indices_by_text = {
        " ".join(row["text"].split()): subcategories.index(row["subcategory"])
        for row in rows
        if row["subcategory"] in subcategories
    }
    profile = nutgraf.Profile(interests)
    digests = [make_digest([path], profile=profile)]
    rate_story(profile, generator.choice(digests[0].stories[:6]).item.id, generator.choice([1, -1]))
    digests.append(make_digest([path], profile=profile))
    return [[indices_by_text.get(story.item.document.text) for story in digest.stories] for digest in digests]


def print_balance(data_path):
    """Print how the digests of simulated users are shared among their interests, for MIND's `data_path`."""
    records, generator, results = read_records(data_path), random.Random(0), []
    for _ in range(USER_COUNT):
        with tempfile.TemporaryDirectory() as directory:
            results.append(simulate_user(records, generator, directory))
    print_header("digest", "all interests in the first six", "largest share of the first twelve")
    for name, digests in zip(("no rating", "one rating"), zip(*results, strict=True), strict=True):
        complete_count = sum(len(set(indices[:6]) - {None}) == len(STORY_COUNTS) for indices in digests)
        counts = [Counter(index for index in indices[:12] if index is not None) for indices in digests]
        largest_share = sum(max(count.values(), default=0) for count in counts) / (12 * USER_COUNT)
        print_row(name, f"{complete_count} of {USER_COUNT}", f"{largest_share:.0%}")


def measure_cpu_seconds(function, paths):
    """Return the CPU time of `function(paths)`."""
    start_time = time.process_time()
    function(paths)
    return time.process_time() - start_time


def main():
    """Print a Markdown table with one row for each data file on the command line."""
    if sys.argv[1:2] == ["--balance"]:
        print_balance(sys.argv[2])
        return
    scale = int(os.environ.get("SCALE", "1"))
    print_header(
        "corpus",
        "digest time",
        "time relative to feedparser and read",
        "time relative to read_listing",
        "duplicate recall",
        "merged stories",
        "false merges",
    )
    for data_path in map(Path, sys.argv[1:]):
        texts = list(itertools.islice(iterate_articles(data_path), ITEM_COUNT * scale))
        with tempfile.TemporaryDirectory() as directory:
            paths = write_feeds(texts, directory, scale)
            fractions = evaluate_deduplication(paths, texts, directory)
            functions = (run_digest, parse_with_feedparser, parse_with_read_listing)
            timings = [
                [measure_cpu_seconds(function, paths) for function in functions]
                for _ in range(REPETITION_COUNT)
            ]
        digest_seconds, *baseline_seconds = map(min, zip(*timings, strict=True))
        cells = [data_path.parent.name, f"{digest_seconds:.2f} s"]
        cells += [f"{digest_seconds / seconds:.2f}" for seconds in baseline_seconds]
        cells += [f"{fraction:.1%}" for fraction in fractions]
        print_row(*cells)


if __name__ == "__main__":
    main()
