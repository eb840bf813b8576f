"""The default model in PyTorch: its agreement with the NumPy network, its ROUGE and its training recipe."""

import json
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import torch

import nutgraf
from nutgraf.kernels.network import CandidateSet
from nutgraf.methods.default.config import PRETRAINED_DIRECTORY
from nutgraf.methods.default.features import extract_features
from nutgraf.methods.default.model import load_pretrained_model
from nutgraf.methods.default.network import Network as NumpyNetwork
from nutgraf.text.analysis import analyze_text
from nutgraf.training.default.data import Batch, CandidateBatch, build_example
from nutgraf.training.default.network import Network, compute_subset_rouge
from tests.helpers.cli import COMMAND, assert_cli_error, run_cli
from tests.helpers.data import build_toy_row, generate_sentences, write_rows
from tests.helpers.rouge import REFERENCE_SCORER
from tests.helpers.training import read_metadata

CPU_DEVICE = torch.device("cpu")


def test_network_matches_numpy_implementation(article):
    model = load_pretrained_model()
    sources = [article, "One word", "Der Hafen ist wieder offen. Die Fähre fährt ab Montag zur Insel."]
    texts = [analyze_text(source) for source in sources]
    document_features = [extract_features(text, model.vocabulary) for text in texts]
    batch = Batch([build_example(text, "a summary", model.vocabulary) for text in texts], CPU_DEVICE)
    # An example stores its word features in half precision, so they are replaced by the exact values.
    word_features = np.concatenate([features.word_features for features in document_features])
    batch.word_features = torch.tensor(word_features)
    with torch.no_grad():
        expected = Network.from_model(model).eval()(batch)

    numpy_network = NumpyNetwork(model)
    for index, (text, features) in enumerate(zip(texts, document_features, strict=True)):
        offset, is_valid = batch.sentence_offsets[index], expected.candidates.is_valid[index]
        candidate_indices = (expected.candidates.sentence_indices[index][is_valid] - offset).tolist()
        encoded = numpy_network.encode(text, features)
        candidates = CandidateSet(candidate_indices, text.token_offsets, features.term_ids)
        result = numpy_network.rerank(encoded, candidates)
        np.testing.assert_allclose(encoded.logits, expected.salience[offset : offset + len(text)], atol=1e-4)
        np.testing.assert_allclose(result.matches, expected.gains[index][is_valid], atol=1e-3)
        np.testing.assert_allclose(
            result.overlaps, expected.overlaps[index][is_valid][:, is_valid], atol=1e-3
        )
        assert result.reference_length == pytest.approx(expected.reference_length[index].item(), rel=1e-4)


def test_compute_subset_rouge_matches_reference_scorer():
    sentences, reference = generate_sentences(3), " ".join(generate_sentences(4, seed=1))
    example = build_example(analyze_text(" ".join(sentences)), reference, load_pretrained_model().vocabulary)
    candidates = CandidateBatch(Batch([example], CPU_DEVICE), torch.zeros(3), candidate_count=3)
    result = compute_subset_rouge(candidates, torch.tensor([[1.0, 0, 1]]))[0, 0, 0].item()
    expected = REFERENCE_SCORER.score(reference, f"{sentences[0]} {sentences[2]}")["rouge1"].fmeasure
    assert result == pytest.approx(expected)


@pytest.fixture
def train_arguments(monkeypatch):
    """The arguments, except `--out`, of a reproducible training run on two files of toy rows."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    write_rows("a.jsonl", map(build_toy_row, range(100)))
    write_rows("b.jsonl", map(build_toy_row, range(100, 200)))
    return ["train", "nutgraf", "--data", "a.jsonl", "b.jsonl", "--epochs", "60"]


def test_default_recipe_learns_toy_task_and_resumes_after_kill(train_arguments):
    result = run_cli(*train_arguments, "--out", "complete")
    assert result.returncode == 0 and "validation ROUGE" in result.stderr
    test_rows = [build_toy_row(seed) for seed in range(1000, 1020)]
    summaries = nutgraf.summarize_many([row["text"] for row in test_rows], model="complete", sentences=1)
    is_correct = [summary.text == row["summary"] for summary, row in zip(summaries, test_rows, strict=True)]
    assert sum(is_correct) >= 18  # Random selection gives 2.5.

    with subprocess.Popen(
        [COMMAND, *train_arguments, "--out", "killed"], stderr=subprocess.DEVNULL
    ) as process:
        while not Path("killed/checkpoint.safetensors").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    resumed_weights_path = Path("killed/weights.safetensors")
    assert not resumed_weights_path.exists()
    assert "resuming at step" in run_cli(*train_arguments, "--out", "killed").stderr
    assert resumed_weights_path.read_bytes() == Path("complete/weights.safetensors").read_bytes()

    assert_cli_error(run_cli(*train_arguments, "--out", "complete", "--seed", 1), 2, "--overwrite")
    result = run_cli(
        "evaluate", "a.jsonl", "--method", "nutgraf=complete", "--sentences", 1, "--format", "json"
    )
    assert json.loads(result.stdout)["systems"]["nutgraf=complete"]["scores"]["rouge2"]["f"] > 95


def test_default_recipe_stops_fine_tuning_at_time_limit(train_arguments):
    options = ["--epochs", 100_000, "--minutes", 0.03, "--init", "shipped"]
    assert run_cli(*train_arguments, "--out", "model", *options).returncode == 0
    assert 0 < read_metadata("model")["steps"] < 10_000


def test_pretrained_files_total_at_most_30_mb():
    paths = list(Path(nutgraf.__file__).parent.glob("pretrained/*/*.[js]*"))
    assert PRETRAINED_DIRECTORY / "weights.safetensors" in paths
    assert sum(path.stat().st_size for path in paths) <= 30_000_000
