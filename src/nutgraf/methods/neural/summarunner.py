"""SummaRuNNer: Nallapati, Zhai and Zhou 2017.

One GRU encodes the words of each sentence, and another the sentences. A logit is a sum of named terms.

Differences from the paper: the embeddings are nutgraf's unless `--embeddings` is set, and are frozen. The
optimizer is Adam with batch size 32, not Adadelta with 64.

In the paper's abstractive training, the decoder receives only the summary vector. The sentence GRU can put
the whole document into any sentence's state, so nothing makes the probabilities favour the right sentences.
Here the decoder can also copy a sentence's words in proportion to its probability, and the summary vector is
a weighted mean instead of a sum.
"""

import math
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from nutgraf.methods.neural.extractor import Extractor, ExtractorConfig, Targets
from nutgraf.methods.neural.inputs import EOS, GO, Batch

_EPSILON = 1e-12


@dataclass(frozen=True)
class Config(ExtractorConfig):
    """The hyperparameters of SummaRuNNer, as named in `--set` and config.json.

    Attributes:
        width: The hidden size of the GRUs in each direction.
        position_width: The dimension of a position embedding.
        segments: The number of equal parts of a document, for the relative position.
        training: "extractive" to train on sentence labels, or "abstractive" to train on the references.
    """

    width: int = 200
    position_width: int = 50
    segments: int = 10
    training: Literal["extractive", "abstractive"] = "extractive"


