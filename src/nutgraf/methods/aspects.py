"""Aspect-based summaries (Berkovsky, Baldwin and Zukerman 2008).

Each aspect of a document gets a fraction of the summary that is proportional to the user's interest in it.

Differences from the paper: the aspects are the document's sections. The interest in a section is not entered
as a number, but computed from how its heading and sentences match the user's preferences. Sentences are
ranked by continuous LexRank.
"""

import numpy as np

from nutgraf.methods.graph import compute_centrality
from nutgraf.personalization.preferences import MatchResult
from nutgraf.selection.scores import Scores
from nutgraf.text.analysis import TokenizedDocument, find_sections
from nutgraf.utils.arrays import Floats, Ints, normalize_by_max

_MIN_SECTION_WEIGHT = 0.1  # For a section without a match. The best-matching section has weight 1.
_BODY_MATCH_WEIGHT = 0.5  # Relative to a heading match. It applies only if some heading matches.


class Aspects:
    """Scores sentences so that the sections divide the budget by the user's interest in them."""

    def score(self, text: TokenizedDocument, match: MatchResult | None = None) -> Scores:
        """Return the scores of the sentences of `text`. Without `match`, all sections have equal weight."""
        section_ids, headings = find_sections(text)
        salience = compute_centrality(text, "continuous")
        if match is None:
            return Scores(
                _compute_interleaved_scores(text.lengths, section_ids, np.ones(len(headings)), salience)
            )

        relevance = match.features.relevance if match.features else np.zeros(len(text))
        section_sizes = np.bincount(section_ids)
        body_interest = normalize_by_max(np.bincount(section_ids, relevance**2) / section_sizes**0.5)
        heading_interest = match.compute_phrase_interest(headings)
        body_weight = _BODY_MATCH_WEIGHT if heading_interest.any() else 1
        interest = normalize_by_max(heading_interest + body_interest * body_weight)
        section_weights = 1 - match.personalization_weight * (1 - _MIN_SECTION_WEIGHT) * (1 - interest)
        salience = salience + match.personalization_weight * relevance
        scores = _compute_interleaved_scores(text.lengths, section_ids, section_weights, salience)
        return Scores(scores, is_personalized=True)


def _compute_interleaved_scores(
    word_counts: Ints, section_ids: Ints, section_weights: Floats, salience: Floats
) -> Floats:
    """Return sentence scores whose ranking divides any budget in proportion to `section_weights`."""
    sorted_indices = np.lexsort((-salience, section_ids))
    word_offsets = word_counts[sorted_indices].cumsum() - word_counts[sorted_indices]
    # For each sentence, the word count of the more salient sentences of its section.
    allocated_words = np.empty(len(word_counts))
    allocated_words[sorted_indices] = word_offsets - word_offsets[section_ids.searchsorted(section_ids)]
    # Sainte-Laguë apportionment: the section with the lowest ratio of words to weight is next.
    quotients = (allocated_words + word_counts.mean() / 2) / section_weights[section_ids]
    ranks = np.lexsort((-salience, quotients)).argsort()
    return 1 / np.sqrt(ranks + 1)
