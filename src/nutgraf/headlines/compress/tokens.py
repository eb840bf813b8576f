"""The tokens that compression keeps or deletes, and their conversion from and to a sentence.

A token is a separator (a comma, colon, semicolon or dash), or anything else between spaces and separators.
Quotation marks and possessive endings are thus part of a word, and "12,400" and "U.S.-led" are one token.
"""

import functools
import re
from collections.abc import Sequence

SEPARATORS = frozenset(",;:-–—")

_TOKEN_REGEX = re.compile(r"(?:[^\s,;:—]++|[,:](?=[\d/])(?<![a-z],))++|\S")
# ``Quoted'' text, a double hyphen, a detached percent sign, and a closing quotation mark after a comma.
_IRREGULAR_TYPOGRAPHY_REGEX = re.compile(r"``|''|--+|,(?:''|[\"”’'])(?= )| %(?<=\d %)")
_REPLACEMENTS = {"``": '"', "''": '"', ",''": '",', " %": "\0%"}
_FINAL_PUNCTUATION_REGEX = re.compile(r"(?:(?<=\.[A-Za-z]\.)|(?<!\.[A-Za-z])[ .…,;:]*+)([\"”’']*+)\.?$")
_CLOSING_MARKS = {'"': '"', "“": "”", "‘": "’", "'": "'", "`": "'", "(": ")", "[": "]"}
_OPENING_MARKS = "".join(_CLOSING_MARKS)
_MARKS = _OPENING_MARKS + "”’)]"
_MARK_REGEX = re.compile(f"[{re.escape(_MARKS)}]")
_MAX_FINAL_PUNCTUATION_CHARS = 8


def split_sentence(sentence: str) -> list[str]:
    """Return the tokens of `sentence`, without its final period."""
    sentence = _IRREGULAR_TYPOGRAPHY_REGEX.sub(_normalize_typography, sentence.replace("\0", " ")).rstrip()
    if match := _FINAL_PUNCTUATION_REGEX.search(sentence, len(sentence) - _MAX_FINAL_PUNCTUATION_CHARS):
        sentence = sentence[: match.start()] + match[1]
    tokens = _TOKEN_REGEX.findall(sentence)
    return [token.replace("\0", " ") for token in tokens] if "\0" in sentence else tokens


@functools.lru_cache(50_000)
def normalize_token(token: str) -> str:
    """Return `token` in lower case, without quotation marks, brackets and a possessive ending."""
    word = token.lower().replace("’", "'").strip(_MARKS + ".?!").removesuffix("'s")
    return word or token


def measure_tokens(tokens: Sequence[str]) -> list[int]:
    """Return the number of characters that each of `tokens` adds to a line, including the space before it."""
    return [len(token) + (token not in ",;:") for token in tokens]


def join_sentence(tokens: Sequence[str]) -> str:
    """Return `tokens` as text, without the quotation marks and brackets whose counterpart is missing."""
    words = list(tokens)
    if _MARK_REGEX.search("".join(words)):
        _remove_unpaired_marks(words)
    return "".join([word if word in ",;:" else f" {word}" for word in words]).lstrip()


def remove_stray_comma(tokens: list[str], indices: list[int]) -> list[int]:
    """Return the `indices` of the kept `tokens` without their only comma, if it is half of a deleted pair."""
    comma_offsets = [offset for offset, index in enumerate(indices[1:-1], 1) if tokens[index] == ","]
    if len(comma_offsets) != 1:
        return indices
    before, comma, after = indices[comma_offsets[0] - 1 : comma_offsets[0] + 2]
    is_stray = tokens[before + 1 : after].count(",") > 1 and not tokens[after].endswith("ing")
    return [index for index in indices if index != comma] if is_stray else indices


def _normalize_typography(match: re.Match[str]) -> str:
    """Return the replacement for a match of `_IRREGULAR_TYPOGRAPHY_REGEX`."""
    return _REPLACEMENTS.get(match[0]) or (" - " if match[0][0] == "-" else match[0][::-1])


def _remove_unpaired_marks(words: list[str]) -> None:
    """Strip the opening and closing marks that have no counterpart from `words`, in place."""
    open_indices: list[int] = []
    for index, word in enumerate(words):
        if word[0] in _OPENING_MARKS and not (word[0] in "'‘" and word[1:2].isdigit()):  # As in "'90s".
            open_indices.append(index)
        if len(word) > 1 and word[-1] in _MARKS:
            if open_indices and _CLOSING_MARKS[words[open_indices[-1]][0]] == word[-1]:
                open_indices.pop()
            elif not word.endswith(("s'", "s’")) and "(" not in word[1:]:
                words[index] = word[:-1]
    for index in open_indices:
        words[index] = words[index][1:]
