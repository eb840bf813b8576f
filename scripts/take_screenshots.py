"""Take screenshots of each state of the web page, at desktop and phone sizes and in both themes.

Usage: take_screenshots.py DIRECTORY

The README's docs/page.png is summary-desktop-light.png.
"""

import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from tests.helpers import web  # noqa: E402
from tests.helpers.page import (  # noqa: E402
    DESKTOP,
    MANUAL,
    PHONE,
    TRANSCRIPT,
    ask_question,
    build_report_pdf,
    open_file,
    open_text,
)

VIEWPORTS = {"desktop": DESKTOP, "phone": PHONE}
RENDER_DELAY_MILLISECONDS = 500
TIMEOUT_MILLISECONDS = 60_000  # The first digest waits for a worker process to start.
PDF_PAGE_COUNT = 40
ARTICLE = (ROOT / "examples/article.txt").read_text("utf-8")


def visit_documents(page, site):
    """Use the Documents view in `page`, with the mock `site`.

    Yields:
        The name of a screenshot, and the selector of an element that appears in the state that it shows.
    """
    page.goto("#documents")
    yield "start", "textarea"
    open_text(page, ARTICLE)
    page.get_by_label("Interests", exact=True).fill("turbines, Norway")
    page.get_by_label("Interests", exact=True).blur()
    yield "summary", "#summary b"
    page.get_by_label("Compare").check()
    yield "comparison", "#general-summary"

    page.goto("#documents")
    open_file(page, "handbook.md", MANUAL)
    ask_question(page, "Which command rebuilds the timetable?")
    yield "answers", "#answers"
    ask_question(page, "xylophone")
    yield "no-answer", ".outcome"
    page.goto("#documents")
    open_file(page, "call.vtt", TRANSCRIPT)
    yield "transcript", "#summary"

    page.goto("#documents")
    sections = [(title, [text, *web.NEWS.values()] * 5) for title, text in web.NEWS.items()]
    sections.insert(5, ("The island", ARTICLE.split("\n\n")[1:]))
    open_file(page, "report.pdf", build_report_pdf(sections, PDF_PAGE_COUNT))
    ask_question(page, "Who chairs the cooperative?")
    page.locator("#answers button").first.click()
    yield "pdf", ".current"

    page.goto("#documents")
    page.get_by_label("Remove call.vtt").click()
    open_text(page, site.add_page("/paid", status=402))
    yield "failure", ".failure-message:not(:empty)"
    with site.block_requests("/paid"):
        page.get_by_role("button", name="Summarize").click()
        yield "progress", ".progress"
        page.get_by_role("button", name="Cancel").click()
    page.get_by_label("Dismiss").click()


def visit_digest_and_profile(page, site):
    """Use the other two views, on a server that has no profile. The rest is as for `visit_documents`."""
    page.goto("#digest")
    yield "digest-empty", ".empty a"
    page.goto("#profile")
    page.get_by_label("Bio").fill("Nurse in Leeds. I love solar power and Norway. No celebrity gossip.")
    yield "profile-new", "textarea"
    page.get_by_role("button", name="Create profile").click()
    page.locator(".weight").first.wait_for()

    courier_feed = web.build_rss_feed("The Coast Courier", web.FLOODS, web.TIDAL, web.CLINIC, web.GOSSIP)
    ledger_feed = web.build_rss_feed("Morning Ledger", web.BANK, web.FLOODS, web.RETAILER, web.CUP)
    feed_urls = [
        site.add_page("/courier", courier_feed),
        site.add_page("/ledger", ledger_feed),
        site.add_page("/gone", status=404),
    ]
    page.request.post("/v1/feeds", data={"urls": feed_urls})
    page.request.post("/v1/digest", data={"mark_shown": False})
    page.goto("#digest")
    page.get_by_label("More like this").nth(1).click()
    yield "digest", "[aria-pressed=true]"
    page.get_by_role("link", name=web.TIDAL).click()
    yield "story", "article"
    for section_name, selector in {"earlier": ".story", "muted": ".mute-group", "feeds": ".health"}.items():
        page.goto(f"#digest/{section_name}")
        yield section_name, selector
    page.goto("#profile")
    yield "profile", ".weight"


def main():
    """Write STATE-SIZE-THEME.png for each state to the directory on the command line."""
    output_directory = Path(sys.argv[1])
    output_directory.mkdir(parents=True, exist_ok=True)
    with sync_playwright() as playwright, web.launch_chromium(playwright) as browser:
        for size_name, viewport in VIEWPORTS.items():
            with (
                tempfile.TemporaryDirectory() as state_directory,
                web.run_mock_site() as site,
                web.run_nutgraf_server(state_directory, "--allow-host", site.host) as server_url,
                browser.new_page(viewport=viewport, base_url=server_url) as page,
            ):
                page.set_default_timeout(TIMEOUT_MILLISECONDS)
                for visit_views in (visit_documents, visit_digest_and_profile):
                    for state_name, selector in visit_views(page, site):
                        page.locator(selector).first.wait_for()
                        page.mouse.move(0, 0)
                        page.wait_for_timeout(RENDER_DELAY_MILLISECONDS)
                        for theme in ("dark", "light"):
                            page.emulate_media(color_scheme=theme)
                            page.screenshot(path=output_directory / f"{state_name}-{size_name}-{theme}.png")


if __name__ == "__main__":
    main()
