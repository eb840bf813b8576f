"""The `nutgraf feeds` commands."""

import json
from pathlib import Path

from tests.helpers.cli import assert_cli_error, run_cli
from tests.helpers.web import BANK, CUP, NEWS, TIDAL, build_atom_feed, build_opml, build_rss_feed


def test_feeds_command_adds_lists_and_removes_subscriptions(site, tmp_path, monkeypatch):
    courier_url = site.add_page("/courier", build_rss_feed("Courier", TIDAL)).replace("//", "//ada:secret@")
    Path("feeds.opml").write_text(
        build_opml(
            site.add_page("/ledger", build_atom_feed("Ledger", BANK)), site.add_page("/gone", status=410)
        )
    )
    Path("notes").mkdir()
    Path("notes/cup.txt").write_text(NEWS[CUP])
    assert run_cli("feeds", "add", courier_url, "feeds.opml", "notes").stdout == "Added 4\n"
    assert run_cli("feeds", "add", courier_url).stdout == "Added 0; 1 subscribed already\n"

    monkeypatch.chdir(tmp_path.parent)  # A cron job has another working directory.
    assert len(json.loads(run_cli("digest", "--format", "json").stdout)["stories"]) == 3
    lines = run_cli("feeds", "list").stdout.splitlines()
    assert lines[0].endswith(f"http://{site.host}/courier  Courier") and "410 Gone" in lines[2]

    assert_cli_error(run_cli("feeds", "remove", "ledger", "absent"), 1, "no subscriptions are named 'absent'")
    assert run_cli("feeds", "remove", "ledger", courier_url, lines[2].split()[0]).returncode == 0
    assert run_cli("feeds", "list").stdout.splitlines() == lines[3:]
