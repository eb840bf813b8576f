"""The integer linear program against exhaustive search."""

import itertools

import pytest

import nutgraf
from nutgraf.methods.ilp import find_concepts
from nutgraf.text.analysis import analyze_text
from tests.helpers.data import generate_sentences


@pytest.mark.parametrize("seed", range(4))
def test_ilp_matches_exhaustive_search(seed):
    sentences, max_words = generate_sentences(10, seed), 45
    incidence, concept_weights = find_concepts(analyze_text(sentences))

    def compute_coverage(indices):
        return concept_weights @ incidence.toarray()[list(indices)].any(0)

    expected = max(
        compute_coverage(indices)
        for size in range(1, 5)
        for indices in itertools.combinations(range(10), size)
        if sum(len(sentences[index].split()) for index in indices) <= max_words
    )
    result = nutgraf.summarize(sentences, method="ilp", words=max_words).sentences
    assert compute_coverage(sentence.index for sentence in result) == pytest.approx(expected, abs=1e-3)
