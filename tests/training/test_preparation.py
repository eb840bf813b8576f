"""The parallel, cached preparation of training rows."""

import os
import stat
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from nutgraf.datasets import Row
from nutgraf.methods.neural.tokens import tokenize_to_stems, tokenize_with_punctuation
from nutgraf.training import preparation
from nutgraf.training.preparation import ROWS_PER_CHUNK, get_cache_directory, prepare_chunk, prepare_chunks
from nutgraf.training.run import Run
from tests.helpers.data import write_rows
from tests.helpers.training import read_metadata, read_weights, train_model

ARGUMENTS = "averaging --set width=2 --set hidden_width=2 --set count_threshold=1 --batch-size 512 --epochs 1"


def build_rows(chunk_index):
    """Return one full chunk of rows, each of which has a word of its own."""
    return [
        Row(["Ferries are running.", f"Pier p{chunk_index}x{index} closed."], ["A pier closed."])
        for index in range(ROWS_PER_CHUNK)
    ]


def write_chunks(chunk_count):
    """Write `chunk_count` chunks of rows to a file, and return its path."""
    rows = [row for index in range(chunk_count) for row in build_rows(index)]
    return write_rows("rows.jsonl", [{"text": row.source, "summary": row.references[0]} for row in rows])


def assert_chunk_is_correct(rows, tokenize_text=tokenize_to_stems, language="en"):
    """Assert that `prepare_chunks` returns for `rows` what it would without a cache."""
    result = list(prepare_chunks([rows], tokenize_text, language))
    np.testing.assert_equal(result, [prepare_chunk(rows, tokenize_text, language)])


def test_prepare_chunks_in_workers_matches_serial_result(monkeypatch):
    row_chunks = [build_rows(index) for index in range(4)]
    expected = [prepare_chunk(rows, tokenize_to_stems, "en") for rows in row_chunks]
    monkeypatch.setattr(os, "process_cpu_count", lambda: 2)
    monkeypatch.delattr(preparation, "prepare_chunk")  # Only the workers still have it.
    np.testing.assert_equal(list(prepare_chunks(row_chunks, tokenize_to_stems, "en")), expected)
    assert stat.S_IMODE(get_cache_directory().stat().st_mode) == 0o700


def test_train_reuses_cache_with_another_seed_and_method(monkeypatch):
    data_path = write_chunks(2)
    train_model(ARGUMENTS, data_path, "first")
    monkeypatch.delattr(preparation, "prepare_chunk")
    train_model(ARGUMENTS, data_path, "second")
    np.testing.assert_equal(read_weights("second"), read_weights("first"))
    train_model("summarunner --set width=2 --epochs 0.1 --seed 1", data_path, "third")
    assert read_metadata("third")["rows"] == 2 * ROWS_PER_CHUNK - 25  # 5% are held out.


def test_prepare_chunks_does_not_reuse_entry_of_other_input():
    rows = build_rows(0)
    assert_chunk_is_correct(rows)
    assert_chunk_is_correct(rows, tokenize_with_punctuation)
    assert_chunk_is_correct(rows, language="fr")
    for changes in ({"source": "Other text."}, {"references": ["Ferries."]}, {"labels": [True, True]}):
        assert_chunk_is_correct([replace(rows[0], **changes), *rows[1:]])


def test_prepare_chunks_replaces_corrupt_entry_and_deletes_expired_entry():
    assert_chunk_is_correct(build_rows(0))
    (path,) = get_cache_directory().glob("*/weights.safetensors")
    expected_content = path.read_bytes()
    path.write_bytes(expected_content[:-1] + bytes([expected_content[-1] ^ 1]))
    assert_chunk_is_correct(build_rows(0))
    assert path.read_bytes() == expected_content

    os.utime(path.parent, (0, 0))
    assert_chunk_is_correct(build_rows(1))
    assert not path.exists()


def test_prepare_chunks_works_without_writable_cache():
    Path("home").write_text("A file in place of the directory.")
    assert_chunk_is_correct(build_rows(0))


@pytest.mark.parametrize("resumed_minutes, expected_chunk_count", [(1, 1), (2, 3)])
def test_train_keeps_vocabulary_when_resumed(monkeypatch, resumed_minutes, expected_chunk_count):
    data_path = write_chunks(3)
    with monkeypatch.context() as patch:
        patch.setattr(Run, "is_time_exceeded", lambda self, time_fraction: True)
        train_model(f"{ARGUMENTS} --minutes 1", data_path, "model")
    expected = read_weights("model")["vocabulary"]
    train_model(f"{ARGUMENTS} --epochs 2 --minutes {resumed_minutes}", data_path, "model")
    np.testing.assert_equal(read_weights("model")["vocabulary"], expected)
    assert round(read_metadata("model")["rows"] / ROWS_PER_CHUNK) == expected_chunk_count
