"""The evidence model's training examples: a question with a sample of its document's sentences."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nutgraf.datasets.questions import Question, Span
from nutgraf.methods.evidence.features import INPUT_NAMES, Features, Query, build_features, match_query
from nutgraf.methods.evidence.index import EvidenceIndex
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.utils.arrays import Floats

CANDIDATE_COUNT = 32
_MAX_POSITIVE_COUNT = 10
_RANDOM_NEGATIVE_COUNT = 13  # Without these, the model scores sentences without any match arbitrarily.
_PADDING_LOG_WEIGHT = -1e4
# A negative is hard if the weighted sum of these features is high.
_HARDNESS_WEIGHTS = {
    "relative lexical score": 1,
    "relative score of the paragraph": 0.3,
    "that of the previous sentence": 0.2,
    "heading is named by a matching sentence": 0.3,
    "cosine with the query": 0.3,
    "position in the document": 0.3,
}
_HARDNESS_VECTOR = np.array([_HARDNESS_WEIGHTS.get(name, 0) for name in INPUT_NAMES["sentences"]], np.float32)


class Example(NamedTuple):
    """One question with `CANDIDATE_COUNT` sentences, padded if the document has fewer.

    Attributes:
        features: The network's input for those sentences, in half precision.
        fractions: The fraction of the evidence in each sentence. All are 0 if there is no evidence.
        log_weights: The log of the number of sentences that each sampled sentence represents.
    """

    features: Features
    fractions: Floats
    log_weights: Floats


def compute_evidence_fractions(text: TokenizedDocument, evidence: Sequence[Span]) -> Floats:
    """Return the fraction of the characters of `evidence` in each sentence of `text`, or zeros for none."""
    overlaps = np.zeros(len(text))
    for start, end in evidence:
        overlaps += np.maximum(np.minimum(text.ends, end) - np.maximum(text.starts, start), 0)
    return overlaps / max(overlaps.sum(), 1)


def build_example(
    text: TokenizedDocument, index: EvidenceIndex, question: Question, generator: np.random.Generator
) -> Example | None:
    """Return the example for `question`, or None if it has no term or its evidence is in no sentence.

    Args:
        text: The document.
        index: Its index.
        question: The question.
        generator: Samples the random negatives.
    """
    query = Query(question.query, text.language, neutral=index.is_neutral)
    fractions = compute_evidence_fractions(text, question.evidence)
    if not query.names or (question.evidence and not fractions.any()):
        return None
    features = build_features(index, query, match_query(index, query))
    hardness = features.sentences.dot(_HARDNESS_VECTOR)
    positive_count = min(np.count_nonzero(fractions), _MAX_POSITIVE_COUNT)
    positive_indices = (-fractions).argsort(kind="stable")[:positive_count]
    negative_indices = np.flatnonzero(fractions == 0)
    ranking = np.concatenate([positive_indices, negative_indices[(-hardness[negative_indices]).argsort()]])
    log_weights = np.zeros(CANDIDATE_COUNT, np.float32)
    if len(ranking) > CANDIDATE_COUNT:
        hard_count = CANDIDATE_COUNT - _RANDOM_NEGATIVE_COUNT
        log_weights[hard_count:] = math.log((len(ranking) - hard_count) / _RANDOM_NEGATIVE_COUNT)
        generator.shuffle(ranking[hard_count:])
    log_weights[len(ranking) :] = _PADDING_LOG_WEIGHT
    indices = np.resize(ranking, CANDIDATE_COUNT)
    fractions = fractions[indices] * (log_weights == 0)
    features = features._replace(
        pairs=features.pairs[:, indices],
        sentences=features.sentences[indices],
        sentence_vectors=features.sentence_vectors[indices],
    )
    return Example(
        Features(*(array.astype(np.float16) for array in features)),
        (fractions / (fractions.sum() or 1)).astype(np.float32),
        log_weights,
    )
