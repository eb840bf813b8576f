"""Stored stories: their identity, state, expiry and migration, and the `nutgraf stories` commands."""

import contextlib
import json
import shutil
import sqlite3
import time
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from nutgraf import InputError, Profile
from nutgraf.digest import (
    archive,
    list_days,
    list_stories,
    load_story,
    make_digest,
    mark_shown,
    mark_stories,
    rate_story,
)
from nutgraf.digest.completion import complete_story
from nutgraf.digest.sources.listing import Source
from nutgraf.digest.story import SECONDS_PER_DAY
from nutgraf.digest.subscriptions import (
    add_subscriptions,
    list_subscriptions,
    load_subscribed_sources,
    restore_subscription,
    suspend_subscription,
)
from nutgraf.storage.stories import (
    copy_anonymous_saved_stories,
    delete_history,
    move_history,
    open_story_store,
)
from tests.helpers import ROOT
from tests.helpers.cli import assert_cli_error, run_cli
from tests.helpers.digests import add_feed, show_digest, write_feed, write_file
from tests.helpers.web import (
    BANK,
    CUP,
    FLOODS,
    NEWS,
    TIDAL,
    build_article_page,
    build_rss_feed,
    create_entry,
    create_teaser,
)


@pytest.fixture
def profile():
    """The saved profile "ada"."""
    Profile().save("ada")
    return Profile.load("ada")


def list_titles(query="", **options):
    """Return the titles of the stored stories that match `query` and `options`."""
    return [story.title for story in list_stories(query, **options).stories]


def show_at(shown_time, *titles, profile=None):
    """Mark a digest of the stories with `titles` as shown at `shown_time`, and return their ids by title."""
    digest = make_digest([write_file("a.xml", build_rss_feed("A", *titles))], profile=profile)
    mark_shown(replace(digest, time=shown_time))
    return {story.title: story.item.id for story in digest.stories}


def test_stored_story_equals_story_of_digest():
    Profile("renewable energy").save("ada")
    (story,) = show_digest(write_file("a.xml", build_rss_feed("A", TIDAL)), profile="ada")
    show_digest(write_file("a.xml", build_rss_feed("A")), profile="ada")
    stored = load_story(f" [{story.item.id.upper()}]", profile="ada")
    assert stored.summary.sentences == tuple(
        replace(sentence, terms=None) for sentence in story.summary.sentences
    )
    assert (stored.document, stored.reasons, stored.why) == (story.document, story.reasons, story.why)
    assert story.reasons and not stored.is_read


@pytest.mark.parametrize("is_shown", [True, False])
@pytest.mark.parametrize("fixed_path", ["/a", "/b"])
def test_rating_survives_article_from_any_feed(site, profile, is_shown, fixed_path):
    feeds = [
        site.add_page(
            f"{path}.xml", build_rss_feed(path, create_teaser(TIDAL, site.add_page(path, status=500)))
        )
        for path in ("/a", "/b")
    ]
    digest = make_digest(feeds, profile=profile)
    if is_shown:
        mark_shown(digest)
    rating = rate_story(profile, digest.stories[0].item.id, 1)
    site.add_page(fixed_path, build_article_page(TIDAL))
    (story,) = make_digest(feeds, profile=profile, repeat_since=0).stories
    assert (story.rating, story.item.feed_title, story.item.is_teaser) == (rating, fixed_path, False)
    rate_story(profile, story.item.id, -1)
    assert [rating.value for rating in profile.ratings] == [-1]
    show_digest(*feeds, profile=profile, repeat_since=0)
    (stored,) = list_stories("blades", profile=profile).stories
    assert (stored.id, stored.rating.value) == (story.item.id, -1)


def test_stories_that_become_one_keep_latest_rating_and_saved_state(profile):
    (first,) = show_digest(write_feed("a.xml", ("1", FLOODS, NEWS[FLOODS])), profile=profile)
    feed = write_feed("b.xml", ("1", FLOODS, f"{NEWS[FLOODS]} Buses will run."))
    (second,) = show_digest(feed, profile=profile, repeat_since=0)
    rate_story(profile, first.item.id, 1, when=1)
    rate_story(profile, second.item.id, -1, when=2)
    mark_stories([second.item.id], profile=profile, saved=True)
    assert len(list_titles(profile=profile)) == 2
    show_digest("a.xml", feed, profile=profile, repeat_since=0)
    (story,) = list_stories(profile=profile).stories
    assert story.is_saved and profile.ratings == [story.rating] and story.rating.value == -1


def test_article_at_private_address_needs_subscription_or_allowed_host(site):
    link = site.add_page("/tidal", status=500)
    feed = site.add_page("/feed", build_rss_feed("A", create_teaser(TIDAL, link)))
    (story,) = show_digest(feed)
    site.add_paywall("/tidal")
    site.request_log.clear()
    assert "private address" in complete_story(story.item.id, None)[1] and site.request_log == []
    assert "paywall" in complete_story(story.item.id, None, [site.host])[1]
    add_feed(feed)
    site.add_page("/tidal", build_article_page(TIDAL))
    assert "blades" in run_cli("stories", "show", story.item.id).stdout


