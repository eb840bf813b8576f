"""Tests of the training targets of the headline generators."""

from nutgraf.training.headlines.generators import restrict_to_source_words


def test_restrict_to_source_words_replaces_or_drops_missing_words():
    result = restrict_to_source_words(["doctor", "buys", "zorb"], ["the", "physician", "buy", "maps"])
    assert result == ["physician", "buy"]
