"""Tests of the compression tagger's labels."""

import pytest

from nutgraf.training.headlines.labels import align_tokens, label_sentence


def test_align_tokens_prefers_adjacent_tokens():
    assert align_tokens("the crew of the ferry won 3-0".split(), "the ferry easily won 3".split()) == [
        3,
        4,
        5,
        6,
    ]


@pytest.mark.parametrize(
    "sentence, compression, title, expected",
    [
        (
            "Mayor Helka Brandt has opened the new pier in Tornby.",
            "Helka Brandt has opened the new pier.",
            "Brandt opens pier",
            "Brandt opened new pier",
        ),
        (
            "Oil has fallen to $60 a barrel.",
            "Oil has fallen to $60 a barrel.",
            "Oil falls",
            "Oil has fallen to $60 a barrel",
        ),
        ("Norvik, a bakery, cut jobs.", "Norvik, cut jobs.", "Norvik cuts jobs", "Norvik cut jobs"),
        (
            "Ruiz sued, seeking money for the damage.",
            "Ruiz sued, seeking for the damage.",
            "Ruiz sues over damage",
            "",
        ),
    ],
)
def test_label_sentence_derives_headline_from_compression(sentence, compression, title, expected):
    tokens, (_, headline_path), _ = label_sentence(sentence, compression, title)
    assert " ".join(tokens[index] for index in headline_path) == expected


def test_label_sentence_skips_unrelated_reference():
    assert (
        label_sentence("The ferry returns on Monday.", "Bakers raise prices", "Bakers raise prices") is None
    )
