"""The routes that analyze texts for a user: /v1/summarize, /v1/prune, /v1/headline and /v1/relevance."""

import asyncio
import functools
from collections.abc import Callable
from itertools import chain
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, UploadFile
from pydantic import BaseModel, ConfigDict, Field, field_validator

from nutgraf import limits
from nutgraf.document import Document
from nutgraf.headlines.pipeline import HEADLINE_METHODS, HeadlineGenerator
from nutgraf.methods import METHODS
from nutgraf.personalization.explanation import RelevanceReason
from nutgraf.personalization.relevance import explain_relevance
from nutgraf.pruning import prune_passages, validate_question
from nutgraf.readers.urls import redact_url
from nutgraf.rendering.summary import DocumentSummary, serialize_summary
from nutgraf.server.api.documents import (
    DocumentFields,
    DocumentInput,
    InputFormat,
    load_document_input,
    parse_document,
    read_upload,
)
from nutgraf.server.api.fields import (
    INTERESTS_VALIDATOR,
    Language,
    Name,
    PreferenceOptions,
    RequestModel,
    SentenceResponse,
    create_validator,
    load_profile,
)
from nutgraf.server.api.jobs import (
    call_with_options,
    can_run_in_process,
    resolve_options,
    run_job,
    validate_token_options,
)
from nutgraf.server.responses import AsciiJsonResponse, FieldError, map_errors_to_field
from nutgraf.server.settings import MAX_BATCH_INTERESTS_CHARACTERS
from nutgraf.server.workers import run_cancellable_job
from nutgraf.summarizer import Summarizer, SummaryOptions
from nutgraf.utils.messages import remove_command_advice

_MAX_CONCURRENT_BATCH_ITEMS = 4
_SUMMARIZER_OPTION_NAMES = SummaryOptions.__optional_keys__
_HEADLINE_OPTION_NAMES = _SUMMARIZER_OPTION_NAMES | {"extractive"}

PositiveInteger = Annotated[int, Field(ge=1)]
ModelName = Annotated[Name | None, Field(description="A name registered with nutgraf serve --model.")]
type DocumentJob = Callable[[Document | str, dict[str, Any]], dict[str, object]]

router = APIRouter(tags=["summaries"])


class MethodOptions(PreferenceOptions):
    """The options that summaries and headlines share."""

    chars: PositiveInteger | None = None
    focus: float | None = Field(None, ge=0, le=1)
    model: ModelName = None
    input_format: InputFormat | None = None


class SelectionOptions(RequestModel):
    """The options that summaries and pruned passages share."""

    sentences: PositiveInteger | None = None
    words: PositiveInteger | None = None
    ratio: float | None = Field(None, gt=0, le=1)
    tokens: PositiveInteger | None = Field(None, description="Requires `tokenizer`.")
    tokenizer: Name | None = Field(None, description="A name registered with nutgraf serve --tokenizer.")
    encoder: Name | None = Field(None, description="A name registered with nutgraf serve --encoder.")


class SummaryRequestOptions(MethodOptions, SelectionOptions):
    """The options of a summary, as in `nutgraf.summarize`, and those that add fields to the response."""

    method: Annotated[str, create_validator(METHODS.resolve_name)] | None = None
    explain: bool = Field(False, description="Explain why each sentence was selected.")
    with_document: bool = Field(False, description="Add the text that the offsets point into.")


class SummaryRequest(SummaryRequestOptions, DocumentFields):
    """A document, as either `text` or `url`, and the options of `nutgraf.summarize`."""


class FileSummaryRequest(SummaryRequestOptions):
    """A form with an uploaded `file` and the options of `nutgraf.summarize`."""

    model_config = ConfigDict(strict=False)  # All of a form's fields are strings.

    file: UploadFile
    interests: Annotated[str, INTERESTS_VALIDATOR] | None = None
    mute: Annotated[str, INTERESTS_VALIDATOR] | None = None


