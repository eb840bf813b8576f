"""Undoing changes to a profile, renaming it, and the trash."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nutgraf import OptionError, Profile, ProfileError
from nutgraf.digest import make_digest, mark_shown
from nutgraf.digest.history import load_shown_times
from nutgraf.errors import DigestError
from nutgraf.profiles import trash
from nutgraf.profiles.repository import ENTRY_TYPES
from tests.helpers import ROOT
from tests.helpers.web import CUP, NEWS, TIDAL, build_rss_feed

NAMES = st.sampled_from(["jazz", "Jazz", "chess", "golf", "puffins", "Tromsø"])
EDITS = st.one_of(
    st.tuples(
        st.just("add_entries"), st.sampled_from(ENTRY_TYPES), st.dictionaries(NAMES, st.integers(1, 3))
    ),
    st.tuples(st.just("remove_entry"), st.sampled_from(ENTRY_TYPES), NAMES),
    st.tuples(
        st.just("__setattr__"), st.just("bio"), st.sampled_from(["", "I love jazz.", "Chess fan. No golf."])
    ),
)


def apply_edits(profile, edits):
    """Call the method of `profile` that each of `edits` names, with the other items as its arguments."""
    for method_name, *arguments in edits:
        getattr(profile, method_name)(*arguments)


def list_shown_ids(profile_name):
    """Return the ids in the digest history of `profile_name`."""
    return set(load_shown_times(profile_name, float("inf")))


@pytest.fixture
def profile():
    """The saved profile "me", which has a bio, a rating, and two stories in its digest history."""
    profile = Profile.from_bio("I love xylophones.")
    profile.save("me")
    profile.rate(NEWS[CUP], 1)
    Path("feed.xml").write_text(build_rss_feed("Courier", TIDAL, CUP))
    mark_shown(make_digest(["feed.xml"], profile=profile))
    return profile


@settings(max_examples=60)
@given(st.lists(EDITS, max_size=6), st.lists(EDITS, max_size=3), st.integers(1, 2))
def test_reversal_restores_export_after_any_edits(initial_edits, edits, application_count):
    profile = Profile()
    ratings = [profile.rate(NEWS[title], 1, category="news") for title in (CUP, TIDAL)]
    apply_edits(profile, initial_edits)
    expected = profile.to_json()
    with profile.record_reversal([ratings[0].id, "unknown"]) as reversal:
        apply_edits(profile, edits)
        profile.unrate(ratings[0])
    for _ in range(application_count):
        profile.apply_reversal(reversal)
    assert profile.to_json() == expected


def test_reversal_retains_later_changes():
    profile = Profile({"jazz": 2, "chess": 1})
    with profile.record_reversal() as reversal:
        del profile.interests["jazz"]
    profile.interests.update(chess=3, golf=1)
    profile.apply_reversal(reversal)
    assert list(profile.interests.items()) == [("jazz", 2), ("chess", 3), ("golf", 1)]


@pytest.mark.parametrize("new_name", ["you", "ME", ".."])
def test_rename_moves_contents_and_history(profile, new_name):
    expected_ids, expected_ratings = list_shown_ids("me"), profile.ratings
    Profile.load("me").rename(new_name)
    assert Profile.list_names() == [new_name] and profile.name == new_name
    assert Profile.load(new_name).ratings == expected_ratings
    assert len(expected_ids) == 2 and list_shown_ids(new_name) == expected_ids
    profile.delete()  # It was loaded under the old name.
    assert not list_shown_ids(new_name) and not list_shown_ids("me")


def test_rename_rejects_invalid_or_used_name(profile):
    Profile().save("you")
    with pytest.raises(ProfileError, match="already a profile named 'you'"):
        profile.rename("YOU")
    with pytest.raises(OptionError, match="printable"):
        profile.rename(" ")
    with pytest.raises(OptionError, match="unsaved"):
        Profile().rename("them")
    assert Profile.list_names() == ["me", "you"] and len(list_shown_ids("me")) == 2


def test_reversal_is_rejected_by_later_profile_of_same_name(profile):
    with profile.record_reversal() as reversal:
        profile.bio = None
    profile.delete()
    successor = Profile()
    successor.save("me")
    with pytest.raises(OptionError, match="another profile"):
        successor.apply_reversal(reversal)
    assert (successor.bio, successor.get_entries()) == (None, [])


@pytest.mark.parametrize("edit", [("rename", "you"), ("move_to_trash",), ("delete",)])
def test_rollback_keeps_history(profile, edit):
    with pytest.raises(ZeroDivisionError), profile.begin_transaction():
        apply_edits(profile, [edit])
        raise ZeroDivisionError
    assert Profile.load("me").name == "me" and len(list_shown_ids("me")) == 2


def test_names_swapped_in_one_transaction_keep_their_histories(profile):
    other_profile = Profile()
    other_profile.save("you")
    with profile.begin_transaction():
        profile.rename("temporary")
        other_profile.rename("me")
        profile.rename("you")
    assert [len(list_shown_ids(name)) for name in ("you", "me", "temporary")] == [2, 0, 0]


@pytest.mark.parametrize("crash_point", ["None", "move(*arguments)"], ids=["before move", "after move"])
def test_history_follows_rename_after_crash_between_stores(profile, crash_point):
    program = (
        "import os; from nutgraf import Profile; from nutgraf.profiles import history_queue as queue; "
        f"move = queue.move_history; queue.move_history = lambda *arguments: {crash_point} or os._exit(9); "
        "Profile.load('me').rename('you')"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 9
    Profile().save("me")
    assert Profile.list_names() == ["me", "you"]
    assert (len(list_shown_ids("you")), list_shown_ids("me")) == (2, set())


def test_history_follows_rename_after_story_store_is_repaired(profile):
    store_path, backup_path = Path("home/stories.sqlite3"), Path("backup.sqlite3")
    store_path.rename(backup_path)
    store_path.write_text("not a database" * 20)
    with pytest.raises(DigestError, match="cannot be used"):
        profile.rename("you")
    Profile.load("you").add("golf")
    backup_path.replace(store_path)
    assert "golf" in Profile.load("you").interests and len(list_shown_ids("you")) == 2


def test_trash_frees_name_and_restores_everything(profile):
    expected = profile.to_json(), list_shown_ids("me")
    record = profile.move_to_trash()
    assert (Profile.list_names(), trash.list_deleted_profiles()) == ([], [record])
    with pytest.raises(ProfileError, match="deleted"):
        profile.add("golf")

    successor = Profile()
    successor.save("Me")
    assert not list_shown_ids("me")
    with pytest.raises(ProfileError, match="rename that profile first"):
        trash.restore_deleted_profile(record.id)
    successor.delete()
    assert trash.restore_deleted_profile(record.id) == "me"
    assert (Profile.load("me").to_json(), list_shown_ids("me")) == expected
    with pytest.raises(ProfileError, match="no deleted profile"):
        trash.erase_deleted_profile(record.id)


@pytest.mark.parametrize("list_profiles", [trash.list_deleted_profiles, Profile.list_names])
def test_trash_erases_expired_profile_from_file(profile, monkeypatch, list_profiles):
    record = profile.move_to_trash()
    monkeypatch.setattr(time, "time", lambda: record.time + (trash.TRASH_RETENTION_DAYS + 0.1) * 86400)
    assert list_profiles() == []
    assert b"xylophones" not in Path("home/profiles.sqlite3").read_bytes()
    assert not list_shown_ids(f"\tdeleted {record.id}")


def test_trash_does_not_restore_expired_profile(profile, monkeypatch):
    record = profile.move_to_trash()
    monkeypatch.setattr(time, "time", lambda: record.time + (trash.TRASH_RETENTION_DAYS + 0.1) * 86400)
    with pytest.raises(ProfileError, match="no deleted profile"):
        trash.restore_deleted_profile(record.id)


def test_version_3_store_restores_deleted_profile(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 0)  # The sample must not expire.
    Path("home").mkdir()
    shutil.copy(ROOT / "tests/formats/3/profiles.sqlite3", "home")
    assert Profile.list_names() == []
    profile = Profile.load(trash.restore_deleted_profile(1))
    assert (profile.bio, profile.count_ratings()) == ("Mad about puffins. Keine Politik.", 2)


def test_version_4_store_runs_its_queued_move():
    shutil.copytree(ROOT / "tests/formats/1", "home")
    shutil.copy(ROOT / "tests/formats/4/profiles.sqlite3", "home")
    assert Profile.load("renamed").count_ratings() == 2
    assert (len(list_shown_ids("renamed")), list_shown_ids("sample")) == (4, set())


def test_version_1_profile_survives_rename_and_trash():
    shutil.copytree(ROOT / "tests/formats/1", "home")
    profile = Profile.load("sample")
    expected = profile.get_entries(), profile.ratings, list_shown_ids("sample")
    profile.rename("other")
    trash.restore_deleted_profile(profile.move_to_trash().id)
    assert (profile.get_entries(), profile.ratings, list_shown_ids("other")) == expected
