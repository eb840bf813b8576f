"""Conversion of a bio's sentences in other languages to clauses with English cues.

The topics keep their language: "Keine Politik" becomes "hate Politik". The position of a negation differs
between languages, so it applies to its entire clause.
"""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from nutgraf.errors import OptionError
from nutgraf.profiles.bio_cues import CUES_BY_LANGUAGE, UNSUPPORTED_NEGATIONS, WITHOUT_WORDS, LanguageCues
from nutgraf.text.embeddings import load_embedding_table
from nutgraf.text.language import detect_language, get_stop_words
from nutgraf.text.tokenizer import UNKNOWN_ID

_MIN_FOREIGN_LETTERS = 3  # Fewer are part of an emoticon.
_MIN_UNKNOWN_WORD_FRACTION = 0.25
_MIN_STOP_WORD_COUNT = 2
_MAX_QUOTED_CHARS = 40
_PHRASE_BREAK = ' " '  # ends a topic, but not a clause

_WORD = re.compile(r"[^\W\d_]+")
_TOKEN = re.compile(r"\w[\w+#-]*")
_NON_LATIN_LETTER = re.compile(r"[^\W\0-\u024f\u1e00-\u1eff]")
_SENTENCE = re.compile(r"(?:[^.|!?;()\r\n]|\.(?=\w)|\?(?= *\w+,?(?: \w+)? *(?:[.|!;\r\n]|$)))+")
_ENGLISH_NEGATION = r"(?<!..)no|not|never|\w+n't"  # "no" only at the start of a clause
_ELISION = re.compile(r"(?i)\b(?:[cdjlmnst]|qu|dell|all|nell|sull|un)'(?=\w)")


@dataclass(slots=True)
class _Clause:
    """The words between two commas or conjunctions. `is_like` is None until a cue applies to them."""

    text: str
    follows_conjunction: bool
    is_like: bool | None = None
    has_trailing_cue: bool = False


def convert_foreign_sentences(bio: str) -> str:
    """Return `bio` with English cues, and without stop words, in each sentence that is not English.

    Raises:
        OptionError: If a sentence is in a language whose negations are unknown.
    """
    get_bio_language = functools.cache(lambda: _detect_foreign_language(bio))

    def convert_sentence(match: re.Match[str]) -> str:
        sentence = _ELISION.sub(lambda elision: elision[0].replace("'", " "), match[0])
        language = _identify_language(sentence, get_bio_language())
        if language == "en":
            return match[0]
        if language not in CUES_BY_LANGUAGE:
            names = ", ".join(sorted(["English", *(cues.name for cues in CUES_BY_LANGUAGE.values())]))
            raise OptionError(
                f"bio has text in an unsupported language, {match[0].strip()[:_MAX_QUOTED_CHARS]!r}, where a "
                f"dislike could be read as an interest: pass interests and mutes instead, or use {names}"
            )
        return f" | {' | '.join(_convert_clauses(sentence, language))} | "

    return _SENTENCE.sub(convert_sentence, bio)


@functools.cache
def _compile_words(pattern: str) -> re.Pattern[str]:
    """Compile `pattern` to match only entire words, in any letter case."""
    return re.compile(rf"(?<![\w'-])(?:{pattern})(?![\w'-])", re.IGNORECASE)


def _get_dislike_pattern(cues: LanguageCues) -> re.Pattern[str]:
    """Return the pattern of all dislike cues in `cues`."""
    return _compile_words(f"{cues.dislike}|{cues.ambiguous_dislike}")


def _find_unknown_words(text: str) -> list[str]:
    """Return the words of `text` that are not in the English vocabulary."""
    table = load_embedding_table()
    return [
        word for word in _WORD.findall(text) if not word.isascii() or table.get_token_id(word) == UNKNOWN_ID
    ]


def _detect_foreign_language(text: str) -> str:
    """Return the language of `text`, or "en" if it has little but English words and names."""
    unknown_words = _find_unknown_words(text)
    if sum(map(len, unknown_words)) < _MIN_FOREIGN_LETTERS:
        return "en"
    if not _NON_LATIN_LETTER.search(text):
        has_only_names = not text.isupper() and all(word[0].isupper() for word in unknown_words)
        if has_only_names or len(unknown_words) < _MIN_UNKNOWN_WORD_FRACTION * len(_WORD.findall(text)):
            return "en"
    return detect_language(text)


def _identify_language(sentence: str, bio_language: str) -> str:
    """Return the language of `sentence`, or "" for an unsupported one that only its negation identifies.

    The detector is unreliable for a few words, so a negation and then `bio_language` take precedence.
    """
    language = _detect_foreign_language(sentence)
    is_latin = not _NON_LATIN_LETTER.search(sentence)
    if language == bio_language != "en" and (language in CUES_BY_LANGUAGE or not is_latin):
        return language
    for code in dict.fromkeys([bio_language, language, *CUES_BY_LANGUAGE]):
        if code in CUES_BY_LANGUAGE and _compile_words(CUES_BY_LANGUAGE[code].dislike).search(sentence):
            return code
    if negation_language := _identify_ambiguous_negation(sentence):
        return negation_language
    if bio_language in CUES_BY_LANGUAGE and is_latin:
        english_stop_words = get_stop_words("en") - get_stop_words(bio_language)
        is_english = language == "en" and not english_stop_words.isdisjoint(_WORD.findall(sentence.lower()))
        return "en" if is_english else bio_language
    if language in CUES_BY_LANGUAGE or not is_latin:
        return language
    items = [words for item in sentence.split(",") if len(words := _WORD.findall(item)) > 1]
    if any(map(_has_unsupported_negation, items)):
        return ""
    # A list of single words, such as the names of dishes, has no negation.
    is_foreign = any(2 * len(_find_unknown_words(" ".join(words))) >= len(words) for words in items)
    return language if is_foreign else "en"