class BatchRequest(SummaryRequestOptions):
    """The `items` to summarize, and shared options. An item's options override the shared ones."""

    items: list[SummaryRequest] = Field(max_length=limits.MAX_REQUEST_ITEMS)

    @field_validator("items", mode="before")
    @classmethod
    def _check_interests_length(cls, items: object) -> object:
        """Limit the total length of the items' `interests` and `mute`, which validation parses."""
        objects = [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
        values = (item.get(name) for item in objects for name in ("interests", "mute"))
        names = chain.from_iterable(value if isinstance(value, list | dict) else [value] for value in values)
        if sum(len(name) for name in names if isinstance(name, str)) > MAX_BATCH_INTERESTS_CHARACTERS:
            raise ValueError(
                f"interests and mute exceed {MAX_BATCH_INTERESTS_CHARACTERS:,} characters over all items: "
                "send them as shared options, or split the batch"
            )
        return items


class PruningRequest(SelectionOptions):
    """The retrieved `passages`, the `query`, and the options of `nutgraf.prune_passages`."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"passages": ["The ferry is back."], "query": "Is it back?", "words": 9}]
        }
    )

    passages: list[str] = Field(min_length=1, max_length=limits.MAX_REQUEST_ITEMS)
    query: Annotated[str, create_validator(validate_question)]
    chars: PositiveInteger | None = None
    min_score: float | None = Field(None, ge=0, le=1)
    model: ModelName = None
    language: Language | None = None


class HeadlineRequest(MethodOptions, DocumentFields):
    """A document, as either `text` or `url`, and the options of `nutgraf.headline`."""

    method: Annotated[str, create_validator(HEADLINE_METHODS.resolve_name)] | None = None
    extractive: bool = Field(False, description="Restrict a generative method to the document's words.")


class LabelledText(RequestModel):
    """A `text` with the `category` and `section` that a profile may prefer."""

    text: str
    category: str | None = None
    section: str | None = None


class RelevanceRequest(PreferenceOptions):
    """The `texts` to score, and the user's preferences."""

    texts: list[str | LabelledText] = Field(max_length=limits.MAX_REQUEST_ITEMS)


class SummaryResponse(BaseModel):
    """A summary, as one `text` and as `sentences`, with the document's `source` and `title`.

    `document` holds the document's text if `with_document` was true. `pages_without_text` lists the pages of
    a PDF that are blank or only an image, and is omitted if there are none.
    """

    source: str | None
    text: str
    sentences: list[SentenceResponse]
    title: str | None = None
    document: str | None = None
    pages_without_text: list[int] = []


class BatchItemError(BaseModel):
    """The `source` of an item that could not be summarized, and the `error` message."""

    source: str | None
    error: str


class BatchResponse(BaseModel):
    """The `results` of a batch: one summary or error for each item, in order."""

    results: list[SummaryResponse | BatchItemError]


class PruningResponse(BaseModel):
    """The `results`: one summary for each passage, in order, with offsets into it. It may be empty."""

    results: list[SummaryResponse]


class HeadlineResponse(BaseModel):
    """The `headline` of a document, and the document's `source`."""

    source: str | None
    headline: str


class RelevanceResponse(BaseModel):
    """The relevance `scores`: one for each text, in order.

    For each text, `reasons` has the interests that it is about, and `mute_reasons` the mutes.
    """

    scores: list[float]
    reasons: list[tuple[RelevanceReason, ...]]
    mute_reasons: list[tuple[RelevanceReason, ...]]


@router.post("/summarize", response_model=SummaryResponse, name="summarize")
async def summarize_document(body: SummaryRequest, request: Request) -> AsciiJsonResponse:
    """Summarize `text`, or the document at `url`."""
    options = resolve_options(body, request.state.settings)
    validate_token_options(options, request.state.settings)
    return await _dispatch_job(_run_summary_job, body, options, request)


@router.post("/summarize/file", response_model=SummaryResponse)
async def summarize_file(
    body: Annotated[FileSummaryRequest, Form(media_type="multipart/form-data")], request: Request
) -> AsciiJsonResponse:
    """Summarize the uploaded `file`."""
    options = resolve_options(body, request.state.settings)
    validate_token_options(options, request.state.settings)
    document_input = await read_upload(body.file, body.input_format)
    return AsciiJsonResponse(await _run_document_job(request, _run_summary_job, document_input, options))


@router.post("/summarize/batch", response_model=BatchResponse)
async def summarize_batch(body: BatchRequest, request: Request) -> AsciiJsonResponse:
    """Summarize all `items`. An item that cannot be read gets an `error`, and does not stop the others."""
    settings = request.state.settings
    semaphore = asyncio.Semaphore(_MAX_CONCURRENT_BATCH_ITEMS)
    shared_options = resolve_options(body, settings)
    item_options = [
        shared_options | resolve_options(item, settings, "items", index)
        for index, item in enumerate(body.items)
    ]
    for index, options in enumerate(item_options):
        validate_token_options(options, settings, "items", index)

    async def summarize_item(item: SummaryRequest, options: dict[str, Any]) -> object:
        async with semaphore:
            try:
                document_input = await load_document_input(item, request, options.get("input_format"))
                return await _run_document_job(request, _run_summary_job, document_input, options)
            except FieldError as error:
                return {
                    "source": item.url and redact_url(item.url),
                    "error": remove_command_advice(error.message),
                }

    results = await asyncio.gather(*map(summarize_item, body.items, item_options, strict=True))
    return AsciiJsonResponse({"results": results})


@router.post("/prune", response_model=PruningResponse, name="prune")
async def prune_request_passages(body: PruningRequest, request: Request) -> AsciiJsonResponse:
    """Keep the sentences of `passages` that answer `query`, under one budget for all of them."""
    options = resolve_options(body, request.state.settings)
    validate_token_options(options, request.state.settings)
    is_in_process = await can_run_in_process(request, options)
    return AsciiJsonResponse(
        await run_job(request, _run_pruning_job, body.passages, options, is_in_process=is_in_process)
    )


@router.post("/headline", response_model=HeadlineResponse, name="headline")
async def generate_headline(body: HeadlineRequest, request: Request) -> AsciiJsonResponse:
    """Generate a headline of at most `chars` characters (default 75) for `text` or the document at `url`."""
    options = resolve_options(body, request.state.settings)
    return await _dispatch_job(_run_headline_job, body, options, request)


@router.post("/relevance")
async def score_relevance(body: RelevanceRequest, request: Request) -> RelevanceResponse:
    """Score each of `texts`. A higher score means a better match with the user's preferences."""
    texts = [
        item if isinstance(item, str) else (item.text, item.model_dump(exclude={"text"}))
        for item in body.texts
    ]
    options = body.model_dump(exclude={"texts"})
    options["profile"] = load_profile(body.profile, "body", "profile")
    with map_errors_to_field("body", "profile"):
        results = await run_cancellable_job(request, functools.partial(explain_relevance, texts, **options))
    return RelevanceResponse(
        scores=[result.score for result in results],
        reasons=[result.reasons for result in results],
        mute_reasons=[result.mute_reasons for result in results],
    )


async def _dispatch_job(
    job: DocumentJob, body: DocumentFields, options: dict[str, Any], request: Request
) -> AsciiJsonResponse:
    """Run `job` on the document in `body`: in this process if it is quick, and otherwise in a worker."""
    document_input = await load_document_input(body, request, options.get("input_format"))
    is_in_process = isinstance(document_input, DocumentFields) and await can_run_in_process(request, options)
    return AsciiJsonResponse(
        await _run_document_job(request, job, document_input, options, is_in_process=is_in_process)
    )


async def _run_document_job(
    request: Request,
    job: DocumentJob,
    document_input: DocumentInput,
    options: dict[str, Any],
    *,
    is_in_process: bool = False,
) -> dict[str, object]:
    """Parse `document_input`, and run `job` on it as `run_job` does. Only a worker parses a file."""
    if "encoder" in options and not is_in_process:
        document = await run_cancellable_job(request, parse_document, document_input)
        return await run_job(request, job, document, options)
    return await run_job(
        request, functools.partial(_parse_and_run, job), document_input, options, is_in_process=is_in_process
    )


def _parse_and_run(
    job: DocumentJob, document_input: DocumentInput, options: dict[str, Any]
) -> dict[str, object]:
    """Return the result of `job` with `options` for the parsed `document_input`."""
    if isinstance(document_input, DocumentFields) and document_input.is_plain_text:
        return job(document_input.text or "", options)  # A string is summarized faster than a `Document`.
    return job(parse_document(document_input), options)


def _run_summary_job(source: Document | str, options: dict[str, Any]) -> dict[str, object]:
    """Summarize `source`, and return a `SummaryResponse` as a dict."""
    summarizer = call_with_options(Summarizer, options, _SUMMARIZER_OPTION_NAMES, "method")
    with map_errors_to_field("body", "text"):
        summary = summarizer.summarize(source)
    with_document, explain = options.get("with_document", False), options.get("explain", False)
    if isinstance(source, str):  # Only these two options read the document's text.
        source = Document(source if with_document or explain else "")
    return serialize_summary(DocumentSummary(source, summary, with_document=with_document, explain=explain))


def _run_headline_job(source: Document | str, options: dict[str, Any]) -> dict[str, object]:
    """Generate a headline for `source`, and return a `HeadlineResponse` as a dict."""
    document = source if isinstance(source, Document) else Document(source)
    generator = call_with_options(HeadlineGenerator, options, _HEADLINE_OPTION_NAMES, "method")
    with map_errors_to_field("body", "text"):
        return {"source": document.source, "headline": generator.generate_headline(document)}


def _run_pruning_job(passages: list[str], options: dict[str, Any]) -> dict[str, object]:
    """Prune `passages`, and return a `PruningResponse` as a dict."""
    with map_errors_to_field("body", "passages"):
        limits.check_character_count(sum(map(len, passages)))
    documents = list(map(Document, passages))
    prune_documents = functools.partial(prune_passages, documents)
    summaries = call_with_options(prune_documents, options, options.keys(), "passages")
    return {"results": list(map(serialize_summary, map(DocumentSummary, documents, summaries, strict=True)))}
