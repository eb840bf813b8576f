"""Sentence splitting. A kernel accepts the regular boundaries, and rules decide the other candidates."""

import functools
import re

from nutgraf.blocks import BULLET
from nutgraf.kernels.sentences import BoundaryScanner
from nutgraf.text import english
from nutgraf.text.language import get_stop_words
from nutgraf.utils.strings import replace_surrogates

_FULL_WIDTH_TERMINATORS = "。！？｡．"
_TERMINATORS = ".!?…।॥؟۔։።។။" + _FULL_WIDTH_TERMINATORS

# A line break, or terminators with their closing marks. Group 1 is the whitespace that follows.
_CANDIDATE_BOUNDARY = re.compile(
    rf"""
    (?: \n
      | [{_TERMINATORS}]++
        (?: [)\]”’」』）】》]                   # closing marks
          | ["'»«“‘›‹](?!\w)
          | [ \xa0\u202f]»(?![\w])              # French sets a space before its closing quotation mark
          | \[\d{{1,3}}(?:[,–-]\ ?\d{{1,3}})*\] # a footnote
          | [¹²³⁰⁴-⁹]
        )*+
        (?: (?<=[a-z][a-z]\.|[\w%][)”"]\.|[a-z]\.[)”"])  # citation numbers that lost their superscript
            \d{{1,3}}(?:[,–-]\d{{1,3}})*+(?=\s++[A-Z“"])
        )?
    )
    (\s*+)""",
    re.VERBOSE,
)
_SPACE_AND_BULLET = re.compile(rf"\s*+(?:{BULLET}\s++)?")

# After a terminator.
_MAX_ITEM_NUMBER_CHARS = 12
_MAX_QUOTATION_CHARS = 600
_NUMBER = re.compile(r"\(?\d")
_LAST_WORD = re.compile(r"[\w.]*\w\Z")
_NEXT_WORD = re.compile(r"""["'“‘„«»(¿¡]*+(\w*+)(\.?)""")
_DOTTED_ABBREVIATION = re.compile(r"(?:[^\W\d]{1,2}\.)+[^\W\d]{1,2}|[^\W\d]")
_ITEM_NUMBER = re.compile(r"(?:\d{1,3}(?:\.\d{1,3})*|[IVX]{1,4}|[ivx]{1,4}|[a-z])\Z")
_SPEECH_TAG = re.compile(
    r"(?:[A-Z][\w.'’-]*+ ){1,3}(?:asked|said|asks|says|cried|shouted|replied)(?:\.|,? [a-z])"
)
_IDENTIFIER = re.compile(r"[./@_\\=]|\w\(")
_CJK_EMBEDDED_QUOTATION = re.compile(
    r"[^「」\n]{0,120}」[とっなのをがはもにで、]|[！？]”\w{1,8}[说說问問道喊]。"
)
_GERMAN_ORDINAL = (
    r"(?i)\b(?:[aiv]o?m|zu[mr]|beim|ins|de[mnrs]|die|das|(?:[ms]?ein|ihr|unser|jed)(?:e[mnrs]?)?|ab|bis|seit)"
    r" \d{1,3}\Z"
)
_INTERNATIONAL_HONORIFICS = frozenset(("dr", "mlle", "mme", "mr", "mrs", "prof"))
_ET_CETERA_FORMS = frozenset(("etc", "usw", "ecc"))
_UPPERCASE_CONNECTIVES = frozenset("AND ARE AS AT BY FOR FROM HAS IN IS OF ON OR OVER TO WAS WITH".split())
_OPENING_QUOTATION_MARKS = '“‘„«"'

