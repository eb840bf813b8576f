"""The recognition of blocks in plain text."""

import pickle
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nutgraf
from nutgraf.document import Passage

LINES = st.sampled_from(
    [
        *("", "", " ", "```", "```sh", "~~~", "---", "|---|---|", "# Fares", "#", "- ", "> old words"),
        *("The ferry returns on Monday.", "and then it leaves", "Run this:", "    make all", "\tx = 1"),
        *("- Debian 12", "  * nested item", "1. First step", "a) option", "| Plan | Price |", "a | b"),
        *(
            "one\ttwo\tthree",
            "$ ls -l",
            "a   b",
            "2.3. Paths",
            "Ann: We agree.",
            "Bo: So do we.",
            "[0:05] Ann: Good.",
            "船は出ます。",
        ),
    ]
)
TEXTS = st.builds(str.join, st.sampled_from(["\n", "\r\n", "\r"]), st.lists(LINES, max_size=14))


def list_blocks(text):
    return [(block.kind, block.text) for block in nutgraf.Document(text).blocks]


@pytest.mark.parametrize(
    "text, expected",
    [
        ("One.\nTwo.\n\nThree.", [("prose", "One.\nTwo."), ("prose", "Three.")]),
        ("## Fares\nThey rise.", [("heading", "Fares"), ("prose", "They rise.")]),
        ("Fares\n=====\n\nThey rise.", [("heading", "Fares"), ("prose", "They rise.")]),
        (
            "Bring:\n- a coat,\n  if it rains\n- tea\nThat is all.",
            [
                ("prose", "Bring:"),
                ("list_item", "a coat,\n  if it rains"),
                ("list_item", "tea"),
                ("prose", "That is all."),
            ],
        ),
        ("It opened in week\n12. It closed soon.", [("prose", "It opened in week\n12. It closed soon.")]),
        (
            "Run:\n```sh\n  make\n\n# all\n```\nDone.",
            [("prose", "Run:"), ("code", "  make\n\n# all"), ("prose", "Done.")],
        ),
        (
            "Run:\n\n    make all\n\n    ls -l\n\nDone.",
            [("prose", "Run:"), ("code", "    make all\n\n    ls -l"), ("prose", "Done.")],
        ),
        ("She wrote:\n\n    The ferry is late.", [("prose", "She wrote:"), ("prose", "The ferry is late.")]),
        ("Strip it.\n\n   strip --all a.out", [("prose", "Strip it."), ("code", "   strip --all a.out")]),
        ("2.3. Paths\n\n2.5 GB is needed", [("heading", "2.3. Paths"), ("prose", "2.5 GB is needed")]),
        ("a   1\nb   2\nc   3", [("table_row", "a   1"), ("table_row", "b   2"), ("table_row", "c   3")]),
        ("$ ls -l\ntotal 0", [("code", "$ ls -l\ntotal 0")]),
        (
            "| Plan | Price |\n|---|---|\n| Team | $49 |",
            [("table_row", "| Plan | Price |"), ("table_row", "| Team | $49 |")],
        ),
        ("a\tb\nc\td\ne\tf", [("table_row", "a\tb"), ("table_row", "c\td"), ("table_row", "e\tf")]),
        ("Ferry returns | Harbor News", [("prose", "Ferry returns | Harbor News")]),
        ("I agree.\n\n> Shall we\n> sail?", [("prose", "I agree."), ("quoted", "> Shall we\n> sail?")]),
        # A retrieved passage that starts and ends inside code.
        (
            "x = 1\n```\n\nIt sets x.\n\n```python\ny = 2",
            [("prose", "x = 1"), ("prose", "It sets x."), ("code", "y = 2")],
        ),
    ],
)
def test_document_recognizes_blocks_in_plain_text(text, expected):
    assert list_blocks(text) == expected
    assert list_blocks(text.replace("\n", "\r\n")) == [
        (kind, part.replace("\n", "\r\n")) for kind, part in expected
    ]


def test_summarize_reports_speaker_and_seconds_of_plain_transcript():
    text = "[0:05] Ann Roe: We sail. It is late.\n[1:02:03] Émile: Not today.\n[1:02:09] Ann Roe: Soon."
    sentences = nutgraf.summarize(text, ratio=1).sentences
    assert [(sentence.speaker, sentence.seconds) for sentence in sentences] == [
        ("Ann Roe", 5),
        ("Ann Roe", 5),
        ("Émile", 3723),
        ("Ann Roe", 3729),
    ]


def test_document_does_not_take_form_labels_for_speakers():
    blocks = nutgraf.Document("Name: Ann\nCity: Leeds\nRole: pilot\nShip: Heron").blocks
    assert {block.speaker for block in blocks} == {None}


@pytest.mark.parametrize(
    "block, message",
    [
        (nutgraf.Block("ferry", 0, 5), "slices of text"),
        (nutgraf.Block("The", 0, 3, "verse"), "unknown block kind"),
    ],
)
def test_document_rejects_invalid_block(block, message):
    with pytest.raises(nutgraf.OptionError, match=message):
        nutgraf.Document("The ferry", blocks=(block,))


def test_document_is_analyzed_once_for_several_queries_and_pickled_without_analysis():
    document = nutgraf.Document("The ferry returns on Monday. Fares rise in June.")
    nutgraf.summarize(document, query="When does the ferry return?")
    (analysis,) = document.analysis_cache.values()
    nutgraf.summarize(document, query="When do fares rise?")
    assert document.analysis_cache[None] is analysis
    copy = pickle.loads(pickle.dumps(document))
    assert (copy, copy.analysis_cache) == (document, {})


@settings(derandomize=True, max_examples=300, deadline=None)
@given(TEXTS)
def test_blocks_contain_every_word_except_fence_languages(text):
    blocks = nutgraf.Document(text).blocks
    actual = re.findall(r"\w+", " ".join(block.text for block in blocks))
    assert [word for word in actual if word != "sh"] == [
        word for word in re.findall(r"\w+", text) if word != "sh"
    ]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TEXTS, st.sampled_from([{}, {"query": "make plan"}, {"interests": "Debian, ls"}]), st.integers(5, 80))
def test_summarize_returns_slices_within_budget_for_any_layout(text, preferences, chars):
    summary = nutgraf.summarize(text, chars=chars, **preferences)
    assert len(summary.text) <= chars
    assert summary == nutgraf.summarize(nutgraf.Document(text), chars=chars, **preferences)
    for sentence in summary.sentences:
        assert sentence.text.split() == text[sentence.start : sentence.end].split()


def test_document_ignores_empty_heading():
    assert nutgraf.Document("It sails.", headings=(Passage("", 0, 0),)) == nutgraf.Document("It sails.")


@pytest.mark.parametrize(
    "text",
    [
        "1.1\tThe tenant pays the rent.\n1.2\tThe roof is repaired.\n1.3\tEither side may leave.",
        "The dam is sound.   We tested it.\nIt will hold.   Nobody doubts\nthat it will.   So we wait.",
        "The ferry left.\n\n~~~\n\nThe night was long.\n\n~~~\n\nThe ferry returned.",
    ],
    ids=["clauses", "wide sentence gaps", "scene breaks"],
)
def test_document_classifies_prose_with_unusual_layout(text):
    assert {block.kind for block in nutgraf.Document(text).blocks} == {"prose"}
