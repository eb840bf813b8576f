"""Overlapping passages, as a text splitter makes them, repeat some sentences."""

import pytest

import nutgraf

SENTENCES = [
    "The island has had a ferry since 1921.",
    "Storms closed the harbour twice last winter.",
    "The new ferry was built in Gdansk by a family shipyard and cost nine million euros.",
    "Tickets go on sale in May.",
    "Bicycles travel free of charge.",
]


def find_answers(passages):
    """Return the sentences of `passages` that reach a score of 0.5."""
    summaries = nutgraf.prune_passages(passages, "Where was the new ferry built?", min_score=0.5)
    return [sentence for summary in summaries for sentence in summary.sentences]


@pytest.mark.parametrize(
    "spans", [[(0, 3), (2, 5)], [(0, 3), (1, 4), (2, 5)], [(0, 3), (0, 4), (1, 4), (2, 5)]]
)
def test_prune_passages_scores_repeated_sentence_like_single_one(spans):
    (expected,) = find_answers([" ".join(SENTENCES[:3]), " ".join(SENTENCES[3:])])
    (answer,) = find_answers([" ".join(SENTENCES[start:stop]) for start, stop in spans])
    assert answer.text == expected.text == SENTENCES[2]
    assert answer.score == pytest.approx(expected.score, abs=0.15)


def test_prune_passages_keeps_answer_that_one_passage_truncates():
    passages = [" ".join(SENTENCES[:3]).removesuffix(" million euros."), " ".join(SENTENCES[2:])]
    (answer,) = find_answers(passages)
    assert "Gdansk" in answer.text and answer.score > 0.8
