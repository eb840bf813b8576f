"""Readers for training and evaluation data: tables, parallel files, CNN/Daily Mail stories and embeddings."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nutgraf.datasets.columns import Columns, Row
from nutgraf.datasets.formats import FORMATS_BY_SUFFIX, get_format_from_name, read_lines
from nutgraf.datasets.partitions import find_parquet_files
from nutgraf.datasets.records import DataFileError, convert_arrow_scalar
from nutgraf.datasets.tables import open_table
from nutgraf.errors import InputError
from nutgraf.utils.arrays import Floats
from nutgraf.utils.strings import has_alphanumeric

_MAX_COMPONENT_MAGNITUDE = 1e9
_HIGHLIGHT_MARKER = re.compile(r"^[^\S\n]*@highlight[^\S\n]*$", re.MULTILINE | re.IGNORECASE)
_URL = re.compile(r"(?:https?://|www\.)\S+")
_LABELED_SENTENCE = re.compile(r"(?:(?P<sentence>.*)\s)?(?P<label>[012])")
_ENTITY_MARKER = re.compile(r"@entity\d+")
_ENTITY_DEFINITION = re.compile(r"(?P<marker>@entity\d+):(?P<name>.*)")


def read_rows(paths: Iterable[Path], columns: Columns, encoding: str | None = None) -> Iterator[Row]:
    """Yield the rows of one or more corpora, in order.

    Args:
        paths: Each path is a data file, a directory of data files, or parallel text files joined by commas,
            as in `inputs.txt,references.txt`.
        columns: The columns to read from tables.
        encoding: The encoding of all text files, or None to detect that of each.

    Raises:
        InputError: If a path has no rows, or a file or a row is invalid.
        MissingExtraError: If a file is Parquet and `pyarrow` is not installed.
        OSError: If a file cannot be opened to detect its format.
    """
    for path in paths:
        rows = _read_corpus(path, columns, encoding)
        if (first_row := next(rows, None)) is None:
            raise DataFileError(path, "the input has no rows")
        yield first_row
        yield from rows


def read_vectors(path: Path, language: str, is_included: Callable[[str], bool]) -> tuple[list[str], Floats]:
    """Read the embeddings of selected words.

    Args:
        path: A word2vec, GloVe or ConceptNet Numberbatch text file, which may be compressed.
        language: A language code. The prefix `/c/<language>/` is removed from ConceptNet's terms.
        is_included: Returns whether to keep a word.

    Returns:
        The included words in file order, and their vectors, shape (n_words, embedding_dim).

    Raises:
        DataFileError: If the file is unreadable, has no embeddings or has a malformed line.
    """
    words, vectors = [], []
    embedding_dim = 0  # Set by the first vector, which is parsed even if its word is not included.
    for line_number, line in enumerate(read_lines(path, max_bytes=None), 1):
        if not (parts := line.split(maxsplit=1)):
            continue
        term, vector_text = parts[0], "".join(parts[1:])
        if not embedding_dim and term.isdecimal() and vector_text.strip().isdecimal():
            continue  # word2vec's header has the row count and the column count.
        word = term.removeprefix(f"/c/{language}/")
        if embedding_dim and not is_included(word):
            continue
        components = vector_text.split()
        if len(components) > embedding_dim > 0 and _parse_vector(components[:1]) is None:
            continue  # GloVe has a few terms that contain spaces.
        vector = _parse_vector(components)
        if vector is None or (embedding_dim and len(vector) != embedding_dim):
            expected = f"{embedding_dim} numbers" if embedding_dim else "a vector"
            cause = f"the line is not a word and {expected}: pass a word2vec or GloVe text file"
            raise DataFileError(path, cause, line_number)
        embedding_dim = len(vector)
        if is_included(word):
            words.append(word)
            vectors.append(vector)
    if not embedding_dim:
        raise DataFileError(path, "the file has no embeddings")
    return words, np.array(vectors, np.float32).reshape(-1, embedding_dim)


class _NumberedLine(NamedTuple):
    """A stripped line, with its 1-based number in the file."""

    line_number: int
    text: str


def _read_corpus(path: Path, columns: Columns, encoding: str | None) -> Iterator[Row]:
    """Return the rows of `path`: a file, a directory, or parallel files joined by commas."""
    if "," in str(path) and not path.exists(follow_symlinks=False):
        input_path, *reference_paths = (Path(name).expanduser() for name in str(path).split(","))
        if input_path.is_file():
            return _read_parallel_files(input_path, reference_paths, encoding)
    file_paths = _list_data_files(path) if path.is_dir() else [path]
    return chain.from_iterable(_read_data_file(file_path, columns, encoding) for file_path in file_paths)


def _list_data_files(directory: Path) -> list[Path]:
    """Return the part files of a Parquet dataset, or else the visible data files under `directory`."""
    file_paths = find_parquet_files(directory) or sorted(
        path
        for path in directory.rglob("*")
        if path.is_file()
        and get_format_from_name(path)
        and not any(part.startswith(".") for part in path.relative_to(directory).parts)
    )
    if not file_paths:
        cause = f"the directory has no data files (suffixes: {', '.join(FORMATS_BY_SUFFIX)})"
        raise DataFileError(directory, cause)
    return file_paths


def _read_data_file(path: Path, columns: Columns, encoding: str | None) -> Iterator[Row]:
    """Return the rows of the story or table file at `path`."""
    match get_format_from_name(path):
        case "story":
            return _read_story(path, encoding)
        case "labeled_story":
            return _read_labeled_story(path, encoding)
        case _:
            return _read_table(path, columns, encoding)


def _read_table(path: Path, columns: Columns, encoding: str | None) -> Iterator[Row]:
    """Yield the rows of the table at `path`, and raise `DataFileError` at the first invalid one."""
    table = open_table(path, columns.find_columns, encoding=encoding)
    column_names = table.column_names or []
    if table.format == "csv" and not columns.find_columns(column_names):
        advice = "" if get_format_from_name(path) else ", or pass parallel files as INPUT,REFERENCE"
        raise DataFileError(path, columns.describe_missing_columns(column_names) + advice)
    for record in table.records:
        if record.error:
            raise DataFileError(path, record.error, record.row_number, table.position_unit)
        try:
            fields = {name: convert_arrow_scalar(value) for name, value in record.fields.items()}
            yield columns.parse_row(fields)
        except InputError as error:
            raise DataFileError(path, error, record.row_number, table.position_unit) from error


def _read_parallel_files(
    input_path: Path, reference_paths: list[Path], encoding: str | None
) -> Iterator[Row]:
    """Yield a row for each line of `input_path` and that line of `reference_paths`, as in Gigaword or DUC."""
    paths = [input_path, *reference_paths]
    line_iterators = [read_lines(path, encoding=encoding) for path in paths]
    for line_number, lines in enumerate(zip_longest(*line_iterators), 1):
        text, *references = [(line or "").strip() for line in lines]
        if not (text or any(references)):
            continue
        if None in lines:
            cause = f"the file has no line {line_number}: parallel files must have the same number of lines"
            raise DataFileError(paths[lines.index(None)], cause)
        references = list(filter(has_alphanumeric, references))
        if not (has_alphanumeric(text) and references):
            cause = "the line is empty: add text, or remove that line from each file"
            raise DataFileError(
                reference_paths[0] if has_alphanumeric(text) else input_path, cause, line_number
            )
        yield Row(text, references)


def _read_story(path: Path, encoding: str | None) -> Iterator[Row]:
    """Yield the row of the `.story` file at `path` (Hermann et al.): an article, then its highlights."""
    text, *highlights = _HIGHLIGHT_MARKER.split(
        "\n".join(line.rstrip() for line in read_lines(path, encoding=encoding))
    )
    reference = "\n".join(
        " ".join(highlight.split()) for highlight in highlights if has_alphanumeric(highlight)
    )
    if not reference:
        raise DataFileError(
            path, "the story has no highlights: precede each highlight with the line @highlight"
        )
    if has_alphanumeric(text):  # About a hundred stories in the published corpus have only highlights.
        yield Row(text.strip(), [reference])


def _read_labeled_story(path: Path, encoding: str | None) -> Iterator[Row]:
    """Yield the row of the `.summary` file at `path` (Cheng and Lapata), with entity names restored."""
    blocks, entity_names = _split_labeled_story(path, encoding)
    if len(blocks) < 2:
        cause = "the story needs a URL, labeled sentences and highlights, separated by blank lines"
        raise DataFileError(path, cause)
    *sentence_blocks, highlight_block = blocks
    sentences, labels = [], []
    for line in chain.from_iterable(sentence_blocks):
        if not (match := _LABELED_SENTENCE.fullmatch(line.text)):
            cause = "the sentence has no label: end the line with a tab and 0, 1 or 2"
            raise DataFileError(path, cause, line.line_number)
        sentences.append(_restore_entities(match["sentence"] or "", entity_names))
        labels.append(match["label"] == "1")  # The label 2, "might be extracted", counts as negative.
    reference = "\n".join(_restore_entities(line.text, entity_names) for line in highlight_block)
    if any(map(has_alphanumeric, sentences)):
        yield Row(sentences, [reference], labels=labels)


def _split_labeled_story(
    path: Path, encoding: str | None
) -> tuple[list[list[_NumberedLine]], dict[str, str]]:
    """Return the blocks of lines after the URL in the file at `path`, and the entity names by marker."""
    lines, entity_names = [], {}
    for line_number, text in enumerate(map(str.strip, read_lines(path, encoding=encoding)), 1):
        if definition := _ENTITY_DEFINITION.fullmatch(text):
            entity_names[definition["marker"]] = definition["name"]
        else:
            lines.append(_NumberedLine(line_number, text))
    blocks = [list(block) for has_text, block in groupby(lines, lambda line: bool(line.text)) if has_text]
    starts_with_url = (
        blocks and len(blocks[0]) == 1 and (len(blocks) > 2 or _URL.fullmatch(blocks[0][0].text))
    )
    return blocks[1:] if starts_with_url else blocks, entity_names


def _restore_entities(text: str, entity_names: dict[str, str]) -> str:
    """Return `text` with each marker such as `@entity1` replaced by its value in `entity_names`."""
    return _ENTITY_MARKER.sub(lambda match: entity_names.get(match[0], match[0]).strip(), text.strip())


def _parse_vector(components: list[str]) -> Floats | None:
    """Return `components` as a vector, or None unless they are one or more numbers within the valid range."""
    try:
        vector = np.array(components, np.float64)
    except ValueError:
        return None
    return vector if components and (np.abs(vector) < _MAX_COMPONENT_MAGNITUDE).all() else None
