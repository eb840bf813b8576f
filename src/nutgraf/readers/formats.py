"""Detect the format of an input, and dispatch to the reader module of that format."""

import importlib
import re
from typing import NamedTuple

from nutgraf import limits
from nutgraf.document import Document
from nutgraf.errors import InputError
from nutgraf.utils.messages import add_command_advice
from nutgraf.utils.strings import decode_text, normalize_line_ends

# Each format except "text" has a module of the same name with a `parse_document` function.
FORMATS = ("text", "markdown", "html", "pdf", "docx", "epub", "subtitles", "email")
FORMATS_BY_SUFFIX = {
    **dict.fromkeys((".txt", ".text"), "text"),
    **dict.fromkeys((".md", ".markdown", ".mdown", ".mdx"), "markdown"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".srt", ".vtt"), "subtitles"),
    **dict.fromkeys((".docx", ".docm", ".dotx"), "docx"),
    ".pdf": "pdf",
    ".epub": "epub",
    ".eml": "email",
}

_BINARY_FORMATS = ("pdf", "docx", "epub")
_FORMATS_BY_MEDIA_TYPE = {
    "text/plain": "text",
    "text/markdown": "markdown",
    "text/x-markdown": "markdown",
    "text/html": "html",
    "application/xhtml+xml": "html",
    "text/vtt": "subtitles",
    "application/x-subrip": "subtitles",
    "message/rfc822": "email",
    "application/pdf": "pdf",
}
_ERRORS_BY_SIGNATURE = {
    b"\xd0\xcf\x11\xe0": (
        "the file is a legacy .doc or a password-protected Office file: save it as an unprotected .docx"
    ),
    b"{\\rtf": "the file is RTF: save it as .docx or as text",
    b"%!PS": "the file is PostScript: convert it to PDF",
}
_PDF_MARKER_SEARCH_BYTES = 1024  # at the start for the header, and at the end for %%EOF
_EPUB_MIMETYPE_SEARCH_BYTES = 200
_TEXT_PREFIX_CHARS = 16_384
_PDF_HEADER_PATTERN = re.compile(rb"(?:\A|[\r\n\xbf\0 ])%PDF-\d\.\d[ \t]*[\r\n%]")

# These are compiled on first use, because most inputs declare their format.
_EMAIL_HEADER_REGEX = r"[\w-]+:.*\n(?:[ \t].*\n)*+"
_PREFIX_REGEXES_BY_FORMAT = {
    "html": r"(?is)\s*+(?:<\?xml[^>]*+>\s*+|<!--.*?-->\s*+)*+<(?:!doctype\s+html|html|head|body|meta|title"
    r"|article|main|section|div|p|h1)[\s>]",
    "subtitles": r"WEBVTT\b|\s*\d+\s*\n\d+:\d\d:\d\d[,.]\d+ *-->",
    "email": rf"(?i)(?:From .*\n)?(?=(?:{_EMAIL_HEADER_REGEX})*from:.*@)"
    rf"(?:{_EMAIL_HEADER_REGEX})*(?:subject|mime-version|message-id):",
    "markdown": r"(?ms)---\s*\n[\w-]+:|.*?^(?:#{1,6} \S|```)",
}
_XML_ROOT_START_REGEX = r"\s*+(?:<[?!][^>]*+>\s*+)*+<"
_ERRORS_BY_PREFIX_REGEX = {
    rf"{_XML_ROOT_START_REGEX}(?:rss|feed|rdf:RDF|opml)[\s>]": (
        add_command_advice(
            "the content is a feed or a list of feeds: subscribe to it", "pass it to nutgraf digest"
        )
    ),
    rf"{_XML_ROOT_START_REGEX}svg[\s>]": "the content is an SVG image: export it as PDF",
    r"\s*+<\?xml ": "the content is XML: convert it to HTML or to text",
}


class Content(NamedTuple):
    """The bytes of an input, with the metadata that indicates their format and encoding.

    Attributes:
        data: The unparsed bytes.
        suffix: The suffix of the file name or URL path, including the dot, or an empty string.
        media_type: The lowercase media type from the `Content-Type` header, if any.
        charset: The encoding label from the `Content-Type` header, if any.
        encoding: The encoding label from the user, if any, which overrides all declared labels.
    """

    data: bytes
    suffix: str = ""
    media_type: str | None = None
    charset: str | None = None
    encoding: str | None = None

    def decode(self) -> str:
        """Return the text of `data`, or raise `InputError` if it is binary."""
        return decode_text(self.data, self.encoding or self.charset)


def detect_and_parse(content: Content, format: str | None) -> Document:
    """Parse `content` with the reader of its format.

    Args:
        content: The input.
        format: One of `FORMATS`, or None to detect it from the file signature, then the media type and
            suffix, then the start of the text.

    Returns:
        The document, which may have no text.

    Raises:
        InputError: If `content` is empty, corrupt, over a limit, or in an unsupported format.
    """
    data = content.data
    if not data:
        raise InputError("the content is empty (0 bytes)")
    for signature, message in _ERRORS_BY_SIGNATURE.items():
        if data.startswith(signature):
            raise InputError(message)
    format = format or _detect_binary_format(data) or _get_declared_format(content)
    if format in _BINARY_FORMATS:
        return _call_reader(format, data)
    limits.check_byte_count(len(data), limits.MAX_MARKUP_BYTES)
    text = "" if format == "email" else content.decode()
    format = format or _detect_text_format(text)
    if format == "email":
        return _call_reader(format, content)  # Each MIME part declares a separate charset.
    return Document(text) if format == "text" else _call_reader(format, text)


def _call_reader(format: str, data: bytes | str | Content) -> Document:
    """Parse `data` with the module of `format`, which is imported on first use because imports are slow."""
    return importlib.import_module(f"nutgraf.readers.{format}").parse_document(data)


def _detect_binary_format(data: bytes) -> str | None:
    """Return "pdf", "epub" or "docx" according to the file signature of `data`, or None."""
    if data.startswith(b"%PDF-") or (
        b"%%EOF" in data[-_PDF_MARKER_SEARCH_BYTES:]
        and _PDF_HEADER_PATTERN.search(data, 0, _PDF_MARKER_SEARCH_BYTES)
    ):
        return "pdf"
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        is_epub = b"epub+zip" in data[:_EPUB_MIMETYPE_SEARCH_BYTES] or b"META-INF/container.xml" in data
        return "epub" if is_epub else "docx"
    return None


def _get_declared_format(content: Content) -> str | None:
    """Return the format that the media type or else the suffix of `content` indicates, or None."""
    suffix_format = FORMATS_BY_SUFFIX.get(content.suffix.lower())
    media_type_format = _FORMATS_BY_MEDIA_TYPE.get(content.media_type or "")
    # Servers label any raw file text/plain, so the suffix takes precedence for Markdown and subtitles.
    if media_type_format == "text" and suffix_format in ("markdown", "subtitles"):
        return suffix_format
    return media_type_format or suffix_format


def _detect_text_format(text: str) -> str:
    """Return the format that the start of `text` indicates. Raise `InputError` for XML other than XHTML."""
    prefix = normalize_line_ends(text[:_TEXT_PREFIX_CHARS])
    format = next(
        (name for name, regex in _PREFIX_REGEXES_BY_FORMAT.items() if re.match(regex, prefix)), "text"
    )
    if format != "html":
        for regex, message in _ERRORS_BY_PREFIX_REGEX.items():
            if re.match(regex, prefix):
                raise InputError(message)
    return format
