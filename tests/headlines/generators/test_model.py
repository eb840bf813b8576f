"""Tests of beam search, the ABS+ features, and headline models trained on a toy task.

The tests of trained models share one file so that each model is trained once.
"""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from nutgraf import OptionError, headline
from nutgraf.headlines.generators.model import compute_feature_scores, load_model, run_beam_search
from nutgraf.headlines.generators.network import SourceBatch, encode_source, encode_words, pad_arrays
from nutgraf.methods.neural.inputs import GO
from tests.helpers.cli import run_cli
from tests.helpers.data import write_rows
from tests.helpers.headlines import (
    TOY_OBJECTS,
    TOY_SUBJECTS,
    TOY_TRAINING_ARGUMENTS,
    build_toy_pair,
    run_cli_in_process,
)

GENERATOR_NAMES = [name for name in TOY_TRAINING_ARGUMENTS if name not in ("compress", "ir")]


@pytest.mark.parametrize("model_name", [*GENERATOR_NAMES, "ir"])
def test_model_learns_toy_task(train_toy_model, model_name):
    pairs = map(build_toy_pair, TOY_SUBJECTS, TOY_OBJECTS, strict=True)
    options = {"method": model_name.split()[0], "model": train_toy_model(model_name), "chars": 23}
    assert sum(headline(text, **options).lower() == title for text, title in pairs) >= 5
    for text in ("x", "渡轮恢复运营。", "word " * 3000):
        assert 0 < len(headline(text, **options)) <= 23


@pytest.mark.parametrize("model_name", GENERATOR_NAMES)
def test_network_scores_match_for_single_batched_and_incremental_input(train_toy_model, model_name):
    model = load_model(model_name.split()[0], train_toy_model(model_name))
    network, vocabulary = model.network, model.vocabulary
    short_source = encode_source([["Zorbs", "buy", "maps"]], vocabulary)
    long_source = encode_source(
        [build_toy_pair("miners", "ovens")[0].split(), ["They", "agreed"]], vocabulary
    )
    target_ids = encode_words(["zorbs", "buy"], vocabulary, short_source.oov_words)
    single_batch = SourceBatch([short_source])
    with torch.no_grad():
        expected = network.compute_log_likelihoods(single_batch, pad_arrays([target_ids], None))
        batched_result = network.compute_log_likelihoods(
            SourceBatch([short_source, long_source]), pad_arrays([target_ids, long_source.token_ids], None)
        )
        memory, state = network.run_encoder(single_batch)
        for step, previous_id in enumerate([GO, *target_ids[:-1]]):
            output, state = network.run_decoder(memory, state, torch.tensor([[int(previous_id)]]))
            result = network.score_next_tokens(single_batch, output, len(vocabulary) + 1)[0, target_ids[step]]
            assert result.exp().item() == pytest.approx(expected[step].exp().item(), abs=1e-4)
    assert batched_result[: len(target_ids)].tolist() == pytest.approx(expected.tolist(), abs=1e-3)


@pytest.mark.parametrize("model_name", GENERATOR_NAMES)
def test_network_gradients_in_bf16_are_close_to_fp32(train_toy_model, model_name):
    model = load_model(model_name.split()[0], train_toy_model(model_name))
    source = encode_source([build_toy_pair("miners", "ovens")[0].split()], model.vocabulary)
    target_ids = pad_arrays([encode_words(["miners", "have", "ovens"], model.vocabulary, [])], None)
    gradients = []
    for uses_bf16 in (True, False):
        with torch.autocast("cpu", torch.bfloat16, enabled=uses_bf16):
            log_likelihood = model.network.compute_log_likelihoods(SourceBatch([source]), target_ids).sum()
        gradients += torch.autograd.grad(log_likelihood, model.network.embedding.weight)
    bf16_gradient, fp32_gradient = gradients
    assert 0 < (bf16_gradient - fp32_gradient).norm() < 0.2 * fp32_gradient.norm()


def test_abs_pointer_distinguishes_out_of_vocabulary_words(train_toy_model):
    text, _ = build_toy_pair("zorbs", "quills")
    assert headline(text, method="abs", model=train_toy_model("abs pointer"), chars=23) == "Zorbs buy quills"


def test_train_rejects_abs_pointer_without_attention(toy_dataset_path):
    arguments = "train abs --set pointer=true --set encoder=bow --out model".split()
    with pytest.raises(OptionError, match="pointer=true needs encoder=attention"):
        run_cli_in_process(*arguments, "--data", toy_dataset_path)


def test_extractive_model_generates_only_source_words(train_toy_model):
    text = "The local Zorbs have finally decided to sell new maps."
    model_directory = train_toy_model("abs")
    result = headline(text, method="abs+", model=model_directory, extractive=True)
    assert set(result.lower().replace(".", "").split()) <= set(text.lower().replace(".", "").split())
    assert "buy" in headline(text, method="abs", model=model_directory).lower()


