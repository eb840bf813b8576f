"""The Model Context Protocol server behind `nutgraf mcp`. It needs the `mcp` extra."""

import contextlib
from collections.abc import Iterator
from typing import Annotated, Any

from nutgraf.errors import MissingExtraError, NutgrafError, OptionError

try:
    from mcp.server import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.types import CallToolResult, TextContent, ToolAnnotations
except ModuleNotFoundError as error:
    raise MissingExtraError("mcp") from error

from pydantic import BaseModel, Field

from nutgraf.blocks import BlockKind
from nutgraf.document import Document
from nutgraf.integrations.documents import DocumentStore
from nutgraf.methods.encoder.model import load_encoder
from nutgraf.pruning import prune_passages, validate_question
from nutgraf.summarizer import summarize
from nutgraf.summary import Sentence, Summary
from nutgraf.text.token_counter import load_token_counter
from nutgraf.utils.strings import replace_surrogates
from nutgraf.version import __version__

_DEFAULT_QUERY_WORDS = 200
_MAX_ERROR_CHARACTERS = 1000  # A message may quote an argument.
_MAX_LISTED_PAGES = 20

PathArgument = Annotated[
    str | None,
    Field(
        description="A PDF, DOCX, EPUB, HTML, Markdown, text, e-mail or subtitle file under a root directory."
    ),
]
UrlArgument = Annotated[str | None, Field(description="The http(s) URL of a page or a file.")]
TextArgument = Annotated[str | None, Field(description="The plain text of a document.")]
WordsArgument = Annotated[int | None, Field(ge=1, description="The maximum number of words.")]
SentencesArgument = Annotated[int | None, Field(ge=1, description="The number of sentences.")]
TokensArgument = Annotated[
    int | None, Field(ge=1, description="The maximum number of tokens, if the server has a tokenizer.")
]


class SentenceResult(BaseModel):
    """A sentence of the document, word for word. `start` and `end` are offsets into the document's text."""

    text: str
    score: float
    start: int
    end: int
    kind: BlockKind
    page: int | None = None
    section: str | None = None
    speaker: str | None = None
    seconds: float | None = None


class ToolResult(BaseModel):
    """The selected `sentences` in document order. `pages_without_text` are blank or scanned PDF pages."""

    source: str | None = None
    title: str | None = None
    sentences: list[SentenceResult]
    pages_without_text: list[int] | None = None


class _Tools:
    """The server's tools. A method's docstring is the description that a language model reads."""

    def __init__(self, store: DocumentStore, encoder: str | None, tokenizer: str | None) -> None:
        self._store = store
        self._encoder = encoder
        self._tokenizer = tokenizer

    def summarize_document(
        self,
        path: PathArgument = None,
        url: UrlArgument = None,
        text: TextArgument = None,
        interests: Annotated[list[str] | None, Field(description="Words and phrases to favor.")] = None,
        words: WordsArgument = None,
        sentences: SentencesArgument = None,
        tokens: TokensArgument = None,
    ) -> Annotated[CallToolResult, ToolResult]:
        """Return the most important sentences of a document, word for word, with their page and section.

        Pass exactly one of path, url and text. By default, an article gives 2 to 4 sentences and a book 20.
        """
        with _convert_errors():
            options = self._build_options(words, sentences, tokens)
            if text and not (path or url):  # A string is summarized faster than a `Document`.
                return _build_result(Document(""), summarize(text, interests=interests, **options))
            document = self._read_document(path, url, text)
            return _build_result(document, summarize(document, interests=interests, **options))

    def query_document(
        self,
        query: Annotated[str, Field(description="A question, or a request such as 'summarize the costs'.")],
        path: PathArgument = None,
        url: UrlArgument = None,
        text: TextArgument = None,
        words: WordsArgument = None,
        sentences: SentencesArgument = None,
        tokens: TokensArgument = None,
        min_score: Annotated[
            float | None,
            Field(
                ge=0, le=1, description="Drop sentences less likely than this to be evidence, such as 0.05."
            ),
        ] = None,
    ) -> Annotated[CallToolResult, ToolResult]:
        """Return the sentences of a document that answer a query, word for word, with their page and section.

        Pass exactly one of path, url and text. The default length is 200 words. Use it instead of reading a
        long document; further queries on the same document are fast.
        """
        with _convert_errors():
            validate_question(query)
            options = self._build_options(words, sentences, tokens)
            if not (words or sentences or tokens):
                options["words"] = _DEFAULT_QUERY_WORDS
            document = self._read_document(path, url, text)
            if min_score is None:
                return _build_result(document, summarize(document, query=query, **options))
            return _build_result(
                document, prune_passages([document], query, min_score=min_score, **options)[0]
            )

    def _build_options(self, words: int | None, sentences: int | None, tokens: int | None) -> dict[str, Any]:
        """Return the library's options for a budget of `words`, `sentences` and `tokens`."""
        if tokens and not self._tokenizer:
            raise OptionError("tokens needs a server that was started with --tokenizer: pass words instead")
        token_options = {"tokens": tokens, "tokenizer": self._tokenizer} if tokens else {}
        return {"words": words, "sentences": sentences, "encoder": self._encoder, **token_options}

    def _read_document(self, path: str | None, url: str | None, text: str | None) -> Document:
        """Return the document in whichever of `path`, `url` and `text` is not empty."""
        if sum(map(bool, (path, url, text))) != 1:
            raise OptionError("exactly one of path, url and text is required")
        if path:
            return self._store.read_file(path)
        return self._store.read_url(url) if url else self._store.read_text(text or "")


