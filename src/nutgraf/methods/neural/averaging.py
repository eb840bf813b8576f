"""Averaging: Kedzie, McKeown and Daumé 2018, "Content Selection in Deep Learning Models of Summarization".

A sentence vector is the mean of its word embeddings. A bidirectional GRU over those labels all sentences.

Differences from the paper: the embeddings are nutgraf's unless `--embeddings` is set. The learning rate
starts ten times higher and decays to zero, because a run on a CPU is short.
"""

from dataclasses import dataclass

from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from nutgraf.methods.neural.extractor import Extractor, ExtractorConfig, Targets
from nutgraf.methods.neural.inputs import Batch


@dataclass(frozen=True)
class Config(ExtractorConfig):
    """The hyperparameters of the averaging extractor, as named in `--set` and config.json.

    Attributes:
        longest_document: See `ExtractorConfig`.
        width: The hidden size of the GRU in each direction.
        hidden_width: The hidden size of the classifier.
        dropout: The dropout probability.
    """

    longest_document: int = 50
    width: int = 300
    hidden_width: int = 100
    dropout: float = 0.25


class Network(Extractor[Config]):
    """The averaging encoder with the paper's RNN extractor. See `Extractor` for the arguments."""

    config_class = Config

    def __init__(self, config: Config, embeddings: Tensor) -> None:
        super().__init__(config, embeddings)
        self.dropout = nn.Dropout(config.dropout)
        self.recurrent = nn.GRU(embeddings.shape[1], config.width, bidirectional=True)
        self.mlp = nn.Sequential(
            nn.Linear(2 * config.width, config.hidden_width),
            nn.ReLU(),
            self.dropout,
            nn.Linear(config.hidden_width, 1),
        )

    def forward(self, batch: Batch) -> Tensor:
        """Return the logit that each sentence of `batch` is in the summary, shape (n_sentences,)."""
        sentence_vectors = self.dropout(batch.sentences.average_items(self.embedding(batch.token_ids)))
        states, _ = batch.documents.apply_rnn(self.recurrent, sentence_vectors)
        return self.mlp(self.dropout(states))[:, 0]

    def get_positive_weight(self) -> float:
        """Return the weight that gives both classes the same total weight."""
        return 1 / self.label_share.item() - 1

    def compute_loss(self, batch: Batch, targets: Targets, logits: Tensor | None = None) -> Tensor:
        """Return the class-balanced loss of `batch` against `targets`, from `logits` if precomputed."""
        logits = self(batch) if logits is None else logits
        positive_weight = 1 / self.label_share - 1
        return binary_cross_entropy_with_logits(logits, targets.labels, pos_weight=positive_weight)
