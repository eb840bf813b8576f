"""The exception classes."""

import pickle

from nutgraf.errors import MissingExtraError


def test_missing_extra_error_keeps_message_after_pickling():
    error = MissingExtraError("charts")
    assert 'pip install ".[charts]"' in str(error)
    assert str(pickle.loads(pickle.dumps(error))) == str(error)
