"""Loading and validation of the default model's directory."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import nutgraf
from nutgraf.methods.default.config import PRETRAINED_DIRECTORY, build_trained_scoring
from nutgraf.methods.default.features import RESERVED_ID_COUNT
from nutgraf.methods.default.model import Model, load_pretrained_model
from nutgraf.storage.model_directory import (
    FORMAT_VERSION,
    pack_strings,
    read_model,
    unpack_strings,
    write_model,
)
from nutgraf.text.tokenizer import hash_words

MODEL_DIRECTORY = Path("model")
PRETRAINED_CONFIG, PRETRAINED_ARRAYS = read_model(PRETRAINED_DIRECTORY, "nutgraf")


def write_modified_model(config=(), arrays=()):
    """Write the pretrained model to `MODEL_DIRECTORY` with the entries of `config` and `arrays` replaced."""
    write_model(
        MODEL_DIRECTORY, "nutgraf", PRETRAINED_CONFIG | dict(config), PRETRAINED_ARRAYS | dict(arrays)
    )


def assert_model_is_rejected():
    """Assert that summarizing with `MODEL_DIRECTORY` raises a `ModelError` that names the directory."""
    with pytest.raises(nutgraf.ModelError, match="model is damaged"):
        nutgraf.summarize("The ferry returns on Monday.", model=MODEL_DIRECTORY)


def test_pretrained_vocabulary_finds_every_word():
    vocabulary = load_pretrained_model().vocabulary
    result = vocabulary.get_ids(hash_words(vocabulary.words))
    assert result.tolist() == list(range(RESERVED_ID_COUNT, RESERVED_ID_COUNT + len(vocabulary.words)))
    token_ids = vocabulary.get_ids(hash_words(["Boston", "iPhone"])) - RESERVED_ID_COUNT
    assert [vocabulary.words[token_id] for token_id in token_ids] == ["boston", "iphone"]


def test_model_save_preserves_weights_and_scoring(article):
    model = load_pretrained_model()
    model.save(MODEL_DIRECTORY, {})
    assert nutgraf.summarize(article, model=MODEL_DIRECTORY) == nutgraf.summarize(article)
    scoring = replace(model.scoring, coverage_bonus=1.5)
    replace(model, scoring=scoring).save(MODEL_DIRECTORY, {})
    assert Model.load(MODEL_DIRECTORY).scoring == scoring


def test_model_load_applies_edited_scoring_entry(article):
    write_modified_model()
    config_path = MODEL_DIRECTORY / "config.json"
    config = json.loads(config_path.read_text())
    config["scoring"] |= {"content_scale": 0, "context_weight": 0, "content_weight": 0}
    config_path.write_text(json.dumps(config))
    assert nutgraf.summarize(article, model=MODEL_DIRECTORY) != nutgraf.summarize(article)


def test_model_load_migrates_scoring_of_format_1():
    write_modified_model({"format_version": 1, "scoring": {"lead_bonus": 5, "coverage_bonus": 7}})
    assert Model.load(MODEL_DIRECTORY).scoring == replace(build_trained_scoring(), coverage_bonus=7)


def test_model_load_rejects_newer_format():
    write_modified_model({"format_version": FORMAT_VERSION + 1})
    with pytest.raises(nutgraf.ModelError, match="upgrade nutgraf"):
        Model.load(MODEL_DIRECTORY)


def test_model_load_defaults_omitted_scoring_entries_to_pretrained_values():
    write_modified_model({"scoring": {"coverage_bonus": 1.5}})
    assert Model.load(MODEL_DIRECTORY).scoring == replace(load_pretrained_model().scoring, coverage_bonus=1.5)


@pytest.mark.parametrize(
    "scoring",
    [
        {"coverage_bonsu": 1},
        {"coverage_bonus": "5"},
        {"coverage_bonus": None},
        {"coverage_bonus": [5]},
        {"coverage_bonus": float("nan")},
        {"coverage_bonus": float("inf")},
        {"coverage_bonus": 2**1024},
        {"lead_bonus": 5},
        [1, 2],
        None,
    ],
    ids=lambda scoring: str(scoring)[:30],
)
def test_model_load_rejects_invalid_scoring_entry(scoring):
    write_modified_model({"scoring": scoring})
    assert_model_is_rejected()


@pytest.mark.parametrize("name", sorted(PRETRAINED_ARRAYS.keys() - {"vocabulary.words"}))
def test_model_load_rejects_array_with_inconsistent_shape(name):
    array = PRETRAINED_ARRAYS[name]
    for invalid_array in (array[:-1], array[..., :-1], array[None]):
        write_modified_model(arrays={name: invalid_array.copy()})
        with pytest.raises(nutgraf.ModelError, match="is damaged"):
            Model.load(MODEL_DIRECTORY)


@pytest.mark.parametrize("name", PRETRAINED_CONFIG["shape"])
def test_model_load_rejects_layer_size_that_contradicts_weights(name):
    write_modified_model({"shape": PRETRAINED_CONFIG["shape"] | {name: 7}})
    assert_model_is_rejected()


def test_model_load_rejects_stem_id_outside_vocabulary():
    stem_ids = np.full_like(PRETRAINED_ARRAYS["vocabulary.stem_rows"], 10**6)
    write_modified_model(arrays={"vocabulary.stem_rows": stem_ids})
    assert_model_is_rejected()


@pytest.mark.parametrize("invalid_word", ["new york", "e-mail", "渡轮", "--"])
def test_model_load_rejects_vocabulary_word_that_is_not_one_token(invalid_word):
    words = unpack_strings(PRETRAINED_ARRAYS["vocabulary.words"])
    words[0] = invalid_word
    write_modified_model(arrays={"vocabulary.words": pack_strings(words)})
    assert_model_is_rejected()
