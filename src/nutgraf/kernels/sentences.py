"""Loops over the characters of sentences: their regular boundaries and their sizes."""

from typing import NamedTuple

import cython
import numpy as np

from nutgraf.kernels.characters import BRACKET, COMMA, DIGIT, HYPHEN, SPACE, TERMINATOR
from nutgraf.utils.arrays import Bools, Ints

if not cython.compiled:
    from nutgraf.kernels.types import (
        BoolVector,
        ByteVector,
        Character,
        Count,
        Flag,
        Index,
        IndexMatrix,
        IndexVector,
    )

_CHUNK_CHARS = 256


@cython.final
@cython.cclass
class BoundaryScanner:
    """Finds the candidate sentence boundaries, and accepts the regular ones without further rules.

    A regular boundary is two lower-case letters, digits or closing marks, one of ".?!", an optional closing
    quotation mark, whitespace, an optional opening quotation mark and a capital. So is a blank line before a
    capital or a digit. A period or a line break that clearly continues its sentence is skipped.

    Args:
        terminators: The characters that are candidates.
        abbreviations: The lower-case words after which a period is not regular.
        honorifics: Those of them that a name follows, such as "dr".
        regular_lengths: The lengths in characters that a regular sentence may have.
    """

    _is_terminator: BoolVector
    _abbreviations: frozenset[str]
    _honorifics: frozenset[str]
    _max_abbreviation_length: Index
    _min_length: Index
    _max_length: Index

    def __init__(
        self,
        terminators: str,
        abbreviations: frozenset[str],
        honorifics: frozenset[str],
        regular_lengths: range,
    ) -> None:
        is_terminator = np.zeros(0x110000, np.bool_)
        is_terminator[list(map(ord, terminators))] = True
        self._is_terminator = is_terminator
        self._abbreviations, self._honorifics = abbreviations, honorifics
        self._max_abbreviation_length = max(map(len, abbreviations), default=0)
        self._min_length, self._max_length = regular_lengths.start, regular_lengths.stop - 1

    def scan(self, string: str, start: Index, offset: Index, spans: list[int]) -> tuple[Index, Index]:
        """Append the start and the end of each regular sentence to `spans`, up to an irregular candidate.

        Args:
            string: The text.
            start: Where the current sentence starts.
            offset: Where the search starts, at least 0.
            spans: The flat list of spans so far.

        Returns:
            The start of the sentence in which the scan stopped, and the candidate's offset or `len(string)`.
        """
        while (offset := self._find_candidate(string, offset)) < len(string):
            if self._continues_sentence(string, start, offset):
                offset += 1
                continue
            end: Index = self._find_regular_end(string, offset)
            is_paragraph_end: Flag = get_character(string, end) == "\n" == get_character(string, end + 1)
            next_start: Index = _find_capitalized_start(string, end, is_paragraph_end) if end else 0
            if not (
                next_start
                and (2 if is_paragraph_end else self._min_length) <= end - start <= self._max_length
            ):
                break
            spans.append(start)
            spans.append(end)
            start = offset = next_start
        return start, offset

    @cython.cfunc
    def _find_candidate(self, string: str, offset: Index) -> Index:
        """Return the offset of the first terminator from `offset` on, or `len(string)`."""
        character: Character
        while offset < len(string):
            for character in string[offset : offset + _CHUNK_CHARS]:  # Iterating is faster than indexing.
                if self._is_terminator[ord(character)]:
                    return offset
                offset += 1
        return offset

    @cython.cfunc
    def _continues_sentence(self, string: str, start: Index, offset: Index) -> Flag:
        """Return whether the candidate at `offset` is clearly inside the sentence at `start`."""
        if string[offset] == "\n":
            return _is_wrapped_line(string, offset)
        if string[offset] != ".":
            return False
        if _is_inner_period(string, start, offset):
            return True
        if get_character(string, offset + 1) != " " or not "A" <= get_character(string, offset + 2) <= "Z":
            return False
        word_start: Index = offset
        while "a" <= get_character(string, word_start - 1) <= "z":
            word_start -= 1
        return (
            0 < offset - word_start < self._max_abbreviation_length
            and "A" <= get_character(string, word_start - 1) <= "Z"
            and get_character(string, word_start - 2) == " "
            and string[word_start - 1 : offset].lower() in self._honorifics
        )

    @cython.cfunc
    def _find_regular_end(self, string: str, terminator: Index) -> Index:
        """Return the end of the sentence if the text around the offset `terminator` is regular, or 0."""
        mark: Character = string[terminator]
        previous_character: Character = get_character(string, terminator - 1)
        if (
            mark == "\n"
            and get_character(string, terminator + 1) == "\n"
            and not previous_character.isspace()
        ):
            return terminator
        if (
            get_character(string, terminator + 1) == "\n" == get_character(string, terminator + 2)
            and mark != "\n"
        ):
            return terminator + 1
        if mark not in ".?!" or not (
            _is_lower_or_digit(previous_character) or previous_character in "%)\"”'’"
        ):
            return 0
        if not _is_lower_or_digit(get_character(string, terminator - 2)):
            return 0
        if mark != ".":
            return terminator + 1
        if get_character(string, terminator + 1) in "\"”'’":
            return terminator + 2
        word_start: Index = terminator
        while is_word_character(get_character(string, word_start - 1)):
            word_start -= 1
        is_short: Flag = terminator - word_start <= self._max_abbreviation_length
        return (
            0 if is_short and string[word_start:terminator].lower() in self._abbreviations else terminator + 1
        )


