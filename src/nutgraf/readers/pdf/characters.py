"""Measure the characters of a PDF page. Coordinates are in points, and an em is one font size."""

import contextlib
import ctypes
import functools
import math
import re
import struct
from bisect import bisect_left
from collections import deque
from collections.abc import Generator
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

_FONT_NAME_BUFFER_BYTES = ctypes.c_ulong(128)
_OPEN_PAGE_COUNT = 4  # PDFium unloads a font when no open page uses it.
_MATRIX_STRUCT = struct.Struct("6f")

_MONOSPACED_FONT_PATTERN = re.compile(
    rb"mono(?!type)|courier|consol|menlo|typewriter|cm(?:sl|i)?tt|sftt|t1?xtt|NimbusMon|Cursor|code(?:pro|-)",
    re.IGNORECASE,
)
_BOLD_FONT_PATTERN = re.compile(rb"bold|black|demi|cmbx|sfbx|-medi", re.IGNORECASE)
_ASTRAL_PATTERN = re.compile("[\U00010000-\U0010ffff]")


def _bind_unchecked(function: Any) -> Any:
    """Return the ctypes `function` without argument conversion, which is two thirds of a call's cost."""
    unchecked_function = type(function)(ctypes.cast(function, ctypes.c_void_p).value)
    unchecked_function.restype = function.restype
    return unchecked_function


_get_char_box = _bind_unchecked(pdfium_c.FPDFText_GetLooseCharBox)
_get_char_index = _bind_unchecked(pdfium_c.FPDFText_GetCharIndexFromTextIndex)
_get_font_name = _bind_unchecked(pdfium_c.FPDFText_GetFontInfo)
_get_font_size = _bind_unchecked(pdfium_c.FPDFText_GetFontSize)
_get_matrix = _bind_unchecked(pdfium_c.FPDFText_GetMatrix)


def load_pages(pdf: pdfium.PdfDocument, start_index: int) -> contextlib.closing[Generator[CharacterMetrics]]:
    """Return a context that iterates over the pages of `pdf` from `start_index`, each valid until the next.

    Raises:
        pypdfium2.PdfiumError: If a page cannot be loaded.
    """

    def generate_metrics() -> Generator[CharacterMetrics]:
        # The raw API avoids the finalizers of pypdfium2's objects, which cost a tenth of a page's time.
        open_pages: deque[Any] = deque()
        try:
            for page_index in range(start_index, len(pdf)):
                if len(open_pages) == _OPEN_PAGE_COUNT:
                    pdfium_c.FPDF_ClosePage(open_pages.popleft())
                if page := pdfium_c.FPDF_LoadPage(pdf.raw, page_index):
                    open_pages.append(page)
                if not (page and (text_page := pdfium_c.FPDFText_LoadPage(page))):
                    raise pdfium.PdfiumError(f"cannot load page {page_index + 1}")
                try:
                    yield CharacterMetrics(text_page)
                finally:
                    pdfium_c.FPDFText_ClosePage(text_page)
        finally:
            for page in open_pages:
                pdfium_c.FPDF_ClosePage(page)

    return contextlib.closing(generate_metrics())


class CharacterMetrics:
    """The geometry and fonts of the characters on one page.

    Args:
        handle: PDFium's open text page.

    Attributes:
        text: The page's text. Each method takes an offset into it.
    """

    def __init__(self, handle: Any) -> None:
        self._handle = handle
        character_count = max(pdfium_c.FPDFText_CountChars(handle), 0)
        # A power of two, because ctypes creates a type for each length. PDFium appends a terminator.
        buffer = (ctypes.c_ushort * 2 ** (2 * character_count + 1).bit_length())()
        unit_count = pdfium_c.FPDFText_GetText(handle, 0, character_count, buffer) if character_count else 0
        self.text = ctypes.string_at(buffer, 2 * max(unit_count - 1, 0)).decode("utf-16-le", "replace")
        self._box = pdfium_c.FS_RECTF()
        self._box_pointer = ctypes.byref(self._box)
        self._matrix = pdfium_c.FS_MATRIX()
        self._matrix_pointer = ctypes.byref(self._matrix)
        self._font_name_buffer = ctypes.create_string_buffer(_FONT_NAME_BUFFER_BYTES.value)
        # PDFium's indices count UTF-16 code units, and also the characters that it omits from the text.
        is_aligned = len(self.text) == character_count
        self._astral_offsets = (
            [] if is_aligned else [match.start() for match in _ASTRAL_PATTERN.finditer(self.text)]
        )
        self._convert_offset = int if is_aligned else self._find_character_index

    def get_box(self, offset: int) -> pdfium_c.FS_RECTF:
        """Return the bounding box of the character at `offset`. The next call overwrites it."""
        _get_char_box(self._handle, self._convert_offset(offset), self._box_pointer)
        return self._box

    def get_font_size_and_baseline(self, offset: int) -> tuple[float, float]:
        """Return the rendered font size, to 0.1 point, and the baseline of the character at `offset`."""
        char_index = self._convert_offset(offset)
        _get_matrix(self._handle, char_index, self._matrix_pointer)
        direction_x, direction_y, up_x, up_y, x, y = _MATRIX_STRUCT.unpack(self._matrix)
        font_size = abs(_get_font_size(self._handle, char_index)) * math.hypot(up_x, up_y)
        rounded_font_size = (10 * font_size + 0.5) // 1 / 10
        baseline = y
        if direction_y:  # On a rotated page, measure perpendicular to the writing direction.
            baseline = (y * direction_x - x * direction_y) / math.hypot(direction_x, direction_y)
        return rounded_font_size or 1, baseline

    def get_font_style(self, offset: int) -> tuple[bool, bool]:
        """Return whether the character at `offset` is bold, and whether it is monospaced."""
        name_length = _get_font_name(
            self._handle, self._convert_offset(offset), self._font_name_buffer, _FONT_NAME_BUFFER_BYTES, None
        )
        has_name = 0 < name_length <= _FONT_NAME_BUFFER_BYTES.value
        return _classify_font(self._font_name_buffer.value if has_name else b"")

    def _find_character_index(self, offset: int) -> int:
        """Return PDFium's index of the character at `offset`."""
        return _get_char_index(self._handle, offset + bisect_left(self._astral_offsets, offset))


@functools.lru_cache(256)
def _classify_font(font_name: bytes) -> tuple[bool, bool]:
    """Return whether `font_name` indicates a bold font, and whether it indicates a monospaced font."""
    is_bold = _BOLD_FONT_PATTERN.search(font_name) is not None
    is_monospaced = _MONOSPACED_FONT_PATTERN.search(font_name) is not None
    return is_bold, is_monospaced
