"""Remove the running headers, footers and page numbers from the lines of a PDF."""

import re
from collections import defaultdict
from itertools import takewhile
from operator import attrgetter
from statistics import median

from nutgraf.readers.blocks import has_terminator
from nutgraf.readers.pdf.lines import Line

_EDGE_LINE_COUNT = 3  # inspected at the top and at the bottom of a page
_MIN_REPEAT_PAGES = 4  # A line on this many pages is boilerplate, however far apart they are.
_MAX_REPEAT_DISTANCE_PAGES = 4  # A chapter's running header recurs within this distance.
_BASELINE_BUCKET_POINTS = 4
_MIN_SEPARATION_EMS = 1.8  # between a header or footer and the body text
_MAX_HEADER_FONT_RATIO = 1.1  # relative to the body text
_MIN_TITLE_FONT_RATIO = 1.15  # relative to the body text
_MAX_HEADER_CHARS = 60
_MIN_CONTENT_LINE_CHARS = 11

_NUMBER_PATTERN = re.compile(r"\d+|^[ivxl]+\b|\b[ivxl]+$")
# Applies to a line whose numbers are replaced by "#".
_PAGE_NUMBER_PATTERN = re.compile(
    r"(?i)[^\w#]{0,3}(?:(?:page|seite|página|p\.) ?)?#(?: ?(?:of|von|de|sur|/) ?#)?[^\w#]{0,3}(?<!\)\.)"
)
_OUTER_NUMBER_PATTERN = re.compile(r"^\d{1,4}\b|\b\d{1,4}$")

# A baseline bucket with either a line's text, font size, boldness and separation from the body, or the
# difference between its number and its page index.
type _Fingerprint = tuple[int, str, int, bool, bool] | tuple[int, int]


def remove_headers_and_footers(pages: list[list[Line]]) -> list[list[Line]]:
    """Return `pages` without page numbers, and without top and bottom lines that recur on other pages."""
    edge_line_lists = []  # the top lines and the bottom lines of each page, from the outermost inwards
    for page in pages:
        sorted_lines = sorted(page, key=attrgetter("baseline"), reverse=True)
        edge_line_lists += [sorted_lines[:_EDGE_LINE_COUNT], sorted_lines[-_EDGE_LINE_COUNT:][::-1]]
    body_font_size = median([page[len(page) // 2].font_size for page in pages if page] or [0])

    page_indices_by_fingerprint: defaultdict[_Fingerprint, set[int]] = defaultdict(set)
    fingerprints_by_line_id: defaultdict[int, list[_Fingerprint]] = defaultdict(list)
    for edge_lines in edge_line_lists:
        for index, line in enumerate(edge_lines):
            for fingerprint in _compute_fingerprints(line, edge_lines[index + 1 :], body_font_size):
                page_indices_by_fingerprint[fingerprint].add(line.page_index)
                fingerprints_by_line_id[id(line)].append(fingerprint)

    def is_boilerplate(line: Line) -> bool:
        """Return whether `line` recurs on other pages or is a page number."""
        for fingerprint in fingerprints_by_line_id[id(line)]:
            page_indices = page_indices_by_fingerprint[fingerprint]
            if (
                line.font_size > _MIN_TITLE_FONT_RATIO * body_font_size
                and line.page_index - 1 not in page_indices
                and line.page_index - 2 not in page_indices
            ):
                return False  # a title, or the first of several slides with one heading
            # A sentence, or a line within the body, may recur on nearby pages by chance.
            is_typical = len(fingerprint) == 2 or (fingerprint[4] and not has_terminator(line.text))
            if _is_recurring(line.page_index, page_indices) and (
                is_typical or 3 * len(page_indices) >= len(pages)
            ):
                return True
        return _PAGE_NUMBER_PATTERN.fullmatch(_NUMBER_PATTERN.sub("#", line.text)) is not None

    boilerplate_ids = {
        id(line) for edge_lines in edge_line_lists for line in takewhile(is_boilerplate, edge_lines)
    }
    content_pages = [[line for line in page if id(line) not in boilerplate_ids] for page in pages]
    if any(len(line.text) >= _MIN_CONTENT_LINE_CHARS for page in content_pages for line in page):
        return content_pages
    # If all pages are identical, such as copies of one letter, the recurring lines are the content.
    long_lines = [[line for line in page if len(line.text) >= _MIN_CONTENT_LINE_CHARS] for page in pages]
    return long_lines if any(long_lines) else content_pages


def _compute_fingerprints(line: Line, inner_lines: list[Line], body_font_size: float) -> list[_Fingerprint]:
    """Return the keys that match `line` across pages. `inner_lines` follow it towards the page's centre."""
    baseline_bucket = round(line.baseline / _BASELINE_BUCKET_POINTS)
    neighbor = None
    for other_line in inner_lines:
        if abs(other_line.baseline - line.baseline) > 1:
            neighbor = other_line
            break
    is_separated = (
        neighbor is None or abs(neighbor.baseline - line.baseline) > _MIN_SEPARATION_EMS * neighbor.font_size
    )
    # Body sentences that differ only in a number must not match.
    is_sentence = has_terminator(line.text) or len(line.text) > _MAX_HEADER_CHARS
    is_data = not is_separated and not any(map(str.isalpha, line.text))
    text = line.text if is_data or (is_sentence and not is_separated) else _NUMBER_PATTERN.sub("#", line.text)
    fingerprints: list[_Fingerprint] = [
        (baseline_bucket, text, round(line.font_size), line.is_bold, is_separated)
    ]
    if (
        is_separated
        and neighbor is not None
        and not (has_terminator(line.text) and line.text[0].isdigit())  # Footnotes also count upwards.
        and line.font_size <= _MAX_HEADER_FONT_RATIO * max(neighbor.font_size, body_font_size)
    ):
        page_numbers = map(int, _OUTER_NUMBER_PATTERN.findall(line.text))
        fingerprints += [(baseline_bucket, page_number - line.page_index) for page_number in page_numbers]
    return fingerprints


def _is_recurring(page_index: int, matching_page_indices: set[int]) -> bool:
    """Return whether `matching_page_indices` are many, or include another page near `page_index`."""
    return len(matching_page_indices) >= _MIN_REPEAT_PAGES or any(
        0 < abs(index - page_index) <= _MAX_REPEAT_DISTANCE_PAGES for index in matching_page_indices
    )
