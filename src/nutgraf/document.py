"""The `Document` type, which every file reader returns."""

import functools
from bisect import bisect_right
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, NamedTuple

from nutgraf.blocks import BLOCK_KINDS, Block, BlockKind, Timestamp, find_blocks, replace_line_ends
from nutgraf.errors import OptionError
from nutgraf.utils.strings import compute_join_offsets, mask_spans

# The kinds in a general summary. A query or an interest can also select the other kinds, except headings.
BODY_KINDS: frozenset[BlockKind] = frozenset(("prose", "list_item"))

_PARAGRAPH_SEPARATOR = "\n\n"
_get_start = attrgetter("start")


class Passage(NamedTuple):
    """A span of a document's text.

    Attributes:
        text: The slice `start:end` of `Document.text`.
        start: The offset of the first character.
        end: The offset after the last character.
    """

    text: str
    start: int
    end: int


class Part(NamedTuple):
    """One input of `merge`.

    Attributes:
        document: The original document.
        start: The offset of its text in the merged text.
    """

    document: Document
    start: int


class Location(NamedTuple):
    """The page, section and source at an offset of a document. An unknown field is None.

    Attributes:
        page: The 1-based page number.
        section: The text of the nearest preceding heading.
        source: In a merged document, the path or URL of the original document.
    """

    page: int | None = None
    section: str | None = None
    source: str | None = None


@dataclass(frozen=True)
class Document:
    """A text with its metadata, as a sequence of typed blocks.

    Attributes:
        text: The plain text of all blocks. In the result of a reader, a blank line separates them.
        title: The title, if there is one.
        source: The path or URL that the document was read from.
        headings: The headings, which are never selected for a summary. By default, those of `blocks`.
        pages: For a PDF, one passage per page.
        parts: For the result of `merge`, the original documents.
        blocks: The blocks, in order. By default they are recognized from the layout of `text`.
        timestamps: For a transcript, the start time of each cue or speaker turn.

    Raises:
        OptionError: If `blocks` are not consecutive slices of `text`, or have an unknown kind.
    """

    text: str
    title: str | None = None
    source: str | None = None
    headings: tuple[Passage, ...] = ()
    pages: tuple[Passage, ...] = ()
    parts: tuple[Part, ...] = ()
    blocks: tuple[Block, ...] = field(default=(), repr=False)
    timestamps: tuple[Timestamp, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise OptionError(f"the text of a Document must be a str, not {type(self.text).__name__}")
        if not self.blocks:
            heading_blocks = [Block(*heading, "heading") for heading in self.headings if heading.text]
            heading_spans = [(block.start, block.end) for block in heading_blocks]
            string = replace_line_ends(mask_spans(self.text, heading_spans, "\n"))
            blocks, timestamps = find_blocks(self.text, string)
            object.__setattr__(self, "blocks", tuple(sorted(blocks + heading_blocks, key=_get_start)))
            object.__setattr__(self, "timestamps", self.timestamps or tuple(timestamps))
        _validate_blocks(self.blocks, self.text)
        headings = [Passage(*block[:3]) for block in self.blocks if block.kind == "heading"]
        object.__setattr__(self, "headings", tuple(headings))

    def __getstate__(self) -> dict[str, object]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # without the caches

    @functools.cached_property
    def analysis_cache(self) -> dict[str | None, Any]:
        """The result of `analyze_text` for all blocks, by language, which further questions reuse."""
        return {}

    @functools.cached_property
    def paragraphs(self) -> tuple[Passage, ...]:
        """The prose paragraphs and list items, in document order."""
        return tuple([Passage(*block[:3]) for block in self.blocks if block.kind in BODY_KINDS])

    @property
    def prose(self) -> str:
        """`text` with a newline for every character outside `paragraphs`, which preserves offsets."""
        return self.extract_text(BODY_KINDS)

    @property
    def pages_without_text(self) -> tuple[int, ...]:
        """The 1-based numbers of the pages that are blank or only an image, such as a scan."""
        return tuple([number for number, page in enumerate(self.pages, 1) if not page.text.strip()])

    def extract_text(self, kinds: Collection[BlockKind]) -> str:
        """Return `text` with a newline for every character outside the blocks of `kinds`."""
        segments, offset = [], 0
        for block in self.blocks:
            if block.kind in kinds:
                gap = self.text[offset : block.start]
                segments += [gap if gap.isspace() else "\n" * len(gap), block.text]
                offset = block.end
        return "".join([*segments, "\n" * (len(self.text) - offset)])

    def get_seconds(self, offset: int) -> float | None:
        """Return the time in seconds at which the text at `offset` is spoken, or None if it is unknown."""
        if self.parts:
            document, start = self._get_part(offset)
            return document.get_seconds(offset - start)
        index = bisect_right(self.timestamps, offset, key=_get_start) - 1
        return self.timestamps[index].seconds if index >= 0 else None

    def locate(self, offset: int) -> Location:
        """Return the page, section and source of the character at `offset` in `text`."""
        if self.parts:
            document, start = self._get_part(offset)
            page, section, source = document.locate(offset - start)
            return Location(page, section, source or document.source)
        heading_index = bisect_right(self.headings, offset, key=_get_start) - 1
        page = bisect_right(self.pages, offset, key=_get_start) or None
        return Location(page, self.headings[heading_index].text if heading_index >= 0 else None)

    def _get_part(self, offset: int) -> Part:
        """Return the part of a merged document that contains `offset`."""
        return self.parts[bisect_right(self.parts, offset, key=_get_start) - 1]


def merge(documents: Iterable[Document | str]) -> Document:
    """Concatenate documents, to get one summary of all of them in which each sentence names its source.

    Args:
        documents: `Document` objects or texts.

    Returns:
        A document whose `parts` are the inputs, in order.

    Raises:
        OptionError: If `documents` is a single document or text, or an item has another type.
    """
    if isinstance(documents, str | Document):
        raise OptionError(f"documents must be a list of documents or texts, not a {type(documents).__name__}")
    originals = list(map(_convert_to_document, documents))
    texts = [document.text for document in originals]
    starts = compute_join_offsets(texts, _PARAGRAPH_SEPARATOR)[:-1]
    parts = tuple(map(Part, originals, starts, strict=True))
    blocks = [
        block._replace(start=part.start + block.start, end=part.start + block.end)
        for part in parts
        for block in part.document.blocks
    ]
    return Document(_PARAGRAPH_SEPARATOR.join(texts), parts=parts, blocks=tuple(blocks))


def _validate_blocks(blocks: tuple[Block, ...], text: str) -> None:
    """Raise `OptionError` unless `blocks` are slices of `text` in ascending order, with known kinds."""
    offset = 0
    for block_text, start, end, kind, _, _ in blocks:
        if kind not in BLOCK_KINDS:
            raise OptionError(f"unknown block kind {kind!r}: choose from {', '.join(BLOCK_KINDS)}")
        if not (offset <= start == end - len(block_text) and text[start:end] == block_text):
            raise OptionError(
                f"blocks must be slices of text in ascending order, but the block at {start}:{end} is not"
            )
        offset = end


def _convert_to_document(item: object) -> Document:
    """Return `item` as a `Document`, or raise `OptionError` if it is neither a document nor a string."""
    if not isinstance(item, str | Document):
        raise OptionError(f"each item of documents must be a Document or a str, not {type(item).__name__}")
    return Document(item) if isinstance(item, str) else item