# After a line break.
_MIN_WRAP_WIDTH = 28
_MAX_WRAP_WIDTH = 130
_LIST_ITEM = re.compile(
    rf"(?:{BULLET}|\(?\d{{1,3}}[.)]|\(?[a-z]\)|[a-h]\.(?= [A-Za-z]{{2}})|#{{1,6}}"
    r"|[A-Z][\w.]*+(?: [A-Z][\w.]*+)?:)[ \t]"
)
_NUMBERED_HEADING = re.compile(r"[^\S\n]*+(?:\d{1,3}|[A-Z])(?:(?:\.\d{1,3})++\.?|\.)[^\S\n]++[^\d\s]")
_HORIZONTAL_RULE = re.compile(r"[-=_*~]{3}")
_NON_FINAL_WORDS = english.STOP_WORDS.difference(
    "i it me us you them here there all now out up off down".split()
)

# In text without terminators, such as a transcript or Thai.
_MAX_UNCHECKED_SPAN_CHARS = 320  # A shorter span is never split, except in Thai.
_MAX_SENTENCE_CHARS = 1500  # With commas, a span up to this length may be a real sentence.
_MIN_UNIT_CHARS = 60
_MAX_UNIT_CHARS = 200
_MIN_THAI_UNIT_CHARS = 35
_CLAUSE_PUNCTUATION = re.compile(r"[,;:，、；،]")
# Each pattern matches the gap between two units. The best come first.
_CLAUSE_GAPS = (
    r"(?<=;)\s+|(?<=；)\s*",
    r"(?<!\sand)(?<!\sbut)(?<!\sokay)\s+"
    r"(?=(?:and |but )?(?:so|now|okay|then|next|finally|anyway|first)\s)",
    r"\s+(?=(?:but|because|and (?:i|we|you|he|she|it|they|the|this|that|if|when))\s)",
    r"(?<=[,:،])\s+|(?<=[，、])\s*",
    r"[^\S\n]*\n\s*",
    r"(?<!\sthe)(?<!\sa)(?<!\sof)(?<!\sto)\s+(?=(?:and|i|we|you|they|if|when|which)\s)",
)
_WORD_GAPS = (r"\s+", r"(?<=[\u3040-\u9fff])(?=[\u3040-\u9fff])|(?=[เแโใไ])")
# Thai has spaces between sentences and clauses, but also around numbers and foreign words.
_THAI_GAP = r"(?<=[ก-๎])\s+(?=[ก-ไ])(?!และ|หรือ|ซึ่ง|ที่|โดย|เพื่อ|ฯ)"

_ENGLISH_SCANNER = BoundaryScanner(
    _TERMINATORS + "\n",
    english.LEADING_ABBREVIATIONS | english.TRAILING_ABBREVIATIONS,
    honorifics=english.LEADING_ABBREVIATIONS,
    regular_lengths=range(_MAX_ITEM_NUMBER_CHARS + 1, _MAX_UNCHECKED_SPAN_CHARS + 1),
)
_NON_ENGLISH_SCANNER = BoundaryScanner(
    _TERMINATORS + "\n", frozenset(), frozenset(), regular_lengths=range(0)
)


def split_sentences(string: str, language: str) -> list[int]:
    """Split `string`, whose line ends are LF, by the rules of `language`.

    Returns:
        The start and the end offset of each span in turn. A span has no whitespace at its edges, and may
        contain no word.
    """
    if language == "el":  # The Greek question mark is a semicolon, or U+037E, which looks the same.
        string = string.replace(";", "?").replace("\u037e", "?")
    scanner = _ENGLISH_SCANNER if language == "en" else _NON_ENGLISH_SCANNER
    spans: list[int] = []
    start, offset = scanner.scan(string, _skip_bullet(string, 0), 0, spans)
    while candidate := _CANDIDATE_BOUNDARY.match(string, offset):
        is_inside_text = offset >= start and candidate.end() < len(string)
        if is_inside_text and (boundary := _find_boundary(candidate, start, language)):
            end, next_start = boundary
            spans += _split_unpunctuated_span(string, start, end, language)
            start = next_start if string[next_start].isalnum() else _skip_bullet(string, next_start)
        start, offset = scanner.scan(string, start, candidate.end(), spans)
    return spans + _split_unpunctuated_span(string, start, len(string.rstrip()), language)


