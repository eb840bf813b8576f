"""Classify the groups of lines in a PDF as prose, headings, code, tables, captions or boilerplate."""

import re
from dataclasses import dataclass
from itertools import groupby, pairwise, takewhile
from typing import Literal

from nutgraf.blocks import BlockKind
from nutgraf.readers.blocks import CAPTION_PATTERN, has_terminator, is_prose, is_references_heading
from nutgraf.readers.pdf.lines import Line
from nutgraf.readers.pdf.paragraphs import (
    BULLET_PATTERN,
    DOT_LEADER_PATTERN,
    FONT_SIZE_TOLERANCE,
    ITEM_LABEL_PATTERN,
    MIN_WRAPPED_WIDTH_RATIO,
    BodyStyle,
)

_MIN_PROSE_LINE_RATIO = 0.25  # With a smaller fraction of prose lines, fragments are prose too.
_MIN_PROSE_WIDTH_EMS = 18
_MAX_NON_WORD_RATIO = 0.4
_MAX_HEADING_LINES = 3
_MAX_HEADING_CHARS = 159
_MAX_NUMBERED_HEADING_CHARS = 59
_MIN_TABLE_LINES = 4
_MIN_FULL_ROW_WIDTH_RATIO = 0.75  # of a row to the widest row
_MAX_FORMULA_WORD_RATIO = 0.3  # of its tokens
_MIN_FULL_LINE_RATIO = 0.9  # to the width of the body text
_SAMPLE_CHARS = 200
_MAX_FRONT_MATTER_PAGES = 10

# After a single-level number, only a length of up to three words distinguishes a heading from a list item.
_NUMBERED_HEADING_PATTERN = re.compile(
    r"(?:\w{1,2}(?:\.\d+)+|Chapter \d+)\.? [A-Z]|(?:\d+\.?|[IVX]+\.) [A-Z]\S*(?: \S+){0,2}$"
)
# The pattern starts with the terminators, which lets the regex engine skip ahead quickly.
SENTENCE_END_PATTERN = re.compile(
    r"""[.!?。！？।](?:(?<![.!?])|(?<=[^\W\d]{2}.|[^\W\d][)\]"'”’].|[)\]"'”’]{2}.)(?![^\s"'”’)]))"""
)
_NON_WORD_PATTERN = re.compile(r" (?:[^\w ]|\d)++(?![^ ])")
_OPERATOR_PATTERN = re.compile("[=<>±×∀-⋿\U0001d400-\U0001d7ff]")
_WORD_PATTERN = re.compile(
    r"(?<!\S)(?:[^\W\d][a-zà-ÿа-я]{2,}+|a[st]|b[ey]|i[fnst]|o[fnr]|to|we)(?![^\s,.:])|[\u0590-\u1fff\u3040-\ud7af]"
)
_COLON_END_PATTERN = re.compile(r"[:：](?: [\d⁰¹²³⁴-⁹]{1,3})?$")  # A footnote reference may follow.
_PAGE_REFERENCE_PATTERN = re.compile(r"[ .](?:\d{1,4}|[ivxl]{1,6})$")
_COPYRIGHT_PATTERN = re.compile(r"(?i:©|copyright(?: \(?[c©]\)?)?) ?\W{0,3}\d{4}(?! (?!by )[a-z])")
# The standard phrases of a notice. Single words such as "permission" also occur in the text around one.
_LICENSE_PHRASE_PATTERN = re.compile(
    r"all rights reserved|no part (?:of this|may)|permission is (?:hereby )?granted|\bisbn\b"
    r"|redistribution and use|without (?:any )?warranty"
    r"|(?:licen[cs]ed under|under the terms of|a copy of) (?:a|the) [\w .-]{0,50}licen[cs]e"
)

# A fragment has words but no sentence. A formula is displayed on lines of its own.
type GroupKind = BlockKind | Literal["fragment", "formula"]


@dataclass(slots=True)
class Group:
    """The `lines` of one block, or of one table, and their `kind`."""

    lines: list[Line]
    kind: GroupKind


