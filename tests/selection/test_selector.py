"""`select_sentences`, with synthetic scores."""

import numpy as np
import pytest

from nutgraf.selection.budget import Budget
from nutgraf.selection.scores import (
    LEXICAL_MUTE,
    NO_SIGNALS,
    NOT_MUTED,
    SEMANTIC_MUTE,
    PersonalizationSignals,
    Scores,
)
from nutgraf.selection.selector import select_sentences
from nutgraf.text.analysis import analyze_sentences
from tests.helpers.selection import RecordingBuilder, build_document

# The second is an exact duplicate of the first, and the third is a near duplicate.
DUPLICATES_DOCUMENT = analyze_sentences(["a b c d e", "A b c d e", "a b c d f", "v w x y z"], "en")


def select_indices(text, budget, signals=NO_SIGNALS, *, salience=None, **score_fields):
    """Return the indices selected from `text`. By default, earlier sentences have a higher `salience`."""
    salience = np.linspace(1, 0.1, len(text)) if salience is None else np.array(salience, float)
    return select_sentences(text, Scores(salience, **score_fields), budget, signals).indices


def build_mask(size, *indices):
    """Return a Boolean array of `size` that is true at `indices`."""
    return np.isin(np.arange(size), indices)


def build_mute_signals(*mute_levels):
    """Return the signals that give the sentences `mute_levels`."""
    return PersonalizationSignals(mute_levels=np.array(mute_levels))


def test_select_sentences_returns_top_ranked_in_document_order():
    result = select_indices(build_document([3] * 4), Budget(sentences=2), salience=[0.1, 0.5, 0.2, 0.9])
    assert result == [1, 3]


def test_select_sentences_breaks_ties_by_document_order():
    salience = np.arange(300) % 2
    assert select_indices(build_document([1] * 300), Budget(sentences=3), salience=salience) == [1, 3, 5]


def test_select_sentences_prefers_objective_to_ranking():
    builder = RecordingBuilder([1, 2, 3, 4])
    assert select_indices(build_document([3] * 4), Budget(sentences=2), objective_builder=builder) == [2, 3]


def test_select_sentences_skips_solver_if_all_sentences_are_requested():
    builder = RecordingBuilder([1, 2, 3])
    assert select_indices(build_document([3] * 3), Budget(ratio=1), objective_builder=builder) == [0, 1, 2]
    assert builder.candidates is None


@pytest.mark.parametrize("positive_count, expected_count", [(0, 2), (3, 3), (6, 4)])
def test_select_sentences_lets_objective_choose_count_without_budget(positive_count, expected_count):
    builder = RecordingBuilder([1] * positive_count + [-1] * (8 - positive_count))
    result = select_indices(
        build_document([3] * 8), Budget(), objective_builder=builder, min_count=2, default_count=4
    )
    assert len(result) == expected_count


