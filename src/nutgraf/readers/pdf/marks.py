"""Restore the superscripts and accents of a PDF page, which are glyphs drawn above the baseline."""

import re
import unicodedata

from nutgraf.readers.blocks import convert_to_superscript
from nutgraf.readers.pdf.characters import CharacterMetrics

_PLACEHOLDER = "\1"  # Replaces a deleted character, so that offsets stay valid.

_MAX_ACCENT_DISTANCE_CHARS = 100  # PDFium moves some accents to the end of their word or line.
_COMBINING_MARKS_BY_ACCENT = dict(
    zip(
        "`´ˆ˜¯˘˙¨˚˝ˇ¸˛",
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328",
        strict=True,
    )
)
_DOTTED_LETTERS = {"ı": "i", "ȷ": "j"}

_ACCENT_PATTERN = re.compile(f"[{''.join(_COMBINING_MARKS_BY_ACCENT)}]")
# Digits that may be a footnote reference or an exponent. The pattern starts with the digit, for speed.
_SUPERSCRIPT_CANDIDATE_PATTERN = re.compile(
    r"""[1-9]
    (?: (?<=[a-z)”’][.,:;].|[.,]”.) | (?<=[.,:;”]\r\n.) | (?<=[.,:;”]\ \r\n.)
      | (?<=[a-z]{4}.|[a-z]{2}\.\ .) | (?<=[a-z]{4}\ .)(?=[.,]) | (?<=[a-z]{4}\r\n.)
      | (?:(?<=[ ×]10.|\S\r\n.|[ /][^\W\d]{2}.) | (?<=\ [^\W\d].)) (?P<exponent>)
    )
    \d{0,2} (?:[,–]\d{1,3})* (?!\w)""",
    re.VERBOSE,
)


def restore_marks(metrics: CharacterMetrics) -> str:
    """Return the text of `metrics` at the same length, with superscript digits and composed accents.

    Each accent that is merged into a letter, and each footnote reference, becomes a `_PLACEHOLDER`.
    """
    text = _SUPERSCRIPT_CANDIDATE_PATTERN.sub(
        lambda digits: _convert_superscript(digits, metrics), metrics.text
    )
    if not any(accent in text for accent in _COMBINING_MARKS_BY_ACCENT):
        return text
    characters = list(text)
    for accent in _ACCENT_PATTERN.finditer(text):
        offset = accent.start()
        if (letter_offset := _find_accented_letter(text, offset, metrics)) is None:
            continue
        letter = characters[letter_offset]
        mark = _COMBINING_MARKS_BY_ACCENT[accent[0]]
        composed = unicodedata.normalize("NFC", _DOTTED_LETTERS.get(letter, letter) + mark)
        if len(composed) == 1:
            characters[offset], characters[letter_offset] = _PLACEHOLDER, composed
        elif abs(offset - letter_offset) == 1:  # as in an estimate's β̂
            characters[min(offset, letter_offset) : max(offset, letter_offset) + 1] = composed
    return "".join(characters)


def _convert_superscript(digits: re.Match[str], metrics: CharacterMetrics) -> str:
    """Return `digits` as an exponent, as placeholders for a footnote reference, or unchanged."""
    previous_offset = digits.start() - 1
    while digits.string[previous_offset].isspace():
        previous_offset -= 1
    word_font_size, word_baseline = metrics.get_font_size_and_baseline(previous_offset)
    font_size, baseline = metrics.get_font_size_and_baseline(digits.start())
    if font_size >= word_font_size or not 1 < baseline - word_baseline < word_font_size:
        return digits[0]
    if digits["exponent"] is not None:
        return convert_to_superscript(digits[0])
    return _PLACEHOLDER * len(digits[0])


def _find_accented_letter(text: str, offset: int, metrics: CharacterMetrics) -> int | None:
    """Return the offset of the letter over which the accent at `offset` of `text` is drawn, or None."""
    box = metrics.get_box(offset)
    x, y = (box.left + box.right) / 2, (box.bottom + box.top) / 2
    is_detached = text[offset] != "`" and text[offset - 1 : offset] == " "
    min_offset = max(offset - (_MAX_ACCENT_DISTANCE_CHARS if is_detached else 1), 0)
    for letter_offset in (offset + 1, *range(offset - 1, min_offset - 1, -1)):
        letter = text[letter_offset : letter_offset + 1]
        if letter.isalpha() and letter not in _COMBINING_MARKS_BY_ACCENT:
            box = metrics.get_box(letter_offset)
            if box.left < x < box.right and box.bottom < y < 1.5 * box.top - 0.5 * box.bottom:
                return letter_offset
    return None
