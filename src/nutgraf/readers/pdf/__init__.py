"""Read a PDF: extract its lines with PDFium, remove the running heads, and group the rest into blocks."""

from itertools import takewhile

from nutgraf.document import Document
from nutgraf.errors import InputError
from nutgraf.readers.blocks import TextBlock, assemble_document
from nutgraf.readers.pdf.blocks import build_blocks
from nutgraf.readers.pdf.lines import Line, extract_lines
from nutgraf.readers.pdf.paragraphs import move_bottom_lines
from nutgraf.readers.pdf.running_heads import remove_headers_and_footers

_MAX_CHARS_ABOVE_TITLE = 120  # in one paragraph, such as a journal's name and issue


def parse_document(data: bytes) -> Document:
    """Return the blocks and page offsets of the PDF file `data`.

    Raises:
        InputError: If the PDF is corrupt, encrypted or over a limit, or has no text.
    """
    pages, title = extract_lines(data)
    pages = remove_headers_and_footers(pages)
    blocks = build_blocks([line for page in pages for line in move_bottom_lines(page)])
    if not blocks:
        raise InputError(
            "the PDF has no text, so it is probably scanned: add text with an OCR tool such as ocrmypdf"
        )
    return assemble_document(blocks, title or _find_title(pages, blocks), len(pages))


def _find_title(pages: list[list[Line]], blocks: list[TextBlock]) -> str | None:
    """Return the heading among `blocks` that has the largest font on the first of `pages` with text."""
    page = next(filter(None, pages))
    largest_line = max(page, key=lambda line: line.font_size if len(line.text) > 2 else 0)
    for block in takewhile(lambda block: block.page_offsets[0][0] == largest_line.page_index, blocks):
        if block.is_heading and block.text.startswith(largest_line.text[:-1]):
            return block.text
        if block.kind == "prose" and len(block.text) > _MAX_CHARS_ABOVE_TITLE:
            break
    return None
