"""The pretrained topic model for English text. `scripts/train_topics.py` builds it."""

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nutgraf.kernels.tokens import HashTable, find_tokens
from nutgraf.kernels.topics import (
    compute_feature_keys,
    compute_token_weights,
    compute_topic_probabilities,
    sum_topic_weights,
)
from nutgraf.pretrained import PRETRAINED_ROOT
from nutgraf.storage.model_directory import Weights, pack_strings, read_model, unpack_strings, write_model
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.text.tokenizer import Tokens
from nutgraf.utils.arrays import Bools, Floats, Ints, normalize_l2
from nutgraf.utils.strings import compute_join_offsets

TOPICS_DIRECTORY = PRETRAINED_ROOT / "topics"
KEYS_PER_TOKEN = 3
_MODEL_TYPE = "topics"
_EMBEDDING_EXPONENT = 0.35

_GENERIC_SUFFIX = re.compile(r" (?:news|stories|coverage|gossip|drama|scores|results)$", re.IGNORECASE)
_CONJUNCTION = re.compile(r" and |[&/]", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class TopicConfig:
    """The settings of the topic model.

    Attributes:
        logit_scale: Converts a sum of quantized weights, divided by the root of the length, into a logit.
        length_smoothing: In tokens; added to a text's length.
        max_length: In tokens; a longer text does not get more confident probabilities.
        context_weight: The weight of a document's logits in those of its sentences.
        match_probability: The probability from which a document is about one topic.
        match_size_exponent: For a set of topics, that threshold grows with this power of their number.
        min_word_weight: The quantized weight from which a word is evidence of a topic.
        ambiguous_names: The normalized names of topics that often have another sense, such as "space".
        lead_weight: The additional weight in a document of its first sentence, which is often the title.
    """

    logit_scale: float
    length_smoothing: float
    max_length: float
    context_weight: float
    match_probability: float
    match_size_exponent: float
    min_word_weight: int
    ambiguous_names: Sequence[str] = ()
    lead_weight: float = 0


class TopicScores(NamedTuple):
    """The topics of one document.

    Attributes:
        probabilities: A row for each sentence, then one for the document; shape (n_sentences + 1, n_topics).
        row_offsets: Where the weights of each token's features are, shape (KEYS_PER_TOKEN * n_tokens,).
    """

    probabilities: Floats
    row_offsets: Ints


class TopicModel:
    """A softmax over the topics, from sparse weights of words, capitalized words and bigrams.

    Args:
        config: The settings.
        topic_names: The name of each topic.
        tensors: The arrays of the model directory, by their stored names.

    Attributes:
        config: The settings.
        topic_names: The name of each topic.
        entries: The weights, as `nutgraf.kernels.topics` describes them.
    """

    def __init__(self, config: TopicConfig, topic_names: Sequence[str], tensors: Weights) -> None:
        self.config = config
        self.topic_names = topic_names
        self.entries = tensors["entries"].copy()
        row_ends = 2 * np.flatnonzero(self.entries[1::2] == 0) + 2
        self._row_offsets = HashTable.from_arrays(tensors["keys"].copy(), row_ends[:-1])
        self._name_indices = {name: index for index, name in enumerate(unpack_strings(tensors["names"]))}
        self._name_topics = np.unpackbits(tensors["name_topics"], 1, len(topic_names)).view(np.bool_)

    def get_topics(self, name: str) -> Bools | None:
        """Return the topics that have `name` among their names, shape (n_topics,), or None if none has."""
        index = self._name_indices.get(normalize_topic_name(name))
        return None if index is None else self._name_topics[index]

    def resolve_name(self, phrase: str) -> Bools | None:
        """Return which topics `phrase` stands for, shape (n_topics,), or None if it is not a broad subject.

        It may be a name, also with or without a word such as "news", or several names: "TV and film".
        """
        for name in (phrase, _GENERIC_SUFFIX.sub("", phrase), f"{phrase} news"):
            if (topics := self.get_topics(name)) is not None:
                return topics
        parts = _CONJUNCTION.split(phrase)
        masks = [mask for part in parts if len(parts) > 1 and (mask := self.resolve_name(part)) is not None]
        return np.array(masks).any(0) if len(masks) == len(parts) else None

    def is_ambiguous_name(self, name: str) -> bool:
        """Return whether `name` is that of a topic, but often has another sense."""
        return normalize_topic_name(name) in self.config.ambiguous_names

    def score_document(self, text: TokenizedDocument) -> TopicScores:
        """Return the topics of `text`, and of its sentences in that context."""
        keys, token_offsets = compute_feature_keys(text.tokens, text.char_classes), text.token_offsets
        row_offsets, sums = self._sum_weights(keys, token_offsets)
        if len(text) > 1 and (token_count := token_offsets.item(-1)):
            lead_weight = self.config.lead_weight
            sums[-1] += lead_weight * sums[0]
            sums[-1] *= token_count / (token_count + lead_weight * token_offsets.item(1))
        context_weight = self.config.context_weight
        return TopicScores(
            compute_topic_probabilities(sums, token_offsets, self.config, context_weight), row_offsets
        )

    def score_texts(self, texts: Sequence[str]) -> Floats:
        """Return the probabilities of each of `texts` without a context, shape (n_texts, n_topics)."""
        keys, token_offsets = extract_feature_keys(texts)
        _, sums = self._sum_weights(keys, token_offsets)
        return compute_topic_probabilities(sums, token_offsets, self.config, 0)[:-1]

    def weigh_tokens(self, row_offsets: Ints, is_selected: Bools) -> Floats:
        """Return the evidence of the tokens with `row_offsets` for the selected topics; 1 is significant."""
        return compute_token_weights(row_offsets, self.entries, is_selected) / self.config.min_word_weight

    def _sum_weights(self, keys: Ints, token_offsets: Ints) -> tuple[Ints, Floats]:
        """Return the row offsets of `keys`, and `sum_topic_weights` of the ranges at `token_offsets`."""
        row_offsets = self._row_offsets.get_many(keys)
        return row_offsets, sum_topic_weights(row_offsets, token_offsets, self.entries, len(self.topic_names))


def embed_topics(probabilities: Floats) -> Floats:
    """Return a unit vector for each distribution in `probabilities`, or zeros for a uniform one.

    The dot product of two is about 0 for unrelated texts. The low exponent lets secondary topics count.
    """
    values = probabilities**_EMBEDDING_EXPONENT
    return normalize_l2(values - values.sum(-1, keepdims=True) / values.shape[-1])


def normalize_topic_name(name: str) -> str:
    """Return the key by which `name` is looked up. It ignores case, hyphens, "the" and plural endings."""
    words = name.casefold().replace("-", " ").replace("&", " and ").removeprefix("the ").split()
    return " ".join([_remove_plural_ending(word) for word in words])


def extract_feature_keys(texts: Sequence[str]) -> tuple[Ints, Ints]:
    """Return the feature keys of all `texts`, and the index of each text's first token, then the count."""
    texts = [f"{text}\n" for text in texts]  # Two characters between texts prevent a bigram.
    char_classes, *token_arrays = find_tokens("\n".join(texts))
    tokens = Tokens(*token_arrays)
    return compute_feature_keys(tokens, char_classes), tokens.starts.searchsorted(compute_join_offsets(texts))


def save_topic_model(
    directory: Path,
    config: TopicConfig,
    topic_names: Sequence[str],
    topics_by_name: Mapping[str, Sequence[int]],
    keys: Ints,
    weights: Ints,
) -> None:
    """Write a topic model.

    Args:
        directory: The model directory.
        config: The settings.
        topic_names: The name of each topic; at most 256.
        topics_by_name: The indices of the topics for each name, as `normalize_topic_name` returns it.
        keys: The key of each feature.
        weights: From 0 to 255, shape (n_features, n_topics).
    """
    is_used = weights.any(1)
    padded_weights = np.pad(weights[is_used].astype(np.uint8), ((1, 0), (0, 1)))
    topics = (~padded_weights).argsort(axis=1, kind="stable")
    sorted_weights = np.take_along_axis(padded_weights, topics, 1)
    is_stored = np.arange(topics.shape[1]) <= np.count_nonzero(sorted_weights, 1)[:, None]
    name_topics = [np.isin(range(len(topic_names)), indices) for indices in topics_by_name.values()]
    tensors = {
        "keys": keys[is_used],
        "entries": np.stack([topics[is_stored], sorted_weights[is_stored]], 1).astype(np.uint8).ravel(),
        "names": pack_strings(topics_by_name),
        "name_topics": np.packbits(name_topics, 1),
    }
    write_model(directory, _MODEL_TYPE, {"scoring": asdict(config), "topics": topic_names}, tensors)


def read_topic_model(directory: Path) -> TopicModel:
    """Return the model that `save_topic_model` wrote to `directory`."""
    config, tensors = read_model(directory, _MODEL_TYPE)
    return TopicModel(TopicConfig(**config["scoring"]), config["topics"], tensors)


@functools.cache
def load_topic_model() -> TopicModel:
    """Return the pretrained topic model, which is loaded once."""
    return read_topic_model(TOPICS_DIRECTORY)


def _remove_plural_ending(word: str) -> str:
    """Return the same string for the singular and the regular plural of `word`: "movy" for "movies"."""
    if len(word) <= 3:
        return word
    word = word.removesuffix("s")
    return word.removesuffix("ie") + "y" if word.endswith("ie") else word
