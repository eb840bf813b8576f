"""The /v1/passages route: summaries of, and answers from, a document that is sent only once."""

import hmac
import secrets
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from operator import attrgetter
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, Field, field_validator

from nutgraf.blocks import Block
from nutgraf.document import Document
from nutgraf.profiles.interests import parse_interests
from nutgraf.rendering.passages import render_passages_markdown, render_passages_text
from nutgraf.rendering.summary import DocumentSummary, serialize_sentence
from nutgraf.server.api.documents import DocumentFields
from nutgraf.server.api.fields import (
    PreferenceOptions,
    SentenceResponse,
    create_exclusive_validator,
)
from nutgraf.server.api.jobs import can_run_in_process, resolve_options, run_job
from nutgraf.server.document_cache import CachedDocument, DocumentCache
from nutgraf.server.responses import AsciiJsonResponse, FieldError, map_errors_to_field
from nutgraf.server.settings import MAX_OPTION_CHARACTERS
from nutgraf.summarizer import Match
from nutgraf.summary import Sentence, Summary

# docs/questions.md has the calibration of the scores.
_MIN_ANSWER_SCORE = 0.1  # for the best passage
_MIN_PASSAGE_SCORE = 0.05  # for the others

type PassagesKind = Literal["summary", "answers", "closest", "none"]
Label = Annotated[str, Field(max_length=MAX_OPTION_CHARACTERS)]

router = APIRouter(tags=["summaries"])
_document_cache = DocumentCache()  # Only those of the worker processes are used.
# With a plain hash as the id, one client could find out whether another is reading a known document.
_id_key = secrets.token_bytes()


