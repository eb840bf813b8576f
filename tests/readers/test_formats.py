"""Format selection, and the decoding of plain text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nutgraf
from nutgraf.utils.strings import decode_stream, decode_text
from tests.helpers.documents import read_sentences


def test_read_uses_explicit_format():
    assert read_sentences(b"Some *bold* words.", format="markdown") == ["Some bold words."]
    assert nutgraf.read(b"<p>A tag.</p>", format="text").text == "<p>A tag.</p>"


@pytest.mark.parametrize(
    "encoding, text",
    [
        ("cp1252", "The café’s owner said that “crêpes” would cost €4 from Monday."),
        ("utf-16-le", "The café reopens on Monday after the flood."),
        ("cp1251", "Паром возобновит движение в понедельник после долгого ремонта на верфи."),
        ("shift_jis", "フェリーは月曜日に運航を再開します。港の修理は終わりました。"),
        ("gb18030", "渡轮将在星期一恢复运行。港口的维修工作已经全部完成了。"),
        ("ascii", "Write ~{name~} or +AGE- in the template."),
        ("utf-8", "Plain words. " * 30_000 + "Then a café."),
    ],
    ids=lambda value: value[:9],
)
def test_read_decodes_plain_text_unchanged(encoding, text):
    assert nutgraf.read(f"{text}\r\n".encode(encoding)).text == f"{text}\r\n"


@pytest.mark.parametrize(
    "label, data, expected",
    [
        ("iso-8859-1", b"\x93\x809\x94", "“€9”"),
        ("latin-1", b"\x93\x809\x94", "“€9”"),
        (" Shift_JIS ", "①港".encode("cp932"), "①港"),
        ("cp850", b"caf\x82", "café"),
        ("iso-2022-kr", "항구".encode("iso2022_kr"), "항구"),
        ("windows-1251", "café".encode("utf-8-sig"), "café"),
        ("utf-8", "café".encode("utf-16"), "café"),
        ("utf-8", b"caf\xe9 \xc3\xa9", "caf\ufffd é"),
    ],
)
def test_read_decodes_with_encoding_label(label, data, expected):
    assert nutgraf.read(data, encoding=label).text == expected


@pytest.mark.parametrize("label", ["klingon", "", "unicode_escape", "replacement", "\udce9", 8])
def test_read_rejects_unknown_encoding(label):
    with pytest.raises(nutgraf.OptionError, match="unknown encoding"):
        nutgraf.read(b"A text.", encoding=label)


def test_decode_text_detects_encoding_if_header_label_is_unknown():
    assert decode_text("A café.".encode(), "unknown-8bit") == "A café."


@given(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]), st.integers(50, 100))
def test_decode_stream_detects_encoding_after_ascii_blocks(encoding, word_count):
    text = "The ferry returns on Monday.\n" * 40 + "The café’s owner said that “crêpes” cost €4.\n" * 40
    data, block_bytes = text.encode(encoding), 4 * word_count
    # The first block that is not ASCII must hold enough text for the detection.
    offsets = [0, block_bytes, *range(2000, len(data), block_bytes)]
    blocks = [data[start:end] for start, end in zip(offsets, [*offsets[1:], len(data)], strict=True)]
    assert "".join(decode_stream(blocks)) == text
