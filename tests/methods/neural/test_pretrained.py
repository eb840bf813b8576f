"""The pretrained neural extractors, and the compact model directories that store them."""

import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import nutgraf
from nutgraf.cli.summarize import summarize as summarize_command
from nutgraf.methods import METHODS
from nutgraf.methods.neural.model import load_model
from nutgraf.pretrained import PRETRAINED_ROOT
from nutgraf.text.analysis import analyze_text
from tests.helpers.training import read_weights, train_model

NEWS_SENTENCES = [
    "Police arrested a 34-year-old driver in Leeds on Monday after a crash that killed two teenagers.",
    "Google will pay $40 million to settle a lawsuit brought by former employees in California.",
]
FILLER_SENTENCES = [
    "I think it is just one of those things, you know.",
    "Scroll down for video.",
    "We really love Google, he added.",
]


def test_pretrained_brnn_ranks_news_above_filler():
    scores = METHODS.load("brnn").score(analyze_text(FILLER_SENTENCES + NEWS_SENTENCES)).salience
    assert scores[-2:].min() > 2 * scores[:-2].max()


def test_pretrained_summarunner_overrides_position_for_content():
    summary = nutgraf.summarize(FILLER_SENTENCES + NEWS_SENTENCES, method="summarunner", sentences=2)
    assert summary.text.splitlines() == NEWS_SENTENCES


def test_summarize_command_runs_thesis_pipeline_without_model():
    arguments = ["--method=brnn-entities", "--bio=I am a Google fan.", "--format=json"]
    text = " ".join(FILLER_SENTENCES + NEWS_SENTENCES)
    result = json.loads(CliRunner().invoke(summarize_command, arguments, input=text).stdout)
    assert [sentence["text"] for sentence in result["sentences"]] == NEWS_SENTENCES[1:]


@pytest.mark.parametrize("method", ["brnn", "summarunner"])
def test_pretrained_model_stores_float16_without_embeddings(method):
    weights = read_weights(PRETRAINED_ROOT / method)
    assert "embedding.weight" not in weights
    assert {array.dtype.name for name, array in weights.items() if name != "vocabulary"} == {"float16"}


@pytest.mark.parametrize("method", ["brnn", "summarunner"])
def test_save_compact_preserves_scores(train_tiny_model, method, article):
    model, text = load_model(method, train_tiny_model(method)["model"]), analyze_text(article)
    model.save_compact(Path("compact"), {})
    result = load_model(method, Path("compact")).score(text).salience
    np.testing.assert_allclose(result, model.score(text).salience, atol=2e-3)


def test_save_compact_rejects_tuned_embeddings(toy_data_path):
    train_model("brnn --set width=2 --set tune_embeddings=true --epochs 0.2", toy_data_path, "model")
    with pytest.raises(nutgraf.OptionError, match="tune_embeddings"):
        load_model("brnn", Path("model")).save_compact(Path("compact"), {})


def test_train_continues_from_pretrained_model(toy_data_path):
    train_model("brnn --init shipped --epochs 0.1", toy_data_path, "model")
    assert load_model("brnn", Path("model")).vocabulary.words == load_model("brnn", None).vocabulary.words
    with pytest.raises(nutgraf.OptionError, match="nn-se has no pretrained model"):
        train_model("nn-se --init shipped", toy_data_path, "other")
