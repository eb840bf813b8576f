"""Training for the topic model, from seed words and unlabelled text.

The seeds label each passage, by their occurrences and by the embeddings. A linear classifier learns from
those labels with random words hidden, and so finds the other words and names of each topic. It labels the
passages again for the next classifier. The model is the mean of all, plus a fixed weight for each seed.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from nutgraf.kernels.tokens import HashTable
from nutgraf.text.embeddings import load_embedding_table
from nutgraf.text.tokenizer import UNKNOWN_ID
from nutgraf.text.topics import (
    KEYS_PER_TOKEN,
    TopicConfig,
    extract_feature_keys,
    normalize_topic_name,
    save_topic_model,
)
from nutgraf.utils.arrays import Bools, Floats, Ints, normalize_l2

_WORD, _CAPITALIZED_WORD, _BIGRAM = range(KEYS_PER_TOKEN)
_MIN_FEATURE_COUNTS = (6, 15, 15)  # in that order
_PROPER_NOUN_CAPITALIZATION_RATE = 0.9

# The labels.
_SEED_LOGIT_WEIGHT = 2
_SEED_WEIGHTS_BY_IDF = (3.2, 7.2), (0.3, 1.3)  # the ends of a ramp: a frequent word is a weak seed
_SEED_SCORE_OFFSET = 0.25
_CENTROID_LOGIT_WEIGHT = 12
_CENTERING_WEIGHT = 0.5
_RELABELLING_SCALE = 0.7
_MIN_LABEL_PROBABILITY = 0.3
_TYPICAL_EXAMPLE_COUNT = 900  # A topic gets the geometric mean of this and of its number of passages.
_MAX_EXAMPLE_COUNT = 2700

# The classifier.
_EPOCH_COUNT = 2
_BATCH_SIZE = 2048
_MIN_KEEP_RATE = 0.3
_MAX_INPUT_LENGTH = 90  # in tokens; a longer passage is labelled whole, and sampled down to this length
_FEATURE_LEARNING_RATES = (4, 4, 1.3)  # one for each classifier; a low one favors the embeddings
_EMBEDDING_LEARNING_RATE = 0.6
_INITIAL_SQUARED_GRADIENT = 0.01

# The stored weights.
_SEED_WEIGHT = 8
_MAX_ROW_LENGTH = 69
_MIN_WEIGHT = 1.5
_WEIGHT_STEP = 0.15
_CONFIG = TopicConfig(
    logit_scale=0.58 * _WEIGHT_STEP,
    length_smoothing=10,
    max_length=160,
    context_weight=0.3,
    match_probability=0.0238,
    match_size_exponent=0.8,
    min_word_weight=28,
    lead_weight=0.4,
)


class Taxonomy(NamedTuple):
    """The topics, as the seed files describe them.

    Attributes:
        topic_names: The name of each topic.
        topics_by_name: The indices of the topics for each normalized name of a topic or of a group.
        seeds: The words and two-word phrases of each topic.
        ambiguous_names: The normalized names that often have another sense.
    """

    topic_names: list[str]
    topics_by_name: dict[str, list[int]]
    seeds: list[list[str]]
    ambiguous_names: list[str]


class _Features(NamedTuple):
    """The features of the classifier.

    Attributes:
        keys: The sorted keys, shape (n_features,).
        vectors: The weighted embedding of each feature that is a word, shape (n_features, embedding_dim).
        counts: The occurrences in each passage, shape (n_passages, n_features).
        lengths: The token count of each passage.
    """

    keys: Ints
    vectors: Floats
    counts: csr_array
    lengths: Ints


def read_taxonomy(paths: Iterable[Path]) -> Taxonomy:
    """Read the seed files at `paths`.

    Each is a group of topics in TOML. The top-level `names` are the comma-separated names of the group. Each
    table is a topic, with its further `names` and its `seeds`, in which an underscore joins two words. A
    capitalized seed that is also a common word counts only where it is capitalized. A name that often has
    another sense ends with a question mark.
    """
    taxonomy = Taxonomy([], defaultdict(list), [], [])
    for path in paths:
        group = tomllib.loads(path.read_text("utf-8"))
        group_names = group.pop("names", "")
        for topic_name, topic in group.items():
            names = [topic_name, *re.findall(r"\w[^,]*", f"{group_names},{topic.get('names', '')}")]
            keys = {normalize_topic_name(name.removesuffix("?")): name.endswith("?") for name in names}
            for key, is_ambiguous in keys.items():
                taxonomy.topics_by_name[key].append(len(taxonomy.topic_names))
                if is_ambiguous and key not in taxonomy.ambiguous_names:
                    taxonomy.ambiguous_names.append(key)
            taxonomy.topic_names.append(topic_name)
            taxonomy.seeds.append([seed.replace("_", " ") for seed in topic["seeds"].split()])
    return taxonomy


def train_topic_model(taxonomy: Taxonomy, passages: Sequence[str], directory: Path, seed: int = 0) -> None:
    """Train a model of `taxonomy` on the English `passages`, and write it to `directory`.

    Args:
        taxonomy: The topics and their seeds.
        passages: Unlabelled texts of about a paragraph each.
        directory: The model directory.
        seed: The seed for sampling.
    """
    generator = np.random.default_rng(seed)
    seed_keys = [np.array(list(map(_get_seed_key, seeds)), np.uint32) for seeds in taxonomy.seeds]
    features = _extract_features(passages, np.concatenate(seed_keys))
    is_seed = np.stack([np.isin(features.keys, keys) for keys in seed_keys], 1)
    seed_weights = _SEED_WEIGHT * normalize_l2(is_seed.astype(np.float32))
    scales = _RELABELLING_SCALE / np.sqrt(features.lengths + _CONFIG.length_smoothing, dtype=np.float32)
    logits = _compute_seed_logits(features, is_seed)
    weight_sums = np.zeros_like(seed_weights)
    for classifier_count, learning_rate in enumerate(_FEATURE_LEARNING_RATES, 1):
        weight_sums += _fit_weights(features, logits, learning_rate, generator)
        weights = weight_sums / classifier_count + seed_weights
        logits = features.counts @ weights * scales[:, None]
    config = replace(_CONFIG, ambiguous_names=taxonomy.ambiguous_names)
    save_topic_model(
        directory, config, taxonomy.topic_names, taxonomy.topics_by_name, features.keys, _quantize(weights)
    )


def _get_seed_key(seed: str) -> int:
    """Return the feature key of `seed`, which has one or two words."""
    keys = extract_feature_keys([seed])[0].reshape(-1, KEYS_PER_TOKEN)
    if len(keys) > 1:
        return keys.item(-1, _BIGRAM)
    table = load_embedding_table()
    token_id = table.get_token_id(seed)
    is_common_word = (
        token_id != UNKNOWN_ID and table.capitalization_rates[token_id] < _PROPER_NOUN_CAPITALIZATION_RATE
    )
    return keys.item(0, _CAPITALIZED_WORD if seed[0].isupper() and is_common_word else _WORD)


def _extract_features(passages: Sequence[str], seed_keys: Ints) -> _Features:
    """Return the seeds, the words of the embedding table and the frequent features of `passages`."""
    table = load_embedding_table()
    flat_keys, token_offsets = extract_feature_keys(passages)
    keys = flat_keys.reshape(-1, KEYS_PER_TOKEN)
    token_ids = table.get_token_ids(keys[:, _WORD].copy())
    is_content = table.topicality[token_ids] > 0
    is_common_word = (token_ids != UNKNOWN_ID) & (
        table.capitalization_rates[token_ids] < _PROPER_NOUN_CAPITALIZATION_RATE
    )
    masks = is_content, is_content & is_common_word, is_content & np.roll(is_content, 1)
    table_keys = extract_feature_keys(table.words)[0][_WORD::KEYS_PER_TOKEN]
    selected_keys = [seed_keys, table_keys[table.topicality[table.get_token_ids(table_keys.copy())] > 0]]
    for column, mask, min_count in zip(keys.T, masks, _MIN_FEATURE_COUNTS, strict=True):
        distinct_keys, counts = np.unique_counts(column[mask & (column > 0)])
        selected_keys.append(distinct_keys[counts >= min_count])
    feature_keys = np.unique(np.concatenate(selected_keys))

    feature_numbers = HashTable.from_arrays(feature_keys, np.arange(len(feature_keys)) + 1).get_many(
        flat_keys
    )
    positions = np.flatnonzero(feature_numbers)
    row_starts = positions.searchsorted(KEYS_PER_TOKEN * token_offsets)
    matrix = csr_array(
        (np.ones(len(positions), np.float32), feature_numbers[positions] - 1, row_starts),
        (len(passages), len(feature_keys)),
    )
    matrix.sum_duplicates()
    word_ids = table.get_token_ids(feature_keys)
    vectors = table.get_vectors(word_ids) * np.sqrt(table.topicality[word_ids])[:, None]
    return _Features(feature_keys, vectors, matrix, np.diff(token_offsets))


def _compute_seed_logits(features: _Features, is_seed: Bools) -> Floats:
    """Return each passage's logits from the seeds alone. `is_seed` has the shape (n_features, n_topics)."""
    counts = features.counts.sqrt()
    passage_counts = np.bincount(counts.indices, minlength=len(features.keys))
    idf = np.log(len(features.lengths) / (passage_counts + 1))
    seed_weights = csr_array(is_seed * np.interp(idf, *_SEED_WEIGHTS_BY_IDF).astype(np.float32)[:, None])
    seed_scores = np.sqrt((counts @ seed_weights).toarray() + _SEED_SCORE_OFFSET)
    centroids = normalize_l2(is_seed.T @ normalize_l2(features.vectors))
    centroids = normalize_l2(centroids - _CENTERING_WEIGHT * centroids.mean(0))
    similarities = normalize_l2(counts @ features.vectors) @ centroids.T
    return _SEED_LOGIT_WEIGHT * seed_scores + _CENTROID_LOGIT_WEIGHT * similarities


