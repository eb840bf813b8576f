"""Tokenizes and labels training rows for the neural extractors, on all cores and with a cache on disk.

Rows are prepared in chunks of consecutive rows. A chunk has its own word list, so it does not depend on a
model's vocabulary or on the seed, and all runs with the same tokenizer share it.
"""

import contextlib
import hashlib
import os
import shutil
import time
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import platformdirs

from nutgraf.datasets import Row
from nutgraf.errors import ModelError
from nutgraf.evaluation.oracle import compute_labels
from nutgraf.methods.neural.tokens import Tokenizer
from nutgraf.storage.model_directory import pack_strings, read_model, unpack_strings, write_model
from nutgraf.text.analysis import analyze_sentences, analyze_text
from nutgraf.utils.arrays import Bools, Ints
from nutgraf.utils.processes import create_process_pool
from nutgraf.version import __version__

ROWS_PER_CHUNK = 256
_MIN_PARALLEL_CHUNKS = 4  # Fewer chunks take less time than starting the workers.
_CACHE_ENTRY_TYPE = "prepared rows"
_CACHE_EXPIRY_SECONDS = 30 * 24 * 3600  # Since an entry was last used.
_OWNER_ONLY_MODE = 0o700  # The training text can be reconstructed from an entry.


class PreparedChunk(NamedTuple):
    """The tokens and labels of consecutive rows.

    Attributes:
        words: The distinct tokens.
        word_indices: The index in `words` of each token of the documents, shape (n_tokens,).
        sentence_lengths: The token count of each sentence, shape (n_sentences,).
        sentence_counts: The sentence count of each document, shape (n_rows,).
        labels: Whether each sentence is in the extract, shape (n_sentences,).
        reference_word_indices: The index in `words` of each token of the rows' first references.
        reference_lengths: The token count of each of those references, shape (n_rows,).
    """

    words: list[str]
    word_indices: Ints
    sentence_lengths: Ints
    sentence_counts: Ints
    labels: Bools
    reference_word_indices: Ints
    reference_lengths: Ints


def prepare_chunk(rows: Sequence[Row], tokenize_text: Tokenizer, language: str | None) -> PreparedChunk:
    """Tokenize `rows` with `tokenize_text`, and label them. `language` is None to detect it for each row.

    Raises:
        InputError: If a document exceeds the size limit.
    """
    tokens: list[str] = []
    sentence_lengths, labels, references = [], [], []
    for row in rows:
        text = analyze_text(row.source, language)
        sentences = tokenize_text(text)
        tokens += sentences.tokens
        sentence_lengths.append(sentences.lengths)
        labels.append(compute_labels(row, text))
        references.append(tokenize_text(analyze_sentences(row.references[:1], text.language)).tokens)
    document_token_count = len(tokens)
    tokens += [token for reference in references for token in reference]
    index_by_word = {word: index for index, word in enumerate(dict.fromkeys(tokens))}
    word_indices = np.fromiter(map(index_by_word.get, tokens), np.min_scalar_type(len(index_by_word)))
    return PreparedChunk(
        list(index_by_word),
        word_indices[:document_token_count],
        np.concatenate(sentence_lengths),
        np.array([len(lengths) for lengths in sentence_lengths]),
        np.concatenate(labels),
        word_indices[document_token_count:],
        np.array([len(reference) for reference in references]),
    )


def prepare_chunks(
    row_chunks: Sequence[Sequence[Row]], tokenize_text: Tokenizer, language: str | None
) -> Generator[PreparedChunk]:
    """Yield `prepare_chunk` of each of `row_chunks`, in order, from the cache or from worker processes.

    Close the generator to cancel the remaining work.

    Raises:
        InputError: If a document exceeds the size limit.
    """
    cache_directory = get_cache_directory()
    _delete_expired_entries(cache_directory)
    tasks = [
        (cache_directory / _compute_cache_key(rows, tokenize_text, language), rows, tokenize_text, language)
        for rows in row_chunks
    ]
    missing_indices = [index for index, (directory, *_) in enumerate(tasks) if not directory.is_dir()]
    # Under torchrun, the processes of one machine share its cores.
    worker_count = (os.process_cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    if worker_count < 2 or len(missing_indices) < _MIN_PARALLEL_CHUNKS:
        yield from (_load_or_prepare_chunk(*task) for task in tasks)
        return
    pool = create_process_pool(worker_count)
    try:
        futures = {index: pool.submit(_load_or_prepare_chunk, *tasks[index]) for index in missing_indices}
        for index, task in enumerate(tasks):
            yield futures.pop(index).result() if index in futures else _load_or_prepare_chunk(*task)
    finally:
        pool.shutdown(cancel_futures=True)


def get_cache_directory() -> Path:
    """Return the directory of the prepared chunks: in NUTGRAF_HOME if that is set, or in the user's cache."""
    if nutgraf_home := os.environ.get("NUTGRAF_HOME"):
        return Path(nutgraf_home).expanduser() / "training-cache"
    return platformdirs.user_cache_path("nutgraf", appauthor=False) / "training-cache"


def _compute_cache_key(rows: Sequence[Row], tokenize_text: Tokenizer, language: str | None) -> str:
    """Return a hash of everything that the result of `prepare_chunk` depends on."""
    contents = [(row.source, row.references, row.labels) for row in rows]
    return hashlib.sha256(
        repr((__version__, tokenize_text.__name__, language, contents)).encode()
    ).hexdigest()


def _load_or_prepare_chunk(
    entry_directory: Path, rows: Sequence[Row], tokenize_text: Tokenizer, language: str | None
) -> PreparedChunk:
    """Return the chunk in `entry_directory` or, if it is missing or corrupt, prepare and store it."""
    with contextlib.suppress(ModelError, OSError):
        arrays = dict(read_model(entry_directory, _CACHE_ENTRY_TYPE)[1])
        os.utime(entry_directory)
        return PreparedChunk(unpack_strings(arrays.pop("words")), **arrays)
    chunk = prepare_chunk(rows, tokenize_text, language)
    if len(rows) == ROWS_PER_CHUNK:  # A small data set is not worth an entry.
        with contextlib.suppress(OSError):  # A full or read-only cache must not stop training.
            entry_directory.parent.mkdir(_OWNER_ONLY_MODE, parents=True, exist_ok=True)
            write_model(
                entry_directory, _CACHE_ENTRY_TYPE, {}, chunk._asdict() | {"words": pack_strings(chunk.words)}
            )
    return chunk


def _delete_expired_entries(cache_directory: Path) -> None:
    """Delete the entries of `cache_directory` that have not been used for `_CACHE_EXPIRY_SECONDS`."""
    for entry_directory in cache_directory.glob("[0-9a-f]" * 64):
        with contextlib.suppress(OSError):  # Another run may delete it first.
            if time.time() - entry_directory.stat().st_mtime > _CACHE_EXPIRY_SECONDS:
                shutil.rmtree(entry_directory)
