"""Tests of the lists, ratings and saving of a `Profile`."""

import pickle

import pytest

import nutgraf
from nutgraf import Profile, relevance
from tests.helpers.profiles import build_sports_fan_profile
from tests.helpers.stories import SPORTS_TEXTS, UNRATED_SPORTS_TEXT


def test_profile_gives_same_summary_as_equivalent_options(article):
    profile = Profile(interests={"puffins": 2, "Norway": 1}, mute=["diesel"])
    assert dict(profile.interests) == {"puffins": 2, "Norway": 1}
    profile.save("me")
    expected = nutgraf.summarize(article, interests="puffins=2, Norway", mute="diesel")
    assert nutgraf.summarize(article, profile=profile) == nutgraf.summarize(article, profile="ME") == expected


def test_profile_keeps_interests_and_mutes_disjoint():
    profile = Profile(["jazz"], mute=["chess", "golf"])
    profile.add_bio("Golf fan. Not into jazz.")
    profile.add("Chess")
    assert (list(profile.interests), list(profile.mute)) == (["Chess"], ["golf", "jazz"])


def test_from_documents_adds_keywords_as_interests(article):
    interests = Profile.from_documents([article]).interests
    assert {"turbines", "diesel"} <= interests.keys() and max(interests.values()) == 1


def test_rate_replaces_rating_and_unrate_removes_it():
    profile = Profile()
    profile.rate(SPORTS_TEXTS[0], +1)
    liked_score = relevance([UNRATED_SPORTS_TEXT], profile=profile)[0]
    rating = profile.rate(SPORTS_TEXTS[0], -1)
    assert liked_score > 0 > relevance([UNRATED_SPORTS_TEXT], profile=profile)[0]
    assert profile.ratings == [rating]
    assert profile.unrate(rating) and not profile.unrate(rating)
    assert relevance([UNRATED_SPORTS_TEXT], profile=profile) == [0]


def test_rate_distinguishes_texts_that_differ_in_digits():
    profile = Profile()
    for index in range(30):
        profile.rate(f"Story {index}", +1)
    assert len(profile.ratings) == 30


def test_rate_sentence_changes_later_summaries(article):
    profile = Profile()
    assert "puffins" not in nutgraf.summarize(article, sentences=3).text
    for text in "Puffins nest in a colony on the cliff.", "Birdwatchers counted the puffins.":
        profile.rate(nutgraf.summarize(text).sentences[0], +1)
    summary = nutgraf.summarize(article, sentences=3, profile=profile)
    assert "puffins" in summary.text
    assert {reason.origin for sentence in summary.sentences for reason in sentence.reasons} == {"ratings"}


def test_rate_learns_bigrams_from_chinese_text():
    profile = Profile()
    profile.rate("足球队星期六赢得了比赛，前锋打进两球。", +1)
    astronomy_score, sports_score = relevance(
        ["地球和火星之间的距离正在缩短。", "这名前锋将缺席下一场比赛。"], profile=profile
    )
    assert sports_score > astronomy_score == 0
    assert "足球" in [word for word, _, _ in profile.learnt()]


@pytest.mark.parametrize("value, when", [(0, None), (5, None), (True, None), (1, "soon"), (1, 1.7e12)])
def test_rate_rejects_invalid_value_or_time(value, when):
    with pytest.raises(nutgraf.OptionError):
        Profile().rate(SPORTS_TEXTS[0], value, when=when)


def test_learned_keyword_lists_source_ratings_and_can_be_removed():
    profile = Profile()
    rating = profile.rate(SPORTS_TEXTS[0], +1)
    assert {word: ratings for word, _, ratings in profile.learnt()}["striker"] == (rating,)
    assert profile.remove("Striker") and not profile.remove("opera")
    assert "striker" not in [word for word, _, _ in profile.learnt()]


def test_saved_profile_stores_every_change_immediately():
    saved_profile = Profile(["jazz"])
    saved_profile.save("me")
    loaded_profile = Profile.load("me")
    saved_profile.interests["chess"] = 2
    loaded_profile.mute.add("gossip")
    rating = loaded_profile.rate(SPORTS_TEXTS[0], +1)
    del loaded_profile.interests["JAZZ"]
    for profile in (
        saved_profile,
        loaded_profile,
        Profile.load("me"),
        pickle.loads(pickle.dumps(saved_profile)),
    ):
        assert (dict(profile.interests), set(profile.mute)) == ({"chess": 2}, {"gossip"})
        assert profile.ratings == [rating]


def test_save_overwrites_other_profile_only_with_replace():
    build_sports_fan_profile().save("me")
    with pytest.raises(nutgraf.ProfileError, match="already"):
        Profile(["jazz"]).save("Me")
    assert len(Profile.load("me").ratings) == 6
    Profile(["jazz"]).save("me", replace=True)
    assert not Profile.load("me").ratings


def test_get_snapshot_discards_rolled_back_transaction():
    profile = Profile(["jazz"])
    with pytest.raises(KeyError), profile.begin_transaction():
        profile.add("chess")
        assert list(profile.get_snapshot().interests) == ["jazz", "chess"]
        del profile.interests["missing"]
    profile.add("golf")  # reuses the revision number of the rolled-back change
    assert list(profile.get_snapshot().interests) == ["jazz", "golf"]
