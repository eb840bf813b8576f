"""Read an e-mail message: all its inline parts, with quoted history and signatures classified as such."""

import re
from email.message import EmailMessage, MIMEPart
from typing import cast

from nutgraf.document import Document
from nutgraf.errors import InputError
from nutgraf.readers.blocks import assemble_document
from nutgraf.readers.email.bodies import BodyBlock, parse_html_body, parse_plain_body
from nutgraf.readers.email.history import Envelope
from nutgraf.readers.email.mime import MimeParser
from nutgraf.readers.formats import Content

# Some senders put only "view this message in a browser" in the plain alternative.
_MAX_PLACEHOLDER_CHARS = 2000
_MAX_HTML_TO_PLAIN_LENGTH_RATIO = 3

_DISPLAY_NAME_PATTERN = re.compile(r"[^<@]*+(?=<)")


def parse_document(content: Content) -> Document:
    """Return the body of the MIME message in `content`, with its subject as the title.

    Raises:
        InputError: If the message is corrupt, has no text part, or is over a limit.
    """
    try:
        parser = MimeParser(content)
        envelope = _read_envelope(parser, parser.message)
        blocks = _read_message(parser, parser.message, envelope)
    except InputError:
        raise
    except (ValueError, LookupError, AttributeError, TypeError, RecursionError) as error:
        # The standard library's header parser raises all of these.
        raise InputError("the message is corrupt or nested too deeply: save the message again") from error
    if not blocks:
        raise InputError("the message has no text: save any attachments and open those files")

    # A forward without a comment is summarized by the message that it encloses.
    roles = {role for _, role in blocks}
    body_role = next(role for role in ("body", "quoted", "boilerplate") if role in roles)
    for block, role in blocks:
        if role != body_role:
            block.kind = "quoted" if role == "quoted" else "boilerplate"
    return assemble_document([block for block, _ in blocks], envelope.subject)


def _read_envelope(parser: MimeParser, message: EmailMessage) -> Envelope:
    """Return the headers of `message` that help to classify its body."""
    display_name = _DISPLAY_NAME_PATTERN.match(parser.decode_header(message, "from"))
    return Envelope(parser.decode_header(message, "subject"), display_name[0] if display_name else "")


def _read_message(parser: MimeParser, message: EmailMessage, envelope: Envelope) -> list[BodyBlock]:
    """Return the blocks of `message`, including its attached messages if it forwards them."""
    attached_parts: list[MIMEPart] = []
    blocks = _read_part(parser, message, envelope, attached_parts)
    is_forward = envelope.is_forward or not any(role == "body" for _, role in blocks)
    for part in attached_parts:
        attached_message = cast(EmailMessage, part.get_payload(0))
        attached_blocks = _read_message(parser, attached_message, _read_envelope(parser, attached_message))
        if is_forward or not part.is_attachment():
            blocks += attached_blocks
        else:
            blocks += [(block, "quoted" if role == "body" else role) for block, role in attached_blocks]
    return blocks


def _read_part(
    parser: MimeParser, part: MIMEPart, envelope: Envelope, attached_parts: list[MIMEPart]
) -> list[BodyBlock]:
    """Return the blocks of the inline text in `part`, and add its `message/rfc822` to `attached_parts`."""
    media_type = part.get_content_type()
    if media_type == "message/rfc822":
        attached_parts.append(part)
    elif part.is_attachment():
        pass
    elif media_type == "text/html":
        return parse_html_body(parser.decode_part(part), envelope)
    elif media_type == "text/plain":
        return parse_plain_body(parser.decode_plain_part(part), envelope)
    elif media_type == "multipart/alternative":
        blocks: list[BodyBlock] = []
        for alternative in part.iter_parts():
            if (character_count := _count_characters(blocks)) > _MAX_PLACEHOLDER_CHARS:
                break
            other_blocks = _read_part(parser, alternative, envelope, attached_parts)
            if _count_characters(other_blocks) > _MAX_HTML_TO_PLAIN_LENGTH_RATIO * character_count:
                blocks = other_blocks
        return blocks
    elif media_type.startswith("multipart/"):
        return [
            block
            for subpart in part.iter_parts()
            for block in _read_part(parser, subpart, envelope, attached_parts)
        ]
    return []


def _count_characters(blocks: list[BodyBlock]) -> int:
    """Return the total length of the text of `blocks`."""
    return sum(len(block.text) for block, _ in blocks)
