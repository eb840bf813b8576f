"""Find the line numbers in the margins of a PDF page, as in a manuscript or a legal filing."""

import re
from itertools import pairwise

from nutgraf.readers.pdf.characters import CharacterMetrics
from nutgraf.utils.strings import mask_spans

_MIN_NUMBER_COUNT = 3
_STEPS = (1, 5)  # Either each line or every fifth line has a number.
_MIN_WRAPPED_FRACTION = 0.2  # of the numbered lines. Few items of a list or rows of a table are wrapped.
_MAX_OUTSIDE_FRACTION = 0.15  # of the lines, such as a running head, that may extend into the margin
_MIN_SEQUENCE_FRACTION = 0.6  # of the numbers at one edge of the lines
_MIN_COUNTED_FRACTION = 0.4  # of the lines, where a number may be a line of its own
_MIN_MEAN_LINE_CHARS = 30
_MIN_GAP_POINTS = 3

_LEADING_NUMBER_PATTERN = re.compile(r"\n(\d{1,4}+)(?=[ \r]|\Z)")
_TRAILING_NUMBER_PATTERN = re.compile(r"\r(\d{1,4}+) ")  # Applies to the reversed text, which is faster.
_LINE_PATTERN = re.compile(r"\S[^\r\n\ufffe]*(?<!\s)")


def remove_line_numbers(text: str, metrics: CharacterMetrics) -> str:
    """Return `text`, the page that `metrics` measures, with spaces for the digits of its line numbers."""
    # PDFium omits the line break after a hyphen.
    leading_matches = _LEADING_NUMBER_PATTERN.finditer("\n" + text.replace("\ufffe", "\n"))
    text = _remove_sequence(text, [(match.start(), match.end() - 1) for match in leading_matches], metrics)
    trailing_matches = list(_TRAILING_NUMBER_PATTERN.finditer("\r" + text[::-1]))[::-1]
    spans = [(len(text) + 1 - match.end(1), len(text) - match.start()) for match in trailing_matches]
    return _remove_sequence(text, spans, metrics)


def _remove_sequence(text: str, spans: list[tuple[int, int]], metrics: CharacterMetrics) -> str:
    """Return `text` without those numbers at `spans` that count its lines and are outside its text area."""
    if len(spans) < _MIN_NUMBER_COUNT:
        return text
    numbers = [int(text[start:end]) for start, end in spans]
    steps = [next_number - number for number, next_number in pairwise(numbers)]
    indices = {index + shift for index, step in enumerate(steps) if step in _STEPS for shift in (0, 1)}
    if len(indices) < _MIN_SEQUENCE_FRACTION * len(spans):  # as in a table of contents
        return text
    spans = [spans[index] for index in sorted(indices)]
    # The numbers of paragraphs or footnotes count far fewer lines than the page has.
    counted_line_count = sum([step for step in steps if step in _STEPS])
    if len(spans) < _MIN_NUMBER_COUNT or counted_line_count < _MIN_COUNTED_FRACTION * text.count("\n"):
        return text
    remaining_text = mask_spans(text, spans, " ")
    line_spans = [match.span() for match in _LINE_PATTERN.finditer(remaining_text)]
    if not line_spans:
        return text
    is_separate = all(
        not text[start - 1 : start].strip("\n") and not text[end : end + 1].strip("\r")
        for start, end in spans
    )
    wrapped_count = sum(
        remaining_text[start].islower() and not remaining_text[previous_end - 1].isdigit()
        for (_, previous_end), (start, _) in pairwise(line_spans)
    )
    has_sentences = "." in text and len(text) > _MIN_MEAN_LINE_CHARS * len(line_spans)
    if not has_sentences or (not is_separate and wrapped_count < _MIN_WRAPPED_FRACTION * len(line_spans)):
        return text

    outside_count = int(_MAX_OUTSIDE_FRACTION * len(line_spans))
    left_edge = sorted([metrics.get_box(start).left for start, _ in line_spans])[outside_count]
    right_edge = sorted([metrics.get_box(end - 1).right for _, end in line_spans])[-1 - outside_count]
    margin_spans = [
        (start, end)
        for start, end in spans
        if metrics.get_box(end - 1).right < left_edge - _MIN_GAP_POINTS
        or metrics.get_box(start).left > right_edge + _MIN_GAP_POINTS
    ]
    return mask_spans(text, margin_spans, " ") if len(margin_spans) >= _MIN_NUMBER_COUNT else text
