"""Code and speakers in each output format."""

import html

import pytest

import nutgraf
from nutgraf.blocks import Timestamp
from nutgraf.rendering import RENDERERS, DocumentSummary

CODE = "if a < b:\n\tprint('```')"


def render_document(document, output_format, **options):
    return "".join(
        RENDERERS[output_format]([DocumentSummary(document, nutgraf.summarize(document, **options))])
    )


@pytest.mark.parametrize(
    "output_format, expected",
    [
        ("text", f"{CODE}\ufffd\n"),
        ("markdown", "- ````\n  if a < b:\n  \tprint('```')\ufffd\n  ````\n"),
        ("html", f"{html.escape(CODE)}\ufffd</mark></pre>"),
    ],
)
def test_render_keeps_lines_of_code_and_replaces_escape_character(output_format, expected):
    document = nutgraf.Document(f"~~~python\n{CODE}\x1b\n~~~")
    assert expected in render_document(document, output_format)


@pytest.mark.parametrize(
    "output_format, expected",
    [
        ("text", "We sail. [Ann, 1:05]\n"),
        ("markdown", "(Ann, 1:05)"),
        ("json", '"speaker": "Ann", "seconds": 65.5'),
    ],
)
def test_render_names_speaker_and_time(output_format, expected):
    blocks = (nutgraf.Block("We sail.", 0, 8, speaker="Ann"),)
    document = nutgraf.Document("We sail.", blocks=blocks, timestamps=(Timestamp(0, 65.5),))
    assert expected in render_document(document, output_format)
