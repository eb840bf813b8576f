"""The Digest view, in Chromium, against a real server and feeds on loopback."""

import json
import re
import time
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect

from nutgraf import Profile
from nutgraf.digest import make_digest, mark_shown
from nutgraf.digest.browsing import list_stories
from nutgraf.digest.sources.listing import Source
from nutgraf.digest.subscriptions import add_subscriptions
from tests.helpers.page import INJECTED_MARKUP, assert_accessible, hold_requests
from tests.helpers.web import (
    BANK,
    CLINIC,
    CUP,
    FLOODS,
    NEWS,
    SIGNING,
    TIDAL,
    build_article_page,
    build_opml,
    build_rss_feed,
    create_teaser,
    run_mock_site,
)

RAW_MESSAGE = re.compile(r"Errno|_ssl|\.c:\d|--[a-z]|nutgraf [a-z]")


@pytest.fixture
def profile(page):
    """The server's only profile, which is empty."""
    profile = Profile()
    profile.save("me")
    return profile


def subscribe_to_feeds(*urls):
    """Subscribe to `urls`, as the page does."""
    add_subscriptions(map(Source, urls))


def open_section(page, name):
    """Click the link to the section `name` of the Digest view."""
    page.get_by_role("navigation", name="Digest sections").get_by_role("link", name=name).click()


def find_button(page, title, label):
    """Return the locator of the button `label` of the story `title`."""
    return page.get_by_role("group", name=title).get_by_role("button", name=label)


def toggle_button(button, expected):
    """Press `button` with the keyboard, and assert that it keeps the focus and has the `expected` state."""
    with button.page.expect_response(lambda response: response.request.method in ("PUT", "PATCH", "DELETE")):
        button.press("Enter")
    expect(button).to_have_attribute("aria-pressed", str(expected).lower())
    expect(button).to_be_focused()


def wait_for_refresh(page):
    """Wait until the page has shown its stories and finished downloading the feeds."""
    expect(page.locator(".story").first).to_be_visible()
    expect(page.get_by_text("Checking your feeds")).to_have_count(0)


@pytest.mark.parametrize("page", ["phone"], indirect=True)
def test_digest_view_subscribes_and_opens_stories(page, site):
    page.goto("#digest")
    page.get_by_role("link", name="Add a feed").click()
    with (
        run_mock_site(https=True) as https_site,
        run_mock_site(https=True, is_trusted=False) as untrusted_site,
    ):
        article_text = (
            f"🌍 {NEWS[TIDAL]}\n\n{NEWS[FLOODS]}\n\n{NEWS[BANK]}\n\n{NEWS[CLINIC]}\n\n{NEWS[SIGNING]}"
        )
        article_url = https_site.add_page(
            "/tidal", build_article_page(TIDAL, article_text), Content_Type="text/html"
        )
        entries = [
            create_teaser(TIDAL, https_site.add_redirect("/short", article_url)),
            create_teaser(CUP, https_site.add_paywall("/cup", 402)),
        ]
        feed_url = https_site.add_redirect(
            "/old", https_site.add_page("/feed", build_rss_feed("Courier", *entries)), 301
        )
        page.get_by_label("Address of a feed").fill(f"feed:{feed_url}")
        page.keyboard.press("Enter")
        feed_rows = page.locator(".feeds > li")
        expect(feed_rows).to_contain_text(["Working · checked just now · 2 entries"])

        with run_mock_site() as closed_site:
            closed_url = closed_site.add_page("/feed")
        item = {
            "title": INJECTED_MARKUP,
            "content_text": INJECTED_MARKUP,
            "url": "javascript:document.title=3",
        }
        markup_url = site.add_page("/markup", json.dumps({"title": INJECTED_MARKUP, "items": [item]}))
        Path("feeds.opml").write_text(build_opml(markup_url, closed_url, untrusted_site.add_page("/feed")))
        page.locator("input[type=file]").set_input_files("feeds.opml")
        expect(feed_rows).to_contain_text(["Courier", INJECTED_MARKUP, "was refused", "certificate"])
        expect(page.get_by_text("Checking your feeds")).to_have_count(0)
        expect(page.get_by_role("main")).not_to_contain_text(RAW_MESSAGE)
        assert_accessible(page)

    page.get_by_role("link", name="Read today’s stories").click()
    expect(page.get_by_role("link", name="2 feeds failing")).to_be_visible()
    expect(page.locator(".story", has_text=TIDAL).locator(".byline")).to_have_text(
        re.compile(r"Courier · \d+ \w+")
    )
    find_button(page, TIDAL, "More like this").tap()
    expect(page.get_by_role("alert")).to_contain_text("Ratings are kept in a profile")
    assert_accessible(page)

    summary = page.locator(".story", has_text=TIDAL).locator(".story-summary").text_content()
    page.get_by_role("link", name=TIDAL).tap()
    expect(page.get_by_role("heading", level=1)).to_have_text(TIDAL)
    expect(page.locator("article p")).to_have_text(article_text.split("\n\n"))
    assert " ".join(page.locator("article mark").all_text_contents()) == summary.strip()
    assert_accessible(page)
    page.get_by_role("button", name="Back").tap()
    expect(find_button(page, TIDAL, "Mark as read")).to_have_attribute("aria-pressed", "true")
    page.get_by_role("link", name=CUP).tap()
    expect(page.get_by_text("only the feed’s excerpt")).to_be_visible()
    page.go_back()
    page.get_by_role("link", name=INJECTED_MARKUP).tap()
    expect(page.locator("article")).to_have_text(INJECTED_MARKUP)
    assert page.locator("main :is(img, script, a[href^=javascript])").count() == 0


