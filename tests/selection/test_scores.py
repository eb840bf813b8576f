"""The combination of a scorer's salience with the personalization signals."""

import numpy as np
import pytest

from nutgraf.selection.scores import (
    LEXICAL_MUTE,
    NO_SIGNALS,
    NOT_MUTED,
    SEMANTIC_MUTE,
    PersonalizationSignals,
    Scores,
)

SALIENCE = np.array([0.9, 0.6, 0.3])
LAST_SENTENCE_INDICATOR = np.array([0.0, 0, 1])


def test_compute_priority_returns_salience_without_signals():
    priority, covered_weights = NO_SIGNALS.compute_priority(Scores(SALIENCE))
    assert (priority.tolist(), covered_weights) == (SALIENCE.tolist(), None)


@pytest.mark.parametrize(
    "strength, is_personalized, expected_weight",
    [(0.5, False, 0.5), (1, False, 1), (1.5, False, 2), (2, False, 5), (0.5, True, 0), (2, True, 4)],
)
def test_compute_priority_weights_relevance_by_strength(strength, is_personalized, expected_weight):
    signals = PersonalizationSignals(strength, relevance=LAST_SENTENCE_INDICATOR)
    result, _ = signals.compute_priority(Scores(SALIENCE, is_personalized=is_personalized))
    assert result == pytest.approx(
        (SALIENCE + expected_weight * LAST_SENTENCE_INDICATOR) / (1 + expected_weight)
    )


def test_compute_priority_discounts_disliked_sentences():
    result, _ = PersonalizationSignals(dislike=np.array([1, 0.5, 0])).compute_priority(Scores(SALIENCE))
    assert result == pytest.approx(SALIENCE * [0.1, 0.55, 1])


def test_compute_priority_boosts_only_best_sentence_of_each_target():
    coverage = np.array([[0, 0, 0], [1, 1, 0], [1, 0, 1]], bool)
    signals = PersonalizationSignals(coverage=coverage, coverage_weights=np.array([1, 0.5, 0.3]))
    priority, covered_weights = signals.compute_priority(Scores(SALIENCE))
    assert covered_weights == pytest.approx([0, 1.5, 0.3])
    assert priority == pytest.approx((SALIENCE + 2 * np.array([0, 1, 0.3])) / 3)


def test_compute_priority_assigns_target_to_covering_sentence_with_zero_salience():
    signals = PersonalizationSignals(coverage=np.array([[False], [True]]), coverage_weights=np.ones(1))
    assert signals.compute_priority(Scores(np.array([0.5, 0])))[1].tolist() == [0, 1]


def test_compute_priority_applies_only_mutes_to_final_scores():
    mute_levels = np.array([SEMANTIC_MUTE, LEXICAL_MUTE, NOT_MUTED])
    signals = PersonalizationSignals(
        2,
        LAST_SENTENCE_INDICATOR,
        LAST_SENTENCE_INDICATOR[:, None] > 0,
        np.ones(1),
        LAST_SENTENCE_INDICATOR,
        mute_levels,
    )
    assert signals.compute_priority(Scores(SALIENCE, is_final=True))[0].tolist() == [0, 0, 0.3]
