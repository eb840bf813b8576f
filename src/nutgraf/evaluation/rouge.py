"""ROUGE-1, ROUGE-2, ROUGE-L and ROUGE-Lsum (Lin 2004).

English scores equal those of Google's rouge-score. Unlike it, the tokenizer keeps the words of other scripts.
"""

import functools
import re
import reprlib
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import chain, pairwise
from typing import NamedTuple

from nutgraf.errors import OptionError
from nutgraf.summary import Summary
from nutgraf.text.language import detect_language
from nutgraf.text.tokenizer import tokenize

METRICS = ("rouge1", "rouge2", "rougeL", "rougeLsum")

_MIN_STEMMED_WORD_CHARS = 4  # as in rouge-score
_ASCII_WORD_PATTERN = re.compile(r"[a-z0-9]+")
# rouge-score splits "Müller" into "m" and "ller". Published English scores depend on that.
_ENGLISH_SEPARATOR_PATTERN = re.compile("[\x80-\u036f\u1d00-\u2bff\ufb00-\ufb06]")


class Score(NamedTuple):
    """The overlap between a summary and a reference.

    Attributes:
        precision: The fraction of the summary that matches.
        recall: The fraction of the reference that matches.
        f: The harmonic mean of `precision` and `recall`.
    """

    precision: float
    recall: float
    f: float

    @classmethod
    def from_counts(cls, match_count: int, summary_count: int, reference_count: int) -> Score:
        """Return the score of `match_count` matches between `summary_count` and `reference_count` items."""
        if not match_count:
            return cls(0.0, 0.0, 0.0)
        f_score = 2 * match_count / (summary_count + reference_count)
        return cls(match_count / summary_count, match_count / reference_count, f_score)


def rouge(summary: str | Summary, references: str | Iterable[str]) -> dict[str, Score]:
    """Compute the ROUGE scores of a summary, with stemming.

    Args:
        summary: A `Summary` or a text. ROUGE-Lsum treats each line of a text as a sentence.
        references: One or more reference summaries.

    Returns:
        The mean score over `references`, from 0 to 1, for "rouge1", "rouge2", "rougeL" and "rougeLsum".

    Raises:
        OptionError: If `references` is empty, or `summary` or a reference has another type.
    """
    if isinstance(summary, Summary):
        summary = summary.text
    if not isinstance(summary, str):
        raise OptionError(f"summary must be a string or a Summary, not {reprlib.repr(summary)}")
    references = _validate_references(references)
    texts = [summary, *references]
    tokenize_line = _select_tokenizer(texts)
    summary_lines, *tokenized_references = (list(map(tokenize_line, text.split("\n"))) for text in texts)
    reference_scores = [_compute_scores(summary_lines, lines) for lines in tokenized_references]
    return {
        metric: Score(*[sum(values) / len(references) for values in zip(*scores, strict=True)])
        for metric, scores in zip(METRICS, zip(*reference_scores, strict=True), strict=True)
    }


def compute_limited_recall(summary: str, references: list[str], max_bytes: int) -> dict[str, float]:
    """Return the recall of the first `max_bytes` bytes of `summary` against `references`, by metric.

    The references are truncated too, as with the -b option of ROUGE-1.5.5.

    Raises:
        OptionError: If `references` is empty.
    """
    truncated_references = [_truncate_to_bytes(reference, max_bytes) for reference in references]
    scores = rouge(_truncate_to_bytes(summary, max_bytes), truncated_references)
    return {metric: score.recall for metric, score in scores.items()}


def _validate_references(references: object) -> list[str]:
    """Return `references` as a list, or raise `OptionError` unless it is one or more strings."""
    if isinstance(references, str):
        return [references]
    items = list(references) if isinstance(references, Iterable) else []
    if not items or not all(isinstance(item, str) for item in items):
        raise OptionError(f"references must be one or more strings, not {reprlib.repr(items or references)}")
    return items


def _truncate_to_bytes(text: str, max_bytes: int) -> str:
    """Return the first `max_bytes` UTF-8 bytes of `text`, not counting newlines, without empty lines."""
    lines = []
    remaining_bytes = max_bytes
    for line in text.split("\n"):
        prefix = line.encode(errors="replace")[:remaining_bytes]
        lines.append(prefix.decode(errors="ignore"))
        remaining_bytes -= len(prefix)
    return "\n".join(filter(None, lines))


def _select_tokenizer(texts: list[str]) -> Callable[[str], list[str]]:
    """Return one tokenizer for all of `texts`, so that their tokens are comparable."""
    combined_text = " ".join(texts)
    is_english = combined_text.isascii() or detect_language(combined_text) == "en"
    return _tokenize_english if is_english else _tokenize_multilingual


