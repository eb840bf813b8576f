"""Rebuild the pretrained embedding table, which docs/model-card.md describes.

Usage: make_word_table.py CORPORA

This requires the ner extra, for PyTorch and transformers.
"""

import sys
from itertools import batched
from pathlib import Path

import numpy as np
import scipy.sparse
import torch
from transformers import AutoModel, AutoTokenizer

from nutgraf.datasets import Columns, read_rows
from nutgraf.storage.model_directory import pack_strings, write_model
from nutgraf.text.embeddings import EMBEDDINGS_DIRECTORY, MODEL_TYPE, hash_stems
from nutgraf.text.english import STOP_WORDS
from nutgraf.text.language import stem_words
from nutgraf.text.tokenizer import hash_words, tokenize
from nutgraf.utils.arrays import normalize_l2

ENCODER_NAME = "sentence-transformers/all-MiniLM-L6-v2"
ENCODER_BATCH_SIZE = 256
CORPUS_NAMES = ("cnndm", "scitldr", "aclsum", "squality")
VOCABULARY_SIZE = 50_000
EMBEDDING_DIM = 128
PASSAGE_TOKEN_COUNT = 100
WHITENING_EXPONENT = 0.2  # 0 keeps the variances of the principal components, and 0.5 equalizes them.
MIN_STEM_SIMILARITY = 0.4  # "universe" and "university" have the same stem, but a lower cosine similarity.
MIN_NAME_CAPITALIZATION_RATE = 0.9
NAME_PRIORITY_FACTOR = 0.4  # The encoder represents rare names poorly.
ENCODER_TOKEN_PRIORITY_FACTOR = 3  # The encoder represents single-token words best.
MAX_CONTEXT_IDF = 6
CONTEXT_PRIOR_COUNT = 10  # With this many passages, a word's context vector has half its maximum weight.
MAX_TOPICALITY_IDF = 3
TOPICALITY_EXPONENT = 1.5
EXTRA_WORD_COHERENCE_QUANTILE = 0.9
MAX_INT8_VALUE = 127

# Likely interests that are too recent or too specialized for the corpora.
EXTRA_WORDS = """
    altcoin astrophotography backend bikepacking birdwatching blockchain bouldering brexit chatbot chatbots
    coronavirus cosplay covid crispr crossfit crypto cryptocurrencies cryptocurrency cybersecurity deepfake
    devops ecommerce esports ethereum fintech fortnite frontend homelab influencer javascript kpop kubernetes
    lockdown metaverse microplastics minecraft mrna neurodiversity photovoltaic photovoltaics pickleball
    podcasting powerlifting ransomware saas sourdough tiktok typescript ultramarathon veganism woodworking
""".split()


def read_documents(corpora_directory):
    """Tokenize the distinct training documents in `corpora_directory`.

    Returns:
        The distinct case-sensitive surface forms, and each document as an array of indices into them.
    """
    paths = [path for name in CORPUS_NAMES for path in sorted((corpora_directory / name).glob("train*"))]
    form_ids, documents = {}, []
    for text in dict.fromkeys(row.source for row in read_rows(paths, Columns())):
        forms = tokenize(text).get_texts(text)
        documents.append(np.array([form_ids.setdefault(form, len(form_ids)) for form in forms], np.int32))
    return list(form_ids), documents


