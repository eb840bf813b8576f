"""Turn a plain or HTML part of a message into blocks, each with its role in the thread."""

import re
from bisect import bisect_right
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import Any

from nutgraf.blocks import find_blocks, replace_line_ends
from nutgraf.readers.blocks import TextBlock, normalize_whitespace
from nutgraf.readers.email.history import Envelope, Role, Segment, classify_segments
from nutgraf.utils.strings import compute_join_offsets, has_alphanumeric

type BodyBlock = tuple[TextBlock, Role]

_MIN_WRAPPED_LINE_CHARS = 60

_QUOTE_PREFIX_PATTERN = re.compile(r"(?:> ?)++")
# An mbox escape, a wrapped line that starts with "more than", or the first prompt of a Python session.
_FALSE_QUOTE_PATTERN = re.compile(r">From |>[ =]?[\d$€£]|>>> ")

# Noncharacters, which mark the structure of HTML mail through the extraction of its text.
_QUOTE_START, _QUOTE_END, _LINE_BREAK, _RULE, _SIGNATURE_START = "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4"
_QUOTE_MARK_PATTERN = re.compile(f"([{_QUOTE_START}{_QUOTE_END}])")
_LAYOUT_MARK_PATTERN = re.compile(f" ?([{_LINE_BREAK}{_RULE}{_SIGNATURE_START}]) ?")
_PLAIN_LAYOUT_BY_MARK = {_LINE_BREAK: "\n", _RULE: "_" * 10, _SIGNATURE_START: "-- "}
_QUOTE_CLASSES = frozenset(("gmail_quote", "protonmail_quote", "zmail_extra"))
_SIGNATURE_CLASSES = frozenset(("gmail_signature", "moz-signature"))
_BLANK_LINE_PATTERN = re.compile(r"\n\s*\n")
_BLOCK_SEPARATOR = "\n\n"


def parse_plain_body(text: str, envelope: Envelope) -> list[BodyBlock]:
    """Return the blocks of `text`, which has LF line ends and is in the message with `envelope`."""
    segments = _split_at_quote_marks(text.replace("\ufeff", ""))  # Apple Mail puts one before a quote.
    blocks: list[BodyBlock] = []
    for index, start, end, role in classify_segments(segments, envelope):
        span_text = segments[index].text[start:end]
        for block in find_blocks(span_text, replace_line_ends(span_text))[0]:
            if role != "boilerplate" or has_alphanumeric(block.text):
                blocks.append(
                    (
                        TextBlock(block.text, block.kind, speaker=block.speaker, is_header=block.is_header),
                        role,
                    )
                )
    return blocks


def parse_html_body(html: str, envelope: Envelope) -> list[BodyBlock]:
    """Return the blocks of `html`, which is in the message with `envelope`.

    Raises:
        InputError: If `html` is over a limit.
    """
    from nutgraf.readers.markup import extract_tree_blocks, parse_html  # lxml is slow to import.

    tree = parse_html(html)
    _mark_structure(tree)
    groups = _group_by_quote_depth(extract_tree_blocks(tree))
    segments = [
        Segment(_BLOCK_SEPARATOR.join(block.text for block in group), depth) for depth, group in groups
    ]
    offset_lists = [
        compute_join_offsets([block.text for block in group], _BLOCK_SEPARATOR) for _, group in groups
    ]
    blocks: list[BodyBlock] = []
    for index, start, end, role in classify_segments(segments, envelope):
        offsets = offset_lists[index]
        for block_index in range(bisect_right(offsets, start) - 1, bisect_right(offsets, end - 1)):
            block = groups[index][1][block_index]
            text = block.text[max(start - offsets[block_index], 0) : end - offsets[block_index]]
            paragraphs = (
                [text] if block.kind == "code" else map(normalize_whitespace, _BLANK_LINE_PATTERN.split(text))
            )
            blocks += [(replace(block, text=text), role) for text in paragraphs if has_alphanumeric(text)]
    return blocks


