"""Tests of how interests, queries, mutes and focus change a summary."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nutgraf

PHRASES = st.text(max_size=20) | st.sampled_from(
    ["wind", "Norway", "solar power", "the", "AI", "U.S.", "東京"]
)


@pytest.mark.parametrize("method", ["nutgraf", "lead"])
def test_summarize_covers_every_interest(article, method):
    summary = nutgraf.summarize(article, interests="solar power, Norway", words=60, method=method)
    assert {name for sentence in summary.sentences for name in sentence.matched} == {"solar power", "Norway"}


def test_summarize_prefers_interest_with_higher_weight(article):
    assert "sauna" in nutgraf.summarize(article, interests={"sauna": 5, "puffins": 1}, sentences=1).text
    assert "puffins" in nutgraf.summarize(article, interests={"sauna": 1, "puffins": 5}, sentences=1).text


def test_summarize_ignores_unrelated_interests(article):
    assert nutgraf.summarize(article, interests="opera, chess").text == nutgraf.summarize(article).text


def test_summarize_covers_any_name_in_article(article):
    for name in "Maren Oddvik", "Norway", "July", "Skarn", "Oddvik":
        assert name in nutgraf.summarize(article, interests=name, sentences=3).text


def test_summarize_excludes_title_that_matches_interest(article):
    summary = nutgraf.summarize(article, interests="Norway, batteries", sentences=2)
    assert all(sentence.text.endswith(".") for sentence in summary.sentences)


@pytest.mark.parametrize(
    "query, expected_answer",
    [
        ("Why, after all, did birdwatchers object?", "colony of puffins"),
        ("How much did it cost?", "41 million"),
        ("Who paid for it?", "regional council"),
    ],
)
def test_query_selects_sentence_with_answer(article, query, expected_answer):
    (sentence,) = nutgraf.summarize(article, query=query, sentences=1).sentences
    assert expected_answer in sentence.text
    assert {reason.origin for reason in sentence.reasons} == {"query"}


def test_focus_ranges_from_general_summary_to_matches_only(article):
    general_summary, personalized_summary = (
        nutgraf.summarize(article, interests="diesel, sauna", focus=focus, sentences=3) for focus in (0, 1)
    )
    assert general_summary.text == nutgraf.summarize(article, sentences=3).text
    assert all(sentence.matched for sentence in personalized_summary.sentences)
    assert "sauna" in personalized_summary.text and "sauna" not in general_summary.text


def test_focus_maximum_fills_remaining_budget_by_salience(article):
    general_summary, personalized_summary = (
        nutgraf.summarize(article, interests="puffins", focus=focus, sentences=3) for focus in (0, 1)
    )
    assert (
        "puffins" in personalized_summary.text
        and personalized_summary.sentences[0].text == general_summary.sentences[0].text
    )


@pytest.mark.parametrize("method", ["nutgraf", "lead"])
@pytest.mark.parametrize("budget", [{}, {"sentences": 5}, {"words": 150}, {"chars": 90}])
def test_mute_excludes_matching_sentences(article, method, budget):
    summary = nutgraf.summarize(article, mute="generator", interests="diesel", method=method, **budget)
    assert summary.text and "generator" not in summary.text


def test_mute_of_all_sentences_still_returns_summary():
    assert nutgraf.summarize("The ferry is late.", mute="ferry").text == "The ferry is late."


@pytest.mark.parametrize(
    "options, message_part",
    [
        ({"focus": 2}, "focus must be"),
        ({"focus": float("nan")}, "focus must be"),
        ({"interests": {"wind": -1}}, "weight of 'wind'"),
        ({"interests": [3]}, "words or phrases"),
        ({"mute": 3}, "mute must be"),
        ({"query": ["why"]}, "query must be"),
        ({"query": "why " * 2000}, "5,000"),
        ({"interests": [f"word{index}" for index in range(1001)]}, "1,000"),
        ({"profile": 3}, "profile must be"),
    ],
)
def test_summarize_names_invalid_option(article, options, message_part):
    with pytest.raises(nutgraf.OptionError, match=re.escape(message_part)):
        nutgraf.summarize(article, **options)


@given(
    st.text(max_size=80),
    st.lists(PHRASES, max_size=4),
    st.lists(PHRASES, max_size=2),
    PHRASES,
    st.floats(0, 1),
)
def test_summarize_satisfies_budget_for_any_preferences(article, prefix, interests, mute, query, focus):
    text = f"{prefix} {article[:900]}"
    summary = nutgraf.summarize(text, words=40, interests=interests, mute=mute, query=query, focus=focus)
    assert 0 < len(summary.text.split()) <= 40
    for sentence in summary.sentences:
        assert 0 <= sentence.score <= 1
        spans = [span for reason in sentence.reasons for span in reason.spans]
        assert all(sentence.start <= start < end <= sentence.end for start, end in spans)
