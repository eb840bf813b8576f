"""The compression tagger's labels: which tokens of a sentence its references keep, in each style."""

import functools
import re
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from nutgraf.headlines.compress.tagger import MAX_TOKENS
from nutgraf.headlines.compress.tokens import SEPARATORS, normalize_token, remove_stray_comma, split_sentence
from nutgraf.text.english import STOP_WORDS
from nutgraf.text.language import stem_words

_ADJACENCY_BONUS = 0.1  # Relative to 1 for an aligned token. It only decides among the longest alignments.
_COMPOUND_SEPARATOR_REGEX = re.compile("[-/]")
_ARTICLES = frozenset(("a", "an", "the"))
# The article is part of the meaning in "a few", "a third" and "$60 a barrel".
_WORDS_REQUIRING_INDEFINITE_ARTICLE = frozenset(
    "few little lot bit third quarter fifth tenth dozen barrel share day week month year gallon hour "
    "number couple".split()
)
_POSSESSIVE_PRONOUNS = frozenset(("its", "his", "her", "their"))
_FORMS_OF_HAVE = frozenset(("has", "have"))
_FORMS_OF_BE = frozenset(("is", "are", "was", "were", "been"))
# The irregular participles that are also the past tense, so that "has" can go.
_PAST_FORMS = frozenset(
    "said made won lost left found sold bought paid held led met sent set told hit cut put shot struck "
    "built brought caught kept spent quit fled".split()
)
_LEGAL_FORMS = frozenset("inc corp co ltd plc llc ag sa nv".split())


class LabeledSentence(NamedTuple):
    """A sentence with its labels. The lists of indices refer to `tokens`, and ascend.

    Attributes:
        tokens: The result of `split_sentence`.
        paths: For each `Style`, the tokens to keep. It is empty if the reference is unreliable.
        word_indices: For each `Style`, the tokens whose word the reference has.
    """

    tokens: list[str]
    paths: tuple[list[int], list[int]]
    word_indices: tuple[list[int], list[int]]


def label_sentence(sentence: str, compression: str, title: str) -> LabeledSentence | None:
    """Label `sentence`.

    Args:
        sentence: The source.
        compression: Ideally `sentence` with words deleted. Its other words are ignored.
        title: A headline for `sentence`, which may be the same text as `compression`.

    Returns:
        The labels, or None if `sentence` is too long or lacks half of the tokens of `compression`.
    """
    tokens = split_sentence(sentence)
    stems, compression_stems, title_stems = (
        list(map(_stem_token, line)) for line in (tokens, split_sentence(compression), split_sentence(title))
    )
    path = align_tokens(stems[:MAX_TOKENS], compression_stems)
    if len(tokens) > MAX_TOKENS or 2 * len(path) <= len(compression_stems):
        return None
    title_stem_set = set(title_stems) - SEPARATORS
    is_in_title = [stem in title_stem_set for stem in stems]
    headline_path = _convert_to_headline(tokens, remove_stray_comma(tokens, path), is_in_title)
    if _has_stranded_word(tokens, path, is_in_title):
        headline_path = []
    title_indices = [index for index, is_match in enumerate(is_in_title) if is_match]
    # A word that the sentence repeats counts only where the compression keeps it, if it does.
    kept_stems = {stems[index] for index in path}
    title_indices = [index for index in title_indices if index in path or stems[index] not in kept_stems]
    return LabeledSentence(tokens, (path, headline_path), (path, title_indices))


def align_tokens(source: Sequence[str], target: Sequence[str]) -> list[int]:
    """Return the indices in `source` of the longest common subsequence with `target` with the fewest gaps."""
    indices_by_token: dict[str, list[int]] = {}
    for index, token in enumerate(source):
        for part in {token, *_COMPOUND_SEPARATOR_REGEX.split(token)}:  # "3" matches "3-0".
            indices_by_token.setdefault(part, []).append(index)
    alignments: list[tuple[float, list[int]]] = [(0, [-1])]
    for token in target:
        extensions = []
        for index in indices_by_token.get(token, ()):
            score, path = max(
                (score + _ADJACENCY_BONUS * (path[-1] == index - 1), path)
                for score, path in alignments
                if path[-1] < index
            )
            extensions.append((score + 1, [*path, index]))
        alignments += extensions
    return max(alignments)[1][1:]


@functools.lru_cache(200_000)
def _stem_token(token: str) -> str:
    """Return the stem of the word of `token`."""
    return stem_words([normalize_token(token).replace("says", "said")], "en")[0]


def _has_stranded_word(tokens: list[str], path: list[int], is_in_title: list[bool]) -> bool:
    """Return whether `path` has a gap after a content word that the title lacks.

    A corpus built by pruning parse trees keeps such a word only to connect the title's words, and often
    deletes its object: "sued the website, seeking for publishing the script".
    """
    return any(
        next_index > index + 1
        and not is_in_title[index]
        and tokens[index].islower()
        and tokens[index] not in STOP_WORDS
        and (next_index == len(tokens) or not is_in_title[next_index] or tokens[next_index] in STOP_WORDS)
        and tokens[index].endswith(("ed", "ing"))
        for index, next_index in pairwise([*path, len(tokens)])
    )


def _convert_to_headline(tokens: list[str], path: list[int], is_in_title: list[bool]) -> list[int]:
    """Return `path` without articles, and without the auxiliaries and parts of names that the title lacks."""
    words = [tokens[index].lower() for index in path]
    deleted = set()
    for index, word, next_word in zip(path, words, [*words[1:], ""], strict=True):
        is_participle = next_word.endswith("ed") or next_word in _PAST_FORMS
        if word in _ARTICLES:
            is_optional = word == "the" or next_word not in _WORDS_REQUIRING_INDEFINITE_ARTICLE
        else:
            is_optional = not is_in_title[index] and (
                (word in _POSSESSIVE_PRONOUNS and next_word not in STOP_WORDS)
                or (word in _FORMS_OF_HAVE and (is_participle or next_word == "been"))
                or (
                    word in _FORMS_OF_BE and (is_participle or next_word.endswith("ing") or next_word == "to")
                )
                or word.rstrip(".") in _LEGAL_FORMS
            )
        if is_optional and next_word:
            deleted.add(index)
    for is_name, group in groupby(path, lambda index: tokens[index][0].isupper()):
        name = list(group)
        if is_name and is_in_title[name[-1]]:  # "President Robert Mugabe" becomes "Mugabe".
            deleted.update(range(name[0], next(index for index in name if is_in_title[index])))
    if words[-1].rstrip(".") in _LEGAL_FORMS and not is_in_title[path[-1]]:
        deleted.add(path[-1])
    headline_path = [index for index in path if index not in deleted]
    # "has been to" must not become "has to" or "been to".
    has_broken_verb = any(
        tokens[index] in _FORMS_OF_HAVE | {"had"}
        and tokens[index + 1 : index + 2] == ["been"]
        and (index in deleted) != (index + 1 in deleted)
        for index in path
    )
    if has_broken_verb:
        return [index for index in path if index not in deleted or tokens[index] in ("has", "have", "been")]
    return headline_path
