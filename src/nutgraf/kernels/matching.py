"""Loops of personalization: term matching, the relevance features, and the words of a personal summary."""

from typing import Any

import cython
import numpy as np

from nutgraf.utils.arrays import Floats, Ints

if not cython.compiled:
    from math import exp, log1p, sqrt

    from nutgraf.kernels.tokens import HashTable
    from nutgraf.kernels.types import (
        BoolMatrix,
        BoolVector,
        Float32,
        Float32Matrix,
        Float32Vector,
        Float64Matrix,
        Float64Vector,
        HashVector,
        Index,
        IndexVector,
        Int8Matrix,
        prefetch,
    )

# Cosine similarities between a word and a term.
_UNRELATED_SIMILARITY = 0.35
_SYNONYM_SIMILARITY = 0.8
_MIN_DEMONYM_SIMILARITY = 0.7

_MAX_SEMANTIC_STRENGTH = 0.95  # Only a word with the term's own stem has strength 1.
_MIN_SENTENCE_STRENGTH = 0.5  # One very similar token reaches this, or two fairly similar ones.
_UNMATCHED_INTEREST_WEIGHT = 0.3  # An interest with no match still indicates the topic of the others.
_IDF_OFFSET = 0.1
_IDF_DECAY_RATE = 3.0
_FULL_STRENGTH_TOPICALITY = 0.4

_RELEVANCE_WEIGHTS = np.array([1, 0.6, 0.3, 0.2, 0, 0.5])  # one for each sentence feature
_TOPIC_ROW = 5  # The only feature that has an absolute scale.
_CONTEXT_DECAY_SENTENCES: Ints = np.array([3, 15], np.intp)  # one for each context feature
_CONTEXT_RADIUS_DECAY_LENGTHS = 4
_LENGTH_EXPONENT = -0.2
_CONTEXT_RELEVANCE_EXPONENT = 1.5
_EPSILON = 1e-9
_PREFETCH_DISTANCE = 8
_CACHE_LINE_BYTES = 64


def dequantize_rows(quantized: Int8Matrix, scales: Float32Vector, row_indices: IndexVector) -> Floats:
    """Return `quantized[rows] * scales[rows, None]`. `quantized` and `scales` have the same length.

    Raises:
        IndexError: If one of `row_indices` is out of range.
    """
    result = np.empty((len(row_indices), quantized.shape[1]), np.float32)
    vectors: Float32Matrix = result
    for index in range(len(row_indices)):
        row: Index = row_indices[index]
        if not 0 <= row < len(scales):
            raise IndexError(f"row {row} is out of range for {len(scales)} rows")
        if cython.compiled and index + _PREFETCH_DISTANCE < len(row_indices):
            next_row: Index = min(max(row_indices[index + _PREFETCH_DISTANCE], 0), len(scales) - 1)
            prefetch(cython.address(scales[next_row]))
            for column in range(0, quantized.shape[1], _CACHE_LINE_BYTES):
                prefetch(cython.address(quantized[next_row, column]))
        scale: Float32 = scales[row]
        for column in range(quantized.shape[1]):
            vectors[index, column] = scale * quantized[row, column]
    return result


