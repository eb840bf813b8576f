"""The topic kernels agree with NumPy references."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.special import softmax

from nutgraf.text.analysis import analyze_sentences
from nutgraf.text.topics import TopicConfig, extract_feature_keys, read_topic_model, save_topic_model

SENTENCES = ["red fox runs", "Red, fox", "the Fox", "none"]
# For each sentence, the counts of "red", "fox", capitalized "Fox" and the bigram "red fox".
FEATURE_COUNTS = np.array([[1, 1, 0, 1], [1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 0, 0]])


def build_model(directory, weights):
    keys = extract_feature_keys(["red Fox"])[0][[0, 3, 4, 5]]
    config = TopicConfig(0.02, 2, 6, 0.3, 0.1, 1, 10, lead_weight=0.5)
    save_topic_model(directory, config, list("abcde"), {"a": [0]}, keys, weights)
    return read_topic_model(directory)


def test_score_document_matches_dense_softmax(generator, tmp_path):
    weights = generator.integers(256, size=(4, 5)) * (generator.random((4, 5)) < 0.7)
    scores = build_model(tmp_path, weights).score_document(analyze_sentences(SENTENCES, "en"))
    lengths = np.array([3, 2, 2, 1, 8]) + 2
    document_counts = (FEATURE_COUNTS.sum(0) + 0.5 * FEATURE_COUNTS[0]) * 8 / (8 + 0.5 * 3)
    sums = np.vstack([FEATURE_COUNTS, document_counts]) @ weights
    logits = 0.02 * sums * (np.sqrt(lengths.clip(None, 6)) / lengths)[:, None]
    logits[:-1] += 0.3 * logits[-1]
    assert_allclose(scores.probabilities, softmax(logits, 1), atol=1e-5)


def test_weigh_tokens_credits_bigram_to_both_tokens(generator, tmp_path):
    weights, is_selected = generator.integers(256, size=(4, 5)), np.array([True, False, False, True, False])
    model = build_model(tmp_path, weights)
    scores = model.score_document(analyze_sentences(["red Fox runs"], "en"))
    red, fox, capitalized_fox, bigram = weights[:, is_selected].max(1) / 10
    expected = [red + bigram, fox + capitalized_fox + bigram, 0]
    assert_allclose(model.weigh_tokens(scores.row_offsets, is_selected), expected)
