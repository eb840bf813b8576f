"""A user's preferences, and the signals that they give to scoring and selection for one document."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from nutgraf.personalization.features import RelevanceFeatures, compute_relevance_features
from nutgraf.personalization.matching import Matches, find_matches, may_have_mention
from nutgraf.personalization.terms import MatchLevel, Phrase, Terms
from nutgraf.profiles.interests import extract_query_terms, parse_interests, validate_query
from nutgraf.profiles.profile import Profile, resolve_profile
from nutgraf.selection.scores import LEXICAL_MUTE, PersonalizationSignals
from nutgraf.summary import Origin, Reason
from nutgraf.text.analysis import TokenizedDocument, analyze_sentences
from nutgraf.utils.arrays import Bools, Floats, Ints
from nutgraf.utils.strings import compute_join_offsets
from nutgraf.utils.validation import validate_number

DEFAULT_FOCUS = 0.5
MATCH_LEVEL_WEIGHTS = np.array([0, 0.3, 1, 1])  # indexed by `MatchLevel`

_LEARNED_KEYWORD_WEIGHT = 0.6  # relative to a typed interest

# A coverage weight is the gain for giving an interest a sentence. A name always gets one, and each
# interest of a short list almost always does. A longer list describes one topic.
_MAX_SHORT_LIST_INTERESTS = 3
_NAME_COVERAGE_WEIGHT = 1
_SHORT_LIST_COVERAGE_WEIGHT = 0.3
_LONG_LIST_COVERAGE_WEIGHT = 0.01

type _WeightedPhrases = tuple[tuple[str, float], ...]


class Preferences(NamedTuple):
    """The options and the profile merged into one hashable value.

    Attributes:
        interests: Each interest with its weight.
        query: A question or a request, or "".
        mutes: The words and phrases to avoid.
        learned_keywords: Each keyword learned from ratings with its weight, which is negative for a dislike.
    """

    interests: _WeightedPhrases
    query: str
    mutes: tuple[str, ...]
    learned_keywords: _WeightedPhrases


class CompiledPreferences:
    """Preferences compiled for documents in one language.

    The phrases of `terms` are the interests, the query terms and the learned keywords, followed by the mutes.
    The sequences of weights and `is_typed` have one element for each of these phrases.

    Args:
        preferences: The preferences to compile.
        language: The ISO 639-1 code of the documents to match.

    Attributes:
        names: The text of each phrase but the mutes.
        origins: The origin of each of `names`.
        mutes: The text of each mute.
        terms: The compiled phrases.
        mute_slice: The slice of the mutes, or None if there are none.
        weights: From 0 to 1. The weight of a mute or of a disliked keyword is 0.
        dislike_weights: Positive for the disliked keywords and 0 for the rest, or None if there are none.
        coverage_weights: The gain for giving each interest a sentence, and 0 for the other phrases.
        is_typed: Whether a phrase is an interest or a query term.
    """

    def __init__(self, preferences: Preferences, language: str) -> None:
        entries = _merge_weighted_phrases(preferences, language)
        mute_count = len(preferences.mutes)
        self.names = [name for name, _, _ in entries]
        self.origins = [origin for _, _, origin in entries]
        self.mutes = preferences.mutes
        literal_indices = {index for index, origin in enumerate(self.origins) if origin != "interests"}
        self.terms = Terms((*self.names, *self.mutes), language, literal_indices, mute_count)
        self.mute_slice = slice(len(entries), None) if mute_count else None
        signed_weights = np.array([weight for _, weight, _ in entries] + [0] * mute_count, np.float32)
        self.weights: Floats = np.maximum(signed_weights, 0)
        has_dislikes = signed_weights.min(initial=0) < 0
        self.dislike_weights: Floats | None = self.weights - signed_weights if has_dislikes else None
        self.is_typed = [origin != "ratings" for origin in self.origins] + [False] * mute_count
        self.coverage_weights = [0.0] * len(signed_weights)
        for index, (name, weight, origin) in enumerate(entries):
            if origin == "interests":
                phrase, interest_count = self.terms.phrases[index], len(preferences.interests)
                self.coverage_weights[index] = weight * _get_coverage_weight(name, phrase, interest_count)


@dataclass(frozen=True, slots=True)
class MatchResult:
    """The result of matching a user's preferences against one document.

    Attributes:
        preferences: The preferences, compiled for the document's language.
        matches: The matches of `preferences.terms`.
        features: The relevance features, or None if no interest matches or the focus is 0.
        signals: The input to sentence selection.
        personalization_weight: The weight of the interests in a scorer, from 0 to 1.
    """

    preferences: CompiledPreferences
    matches: Matches
    features: RelevanceFeatures | None
    signals: PersonalizationSignals
    personalization_weight: float

    def compute_token_interest(self) -> Floats:
        """Return each token's match strength times its interest's weight, from 0 to 1, shape (n_tokens,)."""
        return _compute_token_interest(self.preferences, self.matches)

    def compute_phrase_interest(self, phrases: list[str]) -> Floats:
        """Return the highest token interest in each of `phrases`, such as headings, shape (n_phrases,)."""
        phrase_interest = np.zeros(len(phrases))
        text = analyze_sentences(phrases, self.matches.text.language)
        if len(text):
            phrase_indices = np.searchsorted(compute_join_offsets(phrases), text.tokens.starts, "right") - 1
            matches = find_matches(text, self.preferences.terms)
            np.maximum.at(phrase_interest, phrase_indices, _compute_token_interest(self.preferences, matches))
        return phrase_interest

    def find_lexical_matches(self) -> Bools:
        """Return whether each sentence mentions an interest with a positive weight, shape (n_sentences,)."""
        weights = self.preferences.weights * self.personalization_weight
        return (self.matches.levels > MatchLevel.SEMANTIC).dot(weights) > 0

    def get_reasons(self, sentence_index: int, end: int) -> tuple[Reason, ...]:
        """Return one `Reason` for each interest that a sentence matches.

        Args:
            sentence_index: The sentence's index in the document.
            end: The character offset at which the sentence ends or is truncated. Later matches are omitted.
        """
        preferences, levels = self.preferences, self.matches.levels[sentence_index]
        reasons = []
        for index in levels.nonzero()[0].tolist():
            if preferences.weights.item(index) <= 0:
                continue
            spans = tuple([span for span in self.matches.get_spans(sentence_index, index) if span[1] <= end])
            if spans:
                is_semantic = levels.item(index) == MatchLevel.SEMANTIC
                reasons.append(
                    Reason(preferences.names[index], preferences.origins[index], is_semantic, spans)
                )
        return tuple(reasons)


class UserPreferences:
    """The validated personalization options of `summarize`. Each argument may be None.

    Args:
        interests: Words and phrases to favor, in a form that `parse_interests` accepts.
        query: A question or a request.
        mute: Words and phrases to avoid, in the same forms as `interests`.
        profile: A `Profile`, or the name of a saved one. Its current state applies to each document.
        focus: The weight of the interests, from 0 to 1. None means `DEFAULT_FOCUS`.
        extend_matches: Returns the matches of the compiled preferences, with those of an encoder added.

    Raises:
        OptionError: If an argument is invalid.
        ProfileError: If `profile` cannot be loaded.
    """

    def __init__(
        self,
        interests: object,
        query: object,
        mute: object,
        profile: object,
        focus: object,
        extend_matches: Callable[[CompiledPreferences, Matches], Matches] | None = None,
    ) -> None:
        self._extend_matches = extend_matches
        self._interests = parse_interests(interests)
        self._query = validate_query(query)
        self._mutes = tuple(parse_interests(mute, "mute"))
        self.profile: Profile | None = None if profile is None else resolve_profile(profile)
        self._strength = 1.0 if focus is None else validate_number("focus", focus, 0, 1) / DEFAULT_FOCUS

    def compile_for_language(
        self, language: str, *, include_learned: bool = True
    ) -> CompiledPreferences | None:
        """Return the options merged with the profile and compiled, or None if there is nothing to match.

        Args:
            language: The ISO 639-1 code of the documents to match.
            include_learned: Whether to include the keywords that the profile learned from ratings.
        """
        interests, mutes = self._interests, self._mutes
        learned_keywords: _WeightedPhrases = ()
        if self.profile is not None:
            snapshot = self.profile.get_snapshot()
            interests = snapshot.interests | interests
            learned_keywords = snapshot.keywords if include_learned else ()
            # An interest in the options overrides the same mute in the profile.
            option_keys = set(map(str.casefold, self._interests))
            mutes += tuple([mute for mute in snapshot.mutes if mute.casefold() not in option_keys])
        preferences = Preferences(tuple(interests.items()), self._query, mutes, learned_keywords)
        if not any(preferences):
            return None
        compiled_preferences = _compile_preferences(preferences, language)
        return compiled_preferences if compiled_preferences.terms.phrases else None

    def may_be_mentioned(self, string: str, language: str) -> bool:
        """Return False if `string`, a text in `language`, surely mentions none of the preferences."""
        preferences = self.compile_for_language(language)
        return preferences is not None and may_have_mention(string, preferences.terms, language)

    def match_document(self, text: TokenizedDocument) -> MatchResult | None:
        """Return the match of the preferences against `text`, or None if there is nothing to match."""
        preferences = self.compile_for_language(text.language)
        if preferences is None:
            return None
        matches = find_matches(text, preferences.terms)
        if self._extend_matches:
            matches = self._extend_matches(preferences, matches)
        mute_levels = _compute_mute_levels(preferences, matches)
        dislike = _compute_dislike(preferences, matches, self._strength)
        is_matched = matches.max_levels.tolist()
        matched_weights = list(compress(preferences.weights.tolist(), is_matched))
        if not self._strength or not any(matched_weights):
            signals = PersonalizationSignals(dislike=dislike, mute_levels=mute_levels)
            return MatchResult(preferences, matches, None, signals, min(self._strength, 1))

        # The weights of typed interests only rank them. Those of learned keywords are confidences, which
        # reduce the strength if nothing else matches.
        strength = self._strength
        if not any(compress(preferences.is_typed, is_matched)):
            strength *= min(sum(matched_weights), 1)
        features = compute_relevance_features(matches, preferences.weights)
        relevance = features.relevance
        if strength > 1:  # A weak similarity without a match must not displace the salient sentences.
            has_match = matches.levels.dot(preferences.weights) > 0
            relevance = relevance * np.where(has_match, 1, (2 - strength) ** 2)
        coverage_scale = min(strength, 1) ** 2 / max(matched_weights)
        coverage, coverage_weights = _build_coverage_targets(
            preferences, matches, mute_levels, coverage_scale
        )
        signals = PersonalizationSignals(
            strength, relevance, coverage, coverage_weights, dislike, mute_levels
        )
        return MatchResult(preferences, matches, features, signals, min(strength, 1))


@functools.lru_cache(maxsize=128)
def _compile_preferences(preferences: Preferences, language: str) -> CompiledPreferences:
    """Return `preferences` compiled for `language`, from a cache if they were used recently."""
    return CompiledPreferences(preferences, language)


def _merge_weighted_phrases(preferences: Preferences, language: str) -> list[tuple[str, float, Origin]]:
    """Return the name, weight and origin of each phrase but the mutes. Of duplicates, the first is kept."""
    max_weight = max((weight for _, weight in preferences.interests), default=1)
    query_terms = extract_query_terms(preferences.query, language) if preferences.query else []
    entries: list[tuple[str, float, Origin]] = [
        *((name, weight / max_weight, "interests") for name, weight in preferences.interests),
        *((term, 1, "query") for term in query_terms),
        *(
            (word, _LEARNED_KEYWORD_WEIGHT * weight, "ratings")
            for word, weight in preferences.learned_keywords
        ),
    ]
    return list({entry[0].casefold(): entry for entry in reversed(entries)}.values())[::-1]


def _get_coverage_weight(interest: str, phrase: Phrase, interest_count: int) -> float:
    """Return the coverage weight of `interest`, analyzed as `phrase`, in a list of `interest_count`."""
    is_short_list = interest_count <= _MAX_SHORT_LIST_INTERESTS
    if not interest.islower() or (phrase.is_name and (is_short_list or len(phrase.words) > 1)):
        return _NAME_COVERAGE_WEIGHT
    return _SHORT_LIST_COVERAGE_WEIGHT if is_short_list else _LONG_LIST_COVERAGE_WEIGHT


def _compute_token_interest(preferences: CompiledPreferences, matches: Matches) -> Floats:
    """Return each token's match strength times the highest weight of an interest that contains its term."""
    term_weights = (preferences.weights[:, None] * (preferences.terms.term_weights > 0)).max(0)
    return (term_weights[matches.entry_terms] * matches.entry_strengths)[matches.lexicon.entry_ids]


