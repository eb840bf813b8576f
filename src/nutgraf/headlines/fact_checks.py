"""Recognition of a fact check: a document that states a claim in order to refute it."""

import re
from typing import NamedTuple

from nutgraf.headlines.article import Article
from nutgraf.headlines.compress import cues
from nutgraf.headlines.compress.tokens import normalize_token, split_sentence

_MAX_SCANNED_CHARS = 20_000
_MAX_OPENING_SENTENCES = 4
_MAX_LABEL_TO_CLAIM_CHARS = 8

_VERDICT = (
    r"(?:(?:mostly|partly|partially) )?(?:false|untrue|not true|fake|hoax|myth|misleading|incorrect"
    r"|inaccurate|wrong|unproven|unfounded|unsupported|baseless|fabricated|altered|miscaptioned"
    r"|misattributed|satire|scam|pants on fire|missing context|no evidence|nonsense)\b"
)
_CLAIM_NOUN = r"(?:claim|myth|rumou?r|statement|story|report)"
# These are compiled on first use, because most documents lack the words of the two tuples below.
_LABELED_CLAIM = r"(?im)^\W{0,8}(?:the |viral )?(?:claim|myth|rumou?r|statement)(?::|[^\S\n]*$)"
_LABELED_VERDICT = (
    r"(?im)(?:^|[.!?] )\W{0,8}(?:(?:our |the |\w+[’']s )?(?:rating|verdict|ruling|assessment|conclusion)\b"
    r"\W{1,8}(?:(?:this|the claim) is )?|we rate (?:this|the|it)[\w ]{0,15}? (?:as )?)"
    rf"({_VERDICT})|^\W{{0,8}}(?:the )?(?:facts?|reality|truth)(?::|[^\S\n]*$)"
)
# A sentence that refutes the one before it, such as "That is not true."
_REFUTATION = (
    rf"(?i)(?:but |however, |except )?(?:(?:(?:that|this|it)(?: {_CLAIM_NOUN})?|the {_CLAIM_NOUN})"
    r"(?:,? however,)?(?:[’']s| is| was| turned out to be) (?:(?:simply|completely|entirely|also|an?) )?)?"
    rf"({_VERDICT})(?:[.,!;:]|$)"
)
_LABEL_WORDS = ("Claim", "CLAIM", "claim:", "claim\n", "Myth", "MYTH", "Rumo", "RUMO", "Statement", "We rate")
_REFUTATION_OPENERS = ("Th", "It", "But", "However", "Except", "False", "Wrong", "Not true")


class FactCheck(NamedTuple):
    """A refuted claim.

    Attributes:
        claim_index: The index of the sentence that states the claim.
        verdict: The document's rating of it, such as "False".
    """

    claim_index: int
    verdict: str


def find_fact_check(article: Article) -> FactCheck | None:
    """Return the claim that `article` labels and rates, or opens with and then refutes, or None."""
    text, source = article.text, article.source_text[:_MAX_SCANNED_CHARS]
    if any(word in source for word in _LABEL_WORDS) and (verdict := re.search(_LABELED_VERDICT, source)):
        label = re.search(_LABELED_CLAIM, source)
        if label or verdict[1]:
            claim_index = text.ends.searchsorted(label.end() + _MAX_LABEL_TO_CLAIM_CHARS) if label else 0
            return FactCheck(min(int(claim_index), len(text) - 1), (verdict[1] or "false").capitalize())
    starts = text.starts[1:_MAX_OPENING_SENTENCES].tolist()
    for claim_index, start in enumerate(starts):
        if text.string.startswith(_REFUTATION_OPENERS, start) and (
            refutation := re.match(_REFUTATION, text.get_sentence(claim_index + 1))
        ):
            return FactCheck(claim_index, refutation[1].capitalize())
    return None


def remove_claim_label(sentence: str) -> str:
    """Return `sentence` without a leading label such as "Claim:", if any text follows it."""
    return re.sub(_LABELED_CLAIM, "", sentence, count=1).strip() or sentence


def has_qualifier(title: str) -> bool:
    """Return whether `title` asserts no claim, because it is a question or has a word such as "false"."""
    words = list(map(normalize_token, split_sentence(title)))
    return (
        "?" in title
        or not cues.VERDICTS.isdisjoint(words)
        or words[:2] in (["no", ","], ["no", "evidence"], ["fact", "check"])
    )
