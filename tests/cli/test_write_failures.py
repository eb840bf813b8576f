"""Every command that writes, under a full disk, a kill, a read-only directory and a corrupt store."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nutgraf import Profile
from tests.helpers import ROOT
from tests.helpers.cli import COMMAND, assert_cli_error, run_cli

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and permissions")

FULL_DISK_SETUP = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
KILL_ON_RENAME_SETUP = "sys.addaudithook(lambda event, _: event == 'os.rename' and os._exit(9))"
USER_VERSION_OFFSET = 60  # of the 4-byte `user_version` in an SQLite file
WRITE_COMMANDS = {
    "rating": ["profile", "rate", "me", "up", "--text", "The ferry is back."],
    "subscription": ["feeds", "add", "https://example.org/other.xml"],
    "export": ["profile", "export", "me", "me.json"],
    "digest": ["digest", "feed.xml", "--output", "old.html"],
    "batch": ["batch", "rows.csv", "old.csv", "--overwrite"],
}


@pytest.fixture(autouse=True)
def existing_files():
    """Create the example inputs, both stores and the outputs of an earlier run."""
    shutil.copytree(ROOT / "examples", ".", dirs_exist_ok=True)
    Profile(["jazz"]).save("me")
    shutil.copy(ROOT / "tests/formats/1/stories.sqlite3", "home")
    shutil.copy(ROOT / "tests/formats/1/digests/digest.html", "old.html")
    Path("old.csv").write_text("an earlier output")


def run_cli_with_setup(setup_code, arguments):
    """Run the command with `arguments` in a Python process that first executes `setup_code`."""
    program = f"import os, sys; {setup_code}; from nutgraf.cli import main; sys.exit(main())"
    return subprocess.run([sys.executable, "-Bc", program, *arguments], capture_output=True, encoding="utf-8")


def run_cli_unprivileged(*arguments):
    """Run the command with `arguments`, without root's capability to bypass file permissions."""
    prefix = ["setpriv", "--bounding-set", "-dac_override"] if os.getuid() == 0 else []
    return subprocess.run([*prefix, COMMAND, *arguments], capture_output=True, encoding="utf-8")


def read_visible_files():
    """Return the content of every non-hidden file under the working directory, by path."""
    return {path: path.read_bytes() for path in Path().glob("**/[!.]*") if path.is_file()}


def set_future_version(content):
    """Return the SQLite file `content` with the schema version 256."""
    return content[:USER_VERSION_OFFSET] + (256).to_bytes(4) + content[USER_VERSION_OFFSET + 4 :]


@pytest.mark.parametrize("command_name", WRITE_COMMANDS)
def test_command_on_full_disk_prints_one_line_and_changes_nothing(command_name):
    expected = read_visible_files()
    assert_cli_error(run_cli_with_setup(FULL_DISK_SETUP, WRITE_COMMANDS[command_name]), 1, "nutgraf: ")
    assert read_visible_files() == expected


@pytest.mark.parametrize(
    "command_name, filename, expected_text",
    [("export", "me.json", "jazz"), ("digest", "old.html", "Floods"), ("batch", "old.csv", "ospreys")],
)
def test_killed_command_keeps_previous_output_and_rerun_completes(command_name, filename, expected_text):
    output_path = Path(filename)
    previous_content = read_visible_files().get(output_path)
    assert run_cli_with_setup(KILL_ON_RENAME_SETUP, WRITE_COMMANDS[command_name]).returncode == 9
    assert read_visible_files().get(output_path) == previous_content
    assert run_cli(*WRITE_COMMANDS[command_name]).returncode == 0
    assert expected_text in output_path.read_text("utf-8")


def test_read_only_state_directory_allows_reads_and_rejects_writes():
    for path in [*Path("home").iterdir(), Path("home")]:
        path.chmod(0o500)
    expected = read_visible_files()
    assert run_cli_unprivileged("summarize", "article.txt", "--profile", "me").returncode == 0
    for command_name in ("rating", "subscription"):
        assert_cli_error(run_cli_unprivileged(*WRITE_COMMANDS[command_name]), 1, "readonly")
    assert read_visible_files() == expected


@pytest.mark.parametrize(
    "modify_content, message_part",
    [(set_future_version, "upgrade nutgraf"), (lambda content: content[:3000], "cannot be used")],
)
def test_digest_leaves_newer_or_corrupt_story_store_unchanged(modify_content, message_part):
    store_path = Path("home/stories.sqlite3")
    store_path.write_bytes(modify_content(store_path.read_bytes()))
    expected = read_visible_files()
    assert_cli_error(run_cli(*WRITE_COMMANDS["digest"]), 1, message_part)
    assert read_visible_files() == expected
