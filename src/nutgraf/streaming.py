"""Lazy summaries of many documents, computed in small batches."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from os import PathLike
from typing import TYPE_CHECKING, Any

from nutgraf.document import Document
from nutgraf.errors import NutgrafError, OptionError
from nutgraf.summarizer import Summarizer, SummaryOptions
from nutgraf.summary import Summary
from nutgraf.text.analysis import Source
from nutgraf.utils.validation import is_pair_with_mapping, reject_unknown_options, validate_option_names

if TYPE_CHECKING:
    from nutgraf.profiles.interests import InterestsLike
    from nutgraf.profiles.profile import Profile

_MAX_BATCH_SIZE = 32
_MAX_BATCH_CHARS = 200_000

type SummaryRequest = tuple[Summarizer, Source]


@reject_unknown_options
def summarize_many(
    sources: Iterable[Source | tuple[Source, SummaryOptions]],
    *,
    sentences: int | None = None,
    words: int | None = None,
    chars: int | None = None,
    ratio: float | None = None,
    tokens: int | None = None,
    count_tokens: Callable[[str], int] | None = None,
    tokenizer: str | PathLike[str] | None = None,
    interests: InterestsLike | None = None,
    mute: InterestsLike | None = None,
    query: str | None = None,
    profile: Profile | str | None = None,
    focus: float | None = None,
    method: str | None = None,
    model: str | PathLike[str] | None = None,
    encoder: str | PathLike[str] | None = None,
    language: str | None = None,
) -> Iterator[Summary]:
    """Summarize many documents lazily and in order. It reads up to 32 ahead, and is faster than a loop.

    Args:
        sources: The documents. An item may be a pair `(source, options)`, whose options override the rest.
        sentences: The number of sentences.
        words: The maximum number of words.
        chars: The maximum number of characters.
        ratio: The fraction of each document's sentences.
        tokens: The maximum number of tokens.
        count_tokens: Returns the number of tokens in a string.
        tokenizer: The name or path of a tokenizer, instead of `count_tokens`.
        interests: Words and phrases to favor.
        mute: Words and phrases to avoid.
        query: A question or a request.
        profile: A `Profile`, or the name of a saved one.
        focus: The weight of the interests, from 0 to 1.
        method: The method's name.
        model: A model directory.
        encoder: The name or directory of a sentence-transformers model.
        language: An ISO 639-1 code.

    Returns:
        An iterator of what `summarize` returns for each item.

    Raises:
        NutgrafError: As `summarize` does. An invalid shared option raises at once, and an invalid item when
            the iterator reaches it.
    """
    if isinstance(sources, str | bytes | Mapping) or not isinstance(sources, Iterable):
        raise OptionError(
            f"sources must be a list or an iterator of texts, not a {type(sources).__name__}: "
            "for one text, call summarize"
        )
    shared_options = SummaryOptions(
        sentences=sentences,
        words=words,
        chars=chars,
        ratio=ratio,
        tokens=tokens,
        count_tokens=count_tokens,
        tokenizer=tokenizer,
        interests=interests,
        mute=mute,
        query=query,
        profile=profile,
        focus=focus,
        method=method,
        model=model,
        encoder=encoder,
        language=language,
    )
    shared_summarizer = Summarizer(**shared_options)

    def parse_item(item: Any) -> SummaryRequest | NutgrafError:
        if not is_pair_with_mapping(item):
            return shared_summarizer, item
        source, item_options = item
        try:
            validate_option_names(item_options, shared_options)
            return Summarizer(**{**shared_options, **item_options}), source
        except NutgrafError as error:  # It is raised in its turn, and later items are still summarized.
            return error

    return map(_raise_if_error, summarize_in_batches(map(parse_item, sources)))


def summarize_in_batches(
    requests: Iterable[SummaryRequest | NutgrafError],
) -> Iterator[Summary | NutgrafError]:
    """Lazily summarize each source of `requests` with its summarizer.

    Returns:
        For each request its summary, or the error that it raised. An error in `requests` is passed on.
    """
    return chain.from_iterable(map(_summarize_batch, _split_into_batches(requests)))


def _summarize_batch(batch: list[SummaryRequest | NutgrafError]) -> list[Summary | NutgrafError]:
    """Run each stage for all of `batch` in a row, so that its code stays in the CPU cache."""
    try:
        requests = list(map(_raise_if_error, batch))
        texts = [summarizer.analyze_source(source) for summarizer, source in requests]
        scored = [
            summarizer.score_document(text) if len(text) else None
            for (summarizer, _), text in zip(requests, texts, strict=True)
        ]
        return [
            summarizer.select_summary(source, text, *scoring) if scoring else Summary(())
            for (summarizer, source), text, scoring in zip(requests, texts, scored, strict=True)
        ]
    except NutgrafError as error:
        if len(batch) == 1:
            return [error]
    return [result for request in batch for result in _summarize_batch([request])]


def _split_into_batches(
    requests: Iterable[SummaryRequest | NutgrafError],
) -> Iterator[list[SummaryRequest | NutgrafError]]:
    """Yield lists of `requests`. The first are small, so that a slow iterator gets results early."""
    batch: list[SummaryRequest | NutgrafError] = []
    char_count = 0
    try:
        for request_count, request in enumerate(requests, 1):
            batch.append(request)
            char_count += 0 if isinstance(request, NutgrafError) else _count_characters(request[1])
            if len(batch) >= min(_MAX_BATCH_SIZE, request_count // 2) or char_count >= _MAX_BATCH_CHARS:
                yield batch
                batch, char_count = [], 0
    except Exception:
        yield batch  # The items before a failure are still summarized.
        raise
    yield batch


def _count_characters(source: object) -> int:
    """Return the length of the text of `source`, or `_MAX_BATCH_CHARS` if that is not known at once."""
    text = source.text if isinstance(source, Document) else source
    return len(text) if isinstance(text, str) else _MAX_BATCH_CHARS


def _raise_if_error[T](result: T | NutgrafError) -> T:
    """Return `result`, or raise it."""
    if isinstance(result, NutgrafError):
        raise result
    return result