class PassagesRequest(PreferenceOptions):
    """Either a `document` or the `document_id` of an earlier response, and options of `nutgraf.summarize`."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"document": {"text": "The ferry is back."}, "query": "Is it back?"}]}
    )

    document_id: Annotated[str, Field(max_length=64)] | None = None
    document: Annotated[DocumentFields | None, create_exclusive_validator("document_id")] = Field(
        None, validate_default=True, description="`text`, with the structure that /v1/read returned."
    )
    sentences: Annotated[int, Field(ge=1)] | None = None
    focus: float | None = Field(None, ge=0, le=1)
    heading: Label = Field("Summary", description="The first line of `markdown` and `text`.")
    source: Label | None = Field(None, description="The file name or URL that they cite.")

    @field_validator("document")
    @classmethod
    def _reject_url(cls, document: DocumentFields | None) -> DocumentFields | None:
        """Check that `document` has its text, because the content at a URL can change under one id."""
        if document and document.text is None:
            raise ValueError("document needs text: fetch its url with /v1/read")
        return document


class PassagesResponse(BaseModel):
    """The `passages`, each a list of sentences, and the same as `markdown` and as plain `text`.

    `kind` is "summary" for sentences in document order, "answers" for the passages that answer a question,
    best first, "closest" if even the best is unlikely to, and "none" if nothing matches the query.
    `document_id` is null if the document is too short to be worth caching. `has_interests` is whether
    there are interests, a query or ratings, without which `focus` has no effect.
    """

    document_id: str | None
    kind: PassagesKind
    passages: list[list[SentenceResponse]]
    has_interests: bool
    markdown: str
    text: str


@router.post("/passages", response_model=PassagesResponse, name="passages")
async def select_passages(body: PassagesRequest, request: Request) -> AsciiJsonResponse:
    """Summarize a document or answer `query` from it. After status 404 for `document_id`, send `document`."""
    options = resolve_options(body, request.state.settings)
    is_in_process = body.document is not None and await can_run_in_process(request, options)
    job_input = body, None if is_in_process else _id_key
    return AsciiJsonResponse(
        await run_job(request, _run_passages_job, job_input, options, is_in_process=is_in_process)
    )


def _run_passages_job(
    job_input: tuple[PassagesRequest, bytes | None], options: dict[str, Any]
) -> dict[str, object]:
    """Return a `PassagesResponse` as a dict. `job_input` is the request, and the key for `_load_document`."""
    body, id_key = job_input
    with map_errors_to_field("body", "document"):
        document_id, cached_document = _load_document(body, id_key)
        summary, match = cached_document.summarize(options)
    document = cached_document.document
    kind, passages = _arrange_passages(document, summary, match, body.query)
    result = DocumentSummary(document, Summary(tuple(chain.from_iterable(passages))))
    explained_result = replace(result, explain=True)
    labels = body.heading, body.source, body.query
    return {
        "document_id": document_id,
        "kind": kind,
        "passages": [
            [serialize_sentence(explained_result, item) for item in passage] for passage in passages
        ],
        "has_interests": _has_interests(options),
        "markdown": render_passages_markdown(result, *labels),
        "text": render_passages_text(result, *labels),
    }


def _load_document(body: PassagesRequest, id_key: bytes | None) -> tuple[str | None, CachedDocument]:
    """Return the id and the document of `body`. A new document is cached unless `id_key` is None."""
    if body.document is None:
        if cached_document := _document_cache.get_document(body.document_id or ""):
            return body.document_id, cached_document
        raise FieldError(404, ("body", "document_id"), "the document is not cached: send document instead")
    if id_key is None:
        return None, CachedDocument(body.document.build_document())
    document_id = hmac.digest(id_key, body.document.model_dump_json().encode(), "sha256").hex()
    if (cached_document := _document_cache.get_document(document_id)) is None:
        cached_document = CachedDocument(body.document.build_document())
        cached_document.prepare_for_questions()
        _document_cache.add_document(document_id, cached_document)
    return document_id, cached_document


def _arrange_passages(
    document: Document, summary: Summary, match: Match | None, query: str | None
) -> tuple[PassagesKind, list[list[Sentence]]]:
    """Return the `kind` and the `passages` of the response for `summary`, which was selected for `query`."""
    from nutgraf.methods.evidence.scorer import QueryMatch  # The server starts faster without it.

    if isinstance(match, QueryMatch):
        passages = sorted(_group_sentences(document, summary), key=_get_best_score, reverse=True)
        if _get_best_score(passages[0]) < _MIN_ANSWER_SCORE:
            return "closest", passages[:1]
        return "answers", [passage for passage in passages if _get_best_score(passage) >= _MIN_PASSAGE_SCORE]
    reasons = [reason for sentence in summary.sentences for reason in sentence.reasons]
    if query and not any(reason.origin == "query" for reason in reasons):
        return "none", []
    return "summary", [[sentence] for sentence in summary.sentences]


def _group_sentences(document: Document, summary: Summary) -> list[list[Sentence]]:
    """Split the sentences of `summary` into passages that can be read on their own."""
    passages: list[list[Sentence]] = []
    min_row_score = min(_MIN_PASSAGE_SCORE, _get_best_score(summary.sentences))
    for sentence in summary.sentences:
        is_row = sentence.kind == "table_row" and not _get_block(document, sentence).is_header
        if is_row and sentence.score < min_row_score:
            continue  # It would join the passage of its table's header.
        if passages and _continues_passage(document, passages[-1], sentence):
            passages[-1].append(sentence)
        else:
            passages.append([sentence])
    return passages


def _continues_passage(document: Document, passage: list[Sentence], sentence: Sentence) -> bool:
    """Return whether `passage` is the header or introduction of `sentence`, or directly precedes it."""
    first_block, block = _get_block(document, passage[0]), _get_block(document, sentence)
    if sentence.kind == "table_row":
        return first_block.is_header and not block.is_header
    if sentence.kind in ("list_item", "code") and passage[0].text.endswith((":", "：")):
        return passage[0].section == sentence.section
    is_adjacent = block is first_block and passage[-1].index + 1 == sentence.index
    return is_adjacent and min(passage[-1].score, sentence.score) >= _MIN_PASSAGE_SCORE


def _get_block(document: Document, sentence: Sentence) -> Block:
    """Return the block of `document` that contains `sentence`."""
    return document.blocks[bisect_right(document.blocks, sentence.start, key=attrgetter("start")) - 1]


def _get_best_score(passage: Sequence[Sentence]) -> float:
    """Return the highest score in `passage`."""
    return max(sentence.score for sentence in passage)


def _has_interests(options: dict[str, Any]) -> bool:
    """Return whether `options`, or the profile in them, have anything for `focus` to weigh."""
    snapshot = options["profile"].get_snapshot() if "profile" in options else None
    has_profile_interests = snapshot is not None and bool(snapshot.interests or snapshot.keywords)
    return has_profile_interests or bool(parse_interests(options.get("interests")) or options.get("query"))
