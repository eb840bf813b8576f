"""Parse a MIME message within the limits, and decode its headers and text parts."""

import codecs
import email.header
import email.policy
import functools
import re
from email.errors import HeaderParseError
from email.message import EmailMessage, MIMEPart
from typing import Any

from nutgraf import limits
from nutgraf.readers.blocks import normalize_whitespace
from nutgraf.readers.formats import Content
from nutgraf.utils.strings import decode_text, normalize_line_ends

_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_ASCII_TRANSFER_ENCODINGS = ("base64", "quoted-printable")

# A line that ends in a space continues in the next one, if that has the same quote depth.
_FLOWED_PARAGRAPH_PATTERN = re.compile(
    r"^(>*+) ?+(?!-- $)(.++(?:(?<= )\n\1(?!>| ?-- $| ?$).++)++)", re.MULTILINE
)


class MimeParser:
    """Parses one file.

    Args:
        content: The bytes of the file, with its declared and user-specified encodings.

    Attributes:
        message: The message. Headers are parsed lazily, so reading one can raise `InputError`.

    Raises:
        InputError: If the message is over a limit.
    """

    def __init__(self, content: Content) -> None:
        data = content.data
        self._user_label = self._file_label = content.encoding
        # A message that was saved or sent as text is in one encoding, whatever its parts declare.
        if content.charset or data.startswith(_BYTE_ORDER_MARKS) or data[1:2] == b"\0":
            data = content.decode().encode()
            self._user_label, self._file_label = None, "utf-8"
        line_count = data.count(b"\n") + data.count(b"\r") - data.count(b"\r\n")
        limits.check_count(line_count, limits.MAX_LINES, "lines")
        self._part_count = self._header_character_count = 0
        policy = email.policy.default.clone(
            # The standard library parses a header again on each access, in quadratic time.
            header_factory=functools.cache(self._parse_header),
            message_factory=self._create_part,
        )
        self.message: EmailMessage = email.message_from_bytes(data, policy=policy)

    def decode_header(self, part: MIMEPart, name: str) -> str:
        """Return the header of `part` with the lowercase `name` as text, or "" if it is missing."""
        value = next((value for key, value in part.raw_items() if key.lower() == name), "")
        self._count_header(value)
        if not value.isascii():
            value = decode_text(value.encode("ascii", "surrogateescape"), self._get_label(part, is_raw=True))
        elif "=?" in value:
            try:
                fragments = email.header.decode_header(value)
            except HeaderParseError:
                fragments = [(value.encode(), None)]
            value = "".join(
                decode_text(data, self._user_label or label or "ascii") if isinstance(data, bytes) else data
                for data, label in fragments
            )
        return normalize_whitespace(value)

    def decode_part(self, part: MIMEPart) -> str:
        """Return the text of the leaf `part`."""
        payload = part.get_payload(decode=True)
        is_raw = str(part.get("Content-Transfer-Encoding")).strip().lower() not in _ASCII_TRANSFER_ENCODINGS
        data = payload if isinstance(payload, bytes) else b""
        # 7-bit encodings, such as ISO-2022-JP, are unchanged in a file that was saved as text.
        return decode_text(data, self._get_label(part, is_raw=is_raw and not data.isascii()))

    def decode_plain_part(self, part: MIMEPart) -> str:
        """Return the text of the `text/plain` `part`, with LF line ends and with flowed lines joined."""
        text = self.decode_part(part)
        limits.check_character_count(len(text))
        text = normalize_line_ends(text)
        limits.check_count(text.count("\n"), limits.MAX_LINES, "lines")
        parameters = getattr(part["Content-Type"], "params", {})
        if parameters.get("format", "").lower() != "flowed":  # RFC 3676
            return text
        separator = "" if parameters.get("delsp", "").lower() == "yes" else " "

        def join_lines(paragraph: re.Match[str]) -> str:
            """Return the flowed `paragraph` as one line."""
            prefix, lines = paragraph.groups()
            joined_lines = separator.join(lines.replace(f"\n{prefix} ", f"\n{prefix}").split(f" \n{prefix}"))
            return f"{prefix} {joined_lines}" if prefix else joined_lines

        return _FLOWED_PARAGRAPH_PATTERN.sub(join_lines, text)

    def _get_label(self, part: MIMEPart, *, is_raw: bool) -> str | None:
        """Return the encoding label of `part`. `is_raw` is whether its bytes are those of the file."""
        label = self._file_label if is_raw else self._user_label
        return label or getattr(part["Content-Type"], "params", {}).get("charset")

    def _create_part(self, policy: Any) -> EmailMessage:
        """Return an empty part with `policy`, after counting it against the limit."""
        self._part_count += 1
        limits.check_count(self._part_count, limits.MAX_EMAIL_PARTS, "MIME parts", is_partial=True)
        return _DepthLimitedMessage(policy)

    def _parse_header(self, name: str, value: str) -> Any:
        """Return the parsed header `name`, after counting its `value` against the limit."""
        self._count_header(value)
        return email.policy.default.header_factory(name, value)

    def _count_header(self, value: str) -> None:
        """Raise `InputError` if the headers that were read, including `value`, are over the limit."""
        self._header_character_count += len(value)
        limits.check_count(
            self._header_character_count,
            limits.MAX_EMAIL_HEADER_CHARACTERS,
            "characters in Subject, From and Content-* headers",
            is_partial=True,
        )


class _DepthLimitedMessage(EmailMessage):
    """A MIME part with limited nesting: the parser tests each line against every enclosing boundary."""

    _depth = 0

    def attach(self, payload: Any) -> None:
        """Add the part `payload`, or raise `InputError` if it is nested too deeply."""
        payload._depth = self._depth + 1
        limits.check_count(
            payload._depth, limits.MAX_EMAIL_DEPTH, "levels of nested MIME parts", is_partial=True
        )
        super().attach(payload)
