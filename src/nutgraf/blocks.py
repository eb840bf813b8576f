"""The typed blocks of a document, and their recognition in plain text."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple, get_args

from nutgraf.kernels.layout import find_paragraphs

BlockKind = Literal[
    "prose",
    "heading",
    "list_item",
    "table_row",
    "code",
    "caption",
    "footnote",
    "reference",
    "quoted",
    "boilerplate",
]
BLOCK_KINDS: tuple[BlockKind, ...] = get_args(BlockKind)
type _LineKind = BlockKind | Literal["rule", "continuation"]


class Block(NamedTuple):
    """A paragraph, a heading, a list item, a table row or another unit of a document.

    Attributes:
        text: The slice `start:end` of `Document.text`.
        start: The offset of the first character.
        end: The offset after the last character.
        kind: One of `BLOCK_KINDS`.
        speaker: In a transcript, who says it.
        is_header: Whether it is a table row with the column names of the rows that follow it.
    """

    text: str
    start: int
    end: int
    kind: BlockKind = "prose"
    speaker: str | None = None
    is_header: bool = False


class Timestamp(NamedTuple):
    """The time in `seconds` at which the text from the offset `start` is spoken."""

    start: int
    seconds: float


# Each replacement has the length of what it replaces, so that offsets stay valid.
_OTHER_LINE_ENDS = "\r\v\f\x85\u2028\u2029"
_LINE_END_REPLACEMENTS = {"\r\n": " \n", **dict.fromkeys(_OTHER_LINE_ENDS, "\n")}

_MAX_HEADING_CHARS = 120
_MIN_CODE_INDENT = 2  # relative to the preceding paragraph
_MIN_ALIGNED_ROW_COUNT = 3
_MIN_TURN_COUNT = 3
_MIN_UNTERMINATED_PROSE_WORDS = 12
_MIN_PROSE_WORD_FRACTION = 0.75

_TIME = r"(?:\d{1,2}:)?\d{1,2}:\d\d(?:[.,]\d{1,3})?"
BULLET = r"[-*+•◦▪‣●■·]"
_ITEM_NUMBER = r"\(?(?:\d{1,3}|[a-z])\)|\d{1,3}\."
_NAME = r"[^\W\d_a-z][\w.'’-]{0,24}+(?: [\w.'’-]{1,24}+){0,3}+"
_SECTION_NUMBER = r"\d{1,2}(?:\.\d{1,2})++\."
# Any line that can start a block other than prose matches this. Group 1 may be the label of a speaker.
# `find_paragraphs` must not report a paragraph with such a line as plain.
_MARKUP = (
    rf"[^\S\n]{{2}}|[^\S\n]?+(?:(?:{BULLET}|{_ITEM_NUMBER}|{_SECTION_NUMBER}|#{{1,6}}|\$)\s|>|[-=~*^_#+:`]{{3}})"
    rf"|([(\[]?\d\d?:\d|{_NAME}(?::\s| [(\[]\d))"
)

# These are compiled on first use, because most texts do not need them.
_MARKUP_AFTER_LINE_BREAK = rf"\n(?=[^\n])(?:{_MARKUP})"
_FENCE = r"(?m)^[^\S\n]*+(`{3,}+|~{3,}+)([^`\n]*+)$"
_RULE = r"\s*+[-=~*^_#|+:][-=~*^_#|+: \t]{2,}+$"
_ATX_HEADING = r" ?#{1,6} +(\S)"
_LIST_MARKER = rf"\s*+(?:{BULLET}[ \t]++|(?=(?:{_ITEM_NUMBER})[ \t]))(?=\S)"
_PROMPT = r"\s*+(?:\$|>>>) [^\s\d]"
_CODE_SYMBOL = r"[={}]| --?[a-z]|\w\("
_NUMBERED_HEADING = rf"\s*+{_SECTION_NUMBER}\s+[^\W\d_a-z][^.:]*+$"
_COLUMN_GAP = r"\S(?:\t|(?<![a-z]{2}[.!?]) {3})\s*+\S"  # Typists also put wide gaps between sentences.
_CLAUSE_LABEL = r"\s*+(?:\d{1,3}(?:\.\d{1,3})*+\.?|\(?[A-Za-z]{1,4}[.)])\s"
_TURN = rf"(?m)^(?:[(\[]?({_TIME})[)\]]? ++(?:- )?)?({_NAME})(?: [(\[]({_TIME})[)\]])?:\s"
_PLAIN_WORD = r"""[("'“‘]?[^\W\d_]++(?:['’-][^\W\d_]++)*+[)"'”’,;:.!?]*+"""
_SENTENCE_END = r"""[^\W_][)"'”’]*+[.!?。！？]["'”’)]*+$"""


def replace_line_ends(text: str) -> str:
    """Return `text` at the same length, with LF for each line or page end and a space for a BOM."""
    if any(map(text.__contains__, _OTHER_LINE_ENDS)):
        for line_end, replacement in _LINE_END_REPLACEMENTS.items():
            text = text.replace(line_end, replacement)
    return " " + text[1:] if text.startswith("\ufeff") else str.__str__(text)


def has_block_markup(string: str) -> bool:
    """Return False if `string`, whose line ends are LF, surely has nothing but prose paragraphs."""
    label_count = 0
    for start, end, is_plain in find_paragraphs(string, 0, len(string), True):
        if (
            not is_plain
            and (label_count := label_count + _count_markup(string[start : end + 1])) >= _MIN_TURN_COUNT
        ):
            return True
    return False


def find_blocks(
    text: str, string: str, *, joins_paragraphs: bool = False
) -> tuple[list[Block], list[Timestamp]]:
    """Recognize the blocks of a plain text by their layout. Bullets, fences and rules are between blocks.

    Args:
        text: The text of the document.
        string: `text` at the same length, with LF line ends, and with line breaks for any part to skip.
        joins_paragraphs: Whether a run of prose paragraphs may be one block, which is faster.

    Returns:
        The blocks and, for a transcript, the timestamps, both in document order.
    """
    parser = _PlainTextParser(text, string, joins_paragraphs)
    offset = 0
    for fence_start, code_start, code_end, fence_end in _find_fenced_code(string):
        parser.parse_paragraphs(offset, fence_start)
        parser.add_block("code", code_start, code_end)
        offset = fence_end
    parser.parse_paragraphs(offset, len(string))
    return parser.blocks, parser.timestamps


class _PlainTextParser:
    """Collects the blocks of `text`, by the layout of `string`. `find_blocks` describes these."""

    def __init__(self, text: str, string: str, joins_paragraphs: bool) -> None:
        self.blocks: list[Block] = []
        self.timestamps: list[Timestamp] = []
        self._text = text
        self._string = string
        self._has_markup = has_block_markup(string)
        self._turns = _find_turns(string) if self._has_markup else {}
        self._joins_paragraphs = joins_paragraphs and not self._turns
        self._speaker: str | None = None
        self._prose_indent = 0

    def add_block(self, kind: BlockKind, start: int, end: int, *, is_header: bool = False) -> None:
        """Append the span `start:end` unless it is blank. Code keeps the indentation of its first line."""
        first_offset, end = _strip_span(self._string, start, end)
        if first_offset < end:
            start = (
                max(start, self._string.rfind("\n", start, first_offset) + 1)
                if kind == "code"
                else first_offset
            )
            self.blocks.append(Block(self._text[start:end], start, end, kind, self._speaker, is_header))

    def parse_paragraphs(self, start: int, end: int) -> None:
        """Append the blocks of the span `start:end`, which has no fenced code."""
        code_span: tuple[int, int] | None = None  # Indented code continues after a blank line.
        for offset, stop, is_plain in find_paragraphs(self._string, start, end, self._joins_paragraphs):
            if is_plain and not (code_span or self._turns or self._string[stop - 1].isspace()):
                self._prose_indent = 0  # This is the usual case, and a shortcut for the last branch below.
                self.blocks.append(Block(self._text[offset:stop], offset, stop))
                continue
            paragraph = self._string[offset:stop]
            is_indented = self._has_markup and paragraph[0].isspace()
            if is_indented and self._is_indented_code(paragraph.split("\n"), bool(code_span)):
                code_span = code_span[0] if code_span else offset, stop
                continue
            if code_span:
                self.add_block("code", *code_span)
                code_span = None
            may_have_markup = self._has_markup and not is_plain
            if self._turns or (may_have_markup and _count_markup(paragraph) >= _MIN_TURN_COUNT):
                lines = paragraph.split("\n")
                self._prose_indent = min(map(_measure_indent, lines)) if paragraph[0].isspace() else 0
                self._parse_lines(lines, offset)
            else:
                self._prose_indent = 0
                self.add_block("prose", offset, stop)
        if code_span:
            self.add_block("code", *code_span)

    def _is_indented_code(self, lines: list[str], follows_code: bool) -> bool:
        """Return whether `lines` are indented below the preceding text, and are not prose or a list."""
        if not self.blocks or min(map(_measure_indent, lines)) < self._prose_indent + _MIN_CODE_INDENT:
            return False
        text = " ".join(lines)
        is_expected = (
            follows_code or self.blocks[-1].text.endswith((":", "：")) or re.search(_CODE_SYMBOL, text)
        )
        return bool(is_expected) and not re.match(_LIST_MARKER, text) and not _resembles_prose(text)

    def _parse_lines(self, lines: list[str], offset: int) -> None:
        """Append the blocks of one paragraph, whose `lines` start at `offset`."""
        row_flags = _find_table_rows(lines)
        kind: BlockKind | None = None  # of the open block, which a wrapped line continues
        start = offset
        is_first_row = True
        for index, line in enumerate(lines):
            line_kind: _LineKind
            if turn := self._turns.get(offset):
                line_kind, marker_length = "prose", 0
            elif row_flags[index]:
                line_kind, marker_length = "table_row", 0
            else:
                line_kind, marker_length = _classify_line(lines, index, kind)
            is_continuation = line_kind == "continuation" or (
                line_kind == kind and kind in ("code", "quoted")
            )
            if not is_continuation:
                if kind:
                    self.add_block(kind, start, offset)
                kind, start = None, offset + marker_length
                if turn:
                    self._start_turn(turn)
                if line_kind == "table_row":
                    self.add_block("table_row", start, offset + len(line), is_header=is_first_row)
                    is_first_row = False
                elif line_kind == "heading":
                    self.add_block("heading", start, offset + len(line))
                elif line_kind not in ("rule", "continuation"):
                    kind = line_kind
            offset += len(line) + 1
        if kind:
            self.add_block(kind, start, offset - 1)

    def _start_turn(self, turn: re.Match[str]) -> None:
        """Record the speaker and the time of `turn`, a match of `_TURN`."""
        self._speaker = turn[2]
        if time := turn[1] or turn[3]:
            self.timestamps.append(Timestamp(turn.start(), parse_time(time)))


def parse_time(time: str) -> float:
    """Return the seconds of `time`, such as "1:02:03.5" or "02:03,500"."""
    fields = reversed(time.replace(",", ".").split(":"))
    return round(sum(float(field) * 60**power for power, field in enumerate(fields)), 3)


def _classify_line(lines: list[str], index: int, open_kind: BlockKind | None) -> tuple[_LineKind, int]:
    """Return the kind of `lines[index]`, which follows a block of `open_kind`, and its marker's length."""
    line = lines[index].rstrip()
    if open_kind == "prose" and line[0].isalpha() and line[1:2] != ")":  # No pattern below can match.
        return "continuation", 0
    if re.match(_RULE, line) or re.match(_FENCE, line):
        return "rule", 0
    if re.match(_PROMPT, line):
        return "code", 0
    if line.lstrip().startswith(">") and (open_kind != "prose" or lines[index - 1].rstrip().endswith(":")):
        return "quoted", 0
    if open_kind is None and len(line) <= _MAX_HEADING_CHARS:
        if heading := re.match(_ATX_HEADING, line):
            return "heading", heading.start(1)
        if len(lines) == 1 and re.match(_NUMBERED_HEADING, line):
            return "heading", 0
        underline = lines[index + 1].strip() if index + 1 < len(lines) else ""
        if len(set(underline)) == 1 and re.match(_RULE, underline) and not re.search(_SENTENCE_END, line):
            return "heading", 0
    marker = re.match(_LIST_MARKER, line)
    # A wrapped line of prose may start with a dash or with a number and a period.
    if marker and (open_kind != "prose" or _starts_list(lines, index)):
        return "list_item", marker.end()
    if open_kind == "list_item" and not _continues_item(lines[index - 1], line):
        return "prose", 0
    return ("continuation" if open_kind in ("prose", "list_item", "code") else "prose"), 0


def _starts_list(lines: list[str], index: int) -> bool:
    """Return whether `lines[index]`, which has a list marker and follows prose, is an item."""
    next_lines = lines[index + 1 : index + 2]
    return not lines[index - 1].rstrip()[-1].isalpha() or any(
        re.match(_LIST_MARKER, line) for line in next_lines
    )


def _continues_item(previous_line: str, line: str) -> bool:
    """Return whether `line`, which has no list marker, belongs to the item of `previous_line`."""
    return line[0].isspace() or line[0].islower() or previous_line.rstrip().endswith((",", "-"))


def _find_table_rows(lines: list[str]) -> list[bool]:
    """Return whether each of a paragraph's `lines` is a row of a table with bars, tabs or aligned columns."""
    if not _has_column_separator("\n".join(lines)):
        return [False] * len(lines)
    is_rule = [bool(re.match(_RULE, line)) for line in lines]
    has_bars = [" | " in line or line.count("|") > 2 for line in lines] + [False]
    has_gaps = list(map(_has_column_gap, lines))
    is_aligned = sum(has_gaps) >= max(_MIN_ALIGNED_ROW_COUNT, len(lines) - sum(is_rule) - 1)
    return [
        not is_rule[index]
        and (
            (has_bars[index] and (line.lstrip()[0] == "|" or has_bars[index - 1] or has_bars[index + 1]))
            or (is_aligned and has_gaps[index])
        )
        for index, line in enumerate(lines)
    ]


def _has_column_separator(paragraph: str) -> bool:
    """Return whether `paragraph` has a bar, a tab or three spaces, as every table does."""
    return "|" in paragraph or "\t" in paragraph or "   " in paragraph


def _has_column_gap(line: str) -> bool:
    """Return whether `line` has a wide gap, other than after a list marker or the number of a clause."""
    if not re.search(_COLUMN_GAP, line) or re.match(_LIST_MARKER, line):
        return False
    label = re.match(_CLAUSE_LABEL, line)
    clause = line[label.end() :] if label else ""
    return not clause.strip() or bool(re.search(_COLUMN_GAP, clause)) or not _resembles_prose(clause)


def _find_fenced_code(string: str) -> Iterator[tuple[int, int, int, int]]:
    """Yield the offsets of each opening fence, of the code's start and end, and after the closing fence.

    A retrieved passage may start or end inside code, so a fence need not have a counterpart.
    """
    opening: re.Match[str] | None = None
    for fence in re.finditer(_FENCE, string) if "```" in string or "~~~" in string else ():
        has_language = bool(fence[2].strip())
        if opening is None or (has_language and not opening[2].strip() and fence[1] == opening[1]):
            is_underline = (
                fence[1][0] == "~" and not has_language and string[fence.start() - 2 : fence.start()].strip()
            )
            opening = None if is_underline else fence
        elif fence[1].startswith(opening[1]) and not has_language:
            content = string[opening.end() : fence.start()].strip()
            is_scene = opening[0].strip(" ~") == "" and content and _resembles_prose(content)
            if not is_scene:  # Lines of tildes also separate the scenes of a story.
                yield opening.start(), opening.end(), fence.start(), fence.end()
            opening = None
    if opening and opening[2].strip():
        yield opening.start(), opening.end(), len(string), len(string)


def _find_turns(string: str) -> dict[int, re.Match[str]]:
    """Return the speaker labels of a transcript by offset, or none if `string` is not a transcript."""
    turns = list(re.finditer(_TURN, string))
    turn_counts = Counter(turn[2] for turn in turns)
    # The labels of a form or of a glossary do not recur, and those in an article start few paragraphs.
    is_transcript = (
        len(turns) >= max(_MIN_TURN_COUNT, (string.count("\n\n") + 1) / 2)
        and 1 < len(turn_counts) < len(turns)
        and 2 * sum(count for count in turn_counts.values() if count > 1) >= len(turns)
    )
    return {turn.start(): turn for turn in turns} if is_transcript else {}


def _count_markup(paragraph: str) -> int:
    """Count the speaker labels of `paragraph` up to `_MIN_TURN_COUNT`. Other markup counts as that many."""
    if _has_column_separator(paragraph):
        return _MIN_TURN_COUNT
    matches = list(islice(re.finditer(_MARKUP_AFTER_LINE_BREAK, f"\n{paragraph}"), _MIN_TURN_COUNT))
    return len(matches) if all(match[1] for match in matches) else _MIN_TURN_COUNT


def _resembles_prose(text: str) -> bool:
    """Return whether `text` consists of words and is long or ends like a sentence."""
    words = text.split()
    plain_count = sum(re.fullmatch(_PLAIN_WORD, word) is not None for word in words)
    is_sentence = len(words) >= _MIN_UNTERMINATED_PROSE_WORDS or re.search(_SENTENCE_END, words[-1])
    return bool(is_sentence) and plain_count >= _MIN_PROSE_WORD_FRACTION * len(words)


def _measure_indent(line: str) -> int:
    """Return the width of the whitespace at the start of `line`."""
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))


def _strip_span(string: str, start: int, end: int) -> tuple[int, int]:
    """Return the span `start:end` of `string` without the whitespace at its edges."""
    content = string[start:end]
    return end - len(content.lstrip()), start + len(content.rstrip())
