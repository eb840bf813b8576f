"""The assembly of blocks into a document."""

import pytest

import nutgraf
from nutgraf import limits
from nutgraf.readers.blocks import TextBlock, assemble_document
from tests.helpers.documents import read_sentences


def test_assemble_document_keeps_prose_under_references_heading():
    data = b"# References\nA reference is another name for a value.\n\nIt cannot be null."
    assert read_sentences(data) == ["A reference is another name for a value.", "It cannot be null."]


@pytest.mark.parametrize(
    "markup, expected_kinds",
    [
        ("<p>船は月曜日に出ます。</p><p>表1.2 運賃の一覧</p>", ["prose", "caption"]),
        (
            "<p>Contents</p><p>Ferry</p><h1>Ferry</h1><p>It is back.</p>",
            ["boilerplate", "boilerplate", "heading", "prose"],
        ),
        (
            "<h1>Bibliography</h1><p>Roe, J. Ferries. 2004.</p><p>The oil was never changed.</p>",
            ["heading", "reference", "prose"],
        ),
    ],
)
def test_assemble_document_classifies_contents_captions_and_references(markup, expected_kinds):
    document = nutgraf.read(markup.encode(), format="markdown")
    assert [block.kind for block in document.blocks] == expected_kinds


def test_assemble_document_stops_at_character_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CHARACTERS", 25)
    block_iterator = iter([TextBlock("0123456789")] * 10)
    with pytest.raises(nutgraf.InputError, match="30 counted"):
        assemble_document(block_iterator)
    assert len(list(block_iterator)) == 7


@pytest.mark.parametrize("heading", ["Notes", "Sources", "References", "Further reading"])
@pytest.mark.parametrize(
    "text, expected_kind",
    [
        ("The board agreed to close the Leeds office in March 2027.", "prose"),
        ("In 2019, the board met twice, and it sold the pier.", "prose"),
        ("The minutes are at https://example.org for all to read.", "prose"),
        ("Roe, J., and Doe, K. On the decline of the island ferry.", "reference"),
        ("Jane Roe. Island Ferries. Harbour Press, 2004.", "reference"),
    ],
)
def test_assemble_document_classifies_references_by_their_form(heading, text, expected_kind):
    assert assemble_document([TextBlock(heading, "heading"), TextBlock(text)]).blocks[1].kind == expected_kind
