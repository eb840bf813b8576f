"""The distinct words of a document, and the keywords among them."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np

from nutgraf.kernels.keywords import rank_keywords
from nutgraf.kernels.tokens import number_distinct_keys
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.text.embeddings import hash_stems, load_embedding_table
from nutgraf.text.language import LOGOGRAPHIC_LANGUAGES, UNSPACED_ALPHABETIC_LANGUAGES, stem_words
from nutgraf.text.tokenizer import UNKNOWN_ID, Tokens, get_stop_word_vocabulary
from nutgraf.utils.arrays import Bools, Floats, Ints, normalize_l2

MAX_KEYWORD_COUNT = 30

_MAX_LENGTH_WEIGHT_CHARS = 8
_MIN_CAPITALIZATION_RATE = 0.5
_RANK_DECAY_KEYWORDS = 10
_BIGRAM_HASH_MULTIPLIER = np.uint32(0x9E3779B1)

_UNSPACED_LANGUAGES = LOGOGRAPHIC_LANGUAGES + UNSPACED_ALPHABETIC_LANGUAGES
_COMBINING_ACCENT = re.compile("[\u0300-\u036f]")
_STROKED_LETTERS = str.maketrans("øłđı", "oldi")  # Unicode does not decompose these.


@dataclass(frozen=True, slots=True)
class Lexicon:
    """The distinct words (entries) of a sequence of tokens, in order of first occurrence.

    Attributes:
        entry_ids: The entry index of each token, shape (n_tokens,).
        first_indices: The token index of each entry's first occurrence, shape (n_entries,).
        token_ids: Each entry's index in the embedding table, shape (n_entries,). The table is English, so
            these are all `UNKNOWN_ID` in another language.
        stem_ids: An id that all inflected forms of a word share, shape (n_entries,).
    """

    entry_ids: Ints
    first_indices: Ints
    token_ids: Ints
    stem_ids: Ints

    @classmethod
    def from_tokens(cls, string: str, tokens: Tokens, language: str) -> Lexicon:
        """Return the lexicon of `tokens`, which are spans of `string`. `language` is an ISO 639-1 code."""
        table = load_embedding_table()
        entry_ids, first_indices = number_distinct_keys(tokens.hashes)
        if language == "en":
            token_ids = table.get_token_ids(tokens.hashes.take(first_indices))
        else:
            token_ids = np.full_like(first_indices, UNKNOWN_ID)
        stem_ids = table.stem_ids.take(token_ids)
        unknown_entry_ids = (token_ids == UNKNOWN_ID).nonzero()[0]
        stems = stem_words(tokens.get_texts(string, first_indices.take(unknown_entry_ids)), language)
        if not "".join(stems).isascii():
            stems = [stem if stem.isascii() else _remove_accents(stem) for stem in stems]
        stem_ids[unknown_entry_ids] = hash_stems(stems)
        return cls(entry_ids, first_indices, token_ids, stem_ids)


@dataclass(frozen=True, slots=True)
class Keywords:
    """The keywords of a document, the most informative first.

    Attributes:
        tokens: All words of the document, as `segment_words` returns them.
        token_indices: The index in `tokens` of each keyword's first occurrence, shape (n_keywords,).
        token_ids: Each keyword's index in the embedding table, shape (n_keywords,).
        stem_ids: Each keyword's stem id, shape (n_keywords,).
    """

    tokens: Tokens
    token_indices: Ints
    token_ids: Ints
    stem_ids: Ints

    def get_texts(self, text: TokenizedDocument) -> list[str]:
        """Return the keywords as `text` spells them, in lowercase unless they are usually capitalized."""
        rates = load_embedding_table().capitalization_rates.take(self.token_ids).tolist()
        words = self.tokens.get_texts(text.string, self.token_indices)
        return [
            word if rate >= _MIN_CAPITALIZATION_RATE else word.lower()
            for word, rate in zip(words, rates, strict=True)
        ]


def extract_keywords(text: TokenizedDocument, lexicon: Lexicon | None = None) -> Keywords:
    """Return up to `MAX_KEYWORD_COUNT` keywords, ranked by topicality and by the frequency of their stems.

    Args:
        text: The document.
        lexicon: The lexicon of `text.tokens`, if the caller has already built it.
    """
    tokens = segment_words(text.tokens, text.language)
    if lexicon is None or tokens is not text.tokens:
        lexicon = Lexicon.from_tokens(text.string, tokens, text.language)
    first_indices = lexicon.first_indices
    topicality = load_embedding_table().topicality.take(lexicon.token_ids)
    if text.language != "en":  # Without an embedding table, a word's length estimates its topicality.
        lengths = (tokens.ends - tokens.starts).take(first_indices)
        is_stop_word = get_stop_word_vocabulary(text.language).contains(tokens.hashes.take(first_indices))
        topicality *= ~is_stop_word * np.minimum(lengths, _MAX_LENGTH_WEIGHT_CHARS)
    entry_ids = rank_keywords(lexicon, tokens, text.char_classes, topicality, MAX_KEYWORD_COUNT)
    return Keywords(
        tokens,
        first_indices.take(entry_ids),
        lexicon.token_ids.take(entry_ids),
        lexicon.stem_ids.take(entry_ids),
    )


def compute_keyword_weights(token_ids: Ints, ranks: Ints) -> Floats:
    """Return the weight of each keyword: the topicality of `token_ids`, discounted by the 0-based `ranks`."""
    discounts = np.sqrt(1 + ranks / _RANK_DECAY_KEYWORDS, dtype=np.float32)
    return load_embedding_table().topicality.take(token_ids) / discounts


def embed_keywords(keywords: Keywords) -> Floats:
    """Return the L2-normalized weighted sum of the embeddings of `keywords`, shape (embedding_dim,)."""
    weights = compute_keyword_weights(keywords.token_ids, np.arange(len(keywords.token_ids)))
    return normalize_l2(weights.dot(load_embedding_table().get_vectors(keywords.token_ids)))


def segment_words(tokens: Tokens, language: str) -> Tokens:
    """Return the words that `tokens` form in `language`, an ISO 639-1 code.

    In a language that is written without spaces, the words are the isolated tokens and the bigrams of the
    others, except bigrams of two stop words. In any other language, the result is `tokens` itself.
    """
    if language not in _UNSPACED_LANGUAGES:
        return tokens
    is_stop_word = get_stop_word_vocabulary(language).contains(tokens.hashes)
    bigrams = build_character_bigrams(tokens, ~(is_stop_word[:-1] & is_stop_word[1:]))
    is_isolated = ~(np.isin(tokens.starts, tokens.ends) | np.isin(tokens.ends, tokens.starts))
    starts = np.concatenate([bigrams.starts, tokens.starts[is_isolated]])
    if not len(starts):
        return tokens
    ends = np.concatenate([bigrams.ends, tokens.ends[is_isolated]])
    hashes = np.concatenate([bigrams.hashes, tokens.hashes[is_isolated]])
    order = starts.argsort(kind="stable")
    return Tokens(starts[order], ends[order], hashes[order])


def build_character_bigrams(tokens: Tokens, is_allowed: Bools) -> Tokens:
    """Return one token for each pair of consecutive tokens that have no character between them.

    In a script without spaces each character is a token, and a bigram is the best estimate of a word.

    Args:
        tokens: The tokens of one string.
        is_allowed: Whether each token may be paired with the next, shape (n_tokens - 1,).
    """
    left_indices = (is_allowed & (tokens.ends[:-1] == tokens.starts[1:])).nonzero()[0]
    right_indices = left_indices + 1
    hashes = tokens.hashes[left_indices] + tokens.hashes[right_indices] * _BIGRAM_HASH_MULTIPLIER
    return Tokens(tokens.starts[left_indices], tokens.ends[right_indices], hashes)


def _remove_accents(word: str) -> str:
    """Return `word` without diacritics, because users type "Zurich" for "Zürich"."""
    return _COMBINING_ACCENT.sub("", unicodedata.normalize("NFD", word)).translate(_STROKED_LETTERS)
