"""Seeded synthetic sentences and training rows."""

import json
import random
from itertools import product
from pathlib import Path

_WORDS = list(map("".join, product(("bra", "mo", "ti", "kel", "su", "dor"), "lmnrst", ("an", "ick", "ow"))))


def write_rows(path, rows):
    """Write `rows` to `path` as JSONL and return `path`."""
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return path


def generate_sentences(count, seed=0):
    """Return `count` distinct sentences of pseudo-words, generated from `seed`."""
    generator = random.Random(seed)
    return [
        f"The {' '.join(generator.sample(_WORDS, generator.randint(6, 14)))} is with that."
        for _ in range(count)
    ]


def build_toy_row(seed):
    """Return a row, generated from `seed`, whose summary is its only sentence that contains "verdict"."""
    sentences = generate_sentences(8, seed)
    index = random.Random(seed).randrange(8)
    sentences[index] = sentences[index].replace("The", "The verdict")
    return {"text": " ".join(sentences), "summary": sentences[index]}
