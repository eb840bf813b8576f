"""The default model in PyTorch, with its loss and its training recipe.

`methods/default/network.py` runs the trained weights in NumPy.
"""

import functools
import random
from collections import Counter
from dataclasses import dataclass
from itertools import batched, combinations
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, dropout, mse_loss

from nutgraf.datasets import Row
from nutgraf.kernels.features import SHAPE_COUNT
from nutgraf.methods.default.config import BASE_REFERENCE_LENGTH, NetworkConfig, build_trained_scoring
from nutgraf.methods.default.features import (
    SENTENCE_FEATURES,
    WORD_FEATURES,
    ModelVocabulary,
    collect_distinct_words,
)
from nutgraf.methods.default.model import Model, load_pretrained_model
from nutgraf.selection.solvers import EXHAUSTIVE_CANDIDATE_COUNT
from nutgraf.storage.model_directory import Weights
from nutgraf.training.default.data import Batch, CandidateBatch, Example, build_example
from nutgraf.training.default.tensors import average_by_group, concatenate_context, drop_tokens
from nutgraf.training.loop import LEAD_SENTENCE_COUNT, TrainingTask, format_rouge
from nutgraf.training.run import Recipe, Run, SaveFunction
from nutgraf.training.settings import PRETRAINED_INIT_VALUE

_WORD_DROPOUT_RATE = 0.1
_CONTEXT_DROPOUT_RATE = 0.1
_SENTENCE_OUTPUT_COUNT = 4  # Salience, sentence ROUGE, gain offset and log reference length.
_MAX_SUBSET_SENTENCES = 4
_SENTENCE_ROUGE_SCALE = 4
_NGRAM_LOSS_WEIGHT = 4.0
_LENGTH_LOSS_WEIGHT = 0.2
_SUBSET_LOSS_WEIGHT = 300.0


_MAX_VOCABULARY_SIZE = 30_000
_MAX_VOCABULARY_ROWS = 40_000
_DELEXICALIZED_FRACTION = 0.2  # This fraction of the rows trains the model for non-English text.
# The fractions of --minutes at which the preprocessing phases end. Later rows are not used.
_VOCABULARY_TIME_FRACTION = 0.15
_PREPARATION_TIME_FRACTION = 0.5
# The matrices are too small to benefit from bf16, and the loss depends on small differences.
_DEFAULT_SETTINGS = {"weight_decay": 0.05, "precision": "fp32"}


@dataclass(frozen=True)
class Prediction:
    """The outputs of the network for a batch.

    Attributes:
        salience: The logit that a sentence is in the oracle summary, shape (n_sentences,).
        sentence_rouge: The scaled ROUGE of each sentence alone, an auxiliary target, shape (n_sentences,).
        reference_length: The word count of the reference, shape (n_documents,).
        candidates: The most salient sentences, to which the remaining attributes refer.
        ngram_logits: The logits that a word and its bigram are in the reference, shape
            (n_candidate_words, 2).
        gains: The expected number of matches with the reference, shape (n_documents, n_candidates).
        overlaps: The matches that a pair would count twice, shape (n_documents, n_candidates, n_candidates).
    """

    salience: Tensor
    sentence_rouge: Tensor
    reference_length: Tensor
    candidates: CandidateBatch
    ngram_logits: Tensor
    gains: Tensor
    overlaps: Tensor

    def estimate_subset_rouge(self, subset_masks: Tensor) -> Tensor:
        """Return the expected ROUGE-1 plus ROUGE-2 for `subset_masks`, shape (n_documents, n_subsets)."""
        match_counts = self.gains @ subset_masks.T - ((subset_masks @ self.overlaps) * subset_masks).sum(2)
        subset_lengths = self.candidates.sentence_lengths @ subset_masks.T
        return 2 * match_counts / (subset_lengths + self.reference_length[:, None])


