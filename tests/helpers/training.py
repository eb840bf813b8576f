"""Tiny configurations of the trainable summary methods, and fixtures that train them on a toy task."""

import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import nutgraf
from nutgraf.cli.train import train as train_command
from tests.helpers.data import build_toy_row, write_rows

NEURAL_METHODS = ["brnn", "nn-se", "summarunner", "averaging"]
NEURAL_MODEL_NAMES = [*NEURAL_METHODS, "brnn-gru", "summarunner-abstractive"]
# The arguments of `nutgraf train`, by model name. The first argument is the method.
TINY_MODEL_ARGUMENTS = {
    "brnn": "brnn --set width=8 --set layers=2 --learning-rate 0.02 --epochs 5",
    "brnn-gru": "brnn --set width=8 --set cell=gru --learning-rate 0.02 --epochs 5",
    "nn-se": "nn-se --set sentence_width=16 --set document_width=16 --set widest_kernel=5 --set dropout=0.1 "
    "--learning-rate 0.02 --epochs 7",
    "summarunner": "summarunner --set width=16 --learning-rate 0.02 --batch-size 16 --epochs 5",
    "summarunner-abstractive": "summarunner --set training=abstractive --set width=16 --learning-rate 0.01 "
    "--batch-size 16 --epochs 5",
    "averaging": "averaging --set width=8 --set hidden_width=8 --learning-rate 0.03 --epochs 15",
    "features": "features --epochs 10",
    "features-regression": "features --set fit=regression",
    "features-genetic": "features --set fit=genetic",
}


@pytest.fixture(scope="session")
def toy_data_path(tmp_path_factory):
    """A JSONL file of 200 rows from `build_toy_row`."""
    return write_rows(tmp_path_factory.getbasetemp() / "toy.jsonl", map(build_toy_row, range(200)))


@pytest.fixture(scope="session")
def train_tiny_model(toy_data_path):
    """A function that trains a model of `TINY_MODEL_ARGUMENTS` once, and returns its `summarize` options."""

    def get_model_options(model_name):
        arguments = TINY_MODEL_ARGUMENTS[model_name]
        model_directory = toy_data_path.parent / "tiny-models" / model_name
        if not (model_directory / "config.json").exists():
            train_model(arguments, toy_data_path, model_directory)
        return {"method": arguments.split()[0], "model": model_directory}

    return get_model_options


def train_model(arguments, data_path, output_directory):
    """Run `nutgraf train` with the string `arguments` on `data_path`, and save to `output_directory`.

    It runs in this process, because PyTorch takes seconds to import.

    Returns:
        The messages of the command.
    """
    import torch

    torch.set_num_threads(1)  # Training is reproducible only on one thread.
    argv = [*arguments.split(), "--data", str(data_path), "--out", str(output_directory)]
    result = CliRunner().invoke(train_command, argv, standalone_mode=False, catch_exceptions=False)
    return " ".join(result.stderr.split())


def read_metadata(model_directory):
    """Return the training metadata in the config file of `model_directory`."""
    return json.loads(Path(model_directory, "config.json").read_text())["training"]


def read_log(model_directory):
    """Return the entries of the training log in `model_directory`."""
    return [json.loads(line) for line in Path(model_directory, "log.jsonl").read_text().splitlines()]


def read_weights(model_directory):
    """Return the arrays in `model_directory`, by tensor name."""
    import safetensors.numpy

    return safetensors.numpy.load_file(Path(model_directory, "weights.safetensors"))


def compute_accuracy(rows, **method_options):
    """Return the fraction of `rows` whose one-sentence summary under `method_options` is the reference."""
    return np.mean(
        [nutgraf.summarize(row["text"], sentences=1, **method_options).text == row["summary"] for row in rows]
    )
