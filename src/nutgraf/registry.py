"""The registry of named methods. Summary methods, headline methods and their training recipes all use it."""

import functools
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from nutgraf.errors import OptionError
from nutgraf.storage.model_directory import CONFIG_FILENAME
from nutgraf.utils.messages import add_command_advice
from nutgraf.utils.validation import require_extra


@dataclass(frozen=True)
class Method[T]:
    """How to load one method, and how to train it.

    Attributes:
        description: One line, for `nutgraf methods`.
        load: Builds the method from a model directory, or from its pretrained weights if given None.
        recipe: `"module:function"` of the training recipe, or None if the method is not trainable.
        requires_model: Whether the method has no pretrained weights, and so needs a model directory.
        requires_torch: Whether loading the method needs the `train` extra.
        trained_as: The name of another method whose model directories this method loads, or None.
    """

    description: str
    load: Callable[[Path | None], T]
    recipe: str | None = None
    requires_model: bool = False
    requires_torch: bool = False
    trained_as: str | None = None


class Registry[T](dict[str, Method[T]]):
    """The methods for one task, by lower-case name.

    Args:
        task: What the methods produce, for error messages: "summary" or "headline".
        default_name: The method to use if the name is None.
        methods: The initial entries. Assign to a key to add another.
    """

    def __init__(self, task: str, default_name: str, methods: Mapping[str, Method[T]]) -> None:
        super().__init__(methods)
        self.task = task
        self.default_name = default_name

    def resolve_name(self, name: object) -> str:
        """Return the key for `name`, ignoring case and outer whitespace, or `default_name` for None.

        Raises:
            OptionError: If no method has that name.
        """
        if name is None:
            return self.default_name
        if not isinstance(name, str) or (key := name.strip().lower()) not in self:
            raise OptionError(f"unknown method {name!r} for a {self.task}: choose from {', '.join(self)}")
        return key

    def get_training_name(self, name: object) -> str:
        """Return the name under which `nutgraf train` writes models for the method `name`.

        Raises:
            OptionError: If the method is unknown or not trainable.
        """
        key = self.resolve_name(name)
        if self[key].recipe is None:
            raise OptionError(f"the method {key} needs no training")
        return self[key].trained_as or key

    def load_recipe(self, name: object) -> Any:
        """Import and return the `nutgraf.training.run.Recipe` of the method `name`.

        Raises:
            OptionError: If the method is unknown or not trainable.
            MissingExtraError: If PyTorch is not installed.
        """
        training_name = self.get_training_name(name)
        require_extra("train", "torch")
        return pkgutil.resolve_name(str(self[training_name].recipe))(training_name)

    def load(self, name: object = None, model_directory: object = None) -> T:
        """Return the method `name`. It is cached until the model's config.json is modified.

        Args:
            name: A key of the registry, or None for the default method.
            model_directory: A directory written by `nutgraf train`, or None for the pretrained weights.

        Raises:
            OptionError: If `name` is unknown, or `model_directory` is missing, invalid or not supported.
            ModelError: If the model directory cannot be loaded.
            MissingExtraError: If the method needs PyTorch and it is not installed.
        """
        key = self.resolve_name(name)
        method = self[key]
        if model_directory is None and method.requires_model:
            command = f"nutgraf train {self.get_training_name(key)} --data PATH --out DIR"
            advice = f"run {command}, then pass DIR as the model"
            raise OptionError(add_command_advice(f"the method {key} needs a model", advice))
        if method.requires_torch:
            require_extra("train", "torch")
        if model_directory is None:
            return _load_cached(method.load, None, None)
        if method.recipe is None:
            raise OptionError(f"the method {key} takes no model, but model is {model_directory!r}")
        if not isinstance(model_directory, str | PathLike):
            raise OptionError(f"model must be the path of a directory, not {model_directory!r}")
        directory = Path(model_directory).absolute()
        config_path = directory / CONFIG_FILENAME
        return _load_cached(
            method.load, directory, config_path.stat().st_mtime_ns if config_path.is_file() else None
        )


def defer_import(target: str, *arguments: object, takes_model: bool = True) -> Callable[[Path | None], Any]:
    """Return a `Method.load` that imports its implementation on first use, since most imports are slow.

    Args:
        target: `"module:name"` of the class or function that builds the method.
        *arguments: The leading arguments of `target`.
        takes_model: Whether the model directory is passed after `arguments`.
    """

    def load_method(model_directory: Path | None) -> Any:
        factory = pkgutil.resolve_name(target)
        return factory(*arguments, model_directory) if takes_model else factory(*arguments)

    return load_method


def define_torch_method(
    description: str,
    name: str,
    *,
    module: str,
    recipe: str,
    pretrained_names: tuple[str, ...],
    loader: str = "load_model",
    trained_as: str | None = None,
) -> Method[Any]:
    """Return the entry of a method that needs PyTorch.

    Args:
        description: See `Method`.
        name: The name under which the method's models are stored.
        module: The module that has `loader`.
        recipe: See `Method`.
        pretrained_names: The values of `name` that have pretrained weights.
        loader: The function or class that takes `name` and a model directory, and returns the method.
        trained_as: See `Method`.
    """
    load = defer_import(f"{module}:{loader}", name)
    requires_model = name not in pretrained_names
    return Method(description, load, recipe, requires_model, requires_torch=True, trained_as=trained_as)


@functools.lru_cache(maxsize=16)
def _load_cached(load: Callable[[Path | None], Any], directory: Path | None, mtime_ns: int | None) -> Any:
    """Return `load(directory)`. `mtime_ns` is only part of the cache key."""
    return load(directory)