def match_words(
    similarities: Float32Matrix, lexicon: Any, terms: Any, table: Any
) -> tuple[Ints, Floats, list[int]]:
    """Find the term that each distinct word matches best, and how strongly.

    Args:
        similarities: The cosine of each word and each term, shape (n_words, n_terms).
        lexicon: The `Lexicon` of those words.
        terms: The `Terms`.
        table: The `EmbeddingTable`.

    Returns:
        Each word's term index; its strength, from 0 if it is unrelated to 1 if it has the term's stem; and
        the indices of the words that are similar enough to a name to be its demonym. Those have strength 0.

    Raises:
        ValueError: If there are no terms.
    """
    if similarities.shape[1] == 0:
        raise ValueError("similarities has no column: there must be at least one term")
    token_ids: IndexVector = lexicon.token_ids
    stem_ids: HashVector = lexicon.stem_ids
    term_numbers: HashTable = terms.stem_table
    term_idf: Float32Vector = terms.idf
    is_name: BoolVector = terms.is_name
    idf: Float32Vector = table.idf
    topicality: Float32Vector = table.topicality
    results = np.empty(len(token_ids), np.intp), np.zeros(len(token_ids))
    best_terms: IndexVector = results[0]
    strengths: Float64Vector = results[1]
    possible_demonyms = []
    for word in range(len(token_ids)):
        term: Index = term_numbers.get(stem_ids[word]) - 1
        if term >= 0:
            best_terms[word], strengths[word] = term, 1
            continue
        term = 0
        for other_term in range(similarities.shape[1]):
            if similarities[word, other_term] > similarities[word, term]:
                term = other_term
        best_terms[word] = term
        similarity: float = float(similarities[word, term])
        if is_name[term]:
            if similarity >= _MIN_DEMONYM_SIMILARITY:
                possible_demonyms.append(word)
        elif similarity > _UNRELATED_SIMILARITY:
            strength: float = (similarity - _UNRELATED_SIMILARITY) / (
                _SYNONYM_SIMILARITY - _UNRELATED_SIMILARITY
            )
            topicality_factor: float = min(float(topicality[token_ids[word]]) / _FULL_STRENGTH_TOPICALITY, 1)
            # A word that is much more frequent than a term is weak evidence of it: most games are not chess.
            idf_factor: float = exp(_IDF_DECAY_RATE * min(float(idf[token_ids[word]] - term_idf[term]), 0))
            strengths[word] = min(strength, _MAX_SEMANTIC_STRENGTH) * topicality_factor * idf_factor
    return results[0], results[1], possible_demonyms


def sum_strengths(
    word_terms: IndexVector,
    word_strengths: Float64Vector,
    word_ids: IndexVector,
    token_offsets: IndexVector,
    term_count: Index,
) -> tuple[Floats, list[tuple[int, int]]]:
    """Sum the match strengths of each sentence's tokens, for each of `term_count` terms.

    Args:
        word_terms: The term of each distinct word.
        word_strengths: Its match strength.
        word_ids: The distinct word of each token.
        token_offsets: The index of each sentence's first token, followed by the token count.
        term_count: The number of terms.

    Returns:
        The sums, shape (n_sentences, term_count), and the sentence and index of each token of strength 1.
    """
    result = np.zeros((len(token_offsets) - 1, term_count), np.float32)
    sums: Float32Matrix = result
    full_matches = []
    for sentence in range(sums.shape[0]):
        for token in range(token_offsets[sentence], token_offsets[sentence + 1]):
            strength: float = word_strengths[word_ids[token]]
            if strength > 0:
                sums[sentence, word_terms[word_ids[token]]] += strength
                if strength == 1:
                    full_matches.append((sentence, int(token)))
    return result, full_matches


def find_semantic_matches(strengths: Float32Matrix, match_weights: Float32Matrix) -> Ints:
    """Return 1 where the terms that a sentence matches strongly have a total weight of 1 for an interest.

    Args:
        strengths: The summed match strengths, shape (n_sentences, n_terms).
        match_weights: Shape (n_interests, n_terms).

    Returns:
        0 or 1, shape (n_sentences, n_interests).
    """
    result = np.zeros((strengths.shape[0], match_weights.shape[0]), np.int8)
    levels: Int8Matrix = result
    totals: Float32Vector = np.empty(match_weights.shape[0], np.float32)
    for sentence in range(strengths.shape[0]):
        totals[:] = 0
        for term in range(strengths.shape[1]):
            if strengths[sentence, term] >= _MIN_SENTENCE_STRENGTH:
                for interest in range(len(totals)):
                    totals[interest] += match_weights[interest, term]
                    levels[sentence, interest] = totals[interest] >= 1
    return result


