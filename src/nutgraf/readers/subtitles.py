"""Read the speech in SRT and WebVTT subtitles, with its speakers and times, joining lines across cues."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from nutgraf import limits
from nutgraf.blocks import Timestamp, parse_time
from nutgraf.document import Document
from nutgraf.errors import InputError
from nutgraf.readers.blocks import (
    TextBlock,
    assemble_document,
    get_line_separator,
    has_terminator,
    normalize_whitespace,
)
from nutgraf.utils.messages import add_command_advice
from nutgraf.utils.strings import normalize_line_ends

_MIN_PAUSE_SECONDS = 3
_ELLIPSES = ("...", "…")

_TIME_REGEX = r"((?:\d{1,3}:)?\d\d?:\d\d?(?:[,.]\d{1,3})?)"
# A cue's text extends to a blank line or, if that is missing, to the next cue's number or timestamps.
_CUE_PATTERN = re.compile(
    rf"\n[ \t]*+{_TIME_REGEX} *+--> *+{_TIME_REGEX}.*+((?:\n(?!(?:\d+ *\n)?[ \d:,.]++-->).++)*+)"
)
# Tags, and descriptions of sounds. Each branch starts with a literal, so the regex engine skips quickly.
_NON_SPEECH_PATTERN = re.compile(
    r"""<rt>[^<>]*+ | </?(?i:[bicusv]|br|em|strong|font|span|lang|ruby|rt)(?:[ .][^<>]*+)?/?> | <\d[\d:.]++>
    | \{\\[^{}]*+\} | ♪ | ♫
    | \[(?<![a-z]\[)[^\[\]]*+\]  # not a subscript, as in items[0]
    | \((?<![^\n>]\()(?:[a-z ]++\)(?=\ *+[A-Z<]|\ *+$)|(?<=\A\n\()[^()\n]*+\)\Z)
    | \((?!(?<=\w\ \()[A-Z]{2,5}\))[A-Z ]{2,}+\)  # not an acronym after a word""",
    re.MULTILINE | re.VERBOSE,
)
_VOICE_TAG_PATTERN = re.compile(r"<v(?:\.[^\s<>]*+)?[ \t]([^<>]*+)>")
_BRACKETED_LABEL_PATTERN = re.compile(r"\[([^\[\]\n]++)\](?=[:：])")
# A hyphen before a digit is a minus sign, and two of them start a command's option.
_SPEAKER_CHANGE_PATTERN = re.compile(r"(?:>>++|[-–—](?![-\d]|[.,$€£]\d)) ?")
_NAME_WORD_REGEX = r"[^\s:：,!?()\[\]\"“”，。、]{1,30}+"
_LABEL_PATTERN = re.compile(
    rf"((?=[^\W\d])(?:{_NAME_WORD_REGEX},? ){{0,4}}{_NAME_WORD_REGEX})"
    r"(?: \([^()]{1,40}\))?(?: ?:(?: |$)|： ?)"
)


class _Line(NamedTuple):
    """One line of a cue.

    Attributes:
        text: The speech, which may start with a speaker's label.
        seconds: The start time of its cue.
        voice: The name in the voice tag that it is in, if any.
        is_after_pause: Whether it is the first line after a long silence.
        is_new_turn: Whether it had a dash or ">>" that marks a change of speaker.
    """

    text: str
    seconds: float
    voice: str | None
    is_after_pause: bool
    is_new_turn: bool


def parse_document(text: str) -> Document:
    """Return the speech in the subtitles `text`, with a new paragraph at each change of speaker.

    Raises:
        InputError: If `text` has no cue with speech, or is over a limit.
    """
    limits.check_character_count(len(text))
    text = normalize_line_ends(text)
    limits.check_count(text.count("\n"), limits.MAX_LINES, "lines")
    blocks = [_join_lines(*turn) for turn in _group_lines(list(_iterate_lines(text)))]
    if not blocks:
        advice = "specify the format if this is plain text"
        raise InputError(add_command_advice("the subtitles have no cues with speech", advice))
    return assemble_document(blocks)


def _iterate_lines(text: str) -> Iterator[_Line]:
    """Yield the lines of speech in `text`, without the repeats of rolling captions."""
    previous_text = previous_voice = None
    previous_end_seconds = 0.0
    for start_time, end_time, cue_text in _CUE_PATTERN.findall("\n" + text):
        seconds = parse_time(start_time)
        gap_seconds = seconds - previous_end_seconds
        previous_end_seconds = parse_time(end_time)
        for index, (line, voice) in enumerate(_split_cue(cue_text)):
            # In rolling captions, each cue starts with the last line of the previous cue.
            if index == 0 and gap_seconds <= 0 and line == previous_text and voice in (None, previous_voice):
                continue
            marker = _SPEAKER_CHANGE_PATTERN.match(line)
            if marker and line[marker.end() :][:1].islower() and (previous_text or ".")[-1].isalpha():
                marker = marker if line[0] == ">" else None  # A dash inside a sentence is punctuation.
            previous_text, previous_voice = line, voice
            if speech := line[marker.end() :] if marker else line:
                is_after_pause = index == 0 and gap_seconds >= _MIN_PAUSE_SECONDS
                yield _Line(speech, seconds, voice, is_after_pause, marker is not None)


def _split_cue(cue_text: str) -> Iterator[tuple[str, str | None]]:
    """Yield each non-empty line of speech in `cue_text`, with the name in its voice tag."""
    names_and_spans = ["", *_VOICE_TAG_PATTERN.split(_BRACKETED_LABEL_PATTERN.sub(r"\1", cue_text))]
    for name, span in zip(names_and_spans[::2], names_and_spans[1::2], strict=True):
        voice = normalize_whitespace(html.unescape(name)) if name else None
        for line in html.unescape(_NON_SPEECH_PATTERN.sub("", span.replace("<br>", "\n"))).split("\n"):
            if line and (speech := normalize_whitespace(line)):
                yield speech, voice or None


def _group_lines(lines: list[_Line]) -> list[tuple[list[_Line], str | None]]:
    """Return `lines`, without speaker labels, as paragraphs with their speakers."""
    labels = [
        _LABEL_PATTERN.match(line.text)
        if not line.voice and (":" in line.text or "：" in line.text)
        else None
        for line in lines
    ]
    names = _find_speaker_names(lines, labels)
    paragraphs: list[tuple[list[_Line], str | None]] = []
    speaker = None
    is_new_turn = True
    for line, label in zip(lines, labels, strict=True):
        name = line.voice
        if label and label[1] in names:
            name, line = label[1], line._replace(text=line.text[label.end() :])
        if line.is_new_turn or name not in (None, speaker):
            speaker, is_new_turn = name, True
        if not line.text:
            continue
        # Speakers also pause inside a sentence, so a pause alone does not end a paragraph.
        if is_new_turn or (
            line.is_after_pause and (line.text[0].isupper() or has_terminator(paragraphs[-1][0][-1].text))
        ):
            paragraphs.append(([], speaker))
        paragraphs[-1][0].append(line)
        is_new_turn = False
    return paragraphs


def _find_speaker_names(lines: list[_Line], labels: list[re.Match[str] | None]) -> set[str]:
    """Return those of the `labels` of `lines` that name a speaker, unlike "Note:" or "Step 2:"."""
    counts = Counter(label[1] for label in labels if label)
    if not counts:
        return set()
    # Particles such as "de" are in the middle of a name. Many scripts have no letter case.
    names = {name for name in counts if not (name[0].islower() or name.rpartition(" ")[2].islower())}
    full_names = {name for name in names if " " in name and not name[-1].isdigit()}
    recurring_labels = {name for name, count in counts.items() if count > 1}
    first_label = labels[0][1] if labels[0] else None
    if first_label and counts.total() > 1 and 2 * counts.total() >= len({line.seconds for line in lines}):
        return names | recurring_labels  # Meeting software labels each cue.
    is_labeled = len(names & recurring_labels) > 1 or (
        first_label in names and (counts.total() > 1 or first_label in full_names)
    )
    likely_names = (recurring_labels | full_names | {first_label}) if is_labeled else set()
    likely_names |= {
        label[1] for line, label in zip(lines, labels, strict=True) if label and line.is_new_turn
    }
    return {name for name in names if name in likely_names or name.isupper()}


def _join_lines(lines: list[_Line], speaker: str | None) -> TextBlock:
    """Return the paragraph of `speaker` that consists of `lines`, with a timestamp for each cue."""
    texts: list[str] = []
    timestamps: list[Timestamp] = []
    offset = 0
    for index, line in enumerate(lines):
        text = line.text
        # An ellipsis on both sides of a line break only indicates that the sentence continues.
        if index and text.startswith(_ELLIPSES) and lines[index - 1].text.endswith(_ELLIPSES):
            text = text.lstrip(".… ") or text
        if index + 1 < len(lines):
            next_text = lines[index + 1].text
            if text.endswith(_ELLIPSES) and next_text.startswith(_ELLIPSES):
                text = text.rstrip(".… ") or text
            text += get_line_separator(text, next_text)
        if not timestamps or timestamps[-1].seconds != line.seconds:
            timestamps.append(Timestamp(offset, line.seconds))
        texts.append(text)
        offset += len(text)
    return TextBlock("".join(texts), speaker=speaker, timestamps=tuple(timestamps))
