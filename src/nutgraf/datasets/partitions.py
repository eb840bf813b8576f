"""Tables that are stored as several files, such as the directories that Spark, Dask and Hive write."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from nutgraf.datasets.formats import TABLE_FORMATS_BY_SUFFIX, get_format_suffix, is_parquet
from nutgraf.datasets.records import DataFileError
from nutgraf.readers.reader import DOCUMENT_SUFFIXES
from nutgraf.storage.files import MARKER_FILES

_TABLE_FORMATS_BY_LOG_DIRECTORY = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
_NULL_PARTITION_VALUE = "__HIVE_DEFAULT_PARTITION__"
_CANONICAL_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")

type PartitionColumns = Mapping[str, Sequence[str | int | None]]


def list_data_files(directory: Path, on_error: Callable[[OSError], object] | None = None) -> list[Path]:
    """List the files under `directory` in natural order, except hidden files and markers such as `_SUCCESS`.

    Args:
        directory: The directory to search recursively.
        on_error: Called for each subdirectory that cannot be listed.
    """
    file_paths: list[Path] = []
    for parent, directory_names, file_names in directory.walk(on_error=on_error):
        directory_names[:] = filter(_is_data_name, directory_names)
        file_paths += [parent / name for name in filter(_is_data_name, file_names)]
    return sorted(file_paths, key=_get_natural_sort_key)


def find_parquet_files(directory: Path) -> list[Path]:
    """List the data files of a Parquet dataset.

    Args:
        directory: A dataset if it contains only Parquet files, or contains some and has a marker file
            or the suffix `.parquet`.

    Returns:
        The files in natural order, or an empty list if `directory` is not a Parquet dataset.

    Raises:
        DataFileError: If a subdirectory is unreadable, or a transaction log defines which files are current.
    """
    errors: list[OSError] = []
    file_paths = list_data_files(directory, errors.append)
    if directory.suffix.lower() == ".parquet" or any((directory / name).exists() for name in MARKER_FILES):
        file_paths = [path for path in file_paths if not path.suffix or _is_parquet_file(path)]
        is_dataset = any(map(_is_parquet_file, file_paths))
    else:
        is_dataset = bool(file_paths) and all(map(_is_parquet_file, file_paths))
    if not is_dataset:
        return []
    _validate_dataset(directory, errors)
    return file_paths


def find_table_files(
    directory: Path, on_warning: Callable[[str], object], *, ignore_documents: bool = False
) -> list[Path]:
    """List the tables in a directory, by their suffixes.

    Args:
        directory: The directory to search recursively.
        on_warning: Called once with a message if files are skipped.
        ignore_documents: Whether to list the tables even if `directory` also contains documents.

    Returns:
        The files in natural order, or an empty list if `directory` has documents or no tables.

    Raises:
        DataFileError: If a subdirectory is unreadable, or a transaction log defines which files are current.
    """
    errors: list[OSError] = []
    file_paths = list_data_files(directory, errors.append)
    if not ignore_documents and any(path.suffix.lower() in DOCUMENT_SUFFIXES for path in file_paths):
        return []
    # Spark names its JSONL files `.json`. Beside other tables, such a file is metadata.
    table_paths = _select_by_suffix(file_paths, TABLE_FORMATS_BY_SUFFIX) or _select_by_suffix(
        file_paths, [".json"]
    )
    if table_paths:
        _validate_dataset(directory, errors)
        if skipped_paths := sorted(set(file_paths).difference(table_paths)):
            file_count = f"{len(skipped_paths):,} of {len(file_paths):,} files"
            on_warning(f"{directory}: skipped {file_count} as not tables, such as {skipped_paths[0].name}")
    return table_paths


def parse_partition_columns(relative_paths: Sequence[Path]) -> PartitionColumns:
    """Parse the partition columns of a dataset from its `key=value` directory names.

    Args:
        relative_paths: The data files, relative to the root directory of the dataset.

    Returns:
        For each key, one value per file. The values are integers only if that changes none of them,
        so `zip=01234` stays a string.
    """
    columns: dict[str, list[str | None]] = {}
    for file_index, file_path in enumerate(relative_paths):
        for segment in file_path.parent.parts:
            key, separator, value = segment.partition("=")
            if separator:
                if (name := unquote(key)) not in columns:
                    columns[name] = [None] * len(relative_paths)
                columns[name][file_index] = None if value == _NULL_PARTITION_VALUE else unquote(value)
    return {name: _convert_integer_column(values) for name, values in columns.items()}


def _select_by_suffix(file_paths: list[Path], suffixes: Iterable[str]) -> list[Path]:
    """Return the `file_paths` that have one of `suffixes`, which a compression suffix may follow."""
    return [path for path in file_paths if get_format_suffix(path) in suffixes]


def _validate_dataset(directory: Path, listing_errors: list[OSError]) -> None:
    """Raise `DataFileError` if the listed files of `directory` are not exactly its current rows."""
    if listing_errors:
        cause = f"the directory cannot be opened ({listing_errors[0].strerror})"
        raise DataFileError(Path(listing_errors[0].filename), cause)
    for log_directory, table_format in _TABLE_FORMATS_BY_LOG_DIRECTORY.items():
        if (directory / log_directory).is_dir():
            cause = f"the files of a {table_format} table include deleted rows: export the table as Parquet"
            raise DataFileError(directory, cause)


def _convert_integer_column(values: list[str | None]) -> Sequence[str | int | None]:
    """Return `values` as integers if all are canonical integers or None, and otherwise unchanged."""
    if all(value is None or _CANONICAL_INTEGER.fullmatch(value) for value in values):
        return [None if value is None else int(value) for value in values]
    return values


def _is_data_name(name: str) -> bool:
    """Return whether `name` is data or a partition such as `_id=1`, not a checksum, marker or temp file."""
    return not name.startswith(".") and (not name.startswith("_") or "=" in name)


def _is_parquet_file(path: Path) -> bool:
    """Return whether `path` is a Parquet file. An unreadable file is classified by its suffix."""
    try:
        return path.suffix.lower() == ".parquet" or is_parquet(path)
    except OSError:
        return False


def _get_natural_sort_key(path: Path) -> list[str | int]:
    """Return a key for `path` that sorts `part.2` before `part.10`: Dask does not zero-pad the index."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", str(path)))]
