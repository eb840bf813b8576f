"""TextRank and the LexRank variants against an independent PageRank implementation."""

import math
import random
from collections import Counter

import networkx
import numpy as np
import pytest

from nutgraf.methods import METHODS
from nutgraf.text.analysis import analyze_text

SENTENCE_COUNTS = (12, 210)  # 12 sentences use dense arrays, and 210 use sparse arrays.


def generate_numeric_sentences(sentence_count):
    """Return `sentence_count` lists of numerals, which neither stemming nor stop word removal changes."""
    generator = random.Random(sentence_count)
    return [
        [str(generator.randrange(100, 100 + 4 * sentence_count)) for _ in range(generator.randint(3, 12))]
        for _ in range(sentence_count)
    ]


def compute_salience(method, sentences):
    """Return the scores of `method` for `sentences`, which are lists of tokens."""
    text = analyze_text([" ".join(tokens) for tokens in sentences], "de")  # English has a pretrained idf.
    return METHODS.load(method).score(text).salience


def assert_matches_pagerank(scores, edge_weights):
    """Assert that `scores` is NetworkX's PageRank for the matrix `edge_weights`, scaled to a maximum of 1."""
    graph = networkx.DiGraph(np.array(edge_weights, float))
    expected = np.array(list(networkx.pagerank(graph, tol=1e-12, max_iter=1000).values()))
    assert scores == pytest.approx(expected / expected.max(), abs=1e-5), (scores, expected)


def compute_similarity(left_tokens, right_tokens):
    """Return TextRank's edge weight between two sentences, or 0 for a sentence and itself."""
    if left_tokens is right_tokens:
        return 0
    shared_count = len(set(left_tokens) & set(right_tokens))
    return shared_count / (math.log(len(left_tokens) + 1) + math.log(len(right_tokens) + 1))


@pytest.mark.parametrize("sentence_count", SENTENCE_COUNTS)
def test_textrank_matches_networkx(sentence_count):
    sentences = generate_numeric_sentences(sentence_count)
    edge_weights = [
        [compute_similarity(left_tokens, right_tokens) for right_tokens in sentences]
        for left_tokens in sentences
    ]
    assert_matches_pagerank(compute_salience("textrank", sentences), edge_weights)


@pytest.mark.parametrize("sentence_count", SENTENCE_COUNTS)
def test_lexrank_matches_networkx(sentence_count):
    sentences = generate_numeric_sentences(sentence_count)
    frequencies = Counter(term for tokens in sentences for term in set(tokens))
    idf = {term: math.log((sentence_count + 1) / frequency) for term, frequency in frequencies.items()}
    vectors = np.array([[tokens.count(term) * idf[term] for term in idf] for tokens in sentences])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    similarities = vectors @ vectors.T
    adjacency = similarities > 0.1

    assert_matches_pagerank(compute_salience("lexrank", sentences), adjacency)
    continuous_weights = similarities * (1 - np.identity(sentence_count))
    assert_matches_pagerank(compute_salience("lexrank-continuous", sentences), continuous_weights)
    degrees_by_score = adjacency.sum(1)[compute_salience("lexrank-degree", sentences).argsort()]
    assert (np.diff(degrees_by_score) >= 0).all()
