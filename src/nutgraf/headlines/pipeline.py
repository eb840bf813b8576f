"""The headline pipeline: the registry of headline methods, and the API that runs one on a document."""

import functools
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, Protocol

from nutgraf.document import Document
from nutgraf.errors import OptionError
from nutgraf.headlines.article import Article
from nutgraf.headlines.compress.tagger import Style
from nutgraf.limits import check_character_count
from nutgraf.registry import Method, Registry, defer_import, define_torch_method
from nutgraf.summarizer import Summarizer
from nutgraf.text.analysis import Source, analyze_text
from nutgraf.text.language import detect_language, parse_language_code
from nutgraf.text.truncation import truncate_headline
from nutgraf.utils.validation import reject_unknown_options, validate_integer

if TYPE_CHECKING:
    from nutgraf.profiles.interests import InterestsLike
    from nutgraf.profiles.profile import Profile


DEFAULT_HEADLINE_CHARS = 75


class HeadlineMethod(Protocol):
    """The protocol that every headline method implements."""

    def generate_headline(self, article: Article, max_chars: int, /) -> str:
        """Return a headline of at most `max_chars` characters for `article`, or "" if there is none."""


def _define_baseline(description: str, class_name: str) -> Method[HeadlineMethod]:
    """Return the entry of a method without weights."""
    return Method(description, defer_import(f"nutgraf.headlines.baselines:{class_name}", takes_model=False))


_define_generator = functools.partial(
    define_torch_method,
    module="nutgraf.headlines.generators.model",
    recipe="nutgraf.training.headlines.generators:build_recipe",
    pretrained_names=("abs",),
)

HEADLINE_METHODS = Registry[HeadlineMethod](
    task="headline",
    default_name="compress",
    methods={
        "compress": Method(
            "the document's title, or its best sentence with words deleted",
            defer_import("nutgraf.headlines.compress.method:CompressMethod"),
            recipe="nutgraf.training.headlines.tagger:build_recipe",
        ),
        "prefix": _define_baseline("the first characters", "PrefixBaseline"),
        "top-sentence": _define_baseline("the best sentence, truncated", "TopSentenceBaseline"),
        "topiary": _define_baseline(
            "topic keywords before the compressed lead (Zajic et al.)", "TopiaryBaseline"
        ),
        "ir": Method(
            "the title of the nearest input in an index",
            defer_import("nutgraf.headlines.baselines:load_index"),
            recipe="nutgraf.training.headlines.pairs:build_recipe",
            requires_model=True,
        ),
        "abs": _define_generator("a feed-forward language model with an encoder (Rush et al.)", "abs"),
        "abs+": _define_generator(
            "abs with extractive features", "abs", loader="load_model_with_features", trained_as="abs"
        ),
        "nn-we": _define_generator("words extracted by attention (Cheng and Lapata)", "nn-we"),
        "seq2seq": _define_generator("an attentional encoder-decoder (Nallapati et al.)", "seq2seq"),
    },
)


def is_generator(name: str) -> bool:
    """Return whether `name`, a key of `HEADLINE_METHODS`, is one of the neural generators.

    Raises:
        KeyError: If no headline method is named `name`.
    """
    return HEADLINE_METHODS[name].requires_torch


@reject_unknown_options
def headline(
    source: Source,
    *,
    chars: int | None = None,
    interests: InterestsLike | None = None,
    mute: InterestsLike | None = None,
    query: str | None = None,
    profile: Profile | str | None = None,
    focus: float | None = None,
    method: str | None = None,
    model: str | PathLike[str] | None = None,
    language: str | None = None,
    extractive: bool | None = None,
) -> str:
    """Generate a title-length line for a document. The user's preferences decide its source sentence.

    Args:
        source: A text, a `Document` or a list of sentences.
        chars: The maximum number of characters. The default is 75.
        interests: Words and phrases to favor: a list, a comma-separated string or a mapping to weights.
        mute: Words and phrases to avoid, in the same forms as `interests`.
        query: A question or a request in natural language.
        profile: A `Profile`, or the name of a saved one.
        focus: From 0 (the general headline) to 1 (interests take priority). The default is 0.5.
        method: The name of a headline method. The default is "compress".
        model: A directory written by `nutgraf train`. The default is the method's pretrained model.
        language: An ISO 639-1 code. By default it is detected.
        extractive: Whether a neural generator may use only the words of `source`.

    Returns:
        The headline. It is empty only if `source` has no words.

    Raises:
        OptionError: If an option is unknown or invalid, or `source` has another type.
        InputError: If `source` exceeds the size limit.
        ModelError: If `model` cannot be loaded.
        ProfileError: If `profile` cannot be loaded.
        MissingExtraError: If `method` needs an optional dependency that is not installed.
    """
    generator = HeadlineGenerator(
        chars=chars,
        interests=interests,
        mute=mute,
        query=query,
        profile=profile,
        focus=focus,
        method=method,
        model=model,
        language=language,
        extractive=extractive,
    )
    return generator.generate_headline(source)


