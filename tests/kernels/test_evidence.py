"""The evidence model's kernels agree with plain references."""

import numpy as np
import pytest

from nutgraf.kernels.evidence import PAIR_FEATURES, add_term_biases
from nutgraf.methods.evidence.features import INPUT_NAMES, Query, build_features, match_query
from nutgraf.methods.evidence.index import EvidenceIndex
from nutgraf.text.analysis import analyze_text
from nutgraf.utils.arrays import normalize_l2

WORDS = "ferry harbour boat island storm ticket captain Norway price the of".split()


def compute_features(source, query_string):
    """Return the index of the English `source`, and its features for `query_string`."""
    index, query = EvidenceIndex(analyze_text(source, "en", all_blocks=True)), Query(query_string, "en")
    return index, build_features(index, query, match_query(index, query))


@pytest.fixture
def sentences(generator, lengths):
    """Lists of random `WORDS`."""
    return [generator.choice(WORDS, length).tolist() for length in lengths]


def test_query_matcher_matches_reference(generator, sentences):
    terms = generator.choice(WORDS[:-2], 3, replace=False).tolist()
    _, features = compute_features(list(map(" ".join, sentences)), " ".join(terms))
    pairs = dict(zip(PAIR_FEATURES, np.moveaxis(features.pairs, 2, 0), strict=True))

    assert pairs["same stem"].tolist() == [[term in words for words in sentences] for term in terms]
    phrases = [f"{terms[0]} {terms[1]}", f"{terms[1]} {terms[2]}"]
    expected = [any(phrase in " ".join(words) for phrase in phrases) for words in sentences]
    assert (pairs["in a bigram of the query"][1] > 0).tolist() == expected
    other_vectors = {word: Query(word, "en").term_vectors[0] for word in WORDS[:-2] if word not in terms}
    expected = [
        [
            max([0, *(vector @ other_vectors[word] for word in words if word in other_vectors)])
            for words in sentences
        ]
        for vector in features.term_vectors
    ]
    np.testing.assert_allclose(pairs["best cosine"], expected, atol=1e-5)
    assert np.array_equal(pairs["in the previous sentence"][:, 1:], pairs["soft match"][:, :-1])
    assert np.array_equal(pairs["in the next sentence"][:, :-1], pairs["soft match"][:, 1:])
    assert (pairs["in the paragraph"] == pairs["soft match"].max(1, keepdims=True)).all()
    assert features.terms[:, 0].sum() == pytest.approx(1)
    assert all(np.isfinite(array).all() for array in features)
    assert features.sentences.shape == (len(sentences), len(INPUT_NAMES["sentences"]))


def test_index_matches_reference(sentences):
    index, _ = compute_features(list(map(" ".join, sentences)), "ferry")
    words = [word for sentence in sentences for word in sentence]
    expected_counts = [sum(word in sentence for sentence in sentences) for word in words]
    assert index.segment_counts[index.term_ids].tolist() == expected_counts
    vectors = (index.entry_vectors * index.entry_weights[:, None])[index.entry_ids]
    expected = normalize_l2(np.add.reduceat(vectors, index.token_offsets[:-1]))
    np.testing.assert_allclose(index.sentence_vectors, expected, atol=1e-5)


def test_index_finds_paragraphs_and_title_lines():
    index, _ = compute_features(
        "It rained.\n\nFerries\n\nOne sank. One left.\n\nNone came.\n\nBuses\n\nAll ran.", "x"
    )
    assert index.paragraph_indices.tolist() == [0, 1, 2, 2, 3, 4, 5]
    assert index.heading_indices.tolist() == [-1, 1, 1, 1, 1, 5, 5]


@pytest.mark.parametrize(
    "string, expected",
    [
        ("C, C++ or C#?", ["C", "C++", "C#"]),
        ("page#top 3+ x+y", ["page", "top", "3", "x", "y"]),
        ("图书馆", ["图书", "书馆"]),
    ],
)
def test_query_extends_tokens(string, expected):
    assert Query(string, "en").names == expected


def test_add_term_biases_matches_reference(generator):
    states, biases = (
        generator.normal(size=(3, 4, 5)).astype(np.float32),
        np.float32(generator.normal(size=(3, 5))),
    )
    expected = np.maximum(states + biases[:, None], 0)
    add_term_biases(states.reshape(12, 5), biases)
    assert np.array_equal(states, expected)
