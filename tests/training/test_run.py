"""A training run's option validation, output directory and stored keys."""

import json
from pathlib import Path

import pytest
import safetensors

import nutgraf
from nutgraf.storage.files import lock_output
from tests.helpers.cli import assert_cli_error, run_cli
from tests.helpers.data import write_rows
from tests.helpers.training import read_metadata, train_model


@pytest.mark.parametrize(
    "arguments, expected_message",
    [
        ("textrank", "needs no training"),
        ("brnn --set cell=rnn", "cell must be lstm or gru"),
        ("brnn --set width=-3", "width must be an integer"),
        ("brnn --set depth=3", "no setting 'depth'"),
        ("lreg --embeddings absent.txt", "takes no --embeddings"),
        ("brnn --embeddings absent.txt", r"absent\.txt: .*cannot be opened"),
        ("brnn --init absent", "not a model directory"),
    ],
)
def test_train_rejects_invalid_option(toy_data_path, arguments, expected_message):
    with pytest.raises(nutgraf.NutgrafError, match=expected_message):
        train_model(arguments, toy_data_path, "model")


def test_train_rejects_directory_of_running_job(toy_data_path):
    Path("model").mkdir()
    with lock_output(Path("model/config.json")):
        result = run_cli("train", "nutgraf", "--data", toy_data_path, "--out", "model")
    assert_cli_error(result, 1, "another nutgraf process is writing")


def test_train_writes_version_1_keys_and_fingerprint():
    rows = [{"text": "The ferry returns. Fares stay the same.", "summary": "The ferry returns."}]
    train_model("lreg --epochs 1", write_rows("rows.jsonl", rows), "model")
    with safetensors.safe_open("model/checkpoint.safetensors", "np") as file:
        state = json.loads(file.metadata()["position"])
    assert state["run"] == "740095db"  # With another fingerprint, existing checkpoints would not resume.
    assert state.keys() >= {"minutes", "prepared", "seen", "seconds", "allowed_seconds", "has_stalled"}
    expected_keys = {"decay", "lowest_rate", "clip", "patience", "check_epochs", "held_out"}
    assert read_metadata("model").keys() >= expected_keys