def select_vocabulary(surface_forms, documents, encoder_tokens):
    """Select up to `VOCABULARY_SIZE` lower-case words, including `EXTRA_WORDS`.

    Args:
        surface_forms: The distinct case-sensitive tokens of the corpora.
        documents: Arrays of indices into `surface_forms`.
        encoder_tokens: The vocabulary of the encoder.

    Returns:
        The words in descending order of document frequency; each surface form's index among them, or -1; each
        word's idf, from 0 to 1; and each word's capitalization rate.
    """
    candidate_ids = {word: index for index, word in enumerate(EXTRA_WORDS)}
    candidate_id_by_form = np.array(
        [candidate_ids.setdefault(form.lower(), len(candidate_ids)) for form in surface_forms]
    )
    candidates = list(candidate_ids)
    document_frequencies = np.bincount(
        np.concatenate([np.unique(candidate_id_by_form[document]) for document in documents])
    )
    form_counts = np.bincount(np.concatenate(documents))
    is_capitalized = np.array([form[0].isupper() for form in surface_forms])
    capitalized_counts = np.bincount(candidate_id_by_form, form_counts * is_capitalized)
    capitalization_rates = capitalized_counts / np.bincount(candidate_id_by_form, form_counts).clip(1)

    is_name = capitalization_rates > MIN_NAME_CAPITALIZATION_RATE
    priorities = document_frequencies * np.where(is_name, NAME_PRIORITY_FACTOR, 1)
    priorities *= [ENCODER_TOKEN_PRIORITY_FACTOR if word in encoder_tokens else 1 for word in candidates]
    priorities *= [word.isascii() and not word.isdigit() for word in candidates]
    priorities[: len(EXTRA_WORDS)] = np.inf
    capitalization_rates[: len(EXTRA_WORDS)] = 0

    selected_ids = np.argsort(-priorities, kind="stable")[:VOCABULARY_SIZE]
    selected_ids = selected_ids[np.argsort(-document_frequencies[selected_ids], kind="stable")]
    # In a hash collision, only the most frequent word remains.
    hashes = hash_words([candidates[index] for index in selected_ids])
    selected_ids = selected_ids[np.sort(np.unique(hashes, return_index=True)[1])]

    word_indices = np.full(len(candidates), -1)
    word_indices[selected_ids] = np.arange(len(selected_ids))
    words = [candidates[index] for index in selected_ids]
    idf = 1 - np.log(document_frequencies[selected_ids].clip(1)) / np.log(len(documents))
    return words, word_indices[candidate_id_by_form], idf, capitalization_rates[selected_ids]


@torch.no_grad()
def encode_words(words, tokenizer):
    """Return the centered unit vector of each of `words` in isolation, using the encoder's `tokenizer`."""
    model = AutoModel.from_pretrained(ENCODER_NAME).eval()
    batch_vectors = []
    for batch_words in batched(words, ENCODER_BATCH_SIZE, strict=False):
        batch = tokenizer(list(batch_words), padding=True, return_tensors="pt")
        batch_vectors.append((model(**batch).last_hidden_state * batch["attention_mask"][..., None]).sum(1))
    vectors = normalize_l2(torch.cat(batch_vectors).numpy())
    return normalize_l2(vectors - vectors.mean(0))


def compute_context_vectors(word_vectors, documents, word_index_by_form, is_content_word):
    """Average, for each word, the centered vectors of the passages that contain it.

    Args:
        word_vectors: The result of `encode_words`; shape (n_words, encoder_dim).
        documents: Arrays of surface form indices.
        word_index_by_form: The word index of each surface form, or -1.
        is_content_word: False for the stop words, which do not contribute to a passage's vector.

    Returns:
        The mean vectors, with the shape of `word_vectors`, and the number of passages that contain each word.
    """
    passages = [
        document[start : start + PASSAGE_TOKEN_COUNT]
        for document in documents
        for start in range(0, len(document), PASSAGE_TOKEN_COUNT)
    ]
    passage_indices = np.arange(len(passages), dtype=np.int32).repeat(list(map(len, passages)))
    word_indices = word_index_by_form[np.concatenate(passages)]
    is_known = word_indices >= 0
    incidence_matrix = scipy.sparse.csr_array(
        (np.ones(is_known.sum(), np.float32), (passage_indices[is_known], word_indices[is_known])),
        shape=(len(passages), len(word_vectors)),
    )
    incidence_matrix.data[:] = 1  # The constructor sums the repeated occurrences of a word.
    passage_counts = incidence_matrix.sum(0)
    weights = np.log(len(passages) / passage_counts.clip(1)).clip(None, MAX_CONTEXT_IDF) * is_content_word
    passage_vectors = normalize_l2(incidence_matrix @ (word_vectors * weights[:, None]))
    vector_sums = incidence_matrix.T @ (passage_vectors - passage_vectors.mean(0))
    return vector_sums / passage_counts.clip(1)[:, None], passage_counts


