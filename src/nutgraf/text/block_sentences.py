"""The sentences of typed blocks. A table row is one sentence, and code is split only between lines."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from nutgraf.blocks import Block
from nutgraf.document import Document
from nutgraf.text.sentences import split_sentences

# A longer row or line of code is split like prose, so that a part of it fits a budget.
_MAX_UNIT_CHARS = 600
_LINE = r"\S(?:.*\S)?"


def join_paragraphs(document: Document) -> Document:
    """Return the text of `document` with one block for each run of prose paragraphs, which is faster."""
    blocks = list(_merge_paragraphs(document.text, document.blocks))
    return document if len(blocks) == len(document.blocks) else Document(document.text, blocks=tuple(blocks))


def split_blocks(string: str, blocks: list[Block], language: str) -> list[int]:
    """Split `string`, which has only whitespace outside `blocks`, as `split_sentences` does."""
    spans = []
    for block in _merge_paragraphs(string, blocks):
        is_unit = block.kind in ("code", "table_row")
        for start, end in _group_lines(string, block) if is_unit else [(block.start, block.end)]:
            if is_unit and end - start <= _MAX_UNIT_CHARS:
                spans += [start, end]
            else:
                spans += [start + offset for offset in split_sentences(string[start:end], language)]
    return spans


def _merge_paragraphs(string: str, blocks: Sequence[Block]) -> Iterator[Block]:
    """Yield `blocks`, with each run of one speaker's adjacent prose paragraphs as one."""
    first_block = None
    for block, next_block in zip_longest(blocks, blocks[1:]):
        if next_block and block.kind == "prose" == next_block.kind and block.speaker == next_block.speaker:
            gap = string[block.end : next_block.start]
            if gap.isspace() and gap.count("\n") > 1:
                first_block = first_block or block
                continue
        if first_block:
            block = block._replace(text=string[first_block.start : block.end], start=first_block.start)
        first_block = None
        yield block


def _group_lines(string: str, block: Block) -> Iterator[tuple[int, int]]:
    """Yield runs of the lines of `block` of up to `_MAX_UNIT_CHARS`, preferably ending at a blank line."""
    start = end = 0
    is_long = block.end - block.start > _MAX_UNIT_CHARS
    for line in re.compile(_LINE).finditer(string, block.start, block.end):
        follows_blank_line = is_long and end and string.count("\n", end, line.start()) > 1
        if end and line.end() - start > (_MAX_UNIT_CHARS // 2 if follows_blank_line else _MAX_UNIT_CHARS):
            yield start, end
            end = 0
        start, end = start if end else line.start(), line.end()
    if end:
        yield start, end
