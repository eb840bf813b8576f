"""Tests of the constraints against ungrammatical deletions."""

from itertools import pairwise

import numpy as np
import pytest

from nutgraf.headlines.compress.syntax import apply_headline_syntax, enforce_article_agreement
from nutgraf.headlines.compress.tokens import split_sentence
from nutgraf.training.headlines.labels import align_tokens


def score_line(sentence, line, apply_rules):
    """Return the score that `apply_rules(tokens, scores)` gives to `line`, a compression of `sentence`."""
    tokens = split_sentence(sentence)
    scores = np.zeros((len(tokens) + 2, len(tokens) + 2), np.float32)
    apply_rules(tokens, scores)
    positions = [index + 1 for index in align_tokens(tokens, split_sentence(line))]
    return sum(map(scores.item, pairwise([0, *positions, -1])))


@pytest.mark.parametrize(
    "sentence, valid_line, invalid_line",
    [
        ("Crews left the North Pier today.", "Crews left North Pier", "Crews left Pier"),
        ("When fog came, boats stayed in.", "boats stayed in", "fog came boats stayed in"),
        ("After fog came, boats stayed in.", "After fog came, boats stayed", "After fog came"),
        ("A pilot from Tornby won gold.", "pilot won gold", "from Tornby won gold"),
        ("Ruiz, 31, calmly steered the boat.", "Ruiz steered boat", "calmly steered boat"),
        ("Crews can quickly load boats.", "Crews can load boats", "Crews can quickly"),
        ("Fog is one of the most feared risks.", "Fog is one of most feared risks", "Fog is one of risks"),
        ("Talks between pilots and owners failed.", "Talks failed", "Talks between pilots failed"),
        ("Mayor of Tornby Ann Lee resigned.", "Mayor of Tornby resigned", "Mayor of Lee resigned"),
    ],
)
def test_apply_headline_syntax_penalizes_only_invalid_line(sentence, valid_line, invalid_line):
    def apply_rules(tokens, scores):
        apply_headline_syntax(tokens, scores, is_truncated=False)

    assert (
        score_line(sentence, valid_line, apply_rules) == 0 > score_line(sentence, invalid_line, apply_rules)
    )


@pytest.mark.parametrize("line, expected", [("An oak fell", 0), ("An tree fell", -np.inf)])
def test_enforce_article_agreement_forbids_wrong_article(line, expected):
    assert score_line("An old oak tree fell.", line, enforce_article_agreement) == expected
