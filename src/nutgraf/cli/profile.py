"""The `nutgraf profile` commands."""

import re
import sys
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import click

from nutgraf import limits
from nutgraf.cli.console import DocumentLoader, print_error, print_lines
from nutgraf.cli.options import (
    build_list_option,
    build_sources_argument,
    combine_options,
    complete_profile_name,
    format_examples,
    interest_options,
)
from nutgraf.document import Document
from nutgraf.errors import InputError, OptionError
from nutgraf.profiles.interests import parse_interests
from nutgraf.profiles.profile import Profile
from nutgraf.profiles.serialization import parse_profile_json
from nutgraf.rendering.profile import format_profile, format_rating
from nutgraf.storage.files import lock_output, write_atomically
from nutgraf.utils.strings import decode_text, replace_surrogates

_MAX_LISTED_RATINGS = 10
_STORY_ID_PATTERN = re.compile(r"\[?[A-Za-z2-7]{8}\]?")
_RATING_VALUES = {"up": 1, "down": -1, "+1": 1, "-1": -1}

_name_argument = click.argument("name", shell_complete=complete_profile_name)
_replace_option = click.option("--replace", is_flag=True, help="Overwrite a profile with the same name.")
_entry_options = combine_options(
    interest_options,
    build_list_option("--sections", "Preferred sections, such as a newspaper's."),
    build_list_option("--categories", "Preferred categories."),
    click.option(
        "--bio", metavar="TEXT", help="The bio. Its likes and dislikes replace those of the previous bio."
    ),
    click.option(
        "--liked",
        "liked_sources",
        multiple=True,
        metavar="SOURCE",
        help="Extract interests from a file, directory or URL.",
    ),
)


@click.group(
    epilog=format_examples(
        'profile create me --bio "Nurse in Leeds. Marathon nut."',
        "profile rate me up article.txt",
        "profile edit me --interests jazz --remove Leeds",
    )
)
def profile() -> None:
    """Manage a user's interests, mutes and ratings."""


@profile.command("create")
@_name_argument
@_entry_options
@_replace_option
def create_profile(name: str, replace: bool, liked_sources: Sequence[str], **entry_options: Any) -> None:
    """Create a profile."""
    new_profile = Profile()
    _add_entries(new_profile, _load_documents(liked_sources), **entry_options)
    new_profile.save(name, replace=replace)
    _print_profile(new_profile)


@profile.command("show")
@_name_argument
@click.option("--all", "list_all_ratings", is_flag=True, help="List every rating.")
def show_profile(name: str, list_all_ratings: bool) -> None:
    """Show a profile's entries, its learned keywords and the ratings that they come from."""
    _print_profile(Profile.load(name), None if list_all_ratings else _MAX_LISTED_RATINGS)


@profile.command("list")
def list_profiles() -> None:
    """List the names of the saved profiles."""
    for name in Profile.list_names():
        print(name)


@profile.command("edit")
@_name_argument
@_entry_options
@build_list_option(
    "--remove", "Anything that profile show lists: an interest, a mute, a learned keyword or a rating id."
)
def edit_profile(name: str, remove: str | None, liked_sources: Sequence[str], **entry_options: Any) -> None:
    """Add or remove entries of a profile, change their weights, or replace its bio."""
    if not (remove or liked_sources or any(entry_options.values()) or entry_options["bio"] == ""):
        raise click.UsageError("Specify what to change, for example with --interests, --mute or --remove.")
    saved_profile = Profile.load(name)
    liked_documents = _load_documents(liked_sources)
    with saved_profile.begin_transaction():
        _remove_entries(saved_profile, replace_surrogates(remove or "").splitlines())
        _add_entries(saved_profile, liked_documents, **entry_options)
    _print_profile(saved_profile)


@profile.command("rename")
@_name_argument
@click.argument("new_name")
def rename_profile(name: str, new_name: str) -> None:
    """Rename a profile. Its ratings, reading history and saved stories follow it."""
    Profile.load(name).rename(new_name)


@profile.command("rate", context_settings={"ignore_unknown_options": True})  # -1 is a rating, not an option.
@_name_argument
@click.argument("rating", type=click.Choice(_RATING_VALUES, case_sensitive=False), metavar="up|down")
@build_sources_argument()
@click.option("--text", "texts", multiple=True, metavar="TEXT", help="A sentence or a passage to rate.")
@click.option("--category", metavar="NAME", help="The text's category.")
@click.option("--section", metavar="NAME", help="The text's section.")
@click.option("--when", metavar="DATE", help="The date on which it was read, such as 2026-03-14.")
def add_ratings(
    name: str, rating: str, sources: tuple[str, ...], texts: tuple[str, ...], **metadata: Any
) -> int:
    """Rate digest stories, documents or sentences.

    A SOURCE is a story id, a file, a directory, a URL, or - for standard input. Rating a text again replaces
    its rating. To undo a rating, pass its id to profile edit --remove.
    """
    if not sources and not texts:
        raise click.UsageError(
            "Pass a story id, a file, a directory, a URL, - for standard input, or --text."
        )
    if unknown_options := [source for source in sources if source.startswith("--")]:
        raise click.NoSuchOption(unknown_options[0], ctx=click.get_current_context())
    saved_profile = Profile.load(name)
    value = _RATING_VALUES[rating]
    story_ids = list(filter(_is_story_id, sources))
    loader = DocumentLoader([source for source in sources if source not in story_ids])
    for story_id in story_ids:
        from nutgraf.digest import rate_story

        print_lines(format_rating(rate_story(saved_profile, story_id.strip("[]"), value, **metadata)))
    for document in chain[str | Document](texts, loader):
        print_lines(format_rating(saved_profile.rate(document, value, **metadata)))
    return int(loader.has_errors)


