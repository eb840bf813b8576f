"""Tests of the export and import of a profile as JSON."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nutgraf
from nutgraf import Profile

NAME_LISTS = st.lists(st.text(max_size=12), max_size=4)


@settings(max_examples=40)
@given(NAME_LISTS, NAME_LISTS, st.text(max_size=60), st.text(max_size=8), st.integers(0, 2 * 10**9))
def test_json_round_trip_keeps_entries_and_ratings(interests, mute, text, category, when):
    profile = Profile(interests, mute=mute)
    profile.rate(f"News of {text}", -1, category=category, when=when)
    result = Profile.from_json(profile.to_json())
    assert (result.get_entries(), result.ratings) == (profile.get_entries(), profile.ratings)


@pytest.mark.parametrize(
    "overrides, message_part",
    [
        ({"format_version": 3}, "upgrade nutgraf"),
        ({"intrests": []}, "unknown field, 'intrests'"),
        ({"mute": "gossip"}, "must be a list"),
        ({"interests": [{"name": "jazz", "weight": "high"}]}, "item 1 of 'interests'"),
        ({"ratings": [{"value": 1}]}, "item 1 of 'ratings'"),
    ],
)
def test_from_json_names_cause_of_invalid_document(overrides, message_part):
    with pytest.raises(nutgraf.InputError, match=message_part):
        Profile.from_json(json.dumps(json.loads(Profile().to_json()) | overrides))
