"""Convert the lines of a PDF to typed blocks, rejoining the sentences that other blocks interrupt."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress, pairwise, starmap
from typing import cast

from nutgraf.blocks import BlockKind
from nutgraf.readers.blocks import TextBlock, has_terminator
from nutgraf.readers.pdf.classification import SENTENCE_END_PATTERN, Group, classify_groups
from nutgraf.readers.pdf.joining import LineJoiner
from nutgraf.readers.pdf.lines import LINE_END_HYPHEN, Line
from nutgraf.readers.pdf.paragraphs import (
    BULLET_PATTERN,
    MAX_SUPERSCRIPT_SHIFT_EMS,
    estimate_body_style,
    group_lines,
    has_different_font_size,
    separate_footnotes,
)
from nutgraf.readers.tables import FIELD_SEPARATOR, format_field, is_numeric_column

_MIN_BLANK_LINE_EMS = 2  # between two baselines of code
_MAX_CODE_CHARACTER_EMS = 0.6
_MAX_INDENT_CHARS = 80

_FOOTNOTE_NUMBER_PATTERN = re.compile(r"^\d++(?=[A-Z][a-z])")
_ITEM_NUMBER_PATTERN = re.compile(r"\(?(\d{1,2})[.)] ")


def build_blocks(lines: list[Line]) -> list[TextBlock]:
    """Return the blocks of `lines`, which are in reading order and are modified in place."""
    if not lines:
        return []
    body_style = estimate_body_style(lines)
    body_lines, footnotes = separate_footnotes(lines, body_style)
    for first_line, *_ in footnotes:
        first_line.text = _FOOTNOTE_NUMBER_PATTERN.sub(r"\g<0> ", first_line.text)
    groups = classify_groups(list(group_lines(body_lines, body_style)), body_style)
    groups = _merge_groups(_insert_footnotes(groups, footnotes))
    _classify_list_items([group for group in groups if group.kind == "prose"])
    joiner = LineJoiner(lines)
    blocks = []
    for group in groups:
        if group.kind == "code":
            blocks.append(_build_block(group.lines, _format_code_lines(group.lines), "code"))
        elif group.kind == "table_row":
            blocks += _build_rows(group.lines, joiner)
        else:
            # A remaining fragment or formula labels a figure, a definition or an equation.
            kind = "caption" if group.kind in ("fragment", "formula") else cast(BlockKind, group.kind)
            blocks.append(_build_block(group.lines, _join_lines(group.lines, joiner), kind))
    return blocks


def _insert_footnotes(groups: list[Group], footnotes: list[list[Line]]) -> Iterator[Group]:
    """Yield `groups` and `footnotes` by page. A group that crosses the end of a footnote's page is split."""
    pending_footnotes = deque(footnotes)
    for group in groups:
        lines, start_index = group.lines, 0
        if pending_footnotes and pending_footnotes[0][0].page_index < lines[-1].page_index:
            for index, line in enumerate(lines):
                while pending_footnotes and pending_footnotes[0][0].page_index < line.page_index:
                    if start_index < index:
                        yield Group(lines[start_index:index], group.kind)
                    start_index = index
                    yield Group(pending_footnotes.popleft(), "footnote")
        yield Group(lines[start_index:], group.kind) if start_index else group
    yield from (Group(footnote, "footnote") for footnote in pending_footnotes)


def _merge_groups(groups: Iterator[Group]) -> list[Group]:
    """Return `groups` with each table as one group, and with interrupted sentences rejoined."""
    merged_groups: list[Group] = []
    open_index: int | None = None  # of the paragraph that a later group may continue
    previous_kind = None
    for group in groups:
        if open_index is not None and _is_continuation(merged_groups[open_index], group, previous_kind):
            paragraph, *interruptions = merged_groups[open_index:]
            merged_groups[open_index:], index = _reorder_interruptions(paragraph, interruptions, group)
            open_index += index
        elif group.kind == previous_kind == "table_row":
            merged_groups[-1].lines += group.lines
        else:
            merged_groups.append(group)
            if group.kind == "prose":
                open_index = len(merged_groups) - 1
            elif group.kind in ("heading", "code"):  # Code is part of its sentence, so no join is valid.
                open_index = None
        previous_kind = group.kind if merged_groups[-1].kind != "prose" or group.kind != "table_row" else None
    return merged_groups