@reject_unknown_options
def compress_sentence(
    sentence: str,
    *,
    chars: int | None = None,
    model: str | PathLike[str] | None = None,
    language: str | None = None,
) -> str:
    """Shorten a sentence by deleting words, so that it stays a sentence and keeps its meaning.

    Args:
        sentence: One sentence.
        chars: The maximum number of characters. The default is 75.
        model: A directory written by `nutgraf train compress`. The default is the pretrained model.
        language: An ISO 639-1 code. By default it is detected. Only English has words deleted: a sentence in
            another language is truncated.

    Returns:
        `sentence` on one line if it fits, or else its best compression. That has an ellipsis if it was
        truncated. It then keeps the words that govern the claim, such as "unless", before any others.

    Raises:
        OptionError: If an option is unknown or invalid, or `sentence` is not a string.
        InputError: If `sentence` exceeds the size limit.
        ModelError: If `model` cannot be loaded.
    """
    if not isinstance(sentence, str):
        raise OptionError(f"sentence must be a string, not a {type(sentence).__name__}")
    check_character_count(len(sentence))
    max_chars = DEFAULT_HEADLINE_CHARS if chars is None else validate_integer("chars", chars)
    language = detect_language(sentence) if language is None else parse_language_code(language)
    method: Any = HEADLINE_METHODS.load("compress", model)
    line = " ".join(sentence.split())
    if len(line) <= max_chars:
        return line
    return str(method.compressor.shorten_sentence(line, max_chars, language, Style.SENTENCE).text)


class HeadlineGenerator:
    """Validated options and a loaded headline method, reusable for any number of documents.

    Args:
        chars: As for `headline`.
        method: As for `headline`.
        model: As for `headline`.
        extractive: As for `headline`.
        **summary_options: The other options of `headline`, for the `Summarizer` that ranks the sentences.

    Attributes:
        max_chars: The maximum length of a headline.
        method: The name of the headline method.
        loaded_method: The `HeadlineMethod` with that name.

    Raises:
        NutgrafError: As `headline` does for an invalid option.
    """

    def __init__(
        self,
        *,
        chars: int | None = None,
        method: str | None = None,
        model: str | PathLike[str] | None = None,
        extractive: bool | None = None,
        **summary_options: Any,
    ) -> None:
        self.max_chars = DEFAULT_HEADLINE_CHARS if chars is None else validate_integer("chars", chars)
        self._summarizer = Summarizer(**summary_options)
        self.method = HEADLINE_METHODS.resolve_name(method)
        loaded_method: Any = HEADLINE_METHODS.load(self.method, model)
        is_restricted = extractive and is_generator(self.method)
        self.loaded_method = replace(loaded_method, extractive=True) if is_restricted else loaded_method

    def build_article(self, source: Source) -> Article | None:
        """Return `source` as the input of a headline method, or None if `source` has no words.

        Raises:
            OptionError: If `source` is not a text, a `Document` or a list of sentences.
            InputError: If `source` exceeds the size limit.
        """
        text = analyze_text(source, self._summarizer.language)
        source_text = source.text if isinstance(source, Document) else source
        if not len(text):
            return None
        return Article(text, self._summarizer, source_text if isinstance(source_text, str) else text.string)

    def generate_headline(self, source: Source) -> str:
        """Return the headline of `source`, or its best sentence, truncated, if the method generates none.

        Raises:
            OptionError: If `source` is not a text, a `Document` or a list of sentences.
            InputError: If `source` exceeds the size limit.
        """
        article = self.build_article(source)
        if article is None:
            return ""
        return self.loaded_method.generate_headline(article, self.max_chars) or truncate_headline(
            article.best_sentence, self.max_chars, article.text.language
        )
