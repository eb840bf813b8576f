"""Validation of option names, numbers and optional dependencies."""

import functools
import importlib.util
import inspect
import math
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

from nutgraf.errors import MissingExtraError, OptionError


def validate_integer(name: str, value: Any, minimum: int = 1) -> int:
    """Return `value`, the value of the option `name`, as an `int`.

    Raises:
        OptionError: If `value` is not an integer of at least `minimum`. A `bool` is not an integer.
    """
    if not _is_instance(value, Integral) or value < minimum:
        raise OptionError(f"{name} must be an integer of at least {minimum}, not {value!r}")
    return int(value)


def validate_number(
    name: str, value: Any, minimum: float, maximum: float = math.inf, *, exclude_minimum: bool = False
) -> float:
    """Return `value` as a `float`.

    Args:
        name: The option's name, for the error message.
        value: Any real number except a `bool`.
        minimum: The lower bound.
        maximum: The inclusive upper bound.
        exclude_minimum: Whether `minimum` itself is invalid.

    Raises:
        OptionError: If `value` is not a finite number within the bounds.
    """
    is_in_range = _is_instance(value, Real) and minimum <= value <= maximum and value < math.inf
    if not is_in_range or (exclude_minimum and value == minimum):
        lower_bound = f"above {minimum:g}" if exclude_minimum else f"of at least {minimum:g}"
        upper_bound = f" and at most {maximum:g}" if maximum < math.inf else ""
        raise OptionError(f"{name} must be a number {lower_bound}{upper_bound}, not {value!r}")
    return float(min(value, sys.float_info.max) if isinstance(value, int) else value)


def _is_instance(value: object, number_type: type) -> bool:
    """Return whether `value` is a `number_type` other than `bool`. The check for `int` is the fast path."""
    return type(value) is int or (isinstance(value, number_type) and not isinstance(value, bool))


def validate_option_names(names: Iterable[object], known_names: Collection[str]) -> None:
    """Check that each of `names` is one of `known_names`.

    Raises:
        OptionError: If a name is unknown.
    """
    if unknown_names := [repr(name) for name in names if name not in known_names]:
        raise OptionError(
            f"unknown option {min(unknown_names)}: the options are {', '.join(sorted(known_names))}"
        )


def reject_unknown_options[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Return `function`, wrapped to raise `OptionError` instead of `TypeError` for an unknown keyword."""
    known_names = frozenset(inspect.getargs(function.__code__).args) - {"self"}

    @functools.wraps(function)
    def call_validated(*arguments: P.args, **options: P.kwargs) -> R:
        if not known_names.issuperset(options):
            validate_option_names(options, known_names)
        return function(*arguments, **options)

    return call_validated


def is_pair_with_mapping(item: object) -> bool:
    """Return whether `item` is a pair such as `(source, options)`, whose second element is a mapping."""
    return isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[1], Mapping)


def require_extra(extra: str, *module_names: str) -> None:
    """Check that `module_names`, which the optional dependency group `extra` installs, can be imported.

    Raises:
        MissingExtraError: If a module is not installed.
    """
    if not all(map(importlib.util.find_spec, module_names)):
        raise MissingExtraError(extra)
