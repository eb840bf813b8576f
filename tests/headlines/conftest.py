"""Fixtures for the headline tests."""

import functools
import random

import pytest

from tests.helpers.data import write_rows
from tests.helpers.headlines import (
    TOY_OBJECTS,
    TOY_SUBJECTS,
    TOY_TRAINING_ARGUMENTS,
    build_toy_pair,
    run_cli_in_process,
)


@pytest.fixture(scope="session")
def toy_dataset_path(tmp_path_factory):
    """A JSON Lines file of 200 toy sentences with their titles."""
    rng = random.Random(0)
    adverbs = ["finally", "now", "just"]
    pairs = [build_toy_pair(*map(rng.choice, (TOY_SUBJECTS, TOY_OBJECTS, adverbs))) for _ in range(200)]
    rows = [{"text": text, "references": [title]} for text, title in pairs]
    return write_rows(tmp_path_factory.mktemp("headlines") / "rows.jsonl", rows)


@pytest.fixture(scope="session")
def train_toy_model(toy_dataset_path):
    """A function that trains the named model of `TOY_TRAINING_ARGUMENTS` once, and returns its directory."""

    @functools.cache
    def train_model(model_name):
        model_directory = toy_dataset_path.parent / model_name
        arguments = TOY_TRAINING_ARGUMENTS[model_name].split()
        run_cli_in_process("train", *arguments, "--data", toy_dataset_path, "--out", model_directory)
        return model_directory

    return train_model
