"""The loop that ranks the keywords of a document."""

from typing import Any

import cython
import numpy as np

from nutgraf.kernels.characters import DIGIT, UNSPACED
from nutgraf.utils.arrays import Ints

if not cython.compiled:
    from math import log1p

    from nutgraf.kernels.tokens import HashTable
    from nutgraf.kernels.types import ByteVector, Float32Vector, Float64Vector, HashVector, Index, IndexVector

_MAX_KEYWORD_CHARS = 40
_MIN_KEYWORD_TOPICALITY = 0.05
_UNKNOWN_WORD_WEIGHT = 0.5


def rank_keywords(
    lexicon: Any, tokens: Any, char_classes: ByteVector, topicality: Float32Vector, max_count: Index
) -> Ints:
    """Return the best entries of `lexicon`, by topicality and by the frequency of their stems.

    Only the first entry with a stem is ranked. Of two equal entries, the earlier one comes first.

    Args:
        lexicon: The `Lexicon` of `tokens`.
        tokens: The words of a document.
        char_classes: The class of each of its characters.
        topicality: How strongly each entry indicates a subject.
        max_count: The maximum number of entries.
    """
    entry_ids: IndexVector = lexicon.entry_ids
    first_indices: IndexVector = lexicon.first_indices
    token_ids: IndexVector = lexicon.token_ids
    stem_ids: HashVector = lexicon.stem_ids
    starts: IndexVector = tokens.starts
    ends: IndexVector = tokens.ends
    first_entries: HashTable = HashTable(len(stem_ids))
    stem_counts: IndexVector = np.zeros(len(stem_ids), np.intp)
    for token in range(len(entry_ids)):
        stem_counts[first_entries.setdefault(stem_ids[entry_ids[token]], entry_ids[token] + 1) - 1] += 1

    result = np.empty(max_count + 1, np.intp)
    ranking: IndexVector = result
    scores: Float64Vector = np.empty(max_count + 1)
    count: Index = 0
    for entry in range(len(stem_ids)):
        char_class: Index = char_classes[starts[first_indices[entry]]]
        length: Index = ends[first_indices[entry]] - starts[first_indices[entry]]
        if not stem_counts[entry] or float(topicality[entry]) <= _MIN_KEYWORD_TOPICALITY:
            continue
        if char_class == DIGIT or length > _MAX_KEYWORD_CHARS or (length == 1 and char_class != UNSPACED):
            continue
        score: float = float(topicality[entry]) * log1p(stem_counts[entry])
        if not token_ids[entry]:
            score *= _UNKNOWN_WORD_WEIGHT
        rank: Index = count
        while rank > 0 and scores[rank - 1] < score:
            scores[rank], ranking[rank] = scores[rank - 1], ranking[rank - 1]
            rank -= 1
        scores[rank], ranking[rank] = score, entry
        count = min(count + 1, max_count)
    return result[:count]
