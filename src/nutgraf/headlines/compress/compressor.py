"""Sentence compression: exact decoding of the tagger's scores under a length limit and the scope constraints.

The objective combines a model of what to keep with hard constraints, after Clarke and Lapata 2008.
"""

import math
import re
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from nutgraf.headlines.article import capitalize_headline
from nutgraf.headlines.compress import cues
from nutgraf.headlines.compress.elision import elide_tokens, truncate_with_ellipsis
from nutgraf.headlines.compress.governors import find_governing_cues
from nutgraf.headlines.compress.scopes import apply_constraints, find_condition_stop
from nutgraf.headlines.compress.syntax import apply_headline_syntax, enforce_article_agreement
from nutgraf.headlines.compress.tagger import (
    CHECK_HEAD,
    MAX_TOKENS,
    METHOD_NAME,
    HeadScores,
    Lexicon,
    Style,
    Tagger,
)
from nutgraf.headlines.compress.tokens import (
    join_sentence,
    measure_tokens,
    normalize_token,
    remove_stray_comma,
    split_sentence,
)
from nutgraf.kernels.compression import combine_scores, find_best_path
from nutgraf.pretrained import PRETRAINED_ROOT
from nutgraf.storage.model_directory import (
    build_corrupt_model_error,
    read_model,
    unpack_strings,
)
from nutgraf.summary import ELLIPSIS

if TYPE_CHECKING:
    from nutgraf.headlines.compress.convolutional import ConvolutionalTagger

PRETRAINED_DIRECTORY = PRETRAINED_ROOT / "compress"


class DecodingWeights(NamedTuple):
    """The weights of the decoding objective, relative to the score of a path in the style's head.

    Attributes:
        word: For each kept token, times the probability that a reference has its word.
        char: For each kept character. The references of the sentence style are shorter than most limits.
        grammar: For the log-probability that the line is grammatical.
    """

    word: float
    char: float
    grammar: float


# Tuned on the held-out labels, the validation rows of the compression corpus and AG News.
DECODING_WEIGHTS = {Style.SENTENCE: DecodingWeights(2, 0.6, 2), Style.HEADLINE: DecodingWeights(7, 0, 30)}
# The probabilities of being grammatical below which the sentence is truncated. A broken line with a cue
# can misstate the claim.
_MIN_CONFIDENCE = 0.1
_MIN_CONFIDENCE_WITH_CUES = 0.6
_MAX_SCANNED_CHARS = 40 * MAX_TOKENS
_SENTENCE_ENDINGS = tuple(".!?\"'”’)")
_TRUNCATION_ENDINGS = ("...", "…", " No.")
# Text in brackets, or a stock ticker such as "KR.N".
_PARENTHETICAL_REGEX = re.compile(
    r" (?:[(\[]([^()\[\]]{0,120})(?:[)\]]|$)|(?:[A-Z]{2,5}\d?|\d{4,6})\.[A-Z]{1,2}\b(?![.\w]))"
)


class Compression(NamedTuple):
    """A shortened sentence.

    Attributes:
        text: The result.
        confidence: The probability that it is grammatical. It is 0 for a truncated line.
    """

    text: str
    confidence: float = 0


class Compressor:
    """Deletes words from sentences.

    Args:
        model_directory: The directory of a trained tagger, or None for the pretrained one.

    Raises:
        ModelError: If `model_directory` does not hold a valid `compress` model.
    """

    def __init__(self, model_directory: Path | None) -> None:
        self._tagger = self._checker = load_tagger(model_directory or PRETRAINED_DIRECTORY)
        self._min_confidence = _MIN_CONFIDENCE
        if self._tagger.head_count <= CHECK_HEAD:  # A user's model, whose style the checker may reject.
            self._checker, self._min_confidence = load_tagger(PRETRAINED_DIRECTORY), 0

    def shorten_sentence(self, sentence: str, max_chars: int, language: str, style: Style) -> Compression:
        """Return `sentence` in at most `max_chars` characters.

        Words are deleted if `language` is "en" and the constraints allow it. Otherwise it is truncated.
        """
        tokens = _split_source(sentence) if language == "en" else []
        if not tokens:
            return Compression(truncate_with_ellipsis(sentence, max_chars, language))
        style_scores, check_scores = self._score_tokens(tokens[:MAX_TOKENS], style)
        cue_indices = find_governing_cues(tokens, check_scores.probabilities[1:-1])
        if len(sentence) <= _MAX_SCANNED_CHARS and max(cue_indices, default=0) < MAX_TOKENS:
            if style == Style.SENTENCE:
                enforce_article_agreement(tokens[:MAX_TOKENS], style_scores.transitions)
            else:
                is_truncated = len(sentence) > max_chars and not sentence.endswith(_SENTENCE_ENDINGS)
                is_truncated |= sentence.endswith(_TRUNCATION_ENDINGS)
                apply_headline_syntax(
                    tokens[:MAX_TOKENS], style_scores.transitions, is_truncated=is_truncated
                )
            compression = _delete_words(tokens, cue_indices, style_scores, check_scores, max_chars, style)
            if compression.confidence > (_MIN_CONFIDENCE_WITH_CUES if cue_indices else self._min_confidence):
                return compression
        if cue_indices and len(sentence) > max_chars:
            return Compression(capitalize_headline(elide_tokens(tokens, cue_indices, max_chars)))
        return Compression(truncate_with_ellipsis(sentence, max_chars, language))

    def _score_tokens(self, tokens: list[str], style: Style) -> list[HeadScores]:
        """Return the scores of `tokens` from the head of `style` and from the check head."""
        if self._checker is self._tagger:
            return self._tagger.score_tokens(tokens, (style, CHECK_HEAD))
        return self._tagger.score_tokens(tokens, [style]) + self._checker.score_tokens(tokens, [CHECK_HEAD])