def _identify_ambiguous_negation(sentence: str) -> str | None:
    """Return the language of a negation in `sentence` that could be an English word or a name, or None."""
    words = _WORD.findall(sentence)
    text = _compile_words("no").sub("", sentence)  # The English cues read "no".
    codes = [code for code, cues in CUES_BY_LANGUAGE.items() if _get_dislike_pattern(cues).search(text)]
    if not codes or len(words) < 2:
        return None
    language = detect_language(sentence)
    if re.fullmatch(WITHOUT_WORDS, words[0].lower()) and not words[1].istitle():  # "Sem política"
        if language in codes:
            return language
        if _find_unknown_words(sentence):
            return codes[0]
    # The vocabulary has common foreign words, so "La politica non fa per me" has no unknown one.
    for code in sorted(codes, key=lambda code: code != language):
        stop_words = (get_stop_words(code) - get_stop_words("en")).intersection(map(str.lower, words))
        if len(stop_words) >= _MIN_STOP_WORD_COUNT + (code != language) and language != "en":
            return code
    return None


def _has_unsupported_negation(words: list[str]) -> bool:
    """Return whether `words` are mostly not English, are not a name, and have a negation."""
    text = " ".join(words)
    is_negated = _compile_words(UNSUPPORTED_NEGATIONS).search(text) is not None
    return (
        is_negated
        and not text.istitle()
        and len(_find_unknown_words(text)) >= _MIN_UNKNOWN_WORD_FRACTION * len(words)
    )


def _convert_clauses(sentence: str, language: str) -> Iterator[str]:
    """Yield the topic words of each clause of `sentence`, after "hate" if the clause is a dislike."""
    cues = CUES_BY_LANGUAGE[language]
    for segment in _compile_words(cues.contrast).split(sentence):
        clauses = [
            _parse_clause(text, language, follows_conjunction=index > 0)
            for item in re.split("[,?]", segment)
            for index, text in enumerate(_compile_words(cues.conjunction).split(item))
            if text.strip()
        ]
        _propagate_polarities(clauses)
        yield from (f"{'hate' if clause.is_like is False else ''} {clause.text}" for clause in clauses)


def _parse_clause(text: str, language: str, *, follows_conjunction: bool) -> _Clause:
    """Return the topic words of the clause `text`, and the polarity of its own cues."""
    cues = CUES_BY_LANGUAGE[language]
    like_pattern = _compile_words(cues.like)
    dislike_pattern = _compile_words(f"{cues.dislike}|{cues.ambiguous_dislike}|{_ENGLISH_NEGATION}")
    likes = list(like_pattern.finditer(text))
    dislikes = [
        dislike
        for dislike in dislike_pattern.finditer(text)
        if not any(like.start() <= dislike.start() < dislike.end() <= like.end() for like in likes)
    ]
    is_without = [bool(re.fullmatch(WITHOUT_WORDS, dislike[0].lower())) for dislike in dislikes]
    is_double_negation = bool(dislikes) and is_without[-1] and not is_without[0]

    def extract_words(string: str) -> str:
        for pattern in (dislike_pattern, like_pattern, _compile_words(cues.filler)):
            string = pattern.sub(_PHRASE_BREAK, string)
        stop_words = get_stop_words(language)
        return _TOKEN.sub(lambda token: _PHRASE_BREAK if token[0].lower() in stop_words else token[0], string)

    clause = _Clause(extract_words(text), follows_conjunction)
    if likes or dislikes:
        clause.is_like = not dislikes or is_double_negation
        last_cue_end = max(cue.end() for cue in (*likes, *dislikes))
        clause.has_trailing_cue = not _WORD.search(extract_words(text[last_cue_end:]))
    return clause


def _propagate_polarities(clauses: list[_Clause]) -> None:
    """Give each of `clauses` that has no cue the polarity of the list that it is in."""
    for index, clause in enumerate(clauses):
        if clause.has_trailing_cue:
            # "Politik und Sport mag ich nicht" is a list, and "Politik? Nein danke" has one topic.
            is_list = clause.follows_conjunction or (index > 0 and clauses[index - 1].follows_conjunction)
            start_index = 0 if is_list else index if _WORD.search(clause.text) else max(index - 1, 0)
            for previous in reversed(clauses[start_index:index]):
                if previous.is_like is not None:
                    break
                previous.is_like = clause.is_like
    is_like, cue_starts_list = None, False
    for index, clause in enumerate(clauses):
        if clause.is_like is not None:
            is_like, cue_starts_list = None if clause.has_trailing_cue else clause.is_like, index == 0
        # As in English, "Katzen, keine Politik, Wandern" has only one dislike.
        elif cue_starts_list or any(later.follows_conjunction for later in clauses[index : index + 3]):
            clause.is_like = is_like
        else:
            is_like = None
