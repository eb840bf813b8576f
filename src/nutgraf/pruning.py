"""`prune_passages`: select the evidence for a query from retrieved passages, under one shared budget."""

import reprlib
import sys
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike

import numpy as np

from nutgraf.document import Document, merge
from nutgraf.errors import OptionError
from nutgraf.profiles.interests import validate_query
from nutgraf.selection.blocks import add_block_context
from nutgraf.selection.budget import Budget
from nutgraf.selection.scores import LEXICAL_MUTE, NOT_MUTED
from nutgraf.summarizer import Summarizer
from nutgraf.summary import Sentence, Summary
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.text.tokenizer import tokenize
from nutgraf.utils.validation import reject_unknown_options, validate_number


@reject_unknown_options
def prune_passages(
    passages: Iterable[str | Document],
    query: str | None = None,
    *,
    sentences: int | None = None,
    words: int | None = None,
    chars: int | None = None,
    ratio: float | None = None,
    tokens: int | None = None,
    count_tokens: Callable[[str], int] | None = None,
    tokenizer: str | PathLike[str] | None = None,
    min_score: float | None = None,
    model: str | PathLike[str] | None = None,
    encoder: str | PathLike[str] | None = None,
    language: str | None = None,
) -> list[Summary]:
    """Keep the sentences of `passages` that answer `query`.

    The passages are scored together, so one can supply the name that leads to the answer in another. Each
    budget applies to all results together. With neither a budget nor `min_score`, the length is that of a
    default summary.

    Args:
        passages: Texts or `Document` objects, in any order.
        query: The question. It is required.
        sentences: The number of sentences.
        words: The maximum number of words; in Chinese and Japanese, of characters.
        chars: The maximum number of characters, with a line break between any two sentences.
        ratio: The fraction of all sentences, above 0 and at most 1.
        tokens: The maximum number of tokens, as counted by `count_tokens` or `tokenizer`.
        count_tokens: Returns the number of tokens in a string.
        tokenizer: The name or path of a tokenizer, as in `summarize`.
        min_score: From 0 to 1. A sentence whose probability of being evidence is lower is dropped, unless it
            is the list, the code or the table header that a kept sentence needs.
        model: A directory written by `nutgraf train evidence`. The default is the pretrained model.
        encoder: A sentence-transformers model that rescores the best sentences, by name or directory.
        language: An ISO 639-1 code. By default it is detected.

    Returns:
        One summary for each passage, in order, with offsets and indices into that passage. A summary is empty
        if nothing of its passage is kept, or if it repeats an earlier passage. With `min_score`, all are
        empty only if nothing answers `query`: an answer that exceeds the budget is truncated.

    Raises:
        OptionError: If `passages` is empty or not a list of texts, `query` has no word, or an option is
            invalid.
        InputError: If the passages together exceed the size limit.
        ModelError: If `model`, `encoder` or `tokenizer` cannot be loaded.
        MissingExtraError: If an option needs an optional dependency that is not installed.
    """
    query = validate_question(query)
    document, part_starts = _merge_passages(passages)
    if min_score is not None:
        validate_number("min_score", min_score, 0, 1)
        if sentences is None and words is None and chars is None and ratio is None and tokens is None:
            chars = sys.maxsize
    summarizer = Summarizer(
        sentences=sentences,
        words=words,
        chars=chars,
        ratio=ratio,
        tokens=tokens,
        count_tokens=count_tokens,
        tokenizer=tokenizer,
        query=query,
        method="evidence",
        model=model,
        encoder=encoder,
        language=language,
    )
    text = summarizer.analyze_source(document)
    selected = _select_evidence(summarizer, document, text, min_score) if len(text) else []

    first_indices = text.starts.searchsorted(part_starts).tolist()
    groups: list[list[Sentence]] = [[] for _ in part_starts]
    for sentence in selected:
        part_index = bisect_right(part_starts, sentence.start) - 1
        groups[part_index].append(
            _shift_sentence(sentence, part_starts[part_index], first_indices[part_index])
        )
    return [Summary(tuple(group)) for group in groups]


def validate_question(query: object) -> str:
    """Return `query`.

    Raises:
        OptionError: If `query` is not a string with a word, or exceeds the length limit.
    """
    if not isinstance(query, str) or not len(tokenize(validate_query(query))):
        raise OptionError(f"query must be a question with at least one word, not {reprlib.repr(query)}")
    return query


def _merge_passages(passages: object) -> tuple[Document, list[int]]:
    """Return `passages` as one document, and the offset of each. They must be one or more texts."""
    if isinstance(passages, str | bytes | Mapping) or not isinstance(passages, Iterable):
        raise OptionError(
            f"passages must be a list of texts, not a {type(passages).__name__}: for one text, call summarize"
        )
    if not (items := list(passages)):
        raise OptionError("passages is empty: pass at least one text")
    for index, item in enumerate(items):
        if not isinstance(item, str | Document):
            raise OptionError(f"passages[{index}] must be a str or a Document, not {type(item).__name__}")
    if len(items) == 1 and isinstance(items[0], Document):  # It keeps its analysis for the next question.
        return items[0], [0]
    # Copies of a passage would share its probability, so only the first one is read.
    texts = [item if isinstance(item, str) else item.text for item in items]
    first_indices = {text: index for index, text in reversed(list(enumerate(texts)))}
    document = merge(
        [item if first_indices[texts[index]] == index else "" for index, item in enumerate(items)]
    )
    return document, [part.start for part in document.parts]


def _select_evidence(
    summarizer: Summarizer, document: Document, text: TokenizedDocument, min_score: float | None
) -> Sequence[Sentence]:
    """Return the sentences to keep of `text`, the analysis of `document`. It has at least one sentence."""
    scores, signals, match = summarizer.score_document(text)
    selected = summarizer.select_summary(document, text, scores, signals, match).sentences
    if min_score is None:
        return selected
    if (kept := _drop_low_scores(text, selected, min_score)) or scores.salience.max() < min_score:
        return kept
    # No answer fits the budget. With all other sentences muted, the best one is truncated.
    signals = signals._replace(mute_levels=np.where(scores.salience < min_score, LEXICAL_MUTE, NOT_MUTED))
    selected = summarizer.select_summary(document, text, scores, signals, match).sentences
    return _drop_low_scores(text, selected, min_score)


def _drop_low_scores(
    text: TokenizedDocument, selected: Sequence[Sentence], min_score: float
) -> list[Sentence]:
    """Return the `selected` sentences of `text` that reach `min_score`, and their context."""
    indices = [sentence.index for sentence in selected if sentence.score >= min_score]
    if text.blocks:
        indices = add_block_context(text, indices, np.zeros(len(text)), Budget(), None)
    kept_indices = set(indices)
    return [sentence for sentence in selected if sentence.index in kept_indices]


def _shift_sentence(sentence: Sentence, offset: int, first_index: int) -> Sentence:
    """Return `sentence` relative to its passage, which starts at `offset` with the sentence `first_index`."""
    reasons = [
        replace(reason, spans=tuple([(start - offset, end - offset) for start, end in reason.spans]))
        for reason in sentence.reasons
    ]
    return replace(
        sentence,
        index=sentence.index - first_index,
        start=sentence.start - offset,
        end=sentence.end - offset,
        reasons=tuple(reasons),
    )
