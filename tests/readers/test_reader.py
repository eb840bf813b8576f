"""`nutgraf.read` on a sample file of each format, intact and corrupted."""

import io
import random
import zipfile
from pathlib import Path

import pytest

import nutgraf
from tests.helpers import ROOT
from tests.helpers.documents import (
    FARES_SENTENCE,
    FERRY_SENTENCE,
    build_docx,
    build_docx_paragraph,
    build_email,
    build_epub,
    build_zip,
    read_sentences,
)

MARKDOWN_SAMPLE = f"""---
title: "Crossings"
---
# Ferry
The **ferry** returns to the [island](http://example.org)
on Monday.[^1] ![A ferry at the quay.](ferry.png)

    indented_code("is not prose.")

| year | fare |
|---|---|
| 2020 | 4.50 |

- [x] {FARES_SENTENCE}

[^1]: This is only a footnote.

## References
1. Fenwick, A. (2019). Ferries of the north. Harbour Press.
"""
SRT_SAMPLE = """1
00:00:01,000 --> 00:00:03,000
[gulls]
<i>The ferry returns</i> to the

2
00:00:03,000 --> 00:00:05,000
island on Monday.
3
00:00:09,000 --> 00:00:11,000
- Fares will rise by a tenth
in the spring.
"""
VTT_SAMPLE = f"""WEBVTT

NOTE This comment is not speech.

opening
00:01.000 --> 00:03.000 align:start
<v Ada>The ferry returns<00:02.000><c> to the</c>

00:03.000 --> 00:05.000
The ferry returns to the
island on Monday.

00:05.000 --> 00:07.000
island on Monday.
{FARES_SENTENCE}
"""
HTML_SAMPLE = f"""<!DOCTYPE html><title>Ferry | Gazette</title><body class="with-sidebar">
<div id="cookieConsent" class="cookie-bar"><p>Please accept our terms to go on.</p></div>
<div class="menu"><a href="/">Home</a></div><h1>Ferry</h1>
<p>The <b>fer</b>ry returns to the is&shy;land<br>on Monday.<sup><a href="#1">[1]</a></sup></p>
<figure><figcaption>The ferry lies at the quay.</figcaption></figure><pre>print("this is code.")</pre>
<p hidden>Nobody can see this line.</p>
<table><tr><td>2020</td><td>4.50</td><td>{FARES_SENTENCE}</td></tr></table>"""
# The only prose in each file is FERRY_SENTENCE and FARES_SENTENCE.
SAMPLE_FILES = {
    "a.txt": f"{FERRY_SENTENCE}\r\n{FARES_SENTENCE}".encode("utf-16"),
    "a.md": MARKDOWN_SAMPLE.encode(),
    "dos.MD": MARKDOWN_SAMPLE.replace("\n", "\r\n").encode("utf-8-sig"),
    "a.html": HTML_SAMPLE.encode(),
    "wide.htm": HTML_SAMPLE.encode("utf-16"),
    "a.srt": SRT_SAMPLE.replace("\n", "\r\n").encode(),
    "a.vtt": VTT_SAMPLE.encode(),
    "a.epub": build_epub(),
    "a.docx": build_docx(
        build_docx_paragraph("Ferry 1", "Verz1")
        + build_docx_paragraph("Ferry", "Titel1")
        + build_docx_paragraph("The ferry returns ", properties_xml="<rPr><del/></rPr>")
        + "<p><del><r><delText>never </delText></r></del><r><rPr><vanish/></rPr><t>hidden </t></r>"
        + "<r><instrText>PAGE</instrText></r><ins><r><t>to the</t><br/><t>island on Monday.</t></r></ins></p>"
        + f"<tbl><tr><tc>{build_docx_paragraph('4.50')}</tc>"
        + f"<tc>{build_docx_paragraph(FARES_SENTENCE)}</tc></tr></tbl>"
    ),
    "typed.docx": build_docx(
        build_docx_paragraph(FERRY_SENTENCE[:24], "Pre")
        + build_docx_paragraph(f"{FERRY_SENTENCE[25:]} {FARES_SENTENCE}", "Pre")
    ),
    "a.eml": build_email(
        f"{FERRY_SENTENCE}\n\nOn Friday, Tom wrote:\n> When is it back?\n\n"
        f"{FARES_SENTENCE}\n-- \nAda sent this.",
        transfer_encoding="base64",
    ),
    "html.eml": build_email(
        f'<p>{FERRY_SENTENCE}<p>{FARES_SENTENCE}<blockquote type="cite">When is it back?</blockquote>',
        subtype="html",
    ),
    "forward.eml": build_email(
        f"{FERRY_SENTENCE}\n\n----- Forwarded message -----\nFrom: Tom\nDate: Friday\n\n{FARES_SENTENCE}",
        "Fwd: Ferry",
    ),
    "signed.eml": build_email(
        f"{FERRY_SENTENCE} {FARES_SENTENCE}\n\nKind regards,\nAda\n\nThis e-mail is confidential."
    ),
    "mac.eml": (
        f"From: a@example.org\nSubject: Ferry\n\n{FERRY_SENTENCE} {FARES_SENTENCE}\r\r> When is it back?"
    ).encode(),
    "colour.md": f"# Ferry\n\x1b[32m{FERRY_SENTENCE}\x1b[0m {FARES_SENTENCE}\0".encode(),
    "a.mdx": (
        f"# Ferry\nimport Map from './map'\n\n:::note\n{FERRY_SENTENCE}\n:::\n\n~~Not so.~~ {FARES_SENTENCE}"
    ).encode(),
    "outlook.eml": build_email(
        f"{FERRY_SENTENCE} {FARES_SENTENCE}\n\nFrom: Tom\nSent: Friday\n\nWhen is it back?", "RE: Ferry"
    ),
}
DRM_MEMBERS = {"META-INF/encryption.xml": '<encryption><CipherReference URI="book/a.xhtml"/></encryption>'}


