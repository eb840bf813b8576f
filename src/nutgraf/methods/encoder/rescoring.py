"""The combination of an encoder's scores with the evidence model's logits for a query."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nutgraf.methods.encoder.model import Encoder
from nutgraf.methods.evidence.index import EvidenceIndex, get_index
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.text.language import detect_language
from nutgraf.text.tokenizer import tokenize
from nutgraf.utils.arrays import Bools, Floats, Ints

SHORTLIST_SIZE = 24
_PARAPHRASE_SHORTLIST_SIZE = 256  # for a query in the text's language that shares few words with it
_MIN_TOKEN_OVERLAP = 0.5  # the fraction of the query's tokens that a text contains
_MAX_HEADING_CHARS = 200


class Weights(NamedTuple):
    """A linear model from the columns of `build_features` to a logit. `benchmarks/encoders.py` fits them."""

    logit: float
    score: float
    paragraph_score: float
    bias: float


# The cross-encoder's ratio of `score` to `logit` is the best for recall; only the scale and bias are fitted.
CROSS_ENCODER_WEIGHTS = Weights(0.62, 1.86, 0, -2.35)
EMBEDDING_WEIGHTS = Weights(0.77, 1.58, 0.18, -1.67)
CROSS_LANGUAGE_WEIGHTS = Weights(0.54, 5.63, 7.68, -5.96)


def rescore_evidence(encoder: Encoder, text: TokenizedDocument, query: str, logits: Floats) -> Floats:
    """Return the evidence model's `logits` of `text` for `query`, combined with the scores of `encoder`.

    The result has the scale of `logits`, so the evidence model's calibration still applies.

    Raises:
        InputError: If too many sentences are in another language than `query`.
    """
    features, is_cross_language = build_features(encoder, text, query, logits)
    weights = CROSS_ENCODER_WEIGHTS if encoder.is_cross_encoder else EMBEDDING_WEIGHTS
    return (features * np.where(is_cross_language[:, None], CROSS_LANGUAGE_WEIGHTS, weights)).sum(1)


def build_features(
    encoder: Encoder, text: TokenizedDocument, query: str, logits: Floats
) -> tuple[Floats, Bools]:
    """Score a shortlist of the sentences of `text` for `query` with `encoder`.

    The shortlist has the sentences with the highest `logits`, and all those in another language than `query`,
    whose logits are uninformative.

    Returns:
        A column for each field of `Weights`, and whether each sentence is in another language.
    """
    index, query_hashes = get_index(text), tokenize(query).hashes
    is_cross_language = _find_cross_language_sentences(text, query, query_hashes)
    size = SHORTLIST_SIZE if _has_overlap(query_hashes, text.tokens.hashes) else _PARAPHRASE_SHORTLIST_SIZE
    is_shortlisted = is_cross_language.copy()
    is_shortlisted[np.where(is_cross_language, np.inf, -logits).argsort(kind="stable")[:size]] = True

    texts = [
        _add_heading(index, sentence_index, text.get_sentence(sentence_index))
        for sentence_index in is_shortlisted.nonzero()[0].tolist()
    ]
    shortlist_scores = encoder.compute_scores([query], texts)[0]
    scores = np.full(len(text), shortlist_scores.min())  # No other sentence may outrank the shortlist.
    scores[is_shortlisted] = shortlist_scores
    paragraph_scores = np.full(len(text), -np.inf)
    np.maximum.at(paragraph_scores, index.paragraph_indices, scores)
    columns = logits, scores, paragraph_scores[index.paragraph_indices], np.ones(len(text))
    return np.stack(columns, 1), is_cross_language


def _find_cross_language_sentences(text: TokenizedDocument, query: str, query_hashes: Ints) -> Bools:
    """Return whether each sentence is in a passage of `text` with another language than `query`.

    The language of a short query is uncertain, so the passage must also lack most of `query_hashes`.
    """
    query_language = detect_language(query)
    is_cross_language = np.zeros(len(text), np.bool_)
    boundaries = sorted({0, *text.starts.searchsorted(text.part_starts).tolist(), len(text)})
    for start, stop in pairwise(boundaries):
        language = text.language
        if len(boundaries) > 2:
            language = detect_language(text.string[text.starts[start] : text.ends[stop - 1]])
        hashes = text.tokens.hashes[text.token_offsets[start] : text.token_offsets[stop]]
        is_cross_language[start:stop] = language != query_language and not _has_overlap(query_hashes, hashes)
    return is_cross_language


def _has_overlap(query_hashes: Ints, hashes: Ints) -> bool:
    """Return whether the tokens with `hashes` include enough of those with `query_hashes`."""
    return len(np.intersect1d(query_hashes, hashes)) >= _MIN_TOKEN_OVERLAP * len(np.unique(query_hashes))


def _add_heading(index: EvidenceIndex, sentence_index: int, sentence: str) -> str:
    """Return `sentence`, the text at `sentence_index`, after its heading, which often names its subject."""
    heading_index = index.heading_indices.item(sentence_index)
    if heading_index < 0 or heading_index == sentence_index:
        return sentence
    start, stop = index.token_offsets[heading_index : heading_index + 2].tolist()
    if start == stop:
        return sentence
    heading = index.string[index.tokens.starts[start] : index.tokens.ends[stop - 1]]
    return f"{heading[:_MAX_HEADING_CHARS]}: {sentence}"
