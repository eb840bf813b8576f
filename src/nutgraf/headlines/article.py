"""The text processing that the headline methods share: sentence ranking, datelines and tokenization.

For headlines, "U.S.", "mid-2027", "3.5" and "won't" are single tokens.
"""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from nutgraf.selection.scores import PersonalizationSignals, Scores
from nutgraf.summarizer import Summarizer
from nutgraf.text.analysis import TokenizedDocument, analyze_sentences
from nutgraf.utils.arrays import Floats

_MIN_ALTERNATIVE_PRIORITY_RATIO = 0.5

# Regular expression fragments for datelines such as "OSLO (Reuters) - ".
_PROPER_NOUN = r"[A-Z][\w.'’]*+(?:-[A-Z]++\b)*+"
_LOCATION = rf"{_PROPER_NOUN}(?:[ /]{_PROPER_NOUN}){{0,3}}"
_UPPERCASE_LOCATION = rf"(?=[A-Z][A-Z.]{{2}}){_LOCATION}"
_MONTH = r"(?i:Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec)[A-Za-z]*+\.?"
_DATE = rf"(?:{_MONTH} \d\d?|\d\d? {_MONTH})(?:,? \d{{4}})?"
_ANY_AGENCY = r"\((?:[A-Z]|\w+\.com)[\w .&/-]{0,30}\)"
_KNOWN_AGENCY = r"(?:Reuters|AP|AFP|UPI|CNN[\w .]{0,20}|Bloomberg|Xinhua|dpa|PTI|ANSA)"
_REGION_AND_DATE = rf"(?:, {_LOCATION})?(?: ?[,:]? {_DATE})?"
_DASH = r"(?: ?(?:--++|[—–_]) ?| - ?|- )"
_DATELINE_PATTERNS = (
    rf"(?:{_LOCATION}{_REGION_AND_DATE},? ?)?\({_KNOWN_AGENCY}\)(?:{_DASH}|: | ?(?=[A-Z\"“]))",
    rf"(?:{_LOCATION}{_REGION_AND_DATE},? ?)?{_ANY_AGENCY}{_DASH}(?! ?[a-z])",
    rf"(?:{_LOCATION}(?:, {_LOCATION})?, |{_UPPERCASE_LOCATION}(?:, {_PROPER_NOUN})? :? ?)?"
    rf"{_DATE}(?:{_DASH}| ?: )",
    r"\w+\.(?:com|net|org) --? ",
    rf"{_UPPERCASE_LOCATION}{_REGION_AND_DATE}{_DASH}(?![a-z])",
    rf"{_LOCATION}, {_LOCATION}{_DASH}(?=[A-Z])",
    r"(?:NEW YORK|WASHINGTON|LONDON|PARIS|TOKYO|LOS ANGELES|SAN [A-Z]+) (?=[A-Z][a-z])",
    rf"{_LOCATION}{_REGION_AND_DATE} --? (?=[A-Z\"“])",
    rf"[A-Z]{{3,}}(?:[A-Z]|(?= [A-Z]{{2}}))(?: [A-Z]{{2,}})?(?:, {_PROPER_NOUN})?"
    r"(?: ?: (?=[A-Z])| (?=(?:The|An?|In|Is|Are|It|At) ))",
)
# A label such as "FALSE: " resembles a dateline, but removing it would reverse the meaning.
_FACT_CHECK_LABEL = r"(?i:false|fake|hoax|myth|rumou?r|claim|opinion|satire|wrong)\b"


WORD_PATTERN = (
    r"(?:(?:[A-Za-z]\.){2,}+(?:-\w+)*+|(?:[A-Z]{0,2}[$£€¥₹]|#|[<>~±≈≤≥](?=[\d$£€])|(?<![\w.-])[-−.](?=[\d$]))*[^\W_]\w*+"
    r"(?:(?:[-&/.@–\u0300-\u036f]|(?<=\d)[,:](?=\d)|['’](?!s\b))\w++)*+[%+#\u0300-\u036f]*+"
    r"(?:(?<=\d)\s?+(?:[%‰$£€](?!\w)|°[CF]?))?)"
)
_TOKEN_REGEX = re.compile(rf"(?<=\w)['’]s\b|{WORD_PATTERN}|--|\S")
_SPACE_AT_PUNCTUATION_REGEX = re.compile(r" (?=['’]s\b|[,.:;!?)])|(?<=\() ")
_MAX_CHARS_PER_TOKEN = 40  # A bound on the mean, which limits the scan of a very long sentence.


