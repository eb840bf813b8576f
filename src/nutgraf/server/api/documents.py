"""The documents in requests, and the /v1/read routes.

A request supplies a text, a URL or an uploaded file, and never a path on the server.
"""

import functools
import threading
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import PurePosixPath
from typing import Annotated, Any

import anyio
from fastapi import APIRouter, Form, Request, UploadFile
from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from nutgraf.blocks import Block, BlockKind, Timestamp
from nutgraf.document import Document, Passage
from nutgraf.readers.formats import Content
from nutgraf.readers.http import fetch_url
from nutgraf.readers.reader import parse_content, validate_format
from nutgraf.readers.urls import redact_url
from nutgraf.server.api.fields import RequestModel, Url, create_exclusive_validator, create_validator
from nutgraf.server.responses import AsciiJsonResponse, map_errors_to_field
from nutgraf.server.settings import MAX_IN_PROCESS_BYTES
from nutgraf.server.workers import cancel_on_disconnect, run_cancellable_job
from nutgraf.utils.strings import validate_encoding

InputFormat = Annotated[str, create_validator(validate_format), Field(description="Detected if omitted.")]
Encoding = Annotated[str, create_validator(validate_encoding), Field(description="Detected if omitted.")]
Offset = Annotated[int, Field(ge=0)]
Span = Annotated[list[int], Field(min_length=2, max_length=2)]
type DocumentInput = DocumentFields | UnparsedDocument

router = APIRouter(tags=["summaries"])


@dataclass(frozen=True)
class UnparsedDocument:
    """The bytes of a document, to be parsed in a worker process.

    Attributes:
        content: The bytes, with any hints of their format.
        source: The redacted URL or the file name; None for a text in the request body.
        field_name: The request field to which a parsing error is attributed.
        input_format: The format's name, or None to detect it.
    """

    content: Content
    source: str | None
    field_name: str
    input_format: str | None


class BlockFields(RequestModel):
    """A block of `text`, with the fields of `nutgraf.Block`."""

    kind: BlockKind
    start: Offset
    end: Offset
    speaker: str | None = None
    is_header: bool = False


class TimestampFields(RequestModel):
    """The time in `seconds` at which the text from the offset `start` is spoken."""

    start: Offset
    seconds: float


