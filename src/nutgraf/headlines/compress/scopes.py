"""The constraints that keep a compression from changing its sentence's meaning.

A path keeps the cues that govern the claim. Any other listed cue has a scope: the tokens that are kept only
with it. The constraints are exact, because a path that deletes a token has a transition over it.

Token `index` has position `index + 1` in a transition matrix.
"""

import numpy as np

from nutgraf.headlines.compress import cues
from nutgraf.headlines.compress.tokens import SEPARATORS, normalize_token
from nutgraf.utils.arrays import Floats

_QUALIFIER_SCOPE_TOKENS = 3


def apply_constraints(tokens: list[str], cue_indices: list[int], scores: Floats) -> None:
    """Set the `scores` of the transitions that would change the meaning to -inf.

    Args:
        tokens: The tokens of a sentence.
        cue_indices: The indices of the tokens that every path must keep, in ascending order.
        scores: The transition scores, shape (n_tokens + 2, n_tokens + 2).
    """
    for index in cue_indices:
        scores[: index + 1, index + 2 :] = -np.inf
        if tokens[index].lower() in cues.CONNECTIVES and index + 1 < len(tokens):
            scores[index + 1, -1] = -np.inf
    if cue_indices[:1] == [0] and tokens[0].lower() in cues.CONNECTIVES and "," in tokens[:-1]:
        scores[: tokens.index(",") + 2, -1] = -np.inf  # The main clause follows the condition.
    for index, word in enumerate(map(normalize_token, tokens)):
        if _opens_embedded_claim(tokens, index, word, cue_indices):
            scores[0, max(index + 1, 2) : _find_clause_stop(tokens, index) + 1] = -np.inf
        if word not in cues.ALL and "n't" not in word:
            continue
        position = index + 1
        is_name = index > 0 and word in cues.NAME_HOMONYMS and tokens[index][0].isupper()
        if word in cues.SUFFIXES and index and tokens[index - 1] not in SEPARATORS:
            scores[index, position + 1 :] = -np.inf
        if (word not in cues.SUFFIXES or word in cues.WIDE_SCOPE) and not is_name:
            scores[:position, position + 1 : _find_scope_stop(tokens, index, word) + 1] = -np.inf


def find_condition_stop(tokens: list[str], cue_indices: list[int]) -> int:
    """Return the index after the clause of the last condition or contrast among `cue_indices`, or 0.

    A line that ends before it has only a part of that clause, and so needs an ellipsis.
    """
    indices = [index for index in cue_indices if tokens[index].lower() in cues.CONNECTIVES]
    return _find_clause_stop(tokens, indices[-1]) if indices else 0


def _opens_embedded_claim(tokens: list[str], index: int, word: str, cue_indices: list[int]) -> bool:
    """Return whether `word`, at `index` of `tokens`, opens a clause with which a line must not start.

    That is any clause but a neutral report that no verdict among `cue_indices` follows.
    """
    if word not in ("that", "which"):
        return False
    if not index or not _is_neutral_report(tokens[index - 1]):
        return True
    return any(cue_index > index and tokens[cue_index] in cues.VERDICTS for cue_index in cue_indices)


def _is_neutral_report(token: str) -> bool:
    """Return whether a clause can stand alone if `token` precedes its "that", as in "said (Monday) that"."""
    return token in cues.NEUTRAL_VERBS or token[0].isupper() or token in cues.REPORT_ADJUNCTS


def _find_scope_stop(tokens: list[str], index: int, word: str) -> int:
    """Return the index after the `tokens` that the cue `word` at `index` governs to its right."""
    stop = _find_clause_stop(tokens, index)
    if word in cues.QUALIFIERS:
        return min(stop, index + 1 + _QUALIFIER_SCOPE_TOKENS)
    return min(stop, index + 2) if word in cues.PREFIXES else stop


def _find_clause_stop(tokens: list[str], index: int) -> int:
    """Return the index of the first separator after `index` in `tokens`, or their count if there is none."""
    return next((end for end in range(index + 1, len(tokens)) if tokens[end] in SEPARATORS), len(tokens))