class Article:
    """A document for which a headline is generated. The sentences that it returns have no dateline.

    Args:
        text: The tokenized document, with at least one sentence.
        summarizer: Provides the sentence scorer and the user's preferences.
        source_text: The document's text with its headings, which `text` blanks out, at the same offsets.
    """

    def __init__(self, text: TokenizedDocument, summarizer: Summarizer, source_text: str) -> None:
        self.text = text
        self.source_text = source_text
        self._summarizer = summarizer

    def get_sentence(self, index: int) -> str:
        """Return the sentence at `index`, without its dateline."""
        return remove_dateline(self.text.get_sentence(index))

    def iter_sentences(self) -> Iterator[str]:
        """Return an iterator over the sentences in document order."""
        return map(self.get_sentence, range(len(self.text)))

    def iter_ranked_indices(self) -> Iterator[int]:
        """Yield the indices of the sentences on which to base a headline, the best first.

        Without preferences, that is the sentence that states the point. The others follow by priority, as far
        as they are nearly as important.
        """
        if len(self.text) == 1:
            yield 0
            return
        priority, scores, _ = self._scoring
        best_index = int(priority.argmax())
        if not self.is_personalized and scores.lead_index is not None and priority[scores.lead_index]:
            best_index = scores.lead_index
        yield best_index
        is_alternative = priority > _MIN_ALTERNATIVE_PRIORITY_RATIO * priority[best_index]
        if scores.is_low_quality is not None:
            is_alternative &= ~scores.is_low_quality
        for index in (-priority).argsort(kind="stable").tolist():
            if is_alternative[index] and index != best_index:
                yield index

    @functools.cached_property
    def best_sentence(self) -> str:
        """The first sentence of `iter_ranked_indices`."""
        return self.get_sentence(next(self.iter_ranked_indices()))

    @property
    def highest_scoring_sentence(self) -> str:
        """The sentence that the summarizer ranks first, whether or not it states the point."""
        return self.get_sentence(int(self._scoring.priority.argmax()))

    @property
    def is_personalized(self) -> bool:
        """Whether the user's interests or query match the document, and so choose the sentence."""
        if self._summarizer.preferences is None:
            return False
        signals = self._scoring.signals
        return signals.strength > 0 and signals.relevance is not None and bool(signals.relevance.any())

    def accepts_headline(self, headline: str) -> bool:
        """Return whether `headline` is not muted, and mentions an interest if the document does."""
        if self._summarizer.preferences is None:
            return True
        match = self._summarizer.preferences.match_document(analyze_sentences([headline], self.text.language))
        is_muted = (
            match is not None and match.signals.mute_levels is not None and match.signals.mute_levels.any()
        )
        is_relevant = match is not None and match.get_reasons(0, len(headline))
        return not is_muted and bool(is_relevant or not self.is_personalized)

    @functools.cached_property
    def _scoring(self) -> _Scoring:
        """The summarizer's view of the sentences."""
        scores, signals, _ = self._summarizer.score_document(self.text)
        return _Scoring(signals.compute_priority(scores)[0], scores, signals)


class _Scoring(NamedTuple):
    """The personalized `priority` of each sentence, and the `scores` and `signals` that it combines."""

    priority: Floats
    scores: Scores
    signals: PersonalizationSignals


def remove_dateline(sentence: str) -> str:
    """Return `sentence` without a leading dateline such as "OSLO (Reuters) - ", if any text follows it."""
    match = _compile_dateline_regex().match(sentence)
    return (match and sentence[match.end() :].lstrip()) or sentence


def split_tokens(text: str) -> list[str]:
    """Return the words, possessive endings and punctuation of `text`, in order."""
    return _TOKEN_REGEX.findall(text)


def split_leading_tokens(sentences: Iterable[str], max_tokens: int) -> list[list[str]]:
    """Return the first `max_tokens` tokens of `sentences`, as one list per sentence."""
    sentence_tokens = []
    remaining_tokens = max_tokens
    for sentence in sentences:
        tokens = split_tokens(sentence[: _MAX_CHARS_PER_TOKEN * remaining_tokens])[:remaining_tokens]
        sentence_tokens.append(tokens)
        remaining_tokens -= len(tokens)
        if not remaining_tokens:
            break
    return sentence_tokens


def join_tokens(tokens: list[str]) -> str:
    """Return `tokens` separated by spaces, except before closing punctuation or "'s" and after "("."""
    return _SPACE_AT_PUNCTUATION_REGEX.sub("", " ".join(tokens))


def capitalize_headline(headline: str) -> str:
    """Return `headline` with its first letter in upper case, and its length unchanged.

    A mixed-case first word such as "eBay" is not changed.
    """
    first_word = headline.partition(" ")[0]
    if first_word.islower() and len(headline[0].upper()) == 1:
        return headline[0].upper() + headline[1:]
    return headline


@functools.cache
def _compile_dateline_regex() -> re.Pattern[str]:
    """Return the regex for one to three consecutive datelines. It is too slow to compile at import time."""
    return re.compile(f"(?!{_FACT_CHECK_LABEL})(?:{'|'.join(_DATELINE_PATTERNS)}){{1,3}}")
