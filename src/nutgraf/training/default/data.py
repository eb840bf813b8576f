"""Training examples for the default model, and their batching.

A batch consists of flat tensors without padding. Index tensors map words to sentences and documents.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nutgraf.evaluation.oracle import compute_overlaps, select_oracle_sentences
from nutgraf.methods.default.features import ModelVocabulary, extract_features
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.training.default.tensors import compute_offsets, sum_by_group
from nutgraf.utils.arrays import Floats, Ints

_MAX_REFERENCE_WORDS = 120  # A longer reference is truncated, which keeps a batch's tensors small.
_MAX_ORACLE_SENTENCES = 4


@dataclass(frozen=True, slots=True)
class Example:
    """The features and targets of one document, in narrow dtypes so that a large corpus fits in memory.

    Attributes:
        token_ids: The vocabulary id of each word, shape (n_words,).
        shape_ids: The word shape of each word, shape (n_words,).
        term_ids: The index of the first word with the same stem, shape (n_words,).
        word_features: Shape (n_words, n_word_features).
        sentence_features: Shape (n_sentences, n_sentence_features).
        sentence_lengths: The word count of each sentence, shape (n_sentences,).
        ngram_ids: The reference's unigram and bigram that start at each word, or -1, shape (n_words, 2).
        reference_counts: The frequency of the reference's unigrams and bigrams, shape (2, n_ngrams).
        oracle_labels: 1 for each sentence of the oracle summary, shape (n_sentences,).
        sentence_rouge: ROUGE-1 plus ROUGE-2 of each sentence alone, shape (n_sentences,).
    """

    token_ids: Ints
    shape_ids: Ints
    term_ids: Ints
    word_features: Floats
    sentence_features: Floats
    sentence_lengths: Ints
    ngram_ids: Ints
    reference_counts: Ints
    oracle_labels: Floats
    sentence_rouge: Floats


def build_example(
    text: TokenizedDocument, reference: str, vocabulary: ModelVocabulary, *, delexicalize: bool = False
) -> Example:
    """Return the training example for one document.

    Args:
        text: The document.
        reference: Its reference summary.
        vocabulary: The model's vocabulary.
        delexicalize: Whether to hide word identities, as inference does for languages other than English.
    """
    features = extract_features(text, vocabulary, neutral=delexicalize)
    overlaps = compute_overlaps(text, reference, _MAX_REFERENCE_WORDS)
    oracle_labels = np.zeros(len(text), np.float32)
    oracle_labels[select_oracle_sentences(overlaps, text.lengths, _MAX_ORACLE_SENTENCES)] = 1
    reference_counts = np.zeros((2, _MAX_REFERENCE_WORDS), np.uint8)
    for index, overlap in enumerate(overlaps):
        reference_counts[index, : len(overlap.reference_counts)] = overlap.reference_counts
    f_scores = [overlap.compute_candidate_f_scores([], text.lengths) for overlap in overlaps]
    return Example(
        token_ids=features.token_ids.astype(np.uint16),
        shape_ids=features.shape_ids.astype(np.int16),
        term_ids=features.term_ids.astype(np.int32),
        word_features=features.word_features.astype(np.float16),
        sentence_features=features.sentence_features,
        sentence_lengths=text.lengths,
        ngram_ids=np.stack([overlap.ngram_indices for overlap in overlaps], axis=1).astype(np.int8),
        reference_counts=reference_counts,
        oracle_labels=oracle_labels,
        sentence_rouge=np.sum(f_scores, axis=0, dtype=np.float32),
    )


class Batch:
    """Several examples as tensors. Each field of `Example` is an attribute, concatenated along axis 0.

    Args:
        examples: The examples to concatenate.
        device: The device of the tensors.

    Attributes:
        document_count: The number of examples.
        reference_counts: Stacked instead of concatenated, shape (n_documents, 2, n_ngrams).
        sentence_counts: The sentence count of each document, shape (n_documents,).
        word_counts: The word count of each document, shape (n_documents,).
        word_sentence_indices: The sentence of each word, shape (n_words,).
        sentence_document_indices: The document of each sentence, shape (n_sentences,).
        word_offsets: The index of each sentence's first word, shape (n_sentences,).
        sentence_offsets: The index of each document's first sentence, shape (n_documents,).
    """

    def __init__(self, examples: Sequence[Example], device: torch.device) -> None:
        def concatenate_ints(arrays: Iterable[Ints]) -> Tensor:
            return torch.from_numpy(np.concatenate(list(arrays))).to(device, torch.long)

        def concatenate_floats(arrays: Iterable[Floats | Ints]) -> Tensor:
            return torch.from_numpy(np.concatenate(list(arrays))).to(device, torch.float)

        self.document_count = len(examples)
        self.token_ids = concatenate_ints(example.token_ids for example in examples)
        self.shape_ids = concatenate_ints(example.shape_ids for example in examples)
        self.term_ids = concatenate_ints(example.term_ids for example in examples)
        self.word_features = concatenate_floats(example.word_features for example in examples)
        self.sentence_features = concatenate_floats(example.sentence_features for example in examples)
        self.sentence_lengths = concatenate_ints(example.sentence_lengths for example in examples)
        self.ngram_ids = concatenate_ints(example.ngram_ids for example in examples)
        self.reference_counts = concatenate_floats(example.reference_counts[None] for example in examples)
        self.oracle_labels = concatenate_floats(example.oracle_labels for example in examples)
        self.sentence_rouge = concatenate_floats(example.sentence_rouge for example in examples)

        sentence_counts = [len(example.sentence_lengths) for example in examples]
        self.sentence_counts = torch.tensor(sentence_counts, device=device)
        self.word_counts = torch.tensor([len(example.token_ids) for example in examples], device=device)
        self.word_sentence_indices = torch.repeat_interleave(self.sentence_lengths)
        self.sentence_document_indices = torch.repeat_interleave(self.sentence_counts)
        self.word_offsets = compute_offsets(self.sentence_lengths)
        self.sentence_offsets = compute_offsets(self.sentence_counts)


class CandidateBatch:
    """The most salient sentences of each document, in document order. A short document is padded.

    Args:
        batch: The documents.
        salience: The score of each sentence, shape (n_sentences,).
        candidate_count: The number of candidates per document.

    Attributes:
        shape: (n_documents, n_candidates), which is the shape of the next three attributes.
        is_valid: Whether a candidate is a sentence, and not padding.
        sentence_indices: The batch index of each candidate, or 0 for padding.
        sentence_lengths: The word count of each candidate as a float, or 0 for padding.
        word_indices: The batch index of each word of the candidates, shape (n_candidate_words,).
        word_sentence_indices: The batch index of each such word's sentence, shape (n_candidate_words,).
    """

    def __init__(self, batch: Batch, salience: Tensor, candidate_count: int) -> None:
        self.batch = batch
        self.shape = batch.document_count, candidate_count
        device, document_indices = salience.device, batch.sentence_document_indices
        positions = torch.arange(len(salience), device=device) - batch.sentence_offsets[document_indices]
        padded_length = max(candidate_count, int(positions.max()) + 1)
        padded_salience = salience.new_full((batch.document_count, padded_length), -torch.inf)
        padded_salience[document_indices, positions] = salience
        top_positions = padded_salience.topk(candidate_count).indices.sort().values
        self.is_valid = top_positions < batch.sentence_counts[:, None]
        self.sentence_indices = (top_positions + batch.sentence_offsets[:, None]) * self.is_valid
        lengths = batch.sentence_lengths[self.sentence_indices] * self.is_valid
        self.sentence_lengths = lengths.float()

        # For each candidate word, the flat index of its candidate.
        self._candidate_ids = torch.repeat_interleave(lengths.flatten())
        self.word_sentence_indices = self.sentence_indices.flatten()[self._candidate_ids]
        shifts = batch.word_offsets[self.sentence_indices].flatten() - compute_offsets(lengths.flatten())
        self.word_indices = (
            torch.arange(len(self._candidate_ids), device=device) + shifts[self._candidate_ids]
        )

    def sum_by_candidate(self, values: Tensor) -> Tensor:
        """Return the sums of `values`, of shape (n_candidate_words,), shape (n_documents, n_candidates)."""
        return sum_by_group(values, self._candidate_ids, self.is_valid.numel()).view(self.shape)

    def build_term_vectors(self, word_weights: Tensor) -> Tensor:
        """Return the sum of `word_weights` for each term, shape (n_documents, n_candidates, n_terms)."""
        term_count = int(self.batch.word_counts.max())
        flat_indices = self._candidate_ids * term_count + self.batch.term_ids[self.word_indices]
        sums = sum_by_group(word_weights, flat_indices, self.is_valid.numel() * term_count)
        return sums.view(*self.shape, term_count)

    def count_reference_ngrams(self) -> Tensor:
        """Return the counts of the reference's n-grams, shape (n_documents, n_candidates, 2, n_ngrams)."""
        ngram_ids, ngram_count = self.batch.ngram_ids[self.word_indices], self.batch.reference_counts.shape[2]
        row_indices = self._candidate_ids[:, None] * 2 + torch.arange(2, device=ngram_ids.device)
        flat_indices = (row_indices * ngram_count + ngram_ids.clamp(0)).flatten()
        is_match = (ngram_ids >= 0).float().flatten()
        counts = sum_by_group(is_match, flat_indices, self.is_valid.numel() * 2 * ngram_count)
        return counts.view(*self.shape, 2, ngram_count)