def _split_at_quote_marks(text: str) -> list[Segment]:
    """Split `text` where the number of ">" at the start of a line changes, and remove those marks."""
    if not text.startswith(">") and "\n>" not in text:
        return [Segment(text, 0)]
    lines = text.split("\n")
    depths_and_lines: list[tuple[int, str]] = []
    depth = 0
    for index, line in enumerate(lines):
        prefix = _QUOTE_PREFIX_PATTERN.match(line)
        if prefix and not depth and _FALSE_QUOTE_PATTERN.match(line):
            previous_line = lines[index - 1] if index else ""
            is_single_line = not "".join(lines[index + 1 : index + 2]).startswith(">")
            if line[1] == "F" and is_single_line:
                prefix, line = None, line[1:]
            elif line[1] == ">" or (is_single_line and previous_line[-1:].isalpha()):
                prefix = None
        # A client that wraps a long quoted line leaves its last words without a mark.
        is_wrapped = (
            depth
            and line[:1].islower()
            and len(lines[index - 1]) >= _MIN_WRAPPED_LINE_CHARS
            and lines[index - 1][0] == ">"
            and lines[index - 1].rstrip()[-1].isalpha()
            and "".join(lines[index + 1 : index + 2]).startswith(">")
        )
        depth = prefix[0].count(">") if prefix else depth if is_wrapped else 0
        depths_and_lines.append((depth, line[prefix.end() :] if prefix else line))
    return [
        Segment("\n".join(map(itemgetter(1), group)), depth)
        for depth, group in groupby(depths_and_lines, itemgetter(0))
    ]


def _mark_structure(tree: Any) -> None:
    """Insert the marks of quotes, line breaks, rules and signatures into the text of `tree`."""
    for element in list(tree.iter("br", "hr", "div", "blockquote", "pre")):
        if element.tag == "br":
            if element.getparent().tag != "pre":
                element.tail = _LINE_BREAK + (element.tail or "")
            continue
        classes, style = element.get("class", "").split(), element.get("style", "")
        is_quote = element.tag == "blockquote" and (
            element.get("type") == "cite" or not _QUOTE_CLASSES.isdisjoint(classes) or "border-left" in style
        )
        if is_quote or "yahoo_quoted" in classes:
            element.addprevious(_create_mark(tree, _QUOTE_START))
            end_mark = _create_mark(tree, _QUOTE_END)
            end_mark.tail, element.tail = element.tail, None
            element.addnext(end_mark)
        elif not _SIGNATURE_CLASSES.isdisjoint(classes):
            element.addprevious(_create_mark(tree, _SIGNATURE_START))
        elif element.tag == "hr" or "border-top" in style:  # Outlook draws one above a reply header.
            element.addprevious(_create_mark(tree, _RULE))


def _create_mark(tree: Any, mark: str) -> Any:
    """Return a new paragraph element of `tree` whose text is `mark`."""
    paragraph = tree.makeelement("p")
    paragraph.text = mark
    return paragraph


def _group_by_quote_depth(blocks: list[TextBlock]) -> list[tuple[int, list[TextBlock]]]:
    """Return the runs of marked `blocks` with their quote depths, and with the layout of plain text."""
    depths_and_blocks = []
    depth = 0
    for block in blocks:
        for text in _QUOTE_MARK_PATTERN.split(block.text):
            if text in (_QUOTE_START, _QUOTE_END):
                depth = depth + 1 if text == _QUOTE_START else max(depth - 1, 0)
            elif text := _LAYOUT_MARK_PATTERN.sub(lambda mark: _PLAIN_LAYOUT_BY_MARK[mark[1]], text).strip(
                "\n"
            ):
                # Some clients copy the quote marks of a plain message into HTML.
                segments = _split_at_quote_marks(text) if block.kind == "prose" else [Segment(text, 0)]
                depths_and_blocks += [
                    (depth + segment.depth, replace(block, text=segment.text)) for segment in segments
                ]
    return [
        (depth, [block for _, block in group]) for depth, group in groupby(depths_and_blocks, itemgetter(0))
    ]
