"""The features and targets of labelled documents, and their batching."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nutgraf.document import Document
from nutgraf.kernels.columns import (
    ANAPHORA,
    DEPENDENCE,
    IMPORTANCE,
    LABEL_COUNT,
    METHOD,
    NOISE,
    POINT,
    RESULT,
)
from nutgraf.kernels.mentions import FOLLOWS_NAME, IS_BARE_NAME
from nutgraf.methods.default.discourse.features import DiscourseVocabulary, extract_discourse_features
from nutgraf.methods.default.features import extract_features
from nutgraf.methods.default.model import load_pretrained_model
from nutgraf.methods.default.network import Network
from nutgraf.text.analysis import TokenizedDocument, analyze_text
from nutgraf.text.tokenizer import Vocabulary
from nutgraf.training.default.tensors import compute_offsets
from nutgraf.training.discourse.labels import LabelledDocument, Segment
from nutgraf.utils.arrays import Bools, Floats, Ints

_PAPER_GENRES = ("paper", "abstract")
_PRONOUNS = Vocabulary("he she they it him her them his their its".split())
_DEMONSTRATIVES = Vocabulary(["this", "these", "those", "such"])
_INITIAL_DEMONSTRATIVES = Vocabulary(["that"])


class Example(NamedTuple):
    """The input and the targets for one document.

    Attributes:
        word_ids: The vocabulary id of each token, shape (n_tokens,).
        shape_ids: The word shape of each token.
        mention_ids: The mention id of each token.
        lengths: The token count of each sentence, shape (n_sentences,).
        features: Shape (n_sentences, n_features).
        general_logits: The general network's logit for each sentence.
        targets: Shape (n_sentences, LABEL_COUNT). NaN is unknown.
        heading_word_ids: The ids of the words of each sentence's heading, concatenated.
        heading_lengths: The word count of each sentence's heading.
        pairs: A dependent sentence and an earlier one, shape (n_pairs, 2).
        pair_features: Shape (n_pairs, n_pair_features).
        pair_targets: 1 where the earlier one is a labelled antecedent.
    """

    word_ids: Ints
    shape_ids: Ints
    mention_ids: Ints
    lengths: Ints
    features: Floats
    general_logits: Floats
    targets: Floats
    heading_word_ids: Ints
    heading_lengths: Ints
    pairs: Ints
    pair_features: Floats
    pair_targets: Floats


def analyze_labelled(
    document: LabelledDocument, *, has_title: bool = False
) -> tuple[TokenizedDocument, list[Segment]]:
    """Tokenize `document`, with its title if `has_title`, and find the segment at each sentence's center."""
    string, segment_ends = document.join_segments()
    text = analyze_text(Document(string, document.title) if has_title else string, "en")
    segment_indices = np.searchsorted(segment_ends, (text.starts + text.ends) // 2, "right")
    return text, [document.segments[index] for index in segment_indices]


class ExampleBuilder:
    """Computes examples with the discourse model's `vocabulary` and the pretrained general network."""

    def __init__(self, vocabulary: DiscourseVocabulary) -> None:
        self._vocabulary = vocabulary
        self._general_vocabulary = load_pretrained_model().vocabulary
        self._network = Network(load_pretrained_model())

    def build(
        self, document: LabelledDocument, *, has_title: bool = False, delexicalize: bool = False
    ) -> Example:
        """Return the training example for `document`.

        Args:
            document: The document and its labels.
            has_title: Whether the model sees the document's title.
            delexicalize: Whether to hide word identities, as inference does for other languages.
        """
        text, segments = analyze_labelled(document, has_title=has_title)
        features = extract_features(text, self._general_vocabulary, neutral=delexicalize)
        word_ids, shape_ids, analysis = extract_discourse_features(
            text, features, self._vocabulary, neutral=delexicalize
        )
        targets = np.full((len(text), LABEL_COUNT), np.nan, np.float32)
        targets[:, [POINT, IMPORTANCE]] = 0
        for row, segment in zip(targets, segments, strict=True):
            row[list(segment.targets)] = list(segment.targets.values())
        targets[:, ANAPHORA] = _derive_anaphora_targets(text, analysis.mention_ids, targets[:, DEPENDENCE])
        if document.genre in _PAPER_GENRES:
            cues = _find_role_cues(text) & (targets[:, [NOISE]] != 1)
            targets[:, [METHOD, RESULT]] = np.fmax(targets[:, [METHOD, RESULT]], cues)

        dependents = [index for index, segment in enumerate(segments) if segment.antecedents]
        labelled_segments = {
            segment for index in dependents for segment in (segments[index], *segments[index].antecedents)
        }
        candidates = [
            index
            for index, segment in enumerate(segments)
            if segment in labelled_segments or targets[index, IMPORTANCE] > 0 or index == 0
        ]
        positions = np.cumsum([0, *(targets[:, NOISE] != 1)], dtype=float)
        pair_features = analysis.compute_pair_features(np.array(candidates), positions, len(candidates))
        pair_rows = {
            (dependent, antecedent): row * len(candidates) + row - column - 1
            for row, dependent in enumerate(candidates)
            if segments[dependent].antecedents
            for column, antecedent in enumerate(candidates[:row])
        }
        heading_starts, heading_stops = analysis.structure[:, 1:].T
        return Example(
            word_ids[: len(text.tokens)],
            shape_ids,
            analysis.mention_ids,
            text.lengths,
            analysis.sentence_features,
            self._network.encode(text, features).logits.copy(),
            targets,
            np.concatenate(
                [word_ids[start:stop] for start, stop in zip(heading_starts, heading_stops, strict=True)]
            ),
            heading_stops - heading_starts,
            np.array(list(pair_rows), np.intp).reshape(-1, 2),
            pair_features[list(pair_rows.values())],
            np.array([segments[j] in segments[i].antecedents for i, j in pair_rows], np.float32),
        )


def _find_role_cues(text: TokenizedDocument) -> Bools:
    """Return weak labels for whether each sentence of a paper states a method, and a result."""

    def contains_any(words: str) -> Bools:
        return np.logical_or.reduceat(
            Vocabulary(words.split()).contains(text.tokens.hashes), text.token_offsets[:-1]
        )

    mentions_authors = contains_any("we our paper")
    is_method = mentions_authors & contains_any(
        "propose proposes present presents introduce introduces develop"
    )
    is_result = mentions_authors | contains_any("results experiments experimental evaluation evaluations")
    is_result &= contains_any("show showed demonstrate demonstrates indicate reveal find found achieves")
    return np.stack([is_method, is_result | contains_any("outperform outperforms outperformed")], 1)


def _derive_anaphora_targets(text: TokenizedDocument, mention_ids: Ints, dependence: Floats) -> Floats:
    """Return each sentence's `dependence` if it has a possible anaphor, and otherwise 0."""
    hashes, first_tokens = text.tokens.hashes, text.token_offsets[:-1]
    is_anaphor = _DEMONSTRATIVES.contains(hashes) | (mention_ids & IS_BARE_NAME != 0)
    is_anaphor |= _PRONOUNS.contains(hashes) & (mention_ids & FOLLOWS_NAME == 0)
    has_anaphor = np.logical_or.reduceat(is_anaphor, first_tokens) | _INITIAL_DEMONSTRATIVES.contains(
        hashes[first_tokens]
    )
    # Without a label, a pronoun after a name may refer to either that name or an earlier one.
    is_ambiguous = np.logical_or.reduceat(_PRONOUNS.contains(hashes), first_tokens) & (dependence != 0)
    return np.where(has_anaphor, dependence, np.where(is_ambiguous, np.nan, 0))


class Batch:
    """Several `examples` as tensors. Each field of `Example` is an attribute, concatenated along axis 0.

    Attributes:
        sentence_counts: The sentence count of each document, shape (n_documents,).
        document_indices: The document of each sentence, shape (n_sentences,).
        pairs: With the sentence indices of the batch.
    """

    def __init__(self, examples: Sequence[Example]) -> None:
        def concatenate(name: str) -> Tensor:
            tensor = torch.from_numpy(np.concatenate([getattr(example, name) for example in examples]))
            return tensor if tensor.is_floating_point() else tensor.long()

        self.word_ids, self.shape_ids = concatenate("word_ids"), concatenate("shape_ids")
        self.mention_ids, self.lengths = concatenate("mention_ids"), concatenate("lengths")
        self.features, self.general_logits = concatenate("features"), concatenate("general_logits")
        self.heading_word_ids = concatenate("heading_word_ids")
        self.heading_lengths = concatenate("heading_lengths")
        self.targets = concatenate("targets")
        self.pair_features, self.pair_targets = concatenate("pair_features"), concatenate("pair_targets")
        self.sentence_counts = torch.tensor([len(example.lengths) for example in examples])
        self.document_indices = torch.repeat_interleave(self.sentence_counts)
        offsets = compute_offsets(self.sentence_counts)
        pair_counts = torch.tensor([len(example.pairs) for example in examples])
        self.pairs = concatenate("pairs") + offsets.repeat_interleave(pair_counts)[:, None]
