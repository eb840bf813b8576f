"""The cues that govern a sentence's claim, which every compression of it keeps.

A cue is a word such as "not", "denied" or "unless". The tagger estimates whether each token governs the
claim. A condition governs whatever the estimate, and so does a qualification unless it is clearly harmless.
"""

import re
from itertools import pairwise

from nutgraf.headlines.compress import cues
from nutgraf.headlines.compress.tokens import SEPARATORS, normalize_token
from nutgraf.utils.arrays import Floats

# The probabilities from which a token, or the tokens of a closing qualification together, govern the claim.
_UNLISTED_THRESHOLD = 0.3
_LISTED_THRESHOLD = 0.05
_QUALIFICATION_THRESHOLD = 0.2
_CONTRAST_THRESHOLD = 0.05
# It matches normalized tokens that are joined and enclosed by spaces.
_CONDITION_REGEX = re.compile(
    r" (?:unless|except|barring|assuming|(?<!\bas )(?<!\beven )(?<!\bsee )(?<!\bdetermine )if"
    r"|(?:as|so) long as|subject to|far from|on (?:the )?condition|proviso|in the event"
    r"|provid(?:ed|ing) (?:that|they|he|she|it|you)"
    r"|exclusively|only (?:if|after|when|once|while|where|in|for|with|under|among)"
    r"|other than|(?:apart|aside) from|save (?:for|when|where)|excluding|exception of|insofar|solely"
    r"|to the extent|(?:contingent|conditional) (?:on|upon)|(?<=, )(?:provided|pending|depending|absent)"
    rf"|(?<=^ )(?:{'|'.join(sorted(cues.CONDITION_OPENERS))}))(?= )"
)
_CONTRASTS = frozenset("but though although yet however".split())
_QUALIFICATION_OPENERS = _CONTRASTS.union("or a an according said say says".split(), cues.ATTITUDES)
_RELATIVE_PRONOUNS = frozenset("that who whose which".split())
_NEGATIVE_QUANTIFIERS = frozenset(("none", "neither", "few"))


def find_governing_cues(tokens: list[str], cue_probabilities: Floats) -> list[int]:
    """Return the indices of the `tokens` that govern the claim, in ascending order.

    Args:
        tokens: The tokens of a sentence. There is at least one.
        cue_probabilities: The tagger's estimate for each token that it read. Of any further tokens, the
            retractions govern.
    """
    words = list(map(normalize_token, tokens))
    probabilities = cue_probabilities.tolist()
    probabilities += [_LISTED_THRESHOLD * cues.is_retraction(word) for word in words[len(probabilities) :]]
    indices = {
        index
        for index, probability in enumerate(probabilities)
        if probability >= _LISTED_THRESHOLD
        and (probability >= _UNLISTED_THRESHOLD or cues.is_retraction(words[index]))
    }
    text = f" {' '.join(word.replace(' ', '') for word in words)} "
    for match in _CONDITION_REGEX.finditer(text):
        start = text.count(" ", 0, match.start())
        indices.update(range(start, start + match[0].count(" ")))
    segment_stops = [*(index for index, word in enumerate(words) if word in SEPARATORS), len(words)]
    for separator_index, stop in pairwise(segment_stops):
        start = separator_index + 1
        if start < stop and words[start] in _QUALIFICATION_OPENERS:
            offsets = _find_qualifying_cues(words[start:stop], probabilities[start:stop])
            indices.update(start + offset for offset in offsets)
            if words[start] in _CONTRASTS or (
                words[start] == "or" and words[start + 1 : start + 2] == ["would"]
            ):
                indices.add(start)  # A contrast can undo the claim without any listed word.
    if words[0] in _NEGATIVE_QUANTIFIERS and words[1:2] == ["of"]:
        indices.update((0, segment_stops[0] - 1))  # "None of those rescued was hurt" needs its predicate.
    return sorted(indices)


def _find_qualifying_cues(words: list[str], probabilities: list[float]) -> list[int]:
    """Return the indices of the cues among the `words` of a contrast, an appositive or an attribution.

    It is harmless if it has no retraction other than a modal, no source with a relative clause, and a low
    total of `probabilities`.
    """
    indices = [
        index for index, word in enumerate(words) if cues.is_retraction(word) and word not in cues.MODALS
    ]
    if not indices and words[0] == "according" and not _RELATIVE_PRONOUNS.isdisjoint(words):
        indices = [len(words) - 1]
    threshold = _CONTRAST_THRESHOLD if words[0] in _CONTRASTS else _QUALIFICATION_THRESHOLD
    if not indices and sum(probabilities) >= threshold:
        indices = [probabilities.index(max(probabilities))]
    return [0, *indices] if indices and words[0] not in ("a", "an") else indices
