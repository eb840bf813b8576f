"""Divide a message's text into its body, its quoted history and its boilerplate, in any language.

The evidence is the layout: quote depths, runs of header fields, addresses and dates. A word in a known
language only supports it.
"""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Literal, NamedTuple

from nutgraf.readers.email.signatures import find_boilerplate

type Role = Literal["body", "quoted", "boilerplate"]

_MAX_ATTRIBUTION_CHARS = 300
_MAX_UNDATED_ATTRIBUTION_WORDS = 8
_MAX_SEPARATOR_CHARS = 200
_MIN_FULL_HEADER_FIELDS = 4

_SUBJECT_PREFIXES_PATTERN = re.compile(r"(?:\[[^\]]*+\] ?|[^\s:：]{1,8}+ ?[:：] ?)*+")
_FORWARD_SUBJECT_PATTERN = re.compile(
    r"(?i)(?:\[[^\]]*+\] ?)*+(?:fwd?|wg|tr|rv|enc|i|vb|vl|pd|doorst|ilt|πρθ|пересл"
    r"|转发|轉寄|転送|전달) ?[:：]"
)
_SENDER_LABELS = frozenset(
    "from von de van da från fra od от від από מאת من kimden feladó lähettäjä 差出人 发件人 寄件者".split()
)
_ADDRESS_PATTERN = re.compile(r"@(?<=\w@)\w")
_DATE_PATTERN = re.compile(r"\d(?:\d?[:.h]\d\d|(?<=[12])[09]\d\d|\d?/\d\d?/\d\d)")
_INNER_SENTENCE_END_PATTERN = re.compile(r"[a-z]{5}[.!?] [A-Z]")
_FIELD_REGEX = r"[ \t]*+\*?[^\W\d][^\n:：.,!?*]{0,24}+(?::\*?[ \t\xa0]|：).*+"
# The lines of an HTML header may be separate paragraphs. A list of addresses may wrap.
_FIELDS_PATTERN = re.compile(
    rf"^{_FIELD_REGEX}(?:(?:\n(?:{_FIELD_REGEX}|(?=.*[@;]).*[>;,]$))++|(?:\n\n{_FIELD_REGEX}(?<![.!?]))++)",
    re.MULTILINE,
)
_FIELD_PATTERN = re.compile(r"^[ \t*]*+([^\n:：]++)[:：][*\s]*+(.*+)", re.MULTILINE)
_SEPARATOR_PATTERN = re.compile(r"(?m)^[ \t]*+(?:-{3,}+[^\n-]*+-*+|_{8,}+|Begin forwarded message:)\s*+\Z")
# Apple Mail and Yahoo put the attribution inside the quote.
_LEADING_ATTRIBUTION_PATTERN = re.compile(
    r"\s*+[^\n.]{0,40}\b(?:19|20)\d\d\b.{0,150}[:：] *+\n(?=\s*+[^\s*-])"
)
# An attribution or a separator that is unambiguous even if the text below it has no quote marks.
_FULL_ATTRIBUTION_PATTERN = re.compile(
    r"^(?:(?=.{0,200}\b(?:19|20)\d\d).{0,200}<[^<>@\s]++@[^<>\s]++>[^\n.]{0,30}[:：]"
    r"|-{3,}+ ?(?i:original|forwarded) (?i:message) ?-++) *$",
    re.MULTILINE,
)


class Envelope(NamedTuple):
    """The `subject` of a message, and the display name of its sender, `sender_name`. Either may be empty."""

    subject: str
    sender_name: str

    @property
    def is_forward(self) -> bool:
        """Whether the subject starts with a prefix such as "Fwd:"."""
        return _FORWARD_SUBJECT_PATTERN.match(self.subject) is not None


class Segment(NamedTuple):
    """A run of lines, whose `text` has no quote marks, at one quote `depth`. Unquoted text has 0."""

    text: str
    depth: int


class Span(NamedTuple):
    """The characters `start:end` of the segment at `segment_index`, and their `role`."""

    segment_index: int
    start: int
    end: int
    role: Role


def classify_segments(segments: list[Segment], envelope: Envelope) -> Iterator[Span]:
    """Yield non-empty spans that partition `segments`. The messages in a forward are part of its body."""
    is_forward = envelope.is_forward
    history_depth = 1  # Text at this depth or deeper is history. A reply header lowers it to 0.
    is_first_header = True
    for index, ((text, depth), next_segment) in enumerate(zip_longest(segments, segments[1:])):
        headers = _find_headers(text, envelope.subject)
        if depth and not headers and (attribution := _LEADING_ATTRIBUTION_PATTERN.match(text)):
            headers = [attribution.span()]
        end = len(text)  # of the text before any line that introduces the next segment
        if next_segment and next_segment.depth > depth:
            min_offset = headers[-1][1] if headers else 0
            separator = _find_separator(text, min_offset, end)
            end = separator.start() if separator else _find_attribution(text, min_offset)
        offset = 0
        for header_start, header_end in [*headers, (end, len(text))]:
            role: Role = "quoted" if depth >= history_depth and not is_forward else "body"
            spans = find_boilerplate(text[offset:header_start], envelope.sender_name)
            spans = [(offset + start, offset + stop) for start, stop in spans]
            for start, stop in [*spans, (header_start, header_end)]:
                if offset < start:
                    yield Span(index, offset, start, role)
                if start < stop:
                    yield Span(index, start, stop, "boilerplate")
                offset = stop
            if header_start < end:
                history_depth = min(history_depth, depth)
            if header_start < header_end:
                title = text[header_start:header_end].partition(":")[0].lower()
                is_forward |= is_first_header and depth <= 1 and "forwarded message" in title
                is_first_header = False


