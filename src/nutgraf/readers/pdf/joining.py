"""Join the wrapped lines of a PDF, resolving the hyphens and the URLs that a line break splits."""

import functools
import re
from itertools import pairwise

from nutgraf.readers.blocks import get_line_separator
from nutgraf.readers.pdf.lines import LINE_END_HYPHEN, Line
from nutgraf.text.embeddings import load_embedding_table

_ENGLISH_VOCABULARY_SIZE = 30_000
_MIN_HYPHENATION_SAMPLE_LINES = 100  # A shorter document may use hyphenation without an example of it.
_MIN_COMPOUND_PART_CHARS = 3
_MAX_URL_PART_CHARS = 200

# These are also in the English vocabulary, as words or as names, but do not form compounds.
_AFFIXES = frozenset(
    "able age ally anti ate auto com con dis ern est ful ing inter ion ism ist les less man men ment "
    "mis ness out over par per pre pro ship sub super ted ter ties tion trans under ward wise".split()
)
_CONJUNCTIONS = frozenset(("and", "or", "und", "oder", "bzw.", "sowie"))
_NON_WORD_CHARACTER_PATTERN = re.compile(r"\W")
# Applies to the last word of one line and the first word of the next, joined by a line break.
_WRAPPED_URL_PATTERN = re.compile(r"\S+/\n\S*[/#=.)]|\w+/\n|(?:\S*[/@_]\S*|www)\.\n[a-z\d]")


class LineJoiner:
    """Joins wrapped lines, using the spellings in the document to resolve line-end hyphens.

    Args:
        lines: All lines of the document, in reading order.
    """

    def __init__(self, lines: list[Line]) -> None:
        self._lines = lines

    def append_separator(self, line: Line, next_line: Line) -> str:
        """Return the text of `line`, with its end adjusted so that the text of `next_line` can follow."""
        text = line.text
        last_character = text[-1]
        if last_character == LINE_END_HYPHEN or (last_character == "-" and text[-2:-1] not in " -<"):
            return text[:-1] + self._resolve_hyphen(text, next_line.text)
        if (
            abs(next_line.left - line.right) < 1
            and abs(next_line.baseline - line.baseline) < line.font_size / 2
        ):
            return text  # PDFium also starts a new line at a superscript.
        if next_line.text[:2] in (", ", ". ", ",", ".", ":"):
            return text  # after a subscript
        if last_character in "./" and self._is_wrapped_identifier(
            text.rpartition(" ")[2], next_line.text.partition(" ")[0]
        ):
            return text
        return text + get_line_separator(text, next_line.text)

    def _resolve_hyphen(self, text: str, next_text: str) -> str:
        """Return "", "-" or "- " to replace the hyphen that ends `text` before `next_text`."""
        prefix, suffix = _get_word_parts(text, next_text)
        if not (prefix.isalpha() and suffix.isalpha()):
            return "-"
        if suffix[0].isupper() and not (prefix + suffix).isupper():  # as in "Anglo-Dutch"
            return "-"
        # The spelling elsewhere in the document takes precedence over the English vocabulary.
        if self._is_in_document(prefix + suffix):
            return ""
        if self._is_in_document(f"{prefix}-{suffix}"):
            return "-"
        prefix, suffix = prefix.lower(), suffix.lower()
        english_words = _load_english_words()
        if prefix + suffix in english_words:
            return ""
        if next_text.partition(" ")[0] in _CONJUNCTIONS:  # as in "short- and long-term"
            return "- " if prefix in english_words or suffix not in ("and", "or") else ""
        is_compound = all(
            len(part) >= _MIN_COMPOUND_PART_CHARS and part in english_words and part not in _AFFIXES
            for part in (prefix, suffix)
        )
        return "-" if is_compound or not self._has_hyphenation else ""

    def _is_wrapped_identifier(self, last_word: str, next_word: str) -> bool:
        """Return whether `last_word` and `next_word` form one URL, path, e-mail address or file name."""
        if _WRAPPED_URL_PATTERN.match(
            f"{last_word[-_MAX_URL_PART_CHARS:]}\n{next_word[:_MAX_URL_PART_CHARS]}"
        ):
            return True
        return next_word.islower() and self._is_in_document(last_word + next_word.rstrip(".,;:"))

    def _is_in_document(self, word: str) -> bool:
        """Return whether the document has `word`, possibly in another case or before a period or comma."""
        forms = (word, word.lower(), word.capitalize())
        tokens = [form + punctuation for form in forms for punctuation in ("", ".", ",")]
        return not self._document_tokens.isdisjoint(tokens)

    @functools.cached_property
    def _has_hyphenation(self) -> bool:
        """Whether the document may split words at line ends. By default, word processors do not."""
        joined_words = (
            "".join(_get_word_parts(line.text, next_line.text))
            for line, next_line in pairwise(self._lines)
            if line.text[-1] in (LINE_END_HYPHEN, "-")
        )
        return len(self._lines) < _MIN_HYPHENATION_SAMPLE_LINES or any(
            self._is_in_document(word) or word.lower() in _load_english_words() for word in joined_words
        )

    @functools.cached_property
    def _document_tokens(self) -> set[str]:
        """The whitespace-separated tokens of the document."""
        return set(" ".join([line.text for line in self._lines]).split())


def _get_word_parts(text: str, next_text: str) -> tuple[str, str]:
    """Return the word characters before the hyphen that ends `text`, and those that start `next_text`."""
    prefix = _NON_WORD_CHARACTER_PATTERN.split(text[:-1].rpartition(" ")[2])[-1]
    suffix = _NON_WORD_CHARACTER_PATTERN.split(next_text, maxsplit=1)[0]
    return prefix, suffix


@functools.cache
def _load_english_words() -> frozenset[str]:
    """Return the most frequent words of the embedding table."""
    return frozenset(load_embedding_table().words[1:_ENGLISH_VOCABULARY_SIZE])
