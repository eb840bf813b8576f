"""The durability, concurrency and privacy of the profile store, and the stability of rating ids."""

import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from nutgraf import Profile, ProfileError
from tests.helpers.cli import assert_cli_error, run_cli

STORE_PATH = Path("home/profiles.sqlite3")
WRITER_SCRIPT = """
import sys, nutgraf
profile = nutgraf.Profile.load("me")
for index in range(int(sys.argv[2])):
    print(profile.rate(f"Report {index} from writer {sys.argv[1]}.", +1).id, flush=True)
"""


def start_writer(writer_index, rating_count):
    """Start a process that stores `rating_count` distinct ratings and prints the id of each."""
    command = [sys.executable, "-c", WRITER_SCRIPT, str(writer_index), str(rating_count)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def load_rating_ids():
    """Return the ids of the stored ratings of the profile "me"."""
    return {rating.id for rating in Profile.load("me").ratings}


def execute_sql(statement):
    """Run `statement` on the store through a separate connection, and return its rows."""
    with closing(sqlite3.connect(STORE_PATH)) as connection:
        return connection.execute(statement).fetchall()


def test_store_keeps_all_ratings_from_concurrent_processes():
    Profile().save("me")
    writers = [start_writer(writer_index, 25) for writer_index in range(8)]
    acknowledged_ids = {line for writer in writers for line in writer.communicate()[0].split()}
    assert len(acknowledged_ids) == 200 and load_rating_ids() == acknowledged_ids


def test_store_keeps_all_ratings_from_concurrent_threads():
    profile = Profile()
    profile.save("me")
    with ThreadPoolExecutor(8) as pool:
        acknowledged_ids = set(pool.map(lambda index: profile.rate(f"Report {index}.", +1).id, range(80)))
    assert len(acknowledged_ids) == 80 and load_rating_ids() == acknowledged_ids


def test_store_keeps_acknowledged_ratings_after_kill():
    Profile().save("me")
    acknowledged_ids = set()
    for writer_index in range(4):
        with start_writer(writer_index, 10**6) as writer:
            acknowledged_ids |= {writer.stdout.readline().strip() for _ in range(5 + writer_index)}
            writer.kill()
            acknowledged_ids |= set(writer.stdout.read().split())
    assert load_rating_ids() >= acknowledged_ids
    assert execute_sql("PRAGMA integrity_check") == [("ok",)]


def test_transaction_rolls_back_after_kill():
    Profile(["jazz"]).save("me")
    script = (
        "import os, nutgraf\nprofile = nutgraf.Profile.load('me')\n"
        "with profile.begin_transaction():\n  profile.interests = ['chess']\n  os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert list(Profile.load("me").interests) == ["jazz"]


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_store_is_readable_only_by_owner():
    Profile(["jazz"]).save("me")
    assert (STORE_PATH.stat().st_mode & 0o777, STORE_PATH.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_delete_erases_profile_data_from_file():
    profile = Profile(["xylophones"])
    profile.save("me")
    profile.rate("A private matter about xylophones.", +1)
    Profile.load("me").delete()
    assert b"xylophones" not in STORE_PATH.read_bytes()
    with pytest.raises(ProfileError, match="deleted"):
        profile.rate("Another matter.", +1)


@pytest.mark.parametrize(
    "corrupt_store, message_part",
    [
        (lambda: execute_sql("PRAGMA user_version = 999"), "upgrade nutgraf"),
        (lambda: execute_sql("PRAGMA application_id = 5"), "another program's"),
        (lambda: STORE_PATH.write_bytes(b"not a database" * 99), "cannot be used"),
    ],
)
def test_store_is_unchanged_when_unusable(corrupt_store, message_part):
    run_cli("profile", "create", "me")
    corrupt_store()
    expected = STORE_PATH.read_bytes()
    assert_cli_error(run_cli("profile", "create", "you"), 1, message_part)
    assert STORE_PATH.read_bytes() == expected


# Rating ids are stored, so they must not change. These are from the first release: never regenerate them.
@pytest.mark.parametrize(
    "text, expected",
    [
        ("The ferry returns on Monday.", "f20952514f78"),
        ("Boston's iPhone shop sold 1,900 units (4.5%).", "6c9432e96891"),
        ("Die Fähre fährt zur Straße in GRÖẞE.", "b565a4ac3949"),
        ("İstanbul'da ılık bir gün.", "492967df51c7"),
        ("Η ΟΔΟΣ είναι κλειστή, όπως η οδός.", "f34f82e313fc"),
        ("Мост открыт для всех.", "4774e04f91bc"),
        ("هل فتح الجسر؟ نعم فُتِحَ أمس.", "1dadd5d2e499"),
        ("הגשר נפתח אתמול.", "ae24abb8d25d"),
        ("पुल खुल गया है।", "23b396ec3101"),
        ("渡轮将在星期一恢复运行。", "07149398b664"),
        ("フェリーは月曜日に運航を再開します。", "fb8c29ef4884"),
        ("다리가 월요일에 다시 열립니다.", "e1140efc40ad"),
        ("ห้องสมุดแห่งใหม่จะเปิด", "9c25a962f9e6"),
        ("Cafe\u0301 ＡＢＣ１２ ﬁne co\u00adop x² 𝐀𝐁 🚢 snake_case", "7b9da3e15da2"),
        pytest.param("Antidisestablishmentarianism" * 20, "021fcbb75c25", id="long token"),
    ],
)
def test_rating_id_matches_first_release(text, expected):
    assert Profile().rate(text, 1).id == expected
