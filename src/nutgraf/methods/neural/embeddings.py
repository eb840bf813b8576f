"""The initial embedding matrix of a neural network.

The matrix depends only on the vocabulary and the source of the vectors. A pretrained extractor therefore
stores no embeddings: they are rebuilt from nutgraf's embedding table when it is loaded.
"""

import hashlib
from collections.abc import Callable

import numpy as np

from nutgraf.methods.neural.inputs import PAD, NeuralVocabulary
from nutgraf.text.embeddings import load_embedding_table
from nutgraf.text.language import stem_words
from nutgraf.utils.arrays import Floats

# The root mean square of GloVe's components. Every source is scaled to it, so one learning rate suits all.
_COMPONENT_RMS = 0.4
_INT16_RMS = 2**15 / 3**0.5  # Of uniformly distributed values.

# Takes a predicate, and returns the words of a source that satisfy it, with their vectors.
type VectorLoader = Callable[[Callable[[str], bool]], tuple[list[str], Floats]]


def load_table_vectors(is_included: Callable[[str], bool]) -> tuple[list[str], Floats]:
    """Return the words of nutgraf's embedding table that satisfy `is_included`, and their vectors."""
    table = load_embedding_table()
    token_ids = [token_id for token_id, word in enumerate(table.words) if is_included(word)]
    return [table.words[token_id] for token_id in token_ids], table.get_vectors(np.array(token_ids, np.intp))


def build_embedding_matrix(
    vocabulary: NeuralVocabulary, load_vectors: VectorLoader, language: str, *, stemmed: bool
) -> tuple[Floats, int]:
    """Return the embeddings of `vocabulary`, pseudorandom for unknown words, and the count of known words.

    Args:
        vocabulary: The words to embed.
        load_vectors: The source of the vectors.
        language: The language of the stemmer.
        stemmed: Whether `vocabulary` consists of stems instead of lower-case words.
    """

    def get_token_id(word: str) -> int | None:
        return vocabulary.token_ids.get(stem_words([word], language)[0] if stemmed else word.lower())

    words, vectors = load_vectors(lambda word: get_token_id(word) is not None)

    # A token gets the vector of the identical word, or else of the first word that normalizes to it.
    vector_indices: dict[int, int] = {}
    for vector_index, word in enumerate(words):
        token_id = get_token_id(word)
        if token_id is not None and (token_id not in vector_indices or word == vocabulary.words[token_id]):
            vector_indices[token_id] = vector_index

    known_vectors = vectors[list(vector_indices.values())]
    matrix = _hash_to_vectors(vocabulary.words, vectors.shape[1])
    if known_vectors.any():
        known_rms = np.sqrt(np.square(known_vectors).mean(dtype=np.float64))
        matrix[list(vector_indices)] = known_vectors * float(_COMPONENT_RMS / known_rms)
    matrix[PAD] = 0
    return matrix, len(vector_indices)


def _hash_to_vectors(words: list[str], embedding_dim: int) -> Floats:
    """Return a pseudorandom vector for each of `words`. Unlike NumPy's generators, a hash never changes."""
    digests = b"".join(
        hashlib.shake_128(word.encode(errors="surrogatepass")).digest(2 * embedding_dim) for word in words
    )
    components = np.frombuffer(digests, "<i2").reshape(len(words), embedding_dim)
    return components.astype(np.float32) * (_COMPONENT_RMS / _INT16_RMS)
