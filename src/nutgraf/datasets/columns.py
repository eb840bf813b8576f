"""The mapping from a table's columns to a document, its reference summaries and the user's interests."""

import html
import math
import re
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice, product
from typing import Any

from nutgraf.datasets.questions import Question, parse_questions
from nutgraf.document import Document, merge
from nutgraf.errors import InputError, OptionError
from nutgraf.profiles.interests import is_request, parse_interests, validate_query
from nutgraf.utils.strings import decode_text, has_alphanumeric

# The column names are in order of precedence.
TEXT_COLUMNS = tuple("text article document documents body content story dialogue report transcript".split())
# A headline or a title may be the only summary, as in Signal Media.
_REFERENCE_COLUMNS = (
    "references reference summary summaries highlights target tldr abstract headline title"
).split()
# `source` often names a publisher and `abstract` the summary, so each is the text column only if
# the table also has this reference column.
_REQUIRED_REFERENCE_BY_TEXT_COLUMN = {"source": "target", "abstract": "tldr"}
# A list in one of these columns is the sentences of one summary. In other columns it is several summaries.
_SINGLE_REFERENCE_COLUMNS = ("summary", "highlights", "abstract")
_TITLE_COLUMNS = ("headline", "title")
_QUESTION_COLUMNS = ("questions", "evidence")
_MAX_LISTED_COLUMNS = 12
_MAX_LISTED_NAME_CHARS = 30
_HTML_BLOCK_TAG = re.compile(r"</?(?:p|br|div|li|h[1-6]|tr|blockquote)\b[^<>]*>\s*", re.IGNORECASE)
_HTML_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")


@dataclass(frozen=True, slots=True)
class Row:
    """One example for training or evaluation.

    Attributes:
        source: A text, a list of sentences, or several merged documents.
        references: The reference summaries: at least one, except in question data.
        interests: The user's interests, with their weights.
        query: The user's question, or an empty string.
        pair_id: Rows that share this value have the same document and different users.
        labels: For each sentence of `source`, whether it belongs to the extractive summary.
        questions: In question data, the questions about `source` with their evidence.
    """

    source: str | list[str] | Document
    references: list[str]
    interests: Mapping[str, float] = field(default_factory=dict)
    query: str = ""
    pair_id: str | None = None
    labels: list[bool] | None = None
    questions: tuple[Question, ...] = ()


@dataclass(frozen=True)
class Columns:
    """The columns to read. Names match regardless of case and surrounding whitespace.

    Attributes:
        text: The name of the document column, or None to search the conventional names.
        reference: The name of the reference summary column, or None to search the conventional names.
        accepts_questions: Whether a column of questions or of evidence may replace the reference summaries.
    """

    text: str | None = None
    reference: str | None = None
    accepts_questions: bool = False

    def find_columns(self, column_names: Iterable[str]) -> tuple[str, str] | None:
        """Return the text column and the reference column among `column_names`, or None if one is missing."""
        original_names = _index_column_names(column_names)
        if self.text:
            text_candidates = [_normalize_name(self.text)]
        else:
            text_candidates = [*TEXT_COLUMNS] + [
                text_name
                for text_name, reference_name in _REQUIRED_REFERENCE_BY_TEXT_COLUMN.items()
                if reference_name in original_names
            ]
        reference_candidates = [_normalize_name(self.reference)] if self.reference else _REFERENCE_COLUMNS
        if self.accepts_questions and not self.reference:  # Question data often has a title too.
            summary_names = [name for name in _REFERENCE_COLUMNS if name not in _TITLE_COLUMNS]
            reference_candidates = [*summary_names, *_QUESTION_COLUMNS, *_TITLE_COLUMNS]
        text_names = [name for name in text_candidates if name in original_names]
        for text_name, reference_name in product(text_names, reference_candidates):
            if reference_name in original_names and reference_name != text_name:
                return original_names[text_name], original_names[reference_name]
        return None

    def describe_missing_columns(self, column_names: Iterable[str]) -> str:
        """Return the error message for `column_names` that lack the text or the reference column."""
        return (
            f"the input needs columns such as {self.text or 'text'} and {self.reference or 'summary'}, "
            f"but has: {format_column_names(column_names) or 'none'}. "
            "Specify the columns with --text-column and --reference-column"
        )

    def parse_row(self, fields: Mapping[str, object]) -> Row:
        """Return the `Row` for `fields`, the cell values of one record by column name.

        Raises:
            InputError: If the text or the reference is missing or empty, or a cell has an invalid value.
        """
        if (columns := self.find_columns(fields)) is None:
            raise InputError(self.describe_missing_columns(fields))
        text_column, reference_column = columns
        text = _parse_text_cell(fields[text_column], text_column)
        normalized_fields = {_normalize_name(name): value for name, value in fields.items()}
        if not self.reference and _normalize_name(reference_column) in _QUESTION_COLUMNS:
            source = text if isinstance(text, str) else merge(text)
            string = source if isinstance(source, str) else source.text
            return Row(source, [], questions=parse_questions(normalized_fields, string))
        references = _parse_references(fields[reference_column], reference_column)
        if "media-type" in normalized_fields and isinstance(text, str):  # Signal Media contains some HTML.
            text, references = _strip_html(text), list(map(_strip_html, references))
        interests, query = parse_interests_and_query(
            normalized_fields.get("interests"), normalized_fields.get("query")
        )
        pair_cell = normalized_fields.get("pair")
        pair_id = None if pair_cell in (None, "") else str(pair_cell)
        if isinstance(text, list) and _normalize_name(text_column) == "documents":
            return Row(merge(text), references, interests, query, pair_id)
        labels = _parse_labels(normalized_fields.get("labels"), text)
        return Row(text, references, interests, query, pair_id, labels)


