"""Compare the negations and numbers of two items, to distinguish a correction from a duplicate.

A text is first normalized to a string of tokens, each followed by a space. A token is the stem of a content
word, "." for a sentence end, "#not" for a negation, or "#" and a number. Function words are dropped:
"The 12 wells are not safe." becomes "#12 well #not safe . ".
"""

import re
from collections import Counter, defaultdict
from functools import cached_property, lru_cache
from itertools import batched, pairwise
from typing import NamedTuple

from nutgraf.digest.counters import remove_counters
from nutgraf.document import Document

_NON_ALPHANUMERIC = re.compile(r"[\W_]+")
_STEM_CHARS = 5
_MAX_CACHED_WORD_COUNT = 2**17  # 1,500 articles have about 80,000 distinct words.
_MAX_CACHED_WORD_CHARS = 32  # Text without spaces, such as Chinese, has words that never repeat.
_SENTENCE_END = "."
_NEGATION_TOKEN = "not"
_CLAIM_TOKEN_RUN = re.compile(r"(#\S++ (?:#\S++ )*+)")
_NUMBER_TOKEN = re.compile(rf"#(?!{_NEGATION_TOKEN} )\S++ ")

_NEGATION_WORDS = frozenset(
    "no not never none nor neither nobody nothing nowhere cannot without false incorrect "
    "correction corrected retraction retracted "
    "nicht nichts nie niemals kein keine keinen keinem keiner ohne pas jamais aucun aucune sans "
    "nunca ningún ninguna não nenhum non nessun niet geen nooit не нет ни без".split()
)
_NEGATIVE_PREFIX = re.compile(
    r"un(?!der|til|less|i(?!n|mp|den))(?=[a-z]{3})|non(?=[a-z]{4})|il(?=leg)|im(?=poss|proper)"
    r"|in(?=valid|effect|elig|accura|suffic|active|edible)|dis(?=agree|approv|allow|prov)"
)
_CARDINALS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen".split()
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()
_NUMBER_WORDS = (
    {word: value for value, word in enumerate(_CARDINALS)}
    | {word: 10 * value for value, word in enumerate(_TENS, 2)}
    | {word: value for value, word in enumerate(_ORDINALS, 1)}
)
_MULTIPLIERS = {
    "dozen": 12,
    "hundred": 100,
    "thousand": 1e3,
    "million": 1e6,
    "billion": 1e9,
    "trillion": 1e12,
}
_FUNCTION_WORDS = frozenset(
    "a an the and of to in on at by for with is are was were be been being do does did has have had will "
    "would can could shall should may might must it its that s longer yet now still also any some about "
    "least st nd rd th ne n".split()
)
_CJK_NEGATIONS = frozenset(("不", "没", "沒", "未", "无", "無", "ない", "ません"))
_CJK_NUMERALS = "〇零一二三四五六七八九十百千万萬亿億两"
_RAW_TOKEN = re.compile(
    r"[a-z]++(?![\w'])|(?:(?<![^\s(])[-−])?\d++(?:[.,]\d++)*+|[^\W\d_\u3040-\u9fff]++(?:'t\b)?"
    rf"|ない|ません|[{_CJK_NUMERALS}]++|[\u3040-\u9fff]|[.!?。]"
)
_NUMBER_ABBREVIATION = re.compile(r"no\.(?<!\wno\.)(?= ?\d)")  # as in "No. 10"
_GROUPED_DIGITS = re.compile(r"-?\d{1,3}(?:,\d{3})+(?:\.\d+)?")


class _Claim(NamedTuple):
    """A negation or numbers, with the content words on either side."""

    left_stem: str
    right_stem: str
    is_negated: bool
    numbers: tuple[str, ...]