def test_digest_view_keeps_one_rating_and_its_stories_after_midnight(page, site, profile):
    article_url = site.add_page("/cup", status=500)
    entries = [create_teaser(CUP, article_url), TIDAL, BANK, CLINIC, SIGNING]
    subscribe_to_feeds(site.add_page("/feed", build_rss_feed("Courier", *entries)))
    page.goto("#digest")
    wait_for_refresh(page)
    titles = page.locator(".story h2")
    expect(titles).to_have_text([CUP, TIDAL, BANK, CLINIC, SIGNING])
    toggle_button(find_button(page, CUP, "More like this"), True)
    expect(titles.nth(1)).to_have_text(SIGNING)
    expect(find_button(page, CUP, "More like this")).to_be_focused()

    site.add_page("/cup", build_article_page(CUP), Content_Type="text/html")
    with site.block_requests("/cup"):
        page.get_by_role("button", name="Refresh").click()
        page.get_by_role("link", name=CUP).focus()
    page.get_by_role("button", name="Show fuller summaries").click()
    expect(page.locator(".story", has_text=CUP)).to_contain_text("best final")
    wait_for_refresh(page)
    expect(find_button(page, CUP, "More like this")).to_have_attribute("aria-pressed", "true")

    page.clock.set_fixed_time(datetime.now() + timedelta(days=1))
    with page.expect_response("**/v1/digest"):
        toggle_button(find_button(page, CUP, "Less like this"), True)
    expect(titles.last).to_have_text(SIGNING)
    assert titles.count() == 5 and [rating.value for rating in profile.ratings] == [-1]
    page.get_by_role("link", name=TIDAL).click()
    page.get_by_role("button", name="Back").click()
    expect(titles).to_have_count(5)
    expect(page.get_by_role("link", name=TIDAL)).to_be_focused()
    toggle_button(find_button(page, CUP, "Less like this"), False)
    assert profile.ratings == []