def test_correction_is_separate_stored_story():
    texts = [NEWS[FLOODS], NEWS[FLOODS].replace("forty", "sixty")]
    ids = [show_digest(write_feed("a.xml", ("1", FLOODS, text)))[0].item.id for text in texts]
    assert [load_story(story_id).document.text for story_id in ids] == texts


def test_reordering_shown_stories_does_not_depend_on_clock():
    ids = show_at(time.time() - 2 * SECONDS_PER_DAY, TIDAL, BANK)
    assert len(make_digest(["a.xml"], refresh=False, repeat_since=0, only=ids.values()).stories) == 2


def test_stories_are_per_profile_and_follow_rename_and_deletion(profile):
    ids = show_at(time.time(), TIDAL, profile=profile)
    show_at(time.time(), TIDAL, BANK)
    mark_stories(ids.values(), profile=profile, read=True)
    assert list_titles(state="read") == list_titles("bank", profile=profile) == []
    show_at(time.time(), create_entry(CUP, "Zyzzyvas won."), profile=profile)
    Profile().save("eve")
    for _ in range(2):
        move_history("ADA", "eve", Path("home"))
    assert list_titles(profile=profile) == [] and list_titles("orkney", profile="eve", state="read") == [
        TIDAL
    ]
    with open_story_store().begin_write() as database:
        database.execute("DELETE FROM sources")
    delete_history("eve", Path("home"))
    assert b"yzzyva" not in Path("home/stories.sqlite3").read_bytes() and list_titles("orkney") == [TIDAL]


def test_mark_shown_skips_deleted_profile(profile):
    digest = make_digest([write_file("a.xml", build_rss_feed("A", TIDAL))], profile=profile)
    profile.delete()
    mark_shown(digest)
    Profile().save("ada")
    assert list_titles(profile="ada") == []


def test_subscription_needs_valid_host():
    for url in ("https://hello world", "https://a,b/feed", "https://<host>/"):
        with pytest.raises(InputError, match="not a valid"):
            add_subscriptions([Source(url)])
    assert (
        add_subscriptions(map(Source, ["https://bücher.invalid/a b", "http://[::1]:8/", "http://a_b"])) == 3
    )


def test_first_profile_gets_stories_saved_without_profile():
    story_id = show_at(time.time(), TIDAL, BANK)[TIDAL]
    mark_stories([story_id], saved=True, read=True)
    for name in ("ada", "eve"):
        Profile().save(name)
    assert list_titles(profile="ada") == [TIDAL]
    copy_anonymous_saved_stories("ADA", Path("home"))  # A retry adds no duplicate.
    assert list_stories("orkney", profile="ada").stories == list_stories("orkney").stories
    assert list_titles(profile="ada") == [TIDAL] and list_titles(profile="eve") == []
    assert load_story(story_id, profile="ada").is_saved


def test_only_saved_and_rated_stories_outlive_retention(profile, monkeypatch):
    ids = show_at(time.time(), TIDAL, BANK, CUP, FLOODS, profile=profile)
    mark_stories([ids[TIDAL]], profile=profile, saved=True)
    rating = rate_story(profile, ids[BANK], 1)
    profile.unrate(rate_story(profile, ids[CUP], 1))
    start_time = time.time()
    for day_count, expected in ((89, set(ids)), (91, {TIDAL, BANK})):
        monkeypatch.setattr(time, "time", lambda offset=day_count * SECONDS_PER_DAY: start_time + offset)
        show_at(time.time())  # The digest of another user deletes them too.
        assert set(list_titles("the", profile=profile)) == expected
    assert archive.find_rated_stories("ada", [rating.id, "absent"]) == {rating.id: (ids[BANK], BANK)}
    assert profile.ratings == [rating] and [rate_story(profile, ids[BANK], -1)] == profile.ratings
    with pytest.raises(InputError, match="last 90 days"):
        load_story(ids[FLOODS], profile=profile)


@pytest.mark.parametrize("limit_name, limit", [("MAX_STORY_COUNT", 2), ("MAX_STORED_CHARS", 600)])
def test_oldest_stories_are_deleted_over_limit(monkeypatch, limit_name, limit):
    monkeypatch.setattr(archive, limit_name, limit)
    mark_stories(show_at(time.time(), TIDAL).values(), saved=True)
    for title in (BANK, CUP, FLOODS):
        show_at(time.time(), title)
    assert list_titles() == [FLOODS, CUP, TIDAL]


