"""Constraints against the ungrammatical deletions that the tagger still rates as grammatical.

Token `index` has position `index + 1` in a transition matrix.
"""

import numpy as np

from nutgraf.utils.arrays import Floats

_PENALTY = 8.0  # For a deletion that is usually wrong. One that is always wrong scores -inf.
_MAX_SUPERLATIVE_DISTANCE = 4  # In tokens after "one of".
_SUBORDINATORS = frozenset(
    "when while after before as although though because since despite for with".split()
)
_NONINITIAL_WORDS = frozenset("and or but of from to for by who which".split())
_AUXILIARIES = frozenset("will would can could may might must should has have had".split())
_NAME_CONNECTIVES = frozenset(("of", "for"))


def apply_headline_syntax(tokens: list[str], scores: Floats, *, is_truncated: bool) -> None:
    """Lower the `scores` of the transitions that break a name or a clause of `tokens`, in place.

    Args:
        tokens: The tokens of a sentence.
        scores: The transition scores, shape (n_tokens + 2, n_tokens + 2).
        is_truncated: Whether the sentence may lack its end, as a snippet does.
    """
    if is_truncated:
        scores[-2, -1] -= _PENALTY
    if tokens[0].lower() in _SUBORDINATORS and "," in tokens[:-1]:  # An introduction is not a main clause.
        comma_position = tokens.index(",") + 1
        scores[0, 2:comma_position] = scores[: comma_position + 1, -1] = -np.inf
    for index in range(1, len(tokens) - 1):
        previous_token, token, position = tokens[index - 1], tokens[index], index + 1
        if token[0].isupper():
            if previous_token == "the":  # "the United Nations" is not shortened as a person's name is.
                scores[:position, position + 1 : _find_name_stop(tokens, index) + 1] -= _PENALTY
        elif token in _NONINITIAL_WORDS:
            scores[0, position] = -np.inf
            if token in _NAME_CONNECTIVES and previous_token[0].isupper():
                name_index = index + 1 + (tokens[index + 1] == "the")
                if _find_name_stop(tokens, name_index) > name_index + 1:  # "Speaker of the House Ann Lee"
                    scores[position, name_index + 2 :] -= _PENALTY
            elif token == "of" and previous_token == "one":
                _require_superlative(tokens, index, scores)
        elif token.endswith(("ly", "ed")):
            scores[0, position] -= _PENALTY  # The subject is probably before it.
            if token.endswith("ly") and previous_token in _AUXILIARIES:
                scores[position, position + 2 :] = -np.inf
        elif token == "between" and "and" in tokens[index:]:
            and_position = tokens.index("and", index) + 1
            scores[position:and_position, and_position + 1 :] = scores[and_position, -1] = -np.inf


def enforce_article_agreement(tokens: list[str], scores: Floats) -> None:
    """Set the `scores` of the deletions to -inf that put "a" before a vowel, or "an" before a consonant."""
    starts_with_vowel = np.array([token[0] in "aeiouAEIOU" for token in tokens])
    for index, token in enumerate(tokens):
        if token.lower() in ("a", "an"):
            scores[index + 1, index + 3 : -1][starts_with_vowel[index + 2 :] == (len(token) == 1)] = -np.inf


def _find_name_stop(tokens: list[str], start: int) -> int:
    """Return the index after the run of capitalized `tokens` from `start`."""
    return next((index for index in range(start, len(tokens)) if not tokens[index][0].isupper()), len(tokens))


def _require_superlative(tokens: list[str], of_index: int, scores: Floats) -> None:
    """Forbid the transitions in `scores` that keep the "of" at `of_index` without a superlative after it."""
    for index in range(of_index + 1, min(of_index + 1 + _MAX_SUPERLATIVE_DISTANCE, len(tokens) - 1)):
        if tokens[index] == "most" or tokens[index].endswith("est"):
            scores[of_index + 1 : index + 1, index + 2 :] = -np.inf
            scores[index + 1, index + 3 if tokens[index] == "most" else -1 :] = -np.inf
            return
