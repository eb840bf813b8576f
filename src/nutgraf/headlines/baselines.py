"""The baselines with which the papers compare their headline generators."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from nutgraf.headlines.article import Article
from nutgraf.headlines.compress.compressor import Compressor
from nutgraf.headlines.compress.tagger import Style
from nutgraf.methods.term_matrix import TermMatrix
from nutgraf.storage.model_directory import (
    build_corrupt_model_error,
    pack_strings,
    read_model,
    unpack_strings,
    write_model,
)
from nutgraf.text.tokenizer import tokenize
from nutgraf.text.truncation import truncate_headline
from nutgraf.utils.arrays import Floats, Ints

if TYPE_CHECKING:
    from scipy import sparse  # The import is slow, and only `TitleIndex` needs it.


_SCANNED_CHARS_PER_OUTPUT_CHAR = 20  # Allows for runs of whitespace, without scanning a long document.
_MAX_KEYWORDS = 2
_MAX_KEYWORD_CANDIDATES = 30
_KEYWORD_LENGTH_FRACTION = 0.3  # The fraction of the length limit that is reserved for the keywords.
_KEYWORD_SEPARATOR = ": "


_INDEX_METHOD_NAME = "ir"
_BM25_K1 = 1.2
_BM25_B = 0.75


class PrefixBaseline:
    """The first words of the document."""

    def generate_headline(self, article: Article, max_chars: int) -> str:
        """Return the leading words of `article` that fit in `max_chars`, or a prefix of the first word."""
        text = article.text
        prefix = " ".join(text.string[text.starts[0] :][: _SCANNED_CHARS_PER_OUTPUT_CHAR * max_chars].split())
        if len(prefix) <= max_chars:
            return prefix
        return prefix[: max_chars + 1].rpartition(" ")[0] or prefix[:max_chars]


class TopSentenceBaseline:
    """The highest-scoring sentence, as in the Signal Media experiment of Bulusu 2018.

    Departure: Bulusu did not limit the length.
    """

    def generate_headline(self, article: Article, max_chars: int) -> str:
        """Return the highest-scoring sentence of `article`, truncated to `max_chars`."""
        return truncate_headline(article.highest_scoring_sentence, max_chars, article.text.language)


class TopiaryBaseline:
    """Topic keywords followed by the compressed lead sentence (Zajic, Dorr and Schwartz 2004).

    Departures: the keywords are the document's highest-ranked words by tf-idf, and `Compressor` replaces the
    paper's compressor.
    """

    def __init__(self) -> None:
        self._compressor = Compressor(None)

    def generate_headline(self, article: Article, max_chars: int) -> str:
        """Return "KEYWORDS: compressed lead" for `article`, in at most `max_chars` characters."""
        text = article.text
        max_lead_chars = max_chars - int(_KEYWORD_LENGTH_FRACTION * max_chars)
        lead = self._compressor.shorten_sentence(
            article.get_sentence(0), max_lead_chars, text.language, Style.HEADLINE
        ).text
        matrix = TermMatrix.from_text(text)
        tf_idf = np.bincount(matrix.term_ids, matrix.counts, len(matrix.idf)) * matrix.idf
        keywords: list[str] = []
        for term_id in (-tf_idf).argsort(kind="stable")[:_MAX_KEYWORD_CANDIDATES].tolist():
            (word,) = text.tokens.get_texts(text.string, (matrix.token_term_ids == term_id).nonzero()[0][:1])
            is_within_limit = (
                len(" ".join([*keywords, word])) + len(_KEYWORD_SEPARATOR) + len(lead) <= max_chars
            )
            if (
                is_within_limit
                and len(keywords) < _MAX_KEYWORDS
                and word.isalpha()
                and word.lower() not in lead.lower()
            ):
                keywords.append(word.upper() if len(word.upper()) == len(word) else word)
        return " ".join(keywords) + _KEYWORD_SEPARATOR + lead if keywords else lead


@dataclass(frozen=True)
class TitleIndex:
    """The IR baseline of Rush et al. 2015: the title of the training sentence that matches best by BM25.

    Attributes:
        word_hashes: The sorted hashes of the indexed words, shape (n_words,).
        weights: The BM25 weight of each word in each sentence, shape (n_words, n_titles).
        titles: The title of each sentence.
    """

    word_hashes: Ints
    weights: sparse.csr_array
    titles: list[str]

    @classmethod
    def from_pairs(cls, pairs: Iterable[tuple[str, str]]) -> TitleIndex:
        """Return the index of `pairs`, which holds at least one (sentence, title) pair."""
        from scipy import sparse

        sentences, titles = zip(*pairs, strict=True)
        hashes_by_sentence = [tokenize(sentence).hashes for sentence in sentences]
        lengths = np.array(list(map(len, hashes_by_sentence)))
        word_hashes, word_indices = np.unique(np.concatenate(hashes_by_sentence), return_inverse=True)
        sentence_indices = np.arange(len(sentences)).repeat(lengths)
        weights = sparse.csr_array((np.ones(len(word_indices)), (word_indices, sentence_indices)))

        term_frequency = weights.data
        document_frequency = np.diff(weights.indptr)
        idf = np.log1p((len(sentences) - document_frequency + 0.5) / (document_frequency + 0.5))
        length_norm = _BM25_K1 * (1 - _BM25_B + _BM25_B * lengths / lengths.mean())
        numerator = idf.repeat(document_frequency) * term_frequency * (_BM25_K1 + 1)
        weights.data = (numerator / (term_frequency + length_norm[weights.indices])).astype(np.float32)
        return cls(word_hashes, weights, [" ".join(title.split()) for title in titles])

    def compute_scores(self, query: str) -> Floats:
        """Return the BM25 score of each indexed sentence for `query`, shape (n_titles,)."""
        return self.weights[np.isin(self.word_hashes, tokenize(query).hashes).nonzero()[0]].sum(0)

    def generate_headline(self, article: Article, max_chars: int) -> str:
        """Return the title that best matches `article`, truncated to `max_chars`, or "" if none does."""
        scores = self.compute_scores(article.best_sentence)
        if not scores.any():
            return ""
        return truncate_headline(self.titles[scores.argmax()], max_chars, article.text.language)

    def save(self, model_directory: Path, training_record: Mapping[str, object]) -> None:
        """Write the index to `model_directory`, with `training_record` in its configuration.

        Raises:
            OSError: If `model_directory` cannot be written.
        """
        arrays = {
            "data": self.weights.data,
            "indices": self.weights.indices,
            "indptr": self.weights.indptr,
            "keys": self.word_hashes,
            "titles": pack_strings(self.titles),
        }
        write_model(model_directory, _INDEX_METHOD_NAME, {"training": training_record}, arrays)


def load_index(model_directory: Path) -> TitleIndex:
    """Return the index that `TitleIndex.save` wrote to `model_directory`.

    Raises:
        ModelError: If `model_directory` does not hold a valid `ir` model.
    """
    from scipy import sparse

    _, arrays = read_model(model_directory, _INDEX_METHOD_NAME)
    try:
        weights = sparse.csr_array((arrays["data"], arrays["indices"], arrays["indptr"]))
        return TitleIndex(arrays["keys"], weights, unpack_strings(arrays["titles"]))
    except (KeyError, ValueError) as error:
        raise build_corrupt_model_error(model_directory) from error
