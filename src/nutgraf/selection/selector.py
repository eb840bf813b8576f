"""The selection of a summary's sentences: rank, solve, then fill the budget without duplicates."""

from bisect import bisect_left
from itertools import filterfalse
from typing import NamedTuple

import numpy as np

from nutgraf.kernels.selection import EXACT, NEAR, RedundancyFilter, SelectedSentences
from nutgraf.selection.blocks import add_block_context
from nutgraf.selection.budget import Budget
from nutgraf.selection.objective import Constraints
from nutgraf.selection.scores import LEXICAL_MUTE, NOT_MUTED, SEMANTIC_MUTE, PersonalizationSignals, Scores
from nutgraf.selection.solvers import propose_sentences
from nutgraf.text.analysis import MAX_SHORT_DOCUMENT_TOKENS, TokenizedDocument
from nutgraf.utils.arrays import Bools, Floats

# Without a budget, a long document gets this count times its relative length to this power.
_LONG_DOCUMENT_BASE_COUNT = 4
_LONG_DOCUMENT_COUNT_EXPONENT = 0.4
_MAX_TOKEN_BUDGET_RETRIES = 30


class Selection(NamedTuple):
    """The sentences of a summary.

    Attributes:
        indices: The selected sentences, in document order.
        priorities: The personalized score of every sentence, shape (n_sentences,).
        truncation_offset: Where the only selected sentence ends, if no complete sentence fits.
    """

    indices: list[int]
    priorities: Floats
    truncation_offset: int | None = None


def select_sentences(
    text: TokenizedDocument,
    scores: Scores,
    budget: Budget,
    signals: PersonalizationSignals,
    is_deferred: Bools | None = None,
) -> Selection:
    """Select the best sentences that fit `budget`. Of two equal sentences, the earlier one is selected.

    Args:
        text: A document with at least one sentence.
        scores: A scorer's result for it.
        budget: The limits on the summary's length.
        signals: The user's personalization signals.
        is_deferred: Whether each sentence is selected only after all others, or None if none is.

    Returns:
        At least one sentence, truncated if necessary.

    Raises:
        OptionError: If `budget.count_tokens` returns an invalid count, or nothing fits `budget.tokens`.
    """
    priorities = signals.compute_priority(scores)[0]
    ranking, semantic_muted, lexical_muted = _rank_sentences(priorities, scores, signals)
    deferred = [] if is_deferred is None else list(filter(is_deferred.item, ranking))
    if is_deferred is not None and 0 < len(deferred) < len(ranking):
        ranking = list(filterfalse(is_deferred.item, ranking))
        priorities = priorities * ~is_deferred
    limits, requested_count = budget.compute_size_limits(text, ranking), budget.compute_sentence_count(text)
    if requested_count or limits:
        min_count, max_count = requested_count or 0, requested_count or len(text)
    else:
        min_count, max_count = _compute_default_counts(text, scores)

    selected = SelectedSentences(text, scores, limits)
    target_count = max_count if limits else min_count
    if min_count < len(text):
        proposal = propose_sentences(
            text, scores, signals, ranking, Constraints(limits, min_count, max_count)
        )
        selected.add_candidates(proposal.sentence_indices, max_count if proposal.is_exact else target_count)
    if scores.verdict_indices:  # A claim can be added only after its verdict, which may have a lower rank.
        selected.fill_budget(ranking, target_count, False)
    selected.fill_budget(ranking, target_count, bool(requested_count) or not limits)
    if deferred and (not limits or len(selected.indices) >= len(selected.remove_noise(ranking))):
        selected.add_candidates(deferred, target_count)
    selected.add_candidates(semantic_muted, target_count)
    if requested_count:  # Near duplicates, such as the lines of a log, may make up a requested number.
        selected.add_candidates(ranking + deferred, requested_count, NEAR)
        selected.add_candidates(semantic_muted, requested_count, NEAR)
        if not limits:
            selected.add_candidates(lexical_muted, requested_count, NEAR)

    indices = list(selected.indices)
    if budget.tokens:
        fillers = list(filter(selected.is_more_than_fragment, selected.remove_noise(ranking)))
        indices = _enforce_token_budget(text, indices, fillers, max_count, budget, limits[-1].sizes)
    if not indices:
        return Selection(ranking[:1], priorities, budget.find_truncation_offset(text, ranking[0]))
    if text.blocks:
        is_muted = None if signals.mute_levels is None else signals.mute_levels != NOT_MUTED
        indices = add_block_context(text, indices, priorities, budget, is_muted)
    return Selection(sorted(indices), priorities)


def _rank_sentences(
    priorities: Floats, scores: Scores, signals: PersonalizationSignals
) -> tuple[list[int], list[int], list[int]]:
    """Return the unmuted, the semantically muted and the lexically muted sentences, each best first.

    If all sentences are muted, the least muted ones are returned as the unmuted.
    """
    if signals.mute_levels is None:
        return sorted(range(len(priorities)), key=priorities.tolist().__getitem__, reverse=True), [], []
    ranking = np.lexsort((-scores.salience, -priorities))
    unmuted, semantic, lexical = (
        ranking[signals.mute_levels[ranking] == level].tolist()
        for level in (NOT_MUTED, SEMANTIC_MUTE, LEXICAL_MUTE)
    )
    if unmuted:
        return unmuted, semantic, lexical
    return (semantic, [], lexical) if semantic else (lexical, [], [])


def _compute_default_counts(text: TokenizedDocument, scores: Scores) -> tuple[int, int]:
    """Return the minimum and the maximum number of sentences when no budget is given."""
    if text.is_long:
        relative_length = len(text.tokens) / MAX_SHORT_DOCUMENT_TOKENS
        count = round(_LONG_DOCUMENT_BASE_COUNT * relative_length**_LONG_DOCUMENT_COUNT_EXPONENT)
        return count, count
    return scores.min_count or scores.default_count, scores.default_count


def _enforce_token_budget(
    text: TokenizedDocument,
    indices: list[int],
    ranking: list[int],
    max_count: int,
    budget: Budget,
    estimated_sizes: list[int],
) -> list[int]:
    """Count the tokens of `indices` exactly, then drop or add sentences to fit the token `budget`."""

    def fits_budget(sentence_indices: list[int]) -> bool:
        return budget.is_satisfied_by(
            "\n".join(map(text.get_sentence, sorted(sentence_indices))), text.language
        )

    if indices and not fits_budget(indices):
        counts = range(1, len(indices))
        indices = indices[: bisect_left(counts, True, key=lambda count: not fits_budget(indices[:count]))]
    redundancy_filter = RedundancyFilter(text)
    for index in indices:
        redundancy_filter.try_add(index, EXACT)
    selected_indices = set(indices)
    unselected_indices = sorted(
        (index for index in ranking if index not in selected_indices), key=estimated_sizes.__getitem__
    )
    for index in unselected_indices[:_MAX_TOKEN_BUDGET_RETRIES]:
        if len(indices) >= max_count or not fits_budget([*indices, index]):
            break  # The remaining sentences are longer.
        if redundancy_filter.try_add(index):
            indices.append(index)
    return indices
