"""Training of the discourse model, and the agreement of its PyTorch network with the runtime."""

import numpy as np
import pytest
import torch

from nutgraf.kernels.columns import IMPORTANCE, NOISE, POINT
from nutgraf.methods.default.discourse.features import extract_discourse_features
from nutgraf.methods.default.discourse.model import DiscourseModel, TermWeights
from nutgraf.methods.default.features import extract_features
from nutgraf.methods.default.model import load_pretrained_model
from nutgraf.methods.default.scorer import DefaultScorer
from nutgraf.training.discourse.data import Batch, ExampleBuilder, analyze_labelled
from nutgraf.training.discourse.network import train_network
from nutgraf.training.discourse.synthesis import Synthesizer
from nutgraf.training.discourse.terms import Choice, SubsetEvaluator, fit_term_weights
from nutgraf.training.discourse.words import build_word_priors
from tests.helpers import ROOT

SYNTHESIZER = Synthesizer(ROOT / "scripts/labels/examples.toml", 0)
DOCUMENTS = [SYNTHESIZER.add_noise(SYNTHESIZER.compose_fact_check(), []) for _ in range(32)]
TEXTS = [analyze_labelled(document)[0] for document in DOCUMENTS]
PRIORS = build_word_priors(TEXTS, [], "")
EXAMPLES = list(map(ExampleBuilder(PRIORS.vocabulary).build, DOCUMENTS))


@pytest.fixture(scope="module")
def network():
    """A network that is trained on `EXAMPLES`."""
    return train_network(EXAMPLES, PRIORS, 40)


@pytest.fixture(scope="module")
def scorer(network):
    """A scorer with the exported weights of `network`."""
    return DefaultScorer(load_pretrained_model(), DiscourseModel(network.export_weights(), TermWeights()))


def test_train_network_learns_noise(scorer):
    is_noise = np.concatenate([scorer.score(text).is_low_quality for text in TEXTS])
    expected = np.concatenate([example.targets[:, NOISE] for example in EXAMPLES])
    assert np.mean(is_noise == expected) > 0.95 > 1 - expected.mean()


@pytest.mark.parametrize("index", range(6))
def test_runtime_agrees_with_pytorch_network(network, scorer, index):
    text, example, model = TEXTS[index], EXAMPLES[index], scorer.discourse_model
    with torch.no_grad():
        logits, pair_logits = network(Batch([example]))
    expected = logits.sigmoid()
    expected[:, POINT], expected[:, IMPORTANCE] = logits[:, POINT].softmax(0), logits[:, IMPORTANCE]

    features = extract_features(text, scorer.model.vocabulary)
    discourse_features = extract_discourse_features(text, features, model.vocabulary)
    prediction = model.predict(
        text, discourse_features, scorer.network.encode(text, features).sentence_outputs
    )
    positions = np.cumsum([0, *(example.targets[:, NOISE] != 1)], dtype=float)
    support = model.predict_support(prediction._replace(positions=positions), np.arange(len(text)))

    np.testing.assert_allclose(prediction.outputs[:, : expected.shape[1]], expected, atol=0.02)
    np.testing.assert_allclose(support[*example.pairs.T], pair_logits.sigmoid(), atol=0.02)


def test_fit_term_weights_rewards_importance_of_best_summaries(scorer):
    evaluator = SubsetEvaluator(scorer)
    choices = [choice for document in DOCUMENTS[:12] for choice in evaluator.list_choices(document)]
    assert fit_term_weights(choices)[1].importance > 0.3


def test_fit_term_weights_recovers_log_odds():
    features = np.array([[0, 0, 1, 0, 0], [0] * 5], float)
    choices = [Choice(features, 0)] * 300 + [Choice(features, 1)] * 100
    assert fit_term_weights(choices) == (0, TermWeights(point=pytest.approx(np.log(3), abs=0.01)))