class Claims:
    """The negations and numbers of an item, each with its neighbouring content words.

    Live counters are ignored: see `remove_counters`.

    Args:
        title: The item's title.
        text: The item's body.

    Attributes:
        signature: The negations and numbers in order. Rewording the rest of the item does not change it.
            The story store holds its hash, so a change to its definition makes affected items new again.
    """

    def __init__(self, title: str, text: str) -> None:
        self._normalized_title = _normalize_text(title)
        self._normalized_text = self._normalized_title + _normalize_text(text)
        self._claims = _find_claims(self._normalized_text)
        signature_parts: list[str] = []
        for claim in self._claims:
            signature_parts += claim.numbers
            if claim.is_negated:
                signature_parts += (_NEGATION_TOKEN, claim.right_stem)
        self.signature = " ".join(signature_parts)

    def is_in_conflict_with(self, other: Claims) -> bool:
        """Return whether the two items negate or quantify the same words differently.

        Passages that only one item has do not count, so a teaser agrees with its article.

        Args:
            other: The claims of a similar item.

        Returns:
            True if one item contradicts the other.
        """
        return self.signature != other.signature and (
            self._has_conflicting_negation(other)
            or other._has_conflicting_negation(self)
            or self._has_conflicting_numbers(other)
            or self._has_conflicting_title(other)
        )

    @cached_property
    def _negated_pair_counts(self) -> Counter[tuple[str, str]]:
        """The count of each pair of stems that has a negation between them."""
        pair_counts = Counter([claim[:2] for claim in self._claims if claim.is_negated])
        del pair_counts[_SENTENCE_END, _SENTENCE_END]
        return pair_counts

    @cached_property
    def _affirmed_pair_counts(self) -> Counter[tuple[str, str]]:
        """The count of each pair of tokens that are adjacent once the numbers are removed."""
        return Counter(pairwise([_SENTENCE_END, *_NUMBER_TOKEN.sub("", self._normalized_text).split()]))

    @cached_property
    def _numbers_by_context(self) -> dict[tuple[str, str], set[tuple[str, ...]]]:
        """The numbers, indexed by both neighbouring stems, and by each one alone with "" for the other."""
        numbers_by_context = defaultdict(set)
        for left_stem, right_stem, _, numbers in self._claims:
            if numbers:
                for context in ((left_stem, right_stem), (left_stem, ""), ("", right_stem)):
                    if any(stem.isalpha() for stem in context):
                        numbers_by_context[context].add(numbers)
        return numbers_by_context

    @cached_property
    def _numbers(self) -> set[str]:
        """The numbers of the title and the text."""
        return {number for claim in self._claims for number in claim.numbers}

    def _has_conflicting_negation(self, other: Claims) -> bool:
        """Return whether this item negates a word pair that `other` affirms."""
        return any(
            pair_count > other._negated_pair_counts[pair]
            and self._affirmed_pair_counts[pair] < other._affirmed_pair_counts[pair]
            for pair, pair_count in self._negated_pair_counts.items()
        )

    def _has_conflicting_numbers(self, other: Claims) -> bool:
        """Return whether a context has a number in each item that it lacks in the other."""
        for context in self._numbers_by_context.keys() & other._numbers_by_context.keys():
            numbers, other_numbers = self._numbers_by_context[context], other._numbers_by_context[context]
            if all(context):
                if numbers - other_numbers and other_numbers - numbers:
                    return True
            # One neighbour is weak evidence, so each number must be absent from all of the other item.
            elif set().union(*numbers) - other._numbers and set().union(*other_numbers) - self._numbers:
                return True
        return False

    def _has_conflicting_title(self, other: Claims) -> bool:
        """Return whether titles with shared words differ in a negation, or one has a new number."""
        titles = (self._normalized_title, other._normalized_title)
        stems, other_stems = (
            set(_CLAIM_TOKEN_RUN.sub("", title).split()) - {_SENTENCE_END} for title in titles
        )
        shared_count = len(stems & other_stems)
        if not shared_count or 2 * shared_count < min(len(stems), len(other_stems)):
            return False
        title_claims = list(map(_find_claims, titles))
        is_negated, is_other_negated = (any(claim.is_negated for claim in claims) for claims in title_claims)
        numbers, other_numbers = (
            {number for claim in claims for number in claim.numbers} for claims in title_claims
        )
        return is_negated != is_other_negated or bool(
            numbers - other._numbers or other_numbers - self._numbers
        )


def is_reparsed_text(document: Document, earlier_text: str) -> bool:
    """Return whether `earlier_text` can be what an earlier reader extracted from the source of `document`.

    That reader omitted tables, captions and some asides, and differed in punctuation and spacing. A changed
    paragraph is an edit, and so is an added one that has a negation or is labelled as an update.
    """
    earlier_lines = {_NON_ALPHANUMERIC.sub("", line) for line in earlier_text.split("\n\n")} - {""}
    added_texts = [
        text for text, _, _ in document.paragraphs if _NON_ALPHANUMERIC.sub("", text) not in earlier_lines
    ]
    if document.paragraphs and not added_texts:
        return True
    if _NON_ALPHANUMERIC.sub("", document.prose) == _NON_ALPHANUMERIC.sub("", earlier_text):
        return True
    return earlier_lines <= {_NON_ALPHANUMERIC.sub("", block.text) for block in document.blocks} and not any(
        f"#{_NEGATION_TOKEN} " in _normalize_text(text) or text.lower().startswith(("update", "edit"))
        for text in added_texts
    )


