"""The summarization pipeline: tokenize, match the user's preferences, score, select."""

from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache, partial
from os import PathLike
from typing import TYPE_CHECKING, Any, TypedDict, cast

from nutgraf.document import BODY_KINDS, Document
from nutgraf.methods import METHODS
from nutgraf.selection.blocks import find_deferred_sentences
from nutgraf.selection.budget import Budget
from nutgraf.selection.scores import NO_SIGNALS, PersonalizationSignals, Scores
from nutgraf.selection.selector import select_sentences
from nutgraf.summary import Sentence, Summary
from nutgraf.text.analysis import (
    Source,
    TokenizedDocument,
    analyze_passages,
    analyze_text,
    is_list_of_passages,
)
from nutgraf.text.language import detect_language, parse_language_code
from nutgraf.utils.arrays import Bools
from nutgraf.utils.strings import compute_join_offsets
from nutgraf.utils.validation import reject_unknown_options

if TYPE_CHECKING:
    from nutgraf.methods.evidence.scorer import QueryMatch, QueryScorer
    from nutgraf.personalization.preferences import MatchResult, UserPreferences
    from nutgraf.profiles.interests import InterestsLike
    from nutgraf.profiles.profile import Profile

_BODY_AND_HEADING_KINDS = BODY_KINDS | {"heading"}
_SHARED_OPTION_NAMES = (
    "sentences",
    "words",
    "chars",
    "ratio",
    "query",
    "focus",
    "language",
    "interests",
    "mute",
)
_MAX_SHARED_SUMMARIZERS = 32

type Match = MatchResult | QueryMatch


class SummaryOptions(TypedDict, total=False):
    """The keyword parameters of `summarize`, as a mapping."""

    sentences: int | None
    words: int | None
    chars: int | None
    ratio: float | None
    tokens: int | None
    count_tokens: Callable[[str], int] | None
    tokenizer: str | PathLike[str] | None
    interests: InterestsLike | None
    mute: InterestsLike | None
    query: str | None
    profile: Profile | str | None
    focus: float | None
    method: str | None
    model: str | PathLike[str] | None
    encoder: str | PathLike[str] | None
    language: str | None


@reject_unknown_options
def summarize(
    source: Source,
    *,
    sentences: int | None = None,
    words: int | None = None,
    chars: int | None = None,
    ratio: float | None = None,
    tokens: int | None = None,
    count_tokens: Callable[[str], int] | None = None,
    tokenizer: str | PathLike[str] | None = None,
    interests: InterestsLike | None = None,
    mute: InterestsLike | None = None,
    query: str | None = None,
    profile: Profile | str | None = None,
    focus: float | None = None,
    method: str | None = None,
    model: str | PathLike[str] | None = None,
    encoder: str | PathLike[str] | None = None,
    language: str | None = None,
) -> Summary:
    """Select the sentences of a document that matter most.

    With several budgets, the summary satisfies all of them. With none, the method chooses the length.

    Args:
        source: A text, a `Document` or a list of sentences.
        sentences: The number of sentences.
        words: The maximum number of words; in Chinese and Japanese, of characters.
        chars: The maximum number of characters, including line breaks.
        ratio: The fraction of the document's sentences, above 0 and at most 1.
        tokens: The maximum number of tokens, as counted by `count_tokens` or `tokenizer`.
        count_tokens: Returns the number of tokens in a string.
        tokenizer: A tiktoken encoding such as "o200k_base", a model on Hugging Face, or the path of a
            tokenizer.json file or its directory.
        interests: Words and phrases to favor: a list, a comma-separated string or a mapping to weights.
        mute: Words and phrases to avoid, in the same forms as `interests`.
        query: A question or a request in plain words.
        profile: A `Profile`, or the name of a saved one.
        focus: From 0 (the general summary) to 1 (interests above all). The default is 0.5.
        method: A key of `nutgraf.methods.METHODS`. The default is "nutgraf".
        model: A directory written by `nutgraf train`. The default is the method's pretrained model.
        encoder: A sentence-transformers cross-encoder or embedding model, by name or directory. It rescores
            the sentences for `query`, and matches interests and mutes across languages.
        language: An ISO 639-1 code. By default it is detected.

    Returns:
        The selected sentences in document order. It is empty only if `source` has no words.

    Raises:
        OptionError: If an option is unknown or invalid, or `source` has another type.
        InputError: If `source` exceeds the size limit.
        ModelError: If `model`, `encoder` or `tokenizer` cannot be loaded.
        ProfileError: If `profile` cannot be loaded.
        MissingExtraError: If an option needs an optional dependency that is not installed.
    """
    if all(value is None for value in (tokens, count_tokens, tokenizer, profile, method, model, encoder)):
        # The other options name no file or store, so calls with equal values can share a `Summarizer`.
        values = (
            sentences,
            words,
            chars,
            ratio,
            query,
            focus,
            language,
            _freeze_phrases(interests),
            _freeze_phrases(mute),
        )
        if _IMMUTABLE_TYPES.issuperset(map(type, values)):
            return _get_shared_summarizer(*values).summarize(source)
    summarizer = Summarizer(
        sentences=sentences,
        words=words,
        chars=chars,
        ratio=ratio,
        tokens=tokens,
        count_tokens=count_tokens,
        tokenizer=tokenizer,
        interests=interests,
        mute=mute,
        query=query,
        profile=profile,
        focus=focus,
        method=method,
        model=model,
        encoder=encoder,
        language=language,
    )
    return summarizer.summarize(source)


