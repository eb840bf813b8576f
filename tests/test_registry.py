"""The registry of named methods."""

import os
from pathlib import Path

import pytest

import nutgraf
from nutgraf.headlines.pipeline import HEADLINE_METHODS
from nutgraf.methods import METHODS
from nutgraf.registry import Method, Registry, defer_import
from nutgraf.selection.scores import Scores


class LengthScorer:
    """A scorer that prefers long sentences."""

    def score(self, text, match=None):
        return Scores(text.lengths / text.lengths.max())


@pytest.fixture
def registry():
    """A registry whose methods load as a new list that holds the model directory."""

    def load_method(model_directory):
        return [model_directory]

    methods = {
        "untrained": Method("has no weights", load_method),
        "pretrained": Method("has default weights", load_method, recipe="builtins:str.upper"),
        "variant": Method(
            "loads the models of another method",
            load_method,
            recipe="builtins:str.title",
            requires_model=True,
            trained_as="pretrained",
        ),
    }
    return Registry("summary", "pretrained", methods)


@pytest.mark.parametrize("name, expected", [(None, "pretrained"), (" UnTrained\n", "untrained")])
def test_resolve_name_normalizes_name_and_defaults(registry, name, expected):
    assert registry.resolve_name(name) == expected


@pytest.mark.parametrize("name", ["other", "", 5, ["untrained"]])
def test_resolve_name_lists_choices_for_unknown_name(registry, name):
    with pytest.raises(nutgraf.OptionError) as error:
        registry.resolve_name(name)
    assert (
        str(error.value)
        == f"unknown method {name!r} for a summary: choose from untrained, pretrained, variant"
    )


def test_get_training_name_follows_trained_as(registry):
    assert [registry.get_training_name(name) for name in ("pretrained", "variant")] == ["pretrained"] * 2
    with pytest.raises(nutgraf.OptionError, match="untrained needs no training"):
        registry.get_training_name("untrained")


def test_load_recipe_calls_recipe_of_training_name(registry):
    assert registry.load_recipe("variant") == "PRETRAINED"


@pytest.mark.parametrize(
    "name, model_directory, message_part",
    [
        ("variant", None, "needs a model .* run nutgraf train pretrained"),
        ("untrained", "model", "takes no model"),
        ("pretrained", 5, "model must be the path of a directory, not 5"),
    ],
)
def test_load_rejects_missing_or_invalid_model_option(registry, name, model_directory, message_part):
    with pytest.raises(nutgraf.OptionError, match=message_part):
        registry.load(name, model_directory)


def test_load_caches_method_until_config_changes(registry):
    assert registry.load() == [None] and registry.load() is registry.load("pretrained")
    config_path = Path("model/config.json").absolute()
    config_path.parent.mkdir()
    config_path.touch()
    result = registry.load("pretrained", "model")
    assert result == [config_path.parent]
    assert registry.load("pretrained", config_path.parent) is result
    os.utime(config_path, (1, 1))
    assert registry.load("pretrained", "model") is not result


def test_defer_import_passes_arguments_and_model_directory():
    assert defer_import("pathlib:Path", "models")(Path("first")) == Path("models/first")
    assert defer_import("pathlib:Path", "models", takes_model=False)(None) == Path("models")


def test_defer_import_imports_on_first_call():
    load_method = defer_import("nutgraf.missing_module:load")
    with pytest.raises((ImportError, AttributeError), match="missing_module"):
        load_method(None)


def test_summarize_uses_method_added_to_registry(monkeypatch):
    monkeypatch.setitem(METHODS, "longest", Method("the longest sentences", lambda _: LengthScorer()))
    result = nutgraf.summarize("It rained. The ferry returns on Monday.", method="longest", sentences=1)
    assert result.text == "The ferry returns on Monday."


@pytest.mark.parametrize("methods", [METHODS, HEADLINE_METHODS], ids=["summary", "headline"])
def test_builtin_registry_has_consistent_entries(methods):
    assert methods.default_name in methods
    for name, method in methods.items():
        assert methods.resolve_name(name) == name
        if method.requires_model or method.trained_as:
            assert methods[methods.get_training_name(name)].recipe