class _WordCache(dict[str, str]):
    """Memoizes `_normalize_word`. Every word of every item is looked up, and `lru_cache` is slower."""

    def __missing__(self, word: str) -> str:
        """Normalize `word`, and cache the result unless `word` is too long."""
        tokens = _normalize_word(word)
        if len(word) <= _MAX_CACHED_WORD_CHARS:
            if len(self) >= _MAX_CACHED_WORD_COUNT:
                self.clear()
            self[word] = tokens
        return tokens


_word_cache = _WordCache()


def _normalize_text(text: str) -> str:
    """Return the tokens of `text`. Each line, including the last, ends with a sentence end."""
    lowercase_text = _NUMBER_ABBREVIATION.sub("", remove_counters(text))
    words = f"{lowercase_text}\n".replace("\n", f" {_SENTENCE_END} ").split()
    return "".join(map(_word_cache.__getitem__, words))


def _normalize_word(word: str) -> str:
    """Return the tokens of a lowercase, whitespace-delimited `word`."""
    tokens = ""
    for token in _RAW_TOKEN.findall(word.replace("’", "'")):
        # An adverb may come with the negation, as in "is not currently safe".
        if token in _FUNCTION_WORDS or (token.endswith("ly") and not token.startswith("un")):
            continue
        if token in _NEGATION_WORDS or token in _CJK_NEGATIONS or token.endswith("n't"):
            tokens += f"#{_NEGATION_TOKEN} "
        elif token in _NUMBER_WORDS or token in _MULTIPLIERS or token[-1].isnumeric():
            tokens += f"#{token} "
        else:
            if prefix_match := _NEGATIVE_PREFIX.match(token):
                tokens += f"#{_NEGATION_TOKEN} "
                token = token[prefix_match.end() :]
            stem = token[:_STEM_CHARS].removesuffix("s") if token[0].isalpha() else _SENTENCE_END
            tokens += f"{stem} "
    return tokens


def _find_claims(normalized_text: str) -> list[_Claim]:
    """Return one claim for each run of negations and numbers in `normalized_text`."""
    left_context, *segments = _CLAIM_TOKEN_RUN.split(f"{_SENTENCE_END} {normalized_text}")
    claims = []
    for token_run, right_context in batched(segments, 2, strict=True):
        left_stem, right_stem = left_context.rsplit(maxsplit=1)[-1], right_context.partition(" ")[0]
        claims.append(_Claim(left_stem, right_stem, *_parse_token_run(token_run)))
        left_context = right_context
    return claims


@lru_cache(2**12)
def _parse_token_run(token_run: str) -> tuple[bool, tuple[str, ...]]:
    """Return whether a run of "#" tokens contains a negation, and its normalized numbers."""
    tokens = token_run.replace("#", "").split()
    return _NEGATION_TOKEN in tokens, _normalize_numbers(
        [token for token in tokens if token != _NEGATION_TOKEN]
    )


def _normalize_numbers(tokens: list[str]) -> tuple[str, ...]:
    """Convert number `tokens` to canonical strings, so that "2,000" and "two thousand" are both "2000"."""
    numbers: list[float | str] = []
    previous_token = ""
    for token in tokens:
        last_number = numbers[-1] if numbers else None
        if token in _MULTIPLIERS and isinstance(last_number, float):
            numbers[-1] = last_number * _MULTIPLIERS[token]
        elif (
            token in _NUMBER_WORDS
            and isinstance(last_number, float)
            and previous_token in (*_TENS, "hundred")
        ):
            numbers[-1] = last_number + _NUMBER_WORDS[token]
        elif token in _NUMBER_WORDS or token in _MULTIPLIERS:
            numbers.append(float(_MULTIPLIERS.get(token) or _NUMBER_WORDS[token]))
        else:
            digits = token.replace("−", "-")
            digits = digits.replace(",", "") if _GROUPED_DIGITS.fullmatch(digits) else digits
            # Versions such as 3.10 and 3.1 are different numbers, so the last zero is significant.
            is_exact_float = re.fullmatch(r"-?\d{1,12}(?:\.\d{0,2}[1-9])?", digits)
            numbers.append(float(digits) if is_exact_float else digits)
        previous_token = token
    return tuple([number if isinstance(number, str) else f"{number:.15g}" for number in numbers])
