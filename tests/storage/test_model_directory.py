"""Atomicity of model directory writes."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from nutgraf.storage.model_directory import CONFIG_FILENAME, WEIGHTS_FILENAME, read_model, write_model

MODEL_DIRECTORY = Path("model")


def write_model_revision(revision):
    """Write a model that has the integer `revision` in both its configuration and its weights."""
    write_model(MODEL_DIRECTORY, "test", {"revision": revision}, {"values": np.full(100, revision)})


def read_model_revision():
    """Return the model's revision, and assert that its configuration and its weights agree on it."""
    config, weights = read_model(MODEL_DIRECTORY, "test")
    assert config["revision"] == weights["values"][0]
    return config["revision"]


@pytest.mark.parametrize("failing_filename, expected", [(WEIGHTS_FILENAME, 1), (CONFIG_FILENAME, 2)])
def test_write_model_leaves_consistent_model_if_interrupted(failing_filename, expected, monkeypatch):
    def replace_or_interrupt(source, target):
        if target.name == failing_filename:
            raise KeyboardInterrupt
        os.replace(source, target)  # noqa: PTH105 (Path.replace is patched)

    write_model_revision(1)
    monkeypatch.setattr(Path, "replace", replace_or_interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_model_revision(2)
    assert read_model_revision() == expected


def test_write_model_is_consistent_under_concurrent_reads_and_writes():
    write_model_revision(0)
    with ThreadPoolExecutor(3) as pool:
        futures = [pool.submit(write_model_revision, revision) for revision in range(1, 20)]
        while not all(future.done() for future in futures) and os.name == "posix":
            read_model_revision()
    assert [future.exception() for future in futures] == [None] * 19
    assert json.loads((MODEL_DIRECTORY / CONFIG_FILENAME).read_text())["revision"] == read_model_revision()
    assert sorted(path.name for path in MODEL_DIRECTORY.iterdir()) == [CONFIG_FILENAME, WEIGHTS_FILENAME]
