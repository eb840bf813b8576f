"""Assertions that every summary method must pass. `method_options` has its `method` and any `model`."""

import itertools
import math

from hypothesis import strategies as st

import nutgraf
from tests.helpers.data import generate_sentences

SUMMARY_OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "sentences": st.integers(1, 8),
        "words": st.integers(1, 60),
        "chars": st.integers(1, 300),
        "ratio": st.floats(0.01, 1),
        "interests": st.sampled_from(["word", "the word, mr", "?"]),
        "mute": st.just("word"),
        "focus": st.sampled_from([0, 1]),
        "language": st.sampled_from(["en", "ja", "th"]),
    },
)
HONEY_SENTENCE = "The beekeepers of the valley sold their honey early."


def assert_valid_summary(text, options, **method_options):
    """Assert that the summary of `text` is well-formed, deterministic and within the budget in `options`."""
    summary = nutgraf.summarize(text, **options, **method_options)
    assert summary.text or not any(map(str.isalnum, text))
    assert all(0 <= sentence.score <= 1 for sentence in summary.sentences)
    assert all(previous.end <= current.start for previous, current in itertools.pairwise(summary.sentences))
    assert len(summary.sentences) <= options.get("sentences", math.inf)
    assert len(summary.text.split()) <= options.get("words", math.inf)
    assert len(summary.text) <= options.get("chars", math.inf)
    assert summary == nutgraf.summarize(text, **options, **method_options)


def assert_handles_edge_cases(**method_options):
    """Assert that the method handles single sentences, duplicates, other scripts and any budget size."""

    def summarize_to_lines(text, **options):
        return nutgraf.summarize(text, **options, **method_options).text.split("\n")

    german_sentence = "Die Fähre fährt ab Montag wieder zur Insel."
    for sentence in ("Yes", "It is what it is.", "渡轮周一恢复运行。", german_sentence):
        assert summarize_to_lines(sentence) == [sentence]
    for sentence in ("The ferry returns on Monday morning.", "It is what it is."):
        assert summarize_to_lines([sentence] * 300) == [sentence]
    chinese_text = "港口已经重新开放。渡轮周一恢复运行。票价保持不变。乐队将在码头演奏。"
    assert len(summarize_to_lines(chinese_text, sentences=2)) == 2

    sentences = generate_sentences(30)
    line_counts = [len(summarize_to_lines(sentences, sentences=count)) for count in (1, 7, 29, 99)]
    assert line_counts == [1, 7, 29, 30]
    selected_sentences = summarize_to_lines(sentences, words=100)
    unused_word_count = 100 - len(" ".join(selected_sentences).split())
    min_omitted_length = min(
        len(sentence.split()) for sentence in sentences if sentence not in selected_sentences
    )
    assert 0 <= unused_word_count < min_omitted_length


def assert_applies_preferences(**method_options):
    """Assert that interests, a query and a profile select a matching sentence, and a mute removes it."""
    for sentence_count in (20, 3100):  # The second exceeds every method's window size.
        text = " ".join([*generate_sentences(sentence_count), HONEY_SENTENCE])
        result = nutgraf.summarize(text, sentences=3, interests="honey", **method_options)
        assert HONEY_SENTENCE in result.text

    text = " ".join([*generate_sentences(20), HONEY_SENTENCE])
    for preferences in ({"query": "Who sold honey?"}, {"profile": nutgraf.Profile("honey")}):
        assert HONEY_SENTENCE in nutgraf.summarize(text, words=50, **preferences, **method_options).text

    sentences = [HONEY_SENTENCE, *generate_sentences(5)]
    result = nutgraf.summarize(sentences, sentences=5, mute="honey", **method_options)
    assert HONEY_SENTENCE not in result.text
