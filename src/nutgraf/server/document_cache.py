"""A worker's cache of the documents that clients are reading, with their latest sentence scores."""

import contextlib
import pickle
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nutgraf.document import Document
from nutgraf.errors import InputError
from nutgraf.selection.scores import PersonalizationSignals, Scores
from nutgraf.summarizer import Match, Summarizer
from nutgraf.summary import Summary
from nutgraf.text.analysis import TokenizedDocument

MAX_CACHED_DOCUMENTS = 16
MAX_CACHED_CHARACTERS = 4_000_000  # The most recent document is kept regardless of its length.
IDLE_TIMEOUT_SECONDS: float = 15 * 60

_WARM_UP_QUERY = "Summarize the main points"  # A request runs the models for both kinds of query.
_MAX_CACHED_SCORINGS = 3  # the personal summary, the general one and a question


class _Scoring(NamedTuple):
    """The arguments of `Summarizer.select_summary` that do not depend on the number of sentences."""

    text: TokenizedDocument
    scores: Scores
    signals: PersonalizationSignals
    match: Match | None


@dataclass
class CachedDocument:
    """A `document` with the scorings for its most recently used options."""

    document: Document
    _scorings: dict[bytes, _Scoring] = field(default_factory=dict)

    def prepare_for_questions(self) -> None:
        """Build the index that the first question would wait for, unless the document is very long."""
        if len(self.document.text) <= MAX_CACHED_CHARACTERS:
            with contextlib.suppress(InputError):  # A query has a lower limit on sentences than a summary.
                Summarizer(query=_WARM_UP_QUERY).summarize(self.document)

    def summarize(self, options: Mapping[str, Any]) -> tuple[Summary, Match | None]:
        """Summarize the document. If only `sentences` differs from a recent call, it is not scored again.

        Args:
            options: The keyword arguments of `Summarizer`. A `profile` must be a `Profile`.

        Returns:
            The same summary as `nutgraf.summarize`, and the match of the preferences if there is one.

        Raises:
            OptionError: If an option is invalid.
        """
        summarizer = Summarizer(**options)
        state = {name: value for name, value in options.items() if name != "sentences"}
        if "profile" in state:
            state["profile"] = state["profile"].get_snapshot()
        key = pickle.dumps(sorted(state.items()))  # A snapshot has arrays, so it cannot be hashed.
        scoring = self._scorings.pop(key, None)
        if scoring is None:
            text = summarizer.analyze_source(self.document)
            if not len(text):
                return Summary(()), None
            scoring = _Scoring(text, *summarizer.score_document(text))
        self._scorings[key] = scoring
        if len(self._scorings) > _MAX_CACHED_SCORINGS:
            del self._scorings[next(iter(self._scorings))]
        return summarizer.select_summary(self.document, *scoring), scoring.match


class DocumentCache:
    """Documents by id. It evicts the least recently used beyond its limits, and any that is idle too long."""

    def __init__(self) -> None:
        self._entries: dict[str, tuple[CachedDocument, threading.Timer]] = {}  # least recently used first
        self._lock = threading.Lock()

    def get_document(self, document_id: str) -> CachedDocument | None:
        """Return the document `document_id` and restart its timeout, or return None if it is not cached."""
        entry = self._entries.get(document_id)
        return None if entry is None else self.add_document(document_id, entry[0])

    def add_document(self, document_id: str, cached_document: CachedDocument) -> CachedDocument:
        """Store `cached_document` under `document_id` as the most recently used, and return it."""
        timer = threading.Timer(IDLE_TIMEOUT_SECONDS, self._expire_document, [document_id])
        timer.daemon = True
        with self._lock:
            self._remove_document(document_id)
            self._entries[document_id] = cached_document, timer
            while len(self._entries) > 1 and self._is_over_limit():
                self._remove_document(next(iter(self._entries)))
        timer.start()
        return cached_document

    def _is_over_limit(self) -> bool:
        """Return whether there are too many documents or characters."""
        character_count = sum([len(entry.document.text) for entry, _ in self._entries.values()])
        return len(self._entries) > MAX_CACHED_DOCUMENTS or character_count > MAX_CACHED_CHARACTERS

    def _expire_document(self, document_id: str) -> None:
        """Remove the document `document_id`. This runs in its timer's thread."""
        with self._lock:
            self._remove_document(document_id)

    def _remove_document(self, document_id: str) -> None:
        """Remove the document `document_id`, if it is cached. The caller holds the lock."""
        if entry := self._entries.pop(document_id, None):
            entry[1].cancel()