def classify_groups(line_groups: list[list[Line]], body_style: BodyStyle) -> list[Group]:
    """Return `line_groups`, which are in reading order, with their kinds."""
    groups = [Group(lines, _classify_lines(lines, body_style)) for lines in line_groups]
    _classify_contents(groups)
    _classify_copyright_notices(groups)
    prose_line_count = sum([len(group.lines) for group in groups if group.kind == "prose"])
    text_line_count = sum([len(group.lines) for group in groups if group.kind != "code"])
    # Slides, and writing systems without sentence terminators, have only fragments.
    if prose_line_count <= _MIN_PROSE_LINE_RATIO * text_line_count:
        for group in groups:
            group.kind = "prose" if group.kind == "fragment" else group.kind
    for group, next_group in pairwise(groups):
        if group.kind == "formula" and next_group.kind in ("fragment", "table_row"):
            # PDFium splits a formula at its fractions and large brackets.
            next_group.kind = "formula" if _is_symbolic(next_group.lines) else next_group.kind
        elif group.kind == "fragment" and (
            _COLON_END_PATTERN.search(group.lines[-1].text) or next_group.kind in ("code", "formula")
        ):
            group.kind = "prose"
        elif group.kind == "table_row" and next_group.kind == "fragment":
            next_group.kind = "table_row"
    return groups


def _classify_lines(lines: list[Line], body_style: BodyStyle) -> GroupKind:
    """Return the kind of a group, from its `lines` alone."""
    first_line = lines[0]
    if first_line.is_code and not body_style.is_code:
        return "code"
    text = " ".join([line.text for line in lines])
    if ("..." in text or " . " in text) and DOT_LEADER_PATTERN.search(text):
        if _PAGE_REFERENCE_PATTERN.search(text[-7:]):
            return "boilerplate"
        if not has_terminator(text):
            return "table_row"
    if CAPTION_PATTERN.match(text):
        return "caption"
    is_terminated = has_terminator(text)
    if not first_line.is_bold and _OPERATOR_PATTERN.search(text, 0, _SAMPLE_CHARS) and _is_symbolic(lines):
        return "formula"
    if first_line.font_size <= body_style.font_size and (first_line.cells or not is_terminated):
        # A list item, a numbered heading and a definition also have a gap after their label.
        min_cell_count = 2 + (
            is_terminated
            or SENTENCE_END_PATTERN.search(text) is not None
            or (len(lines) == 1 and not text[-1].isdigit())
            or text[0] in "•[("
        )
        if sum([len(line.cells) >= min_cell_count for line in lines]) > len(lines) / 3:
            return "table_row"
    if _is_heading(lines, text, is_terminated, body_style):
        return (
            "table_row"
            if len(first_line.cells) > 1
            and first_line.font_size <= body_style.font_size
            and not _NUMBERED_HEADING_PATTERN.match(text)
            and not text[0].isdigit()
            else "heading"
        )

    word_count = text.count(" ") + 1
    if is_terminated or BULLET_PATTERN.match(text) or ITEM_LABEL_PATTERN.match(text):
        return "prose" if word_count > 2 or not text.isascii() or text[0].isalpha() else "fragment"
    has_sentence = SENTENCE_END_PATTERN.search(text) is not None
    min_full_width = _MIN_FULL_LINE_RATIO * body_style.line_width
    if (
        has_sentence
        and sum([line.right - line.left > min_full_width and not line.cells for line in lines]) > 1
    ):
        return "prose"
    # `_NON_WORD_PATTERN` skips the first word, which may be an item number.
    if _is_table(lines) or len(_NON_WORD_PATTERN.findall(text)) / word_count > _MAX_NON_WORD_RATIO:
        return "table_row"
    if has_sentence:
        return "prose"
    if first_line.cells:
        return "table_row"
    min_width = _MIN_PROSE_WIDTH_EMS * first_line.font_size
    if len(lines) > 1:  # Lines that wrap well before the margin are in a table column.
        min_width = max(min_width, MIN_WRAPPED_WIDTH_RATIO * body_style.line_width)
    is_full_width = max(line.right - line.left for line in lines) > min_width
    return "prose" if is_full_width and is_prose(text) and not text.istitle() else "fragment"


