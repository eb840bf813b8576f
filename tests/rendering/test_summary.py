"""Plain text, JSON and Markdown output, and the formatting that all formats share."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nutgraf.document import Document
from nutgraf.rendering.summary import (
    CONTROL_CHARACTERS,
    DocumentSummary,
    dump_json_line,
    escape_markdown,
    render_markdown,
    render_text,
    replace_control_characters,
    split_at_matches,
)
from nutgraf.summary import Reason, Sentence, Summary

DOCUMENT = Document("The striker\nscored in Norway.", title="Cup", source="cup.pdf")
REASONS = (
    Reason("football", "interests", True, ((4, 11), (12, 18))),
    Reason("Norway", "query", False, ((22, 28),)),
)
SENTENCE = Sentence("The striker scored in Norway.", 0, 0, 29, 1.0, reasons=REASONS, page=4)
EXPLANATION = "matches your interests: football (striker, scored); your query: Norway"
RESULT = DocumentSummary(DOCUMENT, Summary((SENTENCE,)), is_one_of_many=True, explain=True)


def test_split_at_matches_merges_adjacent_matches():
    assert split_at_matches(DOCUMENT, SENTENCE) == ["The ", "striker scored", " in ", "Norway", "."]


def test_render_text_labels_explains_and_separates_summaries():
    expected = f"==> cup.pdf <==\nThe *striker scored* in *Norway*.\n    ({EXPLANATION})\n"
    assert list(render_text([RESULT, RESULT])) == [expected, f"\n{expected}"]


def test_render_markdown_includes_source_page_and_explanation():
    expected = (
        f"# Cup\n\nFrom cup.pdf\n\n- The **striker scored** in **Norway**. (page 4)\n  - {EXPLANATION}\n"
    )
    assert list(render_markdown([RESULT])) == [expected]


@pytest.mark.parametrize(
    "section_names, expected",
    [
        (["A", "A", "B", "B"], [None]),
        (["A"] * 5, [None]),
        (["A", "A", "B", "B", "B"], ["A", "B"]),
        (["Cup", "B", "B", None, None], [None, "B", "…"]),
    ],
)
def test_sections_have_headings_only_in_long_summary(section_names, expected):
    sentences = tuple(Sentence("", 0, 0, 0, 1.0, section=name) for name in section_names)
    result = DocumentSummary(DOCUMENT, Summary(sentences)).sections
    assert [heading for heading, _ in result] == expected


@pytest.mark.parametrize(
    "text, expected",
    [
        ("*a* [b]", r"\*a\* \[b\]"),
        ("- a - b", r"\- a - b"),
        ("1. First", r"1\. First"),
        ("R&D &amp;", r"R&D \&amp;"),
    ],
)
def test_escape_markdown_escapes_only_syntax(text, expected):
    assert escape_markdown(text) == expected


def test_replace_control_characters_keeps_length():
    assert replace_control_characters("a\nb\x1b[0m\u202e") == "a b\ufffd[0m\ufffd"


@given(st.text('a"\\\n\x1b\x85\u2028\u202eé'))
def test_dump_json_line_round_trips_without_control_characters(text):
    result = dump_json_line(text)
    assert json.loads(result) == text
    assert CONTROL_CHARACTERS.findall(result) == ["\n"]
