"""Decoding, line ends, and offsets into joined strings."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

from nutgraf.errors import InputError, OptionError

# ASCII text that contains "~{" or "+AGE-" is also valid in these.
_UNDETECTED_ENCODINGS = ("hz", "utf-7")
_ALPHANUMERIC_PATTERN = re.compile(r"[^\W_]")


def decode_text(data: bytes, charset: str | None = None) -> str:
    """Return the text of `data`, with U+FFFD for each invalid byte sequence.

    Args:
        data: The encoded text.
        charset: The label from a header or from the user. A byte order mark overrides it. If it is None or
            unknown, the encoding is detected.

    Raises:
        InputError: If the encoding is detected and `data` is binary.
    """
    if encoding := _find_encoding(charset):
        import webencodings

        return webencodings.decode(data, encoding)[0]
    return data.decode(_detect_encoding(data), "replace")


def decode_stream(blocks: Iterable[bytes], charset: str | None = None) -> Iterator[str]:
    """Yield the text of consecutive `blocks`, like `decode_text`.

    Without `charset`, the encoding is detected from the first block that is not ASCII text.
    """
    if encoding := _find_encoding(charset):
        import webencodings

        yield from webencodings.iter_decode(blocks, encoding)[0]
        return
    blocks = iter(blocks)
    for block in blocks:
        decoder = codecs.getincrementaldecoder(_detect_encoding(block))("replace")
        yield (text := decoder.decode(block))
        if not text.isascii() or len(text) != len(block):
            yield from map(decoder.decode, blocks)
            yield decoder.decode(b"", final=True)


def validate_encoding(encoding: str | None) -> str | None:
    """Return `encoding`, or raise `OptionError` unless it is None or a label that `decode_text` knows."""
    if encoding is not None and not (isinstance(encoding, str) and _find_encoding(encoding)):
        raise OptionError(
            f"unknown encoding {encoding!r}: pass a label such as utf-8, windows-1252 or shift_jis, "
            "or omit it to detect the encoding"
        )
    return encoding


def normalize_line_ends(text: str) -> str:
    """Return `text` with each CRLF and each lone CR replaced by LF."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def has_alphanumeric(text: str) -> bool:
    """Return whether `text` has a letter or a digit. A document without one is rejected."""
    return _ALPHANUMERIC_PATTERN.search(text) is not None


def compute_join_offsets(strings: Iterable[str], separator: str = "\n") -> list[int]:
    """Return the start of each of `strings` in `separator.join(strings)`, and that of an appended string.

    For ["ab", "c"] the result is [0, 3, 5].
    """
    return list(accumulate((len(string) + len(separator) for string in strings), initial=0))


def mask_spans(text: str, spans: Iterable[tuple[int, int]], character: str) -> str:
    """Return `text` with `character` for each character of the ascending `spans`, which preserves offsets."""
    segments, offset = [], 0
    for start, end in spans:
        segments += [text[offset:start], character * (end - start)]
        offset = end
    return "".join([*segments, text[offset:]])


def replace_surrogates(string: str) -> str:
    """Return `string` with "?" for each lone surrogate. A command line may hold them; SQLite rejects them."""
    return str.encode(string, errors="replace").decode()


def _find_encoding(label: str | None) -> Any:
    """Return the `webencodings.Encoding` of a WHATWG label or of a codec name such as cp850, or None."""
    if not label or not label.isascii():
        return None
    import webencodings

    # WHATWG maps a few mail encodings, such as ISO-2022-KR, to one that decodes nothing.
    if (encoding := webencodings.lookup(label)) and encoding.name != "replacement":
        return encoding
    from chardet.registry import lookup_encoding  # Unlike `codecs.lookup`, it knows only character sets.

    name = lookup_encoding(label)
    if name is None or name == "utf-32":  # webencodings reads its byte order mark as that of UTF-16.
        return None
    encoding = webencodings.lookup(name)
    is_whatwg = encoding and encoding.name != "replacement"
    return encoding if is_whatwg else webencodings.Encoding(name, codecs.lookup(name))


def _detect_encoding(data: bytes) -> str:
    """Return the encoding of `data`, or raise `InputError` if it is binary."""
    import chardet  # Slow to import, and a program that passes strings never needs it.

    detection = chardet.detect(
        data,
        # A few accents among digits and brackets resemble DOS box drawing, and few files come from DOS.
        encoding_era=chardet.EncodingEra.ALL & ~chardet.EncodingEra.DOS,
        exclude_encodings=_UNDETECTED_ENCODINGS,
        max_bytes=len(data) + 1,
        prefer_superset=True,
        compat_names=False,
    )
    if detection["encoding"] is None:
        raise InputError(_describe_binary_input(detection["mime_type"] or ""))
    return detection["encoding"]


def _describe_binary_input(media_type: str) -> str:
    """Return the error message for input of the binary `media_type`."""
    if media_type.startswith("image/"):
        return "the content is an image: convert the image to text with an OCR tool such as tesseract"
    if media_type.startswith(("audio/", "video/")):
        return "the content is a recording: use a transcript or subtitles"
    if any(name in media_type for name in ("zip", "xz", "tar", "7z", "rar", "zstd")):
        return "the content is a compressed archive: extract the files first"
    return "the content is binary, not text: use text, Markdown, HTML, PDF, DOCX, EPUB, subtitles or e-mail"