class Network(nn.Module):
    """Scores all sentences, then reranks the best ones by their expected n-gram matches with the reference.

    The attribute names of the layers are the tensor names in stored models.

    Args:
        vocabulary: The words to embed, with their idf.
        config: The layer sizes.
    """

    idf: Tensor

    def __init__(self, vocabulary: ModelVocabulary, config: NetworkConfig) -> None:
        super().__init__()
        word_dim, sentence_dim, reranker_dim = config.word_width, config.sentence_width, config.close_width
        self.config = config
        self.rows = nn.Embedding(len(vocabulary), word_dim)  # The token embeddings.
        self.shapes = nn.Embedding(SHAPE_COUNT, word_dim)  # The word shape embeddings.
        nn.init.normal_(self.rows.weight, std=0.05)
        nn.init.normal_(self.shapes.weight, std=0.05)
        self.word = nn.Linear(len(WORD_FEATURES) + 1, word_dim)
        self.register_buffer("idf", torch.tensor(vocabulary.idf), persistent=False)
        self.sentence = nn.Linear(2 * word_dim + len(SENTENCE_FEATURES), sentence_dim)
        self.context = nn.Linear(4 * sentence_dim, sentence_dim)
        self.sentence_out = nn.Linear(sentence_dim, _SENTENCE_OUTPUT_COUNT + reranker_dim)
        self.close = nn.Linear(word_dim, reranker_dim, bias=False)  # The reranker's input projection.
        self.word_out = nn.Linear(reranker_dim, 3)  # Unigram match, bigram match and overlap weight.
        self.word_out.bias.data = torch.tensor([-1.0, -2.5, -1.0])

    @classmethod
    def from_model(cls, model: Model) -> Network:
        """Return a network with the weights of `model`."""
        network = cls(model.vocabulary, model.config)
        network.load_state_dict({name: torch.tensor(array) for name, array in model.weights.items()})
        return network

    def export_weights(self) -> Weights:
        """Return the weights as NumPy arrays."""
        # The token embeddings are most of the file size, and half precision does not reduce their quality.
        tensors = {**self.state_dict(), "rows.weight": self.rows.weight.detach().half()}
        return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}

    def forward(self, batch: Batch) -> Prediction:
        """Return the predictions for the documents of `batch`."""
        word_states = self._encode_words(batch)
        outputs = self.sentence_out(self._encode_sentences(batch, word_states))
        salience, sentence_rouge, gain_offsets, log_lengths = outputs[:, :_SENTENCE_OUTPUT_COUNT].unbind(1)
        mean_log_lengths = average_by_group(
            log_lengths, batch.sentence_document_indices, batch.sentence_counts
        )
        reference_length = BASE_REFERENCE_LENGTH * mean_log_lengths.exp()

        candidates = CandidateBatch(batch, salience.detach(), EXHAUSTIVE_CANDIDATE_COUNT)
        contexts = outputs[:, _SENTENCE_OUTPUT_COUNT:].index_select(0, candidates.word_sentence_indices)
        projections = self.close(word_states.index_select(0, candidates.word_indices))
        logits = self.word_out((projections + contexts).relu())
        probabilities = logits.sigmoid()

        expected_matches = candidates.sum_by_candidate(probabilities[:, :2].sum(1))
        gains = expected_matches + gain_offsets[candidates.sentence_indices]
        term_vectors = candidates.build_term_vectors(probabilities[:, 2])
        overlaps = term_vectors @ term_vectors.mT
        return Prediction(
            salience, sentence_rouge, reference_length, candidates, logits[:, :2], gains, overlaps
        )

    def _encode_words(self, batch: Batch) -> Tensor:
        """Return the state of each word, shape (n_words, word_width)."""
        token_ids = batch.token_ids
        if self.training:
            token_ids = drop_tokens(token_ids, _WORD_DROPOUT_RATE)
        # On a CPU, the backward pass of index_select is much faster than that of nn.Embedding.
        token_vectors = self.rows.weight.index_select(0, token_ids)
        embeddings = token_vectors + self.shapes.weight.index_select(0, batch.shape_ids)
        features = torch.cat([batch.word_features, self.idf[token_ids, None]], 1)
        return torch.relu(embeddings + self.word(features))

    def _encode_sentences(self, batch: Batch, word_states: Tensor) -> Tensor:
        """Return the state of each sentence in its context, shape (n_sentences, sentence_width)."""
        word_means = average_by_group(word_states, batch.word_sentence_indices, batch.sentence_lengths)
        first_word_states = word_states.index_select(0, batch.word_offsets)
        states = torch.relu(
            self.sentence(torch.cat([word_means, first_word_states, batch.sentence_features], 1))
        )

        inputs = concatenate_context(states, batch.sentence_document_indices, batch.sentence_counts)
        residual = self.context(inputs).relu()
        return states + dropout(residual, _CONTEXT_DROPOUT_RATE, self.training)