def create_server(
    store: DocumentStore, encoder: str | None = None, tokenizer: str | None = None
) -> MCPServer:
    """Create the server, with the tools `summarize` and `query`. Its `run` serves standard input and output.

    Args:
        store: Reads the documents.
        encoder: The encoder of all calls, or None. A call cannot name one.
        tokenizer: The tokenizer for the argument `tokens`, or None to reject that argument.

    Raises:
        NutgrafError: If `encoder` or `tokenizer` cannot be loaded.
    """
    if encoder is not None:
        load_encoder(encoder)
    if tokenizer is not None:
        load_token_counter(tokenizer)
    roots = replace_surrogates(", ".join(map(str, store.roots)))
    server = MCPServer(
        "nutgraf",
        version=__version__,
        instructions="Selects sentences from documents, without rewriting them. "
        + (f"It reads files only under {roots}." if roots else "It reads no files, only URLs and texts."),
        log_level="WARNING",
    )
    tools, annotations = _Tools(store, encoder, tokenizer), ToolAnnotations(read_only_hint=True)
    server.add_tool(tools.summarize_document, "summarize", annotations=annotations)
    server.add_tool(tools.query_document, "query", annotations=annotations)
    return server


@contextlib.contextmanager
def _convert_errors() -> Iterator[None]:
    """Raise a `NutgrafError` in the `with` block as a `ToolError`, whose message the client receives."""
    try:
        yield
    except NutgrafError as error:
        raise ToolError(replace_surrogates(str(error)[:_MAX_ERROR_CHARACTERS])) from error


def _build_result(document: Document, summary: Summary) -> CallToolResult:
    """Return `summary` of `document` both as structured content and as compact text for a language model."""
    sentences = [
        _build_fields(sentence, SentenceResult) | {"text": replace_surrogates(sentence.display_text)}
        for sentence in summary.sentences
    ]
    lines = list(map(_format_sentence, summary.sentences)) or ["No sentence of the document matches."]
    page_numbers = list(document.pages_without_text)
    if page_numbers:
        listed_numbers = ", ".join(map(str, page_numbers[:_MAX_LISTED_PAGES]))
        ellipsis = ", ..." if len(page_numbers) > _MAX_LISTED_PAGES else ""
        lines.append(f"[Not read, because they are blank or scanned: pages {listed_numbers}{ellipsis}]")
    content = _build_fields(document, ToolResult) | {
        "sentences": sentences,
        "pages_without_text": page_numbers,
    }
    return CallToolResult(
        content=[TextContent(text=replace_surrogates("\n".join(lines)))], structured_content=content
    )


def _build_fields(value: object, model: type[BaseModel]) -> dict[str, object]:
    """Return the attributes of `value` that are fields of `model`, without None or lone surrogates."""
    fields = {name: getattr(value, name, None) for name in model.model_fields}
    return {
        name: replace_surrogates(item) if isinstance(item, str) else item
        for name, item in fields.items()
        if item is not None
    }


def _format_sentence(sentence: Sentence) -> str:
    """Return `sentence` after its location, such as "[page 4; section: Costs] Fares rise."."""
    labels = [
        sentence.page and f"page {sentence.page}",
        sentence.section and f"section: {sentence.section}",
        sentence.kind != "prose" and sentence.kind,
        sentence.speaker and f"speaker: {sentence.speaker}",
        sentence.seconds is not None and f"at {sentence.seconds:.0f} s",
    ]
    location = "; ".join([label for label in labels if isinstance(label, str) and label])
    return f"[{location}] {sentence.display_text}" if location else sentence.display_text
