"""The Documents view, in Chromium, against a real server."""

import re
import socket

import pytest
from playwright.sync_api import expect

import nutgraf
from tests.helpers.page import (
    INJECTED_MARKUP,
    MANUAL,
    TRANSCRIPT,
    ask_question,
    assert_accessible,
    build_report_pdf,
    hold_requests,
    open_file,
    open_text,
)
from tests.helpers.web import BANK, CUP, NEWS, TIDAL, run_mock_site

CREATE_DATA_TRANSFER_SCRIPT = """text => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([text], "dropped.txt"));
    return transfer;
}"""
# Returns the text of each paragraph, list item or table cell, and the tag name of other blocks.
RENDER_BLOCKS_SCRIPT = """async content => {
    const { Article } = await import("./shell/article/article.js");
    const getText = element => element.textContent.replace(/\\s+/g, " ");
    return [...new Article(content, "").element.querySelectorAll("p, tr, table")].map(element =>
        element.rows ? "table" : element.cells ? [...element.cells].map(getText) : getText(element));
}"""
WRAPPED_LINES = [
    "The ferry returns to the island on Monday after three months in the",
    "Glasgow yard, where it was given a new engine and a coat of blue paint.",
    "It sails twice a day.",
    "Fares will rise by a tenth in the spring, and bicycles will cost an extra",
    "pound.",
]
EXPECTED_BLOCKS = {
    "One is short.\r\nTwo is short.\r\nThree": ["One is short.", "Two is short.", "Three"],
    f"{CUP}\n{NEWS[CUP]}\n{NEWS[BANK]}": [CUP, NEWS[CUP], NEWS[BANK]],
    "\n".join(WRAPPED_LINES): [" ".join(WRAPPED_LINES[:3]), " ".join(WRAPPED_LINES[3:])],
    "| 🌍 | Fare |\n|---|---|\n| Skye | |\n| a \\| b | $9 |": [
        *("table", ["🌍", "Fare"], ["Skye", ""], ["a \\| b", "$9"])
    ],
    "Route\tFare\nSkye\t$9\nMull\t$12": ["table", ["Route", "Fare"], ["Skye", "$9"], ["Mull", "$12"]],
    "<table><tr><td>Length<td>80 m<tr><td>Built in<td>1999</table>"
    "<table><tr><th><th>May<th>June<tr><td>Cars<td><td>7<tr><td>Bikes<td>1<td>2; or: 3</table>": [
        *("table", ["Length", "80 m"], ["Built in", "1999"]),
        *("table", ["", "May", "June"], ["Cars", "", "7"], ["Bikes", "1", "2; or: 3"]),
    ],
}


def get_title(page):
    """Return the locator of the view's title."""
    return page.get_by_role("heading", level=1)


def get_quotes(page, list_id):
    """Return the locator of the passages in the list `list_id`."""
    return page.locator(f"#{list_id} blockquote")


