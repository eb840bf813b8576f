"""ROUGE scores."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nutgraf
from nutgraf.evaluation.rouge import compute_limited_recall
from tests.helpers.rouge import REFERENCE_SCORER

TOKENS = "the The a boat boats sailing sailed dying skies news it's U.S. 3.5 well-known a_b , ...".split()
ENGLISH_TEXTS = st.lists(st.sampled_from([*TOKENS, "\n", "\n"]), max_size=90).map(" ".join)


def assert_matches_rouge_score(summary, reference):
    """Assert that every metric of `summary` against `reference` equals the rouge-score package's."""
    result = nutgraf.rouge(summary, reference)
    for metric, expected in REFERENCE_SCORER.score(reference, summary).items():
        assert result[metric] == pytest.approx(tuple(expected), abs=1e-12)


@given(ENGLISH_TEXTS, ENGLISH_TEXTS)
def test_rouge_matches_rouge_score_on_english(summary, reference):
    assert_matches_rouge_score(summary, reference)


def test_rouge_matches_rouge_score_on_accents_and_curly_quotes():
    assert_matches_rouge_score(
        "The café that Müller’s son has run is closed.", "Müller said that the cafe was £5 short."
    )


def test_rouge_averages_over_references():
    assert nutgraf.rouge("red boat", ["red boat", "blue car"])["rouge1"] == (0.5, 0.5, 0.5)


@pytest.mark.parametrize(
    "summary, reference, expected_f",
    [
        ("渡轮恢复", "渡轮停运", 0.5),
        ("το πλοίο φεύγει αύριο", "ΤΟ πλοίο ήρθε χθες", 0.5),
        ("पुल खुल गया", "पुल टूट गया", 2 / 3),
        ("Le marché a fermé très tôt", "Le marché a ouvert très tard", 2 / 3),
    ],
)
def test_rouge_keeps_non_ascii_words(summary, reference, expected_f):
    assert nutgraf.rouge(summary, [reference])["rouge1"].f == pytest.approx(expected_f)


@pytest.mark.parametrize("references", [[], None, [None]])
def test_rouge_rejects_missing_references(references):
    with pytest.raises(nutgraf.OptionError, match=re.escape(f"not {references!r}")):
        nutgraf.rouge("A summary.", references)


def test_compute_limited_recall_truncates_both_texts_by_bytes():
    assert compute_limited_recall("aa bb\ncc dd", ["cc aa xx dd"], 8)["rouge1"] == pytest.approx(2 / 3)
    assert compute_limited_recall("один два три", ["два один три"], 16)["rouge1"] == 1
