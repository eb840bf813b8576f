"""Detection of previous digests: `digest --output` replaces no other file, and merges concurrent runs."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import feedparser
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nutgraf import InputError, Profile
from nutgraf.digest import make_digest
from nutgraf.digest.recognition import read_previous_digest
from nutgraf.digest.rendering import RENDERERS
from tests.helpers import ROOT
from tests.helpers.cli import COMMAND, assert_cli_error, run_cli
from tests.helpers.web import BANK, CLINIC, CUP, TIDAL, build_rss_feed

SAMPLE_DIRECTORY = ROOT / "tests" / "formats" / "1" / "digests"
SUFFIXES = ["txt", "md", "html", "atom", "json"]
SAMPLES = {suffix: (SAMPLE_DIRECTORY / f"digest.{suffix}").read_text("utf-8") for suffix in SUFFIXES}
HEADING = "Digest for the board, Friday 8 January 2027"
NON_DIGEST_FILES = {
    "html-title": "<html><head><title>Digestive health: my thesis</title></head><p>Text.</p></html>",
    "html-heading": f"<!doctype html>\n<html>\n<head>\n<title>{HEADING}</title>\n</head>\n</html>\n",
    "html-added-paragraph": SAMPLES["html"].replace("</body>", "<p>My note.</p>\n</body>"),
    "json-profile": '{"profile": {"name": "Ada"}}\n',
    "json-lines": '{"profile": null}\n{"profile": null}\n',
    "json-nested": '{"profile": ' + "[" * 100_000 + "\n",
    "json-added-key": json.dumps({**json.loads(SAMPLES["json"]), "note": 1}) + "\n",
    "json-added-story-key": SAMPLES["json"].replace('"why":', '"note": 1, "why":'),
    "json-other-stories": json.dumps({**json.loads(SAMPLES["json"]), "stories": ["mine"]}) + "\n",
    "markdown-title": "# Digest for the board\n\nSales rose.\n",
    "markdown-heading": f"# {HEADING}\n\nSales rose.\n",
    "markdown-count": f"# {HEADING}\n\n1 story, about 1 min.\n\n## Sales\n\nThey rose.\n",
    "markdown-added-paragraph": SAMPLES["md"].replace("\n## Harriers", "\nMy note.\n\n## Harriers"),
    "text-prefix": "Digest, then decide.\n",
    "text-heading": f"{HEADING}\n",
    "text-nothing-new": f"{HEADING}\nNothing new. We meet again on Monday.\n",
    "text-added-line": SAMPLES["txt"].replace("\n 2.", "My note.\n\n 2."),
    "text-after-whitespace": " " * 1000 + "My note.\n",
    "atom-other-generator": SAMPLES["atom"].replace(">nutgraf</generator>", ">blog</generator>"),
    "atom-other-title": SAMPLES["atom"].replace("Digest for Sample", "Digest for the board"),
    "atom-added-element": SAMPLES["atom"].replace("</feed>", "<rights>Mine</rights></feed>"),
    "atom-added-entry": SAMPLES["atom"].replace("</feed>", "<entry><id>tag:mine</id></entry></feed>"),
    "rss": build_rss_feed("Digest for the board", CUP),
    "binary": "Digest, \udcff\0",
    **{f"{suffix}-appended": f"{text}My note.\n" for suffix, text in SAMPLES.items()},
    **{f"{suffix}-prepended": f"My note.\n{text}" for suffix, text in SAMPLES.items()},
    **{f"{suffix}-concatenated": text * 2 for suffix, text in SAMPLES.items()},
    **{f"{suffix}-truncated": text[: len(text) // 2] for suffix, text in SAMPLES.items()},
}


def write_sample_feed(filename, *titles):
    """Write an RSS feed of the sample stories with `titles` to `filename`, and return `filename`."""
    Path(filename).write_text(build_rss_feed(filename, *titles), "utf-8")
    return filename


def assert_replaceable(text):
    """Assert that a file with `text` is recognized as a previous digest."""
    content = text.encode("utf-8", "replace")
    Path("output").write_bytes(content)
    assert read_previous_digest(Path("output")) == content


@pytest.fixture
def digest():
    """A digest of two stories, one of which matches an interest."""
    return make_digest([write_sample_feed("feed.xml", TIDAL, CUP)], profile=Profile(["tidal power"]))


@pytest.mark.parametrize("name", NON_DIGEST_FILES)
def test_read_previous_digest_rejects_non_digest_file(name):
    Path("output").write_bytes(NON_DIGEST_FILES[name].encode(errors="surrogateescape"))
    with pytest.raises(InputError, match="not an earlier digest"):
        read_previous_digest(Path("output"))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_read_previous_digest_accepts_released_output(suffix, newline):
    assert_replaceable(SAMPLES[suffix].replace("\n", newline))


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    title=st.text() | st.sampled_from(["[abcdefgh]", "x" * 300, "<b> · `abcdefgh`\n\n 2. "]),
    profile_name=st.none()
    | st.text(min_size=1).map(str.strip).filter(lambda name: name and name.isprintable()),
    story_count=st.sampled_from([0, 1, 2, 101]),
    omitted_count=st.sampled_from([0, 1234]),
    is_terminal=st.booleans(),
)
def test_read_previous_digest_accepts_any_rendered_digest(
    digest, title, profile_name, story_count, omitted_count, is_terminal
):
    stories = (replace(digest.stories[0], title=title, why=title),) * story_count
    variant = replace(digest, stories=stories, profile=profile_name, omitted_count=omitted_count)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COLUMNS", "20")
        patch.setattr(sys.stdout, "isatty", lambda: is_terminal)
        for render in RENDERERS.values():
            assert_replaceable(render(variant))


def test_digest_output_keeps_non_digest_file_and_marks_nothing():
    feed = write_sample_feed("feed.xml", BANK)
    Path("thesis.html").write_text(NON_DIGEST_FILES["html-title"])
    assert_cli_error(run_cli("digest", feed, "--output", "thesis.html"), 1, "not an earlier digest")
    assert Path("thesis.html").read_text() == NON_DIGEST_FILES["html-title"]
    assert len(make_digest([feed]).stories) == 1


@pytest.mark.parametrize("content", ["", "\n"])
def test_digest_output_replaces_a_blank_file(content):
    Path("digest.atom").write_text(content)
    assert run_cli("digest", write_sample_feed("feed.xml", BANK), "--output", "digest.atom").returncode == 0
    assert BANK in Path("digest.atom").read_text("utf-8")


def test_digest_output_merges_concurrent_runs_into_a_released_atom_file():
    Path("public").mkdir()
    output_path = shutil.copy(SAMPLE_DIRECTORY / "digest.atom", "public")
    processes = [
        subprocess.Popen(
            [COMMAND, "digest", write_sample_feed(f"{index}.xml", title), "--output", output_path]
        )
        for index, title in enumerate([BANK, CLINIC])
    ]
    assert [process.wait() for process in processes] == [0, 0]
    entries = feedparser.parse(Path(output_path).read_bytes()).entries
    assert sorted(feed_entry.title for feed_entry in entries) == sorted([BANK, CLINIC, TIDAL, CUP])
    assert list(Path("public").iterdir()) == [Path(output_path)]