def test_summary_follows_controls_and_survives_reload(page, article):
    text = f"🌍🌍 {INJECTED_MARKUP}\n\n{article.strip()}"
    page.goto("#summarize")  # the first release's address
    page.get_by_role("button", name="Summarize").click()
    expect(page.get_by_text("Paste a text or")).to_be_visible()
    open_text(page, "!!!")
    expect(page.get_by_text("The document has no words.")).to_be_visible()
    page.get_by_label("Text or web address").fill(text)
    page.keyboard.press("Control+Enter")

    def assert_summary_displayed(**options):
        expected = [sentence.text for sentence in nutgraf.summarize(text, **options).sentences]
        expect(get_quotes(page, "summary")).to_have_text(expected)
        expect(page.locator(".article mark")).to_have_text(expected)
        expect(page.get_by_role("slider", name="Length")).to_have_value(str(len(expected)))

    assert_summary_displayed()
    expect(get_title(page)).to_have_text(nutgraf.headline(text))
    expect(get_title(page)).to_be_focused()
    expect(page.locator(".article p").first).to_have_text(f"🌍🌍 {INJECTED_MARKUP}")
    expect(page.get_by_role("slider", name="Focus")).to_be_disabled()
    box = get_quotes(page, "summary").first.bounding_box()
    page.mouse.move(box["x"] + 1, box["y"] + 10)
    page.mouse.down()
    page.mouse.move(box["x"] + 200, box["y"] + 10)
    page.mouse.up()
    assert len(page.evaluate("String(getSelection())")) > 10

    page.get_by_label("Interests", exact=True).fill("Norway")
    page.get_by_role("slider", name="Length").fill("2")
    page.get_by_label("Compare").check()
    expect(page.get_by_label("Automatic length")).not_to_be_checked()
    expect(get_quotes(page, "general-summary")).to_have_text(
        nutgraf.summarize(text, sentences=2).text.split("\n")
    )
    page.reload()
    assert_summary_displayed(interests="Norway", sentences=2)
    expect(page.locator(".article mark b")).to_have_text(["Norway"])
    expect(page.locator("#summary")).to_contain_text("not in the general summary")
    assert_accessible(page)
    page.get_by_role("slider", name="Focus").press("Home")
    assert_summary_displayed(sentences=2)


@pytest.mark.parametrize("page", ["phone"], indirect=True)
def test_question_shows_answers_in_structured_document(page):
    page.goto("#documents")
    open_file(page, "handbook.md", MANUAL.encode("utf-16"))
    expect(get_title(page)).to_have_text("The ferry handbook")
    expect(page.locator("#document-details")).to_contain_text(re.compile("handbook.md · .* · 2 sections"))
    expect(page.get_by_role("columnheader")).to_have_text(["Route", "Fare", "Notes"])
    expect(page.get_by_role("row", name="Mull").get_by_role("cell")).to_have_text(["Mull", "", "Summer only"])
    assert page.locator(".article pre").text_content() == "make timetable \\\n    --season winter"

    ask_question(page, "What is the fare to Iona?")
    expect(get_quotes(page, "answers").first).to_contain_text("$14")
    page.locator("#answers button").first.click()
    expect(page.locator("mark", has_text="$14")).to_be_in_viewport()
    assert_accessible(page)
    ask_question(page, "xylophone")
    expect(page.locator("#results")).to_contain_text("Nothing in the document matches")
    expect(page.locator(".article mark")).to_have_count(0)
    expect(page.get_by_role("button", name="Copy")).to_be_disabled()
    page.get_by_role("button", name="Back to the summary").click()
    expect(get_quotes(page, "summary").first).to_be_visible()

    page.get_by_role("link", name="Open another").click()
    open_file(page, "call.vtt", TRANSCRIPT)
    expect(page.locator("#document-details")).to_contain_text("Ann Roe, Bo Lind")
    expect(page.locator(".speaker")).to_have_text(["Ann Roe · 0:05", "Bo Lind · 1:05", "Ann Roe · 1:15"])
    expect(page.locator("#summary")).to_contain_text("Bo Lind · 1:05")


def test_article_splits_lines_and_table_rows(page):
    page.goto("#documents")
    for text, expected in EXPECTED_BLOCKS.items():
        body = {"text": text, "input_format": "markdown" if text.startswith("<") else None}
        content = page.request.post("/v1/read", data=body).json()
        assert page.evaluate(RENDER_BLOCKS_SCRIPT, content) == expected


