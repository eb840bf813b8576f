"""The scoring kernels agree with NumPy references."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nutgraf.kernels import scoring
from nutgraf.kernels.columns import (
    ANAPHORA,
    DEPENDENCE,
    IMPORTANCE,
    LABEL_COUNT,
    METHOD,
    NOISE,
    POINT,
    PROBLEM,
    RESULT,
    VERDICT,
)
from nutgraf.kernels.mentions import AMOUNT_COUNT_COLUMN, SENTENCE_FEATURE_COUNT
from nutgraf.methods.default.config import load_pretrained_scoring
from nutgraf.methods.default.discourse.model import TermWeights
from nutgraf.selection.objective import Objective

CONFIG = load_pretrained_scoring()
PLAIN_CONFIG = replace(
    CONFIG,
    content_weight=1,
    context_weight=1,
    noise_penalty=0,
    role_bonus=0,
    anaphora_penalty=0,
    sentence_bonus=0,
    paper_bonus_per_token=0,
)


@pytest.fixture
def objective(lengths):
    """An `Objective` whose terms are all 0."""
    return Objective(lengths, np.zeros(len(lengths)))


@pytest.fixture
def sentence_indices(generator, lengths):
    """The ascending sentence index of each candidate, in a document of 16 sentences."""
    return np.sort(generator.choice(16, len(lengths), replace=False))


@pytest.fixture
def prediction(generator):
    """A random `DiscoursePrediction` for a document of 16 sentences."""
    analysis = SimpleNamespace(
        sentence_features=generator.random((16, SENTENCE_FEATURE_COUNT), np.float32),
    )
    return SimpleNamespace(outputs=generator.random((16, LABEL_COUNT), np.float32), analysis=analysis)


def build_terms(prediction, amounts_bonus):
    """Return the `DiscourseTerms` of `prediction`."""
    return scoring.DiscourseTerms(prediction.outputs, prediction.analysis.sentence_features, amounts_bonus)


def compute_risk(probabilities):
    """Return the cost of faults with `probabilities`."""
    return -np.log(1 - 0.99 * probabilities.astype(float))


def test_compute_general_logits_blends_importance_and_adds_amounts(generator, prediction):
    general_outputs = generator.random((16, 4), np.float32)
    logits = build_terms(prediction, 5).compute_general_logits(general_outputs, 0.25)
    amounts = np.sqrt(prediction.analysis.sentence_features[:, AMOUNT_COUNT_COLUMN])
    expected = 0.75 * general_outputs[:, 0] + 0.25 * prediction.outputs[:, IMPORTANCE] + 2 * amounts
    expected += 0.5 * prediction.outputs[:, [METHOD, RESULT]].max(1)
    assert_allclose(logits, expected, 1e-5)


def test_convert_to_salience_applies_sigmoid_without_overflow(prediction):
    logits, outputs = np.repeat([-np.inf, -1e300, -800, -3, 0, 0.5, 800, np.inf], 2), prediction.outputs
    expected = 0.5 + 0.5 * np.tanh((logits - 2 * outputs[:, NOISE]) / 2)
    is_noise, requires_context = build_terms(prediction, 0).convert_to_salience(logits, 2, 0.7)
    assert_allclose(logits, expected, atol=1e-12)
    assert is_noise.tolist() == (outputs[:, NOISE] > 0.7).tolist()
    assert requires_context.tolist() == (outputs[:, DEPENDENCE] > 0.6).tolist()


def test_discourse_terms_find_point_and_genre_probabilities(prediction):
    terms, outputs = build_terms(prediction, 0), prediction.outputs
    assert terms.point_index == outputs[:, POINT].argmax()
    assert terms.max_method_probability == outputs[:, METHOD].max()
    assert terms.max_verdict_probability == outputs[:, VERDICT].max()


def test_add_match_terms_expands_quadratic_form(generator, lengths, objective):
    matches, bags = generator.random(len(lengths)), generator.random((len(lengths), 3))
    indicator = generator.integers(2, size=len(lengths))

    scoring.add_match_terms(objective, matches, bags @ bags.T, 0.7, 0.7)

    value = objective.unary @ indicator + indicator @ np.triu(objective.pairwise, 1) @ indicator
    assert_allclose(value, matches @ indicator - 0.7 * indicator @ bags @ bags.T @ indicator)


def test_add_content_terms_counts_each_role_once_in_pair(prediction):
    objective, sentence_indices = Objective([25, 25]), np.array([3, 7])
    build_terms(prediction, 0).add_content_terms(
        objective, sentence_indices, TermWeights(), replace(PLAIN_CONFIG, role_bonus=2), 1.5, 0
    )
    expected = 3 * prediction.outputs[sentence_indices, PROBLEM : RESULT + 1].max(0).sum()
    assert_allclose(objective.bonus.sum() + objective.pairwise[0, 1], expected, 1e-5)


def test_add_content_terms_centers_importance(prediction, objective, sentence_indices):
    weights = TermWeights(importance=2, point=3)
    build_terms(prediction, 0).add_content_terms(
        objective, sentence_indices, weights, replace(PLAIN_CONFIG, sentence_bonus=1), 1, 0
    )
    importance, point = prediction.outputs[sentence_indices][:, [IMPORTANCE, POINT]].T
    assert_allclose(objective.bonus, 2 * (importance - importance.mean()) + 1 + 3 * point, atol=1e-5)


def test_add_coherence_terms_scales_noise_context_and_adjacency(prediction, objective, sentence_indices):
    weights, config = (
        TermWeights(context=2, adjacency=4),
        replace(PLAIN_CONFIG, noise_penalty=6, anaphora_penalty=8),
    )
    build_terms(prediction, 0).add_coherence_terms(objective, sentence_indices, weights, config, 0.5)
    noise, dependence, anaphora = prediction.outputs[sentence_indices][:, [NOISE, DEPENDENCE, ANAPHORA]].T
    assert_allclose(objective.bonus, -3 * compute_risk(noise))
    assert_allclose(objective.context_costs, compute_risk(dependence) + 4 * anaphora)
    assert_allclose(objective.pairwise, 2 * (abs(sentence_indices - sentence_indices[:, None]) == 1))


def test_add_locality_terms_penalizes_distance_and_other_paragraphs(prediction):
    prediction.outputs[2, POINT] = 2
    objective, structure = Objective([1] * 3), np.arange(16)[:, None] // 5
    build_terms(prediction, 0).add_locality_terms(objective, np.array([0, 6, 9]), structure, 1, 3)
    assert_allclose(-objective.bonus, np.log([1, 1, 4]) + np.array([0, 3, 3]))


def test_add_relevance_terms_scales_with_length(generator, lengths, objective, sentence_indices):
    signals = SimpleNamespace(relevance=generator.random(16), strength=1.5, excess_strength=0.5)

    scoring.add_relevance_terms(objective, sentence_indices, signals, CONFIG)

    relevant_lengths = signals.relevance[sentence_indices] * lengths
    assert_allclose(objective.unary, CONFIG.relevance_bonus_per_token * relevant_lengths)
    assert_allclose(objective.bonus, 0.25 * CONFIG.focus_bonus_per_token * relevant_lengths)
