"""The training loop: learning rate decay, early stopping and resuming."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

from nutgraf.datasets import Columns, Row, read_rows
from nutgraf.evaluation.oracle import compute_labels
from nutgraf.methods import METHODS
from nutgraf.text.analysis import analyze_text
from nutgraf.training.loop import RougeValidator, TrainingLoop
from tests.helpers.data import build_toy_row, generate_sentences, write_rows
from tests.helpers.training import TINY_MODEL_ARGUMENTS, read_log, read_metadata, read_weights, train_model


def build_noise_row(seed):
    """Return a row whose summary is an arbitrary sentence, so that a model can only overfit."""
    return {**build_toy_row(seed), "summary": generate_sentences(8, seed)[seed % 8].replace("The", "")}


def compute_cross_entropy(model, data_path):
    """Return the mean binary cross-entropy of the scores of `model` on the rows in `data_path`."""
    rows = list(read_rows([data_path], Columns()))
    texts = [analyze_text(row.source) for row in rows]
    probabilities = np.concatenate([model.score(text).salience for text in texts])
    labels = np.concatenate(list(map(compute_labels, rows, texts, strict=True)))
    return -np.log(np.where(labels, probabilities, 1 - probabilities)).mean()


def test_loop_stops_early_and_restores_best_weights():
    data_path = write_rows("train.jsonl", map(build_noise_row, range(16)))  # One step per epoch.
    validation_path = write_rows(Path("validation.jsonl"), map(build_noise_row, range(100, 130)))
    arguments = "brnn --set width=16 --set layers=1 --set count_threshold=1 --learning-rate 0.05"
    train_model(f"{arguments} --validation {validation_path}", data_path, "model")

    metadata, log = read_metadata("model"), read_log("model")
    validated_entries = [entry for entry in log if "validation_loss" in entry]
    best_entry = min(validated_entries, key=lambda entry: entry["validation_loss"])
    assert metadata["kept_step"] == best_entry["step"]
    assert metadata["steps"] - best_entry["step"] == 3
    expected_rates = [0.05 * (1 - entry["step"] / 20) for entry in log]
    assert [entry["learning_rate"] for entry in log] == pytest.approx(expected_rates)
    assert Path("model/loss.png").read_bytes().startswith(b"\x89PNG")
    saved_model_loss = compute_cross_entropy(METHODS.load("brnn", "model"), validation_path)
    assert saved_model_loss == pytest.approx(best_entry["validation_loss"], rel=1e-4)


def test_rouge_validator_does_not_give_constant_scores_the_rouge_of_lead():
    documents = [generate_sentences(30, seed) for seed in range(20)]
    rows = [Row(sentences, [" ".join(sentences[:3])]) for sentences in documents]
    validator = RougeValidator(rows, [analyze_text(sentences) for sentences in documents])
    model_rouge, lead_rouge = re.findall(
        r"([\d.]+)/[\d.]+[ )]", validator.evaluate_scores([np.zeros(30)] * 20)
    )[1:]
    assert float(model_rouge) < 70 < 99 < float(lead_rouge)


def test_loop_resumes_to_identical_weights(toy_data_path, train_tiny_model, monkeypatch):
    expected = read_weights(train_tiny_model("nn-se")["model"])
    run_step = TrainingLoop._run_step

    def run_step_or_exit(self, example_indices, completed_fraction):
        if completed_fraction >= 0.55:
            sys.exit()
        return run_step(self, example_indices, completed_fraction)

    with monkeypatch.context() as patch:
        patch.setattr(TrainingLoop, "_run_step", run_step_or_exit)
        train_model(TINY_MODEL_ARGUMENTS["nn-se"], toy_data_path, "model")
    assert Path("model/checkpoint.safetensors").exists()
    assert not Path("model/config.json").exists()
    train_model(TINY_MODEL_ARGUMENTS["nn-se"], toy_data_path, "model")
    np.testing.assert_equal(read_weights("model"), expected)
