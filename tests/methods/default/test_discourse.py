"""What the pretrained discourse model does for a reader. No sentence here is in its training examples."""

import pickle

import pytest

import nutgraf
from nutgraf.methods.default.discourse.model import DiscourseModel, TermWeights, load_discourse_model
from nutgraf.methods.default.model import load_pretrained_model
from nutgraf.methods.default.scorer import DefaultScorer, load_default_scorer
from nutgraf.text.analysis import analyze_text
from tests.helpers.data import generate_sentences

OPENING = "A ferry commanded by Ada Quill ran aground off Norway on Monday with forty passengers on board."
CLOSING = "The coast guard rescued everyone within an hour."
ANECDOTE = [
    "Every morning at six, Tom Reed climbs down the ladder to his boat and checks the ropes.",
    "He pours a cup of tea and watches the gulls.",
    "It is cold, and his hands hurt.",
]
POINT = (
    "The government announced on Monday that it will close all cod fishing grounds in the North Sea for five "
    "years, which puts 4,000 jobs at risk."
)
FACT_CHECK = (
    "# Claim\n\nThe harbour master of Vessholm sank two trawlers for the insurance money.\n\n"
    "# Rating\n\nFalse\n\n# Origin\n\nA message that spread on Friday named the boats. "
    "Port records show that both trawlers are still afloat. No insurance claim was ever filed."
)
MEETING = """Ines: Morning all, shall we make a start?
Paul: Yep, um, sure, just a second.
Ines: So, uh, I had a look at the boats yesterday.
Paul: Right, yeah.
Jo: Some of them might need a bit of paint, maybe.
Ines: Okay, so we have agreed to sell the two oldest boats before the summer season.
Paul: Mm, okay, cool.
Jo: I will get a valuation from the broker by next Tuesday.
Ines: Great, thanks a lot, bye."""


def score_between_neighbors(sentence):
    """Return the `Scores` of a story that has `sentence` as its second of three paragraphs."""
    return load_default_scorer(None).score(analyze_text(f"{OPENING}\n\n{sentence}\n\n{CLOSING}", "en"))


@pytest.mark.parametrize(
    "expected, sentence",
    [
        (True, "Subscribe to our shipping newsletter and get the news in your inbox."),
        (True, "Quill (right) with two of the passengers. Photo: Getty Images"),
        (True, "Tom Reed in Oslo contributed to this report."),
        (True, "Follow our live coverage on Twitter."),
        (True, "Ferry runs aground"),
        (False, 'The captain said: "We were lucky that night."'),
        (False, "The ferry left at noon and turned right at the buoy."),
        (False, "By Tuesday the crew had mended the engine."),
        (False, "Passengers had to sign a form before they could leave."),
    ],
)
def test_score_flags_noise(expected, sentence):
    assert score_between_neighbors(sentence).is_low_quality[1] == expected


@pytest.mark.parametrize(
    "sentence",
    [
        "She had sailed the route for years.",
        "A friend of Quill said that the chart was old.",
        "But the hull held.",
    ],
)
def test_score_flags_sentence_that_requires_context(sentence):
    assert score_between_neighbors(sentence).requires_context[:2].tolist() == [False, True]


@pytest.mark.parametrize("budget", [{"sentences": 1}, {"sentences": 2}, {}, {"words": 60}], ids=str)
def test_summarize_opens_news_with_main_event(article, budget):
    assert nutgraf.summarize(article, **budget).text.startswith("The island of Vessholm")


def test_summarize_finds_point_after_anecdote():
    text = "\n\n".join([*ANECDOTE, POINT, "Reed does not know what he will do."])
    assert nutgraf.summarize(text, sentences=1).text == POINT


def test_summarize_does_not_top_up_word_budget_with_prompt():
    text = f"Sign up for our daily email.\n\n{OPENING}\n\n{CLOSING}\n\nShare this article"
    assert nutgraf.summarize(text, words=100).text == f"{OPENING}\n{CLOSING}"


def test_score_finds_antecedent_of_pronoun():
    sentences = [OPENING, CLOSING, "The harbour pilot, Tom Reed, saw it all.", "He keeps bees on the cliff."]
    builder = load_default_scorer(None).score(analyze_text(sentences)).objective_builder
    objective = builder.build_objective([0, 1, 2, 3], [], 3)
    assert (objective.context_costs.argmax(), objective.support[3].argmax()) == (3, 2)


@pytest.mark.parametrize("budget", [{"sentences": 1}, {"sentences": 2}, {}, {"words": 25}], ids=str)
def test_summarize_includes_refutation_of_fact_check(budget):
    result = nutgraf.summarize(FACT_CHECK, **budget).text
    has_refutation = "still afloat" in result or "No insurance" in result or "False" in result
    assert has_refutation or (budget == {"sentences": 1} and "sank" not in result)


def test_summarize_selects_decisions_of_meeting():
    result = nutgraf.summarize(MEETING, sentences=2).sentences
    assert [sentence.speaker for sentence in result] == ["Ines", "Jo"]
    assert "sell the two oldest boats" in result[0].text and "valuation" in result[1].text


@pytest.mark.parametrize("word_count", [30, 45, 200])
def test_summarize_does_not_top_up_meeting_with_fillers(word_count):
    result = nutgraf.summarize(MEETING, words=word_count).text
    assert "sell the two oldest boats" in result
    assert not [filler for filler in ("Yep", "Right, yeah", "cool", "bye") if filler in result]


def test_scorer_pickles_with_its_discourse_model():
    discourse_model = DiscourseModel(load_discourse_model().weights, TermWeights(point=7))
    scorer = DefaultScorer(load_pretrained_model(), discourse_model)
    copy = pickle.loads(pickle.dumps(scorer))
    text = analyze_text([OPENING, CLOSING])
    assert copy.discourse_model.term_weights == TermWeights(point=7)
    assert copy.score(text).salience.tolist() == scorer.score(text).salience.tolist()


def test_summarize_selects_method_and_result_of_paper():
    abstract = [
        "Counting seals by hand is slow, and existing detectors need thousands of labelled pictures.",
        "Seals live on many coasts.",
        "In this paper we propose an unsupervised method that counts seals in aerial pictures.",
        "The pictures were taken in June.",
        "Experiments on three coasts show that our method outperforms previous detectors by 12%.",
    ]
    result = nutgraf.summarize(" ".join(abstract), sentences=3).text
    assert abstract[2] in result and abstract[4] in result


def test_summarize_selects_amounts_in_financial_report():
    lines = generate_sentences(150)
    for index, sentence in enumerate(generate_sentences(15, 1)):
        lines.insert(
            10 * index + 5, f"Sales of {sentence[4:-14]} rose {index + 3}% to ${index + 40} million."
        )
    assert nutgraf.summarize(" ".join(lines), sentences=4).text.count("Sales") >= 2