def _is_continuation(paragraph: Group, group: Group, previous_kind: str | None) -> bool:
    """Return whether `group`, after one of `previous_kind`, continues the last sentence of `paragraph`."""
    last_line, line = paragraph.lines[-1], group.lines[0]
    if group.kind not in ("prose", "fragment", "formula") or line.page_index > last_line.page_index + 1:
        return False
    if has_terminator(last_line.text):
        return False
    if group.kind == "formula" or (previous_kind == "formula" and group.kind == "fragment"):
        return previous_kind in ("prose", "formula") or (
            previous_kind == "fragment" and line.page_index == last_line.page_index
        )
    if last_line.text[-1] in ":;" or (
        has_different_font_size(last_line, line) and previous_kind != "formula"
    ):
        return False
    is_after_footnote = (
        previous_kind == "footnote" and group.kind == "prose" and not BULLET_PATTERN.match(line.text)
    )
    return line.text[0].islower() or is_after_footnote or last_line.text[-1] in "=+−"


def _reorder_interruptions(
    paragraph: Group, interruptions: list[Group], continuation: Group
) -> tuple[list[Group], int]:
    """Append `continuation` to `paragraph`, and move the `interruptions` between them so that pages ascend.

    Returns:
        The groups, and the index of the one that ends with `continuation`.
    """
    page_index = continuation.lines[0].page_index
    earlier_groups = [group for group in interruptions if group.lines[0].page_index < page_index]
    later_groups = interruptions[len(earlier_groups) :]
    if earlier_groups and (split := _split_last_sentence(paragraph.lines)):
        earlier_groups.insert(0, Group(split[0], "prose"))
        paragraph.lines = split[1]
    paragraph.lines += continuation.lines
    return [*earlier_groups, paragraph, *later_groups], len(earlier_groups)


def _split_last_sentence(lines: list[Line]) -> tuple[list[Line], list[Line]] | None:
    """Split `lines` that cross a page before their last sentence, if that starts on their last page."""
    if lines[0].page_index == lines[-1].page_index:
        return None
    for index in range(len(lines) - 1, 0, -1):
        line = lines[index]
        if line.page_index != lines[-1].page_index:
            break
        for match in reversed(list(SENTENCE_END_PATTERN.finditer(line.text))):
            head, tail = line.text[: match.end()], line.text[match.end() :].lstrip()
            tail_lines = [replace(line, text=tail), *lines[index + 1 :]] if tail else lines[index + 1 :]
            if tail_lines and tail_lines[0].text[0].isalpha() and not tail_lines[0].text[0].islower():
                return [*lines[:index], replace(line, text=head)], tail_lines
    return None


def _classify_list_items(paragraphs: list[Group]) -> None:
    """Set the kind of the `paragraphs` that start with a bullet or an item number, and remove that."""
    markers = [
        (group, match) for group in paragraphs if (match := _ITEM_NUMBER_PATTERN.match(group.lines[0].text))
    ]
    numbers = [int(match[1]) for _, match in markers]
    # A number that is not in sequence with an adjacent one may be a date or a rank.
    markers = [
        marker
        for index, marker in enumerate(markers)
        if any(abs(number - numbers[index]) == 1 for number in numbers[max(index - 1, 0) : index + 2])
    ]
    markers += [
        (group, match) for group in paragraphs if (match := BULLET_PATTERN.match(group.lines[0].text))
    ]
    for group, marker in markers:
        group.kind = "list_item"
        group.lines[0].text = marker.string[marker.end() :] or marker.string


