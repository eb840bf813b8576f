"""Rebuild the pretrained topic model, which docs/model-card.md describes.

Usage: train_topics.py CORPORA
"""

import json
import lzma
import sys
from itertools import batched
from pathlib import Path

from nutgraf.text.topics import TOPICS_DIRECTORY
from nutgraf.training.topics import read_taxonomy, train_topic_model

SEED_DIRECTORY = Path(__file__).parent / "topic_seeds"
LEAD_WORD_COUNT = 250
PASSAGE_WORD_COUNT = 90
MAX_WEB_WORD_COUNT = 2000


def iterate_records(corpora_directory, pattern):
    """Yield the objects of the xz-compressed JSONL files in `corpora_directory` that match `pattern`."""
    for path in sorted(corpora_directory.glob(f"{pattern}.jsonl.xz")):
        with lzma.open(path) as lines:
            yield from map(json.loads, lines)


def truncate_words(text, word_count):
    """Return the first `word_count` words of `text`."""
    return " ".join(text.split(maxsplit=word_count)[:word_count])


def iterate_passages(corpora_directory):
    """Yield titles with their leads, and paragraphs, from the corpora in `corpora_directory`."""
    for record in iterate_records(corpora_directory, "compression/train-*"):
        yield f"{record['title']}\n\n{record['text']}"
    for record in iterate_records(corpora_directory, "cnndm/train-*"):
        yield f"{record['references'][0]}\n\n{truncate_words(record['text'], LEAD_WORD_COUNT)}"
    for name in ("squad", "qed", "scitldr"):
        for record in iterate_records(corpora_directory, f"{name}/train"):
            yield from (truncate_words(text, PASSAGE_WORD_COUNT) for text in record["text"].split("\n\n"))
    for record in iterate_records(corpora_directory, "webnews/validation"):
        words = record["text"].split()[:MAX_WEB_WORD_COUNT]
        yield from map(" ".join, batched(words, PASSAGE_WORD_COUNT, strict=False))


def main():
    """Train on the corpora on the command line, and overwrite `TOPICS_DIRECTORY`."""
    taxonomy = read_taxonomy(sorted(SEED_DIRECTORY.glob("*.toml")))
    train_topic_model(taxonomy, list(iterate_passages(Path(sys.argv[1]))), TOPICS_DIRECTORY)


if __name__ == "__main__":
    main()