@pytest.mark.parametrize("token_count, expected_count", [(2500, 3), (2600, 4), (25_000, 10)])
def test_select_sentences_scales_default_count_with_document_length(token_count, expected_count):
    assert len(select_indices(build_document([100] * (token_count // 100)), Budget())) == expected_count


@pytest.mark.parametrize(
    "budget, expected",
    [
        (Budget(words=9), [0, 2, 4]),
        (Budget(words=9, sentences=2), [0, 2]),
        (Budget(words=9, chars=30), [0, 4]),
    ],
)
def test_select_sentences_fills_all_limits_in_rank_order(budget, expected):
    assert select_indices(build_document([5, 5, 3, 2, 1]), budget) == expected


def test_select_sentences_truncates_top_ranked_sentence_if_none_fits():
    text = build_document([4, 5])
    result = select_sentences(text, Scores(np.array([0.1, 0.9])), Budget(words=2), NO_SIGNALS)
    assert result.indices == [1]
    assert text.string[text.starts[1] : result.truncation_offset] == "s1t0 s1t1"


@pytest.mark.parametrize(
    "budget, expected",
    [
        (Budget(), [0, 3]),
        (Budget(words=99), [0, 3]),
        (Budget(sentences=2), [0, 3]),
        (Budget(sentences=4), [0, 2, 3]),
        (Budget(tokens=99, count_tokens=len), [0, 3]),
    ],
)
def test_select_sentences_allows_near_duplicates_only_to_reach_requested_count(budget, expected):
    assert select_indices(DUPLICATES_DOCUMENT, budget) == expected


def test_select_sentences_replaces_duplicate_in_proposal():
    builder = RecordingBuilder([4, 3, 2, 1])
    assert select_indices(DUPLICATES_DOCUMENT, Budget(sentences=2), objective_builder=builder) == [0, 3]


@pytest.mark.parametrize(
    "budget, expected",
    [
        (Budget(sentences=1), [2]),
        (Budget(sentences=2), [1, 2]),
        (Budget(sentences=3), [0, 1, 2]),
        (Budget(words=99), [1, 2]),
        (Budget(words=99, sentences=3), [1, 2]),
    ],
)
def test_select_sentences_uses_muted_sentences_last(budget, expected):
    signals = build_mute_signals(LEXICAL_MUTE, SEMANTIC_MUTE, NOT_MUTED)
    assert select_indices(build_document([3] * 3), budget, signals) == expected


@pytest.mark.parametrize("mute_level", [SEMANTIC_MUTE, LEXICAL_MUTE])
def test_select_sentences_reaches_requested_count_with_muted_near_duplicate(mute_level):
    signals = build_mute_signals(NOT_MUTED, mute_level, mute_level, NOT_MUTED)
    assert select_indices(DUPLICATES_DOCUMENT, Budget(sentences=3), signals) == [0, 2, 3]


@pytest.mark.parametrize(
    "mute_levels, salience",
    [([LEXICAL_MUTE, SEMANTIC_MUTE, SEMANTIC_MUTE], [0.9, 0.2, 0.5]), ([LEXICAL_MUTE] * 3, [0.1, 0.2, 0.5])],
)
@pytest.mark.parametrize("max_words", [2, 3])
def test_select_sentences_ranks_by_salience_if_all_are_muted(mute_levels, salience, max_words):
    signals = build_mute_signals(*mute_levels)
    assert select_indices(build_document([3] * 3), Budget(words=max_words), signals, salience=salience) == [2]


@pytest.mark.parametrize(
    "salience, dependent_indices, expected",
    [
        pytest.param([0.1, 0.9, 0.5, 0.4], [1], [2, 3], id="lacks its predecessor"),
        pytest.param([0.9, 0.8, 0.5, 0.4], [1], [0, 1], id="follows a selected sentence"),
        pytest.param([0.9, 0.8, 0.5, 0.4], [0, 1, 2, 3], [0, 1], id="no alternative"),
    ],
)
def test_select_sentences_avoids_sentence_without_context(salience, dependent_indices, expected):
    requires_context = build_mask(4, *dependent_indices)
    text = build_document([3] * 4)
    assert (
        select_indices(text, Budget(sentences=2), salience=salience, requires_context=requires_context)
        == expected
    )


def test_select_sentences_keeps_greedy_proposal_over_ranking():
    builder = RecordingBuilder(range(20))
    result = select_indices(build_document([3] * 20), Budget(sentences=6), objective_builder=builder)
    assert result == list(range(6, 12))


@pytest.mark.parametrize(
    "budget, noise_indices, expected",
    [
        pytest.param(Budget(words=99), [1], [0, 2, 3], id="size limit"),
        pytest.param(Budget(words=99, sentences=4), [1], [0, 1, 2, 3], id="requested count"),
        pytest.param(Budget(words=99), [0, 1, 3], [0, 1, 2, 3], id="mostly noise"),
        pytest.param(Budget(words=2), [1], [1], id="nothing else fits"),
    ],
)
def test_select_sentences_does_not_top_up_size_limit_with_noise(budget, noise_indices, expected):
    text = build_document([9, 2, 9, 9])
    assert select_indices(text, budget, is_low_quality=build_mask(4, *noise_indices)) == expected


@pytest.mark.parametrize("last_length, expected", [(2, [0]), (8, [0, 2])])
def test_select_sentences_does_not_top_up_with_short_sentence_without_context(last_length, expected):
    text = build_document([10, 20, last_length])
    assert select_indices(text, Budget(words=19), requires_context=build_mask(3, 2)) == expected


def test_select_sentences_counts_tokens_of_only_best_sentences_in_long_document():
    counted_strings = []

    def count_tokens(string):
        counted_strings.append(string)
        return len(string.split())

    salience = [index / 1000 for index in range(1000)]
    budget = Budget(tokens=9, count_tokens=count_tokens)
    assert select_indices(build_document([3] * 1000), budget, salience=salience) == [997, 998, 999]
    assert len(counted_strings) < 150


def test_select_sentences_drops_last_selected_if_token_estimate_is_too_low():
    def count_tokens(string):
        return len(string.split()) + 5 * (string.count("\n") > 1)

    budget = Budget(tokens=8, count_tokens=count_tokens)
    assert select_indices(build_document([3, 3, 1, 1]), budget, salience=[0.9, 0.8, 0.7, 0.6]) == [0, 1]


@pytest.mark.parametrize("max_sentences, expected", [(None, [0, 1, 40, 41]), (3, [0, 1, 40])])
def test_select_sentences_adds_shortest_sentences_if_token_estimate_is_too_high(max_sentences, expected):
    def count_tokens(string):
        return len(string.split()) - 2 * (string.count("\n") > 1)

    budget = Budget(sentences=max_sentences, tokens=6, count_tokens=count_tokens)
    assert select_indices(build_document([3] * 40 + [1, 1]), budget) == expected
