"""The `nutgraf profile` commands."""

import json
import os
from pathlib import Path

import pytest

import nutgraf
from nutgraf import Profile
from tests.helpers.cli import assert_cli_error, run_cli
from tests.helpers.stories import FINANCE_TEXTS, SPORTS_TEXTS


def run_profile_command(*arguments, stdin=""):
    """Run `nutgraf profile` with `arguments`, assert that it succeeds, and return its output."""
    result = run_cli("profile", *arguments, stdin=stdin)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def parse_table(output):
    """Return the whitespace-separated cells of each line of `output`."""
    return [line.split() for line in output.splitlines()]


def test_profile_commands_cover_creation_to_deletion(article, article_file):
    run_profile_command("create", "me", "--bio", "Puffin lover. Not into diesel.", "--interests", "Norway=2")
    rating_id = run_profile_command("rate", "me", "up", "--text", SPORTS_TEXTS[0]).split()[0]
    run_profile_command("rate", "me", "-1", "-", "--category", "Markets", stdin=FINANCE_TEXTS[0])
    rows = parse_table(run_profile_command("show", "me"))
    assert ["2", "Norway", "typed"] in rows and ["diesel", "bio"] in rows
    assert ["striker", "from", rating_id] in [row[1:] for row in rows]
    expected_summary = f"{nutgraf.summarize(article, profile='me')}\n"
    assert run_cli("summarize", "article.txt", "--profile", "me").stdout == expected_summary

    edit_output = run_profile_command("edit", "me", "--remove", f"{rating_id}, Norway", "--mute", "gossip")
    assert "striker" not in edit_output and "Norway" not in edit_output and "gossip" in edit_output
    run_profile_command("export", "me", "me.json")
    assert Path("me.json").stat().st_mode & 0o777 == 0o600
    import_output = run_profile_command("import", "me.json", "--name", "you")
    assert parse_table(import_output)[1:] == parse_table(edit_output)[1:]
    run_profile_command("rename", "me", "old")
    run_profile_command("delete", "old")
    assert run_profile_command("list") == "you\n"


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_profile_export_creates_private_file_and_never_overwrites(umask_022):
    Profile(["jazz"]).save("me")
    path = Path("me.json")
    run_profile_command("export", "me", path)
    assert (path.stat().st_mode & 0o777, json.loads(path.read_text())["name"]) == (0o600, "me")
    assert_cli_error(run_cli("profile", "export", "me", path), 1, "exists already")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_profile_import_accepts_reencoded_export(encoding):
    json_text = Profile(["café culture", "Zürich"]).to_json()
    Path("me.json").write_bytes(json_text.replace("\n", "\r\n").encode(encoding))
    run_profile_command("import", "me.json", "--name", "me")
    assert list(Profile.load("me").interests) == ["café culture", "Zürich"]


def test_profile_edit_removes_only_named_entries():
    profile = Profile(["markets", "Earth, Wind & Fire"], categories=["markets"], sections=["markets"])
    profile.save("me")
    run_profile_command("edit", "me", "--remove", "Earth, Wind & Fire", "--remove", "category markets")
    result = list(profile.interests), list(profile.categories), list(profile.sections)
    assert result == (["markets"], [], ["markets"])


@pytest.mark.parametrize(
    "arguments, exit_code, message_part",
    [
        ("profile show you", 1, "the saved profiles are me"),
        ("summarize article.txt --profile you", 1, "no profile named 'you'"),
        ("profile create ME", 1, "already"),
        ("profile create you --liked absent.txt", 1, "absent.txt"),
        ("profile edit me", 2, "what to change"),
        ("profile edit me --remove jazz,opera", 1, "nothing was changed"),
        ("profile rate me sideways article.txt", 2, "sideways"),
        ("profile rate me up article.txt --when soon", 2, "when must be"),
        ("profile export me article.txt", 1, "exists"),
        ("profile import article.txt", 1, "not JSON"),
    ],
)
def test_profile_error_prints_one_line_and_changes_nothing(
    article, article_file, arguments, exit_code, message_part
):
    Profile(["jazz"]).save("me")
    expected_json = Profile.load("me").to_json()
    assert_cli_error(run_cli(*arguments.split()), exit_code, message_part)
    assert (Profile.list_names(), Profile.load("me").to_json()) == (["me"], expected_json)
    assert article_file.read_text("utf-8") == article


def test_profile_create_replaces_control_characters():
    assert "\x1b" not in run_profile_command("create", "me", "--interests", "red \x1b[31m text")
