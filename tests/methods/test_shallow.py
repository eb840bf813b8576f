"""The sentence features of the `features` and `lreg` methods, on a three-sentence document."""

import numpy as np
import pytest

import nutgraf
from nutgraf.methods.shallow import (
    FATTAH_REN_FEATURE_NAMES,
    KeywordTable,
    extract_fattah_ren_features,
    extract_lreg_features,
)
from nutgraf.text.analysis import analyze_text


@pytest.fixture
def text():
    """A tokenized document of three sentences, with a title."""
    body = "Ferry fares rise. Boats from Port Wrenlow cost 4 pounds. Fares please nobody."
    return analyze_text(nutgraf.Document(body, title="Boats and fares"), "en")


def test_extract_fattah_ren_features_matches_definitions(text):
    feature_matrix = extract_fattah_ren_features(text, KeywordTable({"fare": 0.7}, prior=0.1))
    result = dict(zip(FATTAH_REN_FEATURE_NAMES, feature_matrix.T, strict=True))
    assert result["position"] == pytest.approx([1, 0.8, 0.6])
    assert result["positive keywords"] == pytest.approx([1, (0.6 / 7) / (0.9 / 3), 1])
    assert result["resemblance to the title"] == pytest.approx([1, 4 / 7, 1])
    assert result["relative length"] == pytest.approx([3 / 7, 1, 3 / 7])
    assert result["centrality"] == pytest.approx([1, 0, 1]) == result["aggregate similarity"]
    assert result["named entities"] == pytest.approx([0, 1, 0]) == result["numbers"]


def test_extract_lreg_features_takes_logarithms(text):
    expected = np.array([[3, 1, 1], [7, 2, 2], [3, 3, 1]])  # Length, position and 1 + entity count.
    assert np.exp(extract_lreg_features(text)[:, :3]) == pytest.approx(expected)
