"""The LSA method: its truncated SVD and its personalized term weights."""

import numpy as np
import pytest
from scipy.sparse import csr_array

import nutgraf
from nutgraf.methods.lsa import compute_topic_norms


@pytest.mark.parametrize("array_type", [np.array, csr_array])
def test_compute_topic_norms_matches_full_svd(array_type):
    matrix = np.random.default_rng(0).poisson(0.2, (30, 50)).astype(float)
    left_vectors, singular_values, _ = np.linalg.svd(matrix)
    expected = np.linalg.norm(left_vectors[:, :4] * singular_values[:4], axis=1)
    assert compute_topic_norms(array_type(matrix), 4) == pytest.approx(expected, abs=1e-5)


def test_lsa_boosts_terms_of_upvoted_passages(article):
    def score_puffin_sentence(**preferences):
        sentences = nutgraf.summarize(article, method="lsa", ratio=1, **preferences).sentences
        return max(sentence.score for sentence in sentences if "puffins" in sentence.text)

    profile = nutgraf.Profile()
    for passage in ("Puffins nest on the cliffs.", "The puffins came back in April.", "We counted puffins."):
        profile.rate(passage, +1)
    assert score_puffin_sentence(profile=profile) > 1.5 * score_puffin_sentence()
