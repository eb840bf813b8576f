"""The distinction between live counters and claims."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nutgraf import Document
from nutgraf.digest.claims import Claims, is_reparsed_text

COUNTER_TEMPLATES = [
    "Points: {}",
    "Points: {0} # Comments: {0}",
    "{} comments",
    "Read the thread {} replies",
    "Comments ({})",
    "[{} comments]",
    "{0} views · {0}.5K likes · {0} shares",
    "Votes: {0}, Views: {0},000",
    "{0} votes and {0} comments",
    "{} upvotes.",
    "{} hours ago",
    "Posted by ada {} minutes ago",
    "{0} points by ada {0}h ago | hide | {0} comments",
    "Ferries - {0} points - {0} comments",
    "{} days ago — The ferry is back.",
]


def compute_signature(text):
    """Return the signature of an untitled item with `text`."""
    return Claims("", text).signature


@given(st.sampled_from(COUNTER_TEMPLATES), st.integers(0, 999), st.sampled_from([" ", "\n\n", " | "]))
def test_signature_ignores_live_counter(template, count, separator):
    assert (
        compute_signature(f"The 12 wells are not safe.{separator}{template.format(count)}") == "12 not safe"
    )


@pytest.mark.parametrize("counter", ["No comments", "One comment", "1 comment", "an hour ago", "just now"])
def test_signature_ignores_counter_in_singular_or_words(counter):
    assert compute_signature(f"12 wells are open. {counter}") == "12"


@pytest.mark.parametrize(
    "template",
    [
        "The motion passed with {} votes.",
        "{} votes were not counted.",
        "Smith ({} votes) beat Jones.",
        "Smith beat Jones ({} votes).",
        "Smith - {} votes",
        "He had rebounds, assists, {} points.",
        "Index falls {} points",
        "The regulator received {} comments.",
        "The video has {} views.",
        "{} years ago, the bridge fell.",
        "The fire started {} hours ago.",
        "Deaths: {}",
    ],
)
def test_signature_includes_number_in_prose(template):
    assert compute_signature(template.format(52)) != compute_signature(template.format(25))


@pytest.mark.parametrize(
    "text, expected",
    [
        ("The well is safe.\n\nSubscribe for 5 euros.", True),
        ("The well is not safe.", False),
        ("The well is safe.\n\nCorrection: it is closed.", False),
        ("The well is safe.\n\nUpdate: it closes in 2 days.", False),
    ],
)
def test_is_reparsed_text_accepts_additions_but_no_correction(text, expected):
    assert is_reparsed_text(Document(text), "The well is safe.") == expected
