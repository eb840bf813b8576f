"""Fixtures for the property tests of the numerical kernels."""

import numpy as np
import pytest


@pytest.fixture(params=range(8))
def generator(request):
    """A random number generator, with each of several seeds."""
    return np.random.default_rng(request.param)


@pytest.fixture
def lengths(generator):
    """The token counts of 1 to 12 sentences."""
    return generator.integers(1, 9, generator.choice([1, 2, 5, 12]))


@pytest.fixture
def token_offsets(lengths):
    """The first token of each sentence of `lengths`, followed by the token count."""
    return np.concatenate([[0], lengths.cumsum()])
