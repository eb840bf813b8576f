"""The input data of the benchmarks: corpus rows, and documents of a specified length."""

import json
import lzma
import re
from itertools import islice
from pathlib import Path

from nutgraf.datasets import Columns, read_rows

INTERESTS = ["police", "health care"]
NON_ENGLISH_TEXT = "Der Hafen ist wieder offen."  # In a warm-up, this loads the language detector.


def iterate_rows(*paths):
    """Return an iterator over the rows of the data files at `paths`."""
    return read_rows(map(Path, paths), Columns())


def iterate_articles(*paths):
    """Return an iterator over the texts of the data files at `paths`."""
    return (row.source for row in iterate_rows(*paths))


def read_records(path):
    """Return the objects of the xz-compressed JSONL file at `path`, with all of their columns."""
    with lzma.open(path) as lines:
        return list(map(json.loads, lines))


def write_records(path, records):
    """Write the dicts `records` to the JSONL file at `path`."""
    path.write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")


def build_document(articles, word_count):
    """Return a text of `word_count` words, made by joining the next items of the iterator `articles`."""
    parts, total_word_count = [], 0
    while total_word_count < word_count:
        parts.append(next(articles))
        total_word_count += len(parts[-1].split())
    text = "\n\n".join(parts)
    last_word = next(islice(re.finditer(r"\S+", text), word_count - 1, None))
    return text[: last_word.end()]
