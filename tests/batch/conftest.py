"""A batch that runs long enough to be interrupted, and its expected output."""

import pytest

import nutgraf
from tests.helpers.data import generate_sentences

LARGE_INPUT_ROW_COUNT = 2400


@pytest.fixture(scope="session")
def large_input():
    """Rows with an `id` and a `text` of six sentences."""
    return [
        {"id": index, "text": " ".join(generate_sentences(6, seed=index))}
        for index in range(LARGE_INPUT_ROW_COUNT)
    ]


@pytest.fixture(scope="session")
def expected_large_output(large_input):
    """The rows of `large_input` with one-sentence summaries."""
    summaries = nutgraf.summarize_many([row["text"] for row in large_input], sentences=1)
    return [row | {"summary": summary.text} for row, summary in zip(large_input, summaries, strict=True)]
