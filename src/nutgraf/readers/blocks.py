"""Classify the paragraphs and headings that the readers extract, and assemble them into a `Document`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from nutgraf import limits
from nutgraf.blocks import Block, BlockKind, Timestamp
from nutgraf.document import BODY_KINDS, Document, Passage
from nutgraf.utils.strings import compute_join_offsets, normalize_line_ends

CAPTION_PATTERN = re.compile(
    r"(?:Fig(?:ure|\.)|Table|Abbildung|Tabelle|Tableau) ?[\dIVX]+(?:\.\d+)*+(?:[.:] | [A-Z–—-])"
    r"|[表図图] ?\d+(?:[.-]\d+)*+[.:：]? [^。]*+$"
)
MAX_HEADING_CHARS = 249  # A longer one is a paragraph in a heading's style.

_BLOCK_SEPARATOR = "\n\n"
_MAX_TOC_HEADING_CHARS = 24
_MAX_REFERENCES_HEADING_CHARS = 44
_TERMINATOR_SEARCH_CHARS = 12  # at the end of a text
_PROSE_SAMPLE_CHARS = 400
_MIN_PROSE_WORDS = 4
_MIN_UNTERMINATED_PROSE_WORDS = 12
_MIN_CJK_PROSE_CHARS = 9
_MIN_CITATION_FIELDS = 3
_MAX_WORDS_PER_CITATION_FIELD = 5
_MAX_CITATION_LOWERCASE_FRACTION = 0.6
_MIN_PREFORMATTED_FRACTION = 0.8

_SENTENCE_END_PATTERN = re.compile(r"""[.!?…。！？।؟]["'”’»«」』)\]]*+(?:\[\d+\])*+$""")
# Control characters, zero-width characters and ANSI colour codes.
_INVISIBLE_PATTERN = re.compile(r"[\0-\x08\x0e-\x1b\xad\u200b\u2060\ufeff](?:(?<=\x1b)\[[\d;]*m)?")
_CJK_CHARACTER_REGEX = "[\u3001-\u9fff\uff01-\uff5e]"
_CJK_LINE_BREAK_PATTERN = re.compile(rf"\n(?<={_CJK_CHARACTER_REGEX}\n)[ \t]*+(?={_CJK_CHARACTER_REGEX})")
_SUPERSCRIPT_TABLE = str.maketrans("0123456789-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻")
_TOC_HEADING_PATTERN = re.compile(
    r"(?i)(?:table of )?contents|list of (?:figures|tables)|inhalt|(?:inhalt|tabellen|abbildung)s?verzeichnis"
    r"|table des matières|sommaire|目次|目录"
)
_REFERENCES_HEADING_PATTERN = re.compile(
    r"(?:(?:appendix |chapter )?[\dIVXA-Z][\d.IVX]*[.:]? )?"
    r"(?:(?:notes and |selected |normative |informative )?(?:references|bibliography)(?: and notes)?"
    r"|(?:works|literature) cited|sources|further reading|external links|(?:end|foot)?notes"
    r"|literatur(?:verzeichnis)?"
    r"|einzelnachweise|quellen|r[eé]f[eé]rences|bibliographie|referencias|refer[eê]ncias|bibliograf[ií]a"
    r"|(?:список )?литератур[аы]|参考文献):?",
    re.IGNORECASE,
)
_CITATION_PATTERN = re.compile(
    r"\bdoi[:.]|\bISBN\b|\barXiv:|^\[[\w+.-]+\]|\bpp\. ?\d"
    r"|^(?:\d+\. )?(?:[^\W\d][\w'’-]*+ ){0,2}[^\W\d][\w'’-]*+,? (?:[A-ZА-Я]\.[ -]?)++(?:[,(&]|and |et al)"
)
_YEAR_OR_URL_PATTERN = re.compile(r"\b(?:1[6-9]|20)\d\d[a-z]?(?:[.,;:)]|$)|https?:")
_FIELD_SEPARATOR_PATTERN = re.compile(r"[.,:;)”\"](?: |$)|[。，．：]| \(|https?:")
_BULLET_CHARACTERS = "•◦▪‣●■·\uf0b7\uf0a7"


@dataclass(slots=True)
class TextBlock:
    """A block as a reader extracts it, before it has offsets in a document.

    Attributes:
        text: The text. Its whitespace is normalized, except in code. A table row includes its column names.
        kind: The kind that the structure of the format indicates.
        page_offsets: For each PDF page that the block spans, the page index and the offset in `text`
            at which that page starts.
        speaker: In a transcript, the name of the speaker.
        timestamps: In a transcript, the start time of each cue, with offsets in `text`.
        is_header: Whether it is a table row with the column names of the rows that follow it.
    """

    text: str
    kind: BlockKind = "prose"
    page_offsets: tuple[tuple[int, int], ...] = ()
    speaker: str | None = None
    timestamps: tuple[Timestamp, ...] = ()
    is_header: bool = False

    @property
    def is_heading(self) -> bool:
        """Whether the block is a heading."""
        return self.kind == "heading"


