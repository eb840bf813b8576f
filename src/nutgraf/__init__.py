"""Personalized extractive summarization: fast, offline, and word for word."""

import importlib
from typing import TYPE_CHECKING

from nutgraf.errors import InputError, MissingExtraError, ModelError, NutgrafError, OptionError, ProfileError
from nutgraf.version import __version__

if TYPE_CHECKING:
    from nutgraf.blocks import Block
    from nutgraf.document import Document, merge
    from nutgraf.evaluation.rouge import rouge
    from nutgraf.headlines.pipeline import compress_sentence, headline
    from nutgraf.personalization.explanation import RelevanceReason
    from nutgraf.personalization.relevance import Relevance, explain_relevance, relevance
    from nutgraf.profiles.profile import Profile
    from nutgraf.profiles.repository import Rating
    from nutgraf.pruning import prune_passages
    from nutgraf.readers import read
    from nutgraf.streaming import summarize_many
    from nutgraf.summarizer import Summarizer, summarize
    from nutgraf.summary import Reason, Sentence, Summary

__all__ = [
    "Block",
    "Document",
    "InputError",
    "MissingExtraError",
    "ModelError",
    "NutgrafError",
    "OptionError",
    "Profile",
    "ProfileError",
    "Rating",
    "Reason",
    "Relevance",
    "RelevanceReason",
    "Sentence",
    "Summarizer",
    "Summary",
    "__version__",
    "compress_sentence",
    "explain_relevance",
    "headline",
    "merge",
    "prune_passages",
    "read",
    "relevance",
    "rouge",
    "summarize",
    "summarize_many",
]

# The module that defines each exported name. It is imported on first access, to keep start-up fast.
_LAZY_IMPORTS = {
    "Block": "blocks",
    "Document": "document",
    "Profile": "profiles.profile",
    "Rating": "profiles.repository",
    "Reason": "summary",
    "Relevance": "personalization.relevance",
    "RelevanceReason": "personalization.explanation",
    "Sentence": "summary",
    "Summarizer": "summarizer",
    "Summary": "summary",
    "explain_relevance": "personalization.relevance",
    "compress_sentence": "headlines.pipeline",
    "headline": "headlines.pipeline",
    "merge": "document",
    "prune_passages": "pruning",
    "read": "readers.reader",
    "relevance": "personalization.relevance",
    "rouge": "evaluation.rouge",
    "summarize": "summarizer",
    "summarize_many": "streaming",
}

if not TYPE_CHECKING:  # A type checker would otherwise accept any attribute name.

    def __getattr__(name: str) -> object:
        if name not in _LAZY_IMPORTS:
            raise AttributeError(f"module 'nutgraf' has no attribute {name!r}")
        module = importlib.import_module(f"nutgraf.{_LAZY_IMPORTS[name]}")
        return globals().setdefault(name, getattr(module, name))


def __dir__() -> list[str]:
    return __all__
