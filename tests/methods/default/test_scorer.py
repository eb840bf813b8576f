"""The default scorer. A tuned weight is tested by comparison with a scorer in which it is 0."""

import copy
from dataclasses import replace
from math import sqrt

import numpy as np
import pytest

import nutgraf
from nutgraf.kernels.network import CandidateSet
from nutgraf.methods.default.features import extract_features
from nutgraf.methods.default.model import load_pretrained_model
from nutgraf.methods.default.scorer import load_default_scorer
from nutgraf.personalization.preferences import MatchResult, UserPreferences
from nutgraf.selection.budget import SizeLimit
from nutgraf.selection.scores import NO_SIGNALS, PersonalizationSignals
from nutgraf.text.analysis import analyze_text
from tests.helpers.data import generate_sentences
from tests.helpers.selection import generate_chapters

SCORER = load_default_scorer(None)
NEWS_SENTENCES = [
    "Ferry returns to the island",  # low quality
    "The officer in charge of the ferry, Ada Quill, said on Monday that it will sail again.",  # the lead
    "Repairs took three months and cost two million crowns.",
    "But islanders had hoped for a new boat.",  # starts with an anaphor and requires context
    "A friend of Quill keeps bees near the harbour.",  # requires context
]
NEWS = analyze_text(NEWS_SENTENCES, "en")
LONG_DOCUMENT = analyze_text(
    [
        NEWS_SENTENCES[0],
        "Seals rest on the rocks.",
        "Seals " + "swim and " * 15 + "dive.",
        *generate_sentences(400),
    ],
    "en",
)
RELEVANCE = np.array([0, 0, 1, 0.5, 0])


def score_text(text, match=None, **weights):
    """Return the `Scores` of `text` for `match`, with the pretrained config overridden by `weights`."""
    scorer = copy.copy(SCORER)
    scorer.model = replace(SCORER.model, scoring=replace(SCORER.model.scoring, **weights))
    return scorer.score(text, match)


def build_match(signals):
    """Return a match that passes `signals` to the objective, but does not run the personalization model."""
    return MatchResult(None, None, None, signals, min(signals.strength, 1))


def match_interest(text, interest):
    """Return the match of `interest` against `text`."""
    return UserPreferences(interest, None, None, None, None).match_document(text)


def build_objective(text=NEWS, match=None, candidates=range(5), limits=(), max_count=3, **weights):
    """Return the objective over `candidates` of `text`. `match` and `weights` are as in `score_text`."""
    builder = score_text(text, match, **weights).objective_builder
    return builder.build_objective(list(candidates), list(limits), max_count)


def compute_effect(weight_name, term_name, **arguments):
    """Return what `weight_name` adds to the term `term_name`, for the `arguments` of `build_objective`."""
    term = getattr(build_objective(**arguments), term_name)
    return term - getattr(build_objective(**arguments, **{weight_name: 0}), term_name)


def compute_logits(text, match=None, **weights):
    """Return the logit of each sentence's salience, for the arguments of `score_text`."""
    salience = score_text(text, match, **weights).salience
    return np.log(salience / (1 - salience))


def estimate_with_network(text):
    """Return the network's unadjusted `MatchEstimate` for the first five sentences of `text`."""
    features = extract_features(text, load_pretrained_model().vocabulary)
    candidates = CandidateSet(list(range(5)), text.token_offsets, features.term_ids)
    return SCORER.network.rerank(SCORER.network.encode(text, features), candidates)


def assert_close(result, expected):
    """Assert that `result` equals `expected` within single precision."""
    np.testing.assert_allclose(result, expected, atol=1e-3)


@pytest.mark.parametrize("budget", [{}, {"sentences": 12}, {"words": 200}], ids=str)
def test_summarize_covers_long_document_except_back_matter(budget):
    headings = ["Ice", "Tides", "Wind", "Seals"]
    references = [
        f"Quill, A. and Reed, T. ({year}). Notes on seals. Polar Review, 4, 1-9."
        for year in range(1700, 2000)
    ]
    text = "\n\n".join([generate_chapters(*headings), "# References", *references])
    result = nutgraf.summarize(text, **budget)
    sections = {sentence.section for sentence in result.sentences}
    assert sections <= set(headings) and len(sections) >= 3


def test_score_reports_discourse_flags_and_default_counts():
    result = score_text(NEWS)
    assert result.is_low_quality.tolist() == [True, False, False, False, False]
    assert result.requires_context[[1, 3, 4]].tolist() == [False, True, True]
    assert (result.lead_index, result.min_count, result.default_count) == (1, 2, 4)
    assert not result.is_personalized and not result.objective_builder.is_linear


