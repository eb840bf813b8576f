"""Samples of every stored format still load. A released version wrote them: never regenerate them."""

import json
import shutil
from pathlib import Path

import pytest

import nutgraf
from nutgraf.digest.history import load_shown_times
from tests.helpers import ROOT
from tests.helpers.cli import run_cli
from tests.helpers.data import build_toy_row

SAMPLES_DIRECTORY = ROOT / "tests" / "formats" / "1"


@pytest.fixture(autouse=True)
def state_directory():
    """Copy the samples to NUTGRAF_HOME."""
    shutil.copytree(SAMPLES_DIRECTORY, "home")


@pytest.mark.parametrize("source", ["store", "export"])
def test_version_1_profile_loads_without_loss(source):
    json_text = (SAMPLES_DIRECTORY / "profile.json").read_text("utf-8")
    profile = nutgraf.Profile.load("sample") if source == "store" else nutgraf.Profile.from_json(json_text)
    assert dict(profile.interests) == {"solar power": 2, "Tromsø": 1}
    entries = [*profile.mute, *profile.sections, *profile.categories, *profile.ignored]
    assert entries == ["gossip", "science", "sport", "cup"]
    assert json.loads(profile.to_json())["ratings"] == json.loads(json_text)["ratings"]
    # The same text must still get the same id, or rating it again would count twice.
    profile.rate("The striker scored twice in the cup final.", -1)
    assert [rating.value for rating in profile.ratings] == [-1, -1]


def test_version_1_story_store_loads_without_loss():
    assert "https://example.org/feed.xml" in run_cli("feeds", "list").stdout
    story_ids = load_shown_times("Sample", float("inf"))
    assert len(story_ids) == 4
    assert run_cli("profile", "rate", "sample", "up", *story_ids).returncode == 0
    assert any("Tidal turbines" in rating.excerpt for rating in nutgraf.Profile.load("sample").ratings)


def test_version_1_profile_deletion_removes_reading_history():
    nutgraf.Profile.load("sample").delete()
    assert not load_shown_times("Sample", float("inf"))


def test_version_1_model_keeps_its_accuracy():
    rows = list(map(build_toy_row, range(1000, 1020)))
    summaries = nutgraf.summarize_many([row["text"] for row in rows], model=Path("home/model"), sentences=1)
    assert sum(summary.text == row["summary"] for summary, row in zip(summaries, rows, strict=True)) >= 18


@pytest.mark.parametrize("source", ["store", "export"])
def test_version_2_profile_loads_without_loss(source):
    directory = SAMPLES_DIRECTORY.with_name("2")
    shutil.copy(directory / "profiles.sqlite3", "home")
    json_text = (directory / "profile.json").read_text("utf-8")
    profile = nutgraf.Profile.load("sample") if source == "store" else nutgraf.Profile.from_json(json_text)
    assert profile.bio == "Mad about puffins. Keine Politik."
    assert json.loads(profile.to_json()) | {"name": "Sample"} == json.loads(json_text)