def find_column(column_names: Iterable[str], candidates: Iterable[str]) -> str | None:
    """Return the item of `column_names` that matches the earliest of `candidates`, ignoring case, or None."""
    original_names = _index_column_names(column_names)
    matches = (original_names[name] for name in map(_normalize_name, candidates) if name in original_names)
    return next(matches, None)


def format_column_names(column_names: Iterable[str]) -> str:
    """Return `column_names` as a truncated, comma-separated list for an error message."""
    return ", ".join([name[:_MAX_LISTED_NAME_CHARS] for name in islice(column_names, _MAX_LISTED_COLUMNS)])


def parse_interests_and_query(interests: object, query: object) -> tuple[dict[str, float], str]:
    """Parse the cells that personalize a row. None and NaN are empty cells.

    Args:
        interests: A string, a list or a mapping to weights. If it is a question and `query` is empty,
            it becomes the query, because some datasets store questions in this column.
        query: A string.

    Returns:
        The weight of each interest, and the query.

    Raises:
        InputError: If a cell has an invalid value.
    """
    interests, query = (
        None if isinstance(cell, float) and math.isnan(cell) else decode_binary(cell)
        for cell in (interests, query)
    )
    if isinstance(interests, list) and all(isinstance(item, tuple) for item in interests):
        interests = dict(interests)  # A Parquet map is a list of pairs.
    if isinstance(interests, dict):  # A Parquet struct has the keys of all rows, with null for absent ones.
        interests = {name: weight for name, weight in interests.items() if weight is not None}
    if isinstance(interests, str) and not query and is_request(interests):
        interests, query = None, interests
    try:
        return parse_interests(interests), validate_query(query)
    except OptionError as error:
        raise InputError(f"the row's {str(error).removeprefix('the ')}") from error


def decode_binary(value: object) -> Any:
    """Return `value` decoded if it is a Parquet binary cell or a list of them, and otherwise unchanged.

    Raises:
        InputError: If the bytes are not text.
    """
    if isinstance(value, list):
        return [decode_text(item) if isinstance(item, bytes) else item for item in value]
    return decode_text(value) if isinstance(value, bytes) else value


def _normalize_name(column_name: str) -> str:
    """Return `column_name` case-folded and without surrounding whitespace."""
    return column_name.strip().casefold()


def _index_column_names(column_names: Iterable[str]) -> dict[str, str]:
    """Map each normalized name to the first of `column_names` that has it."""
    return {_normalize_name(name): name for name in reversed(list(column_names))}


def _parse_text_cell(value: object, column_name: str) -> str | list[str]:
    """Return `value` as a string or a list of strings, or raise `InputError` if it has no words."""
    value = decode_binary(value)
    strings: list[Any] = value if isinstance(value, list) else ["" if value is None else value]
    if not all(isinstance(string, str) for string in strings):
        raise InputError(
            f"column {column_name} must be a string or a list of strings, not {reprlib.repr(value)}"
        )
    if not any(map(has_alphanumeric, strings)):
        raise InputError(f"column {column_name} is empty: add a value or remove the row")
    return strings if isinstance(value, list) else str(value)


def _parse_references(value: object, column_name: str) -> list[str]:
    """Return the non-empty reference summaries in the cell `value` of the column `column_name`."""
    references = _parse_text_cell(value, column_name)
    if isinstance(references, str):
        return [references]
    if _normalize_name(column_name) in _SINGLE_REFERENCE_COLUMNS:
        return ["\n".join(references)]
    return list(filter(has_alphanumeric, references))


def _parse_labels(value: object, text: str | list[str]) -> list[bool] | None:
    """Return the cell `value` as a label for each sentence of `text`, or None if it is not such a list."""
    # If `text` is not split into sentences, a `labels` column has another meaning, such as topic labels.
    if isinstance(text, str) or not isinstance(value, list):
        return None
    if len(value) != len(text) or any(label not in (0, 1, 2) for label in value):
        raise InputError(
            f"column labels must contain {len(text)} values of 0, 1 or 2, one for each sentence, "
            f"but contains {len(value)}: {reprlib.repr(value)}"
        )
    return [label == 1 for label in value]


def _strip_html(text: str) -> str:
    """Return `text` without HTML tags and entities, or unchanged if no word would remain."""
    plain_text = html.unescape(_HTML_TAG.sub("", _HTML_BLOCK_TAG.sub("\n\n", text))).strip()
    return plain_text if has_alphanumeric(plain_text) else text
