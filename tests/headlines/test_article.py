"""Tests of dateline removal."""

import pytest

from nutgraf import headline


@pytest.mark.parametrize(
    "dateline",
    [
        "OSLO (Reuters) - ",
        "NEW YORK -- ",
        "BALTIMORE--",
        "(CNN) -- ",
        "Salem, Ore. (AP) — ",
        "LIMA, March 3 - ",
        "DELHI: ",
    ],
)
def test_headline_omits_dateline(dateline):
    sentence = "Dock workers ended a long strike on Monday."
    result = headline(dateline + sentence)
    assert result == headline(sentence) and result.startswith("Dock workers ended")
