"""The page's shell: navigation, the skip link, the profile selector and the token prompt."""

import pytest
from playwright.sync_api import expect

import nutgraf
from tests.helpers.page import assert_accessible, open_text


@pytest.mark.parametrize("page", ["phone"], indirect=True)
def test_navigation_manages_focus_and_recovers_from_failure(page):
    page.goto("#constructor/%E0%A4%A")
    heading = page.get_by_role("heading", level=1)
    expect(heading).to_have_text("What matters in it, to you?")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to content")).to_be_in_viewport()
    page.keyboard.press("Enter")
    expect(page.get_by_role("main")).to_be_focused()
    assert "#constructor" in page.url
    page.get_by_label("Text or web address").fill("A draft")
    assert_accessible(page)

    page.route("**/v1/profiles", lambda route: route.abort(), times=1)
    page.get_by_role("link", name="Documents").press("Enter")
    expect(page.get_by_role("main")).to_contain_text("The server does not answer")
    expect(heading).to_be_focused()
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_label("Text or web address")).to_have_value("A draft")


def test_profile_selector_changes_summary_in_its_own_tab(page, article):
    nutgraf.Profile(interests="puffins").save("birds")
    nutgraf.Profile().save("empty")
    page.goto("#documents")
    open_text(page, article)
    expect(page.locator("#summary")).to_contain_text("matches your interests: puffins")
    expect(page.get_by_role("slider", name="Focus")).to_be_enabled()
    page.get_by_label("Reading as").select_option("empty")
    expect(page.locator("#results")).to_contain_text("Type some interests")
    expect(page.get_by_role("slider", name="Focus")).to_be_disabled()

    # Another tab starts with this selection, and its own does not change this tab's.
    other_page = page.context.new_page()
    other_page.goto("#documents")
    expect(other_page.get_by_label("Reading as")).to_have_value("empty")
    other_page.get_by_label("Reading as").select_option("birds")
    page.get_by_role("link", name="Open another").click()
    expect(page.get_by_label("Text or web address")).to_be_visible()
    expect(page.get_by_label("Reading as")).to_have_value("empty")
    nutgraf.Profile.load("empty").rename("other")
    page.go_back()
    expect(page.get_by_label("Reading as").locator(":checked")).to_have_text("(no profile)")


def test_page_prompts_for_token(page):
    def check_token(route):
        is_valid = route.request.headers.get("authorization") == "Bearer sesame"
        return route.continue_() if is_valid else route.fulfill(status=401)

    page.route("**/v1/**", check_token)
    page.goto("#documents")
    page.get_by_label("Token", exact=True).fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("not accepted")
    page.get_by_label("Token", exact=True).fill("sesame")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Text or web address")).to_be_visible()


def test_double_click_does_not_dismiss_notice_that_appears_under_pointer(page):
    nutgraf.Profile(interests="puffins").save("birds")
    page.goto("#profile")
    page.get_by_label("Remove puffins").click()
    page.get_by_role("button", name="Dismiss").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_label("Remove puffins")).to_be_visible()
