"""Helpers for the browser tests of the page. Their fixtures are in tests/server/page/conftest.py."""

import io
import textwrap
from itertools import batched, islice

from axe_playwright_python.base import AXE_SCRIPT
from reportlab.pdfgen.canvas import Canvas

DESKTOP = {"width": 1240, "height": 800}
PHONE = {"width": 360, "height": 740}
INJECTED_MARKUP = '<img src=x onerror="document.title=1"> <b>Bold</b> & <script>document.title=2</script>'

MANUAL = """# The ferry handbook

This handbook explains how the island ferry is booked, paid for and kept running through the winter.

## Fares

Fares are per person and include one bicycle. They are reviewed every spring.

| Route | Fare | Notes |
|---|---|---|
| Skye | $9 | Daily; not at Christmas |
| Mull | | Summer only |
| Iona | $14 | Foot passengers |

## Booking

Bring these to the harbour:

- A ticket, printed or on a phone
- Proof of residence for the island discount

The timetable is rebuilt with this command:

```sh
make timetable \\
    --season winter
```
"""
TRANSCRIPT = """WEBVTT

00:00:05.000 --> 00:00:09.000
<v Ann Roe>We have to decide when the ferry returns to the island.

00:01:05.000 --> 00:01:09.000
<v Bo Lind>The new engine arrives on Friday, so it can sail on Monday.

00:01:15.000 --> 00:01:19.000
<v Ann Roe>Then we will announce the timetable this afternoon.
"""

_PDF_LINE_CHARS = 95
_PDF_LINES_PER_PAGE = 52
_PDF_LINE_HEIGHT = 14
_RUN_AXE_SCRIPT = """async options => {
    const { violations } = await axe.run({ resultTypes: ["violations"], preload: false, ...options });
    return violations
        .filter(({ impact }) => ["serious", "critical"].includes(impact))
        .flatMap(({ id, nodes }) => nodes.map(node => `${id}: ${node.html} ${node.failureSummary}`));
}"""


def assert_accessible(page):
    """Assert that axe-core finds no serious violation in either theme, and that `page` fits its width."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    page.wait_for_selector("[aria-busy=true]", state="detached")  # A busy element is dimmed.
    # Only the colours depend on the theme.
    for color_scheme, options in {"dark": {"runOnly": ["color-contrast"]}, "light": {}}.items():
        page.emulate_media(color_scheme=color_scheme)
        violations = page.evaluate(_RUN_AXE_SCRIPT, options)
        assert violations == [], color_scheme
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def build_report_pdf(sections, page_count):
    """Return a PDF of at most `page_count` full pages. `sections` yields a heading and its paragraphs."""

    def iterate_lines():
        for heading, paragraphs in sections:
            yield from [("Helvetica-Bold", 14, heading), None]
            for paragraph in paragraphs:
                yield from [("Times-Roman", 11, line) for line in textwrap.wrap(paragraph, _PDF_LINE_CHARS)]
                yield None

    buffer = io.BytesIO()
    canvas = Canvas(buffer)
    for lines in islice(batched(iterate_lines(), _PDF_LINES_PER_PAGE, strict=False), page_count):
        for index, line in enumerate(lines):
            if line:
                canvas.setFont(*line[:2])
                canvas.drawString(60, 780 - index * _PDF_LINE_HEIGHT, line[2])
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def open_text(page, text):
    """Paste `text` into the Documents view, and submit it."""
    page.get_by_label("Text or web address").fill(text)
    page.get_by_role("button", name="Summarize").click()


def open_file(page, name, content):
    """Choose a file with `name` and `content`, which is bytes or a string, in the Documents view."""
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose a file").click()
    buffer = content.encode() if isinstance(content, str) else content
    chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": buffer})


def ask_question(page, question):
    """Submit `question` about the open document."""
    page.get_by_label("Question").fill(question)
    page.get_by_label("Question").press("Enter")


def hold_requests(page, url_pattern):
    """Intercept the requests that match the glob `url_pattern`, and return the list of their routes.

    A request stays pending until the test calls `continue_`, `fulfill` or `abort` on its route.
    """
    routes = []
    page.route(url_pattern, lambda route: routes.append(route))
    return routes
