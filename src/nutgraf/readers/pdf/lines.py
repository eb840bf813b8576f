"""Extract the text lines of a PDF, with their coordinates and fonts.

For speed, only a few characters of each line are measured. Coordinates are in points, and an em is one
font size.
"""

import math
import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from nutgraf import limits
from nutgraf.errors import InputError
from nutgraf.readers.blocks import normalize_whitespace
from nutgraf.readers.pdf.characters import CharacterMetrics, load_pages
from nutgraf.readers.pdf.direction import RIGHT_TO_LEFT_PATTERN, is_right_to_left, reorder_line
from nutgraf.readers.pdf.line_numbers import remove_line_numbers
from nutgraf.readers.pdf.marks import restore_marks

LINE_END_HYPHEN = "\ufffe"  # PDFium substitutes this for a line-end hyphen and its line break.

_MIN_GUTTER_EMS = 1.0  # between two columns
_MIN_ROW_GUTTER_EMS = 0.8  # in a single row, once the columns are detected
_MIN_TWO_COLUMN_LINE_CHARS = 51
_COLUMN_TOLERANCE_POINTS = 1
_MIN_CELL_GAP_EMS = 1.0
_MAX_MEAN_CHARACTER_EMS = 0.53  # of a line without gaps
# Deletes control characters and placeholders, and replaces ligatures and the bullets of symbol fonts.
_CLEANUP_TABLE = str.maketrans(
    dict.fromkeys(map(chr, [*range(1, 9), *range(14, 28)]))
    | {
        "ﬀ": "ff",
        "ﬁ": "fi",
        "ﬂ": "fl",
        "ﬃ": "ffi",
        "ﬄ": "ffl",
    }
    | dict.fromkeys("\x88\uf0b7\uf0a7", "•")
)

_CLEANUP_PATTERN = re.compile(f"[{''.join(map(chr, _CLEANUP_TABLE))}]")
_LINE_PATTERN = re.compile(rf"[^\s{LINE_END_HYPHEN}][^\r\n{LINE_END_HYPHEN}]*{LINE_END_HYPHEN}?(?<!\s)")
_WORD_GAP_PATTERN = re.compile(r" (?<=\S ) *+(?=\S)")
_CODE_COMMENT_PATTERN = re.compile(r"(?:^| )(?:#+|//|/\*) ")
_GENERATED_TITLE_PATTERN = re.compile(r"(?i)\(?(?:untitled|anonymous|unspecified)|microsoft |.*\.\w{3,4}$")

_PDFIUM_LOCK = threading.Lock()  # PDFium is not thread-safe.


@dataclass(slots=True)
class Line:
    """One line of text on a page.

    Attributes:
        text: The text, with normalized whitespace. It may end in `LINE_END_HYPHEN`.
        page_index: The zero-based index of the page.
        left: The x coordinate of the left edge. A right-to-left page is mirrored.
        right: The x coordinate of the right edge.
        baseline: The distance of the baseline from the bottom of the page.
        font_size: The font size of the middle character.
        is_bold: Whether the line is in a bold font.
        is_code: Whether the line is in a monospaced font.
        cells: The parts of `text` between wide gaps, as in a table row. Empty if there is no such gap.
    """

    text: str
    page_index: int
    left: float
    right: float
    baseline: float
    font_size: float
    is_bold: bool
    is_code: bool
    cells: tuple[str, ...] = ()


def extract_lines(data: bytes) -> tuple[list[list[Line]], str | None]:
    """Extract the lines and the title of the PDF file `data`.

    Returns:
        The non-empty lines of each page in reading order, and the title from the metadata, if any.

    Raises:
        InputError: If the PDF is corrupt, encrypted or over a limit.
    """
    with _PDFIUM_LOCK:
        try:
            with pdfium.PdfDocument(data) as pdf:
                return _extract_pages(pdf), _read_title(pdf)
        except pdfium.PdfiumError as error:
            if error.err_code in (pdfium_c.FPDF_ERR_PASSWORD, pdfium_c.FPDF_ERR_SECURITY):
                raise InputError(
                    "the PDF is encrypted: open it with its password and save an unencrypted copy"
                ) from error
            raise InputError("the PDF is corrupt or truncated, or is not a PDF: download it again") from error


