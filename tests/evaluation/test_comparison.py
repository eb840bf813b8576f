"""Comparison of systems with a baseline."""

import numpy as np
import pytest
import scipy.stats

from nutgraf.datasets import Row
from nutgraf.document import merge
from nutgraf.evaluation.comparison import compare_headlines, compare_summaries, compute_intervals
from nutgraf.evaluation.report import serialize_report

ROWS = [Row("The ferry returns on Monday. Fares rise in June.", ["The ferry returns."])]


def test_compute_intervals_matches_scipy():
    values = np.random.default_rng(0).exponential(size=400)
    expected = scipy.stats.bootstrap([values], np.mean, method="percentile", rng=1).confidence_interval
    assert compute_intervals(values[:, None], seed=0)[0] == pytest.approx(tuple(expected), abs=0.015)


def test_compare_summaries_report_keeps_json_keys():
    result = serialize_report(compare_summaries(ROWS, {}, {}))
    system = result["systems"]["lead"]
    assert list(result) == ["rows", "signature", "systems"]
    assert list(system) == ["scores", "words", "dangling", "sentences", "extract", "recall_in_bytes"]
    assert list(system["scores"]["rouge1"]) == [
        *("precision", "recall", "f", "f_interval", "over_lead", "over_lead_interval"),
        *("other_reader", "over_other_reader", "over_other_reader_interval"),
    ]


def test_compare_headlines_report_keeps_json_keys():
    system = serialize_report(compare_headlines(ROWS, {"prefix": {"method": "prefix"}}))["systems"]["prefix"]
    assert list(system) == ["scores", "words", "copied"]
    assert list(system["scores"]["rouge1"]) == ["f", "over_prefix", "over_prefix_interval"]


@pytest.mark.parametrize("build_source", [" ".join, list, merge], ids=["text", "sentences", "document"])
@pytest.mark.parametrize("last_sentence, expected", [("Fares rise.", True), ("Tolls fall.", False)])
def test_compare_summaries_pairs_only_rows_with_equal_sources(build_source, last_sentence, expected):
    rows = [
        Row(build_source(["The ferry returns.", sentence]), [sentence], pair_id="1")
        for sentence in ("Fares rise.", last_sentence)
    ]
    result = compare_summaries(rows, {}, {}).systems["lead"].scores["rouge1"]
    assert (result.other_user_f is not None) == expected


@pytest.mark.parametrize("options, expected", [({}, 75), ({"chars": None}, 75), ({"chars": 30}, 30)])
def test_compare_headlines_signature_has_effective_budget(options, expected):
    assert f"|budget:chars={expected}|" in compare_headlines(ROWS, {"default": options}).signature


def test_compare_headlines_scores_only_baseline_without_systems():
    assert list(compare_headlines(ROWS, {}).systems) == ["prefix"]