def test_digest_view_shows_cached_stories_while_slow_feed_loads(page, site):
    subscribe_to_feeds(
        site.add_page("/slow", build_rss_feed("Slow", TIDAL)),
        site.add_page("/fast", build_rss_feed("Fast", BANK)),
    )
    make_digest(allowed_hosts=["127.0.0.1"])
    site.add_page("/slow", build_rss_feed("Slow", TIDAL, FLOODS))
    site.add_page("/fast", build_rss_feed("Fast", BANK, CUP))
    titles = page.locator(".story h2")
    with site.block_requests("/fast"), site.block_requests("/slow"):
        page.goto("#digest")
        expect(titles).to_have_count(2)
        page.get_by_role("link", name=BANK).focus()
        site.release_events["/fast"].set()
        expect(page.get_by_role("button", name="Show 1 new story")).to_be_visible()
        expect(page.get_by_text("Checking your feeds")).to_be_visible()
    new_stories_button = page.get_by_role("button", name="Show 2 new stories")
    expect(new_stories_button).to_be_visible()
    expect(page.get_by_role("link", name=BANK)).to_be_focused()
    assert titles.count() == 2
    status_box, button_box, byline_box = (
        page.locator(selector).first.bounding_box()
        for selector in (".status-line", ".new-stories", ".byline")
    )
    assert status_box["y"] + status_box["height"] < button_box["y"] < byline_box["y"] - button_box["height"]
    new_stories_button.click()
    expect(titles).to_have_count(4)

    open_section(page, "Feeds")
    page.get_by_label("Unsubscribe from Slow").dblclick(delay=120)  # The next row is under the second click.
    expect(page.get_by_label("Unsubscribe from Fast")).to_be_focused()
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".feeds h2")).to_have_text(["Slow", "Fast"])
    for address, message in {"two words": "not a web address", f"{site.host}/fast": "already"}.items():
        page.get_by_label("Address of a feed").fill(address)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text(message)
    expect(page.locator(".feeds h2")).to_have_text(["Slow", "Fast"])


def test_digest_view_explains_that_all_stories_are_muted(page, site, profile):
    profile.add(mute="football")
    teaser = create_teaser(CUP, site.add_page("/cup", build_article_page(CUP), Content_Type="text/html"))
    subscribe_to_feeds(site.add_page("/feed", build_rss_feed("Courier", teaser, SIGNING)))
    page.goto("#digest")
    expect(page.get_by_text("All 2 new stories are muted.")).to_be_visible()
    page.get_by_role("link", name="Review muted stories").click()
    expect(page.locator(".mute-group h3")).to_have_text([CUP, SIGNING])
    assert_accessible(page)
    page.get_by_role("link", name=CUP).click()
    expect(page.locator("article")).to_have_text(NEWS[CUP])  # The article is fetched only now.
    expect(page.locator("article mark").first).to_be_visible()
    page.get_by_role("link", name=f"Next {SIGNING}").click()
    expect(page.locator("article")).to_have_text(NEWS[SIGNING])
    page.go_back()
    page.get_by_label("Unmute football").click()
    expect(page.get_by_text("No new story is muted.")).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".mute-group h3")).to_have_count(2)


