"""Limits on input size, set well above normal use, and the functions that enforce them."""

from nutgraf.errors import InputError

MB = 1_000_000

MAX_CHARACTERS = 30_000_000  # in one text: about five million words
MAX_FILE_BYTES = 500 * MB
MAX_MARKUP_BYTES = 100 * MB  # a text or HTML file, or the decompressed text parts of a DOCX or EPUB
MAX_DATA_BYTES = 4000 * MB  # one data file for training or evaluation, decompressed
MAX_PDF_PAGES = 10_000
MAX_LINES = 2_000_000  # of subtitles or an e-mail message

MAX_ARCHIVE_MEMBERS = 100_000
MAX_XML_NODES = 6_000_000  # in the XML parts of a DOCX or EPUB; libxml2 allocates about 130 bytes per node
MAX_DOCX_PARAGRAPHS = 750_000  # including empty paragraphs and table cells
MAX_DOCX_PARAGRAPH_DEPTH = 10  # Paragraphs nest through text boxes.
MAX_EPUB_CHAPTERS = 10_000

MAX_HTML_ELEMENTS = 750_000  # in one page, or in all chapters of an EPUB
MAX_HTML_ATTRIBUTES = 1_500_000
MAX_ELEMENT_ATTRIBUTES = 500  # lxml takes quadratic time in the attributes of one element.
MAX_HTML_DEPTH = 2048  # libxml2's maximum
MAX_HTML_DEPTH_SUM = 20_000_000  # trafilatura visits the ancestors of each element.
MAX_HTML_TAG_DEPTH_SUM = 60_000_000  # libxml2 searches all open elements for an unmatched tag.
MAX_PAGE_PARAGRAPHS = 200_000
MAX_PAGE_INLINE_ELEMENTS = 30_000  # in one line or table row; trafilatura takes quadratic time in them

MAX_MARKDOWN_LINES = 1_000_000
MAX_MARKDOWN_BLOCKS = 400_000
MAX_MARKDOWN_MARKUP = 1_000_000  # characters that can start inline markup

MAX_EMAIL_PARTS = 1000
MAX_EMAIL_DEPTH = 30
MAX_EMAIL_HEADER_CHARACTERS = 100_000  # in the headers that are parsed

MAX_DOWNLOAD_BYTES = 100 * MB
DOWNLOAD_TIMEOUT_SECONDS = 60
READ_TIMEOUT_SECONDS = 15
MAX_REDIRECTS = 8

MAX_FEED_BYTES = 30 * MB
MAX_FEED_ITEMS = 1000  # Of a longer feed, only this many of the newest items are read.
MAX_FEEDS = 10_000  # in one digest

MAX_REQUEST_BYTES = 50 * MB
MAX_REQUEST_ITEMS = 1000


def check_byte_count(byte_count: int, limit: int, message_prefix: str = "the content is") -> None:
    """Check a size in bytes against its limit.

    Args:
        byte_count: The measured size.
        limit: The maximum size, a multiple of `MB`.
        message_prefix: The subject and verb of the error message, such as "the feed is".

    Raises:
        InputError: If `byte_count` is greater than `limit`.
    """
    if byte_count > limit:
        raise InputError(
            f"{message_prefix} over the limit of {limit // MB} MB ({byte_count:,} bytes counted): "
            "split it into parts"
        )


def check_character_count(character_count: int) -> None:
    """Raise `InputError` if `character_count` is greater than `MAX_CHARACTERS`."""
    if character_count > MAX_CHARACTERS:
        raise InputError(
            f"the text is over the limit of {MAX_CHARACTERS:,} characters ({character_count:,} counted): "
            "split it into parts"
        )


def check_count(count: int, limit: int, unit: str, *, is_partial: bool = False) -> None:
    """Check a count against its limit.

    Args:
        count: The measured value.
        limit: The maximum that is accepted.
        unit: What was counted, as a plural noun phrase.
        is_partial: Whether counting stopped before the end of the input.

    Raises:
        InputError: If `count` is greater than `limit`.
    """
    if count > limit:
        raise build_count_error(count, limit, unit, is_partial=is_partial)


def build_count_error(count: int, limit: int, unit: str, *, is_partial: bool = False) -> InputError:
    """Build the error for a count that is over its limit.

    Args:
        count: The measured value.
        limit: The maximum that is accepted.
        unit: What was counted, as a plural noun phrase.
        is_partial: Whether counting stopped before the end of the input.

    Returns:
        An error whose message names the value and the limit.
    """
    count_text = f"at least {count:,}" if is_partial else f"{count:,}"
    return InputError(
        f"the document has {count_text} {unit}, over the limit of {limit:,}: split it into parts"
    )
