"""Matching interests and mutes with an encoder, where they are in another language than the document."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import override

import numpy as np

from nutgraf.methods.encoder.model import Encoder
from nutgraf.personalization.matching import Matches, Mention
from nutgraf.personalization.preferences import CompiledPreferences
from nutgraf.personalization.terms import MatchLevel
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.text.language import LOGOGRAPHIC_LANGUAGES, get_stop_words
from nutgraf.text.tokenizer import UNKNOWN_ID

_SHORTLIST_SIZE = 48  # the sentences, for each interest, whose words are scored too
# For the mean of a sentence's score and its best word's score. A word scores higher than a sentence.
_MIN_EMBEDDING_SCORE = 0.95
_MIN_CROSS_ENCODER_SCORE = 0.5


@dataclass(frozen=True, slots=True)
class _EncodedMatches(Matches):
    """Matches with `encoded_spans`: the span of each encoder match, by sentence and interest index."""

    encoded_spans: dict[tuple[int, int], tuple[int, int]]

    @override
    def get_spans(self, sentence_index: int, interest_index: int) -> tuple[tuple[int, int], ...]:
        span = self.encoded_spans.get((sentence_index, interest_index))
        return (span,) if span else super().get_spans(sentence_index, interest_index)


def add_encoder_matches(encoder: Encoder, preferences: CompiledPreferences, matches: Matches) -> Matches:
    """Return `matches` of `preferences` with the semantic matches that `encoder` finds.

    It reads the interests and mutes that the document does not mention, unless both are English: the built-in
    embeddings and topics have then already matched them semantically.

    Raises:
        InputError: If the document has too many sentences for `encoder`.
    """
    text, terms = matches.text, matches.terms
    origins = [*preferences.origins, *["interests"] * len(preferences.mutes)]
    names = {
        index: name
        for index, name in enumerate([*preferences.names, *preferences.mutes])
        if origins[index] == "interests"
        and matches.max_levels[index] <= MatchLevel.SEMANTIC
        and (text.language != "en" or any(word.token_id == UNKNOWN_ID for word in terms.phrases[index].words))
    }
    mentions = list(_find_mentions(encoder, text, names)) if names else []
    levels, strengths = matches.levels.copy(), matches.strengths.copy()
    for mention in mentions:
        levels[mention.sentence_index, mention.interest_index] = mention.level
        strengths[mention.sentence_index] += terms.term_weights[mention.interest_index] > 0
    values = {field.name: getattr(matches, field.name) for field in fields(matches)}
    values.update(
        levels=levels, max_levels=levels.max(0), strengths=strengths, mentions=matches.mentions + mentions
    )
    spans = {(item.sentence_index, item.interest_index): (item.start, item.end) for item in mentions}
    return _EncodedMatches(**values, encoded_spans=spans)


def _find_mentions(encoder: Encoder, text: TokenizedDocument, names: dict[int, str]) -> Iterator[Mention]:
    """Yield a mention for each sentence of `text` that matches one of `names`, the interests by index."""
    queries = list(names.values())
    sentence_scores = encoder.compute_scores(queries, list(map(text.get_sentence, range(len(text)))))
    if encoder.is_cross_encoder:  # It cannot compare single words.
        for row, index in np.argwhere(sentence_scores >= _MIN_CROSS_ENCODER_SCORE).tolist():
            span = text.starts.item(index), text.ends.item(index)
            yield Mention(list(names)[row], MatchLevel.SEMANTIC, index, *span)
        return
    for (interest_index, name), scores in zip(names.items(), sentence_scores, strict=True):
        words = {
            (index, span): text.string[slice(*span)]
            for index in (-scores).argsort(kind="stable")[:_SHORTLIST_SIZE].tolist()
            for span in _find_content_words(text, index)
        }
        if not words:
            continue
        word_scores = encoder.compute_scores([name], list(words.values()))[0].tolist()
        best_words = {
            index: (score, span) for score, (index, span) in sorted(zip(word_scores, words, strict=True))
        }
        for index, (word_score, span) in best_words.items():
            if (scores[index] + word_score) / 2 >= _MIN_EMBEDDING_SCORE:
                yield Mention(interest_index, MatchLevel.SEMANTIC, index, *span)


def _find_content_words(text: TokenizedDocument, sentence_index: int) -> list[tuple[int, int]]:
    """Return the character span of each word of the sentence at `sentence_index`, except stop words."""
    token_range = slice(*text.token_offsets[sentence_index : sentence_index + 2])
    starts, ends = text.tokens.starts[token_range].tolist(), text.tokens.ends[token_range].tolist()
    if text.language in LOGOGRAPHIC_LANGUAGES:  # Each character is a token, and most words have two.
        ends = [
            next_end if end == next_start else end
            for end, next_start, next_end in zip(ends, [*starts[1:], -1], [*ends[1:], -1], strict=True)
        ]
    stop_words = get_stop_words(text.language)
    spans = zip(starts, ends, strict=True)
    return [(start, end) for start, end in spans if text.string[start:end].lower() not in stop_words]
