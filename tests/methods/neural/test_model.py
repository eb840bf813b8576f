"""Scoring with trained neural extractors, and loading their model directories."""

from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings

import nutgraf
from nutgraf.methods import METHODS
from nutgraf.methods.neural.inputs import Batch
from nutgraf.text.analysis import analyze_text
from tests.helpers.data import generate_sentences, write_rows
from tests.helpers.method_checks import (
    SUMMARY_OPTIONS,
    assert_applies_preferences,
    assert_handles_edge_cases,
    assert_valid_summary,
)
from tests.helpers.strategies import TEXTS
from tests.helpers.training import NEURAL_METHODS, TINY_MODEL_ARGUMENTS, train_model


@pytest.mark.parametrize("method", NEURAL_METHODS)
def test_neural_model_handles_edge_cases_and_preferences(train_tiny_model, method):
    assert_handles_edge_cases(**train_tiny_model(method))
    assert_applies_preferences(**train_tiny_model(method))


@pytest.mark.parametrize("method", NEURAL_METHODS)
@settings(max_examples=30)
@given(TEXTS, SUMMARY_OPTIONS)
def test_neural_model_returns_valid_summary_for_any_text(train_tiny_model, method, text, options):
    assert_valid_summary(text, options, **train_tiny_model(method))


@pytest.mark.parametrize("model_name", [*NEURAL_METHODS, "brnn-gru"])
def test_score_matches_padded_batch(train_tiny_model, model_name, article):
    options = train_tiny_model(model_name)
    model = METHODS.load(options["method"], options["model"])
    sources = [article, "It is", *(generate_sentences(count, count) for count in (3, 40, 45, 50, 48, 47))]
    texts = [analyze_text(source) for source in sources]
    with torch.no_grad():
        expected = model.network(Batch([model.encode_text(text) for text in texts])).sigmoid()
    result = np.concatenate([model.score(text).salience for text in texts])
    np.testing.assert_allclose(result, expected, atol=1e-5)


def test_score_applies_lead_bias_only_to_first_window():
    documents = [generate_sentences(20, seed) for seed in range(100)]
    rows = [{"text": sentences, "summary": sentences[0]} for sentences in documents]
    arguments = f"{TINY_MODEL_ARGUMENTS['summarunner']} --set longest_document=20 --epochs 3"
    train_model(arguments, write_rows("rows.jsonl", rows), "model")
    model = METHODS.load("summarunner", "model")
    for sentence_count in (20, 21, 35, 36, 200):
        scores = model.score(analyze_text(generate_sentences(sentence_count))).salience
        assert len(scores) == sentence_count
        assert scores[0] > 0.5 > scores[1:].max()


def test_brnn_entities_selects_summary_class_sentences_with_entity(train_tiny_model):
    sentences = generate_sentences(9)
    for index, words in {1: "verdict", 3: "verdict Google", 5: "Google", 7: "Google verdict"}.items():
        sentences[index] = sentences[index].replace("The", f"The {words}")
    model_directory = train_tiny_model("brnn")["model"]

    def select_indices(**options):
        summary = nutgraf.summarize(sentences, method="brnn-entities", model=model_directory, **options)
        return [sentence.index for sentence in summary.sentences]

    assert select_indices(profile=nutgraf.Profile.from_bio("I am a Google fan.")) == [3, 7]
    assert select_indices(interests="Google", sentences=3) == [1, 3, 7]
    assert select_indices(interests="Norway") == select_indices()
    assert len(select_indices()) == 4


def test_load_model_rejects_other_method_or_config(train_tiny_model):
    model_directory = train_tiny_model("averaging")["model"].copy(Path("copy"))
    with pytest.raises(nutgraf.ModelError, match="for the method averaging"):
        nutgraf.summarize("A text.", method="brnn", model=model_directory)

    config_path = model_directory / "config.json"
    config_path.write_text(config_path.read_text().replace('"width": 8', '"width": 9'))
    with pytest.raises(nutgraf.ModelError, match="does not describe its weights"):
        nutgraf.summarize("A text.", method="averaging", model=model_directory)
