"""The `features` and `lreg` methods: pretrained dense layers over a few features of each sentence."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nutgraf.kernels.characters import DIGIT, UPPER
from nutgraf.methods.term_matrix import Matrix, TermMatrix, compute_degrees, sum_cosine_similarities
from nutgraf.personalization.preferences import MatchResult
from nutgraf.pretrained import PRETRAINED_ROOT
from nutgraf.selection.scores import Scores
from nutgraf.storage.model_directory import (
    build_corrupt_model_error,
    pack_strings,
    read_model,
    unpack_strings,
    write_model,
)
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.text.embeddings import load_embedding_table
from nutgraf.text.language import get_stop_words, stem_words
from nutgraf.text.tokenizer import tokenize
from nutgraf.utils.arrays import Bools, Floats, Ints, normalize_by_max, normalize_l2, sigmoid, split_evenly

# The feature names of both methods are stored in a model's config.json and compared on load.
FATTAH_REN_FEATURE_NAMES = (
    "position",
    "positive keywords",
    "negative keywords",
    "centrality",
    "resemblance to the title",
    "named entities",
    "numbers",
    "relative length",
    "bushy path",
    "aggregate similarity",
)
_SCORED_POSITION_COUNT = 5  # The position feature is 0 after this many sentences.
_MAX_KEYWORDS = 10_000
_PRIOR_SENTENCE_COUNT = 20  # The smoothing pseudo-count, and the minimum frequency of a keyword.


LREG_FEATURE_NAMES = (
    "length",
    "position",
    "entities",
    "cohesion with other sentences",
    "relevance to the document",
)
_MAX_CHUNK_SENTENCES = 2000  # Bounds the memory for word embeddings.


_FEATURE_NAMES_BY_METHOD = {"features": list(FATTAH_REN_FEATURE_NAMES), "lreg": list(LREG_FEATURE_NAMES)}

type Layer = tuple[Floats, Floats]  # Weights of shape (n_inputs, n_outputs), and bias of shape (n_outputs,).


@dataclass(frozen=True)
class KeywordTable:
    """The association between stems and summary sentences in the training data.

    Attributes:
        probabilities: For each stem, the probability that a sentence with that stem is in the summary.
        prior: The probability that any sentence is in the summary.
    """

    probabilities: dict[str, float]
    prior: float

    @classmethod
    def from_documents(cls, documents: Iterable[tuple[TokenizedDocument, Bools]]) -> KeywordTable:
        """Return the table estimated from `documents`, which are pairs of a text and its sentence labels."""
        frequencies: Counter[str] = Counter()
        positive_frequencies: Counter[str] = Counter()
        sentence_count = positive_count = 0
        for text, labels in documents:
            term_matrix = TermMatrix.from_text(text)
            stems = np.array(_compute_term_stems(text, term_matrix), object)[term_matrix.term_ids]
            frequencies.update(stems)
            positive_frequencies.update(stems[labels[term_matrix.sentence_indices]])
            sentence_count += len(labels)
            positive_count += int(labels.sum())
        prior = positive_count / sentence_count
        probabilities = {
            stem: (positive_frequencies[stem] + _PRIOR_SENTENCE_COUNT * prior)
            / (frequency + _PRIOR_SENTENCE_COUNT)
            for stem, frequency in frequencies.most_common(_MAX_KEYWORDS)
            if frequency >= _PRIOR_SENTENCE_COUNT
        }
        return cls(probabilities, prior)


def extract_fattah_ren_features(text: TokenizedDocument, keywords: KeywordTable) -> Floats:
    """Return the ten features of Fattah and Ren 2009, shape (n_sentences, n_features).

    Differences from the paper: position is counted in the document, since news has one sentence per
    paragraph. The first sentence replaces a missing title. A capitalized word inside a sentence counts as a
    named entity. The graph uses LexRank's cosine similarity and threshold. Each feature is divided by its
    maximum in the document.

    Args:
        text: The document.
        keywords: The probabilities for the two keyword features.
    """
    term_matrix = TermMatrix.from_text(text)
    stems = _compute_term_stems(text, term_matrix)
    vectors = term_matrix.compute_tf_idf_vectors()
    term_probabilities = np.array([keywords.probabilities.get(stem, keywords.prior) for stem in stems])
    probabilities = term_probabilities.take(term_matrix.term_ids)
    is_shared = term_matrix.sentence_frequencies.take(term_matrix.term_ids) > 1
    columns = [  # In the order of FATTAH_REN_FEATURE_NAMES.
        np.maximum(_SCORED_POSITION_COUNT - np.arange(len(text)), 0),
        term_matrix.sum_by_sentence(term_matrix.counts * probabilities) / text.lengths,
        term_matrix.sum_by_sentence(term_matrix.counts * (1 - probabilities)) / text.lengths,
        term_matrix.sum_by_sentence(is_shared),  # The paper's denominator, the union of terms, is constant.
        _compute_title_similarity(text, term_matrix, stems),
        _count_entities(text) / text.lengths,
        _count_numbers(text) / text.lengths,
        text.lengths,
        compute_degrees(vectors),
        sum_cosine_similarities(vectors),
    ]
    features = np.stack(columns, 1)
    return features / np.maximum(features.max(0), 1e-6)


def extract_lreg_features(text: TokenizedDocument) -> Floats:
    """Return the five features of the logistic regression (LREG) baseline of Cheng and Lapata 2016.

    Differences from the paper: a sentence's embedding is the mean of nutgraf's word embeddings, or its tf-idf
    vector in languages other than English. A capitalized word inside a sentence counts as an entity. The
    counts and the position are log-scaled.

    Args:
        text: The document.

    Returns:
        The features, shape (n_sentences, n_features).
    """
    sentence_vectors = _embed_sentences(text)
    document_vector = normalize_l2(text.lengths @ sentence_vectors)
    columns = [  # In the order of LREG_FEATURE_NAMES.
        np.log(text.lengths),
        np.log1p(np.arange(len(text))),
        np.log1p(_count_entities(text)),
        normalize_by_max(np.maximum(sum_cosine_similarities(sentence_vectors), 0)),
        sentence_vectors @ document_vector,
    ]
    return np.stack(columns, 1)


@dataclass(frozen=True)
class ShallowModel:
    """Scores sentences from their features.

    Attributes:
        method: "features" or "lreg".
        layers: One layer for a weighted sum, or two, with tanh between them, for a feed-forward network.
        keywords: The keyword table for "features", or None for "lreg".
    """

    method: str
    layers: list[Layer]
    keywords: KeywordTable | None

    def score(self, text: TokenizedDocument, match: MatchResult | None = None) -> Scores:
        """Return the probability that each sentence of `text` is in the summary. `match` is ignored."""
        return Scores(sigmoid(self.compute_logits(extract_features(text, self.keywords))))

    def compute_logits(self, feature_matrix: Floats) -> Floats:
        """Return one logit for each row of `feature_matrix`, which has shape (n_sentences, n_features)."""
        activations = feature_matrix
        for index, (weights, bias) in enumerate(self.layers):
            activations = (np.tanh(activations) if index else activations) @ weights + bias
        return activations[:, 0]

    def save(self, directory: Path, training_metadata: Mapping[str, object]) -> None:
        """Write the model to `directory`, with `training_metadata` in its config file.

        Raises:
            OSError: If `directory` cannot be written.
        """
        arrays = {
            f"{name}.{index}": np.ascontiguousarray(array, np.float32)
            for index, layer in enumerate(self.layers)
            for name, array in zip(("weights", "bias"), layer, strict=True)
        }
        string_arrays = {}
        if self.keywords:
            probabilities = self.keywords.probabilities
            string_arrays["keywords"] = pack_strings(probabilities)
            arrays["chances"] = np.array([self.keywords.prior, *probabilities.values()], np.float32)
        config = {
            "inputs": _FEATURE_NAMES_BY_METHOD[self.method],
            "layers": len(self.layers),
            "training": training_metadata,
        }
        write_model(directory, self.method, config, {**arrays, **string_arrays})


def extract_features(text: TokenizedDocument, keywords: KeywordTable | None) -> Floats:
    """Return Fattah and Ren's features of the sentences of `text`, or LREG's if `keywords` is None."""
    return extract_fattah_ren_features(text, keywords) if keywords else extract_lreg_features(text)


def load_model(method: str, directory: Path | None) -> ShallowModel:
    """Return the model of `method` from `directory`, or the pretrained one if `directory` is None.

    Raises:
        ModelError: If the directory has no valid model for `method`.
    """
    directory = directory or PRETRAINED_ROOT / method
    config, arrays = read_model(directory, method)
    try:
        layers = [(arrays[f"weights.{index}"], arrays[f"bias.{index}"]) for index in range(config["layers"])]
        keywords = None
        if method == "features":
            prior, *probabilities = arrays["chances"].tolist()
            stems = unpack_strings(arrays["keywords"])
            keywords = KeywordTable(dict(zip(stems, probabilities, strict=False)), prior)
        _, output_bias = layers[-1]
        is_valid = config["inputs"] == _FEATURE_NAMES_BY_METHOD[method] and output_bias.shape == (1,)
    except LookupError, TypeError, ValueError:
        is_valid = False
    if not is_valid:
        raise build_corrupt_model_error(directory)
    return ShallowModel(method, layers, keywords)


def _count_entities(text: TokenizedDocument) -> Ints:
    """Return the number of runs of capitalized words in each sentence of `text`, ignoring its first word."""
    sentence_starts = text.token_offsets[:-1]
    is_capitalized = text.char_classes.take(text.tokens.starts) == UPPER
    is_capitalized[sentence_starts] = False
    return np.add.reduceat(is_capitalized > np.roll(is_capitalized, 1), sentence_starts, dtype=np.intp)


def _count_numbers(text: TokenizedDocument) -> Ints:
    """Return the number of tokens that start with a digit in each sentence of `text`."""
    is_numeric = text.char_classes.take(text.tokens.starts) == DIGIT
    return np.add.reduceat(is_numeric, text.token_offsets[:-1], dtype=np.intp)


def _compute_title_similarity(text: TokenizedDocument, term_matrix: TermMatrix, stems: list[str]) -> Floats:
    """Return the Jaccard similarity of each sentence's stems to those of the title or the first sentence."""
    term_counts = np.bincount(term_matrix.sentence_indices, minlength=len(text))
    if text.title:
        stop_words = get_stop_words(text.language)
        words = [
            word for word in tokenize(text.title).get_texts(text.title) if word.lower() not in stop_words
        ]
        title_stems = set(stem_words(words, text.language))
    else:
        title_stems = {stems[term_id] for term_id in term_matrix.term_ids[: term_counts[0]]}
    is_in_title = np.array([stem in title_stems for stem in stems], np.bool_)
    shared_counts = term_matrix.sum_by_sentence(is_in_title.take(term_matrix.term_ids))
    return shared_counts / np.maximum(term_counts + len(title_stems) - shared_counts, 1)


def _compute_term_stems(text: TokenizedDocument, term_matrix: TermMatrix) -> list[str]:
    """Return the stem of each term of `term_matrix`, in order of term id."""
    term_ids, first_indices = np.unique(term_matrix.token_term_ids, return_index=True)
    return stem_words(text.tokens.get_texts(text.string, first_indices[term_ids >= 0]), text.language)


def _embed_sentences(text: TokenizedDocument) -> Matrix:
    """Return the L2-normalized vector of each sentence of `text`, shape (n_sentences, embedding_dim)."""
    if text.language != "en":
        return TermMatrix.from_text(text).compute_tf_idf_vectors()
    table, offsets = load_embedding_table(), text.token_offsets
    token_ids = table.get_token_ids(text.tokens.hashes)
    chunk_sums = []
    for start, stop in split_evenly(len(text), _MAX_CHUNK_SENTENCES):
        word_vectors = table.get_vectors(token_ids[offsets[start] : offsets[stop]])
        chunk_sums.append(np.add.reduceat(word_vectors, offsets[start:stop] - offsets[start]))
    return normalize_l2(np.concatenate(chunk_sums))