def _sample_balanced(labels: Floats, generator: np.random.Generator) -> Ints:
    """Return the indices of confidently labelled passages, with the rare topics oversampled."""
    best_topics = np.where(labels.max(1) > _MIN_LABEL_PROBABILITY, labels.argmax(1), -1)
    samples = []
    for topic in range(labels.shape[1]):
        indices = np.flatnonzero(best_topics == topic)
        count = int(min(np.sqrt(len(indices) * _TYPICAL_EXAMPLE_COUNT), _MAX_EXAMPLE_COUNT))
        samples.append(generator.choice(indices, count, replace=count > len(indices)))
    return np.concatenate(samples)


def _fit_weights(
    features: _Features, logits: Floats, learning_rate: float, generator: np.random.Generator
) -> Floats:
    """Fit a softmax regression to the softmax of each passage's `logits`, with Adagrad.

    A feature's weights are a free vector plus a linear function of its embedding, which covers rare words.
    `learning_rate` applies to the free vectors.

    Returns:
        The weights, shape (n_features, n_topics).
    """
    labels = softmax(logits, 1)
    indices = _sample_balanced(labels, generator)
    feature_weights = np.zeros((len(features.keys), labels.shape[1]), np.float32)
    projection = np.zeros((features.vectors.shape[1], labels.shape[1]), np.float32)
    feature_squares = np.full(len(feature_weights), _INITIAL_SQUARED_GRADIENT, np.float32)
    projection_squares = np.full_like(projection, _INITIAL_SQUARED_GRADIENT)
    order = np.concatenate([generator.permutation(indices) for _ in range(_EPOCH_COUNT)])
    for batch in np.array_split(order, len(order) // _BATCH_SIZE + 1):
        columns, inputs = _sample_inputs(features, batch, generator)
        embeddings = inputs @ features.vectors[columns]
        errors = softmax(inputs @ feature_weights[columns] + embeddings @ projection, 1) - labels[batch]
        gradient = inputs.T @ errors
        feature_squares[columns] += np.vecdot(gradient, gradient)
        feature_weights[columns] -= learning_rate / np.sqrt(feature_squares[columns, None]) * gradient
        gradient = embeddings.T @ errors
        projection_squares += gradient**2
        projection -= _EMBEDDING_LEARNING_RATE / np.sqrt(projection_squares) * gradient
    return feature_weights + features.vectors @ projection


def _sample_inputs(
    features: _Features, batch: Ints, generator: np.random.Generator
) -> tuple[Ints, csr_array]:
    """Drop random features of the passages in `batch`, and return the remaining columns and their values."""
    counts = features.counts[batch]
    max_keep_rates = np.minimum(_MAX_INPUT_LENGTH / features.lengths[batch], 1)
    keep_rates = generator.uniform(_MIN_KEEP_RATE, 1, len(batch)) * max_keep_rates
    scales = (features.lengths[batch] * keep_rates + _CONFIG.length_smoothing) ** -0.5
    row_lengths = np.diff(counts.indptr)
    counts.data *= (generator.random(counts.nnz) < keep_rates.repeat(row_lengths)) * scales.repeat(
        row_lengths
    )
    counts.eliminate_zeros()
    columns, column_indices = np.unique_inverse(counts.indices)
    return columns, csr_array((counts.data, column_indices, counts.indptr), (len(batch), len(columns)))


def _quantize(weights: Floats) -> Ints:
    """Return the highest `weights` of each feature as bytes. A softmax ignores the shift of each row."""
    rank = max(weights.shape[1] - _MAX_ROW_LENGTH - 1, 0)
    shifted_weights = weights - np.partition(weights, rank, 1)[:, [rank]]
    return (
        (shifted_weights * (shifted_weights > _MIN_WEIGHT) / _WEIGHT_STEP)
        .round()
        .clip(0, 255)
        .astype(np.uint8)
    )