def compute_interest_directions(
    matches: Any, interest_weights: Float32Vector, topicality: Float32Vector
) -> tuple[Floats, Floats]:
    """Compute the two vectors with which the words of a document are compared.

    Args:
        matches: The document's `Matches`.
        interest_weights: The weight of each interest.
        topicality: The topicality for each id of the embedding table.

    Returns:
        The unit vector of the interests and its part orthogonal to the document, shape (2, embedding_dim);
        and the weight of each distinct word in the document's vector.
    """
    interest_vectors: Float32Matrix = matches.terms.interest_vectors
    word_vectors: Float32Matrix = matches.entry_vectors
    word_ids: IndexVector = matches.lexicon.entry_ids
    token_ids: IndexVector = matches.lexicon.token_ids
    results = np.zeros((2, word_vectors.shape[1]), np.float32), np.empty(len(token_ids), np.float32)
    directions: Float32Matrix = results[0]
    word_weights: Float32Vector = results[1]
    weight: Float32
    interest: Index
    for interest, max_level in enumerate(matches.max_levels.tolist()):
        weight = (
            interest_weights[interest]
            if max_level
            else interest_weights[interest] * _UNMATCHED_INTEREST_WEIGHT
        )
        for column in range(directions.shape[1]):
            directions[0, column] += weight * interest_vectors[interest, column]
    word_counts: Float32Vector = np.zeros(len(token_ids), np.float32)
    for token in range(len(word_ids)):
        word_counts[word_ids[token]] += 1
    for word in range(len(token_ids)):
        word_weights[word] = sqrt(topicality[token_ids[word]])
        weight = word_counts[word] * word_weights[word]
        for column in range(directions.shape[1] if weight else 0):
            directions[1, column] += weight * word_vectors[word, column]

    interest_norm: float = sqrt(_multiply_rows(directions, 0, 0) + _EPSILON)
    projection: float = (
        _multiply_rows(directions, 0, 1) / interest_norm / (_multiply_rows(directions, 1, 1) + _EPSILON)
    )
    for column in range(directions.shape[1]):
        directions[0, column] /= interest_norm
        directions[1, column] = directions[0, column] - projection * directions[1, column]
    return results


@cython.cfunc
def _multiply_rows(matrix: Float32Matrix, first_row: Index, second_row: Index) -> float:
    """Return the dot product of two rows of `matrix`."""
    product: float = 0
    for column in range(matrix.shape[1]):
        product += float(matrix[first_row, column] * matrix[second_row, column])
    return product


def add_term_scores(features: Float64Matrix, matches: Any, weights: Floats) -> None:
    """Add the scores for full matches, partial matches and mentions to rows 0, 1 and 4 of `features`.

    Args:
        features: Shape (n_features, n_sentences).
        matches: The document's `Matches`.
        weights: The weight of each interest.
    """
    interest_weights: Float32Vector = weights
    sentence: Index
    interest: Index
    for sentence, interest in {
        (mention.sentence_index, mention.interest_index) for mention in matches.mentions
    }:
        features[4, sentence] += interest_weights[interest]
    strengths: Float32Matrix = matches.strengths
    term_idf: Float32Vector = matches.terms.idf
    term_weights: Float32Vector = weights.dot(matches.terms.term_weights)
    sentence_count: Index = strengths.shape[0]
    presence: Float64Vector = np.zeros(len(term_weights))
    for sentence in range(sentence_count):
        for term in range(len(term_weights)):
            presence[term] += min(strengths[sentence, term], 1)
    for sentence in range(sentence_count):
        for term in range(len(term_weights)):
            strength: float = float(strengths[sentence, term])
            if strength > 0:
                # A term that occurs throughout the document does not distinguish any one sentence.
                sentence_idf: float = log1p(sentence_count / (presence[term] + 0.5))
                weight: float = (
                    float(term_weights[term]) * sentence_idf * (float(term_idf[term]) + _IDF_OFFSET)
                )
                if strength >= 1:
                    features[0, sentence] += weight * sqrt(strength)
                else:
                    features[1, sentence] += weight * strength


def add_embedding_scores(
    features: Float64Matrix,
    similarities: Float32Matrix,
    word_weights: Float32Vector,
    word_ids: IndexVector,
    token_offsets: IndexVector,
) -> None:
    """Add the similarities to the two vectors of `compute_interest_directions` to rows 2 and 3.

    Args:
        features: Shape (n_features, n_sentences).
        similarities: Each distinct word's cosine with those two vectors, shape (n_words, 2).
        word_weights: How much each distinct word indicates a subject.
        word_ids: The distinct word of each token.
        token_offsets: The index of each sentence's first token, followed by the token count.
    """
    for sentence in range(features.shape[1]):
        for token in range(token_offsets[sentence], token_offsets[sentence + 1]):
            word: Index = word_ids[token]
            if word_weights[word] > 0:
                similarity: float = max(float(similarities[word, 0]), 0)
                features[2, sentence] += similarity * similarity
                features[3, sentence] += word_weights[word] * similarities[word, 1]


