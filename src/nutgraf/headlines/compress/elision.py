"""The fallback of compression: a line that marks its omissions with ellipses."""

import re
from itertools import groupby

from nutgraf.headlines.compress import cues
from nutgraf.headlines.compress.tokens import join_sentence
from nutgraf.summary import ELLIPSIS
from nutgraf.text.truncation import truncate_headline

_DANGLING_WORD_REGEX = re.compile(f",? (?:the|an?|and|of|to|with)(?={ELLIPSIS})")
# By priority, a line has the cues, the first tokens, those after each cue, and the rest of the start.
_SUBJECT_TOKEN_COUNT = 3
_CONTEXT_TOKEN_COUNT = 2


def truncate_with_ellipsis(sentence: str, max_chars: int, language: str) -> str:
    """Return the start of `sentence` in at most `max_chars` characters, with an ellipsis if truncated."""
    line = truncate_headline(sentence, max_chars, language)
    if max_chars == 1 or not any(map(str.isalnum, sentence[len(line) :])):
        return line
    return truncate_headline(sentence, max_chars - 1, language) + ELLIPSIS


def elide_tokens(tokens: list[str], cue_indices: list[int], max_chars: int) -> str:
    """Return the cues among `tokens`, with as much of the sentence's start as fits.

    An example is "The water in the north is safe… only after it has…". If the cues alone exceed
    `max_chars`, the line has nothing else, so it never has the claim without them.

    Args:
        tokens: The tokens of an English sentence.
        cue_indices: The indices of the cues, in ascending order. There is at least one.
        max_chars: The maximum length of the result, at least 1.
    """
    kept_indices = set(cue_indices)
    line = _join_runs(tokens, kept_indices)
    if len(line) > max_chars:
        return truncate_with_ellipsis(line, max_chars, "en")
    contexts = [range(index + 1, index + 1 + _CONTEXT_TOKEN_COUNT) for index in cue_indices]
    for indices in (range(_SUBJECT_TOKEN_COUNT), *contexts, range(len(tokens))):
        for index in indices:
            has_suffix = not cues.SUFFIXES.isdisjoint(tokens[index + 1 : index + 2])  # As in "$3 million".
            longer_line = _join_runs(tokens, kept_indices | {index, index + has_suffix})
            if len(longer_line) > max_chars:
                break
            line = longer_line
            kept_indices |= {index, index + has_suffix}
    return _DANGLING_WORD_REGEX.sub("", line)


def _join_runs(tokens: list[str], kept_indices: set[int]) -> str:
    """Return the `tokens` at `kept_indices`, with an ellipsis for each run of other tokens."""
    parts = [
        " " + join_sentence([tokens[index] for index in run]).strip(" ,;:-–—") if is_kept else ELLIPSIS
        for is_kept, run in groupby(range(len(tokens)), kept_indices.__contains__)
    ]
    return "".join(parts).lstrip()
