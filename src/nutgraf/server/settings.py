"""The server's configuration: its request limits, and the options that are fixed at startup."""

import ipaddress
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from nutgraf.errors import ModelError, OptionError
from nutgraf.methods.encoder.model import load_encoder
from nutgraf.readers.urls import get_host, parse_netloc
from nutgraf.storage.model_directory import CONFIG_FILENAME
from nutgraf.text.token_counter import load_token_counter

# Limits on a request's structure and arrival rate. `nutgraf.limits` has the limit on its body size.
READ_TIMEOUT_SECONDS: float = 30  # for the headers, and for every MIN_BODY_PROGRESS_BYTES of the body
WRITE_TIMEOUT_SECONDS: float = 30  # without progress on a buffered response
MIN_BODY_PROGRESS_BYTES = 15_000
MAX_HEADER_BYTES = 100_000
MAX_JSON_VALUES = 1_000_000
MAX_COLLECTION_ITEMS = 250_000  # in a list or mapping that declares no other limit
MAX_UNKNOWN_KEYS = 20  # reported for one object
MAX_INTERESTS_CHARACTERS = 1_000_000  # in one comma-separated string
MAX_BATCH_INTERESTS_CHARACTERS = 2_000_000  # over all items
MAX_OPTION_CHARACTERS = 5000  # in any other string that the library parses

MAX_IN_PROCESS_BYTES = 40_000  # Up to this body size, a job takes less time than sending it to a worker.


@dataclass(frozen=True)
class ServerSettings:
    """The options of `nutgraf serve`.

    Attributes:
        host: The address or host name to listen on.
        token: The bearer token that requests to /v1 must send, or None for no authentication.
        server_names: Host names that are accepted in the Host header, besides `host` and loopback.
        model_directories: The directory of each model that a request may select by name.
        allowed_hosts: Hosts, as HOST[:PORT], that may be fetched although their address is private.
        encoders: The name or directory of each encoder that a request may select by name.
        tokenizers: The same for the tokenizers.
    """

    host: str = "127.0.0.1"
    token: str | None = None
    server_names: tuple[str, ...] = ()
    model_directories: Mapping[str, Path] = field(default_factory=dict)
    allowed_hosts: tuple[str, ...] = ()
    encoders: Mapping[str, str] = field(default_factory=dict)
    tokenizers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_options(
        cls,
        host: str,
        token: str | None,
        server_names: Iterable[str],
        model_directories: Mapping[str, Path],
        allowed_hosts: Iterable[str],
        encoders: Mapping[str, str],
        tokenizers: Mapping[str, str],
    ) -> ServerSettings:
        """Validate and normalize the command-line options, and load the encoders and tokenizers.

        Args:
            host: The value of --host.
            token: The value of --token, or None.
            server_names: The values of --server-name.
            model_directories: The values of --model, as a mapping from name to directory.
            allowed_hosts: The values of --allow-host.
            encoders: The values of --encoder, as a mapping from name to model.
            tokenizers: The values of --tokenizer, in the same form.

        Returns:
            The settings.

        Raises:
            OptionError: If `token` or a host name is malformed, or other machines could reach the server
                and `token` is None.
            ModelError: If a directory in `model_directories` does not hold a model, or an encoder or a
                tokenizer cannot be loaded.
            MissingExtraError: If the extra for an encoder or a tokenizer is not installed.
        """
        server_names = tuple(get_host(parse_netloc(name)) for name in server_names)
        if token is not None and not re.fullmatch(r"[!-~]+", token):
            raise OptionError(
                "the token must be printable ASCII, without spaces: change --token or NUTGRAF_TOKEN"
            )
        if token is None and (server_names or not is_loopback(host)):
            public_host = server_names[0] if server_names else host
            raise OptionError(
                f"a server that other machines can reach, at {public_host!r}, needs a token: "
                "set NUTGRAF_TOKEN"
            )
        for directory in model_directories.values():
            if not (directory / CONFIG_FILENAME).is_file():
                raise ModelError(f"{directory} is not a model directory: pass one written by nutgraf train")
        allowed_hosts = tuple(map(parse_netloc, allowed_hosts))
        for tokenizer in tokenizers.values():
            load_token_counter(tokenizer)
        for encoder in encoders.values():
            load_encoder(encoder)
        return cls(host, token, server_names, model_directories, allowed_hosts, encoders, tokenizers)


def is_loopback(host: str) -> bool:
    """Return whether `host` is "localhost" or a loopback IP address."""
    address = parse_ip_address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def parse_ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """Return `host`, which may be in brackets, as an IP address, or None if it is not one."""
    try:
        return ipaddress.ip_address(host.removeprefix("[").removesuffix("]"))
    except ValueError:
        return None
