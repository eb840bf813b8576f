"""The limits on the length of a summary."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from nutgraf.errors import OptionError
from nutgraf.summary import ELLIPSIS
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.text.language import LOGOGRAPHIC_LANGUAGES
from nutgraf.utils.validation import validate_integer, validate_number

_MAX_CAPACITY = 2**40  # more than any text holds, and far from overflowing a 64-bit sum
# Tokens are counted in at least this many of the best sentences, and until they exceed the budget this often.
_MIN_COUNTED_SENTENCES = 128
_COUNTED_BUDGET_MULTIPLE = 3


class SizeLimit(NamedTuple):
    """A knapsack constraint: the `sizes` of the selected sentences may sum to `capacity`."""

    sizes: list[int]
    capacity: int


@dataclass(slots=True)
class Budget:
    """The budget options of `nutgraf.summarize`, which describes them. None means no limit.

    Raises:
        OptionError: If an option is out of range, or only one of `tokens` and `count_tokens` is given.
    """

    sentences: int | None = None
    words: int | None = None
    chars: int | None = None
    ratio: float | None = None
    tokens: int | None = None
    count_tokens: Callable[[str], int] | None = None

    def __post_init__(self) -> None:
        for name in ("sentences", "words", "chars", "tokens"):
            if (value := getattr(self, name)) is not None:
                setattr(self, name, min(validate_integer(name, value), _MAX_CAPACITY))
        if self.ratio is not None:
            validate_number("ratio", self.ratio, 0, 1, exclude_minimum=True)
        has_token_option = self.tokens is not None or self.count_tokens is not None
        if has_token_option and not (self.tokens and callable(self.count_tokens)):
            raise OptionError(
                "tokens and count_tokens go together, as a number and a function that counts tokens, "
                f"but they are {self.tokens!r} and {self.count_tokens!r}"
            )

    def compute_sentence_count(self, text: TokenizedDocument) -> int | None:
        """Return the number of sentences that `sentences` and `ratio` request of `text`, if either is set."""
        if self.ratio is None:
            return self.sentences and min(self.sentences, len(text))
        ratio_count = max(1, math.floor(self.ratio * len(text) + 1e-9))
        return min(ratio_count, self.sentences or ratio_count)

    def compute_size_limits(self, text: TokenizedDocument, ranking: Iterable[int] = ()) -> list[SizeLimit]:
        """Return the limits on characters, words and tokens for `text`, in that order.

        Token counts need not be additive, so that limit is an estimate, which `is_satisfied_by` verifies.
        Only the first sentences of `ranking`, the likeliest to be selected, are counted individually.

        Raises:
            OptionError: If `count_tokens` returns an invalid count.
        """
        limits = []
        if self.chars:  # Each sentence but the last is followed by a line break.
            limits.append(SizeLimit((text.char_counts + 1).tolist(), self.chars + 1))
        if self.words and text.language in LOGOGRAPHIC_LANGUAGES:
            limits.append(SizeLimit((text.char_counts - (text.word_counts - 1)).tolist(), self.words))
        elif self.words:
            limits.append(SizeLimit(text.word_counts.tolist(), self.words))
        if self.tokens:
            token_counts = self._estimate_token_counts(text, ranking, _COUNTED_BUDGET_MULTIPLE * self.tokens)
            sentence = text.get_sentence(0)
            line_break_size = self._count_tokens(f"{sentence}\n{sentence}") - 2 * self._count_tokens(sentence)
            sizes = [max(token_count + line_break_size, 0) for token_count in token_counts]
            limits.append(SizeLimit(sizes, self.tokens + line_break_size))
        return limits

    def is_satisfied_by(self, summary: str, language: str) -> bool:
        """Return whether `summary`, a text in `language`, is within the limits on size."""
        words = summary.split()
        word_count = sum(map(len, words)) if language in LOGOGRAPHIC_LANGUAGES else len(words)
        return (
            word_count <= (self.words or _MAX_CAPACITY)
            and len(summary) <= (self.chars or _MAX_CAPACITY)
            and (not self.tokens or self._count_tokens(summary) <= self.tokens)
        )

    def find_truncation_offset(self, text: TokenizedDocument, index: int) -> int:
        """Return the largest end offset at which sentence `index` of `text`, with an ellipsis, fits.

        Raises:
            OptionError: If the token budget is too small for the ellipsis alone.
        """
        from nutgraf.text.truncation import find_word_ends  # Most summaries start faster without it.

        start = text.starts.item(index)
        sentence = text.string[start : text.ends.item(index)]

        def is_too_long(length: int) -> bool:
            return not self.is_satisfied_by(" ".join(sentence[:length].split()) + ELLIPSIS, text.language)

        if not (lengths := find_word_ends(sentence, is_too_long)):
            raise OptionError(
                f"tokens={self.tokens} is too small for the truncation mark {ELLIPSIS!r}: allow more"
            )
        return start + lengths[-1]

    def _estimate_token_counts(
        self, text: TokenizedDocument, ranking: Iterable[int], min_total: int
    ) -> list[int]:
        """Count the tokens of `ranking` up to `min_total`, and extrapolate to the rest by their length."""
        token_counts: dict[int, int] = {}
        total = 0
        for index in chain(ranking, range(len(text))):
            if len(token_counts) >= _MIN_COUNTED_SENTENCES and total >= min_total:
                break
            if index not in token_counts:
                token_counts[index] = self._count_tokens(text.get_sentence(index))
                total += token_counts[index]
        char_counts = text.char_counts.tolist()
        tokens_per_char = total / sum([char_counts[index] for index in token_counts])
        return [
            token_counts.get(index, math.ceil(tokens_per_char * char_count))
            for index, char_count in enumerate(char_counts)
        ]

    def _count_tokens(self, string: str) -> int:
        """Return the validated result of `count_tokens` for `string`."""
        token_count = self.count_tokens(string) if self.count_tokens else 0
        return min(validate_integer("the result of count_tokens", token_count, minimum=0), _MAX_CAPACITY)