@pytest.mark.parametrize("page", ["phone"], indirect=True)
def test_long_pdf_keeps_summary_one_tap_away_and_exports_pages(page, article):
    sections = [(f"Part {index} of the report", [*NEWS.values()] * 4) for index in range(12)]
    sections[9] = "The island", article.split("\n\n")[1:]
    pdf = build_report_pdf(sections, 400)
    question = "Who chairs the cooperative?"
    (answer,) = nutgraf.summarize(nutgraf.read(pdf), query=question, sentences=1).sentences
    page.goto("#documents")
    open_file(page, "report.pdf", pdf)
    expect(get_quotes(page, "summary").first).to_be_visible()

    page.get_by_role("spinbutton", name="Page").fill("15")
    page.keyboard.press("Enter")
    page_marker = page.locator('[data-page="15"]')
    expect(page_marker).to_be_in_viewport()
    page.get_by_role("button", name="Summary", exact=True).tap()
    expect(page.get_by_role("slider", name="Length")).to_be_in_viewport()
    page.get_by_role("button", name="Back to page 15").tap()
    expect(page_marker).to_be_in_viewport()
    page.reload()
    expect(page_marker).to_be_in_viewport()
    page.get_by_role("button", name="Summary", exact=True).tap()

    # The server has lost the document, as after a restart.
    expect(get_quotes(page, "summary").first).to_be_visible()
    page.route("**/v1/passages", lambda route: route.continue_(post_data={"document_id": "0"}), times=1)
    ask_question(page, question)
    expect(get_quotes(page, "answers").first).to_contain_text(answer.text)
    with page.expect_request("**/v1/passages") as request:
        ask_question(page, question)
    assert "document" not in request.value.post_data_json

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").tap()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert f"{answer.text} (page {answer.page})" in page.evaluate("navigator.clipboard.readText()")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").tap()
    assert download.value.suggested_filename.endswith("-answers.md")
    markdown = download.value.path().read_text("utf-8")
    assert f"From report.pdf\n\nQuestion: {question}" in markdown and f"(page {answer.page})" in markdown
    page.get_by_role("button", name=f"Page {answer.page} · The island").first.tap()
    expect(page.locator("mark.current")).to_be_in_viewport()


def test_recent_documents_have_history_entries_and_undo(page):
    page.goto("#documents")
    for name, title in [("a.txt", TIDAL), ("b.txt", CUP), ("a.txt", TIDAL)]:
        open_file(page, name, NEWS[title])
        expect(get_title(page)).to_have_text(name)
        page.get_by_role("link", name="Documents").click()
    page.go_back()
    expect(page).to_have_title("a.txt · nutgraf")
    transfer = page.evaluate_handle(CREATE_DATA_TRANSFER_SCRIPT, NEWS[BANK])
    page.dispatch_event("main", "drop", {"dataTransfer": transfer})
    expect(page.get_by_role("article")).to_have_text(NEWS[BANK])
    document_url = page.url
    page.go_back()
    page.reload()
    links = page.locator("#recent-list a")
    expect(links).to_have_text(["dropped.txt", "a.txt", "b.txt"])

    page.get_by_label("Remove a.txt").dblclick(delay=100)
    expect(links).to_have_text(["dropped.txt", "b.txt"])
    expect(page.get_by_label("Remove b.txt")).to_be_focused()
    assert_accessible(page)
    page.keyboard.press("Control+z")
    expect(links).to_have_text(["dropped.txt", "a.txt", "b.txt"])
    page.get_by_role("button", name="Remove all").click()
    expect(page.get_by_label("Text or web address")).to_be_focused()
    page.goto(document_url)
    expect(get_title(page)).to_have_text("This document is not here")
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("button", name="Undo")).to_be_hidden()
    page.reload()
    expect(page.get_by_role("article")).to_have_text(NEWS[BANK])


def test_store_evicts_oldest_document_and_reader_works_without_storage(page):
    page.goto("#documents")
    titles = page.evaluate("""async () => {
        const { addDocument, listEntries, MAX_DOCUMENT_COUNT } = await import("./documents/store.js");
        for (let index = 0; index <= MAX_DOCUMENT_COUNT; index++) {
            await addDocument({ title: index, source: index, characterCount: 1, wordCount: 1 }, {});
            await new Promise(resolve => setTimeout(resolve, 2));
        }
        return (await listEntries()).map(({ title }) => title);
    }""")
    assert titles == list(range(50, 0, -1))
    page.evaluate("IDBObjectStore.prototype.put = function () { this.transaction.abort(); }; 0")
    open_text(page, NEWS[CUP])
    expect(page.get_by_text("this document is lost on reload")).to_be_visible()
    expect(get_quotes(page, "summary").first).to_be_visible()