def test_days_follow_daylight_saving_time(monkeypatch):
    monkeypatch.setattr(archive, "RETENTION_DAYS", 100_000)
    timezone = ZoneInfo("Europe/Oslo")
    for title, local_time in ((TIDAL, "25T00:00"), (BANK, "25T23:59"), (CUP, "26T00:00")):  # a 25-hour day
        show_at(datetime.fromisoformat(f"2026-10-{local_time}").replace(tzinfo=timezone).timestamp(), title)
    assert list_days(timezone=timezone) == [(date(2026, 10, 26), 1, 1, 0), (date(2026, 10, 25), 2, 2, 0)]
    assert list_titles(day=date(2026, 10, 25), timezone=timezone) == [BANK, TIDAL]


def test_removed_subscription_expires_and_passes_on_no_trust(site, monkeypatch):
    url = site.add_page("/feed")
    add_feed(url)
    (subscription,) = list_subscriptions()
    suspend_subscription(subscription.id)
    assert add_subscriptions([Source(url)]) == 1 and not load_subscribed_sources()[0].is_trusted
    suspend_subscription(subscription.id)
    expiry_time = time.time() + 8 * SECONDS_PER_DAY
    monkeypatch.setattr(time, "time", lambda: expiry_time)
    assert not restore_subscription(subscription.id)
    assert url.encode() not in Path("home/stories.sqlite3").read_bytes()


@pytest.mark.parametrize("version", ["1", "2", "3", "4"])
def test_sample_store_has_every_shown_text_as_story(version):
    Path("home").mkdir()
    path = shutil.copy(ROOT / "tests/formats" / version / "stories.sqlite3", "home")
    with contextlib.closing(sqlite3.connect(path)) as connection:
        rows = connection.execute(
            "SELECT reader, id, title, text, time FROM shown WHERE text != ''"
        ).fetchall()
    assert rows
    for name, story_id, title, text, shown_time in rows:
        if name and not Profile.list_names():
            Profile().save(name)
        (story,) = list_stories(f'"{title}"', profile=name or None).stories
        assert (story.id, story.document.text, story.shown_time) == (story_id, text, shown_time)
        assert story.summary.sentences and story.feeds


def test_version_1_rating_is_linked_to_its_story(monkeypatch):
    shutil.copytree(ROOT / "tests/formats/1", "home")
    profile = Profile.load("sample")
    with contextlib.closing(sqlite3.connect("home/stories.sqlite3")) as connection:
        story_id, title, text = connection.execute(
            "SELECT id, title, text FROM shown WHERE text != ''"
        ).fetchone()
    rating = profile.rate(f"{title}\n\n{text}", 1)  # as version 1 rated a story
    monkeypatch.setattr(archive, "RETENTION_DAYS", -100_000)
    archive.delete_expired_stories()
    assert [(story.id, story.rating) for story in list_stories(profile=profile).stories] == [
        (story_id, rating)
    ]


def test_stories_command_lists_searches_shows_and_marks(profile):
    assert run_cli("stories", "list").stdout == "No stories.\n"
    story_id = show_at(time.time(), TIDAL, BANK, profile=profile)[TIDAL]
    output = run_cli("stories", "search", "ORKNEY", "--day", "today").stdout
    assert f"{TIDAL} [{story_id}]" in output and "unread" in output and BANK not in output
    assert "**Four turbines on the seabed" in run_cli("stories", "show", story_id).stdout
    assert_cli_error(run_cli("stories", "mark", "saved", story_id, "absent"), 1, "has the id 'absent'")
    assert list_titles(profile=profile, state="saved") == []
    run_cli("stories", "mark", "saved", story_id)
    (story,) = json.loads(run_cli("stories", "list", "--state", "saved", "--format", "json").stdout)[
        "stories"
    ]
    assert (story["id"], story["read"]) == (story_id, True)
    assert run_cli("stories", "days").stdout.split() == [str(date.today()), "2", "shown", "1", "unread"]
    assert "raise --limit" in run_cli("stories", "list", "--limit", "1").stderr
    assert_cli_error(run_cli("stories", "list", "--day", "soon"), 2, "'soon' is not today")


def test_stories_command_prints_no_control_characters():
    entry = {
        "id": "1",
        "title": "A \x1b[2Jtitle",
        "content_text": "The \x1b]0;x\x07 ferry \x9bsails on Monday.",
    }
    (story,) = show_digest(write_file("a.json", json.dumps({"title": "\x1b[1m", "items": [entry]})))
    for arguments in (["list"], ["search", "ferry"], ["show", story.item.id]):
        output = run_cli("stories", *arguments).stdout
        assert "ferry" in output and output.replace("\n", "").isprintable()


def test_digest_command_distinguishes_muted_from_seen():
    Profile(mute="football").save("ada")
    show_at(time.time(), TIDAL, profile="ada")
    assert run_cli("digest", "a.xml").stdout.endswith("Nothing new.\n")
    write_file("a.xml", build_rss_feed("A", CUP))
    assert [run_cli("digest", "a.xml", "--output", "out.txt").returncode for _ in range(2)] == [0, 0]
    assert "Nothing new. Hidden by mutes: football (1)." in Path("out.txt").read_text("utf-8")