def load_tagger(model_directory: Path) -> Tagger | ConvolutionalTagger:
    """Return the tagger that `nutgraf train compress` wrote to `model_directory`.

    Raises:
        ModelError: If `model_directory` does not hold a valid `compress` model.
    """
    config, weights = read_model(model_directory, METHOD_NAME)
    try:
        if "architecture" in config:
            return Tagger(Lexicon(unpack_strings(weights["words"])), weights)
        from nutgraf.headlines.compress.convolutional import ConvolutionalTagger

        return ConvolutionalTagger(weights, cast(Tagger, load_tagger(PRETRAINED_DIRECTORY)))
    except (LookupError, ValueError) as error:
        raise build_corrupt_model_error(model_directory) from error


def _split_source(sentence: str) -> list[str]:
    """Return the tokens of `sentence`, without the parentheticals that do not affect its meaning."""
    return split_sentence(_PARENTHETICAL_REGEX.sub(_replace_parenthetical, sentence[:_MAX_SCANNED_CHARS]))


def _replace_parenthetical(match: re.Match[str]) -> str:
    """Return "" for a `match` of `_PARENTHETICAL_REGEX`, or the matched text if the meaning depends on it."""
    words = map(normalize_token, (match[1] or "").split())
    return match[0] if any(map(cues.is_retraction, words)) else ""


def _delete_words(
    tokens: list[str],
    cue_indices: list[int],
    style_scores: HeadScores,
    check_scores: HeadScores,
    max_chars: int,
    style: Style,
) -> Compression:
    """Return the best line of `tokens` that has those at `cue_indices`, or an empty one if none fits.

    The transition scores are overwritten.
    """
    terminator = "." if style == Style.SENTENCE else ""
    if is_question := "?" in tokens[-1]:
        terminator, tokens = "?", [*tokens[:-1], tokens[-1].replace("?", "") or "-"]
    tokens = tokens[:MAX_TOKENS]
    weights = DECODING_WEIGHTS[style]
    token_lengths = measure_tokens(tokens)
    lengths = np.array([0, *token_lengths, 0], np.intp)
    scores, grammar_scores = style_scores.transitions, check_scores.transitions
    bonuses = weights.word * style_scores.probabilities + weights.char * lengths.astype(np.float32)
    combine_scores(scores, grammar_scores, weights.grammar, bonuses)
    apply_constraints(tokens, cue_indices, scores)
    scores[0, 2 if is_question else -1 :] = -np.inf  # A question keeps its first word, any line some word.

    clause_stop = find_condition_stop(tokens, cue_indices)
    ending_length = len(ELLIPSIS if clause_stop else terminator)
    max_length = min(max_chars + 1 - ending_length, sum(token_lengths))  # The first token needs no space.
    path, _ = find_best_path(scores, lengths, max_length)
    indices = remove_stray_comma(tokens, [position - 1 for position in path])
    line = join_sentence([tokens[index] for index in indices]).strip(" ,;:-–—")
    if not line:
        return Compression("")
    confidence = math.exp(sum(map(grammar_scores.item, pairwise([0, *path, -1]))))
    if indices[-1] + 1 < clause_stop:
        terminator = ELLIPSIS
    ending = "" if line.endswith((".", "!", "?")) else terminator
    return Compression(capitalize_headline(line + ending), confidence)