def _join_lines(lines: list[Line], joiner: LineJoiner) -> list[str]:
    """Return the text of each of the wrapped `lines`, with its separator according to `joiner`."""
    return [*starmap(joiner.append_separator, pairwise(lines)), lines[-1].text.replace(LINE_END_HYPHEN, "-")]


def _format_code_lines(lines: list[Line]) -> list[str]:
    """Return the text of each of `lines` with its indentation and the line breaks that follow it."""
    min_left = min([line.left for line in lines])
    longest_line = max(lines, key=lambda line: len(line.text))
    character_width = (longest_line.right - longest_line.left) / len(longest_line.text)
    character_width = max(min(character_width, _MAX_CODE_CHARACTER_EMS * longest_line.font_size), 1)
    texts = []
    separator = "\n"
    for line, next_line in pairwise([*lines, lines[-1]]):
        indent = (
            min(round((line.left - min_left) / character_width), _MAX_INDENT_CHARS)
            if "\n" in separator
            else 0
        )
        spacing_ems = (line.baseline - next_line.baseline) / line.font_size
        if line.page_index == next_line.page_index and abs(spacing_ems) < MAX_SUPERSCRIPT_SHIFT_EMS:
            separator = " " if next_line.left - line.right > character_width / 2 else ""
        else:
            separator = "\n\n" if spacing_ems > _MIN_BLANK_LINE_EMS else "\n"
        texts.append(" " * indent + line.text.replace(LINE_END_HYPHEN, "-") + separator)
    texts[-1] = texts[-1].rstrip()
    return texts


def _build_rows(lines: list[Line], joiner: LineJoiner) -> list[TextBlock]:
    """Return the rows of the table `lines`. A line that starts in a later column continues its row."""
    rows: list[list[Line]] = []
    for line in lines:
        is_indented = rows and line.left > rows[-1][0].left + 2 * line.font_size
        if not (
            is_indented
            and rows[-1][0].page_index == line.page_index
            and len(line.cells) < max(len(rows[-1][0].cells), 2)
        ):
            rows.append([])
        rows[-1].append(line)
    names = _find_column_names(rows)
    has_names = [len(row[0].cells) == len(names) > 0 and row[0].cells != names for row in rows]
    for line in lines:
        if line.cells:
            is_pair = len(line.cells) == 2 and not names
            line.text = format_field(*line.cells) if is_pair else FIELD_SEPARATOR.join(line.cells)
    for row in compress(rows, has_names):
        row[0].text = FIELD_SEPARATOR.join(map(format_field, names, row[0].cells, strict=True))
    blocks = [_build_block(row, _join_lines(row, joiner), "table_row") for row in rows]
    if names and len(rows[0]) == 1 and all(has_names[1:]):
        return blocks[1:]
    blocks[0].is_header = bool(names)  # It is selected with the rows whose cells do not match the columns.
    return blocks


def _find_column_names(rows: list[list[Line]]) -> tuple[str, ...]:
    """Return the cells of the first of `rows` if they name the columns."""
    header = rows[0][0]
    if len(rows) < 2 or not (header.cells and header.text[0].isalpha()):
        return ()
    values = [row[0].cells[-1] for row in rows[1:] if row[0].cells]
    is_header = header.is_bold or len(header.cells) > 2 or is_numeric_column(header.cells[-1], values)
    return header.cells if is_header else ()


def _build_block(lines: list[Line], texts: list[str], kind: BlockKind) -> TextBlock:
    """Return the block of `kind` that consists of `texts`, one for each of `lines`, with its page offsets."""
    page_offsets = [(lines[0].page_index, 0)]
    if lines[-1].page_index != lines[0].page_index:
        offset = 0
        for line, text in zip(lines, texts, strict=True):
            if line.page_index != page_offsets[-1][0]:
                page_offsets.append((line.page_index, offset))
            offset += len(text)
    return TextBlock("".join(texts), kind, tuple(page_offsets))
