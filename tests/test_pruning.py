"""`prune_passages`."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nutgraf
from tests.helpers.strategies import TEXTS

QUESTION = "Who chairs the cooperative?"
BUDGETS = st.fixed_dictionaries(
    {},
    optional={
        "sentences": st.integers(1, 6),
        "words": st.integers(1, 60),
        "chars": st.integers(1, 300),
        "ratio": st.floats(0.01, 1),
        "min_score": st.sampled_from([0, 0.01, 0.5]),
    },
)


@pytest.fixture
def passages(article):
    """The paragraphs of the example article, without its title."""
    return article.split("\n\n")[1:]


@pytest.mark.parametrize("budget", [{"words": 30}, {"sentences": 1}, {"tokens": 160, "count_tokens": len}])
def test_prune_passages_keeps_answer_in_its_passage(passages, budget):
    results = nutgraf.prune_passages(iter(passages), query=QUESTION, **budget)
    assert len(results) == len(passages)
    sentence = results[2].sentences[-1]
    assert "Maren Oddvik" in sentence.text
    assert [passages[2][slice(*reason.spans[0])] for reason in sentence.reasons] == ["chairs", "cooperative"]


def test_prune_passages_counts_indices_from_each_passage(passages):
    results = nutgraf.prune_passages(passages[:2], QUESTION, ratio=1)
    assert [[sentence.index for sentence in result.sentences] for result in results] == [[0, 1], [0, 1, 2]]


def test_prune_passages_min_score_drops_irrelevant_passages(passages):
    results = nutgraf.prune_passages(passages, QUESTION, words=200, min_score=0.2)
    assert [index for index, result in enumerate(results) if result.sentences] == [2]


def test_prune_passages_min_score_reports_no_answer(passages):
    results = nutgraf.prune_passages(passages, "Who composed the opera Carmen?", min_score=0.1)
    assert [result.text for result in results] == [""] * len(passages)


@pytest.mark.parametrize(
    "budget", [{"words": 5}, {"words": 5, "sentences": 2}, {"tokens": 26, "count_tokens": len}]
)
def test_prune_passages_min_score_truncates_answer_over_budget(budget):
    texts = ["Rates fell. It rained.", "The ferry sails at noon from the north pier."]
    results = nutgraf.prune_passages(texts, "When does the ferry sail?", min_score=0.1, **budget)
    (sentence,) = [sentence for result in results for sentence in result.sentences]
    assert sentence.truncated and sentence.text == "The ferry sails at noon"


def test_prune_passages_reads_repeated_passage_once(passages):
    expected = nutgraf.prune_passages(passages, QUESTION, min_score=0.2)
    results = nutgraf.prune_passages(passages + passages[2:3] * 10, QUESTION, min_score=0.2)
    assert results == expected + [nutgraf.Summary(())] * 10


def test_prune_passages_keeps_answers_that_differ_in_few_words():
    texts = [
        "The request timeout of the free plan is 30 seconds.",
        "The request timeout of the pro plan is 120 seconds.",
    ]
    results = nutgraf.prune_passages(texts, "What is the request timeout of each plan?", min_score=0.05)
    assert [result.text for result in results] == texts


def test_prune_passages_min_score_keeps_introduced_code():
    manual = "The daemon forwards logs.\n\nInstall the package with:\n\n```sh\napt-get -y quillpost\n```"
    (_, result) = nutgraf.prune_passages(
        ["It rained.", manual], "How do I install the package?", min_score=0.3
    )
    assert result.text == "Install the package with:\napt-get -y quillpost"


def test_prune_passages_accepts_one_merged_document(passages):
    document = nutgraf.merge(passages)
    (result,) = nutgraf.prune_passages([document], QUESTION, sentences=1)
    assert "Maren Oddvik" in document.text[result.sentences[0].start : result.sentences[0].end]


@settings(max_examples=80)
@given(st.lists(TEXTS, min_size=1, max_size=4), st.sampled_from(["word", "Who is Mr Word?", "the"]), BUDGETS)
def test_prune_passages_shares_budget_and_keeps_offsets(passages, query, budget):
    results = nutgraf.prune_passages(passages, query, **budget)
    for passage, result in zip(passages, results, strict=True):
        for sentence in result.sentences:
            assert passage[sentence.start : sentence.end].split() == sentence.text.split()
            assert 0 <= sentence.score <= 1
    joined = "\n".join(result.text for result in results if result.sentences)
    assert sum(len(result.sentences) for result in results) <= budget.get("sentences", math.inf)
    assert len(joined.split()) <= budget.get("words", math.inf)
    assert len(joined) <= budget.get("chars", math.inf)


@pytest.mark.parametrize(
    "passages, options, message",
    [
        ([], {"query": QUESTION}, "passages is empty"),
        ("One text.", {"query": QUESTION}, "for one text, call summarize"),
        (["A text.", None], {"query": QUESTION}, r"passages\[1\] must be a str or a Document"),
        (["A text."], {}, "query must be a question"),
        (["A text."], {"query": " ?"}, "query must be a question"),
        (["A text."], {"query": "word " * 2000}, "shorten the query"),
        (["A text."], {"query": QUESTION, "min_score": 2}, "min_score must be"),
        (["A text."], {"query": QUESTION, "word": 2}, "unknown option 'word'"),
    ],
)
def test_prune_passages_rejects_invalid_arguments(passages, options, message):
    with pytest.raises(nutgraf.OptionError, match=message):
        nutgraf.prune_passages(passages, **options)