def test_salience_penalizes_noise():
    result = compute_logits(NEWS, noise_logit_penalty=3) - compute_logits(NEWS, noise_logit_penalty=0)
    assert result[0] < -2 < -1 < result[1:].min()


def test_personalization_weight_interpolates_logits():
    match = match_interest(NEWS, "bees")
    assert score_text(NEWS, match).is_personalized
    general_logits, personalized_logits = compute_logits(NEWS), compute_logits(NEWS, match)
    assert personalized_logits.argmax() == 4 != general_logits.argmax()
    result = compute_logits(NEWS, replace(match, personalization_weight=0.25))
    assert_close(result, 0.75 * general_logits + 0.25 * personalized_logits)


def test_personalization_weight_interpolates_expected_matches():
    match = replace(match_interest(NEWS, "bees"), signals=NO_SIGNALS)
    general_unary, personalized_unary = build_objective().unary, build_objective(match=match).unary
    assert (personalized_unary - general_unary).argmax() == 4
    result = build_objective(match=replace(match, personalization_weight=0.25))
    assert_close(result.unary, 0.75 * general_unary + 0.25 * personalized_unary)


def test_objective_subtracts_weighted_overlaps_from_expected_matches():
    matches, overlaps, reference_length = estimate_with_network(NEWS)
    result = build_objective(
        content_scale=0, content_weight=0, context_weight=0, refutation_penalty=0, overlap_weight=1.1
    )
    assert_close(result.unary, matches - 1.1 * overlaps.diagonal())
    assert_close(result.pairwise, -2 * 1.1 * overlaps)
    assert_close(result.reference_length, reference_length)


def test_objective_scales_reference_length_of_long_document():
    expected = sqrt(len(LONG_DOCUMENT.tokens) / 2500) * estimate_with_network(LONG_DOCUMENT).reference_length
    assert_close(build_objective(LONG_DOCUMENT).reference_length, expected)


def test_objective_scales_context_costs_for_interests_and_under_size_limit():
    expected = build_objective().context_costs
    assert expected[3] > 0.1
    assert_close(
        build_objective(match=match_interest(NEWS, "bees"), personalized_context_scale=0.5).context_costs,
        expected / 2,
    )
    result = build_objective(limits=[SizeLimit([5, 16, 9, 8, 3], 40)], size_limited_context_scale=3)
    assert_close(result.context_costs, 3 * expected)


def test_objective_penalizes_opening_with_connective():
    assert build_objective(opening_penalty=3).opening.tolist() == [0, 0, 0, -3, 0]


def test_objective_drops_length_normalization_under_size_limit():
    result = build_objective(limits=[SizeLimit([5, 16, 9, 8, 3], 20)])
    assert (result.reference_length, result.sentence_cost, build_objective().sentence_cost) == (0, 10, 50)


@pytest.mark.parametrize(
    "weight_name, term_name, strength, expected_per_token",
    [
        ("relevance_bonus_per_token", "unary", 0.5, 0.03),
        ("relevance_bonus_per_token", "unary", 2, 0.06),
        ("focus_bonus_per_token", "bonus", 1, 0),
        ("focus_bonus_per_token", "bonus", 1.5, 0.75),
        ("focus_bonus_per_token", "bonus", 2, 3),
    ],
)
def test_objective_rewards_relevant_tokens(weight_name, term_name, strength, expected_per_token):
    match = build_match(PersonalizationSignals(strength, RELEVANCE))
    result = compute_effect(weight_name, term_name, match=match)
    assert_close(result, expected_per_token * RELEVANCE * NEWS.lengths)


def test_objective_penalizes_disliked_tokens():
    match = build_match(PersonalizationSignals(dislike=RELEVANCE))
    result = compute_effect("dislike_penalty_per_token", "unary", match=match)
    assert_close(result, -0.6 * RELEVANCE * NEWS.lengths)


def test_objective_rewards_coverage_of_targets():
    signals = PersonalizationSignals(coverage=RELEVANCE[:, None] > 0, coverage_weights=np.array([0.3]))
    result = build_objective(match=build_match(signals), candidates=[1, 3])
    assert result.coverage.tolist() == [[False], [True]]
    assert_close(result.coverage_weights, [0.3 * SCORER.model.scoring.coverage_bonus])
