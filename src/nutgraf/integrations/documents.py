"""The documents that the MCP server may read, and its cache of parsed ones."""

import hashlib
import os
import stat
import threading
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from nutgraf import limits
from nutgraf.document import Document
from nutgraf.errors import InputError, OptionError
from nutgraf.readers.formats import Content
from nutgraf.readers.http import fetch_url
from nutgraf.readers.reader import load_content, parse_content
from nutgraf.readers.urls import is_url, redact_url

_MAX_CACHED_DOCUMENTS = 32
_MAX_CACHED_CHARACTERS = 10_000_000  # The last document is kept regardless of its length.
_NON_BLOCKING_FLAG = getattr(os, "O_NONBLOCK", 0)  # Opening a named pipe would wait for a writer.


class _CacheEntry(NamedTuple):
    """A `document`, the `fingerprint` of its content, and for a URL the headers that revalidate it."""

    document: Document
    fingerprint: object
    conditional_headers: dict[str, str]


class DocumentStore:
    """Reads documents within the access rules, and parses each version of one once. It is thread-safe.

    A cached document is reused only if the content, which is read again each time, is the same.

    Args:
        roots: The directories whose files may be read. With none, no file may be read.
        allowed_hosts: The netlocs that may be fetched although their address is private.

    Attributes:
        roots: The directories, with symbolic links resolved.

    Raises:
        OptionError: If one of `roots` is not a directory.
    """

    def __init__(self, roots: Sequence[Path], allowed_hosts: Collection[str] = ()) -> None:
        # An MCP client starts the server without a shell, so nothing else expands "~".
        self.roots = [root.expanduser().resolve() for root in roots]
        for root in self.roots:
            if not root.is_dir():
                raise OptionError(f"the root {root} is not a directory")
        self._allowed_hosts = allowed_hosts
        self._entries: dict[tuple[str, object], _CacheEntry] = {}  # least recently used first
        self._lock = threading.Lock()

    def read_file(self, path: str) -> Document:
        """Return the document at `path`, which is absolute or relative to a root.

        Raises:
            InputError: If `path` is outside the roots, or cannot be read or parsed.
        """
        try:
            resolved_path = self._resolve_path(path)
            with open(resolved_path, "rb", opener=_open_without_blocking) as file:
                status = os.fstat(file.fileno())
                # A directory on the path may have been replaced by a link since it was resolved.
                is_same_file = os.path.samestat(status, self._resolve_path(path).lstat())
                if not (is_same_file and stat.S_ISREG(status.st_mode)):
                    raise InputError(f"path {path!r} is not a regular file")
                limits.check_byte_count(status.st_size, limits.MAX_FILE_BYTES)
                content = load_content(file)._replace(suffix=Path(path).suffix or resolved_path.suffix)
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"path {path!r} cannot be opened ({reason})") from error
        return self._get_document(("path", resolved_path), content, str(resolved_path), {})

    def read_url(self, url: str) -> Document:
        """Return the document at `url`. A cached one is revalidated with a conditional request.

        Raises:
            OptionError: If `url` is not an http(s) URL.
            InputError: If `url` has a private address that is not allowed, or cannot be fetched or parsed.
        """
        if not is_url(url):
            raise OptionError("url must start with http:// or https://: pass a file as path")
        entry = self._entries.get(("url", url))
        response = fetch_url(
            url,
            allowed_hosts=self._allowed_hosts,
            conditional_headers=entry.conditional_headers if entry else None,
        )
        if entry and response.is_unchanged:
            return self._store_entry(("url", url), entry)
        return self._get_document(
            ("url", url), response.content, redact_url(url), response.conditional_headers
        )

    def read_text(self, text: str) -> Document:
        """Return the plain `text` as a document.

        Raises:
            InputError: If `text` exceeds the limit on characters.
        """
        limits.check_character_count(len(text))
        entry = self._entries.get(("text", text))
        return self._store_entry(("text", text), entry or _CacheEntry(Document(text), None, {}))

    def _resolve_path(self, path: str) -> Path:
        """Return the target of `path`. The error for one outside the roots does not say whether it exists."""
        if not self.roots:
            raise InputError("this server reads no files: start it with --root DIRECTORY, or pass text")
        targets = [Path(os.path.realpath(root / os.path.expanduser(path))) for root in self.roots]  # noqa: PTH111
        # At a loop of links, `realpath` stops resolving, and what follows the loop may be another link.
        targets = [
            target
            for target in targets
            if any(map(target.is_relative_to, self.roots)) and os.path.realpath(target) == str(target)
        ]
        if not targets:
            raise InputError(
                f"path {path!r} is outside the directories that this server reads: "
                f"{', '.join(map(str, self.roots))}"
            )
        return next(filter(os.path.exists, targets), targets[0])

    def _get_document(
        self, key: tuple[str, object], content: Content, source: str, conditional_headers: dict[str, str]
    ) -> Document:
        """Return the document cached under `key` if it has this `content`, or else parse it as `source`."""
        fingerprint = content._replace(data=hashlib.sha256(content.data).digest())
        entry = self._entries.get(key)
        is_current = entry is not None and entry.fingerprint == fingerprint
        document = entry.document if entry and is_current else replace(parse_content(content), source=source)
        return self._store_entry(key, _CacheEntry(document, fingerprint, conditional_headers))

    def _store_entry(self, key: tuple[str, object], entry: _CacheEntry) -> Document:
        """Cache `entry` under `key` as the most recently used, evict the least, and return its document."""
        with self._lock:
            self._entries.pop(key, None)
            self._entries[key] = entry
            while len(self._entries) > 1 and (
                len(self._entries) > _MAX_CACHED_DOCUMENTS
                or sum([len(item.document.text) for item in self._entries.values()]) > _MAX_CACHED_CHARACTERS
            ):
                del self._entries[next(iter(self._entries))]
        return entry.document


def _open_without_blocking(path: str, flags: int) -> int:
    """Return a file descriptor for `path`, opened with `flags`."""
    return os.open(path, flags | _NON_BLOCKING_FLAG)