def mutate_bytes(data, random_generator):
    """Return `data` with up to five insertions, deletions or replacements, chosen by `random_generator`."""
    data = bytearray(data)
    for _ in range(random_generator.randint(1, 5)):
        start = random_generator.randrange(len(data) + 1)
        copy_start = random_generator.randrange(len(data) + 1)
        replacement = random_generator.choice(
            [
                b"",
                random_generator.randbytes(2),
                data[copy_start : copy_start + random_generator.randrange(40)],
            ]
        )
        data[start : start + random_generator.choice([0, len(replacement), 9])] = replacement
    return bytes(data)


def mutate_zip_member(data, random_generator):
    """Return the zip archive `data` with one member mutated, chosen by `random_generator`."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = random_generator.choice(list(members))
    return build_zip(members | {name: mutate_bytes(members[name], random_generator)})


@pytest.mark.parametrize("filename", SAMPLE_FILES)
def test_read_extracts_only_prose_from_path_bytes_or_file(filename):
    Path(filename).write_bytes(SAMPLE_FILES[filename])
    for source in (filename, Path(filename), SAMPLE_FILES[filename], io.BytesIO(SAMPLE_FILES[filename])):
        assert read_sentences(source) == [FERRY_SENTENCE, FARES_SENTENCE]


@pytest.mark.parametrize(
    "filename, expected_title",
    [("a.md", "Crossings"), ("a.html", "Ferry"), ("a.epub", "Crossings"), ("a.docx", "Ferry")],
)
def test_read_returns_title_headings_and_paragraphs(filename, expected_title):
    document = nutgraf.read(SAMPLE_FILES[filename])
    assert (document.title, document.headings[0].text) == (expected_title, "Ferry")
    assert [document.text[paragraph.start : paragraph.end] for paragraph in document.paragraphs] == [
        FERRY_SENTENCE,
        FARES_SENTENCE,
    ]
    assert {sentence.section for sentence in nutgraf.summarize(document).sentences} == {"Ferry"}


@pytest.mark.parametrize(
    "data, expected_message",
    [
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "legacy .doc"),
        (b"\x89PNG\r\n\x1a\n" + bytes(60), "image.*OCR"),
        (b"\xff\xd8\xff\xe0\x00\x10JFIF" + bytes(60), "image.*OCR"),
        (b"{\\rtf1 A text.}", "RTF"),
        (SAMPLE_FILES["a.docx"][:200], "truncated"),
        (SAMPLE_FILES["a.epub"][:-40], "truncated"),
        (build_zip({"a.txt": "A text."}), "extract it"),
        (build_zip({"content.xml": "<a/>"}), "OpenDocument"),
        (b'<?xml version="1.0"?><rss version="2.0"><channel/></rss>', "feed.*digest"),
        (b'<?xml version="1.0"?><book>A text.</book>', "XML"),
        (build_epub(DRM_MEMBERS), "DRM"),
        (b"<html><script>draw()</script></html>", "no prose"),
        (b"<div>" * 5000 + b"A text.", "nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_read_error_names_cause(data, expected_message):
    with pytest.raises(nutgraf.InputError, match=expected_message):
        nutgraf.read(data)


@pytest.mark.parametrize("filename", [*SAMPLE_FILES, "pdf-running-header-in-summary.pdf"])
def test_read_parses_or_rejects_corrupt_file(filename, request):
    sample = SAMPLE_FILES.get(filename) or (ROOT / "tests" / "cases" / filename).read_bytes()
    for seed in range(request.config.getoption("--mutations")):
        mutate = mutate_zip_member if sample.startswith(b"PK") and seed % 2 else mutate_bytes
        try:
            document = nutgraf.read(mutate(sample, random.Random(seed)))
        except nutgraf.InputError:
            continue
        assert nutgraf.summarize(document).text, seed
        assert all(
            document.text[start:end] == text for text, start, end in document.headings + document.pages
        )
