"""A document's own title, where it can serve as the headline."""

import re

from nutgraf.text.analysis import TokenizedDocument
from nutgraf.text.language import get_stop_words, stem_words

_MIN_ARTICLE_TITLE_WORDS = 3  # A manual or a book may have a shorter title.
_MIN_MANUAL_HEADINGS = 3
_MAX_TITLE_CHARS = 300
_MAX_SITE_NAME_WORDS = 4
_MAX_SCANNED_CHARS = 50_000
_MIN_PLAIN_TITLE_OVERLAP = 0.5  # The fraction of an unmarked title's content words that the text must repeat.

_WORD_REGEX = re.compile(r"[\u3040-\u9fff]{1,2}|\w+")
_LABEL_REGEX = re.compile(r"(?i)(?:(?:re|fwd?|aw|wg|title|subject): *)*")
_SITE_SEPARATOR_REGEX = re.compile(r" (?:[|·•»]|::|[-–—](?= [A-Z][^|]*$)) ")
_SUBTITLE_SEPARATOR_REGEX = re.compile(r"[:;] | [-–—(]")
# The name of a file, of a section, or of nothing in particular.
_GENERIC_TITLE_REGEX = re.compile(
    r"(?i)(?:untitled|no subject|home|index|welcome|news|article|document|page|slide|draft|readme|contents"
    r"|table of contents|abstract|summary|overview|introduction|preface|foreword|prologue|background|chapter"
    r"|part|section|copyright|licen[cs]e|permissions?|notice|acknowledge?ments|dedication|advertisement"
    r"|press release|for immediate release|new|page not found|just a moment|[\W\d_]|[ivx]+\b)+"
    r"|\S+\.(?:docx?|pdf|txt|html?|md|rtf|odt|tex)|https?://\S+|(?-i:By|BY) [A-Z]\S* [A-Z].*"
)


def find_title(text: TokenizedDocument, max_chars: int) -> str | None:
    """Return the title of `text` if it is informative and has at most `max_chars` characters, else None.

    A manual or a book may lose its subtitle. An article's title must share a word with the text.
    """
    if len(text.part_starts) > 1 or not (title := text.title or _find_unmarked_title(text)):
        return None
    title = _remove_site_name(" ".join(title[:_MAX_TITLE_CHARS].split()), text)
    title = title[_LABEL_REGEX.match(title).end() :]  # type: ignore[union-attr]
    is_manual = text.is_long or len(text.headings) >= _MIN_MANUAL_HEADINGS
    if len(title) > max_chars and text.is_long:
        title = _SUBTITLE_SEPARATOR_REGEX.split(title)[0]
    if not 0 < len(title) <= max_chars or _GENERIC_TITLE_REGEX.fullmatch(title):
        return None
    if text.title and is_manual:
        return title
    if not is_manual and len(_WORD_REGEX.findall(title)) < _MIN_ARTICLE_TITLE_WORDS:
        return None
    if text.title:
        return title if _compute_overlap(title, text, 0) else None
    return title if _compute_overlap(title, text, text.ends.item(0)) >= _MIN_PLAIN_TITLE_OVERLAP else None


def _find_unmarked_title(text: TokenizedDocument) -> str | None:
    """Return the first line of a plain text, if it is a paragraph without final punctuation."""
    if len(text) < 2 or text.has_terminator[0] or text.get_kind(0) != "prose":
        return None
    line = text.string[text.starts[0] : text.ends[0]]
    is_own_line = "\n" not in line and "\n" in text.string[text.ends[0] : text.starts[1]]
    return line if is_own_line and line[-1] not in ",:;" and not line[0].islower() else None


def _remove_site_name(title: str, text: TokenizedDocument) -> str:
    """Return `title` without a short last part such as " | The Daily Post"."""
    separators = list(_SITE_SEPARATOR_REGEX.finditer(title))
    if not separators or any(heading.text == title for heading in text.headings[:1]):
        return title
    head, tail = title[: separators[-1].start()], title[separators[-1].end() :]
    is_site_name = len(tail.split()) <= min(_MAX_SITE_NAME_WORDS, len(head.split()) - 1)
    return _remove_site_name(head, text) if is_site_name else title


def _compute_overlap(title: str, text: TokenizedDocument, start: int) -> float:
    """Return the fraction of the content words of `title` whose stem occurs in `text` from offset `start`."""
    stop_words = get_stop_words(text.language)
    words = [word for word in _WORD_REGEX.findall(title.lower()) if word not in stop_words]
    body = text.string[start : start + _MAX_SCANNED_CHARS].lower()
    # A stem such as "ferri" is not always a prefix of its words.
    stems = [stem.removesuffix("i") for stem in stem_words(words, text.language)]
    return sum(word in body or stem in body for word, stem in zip(words, stems, strict=True)) / max(
        len(words), 1
    )
