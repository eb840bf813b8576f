"""The discourse model's vocabulary, and the prior features of each word.

A few hundred labelled documents contain few of the words. So a word's embedding is mostly a learned function
of its pretrained vector, and of where it occurs in unlabelled articles.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from nutgraf.methods.default.discourse.features import DiscourseVocabulary
from nutgraf.methods.default.features import RESERVED_ID_COUNT, RESERVED_IDF
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.text.embeddings import load_embedding_table
from nutgraf.text.tokenizer import tokenize
from nutgraf.utils.arrays import Bools, Floats

_VOCABULARY_SIZE = 16_000
_LABELLED_DOCUMENT_WEIGHT = 8  # The labelled documents are of more genres than the unlabelled ones.
_MIN_TEMPLATE_COUNT = 3  # A sentence that occurs this often in a corpus is template text.
_SMOOTHING_COUNT = 3


class WordPriors(NamedTuple):
    """A `vocabulary` and the `features` of each of its ids, shape (n_ids, n_features)."""

    vocabulary: DiscourseVocabulary
    features: Floats


def build_word_priors(
    articles: Sequence[TokenizedDocument], labelled_texts: Iterable[str], required_text: str
) -> WordPriors:
    """Choose the vocabulary and describe its words.

    Args:
        articles: Unlabelled news articles.
        labelled_texts: The texts of the labelled documents.
        required_text: A text of which every word is included.
    """
    frequencies = Counter(key for text in articles for key in set(text.tokens.hashes.tolist()))
    counts = frequencies + Counter(dict.fromkeys(tokenize(required_text).hashes.tolist(), len(articles)))
    for string in labelled_texts:
        counts.update(dict.fromkeys(tokenize(string).hashes.tolist(), _LABELLED_DOCUMENT_WEIGHT))
    keys = sorted(counts, key=lambda key: (-counts[key], key))[:_VOCABULARY_SIZE]
    idf = 1 - np.log1p([frequencies[key] for key in keys]) / np.log(len(articles) + 2)
    vocabulary = DiscourseVocabulary(np.array(keys), np.concatenate([RESERVED_IDF, idf]))

    table = load_embedding_table()
    table_ids = np.pad(table.get_token_ids(vocabulary.hashes), (RESERVED_ID_COUNT, 0))
    scalars = np.stack(
        [vocabulary.idf, table.capitalization_rates[table_ids], table.topicality[table_ids]], 1
    )
    statistics = np.hstack([scalars, _compute_position_ratios(articles, vocabulary)])
    standardized = (statistics - statistics.mean(0)) / (statistics.std(0) + 1e-6)
    return WordPriors(
        vocabulary, np.hstack([4 * table.get_vectors(table_ids), 0.7 * standardized]).astype(np.float32)
    )


def _compute_position_ratios(
    articles: Sequence[TokenizedDocument], vocabulary: DiscourseVocabulary
) -> Floats:
    """Return how much more often than expected each word is in each class of sentence, and starts it."""
    sentence_counts = Counter(text.get_sentence(index) for text in articles for index in range(len(text)))
    sentence_classes = np.concatenate([_classify_sentences(text, sentence_counts) for text in articles])
    lengths = np.concatenate([text.lengths for text in articles])
    word_ids = vocabulary.get_ids(np.concatenate([text.tokens.hashes for text in articles]))
    columns = []
    for ids, masks in (
        (word_ids, sentence_classes.repeat(lengths, 0)),
        (word_ids[lengths.cumsum() - lengths], sentence_classes),
    ):
        totals = np.bincount(ids, minlength=len(vocabulary.idf))
        for mask in masks.T:
            observed = np.bincount(ids[mask], minlength=len(totals))
            columns.append(np.log((observed + _SMOOTHING_COUNT) / (totals * mask.mean() + _SMOOTHING_COUNT)))
    return np.stack(columns, 1)


def _classify_sentences(text: TokenizedDocument, sentence_counts: Counter[str]) -> Bools:
    """Return whether each sentence opens `text` or a paragraph, or is last, unterminated or a template."""
    indices = np.arange(len(text))
    is_template = [
        sentence_counts[text.get_sentence(index)] >= _MIN_TEMPLATE_COUNT for index in range(len(text))
    ]
    starts_paragraph = [text.string[start - 1] == "\n" for start in text.starts]
    return np.stack(
        [indices == 0, starts_paragraph, indices == len(text) - 1, ~text.has_terminator, is_template], 1
    )
