"""The `nutgraf serve` and `nutgraf mcp` commands."""

from pathlib import Path

import click

from nutgraf.cli.options import allow_host_option, encoder_option, format_examples
from nutgraf.errors import MissingExtraError


@click.command(epilog=format_examples("serve", "serve --port 8080 --model legal=my-model"))
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    metavar="N",
    help="The TCP port. The default is 8000.",
)
@click.option(
    "--host",
    default="127.0.0.1",
    metavar="ADDRESS",
    help="The address to listen on. A non-loopback address needs a token.",
)
@click.option(
    "--token", envvar="NUTGRAF_TOKEN", show_envvar=True, help="The bearer token that the API requires."
)
@click.option(
    "--server-name",
    "server_names",
    multiple=True,
    metavar="NAME",
    help="An additional host name of this server. May be repeated.",
)
@click.option(
    "--model",
    "model_options",
    multiple=True,
    metavar="NAME=DIR",
    help="A model that requests may select by NAME. May be repeated.",
)
@click.option(
    "--encoder",
    "encoder_options",
    multiple=True,
    metavar="[NAME=]MODEL",
    help="An encoder that requests may select by NAME, which defaults to MODEL. May be repeated.",
)
@click.option(
    "--tokenizer",
    "tokenizer_options",
    multiple=True,
    metavar="[NAME=]MODEL",
    help="A tokenizer that requests may select in the same way. May be repeated.",
)
@allow_host_option
def serve(
    port: int,
    host: str,
    token: str | None,
    server_names: tuple[str, ...],
    model_options: tuple[str, ...],
    encoder_options: tuple[str, ...],
    tokenizer_options: tuple[str, ...],
    allowed_hosts: tuple[str, ...],
) -> None:
    """Serve the reading page at /, and the API under /v1."""
    try:
        from nutgraf.server.runtime import run_server
        from nutgraf.server.settings import ServerSettings
    except ModuleNotFoundError as error:
        raise MissingExtraError("serve") from error

    model_directories = dict(map(_parse_model_option, model_options))
    encoders = dict([_parse_named_option("--encoder", value) for value in encoder_options])
    tokenizers = dict([_parse_named_option("--tokenizer", value) for value in tokenizer_options])
    settings = ServerSettings.from_options(
        host, token, server_names, model_directories, allowed_hosts, encoders, tokenizers
    )
    run_server(settings, port)


@click.command(epilog=format_examples("mcp", "mcp --root . --tokenizer o200k_base"))
@click.option(
    "--root",
    "roots",
    multiple=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="A directory whose files the tools may read. May be repeated. By default, they read no file.",
)
@encoder_option
@click.option("--tokenizer", metavar="NAME|PATH", help="The tokenizer for the tools' argument tokens.")
@allow_host_option
def mcp(
    roots: tuple[Path, ...], encoder: str | None, tokenizer: str | None, allowed_hosts: tuple[str, ...]
) -> None:
    """Serve the tools summarize and query to an agent, by MCP on standard input and output."""
    from nutgraf.integrations.documents import DocumentStore
    from nutgraf.integrations.mcp import create_server
    from nutgraf.readers.urls import parse_netloc

    store = DocumentStore(roots, tuple(map(parse_netloc, allowed_hosts)))
    create_server(store, encoder, tokenizer).run()


def _parse_named_option(flag: str, value: str) -> tuple[str, str]:
    """Return the name and the model in the `value` of `flag`, which has the form [NAME=]MODEL."""
    name, separator, model = value.partition("=")
    if not name or (separator and not model):
        raise click.UsageError(f"{flag} takes MODEL or NAME=MODEL, not {value!r}.")
    return name, model or name


def _parse_model_option(value: str) -> tuple[str, Path]:
    """Return the name and the directory in `value`, which has the form NAME=DIR."""
    name, _, directory = value.partition("=")
    if not name or not directory:
        raise click.UsageError(f"--model takes NAME=DIR, not {value!r}.")
    return name, Path(directory).expanduser()