def compute_loss(batch: Batch, prediction: Prediction) -> Tensor:
    """Return the weighted sum of the sentence, n-gram, length and subset losses of `prediction`.

    `batch` provides the targets.
    """
    candidates = prediction.candidates
    subset_masks, is_valid = _enumerate_subsets(candidates)
    estimated_rouge = prediction.estimate_subset_rouge(subset_masks)
    errors = (estimated_rouge - compute_subset_rouge(candidates, subset_masks).sum(2)) * is_valid
    # The errors are centered, since only differences within a document affect the selection.
    errors = (errors - errors.sum(1, keepdim=True) / is_valid.sum(1, keepdim=True)) * is_valid
    ngram_labels = (batch.ngram_ids[candidates.word_indices] >= 0).float()
    reference_length = batch.reference_counts[:, 0].sum(1).clamp(1)
    return (
        binary_cross_entropy_with_logits(prediction.salience, batch.oracle_labels)
        + mse_loss(prediction.sentence_rouge, _SENTENCE_ROUGE_SCALE * batch.sentence_rouge)
        + _NGRAM_LOSS_WEIGHT * binary_cross_entropy_with_logits(prediction.ngram_logits, ngram_labels)
        + _LENGTH_LOSS_WEIGHT * mse_loss(prediction.reference_length.log(), reference_length.log())
        + _SUBSET_LOSS_WEIGHT * errors.square().sum() / is_valid.sum()
    )


def compute_summary_rouge(prediction: Prediction) -> Tensor:
    """Return ROUGE-1 and ROUGE-2 of the subset that `prediction` ranks first, shape (n_documents, 2)."""
    subset_masks, is_valid = _enumerate_subsets(prediction.candidates)
    best_indices = prediction.estimate_subset_rouge(subset_masks).masked_fill(~is_valid, -torch.inf).argmax(1)
    subset_rouge = compute_subset_rouge(prediction.candidates, subset_masks)
    return subset_rouge[torch.arange(len(best_indices)), best_indices]


def compute_lead_rouge(batch: Batch) -> Tensor:
    """Return ROUGE-1 and ROUGE-2 of the Lead baseline on `batch`, shape (n_documents, 2)."""
    salience = -torch.arange(len(batch.sentence_lengths)).to(batch.sentence_rouge)
    candidates = CandidateBatch(batch, salience, LEAD_SENTENCE_COUNT)
    return compute_subset_rouge(candidates, salience.new_ones(1, LEAD_SENTENCE_COUNT))[:, 0]


def compute_subset_rouge(candidates: CandidateBatch, subset_masks: Tensor) -> Tensor:
    """Return the ROUGE-1 and ROUGE-2 F-scores of subsets of sentences, shape (n_documents, n_subsets, 2).

    Args:
        candidates: The sentences of each document to choose from.
        subset_masks: 1 for the members of each subset, shape (n_subsets, n_candidates).
    """
    reference_counts = candidates.batch.reference_counts
    candidate_counts = candidates.count_reference_ngrams().flatten(2)
    subset_counts = (subset_masks @ candidate_counts).unflatten(2, reference_counts.shape[1:])
    match_counts = subset_counts.clamp_(None, reference_counts[:, None]).sum(3)
    subset_lengths = candidates.sentence_lengths @ subset_masks.T
    return 2 * match_counts / (subset_lengths[..., None] + reference_counts.sum(2)[:, None]).clamp(1)


