"""The training recipe of the neural extractors, and the initialization of their networks."""

from pathlib import Path

import numpy as np
import pytest

from nutgraf.errors import OptionError
from nutgraf.headlines.generators import seq2seq
from nutgraf.methods.neural import averaging
from nutgraf.methods.neural.inputs import PAD
from nutgraf.methods.neural.model import load_model
from tests.helpers.data import build_toy_row, write_rows
from tests.helpers.training import NEURAL_MODEL_NAMES, compute_accuracy, read_log, read_metadata, train_model


@pytest.mark.parametrize("model_name", NEURAL_MODEL_NAMES)
def test_neural_recipe_learns_task_that_position_cannot_solve(train_tiny_model, model_name):
    test_rows, options = [build_toy_row(seed) for seed in range(1000, 1040)], train_tiny_model(model_name)
    assert compute_accuracy(test_rows, method="lead") < 0.3  # The summary is at a random one of 8 positions.
    assert compute_accuracy(test_rows, **options) >= 0.9
    assert read_metadata(options["model"])["validation"]["auc"] > 0.9


@pytest.mark.parametrize("validation_label, expects_warning", [(1, False), (0, True)])
def test_neural_recipe_warns_if_constant_predictor_is_better(validation_label, expects_warning):
    def write_labelled_rows(path, label):
        row = {"text": ["A verdict came.", "It rained."], "labels": [label, 1 - label], "summary": "None."}
        return write_rows(path, [row] * 20)

    validation_path = write_labelled_rows("validation.jsonl", validation_label)
    arguments = f"brnn --set width=4 --set layers=1 --learning-rate 0.05 --validation {validation_path}"
    messages = train_model(arguments, write_labelled_rows("rows.jsonl", 1), "model")
    assert f"a constant's loss 0.693; AUC {validation_label:.3f}" in messages
    assert ("does not beat a constant predictor" in messages) == expects_warning


def test_neural_recipe_continues_from_init_model(toy_data_path, train_tiny_model):
    init_directory = train_tiny_model("averaging")["model"]
    train_model(f"averaging --init {init_directory} --epochs 0.1", toy_data_path, "model")
    assert read_log("model")[0]["loss"] < 0.5  # The loss of an untrained model is 1.2.


def test_embedding_matrix_has_file_vectors_and_random_fallbacks(toy_data_path):
    Path("vectors.txt").write_text("3 2\n/c/de/verdict 9 9\n/c/en/verdicts 3 -4\n/c/en/other 1 1\n")
    train_model("brnn --set width=2 --epochs 0.1 --embeddings vectors.txt", toy_data_path, "model")
    model = load_model("brnn", Path("model"))
    matrix = model.network.embedding.weight.numpy()
    vector = matrix[model.vocabulary.words.index("verdict")]
    assert vector / np.linalg.norm(vector) == pytest.approx([0.6, -0.8])
    assert not matrix[PAD].any()
    assert len(np.unique(matrix, axis=0)) == len(matrix)


@pytest.mark.parametrize(
    "method, network_class", [("averaging", averaging.Network), ("seq2seq", seq2seq.Network)]
)
def test_initialize_network_reports_failed_allocation(toy_data_path, monkeypatch, method, network_class):
    def raise_allocation_error(self, config, embeddings):
        raise RuntimeError("DefaultCPUAllocator: can't allocate memory")

    monkeypatch.setattr(network_class, "__init__", raise_allocation_error)
    with pytest.raises(OptionError, match=r"width=100000.* does not fit in memory"):
        train_model(f"{method} --set width=100000", toy_data_path, "model")
