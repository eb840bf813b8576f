"""Truncation of a sentence at a word boundary, for a summary's budget and for a headline."""

import re
from bisect import bisect_left
from collections.abc import Callable

from nutgraf.text.language import get_stop_words

_WORD = re.compile(r"[^\s\u3000-\u9fff]+|\S")  # In Chinese and Japanese, any character ends a word.
_CLAUSE_END = re.compile(r"[,;:](?= )|[，、；：،]| [-–—(]")
_INSIDE_NUMBER = re.compile(r"(?i)(?<=\d) (?:[\d%€$£]|[mb]il+[iloó]|tril|thousand|per ?cent)")
_TRAILING_PUNCTUATION = " ,;:.-–—(，、；：。،।"


def find_word_ends(string: str, is_too_long: Callable[[int], bool]) -> list[int]:
    """Return the offsets at which `string` can be truncated, in ascending order.

    Args:
        string: A sentence.
        is_too_long: Whether the prefix of a given length exceeds the limit. It must be monotonic.

    Returns:
        The end of each word that fits. If the first word does not fit, the longest length that does, if any.
    """
    word_ends = [word.end() for word in _WORD.finditer(string)]
    if fitting_count := bisect_left(word_ends, True, key=is_too_long):
        return word_ends[:fitting_count]
    lengths = range(word_ends[0] if word_ends else 0)
    return list(lengths[: bisect_left(lengths, True, key=is_too_long)][-1:])


def truncate_headline(sentence: str, max_chars: int, language: str) -> str:
    """Shorten `sentence` to at most `max_chars` characters, without parsing it.

    It ends at a clause boundary if that fills half of the length. Otherwise it ends after a word that is
    neither a stop word of `language` nor part of a longer number.
    """
    stripped = sentence.rstrip(_TRAILING_PUNCTUATION)
    if len(stripped) <= max_chars:
        return stripped or sentence[:max_chars]
    prefix = stripped[: max_chars + 2]
    clause_ends = [
        match.start() for match in _CLAUSE_END.finditer(prefix) if max_chars / 2 <= match.start() <= max_chars
    ]
    word_ends = find_word_ends(prefix, lambda length: length > max_chars)
    word_ends = [end for end in word_ends if not _INSIDE_NUMBER.match(stripped, end)] or word_ends
    lines = [
        line for end in (*word_ends, *clause_ends) if (line := stripped[:end].rstrip(_TRAILING_PUNCTUATION))
    ]
    stop_words = get_stop_words(language)
    complete_lines = [line for line in lines if line.rpartition(" ")[2].lower() not in stop_words]
    return (complete_lines or lines or [stripped[:max_chars]])[-1]
