"""The result types of `summarize`."""

from dataclasses import dataclass, field
from typing import Literal

from nutgraf.blocks import BlockKind

ELLIPSIS = "…"

Origin = Literal["interests", "query", "ratings"]


@dataclass(frozen=True, slots=True)
class Reason:
    """A match between a sentence and one of the user's interests.

    Attributes:
        interest: The text of the interest.
        origin: Whether it comes from the user's interests, query or ratings.
        by_meaning: Whether the match is semantic rather than lexical.
        spans: The `(start, end)` offsets of the matching words in the document.
    """

    interest: str
    origin: Origin
    by_meaning: bool
    spans: tuple[tuple[int, int], ...]


@dataclass(frozen=True, slots=True)
class Sentence:
    """A sentence of a summary.

    Attributes:
        text: The slice `start:end` of the document, with each run of whitespace replaced by one space.
            Code keeps its line breaks and indentation.
        index: The 0-based index among the sentences that could be selected.
        start: The offset of the first character in the document.
        end: The offset after the last character.
        score: From 0 to 1. Scores are comparable within one document.
        matched: The interests that the sentence matches.
        truncated: Whether the sentence was truncated to fit the budget.
        reasons: One `Reason` per item of `matched`.
        page: In a PDF, the 1-based page number.
        section: The text of the nearest preceding heading.
        source: In the summary of a merged document, the path or URL of the original document.
        kind: The kind of the sentence's block, such as "prose", "table_row" or "code".
        speaker: In a transcript, who says it.
        seconds: In a transcript, when it starts.
        terms: The named terms whose sum is the sentence's logit, if the method reports them.
    """

    text: str
    index: int
    start: int
    end: int
    score: float
    matched: tuple[str, ...] = ()
    truncated: bool = False
    reasons: tuple[Reason, ...] = ()
    page: int | None = None
    section: str | None = None
    source: str | None = None
    kind: BlockKind = "prose"
    speaker: str | None = None
    seconds: float | None = None
    terms: dict[str, float] | None = field(default=None, kw_only=True, hash=False)

    @property
    def display_text(self) -> str:
        """`text`, followed by an ellipsis if the sentence is truncated."""
        return self.text + ELLIPSIS if self.truncated else self.text


@dataclass(frozen=True, slots=True)
class Summary:
    """An extractive summary. `str(summary)` is its `text`.

    Attributes:
        sentences: The selected sentences, in document order.
    """

    sentences: tuple[Sentence, ...]

    @property
    def text(self) -> str:
        """The sentences, one per line. A truncated sentence ends in an ellipsis."""
        return "\n".join([sentence.display_text for sentence in self.sentences])

    def __str__(self) -> str:
        return self.text
