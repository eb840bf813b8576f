"""`TokenizedDocument`: a document as every scorer and the selection read it."""

import functools
import re
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple, TypeGuard

import numpy as np

from nutgraf.blocks import BLOCK_KINDS, Block, BlockKind, find_blocks, has_block_markup, replace_line_ends
from nutgraf.document import BODY_KINDS, Document, Passage
from nutgraf.errors import OptionError
from nutgraf.kernels.sentences import measure_sentences
from nutgraf.kernels.tokens import find_tokens, number_distinct_keys
from nutgraf.limits import check_character_count
from nutgraf.text.block_sentences import join_paragraphs, split_blocks
from nutgraf.text.language import UNSPACED_ALPHABETIC_LANGUAGES, detect_language, stem_words
from nutgraf.text.sentences import split_sentences
from nutgraf.text.tokenizer import Tokens
from nutgraf.utils.arrays import Bools, Ints
from nutgraf.utils.strings import compute_join_offsets

Source = str | Document | Sequence[str]

MAX_SHORT_DOCUMENT_TOKENS = 2500

_SELECTABLE_KINDS = frozenset(BLOCK_KINDS) - {"heading"}
_MAX_INDENT_CHARS = 200
_MIN_PASSAGE_CHARS = 300
_MIN_DOCUMENT_SENTENCES = 3
_get_start = attrgetter("start")
_BLANK_LINE = re.compile(r"\n\s*\n")
# For sections that no heading marks.
_MIN_SECTION_SENTENCES = 5
_MAX_SECTION_SENTENCES = 15

_MIN_RECENT_DOCUMENT_CHARS = 50_000
# The analyses of the most recent long `Document`, by its id, until it is garbage collected. Another user or
# focus reuses them. Keeping them for every document would take 30 times their memory.
_recent_analyses: dict[
    int, tuple[dict[tuple[str | None, bool], TokenizedDocument], weakref.ref[Document]]
] = {}