def assemble_document(blocks: Iterable[TextBlock], title: str | None = None, page_count: int = 0) -> Document:
    """Join `blocks` with blank lines, after classifying tables of contents, captions and reference lists.

    Args:
        blocks: The blocks, in reading order.
        title: The title. The default is the first block after any boilerplate, if that is a heading.
        page_count: The page count of a PDF, or 0 for a format without pages.

    Returns:
        The document, with the offsets of its blocks and pages.

    Raises:
        InputError: If the text is over the character limit.
    """
    text_blocks = _collect_blocks(blocks)
    _classify_contents_and_captions(text_blocks)
    _classify_reference_lists(text_blocks)
    block_texts = [block.text for block in text_blocks]
    text = _BLOCK_SEPARATOR.join(block_texts)

    located_blocks = []
    timestamps = []
    page_starts: list[int] = []  # A page without text starts where the next page does.
    for block, start in zip(text_blocks, compute_join_offsets(block_texts, _BLOCK_SEPARATOR), strict=False):
        end = start + len(block.text)
        located_blocks.append(Block(block.text, start, end, block.kind, block.speaker, block.is_header))
        for offset, seconds in block.timestamps:
            timestamps.append(Timestamp(start + offset, seconds))
        for page_index, offset in block.page_offsets:
            page_starts += [start + offset] * (page_index + 1 - len(page_starts))
    page_starts += [len(text)] * (page_count + 1 - len(page_starts))
    pages = [Passage(text[start:end], start, end) for start, end in pairwise(page_starts)]

    first_block = next((block for block in text_blocks if block.kind != "boilerplate"), None)
    if not title and first_block and first_block.is_heading:
        title = first_block.text
    return Document(
        text, title or None, pages=tuple(pages), blocks=tuple(located_blocks), timestamps=tuple(timestamps)
    )


def build_text_block(text: str, kind: BlockKind) -> TextBlock:
    """Return a block of `kind` for the raw `text`. Code keeps its layout, and a typed bullet starts an item.

    Raises:
        InputError: If `text` is over the character limit.
    """
    if kind == "code":
        text = _INVISIBLE_PATTERN.sub("", normalize_line_ends(text)).replace("\xa0", " ").rstrip()
        indent_end = len(text) - len(text.lstrip())
        return TextBlock(text[text.rfind("\n", 0, indent_end) + 1 :], kind)
    text = normalize_whitespace(text)
    if text[1:2] == " " and text[0] in _BULLET_CHARACTERS and kind in BODY_KINDS:
        return TextBlock(text[2:], "list_item")
    return TextBlock(text, kind)


def parse_preformatted_prose(blocks: list[TextBlock]) -> list[TextBlock]:
    """Return `blocks`, with the code parsed as plain text if they are a text file in a monospaced font."""
    code_length = sum([len(block.text) for block in blocks if block.kind == "code"])
    if code_length <= _MIN_PREFORMATTED_FRACTION * sum([len(block.text) for block in blocks]):
        return blocks
    parsed_blocks = []
    prose_length = 0
    for block in blocks:
        if block.kind != "code":
            parsed_blocks.append(block)
            continue
        for plain_block in Document(block.text).blocks:
            parsed_blocks.append(build_text_block(plain_block.text, plain_block.kind))
            if has_terminator(plain_block.text) and is_prose(plain_block.text):
                prose_length += len(plain_block.text)
    return parsed_blocks if 3 * prose_length > code_length else blocks


def normalize_whitespace(text: str) -> str:
    """Return `text` stripped, with single spaces and without invisible characters.

    A line break between Chinese or Japanese characters is removed, because those scripts wrap anywhere.

    Raises:
        InputError: If `text` is over the character limit.
    """
    limits.check_character_count(len(text))  # `split` needs over ten times the memory of `text`.
    if "\n" in text:
        text = (text if text.isascii() else _CJK_LINE_BREAK_PATTERN.sub("", text)).replace("\n", " ")
    if not text.isprintable():  # U+0020 is the only printable whitespace character.
        return " ".join(_INVISIBLE_PATTERN.sub("", text).split())
    return " ".join(text.split()) if "  " in text else text.strip()


def get_line_separator(text: str, next_text: str) -> str:
    """Return the separator of two wrapped lines: "" between Chinese or Japanese characters, else a space."""
    return " " if text[-1].isascii() else normalize_whitespace(f"{text[-1]}\n{next_text[0]}")[1:-1]


