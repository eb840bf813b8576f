"""Tests of broad interests and mutes, of labels, and of the reasons that `explain_relevance` gives."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nutgraf
from nutgraf import explain_relevance

# No story contains the word that it is listed under.
STORIES = {
    "sports": "Win in straight sets\n\nThe top seed saved two match points to reach the Wimbledon final.",
    "politics": "Senate passes the bill\n\nMost lawmakers backed it, and the White House will sign it.",
    "crime": "Two arrested after a robbery\n\nDetectives said the suspects held a clerk at gunpoint.",
    "finance": "Shares slide\n\nInvestors sold bank stocks after quarterly earnings missed forecasts.",
    "food": "A soup for cold nights\n\nFry an onion with garlic, add one cup of lentils, and simmer.",
    "health": "New drug slows diabetes\n\nPatients in the clinical trial had fewer symptoms, doctors said.",
    "cars": "The new Toyota sedan\n\nIts turbo engine makes 250 horsepower and drives all four wheels.",
    "weather": "Snow by the weekend\n\nForecasters expect freezing temperatures and strong winds.",
    "music": "A second album at last\n\nThe singer and her band recorded twelve songs and announced a tour.",
    "movies": "The sequel tops the box office\n\nIts director and its lead actress are Oscar favorites.",
    "astronomy": "A planet has water\n\nThe telescope watched it orbit a star forty light years away.",
    "software": "Compiler release\n\nDevelopers get faster builds, a new API and better Linux support.",
    "travel": "Ten quiet islands\n\nThe destinations have hotels, empty beaches and few tourists.",
    "pets": "A puppy finds a home\n\nThe animal shelter said the terrier now lives with two cats.",
    "gaming": "A shooter for Xbox\n\nIts multiplayer mode also comes to PlayStation and Nintendo consoles.",
}
NEUTRAL_TEXT = "It was decided on Tuesday.\n\nMore will be known later, they said."


@pytest.mark.parametrize("name", STORIES)
def test_explain_relevance_matches_broad_name_to_its_story_only(name):
    texts = [*STORIES.values(), NEUTRAL_TEXT, ""]
    expected = [text == STORIES[name] for text in texts]
    assert [result.muted for result in explain_relevance(texts, mute=name)] == expected
    assert [result.matched == (name,) for result in explain_relevance(texts, interests=name)] == expected


@pytest.mark.parametrize("name", ["Sport", "SPORTS", "sports news", "golf & tennis", "deportes", "tennis"])
def test_explain_relevance_resolves_synonyms(name):
    (result,) = explain_relevance([STORIES["sports"]], interests=[name])
    assert result.reasons[0].topic == "tennis" and result.matched == (name,)


def test_explain_relevance_separates_topics_of_one_group():
    (result,) = explain_relevance([STORIES["sports"]], interests="baseball, golf, cricket, Leeds")
    assert result.matched == ()


def test_explain_relevance_names_words_and_orders_by_weight():
    text = f"{STORIES['sports']} She trains in Leeds."
    (result,) = explain_relevance([text], interests={"sports": 1, "Leeds": 9, "chess": 1}, mute="tennis")
    assert result.matched == ("Leeds", "sports") and result.interest_scores.keys() == {"Leeds", "sports"}
    assert str(result.reasons[0]) == "Leeds"
    assert str(result.reasons[1]).startswith("sports (tennis: ") and "Wimbledon" in str(result.reasons[1])
    assert [reason.name for reason in result.mute_reasons] == ["tennis"] and result.score < 0


@pytest.mark.parametrize(
    "mute, labels, expected",
    [
        ("sports", {"category": "Sports"}, True),
        ("sports", {"category": "Tennis"}, True),
        ("sports", {"section": "Valley Gazette | Sport"}, True),
        ("sports", {"section": "Valley Sports Desk"}, True),
        ("food", {"category": "Food & Drink"}, True),
        ("Kardashians", {"category": "The Kardashians"}, True),
        ("world news", {"category": "World"}, True),
        ("world news", {"section": "Knitting World"}, False),
        ("tennis", {"category": "Sports"}, False),
        ("sports", {"section": "News, sport and opinion"}, False),
        ("sports", {"section": "Transport Weekly"}, False),
        ("sports", {"section": "|,&"}, False),
        ("books", {"category": "Reading"}, True),
        ("books", {"section": "Reading Chronicle"}, False),
        ("parenting", {"section": "Family Food"}, False),
    ],
)
def test_explain_relevance_reads_labels_for_mutes(mute, labels, expected):
    (result,) = explain_relevance([(NEUTRAL_TEXT, labels)], mute=[mute])
    assert [reason.label for reason in result.mute_reasons] == (list(labels.values()) if expected else [])


def test_explain_relevance_reads_labels_of_other_languages():
    text = "Der Verein hat am Sonntag erneut verloren und steht nun auf dem letzten Platz."
    assert explain_relevance([(text, {"category": "Fußball"})], mute="sports")[0].muted


@pytest.mark.parametrize(
    "interest, sentence, expected",
    [
        ("sports", "Add one cup of lentils and half a cup of celery to the soup.", False),
        ("sports", "The striker scored twice in the cup final.", True),
        ("climate", "The laptop runs warm, and its cooling fan is loud when the processor is hot.", False),
        ("climate", "Carbon emissions must halve to limit warming.", True),
        ("space", "The apartment has two bedrooms and a parking space, and the rent is low.", False),
        ("space", "The astronauts spent a year in space.", True),
    ],
)
def test_summarize_matches_word_in_its_sense(interest, sentence, expected):
    (selected,) = nutgraf.summarize(sentence, interests=[interest]).sentences
    assert bool(selected.matched) == expected


@pytest.mark.parametrize(
    "name, text, expected",
    [
        ("climate", "The firm will lease two floors downtown, in a tough business climate.", False),
        ("climate", "The climate is warming as emissions rise.", True),
        ("space", "The firm needs more office space. It will lease two floors downtown.", False),
        ("space", "A rocket carried two satellites into space.", True),
        ("astronomy", "A rocket carried two satellites into orbit after a liftoff at dawn.", False),
        ("Turkey", "Brine the turkey, and roast it for three hours.", False),
        ("Turkey", "Prices rose again in Turkey.", True),
        ("Turkey", "prices rose again in turkey.", True),
        ("turkey", "Brine the turkey, and roast it for three hours.", True),
    ],
)
def test_explain_relevance_matches_word_in_its_sense(name, text, expected):
    assert bool(explain_relevance([text], interests=[name])[0].matched) == expected
    assert explain_relevance([text], mute=[name])[0].muted == expected


def test_summarize_excludes_muted_word_in_any_sense():
    text = "The apartment has two bedrooms and a parking space. The rent is low for the area."
    assert "space" not in nutgraf.summarize(text, sentences=1, mute="space").text


def test_summarize_selects_sentence_by_topic():
    text = "\n\n".join(story.split("\n\n")[1] for story in STORIES.values())
    for name in ("crime", "music", "astronomy", "pets"):
        assert nutgraf.summarize(text, sentences=1, interests=name).text in STORIES[name]


@pytest.mark.parametrize(
    "interest, word, expected",
    [
        ("Fußball", "Fußballverein", True),
        ("Fussball", "Frauenfußballs", True),
        ("Klima", "Klimaschutz", True),
        ("Sport", "Wintersport", True),
        ("Sport", "Transport", False),
        ("Reis", "Preis", False),
        ("Auto", "Autoren", False),
    ],
)
def test_summarize_matches_german_compounds(interest, word, expected):
    text = f"Die Stadt spricht über {word} und über den Haushalt."
    (sentence,) = nutgraf.summarize(text, interests=[interest], language="de").sentences
    spans = [text[start:end] for reason in sentence.reasons for start, end in reason.spans]
    assert spans == ([word] if expected else [])


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([*STORIES.values(), NEUTRAL_TEXT]) | st.text(max_size=20), max_size=3),
    st.lists(st.sampled_from([*STORIES, "Toyota", "lentil soup", "dogs"]), min_size=2, unique=True),
    st.text(max_size=20),
)
def test_explain_relevance_agrees_with_relevance_and_quotes_the_text(parts, names, label):
    items, options = [(" ".join(parts), {"section": label})], {"interests": names[1:], "mute": names[:1]}
    (result,) = explain_relevance(items, **options)
    assert [result.score] == nutgraf.relevance(items, **options)
    assert tuple(reason.name for reason in result.reasons) == result.matched
    for reason in (*result.reasons, *result.mute_reasons):
        assert reason.words or reason.label
        assert all(word in " ".join(items[0][0].split()) for word in reason.words)