class Network(Extractor[Config]):
    """A hierarchical GRU with an additive classifier. See `Extractor` for the arguments."""

    config_class = Config

    def __init__(self, config: Config, embeddings: Tensor) -> None:
        super().__init__(config, embeddings)
        vocabulary_size, embedding_dim = embeddings.shape
        hidden_dim = config.width
        self.word_layer = nn.GRU(embedding_dim, hidden_dim, bidirectional=True)
        self.sentence_layer = nn.GRU(2 * hidden_dim, hidden_dim, bidirectional=True)
        self.sentence = nn.Linear(2 * hidden_dim, hidden_dim)
        self.document = nn.Linear(2 * hidden_dim, hidden_dim)
        self.content = nn.Linear(hidden_dim, 1, bias=False)
        self.salience = nn.Linear(hidden_dim, hidden_dim, bias=False)
        self.novelty = nn.Linear(hidden_dim, hidden_dim, bias=False)
        self.absolute = _build_position_scorer(config.longest_document, config.position_width)
        self.relative = _build_position_scorer(config.segments, config.position_width)
        self.bias = nn.Parameter(torch.zeros(()))
        for layer in (self.content, self.salience, self.novelty):  # Every term is 0 before training.
            nn.init.zeros_(layer.weight)
        is_abstractive = config.training == "abstractive"
        self.decoder = Decoder(vocabulary_size, embedding_dim, hidden_dim) if is_abstractive else None

    def get_positive_weight(self) -> float | None:
        """Return None for abstractive training, which uses no labels, or else 1."""
        return None if self.decoder else 1

    def initialize_output_bias(self) -> None:
        """See `Extractor`. Abstractive training must not depend on the labels, so its bias stays 0."""
        if self.decoder is None:
            self.bias.data.fill_(self.label_share.logit())

    def forward(self, batch: Batch) -> Tensor:
        """Return the logit that each sentence of `batch` is in the summary, shape (n_sentences,)."""
        logits, _ = self.decompose_logits(batch)
        return logits

    def decompose_logits(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        """Return the logits of `batch`, and their content, salience, position, bias and novelty terms."""
        terms, _ = self._compute_terms(batch)
        return torch.stack(list(terms.values())).sum(0), terms

    def compute_loss(self, batch: Batch, targets: Targets, logits: Tensor | None = None) -> Tensor:
        """Return the loss of `batch` against `targets`. Abstractive training ignores precomputed `logits`."""
        if self.decoder is None or targets.references is None:
            return super().compute_loss(batch, targets, logits)
        terms, summary_vectors = self._compute_terms(batch)
        probabilities = torch.stack(list(terms.values())).sum(0).float().sigmoid()
        documents, references = batch.documents, targets.references
        totals = documents.pad_items(probabilities).sum(1, keepdim=True) + _EPSILON
        sentence_weights = probabilities / totals[:, 0].index_select(0, documents.segment_ids)
        copy_distributions = _build_copy_distributions(batch, sentence_weights, self.embedding.num_embeddings)
        word_vectors = self.embedding(references.token_ids)
        return self.decoder(references, word_vectors, summary_vectors / totals, copy_distributions)

    def _compute_terms(self, batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
        """Return the named terms, each of shape (n_sentences,), and each document's summary vector."""
        documents = batch.documents
        word_states, _ = batch.sentences.apply_rnn(self.word_layer, self.embedding(batch.token_ids))
        states, _ = documents.apply_rnn(self.sentence_layer, batch.sentences.average_items(word_states))
        sentence_vectors = self.sentence(states).tanh()  # The paper's h.
        document_vectors = self.document(documents.average_items(states)).tanh()  # The paper's d.

        document_ids, positions = documents.segment_ids, documents.positions
        relative_positions = positions * self.config.segments // documents.lengths[document_ids]
        terms = {
            "content": self.content(sentence_vectors)[:, 0],
            "salience": (
                sentence_vectors * self.salience(document_vectors).index_select(0, document_ids)
            ).sum(1),
            "position": (self.absolute(positions) + self.relative(relative_positions))[:, 0],
            "bias": self.bias.expand(len(sentence_vectors)),
        }
        partial_logits = torch.stack(list(terms.values())).sum(0)

        # The summary vector is the sum of the earlier sentences, each weighted by its probability.
        summary_vectors, novelties = torch.zeros_like(document_vectors), []
        step_vectors = documents.pad_items(sentence_vectors).unbind(1)
        step_logits = documents.pad_items(partial_logits).unbind(1)
        for sentence_vector, partial_logit in zip(step_vectors, step_logits, strict=True):
            novelty = -(sentence_vector * self.novelty(summary_vectors.tanh())).sum(1)
            summary_vectors = summary_vectors + sentence_vector * (partial_logit + novelty).sigmoid()[:, None]
            novelties.append(novelty)
        return {**terms, "novelty": documents.remove_padding(torch.stack(novelties, 1))}, summary_vectors


class Decoder(nn.Module):
    """The language model for abstractive training. It sees the document only through the selection.

    It mixes the paper's softmax over the vocabulary with a copy distribution. `GO` is never a target, so its
    probability serves as the weight of the copy distribution.

    Args:
        vocabulary_size: The number of output classes.
        embedding_dim: The dimension of a word embedding.
        hidden_dim: The dimension of the summary vector and of the hidden state.
    """

    def __init__(self, vocabulary_size: int, embedding_dim: int, hidden_dim: int) -> None:
        super().__init__()
        self.layer = nn.GRU(embedding_dim + hidden_dim, hidden_dim)
        self.emission = nn.Sequential(
            nn.Linear(embedding_dim + 2 * hidden_dim, hidden_dim),
            nn.Tanh(),
            nn.Linear(hidden_dim, vocabulary_size),
        )
        self.emission.get_parameter("2.bias").data[GO] = math.log(vocabulary_size)  # A weight of one half.

    def forward(
        self, references: Batch, word_vectors: Tensor, summary_vectors: Tensor, copy_distributions: Tensor
    ) -> Tensor:
        """Return the mean negative log-likelihood of each reference token, conditioned on the previous ones.

        Args:
            references: One single-sentence document for each reference summary.
            word_vectors: The embeddings of `references.token_ids`, shape (n_tokens, embedding_dim).
            summary_vectors: The summary vector of each document, shape (n_documents, hidden_dim).
            copy_distributions: Each document's token probabilities, shape (n_documents, vocabulary_size).
        """
        document_ids, target_ids = references.sentences.segment_ids, references.token_ids.roll(-1)
        inputs = torch.cat([word_vectors, summary_vectors.index_select(0, document_ids)], 1)
        states, _ = references.sentences.apply_rnn(self.layer, inputs)
        log_probabilities = self.emission(torch.cat([states, inputs], 1)).log_softmax(1, torch.float)
        copy_indices = document_ids * copy_distributions.shape[1] + target_ids
        copy_probabilities = copy_distributions.flatten().index_select(0, copy_indices)
        log_likelihoods = torch.logaddexp(
            log_probabilities.gather(1, target_ids[:, None])[:, 0],
            log_probabilities[:, GO] + (copy_probabilities + _EPSILON).log(),
        )
        has_target = references.token_ids != EOS
        return -(log_likelihoods * has_target).sum() / has_target.sum()


def _build_copy_distributions(batch: Batch, sentence_weights: Tensor, vocabulary_size: int) -> Tensor:
    """Return the probability of each token id if a sentence is drawn, and then one of its tokens uniformly.

    Args:
        batch: The documents.
        sentence_weights: The probability of drawing each sentence, shape (n_sentences,).
        vocabulary_size: The number of token ids.

    Returns:
        One distribution for each document, shape (n_documents, vocabulary_size).
    """
    sentence_ids = batch.sentences.segment_ids
    token_weights = (sentence_weights / batch.sentences.lengths).index_select(0, sentence_ids)
    flat_indices = batch.documents.segment_ids[sentence_ids] * vocabulary_size + batch.token_ids
    distributions = token_weights.new_zeros(len(batch.documents.lengths) * vocabulary_size)
    return distributions.index_add(0, flat_indices, token_weights).view(-1, vocabulary_size)


def _build_position_scorer(position_count: int, embedding_dim: int) -> nn.Sequential:
    """Return a module that maps a position below `position_count` to a score, which is initially 0."""
    embedding = nn.Embedding(position_count, embedding_dim)
    projection = nn.Linear(embedding_dim, 1, bias=False)
    nn.init.zeros_(projection.weight)
    return nn.Sequential(embedding, projection)