def _find_headers(text: str, subject: str) -> list[tuple[int, int]]:
    """Return the spans of `text` that introduce an earlier message without quote marks, in order."""
    if ":" not in text and "：" not in text and "---" not in text:
        return []
    spans: list[tuple[int, int]] = []
    for match in _FIELDS_PATTERN.finditer(text):
        separator = _find_separator(text, spans[-1][1] if spans else 0, match.start())
        if _is_header(_FIELD_PATTERN.findall(match[0]), subject, has_separator=separator is not None):
            spans.append(((separator or match).start(), match.end()))
    may_have_attribution = not spans and ("@" in text or "---" in text)
    attribution = _FULL_ATTRIBUTION_PATTERN.search(text) if may_have_attribution else None
    if attribution and text[attribution.end() :].strip():
        spans.append(attribution.span())
    return spans


def _find_separator(text: str, start: int, end: int) -> re.Match[str] | None:
    """Return the rule or the title, such as "-----Original Message-----", that ends `text[start:end]`."""
    return _SEPARATOR_PATTERN.search(text, max(start, end - _MAX_SEPARATOR_CHARS), end)


def _is_header(fields: list[tuple[str, str]], subject: str, *, has_separator: bool) -> bool:
    """Return whether `fields`, pairs of label and value, are a message's header and not a form or agenda."""
    labels = [label.strip().lower() for label, _ in fields]
    values = [value.strip() for _, value in fields]
    # Most clients put the sender first. Thunderbird and Hotmail start with the subject.
    sender_index = next((index for index, label in enumerate(labels) if label in _SENDER_LABELS), 0)
    has_sender_label = labels[sender_index] in _SENDER_LABELS
    has_address = _ADDRESS_PATTERN.search(values[sender_index]) is not None
    has_date = any(map(_DATE_PATTERN.search, values if sender_index else values[1:]))
    topic = _remove_subject_prefixes(subject)
    is_response = topic != subject
    repeats_subject = bool(topic) and topic in map(_remove_subject_prefixes, values)
    if has_sender_label:
        evidence_count = is_response + repeats_subject + has_address + (has_address and has_date)
        return has_separator or "sent" in labels or evidence_count > 1
    has_all_fields = len(fields) >= _MIN_FULL_HEADER_FIELDS
    return (
        has_date
        and is_response
        and (repeats_subject or (has_address and has_all_fields and (has_separator or "<" in values[0])))
    )


def _remove_subject_prefixes(subject: str) -> str:
    """Return `subject` without prefixes such as "Re:" and "[list]"."""
    return _SUBJECT_PREFIXES_PATTERN.sub("", subject, count=1)


def _find_attribution(text: str, min_offset: int) -> int:
    """Return the start of a final line such as "On Friday, Tom wrote:" after `min_offset`, or `len(text)`."""
    end = len(text.rstrip())
    start = text.rfind("\n", 0, end) + 1
    line = text[start:end]
    if start < min_offset or not line or len(line) > _MAX_ATTRIBUTION_CHARS:
        return len(text)
    previous_start = text.rfind("\n", 0, max(start - 1, 0)) + 1
    previous_line = text[previous_start:start].strip()
    has_address = _ADDRESS_PATTERN.search(line) is not None
    has_date = _DATE_PATTERN.search(line) is not None
    if not line.endswith((":", "：")):
        return start if has_address and has_date and line[-1] not in ".!?" else len(text)
    is_wrapped = (
        not has_date
        and min_offset <= previous_start
        and len(previous_line) <= _MAX_ATTRIBUTION_CHARS
        and _DATE_PATTERN.search(previous_line)
        and not previous_line.endswith((".", "!", "?"))
        and (has_address or " " not in line or _ADDRESS_PATTERN.search(previous_line))
    )
    if is_wrapped:
        return previous_start
    is_short = line.count(" ") < _MAX_UNDATED_ATTRIBUTION_WORDS
    if (has_address and has_date) or (not previous_line and (has_address or is_short)):
        return start
    is_whole_line = not line[0].islower() and not _INNER_SENTENCE_END_PATTERN.search(line)
    return start if has_date and is_whole_line else len(text)