def convert_to_superscript(text: str) -> str:
    """Return `text` in superscript digits if it is an integer, so that 10⁶ does not become 106."""
    return text.translate(_SUPERSCRIPT_TABLE) if text.strip().lstrip("-−").isdecimal() else text


def has_terminator(text: str) -> bool:
    """Return whether `text` ends in a sentence terminator, ignoring closing quotes and citation marks."""
    return (
        not text[-1:].isalnum() and _SENTENCE_END_PATTERN.search(text[-_TERMINATOR_SEARCH_CHARS:]) is not None
    )


def is_prose(text: str) -> bool:
    """Return whether `text`, such as the content of a table cell, is prose rather than data or a label."""
    words = text[:_PROSE_SAMPLE_CHARS].split()
    if len(words) < _MIN_PROSE_WORDS:
        return len(text) >= _MIN_CJK_PROSE_CHARS and text[-1] in "。！？"
    if 2 * sum(word[0].isalpha() for word in words) <= len(words):
        return False
    return len(words) >= _MIN_UNTERMINATED_PROSE_WORDS or has_terminator(text)


def is_references_heading(text: str) -> bool:
    """Return whether `text` is a standard heading of a reference list, such as "Bibliography"."""
    return (
        len(text) <= _MAX_REFERENCES_HEADING_CHARS and _REFERENCES_HEADING_PATTERN.fullmatch(text) is not None
    )


def _collect_blocks(blocks: Iterable[TextBlock]) -> list[TextBlock]:
    """Return the non-empty `blocks`, raising `InputError` as soon as they are over the character limit."""
    collected_blocks = []
    character_count = 0
    for block in blocks:
        character_count += len(block.text)
        limits.check_character_count(character_count)
        if block.text:
            collected_blocks.append(block)
    return collected_blocks


def _classify_contents_and_captions(blocks: list[TextBlock]) -> None:
    """Set the kind of the `blocks` that are captions or part of a table of contents."""
    heading_indices = {block.text: index for index, block in enumerate(blocks) if block.kind == "heading"}
    toc_heading = None
    for index, block in enumerate(blocks):
        text = block.text
        if block.kind in ("code", "quoted"):
            toc_heading = None
        elif len(text) <= _MAX_TOC_HEADING_CHARS and _TOC_HEADING_PATTERN.fullmatch(text):
            toc_heading = block
        elif toc_heading and (
            block.kind == "boilerplate"
            or heading_indices.get(text, 0) > index
            or not text.rpartition(" ")[2].strip("ivx0123456789")  # a page number
        ):
            toc_heading.kind = block.kind = "boilerplate"
        else:
            toc_heading = None
            if block.kind in ("prose", "heading") and CAPTION_PATTERN.match(text):
                block.kind = "caption"


def _classify_reference_lists(blocks: list[TextBlock]) -> None:
    """Set the kind of the citations under a heading such as "References"."""
    sections: list[list[TextBlock]] = []
    is_in_section = False
    for block in blocks:
        if block.kind in ("heading", "prose") and is_references_heading(block.text):
            sections.append([])
            is_in_section = True
        elif block.kind == "heading":
            is_in_section = False
        if is_in_section:
            sections[-1].append(block)
    for heading, *entries in sections:
        # The heading is not sufficient: minutes have "Notes", and a programming manual has "References".
        if citations := _find_citations([entry for entry in entries if entry.kind in BODY_KINDS]):
            heading.kind = "heading"
            for citation in citations:
                citation.kind = "reference"


def _find_citations(entries: list[TextBlock]) -> list[TextBlock]:
    """Return the citations among `entries`, with any fragments between them, if they are the majority."""
    flags = [_is_citation(entry.text) for entry in entries]
    while flags and not flags[-1]:
        flags.pop()
    if 2 * sum(flags) < len(flags):
        return []
    return [
        entry
        for entry, is_citation in zip(entries, flags, strict=False)
        if is_citation or _YEAR_OR_URL_PATTERN.search(entry.text) or not is_prose(entry.text)
    ]


def _is_citation(text: str) -> bool:
    """Return whether `text` has an identifier or an author list, or is a dated sequence of short fields."""
    sample = text[:_PROSE_SAMPLE_CHARS]
    if _CITATION_PATTERN.search(sample):
        return True
    if not _YEAR_OR_URL_PATTERN.search(text):
        return False
    words = sample.split()
    field_count = len(_FIELD_SEPARATOR_PATTERN.findall(sample))
    if field_count < _MIN_CITATION_FIELDS:
        return "http" in sample and not has_terminator(text)
    lowercase_count = sum([word[0].islower() for word in words])
    has_short_fields = len(words) <= _MAX_WORDS_PER_CITATION_FIELD * field_count
    return has_short_fields and lowercase_count <= _MAX_CITATION_LOWERCASE_FRACTION * len(words)
