"""The structure of three genres that the networks saw too rarely: fact checks, papers and list articles."""

import re
from itertools import pairwise

import numpy as np

from nutgraf.kernels.columns import CLAIM, IMPORTANCE, POINT, RESULT, VERDICT
from nutgraf.selection.objective import Objective
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.utils.arrays import Floats, Ints

MIN_VERDICT_PROBABILITY = 0.4
MIN_METHOD_PROBABILITY = 0.7  # A document with such a sentence is a paper.
_MIN_ROLE_PROBABILITY = 0.5
_MIN_CERTAIN_VERDICT_PROBABILITY = 0.9
_REFUTATION = (
    r"(?i)\b(?:false|fake|untrue|hoax|myth|fabricat|debunk|baseless|unfounded|incorrect|inaccurate|doctored"
    r"|satir|no (?:evidence|proof|record|truth))|(?:not|n['’]t) (?:true|real|correct|accurate|genuine)"
    r"|(?:^|is |was |are |: )(?:misleading|wrong)"
)

# The numbers of items that a list article may announce. A longer list is summarized like any other text.
_COUNT_WORDS = dict(enumerate("three four five six seven eight nine ten".split(), 3))
_MIN_ITEM_TOKEN_FRACTION = 0.5
_MIN_SENTENCES_PER_ITEM = 1.5  # A list with fewer is a plain enumeration, such as a ranking.
_ITEM_NUMBER = re.compile(r"(?:#|[^\W\d]{2,5}\.? )?(\d\d?)[.):]\s")  # "1. ", "#1: ", "Tip 1: "


def find_verdicts(text: TokenizedDocument, outputs: Floats) -> dict[int, int]:
    """Return the index of the likeliest verdict on each refuted claim, by the index of the claim.

    The model seldom recognizes a claim that is stated as a fact, so each sentence before the first verdict
    counts as one. It also sees verdicts in short plain texts, so a verdict must be nearly certain or have a
    word such as "false".

    Args:
        text: An English text. Each of its merged documents is checked alone.
        outputs: The discourse model's row for each sentence.
    """
    verdict_indices = {}
    for start, stop in text.document_spans:
        probabilities = outputs[start:stop, VERDICT]
        is_verdict = probabilities >= _MIN_CERTAIN_VERDICT_PROBABILITY
        for index in np.flatnonzero(probabilities >= MIN_VERDICT_PROBABILITY).tolist():
            is_verdict[index] |= bool(re.search(_REFUTATION, text.get_sentence(start + index)))
        is_claim = (outputs[start:stop, CLAIM] >= _MIN_ROLE_PROBABILITY) | (is_verdict.cumsum() == 0)
        best_index = None
        for index in reversed(range(stop - start)):
            if is_verdict[index]:
                if best_index is None or probabilities[index] >= probabilities[best_index]:
                    best_index = index
            elif is_claim[index] and best_index is not None:
                verdict_indices[start + index] = start + best_index
    return verdict_indices


def add_refutation_terms(
    objective: Objective, candidate_indices: list[int], verdict_indices: dict[int, int], penalty: float
) -> None:
    """Subtract `penalty` from `objective` for each claim of `verdict_indices` that lacks its verdict."""
    candidates = {index: candidate for candidate, index in enumerate(candidate_indices)}
    for index in candidates.keys() & verdict_indices:
        claim, verdict = candidates[index], candidates.get(verdict_indices[index])
        objective.unary[claim] -= penalty
        if verdict is not None:
            objective.pairwise[[claim, verdict], [verdict, claim]] += penalty


def assign_result_role(outputs: Floats, paragraph_numbers: Ints) -> bool:
    """Give a paper without a recognized result that role for its most important sentence after the point.

    Args:
        outputs: The discourse model's row for each sentence, which is modified in place.
        paragraph_numbers: The paragraph of each sentence. That of the point is skipped.

    Returns:
        Whether a sentence was given the role.
    """
    is_later = paragraph_numbers > paragraph_numbers[outputs[:, POINT].argmax()]
    if outputs[:, RESULT].max() >= _MIN_ROLE_PROBABILITY or not is_later.any():
        return False
    outputs[np.where(is_later, outputs[:, IMPORTANCE], -np.inf).argmax(), RESULT] = 1
    return True


def add_list_terms(objective: Objective, candidate_items: list[int], penalty: float) -> None:
    """Subtract `penalty` from `objective` for two sentences that have the same of `candidate_items`."""
    objective.pairwise -= penalty * np.equal.outer(candidate_items, candidate_items)


def find_list_items(text: TokenizedDocument) -> list[int] | None:
    """Return the item of each sentence of a list article, counting from 1, or None for another `text`.

    The title or the introduction of a list article announces the number of its items. Those are most of the
    text, are numbered in either direction, and each has its own prose. The introduction is the item 0.
    """
    blocks = {block.start: block.text for block in text.blocks if block.kind == "list_item"}
    for labels in ({heading.start: heading.text for heading in text.headings}, blocks):
        numbers = {
            start: int(match[1]) for start, label in labels.items() if (match := _ITEM_NUMBER.match(label))
        }
        ascending_numbers = list(range(1, len(numbers) + 1))
        if len(numbers) not in _COUNT_WORDS or list(numbers.values()) not in (
            ascending_numbers,
            ascending_numbers[::-1],
        ):
            continue
        first_indices = text.starts.searchsorted(list(numbers)).tolist()
        sentence_counts = sorted(stop - start for start, stop in pairwise(first_indices))
        min_sentence_count = _MIN_SENTENCES_PER_ITEM if labels is blocks else 1
        item_token_count = text.lengths[first_indices[0] :].sum()
        introduction = " ".join(
            [
                text.title or "",
                *(heading.text for heading in text.headings if heading.start < min(numbers)),
                text.string[: min(numbers)],
            ]
        )
        if (
            re.search(rf"(?i)\b(?:{len(numbers)}|{_COUNT_WORDS[len(numbers)]}) ", introduction)
            and np.median(sentence_counts) >= min_sentence_count
            and item_token_count >= _MIN_ITEM_TOKEN_FRACTION * text.lengths.sum()
        ):
            return np.searchsorted(first_indices, range(len(text)), "right").tolist()
    return None
