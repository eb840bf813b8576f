"""The tokenizers of language models, by name, for token budgets."""

import functools
import re
from collections.abc import Callable
from pathlib import Path

from nutgraf.errors import OptionError
from nutgraf.storage.hub import fetch_model_file, map_load_errors, resolve_model_location
from nutgraf.utils.strings import replace_surrogates
from nutgraf.utils.validation import require_extra

_TOKENIZER_FILENAME = "tokenizer.json"
_REPOSITORY_BY_ALIAS = {"gpt2": "openai-community/gpt2"}  # tiktoken has it too, but loads it more slowly.
# tiktoken's regular expressions overflow their stack on a very long run of one class of characters.
_TIKTOKEN_CHUNK = re.compile(r".{1,50000}(?:\Z|(?<=\S)(?= ))|.{1,50000}", re.DOTALL)

type TokenCounter = Callable[[str], int]


def resolve_token_counter(tokens: object, count_tokens: object, tokenizer: object) -> TokenCounter:
    """Return the function that counts the tokens of the option `tokenizer`.

    Args:
        tokens: The token budget, which is required.
        count_tokens: The alternative to `tokenizer`, which must be None.
        tokenizer: A value that `load_token_counter` accepts.

    Raises:
        OptionError: If the options conflict, or one is missing.
        ModelError: If `tokenizer` cannot be loaded.
        MissingExtraError: If the `tokenizer` extra is not installed.
    """
    if tokenizer is None:
        raise OptionError(
            f"tokens={tokens!r} requires a tokenizer, such as o200k_base (or count_tokens, in the library)"
        )
    if count_tokens is not None:
        raise OptionError("tokenizer and count_tokens are alternatives: pass only one")
    if tokens is None:
        raise OptionError(f"tokenizer={tokenizer!r} requires tokens, the maximum number of tokens")
    return load_token_counter(tokenizer)


def load_token_counter(tokenizer: object) -> TokenCounter:
    """Return a function that counts the tokens of a string, without special tokens. It is loaded once.

    Args:
        tokenizer: A tiktoken encoding or OpenAI model, such as "o200k_base"; a repository on Hugging Face;
            or the path of a tokenizer.json file or of its directory. A name is downloaded on first use.

    Raises:
        OptionError: If `tokenizer` is neither a string nor a path.
        ModelError: If `tokenizer` is unknown, or cannot be downloaded or loaded.
        MissingExtraError: If the `tokenizer` extra is not installed.
    """
    return _load_cached(resolve_model_location("tokenizer", tokenizer))


@functools.lru_cache(maxsize=16)
def _load_cached(location: str) -> TokenCounter:
    """Return the counter for `location`, an absolute path or a name."""
    require_extra("tokenizer", "tiktoken", "tokenizers", "huggingface_hub")
    location = _REPOSITORY_BY_ALIAS.get(location, location)
    with map_load_errors("tokenizer", location):
        encoding_name = None if "/" in location else _find_encoding_name(location)
        return _load_tiktoken_counter(encoding_name) if encoding_name else _load_json_counter(location)


def _find_encoding_name(name: str) -> str | None:
    """Return the tiktoken encoding that is called `name` or that the model `name` uses, or None."""
    import tiktoken

    try:
        return name if name in tiktoken.list_encoding_names() else tiktoken.encoding_name_for_model(name)
    except KeyError:
        return None


def _load_tiktoken_counter(encoding_name: str) -> TokenCounter:
    """Return the counter for the tiktoken encoding `encoding_name`."""
    import tiktoken

    encoding = tiktoken.get_encoding(encoding_name)
    return lambda string: sum(
        [len(encoding.encode_ordinary(part)) for part in _TIKTOKEN_CHUNK.findall(string)]
    )


def _load_json_counter(location: str) -> TokenCounter:
    """Return the counter for `location`: a tokenizer.json file, or a directory or repository with one."""
    from tokenizers import Tokenizer

    is_file = Path(location).is_absolute() and Path(location).is_file()
    path = location if is_file else fetch_model_file(location, _TOKENIZER_FILENAME)
    tokenizer = Tokenizer.from_file(str(path))
    # A file may set both, and every string would then have the model's input length.
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return lambda string: len(tokenizer.encode(replace_surrogates(string), add_special_tokens=False))
