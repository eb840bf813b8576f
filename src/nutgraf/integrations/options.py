"""The options of `prune_passages` and the result metadata, shared by the adapters for RAG frameworks."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from nutgraf.pruning import prune_passages
from nutgraf.summarizer import Summarizer
from nutgraf.summary import Summary

_SCORE_KEY = "nutgraf_score"
_SPANS_KEY = "nutgraf_spans"


class PruningOptions(BaseModel):
    """The options of `nutgraf.prune_passages`, which describes them. The constructor validates them."""

    model_config = ConfigDict(extra="forbid")

    sentences: int | None = None
    words: int | None = None
    chars: int | None = None
    ratio: float | None = None
    tokens: int | None = None
    count_tokens: Callable[[str], int] | None = Field(None, exclude=True)
    tokenizer: str | Path | None = None
    min_score: float | None = Field(None, ge=0, le=1)
    encoder: str | Path | None = None
    model: str | Path | None = None
    language: str | None = None

    @model_validator(mode="after")
    def _load_models(self) -> Self:
        """Validate the options and load their models, so that the first query neither fails nor waits."""
        options = self._get_options()
        del options["min_score"]
        Summarizer(method="evidence", **options)
        return self

    def _prune_texts(self, texts: Sequence[str], query: str | None) -> list[Summary]:
        """Return `prune_passages` of `texts` for `query`. A retriever may have found no texts."""
        return prune_passages(texts, query, **self._get_options()) if texts else []

    def _get_options(self) -> dict[str, Any]:
        """Return the keyword arguments for `prune_passages`."""
        return {name: getattr(self, name) for name in PruningOptions.model_fields}


def build_metadata(summary: Summary) -> dict[str, object]:
    """Return the highest score in `summary`, which is not empty, and the offsets of each sentence."""
    return {
        _SCORE_KEY: max([sentence.score for sentence in summary.sentences]),
        _SPANS_KEY: [[sentence.start, sentence.end] for sentence in summary.sentences],
    }
