"""A loop over the lines of a plain text, which finds its paragraphs and rules out markup in most of them."""

import cython

if not cython.compiled:
    from nutgraf.kernels.types import Character, Count, Flag, Index

_MAX_LABEL_SPACES = 4  # as in "Ann van der Berg (0:05):"
_MAX_LABEL_CHARS = 110


def find_paragraphs(string: str, start: Index, end: Index, joins_plain: Flag) -> list[tuple[int, int, bool]]:
    """Find the runs of non-blank lines in `string[start:end]`.

    Args:
        string: A text with LF line ends.
        start: The start or the end of a line.
        end: At most `len(string)`.
        joins_plain: Whether consecutive plain paragraphs are returned as one.

    Returns:
        The start and the end of each paragraph, and whether it is plain: surely without any markup.
    """
    paragraphs: list[tuple[int, int, bool]] = []
    plain_start: Index = -1
    while start < end:
        line_start: Index = start
        line_end: Index = start
        is_plain: Flag = True
        while line_start < end:
            line_end = string.find("\n", line_start, end)
            line_end = end if line_end < 0 else line_end
            if _is_blank(string, line_start, line_end):
                break
            is_plain = is_plain and not (
                _may_have_marker(string, line_start, line_end) or _has_separator(string, line_start, line_end)
            )
            line_start = line_end + 1
        if line_start > start:
            if joins_plain and is_plain and plain_start >= 0:
                paragraphs[len(paragraphs) - 1] = plain_start, line_start - 1, True
            else:
                paragraphs.append((start, line_start - 1, is_plain))
                plain_start = start if is_plain else -1
        start = line_end + 1
    return paragraphs


@cython.cfunc
def _is_blank(string: str, start: Index, end: Index) -> Flag:
    """Return whether the line `string[start:end]` has only whitespace."""
    while start < end and string[start].isspace():
        start += 1
    return start == end


@cython.cfunc
def _may_have_marker(string: str, start: Index, end: Index) -> Flag:
    """Return False if the line `string[start:end]` surely has no indent, bullet, number or speaker label."""
    first_character: Character = string[start]
    if first_character in "\"“'‘":
        return False
    if not (first_character.isalpha() or first_character in "(["):
        return True
    space_count: Index = 0
    for offset in range(start, min(end, start + _MAX_LABEL_CHARS)):
        character: Character = string[offset]
        if character == ":" or (character == ")" and offset < start + 3):
            return True
        if character in "([" and offset + 1 < end and string[offset + 1].isdecimal():
            return True
        space_count += character == " "
        if space_count > _MAX_LABEL_SPACES:
            break
    return False


@cython.cfunc
def _has_separator(string: str, start: Index, end: Index) -> Flag:
    """Return whether the line `string[start:end]` has a bar, a tab or three spaces in a row."""
    recent_spaces: Count = 0  # one bit for each of the last three characters
    has_separator: Flag = False
    character: Character
    for character in string[start:end]:  # Without branches, this is faster than three searches.
        recent_spaces = (recent_spaces << 1 | (character == " ")) & 7
        has_separator |= (character == "|") | (character == "\t") | (recent_spaces == 7)
    return has_separator