def test_evaluate_reports_scores_of_trained_models(train_toy_model):
    text, title = build_toy_pair("pilots", "maps")
    write_rows("rows.jsonl", [{"text": text, "references": [title]}])
    arguments = [
        "--method",
        f"seq2seq={train_toy_model('seq2seq')}",
        "--method",
        f"ir={train_toy_model('ir')}",
    ]
    assert "copied" in run_cli_in_process("evaluate", "rows.jsonl", *arguments)
    report = json.loads(run_cli_in_process("evaluate", "rows.jsonl", *arguments, "--format", "json"))
    result, _, baseline = report["systems"].values()
    assert (result["scores"]["rouge1"]["f"], result["copied"], result["words"]) == (100, 100, 3)
    assert result["scores"]["rouge1"]["over_prefix"] == pytest.approx(100 - baseline["scores"]["rouge1"]["f"])


def test_headline_command_plots_attention(train_toy_model):
    text, _ = build_toy_pair("pilots", "maps")
    Path("a.txt").write_text(text)
    run_cli_in_process(
        "headline", "a.txt", "--method", "abs", "--model", train_toy_model("abs"), "--attention", "a.svg"
    )
    assert "<!-- pilots -->" in Path("a.svg").read_text()


def test_train_builds_same_vocabulary_in_another_process(train_toy_model, toy_dataset_path):
    """Resuming a run requires the same token IDs."""
    expected = load_model("nn-we", train_toy_model("nn-we")).vocabulary.words
    run_cli(
        "train", *TOY_TRAINING_ARGUMENTS["nn-we"].split(), "--data", toy_dataset_path, "--out", "retrained"
    )
    assert load_model("nn-we", Path("retrained")).vocabulary.words == expected


@given(st.integers(0, 10**6), st.sampled_from([None, 2]))
def test_run_beam_search_matches_exhaustive_search(seed, context_size):
    rng = np.random.default_rng(seed)
    end_id, max_length = 3, 5
    trigram_scores = rng.normal(size=(4, 4, 4))
    token_lengths = np.ones(4, int) if context_size else rng.integers(1, 4, 4)
    # A score depends on the last two tokens, so with recombination a beam of 3**2 is exact.
    beam_width = 3 ** (context_size or max_length)
    beams = [[()]]

    def score_next_tokens(hypotheses, parent_indices):
        """Check `parent_indices` against the previous beam, and return the scores after `hypotheses`."""
        assert [hypothesis[:-1] for hypothesis in hypotheses] == [
            beams[-1][index] for index in parent_indices
        ]
        beams.append(hypotheses)
        return np.array([trigram_scores[(end_id, end_id, *hypothesis)[-2:]] for hypothesis in hypotheses])

    def score_sequence(token_ids):
        """Return the total score of `token_ids` followed by the end token."""
        padded_ids = (end_id, end_id, *token_ids, end_id)
        return sum(trigram_scores[padded_ids[start : start + 3]] for start in range(len(token_ids) + 1))

    sequences = (
        token_ids
        for count in range(1, max_length + 1)
        for token_ids in itertools.product(range(3), repeat=count)
    )
    expected = max(
        score_sequence(token_ids)
        for token_ids in sequences
        if token_lengths[list(token_ids)].sum() <= max_length
    )
    result = run_beam_search(
        score_next_tokens, token_lengths, max_length, end_id, beam_width=beam_width, context_size=context_size
    )
    assert score_sequence(result) == pytest.approx(expected)
    assert token_lengths[list(result)].sum() <= max_length


def test_compute_feature_scores_sums_weights_of_matching_features():
    result = compute_feature_scores(
        source_ids=np.array([4, 5, 6, 7, 6, 8]),
        hypothesis=[5, 6],
        feature_weights=[1, 10, 100, 1000, 0],
        token_id_count=10,
    )
    assert result.tolist() == [0, 0, 0, 0, 1001, 1001, 1001, 1111, 11, 0]


@pytest.mark.parametrize("method", ["abs", "abs+"])
def test_pretrained_generator_runs_without_model(method):
    result = headline("Police have arrested a man after a fire at a school in Oslo on Monday.", method=method)
    assert len({"police", "man", "arrested", "fire", "school"} & set(result.lower().split())) >= 2


def test_pretrained_abs_copies_unknown_name():
    text = "Zorblatt has unveiled its latest ferry, which is twice as fast as the one that Quillon built."
    assert headline(text, method="abs").startswith("Zorblatt unveils")


def test_generator_omits_quotation_marks():
    text = "Unions at the port say they are 'disappointed' by \"empty\" talks with the ferry's owner."
    result = headline(text, method="abs+")
    assert "disappointed" in result
    assert not set(result.replace("'s", "")) & set("`'\"")
