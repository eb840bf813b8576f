"""Loading encoders, and the scale of their scores."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import nutgraf
from nutgraf.methods.encoder import model
from nutgraf.methods.encoder.model import load_encoder
from tests.helpers.cli import assert_cli_error, run_cli
from tests.helpers.encoders import write_transformer


@pytest.mark.parametrize("label_count, is_cross_encoder", [(None, False), (1, True), (2, True)])
def test_load_encoder_reads_kind_from_transformers_config(tmp_path, label_count, is_cross_encoder):
    encoder = load_encoder(write_transformer(tmp_path, label_count))
    scores = encoder.compute_scores(["ferry", "\ud800"], ["bridge", "vote " * 1000, "bridge"])
    assert encoder.is_cross_encoder == is_cross_encoder
    assert scores.shape == (2, 3) and scores[0, 0] == scores[0, 2] and np.isfinite(scores).all()


def test_load_encoder_reads_kind_from_sentence_transformers_config(tmp_path):
    from sentence_transformers import CrossEncoder

    CrossEncoder(str(write_transformer(tmp_path / "plain", 1))).save("saved", create_model_card=False)
    assert Path("saved/modules.json").exists() and load_encoder("saved").is_cross_encoder


def test_load_encoder_loads_once(embedding_model):
    assert load_encoder(embedding_model) is load_encoder(f"{embedding_model}/")


def test_compute_scores_maps_unrelated_text_to_0_and_answer_to_1(embedding_model):
    scores = load_encoder(embedding_model).compute_scores(
        ["ferry"], ["Die Fähre kommt.", "The vote is over."]
    )
    np.testing.assert_allclose(scores, [[1, 0]], atol=1e-5)


def test_compute_scores_is_unchanged_by_cache_eviction(embedding_model, monkeypatch):
    monkeypatch.setattr(model, "_MAX_CACHED_EMBEDDINGS", 2)
    for _ in range(2):
        scores = load_encoder(embedding_model).compute_scores(["ferry"], ["vote", "ferry", "firm", "fähre"])
        assert scores.round().tolist() == [[0, 1, 0, 1]]


def test_load_encoder_runs_no_code_of_model(embedding_model):
    directory = Path(shutil.copytree(embedding_model, "custom"))
    (directory / "custom.py").write_text(
        f"open({str(Path('executed').absolute())!r}, 'w')\nclass Module: ..."
    )
    modules = json.loads((directory / "modules.json").read_text())
    (directory / "modules.json").write_text(json.dumps([modules[0] | {"type": "custom.Module"}]))
    with pytest.raises(nutgraf.ModelError, match="cannot be loaded"):
        load_encoder(directory)
    assert not Path("executed").exists()


def test_load_encoder_rejects_other_directories(embedding_model, tmp_path):
    sparse, corrupt = (Path(shutil.copytree(embedding_model, name)) for name in ("sparse", "corrupt"))
    (sparse / "config_sentence_transformers.json").write_text('{"model_type": "SparseEncoder"}')
    (corrupt / "model.safetensors").write_bytes(b"truncated")
    message_parts = {
        sparse: "is a SparseEncoder",
        corrupt: "cannot be loaded",
        write_transformer(tmp_path / "classifier", 3): "classifier with 3 labels",
        tmp_path: "config.json",
        tmp_path / "missing": "unknown encoder",
    }
    for directory, message_part in message_parts.items():
        with pytest.raises(nutgraf.ModelError, match=message_part):
            nutgraf.Summarizer(encoder=directory)


@pytest.mark.parametrize("encoder", ["", True, len])
def test_load_encoder_rejects_other_types(encoder):
    with pytest.raises(nutgraf.OptionError, match="encoder must be a name"):
        load_encoder(encoder)


@pytest.mark.parametrize("status, message_part", [(404, "unknown encoder"), (507, "cannot be downloaded")])
def test_summarize_command_reports_hub_error_in_one_line(
    site, article_file, monkeypatch, status, message_part
):
    monkeypatch.setenv("HF_ENDPOINT", f"http://{site.host}")
    monkeypatch.setenv("HF_HOME", "hub")
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", str(10**9))  # This would overflow the client's timer.
    monkeypatch.setattr(
        site.RequestHandlerClass, "do_HEAD", lambda handler: handler.send_error(status), raising=False
    )
    assert_cli_error(run_cli("summarize", article_file, "--query=Why?", "--encoder=a/b"), 1, message_part)
