"""Arrays from third-party scorers, model directories and pickles reach the kernels only in a valid form."""

import copy
import pickle
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import nutgraf
from nutgraf.methods import METHODS
from nutgraf.methods.default.features import ModelVocabulary
from nutgraf.methods.default.model import Model, load_pretrained_model
from nutgraf.selection.objective import Objective
from nutgraf.selection.scores import Scores

SENTENCES = [
    "The council approved the budget.",
    "Heavy rain flooded several roads.",
    "A new library opens in May.",
    "Ferry tickets will cost more.",
]


@pytest.fixture
def summarize_with_scores(monkeypatch):
    """A function that returns the indices of the two `SENTENCES` that are selected with given `Scores`."""

    def summarize(scores, **options):
        scorer = SimpleNamespace(score=lambda text, match: scores)
        monkeypatch.setattr(type(METHODS), "load", lambda *arguments: scorer)
        summary = nutgraf.summarize(SENTENCES, method="custom", sentences=2, language="en", **options)
        return [sentence.index for sentence in summary.sentences]

    return summarize


def build_scores(objective):
    """Return equal `Scores` for `SENTENCES` whose builder returns `objective`."""
    builder = SimpleNamespace(is_linear=False, build_objective=lambda *arguments: objective)
    return Scores(np.ones(len(SENTENCES)), builder)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float16, np.float32, np.longdouble])
@pytest.mark.parametrize("options", [{}, {"mute": "rain"}, {"interests": "library", "mute": "rain"}])
def test_summarize_accepts_strided_salience_of_any_dtype(summarize_with_scores, dtype, options):
    salience = np.array([0, 0, 1, 1], dtype).repeat(2)[::2]
    assert summarize_with_scores(Scores(salience), **options) == [2, 3]


@pytest.mark.parametrize(
    "fields, message",
    [
        ({"salience": np.ones(3)}, r"salience has shape \(3,\), expected \(4,\)"),
        ({"salience": np.ones(5)}, r"salience has shape \(5,\)"),
        ({"salience": np.ones((4, 1))}, r"salience has shape \(4, 1\)"),
        ({"salience": np.array([1, np.nan, 0, 0])}, "contains nan"),
        ({"salience": np.ones(4), "is_low_quality": np.ones(3, bool)}, "is_low_quality has shape"),
    ],
)
def test_summarize_rejects_invalid_scores(summarize_with_scores, fields, message):
    with pytest.raises(ValueError, match=message):
        summarize_with_scores(Scores(**fields))


def test_summarize_accepts_objective_with_read_only_arrays(summarize_with_scores):
    unary = np.array([0.0, 1, 0, 1])
    unary.flags.writeable = False
    assert summarize_with_scores(build_scores(Objective(np.ones(4, np.intp), unary))) == [1, 3]


@pytest.mark.parametrize("candidate_count", [3, 5])
def test_summarize_rejects_objective_with_wrong_candidate_count(summarize_with_scores, candidate_count):
    with pytest.raises(ValueError, match=f"has {candidate_count} candidates, expected 4"):
        summarize_with_scores(build_scores(Objective(np.ones(candidate_count, np.intp))))


def test_summarizer_gives_same_summary_after_deep_copy_and_read_only_unpickling():
    summarizer = nutgraf.Summarizer(sentences=2, interests="library")
    expected = summarizer.summarize(SENTENCES)
    buffers = []
    payload = pickle.dumps(summarizer, 5, buffer_callback=buffers.append)

    assert pickle.loads(payload, buffers=map(bytes, buffers)).summarize(SENTENCES) == expected
    assert copy.deepcopy(summarizer).summarize(SENTENCES) == expected


def test_model_load_rejects_boolean_stem_ids(tmp_path):
    model = load_pretrained_model()
    words, idf = model.vocabulary.words, model.vocabulary.idf
    vocabulary = ModelVocabulary(words, idf, np.zeros(len(idf), bool))
    replace(model, vocabulary=vocabulary).save(tmp_path / "model", {})
    with pytest.raises(nutgraf.ModelError):
        Model.load(tmp_path / "model")
