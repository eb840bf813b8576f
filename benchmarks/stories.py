"""Measure the CPU time of searching and listing stored stories, including their conversion to JSON.

Usage: stories.py STORY_COUNT DATA...

The store is measured at a tenth of STORY_COUNT, and then full. The articles of DATA are repeated as needed.
"""

import timing  # noqa: F401 (limits the libraries to one thread)  # isort: skip

import functools
import itertools
import json
import os
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

from harness import print_header, print_row
from inputs import iterate_articles

import nutgraf
from nutgraf.digest import Digest, Story, archive, list_days, list_stories, mark_shown
from nutgraf.digest.stored_rendering import serialize_page
from nutgraf.digest.story import SECONDS_PER_DAY, Item
from nutgraf.storage.stories import open_story_store

DAY_COUNT = 80
STORIES_PER_DIGEST = 25
REPETITION_COUNT = 5
COMMON_WORDS = "the of and to in that was for said with have from this they were been their there when would"
OPTIONS_BY_CASE = {
    "rare word": {"query": "turbine"},
    "absent word": {"query": "zyzzyva"},
    "common word": {"query": "the"},
    "common prefix": {"query": "cont"},
    "three words": {"query": "police said year"},
    "six common prefixes": {"query": "that said with have from cont"},
    "20 common words": {"query": COMMON_WORDS},
    "absent phrase of common words": {"query": '"the of the and"'},
    "common word, no saved match": {"query": "the", "state": "saved"},
    "common word, on the oldest day": {"query": "the", "day": date.today() - timedelta(DAY_COUNT - 1)},
    "no query": {},
}


def build_story(text):
    """Return a story of `text`, whose title is its first words."""
    item = Item("", " ".join(text.split()[:8]), nutgraf.Document(text), feed_title="Feed")
    summary = nutgraf.summarize(item.document, words=60)
    return Story((item,), item.title, summary, "", 0, None, (item,), item.document, ())


def iterate_stories(data_paths):
    """Yield stories with distinct ids endlessly, from the articles in `data_paths`."""
    for index, story in enumerate(itertools.cycle(map(build_story, iterate_articles(*data_paths)))):
        items = (replace(story.item, id=f"{index:08x}"),)
        yield replace(story, items=items, reports=items)


def store_stories(stories, indices, total_count):
    """Store one of `stories` for each of `indices`, so that `total_count` span `DAY_COUNT` days."""
    start_time = time.time() - DAY_COUNT * SECONDS_PER_DAY
    for batch in itertools.batched(indices, 40 * STORIES_PER_DIGEST, strict=False):
        with open_story_store().begin_write():
            for index in batch:
                fraction = (index - index % STORIES_PER_DIGEST) / total_count
                archive.store_story(None, next(stories), start_time + fraction * DAY_COUNT * SECONDS_PER_DAY)


def run_search(**options):
    """Return the JSON of the first page of the stories that match `options`."""
    return json.dumps(serialize_page(list_stories(**options)))


def measure_milliseconds(function):
    """Return the median CPU time of `function`."""
    durations = []
    for _ in range(REPETITION_COUNT):
        start_time = time.process_time()
        function()
        durations.append(time.process_time() - start_time)
    return 1000 * statistics.median(durations)


def measure_store(stories):
    """Return the cells of one column, by row name. `stories` supplies those of new digests."""
    functions = {name: functools.partial(run_search, **options) for name, options in OPTIONS_BY_CASE.items()}
    functions["list the days"] = list_days
    batches = iter([tuple(itertools.islice(stories, 12)) for _ in range(REPETITION_COUNT)])
    functions["mark 12 stories as shown"] = lambda: mark_shown(
        Digest(next(batches), None, time.time(), 0, 0, (), has_failed=False)
    )
    cells = {name: f"{measure_milliseconds(function):.0f} ms" for name, function in functions.items()}
    return cells | {"file size": f"{Path(open_story_store().path).stat().st_size / 1e6:,.0f} MB"}


def main():
    """Print a Markdown table with one row for each case, and one column for each story count."""
    total_count = int(sys.argv[1])
    archive.MAX_STORY_COUNT = max(archive.MAX_STORY_COUNT, total_count)
    stories, story_counts = iterate_stories(map(Path, sys.argv[2:])), (total_count // 10, total_count)
    columns = []
    with tempfile.TemporaryDirectory() as state_directory:
        os.environ["NUTGRAF_HOME"] = state_directory
        for start, end in itertools.pairwise((0, *story_counts)):
            store_stories(stories, range(start, end), total_count)
            columns.append(measure_store(stories))
    print_header("case", *[f"{story_count:,} stories" for story_count in story_counts])
    for name in columns[0]:
        print_row(name, *[column[name] for column in columns])


if __name__ == "__main__":
    main()
