"""Group the lines of a PDF into paragraphs, by their fonts and positions.

Horizontal and vertical distances are in points, or in ems: multiples of the font size.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

from nutgraf.readers.blocks import CAPTION_PATTERN, has_terminator, is_references_heading
from nutgraf.readers.pdf.lines import LINE_END_HYPHEN, Line

FONT_SIZE_TOLERANCE = 0.07  # the relative difference within which two sizes are equal
MIN_WRAPPED_WIDTH_RATIO = 0.7  # of a wrapped line to the full width
MAX_SUPERSCRIPT_SHIFT_EMS = 0.6

_STYLE_SAMPLE_LINES = 1000
_CODE_WEIGHT_DIVISOR = 4  # when choosing the body font
_DEFAULT_LINE_SPACING_EMS = 1.3
_MIN_COLUMN_JUMP_EMS = 3  # upwards, from the bottom of one column to the top of the next
_MAX_LINE_SPACING_RATIO = 1.25  # within a paragraph, relative to the body text
_MAX_CONTINUED_FONT_RATIO = 1.2  # of a line that a lowercase line continues
_MIN_COLUMN_END_WIDTH_RATIO = 0.6  # of the last line of a column to the line that continues it
_MIN_FOOTNOTE_GAP_EMS = 2
_MAX_WORD_CHARS = 20
_FOOTNOTE_MARKERS = "0123456789¹²³⁴⁵⁶⁷⁸⁹*†‡∗"

BULLET_PATTERN = re.compile(r"[•◦▪‣●■∙·] ?|[-–*] ")
ITEM_LABEL_PATTERN = re.compile(r"(?:\(?\d{1,2}[.)]|\([a-z]\)|\[\d+\]) ")
DOT_LEADER_PATTERN = re.compile(r"\.(?: ?\.){4}|\.(?<= \.) \d+$")
_SECTION_NUMBER_PATTERN = re.compile(r"\d{1,2}(?:\.\d+)+\.? [^\W\da-z]")


@dataclass(frozen=True)
class BodyStyle:
    """The predominant text style of a document.

    Attributes:
        font_size: The font size in points.
        line_spacing: The distance between consecutive baselines, in ems.
        line_width: The width of a full line in points.
        is_bold: Whether the font is bold.
        is_code: Whether the font is monospaced.
    """

    font_size: float
    line_spacing: float
    line_width: float
    is_bold: bool
    is_code: bool


def estimate_body_style(lines: list[Line]) -> BodyStyle:
    """Return the predominant style in a sample of `lines`, weighting long lines more."""
    stride = len(lines) // _STYLE_SAMPLE_LINES | 1  # An even stride would miss one of two alternating styles.
    sample = lines[::stride]
    font_weights: Counter[tuple[float, bool, bool]] = Counter()
    for line in sample:
        weight = len(line.text) ** 2 // (_CODE_WEIGHT_DIVISOR if line.is_code else 1)
        font_weights[line.font_size, line.is_bold, line.is_code] += weight
    font_size, is_bold, is_code = max(font_weights, key=font_weights.__getitem__)
    spacing_counts = Counter(
        round((previous_line.baseline - line.baseline) / font_size, 1)
        for previous_line, line in zip(sample, lines[1::stride], strict=False)
        if line.font_size == font_size and line.baseline < previous_line.baseline and line.text[0].islower()
    )
    line_spacing = max(spacing_counts, key=spacing_counts.__getitem__, default=_DEFAULT_LINE_SPACING_EMS)
    widths = sorted([line.right - line.left for line in sample if line.font_size == font_size])
    upper_quartile_width = widths[3 * len(widths) // 4]
    return BodyStyle(font_size, line_spacing, upper_quartile_width, is_bold, is_code)


def move_bottom_lines(page: list[Line]) -> list[Line]:
    """Return `page` with any lines that are drawn first but are below all others, as footnotes are, last."""
    for index, line in enumerate(page):
        if line.baseline > page[0].baseline + line.font_size:
            is_below = page[0].baseline < page[-1].baseline and all(
                other.baseline > page[0].baseline for other in page[index:]
            )
            return page[index:] + page[:index] if is_below else page
        if page[0].baseline > page[-1].baseline:
            break
    return page


def separate_footnotes(lines: list[Line], body_style: BodyStyle) -> tuple[list[Line], list[list[Line]]]:
    """Return the other `lines`, and the footnotes: lines in a small font below the body of their column."""
    min_body_font_size = body_style.font_size * (1 - FONT_SIZE_TOLERANCE)
    body_lines: list[Line] = []
    footnotes: list[list[Line]] = []
    candidates: list[Line] = []
    for line, next_line in zip_longest(lines, lines[1:]):
        if line.font_size >= min_body_font_size:
            if candidates:
                body_lines += candidates
                candidates = []
            body_lines.append(line)
            continue
        if candidates or (body_lines and _is_footnote_start(body_lines[-1], line)):
            candidates.append(line)
        else:
            body_lines.append(line)
        is_column_end = (
            next_line is None
            or next_line.page_index != line.page_index
            or next_line.baseline > line.baseline + _MIN_COLUMN_JUMP_EMS * body_style.font_size
        )
        if is_column_end:
            for index, candidate in enumerate(candidates):
                if not index or (
                    candidate.text[0] in _FOOTNOTE_MARKERS and has_terminator(candidates[index - 1].text)
                ):
                    footnotes.append([])
                footnotes[-1].append(candidate)
            candidates = []
    return body_lines, footnotes


def _is_footnote_start(previous_line: Line, line: Line) -> bool:
    """Return whether `line`, after `previous_line`, has a footnote marker or continues a footnote."""
    if previous_line.page_index != line.page_index or line.is_code or len(line.cells) > 2:
        return False
    if abs(previous_line.baseline - line.baseline) < MAX_SUPERSCRIPT_SHIFT_EMS * previous_line.font_size:
        return False
    is_smaller = line.font_size < previous_line.font_size * (1 - FONT_SIZE_TOLERANCE)
    is_separated = previous_line.baseline - line.baseline > _MIN_FOOTNOTE_GAP_EMS * line.font_size
    return (is_smaller and line.text[0].islower()) or (
        (is_smaller or is_separated) and line.text[0] in _FOOTNOTE_MARKERS
    )


def group_lines(lines: list[Line], body_style: BodyStyle) -> Iterator[list[Line]]:
    """Split `lines` at paragraph boundaries, and yield each group."""
    group: list[Line] = []
    right_margin = -math.inf  # of the current group in the current column
    for line in lines:
        if group and _is_paragraph_start(group, line, right_margin, body_style):
            yield group
            group = []
            right_margin = -math.inf
        elif group and line.baseline > group[-1].baseline + line.font_size:
            right_margin = -math.inf
        group.append(line)
        if line.right > right_margin:
            right_margin = line.right
    if group:
        yield group


def _is_paragraph_start(group: list[Line], line: Line, right_margin: float, body_style: BodyStyle) -> bool:
    """Return whether `line` is outside the paragraph `group`, which extends to `right_margin`."""
    previous_line = group[-1]
    larger_font_size = line.font_size if line.font_size > previous_line.font_size else previous_line.font_size
    spacing_ems = (previous_line.baseline - line.baseline) / larger_font_size
    is_same_column = previous_line.page_index == line.page_index and spacing_ems > -1
    # PDFium also starts a new line at a superscript.
    if is_same_column and (
        spacing_ems < MAX_SUPERSCRIPT_SHIFT_EMS
        or (previous_line.text[-1] == LINE_END_HYPHEN and not line.cells)
    ):
        return False
    is_adjacent = is_same_column and spacing_ems <= _MAX_LINE_SPACING_RATIO * body_style.line_spacing
    if (line.is_code or previous_line.is_code or group[0].is_code) and not body_style.is_code:
        if group[0].is_code:
            return not line.is_code
        # A path or a URL may fill a line of prose.
        return not (is_adjacent and _is_wrapped(previous_line, line, body_style))
    if line.is_code != previous_line.is_code:
        return True
    if "." in previous_line.text[-9:-1] and DOT_LEADER_PATTERN.search(previous_line.text):
        return True
    if (
        line.cells
        and not group[0].cells
        and (has_terminator(previous_line.text) or previous_line.text[-1] == ":")
    ):
        return True
    if (
        is_adjacent
        and line.text[0].islower()
        and not line.is_code
        and previous_line.font_size < _MAX_CONTINUED_FONT_RATIO * max(line.font_size, body_style.font_size)
    ):
        return False
    if has_different_font_size(previous_line, line) or previous_line.is_bold != line.is_bold:
        return True
    if is_same_column and not is_adjacent:
        return True
    if BULLET_PATTERN.match(line.text):
        # A wrapped line of prose may start with a dash or a minus sign.
        is_dash = line.text[0] in "-–" and not BULLET_PATTERN.match(group[0].text)
        return not (is_dash and _is_wrapped(previous_line, line, body_style))
    if is_references_heading(previous_line.text) or is_references_heading(line.text):
        return True
    if _SECTION_NUMBER_PATTERN.match(line.text) and _SECTION_NUMBER_PATTERN.match(previous_line.text):
        return True  # entries in a table of contents

    is_terminated = has_terminator(previous_line.text)
    if not is_same_column:
        return (
            is_terminated
            or bool(line.cells) != bool(previous_line.cells)
            or CAPTION_PATTERN.match(line.text) is not None
            or CAPTION_PATTERN.match(group[0].text) is not None
            or previous_line.right - previous_line.left
            < _MIN_COLUMN_END_WIDTH_RATIO * (line.right - line.left)
        )
    if ITEM_LABEL_PATTERN.match(line.text) and (is_terminated or previous_line.text[-1] in ":;"):
        return True
    right_margin = max(right_margin, line.right)
    return _has_space_for_next_word(previous_line, line, right_margin) and (
        is_terminated
        or previous_line.right - previous_line.left
        < MIN_WRAPPED_WIDTH_RATIO * (right_margin - previous_line.left)
    )


def _is_wrapped(previous_line: Line, line: Line, body_style: BodyStyle) -> bool:
    """Return whether `previous_line` is a long line whose sentence continues in `line`, not indented."""
    return (
        previous_line.right - previous_line.left > MIN_WRAPPED_WIDTH_RATIO * body_style.line_width
        and line.left < previous_line.left + 1
        and previous_line.text[-1] != ":"
        and not has_terminator(previous_line.text)
    )


def has_different_font_size(previous_line: Line, line: Line) -> bool:
    """Return whether the font sizes of `previous_line` and `line` differ by more than the tolerance."""
    return abs(previous_line.font_size - line.font_size) > FONT_SIZE_TOLERANCE * line.font_size


def _has_space_for_next_word(previous_line: Line, line: Line, right_margin: float) -> bool:
    """Return whether the first word of `line` fits after `previous_line`, two ems before `right_margin`."""
    word_length = min(len(line.text.partition(" ")[0]) + 1, _MAX_WORD_CHARS)
    word_width = (line.right - line.left) * word_length / len(line.text)
    return previous_line.right + word_width + 2 * line.font_size < right_margin