def test_digest_view_browses_searches_and_saves_earlier_stories(page, profile):
    Path("old.xml").write_text(build_rss_feed("Courier", TIDAL, CUP))
    old_digest = replace(make_digest(["old.xml"], profile=profile), time=time.time() - 3 * 86400)
    mark_shown(old_digest)
    items = [
        {"id": index, "title": f"Bulletin {index}", "content_text": f"Gate {index} opened."}
        for index in range(21)
    ]
    Path("new.json").write_text(json.dumps({"title": "Wire", "items": items}))
    mark_shown(make_digest(["new.json"], profile=profile, minutes=60))

    page.goto("#digest/earlier")
    titles = page.locator(".story h3")
    page.get_by_role("button", name="Show more").click()
    expect(titles).to_have_count(23)
    page.get_by_role("link", name=CUP).click()
    toggle_button(find_button(page, CUP, "Save"), True)
    page.go_back()
    expect(page.get_by_role("link", name=CUP)).to_be_in_viewport()

    page.get_by_label("Day").select_option(str(datetime.fromtimestamp(old_digest.time).date()))
    expect(titles).to_have_count(2)
    page.get_by_label("Search stories").fill("orkn")
    expect(page.locator(".story b")).to_have_text(["Orkney"])
    page.reload()
    expect(titles).to_have_text([TIDAL])
    assert_accessible(page)
    page.get_by_label("Search stories").fill('"NEAR( *')
    expect(page.get_by_text("No story of that day matches")).to_be_visible()

    open_section(page, "Saved")
    expect(titles).to_have_text([CUP])
    open_section(page, "Unread")
    expect(titles).to_have_count(20)
    next_title = titles.nth(11).text_content()
    titles.nth(10).get_by_role("link").press("Enter")
    page.get_by_role("button", name="Back").press("Enter")
    expect(page.get_by_role("link", name=next_title, exact=True)).to_be_focused()

    page.get_by_role("button", name="Mark all as read").click()
    expect(page.get_by_text("Nothing is unread.")).to_be_visible()
    page.get_by_role("button", name="Undo").hover()
    page.get_by_role("link", name="Profile").press("Enter")
    page.get_by_role("button", name="Rename").press("Enter")
    page.get_by_label("Name").fill("you")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Reading as")).to_have_value("you")
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)
    page.goto("#digest/unread")
    expect(page.get_by_role("link", name="Unread 21")).to_be_visible()

    page.route("**/stories?*q=orkney*", lambda route: route.abort(), times=1)
    page.get_by_label("Search stories").fill("orkney")
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    page.get_by_role("button", name="Show more").click()
    expect(titles).to_have_text([TIDAL])


def test_digest_view_keeps_open_story_out_of_other_profile(page, profile):
    Profile().save("you")
    Path("feed.xml").write_text(build_rss_feed("Courier", TIDAL, CUP))
    mark_shown(make_digest(["feed.xml"], profile=profile))
    page.goto("#digest/earlier")
    page.locator(".story a").first.click()
    read_button = page.get_by_role("button", name="Mark as read")
    expect(page.get_by_role("link", name="Next")).to_be_visible()
    expect(read_button).to_have_attribute("aria-pressed", "true")
    page.get_by_label("Reading as").select_option("you")
    expect(read_button).to_have_attribute("aria-pressed", "false")
    expect(page.get_by_role("link", name="Next")).to_have_count(0)
    assert not list_stories(profile="you").stories


def test_digest_view_extends_reading_time_and_remembers_choice(page, site):
    items = [
        {"id": index, "title": f"Bulletin {index}", "content_text": NEWS[TIDAL].replace(" ", f" {index} ")}
        for index in range(9)
    ]
    subscribe_to_feeds(site.add_page("/feed", json.dumps({"title": "Wire", "items": items})))
    page.goto("#digest")
    wait_for_refresh(page)
    page.get_by_label("Reading time").select_option("2")
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".story")).to_have_count(9)
    expect(page.locator(".story a:focus")).to_be_in_viewport()
    page.goto("#digest")
    expect(page.get_by_label("Reading time")).to_have_value("2")


def test_digest_view_reports_failures_and_recovers(page, site, profile):
    subscribe_to_feeds(site.add_page("/feed", status=404))
    page.goto("#digest/story/abcd2345")
    expect(page.get_by_role("heading", level=1)).to_have_text("This story is not stored")
    page.route("**/v1/digest", lambda route: route.abort(), times=1)
    page.get_by_role("link", name="Digest").click()
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_text("None of your feeds could be read.")).to_be_visible()
    expect(page.get_by_text("Checking your feeds")).to_have_count(0)

    site.add_page("/feed", build_rss_feed("Courier", CUP))
    page.get_by_role("button", name="Refresh").click()
    routes = hold_requests(page, "**/rating?*")
    like_button, dislike_button = (find_button(page, CUP, f"{word} like this") for word in ("More", "Less"))
    like_button.dblclick()
    expect(like_button).to_have_attribute("aria-pressed", "true")
    dislike_button.click()
    expect(like_button).to_have_attribute("aria-pressed", "false")
    (like_route,) = routes
    page.route("**/rating?*", lambda route: route.abort())
    like_route.continue_()
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    expect(like_button).to_have_attribute("aria-pressed", "true")
    assert [rating.value for rating in profile.ratings] == [1]