@dataclass
class TokenizedDocument:
    """A document split into sentences and tokens. Its `len` is the number of sentences.

    Attributes:
        string: The text, with each line end as LF.
        language: An ISO 639-1 code.
        char_classes: The class of each character, followed by one `SPACE`.
        tokens: All tokens of `string`.
        starts: The offset of each sentence, shape (n_sentences,).
        ends: The offset after each sentence.
        token_offsets: Sentence `i` has the tokens `token_offsets[i]:token_offsets[i + 1]`.
        lengths: The token count of each sentence, at least 1.
        char_counts: Each sentence's characters, with a run of whitespace counted as one.
        word_counts: Its whitespace-separated words.
        has_terminator: Whether it ends with a mark such as a period.
        part_starts: The offset of each merged document, if there are several.
        headings: The document's headings, which are blanked out in `string`.
        title: The document's title.
        blocks: The block of each sentence, or none if the document has only prose without speakers.
            Consecutive paragraphs of prose may be one block.
        parsed_document: For a string with lists, headings or other blocks, the `Document` made from it.
    """

    string: str
    language: str
    char_classes: Ints
    tokens: Tokens
    starts: Ints
    ends: Ints
    token_offsets: Ints
    lengths: Ints
    char_counts: Ints
    word_counts: Ints
    has_terminator: Bools
    part_starts: Sequence[int] = ()
    headings: Sequence[Passage] = ()
    title: str | None = None
    blocks: Sequence[Block] = ()
    parsed_document: Document | None = None

    def __len__(self) -> int:
        return len(self.starts)

    def map_blocks(self, function: Callable[[Block], bool]) -> Bools:
        """Return the result of `function` for the block of each sentence, with one call a block."""
        blocks, block_indices = self._distinct_blocks
        return np.fromiter(map(function, blocks), np.bool_, len(blocks)).take(block_indices)

    @functools.cached_property
    def _distinct_blocks(self) -> tuple[list[Block], Ints]:
        """The distinct `blocks`, and the index among those of each sentence's."""
        starts = np.fromiter(map(_get_start, self.blocks), np.uint32, len(self.blocks))
        block_indices, first_indices = number_distinct_keys(starts)
        return list(map(self.blocks.__getitem__, first_indices.tolist())), block_indices

    @property
    def is_long(self) -> bool:
        """Whether this is a long document, such as a report or a book, and not an article."""
        return len(self.tokens.hashes) > MAX_SHORT_DOCUMENT_TOKENS

    @property
    def has_letter_tokens(self) -> bool:
        """Whether each token is one letter, as in Thai."""
        return self.language in UNSPACED_ALPHABETIC_LANGUAGES

    @property
    def is_transcript(self) -> bool:
        """Whether this is a conversation, whose sentences have speakers."""
        return bool(self.blocks and self.blocks[len(self.blocks) // 2].speaker)

    @property
    def document_spans(self) -> list[tuple[int, int]]:
        """The start and stop index of each merged document's sentences. A run of very short ones is one."""
        sentence_count = len(self.starts)
        if not self.part_starts:
            return [(0, sentence_count)]
        bounds = {0, sentence_count}
        for start, stop in pairwise([*self.starts.searchsorted(self.part_starts).tolist(), sentence_count]):
            if stop - start >= _MIN_DOCUMENT_SENTENCES:
                bounds |= {start, stop}
        return list(pairwise(sorted(bounds)))

    def get_kind(self, index: int) -> BlockKind:
        """Return the kind of the block of the sentence at `index`."""
        return self.blocks[index].kind if self.blocks else "prose"

    def get_sentence(self, index: int, end: int | None = None) -> str:
        """Return the sentence at `index`, or its part before the offset `end`.

        Each run of whitespace becomes one space, except in code that is not truncated.
        """
        sentence = self.string[self.starts.item(index) : self.ends.item(index) if end is None else end]
        if self.blocks and self.blocks[index].kind == "code" and end is None:
            return "\n".join(map(str.rstrip, sentence.split("\n")))
        return " ".join(sentence.split())

    @functools.cached_property
    def token_sentence_indices(self) -> Ints:
        """The index of each token's sentence, shape (n_tokens,)."""
        return np.arange(len(self)).repeat(self.lengths)

    @functools.cached_property
    def stems(self) -> tuple[Ints, dict[str, int]]:
        """An id for each token's stem, and the id of each stem. The id is the index of its first token."""
        word_ids, first_indices = number_distinct_keys(self.tokens.hashes)
        stems = stem_words(self.tokens.get_texts(self.string, first_indices), self.language)
        id_by_stem: dict[str, int] = {}
        stem_ids = list(map(id_by_stem.setdefault, stems, first_indices.tolist(), strict=True))
        return np.array(stem_ids, np.intp)[word_ids], id_by_stem


class Sections(NamedTuple):
    """The sections of a document.

    Attributes:
        section_indices: The section of each sentence, shape (n_sentences,).
        headings: The heading of each section, or "" if it has none.
    """

    section_indices: Ints
    headings: list[str]


def analyze_text(
    source: object, language: str | None = None, *, all_blocks: bool = False, use_cache: bool = True
) -> TokenizedDocument:
    """Split `source` into sentences and tokens.

    Args:
        source: A text, a `Document` or a list of sentences.
        language: An ISO 639-1 code, or None to detect it.
        all_blocks: Whether to include code, tables and the other kinds that are not in `BODY_KINDS`.
        use_cache: Whether a `Document` keeps the result with `all_blocks` for the next call. That takes
            10 to 30 times the memory of its text. Any other result is kept only for the latest long one.

    Returns:
        The tokenized document. It has no sentences if `source` has no words.

    Raises:
        OptionError: If `source` has another type.
        InputError: If `source` exceeds the limit on characters.
    """
    if isinstance(source, str):
        check_character_count(len(source))
        string = replace_line_ends(source)
        if has_block_markup(string):
            blocks, timestamps = find_blocks(source, string, joins_paragraphs=True)
            document = Document(source, blocks=tuple(blocks), timestamps=tuple(timestamps))
            text = _analyze_document(document, language, all_blocks)
            text.parsed_document = document
            return text
        language = language or detect_language(string)
        return _build_document(string, language, split_sentences(string, language))
    if isinstance(source, Document):
        check_character_count(len(source.text))
        if not (all_blocks and use_cache):
            return _analyze_recent_document(source, language, all_blocks)
        if language not in source.analysis_cache:
            source.analysis_cache[language] = _analyze_document(source, language, all_blocks)
        return source.analysis_cache[language]
    if isinstance(source, list | tuple) and all(isinstance(item, str) for item in source):
        return analyze_sentences(source, language)
    raise OptionError(
        f"cannot summarize a {type(source).__name__}: give a string, a list of sentences, "
        "or what nutgraf.read returns for a file"
    )


def analyze_sentences(sentences: Sequence[str], language: str | None = None) -> TokenizedDocument:
    """Tokenize `sentences`, which are already split, as `analyze_text` does, joined by line breaks."""
    string = "\n".join(sentences)
    check_character_count(len(string))
    spans = []
    for offset, sentence in zip(compute_join_offsets(sentences), sentences, strict=False):
        spans += [offset + len(sentence) - len(sentence.lstrip()), offset + len(sentence.rstrip())]
    return _build_document(string, language or detect_language(string), spans)


def is_list_of_passages(source: object, fits_budget: Callable[[str], bool]) -> TypeGuard[Sequence[str]]:
    """Return whether `source` is a list of strings whose longest is too long for a sentence or the budget."""
    if not (isinstance(source, list | tuple) and source and all(isinstance(item, str) for item in source)):
        return False
    longest_item = max(source, key=len)
    return len(longest_item) >= _MIN_PASSAGE_CHARS or not fits_budget(longest_item)


def analyze_passages(passages: Sequence[str], language: str | None = None) -> TokenizedDocument:
    """Split each of `passages` into sentences and tokens. The offsets are those of `analyze_sentences`."""
    string = "\n".join(passages)
    check_character_count(len(string))
    string = replace_line_ends(string)
    language, offsets = language or detect_language(string), compute_join_offsets(passages)
    spans = [
        start + offset
        for start, next_start in pairwise(offsets)
        for offset in split_sentences(string[start : next_start - 1], language)
    ]
    text = _build_document(string, language, spans)
    text.part_starts = offsets[:-1]
    return text


def find_sections(text: TokenizedDocument) -> Sections:
    """Split `text` at its headings and merged documents or, if it has neither, between paragraphs."""
    boundaries = [(start, "") for start in text.part_starts]
    boundaries += [(heading.start, heading.text) for heading in text.headings]
    headings = {0: ""}  # by the index of the first sentence; a heading may directly follow another
    for offset, heading in sorted(boundaries):
        if (index := int(text.starts.searchsorted(offset))) < len(text):
            headings[index] = f"{headings.get(index, '')}\n{heading}".strip()
    if len(headings) == 1:
        headings = dict.fromkeys(_split_at_paragraphs(text), "")
    section_indices = np.searchsorted(list(headings), np.arange(len(text)), "right") - 1
    return Sections(section_indices, list(headings.values()))


def _split_at_paragraphs(text: TokenizedDocument) -> list[int]:
    """Return the first sentence of each section, for a document without headings."""
    blank_line_offsets = [match.start() for match in _BLANK_LINE.finditer(text.string)]
    paragraph_starts = set(text.starts.searchsorted(blank_line_offsets).tolist())
    section_starts = [0]
    for index in range(len(text) - 1):
        min_size = _MIN_SECTION_SENTENCES if index in paragraph_starts else _MAX_SECTION_SENTENCES
        if index - section_starts[-1] >= min_size:
            section_starts.append(index)
    return section_starts


def _analyze_recent_document(document: Document, language: str | None, all_blocks: bool) -> TokenizedDocument:
    """Do as `_analyze_document`, unless `_recent_analyses` has the result."""
    if len(document.text) < _MIN_RECENT_DOCUMENT_CHARS:
        return _analyze_document(document, language, all_blocks)
    key = id(document)
    if (entry := _recent_analyses.get(key)) is None:
        _recent_analyses.clear()
        entry = _recent_analyses[key] = {}, weakref.ref(document, lambda _: _recent_analyses.pop(key, None))
    analyses, _ = entry
    if (language, all_blocks) not in analyses:
        analyses[language, all_blocks] = _analyze_document(document, language, all_blocks)
    return analyses[language, all_blocks]


def _analyze_document(document: Document, language: str | None, all_blocks: bool) -> TokenizedDocument:
    """Tokenize the body or `all_blocks` of `document`. If they have no word, take more kinds of block."""
    joined = join_paragraphs(document)
    body = replace_line_ends(joined.prose)
    language = language or detect_language(body if body.strip() else document.text)
    is_plain = all(block.kind in ("prose", "heading") and not block.speaker for block in joined.blocks)
    for kinds in (BODY_KINDS, _SELECTABLE_KINDS, frozenset(BLOCK_KINDS))[all_blocks:]:
        blocks = [block for block in joined.blocks if block.kind in kinds]
        is_body = all(block.kind in BODY_KINDS for block in blocks)
        string = body if is_body else replace_line_ends(joined.extract_text(kinds))
        text = _build_document(string, language, split_blocks(string, blocks, language))
        if len(text):
            break
    if not (is_plain and is_body):
        _assign_blocks(text, blocks)
    text.part_starts = [part.start for part in document.parts]
    text.headings, text.title = document.headings, document.title
    return text


def _assign_blocks(text: TokenizedDocument, blocks: list[Block]) -> None:
    """Set `text.blocks` from `blocks`, and make each piece of code include and count its indentation."""
    block_indices = np.searchsorted([block.start for block in blocks], text.starts, "right") - 1
    text.blocks = list(map(blocks.__getitem__, block_indices.tolist()))
    for index in text.map_blocks(lambda block: block.kind == "code").nonzero()[0].tolist():
        block, start = text.blocks[index], text.starts.item(index)
        search_start = max(block.start, start - _MAX_INDENT_CHARS)
        line_start = max(block.start, text.string.rfind("\n", search_start, start) + 1)
        if line_start >= search_start and text.string[line_start:start].isspace():
            text.starts[index] = line_start
        text.char_counts[index] = len(text.get_sentence(index))


def _build_document(string: str, language: str, spans: list[int]) -> TokenizedDocument:
    """Tokenize `string`. Each span in the flat offset list `spans` is a sentence if it has a token."""
    char_classes, starts, ends, hashes = find_tokens(string)
    sentences = measure_sentences(spans, char_classes, starts)
    return TokenizedDocument(string, language, char_classes, Tokens(starts, ends, hashes), *sentences)
