"""The training recipe of the `features` and `lreg` methods."""

import pytest

from tests.helpers.data import build_toy_row, generate_sentences, write_rows
from tests.helpers.training import compute_accuracy, train_model


def build_long_sentence_row(seed):
    """Return a row whose summary is its longest sentence."""
    sentences = generate_sentences(6, seed)
    sentences[seed % 6] = " ".join(generate_sentences(3, -seed - 1)).replace(". The", "")
    return {"text": " ".join(sentences), "summary": sentences[seed % 6]}


@pytest.mark.parametrize("model_name", ["features", "features-regression", "features-genetic"])
def test_features_recipe_learns_toy_task(train_tiny_model, model_name):
    test_rows = map(build_toy_row, range(1000, 1040))
    assert compute_accuracy(test_rows, **train_tiny_model(model_name)) >= 0.9  # Random selection gives 1/8.


def test_lreg_recipe_learns_to_select_longest_sentence():
    data_path = write_rows("rows.jsonl", map(build_long_sentence_row, range(100)))
    train_model("lreg --learning-rate 0.2", data_path, "model")
    test_rows = map(build_long_sentence_row, range(100, 120))
    assert compute_accuracy(test_rows, method="lreg", model="model") >= 0.9
