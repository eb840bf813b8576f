"""Detection of duplicate sentences. `build_sentence` converts each character to one word."""

import pytest

from nutgraf.kernels.selection import DISTINCT, EXACT, NEAR, RedundancyFilter
from nutgraf.text.analysis import analyze_sentences
from tests.helpers.selection import build_document


def build_sentence(characters):
    """Return a sentence that has each of `characters` as one word."""
    return " ".join(characters)


def find_duplicate_level(added_sentences, sentence, language="en"):
    """Return the lowest `max_level` at which a filter that holds `added_sentences` accepts `sentence`."""
    redundancy_filter = RedundancyFilter(analyze_sentences([*added_sentences, sentence], language))
    for index in range(len(added_sentences)):
        assert redundancy_filter.try_add(index, EXACT)
    return next(
        level for level in (DISTINCT, NEAR, EXACT) if redundancy_filter.try_add(len(added_sentences), level)
    )


def generate_distinct_sentences(count):
    """Return `count` sentences that share no word."""
    return build_document([4] * count).string.split("\n")


@pytest.mark.parametrize(
    "characters, other_characters, expected",
    [
        pytest.param("abc", "A,B,C!", EXACT, id="same words"),
        pytest.param("abcdef", "abcdefg", EXACT, id="copy of 6 words"),
        pytest.param("abcde", "abcdef", NEAR, id="copy of 5 words"),
        pytest.param("abcdefg", "xabcdefgyz", EXACT, id="copy is 70% of longer"),
        pytest.param("abcdefg", "wxabcdefgyz", NEAR, id="copy is 64% of longer"),
        pytest.param("abcdefg", "gfedcba", NEAR, id="other order"),
        pytest.param("abcdefghij", "abcdefgxyz", NEAR, id="Dice 0.7"),
        pytest.param("abcdefghij", "abcdefwxyz", DISTINCT, id="Dice 0.6"),
        pytest.param("abcdef", "abcdefmnopqrstuvwxyz", NEAR, id="6 words contained"),
        pytest.param("abcde", "abcdefmnopqrstuvwxyz", DISTINCT, id="5 words contained"),
        pytest.param("abcdefghij", "abcdefghimnopqrstuvwxyz", NEAR, id="90% contained"),
        pytest.param("abcdefghij", "abcdefghmnopqrstuvwxyz", DISTINCT, id="80% contained"),
    ],
)
def test_try_add_applies_similarity_thresholds_symmetrically(characters, other_characters, expected):
    assert find_duplicate_level([build_sentence(characters)], build_sentence(other_characters)) == expected
    assert find_duplicate_level([build_sentence(other_characters)], build_sentence(characters)) == expected


def test_try_add_does_not_store_rejected_sentence():
    sentences = map(build_sentence, ["abcdefghij", "abcdefgxyz", "defgxyzuvw"])
    redundancy_filter = RedundancyFilter(analyze_sentences(list(sentences), "en"))
    assert [redundancy_filter.try_add(index) for index in range(3)] == [True, False, True]


def test_try_add_compares_trigrams_in_unspaced_alphabetic_language():
    letters = "กขคงจฉชซญด"
    assert find_duplicate_level([letters], letters[::-1], "th") == DISTINCT
    assert find_duplicate_level([letters], letters[:-1] + "ต", "th") == NEAR
    assert find_duplicate_level(["กข"], "คง", "th") == DISTINCT
    assert find_duplicate_level(["กขกคกงกจก"], "กจกงกคกขก", "th") == DISTINCT  # The bigrams are equal.


@pytest.mark.parametrize(
    "preceding_count, characters, expected",
    [(23, "hgfedcba", NEAR), (24, "hgfedcba", DISTINCT), (24, "abchgfed", NEAR), (24, "edcbafgh", NEAR)],
)
def test_try_add_compares_later_sentences_only_by_shared_affix(preceding_count, characters, expected):
    added_sentences = [*generate_distinct_sentences(preceding_count), build_sentence("abcdefgh")]
    assert find_duplicate_level(added_sentences, build_sentence(characters)) == expected


@pytest.mark.parametrize("following_count, expected", [(3, NEAR), (4, DISTINCT)])
def test_try_add_limits_comparisons_per_affix(following_count, expected):
    sentence, filler = build_sentence("abcdefgh"), generate_distinct_sentences(24 + following_count)
    added_sentences = [*filler[:24], sentence, *(f"a b c {suffix}" for suffix in filler[24:])]
    assert find_duplicate_level(added_sentences, build_sentence("abchgfed")) == expected
    assert find_duplicate_level(added_sentences, sentence) == EXACT
