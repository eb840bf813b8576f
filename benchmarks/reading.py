"""Measure the CPU time of `nutgraf.read` relative to a direct call of the underlying parser.

Usage: reading.py FILE...
"""

from timing import measure_mean_seconds  # isort: skip

import email.policy
import io
import sys
import zipfile
from pathlib import Path

import chardet
import lxml.etree
import lxml.html
import pypdfium2
import pyromark
import trafilatura
from harness import print_header, print_row

import nutgraf

MIN_REPETITION_COUNT = 3
MAX_REPETITION_COUNT = 100
TARGET_SECONDS = 3  # of measurement per file
MARKDOWN_PARSER = pyromark.Markdown(options=pyromark.Options.ENABLE_TABLES)


def decode_text(data):
    """Return the bytes `data` decoded with the encoding that chardet detects."""
    return data.decode(chardet.detect(data, max_bytes=len(data))["encoding"])


def parse_markdown(data):
    """Return the text of each paragraph of the Markdown file `data`."""
    root = lxml.html.fromstring(MARKDOWN_PARSER.html(decode_text(data)))
    return [paragraph.text_content() for paragraph in root.iter("p")]


def parse_pdf(data):
    """Return the text of each page of the PDF file `data`."""
    return [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(data)]


def parse_docx(data):
    """Return the text of each paragraph of the DOCX file `data`."""
    root = lxml.etree.fromstring(zipfile.ZipFile(io.BytesIO(data)).read("word/document.xml"))
    return ["".join(paragraph.itertext()) for paragraph in root.iter("{*}p")]


def parse_epub(data):
    """Return the text of each paragraph of the EPUB file `data`."""
    book = zipfile.ZipFile(io.BytesIO(data))
    chapters = (lxml.html.fromstring(book.read(name)) for name in book.namelist() if name.endswith("html"))
    return [paragraph.text_content() for chapter in chapters for paragraph in chapter.iter("p")]


def parse_email(data):
    """Return the body of the e-mail message `data`."""
    return email.message_from_bytes(data, policy=email.policy.default).get_body().get_content()


BASELINE_PARSERS = {
    ".txt": decode_text,
    ".srt": decode_text,
    ".vtt": decode_text,
    ".md": parse_markdown,
    ".html": lambda data: trafilatura.extract(data, fast=True),
    ".pdf": parse_pdf,
    ".docx": parse_docx,
    ".epub": parse_epub,
    ".eml": parse_email,
}


def read_with_baseline(path):
    """Return the result of the underlying parser for the file at `path`, without any clean-up."""
    return BASELINE_PARSERS[path.suffix](path.read_bytes())


def main():
    """Print a Markdown table with one row for each file on the command line."""
    functions = {"nutgraf": nutgraf.read, "baseline": read_with_baseline}
    print_header("file", "size", "read time", "time relative to the parser")
    for path in map(Path, sys.argv[1:]):
        warm_up_seconds = measure_mean_seconds(functions, [path])["nutgraf"]
        repetition_count = MIN_REPETITION_COUNT + int(TARGET_SECONDS / warm_up_seconds)
        seconds = measure_mean_seconds(functions, [path] * min(repetition_count, MAX_REPETITION_COUNT))
        print_row(
            path.name,
            f"{path.stat().st_size // 1000:,} kB",
            f"{1000 * seconds['nutgraf']:,.1f} ms",
            f"{seconds['nutgraf'] / seconds['baseline']:.2f}",
        )


if __name__ == "__main__":
    main()
