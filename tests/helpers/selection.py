"""Synthetic documents and a recording `ObjectiveBuilder`, for the tests of sentence selection."""

import numpy as np

from nutgraf.selection.objective import Objective
from nutgraf.text.analysis import analyze_sentences
from tests.helpers.data import generate_sentences


def build_document(lengths):
    """Return a document whose sentences have the token counts `lengths`, and in which no token repeats."""
    sentences = [
        " ".join(f"s{index}t{token}" for token in range(length)) for index, length in enumerate(lengths)
    ]
    return analyze_sentences(sentences, "en")


class RecordingBuilder:
    """An `ObjectiveBuilder` with a `unary` value for each sentence. It records its last call's arguments."""

    def __init__(self, unary, is_linear=False):
        self.unary = np.array(unary, float)
        self.is_linear = is_linear
        self.candidates = self.max_count = None

    def build_objective(self, candidates, limits, max_count):
        self.candidates, self.max_count = candidates, max_count
        return Objective(np.ones(len(candidates)), self.unary[candidates])


def generate_chapters(*headings):
    """Return a long Markdown document, with 300 synthetic sentences under each of `headings`."""
    return "\n\n".join(
        f"# {heading}\n\n{' '.join(generate_sentences(300, seed))}" for seed, heading in enumerate(headings)
    )
