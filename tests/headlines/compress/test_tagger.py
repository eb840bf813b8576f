"""Tests of the compression tagger, and of loading its model directories."""

import numpy as np
import pytest
import torch

from nutgraf import ModelError, compress_sentence, headline
from nutgraf.headlines.compress.compressor import PRETRAINED_DIRECTORY, load_tagger
from nutgraf.headlines.compress.tagger import Style
from nutgraf.headlines.compress.tokens import split_sentence
from nutgraf.headlines.generators.network import pad_arrays
from nutgraf.storage.model_directory import read_model, write_model
from nutgraf.training.headlines.tagger import TaggerConfig, TaggerNetwork
from tests.helpers import ROOT
from tests.helpers.headlines import build_toy_pair

TOY_SENTENCE, TOY_TITLE = build_toy_pair("pilots", "maps")


def find_likely_words(model_directory):
    """Return the three words of `TOY_SENTENCE` that the tagger in `model_directory` rates highest."""
    tokens = split_sentence(TOY_SENTENCE)
    [(_, probabilities)] = load_tagger(model_directory).score_tokens(tokens, [Style.HEADLINE])
    return " ".join(tokens[index] for index in sorted(probabilities[1:-1].argsort()[-3:]))


def test_tagger_learns_to_keep_title_words(train_toy_model):
    model_directory = train_toy_model("compress")
    assert find_likely_words(model_directory) == TOY_TITLE
    assert compress_sentence(TOY_SENTENCE, model=model_directory, chars=16) == "Pilots buy maps."


def test_version_1_convolutional_model_keeps_title_words():
    model_directory = ROOT / "tests/formats/1/headline-model"
    assert find_likely_words(model_directory) == TOY_TITLE
    assert set(TOY_TITLE.split()) <= set(headline(TOY_SENTENCE, model=model_directory).lower().split())


def test_score_tokens_matches_pytorch_network(article):
    tagger = load_tagger(PRETRAINED_DIRECTORY)
    _, weights = read_model(PRETRAINED_DIRECTORY, "compress")
    network = TaggerNetwork(TaggerConfig(), tagger.lexicon, tagger.head_count).eval()
    network.load_state_dict({name: torch.tensor(weights[name]) for name in network.state_dict()})
    sentences = list(map(split_sentence, ["Ferries return.", article[:300]]))
    with torch.no_grad():
        expected_scores, word_logits = network(
            pad_arrays(list(map(tagger.lexicon.encode_features, sentences)), None), slice(None)
        )
    for index, tokens in enumerate(sentences):
        for head, (scores, probabilities) in enumerate(tagger.score_tokens(tokens, range(tagger.head_count))):
            count = len(scores)
            assert scores == pytest.approx(np.triu(expected_scores[index, head, :count, :count], 1), abs=0.05)
            assert probabilities == pytest.approx(
                word_logits[index, head, :count].sigmoid().numpy(), abs=0.01
            )


@pytest.mark.parametrize("model_directory", [PRETRAINED_DIRECTORY, ROOT / "tests/formats/1/headline-model"])
def test_load_tagger_rejects_every_truncated_array(tmp_path, model_directory):
    config, weights = read_model(model_directory, "compress")
    del config["checksum"]
    for name in [name for name in weights if name not in ("words", "verbs")]:
        write_model(tmp_path, "compress", config, {**weights, name: weights[name][:-1].copy()})
        with pytest.raises(ModelError, match="does not describe its weights"):
            load_tagger(tmp_path)
