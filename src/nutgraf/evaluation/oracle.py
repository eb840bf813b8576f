"""The greedy oracle, which selects the sentences with the highest n-gram overlap with the references."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nutgraf.datasets import Row
from nutgraf.selection.budget import SizeLimit
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.text.language import stem_words
from nutgraf.text.tokenizer import tokenize
from nutgraf.utils.arrays import Bools, Floats, Ints
from nutgraf.utils.strings import compute_join_offsets


@dataclass(frozen=True)
class Overlap:
    """The occurrences of a reference's distinct n-grams, of one order, in a document.

    Attributes:
        ngram_indices: The index of the reference n-gram that starts at each token, or -1; shape (n_tokens,).
        reference_counts: The count of each n-gram in the reference; shape (n_ngrams,).
        sentence_counts: The count of each n-gram in each sentence; shape (n_sentences, n_ngrams).
    """

    ngram_indices: Ints
    reference_counts: Ints
    sentence_counts: Ints

    @classmethod
    def from_ngrams(
        cls, document_ngrams: Sequence[Hashable], sentence_indices: Ints, reference_ngrams: Sequence[Hashable]
    ) -> Overlap:
        """Count the n-grams of a reference in a document.

        Args:
            document_ngrams: The n-gram that starts at each token of the document.
            sentence_indices: The sentence index of each token; shape (n_tokens,).
            reference_ngrams: The n-grams of the reference, with repetitions.
        """
        reference_counts = Counter(reference_ngrams)
        index_by_ngram = {ngram: index for index, ngram in enumerate(reference_counts)}
        ngram_indices = np.array([index_by_ngram.get(ngram, -1) for ngram in document_ngrams])
        # The extra last column collects the index -1.
        sentence_counts = np.zeros((sentence_indices[-1] + 1, len(reference_counts) + 1), np.int32)
        np.add.at(sentence_counts, (sentence_indices, ngram_indices), 1)
        return cls(
            ngram_indices, np.array(list(reference_counts.values()), np.int32), sentence_counts[:, :-1]
        )

    def compute_f_score(self, selected_indices: Ints, sentence_lengths: Ints) -> float:
        """Return the F score of the sentences at `selected_indices`. `sentence_lengths` are in tokens."""
        match_count = np.minimum(self.sentence_counts[selected_indices].sum(0), self.reference_counts).sum()
        return float(
            2 * match_count / max(sentence_lengths[selected_indices].sum() + self.reference_counts.sum(), 1)
        )

    def compute_candidate_f_scores(self, selected_indices: list[int], sentence_lengths: Ints) -> Floats:
        """Return the F score that results from adding each sentence to a selection; shape (n_sentences,).

        Args:
            selected_indices: The indices of the sentences that are already selected.
            sentence_lengths: The token count of each sentence; shape (n_sentences,).
        """
        ngram_counts = self.sentence_counts + self.sentence_counts[selected_indices].sum(0)
        match_counts = np.minimum(ngram_counts, self.reference_counts).sum(1)
        summary_lengths = sentence_lengths + sentence_lengths[selected_indices].sum()
        return 2 * match_counts / np.maximum(summary_lengths + self.reference_counts.sum(), 1)


def compute_overlaps(
    text: TokenizedDocument, reference: str, max_reference_words: int | None = None
) -> list[Overlap]:
    """Return the unigram overlap and the bigram overlap between the stems of a document and a reference.

    Args:
        text: The document, which has at least one sentence.
        reference: The reference summary.
        max_reference_words: The number of words to which `reference` is truncated, or None for all.
    """
    stem_ids, id_by_stem = text.stems
    reference_words = tokenize(reference).get_texts(reference, slice(max_reference_words))
    document_unigrams = stem_ids.tolist()
    document_bigrams = list(pairwise([*document_unigrams, None]))
    # A stem that the document lacks remains a string, which equals no id.
    reference_unigrams = [id_by_stem.get(stem, stem) for stem in stem_words(reference_words, text.language)]
    return [
        Overlap.from_ngrams(document_unigrams, text.token_sentence_indices, reference_unigrams),
        Overlap.from_ngrams(
            document_bigrams, text.token_sentence_indices, list(pairwise(reference_unigrams))
        ),
    ]


def compute_reference_overlaps(text: TokenizedDocument, references: Sequence[str]) -> list[Overlap]:
    """Return the unigram and bigram overlaps of `text` with each of `references`, as one list."""
    return [overlap for reference in references for overlap in compute_overlaps(text, reference)]


def select_oracle_sentences(
    overlaps: list[Overlap], sentence_lengths: Ints, max_sentences: int, limits: Sequence[SizeLimit] = ()
) -> list[int]:
    """Greedily add the sentence that most increases the sum of the F scores, until none increases it.

    Args:
        overlaps: The overlaps whose F scores are summed.
        sentence_lengths: The token count of each sentence; shape (n_sentences,).
        max_sentences: The maximum number of sentences.
        limits: The size limits that the selection must satisfy.

    Returns:
        The sentence indices, in the order of selection.
    """
    selected_indices: list[int] = []
    best_score = -1.0
    while len(selected_indices) < min(max_sentences, len(sentence_lengths)):
        scores = np.sum(
            [overlap.compute_candidate_f_scores(selected_indices, sentence_lengths) for overlap in overlaps],
            0,
        )
        scores[selected_indices] = -1
        for sizes, capacity in limits:
            scores[np.greater(sizes, capacity - sum(sizes[index] for index in selected_indices))] = -1
        if scores.max() <= best_score:
            break
        best_score = float(scores.max())
        selected_indices.append(int(scores.argmax()))
    return selected_indices


def compute_labels(row: Row, text: TokenizedDocument) -> Bools:
    """Return whether each sentence belongs to the gold extract; shape (n_sentences,).

    Args:
        row: A dataset row. Its `labels` are used if it has any, and otherwise the oracle's selection.
        text: The tokenized `row.source`.
    """
    if row.labels is not None and isinstance(row.source, list):
        # Labels are matched by offset, because items without a word are not sentences of `text`.
        item_indices = np.searchsorted(compute_join_offsets(row.source), text.starts, "right") - 1
        return np.array(row.labels, np.bool_)[item_indices]
    overlaps = compute_reference_overlaps(text, row.references)
    labels = np.zeros(len(text), np.bool_)
    labels[select_oracle_sentences(overlaps, text.lengths, len(text))] = True
    return labels