@functools.cache
def compile_ignoring_case(pattern: str) -> re.Pattern[str]:
    """Return `pattern` compiled on first use. Compiling all rarely used patterns would slow the start-up."""
    return re.compile(pattern, re.IGNORECASE)


def _find_boundary(candidate: re.Match[str], start: int, language: str) -> tuple[int, int] | None:
    """Return the end of the sentence at `start` and the start of the next, if `candidate` separates them."""
    string, terminator, gap = candidate.string, candidate.start(), candidate[1]
    end, next_start = candidate.span(1)
    if string[terminator] == "\n":
        end = terminator
        while end > start and string[end - 1].isspace():
            end -= 1
        is_boundary = "\n" in gap or _is_line_break_boundary(string, end, next_start)
    else:
        if string[end] == '"' and _is_inside_quotation(string, end):  # as in: "Go home."She left.
            end = next_start = end + 1
        is_boundary = (
            gap.count("\n") > 1
            or _is_terminator_boundary(string, start, terminator, end, next_start, language)
            or ("\n" in gap and _skip_bullet(string, next_start) > next_start)
        )
    return (end, next_start) if is_boundary else None


def _skip_bullet(string: str, offset: int) -> int:
    """Return the offset after any whitespace and list bullet at `offset`."""
    match = _SPACE_AND_BULLET.match(string, offset)
    return match.end() if match else offset


def _get_next_word(string: str, offset: int) -> tuple[str, bool]:
    """Return the word at `offset`, after any opening marks, and whether a period follows it."""
    match = _NEXT_WORD.match(string, offset)
    return (match[1], bool(match[2])) if match else ("", False)


def _is_inside_quotation(string: str, offset: int) -> bool:
    """Return whether the last straight quotation mark before `offset` opened a quotation."""
    last_mark = string.rfind('"', max(0, offset - _MAX_QUOTATION_CHARS), offset)
    return (
        last_mark >= 0 and string[last_mark + 1].isalnum() and not string[last_mark - 1 : last_mark].isalnum()
    )


def _is_terminator_boundary(
    string: str, start: int, terminator: int, end: int, next_start: int, language: str
) -> bool:
    """Return whether the marks at `terminator:end` end the sentence at `start`, with text at `next_start`."""
    mark, next_character = string[terminator], string[next_start]
    if mark == "．" and end == next_start and not "ぁ" <= string[terminator - 1] <= "ん":
        return False  # It also occurs inside numbers and names.
    if mark in _FULL_WIDTH_TERMINATORS:
        return not _CJK_EMBEDDED_QUOTATION.match(string, terminator)
    if next_character in ".,;:)]&":
        return False
    if mark not in ".!?…":
        return True

    preceding_text = string[max(start, terminator - 16) : terminator]
    word = preceding_text.rpartition(" ")[2]
    if not word.isalpha():
        last_word = _LAST_WORD.search(word)
        word = last_word[0] if last_word else ""
    if end == next_start:
        if "\u3041" <= next_character <= "\u9fff" and "\u3041" <= string[terminator - 1] <= "\u9fff":
            return mark != "…" and string[terminator + 1] != "."
        return _is_unspaced_boundary(string, start, terminator, word, next_start, language)

    is_single_mark = end == terminator + 1
    if next_character.islower() and string[next_start : next_start + 8].partition(" ")[0].islower():
        # Lower case continues the sentence, unless the author starts sentences in lower case.
        starts_in_lower_case = string[start].islower() or "\n" in string[end:next_start]
        if not (starts_in_lower_case and is_single_mark and mark != "…"):
            return False
    if mark != "." or string[terminator + 1] == ".":
        return is_single_mark or not _SPEECH_TAG.match(string, next_start)
    if (terminator - start == len(word) and _ITEM_NUMBER.match(word)) or preceding_text.endswith(": 1"):
        return False
    if string[end - 1].isdecimal():  # "census.12", but not "Fig.12"
        return word.lower() not in english.NUMBERING_ABBREVIATIONS | english.LEADING_ABBREVIATIONS
    if language == "de" and word.isdigit() and re.search(_GERMAN_ORDINAL, preceding_text):
        return False
    return not is_single_mark or _is_final_word(word, string, next_start, language)


