"""Summaries of fact checks, papers and list articles."""

import re

import numpy as np
import pytest

import nutgraf
from nutgraf.kernels.columns import CLAIM, LABEL_COUNT, VERDICT
from nutgraf.methods.default.genres import find_list_items, find_verdicts
from nutgraf.text.analysis import analyze_text

# Each is a false claim and the rest of its fact check.
FACT_CHECKS = {
    "Drinking hot lemon water every morning cures diabetes in two weeks.": (
        "That is the claim of a Facebook video shared 40,000 times since Monday.\n\n"
        "The claim is false. There is no evidence that lemon water cures diabetes, doctors say.\n\n"
        "The video cites a 2015 study. That study was done in mice and did not measure blood sugar."
    ),
    "The mayor of Leeds has banned bicycles from all city streets.": (
        "That is what a viral post on X said last week.\n\n"
        "This is not true. The council only closed two streets to bicycles during repairs, a spokesman said."
        "\n\nThe post was shared 9,000 times. Its author did not respond to questions."
    ),
    "Schools in Ohio will start classes at five in the morning next year.": (
        "Posts on Facebook have made this claim since March.\n\n"
        "Our verdict: false. Ohio schools have no plan to change the start of classes, the state education "
        "department said.\n\nThe rumor began on a satirical website."
    ),
}
PAPER = """# Sparse Caching for Databases

## Introduction

Database caches waste memory on rows that are read only once. Prior work uses LRU eviction (Smith 2019).
We propose SparseCache, which admits rows using a learned filter.

## Method

We train a logistic model on access logs. It uses twelve features. Table 1 lists them.

## Results

SparseCache cuts memory use by 43% with no loss in hit rate. Figure 2 shows latency.

## Acknowledgments

We thank the reviewers. This work was funded by grant 1234."""
LIST_INTRODUCTION = "Winter is coming and prices are up. Here are four ways to cut your heating bill."
LIST_ITEMS = {
    "Seal the windows": "Sealing drafty windows saves up to 10 percent. It takes an afternoon.",
    "Turn it down": "Turning the thermostat down one degree saves $80 a year. Most people never notice.",
    "Insulate the attic": "A quarter of a home's heat escapes through the roof. Insulation pays for itself.",
    "Service the boiler": "A serviced boiler burns less gas. Book early.",
}


def build_list_article(label="{}. ", numbers=(1, 2, 3, 4), introduction=LIST_INTRODUCTION):
    """Return `introduction` and `LIST_ITEMS`, whose titles start with `label` formatted with `numbers`."""
    items = zip(numbers, LIST_ITEMS.items(), strict=True)
    return "\n\n".join([introduction, *(f"{label.format(n)}{title}\n\n{text}" for n, (title, text) in items)])


@pytest.mark.parametrize("options", [{"sentences": 1}, {"sentences": 2}, {"words": 14}, {}], ids=str)
@pytest.mark.parametrize("claim", FACT_CHECKS, ids=lambda claim: claim[:12])
def test_summarize_never_gives_false_claim_without_verdict(article, claim, options):
    fact_check = f"{claim} {FACT_CHECKS[claim]}"
    for source in (
        fact_check,
        nutgraf.merge([fact_check, "", build_list_article(), fact_check]),
        nutgraf.merge([article, fact_check, PAPER]),
    ):
        texts = [sentence.text for sentence in nutgraf.summarize(source, **options).sentences]
        assert claim not in texts or re.search("false|not true|no evidence", " ".join(texts))


@pytest.mark.parametrize("claim", FACT_CHECKS, ids=lambda claim: claim[:12])
def test_summarize_gives_claim_of_fact_check_if_budget_allows(claim):
    assert claim in nutgraf.summarize(f"{claim} {FACT_CHECKS[claim]}", words=70).text


@pytest.mark.parametrize(
    "verdict, expected", [("That is false.", {3: 6, 4: 6, 5: 6}), ("Fares stay as they are.", {})]
)
def test_find_verdicts_needs_refutation_in_same_document(verdict, expected):
    text = analyze_text(nutgraf.merge(["It rained. " * 3, f"{'It snowed. ' * 3}{verdict} It thawed."]))
    outputs = np.zeros((8, LABEL_COUNT), np.float32)
    outputs[:, VERDICT] = [0, 0, 0, 0, 0.5, 0, 0.8, 0]
    outputs[[5, 7], CLAIM] = 0.6
    assert find_verdicts(text, outputs) == expected


@pytest.mark.parametrize("options", [{}, {"sentences": 2}, {"words": 30}], ids=str)
def test_summarize_gives_method_and_result_of_paper_without_abstract(options):
    result = nutgraf.summarize(PAPER, **options).text
    assert "We propose SparseCache" in result and "43%" in result


@pytest.mark.parametrize("options", [{}, {"sentences": 5}, {"words": 60}], ids=str)
@pytest.mark.parametrize(
    "label, numbers", [("{}. ", (1, 2, 3, 4)), ("## {}. ", (4, 3, 2, 1)), ("## Tip {}: ", (1, 2, 3, 4))]
)
def test_summarize_covers_each_item_of_list_article(label, numbers, options):
    sentences = nutgraf.summarize(build_list_article(label, numbers), **options).sentences
    assert all(any(sentence.text in item for sentence in sentences) for item in LIST_ITEMS.values())
    assert any(sentence.text in LIST_INTRODUCTION for sentence in sentences)


@pytest.mark.parametrize(
    "text",
    [
        build_list_article(numbers=(1, 2, 1, 2)),
        build_list_article(introduction="Winter is coming and prices are up."),
        build_list_article(introduction=" ".join([LIST_INTRODUCTION] * 9)),
        "Here are three films.\n\n1. The Long Road Home\n2. A Night at Sea\n3. Paper Boats",
    ],
    ids=["not consecutive", "not announced", "mostly introduction", "no prose"],
)
def test_find_list_items_rejects_other_numbered_text(text):
    assert find_list_items(analyze_text(text)) is None