def _extract_pages(pdf: pdfium.PdfDocument) -> list[list[Line]]:
    """Return the lines of each page of `pdf`, within the page and character limits."""
    limits.check_count(len(pdf), limits.MAX_PDF_PAGES, "pages")
    pages = []
    character_count = 0
    is_counted = False
    with load_pages(pdf, 0) as page_metrics:
        for page_index, metrics in enumerate(page_metrics):
            character_count += len(metrics.text)
            limits.check_character_count(character_count)
            # If the pages so far suggest too much text, counting the rest is the quickest way to refuse it.
            if not is_counted and character_count * len(pdf) > limits.MAX_CHARACTERS * (page_index + 1):
                _check_remaining_text(pdf, page_index + 1, character_count)
                is_counted = True
            pages.append(_PageParser(metrics, page_index).extract_lines())
    return pages


def _check_remaining_text(pdf: pdfium.PdfDocument, start_index: int, character_count: int) -> None:
    """Raise `InputError` if the pages from `start_index` take `character_count` over the limit."""
    with load_pages(pdf, start_index) as page_metrics:
        for metrics in page_metrics:
            character_count += len(metrics.text)
            limits.check_character_count(character_count)


def _read_title(pdf: pdfium.PdfDocument) -> str | None:
    """Return the title in the metadata of `pdf`, or None if it is invalid or an application's default."""
    try:
        title = normalize_whitespace(pdf.get_metadata_value("Title"))
    except UnicodeDecodeError:
        return None
    return None if _GENERATED_TITLE_PATTERN.match(title) else title


