"""Tests of the relevance scores of entire documents."""

from datetime import UTC, datetime, timedelta

import pytest

from nutgraf import Profile, explain_relevance, relevance
from tests.helpers.profiles import build_sports_fan_profile
from tests.helpers.stories import FINANCE_TEXTS, SPORTS_TEXTS, UNRATED_FINANCE_TEXT, UNRATED_SPORTS_TEXT

NOW = datetime(2026, 3, 14, tzinfo=UTC)


def test_relevance_generalizes_ratings_to_texts_without_shared_words():
    sports_score, finance_score = relevance(
        [UNRATED_SPORTS_TEXT, UNRATED_FINANCE_TEXT], profile=build_sports_fan_profile()
    )
    assert sports_score > 0 > finance_score


def test_relevance_is_independent_of_other_texts():
    profile = build_sports_fan_profile(clock=lambda: NOW)
    assert (
        relevance([UNRATED_SPORTS_TEXT], profile=profile)
        == relevance([UNRATED_FINANCE_TEXT, UNRATED_SPORTS_TEXT], profile=profile)[1:]
    )


def test_relevance_uses_interests_and_mutes_without_ratings():
    sports_score, finance_score, empty_score = relevance(
        [SPORTS_TEXTS[0], FINANCE_TEXTS[0], ""], profile=Profile(["football"], mute=["inflation"])
    )
    assert sports_score > empty_score == 0 > finance_score


def test_relevance_decays_for_ratings_but_not_for_explicit_interests():
    rated_profile, explicit_profile = Profile(), Profile(["football"])
    rated_profile.rate(SPORTS_TEXTS[0], +1, when=NOW)
    scores = []
    for days in (0, 30, 600):
        rated_profile.clock = explicit_profile.clock = lambda days=days: NOW + timedelta(days)
        scores.append(
            [
                relevance([UNRATED_SPORTS_TEXT], profile=profile)[0]
                for profile in (rated_profile, explicit_profile)
            ]
        )
    (initial_score, score_after_30_days, score_after_600_days), explicit_scores = zip(*scores, strict=True)
    # With a prior count of 1, the rating's weight is 1/2, and 1/3 after one half-life.
    assert (
        score_after_30_days / initial_score == pytest.approx(2 / 3, abs=0.001)
        and score_after_600_days < initial_score / 1000
    )
    assert len(set(explicit_scores)) == 1


def test_relevance_uses_explicit_and_learned_labels():
    profile = Profile(sections=["Science"])
    profile.rate(FINANCE_TEXTS[0], -1, category="Opinion")
    label_sets = [{"section": "science"}, {}, {"category": "OPINION"}]
    science_score, unlabeled_score, opinion_score = relevance(
        [(UNRATED_SPORTS_TEXT, labels) for labels in label_sets], profile=profile
    )
    assert science_score > unlabeled_score > opinion_score


def test_explain_relevance_separates_mutes_from_an_interest_with_a_negative_score():
    text = "The football coach praised the goalkeeper and defenders after the cup final win. " * 150
    (result,) = explain_relevance([f"{text}One fan mentioned yarn."], interests="yarn", mute="football")
    assert [reason.name for reason in result.reasons] == ["yarn"]
    assert [reason.name for reason in result.mute_reasons] == ["football"]
    assert result.interest_scores["yarn"] < 0