def build_recipe(method: str) -> Recipe:
    """Return the recipe of the default model, whose name is `method`."""
    return Recipe(method, _train_model, NetworkConfig(), _DEFAULT_SETTINGS, ("init",))


def _enumerate_subsets(candidates: CandidateBatch) -> tuple[Tensor, Tensor]:
    """Return the subset masks, and whether each subset is free of padding, shape (n_documents, n_subsets)."""
    subset_masks = _build_subset_masks(candidates.shape[1]).to(candidates.sentence_lengths)
    return subset_masks, (~candidates.is_valid).float() @ subset_masks.T == 0


@functools.cache
def _build_subset_masks(candidate_count: int) -> Tensor:
    """Return a 0/1 row for each subset of 1 to `_MAX_SUBSET_SENTENCES` of `candidate_count` candidates."""
    candidate_indices = range(candidate_count)
    subsets = (
        subset
        for size in range(1, _MAX_SUBSET_SENTENCES + 1)
        for subset in combinations(candidate_indices, size)
    )
    return torch.tensor([[index in subset for index in candidate_indices] for subset in subsets])


def _train_model(run: Run, config: NetworkConfig) -> SaveFunction:
    """Train the `--init` model, or a new one with `config`, and return its save function."""
    initial_model = _load_initial_model(run.settings.init) if run.settings.init else None
    vocabulary = initial_model.vocabulary if initial_model else _build_vocabulary(run)

    def convert_row(row: Row, *, delexicalize: bool = False) -> Example:
        return build_example(run.analyze_row(row), row.references[0], vocabulary, delexicalize=delexicalize)

    generator = random.Random(run.settings.seed)
    validation_examples = [convert_row(row) for row in run.validation_rows]
    examples = [
        convert_row(row, delexicalize=generator.random() < _DELEXICALIZED_FRACTION)
        for row in run.iterate_training_rows(_PREPARATION_TIME_FRACTION)
    ]
    network = Network.from_model(initial_model) if initial_model else Network(vocabulary, config)

    def compute_training_loss(example_indices: list[int], completed_fraction: float) -> torch.Tensor:
        batch = Batch([examples[index] for index in example_indices], run.device)
        return compute_loss(batch, network(batch))

    def run_validation() -> tuple[float, str]:
        total_loss, model_rouge, lead_rouge = 0.0, [], []
        for batch_examples in batched(validation_examples, run.settings.batch_size, strict=False):
            batch = Batch(batch_examples, run.device)
            prediction = network(batch)
            total_loss += compute_loss(batch, prediction).item() * len(batch_examples)
            model_rouge.append(compute_summary_rouge(prediction))
            lead_rouge.append(compute_lead_rouge(batch))
        rouge_text = format_rouge(
            torch.cat(model_rouge).mean(0).tolist(), torch.cat(lead_rouge).mean(0).tolist()
        )
        return total_loss / len(validation_examples), rouge_text

    run.fit_network(
        TrainingTask(
            network, len(examples), compute_training_loss, run_validation if validation_examples else None
        )
    )
    is_custom_model = initial_model and initial_model is not load_pretrained_model()
    scoring = initial_model.scoring if initial_model and is_custom_model else build_trained_scoring()
    return Model(network.config, vocabulary, network.export_weights(), scoring).save


def _load_initial_model(init: str) -> Model:
    """Return the model that `init`, the value of `--init`, names."""
    return load_pretrained_model() if init == PRETRAINED_INIT_VALUE else Model.load(Path(init))


def _build_vocabulary(run: Run) -> ModelVocabulary:
    """Return a vocabulary of the words with the highest document frequency in the training rows."""
    document_frequencies: Counter[str] = Counter()
    document_count = 0
    for row in run.iterate_vocabulary_rows(_VOCABULARY_TIME_FRACTION, _MAX_VOCABULARY_ROWS):
        document_frequencies.update(collect_distinct_words(run.analyze_row(row)))
        document_count += 1
    return ModelVocabulary.build(document_frequencies, document_count, _MAX_VOCABULARY_SIZE)