def _tokenize_english(text: str) -> list[str]:
    """Return the lowercase stems of `text`, splitting words at accented letters as rouge-score does."""
    text = text.lower()
    if not text.isascii():
        text = _ENGLISH_SEPARATOR_PATTERN.sub(" ", text)
    return _extract_stems(text)


def _tokenize_multilingual(text: str) -> list[str]:
    """Return the lowercase stems of `text`, keeping accented letters."""
    return _extract_stems(unicodedata.normalize("NFC", text).lower())


def _extract_stems(text: str) -> list[str]:
    """Split the lowercase `text` into words and return their stems."""
    words = _ASCII_WORD_PATTERN.findall(text) if text.isascii() else tokenize(text).get_texts(text)
    return list(map(_stem_word, words))


@functools.lru_cache(maxsize=2**17)
def _stem_word(word: str) -> str:
    """Return the Porter stem of `word`, or `word` itself if it is short or not ASCII."""
    return _load_stemmer()(word) if len(word) >= _MIN_STEMMED_WORD_CHARS and word.isascii() else word


@functools.cache
def _load_stemmer() -> Callable[[str], str]:
    """Return NLTK's Porter stemmer, which rouge-score uses. Snowball's Porter stemmer differs from it."""
    from nltk.stem.porter import PorterStemmer

    return PorterStemmer().stem


def _compute_scores(summary_lines: list[list[str]], reference_lines: list[list[str]]) -> list[Score]:
    """Return the scores of a tokenized summary against one tokenized reference, in the order of `METRICS`."""
    summary, reference = list(chain(*summary_lines)), list(chain(*reference_lines))
    summary_counts = Counter(summary)
    unigram_match_count = _count_matches(summary_counts, Counter(reference))
    bigram_match_count = _count_matches(Counter(pairwise(summary)), Counter(pairwise(reference)))
    last_column = _compute_lcs_columns(_build_position_masks(reference), len(reference), summary)[-1]
    lcs_length = len(reference) - last_column.bit_count()
    union_lcs_counts = Counter(chain(*(_find_union_lcs(line, summary_lines) for line in reference_lines)))
    return [
        Score.from_counts(unigram_match_count, len(summary), len(reference)),
        Score.from_counts(bigram_match_count, len(summary) - 1, len(reference) - 1),
        Score.from_counts(lcs_length, len(summary), len(reference)),
        Score.from_counts(_count_matches(summary_counts, union_lcs_counts), len(summary), len(reference)),
    ]


def _count_matches[T](summary_counts: Counter[T], reference_counts: Counter[T]) -> int:
    """Return the size of the intersection of two multisets of n-grams."""
    common_ngrams = summary_counts.keys() & reference_counts.keys()
    return sum([min(summary_counts[ngram], reference_counts[ngram]) for ngram in common_ngrams])


def _build_position_masks(tokens: list[str]) -> dict[str, int]:
    """Map each distinct token to a bit mask of its indices in `tokens`."""
    masks: dict[str, int] = {}
    for index, token in enumerate(tokens):
        masks[token] = masks.get(token, 0) | 1 << index
    return masks


def _compute_lcs_columns(
    reference_masks: dict[str, int], reference_length: int, summary_tokens: list[str]
) -> list[int]:
    """Return the longest-common-subsequence (LCS) table, as one bit vector per prefix of `summary_tokens`."""
    # Bit i of a column is clear if reference token i increases the LCS length by one.
    column = all_ones = (1 << reference_length) - 1
    columns = [column]
    for token in summary_tokens:
        if match_mask := column & reference_masks.get(token, 0):
            column = ((column + match_mask) | (column - match_mask)) & all_ones
        columns.append(column)
    return columns


def _find_union_lcs(reference_line: list[str], summary_lines: list[list[str]]) -> list[str]:
    """Return the tokens of `reference_line` that are in its LCS with any of `summary_lines`."""
    reference_masks = _build_position_masks(reference_line)
    matched_indices = set()
    for tokens in summary_lines:
        columns = _compute_lcs_columns(reference_masks, len(reference_line), tokens)
        row_index = len(reference_line)
        # Backtrack through the table, breaking ties as rouge-score does: up before left.
        for column_index in range(len(tokens), 0, -1):
            match_mask = reference_masks.get(tokens[column_index - 1], 0)
            row_index = ((match_mask | ~columns[column_index]) & ((1 << row_index) - 1)).bit_length()
            if not row_index:
                break
            if match_mask >> (row_index - 1) & 1:
                row_index -= 1
                matched_indices.add(row_index)
    return [reference_line[index] for index in matched_indices]
