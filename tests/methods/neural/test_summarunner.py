"""SummaRuNNer's named terms and abstractive training."""

import numpy as np
import pytest

import nutgraf
from tests.helpers.data import build_toy_row, generate_sentences, write_rows
from tests.helpers.training import TINY_MODEL_ARGUMENTS, read_weights, train_model


def test_summarunner_terms_sum_to_logit(train_tiny_model):
    summary = nutgraf.summarize(build_toy_row(0)["text"], ratio=1, **train_tiny_model("summarunner"))
    sentences = summary.sentences
    assert sentences[0].terms.keys() == {"content", "salience", "novelty", "position", "bias"}
    assert sentences[0].terms["novelty"] == 0 != sentences[-1].terms["novelty"]
    for sentence in sentences:
        assert sentence.score == pytest.approx(1 / (1 + np.exp(-sum(sentence.terms.values()))), abs=1e-3)


def test_summarunner_abstractive_training_ignores_labels():
    arguments = f"{TINY_MODEL_ARGUMENTS['summarunner-abstractive']} --epochs 2"
    documents = [generate_sentences(4, seed) for seed in range(10)]
    for name, labels in {"first": [1, 0, 0, 0], "others": [0, 1, 1, 1]}.items():
        rows = [{"text": sentences, "labels": labels, "summary": sentences[2]} for sentences in documents]
        train_model(arguments, write_rows("rows.jsonl", rows), name)
    np.testing.assert_equal(*({**read_weights(name), "label_share": None} for name in ("first", "others")))
