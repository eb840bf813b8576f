"""Find the greeting, the signature and the legal disclaimer of one message."""

import re

from nutgraf.readers.blocks import has_terminator

_MAX_SIGNATURE_CHARS = 2500  # at the end of a message, including any disclaimer
_MAX_SIGNATURE_LINE_CHARS = 100
_MIN_SENTENCE_WORDS = 4
_MIN_CLAUSE_WORDS = 7  # in lower case, in a line without a terminator
_MIN_DISCLAIMER_TERMS = 3  # Fewer suffice below a signature.

_GREETING_PATTERN = re.compile(r"\s*+(?:[^\s,]{1,20}+ ){0,3}[^\s,]{1,20}+[,，] *+\n\s*\n(?=\s*+\S)")
_DELIMITER_PATTERN = re.compile(r"^-- $", re.MULTILINE)  # RFC 3676
_CLOSING_PATTERN = re.compile(
    r"(?i)--|(?:(?:with )?(?:best|kind|warm) (?:regards|wishes)|regards|sincerely|cheers|cordialement"
    r"|(?:mit freundlichen|viele|beste|liebe) grü(?:ß|ss)en?|(?:med )?vänlig\w hälsning\w*|saludos"
    r"|met vriendelijke groet\w*)[,.]?"
    r"|(?:sent from my|get outlook for|von meinem|envoyé de mon|enviado desde mi) [\w -]{1,30}"
)
_SHORT_PHRASE_PATTERN = re.compile(r"(?:[^\s,]++ ){0,3}[^\s,]++[,，]")
_NAME_PATTERN = re.compile(r"(?:[^\W\d][\w.'’-]*+ ?){1,4}")
_LIST_OR_POSTSCRIPT_PATTERN = re.compile(r"\s*+(?:[-*•] \w|\d\d?[.)] |P\.? ?S\b)")
_PARAGRAPH_PATTERN = re.compile(r"^[^\S\n]*+\S.*+(?:\n[^\S\n]*+\S.*+)*+", re.MULTILINE)
_MISDELIVERY_REGEX = (
    r"intended recipient|addressee|in error|notify the sender|irrtümlich|adressat|destinata|par erreur"
)
_DISCLAIMER_TERM_PATTERN = re.compile(
    r"this (?:e-?mail|message|communication)|confidenti[ae]l|privileged|intended (?:only|solely)|prohibited"
    rf"|diese e-mail|vertraulich|ce message|{_MISDELIVERY_REGEX}"
)


def find_boilerplate(text: str, sender_name: str) -> list[tuple[int, int]]:
    """Return the ascending spans of boilerplate in `text`, a message from `sender_name` without quotes."""
    spans = [greeting.span()] if (greeting := _GREETING_PATTERN.match(text)) else []
    body_start = spans[0][1] if spans else 0
    delimiter = _DELIMITER_PATTERN.search(text, body_start) if "-- " in text else None
    end = delimiter.start() if delimiter else len(text)
    name_words = set(sender_name.replace(",", " ").replace('"', " ").split())
    search_start = max(body_start, end - _MAX_SIGNATURE_CHARS)
    is_below_signature = False
    has_body = search_start > body_start
    paragraphs = list(_PARAGRAPH_PATTERN.finditer(text, search_start, end))
    for paragraph, next_paragraph in zip(paragraphs, [*paragraphs[1:], None], strict=False):
        lines = paragraph[0].split("\n")
        # Only the lines below the paragraph's last sentence can be a signature.
        index = len(lines)
        while index and not _is_content(lines[index - 1]):
            index -= 1
        if index or not is_below_signature:
            next_lines = next_paragraph[0].split("\n")[:1] if next_paragraph else []
            index = _find_closing(lines, max(index, not has_body), next_lines, name_words)
        if index < len(lines):
            spans.append((paragraph.end() - len("\n".join(lines[index:])), paragraph.end()))
            is_below_signature = True
        elif has_body and (is_below_signature or not next_paragraph):
            if _is_disclaimer(paragraph[0], is_below_signature=is_below_signature):
                spans.append(paragraph.span())
            else:
                is_below_signature = False
        has_body = True
    return [*spans, (end, len(text))] if delimiter else spans


def _is_content(line: str) -> bool:
    """Return whether `line` ends a sentence or is a list item, a postscript or long."""
    line = line.strip()
    if len(line) > _MAX_SIGNATURE_LINE_CHARS or _LIST_OR_POSTSCRIPT_PATTERN.match(line):
        return True
    if not has_terminator(line):
        return line.endswith(":") or sum(map(str.islower, line.split())) >= _MIN_CLAUSE_WORDS
    words = line.split()  # "Harbour Trust Ltd." is not a sentence.
    return len(words) >= _MIN_SENTENCE_WORDS or not (len(words) > 1 and line.istitle())


def _find_closing(lines: list[str], start_index: int, next_lines: list[str], name_words: set[str]) -> int:
    """Return the index of the line that starts a signature in a paragraph, or `len(lines)`.

    Args:
        lines: The lines of the paragraph.
        start_index: The index of the first line to test.
        next_lines: The first line of the next paragraph, if there is one.
        name_words: The words of the sender's name.
    """
    for index in range(start_index, len(lines)):
        line = lines[index].strip()
        if _CLOSING_PATTERN.fullmatch(line):
            return index
        if index and not has_terminator(lines[index - 1].rstrip()):
            continue
        if name_words.issuperset(line.split()):
            return index
        if _SHORT_PHRASE_PATTERN.fullmatch(line):
            name = next(iter(lines[index + 1 : index + 2] or next_lines), "").strip()
            if _NAME_PATTERN.fullmatch(name) and not (name[0].islower() or name.split()[-1].islower()):
                return index
    return len(lines)


def _is_disclaimer(paragraph: str, *, is_below_signature: bool) -> bool:
    """Return whether `paragraph`, at the end of a message, has several terms of a legal disclaimer."""
    text = " ".join(paragraph.lower().split())
    # A sender may call a message confidential, but only a disclaimer addresses a wrong recipient.
    is_plausible = is_below_signature or re.search(_MISDELIVERY_REGEX, text) is not None
    terms = set(_DISCLAIMER_TERM_PATTERN.findall(text))
    return is_plausible and len(terms) + is_below_signature >= _MIN_DISCLAIMER_TERMS
