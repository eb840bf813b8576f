"""The protocol that every extractive method implements, and Lead, its simplest implementation."""

from typing import TYPE_CHECKING, Protocol

import numpy as np

from nutgraf.selection.scores import Scores
from nutgraf.text.analysis import TokenizedDocument

if TYPE_CHECKING:
    from nutgraf.personalization.preferences import MatchResult


class Scorer(Protocol):
    """Scores the sentences of a document. Budgets, redundancy and mutes are left to the selection."""

    def score(self, text: TokenizedDocument, match: MatchResult | None = None, /) -> Scores:
        """Return the scores of the sentences of `text`.

        Args:
            text: A document with at least one sentence.
            match: Where the document matches the user's preferences, or None for a general summary. A scorer
                may ignore it: the selection then applies the preferences to its scores.
        """


class Lead:
    """Scores sentences by position alone. The first sentences are a strong baseline on news."""

    def score(self, text: TokenizedDocument, match: MatchResult | None = None) -> Scores:
        """Return 1 / sqrt(position), counting from 1, for the sentences of `text`. `match` is ignored."""
        return Scores(1 / np.sqrt(np.arange(1, len(text) + 1)))
