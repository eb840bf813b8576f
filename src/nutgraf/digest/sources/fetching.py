"""Fetch the items of sources, and of the feeds that they list, through the cache."""

import contextlib
import functools
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from nutgraf import limits
from nutgraf.digest.sources import cache
from nutgraf.digest.sources.cache import UrlStatus
from nutgraf.digest.sources.downloader import Downloader
from nutgraf.digest.sources.listing import FEED_SUFFIXES, Listing, Source, read_listing
from nutgraf.digest.story import Item, Problem
from nutgraf.errors import InputError
from nutgraf.readers.http import GoneError
from nutgraf.readers.reader import DOCUMENT_SUFFIXES, list_files, load_content
from nutgraf.readers.urls import is_url
from nutgraf.storage.stories import open_story_store

_MAX_SOURCE_DEPTH = 3  # an OPML file, a home page, its feed
_GONE_MESSAGE = (
    "the server answered 410 Gone, so the source is no longer requested: remove it, or add it again to retry"
)


@dataclass
class FetchResult:
    """The result of `fetch_sources`.

    Attributes:
        items: The items of all sources.
        sources: The feeds and documents that supplied `items`, by key.
        problems: The sources that could not be read.
        success_count: The count of `sources` whose last read succeeded.
        pending_count: The count of sources that have never been read.
    """

    items: list[Item] = field(default_factory=list)
    sources: dict[str, Source] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    success_count: int = 0
    pending_count: int = 0


class _ReadResult(NamedTuple):
    """The result of reading one source."""

    listing: Listing | None  # None if the source has not changed
    validators: dict[str, str]  # These detect a change on the next read.
    redirect_url: str | None = None  # the target of permanent redirects


def fetch_sources(sources: Sequence[Source], downloader: Downloader | None) -> FetchResult:
    """Read sources and the feeds that they list. An error in one source does not stop the others.

    Args:
        sources: The sources to read.
        downloader: Refreshes the cache. If None, the cached content is returned without any download.

    Returns:
        The items, and the errors of the sources that could not be read.

    Raises:
        InputError: If the source count exceeds `limits.MAX_FEEDS`.
        DigestError: If the story store cannot be used.
    """
    result = FetchResult()
    visited_keys: set[str] = set()
    name_counts: Counter[str] = Counter()
    frontier = [child for source in sources for child in _expand_directory(source, result.problems)]
    for _ in range(_MAX_SOURCE_DEPTH):
        frontier = list(
            {source.key: source for source in frontier if source.key not in visited_keys}.values()
        )
        visited_keys.update(source.key for source in frontier)
        if len(visited_keys) > limits.MAX_FEEDS:
            raise InputError(
                f"{len(visited_keys):,} sources exceed the limit of {limits.MAX_FEEDS:,} feeds and files"
            )
        name_counts.update(source.name for source in frontier)
        if downloader:
            _refresh_cache(frontier, downloader)
        frontier = [child for source in frontier for child in _collect_items(source, result, name_counts)]
    message = f"feed lists are nested more than {_MAX_SOURCE_DEPTH} levels deep"
    result.problems += [Problem(source.name, message) for source in frontier]
    return result


def _expand_directory(source: Source, problems: list[Problem]) -> list[Source]:
    """Return the files of a trusted directory, or else `source` alone. Append any errors to `problems`."""
    # Unlike `Path.is_dir`, `isdir` never raises.
    if not source.is_trusted or is_url(source.location) or not os.path.isdir(source.location):  # noqa: PTH112
        return [source]
    suffixes = (*DOCUMENT_SUFFIXES, *FEED_SUFFIXES)
    paths, skipped_paths = list_files(
        source.location, suffixes, lambda message: problems.append(Problem(source.name, message))
    )
    if skipped_paths and not paths:
        problems.append(Problem(source.name, "the directory has no documents or feeds"))
    return [Source(str(path), is_trusted=True) for path in paths]


