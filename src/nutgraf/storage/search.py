"""Full-text search with SQLite FTS5: text folding, queries and snippets.

FTS5's `unicode61` tokenizer only splits at non-word characters and lowercases. `fold_text` does the rest,
for the indexed text and the query alike. A change to it needs a migration that folds the stored text again.
"""

import functools
import itertools
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from nutgraf.utils.strings import replace_surrogates

MAX_QUERY_CHARS = 200
_MIN_PREFIX_CHARS = 3  # A shorter word must match exactly.
_MAX_PREFIX_COUNT = 5  # FTS5 reads every occurrence of a prefix, but skips ahead for a whole word.
_SNIPPET_CHARS = 200
_SNIPPET_LEAD_CHARS = 60  # before the first match
_MAX_SCANNED_CHARS = 100_000  # the prefix of a text in which a snippet is located

# Scripts without spaces between words, or with attached particles: Thai, Lao, Myanmar, Khmer, kana, Han and
# Hangul. Each character is a token, and a word is searched as a phrase.
_UNSPACED_CHARACTER = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]"
)
# Diacritics, Hebrew and Arabic vowel marks, the tatweel, the soft hyphen, joiners and variation selectors.
_IGNORED_CHARACTER = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670\xad\u200c\u200d\u2060"
    "\ufe00-\ufe0f]"
)
# Letters that have no Unicode decomposition.
_BASE_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)
_NON_ASCII_RUN = re.compile(r"[^\0-\x7f]+")
_TOKEN = re.compile(r"[^\W_]+")
_QUERY_TERM = re.compile(r'["“”„«»]([^"“”„«»]*)["“”„«»]?|([^\s"“”„«»]+)')


class Term(NamedTuple):
    """A word or a phrase of a query.

    Attributes:
        text: The folded text, without quotation marks.
        is_prefix: Whether its last token also matches longer tokens.
    """

    text: str
    is_prefix: bool


class Snippet(NamedTuple):
    """An excerpt of a search result.

    Attributes:
        text: The excerpt, on one line.
        spans: The `(start, end)` offsets of the matches in `text`.
    """

    text: str
    spans: tuple[tuple[int, int], ...]


def fold_text(text: str) -> str:
    """Return `text` in lowercase, without accents, and with spaces around each CJK character."""
    return _fold_characters(unicodedata.normalize("NFC", text))


def fold_document(title: str, text: str) -> str | None:
    """Return the folded `title` and `text`, or None if the tokenizer's own lowercasing has that result."""
    content = f"{title}\n{text}"
    folded = fold_text(content)
    return None if folded == content.lower() and not _has_cased_non_ascii(content) else folded


def parse_query(query: str) -> list[Term]:
    """Split a user's `query` into words and quoted phrases. Nothing else in it is syntax."""
    terms = []
    for phrase, word in _QUERY_TERM.findall(replace_surrogates(query).replace("\0", " ")):
        text = fold_text(phrase or word).replace('"', " ")
        if tokens := _TOKEN.findall(text):
            terms.append(Term(text, bool(word) and len(tokens[-1]) >= _MIN_PREFIX_CHARS))
    long_terms = sorted(terms[:-1], key=lambda term: len(term.text))[-_MAX_PREFIX_COUNT:]
    prefix_terms = {*long_terms, *terms[-1:]}  # The user may still be typing the last one.
    return list(dict.fromkeys([term if term in prefix_terms else Term(term.text, False) for term in terms]))


def format_match_expression(terms: list[Term]) -> str:
    """Return the FTS5 expression that requires all of `terms`, which must not be empty."""
    return " ".join([f'"{term.text}"' + "*" * term.is_prefix for term in terms])


def build_snippet(text: str, terms: list[Term]) -> Snippet:
    """Return the excerpt of `text` around the first match of any of `terms`, or else its start."""
    text = " ".join(unicodedata.normalize("NFC", text[:_MAX_SCANNED_CHARS]).split())
    pattern = _compile_terms(tuple(terms))
    folded = _fold_characters(text)
    first_match = pattern.search(folded)
    # A character folds to any number of characters, so `offsets` maps each index in `text` to `folded`.
    lengths = {character: len(_fold_character(character)) for character in set(text)}
    offsets: Sequence[int] = range(len(text) + 1)
    if set(lengths.values()) != {1}:
        offsets = [0, *itertools.accumulate(map(lengths.__getitem__, text))]
    match_start = bisect_right(offsets, first_match.start()) - 1 if first_match else 0
    start = max(match_start - _SNIPPET_LEAD_CHARS, 0)
    if start:
        start = text.find(" ", start, match_start) + 1 or start
    end = min(start + _SNIPPET_CHARS, len(text))
    if end < len(text):
        end = max(text.rfind(" ", match_start + _SNIPPET_LEAD_CHARS, end), 0) or end
    prefix = "…" if start else ""
    spans = []
    for match in pattern.finditer(folded, offsets[start], offsets[end] + 2 * MAX_QUERY_CHARS):
        if match.start() >= offsets[end]:
            break
        span = bisect_right(offsets, match.start()) - 1, min(bisect_left(offsets, match.end()), end)
        spans.append((span[0] - start + len(prefix), span[1] - start + len(prefix)))
    return Snippet(prefix + text[start:end] + ("…" if end < len(text) else ""), tuple(spans))


@functools.lru_cache(maxsize=8)
def _compile_terms(terms: tuple[Term, ...]) -> re.Pattern[str]:
    """Return a pattern that matches any of `terms` in folded text, as FTS5 does."""
    alternatives = [
        r"[\W_]++".join(map(re.escape, _TOKEN.findall(term.text))) + r"[^\W_]*+" * term.is_prefix
        for term in sorted(terms, key=lambda term: -len(term.text))
    ]
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(alternatives)})(?![^\W_])")


def _has_cased_non_ascii(text: str) -> bool:
    """Return whether `text` has a capital outside ASCII, which the tokenizer's older tables may lack."""
    return any(run != run.lower() for run in _NON_ASCII_RUN.findall(text))


def _fold_characters(text: str) -> str:
    """Apply `_fold_character` to each character of `text`."""
    return _NON_ASCII_RUN.sub(lambda run: "".join(map(_fold_character, run[0])), text).lower()


@functools.lru_cache(maxsize=2**16)
def _fold_character(character: str) -> str:
    """Return the folded form of `character`, which may be empty or have several characters."""
    if _IGNORED_CHARACTER.match(character):
        return ""
    category = unicodedata.category(character)
    if category[0] not in "LMN":
        # The tokenizer takes characters after Unicode 6.1, such as most emoji, for letters.
        return character if character <= "\u2064" else " "
    compatible = unicodedata.normalize("NFKC", character)
    if _UNSPACED_CHARACTER.match(compatible):
        return f" {' '.join(compatible)} "
    decomposed = unicodedata.normalize("NFKD", compatible.casefold())
    return _IGNORED_CHARACTER.sub("", decomposed).translate(_BASE_LETTERS)
