"""Rendering of summaries as plain text, JSON and Markdown, with the formatting that all formats share."""

import dataclasses
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

from nutgraf.blocks import Block
from nutgraf.document import Document
from nutgraf.summary import ELLIPSIS, Reason, Sentence, Summary

# The characters that a terminal interprets: controls, line separators and bidirectional overrides.
CONTROL_CHARACTERS = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")

_MIN_SENTENCES_FOR_SECTIONS = 5
_ORIGIN_LABELS = {"interests": "your interests", "query": "your query", "ratings": "what you rated up"}
_WHITESPACE = re.compile(r"\s+")
_BACKTICKS = re.compile("`+")
_MARKDOWN_SYNTAX = re.compile(
    r"[\\`*_\[\]<>#|~$]"  # inline markup
    r"|&(?=#?\w+;)"  # a character reference
    r"|^[-+=]"  # a bullet or a heading underline
    r"|(?:(?<=^\d)|(?<=\d\d))[.)](?= |$)(?<!.{11})"  # an ordered list marker, which has at most nine digits
)


@dataclass(frozen=True)
class DocumentSummary:
    """A summary with its document and its rendering options: the input of every renderer.

    Attributes:
        document: The document that the sentences' offsets point into.
        summary: The summary of `document`.
        is_one_of_many: Whether the output has several summaries, so that each must name its source.
        with_document: Whether JSON output includes the document's text.
        explain: Whether the output explains why each sentence was selected.
    """

    document: Document
    summary: Summary
    is_one_of_many: bool = False
    with_document: bool = False
    explain: bool = False

    @property
    def title(self) -> str:
        """The document's title, or else its path or URL, or else "Summary"."""
        source = self.document.source
        return self.document.title or (source if source and source != "-" else "Summary")

    @property
    def sections(self) -> list[tuple[str | None, list[Sentence]]]:
        """Pairs of a heading and the sentences under it. A short summary is one pair, with no heading."""
        sentences = self.summary.sentences
        groups = [
            (": ".join(filter(None, location)), list(group))
            for location, group in groupby(sentences, lambda sentence: (sentence.source, sentence.section))
        ]
        if len(sentences) < _MIN_SENTENCES_FOR_SECTIONS or len(groups) == 1:
            return [(None, list(sentences))]
        # Only the first group can omit its heading: a later one would appear to be part of the previous one.
        return [
            (None if index == 0 and heading in ("", self.title) else heading or ELLIPSIS, group)
            for index, (heading, group) in enumerate(groups)
        ]


def render_text(results: Iterable[DocumentSummary]) -> Iterator[str]:
    """Yield each of `results` as plain text, with one sentence per line."""
    for index, result in enumerate(results):
        lines = (
            [replace_control_characters(f"==> {result.document.source} <==")] if result.is_one_of_many else []
        )
        for sentence in result.summary.sentences:
            lines += _format_text_lines(result, sentence)
        separator = "\n" if index else ""
        yield separator + "".join([f"{line}\n" for line in lines])


def render_json(results: Iterable[DocumentSummary]) -> Iterator[str]:
    """Yield each of `results` as one line of JSON."""
    return (dump_json_line(serialize_summary(result)) for result in results)


def render_markdown(results: Iterable[DocumentSummary]) -> Iterator[str]:
    """Yield each of `results` as Markdown: a title, and a list of sentences with matching words in bold."""
    for index, result in enumerate(results):
        lines = [f"# {escape_markdown(result.title)}", ""]
        if result.is_one_of_many and result.document.title:
            lines += [f"From {escape_markdown(result.document.source or '')}", ""]
        lines += format_markdown_sections(result)
        separator = "\n" if index else ""
        yield separator + "\n".join(lines) + "\n"


def format_markdown_sections(result: DocumentSummary) -> list[str]:
    """Return the Markdown lines of the sentences of `result`, under the headings of their sections."""
    lines = []
    for section_index, (heading, sentences) in enumerate(result.sections):
        if section_index:
            lines.append("")
        if heading:
            lines += [f"## {escape_markdown(heading)}", ""]
        lines += [_format_markdown_item(result, sentence) for sentence in sentences]
    return lines


def render_markdown_sentence(document: Document, sentence: Sentence) -> str:
    """Return `sentence`, a sentence of `document`, as a line of Markdown with its matching words in bold."""
    return _highlight_matches(document, sentence, "**", escape_markdown)


def serialize_summary(result: DocumentSummary) -> dict[str, object]:
    """Return `result` as the JSON object that the command prints and the server returns."""
    document, summary = result.document, result.summary
    sentences = [serialize_sentence(result, sentence) for sentence in summary.sentences]
    payload: dict[str, object] = {"source": document.source, "text": summary.text, "sentences": sentences}
    if document.title:
        payload["title"] = document.title
    if pages_without_text := document.pages_without_text:
        payload["pages_without_text"] = pages_without_text
    if result.with_document:
        payload["document"] = document.text
    return payload


def serialize_sentence(result: DocumentSummary, sentence: Sentence) -> dict[str, object]:
    """Return `sentence` as a JSON object, without the fields that are None."""
    fields = {field.name: getattr(sentence, field.name) for field in dataclasses.fields(sentence)}
    fields["reasons"] = list(map(dataclasses.asdict, sentence.reasons)) or None
    fields["why"] = format_explanation(result.document, sentence) if result.explain else None
    return {name: value for name, value in fields.items() if value is not None}


