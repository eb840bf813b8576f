"""The default model's vocabulary and input features. Training and inference both compute them here."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from nutgraf.kernels.features import (
    compute_sentence_features,
    compute_shape_ids,
    compute_word_features,
    get_stem_hashes,
)
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.text.language import stem_words
from nutgraf.text.tokenizer import Vocabulary, get_stop_word_vocabulary
from nutgraf.utils.arrays import Floats, Ints

# The columns that the kernels compute. These labels are stored with each model and compared on load.
WORD_FEATURES = (
    "count",
    "count of bigram",
    "count of the rarer of two bigrams in a row",
    "distance from first use",
    "distance from first use of bigram",
    "place of first use",
)
SENTENCE_FEATURES = (
    "place",
    "is the first",
    "length",
    "share of the way through",
    "has an end mark",
    "document length",
)

# After `UNKNOWN_ID`, two ids stand for all words of other languages.
STOP_WORD_ID = 1
CONTENT_WORD_ID = 2
RESERVED_ID_COUNT = 3
RESERVED_IDF = (1.0, 0.05, 0.5)


class ModelVocabulary(Vocabulary):
    """The English words that a default model has embeddings for.

    Args:
        words: The words, in the order of their ids after the reserved ones.
        idf: The inverse document frequency for each id, from 0 to 1.
        stem_ids: For each id, the id of the most frequent word with the same stem.
    """

    def __init__(self, words: list[str], idf: Floats, stem_ids: Ints) -> None:
        super().__init__(words, RESERVED_ID_COUNT)
        self.words = words
        self.idf = idf.astype(np.float32)
        self.stem_ids = stem_ids
        self._stem_hashes = self.hashes[stem_ids]

    def __reduce__(self) -> tuple[object, ...]:
        # The derived arrays are rebuilt, because the kernels reject the read-only arrays of some unpicklers.
        return type(self), (self.words, self.idf, self.stem_ids)

    @classmethod
    def build(cls, document_frequencies: Counter[str], document_count: int, size: int) -> ModelVocabulary:
        """Return the `size` words with the highest `document_frequencies` in `document_count` documents."""
        words = sorted(document_frequencies, key=lambda word: (-document_frequencies[word], word))[:size]
        idf = 1 - np.log([document_frequencies[word] for word in words]) / np.log(document_count + 1)
        first_id_by_stem: dict[str, int] = {}
        stem_ids = [
            first_id_by_stem.setdefault(stem, word_id)
            for word_id, stem in enumerate(stem_words(words, "en"), RESERVED_ID_COUNT)
        ]
        return cls(
            words,
            np.concatenate([RESERVED_IDF, idf]),
            np.array([*range(RESERVED_ID_COUNT), *stem_ids], np.int32),
        )

    def lookup_tokens(self, hashes: Ints) -> tuple[Ints, Ints]:
        """Return the id for each of the token `hashes`, and a hash that the words of one stem share."""
        token_ids = self.get_ids(hashes)
        return token_ids, get_stem_hashes(hashes, token_ids, self._stem_hashes)


class Features(NamedTuple):
    """The network's input for one document.

    Attributes:
        token_ids: Each token's id in the model's vocabulary, shape (n_tokens,).
        shape_ids: Each token's case and following punctuation.
        term_ids: The index of the first token with the same stem.
        bigram_ids: The same, for each token together with the next.
        word_features: Shape (n_tokens, len(WORD_FEATURES)).
        sentence_features: Shape (n_sentences, len(SENTENCE_FEATURES)).
    """

    token_ids: Ints
    shape_ids: Ints
    term_ids: Ints
    bigram_ids: Ints
    word_features: Floats
    sentence_features: Floats


def extract_features(
    text: TokenizedDocument, vocabulary: ModelVocabulary, *, neutral: bool = False
) -> Features:
    """Compute the features of `text`.

    Args:
        text: A document with at least one sentence.
        vocabulary: The model's vocabulary.
        neutral: Whether to read English as other languages are read, knowing only which words are stop words.

    Returns:
        The network's input.
    """
    hashes = text.tokens.hashes
    if neutral or text.language != "en":
        is_stop_word = get_stop_word_vocabulary(text.language).contains(hashes)
        token_ids, stem_hashes = np.where(is_stop_word, STOP_WORD_ID, CONTENT_WORD_ID), hashes[text.stems[0]]
    else:
        token_ids, stem_hashes = vocabulary.lookup_tokens(hashes)
    shape_ids = compute_shape_ids(text.char_classes, text.tokens.starts, text.tokens.ends)
    part_start_indices = text.starts.searchsorted(text.part_starts).tolist() if text.part_starts else []
    sentence_features = compute_sentence_features(text.lengths, text.has_terminator, part_start_indices)
    return Features(token_ids, shape_ids, *compute_word_features(stem_hashes), sentence_features)


def separate_documents(text: TokenizedDocument, features: Features) -> Features:
    """Return the `features` of `text`, with repetitions counted only within each merged document."""
    term_ids, bigram_ids = features.term_ids.copy(), features.bigram_ids.copy()
    word_features = features.word_features.copy()
    for span in text.document_spans:
        start, stop = text.token_offsets.take(span).tolist()
        terms, bigrams, word_features[start:stop] = compute_word_features(
            term_ids[start:stop].astype(np.uint32)
        )
        term_ids[start:stop], bigram_ids[start:stop] = terms + start, bigrams + start
    return features._replace(term_ids=term_ids, bigram_ids=bigram_ids, word_features=word_features)


def collect_distinct_words(text: TokenizedDocument) -> set[str]:
    """Return the distinct ASCII tokens of `text` in lower case, from which a vocabulary is built."""
    return {word.lower() for word in text.tokens.get_texts(text.string) if word.isascii()}
