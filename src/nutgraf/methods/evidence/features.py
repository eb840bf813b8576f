"""The analysis of a query, and the evidence model's input features for a query and a document."""

import functools
from typing import NamedTuple

import numpy as np

from nutgraf.kernels.characters import DIGIT, UNSPACED
from nutgraf.kernels.evidence import (
    MAX_QUERY_TOKENS,
    PAIR_FEATURES,
    TERM_FEATURES,
    QueryMatcher,
)
from nutgraf.kernels.evidence_sentences import MATCH_FEATURES, SentenceMatcher
from nutgraf.kernels.indexing import LAYOUT_FEATURES
from nutgraf.kernels.tokens import find_tokens
from nutgraf.methods.evidence.index import DOCUMENT_FEATURES, EvidenceIndex, analyze_words
from nutgraf.text.embeddings import load_embedding_table
from nutgraf.text.language import stem_words
from nutgraf.text.tokenizer import Tokens
from nutgraf.utils.arrays import Floats, normalize_l2

MAX_TERM_COUNT = 24
_MIN_STEM_CHARS = 2  # One Korean syllable is part of too many words.
_MAX_PAIR_COUNT = 8_000_000  # of a term and a segment, at 64 bytes each
QUESTION_WORDS = ("what", "which", "who", "when", "where", "why", "how", "how many")
_QUESTION_WORD_INDICES = {word: index for index, word in enumerate(QUESTION_WORDS)} | {"whom": 2, "whose": 2}

_WORD_FEATURES = ("topicality", "capitalization rate", "is a number", "follows the question word", "position")
# These labels are stored with each model and compared on load.
INPUT_NAMES = {
    "pairs": PAIR_FEATURES,
    "terms": TERM_FEATURES + _WORD_FEATURES,
    "sentences": (*MATCH_FEATURES, *LAYOUT_FEATURES, "cosine with the query"),
    "context": (*QUESTION_WORDS, "term count", "best lexical score", "best coverage", *DOCUMENT_FEATURES),
}
_COVERAGE_COLUMN = MATCH_FEATURES.index("coverage of the query")


class Query:
    """A query's tokens and terms. The terms are its distinct stems, without English stop words.

    Args:
        string: The query.
        language: The ISO 639-1 code of the documents to match.
        neutral: As in `EvidenceIndex`.
        max_term_count: Of a query with more terms, the rarest are kept.

    Attributes:
        stem_ids: The stem of each token.
        token_terms: The term of each token, or -1.
        token_vectors: The embedding of each token.
        names: Each term as it was typed.
        is_reported: Whether a match of each term is worth reporting, which that of a stop word is not.
        term_vectors: The embedding of each term.
        word_features: Shape (n_terms, len(_WORD_FEATURES)).
        vectors: The mean embedding, and that of the first term after the question word, concatenated.
        question_words: A one-hot vector over `QUESTION_WORDS`, or zeros.
    """

    def __init__(
        self, string: str, language: str, *, neutral: bool = False, max_term_count: int = MAX_TERM_COUNT
    ) -> None:
        self.string = string = str.__str__(string)
        char_classes, *token_arrays = find_tokens(string)
        words = analyze_words(string, char_classes, Tokens(*token_arrays), language, neutral=neutral)
        tokens, entry_ids, table = words.tokens, words.lexicon.entry_ids, load_embedding_table()
        texts = tokens.get_texts(string)
        weights, stem_ids = words.weights.take(entry_ids).tolist(), words.lexicon.stem_ids.take(entry_ids)
        first_classes = char_classes.take(tokens.starts).tolist()
        has_lowercase = not string.isupper()
        for index, text in enumerate(texts):
            if not weights[index] and has_lowercase and len(text) > 1 and text.isupper():  # "US", "WHO"
                weights[index] = 0.3
            elif index and first_classes[index] == UNSPACED and len(text) == 1 and text in texts[index - 1]:
                weights[index] = 0  # The previous bigram ends with this letter.
        if not any(weights):
            weights = [0.1] * len(weights)

        token_indices = _select_highest(range(len(texts)), weights, MAX_QUERY_TOKENS)
        stems = stem_ids.tolist()
        first_by_stem = {stems[index]: index for index in reversed(token_indices) if weights[index]}
        term_indices = _select_highest(sorted(first_by_stem.values()), weights, max_term_count)
        term_by_stem = {stems[index]: term for term, index in enumerate(term_indices)}
        self.stem_ids = stem_ids.take(token_indices)
        self.token_terms = np.array([term_by_stem.get(stems[index], -1) for index in token_indices], np.intp)
        self.names = [texts[index] for index in term_indices]
        term_array = np.array(term_indices, np.intp)
        self.term_starts, self.term_ends = tokens.starts.take(term_array), tokens.ends.take(term_array)
        if neutral:  # Only the stem's n-grams are compared, so an inflected word matches inside a compound.
            stem_lengths = np.array(list(map(len, stem_words(self.names, language))), np.intp)
            self.term_ends = np.minimum(self.term_ends, self.term_starts + stem_lengths.clip(_MIN_STEM_CHARS))
        self.term_hashes = tokens.hashes.take(term_array)
        self.term_weights = np.array([weights[index] for index in term_indices], np.float32)
        is_stop_word = words.is_stop_word.take(entry_ids.take(term_array)).tolist()
        self.is_reported = [
            not is_stop or name.isupper() or all(is_stop_word)
            for name, is_stop in zip(self.names, is_stop_word, strict=True)
        ]

        token_ids = words.token_ids.take(entry_ids)
        self.token_vectors = table.get_vectors(token_ids)
        self.term_vectors = self.token_vectors.take(term_array, 0)
        self.question_words = np.zeros(len(QUESTION_WORDS), np.float32)
        question_index = -1 if neutral else self._find_question_word(texts)
        head_term = next((term for term, index in enumerate(term_indices) if index > question_index), 0)
        self.word_features = np.array(
            [
                (
                    table.topicality.item(token_ids.item(index)) / 2,
                    table.capitalization_rates.item(token_ids.item(index)) if not neutral else 0.2,
                    first_classes[index] == DIGIT,
                    (question_index >= 0 and term == head_term) / max(index - question_index, 1),
                    (term + 1) / len(term_indices),
                )
                for term, index in enumerate(term_indices)
            ],
            np.float32,
        )
        self.mean_vector = normalize_l2(self.term_weights.dot(self.term_vectors))
        self.vectors = np.concatenate([self.mean_vector, *self.term_vectors[head_term : head_term + 1]])

    def _find_question_word(self, texts: list[str]) -> int:
        """Mark the first question word of `texts` in `question_words`, and return its index or -1."""
        lowercase_texts = [*map(str.lower, texts), ""]
        for index, text in enumerate(lowercase_texts):
            if (word_index := _QUESTION_WORD_INDICES.get(text)) is not None:
                is_quantity = text == "how" and lowercase_texts[index + 1] in ("many", "much", "long", "old")
                self.question_words[word_index + is_quantity] = 1
                return index
        return -1