class _PageParser:
    """Splits the text of one page into lines.

    Args:
        metrics: The characters of the page.
        page_index: The zero-based index of the page.

    Attributes:
        text: The page's text with its marks restored and its line numbers blank, at the original offsets.
    """

    def __init__(self, metrics: CharacterMetrics, page_index: int) -> None:
        self._metrics = metrics
        self._page_index = page_index
        self.text = remove_line_numbers(restore_marks(self._metrics), self._metrics)
        self._needs_cleanup = _CLEANUP_PATTERN.search(self.text) is not None

    def extract_lines(self) -> list[Line]:
        """Return the non-empty lines of the page in reading order."""
        spans = [match.span() for match in _LINE_PATTERN.finditer(self.text)]
        lines = [self._build_line(start, end) for start, end in spans]
        if not self.text.isascii() and RIGHT_TO_LEFT_PATTERN.search(self.text):
            self._reorder_lines(spans, lines)
        elif (column_left := self._detect_right_column(spans, lines)) is not None:
            lines = list(self._split_columns(spans, lines, column_left))
        return [line for line in lines if line.text]

    def _reorder_lines(self, spans: list[tuple[int, int]], lines: list[Line]) -> None:
        """Put the text of `lines`, at `spans` of a page with right-to-left text, in logical order."""
        is_mirrored = is_right_to_left(self.text)
        for (start, end), line in zip(spans, lines, strict=True):
            if RIGHT_TO_LEFT_PATTERN.search(line.text):
                text, line.left, line.right = reorder_line(
                    self.text[start:end].replace(LINE_END_HYPHEN, "-"),
                    start,
                    self._metrics,
                    line.font_size,
                    is_page_right_to_left=is_mirrored,
                )
                line.text, line.cells = self._clean_text(text), ()
            if is_mirrored:
                line.left, line.right = -line.right, -line.left

    def _clean_text(self, text: str) -> str:
        """Return `text` without ligatures and control characters, and with normalized whitespace."""
        if self._needs_cleanup and _CLEANUP_PATTERN.search(text):
            text = text.translate(_CLEANUP_TABLE)
        return (
            text
            if text.isprintable() and "  " not in text and text[-1:] != " " != text[:1]
            else normalize_whitespace(text)
        )

    def _build_line(self, start: int, end: int) -> Line:
        """Return the line for `text[start:end]`."""
        text = self.text[start:end]
        metrics = self._metrics
        # A bullet or footnote reference has a different font and baseline, so measure the middle character.
        middle_offset = (start + end) // 2
        while self.text[middle_offset] == " ":
            middle_offset -= 1
        font_size, baseline = metrics.get_font_size_and_baseline(middle_offset)
        is_bold, is_code = metrics.get_font_style(middle_offset)
        has_comment = ("#" in text or "/" in text) and _CODE_COMMENT_PATTERN.search(text)
        if has_comment or is_bold or is_code:
            is_start_bold, is_start_code = metrics.get_font_style(start)
            if has_comment and is_start_code:  # A code comment may be in the font of the prose.
                is_bold, is_code = False, True
            else:
                is_end_bold, is_end_code = metrics.get_font_style(end - 1)
                is_bold = is_bold and is_start_bold and is_end_bold
                is_code = is_code and is_start_code and is_end_code
        left = metrics.get_box(start).left
        right = metrics.get_box(end - 1).right
        line = Line(
            self._clean_text(text), self._page_index, left, right, baseline, font_size, is_bold, is_code
        )
        if (
            not is_code
            and right - left > (_MAX_MEAN_CHARACTER_EMS * len(text) + _MIN_CELL_GAP_EMS) * font_size
        ):
            line.cells = self._split_cells(start, end, font_size)
        return line

    def _split_cells(self, start: int, end: int, font_size: float) -> tuple[str, ...]:
        """Return the parts of `text[start:end]` between wide gaps, or none if there is no such gap."""
        get_box = self._metrics.get_box
        gaps = [
            (gap.span(), get_box(gap.end()).left - get_box(gap.start() - 1).right)
            for gap in _WORD_GAP_PATTERN.finditer(self.text, start, end)
        ]
        widths = [width for _, width in gaps]
        if len(gaps) > 2 and max(widths) < min(1.2 * min(widths), 2 * font_size):
            return ()  # a loosely justified line
        offsets = [
            start,
            *(offset for span, width in gaps if width > _MIN_CELL_GAP_EMS * font_size for offset in span),
            end,
        ]
        cells = [
            self._clean_text(self.text[slice(*span)])
            for span in zip(offsets[::2], offsets[1::2], strict=True)
        ]
        return tuple(cells) if len(cells) > 1 else ()

    def _detect_right_column(self, spans: list[tuple[int, int]], lines: list[Line]) -> float | None:
        """Return the left edge of the right column if `lines`, at `spans`, cross two columns, or None."""
        long_line_indices = [
            index for index, line in enumerate(lines) if len(line.text) >= _MIN_TWO_COLUMN_LINE_CHARS
        ]
        if len(long_line_indices) < 2:
            return None
        # Two of three evenly spaced lines must agree, so the third is measured only if that is possible.
        sample_indices = long_line_indices[
            len(long_line_indices) // 6 :: math.ceil(len(long_line_indices) / 3)
        ]
        left_edges: list[float] = []
        for measured_count, index in enumerate(sample_indices):
            if measured_count >= 2 and not left_edges:
                break
            if offset := self._find_gutter_end(*spans[index], lines[index].font_size):
                left_edges.append(self._metrics.get_box(offset).left)
        for edge, next_edge in pairwise(sorted(left_edges)):
            if next_edge - edge < _COLUMN_TOLERANCE_POINTS:
                return edge
        return None

    def _find_gutter_end(self, start: int, end: int, font_size: float) -> int | None:
        """Return the offset after a gutter-sized gap in the middle half of `text[start:end]`, or None."""
        get_box = self._metrics.get_box
        quarter_length = (end - start) // 4
        for gap in _WORD_GAP_PATTERN.finditer(self.text, start + quarter_length, end - quarter_length):
            if get_box(gap.end()).left - get_box(gap.start() - 1).right > _MIN_GUTTER_EMS * font_size:
                return gap.end()
        return None

    def _split_columns(
        self, spans: list[tuple[int, int]], lines: list[Line], column_left: float
    ) -> Iterator[Line]:
        """Yield `lines`, at `spans`, column by column, splitting those with a gutter before `column_left`."""
        min_left = column_left - _COLUMN_TOLERANCE_POINTS
        right_column_lines: list[Line] = []
        for (start, end), line in zip(spans, lines, strict=True):
            if line.left >= min_left:
                right_column_lines.append(line)
                continue
            if line.right < column_left:
                yield line
                continue
            right_start_offset = self._find_column_start(min_left, start + 1, end)
            left_end_offset = start + len(self.text[start:right_start_offset].rstrip())
            gap_width = column_left - self._metrics.get_box(left_end_offset - 1).right
            if right_start_offset < end and gap_width > _MIN_ROW_GUTTER_EMS * line.font_size:
                yield self._build_line(start, left_end_offset)
                right_column_lines.append(self._build_line(right_start_offset, end))
            else:  # A line that spans both columns ends them.
                yield from right_column_lines
                right_column_lines = []
                yield line
        yield from right_column_lines

    def _find_column_start(self, min_left: float, start: int, end: int) -> int:
        """Return the offset of the first glyph in `text[start:end]` at or right of `min_left`, or `end`."""
        for offset in range(start, end):
            if self.text[offset] != " " and self._metrics.get_box(offset).left >= min_left:
                return offset
        return end
