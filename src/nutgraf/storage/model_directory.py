"""The model directory format: `config.json` and `weights.safetensors`. Loading them executes no code."""

import json
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from nutgraf.errors import ModelError
from nutgraf.storage.files import write_atomically

FORMAT_VERSION = 2  # Version 1 differs only in the default model's scoring weights, which it migrates.
CONFIG_FILENAME = "config.json"
WEIGHTS_FILENAME = "weights.safetensors"
_LENGTH_PREFIX_BYTES = 8  # A safetensors file starts with the length of its JSON header.

Weights = Mapping[str, NDArray[Any]]


def write_model(directory: Path, method: str, config: Mapping[str, object], weights: Weights) -> None:
    """Write a model so that `read_model` returns the previous model or the new one, even after a crash.

    Two files cannot be replaced atomically. The weights file is replaced first and holds a copy of the
    configuration, which `read_model` uses while `config.json` is still the previous model's.

    Args:
        directory: The model directory, which is created if it is missing.
        method: The name of the method that can load the model.
        config: The method's settings, as JSON values.
        weights: The arrays, by name.

    Raises:
        OSError: If `directory` cannot be written.
    """
    directory.mkdir(parents=True, exist_ok=True)
    checksum = _compute_checksum(weights)
    stored_config = {"format_version": FORMAT_VERSION, "method": method, **config, "checksum": checksum}
    with (
        write_atomically(directory / CONFIG_FILENAME) as config_path,
        write_atomically(directory / WEIGHTS_FILENAME) as weights_path,
    ):
        config_path.write_text(json.dumps(stored_config, indent=2) + "\n", "utf-8")
        weights_path.write_bytes(safetensors.numpy.save(dict(weights), {"config": json.dumps(stored_config)}))


def read_model(directory: Path, method: str) -> tuple[dict[str, Any], Weights]:
    """Read a model and verify its checksum.

    Args:
        directory: A directory written by `write_model`.
        method: The name of the method that the model must belong to.

    Returns:
        The configuration, and the arrays by name.

    Raises:
        ModelError: If a file is missing or corrupt, or the model has another method or format version.
    """
    try:
        config = json.loads((directory / CONFIG_FILENAME).read_bytes())
        _check_format_version(config, directory)
        content = (directory / WEIGHTS_FILENAME).read_bytes()
        weights = safetensors.numpy.load(content)
        checksum = _compute_checksum(weights)
        if checksum != config["checksum"]:
            config = _read_embedded_config(content)
            if checksum != config.get("checksum"):
                raise build_corrupt_model_error(directory, f"{WEIGHTS_FILENAME} does not match its checksum")
            _check_format_version(config, directory)
        if config["method"] != method:
            raise ModelError(
                f"the model in {directory} is for the method {config['method']}, not {method}: "
                f"use the method {config['method']}"
            )
    except OSError as error:
        raise ModelError(
            f"{directory} is not a model directory ({Path(error.filename).name}: {error.strerror}): "
            "pass a directory written by nutgraf train"
        ) from error
    except safetensors.SafetensorError as error:
        raise build_corrupt_model_error(directory, f"{WEIGHTS_FILENAME} cannot be read") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise build_corrupt_model_error(directory, f"{CONFIG_FILENAME} cannot be read") from error
    return config, weights


def pack_strings(strings: Iterable[str]) -> NDArray[np.uint8]:
    """Encode `strings`, which must contain no newline, as a byte array: safetensors stores only arrays."""
    return np.frombuffer("\n".join(strings).encode(errors="surrogatepass"), np.uint8)


def unpack_strings(array: NDArray[Any]) -> list[str]:
    """Return the strings that `pack_strings` encoded as `array`."""
    return array.tobytes().decode(errors="surrogatepass").split("\n") if len(array) else []


def build_corrupt_model_error(
    directory: Path, cause: str = f"{CONFIG_FILENAME} does not describe its weights"
) -> ModelError:
    """Return the error for a corrupt model in `directory`. `cause` describes the defect."""
    return ModelError(f"the model in {directory} is damaged ({cause}): restore it or train it again")


def _check_format_version(config: Mapping[str, Any], directory: Path) -> None:
    """Raise `ModelError` unless this release reads the `format_version` in `config`."""
    if config["format_version"] not in range(1, FORMAT_VERSION + 1):
        raise ModelError(
            f"the model in {directory} has format version {config['format_version']}, "
            f"and this nutgraf reads up to version {FORMAT_VERSION}: upgrade nutgraf"
        )


def _read_embedded_config(content: bytes) -> dict[str, Any]:
    """Return the configuration in the header of the safetensors file `content`, or {} if it has none."""
    header_length = int.from_bytes(content[:_LENGTH_PREFIX_BYTES], "little")
    header = json.loads(content[_LENGTH_PREFIX_BYTES : _LENGTH_PREFIX_BYTES + header_length])
    return dict(json.loads((header.get("__metadata__") or {}).get("config", "{}")))


def _compute_checksum(weights: Weights) -> int:
    """Return the CRC-32 of the bytes of `weights`, in the order of their names."""
    checksum = 0
    for name in sorted(weights):
        checksum = zlib.crc32(np.ascontiguousarray(weights[name]).data, checksum)
    return checksum
