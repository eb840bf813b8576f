"""The pretrained English word embeddings and word statistics. `scripts/make_word_table.py` builds them."""

import functools
import zlib
from itertools import repeat

import numpy as np

from nutgraf.kernels.matching import dequantize_rows
from nutgraf.pretrained import PRETRAINED_ROOT
from nutgraf.storage.model_directory import Weights, read_model, unpack_strings
from nutgraf.text.tokenizer import UNKNOWN_ID, Vocabulary, hash_words
from nutgraf.utils.arrays import Floats, Ints

EMBEDDINGS_DIRECTORY = PRETRAINED_ROOT / "embeddings"
MODEL_TYPE = "word table"


class EmbeddingTable:
    """Static word embeddings. Each attribute has one entry for each token id, including `UNKNOWN_ID`.

    Args:
        tensors: The arrays of the model directory, by their stored names.

    Attributes:
        words: The lower-case words.
        stem_ids: Equal for words with the same stem and a similar meaning.
        idf: From 0 (in every document) to 1.
        topicality: How strongly a word indicates a subject; 0 for a stop word.
        capitalization_rates: The fraction of a word's occurrences that start with a capital.
    """

    def __init__(self, tensors: Weights) -> None:
        words = unpack_strings(tensors["words"])
        self.words = ["", *words]
        self.stem_ids: Ints = tensors["families"]
        self.idf: Floats = tensors["rarity"].astype(np.float32)
        self.topicality: Floats = tensors["topicality"].astype(np.float32)
        self.capitalization_rates: Floats = tensors["capitals"].astype(np.float32)
        self._quantized_vectors = tensors["vectors"].copy()
        self._scales = tensors["scales"].copy()
        self._vocabulary = Vocabulary(words)

    def get_token_ids(self, hashes: Ints) -> Ints:
        """Return the id for each of the token `hashes`, or `UNKNOWN_ID`."""
        return self._vocabulary.get_ids(hashes)

    def get_token_id(self, word: str) -> int:
        """Return the id of `word`, or `UNKNOWN_ID` if it is unknown or not exactly one token."""
        hashes = hash_words([word])
        return self.get_token_ids(hashes).item() if len(hashes) == 1 else UNKNOWN_ID

    def get_vectors(self, token_ids: Ints) -> Floats:
        """Return a unit vector for each of `token_ids`, shape (n, embedding_dim); zeros for `UNKNOWN_ID`."""
        return dequantize_rows(self._quantized_vectors, self._scales, token_ids)


def hash_stems(stems: list[str]) -> list[int]:
    """Return the stem id of a word with each of `stems`, as in `EmbeddingTable.stem_ids`."""
    return list(map(zlib.crc32, map(str.encode, stems, repeat("utf-8"), repeat("replace"))))


@functools.cache
def load_embedding_table() -> EmbeddingTable:
    """Return the pretrained table, which is loaded once."""
    return EmbeddingTable(read_model(EMBEDDINGS_DIRECTORY, MODEL_TYPE)[1])