def split_at_matches(document: Document, sentence: Sentence) -> list[str]:
    """Split a sentence at the boundaries of the words that match the user's interests.

    Args:
        document: The document that the offsets of `sentence` point into.
        sentence: The sentence to split.

    Returns:
        Its segments, with whitespace normalized except in code. The matches are at the odd indices, and
        matches that only whitespace separates form one segment.
    """
    text = document.text
    merged_spans: list[list[int]] = []
    for start, end in sorted(span for reason in sentence.reasons for span in reason.spans):
        if merged_spans and not text[merged_spans[-1][1] : start].strip():
            merged_spans[-1][1] = max(merged_spans[-1][1], end)
        else:
            merged_spans.append([start, end])
    offsets = [sentence.start, *(offset for span in merged_spans for offset in span), sentence.end]
    segments = [text[start:end] for start, end in pairwise(offsets)]
    return segments if sentence.kind == "code" else [_WHITESPACE.sub(" ", segment) for segment in segments]


def format_explanation(document: Document, sentence: Sentence) -> str:
    """Return why `sentence` was selected from `document`: "matches your interests: football (goal)"."""
    clauses = []
    for origin, label in _ORIGIN_LABELS.items():
        matches = [_format_reason(document, reason) for reason in sentence.reasons if reason.origin == origin]
        if matches:
            clauses.append(f"{label}: {', '.join(matches)}")
    return f"matches {'; '.join(clauses)}" if clauses else "chosen to sum up the document within the budget"


def format_location(sentence: Sentence) -> str:
    """Return the source, page, speaker and time of `sentence`, such as "report.pdf, page 4", or ""."""
    page = f"page {sentence.page}" if sentence.page else None
    time = None if sentence.seconds is None else _format_time(sentence.seconds)
    return ", ".join(filter(None, [sentence.source, page, get_unstated_speaker(sentence), time]))


def get_unstated_speaker(passage: Sentence | Block) -> str | None:
    """Return the speaker of `passage`, unless its text opens with the speaker's label."""
    label, separator, _ = passage.text.partition(": ")
    return None if not passage.speaker or (separator and passage.speaker in label) else passage.speaker


def split_code_lines(code: str) -> list[str]:
    """Return the lines of `code` with their tabs, and without any other control character."""
    return ["\t".join(map(replace_control_characters, line.split("\t"))) for line in code.splitlines()]


def replace_control_characters(line: str) -> str:
    """Return `line` with a space or U+FFFD for each control character, so that it prints as one line."""
    return CONTROL_CHARACTERS.sub(lambda match: " " if match[0].isspace() else "\ufffd", line)


def escape_markdown(text: str) -> str:
    """Return `text` as one line that Markdown displays literally."""
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", replace_control_characters(text))


def dump_json_line(value: object) -> str:
    """Return `value` as one line of JSON, with a trailing newline and with control characters escaped."""
    line = json.dumps(value, ensure_ascii=False)
    return CONTROL_CHARACTERS.sub(lambda match: f"\\u{ord(match[0]):04x}", line) + "\n"


def _format_time(seconds: float) -> str:
    """Return `seconds` as "1:05" or "1:02:05"."""
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}" if minutes >= 60 else f"{minutes}:{second:02}"


def _format_text_lines(result: DocumentSummary, sentence: Sentence) -> list[str]:
    """Return the plain-text lines of `sentence`, followed by its explanation if `result.explain` is set."""
    location = f" [{format_location(sentence)}]" if sentence.source or get_unstated_speaker(sentence) else ""
    if sentence.kind == "code":  # Nothing is added to a line of code.
        lines = [
            *split_code_lines(sentence.display_text),
            *filter(None, [replace_control_characters(location)]),
        ]
    else:
        text = _highlight_matches(result.document, sentence, "*") if result.explain else sentence.display_text
        lines = [replace_control_characters(text + location)]
    if result.explain:
        lines.append(replace_control_characters(f"    ({format_explanation(result.document, sentence)})"))
    return lines


def _format_markdown_item(result: DocumentSummary, sentence: Sentence) -> str:
    """Return the list item of `sentence`, with its location and, if requested, a nested explanation."""
    if sentence.kind == "code":
        fence = "`" * max([3, *(len(run) + 1 for run in _BACKTICKS.findall(sentence.text))])
        item = "- " + "\n  ".join([fence, *split_code_lines(sentence.display_text), fence])
        separator = "\n  "
    else:
        item, separator = f"- {render_markdown_sentence(result.document, sentence)}", " "
    if location := format_location(sentence):
        item += f"{separator}({escape_markdown(location)})"
    if result.explain:
        item += f"\n  - {escape_markdown(format_explanation(result.document, sentence))}"
    return item


def _highlight_matches(
    document: Document, sentence: Sentence, delimiter: str, escape_text: Callable[[str], str] = str
) -> str:
    """Return `sentence`, escaped by `escape_text`, with `delimiter` before and after each match."""
    text = delimiter.join(map(escape_text, split_at_matches(document, sentence)))
    return text + ELLIPSIS if sentence.truncated else text


def _format_reason(document: Document, reason: Reason) -> str:
    """Return the interest of `reason`, followed by the matching words if the match is semantic."""
    words = ", ".join(dict.fromkeys(document.text[start:end] for start, end in reason.spans))
    return f"{reason.interest} ({words})" if reason.by_meaning else reason.interest
