"""The `nutgraf stories` commands, which browse and search the stories of earlier digests."""

from datetime import date, timedelta
from typing import Any

import click

from nutgraf.cli.console import print_error, print_lines
from nutgraf.cli.digest import find_default_profile, profile_option
from nutgraf.cli.options import allow_host_option, build_format_option, combine_options, format_examples

_DAYS_AGO_BY_NAME = {"today": 0, "yesterday": 1}
_STATE_BY_MARK = {
    "read": ("read", True),
    "unread": ("read", False),
    "saved": ("saved", True),
    "unsaved": ("saved", False),
}

_format_option = build_format_option("text", "json")


def _parse_day(_context: click.Context, _parameter: click.Parameter, value: str | None) -> date | None:
    """Convert the `value` of --day to a date."""
    if value is None:
        return None
    if value.lower() in _DAYS_AGO_BY_NAME:
        return date.today() - timedelta(_DAYS_AGO_BY_NAME[value.lower()])
    try:
        return date.fromisoformat(value)
    except ValueError:
        raise click.BadParameter(f"{value!r} is not today, yesterday or a date such as 2027-03-14.") from None


_filter_options = combine_options(
    profile_option,
    click.option(
        "--state",
        type=click.Choice(("all", "unread", "read", "saved", "rated"), case_sensitive=False),
        default="all",
        show_default=True,
        help="Only the stories in this state.",
    ),
    click.option(
        "--day",
        callback=_parse_day,
        metavar="DAY",
        help="Only the stories first shown today, yesterday or on YYYY-MM-DD.",
    ),
    click.option(
        "--limit",
        type=click.IntRange(min=1),
        default=20,
        show_default=True,
        metavar="N",
        help="The maximum number of stories.",
    ),
    _format_option,
)


@click.group(
    epilog=format_examples("stories search tidal turbines", "stories list --state unread --day yesterday")
)
def stories() -> None:
    """Browse, search and save the stories of earlier digests."""


@stories.command("list")
@_filter_options
def list_stories(**options: Any) -> None:
    """List the stored stories with their summaries, newest first."""
    _print_stories("", **options)


@stories.command("search")
@click.argument("words", nargs=-1, required=True)
@_filter_options
def search_stories(words: tuple[str, ...], **options: Any) -> None:
    """List the stored stories that have all WORDS, newest first.

    Letter case and accents are ignored. A word also matches as a prefix, and '"a quoted phrase"' exactly.
    """
    _print_stories(" ".join(words), **options)


@stories.command("days")
@profile_option
@_format_option
def list_days(profile_name: str | None, output_format: str) -> None:
    """Count the stored stories of each day."""
    from nutgraf.digest import browsing
    from nutgraf.digest.stored_rendering import serialize_days

    days = browsing.list_days(profile=find_default_profile(profile_name))
    if output_format == "json":
        _print_json(serialize_days(days))
    elif days:
        print_lines(*[f"{day}  {count:>4,} shown  {unread:>4,} unread" for day, count, unread, _ in days])
    else:
        print("No stories.")


@stories.command("show")
@click.argument("story_id", metavar="ID")
@profile_option
@_format_option
@allow_host_option
def show_story(
    story_id: str, profile_name: str | None, output_format: str, allowed_hosts: tuple[str, ...]
) -> None:
    """Print a story in full, with its key sentences between ** markers, and mark it as read.

    If only the feed's teaser is stored, the article is fetched first.
    """
    from nutgraf.digest import browsing
    from nutgraf.digest.completion import complete_story
    from nutgraf.digest.stored_rendering import render_full_story, serialize_full_story

    profile_name = find_default_profile(profile_name)
    story, problem = complete_story(story_id, profile_name, allowed_hosts)
    if problem:
        print_error(f"only the teaser is shown: {problem}")
    if output_format == "json":
        _print_json(serialize_full_story(story))
    else:
        print(render_full_story(story), end="", flush=True)
    browsing.mark_stories([story_id], profile=profile_name, read=True)


@stories.command("mark")
@click.argument("mark", type=click.Choice(tuple(_STATE_BY_MARK), case_sensitive=False))
@click.argument("story_ids", metavar="ID...", nargs=-1, required=True)
@profile_option
def mark_stories(mark: str, story_ids: tuple[str, ...], profile_name: str | None) -> None:
    """Mark stories as read, unread, saved or unsaved. A saved story does not expire."""
    from nutgraf.digest import browsing

    state_name, value = _STATE_BY_MARK[mark]
    browsing.mark_stories(story_ids, profile=find_default_profile(profile_name), **{state_name: value})


def _print_stories(query: str, *, profile_name: str | None, output_format: str, **filters: Any) -> None:
    """Print the stories that match `query` and `filters`, and say on standard error if there are more."""
    from nutgraf.digest import browsing
    from nutgraf.digest.stored_rendering import render_story_list, serialize_page

    page = browsing.list_stories(query, profile=find_default_profile(profile_name), **filters)
    if output_format == "json":
        _print_json(serialize_page(page))
        return
    print(render_story_list(page.stories) if page.stories else "No stories.\n", end="", flush=True)
    if page.next_cursor is not None:
        print_error(f"these are the newest {len(page.stories):,}: raise --limit for more")


def _print_json(payload: dict[str, object]) -> None:
    """Print `payload` as one line of JSON."""
    from nutgraf.rendering.summary import dump_json_line

    print(dump_json_line(payload), end="", flush=True)