def _compute_mute_levels(preferences: CompiledPreferences, matches: Matches) -> Ints | None:
    """Return each sentence's mute level, or None if no mute matches the document."""
    mute_slice = preferences.mute_slice
    if mute_slice is None or not np.count_nonzero(matches.max_levels[mute_slice]):
        return None
    return np.minimum(matches.levels[:, mute_slice].max(1), LEXICAL_MUTE)


def _compute_dislike(preferences: CompiledPreferences, matches: Matches, strength: float) -> Floats | None:
    """Return each sentence's score for disliked keywords, or None if none matches or `strength` is 0."""
    weights = preferences.dislike_weights
    if not strength or weights is None or weights.dot(matches.max_levels) <= 0:
        return None
    return np.tanh((matches.levels > MatchLevel.SEMANTIC).dot(weights)) * min(strength, 1)


def _build_coverage_targets(
    preferences: CompiledPreferences, matches: Matches, mute_levels: Ints | None, scale: float
) -> tuple[Bools | None, Floats | None]:
    """Return the sentences that cover each matched interest, and its weight."""
    levels, max_levels = matches.levels, matches.max_levels
    if mute_levels is not None:
        levels = levels * (mute_levels < LEXICAL_MUTE)[:, None]
        max_levels = np.where(max_levels, np.maximum(levels.max(0), MatchLevel.SEMANTIC), 0)
    columns, weights = [], []
    for index, (weight, level) in enumerate(
        zip(preferences.coverage_weights, max_levels.tolist(), strict=True)
    ):
        if weight and level:
            columns.append(levels[:, index] == level)
            weights.append(scale * weight * MATCH_LEVEL_WEIGHTS.item(level))
    if not columns:
        return None, None
    discount = max(1, sum(weights) / _MAX_SHORT_LIST_INTERESTS) ** 2
    return np.array(columns).T.copy(), np.array([weight / discount for weight in weights])
