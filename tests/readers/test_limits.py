"""The readers enforce the limits in `nutgraf.limits`."""

from pathlib import Path

import pytest

import nutgraf
from nutgraf import limits
from nutgraf.readers import docx, html, markdown
from nutgraf.readers.markup import parsing
from tests.helpers.documents import (
    FARES_SENTENCE,
    FERRY_SENTENCE,
    build_docx,
    build_docx_paragraph,
    build_epub,
    build_zip,
    read_document,
)

HTML_SAMPLE = (
    f'<html><body><div><p id="a" lang="en">{FERRY_SENTENCE} <b>Book</b> <i>now.</i></p>'
    f'<p id="b">{FARES_SENTENCE}</p></div>'
)
MARKDOWN_SAMPLE = f"> {FERRY_SENTENCE}\nLazy *line* [a].\n\n- {FARES_SENTENCE}\n\n|a|b|\n|-|-|\nshort row\n"
SRT_SAMPLE = f"1\n00:00:01,000 --> 00:00:02,000\n{FERRY_SENTENCE}\n"
EMAIL_SAMPLE = (
    "Subject: Ferry\nContent-Type: multipart/mixed; boundary=b\n\n"
    f"--b\n\n{FERRY_SENTENCE}\n--b\n\n{FARES_SENTENCE}\n--b--\n"
)
DOCX_SAMPLE = build_docx(
    build_docx_paragraph(FERRY_SENTENCE)
    + f"<p><r><txbxContent>{build_docx_paragraph(FARES_SENTENCE)}</txbxContent></r></p><p/>"
)