def _is_final_word(word: str, string: str, next_start: int, language: str) -> bool:
    """Return whether `word` and a period end a sentence, as opposed to being an abbreviation inside one."""
    lower_word = word.lower()
    is_acronym = len(word) > 1 and word.isupper() and not string[next_start : next_start + 2].isupper()
    leading_abbreviations = english.LEADING_ABBREVIATIONS if language == "en" else _INTERNATIONAL_HONORIFICS
    if lower_word in leading_abbreviations and not is_acronym:  # "Ms", but not "MS"
        return False
    if language != "en":
        if lower_word in _ET_CETERA_FORMS and (next_word := _get_next_word(string, next_start)[0]).istitle():
            return next_word.lower() in get_stop_words(language)
        is_initial = len(word) == 1 and word.isupper()
        return not is_initial and _is_sentencex_boundary(word, string[next_start : next_start + 24], language)
    if lower_word in english.NUMBERING_ABBREVIATIONS and _NUMBER.match(string, next_start):
        return False
    if lower_word in english.TRAILING_ABBREVIATIONS or (
        (len(word) == 1 or "." in word) and _DOTTED_ABBREVIATION.fullmatch(word)
    ):
        next_word, has_period = _get_next_word(string, next_start)
        if has_period and next_word.lower() in english.LEADING_ABBREVIATIONS:
            return len(word) > 1
        # In upper-case text, a capital does not indicate the start of a sentence.
        is_capitalized = next_word[:1].isupper() and next_word not in _UPPERCASE_CONNECTIVES
        return not has_period and is_capitalized and next_word.lower() in english.SENTENCE_STARTERS
    return True


def _is_sentencex_boundary(word: str, following_text: str, language: str) -> bool:
    """Return whether sentencex, with the abbreviations of `language`, splits after `word` and a period."""
    import sentencex

    sentence = f"Xx xx {word}."
    following_text = following_text.lstrip("\"'“‘„«»")  # sentencex would read these as closing marks.
    segments = sentencex.segment(language, replace_surrogates(f"{sentence} {following_text}"))
    return bool(segments[0].strip() == sentence)


def _is_unspaced_boundary(
    string: str, start: int, terminator: int, word: str, next_start: int, language: str
) -> bool:
    """Return whether a space is missing, as in "autumn.Customers", outside a number, URL or identifier."""
    if not string[next_start].isupper() and string[next_start] not in _OPENING_QUOTATION_MARKS:
        return False
    preceding_text = string[max(start, terminator - 40) : terminator].rpartition(" ")[2]
    following_text = string[next_start : next_start + 40].partition(" ")[0]
    next_word = _get_next_word(following_text, 0)[0]
    if not next_word.istitle() or _IDENTIFIER.search(following_text.rstrip(".")):
        return False
    starters = english.SENTENCE_STARTERS if language == "en" else get_stop_words(language)
    if preceding_text.endswith(("a.m", "p.m")):
        return next_word.lower() in starters
    if _IDENTIFIER.search(preceding_text.lstrip("0123456789.")):
        return False
    if preceding_text.endswith(("%", ")", '"', "”", "»")) or (
        not preceding_text and string[terminator] in "?!"
    ):
        return True
    if len(word) < 2 or word.lower() in english.LEADING_ABBREVIATIONS or "." in preceding_text:
        return False
    is_ordinary_word = word.islower() and (len(word) > 2 or word in english.STOP_WORDS)
    return (is_ordinary_word and len(next_word) > 1) or next_word.lower() in starters


