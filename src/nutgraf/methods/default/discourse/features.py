"""The discourse model's vocabulary and input features. Training and inference both compute them here."""

from typing import NamedTuple

import numpy as np

from nutgraf.kernels.mentions import (
    HAS_SPEAKER_COLUMN,
    IS_LIST_ITEM_COLUMN,
    IS_NEUTRAL_COLUMN,
    TITLE_OVERLAP_COLUMN,
    MentionAnalysis,
)
from nutgraf.kernels.tokens import HashTable
from nutgraf.methods.default.features import RESERVED_ID_COUNT, Features
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.text.language import get_stop_words, stem_words
from nutgraf.text.tokenizer import tokenize
from nutgraf.utils.arrays import Floats, Ints

_MIN_TITLE_WORDS = 3


class DiscourseVocabulary:
    """The words that the discourse model has embeddings for. The reserved ids are the general network's.

    Args:
        hashes: The token hash of each word, in the order of their ids after the reserved ones.
        idf: The inverse document frequency for each id, from 0 to 1.
    """

    def __init__(self, hashes: Ints, idf: Floats) -> None:
        self.hashes = hashes.astype(np.uint32)
        self.idf = idf.astype(np.float32)
        self._table = HashTable.from_arrays(self.hashes, np.arange(len(hashes)) + RESERVED_ID_COUNT)

    def get_ids(self, hashes: Ints) -> Ints:
        """Return the id for each of the token `hashes`, or `UNKNOWN_ID`."""
        return self._table.get_many(hashes)


class DiscourseFeatures(NamedTuple):
    """The discourse model's input for one document.

    Attributes:
        word_ids: The vocabulary id of each token, followed by those of the headings' tokens.
        shape_ids: Each token's case and following punctuation.
        analysis: The features of the tokens, the sentences and the pairs of sentences.
    """

    word_ids: Ints
    shape_ids: Ints
    analysis: MentionAnalysis


def extract_discourse_features(
    text: TokenizedDocument, features: Features, vocabulary: DiscourseVocabulary, *, neutral: bool = False
) -> DiscourseFeatures:
    """Compute the discourse model's input for `text`.

    Args:
        text: A document with at least one sentence.
        features: Its input for the general network.
        vocabulary: The discourse model's vocabulary.
        neutral: As passed to `extract_features`. Its ids then only tell stop words from content words.
    """
    is_english = text.language == "en" and not neutral
    word_ids = vocabulary.get_ids(text.tokens.hashes) if is_english else features.token_ids
    heading_spans: dict[int, tuple[int, int]] = {}
    if text.headings:
        heading_ids, heading_spans = _tokenize_headings(text, vocabulary)
        word_ids = np.concatenate([word_ids, heading_ids * is_english])
    part_start_indices = set(text.starts.searchsorted(text.part_starts).tolist() if text.part_starts else ())
    analysis = MentionAnalysis(text, features, word_ids, vocabulary.idf, part_start_indices, heading_spans)
    if not is_english:
        analysis.sentence_features[:, IS_NEUTRAL_COLUMN] = 1
    if text.title:
        analysis.sentence_features[:, TITLE_OVERLAP_COLUMN] = 2 * _compute_title_overlap(text, text.title)
    if text.blocks:
        analysis.sentence_features[:, HAS_SPEAKER_COLUMN] = text.map_blocks(lambda block: bool(block.speaker))
        analysis.sentence_features[:, IS_LIST_ITEM_COLUMN] = text.map_blocks(
            lambda block: block.kind != "prose"
        )
    return DiscourseFeatures(word_ids, features.shape_ids, analysis)


def _tokenize_headings(
    text: TokenizedDocument, vocabulary: DiscourseVocabulary
) -> tuple[Ints, dict[int, tuple[int, int]]]:
    """Return the ids of all headings' tokens, and the `heading_spans` of `MentionAnalysis`."""
    tokens = tokenize("\n".join([heading.text for heading in text.headings]))
    end_offsets = np.cumsum([len(heading.text) + 1 for heading in text.headings])
    stops = (tokens.starts.searchsorted(end_offsets) + len(text.tokens)).tolist()
    first_sentences = text.starts.searchsorted([heading.start for heading in text.headings]).tolist()
    spans = zip([len(text.tokens), *stops[:-1]], stops, strict=True)
    return vocabulary.get_ids(tokens.hashes), dict(zip(first_sentences, spans, strict=True))


def _compute_title_overlap(text: TokenizedDocument, title: str) -> Floats:
    """Return the fraction of the content words of `title` that each sentence contains."""
    stop_words = get_stop_words(text.language)
    title_words = [word for word in tokenize(title).get_texts(title) if word.lower() not in stop_words]
    stem_ids, id_by_stem = text.stems
    title_stem_ids = {
        id_by_stem[stem] for stem in stem_words(title_words, text.language) if stem in id_by_stem
    }
    matching_token_indices = np.isin(stem_ids, list(title_stem_ids)).nonzero()[0]
    # Each pair of a sentence and a stem counts once.
    pairs = np.unique(
        text.token_sentence_indices[matching_token_indices] * len(stem_ids) + stem_ids[matching_token_indices]
    )
    return np.bincount(pairs // len(stem_ids), minlength=len(text)) / max(len(title_words), _MIN_TITLE_WORDS)
