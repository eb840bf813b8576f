"""Put the right-to-left text of a PDF line in logical order, from the positions of its glyphs.

PDFium reverses some words and not others, depending on how the file maps its glyphs to text.
"""

import re
import unicodedata
from bisect import bisect_left

from nutgraf.readers.pdf.characters import CharacterMetrics

_RTL_LETTERS = "\u05d0-\u05f4\u0620-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdfc\ufe70-\ufefc"
RIGHT_TO_LEFT_PATTERN = re.compile(f"[{_RTL_LETTERS}]")

_MIN_SPACE_EMS = 0.2
_ALEFS = "\u0622\u0623\u0625\u0627"  # Each forms one glyph with a preceding lam.

_LETTER_REGEX = rf"[^\W\d_{_RTL_LETTERS}]"
# In a line that was reversed as a whole: a phrase of left-to-right words and numbers, or one number.
_LEFT_TO_RIGHT_RUN_PATTERN = re.compile(
    rf"(?:\d[\d.,]*+ ?)?{_LETTER_REGEX}(?:[^\w()\[\]{_RTL_LETTERS}]{{0,3}}+[^\W{_RTL_LETTERS}])*+"
    r"|[%°$€₪]?\d(?:[.,:/-]?\d)*+[$€₪]?"
)
_RIGHT_TO_LEFT_RUN_PATTERN = re.compile(rf"[{_RTL_LETTERS}](?:[\W\d]{{0,9}}?[{_RTL_LETTERS}])*+")
_PRESENTATION_FORM_PATTERN = re.compile("[\ufb1d-\ufdfc\ufe70-\ufefc]")
_BRACKET_PATTERN = re.compile(r"[()\[\]]")


def is_right_to_left(text: str) -> bool:
    """Return whether most letters of `text` are in a right-to-left script."""
    return 2 * len(RIGHT_TO_LEFT_PATTERN.findall(text)) > sum(map(str.isalpha, text))


def reorder_line(
    text: str, start: int, metrics: CharacterMetrics, font_size: float, *, is_page_right_to_left: bool
) -> tuple[str, float, float]:
    """Return a line in logical order, and its left and right edges.

    Args:
        text: The line in PDFium's order.
        start: Its offset on the page that `metrics` measures.
        metrics: The characters of the page.
        font_size: The font size of the line.
        is_page_right_to_left: The direction of most text on the page.
    """
    glyphs, marks = [], []
    for offset, character in enumerate(text, start):
        box = metrics.get_box(offset)
        if unicodedata.combining(character):
            marks.append(((box.left + box.right) / 2, character))
        elif box.right > box.left or character != " ":  # A space that PDFium infers has no position.
            glyphs.append((box.left + box.right, character not in _ALEFS, box.left, box.right, character))
    if not glyphs:
        return text, box.left, box.right
    glyphs.sort(key=lambda glyph: glyph[:2])
    centers = [glyph[0] / 2 for glyph in glyphs]
    marks_by_index: dict[int, str] = {}
    for center, mark in marks:
        index = bisect_left(centers, center)
        if index == len(centers) or (index and center < glyphs[index][2]):
            index -= 1
        marks_by_index[index] = marks_by_index.get(index, "") + mark

    visual_text = ""
    right_edge = glyphs[0][2]
    for index, (_, _, left, right, character) in enumerate(glyphs):
        # A mark precedes its letter here, so that it follows the letter after the reversal.
        visual_text += " " * (left - right_edge > _MIN_SPACE_EMS * font_size)
        visual_text += marks_by_index.get(index, "")[::-1] + character
        right_edge = max(right_edge, right)
    is_embedded = not RIGHT_TO_LEFT_PATTERN.match(
        visual_text.strip(" .")[-1:] or "a"
    ) and not is_right_to_left(text)
    if not (is_page_right_to_left or is_right_to_left(text)) or (is_embedded and visual_text.endswith(".")):
        logical_text = _RIGHT_TO_LEFT_RUN_PATTERN.sub(lambda run: _reverse_text(run[0]), visual_text)
    else:
        logical_text = _reverse_text(visual_text)
    logical_text = _PRESENTATION_FORM_PATTERN.sub(
        lambda form: unicodedata.normalize("NFKC", form[0]), logical_text
    )
    return logical_text, glyphs[0][2], right_edge


def _reverse_text(visual_text: str) -> str:
    """Return right-to-left `visual_text` in logical order. Its numbers and Latin phrases keep theirs."""
    text = _LEFT_TO_RIGHT_RUN_PATTERN.sub(lambda run: run[0][::-1], visual_text[::-1])
    return _BRACKET_PATTERN.sub(_orient_bracket, text)


def _orient_bracket(bracket: re.Match[str]) -> str:
    """Return `bracket` as an opening one if it starts a word. Files differ in whether they mirror it."""
    text, offset = bracket.string, bracket.start()
    pair = "()" if bracket[0] in "()" else "[]"
    return pair[0] if text[offset + 1 : offset + 2].isalnum() else pair[1]
