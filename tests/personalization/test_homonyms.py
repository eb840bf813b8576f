"""A capitalized name as an interest does not match the common noun with the same spelling."""

import pytest

import nutgraf


@pytest.mark.parametrize(
    "interest, text, expected",
    [
        ("Apple", "Apples are cheap. The apple harvest was poor.", [False, False]),
        ("Apple", "Apple sold more phones. We ate apples. They queued at Apple.", [True, False, True]),
        ("Turkey", "Roast the turkey slowly. He flew to Turkey.", [False, True]),
        ("Apple", "i love my apple watch. it is good.", [True, False]),
        ("apple", "We ate apples. It rained.", [True, False]),
        ("Beekeeping", "She teaches beekeeping. It rained.", [True, False]),
        ("Football", "Le football est populaire dans la ville. Il pleut depuis lundi.", [True, False]),
    ],
)
def test_summarize_matches_name_by_letter_case(interest, text, expected):
    sentences = nutgraf.summarize(text, interests=interest, ratio=1).sentences
    assert [bool(sentence.matched) for sentence in sentences] == expected


def test_summarize_is_not_personalized_by_homonym(article):
    text = f"{article}\n\nThe islanders also grow apples, and the apple harvest was good."
    assert nutgraf.summarize(text, interests="Apple").text == nutgraf.summarize(text).text


def test_summarize_mutes_name_in_any_sense():
    text = "The apple harvest failed after the frost in May. It rained."
    assert nutgraf.summarize(text, mute="Apple", sentences=1).text == "It rained."