@cython.cfunc
def _find_capitalized_start(string: str, end: Index, accepts_digit: Flag) -> Index:
    """Return the offset after the whitespace at `end` if a capital follows, possibly quoted, or 0."""
    start: Index = end
    while get_character(string, start).isspace():
        start += 1
    first_character: Character = get_character(string, start)
    if accepts_digit and first_character.isdecimal():
        return start
    if first_character in "\"“'‘":
        first_character = get_character(string, start + 1)
    return start if start > end and "A" <= first_character <= "Z" else 0


def get_character(string: str, offset: Index) -> Character:
    """Return `string[offset]`, or NUL if `offset` is outside the string."""
    if 0 <= offset < len(string):
        return string[offset]
    return "\0"


@cython.cfunc
@cython.inline
def _is_lower_or_digit(character: Character) -> Flag:
    """Return whether `character` is a lower-case ASCII letter or a decimal digit."""
    return "a" <= character <= "z" or character.isdecimal()


@cython.cfunc
def _is_inner_period(string: str, start: Index, offset: Index) -> Flag:
    """Return whether the period at `offset` clearly continues the sentence at `start`: "3.5", "U.S. law"."""
    next_character: Character = get_character(string, offset + 1)
    if next_character.isdecimal():  # After a word, it may be a citation number.
        return get_character(string, offset - 1).isdecimal()
    if "a" <= next_character <= "z" or next_character in ",;:":
        return True
    if not "A" <= get_character(string, offset - 1) <= "Z" or get_character(string, offset - 2) not in " .":
        return False
    if next_character == " ":
        return get_character(string, start).isupper() and _is_lower_case_word(string, offset + 2)
    return "A" <= next_character <= "Z"


@cython.cfunc
def _is_wrapped_line(string: str, offset: Index) -> Flag:
    """Return whether the line break at `offset` is between words, before lower case that is no item: "a)"."""
    previous_character: Character = get_character(string, offset - 1)
    return (
        (previous_character.isalnum() or previous_character == ",")
        and get_character(string, offset + 1).islower()
        and get_character(string, offset + 2) not in ".)"
    )


@cython.cfunc
def _is_lower_case_word(string: str, offset: Index) -> Flag:
    """Return whether one or more lower-case ASCII letters and a space start at `offset`."""
    end: Index = offset
    while "a" <= get_character(string, end) <= "z":
        end += 1
    return end > offset and get_character(string, end) == " "


def is_word_character(character: Character) -> Flag:
    """Return whether `character` is a letter, a digit or an underscore."""
    return character.isalnum() or character == "_"


class SentenceTable(NamedTuple):
    """The sentences of a text. Unless stated otherwise, each array has shape (n_sentences,).

    Attributes:
        starts: The offset of each sentence.
        ends: The offset after each sentence.
        token_offsets: The index of each sentence's first token, followed by the token count.
        lengths: Tokens, at least 1.
        char_counts: Characters, with each run of whitespace counted as one.
        word_counts: Whitespace-separated words.
        has_terminator: Whether it ends with a terminator, possibly before closing marks or a citation.
    """

    starts: Ints
    ends: Ints
    token_offsets: Ints
    lengths: Ints
    char_counts: Ints
    word_counts: Ints
    has_terminator: Bools


def measure_sentences(spans: list[int], char_classes: ByteVector, token_starts: IndexVector) -> SentenceTable:
    """Measure those spans that contain a token.

    Args:
        spans: The start and the end of each span in turn, ascending, with no whitespace at its edges.
        char_classes: The class of each character of the text, followed by one `SPACE`.
        token_starts: The offset of each token.

    Returns:
        The spans that are sentences.
    """
    span_count: Index = len(spans) // 2
    table_array, terminator_array = np.empty((6, span_count + 1), np.intp), np.empty(span_count, np.bool_)
    table: IndexMatrix = table_array  # The rows are the integer fields of `SentenceTable`.
    has_terminator: BoolVector = terminator_array
    sentence: Index = 0
    token: Index = 0
    for span in range(span_count):
        start: Index = spans[2 * span]
        end: Index = spans[2 * span + 1]
        first_token: Index = token
        while token < len(token_starts) and token_starts[token] < end:
            token += 1
        if token == first_token:
            continue
        space_count: Count = 0
        gap_count: Count = 0
        for offset in range(start, end):
            space_count += char_classes[offset] == SPACE
            gap_count += (char_classes[offset] == SPACE) & (char_classes[offset + 1] != SPACE)
        table[0, sentence] = start
        table[1, sentence] = end
        table[2, sentence] = first_token
        table[3, sentence] = token - first_token
        table[4, sentence] = end - start - space_count + gap_count
        table[5, sentence] = gap_count + 1
        has_terminator[sentence] = _is_terminated(char_classes, start, end)
        sentence += 1
    table[2, sentence] = token
    rows = table_array[:, :sentence]
    token_offsets = table_array[2, : sentence + 1]
    return SentenceTable(
        rows[0], rows[1], token_offsets, rows[3], rows[4], rows[5], terminator_array[:sentence]
    )


@cython.cfunc
def _is_terminated(char_classes: ByteVector, start: Index, end: Index) -> Flag:
    """Return `SentenceTable.has_terminator` for the sentence at the offsets `start:end`."""
    is_terminated: Flag = (
        end - start >= 2 and char_classes[end - 2] == DIGIT and char_classes[end - 1] == BRACKET
    )
    mark: Index = end - 1
    while mark > start and char_classes[mark] in (DIGIT, COMMA, HYPHEN):
        mark -= 1
    if mark > start and char_classes[end - 1] == DIGIT and char_classes[mark - 1] != DIGIT:
        is_terminated = char_classes[mark] == TERMINATOR
    for offset in range(max(end - 3, start), end):
        is_terminated = is_terminated or char_classes[offset] == TERMINATOR
    return is_terminated