def reduce_dimensions(vectors):
    """Return `vectors` as unit vectors over their `EMBEDDING_DIM` partly whitened principal components."""
    vectors = vectors - vectors.mean(0)
    variances, components = np.linalg.eigh(vectors.T @ vectors)
    whitening_scales = variances[-EMBEDDING_DIM:] ** -WHITENING_EXPONENT
    return normalize_l2(vectors @ components[:, -EMBEDDING_DIM:] * whitening_scales)


def assign_stem_ids(words, vectors):
    """Return a stem id for each of `words`.

    A word gets the id of the first earlier word with the same stem and a similar row of `vectors`, or else a
    new id.
    """
    indices_by_stem, stem_ids = {}, []
    for index, stem in enumerate(stem_words(words, "en")):
        earlier_indices = indices_by_stem.setdefault(stem, [])
        similar_ids = (
            stem_ids[earlier_index]
            for earlier_index in earlier_indices
            if vectors[earlier_index] @ vectors[index] >= MIN_STEM_SIMILARITY
        )
        stem_ids.append(next(similar_ids, hash_stems([f"{stem} {index}" if earlier_indices else stem])[0]))
        earlier_indices.append(index)
    return stem_ids


def main():
    """Build the table from the corpora on the command line, and overwrite `EMBEDDINGS_DIRECTORY`."""
    tokenizer = AutoTokenizer.from_pretrained(ENCODER_NAME)
    surface_forms, documents = read_documents(Path(sys.argv[1]))
    words, word_index_by_form, idf, capitalization_rates = select_vocabulary(
        surface_forms, documents, tokenizer.get_vocab()
    )
    is_content_word = np.array([word not in STOP_WORDS for word in words])

    # A word's vector captures similarity. Its context adds association, such as "striker" with "football".
    word_vectors = encode_words(words, tokenizer)
    context_vectors, passage_counts = compute_context_vectors(
        word_vectors, documents, word_index_by_form, is_content_word
    )
    context_weights = passage_counts / (passage_counts + CONTEXT_PRIOR_COUNT)
    vectors = reduce_dimensions(word_vectors + context_weights[:, None] * normalize_l2(context_vectors))

    # A word that is specific to one topic occurs in similar passages, so its context vector has a large norm.
    coherence = context_weights * np.linalg.norm(context_vectors, axis=1)
    coherence[np.isin(words, EXTRA_WORDS)] = np.quantile(coherence, EXTRA_WORD_COHERENCE_QUANTILE)
    clipped_idf = (idf * np.log(len(documents))).clip(None, MAX_TOPICALITY_IDF)
    topicality = (coherence * clipped_idf) ** TOPICALITY_EXPONENT * is_content_word

    quantized_vectors = np.round(MAX_INT8_VALUE * vectors / np.abs(vectors).max(1, keepdims=True))
    # By stored name: the value for an unknown word, which is row 0; the values for `words`; the data type.
    tensor_specs = {
        "vectors": (np.zeros(EMBEDDING_DIM), quantized_vectors, np.int8),
        "scales": (0, 1 / np.linalg.norm(quantized_vectors, axis=1), np.float32),
        "families": (0, assign_stem_ids(words, vectors), np.uint32),
        "rarity": (1, idf, np.float16),
        "topicality": (np.median(topicality), topicality, np.float16),
        "capitals": (0.5, capitalization_rates, np.float16),
    }
    tensors = {
        name: np.array([unknown_value, *values], dtype)
        for name, (unknown_value, values, dtype) in tensor_specs.items()
    }
    config = {"encoder": ENCODER_NAME, "encoder_license": "Apache-2.0", "sets": CORPUS_NAMES}
    write_model(EMBEDDINGS_DIRECTORY, MODEL_TYPE, config, {**tensors, "words": pack_strings(words)})


if __name__ == "__main__":
    main()
