"""Parsing and validation of the interests and queries that users pass."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from nutgraf.errors import OptionError
from nutgraf.kernels.characters import is_unspaced
from nutgraf.text.keywords import build_character_bigrams
from nutgraf.text.language import get_stop_words
from nutgraf.text.tokenizer import tokenize
from nutgraf.utils.strings import has_alphanumeric, replace_surrogates
from nutgraf.utils.validation import validate_number

InterestsLike = str | Iterable[str] | Mapping[str, float]

MAX_INTEREST_COUNT = 1000

_MAX_INTEREST_CHARS = 300
_MAX_QUERY_CHARS = 5000
_MAX_WEIGHT = 1e30  # A larger weight is clipped, so that it fits a 32-bit float.

_ITEM_SEPARATOR = re.compile(r"(?<!\d),|,(?!\d{3})|[;，、；،\n]")  # not the comma of "10,000"
_WEIGHT_SUFFIX = re.compile(r"=\s*(-?(?:\d*\.)?\d+)$")  # as in "chess=2"
_QUOTATION_MARKS = '"“”'

# These words are instructions, and do not describe what to search for.
_REQUEST_WORDS = frozenset(
    """
    according article ask asked describe described detail details discuss discussed discusses discussing
    discussion discussions document explain find give happen happened happens information know mainly mean
    mention mentioned opinion opinions overview perspective please regarding respond responded said say says
    show summarise summarize summary talk talked talking tell text think thinks thought throughout topic want
    """.split()
)
# A question mark, an initial question word or imperative, or seven words before the first comma.
_REQUEST_PATTERN = re.compile(
    r"[?？]|^(?:summari[sz]e|describe|explain|please|tell|what|why|how|who|when|where|which) [^,]"
    r"|^[^,]*(?: [^, ]+){6}",
    re.IGNORECASE,
)


def parse_interests(interests: object, option_name: str = "interests") -> dict[str, float]:
    """Return the weight of each interest, by its name with normalized whitespace.

    An item with weight 0 or without a letter or digit is dropped. Of items that differ only in letter case,
    the first is kept.

    Args:
        interests: A comma-separated string such as "chess=2, jazz", a list, a mapping to weights, or None.
        option_name: The option's name, for error messages.

    Raises:
        OptionError: If `interests`, a name or a weight is invalid, or a limit is exceeded.
    """
    if interests is None:
        return {}
    if isinstance(interests, str):
        split_items = [_WEIGHT_SUFFIX.split(item.strip()) for item in _ITEM_SEPARATOR.split(interests)]
        interests = {name: float(suffix[0]) if suffix else 1 for name, *suffix in split_items}
    if not isinstance(interests, Iterable):
        raise OptionError(
            f"{option_name} must be a string, a list or a mapping to weights, not {interests!r}"
        )
    items = interests.items() if isinstance(interests, Mapping) else ((name, 1) for name in interests)
    items_by_key: dict[str, tuple[str, float]] = {}
    for name, value in items:
        if not isinstance(name, str):
            raise OptionError(f"{option_name} must be words or phrases, not {name!r}")
        if len(name) > _MAX_INTEREST_CHARS:
            raise OptionError(
                f"each item of {option_name} may have up to {_MAX_INTEREST_CHARS} characters, "
                f"not {len(name):,}: pass a longer request as query"
            )
        weight = validate_number(
            f"the weight of {name!r}", int(value) if isinstance(value, bool) else value, 0
        )
        if weight and has_alphanumeric(name):
            name = replace_surrogates(" ".join(name.strip().strip(_QUOTATION_MARKS).split()))
            items_by_key.setdefault(name.casefold(), (name, min(weight, _MAX_WEIGHT)))
        if len(items_by_key) > MAX_INTEREST_COUNT:
            raise OptionError(
                f"{option_name} takes up to {MAX_INTEREST_COUNT:,} words or phrases: "
                f"remove the items from {name!r} on"
            )
    return dict(items_by_key.values())


def validate_query(query: object) -> str:
    """Return `query`, or "" if it is None.

    Raises:
        OptionError: If `query` is not a string or exceeds the length limit.
    """
    if not isinstance(query, str | None):
        raise OptionError(f"query must be a string, not {query!r}")
    if query and len(query) > _MAX_QUERY_CHARS:
        raise OptionError(
            f"query takes up to {_MAX_QUERY_CHARS:,} characters, not {len(query):,}: shorten the query"
        )
    return query or ""


def is_request(string: str) -> bool:
    """Return whether `string` is a question or a request, as opposed to a list of interests."""
    return bool(_REQUEST_PATTERN.search(string.strip()))


def extract_query_terms(query: str, language: str) -> list[str]:
    """Return the distinct words of `query` to search for, given `language`, an ISO 639-1 code.

    Stop words are dropped, except acronyms such as "US". Instructions such as "explain" are dropped if other
    words remain. A script without spaces gives character bigrams.
    """
    tokens = tokenize(query)
    words = tokens.get_texts(query)
    is_unspaced_token = np.array([is_unspaced(word[0]) for word in words], np.bool_)
    if bigrams := build_character_bigrams(tokens, is_unspaced_token[:-1] & is_unspaced_token[1:]):
        words = tokens.get_texts(query, np.flatnonzero(~is_unspaced_token)) + bigrams.get_texts(query)
    stop_words, is_uppercase_query = get_stop_words(language), query.isupper()
    content_words = [
        word
        for word in words
        if word.lower() not in stop_words or (len(word) > 1 and word.isupper() and not is_uppercase_query)
    ]
    terms = [word for word in content_words if word.lower() not in _REQUEST_WORDS] or content_words
    return list({term.casefold(): term for term in terms}.values())
