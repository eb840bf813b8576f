"""Array types, and array operations that several packages share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]

_NORM_EPSILON = 1e-12
_MIN_DIVISOR = 1e-30
_SCORE_DECIMALS = 9


def concatenate_ranges(starts: Ints, lengths: Ints) -> Ints:
    """Return the concatenation of `range(start, start + length)` for each pair in `starts` and `lengths`."""
    ends = lengths.cumsum()
    return np.arange(ends[-1]) + (starts + lengths - ends).repeat(lengths)


def sigmoid(logits: Floats) -> Floats:
    """Return the logistic function of `logits`. It is computed through tanh, which cannot overflow."""
    return np.tanh(logits * 0.5) * 0.5 + 0.5


def normalize_l2(vectors: Floats) -> Floats:
    """Return `vectors` scaled to length 1 along the last axis. A zero vector stays zero."""
    return vectors / np.sqrt((vectors * vectors).sum(-1, keepdims=True) + _NORM_EPSILON)


def normalize_by_max(values: Floats) -> Floats:
    """Return `values` divided by their maximum, rounded so that summation order cannot break a tie."""
    return (values / max(float(values.max()), _MIN_DIVISOR)).round(_SCORE_DECIMALS)


def split_evenly(count: int, max_size: int) -> list[tuple[int, int]]:
    """Split `range(count)` into as few near-equal parts as `max_size` allows, and return their bounds."""
    part_count = -(-count // max_size)
    return [(count * index // part_count, count * (index + 1) // part_count) for index in range(part_count)]
