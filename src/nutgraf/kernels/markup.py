"""A loop over the bytes of XML, which removes tags before a parser builds nodes for them."""

from collections.abc import Callable

import cython

if not cython.compiled:
    from nutgraf.kernels.types import Byte, Index

_LESS_THAN = 0x3C
_GREATER_THAN = 0x3E
_SLASH = 0x2F
_EXCLAMATION_MARK = 0x21
_QUESTION_MARK = 0x3F


def unwrap_elements(data: bytes, is_unwrapped: Callable[[bytes], bool]) -> bytes:
    """Remove the start and end tags of some elements, and keep their content.

    Args:
        data: XML in an encoding that extends ASCII. Tags in comments and CDATA sections count as tags.
        is_unwrapped: Whether to remove a start tag, such as `<i class="term">`. It is called once for each
            distinct start tag that is not also an end tag, as `<br/>` is.

    Returns:
        `data` without those tags.
    """
    decisions: dict[bytes, bool] = {}
    open_decisions: list[bool] = []  # for each open element
    segments: list[bytes] = []
    segment_start: Index = 0
    tag_start: Index = -1
    offset: Index
    byte: Byte
    for offset, byte in enumerate(data):
        if byte == _LESS_THAN:
            tag_start = offset
        elif byte == _GREATER_THAN and tag_start >= 0:
            mark: Byte = data[tag_start + 1]
            is_removed: object = False
            if mark == _SLASH:
                if open_decisions:
                    is_removed = open_decisions.pop()
            elif mark != _EXCLAMATION_MARK and mark != _QUESTION_MARK and data[offset - 1] != _SLASH:
                tag = data[tag_start : offset + 1]
                if (is_removed := decisions.get(tag)) is None:
                    is_removed = decisions[tag] = is_unwrapped(tag)
                open_decisions.append(is_removed is True)
            if is_removed:
                segments.append(data[segment_start:tag_start])
                segment_start = offset + 1
            tag_start = -1
    segments.append(data[segment_start:])
    return b"".join(segments)
