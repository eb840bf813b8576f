"""The `nutgraf evaluate` command."""

import json
import lzma

import numpy as np
import pytest

import nutgraf
from tests.helpers import ROOT
from tests.helpers.cli import assert_cli_error, run_cli
from tests.helpers.data import generate_sentences, write_rows
from tests.helpers.rouge import REFERENCE_SCORER

CNNDM_VALIDATION_PATH = ROOT.parent / "shared" / "data" / "cnndm" / "validation.jsonl.xz"


def evaluate_rows(rows, *options):
    """Write `rows` to rows.jsonl, evaluate it with the command-line `options`, and return the JSON report."""
    write_rows("rows.jsonl", rows)
    return json.loads(run_cli("evaluate", "rows.jsonl", *options, "--format", "json").stdout)


def compute_mean_rouge1(references, summaries):
    """Return rouge-score's mean ROUGE-1 F of `summaries` against `references`, from 0 to 100."""
    scores = map(REFERENCE_SCORER.score, references, summaries, strict=True)
    return 100 * np.mean([score["rouge1"].fmeasure for score in scores])


def test_evaluate_matches_rouge_score():
    documents = [generate_sentences(8, seed) for seed in range(20)]
    rows = [
        {"text": " ".join(document), "summary": f"{document[1]}\n{document[5]}"} for document in documents
    ]
    report = evaluate_rows(rows)
    model_scores, lead_scores, oracle_scores = (
        report["systems"][name]["scores"]["rouge2"] for name in ("nutgraf", "lead", "oracle")
    )
    expected = [
        REFERENCE_SCORER.score(row["summary"], "\n".join(document[:3]))["rouge2"]
        for row, document in zip(rows, documents, strict=True)
    ]
    assert [lead_scores["precision"], lead_scores["recall"], lead_scores["f"]] == pytest.approx(
        100 * np.mean(expected, axis=0)
    )
    assert (oracle_scores["f"], lead_scores["over_lead_interval"]) == (100, [0, 0])
    assert model_scores["over_lead"] == pytest.approx(model_scores["f"] - lead_scores["f"])
    assert report["signature"].startswith("rows:20|")
    table = run_cli("evaluate", "rows.jsonl").stdout
    assert f"{model_scores['f']:.2f}" in table and report["signature"] in table


def test_evaluate_applies_budget_to_lead_and_oracle():
    sentences = generate_sentences(8)
    report = evaluate_rows([{"text": " ".join(sentences), "summary": " ".join(sentences[3:])}], "--words", 30)
    assert [15 < system["words"] <= 30 for system in report["systems"].values()] == [True] * 3


def test_evaluate_scores_paired_rows_against_other_user_references(article):
    interests = ["puffins", "sauna"]
    references = [
        next(sentence for sentence in article.split(". ") if word in sentence) for word in interests
    ]
    rows = [
        {"text": article, "summary": reference, "interests": interest, "pair": 7}
        for interest, reference in zip(interests, references, strict=True)
    ]
    report = evaluate_rows(rows, "--sentences", 1)
    summaries = [nutgraf.summarize(article, interests=interest, sentences=1).text for interest in interests]
    expected_f = compute_mean_rouge1(references, summaries)
    expected_other_user_f = compute_mean_rouge1(references, summaries[::-1])
    model_scores, lead_scores = (report["systems"][name]["scores"]["rouge1"] for name in ("nutgraf", "lead"))
    assert [model_scores["f"], model_scores["other_reader"]] == pytest.approx(
        [expected_f, expected_other_user_f]
    )
    assert model_scores["over_other_reader"] == pytest.approx(expected_f - expected_other_user_f)
    assert expected_f > expected_other_user_f + 30
    assert lead_scores["over_other_reader"] == pytest.approx(0)


def test_evaluate_reports_missing_file():
    assert_cli_error(run_cli("evaluate", "absent.jsonl"), 1, "absent.jsonl")


@pytest.mark.skipif(not CNNDM_VALIDATION_PATH.exists(), reason="needs the CNN/Daily Mail corpus")
def test_evaluate_pretrained_model_beats_lead_on_news():
    with lzma.open(CNNDM_VALIDATION_PATH) as lines:  # The model was trained on the Daily Mail rows.
        cnn_rows = [row for row in map(json.loads, lines) if row["source"] == "cnn"]
    result = evaluate_rows(cnn_rows[-500:])["systems"]["nutgraf"]
    assert result["scores"]["rouge1"]["over_lead"] > 2.5
    assert result["dangling"] < 1  # percent