def add_topic_scores(
    features: Float64Matrix, shares: Float32Matrix, masks: BoolMatrix, weights: Float32Vector
) -> None:
    """Add to row 5 of `features` how much each sentence is about the topics of the interests, from 0 to 1.

    Args:
        features: Shape (n_features, n_sentences).
        shares: The probability of each interest's topics in each sentence, which may have further rows.
        masks: The topics of each interest, shape (n_interests, n_topics).
        weights: The weight of each interest.
    """
    max_weight: float = _EPSILON
    for topic in range(masks.shape[1]):
        topic_weight: float = 0
        for interest in range(len(weights)):
            topic_weight += float(weights[interest]) if masks[interest, topic] else 0
        max_weight = max(max_weight, topic_weight)
    for sentence in range(features.shape[1]):
        share: float = 0
        for interest in range(len(weights)):
            share += float(weights[interest] * shares[sentence, interest])
        features[_TOPIC_ROW, sentence] += sqrt(share / max_weight)


def finish_relevance_features(features: Float64Matrix, lengths: IndexVector) -> Floats:
    """Scale the six sentence features in place, and compute the two context features from them.

    Args:
        features: Shape (8, n_sentences). The last two rows are zeros.
        lengths: The token count of each sentence.

    Returns:
        Each sentence's relevance, from 0 to 1.
    """
    sentence_count: Index = len(lengths)
    context_row: Index = len(_RELEVANCE_WEIGHTS)
    for sentence in range(sentence_count):
        length_factor: float = float(lengths[sentence]) ** _LENGTH_EXPONENT
        for row in range(_TOPIC_ROW):
            features[row, sentence] *= length_factor

    result = np.zeros(sentence_count)
    relevance: Float64Vector = result
    term_scale: float = _find_max_magnitude(features[0]) + 0.5 * _find_max_magnitude(features[1])
    for row in range(context_row):
        # One scale keeps the two term scores comparable.
        if row < _TOPIC_ROW:
            _divide(features[row], term_scale if row < 2 else _find_max_magnitude(features[row]))
        for sentence in range(sentence_count):
            relevance[sentence] += _RELEVANCE_WEIGHTS[row] * features[row, sentence]
    for sentence in range(sentence_count):
        relevance[sentence] = max(relevance[sentence], 0)
    _divide(relevance, _find_max_magnitude(relevance))

    for index in range(len(_CONTEXT_DECAY_SENTENCES)):
        _add_decaying_context(features[context_row + index], relevance, _CONTEXT_DECAY_SENTENCES[index])
        _divide(features[context_row + index], _find_max_magnitude(features[context_row + index]))
    return result


@cython.cfunc
def _add_decaying_context(context: Float64Vector, relevance: Float64Vector, decay_length: Index) -> None:
    """Add each sharpened `relevance` to the `context` around it, decaying by e per `decay_length`."""
    decay: float = exp(-1 / decay_length)
    for sentence in range(len(relevance)):
        value: float = relevance[sentence] ** _CONTEXT_RELEVANCE_EXPONENT
        context[sentence] += value
        for distance in range(1, min(_CONTEXT_RADIUS_DECAY_LENGTHS * decay_length + 1, len(relevance))):
            value *= decay
            if sentence - distance >= 0:
                context[sentence - distance] += value
            if sentence + distance < len(relevance):
                context[sentence + distance] += value


@cython.cfunc
def _find_max_magnitude(values: Float64Vector) -> float:
    """Return the largest absolute value in `values`."""
    magnitude: float = 0
    for index in range(len(values)):
        magnitude = max(magnitude, abs(values[index]))
    return magnitude


@cython.cfunc
def _divide(values: Float64Vector, scale: float) -> None:
    """Divide `values` in place by `scale`, which may be 0."""
    for index in range(len(values)):
        values[index] /= scale + _EPSILON


