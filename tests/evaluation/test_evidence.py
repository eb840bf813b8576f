"""Question data, and `nutgraf evaluate` on it."""

import json
from pathlib import Path

import bm25s
import numpy as np
import pytest
import Stemmer
from click.testing import CliRunner

import nutgraf
from nutgraf.cli.evaluate import evaluate
from nutgraf.datasets import Columns, Question, read_rows
from nutgraf.evaluation.evidence import compute_bm25_scores, compute_evidence_recall
from nutgraf.text.analysis import analyze_text
from nutgraf.text.english import STOP_WORDS
from tests.helpers.data import write_rows

TEXT = "The ferry left at noon. The captain was Ida Holm. Tickets cost nine crowns."


def run_evaluate(*arguments):
    """Run `nutgraf evaluate` on rows.jsonl in this process, and return its output."""
    return CliRunner().invoke(evaluate, ["rows.jsonl", *arguments], catch_exceptions=False).stdout


def read_questions(row):
    """Return the questions that are read from a file with `row`."""
    (parsed_row,) = read_rows([Path(write_rows("rows.jsonl", [row]))], Columns(accepts_questions=True))
    return parsed_row.questions


def test_compute_bm25_scores_matches_bm25s(article):
    text, query = analyze_text(article), "Why did the generators of the island fail?"
    options = {"stopwords": list(STOP_WORDS), "stemmer": Stemmer.Stemmer("english"), "token_pattern": r"\w+"}
    retriever = bm25s.BM25()
    retriever.index(bm25s.tokenize(list(map(text.get_sentence, range(len(text)))), **options))
    expected = retriever.get_scores(bm25s.tokenize(query, return_ids=False, **options)[0])
    np.testing.assert_allclose(compute_bm25_scores(text, query), expected, rtol=1e-5)


def test_compute_evidence_recall_counts_characters():
    assert compute_evidence_recall([(0, 10), (20, 30)], [(5, 22), (40, 50)]) == 7 / 20


def test_evaluate_reports_evidence_recall_beside_bm25():
    questions = [
        {"query": "Who was the captain?", "evidence": ["Ida Holm"]},
        {"query": "How much are tickets?", "evidence": [[0, 3]]},  # No system selects this.
        {"query": "Who built it?", "evidence": []},
    ]
    write_rows("rows.jsonl", [{"title": "Ferry", "text": TEXT, "questions": questions}])
    report = json.loads(run_evaluate("--sentences", "1", "--format", "json"))
    assert (report["rows"], report["questions"]) == (1, 2)
    results = {name: (result["recall"], result["words"]) for name, result in report["systems"].items()}
    assert results == {"nutgraf": (50, 4.5), "bm25": (50, 4.5)}
    assert run_evaluate("--sentences", "1").splitlines()[2].split()[:3] == ["bm25", "4.5", "50.00"]


def test_evaluate_rejects_mixture_of_questions_and_summaries():
    write_rows(
        "rows.jsonl", [{"text": TEXT, "summary": "A ferry."}, {"text": TEXT, "query": "a", "evidence": "Ida"}]
    )
    with pytest.raises(nutgraf.InputError, match="evaluate them separately"):
        run_evaluate()


@pytest.mark.parametrize(
    "row, expected",
    [
        ({"text": TEXT, "question": "Who?", "evidence": "Ida Holm"}, ((40, 48),)),
        ({"text": TEXT, "query": "Who?", "evidence": [[44, 48], [0, 3], [40, 45]]}, ((0, 3), (40, 48))),
        ({"text": TEXT, "query": "Who?", "evidence": None}, ()),
        ({"documents": ["Ab.", "Cd."], "questions": [{"query": "Who?", "evidence": ["Cd"]}]}, ((5, 7),)),
    ],
)
def test_read_rows_parses_evidence(row, expected):
    assert read_questions(row) == (Question("Who?", expected),)


@pytest.mark.parametrize(
    "fields, message",
    [
        ({"questions": "Who?"}, "must be a list of objects"),
        ({"questions": [{"query": "Who?"}]}, "needs a query with a word, and evidence"),
        ({"query": "?", "evidence": "Ida"}, "needs a query with a word"),
        ({"query": "Who?", "evidence": "Eva"}, "evidence must be a quotation"),
        ({"query": "Who?", "evidence": [[5, 500]]}, "within its 75 characters"),
    ],
)
def test_read_rows_rejects_invalid_questions(fields, message):
    with pytest.raises(nutgraf.InputError, match=message):
        read_questions({"text": TEXT, **fields})
