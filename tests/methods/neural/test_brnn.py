"""BRNN's preprocessing and default summary length."""

import nutgraf
from nutgraf.methods.neural.inputs import EOS, GO, UNK
from nutgraf.methods.neural.model import load_model
from nutgraf.methods.neural.tokens import tokenize_to_stems
from nutgraf.text.analysis import analyze_text
from tests.helpers.data import generate_sentences


def test_tokenize_to_stems_expands_contractions_and_stems():
    text = analyze_text(["We can't stop running, and they won’t.", "It is.", "she ca n't fly"], "en")
    tokens, lengths = tokenize_to_stems(text)
    assert (tokens, lengths.tolist()) == (["cannot", "stop", "run", "cannot", "fli"], [3, 0, 2])


def test_encode_text_maps_stems_to_token_ids(train_tiny_model):
    model = load_model("brnn", train_tiny_model("brnn")["model"])
    result = model.encode_text(analyze_text("The verdicts of zebras.", "en")).token_ids
    assert result.tolist() == [GO, model.vocabulary.words.index("verdict"), UNK, EOS]


def test_brnn_selects_four_sentences_by_default(train_tiny_model):
    assert len(nutgraf.summarize(generate_sentences(9), **train_tiny_model("brnn")).sentences) == 4
