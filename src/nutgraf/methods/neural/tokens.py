"""The tokenizers of the neural extractors. This module does not import PyTorch, so workers start quickly."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nutgraf.kernels.characters import IN_TOKEN, SPACE
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.text.english import expand_contractions
from nutgraf.text.language import get_stop_words, stem_words
from nutgraf.text.tokenizer import tokenize
from nutgraf.utils.arrays import Ints
from nutgraf.utils.strings import compute_join_offsets


class SentenceTokens(NamedTuple):
    """The tokens of a sequence of sentences.

    Attributes:
        tokens: The tokens of all sentences, concatenated.
        lengths: The token count of each sentence, shape (n_sentences,).
    """

    tokens: list[str]
    lengths: Ints


type Tokenizer = Callable[[TokenizedDocument], SentenceTokens]


def tokenize_with_punctuation(text: TokenizedDocument) -> SentenceTokens:
    """Return the lower-case words of `text` and its punctuation, which lets a network detect quotations."""
    char_classes = text.char_classes
    offsets = ((char_classes > SPACE) & (char_classes < IN_TOKEN)).nonzero()[0]
    is_in_sentence = text.starts.searchsorted(offsets, "right") > text.ends.searchsorted(offsets, "right")
    punctuation_offsets = offsets[is_in_sentence]
    starts = np.sort(np.concatenate([text.tokens.starts, punctuation_offsets]))
    ends = np.sort(np.concatenate([text.tokens.ends, punctuation_offsets + 1]))
    spans = zip(starts.tolist(), ends.tolist(), strict=True)
    lengths = np.diff(starts.searchsorted(text.starts[1:]), prepend=0, append=len(starts))
    return SentenceTokens([text.string[start:end].lower() for start, end in spans], lengths)


def tokenize_to_stems(text: TokenizedDocument) -> SentenceTokens:
    """Return the Porter2 stems of `text`, with contractions expanded and no stop words (Bulusu 2018, 5.2)."""
    normalize_sentence = expand_contractions if text.language == "en" else str.lower
    sentences = [normalize_sentence(text.get_sentence(index)) for index in range(len(text))]
    string = "\n".join(sentences)
    tokens, stop_words = tokenize(string), get_stop_words(text.language)
    words = tokens.get_texts(string)
    content_indices = [index for index, word in enumerate(words) if word not in stop_words]
    token_offsets = tokens.starts[content_indices].searchsorted(compute_join_offsets(sentences))
    stems = stem_words([words[index] for index in content_indices], text.language)
    return SentenceTokens(stems, np.diff(token_offsets))