@pytest.mark.parametrize(
    ("limit_name", "count", "format", "content"),
    [
        ("MAX_ARCHIVE_MEMBERS", 2, "docx", DOCX_SAMPLE),
        ("MAX_DOCX_PARAGRAPHS", 4, "docx", DOCX_SAMPLE),
        ("MAX_DOCX_PARAGRAPH_DEPTH", 2, "docx", DOCX_SAMPLE),
        (
            "MAX_XML_NODES",
            7,
            "docx",
            build_zip({"word/document.xml": '<document xmlns="w"><p><t>Text.</t></p></document>'}),
        ),
        ("MAX_EPUB_CHAPTERS", 2, "epub", build_epub()),
        ("MAX_HTML_ELEMENTS", 10, "epub", build_epub()),  # Each of the two chapters has 5.
        ("MAX_HTML_ELEMENTS", 7, "html", HTML_SAMPLE),
        ("MAX_HTML_ATTRIBUTES", 3, "html", HTML_SAMPLE),
        ("MAX_ELEMENT_ATTRIBUTES", 2, "html", HTML_SAMPLE),
        ("MAX_HTML_DEPTH", 5, "html", HTML_SAMPLE),
        ("MAX_HTML_DEPTH_SUM", 24, "html", HTML_SAMPLE),
        ("MAX_PAGE_PARAGRAPHS", 2, "html", HTML_SAMPLE),
        (
            "MAX_PAGE_INLINE_ELEMENTS",
            4,
            "html",
            f"<p>{FERRY_SENTENCE}<svg>{'<path/>' * 9}</svg>{'<b>x</b>' * 3}<br><b>y</b>",
        ),
        ("MAX_MARKDOWN_LINES", 8, "markdown", MARKDOWN_SAMPLE),
        ("MAX_MARKDOWN_BLOCKS", 11, "markdown", MARKDOWN_SAMPLE),
        ("MAX_MARKDOWN_MARKUP", 3, "markdown", MARKDOWN_SAMPLE),
        ("MAX_CHARACTERS", len(MARKDOWN_SAMPLE), "markdown", MARKDOWN_SAMPLE),
        ("MAX_CHARACTERS", len(FERRY_SENTENCE), "text", FERRY_SENTENCE),
        ("MAX_LINES", 3, "subtitles", SRT_SAMPLE),
        ("MAX_LINES", 10, "email", EMAIL_SAMPLE),
        ("MAX_LINES", 10, "email", EMAIL_SAMPLE.replace("\n", "\r\n")),
        ("MAX_EMAIL_PARTS", 3, "email", EMAIL_SAMPLE),
        ("MAX_EMAIL_DEPTH", 1, "email", EMAIL_SAMPLE),
        ("MAX_EMAIL_HEADER_CHARACTERS", 32, "email", EMAIL_SAMPLE),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_read_accepts_input_at_limit_and_rejects_input_over_limit(
    monkeypatch, limit_name, count, format, content
):
    expected = read_document(content, format)
    monkeypatch.setattr(limits, limit_name, count)
    assert read_document(content, format) == expected
    monkeypatch.setattr(limits, limit_name, count - 1)
    with pytest.raises(nutgraf.InputError, match=f"over the limit of {count - 1}\\b") as error_info:
        read_document(content, format)
    assert f"{count} " in str(error_info.value)


@pytest.mark.parametrize(
    ("format", "build_content", "expected_message"),
    [
        ("docx", lambda: build_docx("<p/>" * 6_000_000), "XML nodes, over the limit of 6,000,000"),
        ("html", lambda: "<br>" * 2_300_000, "2,300,000 HTML tags"),
        ("html", lambda: "</i>" * 800_000, "800,000 HTML end tags"),
        ("html", lambda: '<p title=">"' + " a" * 500_001 + ">", "at least 500,000 attributes"),
        ("markdown", lambda: "a\n\n" * 600_000, "1,200,000 lines"),
        ("markdown", lambda: ">" * 90 + "a\n" * 5000, "Markdown blocks"),
        ("markdown", lambda: "|a" * 1000 + "\n" + "|-" * 1000 + "\n" + "a\n" * 500, "Markdown blocks"),
    ],
)
def test_read_rejects_oversized_input_before_parsing(monkeypatch, format, build_content, expected_message):
    for function_name in ("fromstring", "parse"):
        monkeypatch.setattr(parsing.etree, function_name, lambda *_: pytest.fail("lxml was called"))
    monkeypatch.setattr(markdown, "_render_html", lambda *_: pytest.fail("pyromark was called"))
    with pytest.raises(nutgraf.InputError, match=expected_message):
        read_document(build_content(), format)


def test_read_rejects_oversized_file_and_archive_member():
    with pytest.raises(nutgraf.InputError, match=r"decompressed.*100 MB"):
        nutgraf.read(build_zip({"word/document.xml": bytes(limits.MAX_MARKUP_BYTES + 1)}))
    with Path("huge.pdf").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(nutgraf.InputError, match="500 MB"):
        nutgraf.read("huge.pdf")


@pytest.mark.parametrize("format", ["html", "markdown"])
@pytest.mark.parametrize("ignored_tag", ["</i>", "<body>"])
def test_read_limits_depth_sum_of_ignored_tags(monkeypatch, format, ignored_tag):
    monkeypatch.setattr(limits, "MAX_HTML_TAG_DEPTH_SUM", 500_000)
    shallow_markup = f"<p>{FERRY_SENTENCE}</p>{ignored_tag * 10_000}"
    assert read_document(shallow_markup, format).text == FERRY_SENTENCE
    with pytest.raises(nutgraf.InputError, match="summed over all HTML tags, over the limit of 500,000"):
        read_document("<div>" * 100 + shallow_markup, format)


@pytest.mark.parametrize(
    ("format", "content", "module", "function_name"),
    [
        ("markdown", "---\n\n" * 200, markdown, "_render_html"),
        ("html", "<p>... ---</p>" * 200, html, "select_main_content"),
        ("docx", build_docx(build_docx_paragraph(" ") * 200), docx, "BodyReader"),
    ],
    ids=["markdown", "html", "docx"],
)
def test_read_rejects_wordless_document_before_extraction(
    monkeypatch, format, content, module, function_name
):
    monkeypatch.setattr(module, function_name, lambda *_: pytest.fail(f"{function_name} was called"))
    with pytest.raises(nutgraf.InputError, match="no text to summarize"):
        read_document(content, format)