@profile.command("export")
@_name_argument
@click.argument(
    "path", metavar="[FILE]", required=False, type=click.Path(path_type=Path, readable=False, allow_dash=True)
)
def export_profile(name: str, path: Path | None) -> None:
    """Write a profile as JSON, to a new FILE or to standard output."""
    json_text = Profile.load(name).to_json()
    if path is None or path == Path("-"):
        print(json_text, end="")
        return
    with lock_output(path):
        if path.exists(follow_symlinks=False):
            raise InputError(f"{path} exists already: choose another path")
        with write_atomically(path, mode=0o600) as temporary_path:
            temporary_path.write_text(json_text, "utf-8")


@profile.command("import")
@click.argument("path", metavar="FILE", type=click.Path(readable=False, allow_dash=True))
@click.option("--name", metavar="NAME", help="The profile's name. The default is the name in FILE.")
@_replace_option
def import_profile(path: str, name: str | None, replace: bool) -> None:
    """Save a profile from a JSON file written by profile export."""
    stream: BinaryIO
    with click.open_file(path, "rb") as stream:  # type: ignore[assignment]
        data = stream.read(limits.MAX_MARKUP_BYTES + 1)
    try:
        limits.check_byte_count(len(data), limits.MAX_MARKUP_BYTES)
        json_text = decode_text(data)
        name = name or parse_profile_json(json_text)[0]
        new_profile = Profile.from_json(json_text)
    except (InputError, OptionError) as error:
        raise InputError(f"{path}: {error}") from error
    if not name:
        raise click.UsageError(f"{path} contains no profile name: pass --name.")
    new_profile.save(name, replace=replace)
    _print_profile(new_profile)


@profile.command("delete")
@_name_argument
@click.option("--yes", "is_confirmed", is_flag=True, help="Do not ask for confirmation.")
def delete_profile(name: str, is_confirmed: bool) -> None:
    """Delete a profile, its ratings and its reading history."""
    saved_profile = Profile.load(name)
    if not is_confirmed and sys.stdin.isatty():
        prompt = f"Delete {saved_profile.name} and its {saved_profile.count_ratings():,} ratings?"
        click.confirm(prompt, abort=True, err=True)
    saved_profile.delete()


def _is_story_id(source: str) -> bool:
    """Return whether `source` has the form of a story id and is not an existing path."""
    return bool(_STORY_ID_PATTERN.fullmatch(source)) and not Path(source).exists()


def _load_documents(sources: Sequence[str]) -> list[Document]:
    """Return the documents at `sources`, or exit with code 1 if any cannot be read."""
    loader = DocumentLoader(sources)
    documents = list(loader)
    if loader.has_errors:
        raise click.exceptions.Exit(1)
    return documents


def _add_entries(
    user_profile: Profile, liked_documents: list[Document], bio: str | None, **entry_lists: str | None
) -> None:
    """Add `entry_lists` and the interests in `liked_documents` to `user_profile`, and set its `bio`."""
    user_profile.add(**entry_lists)
    if bio is not None:
        from nutgraf.profiles.bio import parse_bio

        user_profile.bio = bio
        if bio.strip() and not any(parse_bio(bio)):
            print_error("the bio names no interests")
    if liked_documents:
        user_profile.add_documents(liked_documents)


def _remove_entries(user_profile: Profile, values: list[str]) -> None:
    """Remove the entries named by the --remove `values`, or raise `InputError` if one does not exist."""
    # An entry may contain commas, so a value is parsed as a list only if no entry equals it.
    unmatched_values = [value for value in values if not user_profile.remove(value)]
    for entry in parse_interests("\n".join(unmatched_values), "remove"):
        if not user_profile.remove(entry):
            raise InputError(
                f"the profile has no {entry!r}, so nothing was changed: see nutgraf profile show"
            )


def _print_profile(user_profile: Profile, max_ratings: int | None = _MAX_LISTED_RATINGS) -> None:
    """Print `user_profile` with at most `max_ratings` ratings, or with all of them if that is None."""
    print_lines(*format_profile(user_profile, max_ratings))
