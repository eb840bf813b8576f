"""Tests of the extraction of likes and dislikes from a bio."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nutgraf import OptionError, Profile
from tests.helpers import ROOT
from tests.helpers.cli import run_cli

CASES = list(map(json.loads, (ROOT / "tests" / "cases" / "bios.jsonl").read_text("utf-8").splitlines()))


def extract_topics(bio):
    """Return the interests and the mutes of a profile built from `bio`, in lowercase."""
    profile = Profile.from_bio(bio)
    return [name.lower() for name in profile.interests], [name.lower() for name in profile.mute]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["bio"][:25])
def test_from_bio_extracts_topics_without_filler(case):
    interests, mutes = extract_topics(case["bio"])
    assert [word for word in case["wanted"] if not any(word in name for name in interests)] == []
    interest_words = {word for name in interests for word in name.replace("new york", "").split()}
    assert not interest_words & {*case["junk"], *case["disliked"]}
    assert mutes == case["disliked"]


@pytest.mark.parametrize(
    "bio, expected",
    [
        ("Cellist turned beekeeper. Bookings: me@example.org", ["cellist", "beekeeper"]),
        ("A soft spot for brutalism", ["brutalism"]),
    ],
)
def test_from_bio_ignores_boilerplate_phrases(bio, expected):
    assert extract_topics(bio) == (expected, [])


@pytest.mark.parametrize(
    "bio, expected_interests, expected_mutes",
    [
        ("Yoga teacher", ["yoga"], []),
        ("Software engineer, civil engineer", ["software", "civil engineer"], []),
        ("Researching hate speech and misinformation", ["hate speech", "misinformation"], []),
        ("No Man's Sky fan", ["no man's sky"], []),
        ("I like neither golf nor tennis. Love skiing.", ["skiing"], ["golf", "tennis"]),
        ("Football doesn't interest me. Chess does.", ["chess"], ["football"]),
        ("Dislikes:\r\n- golf\r\n- tennis\r\nLikes:\r\nchess", ["chess"], ["golf", "tennis"]),
        ("Dislikes:\ngolf\n\nchess", ["chess"], ["golf"]),
    ],
)
def test_from_bio_separates_likes_from_dislikes(bio, expected_interests, expected_mutes):
    assert extract_topics(bio) == (expected_interests, expected_mutes)


@given(
    st.text(max_size=80)
    | st.lists(st.sampled_from("not no love #Jazz @club , . and I hate 🎹 chess".split())).map(" ".join)
)
def test_from_bio_parses_or_refuses_any_text(bio):
    try:
        interests, mutes = extract_topics(bio)
    except OptionError as error:
        assert "unsupported language" in str(error)
        return
    assert all(name.strip() == name != "" for name in interests + mutes)
    assert not set(interests) & set(mutes)


@pytest.mark.parametrize(
    "bio, expected_interests, expected_mutes",
    [
        ("Keine Politik", [], ["politik"]),
        ("Chess. KEIN SPORT", ["chess"], ["sport"]),
        ("Ich liebe Fußball und hasse Politik.", ["fußball"], ["politik"]),
        ("Politik und Sport mag ich nicht. Wandern", ["wandern"], ["politik", "sport"]),
        ("Politik? Nein danke. Nicht ohne Kaffee", ["kaffee"], ["politik"]),
        ("Katzen, keine Politik, Wandern", ["katzen", "wandern"], ["politik"]),
        ("Keine Politik, no golf", [], ["politik", "golf"]),
        ("J'aime l'histoire, mais pas la politique.", ["histoire"], ["politique"]),
        ("La politique ne m'intéresse pas", [], ["politique"]),
        ("No puedo vivir sin café. Odio los toros", ["café"], ["toros"]),
        ("La politica non fa per me", [], ["politica"]),
        ("Política no", [], ["política"]),
        ("Sin política", [], ["política"]),
        ("Amo la cucina, niente politica", ["cucina"], ["politica"]),
        ("Moro no Brasil. Não gosto de política.", ["brasil"], ["política"]),
        ("Geen politiek, wel voetbal", ["voetbal"], ["politiek"]),
        ("Älskar hockey men inte fotboll", ["hockey"], ["fotboll"]),
        ("Jeg hader fodbold", [], ["fodbold"]),
        ("Jeg hater fotball", [], ["fotball"]),
        ("Nie lubię polityki. Kocham góry", ["góry"], ["polityki"]),
        ("Люблю футбол, не люблю политику", ["футбол"], ["политику"]),
        ("Ненавиджу політику", [], ["політику"]),
        ("Kimi Räikkönen fan. Comic Sans, nu metal", ["kimi räikkönen", "comic sans", "nu metal"], []),
    ],
)
def test_from_bio_reads_negations_of_other_languages(bio, expected_interests, expected_mutes):
    assert extract_topics(bio) == (expected_interests, expected_mutes)


@pytest.mark.parametrize(
    "bio", ["Ei politiikkaa", "Siyaset yok", "Nu-mi place politica", "不喜欢政治", "Chess. Όχι πολιτική"]
)
def test_from_bio_refuses_unsupported_language(bio):
    with pytest.raises(OptionError, match="unsupported language"):
        Profile.from_bio(bio)


def test_bio_setter_replaces_only_entries_from_bio():
    profile = Profile.from_bio("Jazz, chess, opera, skiing. No politics.")
    profile.save("me")
    profile.add("chess=2, golf")
    profile.remove("opera")
    profile.mute |= {"gossip"}
    profile.bio = "Opera, skiing, sailing. No golf."
    with pytest.raises(OptionError):
        profile.bio = "不喜欢政治"
    for copy in (Profile.load("me"), profile.copy(), Profile.from_json(profile.to_json())):
        assert copy.bio == "Opera, skiing, sailing. No golf."
        assert (dict(copy.interests), list(copy.mute)) == (
            {"chess": 2, "skiing": 1, "golf": 1, "sailing": 1},
            ["gossip"],
        )
    profile.bio = None
    assert (profile.bio, list(profile.interests)) == (None, ["chess", "golf"])


def test_bio_setter_retains_entries_of_unstored_bio():
    mutes = [{"name": name, "origin": "bio"} for name in ("golf", "jazz")]
    profile = Profile.from_json(json.dumps({"format": "nutgraf profile", "format_version": 1, "mute": mutes}))
    profile.bio = "Chess"
    profile.bio = "Jazz"
    assert (list(profile.interests), list(profile.mute)) == (["Jazz"], ["golf"])


def test_profile_edit_command_replaces_and_deletes_bio():
    Profile.from_bio("Chess fan").save("me")
    output = run_cli("profile", "edit", "me", "--bio", "Mad about jazz").stdout
    assert "Bio\n  Mad about jazz\n" in output and "Chess" not in output
    assert run_cli("profile", "edit", "me", "--bio", "").stdout == "Profile me is empty\n"
