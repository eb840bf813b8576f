"""Question data: questions about a document, each with the spans that answer it."""

import reprlib
from collections.abc import Mapping
from typing import NamedTuple

from nutgraf.errors import InputError, OptionError
from nutgraf.profiles.interests import validate_query

type Span = tuple[int, int]


class Question(NamedTuple):
    """A question about one document.

    Attributes:
        query: The question.
        evidence: The sorted, disjoint `(start, end)` offsets of the text that answers it. There are none if
            the document has no answer.
    """

    query: str
    evidence: tuple[Span, ...]


def parse_questions(fields: Mapping[str, object], text: str) -> tuple[Question, ...]:
    """Return the questions of a record whose document is `text`.

    Args:
        fields: The cells by lower-case column name: `questions`, a list of objects with the keys `query` and
            `evidence`, or those two columns for a single question.
        text: The document.

    Raises:
        InputError: If a cell has an invalid value, or evidence is not in `text`.
    """
    items = fields.get("questions", [fields])
    if not isinstance(items, list) or not items or not all(isinstance(item, Mapping) for item in items):
        raise InputError(
            f"column questions must be a list of objects with query and evidence, not {reprlib.repr(items)}"
        )
    return tuple([_parse_question(item, text) for item in items])


def _parse_question(item: Mapping[str, object], text: str) -> Question:
    """Return the `Question` for `item`, which has the keys `query` (or `question`) and `evidence`."""
    try:
        query = validate_query(item.get("query", item.get("question")))
    except OptionError as error:
        raise InputError(f"the row's {error}") from error
    if not any(map(str.isalnum, query)) or "evidence" not in item:
        raise InputError(f"a question needs a query with a word, and evidence, but is {reprlib.repr(item)}")
    evidence = item["evidence"] or []
    spans: list[Span] = []
    for start, end in sorted(
        _parse_span(value, text) for value in (evidence if isinstance(evidence, list) else [evidence])
    ):
        if spans and start < spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    return Question(query, tuple(spans))


def _parse_span(value: object, text: str) -> Span:
    """Return the offsets for `value`: a pair of offsets into `text`, or a quotation from it."""
    match value:
        case str() if (quotation := value.strip()) and (start := text.find(quotation)) >= 0:
            return start, start + len(quotation)
        case [int(start), int(end)] if 0 <= start < end <= len(text):
            return start, end
    raise InputError(
        f"evidence must be a quotation from the text or [start, end] within its {len(text):,} characters, "
        f"not {reprlib.repr(value)}"
    )