def _refresh_cache(sources: Sequence[Source], downloader: Downloader) -> None:
    """Read `sources` concurrently, and store them as they arrive, so that a slow one delays no other."""
    read_source = functools.partial(_read_source, downloader)
    downloader.run_jobs(read_source, sources, lambda source: source.location, _save_read_results)


def _save_read_results(results: list[tuple[Source, _ReadResult | InputError]]) -> None:
    """Store the content or the error of each source in `results`, in one transaction."""
    with open_story_store().begin_write():
        for source, result in results:
            if isinstance(result, GoneError):
                cache.save_read_status(source.key, _GONE_MESSAGE)
                cache.save_url_status(source.key, cache.load_url_status(source.key)._replace(is_gone=True))
            elif isinstance(result, InputError):
                cache.save_read_status(source.key, str(result))
            else:
                if result.listing is None:
                    cache.save_read_status(source.key, None)
                else:
                    cache.save_listing(source.key, result.listing, result.validators)
                cache.save_url_status(source.key, UrlStatus(result.redirect_url))
        cache.delete_expired_rows()


def _read_source(downloader: Downloader, source: Source) -> _ReadResult:
    """Read `source` from its file, from its stored redirect target or from its URL."""
    record = cache.load_record(source.key)
    validators = record.validators if record and (record.is_feed or not source.requires_feed) else {}
    if source.is_trusted and not is_url(source.location):
        return _read_file(source, validators)
    status = cache.load_url_status(source.key)
    if status.is_gone:
        raise GoneError(_GONE_MESSAGE)
    if status.redirect_url is None:
        return _read_url(downloader, source, source.location, validators)
    try:
        result = _read_url(downloader, source, status.redirect_url, validators)
    except GoneError:
        raise
    except InputError:
        # The redirect may have been a mistake, or its target may have expired.
        with contextlib.suppress(InputError):
            return _read_url(downloader, source, source.location, validators)
        raise
    return result._replace(redirect_url=result.redirect_url or status.redirect_url)


def _read_url(downloader: Downloader, source: Source, url: str, validators: dict[str, str]) -> _ReadResult:
    """Request `url` conditionally on `validators`. The trusted netlocs come from `source`, not from `url`."""
    response = downloader.download_url(url, source.trusted_netlocs, validators)
    if response.is_unchanged:
        return _ReadResult(None, validators, response.permanent_url)
    listing = read_listing(
        response.content, source.item_namespace, response.url, requires_feed=source.requires_feed
    )
    return _ReadResult(listing, response.conditional_headers, response.permanent_url)


def _read_file(source: Source, cached_validators: dict[str, str]) -> _ReadResult:
    """Read the file of `source`, unless its timestamps and size equal those in `cached_validators`."""
    try:
        file_stat = Path(source.location).stat()
    except OSError as error:
        raise InputError(f"the file cannot be opened ({error.strerror})") from error
    validators = {"changed": f"{file_stat.st_ctime_ns} {file_stat.st_mtime_ns} {file_stat.st_size}"}
    if validators == cached_validators:
        return _ReadResult(None, validators)
    listing = read_listing(load_content(source.location), source.item_namespace)
    if not listing.is_feed:
        listing = listing._replace(
            items=[replace(item, published=file_stat.st_mtime) for item in listing.items]
        )
    return _ReadResult(listing, validators)


def _collect_items(source: Source, result: FetchResult, name_counts: Counter[str]) -> list[Source]:
    """Add the cached items and error of `source` to `result`, and return the feeds that `source` lists."""
    record = cache.load_record(source.key)
    if error_message := record.error_message if record else "the source has not been read yet":
        # URLs that differ only in a secret have the same name.
        name = f"{source.name} [{source.id}]" if name_counts[source.name] > 1 else source.name
        result.problems.append(Problem(name, error_message))
    if record is None:
        result.pending_count += 1
        return []
    if not record.links:
        # After an error, the cached items are still new to a user who has not seen them.
        result.sources[source.key] = source
        result.success_count += not error_message
        items = cache.load_items(source.key, source.title or record.title or source.short_name)
        result.items += items if record.is_feed else [replace(item, source_key="") for item in items]
    return [source.create_child(url, title) for url, title in record.links]