def _is_line_break_boundary(string: str, end: int, next_start: int) -> bool:
    """Return whether an unterminated line that stops at `end` is a heading or an item, not wrapped."""
    previous_lines, _, line = string[max(0, end - 2 * _MAX_WRAP_WIDTH) : end].rpartition("\n")
    next_line = string[next_start : next_start + _MAX_WRAP_WIDTH].partition("\n")[0].rstrip()
    next_is_item = bool(_LIST_ITEM.match(next_line))
    if _HORIZONTAL_RULE.match(next_line) or _HORIZONTAL_RULE.match(line, len(line) - 3):
        return True
    if next_is_item and not next_line[0].isalnum():
        return True
    if _NUMBERED_HEADING.match(next_line) and _NUMBERED_HEADING.match(line):  # a table of contents
        return True
    last_word = line.rpartition(" ")[2]
    if last_word in _NON_FINAL_WORDS or line.endswith((",", "-", "，", "、")):
        return next_is_item and last_word in ("and", "or") and not next_line[0].isupper()
    if next_is_item and (not next_line[0].isupper() or _LIST_ITEM.match(line)):
        return True
    if next_line[0].islower():
        return False
    # A line is wrapped if the next word would not have fitted on it.
    width = max(len(previous_lines.rpartition("\n")[2].rstrip()), len(line), len(next_line))
    if len(next_line) >= _MAX_WRAP_WIDTH or not _MIN_WRAP_WIDTH <= width <= _MAX_WRAP_WIDTH:
        return True
    next_word = next_line.partition(" ")[0] if " " in next_line else next_line[:12]
    return len(line) + 1 + len(next_word) < 0.85 * width


def _split_unpunctuated_span(string: str, start: int, end: int, language: str) -> list[int]:
    """Return the flat spans of the sentence-sized units of `string[start:end]`, which has no boundary."""
    spans = []
    if language == "th":
        for gap in compile_ignoring_case(_THAI_GAP).finditer(string, start, end):
            if min(gap.start() - start, end - gap.end()) >= _MIN_THAI_UNIT_CHARS:
                spans += _split_unpunctuated_span(string, start, gap.start(), "")
                start = gap.end()
    if end - start > _MAX_UNCHECKED_SPAN_CHARS and not _is_long_sentence(string, start, end):
        while end - start > _MAX_UNIT_CHARS:
            unit_end, next_start = _find_unit_gap(string, start, end)
            spans += [start, unit_end]
            start = next_start
    return [*spans, start, end] if end > start else spans


def _is_long_sentence(string: str, start: int, end: int) -> bool:
    """Return whether the long span `string[start:end]` is punctuated like one sentence."""
    length = end - start
    if length > _MAX_SENTENCE_CHARS:
        return False
    is_delimited = not string[start].islower() and not string[end - 1].isalnum()
    if is_delimited and length < 2 * _MAX_UNCHECKED_SPAN_CHARS:
        return True
    return len(_CLAUSE_PUNCTUATION.findall(string, start, end)) > length // 250


def _find_unit_gap(string: str, start: int, end: int) -> tuple[int, int]:
    """Return the end of the first unit of `string[start:end]` and the start of the next."""
    search_end = min(start + _MAX_UNIT_CHARS, end - _MIN_UNIT_CHARS // 2)
    for pattern in (*_CLAUSE_GAPS, *_WORD_GAPS):
        # A gap between words is taken from the middle of the range.
        search_start = start + (2 * _MIN_UNIT_CHARS if pattern in _WORD_GAPS else _MIN_UNIT_CHARS)
        if gap := compile_ignoring_case(pattern).search(string, search_start, search_end):
            break
    else:
        # A very long word is not split.
        gap = compile_ignoring_case(_WORD_GAPS[0]).search(string, search_end, end)
    if gap is None:
        return end, end
    next_start = gap.end()
    while string[next_start].isspace():
        next_start += 1
    return start + len(string[start : gap.start()].rstrip()), next_start
