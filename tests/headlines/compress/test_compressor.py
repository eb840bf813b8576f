"""Tests of compression in both styles."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nutgraf import OptionError, compress_sentence, headline
from tests.helpers.headlines import split_lowercase_words
from tests.helpers.strategies import TEXTS
from tests.helpers.web import NEWS

SENTENCE = (
    "The council of Tornby, a small town on the west coast, has approved a new ferry terminal on Monday."
)


@given(st.sampled_from(list(NEWS.values())), st.integers(40, 150))
def test_headline_is_subsequence_ending_in_content_word(text, max_chars):
    result = split_lowercase_words(headline(text, chars=max_chars))
    remaining_source_words = iter(split_lowercase_words(text))
    assert all(word in remaining_source_words for word in result)
    assert result[-1] not in "a an and at by for has in its of on that the their to was with".split()


def test_compress_sentence_keeps_articles_that_headline_deletes():
    assert compress_sentence(SENTENCE, chars=60) == "The council of Tornby has approved a new ferry terminal."
    result = headline(SENTENCE, chars=45)
    assert (
        result.startswith("Council of Tornby approved ")
        and result.endswith(" terminal")
        and " a " not in result
    )


def test_compress_sentence_returns_sentence_that_fits_on_one_line():
    assert compress_sentence(SENTENCE.replace(" has ", "\n has "), chars=len(SENTENCE)) == SENTENCE


@given(TEXTS, st.integers(1, 200))
def test_compress_sentence_returns_one_line_within_limit(text, max_chars):
    result = compress_sentence(text, chars=max_chars)
    assert len(result) <= max_chars and "\n" not in result
    assert bool(result) == bool(text.strip())


@pytest.mark.parametrize(
    "sentence, options, message",
    [
        (["One."], {}, "must be a string"),
        ("One.", {"chars": 0}, "chars must be"),
        ("One.", {"words": 3}, "unknown option"),
    ],
)
def test_compress_sentence_rejects_invalid_arguments(sentence, options, message):
    with pytest.raises(OptionError, match=message):
        compress_sentence(sentence, **options)


@pytest.mark.parametrize(
    "text, max_chars, expected",
    [
        (
            "Die Fähre fährt ab Montag wieder täglich, nachdem der Hafen ausgebaggert wurde.",
            60,
            "Die Fähre fährt ab Montag wieder täglich…",
        ),
        ("Die Fähre fährt ab Montag wieder täglich.", 60, "Die Fähre fährt ab Montag wieder täglich"),
        (
            "Le nouveau bac relie depuis lundi les deux rives de la rivière.",
            54,
            "Le nouveau bac relie depuis lundi les deux rives…",
        ),
        ("渡轮从星期一起恢复每天运营，港口的疏浚工程已经全部完成。", 20, "渡轮从星期一起恢复每天运营…"),
        ("La tormenta causó daños por 2 500 000 euros.", 34, "La tormenta causó daños…"),
    ],
)
def test_headline_cuts_other_languages_at_clause_or_word(text, max_chars, expected):
    assert headline(text, chars=max_chars) == expected
