"""Tests of the headline baselines."""

import numpy as np
import pytest

from nutgraf import headline
from nutgraf.headlines.baselines import TitleIndex
from tests.helpers.headlines import split_lowercase_words
from tests.helpers.web import NEWS


def test_prefix_truncates_at_word_boundary():
    assert headline("One two three four.", chars=10, method="prefix") == "One two"


def test_top_sentence_returns_source_text(article):
    assert headline(article, chars=300, method="top-sentence") in article


def test_topiary_prepends_keywords_absent_from_lead(article):
    keywords, _, lead = headline(article, method="topiary").partition(": ")
    assert keywords.isupper() and lead
    candidates = set(split_lowercase_words(article)) - set(split_lowercase_words(lead))
    assert set(split_lowercase_words(keywords)) <= candidates


def test_compute_scores_matches_bm25_formula():
    index = TitleIndex.from_pairs((text, title) for title, text in NEWS.items())
    query = "the striker and the coach of a bank"
    documents = list(map(split_lowercase_words, NEWS.values()))
    mean_length = np.mean(list(map(len, documents)))

    def compute_term_score(term, document):
        """Return the BM25 weight of `term` in `document`, with k1 = 1.2 and b = 0.75."""
        document_frequency = sum(term in words for words in documents)
        term_frequency = document.count(term)
        idf = np.log(1 + (len(documents) - document_frequency + 0.5) / (document_frequency + 0.5))
        return (
            idf * term_frequency * 2.2 / (term_frequency + 1.2 * (0.25 + 0.75 * len(document) / mean_length))
        )

    query_terms = set(split_lowercase_words(query))
    expected = [sum(compute_term_score(term, document) for term in query_terms) for document in documents]
    assert index.compute_scores(query) == pytest.approx(expected, rel=1e-5)