def _is_symbolic(lines: list[Line]) -> bool:
    """Return whether `lines` have few words, and are not rows of a table."""
    text = " ".join([line.text for line in lines[:_SAMPLE_CHARS]])[:_SAMPLE_CHARS]
    has_many_words = len(_WORD_PATTERN.findall(text)) >= _MAX_FORMULA_WORD_RATIO * (text.count(" ") + 1)
    return not has_many_words and all(len(line.cells) < 3 for line in lines)


def _is_heading(lines: list[Line], text: str, is_terminated: bool, body_style: BodyStyle) -> bool:
    """Return whether `lines` are a heading. `is_terminated` is whether its joined `text` ends a sentence."""
    if len(lines) > _MAX_HEADING_LINES or len(text) > _MAX_HEADING_CHARS:
        return False
    font_size = lines[0].font_size
    is_large = font_size > body_style.font_size * (1 + 2 * FONT_SIZE_TOLERANCE)
    is_emphasized = font_size > body_style.font_size * (1 + FONT_SIZE_TOLERANCE) or (
        lines[0].is_bold and not body_style.is_bold
    )
    is_numbered = (
        len(lines) == 1
        and len(text) <= _MAX_NUMBERED_HEADING_CHARS
        and font_size >= body_style.font_size
        and _NUMBERED_HEADING_PATTERN.match(text) is not None
    )
    if (is_large and (text[-1] != "." or is_numbered)) or (
        not is_terminated and (is_emphasized or is_numbered)
    ):
        return sum(map(str.isalpha, text)) > len(text) / 3
    return is_references_heading(text)


def _is_table(lines: list[Line]) -> bool:
    """Return whether at least half of `lines` are short, as in a table or an index."""
    if len(lines) < _MIN_TABLE_LINES:
        return False
    widths = [
        line.right - line.left
        for line, next_line in pairwise(lines)
        if abs(line.baseline - next_line.baseline) > line.font_size
    ]
    min_full_width = _MIN_FULL_ROW_WIDTH_RATIO * max(widths, default=0)
    short_line_count = sum(width < min_full_width for width in widths)
    return len(widths) >= _MIN_TABLE_LINES - 1 and short_line_count >= len(widths) / 2


def _classify_contents(groups: list[Group]) -> None:
    """Extend each table of contents in `groups` to its entries without dot leaders, such as chapters."""
    for group, next_group in pairwise([*groups, *groups[::-1]]):
        if (
            group.kind == "boilerplate"
            and next_group.kind != "code"
            and _PAGE_REFERENCE_PATTERN.search(next_group.lines[-1].text[-7:])
            and next_group.lines[-1].cells
        ):
            next_group.kind = "boilerplate"


def _classify_copyright_notices(groups: list[Group]) -> None:
    """Set the kind of the paragraphs of a copyright notice, which needs a year and a license phrase."""
    front_matter = takewhile(lambda group: group.lines[0].page_index < _MAX_FRONT_MATTER_PAGES, groups)
    for _, page_groups in groupby(front_matter, lambda group: group.lines[0].page_index):
        notice: list[Group] = []
        has_phrase = False
        for group in page_groups:
            # An article about copyright mentions it inside sentences, where a notice starts a line with it.
            texts = [line.text for line in group.lines]  # TeX's sign for "©" can split a line.
            is_copyright_line = any(
                _COPYRIGHT_PATTERN.match(" ".join(texts[index : index + 3])) for index in (0, 1)
            )
            if is_copyright_line or notice:
                phrase = _LICENSE_PHRASE_PATTERN.search(" ".join(texts).lower())
                has_phrase |= phrase is not None
                if is_copyright_line or phrase:
                    notice.append(group)
        for group in notice if has_phrase else ():
            group.kind = "boilerplate"
