"""Fixtures for the tests of encoders."""

import pytest

from tests.helpers.encoders import write_embedding_model


@pytest.fixture(scope="session")
def embedding_model(tmp_path_factory):
    """The directory of a tiny embedding model that knows a few words in English and German."""
    return write_embedding_model(tmp_path_factory.mktemp("embedding-model"))