_create_cached_query = functools.lru_cache(maxsize=64)(Query)


def analyze_query(string: str, index: EvidenceIndex) -> Query:
    """Return the `Query` of `string` for the document of `index`, from a cache if it was used recently."""
    max_term_count = min(MAX_TERM_COUNT, _MAX_PAIR_COUNT // len(index.token_offsets) + 1)
    return _create_cached_query(
        string, index.language, neutral=index.is_neutral, max_term_count=max_term_count
    )


class Features(NamedTuple):
    """The network's input for one query and one document. `INPUT_NAMES` names the columns.

    Attributes:
        pairs: Shape (n_terms, n_sentences, n_pair_features).
        terms: Shape (n_terms, n_term_features). The first column sums to 1.
        sentences: Shape (n_sentences, n_sentence_features).
        context: Shape (n_context_features,).
        term_vectors: Shape (n_terms, embedding_dim).
        sentence_vectors: Shape (n_sentences, embedding_dim).
        query_vectors: Shape (2 * embedding_dim,).
    """

    pairs: Floats
    terms: Floats
    sentences: Floats
    context: Floats
    term_vectors: Floats
    sentence_vectors: Floats
    query_vectors: Floats


def match_query(index: EvidenceIndex, query: Query) -> QueryMatcher:
    """Return the matches of `query`, which has at least one term, in the document of `index`."""
    return QueryMatcher(index, query, index.entry_vectors.dot(query.term_vectors.T))


def build_features(index: EvidenceIndex, query: Query, matcher: QueryMatcher) -> Features:
    """Return the network's input, given the `matcher` of `index` and `query`."""
    term_count, sentence_count = len(query.names), len(index.sentence_vectors)
    match_features = SentenceMatcher(index, matcher).features
    cosines = index.sentence_vectors.dot(query.mean_vector)
    best_matches = match_features[:, : _COVERAGE_COLUMN + 1].max(0).tolist()
    query_features = np.array([term_count / (term_count + 5), best_matches[0], best_matches[-1]], np.float32)
    return Features(
        matcher.pair_features.reshape(term_count, -1, len(PAIR_FEATURES))[:, :sentence_count],
        np.concatenate([matcher.term_features, query.word_features], 1),
        np.concatenate([match_features, index.layout_features, 2 * cosines[:, None]], 1),
        np.concatenate([query.question_words, query_features, index.document_features]),
        query.term_vectors,
        index.sentence_vectors,
        query.vectors,
    )


def _select_highest(indices: range | list[int], weights: list[float], max_count: int) -> list[int]:
    """Return, in order, up to `max_count` of `indices` with the highest `weights`."""
    if len(indices) <= max_count:
        return list(indices)
    return sorted(sorted(indices, key=weights.__getitem__, reverse=True)[:max_count])
