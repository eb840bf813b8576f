"""Source-target pairs from dataset rows, and the recipe of the `ir` method, which indexes them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nutgraf.datasets import Row
from nutgraf.errors import InputError
from nutgraf.headlines.article import remove_dateline, split_leading_tokens, split_tokens
from nutgraf.headlines.baselines import TitleIndex
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.text.language import stem_words
from nutgraf.text.tokenizer import tokenize
from nutgraf.training.run import EmptyConfig, Recipe, Run, SaveFunction

_MIN_STEM_RECALL = 0.6  # The fraction of a highlight's stems that its source sentence must contain.


class TokenPair(NamedTuple):
    """A training pair for a generator.

    Attributes:
        source: The input tokens, one list per sentence.
        target: The tokens to generate.
    """

    source: list[list[str]]
    target: list[str]


def match_reference_lines(row: Row, text: TokenizedDocument) -> Iterator[tuple[str, str]]:
    """Pair each line of each reference of `row` with the sentence of `text` that shares the most stems.

    A line without a similar sentence is skipped, unless it is its reference's only line, and thus a title.

    Yields:
        The sentence without its dateline, and the line.
    """
    if not len(text):
        return
    for reference in row.references:
        lines = _split_lines(reference)
        for line in lines:
            sentence_index, stem_recall = _find_closest_sentence(text, line) if len(text) > 1 else (0, 1.0)
            if stem_recall >= _MIN_STEM_RECALL or len(lines) == 1:
                yield remove_dateline(text.get_sentence(sentence_index)), line


def build_headline_pairs(row: Row, text: TokenizedDocument, max_tokens: int) -> Iterator[TokenPair]:
    """Yield the pairs of `match_reference_lines` for `row` and `text`, both truncated to `max_tokens`."""
    for sentence, line in match_reference_lines(row, text):
        yield TokenPair(
            split_leading_tokens([sentence], max_tokens), split_tokens(line.rstrip(".:- "))[:max_tokens]
        )


def build_highlight_pairs(row: Row, text: TokenizedDocument, max_tokens: int) -> Iterator[TokenPair]:
    """Yield the start of `text` paired with each reference of `row`, both truncated to `max_tokens`."""
    sentences = (remove_dateline(text.get_sentence(index)) for index in range(len(text)))
    source = split_leading_tokens(sentences, max_tokens)
    for reference in row.references:
        target = " . ".join(line.rstrip(". ") for line in _split_lines(reference))
        yield TokenPair(source, split_tokens(target)[:max_tokens])


def build_recipe(method: str) -> Recipe:
    """Return the training recipe of `method`, which is "ir"."""
    return Recipe(method, _build_index, EmptyConfig(), {"max_validation_rows": 0})


def _build_index(run: Run, config: EmptyConfig) -> SaveFunction:
    """Index the training rows of `run`, and return the function that saves the index."""
    pairs = [
        pair
        for row in run.iterate_training_rows(1)
        for pair in match_reference_lines(row, run.analyze_row(row))
    ]
    if not pairs:
        raise InputError("no reference line in --data is similar to a sentence, so there is nothing to index")
    return TitleIndex.from_pairs(pairs).save


def _split_lines(reference: str) -> list[str]:
    """Return the lines of `reference` that are not blank."""
    return [line for line in reference.split("\n") if line.strip()]


def _find_closest_sentence(text: TokenizedDocument, line: str) -> tuple[int, float]:
    """Return the index of the sentence with the highest recall of the stems of `line`, and that recall."""
    token_stem_ids, ids_by_stem = text.stems
    id_count = len(token_stem_ids)
    line_stems = set(stem_words(tokenize(line).get_texts(line), text.language))
    is_line_stem = np.zeros(id_count, np.bool_)
    is_line_stem[[ids_by_stem[stem] for stem in line_stems if stem in ids_by_stem]] = True
    is_match = is_line_stem[token_stem_ids]
    # Each distinct (sentence, stem) pair counts once.
    pair_ids = np.unique(text.token_sentence_indices[is_match] * id_count + token_stem_ids[is_match])
    match_counts = np.bincount(pair_ids // id_count, minlength=1)
    return int(match_counts.argmax()), match_counts.max() / max(len(line_stems), 1)
