"""The `nutgraf summarize` command."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import lxml.html
import pytest
from markdown_it import MarkdownIt

import nutgraf
from nutgraf import Profile
from nutgraf.methods.default.config import PRETRAINED_DIRECTORY
from tests.helpers.cli import COMMAND, assert_cli_error, run_cli

MARKUP_SENTENCE = "The <script>document.write('ran')</script> tag & a [link](x) *stay* `text` \x1b[31m here."

pytestmark = pytest.mark.usefixtures("article_file")


def summarize_with_explanation(output_format):
    """Return the one-sentence summary of article.txt for the interest "Norway", with --explain."""
    options = "--interests", "Norway", "--sentences", 1, "--explain", "--format", output_format
    return run_cli("summarize", "article.txt", *options).stdout


def dump_dom(path):
    """Return the DOM of the HTML file `path` after Chromium has loaded it."""
    command = [
        "chromium",
        "--headless",
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
        "--disable-background-networking",
        "--user-data-dir=profile",
        "--dump-dom",
        path.absolute().as_uri(),
    ]
    return lxml.html.fromstring(subprocess.run(command, capture_output=True, timeout=90).stdout)


def test_summarize_matches_library_for_file_and_stdin(article):
    expected = nutgraf.summarize(article, interests="solar power, Norway", words=60).text + "\n"
    options = "--interests", "solar power, Norway", "--words", 60
    for sources, stdin in (["article.txt"], ""), (["-"], article), ([], article):
        result = run_cli("summarize", *sources, *options, stdin=stdin)
        assert (result.returncode, result.stdout, result.stderr) == (0, expected, "")


def test_summarize_json_offsets_account_for_crlf(article):
    crlf_text = article.replace("\n", "\r\n")
    Path("crlf.txt").write_bytes(crlf_text.encode())
    result = json.loads(run_cli("summarize", "crlf.txt", "--format", "json", "--with-document").stdout)
    assert (result["source"], result["document"]) == ("crlf.txt", crlf_text)
    for sentence in result["sentences"]:
        assert list(sentence) == ["text", "index", "start", "end", "score", "matched", "truncated", "kind"]
        assert result["document"][sentence["start"] : sentence["end"]] == sentence["text"]


@pytest.mark.parametrize("output_format", ["text", "json", "markdown", "html"])
def test_summarize_replaces_control_characters(output_format):
    text = "The red \x1b[31m word is \x9b0m and stays with the text."
    result = run_cli("summarize", "--format", output_format, stdin=text)
    assert "word" in result.stdout
    assert "\x1b" not in result.stdout and "\x9b" not in result.stdout


@pytest.mark.parametrize(
    "sentence", [MARKUP_SENTENCE.replace("\x1b", ""), "1) Go # now", "+1 for &amp; _this_ | that"]
)
def test_summarize_markdown_escapes_markup(sentence):
    html = MarkdownIt().render(run_cli("summarize", "--format", "markdown", stdin=sentence).stdout)
    (list_item,) = lxml.html.fromstring(html).iter("li")
    assert (list_item.text, len(list_item)) == (sentence, 0)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_summarize_html_highlights_summary_in_full_document(article):
    text = f"{article}\n{MARKUP_SENTENCE}"
    html = run_cli("summarize", "--format", "html", "--interests", "script", stdin=text).stdout
    Path("page.html").write_text(html)
    page = dump_dom(Path("page.html"))
    highlights = list(page.iter("mark"))
    expected = nutgraf.summarize(text, interests="script").text.replace("\x1b", "\ufffd").split("\n")
    assert [highlight.text_content() for highlight in highlights] == expected
    assert "<script>" in expected[-1] and page.find(".//script") is None
    page_text = " ".join(paragraph.text_content() for paragraph in page.iter("p"))
    assert page_text.split() == text.replace("\x1b", "\ufffd").split()
    expected_links = [f"#{highlight.get('id')}" for highlight in highlights]
    assert [link.get("href") for link in page.iter("a")] == expected_links


def test_summarize_explain_shows_reason_and_matched_words_in_every_format(article):
    expected = "matches your interests: Norway"
    text = summarize_with_explanation("text")
    assert "in *Norway* from" in text and expected in text
    markdown = summarize_with_explanation("markdown")
    assert "in **Norway** from" in markdown and expected in markdown
    page = lxml.html.fromstring(summarize_with_explanation("html"))
    assert page.xpath("//mark/b/text()") == ["Norway"] and expected in page.text_content()
    (sentence,) = json.loads(summarize_with_explanation("json"))["sentences"]
    assert sentence["why"] == expected
    assert [article[start:end] for start, end in sentence["reasons"][0]["spans"]] == ["Norway"]


def test_summarize_bio_does_not_change_saved_profile():
    Profile(["sauna"]).save("me")
    result = run_cli("summarize", "article.txt", "--profile", "me", "--bio", "mad about puffins").stdout
    assert "puffins" in result and "sauna" in result
    assert list(Profile.load("me").interests) == ["sauna"]


@pytest.mark.parametrize(
    "filename, corrupt_content, message_part",
    [
        ("weights.safetensors", lambda data: data[:1000], "damaged"),
        ("weights.safetensors", lambda data: data[:-500] + bytes(500), "checksum"),
        ("config.json", lambda data: data[:50], "damaged"),
        ("config.json", lambda data: b"[]", "damaged"),
        ("config.json", lambda data: data.replace(b'"word_width": ', b'"word_width": 1'), "damaged"),
        (
            "config.json",
            lambda data: data.replace(b'"format_version": ', b'"format_version": 9'),
            "format version",
        ),
    ],
)
def test_summarize_reports_corrupt_model(filename, corrupt_content, message_part):
    path = shutil.copytree(PRETRAINED_DIRECTORY, Path("model")) / filename
    path.write_bytes(corrupt_content(path.read_bytes()))
    assert_cli_error(run_cli("summarize", "article.txt", "--model", "model"), 1, message_part)


@pytest.fixture
def notes_directory():
    """Create notes/ with two valid documents, a corrupt one and a hidden one."""
    Path("notes/deep").mkdir(parents=True)
    Path("notes/a.pdf").write_bytes(b"%PDF-1.4 cut off")
    Path("notes/b.TXT").write_text("The ferry returns on Monday.")
    Path("notes/deep/c.md").write_text("# Fares\nFares rise *next* week.")
    Path("notes/.hidden.txt").write_text("This is never read.")


def test_summarize_directory_continues_after_unreadable_file(notes_directory):
    result = run_cli("summarize", "notes")
    assert result.stdout == (
        "==> notes/b.TXT <==\nThe ferry returns on Monday.\n\n"
        "==> notes/deep/c.md <==\nFares rise next week.\n"
    )
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "notes/a.pdf" in result.stderr


def test_summarize_merge_names_sources_and_drops_duplicates(notes_directory):
    result = run_cli("summarize", "notes/b.TXT", "notes/deep", "notes/b.TXT", "--merge")
    expected = ["Fares rise next week. [notes/deep/c.md]\n", "The ferry returns on Monday. [notes/b.TXT]\n"]
    assert sorted(result.stdout.splitlines(keepends=True)) == expected


def test_summarize_does_not_import_filelock_or_headlines():
    program = "import nutgraf.cli, sys; sys.argv[1:] = ['summarize', 'a.txt']; nutgraf.cli.main()\n"
    Path("a.txt").write_text("The ferry sails.")
    program += "print(sorted({'filelock', 'nutgraf.headlines'} & sys.modules.keys()))"
    result = subprocess.check_output([sys.executable, "-c", program])
    assert result.splitlines() == [b"The ferry sails.", b"[]"]


@pytest.mark.skipif(os.name != "posix", reason="needs a terminal device")
@pytest.mark.parametrize("no_color", ["", "1"])
def test_summarize_progress_bar_respects_no_color(no_color, monkeypatch):
    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setenv("TERM", "xterm")
    controller_fd, terminal_fd = os.openpty()
    command = [COMMAND, "summarize", "article.txt", "article.txt"]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal_fd)
    terminal_output = os.read(controller_fd, 100_000)
    has_color = bool(re.search(rb"\x1b\[[39]\d", terminal_output))
    assert b"Summarizing" in terminal_output and has_color != bool(no_color)