class _Phrases(tuple[str, ...]):
    """A list of interests or mutes, as an immutable value."""


_IMMUTABLE_TYPES = frozenset((type(None), int, float, str, _Phrases))


def _freeze_phrases(phrases: object) -> object:
    """Return `phrases` as `_Phrases` if it is a list or a tuple of strings, and otherwise unchanged."""
    if isinstance(phrases, (list, tuple)) and {str}.issuperset(map(type, phrases)):
        return _Phrases(phrases)
    return phrases


@lru_cache(_MAX_SHARED_SUMMARIZERS, typed=True)
def _get_shared_summarizer(*values: Any) -> Summarizer:
    """Return the `Summarizer` with the `values` of `_SHARED_OPTION_NAMES`."""
    return Summarizer(**dict(zip(_SHARED_OPTION_NAMES, values, strict=True)))


class Summarizer:
    """Validated options and a loaded method, reusable for any number of documents and from several threads.

    `summarize` describes each option in full.

    Args:
        sentences: The number of sentences.
        words: The maximum number of words.
        chars: The maximum number of characters.
        ratio: The fraction of each document's sentences.
        tokens: The maximum number of tokens.
        count_tokens: Returns the number of tokens in a string.
        tokenizer: The name or path of a tokenizer, instead of `count_tokens`.
        interests: Words and phrases to favor.
        mute: Words and phrases to avoid.
        query: A question or a request.
        profile: A `Profile`, or the name of a saved one.
        focus: The weight of the interests, from 0 to 1.
        method: The method's name.
        model: A model directory.
        encoder: The name or directory of a sentence-transformers model.
        language: An ISO 639-1 code.

    Raises:
        OptionError: If an option is unknown or invalid.
        ModelError: If `model`, `encoder` or `tokenizer` cannot be loaded.
        ProfileError: If `profile` cannot be loaded.
        MissingExtraError: If an option needs an optional dependency that is not installed.
    """

    @reject_unknown_options
    def __init__(
        self,
        *,
        sentences: int | None = None,
        words: int | None = None,
        chars: int | None = None,
        ratio: float | None = None,
        tokens: int | None = None,
        count_tokens: Callable[[str], int] | None = None,
        tokenizer: str | PathLike[str] | None = None,
        interests: InterestsLike | None = None,
        mute: InterestsLike | None = None,
        query: str | None = None,
        profile: Profile | str | None = None,
        focus: float | None = None,
        method: str | None = None,
        model: str | PathLike[str] | None = None,
        encoder: str | PathLike[str] | None = None,
        language: str | None = None,
    ) -> None:
        if tokenizer is not None or (tokens is not None and count_tokens is None):
            from nutgraf.text.token_counter import resolve_token_counter

            count_tokens = resolve_token_counter(tokens, count_tokens, tokenizer)
        self.budget = Budget(sentences, words, chars, ratio, tokens, count_tokens)
        rescore = extend_matches = None
        if encoder is not None:
            from nutgraf.methods.encoder.interests import add_encoder_matches
            from nutgraf.methods.encoder.model import load_encoder
            from nutgraf.methods.encoder.rescoring import rescore_evidence

            loaded_encoder = load_encoder(encoder)
            rescore = partial(rescore_evidence, loaded_encoder)
            extend_matches = partial(add_encoder_matches, loaded_encoder)
        self.preferences: UserPreferences | None = None
        if not (interests is None and query is None and mute is None and profile is None and focus is None):
            from nutgraf.personalization import preferences  # A general summary starts faster without it.

            self.preferences = preferences.UserPreferences(
                interests, query, mute, profile, focus, extend_matches
            )
        self.language = None if language is None else parse_language_code(language)
        self._scorer = METHODS.load(method, model)
        self._is_default_method = method in (None, METHODS.default_name)
        self._query_scorer: QueryScorer | None = None
        if self.preferences and query and focus != 0:
            from nutgraf.methods.evidence import scorer

            other_preferences = None
            if not (interests is None and mute is None and profile is None):
                profile = self.preferences.profile
                other_preferences = preferences.UserPreferences(
                    interests, None, mute, profile, focus, extend_matches
                )
            self._query_scorer = scorer.QueryScorer(
                query, self._scorer, self.preferences, other_preferences, focus, rescore
            )

    def summarize(self, source: Source) -> Summary:
        """Return the summary of `source`: a text, a `Document` or a list of sentences.

        Raises:
            OptionError: If `source` has another type.
            InputError: If `source` exceeds the size limit.
        """
        text = self.analyze_source(source)
        if not len(text):
            return Summary(())
        return self.select_summary(source, text, *self.score_document(text))

    def analyze_source(self, source: Source) -> TokenizedDocument:
        """Tokenize the body of `source`, or all its blocks for a query or an interest outside the body."""
        if self._query_scorer:
            if is_list_of_passages(source, self._fits_budget):
                return analyze_passages(source, self.language)
            return analyze_text(source, self.language, all_blocks=True)
        body = analyze_text(source, self.language)
        document = source if isinstance(source, Document) else body.parsed_document
        if self.preferences is None or document is None:
            return body
        other_texts = [block.text for block in document.blocks if block.kind not in _BODY_AND_HEADING_KINDS]
        if not (other_texts and self.preferences.may_be_mentioned("\n".join(other_texts), body.language)):
            return body
        text = analyze_text(source, body.language, all_blocks=True, use_cache=False)
        is_deferred = self._find_deferred_sentences(text, self.preferences.match_document(text))
        if (
            is_deferred is None
            or is_deferred[text.map_blocks(lambda block: block.kind not in BODY_KINDS)].all()
        ):
            return body
        return text

    def score_document(self, text: TokenizedDocument) -> tuple[Scores, PersonalizationSignals, Match | None]:
        """Score the sentences of `text`, which has at least one.

        Returns:
            The method's scores, the personalization signals for the selection, and the match of the user's
            preferences, which is None if there are none.

        Raises:
            ValueError: If the method returns invalid `Scores`.
        """
        match: Match | None
        if self._query_scorer:
            scores, match = self._query_scorer.score_document(text)
        else:
            match = self.preferences.match_document(text) if self.preferences else None
            scores = self._scorer.score(text, match)
        if not self._is_default_method:  # The kernels allocate the default method's arrays.
            scores.validate(len(text))
        return scores, match.signals if match else NO_SIGNALS, match

    def select_summary(
        self,
        source: Source,
        text: TokenizedDocument,
        scores: Scores,
        signals: PersonalizationSignals,
        match: Match | None,
    ) -> Summary:
        """Select the sentences of `text`, and return them with their locations and reasons."""
        selection = select_sentences(
            text, scores, self.budget, signals, self._find_deferred_sentences(text, match)
        )
        # An item of a list keeps its index, although items without a word are not sentences of `text`.
        item_starts = compute_join_offsets(source) if isinstance(source, (list, tuple)) else None
        document = source if isinstance(source, Document) else text.parsed_document
        sentences = []
        for index in selection.indices:
            start, full_end = text.starts.item(index), text.ends.item(index)
            end = full_end if selection.truncation_offset is None else selection.truncation_offset
            reasons = match.get_reasons(index, end) if match else ()
            page, section, source_name = document.locate(start) if document else (None, None, None)
            block = text.blocks[index] if text.blocks else None
            terms = None
            if scores.terms:
                terms = {name: round(values.item(index), 4) for name, values in scores.terms.items()}
            sentence = Sentence(
                text=text.get_sentence(index, selection.truncation_offset),
                index=bisect_right(item_starts, start) - 1 if item_starts else index,
                start=start,
                end=end,
                score=round(selection.priorities.item(index), 4),
                matched=tuple([reason.interest for reason in reasons]) if reasons else (),
                truncated=end < full_end,
                reasons=reasons,
                page=page,
                section=section,
                source=source_name,
                kind=block.kind if block else "prose",
                speaker=block.speaker if block else None,
                seconds=document.get_seconds(start) if document else None,
                terms=terms,
            )
            sentences.append(sentence)
        return Summary(tuple(sentences))

    def _fits_budget(self, string: str) -> bool:
        """Return whether `string` is within the budget's limits on size."""
        # The language only decides whether `words` counts characters.
        language = self.language or ("en" if string.isascii() else detect_language(string))
        return self.budget.is_satisfied_by(string, language)

    def _find_deferred_sentences(self, text: TokenizedDocument, match: Match | None) -> Bools | None:
        """Return which sentences of `text` come last because of their kind. For a query, none does."""
        if self._query_scorer or not text.blocks:
            return None
        return find_deferred_sentences(
            text, cast("MatchResult", match).find_lexical_matches() if match else None
        )
