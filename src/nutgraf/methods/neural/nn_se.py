"""NN-SE: Cheng and Lapata 2016, "Neural Summarization by Extracting Sentences and Words".

A CNN encodes each sentence, an LSTM encodes the document, and a second LSTM labels the sentences in order.

Differences from the paper: the embeddings are nutgraf's unless `--embeddings` is set, and are frozen.
Entities are not anonymized. Sentence vectors are normalized. The learning rate decays to zero, and there is
no reranker.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, linear, pad

from nutgraf.methods.neural.extractor import Extractor, ExtractorConfig, Targets
from nutgraf.methods.neural.inputs import Batch

_CURRICULUM_FRACTION = 0.5  # After this fraction of the run, the extractor receives no true labels.


@dataclass(frozen=True)
class Config(ExtractorConfig):
    """The hyperparameters of NN-SE, as named in `--set` and config.json.

    Attributes:
        longest_document: See `ExtractorConfig`.
        widest_kernel: The maximum kernel size in tokens. There is one convolution for each size from 1.
        sentence_width: The dimension of a sentence vector.
        document_width: The hidden size of both LSTMs.
        dropout: The dropout probability.
    """

    longest_document: int = 50
    widest_kernel: int = 7
    sentence_width: int = 300
    document_width: int = 750
    dropout: float = 0.5


class Network(Extractor[Config]):
    """A CNN sentence encoder under an LSTM encoder and extractor. See `Extractor` for the arguments."""

    config_class = Config
    training_settings: ClassVar[dict[str, Any]] = {"batch_size": 20}

    def __init__(self, config: Config, embeddings: Tensor) -> None:
        super().__init__(config, embeddings)
        sentence_dim, document_dim = config.sentence_width, config.document_width
        self.kernels = nn.ModuleList(
            nn.Conv1d(embeddings.shape[1], sentence_dim, kernel_size)
            for kernel_size in range(1, config.widest_kernel + 1)
        )
        self.encoder = nn.LSTM(sentence_dim, document_dim)
        self.extractor = nn.LSTMCell(sentence_dim, document_dim)
        self.mlp = nn.Sequential(
            nn.Linear(2 * document_dim, sentence_dim), nn.Tanh(), nn.Linear(sentence_dim, 1)
        )
        self.dropout = nn.Dropout(config.dropout)

    def initialize_output_bias(self) -> None:
        """See `Extractor`."""
        self.mlp.get_parameter("2.bias").data.fill_(self.label_share.logit())

    def forward(self, batch: Batch, targets: Targets | None = None) -> Tensor:
        """Return the logit that each sentence of `batch` is in the summary, shape (n_sentences,).

        With `targets`, the extractor is trained by curriculum learning: it receives the true label of the
        previous sentence at first, and its prediction more often as training progresses.
        """
        documents = batch.documents
        sentence_vectors = self.dropout(self._encode_sentences(batch))
        encoder_outputs, (document_vectors,) = documents.apply_rnn(self.encoder, sentence_vectors)

        # The extractor's initial state is the document vector. Its input is the previous sentence, weighted
        # by the probability that it was extracted: h'(t) = LSTM(p(t-1) s(t-1), h'(t-1)).
        state = document_vectors, torch.zeros_like(document_vectors)
        step_input = sentence_vectors.new_zeros(len(document_vectors), sentence_vectors.shape[1])
        labels = documents.pad_items(targets.labels) if targets else None
        step_vectors = documents.pad_items(sentence_vectors).unbind(1)
        step_outputs = documents.pad_items(encoder_outputs).unbind(1)
        logits = []
        for step, (sentence_vector, encoder_output) in enumerate(
            zip(step_vectors, step_outputs, strict=True)
        ):
            with torch.autocast(step_input.device.type, enabled=False):  # As in `Segments.apply_rnn`.
                state = self.extractor(step_input.float(), state)
            logits.append(self.mlp(self.dropout(torch.cat([state[0], encoder_output], 1))))
            probability = logits[-1].sigmoid()
            if targets and labels is not None:
                uses_prediction = torch.rand_like(probability) < targets.progress / _CURRICULUM_FRACTION
                probability = probability.where(uses_prediction, labels[:, step, None])
            step_input = probability * sentence_vector
        return documents.remove_padding(torch.cat(logits, 1))

    def compute_loss(self, batch: Batch, targets: Targets, logits: Tensor | None = None) -> Tensor:
        """Return the loss of `batch` against `targets`, with the curriculum unless `logits` is passed."""
        return super().compute_loss(batch, targets, self(batch, targets) if logits is None else logits)

    def _encode_sentences(self, batch: Batch) -> Tensor:
        """Return the sum over kernels of the max-pooled features, shape (n_sentences, sentence_width)."""
        sentences, word_vectors = batch.sentences, self.embedding(batch.token_ids)
        # A matrix product replaces each convolution, which cuDNN would plan again for every input length.
        windows = pad(word_vectors, (0, 0, 0, len(self.kernels) - 1)).unfold(0, len(self.kernels), 1)
        remaining_tokens = sentences.lengths[sentences.segment_ids] - sentences.positions
        vectors = word_vectors.new_zeros(())
        for kernel_size, kernel in enumerate(self.kernels, 1):
            weight, bias = kernel.parameters()
            features = linear(windows[:, :, :kernel_size].flatten(1), weight.flatten(1), bias)
            crosses_boundary = remaining_tokens < kernel_size
            features = features.masked_fill(crosses_boundary[:, None], -torch.inf)
            pooled = torch.segment_reduce(features, "max", lengths=sentences.lengths, unsafe=True)
            vectors = vectors + pooled.tanh() * (sentences.lengths >= kernel_size)[:, None]
        # The maxima are all positive. Without centering, dropout noise exceeds the differences between them.
        return layer_norm(vectors, vectors.shape[1:])
