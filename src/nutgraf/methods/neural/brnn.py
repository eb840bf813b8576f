"""BRNN: the bidirectional recurrent sentence classifier of Bulusu 2018.

The source is chapters 4 and 5 of the master's thesis "Experiments in Text Summarization using Deep Learning".
The section and equation numbers in this module refer to that thesis.

Each sentence is classified independently, so its position in the document has no effect.

Differences from the thesis: the embeddings are nutgraf's unless `--embeddings` is set, and are frozen. Words
below the count threshold are UNK. Padding is skipped, whereas the thesis adds a random amount. The thesis
specifies no dropout rate or clipping threshold.

The oracle labels one sentence in ten as positive, and the thesis's corpus many more. The output bias
therefore starts at the class prior, and the learning rate peaks at 0.001 and decays to zero, instead of
starting at 0.005 and decaying by 5% an epoch. Early stopping checks the validation loss after every epoch.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, nn

from nutgraf.methods.neural.extractor import Extractor, ExtractorConfig
from nutgraf.methods.neural.inputs import Batch


@dataclass(frozen=True)
class Config(ExtractorConfig):
    """The hyperparameters of BRNN, as named in `--set` and config.json.

    Attributes:
        longest_sentence: See `ExtractorConfig`. The default is the 99th percentile in section 5.4.
        cell: The type of recurrent cell.
        layers: The number of recurrent layers.
        width: The hidden size in each direction.
        dropout: The dropout probability.
    """

    longest_sentence: int = 56
    cell: Literal["lstm", "gru"] = "lstm"
    layers: int = 3
    width: int = 300
    dropout: float = 0.25


class Network(Extractor[Config]):
    """A stacked bidirectional RNN with a two-class output layer. See `Extractor` for the arguments."""

    config_class = Config
    training_settings: ClassVar[dict[str, Any]] = {"batch_size": 128}
    is_sentence_level = True
    uses_stems = True
    default_sentence_count = 4

    def __init__(self, config: Config, embeddings: Tensor) -> None:
        super().__init__(config, embeddings)
        rnn_class = nn.LSTM if config.cell == "lstm" else nn.GRU
        interlayer_dropout = config.dropout if config.layers > 1 else 0
        self.recurrent = rnn_class(
            embeddings.shape[1], config.width, config.layers, dropout=interlayer_dropout, bidirectional=True
        )
        self.dropout = nn.Dropout(config.dropout)
        self.classes = nn.Linear(2 * config.width, 2)

    def initialize_output_bias(self) -> None:
        """See `Extractor`."""
        self.classes.bias.data = torch.stack([1 - self.label_share, self.label_share]).log()

    def forward(self, batch: Batch) -> Tensor:
        """Return the logit that each sentence of `batch` is in the summary, shape (n_sentences,)."""
        _, final_states = batch.sentences.apply_rnn(self.recurrent, self.embedding(batch.token_ids))
        # The last two are the top layer's forward and backward states.
        sentence_vectors = torch.cat([final_states[-2], final_states[-1]], 1)
        negative_logits, positive_logits = self.classes(self.dropout(sentence_vectors)).unbind(1)
        # A softmax over two classes is the sigmoid of their difference, so the loss is equation 4.1.
        return positive_logits - negative_logits
