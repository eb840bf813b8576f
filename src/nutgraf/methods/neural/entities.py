"""Named entity recognition with a BERT tagger, for the personalization of the `brnn-entities` method."""

import functools
from os import PathLike, fspath
from typing import Any

from nutgraf.errors import ModelError
from nutgraf.profiles.repository import validate_bio
from nutgraf.utils.validation import require_extra

DEFAULT_TAGGER = "dslim/bert-base-NER"
_WINDOW_OVERLAP_TOKENS = 32  # For a text that exceeds the tagger's maximum input length.


def named_entities(bio: str, tagger: str | PathLike[str] = DEFAULT_TAGGER) -> list[str]:
    """Return the distinct names of people, locations, organizations and other entities in a bio.

    Args:
        bio: The user's description of themselves.
        tagger: A directory with a token classifier, or the name of one on Hugging Face, which is downloaded
            on first use.

    Raises:
        OptionError: If `bio` is not a string, or is longer than `MAX_BIO_CHARS`.
        ModelError: If `tagger` cannot be loaded.
        MissingExtraError: If the `ner` extra is not installed.
    """
    bio = validate_bio(bio)
    pipeline = _load_pipeline(fspath(tagger))
    entities = pipeline(bio) if bio.strip() else []
    names = [" ".join(bio[entity["start"] : entity["end"]].split()) for entity in entities]
    # A repeated name keeps the letter case of its first occurrence and the position of its last.
    return list({name.casefold(): name for name in reversed(names)}.values())[::-1]


@functools.lru_cache(maxsize=2)
def _load_pipeline(tagger: str) -> Any:
    """Return the token classification pipeline for the directory or model name `tagger`."""
    require_extra("ner", "transformers", "torch")
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return transformers.pipeline(
            "token-classification",
            tagger,
            aggregation_strategy="first",
            stride=_WINDOW_OVERLAP_TOKENS,
            device="cpu",
            trust_remote_code=False,
            model_kwargs={"use_safetensors": True},
        )
    except (OSError, ValueError) as error:
        raise ModelError(
            f"the tagger {tagger} cannot be loaded: pass a directory with a token classifier in safetensors "
            "format, or connect to the internet to download one by name"
        ) from error