def test_address_is_fetched_and_failures_are_plain(page, site):
    with socket.create_server(("127.0.0.1", 0)) as closed_socket:
        closed_port = closed_socket.getsockname()[1]
    expected_messages = {
        site.add_page("/paid", status=402): "save the page from a browser",
        f"127.0.0.1:{closed_port}/story": "refused",
        f"https://{site.host}/": "secure connection",
        site.add_page("/feed", "<rss version='2.0'><channel/></rss>"): "is a feed",
    }
    page.goto("#documents")
    message = page.locator(".failure-message")
    for address, expected in expected_messages.items():
        open_text(page, address)
        expect(message).to_contain_text(expected)
        assert not re.search(r"Errno|_ssl|--\w|nutgraf digest", message.text_content())

    # These requests never reach the server.
    page.route("**/v1/read", lambda route: route.abort())
    expected_bodies = {
        "www.example.com/story": {"url": "https://www.example.com/story"},
        " <news.example?id=1>\n": {"url": "https://news.example?id=1"},
        "See www.example.com": {"text": "See www.example.com"},
        "3.14": {"text": "3.14"},
    }
    for text, expected in expected_bodies.items():
        with page.expect_request("**/v1/read") as request:
            open_text(page, text)
        assert request.value.post_data_json == expected
    expect(message).to_contain_text("The server does not answer")
    page.unroute("**/v1/read")

    with run_mock_site(https=True) as https_site:
        story_url = https_site.add_page("/a.md", f"# {TIDAL}\n\n{NEWS[TIDAL]}")
        open_text(page, site.add_page("/moved", status=301, Location=story_url))
        expect(get_title(page)).to_have_text(TIDAL)
    expect(page.get_by_role("link", name=site.host)).to_have_attribute("href", f"http://{site.host}/moved")


def test_only_latest_request_changes_view(page, site):
    slow_url = site.add_page("/slow.txt", NEWS[BANK])
    page.goto("#documents")
    held_reads = hold_requests(page, "**/v1/read")
    open_text(page, slow_url)
    with page.expect_event("requestfailed"):
        page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_label("Text or web address")).to_be_focused()
    open_text(page, slow_url)
    expect(page.get_by_text(f"Fetching the page from {site.host}")).to_be_visible()
    with page.expect_event("requestfailed"):
        open_file(page, "cup.txt", NEWS[CUP])
    expect(get_quotes(page, "summary").first).to_be_visible()
    assert len(held_reads) == 2

    # A failed summary shows neither the previous document nor the previous summary.
    page.get_by_role("link", name="Open another").click()
    page.route("**/v1/passages", lambda route: route.fulfill(status=500), times=1)
    open_file(page, "tidal.txt", NEWS[TIDAL])
    expect(page.locator("#results")).to_have_text("The server failed (500). Try again.Try again")
    expect(page.get_by_role("article")).to_have_text(NEWS[TIDAL])

    held_summaries = hold_requests(page, "**/v1/passages")
    page.get_by_role("button", name="Try again").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#results")).to_contain_text("Cancelled.")
    ask_question(page, "What is lifted in May?")
    expect(page.get_by_text("Looking for the answer")).to_be_visible()
    ask_question(page, "How many homes are supplied?")
    with page.expect_request("**/v1/passages"):
        held_summaries[1].continue_()
    expect(page.locator("#answers")).to_have_count(0)
    page.wait_for_timeout(50)  # Playwright reports a request before it calls the route's handler.
    held_summaries[2].continue_()
    expect(get_quotes(page, "answers").first).to_contain_text("two thousand homes")