class DocumentFields(RequestModel):
    """A document in a JSON request: either `url`, or `text` with the structure that /v1/read returned."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "The ferry returns.", "chars": 50}]})

    url: Url | None = None
    text: Annotated[str | None, create_exclusive_validator("url")] = Field(
        default=None, validate_default=True
    )
    title: str | None = None
    blocks: list[BlockFields] = Field(
        default=[], description="If omitted, they are recognized from the layout."
    )
    headings: list[Span] = Field(
        default=[], description="The offsets of each heading, if `blocks` is omitted."
    )
    pages: list[Span] = Field(default=[], description="The offsets of each page.")
    timestamps: list[TimestampFields] = Field(
        default=[], description="In a transcript, when its text is spoken."
    )

    @field_validator("blocks", "headings", "pages", "timestamps")
    @classmethod
    def _validate_offsets(cls, items: list[Any], info: ValidationInfo) -> list[Any]:
        """Check that the offsets in `items` are ascending and within `text`."""
        spans = [
            item if isinstance(item, list) else (item.start, getattr(item, "end", item.start))
            for item in items
        ]
        offsets = [0, *chain.from_iterable(spans), len(info.data.get("text") or "")]
        for offset, next_offset in pairwise(offsets):
            if offset > next_offset:
                raise ValueError(
                    f"the offsets in {info.field_name} must be ascending, from 0 to the length of text "
                    f"({offsets[-1]}), but {offset} is greater than {next_offset}"
                )
        return items

    @property
    def is_plain_text(self) -> bool:
        """Whether `text` comes without a title or a structure."""
        return not (self.title or self.blocks or self.headings or self.pages or self.timestamps)

    def build_document(self) -> Document:
        """Return `text` with its structure."""
        text = self.text or ""
        return Document(
            text,
            self.title,
            headings=tuple([Passage(text[start:end], start, end) for start, end in self.headings]),
            pages=tuple([Passage(text[start:end], start, end) for start, end in self.pages]),
            blocks=tuple([Block(text[block.start : block.end], **dict(block)) for block in self.blocks]),
            timestamps=tuple([Timestamp(**dict(timestamp)) for timestamp in self.timestamps]),
        )


class ReadRequest(RequestModel):
    """The `url` of a document to fetch, or a `text`, and optionally its `input_format`."""

    url: Url | None = None
    text: Annotated[str | None, create_exclusive_validator("url")] = Field(
        default=None, validate_default=True
    )
    input_format: InputFormat | None = None


class DocumentResponse(BaseModel):
    """A parsed document: its `source`, `title` and `text`, and its structure as offsets in `text`."""

    source: str | None
    title: str | None
    text: str
    blocks: list[BlockFields]
    headings: list[tuple[int, int]]
    pages: list[tuple[int, int]]
    timestamps: list[TimestampFields]


@router.post("/read", response_model=DocumentResponse)
async def read_url(body: ReadRequest, request: Request) -> AsciiJsonResponse:
    """Return the text and the structure of `url` or `text`, to be parsed once and summarized many times."""
    fields = DocumentFields(url=body.url, text=body.text)
    document_input = await load_document_input(fields, request, body.input_format)
    if isinstance(document_input, DocumentFields) and len(await request.body()) <= MAX_IN_PROCESS_BYTES:
        return AsciiJsonResponse(_parse_and_serialize(document_input))
    return AsciiJsonResponse(await run_cancellable_job(request, _parse_and_serialize, document_input))


@router.post("/read/file", response_model=DocumentResponse)
async def read_file(
    file: UploadFile,
    request: Request,
    input_format: Annotated[InputFormat | None, Form()] = None,
    encoding: Annotated[Encoding | None, Form()] = None,
) -> AsciiJsonResponse:
    """Return the text of the uploaded `file`, decoded as `encoding` and parsed as `input_format`."""
    document_input = await read_upload(file, input_format, encoding)
    return AsciiJsonResponse(await run_cancellable_job(request, _parse_and_serialize, document_input))


async def load_document_input(
    body: DocumentFields, request: Request, input_format: str | None
) -> DocumentInput:
    """Get the document of a JSON request, without parsing it.

    Args:
        body: Holds the text, or the URL to fetch.
        request: Holds the private hosts that may be fetched. A download stops if its client disconnects.
        input_format: The format's name. If None, a text is plain and a download's format is detected.

    Returns:
        `body` for plain text, and otherwise an `UnparsedDocument`.

    Raises:
        FieldError: If the URL cannot be fetched.
    """
    if body.url is not None:
        return await _download_document(body.url, request, input_format)
    if input_format not in (None, "text"):
        return UnparsedDocument(
            Content((body.text or "").encode(), charset="utf-8"), None, "text", input_format
        )
    return body


async def read_upload(
    file: UploadFile, input_format: str | None, encoding: str | None = None
) -> UnparsedDocument:
    """Return the bytes of the uploaded `file`, with its `input_format` and `encoding` (None to detect)."""
    content = Content(await file.read(), PurePosixPath(file.filename or "").suffix, encoding=encoding)
    return UnparsedDocument(content, file.filename, "file", input_format)


def parse_document(document_input: DocumentInput) -> Document:
    """Return `document_input` as a `Document`, parsing it if necessary.

    Raises:
        FieldError: If `document_input` cannot be parsed.
    """
    if isinstance(document_input, DocumentFields):
        return document_input.build_document()
    with map_errors_to_field("body", document_input.field_name):
        document = parse_content(document_input.content, document_input.input_format)
    return replace(document, source=document_input.source)


def serialize_document(document: Document) -> dict[str, object]:
    """Return `document` as a `DocumentResponse`, in the form of a dict."""
    block_defaults = {"speaker": None, "is_header": False}.items()
    return {
        "source": document.source,
        "title": document.title,
        "text": document.text,
        "blocks": [
            dict(item for item in block._asdict().items() if item[0] != "text" and item not in block_defaults)
            for block in document.blocks
        ],
        "headings": [(start, end) for _, start, end in document.headings],
        "pages": [(start, end) for _, start, end in document.pages],
        "timestamps": [timestamp._asdict() for timestamp in document.timestamps],
    }


async def _download_document(url: str, request: Request, input_format: str | None) -> UnparsedDocument:
    """Fetch `url` in a thread. A private address is rejected unless the server's settings allow its host."""
    allowed_hosts, cancel_event = request.state.settings.allowed_hosts, threading.Event()
    download = functools.partial(fetch_url, url, allowed_hosts=allowed_hosts, cancel_event=cancel_event)
    pending_response = anyio.to_thread.run_sync(download, abandon_on_cancel=True)
    try:
        with map_errors_to_field("body", "url"):
            response = await cancel_on_disconnect(request, pending_response)
    finally:
        cancel_event.set()
    return UnparsedDocument(response.content, redact_url(url), "url", input_format)


def _parse_and_serialize(document_input: DocumentInput) -> dict[str, object]:
    """Parse `document_input`, and return a `DocumentResponse` as a dict."""
    return serialize_document(parse_document(document_input))
