"""Tests of which sentences match an interest."""

import pytest

import nutgraf


def get_matched_interests(text, interests):
    """Return the `interests` that each sentence of `text` matches."""
    summary = nutgraf.summarize(text, ratio=1, interests=interests)
    return [sentence.matched for sentence in summary.sentences]


def test_matching_requires_entire_phrase_in_one_sentence():
    text = "The clock is new. York was quiet that day. She flew to New York."
    assert get_matched_interests(text, "New York") == [(), (), ("New York",)]


def test_matching_uses_stems_or_characters_in_other_languages():
    assert get_matched_interests(
        "Die Häuser am Fluss sind alt. Der Markt ist heute geschlossen.", "Haus"
    ) == [
        ("Haus",),
        (),
    ]
    assert get_matched_interests("新图书馆将在九月开放。周末还会举办讲座。", "讲座，地图") == [(), ("讲座",)]


def test_matching_ignores_truncated_part_of_sentence():
    (sentence,) = nutgraf.summarize(
        "The ferry sails to Norway.", words=2, interests="ferry, Norway"
    ).sentences
    assert sentence.matched == ("ferry",)


@pytest.mark.parametrize(
    "interest, sentence, expected_span",
    [
        ("football", "The striker scored a late goal in the derby.", "striker scored"),
        ("AI", "The firm is betting on artificial intelligence.", "artificial intelligence"),
        ("artificial intelligence", "The firm is betting on AI this year.", "AI"),
        ("Norway", "A Norwegian yard built the hull.", "Norwegian"),
        ("Angela Merkel", "In the end Merkel gave way.", "Merkel"),
        ("Donald Trump", "On Monday President Trump signed the order.", "Trump"),
        ("WHO", "The World Health Organization praised the drive.", "World Health Organization"),
        ("Tromso", "The ship sailed from Tromsø at dawn.", "Tromsø"),
        ("bird watching", "The marsh is good for birdwatching.", "birdwatching"),
        ("Zurich", "The train left Zürich at noon.", "Zürich"),
        ("C++", "The engine is written in C++ throughout.", "C++"),
    ],
)
def test_matching_finds_variants_and_related_words(interest, sentence, expected_span):
    text = f"The council met on a wet evening. {sentence}"
    unrelated_sentence, matching_sentence = nutgraf.summarize(text, ratio=1, interests=[interest]).sentences
    assert (unrelated_sentence.matched, matching_sentence.matched) == ((), (interest,))
    assert expected_span in [text[start:end] for start, end in matching_sentence.reasons[0].spans]


@pytest.mark.parametrize(
    "interest, sentence",
    [
        ("New York", "The new bridge opens in the spring."),
        ("Norway", "The ship was built in Sweden."),
        ("Barack Obama", "The school welcomed Michelle Obama."),
        ("US", "They sent us the bill."),
        ("C++", "Oranges are rich in vitamin C."),
        ("university", "The universe is expanding."),
        ("AI", "The report gave additional information."),
    ],
)
def test_matching_rejects_superficially_similar_words(interest, sentence):
    assert get_matched_interests(sentence, [interest]) == [()]


def test_matching_prefers_proper_noun_for_capitalized_interest():
    text = "Farmers expect a poor apple harvest this year. The town is to get an Apple store in May."
    assert "Apple store" in nutgraf.summarize(text, interests="Apple", sentences=1).text
