"""Writes the compression corpus as training data for `nutgraf train compress`.

Usage: python scripts/make_headline_data.py CORPORA OUTPUT

Each row has a sentence, and its compression and its title as references.
"""

import json
import lzma
import re
import sys
from pathlib import Path

DETACHED_SYMBOL_SPACE_REGEX = re.compile(r"(?<=[$£€#]) (?=\d)| (?=%)")


def read_corpus(corpora_directory):
    """Yield the sentence, the compression and the title of each training row."""
    for path in sorted(corpora_directory.glob("compression/train-*.jsonl.xz")):
        with lzma.open(path, "rt", encoding="utf-8") as lines:
            for row in map(json.loads, lines):
                yield row["text"], DETACHED_SYMBOL_SPACE_REGEX.sub("", row["references"][0]), row["title"]


def write_data(corpora_directory, output_path):
    """Write the corpus to `output_path`, as JSON Lines."""
    with output_path.open("w", encoding="utf-8") as output:
        for sentence, *references in read_corpus(corpora_directory):
            print(json.dumps({"text": [sentence], "references": references}), file=output)


if __name__ == "__main__":
    write_data(*map(Path, sys.argv[1:]))
