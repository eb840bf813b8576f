"""The conversion of budget options into sentence counts and size limits."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nutgraf import OptionError
from nutgraf.selection.budget import Budget, SizeLimit
from nutgraf.text.analysis import analyze_sentences
from tests.helpers.selection import build_document

SENTENCES_BY_LANGUAGE = {
    "en": ["It  rained.", "The ferry\treturns on Monday.", "A well-known pilot - Ada - steers.", "Yes"],
    "zh": ["渡轮周一恢复运行。", "票价是 3.5 元。", "好"],
}


@pytest.mark.parametrize(
    "options, expected",
    [
        ({}, None),
        ({"words": 5}, None),
        ({"sentences": 7}, 7),
        ({"sentences": 500}, 100),
        ({"ratio": 0.001}, 1),
        ({"ratio": 0.29}, 29),  # 0.29 * 100 is slightly below 29 in floating point.
        ({"ratio": 0.299}, 29),
        ({"ratio": 0.5, "sentences": 7}, 7),
        ({"ratio": 0.05, "sentences": 7}, 5),
    ],
    ids=str,
)
def test_compute_sentence_count_takes_stricter_option(options, expected):
    assert Budget(**options).compute_sentence_count(build_document([1] * 100)) == expected


@given(st.sampled_from(["en", "zh"]), st.sampled_from(["chars", "words", "tokens"]), st.integers(1, 15))
def test_size_limits_and_is_satisfied_by_agree_with_summary_size(language, unit, subset_mask):
    text = analyze_sentences(SENTENCES_BY_LANGUAGE[language], language)
    sentence_indices = [index for index in range(len(text)) if subset_mask >> index & 1] or [0]
    summary = "\n".join(map(text.get_sentence, sentence_indices))
    word_count = len(summary.split() if language == "en" else "".join(summary.split()))
    size = word_count if unit == "words" else len(summary)
    for capacity in range(max(size - 1, 1), size + 2):
        budget = Budget(**{unit: capacity}, count_tokens=len if unit == "tokens" else None)
        [limit] = budget.compute_size_limits(text)
        assert limit.capacity - sum(limit.sizes[index] for index in sentence_indices) == capacity - size
        assert budget.is_satisfied_by(summary, language) == (size <= capacity)


def test_compute_size_limits_orders_chars_words_and_tokens():
    budget = Budget(words=7, chars=30, tokens=9, count_tokens=lambda string: 2 * len(string.split()))
    result = budget.compute_size_limits(analyze_sentences(["It rained.", "Yes"], "en"))
    assert result == [SizeLimit([11, 4], 31), SizeLimit([2, 1], 7), SizeLimit([4, 2], 9)]


def test_compute_size_limits_has_no_negative_size():
    budget = Budget(tokens=9, count_tokens=lambda string: len(set(string.split())))
    [result] = budget.compute_size_limits(analyze_sentences(["It rained all day.", "Yes"], "en"))
    assert min(result.sizes) == 0


def test_compute_size_limits_keeps_huge_values_within_64_bits():
    budget = Budget(tokens=10**30, count_tokens=lambda string: 10**30 * ("\n" in string))
    [result] = budget.compute_size_limits(build_document([1, 1]))
    assert 0 < result.capacity < 2**62 and sum(result.sizes) < 2**62


@pytest.mark.parametrize(
    "options",
    [{"ratio": 0}, {"chars": 0}, {"tokens": 5}, {"count_tokens": len}, {"tokens": 5, "count_tokens": 5}],
)
def test_budget_names_invalid_option(options):
    with pytest.raises(OptionError, match=next(iter(options))):
        Budget(**options)


@pytest.mark.parametrize("token_count", [-1, 1.5, None, True])
def test_budget_rejects_invalid_token_count(token_count):
    with pytest.raises(OptionError, match="the result of count_tokens"):
        Budget(tokens=5, count_tokens=lambda _: token_count).compute_size_limits(build_document([1]))


@pytest.mark.parametrize("max_chars, expected", [(9, "The"), (10, "The  ferry"), (3, "Th")])
def test_find_truncation_offset_reserves_capacity_for_ellipsis(max_chars, expected):
    text = analyze_sentences(["It rained.", "The  ferry returns."], "en")
    assert text.string[text.starts[1] : Budget(chars=max_chars).find_truncation_offset(text, 1)] == expected


def test_find_truncation_offset_rejects_budget_below_ellipsis():
    with pytest.raises(OptionError, match="tokens=1 is too small"):
        Budget(tokens=1, count_tokens=lambda _: 2).find_truncation_offset(build_document([3]), 0)
