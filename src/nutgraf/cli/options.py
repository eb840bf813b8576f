"""The options and arguments that several commands share, with their validation and shell completion."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import click
from click.shell_completion import CompletionItem

from nutgraf.cli.console import print_error
from nutgraf.errors import NutgrafError
from nutgraf.readers import FORMATS
from nutgraf.rendering import RENDERERS
from nutgraf.utils.strings import validate_encoding

if TYPE_CHECKING:
    from nutgraf.profiles.profile import Profile

type Decorator = Callable[[Any], Any]


def format_examples(*commands: str) -> str:
    """Return a help epilog that lists `commands`, which are command lines without the leading "nutgraf"."""
    return "\b\nExamples:\n" + "\n".join([f"  nutgraf {command}" for command in commands])


def combine_options(*options: Decorator) -> Decorator:
    """Return one decorator that adds `options` to a command, in that order in the help text."""

    def add_options(command: Any) -> Any:
        """Return `command` with all the options added."""
        for option in reversed(options):
            command = option(command)
        return command

    return add_options


def build_sources_argument(*, required: bool = False) -> Decorator:
    """Return the variadic argument `sources`, which needs at least one value if `required` is true."""
    metavar = "SOURCE..." if required else "[SOURCE]..."
    return click.argument(
        "sources", nargs=-1, required=required, metavar=metavar, shell_complete=_complete_file
    )


def build_format_option(*formats: str) -> Decorator:
    """Return the option --format, which sets `output_format` to one of `formats`, by default the first."""
    choice = click.Choice(formats, case_sensitive=False)
    return click.option(
        "--format", "output_format", type=choice, default=formats[0], help="The output format."
    )


def build_list_option(flag: str, help_text: str) -> Decorator:
    """Return the repeatable option `flag` with `help_text`. Its value is one line per occurrence, or None."""
    return click.option(
        flag,
        multiple=True,
        metavar="LIST",
        help=help_text,
        callback=lambda _context, _parameter, values: "\n".join(values) or None,
    )


def validate_output_options(output_format: str, with_document: bool) -> None:
    """Raise `click.UsageError` if `with_document` is true and `output_format` is not "json"."""
    if with_document and output_format != "json":
        raise click.UsageError(f"--with-document requires --format json, not {output_format}.")


def apply_bio_options(options: dict[str, Any]) -> dict[str, Any]:
    """Convert the options `bio` and `tagger`, which the library does not accept, into an unsaved profile.

    Args:
        options: A command's options, including those of `preference_options`.

    Returns:
        A copy of `options` without `bio` and `tagger`. If there is a bio, `profile` is a new `Profile` or a
        copy of the saved one, with the bio's interests added.

    Raises:
        click.UsageError: If there is a `tagger` but no `bio`.
        OptionError: If the bio or the profile name is invalid.
        ProfileError: If there is a bio and the saved profile cannot be loaded.
        NutgrafError: If `tagger` or its optional dependencies cannot be loaded.
    """
    options = dict(options)
    bio, tagger = options.pop("bio"), options.pop("tagger")
    if bio is None and tagger is not None:
        raise click.UsageError("--tagger requires --bio.")
    if bio is None:
        return options
    from nutgraf.profiles.profile import Profile

    profile = Profile() if options["profile"] is None else Profile.load(options["profile"]).copy()
    if tagger is None:
        add_bio(profile, bio)
    else:
        from nutgraf.methods.neural.entities import named_entities

        profile.add(named_entities(bio, tagger))
    return {**options, "profile": profile}


def add_bio(profile: Profile, bio: str) -> None:
    """Add the interests and mutes in `bio` to `profile`, and print a warning if there are none.

    Raises:
        OptionError: If `bio` is too long.
    """
    if not profile.add_bio(bio):
        print_error("the bio names no interests")


def complete_profile_name(_context: click.Context, _parameter: click.Parameter, prefix: str) -> list[str]:
    """Return the saved profile names that start with `prefix`, or [] if the store cannot be read."""
    from nutgraf.profiles.profile import Profile

    try:
        return _filter_by_prefix(Profile.list_names(), prefix)
    except NutgrafError:
        return []


def complete_method_name(context: click.Context, _parameter: click.Parameter, prefix: str) -> list[str]:
    """Return the method names that start with `prefix` and that the command in `context` accepts."""
    from nutgraf.headlines.pipeline import HEADLINE_METHODS
    from nutgraf.methods import METHODS

    names_by_command = {"summarize": [*METHODS], "batch": [*METHODS], "headline": [*HEADLINE_METHODS]}
    names = names_by_command.get(context.command.name or "", [*METHODS, *HEADLINE_METHODS])
    return _filter_by_prefix(names, prefix)


def _complete_file(_context: click.Context, _parameter: click.Parameter, prefix: str) -> list[CompletionItem]:
    """Tell the shell to complete `prefix` as a file path."""
    return [CompletionItem(prefix, "file")]


def _complete_directory(
    _context: click.Context, _parameter: click.Parameter, prefix: str
) -> list[CompletionItem]:
    """Tell the shell to complete `prefix` as a directory path."""
    return [CompletionItem(prefix, "dir")]


def _filter_by_prefix(names: Iterable[str], prefix: str) -> list[str]:
    """Return the `names` that start with `prefix`, ignoring case."""
    return [name for name in names if name.casefold().startswith(prefix.casefold())]


allow_host_option = click.option(
    "--allow-host",
    "allowed_hosts",
    multiple=True,
    envvar="NUTGRAF_ALLOW_HOSTS",
    show_envvar=True,
    metavar="HOST[:PORT]",
    help="Allow requests to this host even if its IP address is private. May be repeated.",
)
budget_options = combine_options(
    click.option("--sentences", type=int, metavar="N", help="The number of sentences."),
    click.option("--words", type=int, metavar="N", help="The maximum number of words."),
    click.option("--chars", type=int, metavar="N", help="The maximum number of characters."),
    click.option("--ratio", type=float, metavar="FRACTION", help="The fraction of the sentences, up to 1."),
)
column_options = combine_options(
    click.option("--text-column", metavar="NAME", help="The column with the documents. Detected by default."),
    click.option(
        "--reference-column",
        metavar="NAME",
        help="The column with the reference summaries. Detected by default.",
    ),
)
focus_option = click.option(
    "--focus", type=float, metavar="WEIGHT", help="From 0 (the general summary) to 1 (interests above all)."
)
interest_options = combine_options(
    build_list_option("--interests", "Words and phrases, separated by commas. Set a weight as in chess=2."),
    build_list_option("--mute", "Words and phrases to avoid."),
)
preference_options = combine_options(
    interest_options,
    click.option("--query", metavar="TEXT", help="A question or a request."),
    click.option(
        "--profile",
        metavar="NAME",
        shell_complete=complete_profile_name,
        help="A saved profile; see nutgraf profile.",
    ),
    click.option(
        "--bio", metavar="TEXT", help="Extract interests and mutes from a bio, without saving them."
    ),
    click.option(
        "--tagger",
        metavar="NAME|DIR",
        help="Extract only the bio's named entities, with a model such as dslim/bert-base-NER.",
    ),
    focus_option,
)
encoding_option = click.option(
    "--encoding",
    metavar="LABEL",
    callback=lambda context, parameter, label: validate_encoding(label),
    help="The encoding of the input, such as windows-1252. Detected by default.",
)
input_format_option = click.option(
    "--input-format", type=click.Choice(FORMATS, case_sensitive=False), help="Detected by default."
)
language_option = click.option(
    "--language", metavar="CODE", help="An ISO 639-1 code, such as de. Detected by default."
)
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**31), default=0, metavar="N", help="The random seed."
)
model_option = click.option(
    "--model",
    metavar="DIR",
    shell_complete=_complete_directory,
    help="A model directory written by nutgraf train.",
)
method_options = combine_options(
    click.option(
        "--method", metavar="NAME", shell_complete=complete_method_name, help="See nutgraf methods."
    ),
    model_option,
)
token_options = combine_options(
    click.option("--tokens", type=int, metavar="N", help="The maximum number of tokens. Needs --tokenizer."),
    click.option(
        "--tokenizer",
        metavar="NAME|PATH",
        help="A tiktoken encoding such as o200k_base, a Hugging Face model, or a tokenizer.json.",
    ),
)
encoder_option = click.option(
    "--encoder",
    metavar="NAME|DIR",
    help="Rescore the sentences with this sentence-transformers cross-encoder or embedding model.",
)
summary_options = combine_options(
    budget_options,
    token_options,
    preference_options,
    method_options,
    encoder_option,
    language_option,
    input_format_option,
    encoding_option,
    build_format_option(*RENDERERS),
    click.option("--explain", is_flag=True, help="Show why each sentence was selected."),
    click.option(
        "--with-document", is_flag=True, help="In JSON, include the text that the offsets refer to."
    ),
)
