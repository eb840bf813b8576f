"""The `nutgraf digest` command, and the `nutgraf feeds` commands that manage its subscriptions."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from nutgraf.cli.console import create_progress_display, print_error, print_lines
from nutgraf.cli.options import (
    allow_host_option,
    build_sources_argument,
    complete_profile_name,
    format_examples,
)
from nutgraf.profiles.profile import Profile
from nutgraf.storage.files import lock_output, write_atomically

if TYPE_CHECKING:
    from nutgraf.digest import Digest

_OUTPUT_FORMATS = ("text", "markdown", "html", "atom", "json")
_FORMAT_BY_SUFFIX = {
    ".md": "markdown",
    ".html": "html",
    ".htm": "html",
    ".atom": "atom",
    ".xml": "atom",
    ".json": "json",
}

profile_option = click.option(
    "--profile",
    "profile_name",
    shell_complete=complete_profile_name,
    envvar="NUTGRAF_PROFILE",
    show_envvar=True,
    metavar="NAME",
    help="A saved profile. If only one exists, it is the default.",
)


@click.command(
    epilog=format_examples(
        "digest subscriptions.opml --profile me --minutes 10", "digest --output digest.html"
    )
)
@build_sources_argument()
@profile_option
@click.option("--minutes", type=float, default=5, show_default=True, metavar="N", help="The reading time.")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(_OUTPUT_FORMATS, case_sensitive=False),
    help="The output format. By default, the suffix of --output selects it, or it is text.",
)
@click.option(
    "--output",
    "output_path",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Write to this file instead of standard output.",
)
@click.option("--again", "include_shown", is_flag=True, help="Include stories that have been shown before.")
@click.option("--list-muted", is_flag=True, help="Also list the stories that mutes hid, and why.")
@click.option("--dry-run", is_flag=True, help="Do not mark the stories as shown.")
@allow_host_option
def digest(
    sources: tuple[str, ...],
    profile_name: str | None,
    minutes: float,
    output_format: str | None,
    output_path: Path | None,
    include_shown: bool,
    list_muted: bool,
    dry_run: bool,
    allowed_hosts: tuple[str, ...],
) -> int:
    """Summarize the stories that you have not seen.

    A SOURCE is the path or URL of an RSS, Atom or JSON feed, an OPML file, a directory or a document.
    The default is the subscriptions saved by nutgraf feeds.
    """
    from nutgraf.digest import make_digest, mark_shown
    from nutgraf.digest.recognition import read_previous_digest
    from nutgraf.digest.subscriptions import load_subscribed_sources

    source_locations = sources or [source.location for source in load_subscribed_sources()]
    if not source_locations:
        raise click.UsageError("Pass a feed, or subscribe to some with nutgraf feeds add.")
    output_path = _resolve_output_path(output_path, source_locations)
    # The lock spans the run, so that a concurrent run sees this run's output and shown stories.
    with lock_output(output_path) if output_path else nullcontext():
        if output_path:
            read_previous_digest(output_path)  # Fails before any feed is downloaded.
        with create_progress_display() as progress:
            progress.add_task("Reading the feeds", total=None)
            new_digest = make_digest(
                sources or None,
                profile=find_default_profile(profile_name),
                minutes=minutes,
                allowed_hosts=allowed_hosts,
                repeat_since=0 if include_shown else math.inf,
            )
        for source_error in new_digest.problems:
            print_error(": ".join(source_error))
        if new_digest.has_failed:
            return 1
        suffix = output_path.suffix.lower() if output_path else ""
        output_format = output_format or _FORMAT_BY_SUFFIX.get(suffix, "text")
        _write_digest(new_digest, output_format, output_path, list_muted=list_muted)
        if not dry_run:
            mark_shown(new_digest)
    return 0


@click.group(
    epilog=format_examples("feeds add subscriptions.opml https://example.org/feed.xml", "feeds list")
)
def feeds() -> None:
    """Manage the subscriptions that nutgraf digest reads by default."""


@feeds.command("add")
@build_sources_argument(required=True)
def add_feeds(sources: tuple[str, ...]) -> None:
    """Subscribe to feeds, websites that link to a feed, directories, or all the feeds in an OPML file."""
    from nutgraf.digest.subscriptions import add_subscriptions, resolve_sources

    feed_by_location = {feed.location: feed for source in sources for feed in resolve_sources(source)}
    trusted_feeds = [feed for feed in feed_by_location.values() if feed.is_trusted]
    for feed in feed_by_location.values():
        if not feed.is_trusted:
            print_error(f"{feed.name}: skipped, because it is not an http(s) URL")
    added_count = add_subscriptions(trusted_feeds)
    existing_count = len(trusted_feeds) - added_count
    print(f"Added {added_count}" + (f"; {existing_count} subscribed already" if existing_count > 0 else ""))


@feeds.command("list")
def list_feeds() -> None:
    """Show each subscription's id, URL or path, and title. A failing one has its error and last success."""
    from nutgraf.digest.subscriptions import list_subscriptions

    for feed in list_subscriptions():
        line = f"{feed.id}  {feed.address}  {feed.title}".rstrip()
        if feed.problem:
            line += f"  ({feed.problem})"
        if feed.problem and feed.success_time:
            line += f"  last success {datetime.fromtimestamp(feed.success_time):%Y-%m-%d %H:%M}"
        print_lines(line)


@feeds.command("remove")
@build_sources_argument(required=True)
def remove_feeds(sources: tuple[str, ...]) -> None:
    """Unsubscribe from feeds, by id, URL, path or title."""
    from nutgraf.digest.subscriptions import remove_subscriptions

    remove_subscriptions(sources)


def _resolve_output_path(output_path: Path | None, source_locations: Sequence[str]) -> Path | None:
    """Validate `output_path` and return it as an absolute path, or return None for standard output."""
    if output_path is None or output_path == Path("-"):
        return None
    output_path = output_path.resolve()
    if output_path.exists() and not output_path.is_file():
        raise click.UsageError(f"--output must be a regular file, and {output_path} is not.")
    if any(output_path.is_relative_to(Path(location).resolve()) for location in source_locations):
        raise click.UsageError(
            f"--output must be outside the sources, or the digest would read itself: {output_path} is not."
        )
    return output_path


def find_default_profile(profile_name: str | None) -> str | None:
    """Return `profile_name`, or else the name of the only saved profile. Warn if there are several."""
    if profile_name is not None:
        return profile_name
    names = Profile.list_names()
    if len(names) > 1:
        print_error("there are several profiles, so none of them is used: pass --profile")
    return names[0] if len(names) == 1 else None


def _write_digest(
    new_digest: Digest, output_format: str, output_path: Path | None, *, list_muted: bool
) -> None:
    """Render `new_digest` in `output_format` to `output_path`, or to standard output if that is None."""
    from nutgraf.digest.recognition import read_previous_digest
    from nutgraf.digest.rendering import RENDERERS, render_atom

    if output_path is None:
        print(RENDERERS[output_format](new_digest, list_muted=list_muted), end="", flush=True)
    elif new_digest.stories or not output_path.exists():  # An empty digest never replaces the previous one.
        # The file is read again, because an editor may have saved it during the downloads.
        previous_content = read_previous_digest(output_path)
        if output_format == "atom":
            content = render_atom(new_digest, previous_content, list_muted=list_muted)
        else:
            content = RENDERERS[output_format](new_digest, list_muted=list_muted)
        with write_atomically(output_path) as temporary_path:
            temporary_path.write_text(content, "utf-8", "replace")
