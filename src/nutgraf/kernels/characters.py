"""The classes of characters, which the kernels share with their callers.

The tables of each Unicode character's class and hash are filled on first use.
"""

import sys
import unicodedata
import zlib

import numpy as np

# Three bits of a class say how the character takes part in tokens. The low bits distinguish the classes.
IN_TOKEN = 16
JOINS_PREVIOUS = 32
JOINS_NEXT = 64

UNCLASSIFIED, SPACE, COMMA, TERMINATOR, COLON, HYPHEN, QUOTE, BRACKET, SYMBOL = range(9)
LOWER, UPPER, DIGIT, ACCENT = (IN_TOKEN | JOINS_PREVIOUS | JOINS_NEXT | index for index in range(4))
UNSPACED = IN_TOKEN  # In scripts without spaces, each letter is a token.
UNSPACED_ACCENT = IN_TOKEN | JOINS_PREVIOUS

CLASS_BY_CODE_POINT = np.zeros(sys.maxunicode + 1, np.uint8)
HASH_BY_CODE_POINT = np.zeros(sys.maxunicode + 1, np.uint32)  # equal for both cases of a letter

_CLASS_BY_PUNCTUATION = {
    **dict.fromkeys(",，、،", COMMA),
    **dict.fromkeys(".!?。！？।؟", TERMINATOR),
    **dict.fromkeys(":;：；", COLON),
    **dict.fromkeys("\"'‘’“”„«»「」", QUOTE),
}
_CLASS_BY_CATEGORY = {"Pd": HYPHEN, "Ps": BRACKET, "Pe": BRACKET}
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")


def is_unspaced(character: str) -> bool:
    """Return whether `character` belongs to a script that is written without spaces between words."""
    return unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS)


def register_character(character: str) -> None:
    """Store the class and the hash of `character` in the tables."""
    char_class = _classify_character(character)
    if char_class & IN_TOKEN:
        folded = unicodedata.normalize("NFKC", character).casefold()
        HASH_BY_CODE_POINT[ord(character)] = pow(zlib.crc32(folded.encode()) | 1, 5, 2**32)
    # The class is written last, so that another thread never finds a class without its hash.
    CLASS_BY_CODE_POINT[ord(character)] = char_class


def _classify_character(character: str) -> int:
    """Return the class of `character`, from its Unicode category and script."""
    category = unicodedata.category(character)
    if character.isspace():
        return SPACE
    if category[0] == "N":
        return DIGIT
    if category[0] == "L":
        return UNSPACED if is_unspaced(character) else UPPER if character.isupper() else LOWER
    is_variation_selector = "\ufe00" <= character <= "\ufe0f"
    if category in ("Mn", "Mc") and not is_variation_selector:
        return UNSPACED_ACCENT if is_unspaced(character) else ACCENT
    return _CLASS_BY_PUNCTUATION.get(character) or _CLASS_BY_CATEGORY.get(category, SYMBOL)
