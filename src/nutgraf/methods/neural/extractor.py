"""The base class of the neural extractors.

A module's attribute names are the tensor names in stored models, and a config's field names are both keys of
config.json and arguments of `nutgraf train --set`. Renaming either breaks compatibility.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from nutgraf.methods.neural.inputs import PAD, Batch
from nutgraf.methods.neural.tokens import Tokenizer, tokenize_to_stems, tokenize_with_punctuation


@dataclass(frozen=True)
class ExtractorConfig:
    """The hyperparameters that all extractors have.

    Attributes:
        count_threshold: The minimum frequency of a vocabulary word. Rarer words become `UNK`.
        longest_sentence: The token count at which a sentence is truncated.
        longest_document: The sentence count at which training truncates a document. Scoring splits a longer
            document into windows of this size.
        tune_embeddings: Whether training updates the word embeddings.
    """

    count_threshold: int = 15
    longest_sentence: int = 50
    longest_document: int = 100
    tune_embeddings: bool = False


@dataclass(frozen=True)
class Targets:
    """The training targets of a batch.

    Attributes:
        labels: 1 for each sentence of the extract and 0 for the others, shape (n_sentences,).
        references: The reference summary of each document, as one sentence. None if sentence-level.
        progress: The completed fraction of the training run, from 0 to 1.
    """

    labels: Tensor
    references: Batch | None = None
    progress: float = 1


class Extractor[ConfigT: ExtractorConfig](nn.Module):
    """A network that predicts which sentences belong in the summary.

    Args:
        config: The hyperparameters.
        embeddings: The initial word embeddings, shape (vocabulary_size, embedding_dim).

    Attributes:
        config_class: The class of `config`.
        training_settings: The fields of `nutgraf.training.settings.Settings` that have other defaults.
        is_sentence_level: Whether sentences are scored independently, so that an example is one sentence.
        uses_stems: Whether the vocabulary consists of stems instead of lower-case words and punctuation.
        default_sentence_count: The length of a summary without a budget.
        label_share: The fraction of the training sentences with label 1.
    """

    config_class: ClassVar[type[ExtractorConfig]]
    training_settings: ClassVar[Mapping[str, Any]] = {}
    is_sentence_level: ClassVar[bool] = False
    uses_stems: ClassVar[bool] = False
    default_sentence_count: ClassVar[int] = 3

    label_share: Tensor

    def __init__(self, config: ConfigT, embeddings: Tensor) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding.from_pretrained(
            embeddings, freeze=not config.tune_embeddings, padding_idx=PAD
        )
        self.register_buffer("label_share", torch.tensor(0.5))

    @classmethod
    def get_tokenizer(cls) -> Tokenizer:
        """Return the function that normalizes a document's tokens like the words of the vocabulary."""
        return tokenize_to_stems if cls.uses_stems else tokenize_with_punctuation

    def get_positive_weight(self) -> float | None:
        """Return the weight of a positive sentence in the loss, or None if the loss does not use labels."""
        return 1

    def initialize_output_bias(self) -> None:
        """Make the untrained network predict `label_share`, so that no other weight has to learn it."""

    def forward(self, batch: Batch) -> Tensor:
        """Return the logit that each sentence of `batch` is in the summary, shape (n_sentences,)."""
        raise NotImplementedError

    def decompose_logits(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        """Return the logits of `batch`, and the named terms that sum to them if the network has any."""
        return self(batch), {}

    def compute_loss(self, batch: Batch, targets: Targets, logits: Tensor | None = None) -> Tensor:
        """Return the mean loss of `batch` against `targets`. Precomputed `logits` save a forward pass."""
        return binary_cross_entropy_with_logits(self(batch) if logits is None else logits, targets.labels)
