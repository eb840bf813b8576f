"""The Profile view, in Chromium, against a real server."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest
from playwright.sync_api import expect

from nutgraf import Profile
from nutgraf.digest import make_digest, mark_shown, rate_story
from tests.helpers import ROOT
from tests.helpers.page import INJECTED_MARKUP, assert_accessible, hold_requests
from tests.helpers.web import CUP, NEWS, build_rss_feed


def click_button(page, name):
    """Click the last button whose accessible name is exactly `name`."""
    page.get_by_role("button", name=name, exact=True).last.click()


@pytest.mark.parametrize("page", ["phone"], indirect=True)
def test_profile_view_creates_edits_and_renames_profile(page):
    page.goto("#profile")
    page.get_by_label("Bio").fill("I love chess. I hate golf.")
    page.get_by_label("Name").fill("..")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("choose another name")
    page.get_by_label("Name").fill("me")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="me", exact=True)).to_be_focused()

    interests = page.get_by_role("region", name="Interests").get_by_role("listitem")
    page.get_by_label("New interests").fill(f"nursing=2.25, {INJECTED_MARKUP}")
    page.keyboard.press("Enter")
    expect(interests.locator(".weight")).to_have_text(["1.0", "2.25", "1.0"])
    expect(interests.last).to_contain_text(INJECTED_MARKUP)
    slider = page.get_by_label("Weight of nursing")
    for key in ("End", "ArrowLeft", "ArrowLeft"):
        slider.press(key)
    expect(interests.nth(1).locator(".weight")).to_have_text("2.8")

    click_button(page, "Edit bio")
    page.get_by_label("Bio", exact=True).fill("I love opera.")
    assert_accessible(page)
    click_button(page, "Save")
    expect(interests.last).to_contain_text("opera")
    expect(page.get_by_role("button", name="Edit bio")).to_be_focused()

    click_button(page, "Rename")
    page.get_by_label("Name").fill("a/b")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Reading as")).to_have_value("a/b")
    click_button(page, "Undo")  # The offer is from before the rename.
    expect(page.get_by_label("Unmute golf")).to_be_visible()
    profile = Profile.load("a/b")
    assert profile.bio == "I love chess. I hate golf."
    assert dict(profile.interests) == {"chess": 1, "nursing": 2.8, INJECTED_MARKUP: 1}

    Profile().save("me")
    click_button(page, "Delete this profile")
    expect(page.get_by_role("region", name="Recently deleted")).to_contain_text("a/b")
    assert Profile.list_names() == ["me"]


def test_profile_view_keeps_profile_that_is_selected_during_request(page):
    for name in ("ann", "bo"):
        Profile().save(name)
    page.goto("#profile")
    selector, options = page.get_by_label("Reading as"), page.get_by_role("option")
    heading = page.get_by_role("heading", level=1)
    click_button(page, "Rename")
    page.get_by_label("Name").fill("anna")
    routes = hold_requests(page, "**/profiles/-?profile=ann")
    page.keyboard.press("Enter")
    selector.select_option("bo")
    expect(heading).to_have_text("bo")
    routes.pop().continue_()
    expect(options.first).to_have_text("anna")
    expect(selector).to_have_value("bo")

    page.get_by_role("link", name="New profile").click()
    page.get_by_label("Name").fill("al")
    page.route("**/v1/profiles", lambda route: routes.append(route), times=1)
    with page.expect_request("**/v1/profiles"):
        page.keyboard.press("Enter")
    page.get_by_role("link", name="Cancel").click()
    expect(heading).to_have_text("bo")
    routes.pop().continue_()
    expect(options.first).to_have_text("al")
    expect(selector).to_have_value("bo")


def test_profile_view_removes_one_row_keeps_focus_and_undoes(page):
    profile = Profile({"chess": 2, "jazz": 1, "opera": 1}, mute=["golf", "golf carts"], sections=["Science"])
    profile.rate(NEWS[CUP], 1, when="2099-01-01")
    profile.save("me")
    expected = profile.to_json()
    page.goto("#profile")
    page.get_by_label("Remove chess").dblclick(delay=120)  # The next row is under the second click.
    expect(page.get_by_label("Remove jazz")).to_be_focused()
    assert list(profile.interests) == ["jazz", "opera"]
    click_button(page, "Undo")
    expect(page.get_by_label("Remove chess")).to_be_visible()

    for label in ("Unmute golf carts", "Remove Science", "Never learn goalkeeper", "Remove the rating of"):
        button = page.get_by_label(label)
        button.press("Enter")
        expect(button).to_have_count(0)
        expect(page.locator("#profile-view :focus")).to_be_visible()
        assert profile.to_json() != expected
        page.keyboard.press("Control+z")
        expect(button).to_be_visible()
        expect(page.get_by_role("button", name="Undo")).to_have_count(0)

    page.get_by_label("Subjects to mute").fill("jazz")
    page.keyboard.press("Enter")
    click_button(page, "Undo")
    expect(page.get_by_label("Unmute jazz")).to_have_count(0)
    assert profile.to_json() == expected

    page.get_by_role("button", name="Delete this profile").dblclick()
    expect(page.get_by_role("region", name="Recently deleted")).to_contain_text("me")
    assert_accessible(page)
    page.reload()
    click_button(page, "Restore me")
    expect(page.get_by_role("heading", name="me", exact=True)).to_be_focused()
    assert Profile.load("me").to_json() == expected


def test_profile_view_pages_through_ratings_and_opens_story(page):
    profile = Profile()
    profile.save("me")
    Path("feed.xml").write_text(build_rss_feed("Courier", CUP))
    digest = make_digest(["feed.xml"], profile=profile)
    mark_shown(digest)
    rate_story(profile, digest.stories[0].item.id, 1, when="2026-01-01")
    with profile.begin_transaction():
        for index in range(20):
            profile.rate(f"Report {index}.", -1)

    page.goto("#profile")
    page.get_by_role("link", name="All 21 ratings").click()
    rows = page.get_by_role("main").get_by_role("listitem")
    expect(page.get_by_role("navigation", name="Pages")).to_have_text("1–20 of 21")
    click_button(page, "Older ratings")
    page.get_by_role("link", name=CUP).click()
    expect(page.get_by_label("More like this")).to_have_attribute("aria-pressed", "true")
    click_button(page, "Back")
    expect(page.get_by_role("link", name=CUP)).to_be_focused()
    assert_accessible(page)
    page.get_by_label("Remove the rating of").click()
    expect(rows).to_have_count(20)
    click_button(page, "Undo")
    click_button(page, "Older ratings")
    expect(page.get_by_role("link", name=CUP)).to_be_visible()


def test_profile_view_opens_reserved_names_in_version_1_store(page, server_home):
    shutil.copytree(ROOT / "tests/formats/1", server_home)
    with contextlib.closing(sqlite3.connect(server_home / "profiles.sqlite3")) as connection, connection:
        connection.execute("UPDATE profiles SET name = 'a/ratings', key = 'a/ratings'")
        connection.execute("INSERT INTO profiles (name, key) VALUES ('..', '..')")
    page.goto("#profile")
    expect(page.get_by_role("heading", level=1)).to_have_text("..")
    click_button(page, "Delete this profile")
    expect(page.get_by_role("region", name="Latest ratings").get_by_role("button")).to_have_count(2)
    page.once("dialog", lambda dialog: dialog.accept())
    click_button(page, "Erase ..")
    expect(page.get_by_role("region", name="Recently deleted")).to_be_hidden()
    click_button(page, "Rename")
    page.get_by_label("Name").fill("sample")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("sample")
    expected = json.loads((ROOT / "tests/formats/1/profile.json").read_text("utf-8"))["ratings"]
    assert json.loads(Profile.load("sample").to_json())["ratings"] == expected
