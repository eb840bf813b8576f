"""Tests of the parsing of interests and queries."""

import pytest

import nutgraf
from nutgraf.profiles.interests import MAX_INTEREST_COUNT, extract_query_terms, parse_interests


@pytest.mark.parametrize("interests", ["PUFFIN", ["PUFFIN"], {"PUFFIN": 0.5}, " PUFFIN ,, puffin"])
def test_interests_accept_any_form_and_case(article, interests):
    (sentence,) = nutgraf.summarize(article, interests=interests, sentences=1).sentences
    assert sentence.matched == ("PUFFIN",)
    assert "puffins" in sentence.text


def test_interests_reject_long_digit_run():
    with pytest.raises(nutgraf.OptionError, match="300 characters"):
        nutgraf.summarize("Text.", interests="a=" + "1" * 1_000_000 + "x")


@pytest.mark.parametrize(
    "query, language, expected",
    [
        ("Please explain the US ferry subsidy", "en", ["US", "ferry", "subsidy"]),
        ("图书馆，Python讲座", "zh", ["Python", "图书", "书馆", "讲座"]),
        ("猫", "zh", ["猫"]),
        ("?", "en", []),
    ],
)
def test_extract_query_terms_returns_content_words_and_bigrams(query, language, expected):
    assert extract_query_terms(query, language) == expected


def test_parse_interests_counts_only_distinct_items_against_limit():
    interests = ", ".join(f"topic{index}" for index in range(MAX_INTEREST_COUNT))
    assert len(parse_interests(f"{interests}, TOPIC0,")) == MAX_INTEREST_COUNT
    with pytest.raises(nutgraf.OptionError, match="remove the items from 'extra' on"):
        parse_interests(f"{interests}, extra")
