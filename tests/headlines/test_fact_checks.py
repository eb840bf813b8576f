"""A fact check is never headed by its false claim."""

import pytest

from nutgraf import Document, headline

CLAIM = "The harbour master sold the lighthouse."
ORIGIN = "The land registry shows that the town still owns the lighthouse."


@pytest.mark.parametrize(
    "text",
    [
        f"Claim: {CLAIM}\n\nVerdict: False\n\n{ORIGIN}",
        f"# Claim\n\n{CLAIM}\n\n# Rating\n\nFalse\n\n# Origin\n\n{ORIGIN}",
        f"MYTH: {CLAIM}\n\nFACT: {ORIGIN}",
        f"{CLAIM} That is false. {ORIGIN}",
        f"{CLAIM} {ORIGIN} We rate this claim False.",
    ],
)
@pytest.mark.parametrize("title", [None, "Harbour master sold the lighthouse"])
def test_headline_labels_refuted_claim(text, title):
    assert headline(Document(text, title)) == "False: Harbour master sold lighthouse"
    assert headline(text, interests="master").startswith("False: ")


@pytest.mark.parametrize(
    "title", ["Did the harbour master sell the lighthouse?", "No, the lighthouse was not sold"]
)
def test_headline_keeps_fact_check_title_that_asserts_no_claim(title):
    assert headline(Document(f"Claim: {CLAIM}\n\nVerdict: False\n\n{ORIGIN}", title)) == title


def test_headline_does_not_label_confirmed_claim():
    assert "False:" not in headline(f"Claim: {CLAIM}\n\nVerdict: True\n\nA false rumour had it otherwise.")