@cython.final
@cython.cclass
class ExpectedWords:
    """How often a personal summary is expected to contain each token's term and bigram.

    The summary copies its tokens from the sentences in proportion to the softmax of their relevance.

    Args:
        relevance: Each sentence's relevance logit.
        text: The `TokenizedDocument`.
        features: Its `Features` for the general model.
        word_ids: Each token's id in the embedding table.
        word_factors: For each such id, a factor of its expected count. The last applies to higher ids.
        word_priors: Likewise, its expected count in any summary.
        token_factors: A further factor for each id of the general model's vocabulary.
        config: The `PersonalizationConfig`.
    """

    _token_offsets: IndexVector
    _bigram_ids: IndexVector
    _term_counts: Float32Vector
    _bigram_counts: Float32Vector
    _config: object

    def __init__(
        self,
        relevance: Float64Vector,
        text: Any,
        features: Any,
        word_ids: IndexVector,
        word_factors: Float32Vector,
        word_priors: Float32Vector,
        token_factors: Float32Vector,
        config: Any,
    ) -> None:
        token_offsets: IndexVector = text.token_offsets
        token_ids: IndexVector = features.token_ids
        term_ids: IndexVector = features.term_ids
        self._token_offsets, self._bigram_ids, self._config = token_offsets, features.bigram_ids, config
        copy_counts: Float64Vector = _compute_copy_counts(relevance, token_offsets, config.copied_token_count)
        copied_terms: Float32Vector = np.zeros(len(term_ids), np.float32)
        self._bigram_counts = np.zeros(len(term_ids), np.float32)
        for sentence in range(len(relevance)):
            for token in range(token_offsets[sentence], token_offsets[sentence + 1]):
                copied_terms[term_ids[token]] += copy_counts[sentence]
                self._bigram_counts[self._bigram_ids[token]] += copy_counts[sentence]

        self_discount: float = config.self_discount
        self._term_counts = np.empty(len(term_ids), np.float32)
        for sentence in range(len(relevance)):
            for token in range(token_offsets[sentence], token_offsets[sentence + 1]):
                word: Index = min(word_ids[token], len(word_factors) - 1)
                count: float = copied_terms[term_ids[token]] - self_discount * copy_counts[sentence]
                self._term_counts[token] = (
                    count * word_factors[word] * token_factors[token_ids[token]] + word_priors[word]
                )

    def sum_match_probabilities(self) -> Floats:
        """Return for each sentence how many of its tokens the summary is expected to contain."""
        result = np.zeros(len(self._token_offsets) - 1)
        sums: Float64Vector = result
        for sentence in range(len(sums)):
            for token in range(self._token_offsets[sentence], self._token_offsets[sentence + 1]):
                sums[sentence] += _compute_match_probability(self._term_counts[token])
        return result

    def estimate_tokens(self, token_indices: IndexVector) -> Floats:
        """Return the expected matches and the overlap weight of each of `token_indices`, shape (n, 2)."""
        config: Any = self._config
        bigram_weight: float = config.bigram_weight
        repetition_exponent: float = config.repetition_exponent
        result = np.empty((len(token_indices), 2))
        estimates: Float64Matrix = result
        for index in range(len(token_indices)):
            count: float = float(self._term_counts[token_indices[index]])
            word_probability: float = _compute_match_probability(count)
            bigram_count: float = float(self._bigram_counts[self._bigram_ids[token_indices[index]]])
            # A second occurrence of a word matches only if the summary has it twice, as it may have "the".
            redundancy: float = 0.5 * word_probability * (1 + count) ** -repetition_exponent
            estimates[index, 0] = (
                word_probability + _compute_match_probability(bigram_weight * bigram_count) + redundancy
            )
            estimates[index, 1] = sqrt(redundancy)
        return result


@cython.cfunc
def _compute_copy_counts(
    relevance: Float64Vector, token_offsets: IndexVector, total_count: float
) -> Float64Vector:
    """Return how often each token of each sentence is copied, such that the counts sum to `total_count`."""
    max_relevance: float = relevance[0]
    for sentence in range(len(relevance)):
        max_relevance = max(max_relevance, relevance[sentence])
    counts: Float64Vector = np.empty(len(relevance))
    count_sum: float = 0
    for sentence in range(len(relevance)):
        counts[sentence] = exp(relevance[sentence] - max_relevance)
        count_sum += counts[sentence] * (token_offsets[sentence + 1] - token_offsets[sentence])
    _divide(counts, count_sum / total_count)
    return counts


@cython.cfunc
@cython.inline
def _compute_match_probability(expected_count: float) -> float:
    """Return the Poisson probability of at least one occurrence, given `expected_count`."""
    return 1 - exp(-expected_count)
