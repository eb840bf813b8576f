"""Tests of when a document's own title is its headline."""

import pytest

from nutgraf import Document, headline

TEXT = "The island's new ferry made its first crossing on Monday. Bakers on the island raised their prices."
BOOK = "Permission is granted to copy this book. " + "The keeper climbed the stairs and lit the lamp. " * 400


@pytest.mark.parametrize(
    "title, expected",
    [
        ("Ferry finally sails to the island", "Ferry finally sails to the island"),
        ("Ferry finally sails to the island | Harbour Post", "Ferry finally sails to the island"),
        ("Re: Fwd: Ferry finally  sails", "Ferry finally sails"),
    ],
)
def test_headline_uses_informative_title(title, expected):
    assert headline(Document(TEXT, title)) == expected


@pytest.mark.parametrize(
    "title",
    ["Untitled document 3", "ferry-news-final.docx", "Ferry", "The Harbour Post Online", "Ferry sails " * 9],
)
def test_headline_ignores_uninformative_or_long_title(title):
    assert headline(Document(TEXT, title)) == headline(TEXT)


def test_headline_uses_first_line_of_plain_text_only_if_text_repeats_it():
    assert headline(f"A Ferry for the Island\n\n{TEXT}") == "A Ferry for the Island"
    assert "Subscribe" not in headline(f"Subscribe to our newsletter today\n\n{TEXT}")


@pytest.mark.parametrize("title", ["Northlight", "Northlight: " + "Being a True Account of a Winter " * 3])
def test_headline_of_book_is_its_title(title):
    assert headline(Document(BOOK, title)) == "Northlight"


def test_headline_replaces_title_only_for_another_angle():
    document = Document(TEXT, "Ferry finally sails to the island")
    assert headline(document, interests="ferry") == headline(document, interests="chess") == document.title
    assert headline(document, interests="bakers") == headline(document, mute="ferry") != document.title
    assert "Bakers" in headline(document, interests="bakers")
