"""Replace the teaser of a stored or muted story with its article, when the user opens it."""

import contextlib
import itertools
from collections.abc import Collection
from dataclasses import replace

from nutgraf.digest import archive
from nutgraf.digest.browsing import StoredStory, load_story
from nutgraf.digest.builder import summarize_story
from nutgraf.digest.ranking import DEFAULT_SUMMARY_WORDS
from nutgraf.digest.sources.articles import fetch_articles
from nutgraf.digest.sources.downloader import Downloader
from nutgraf.digest.sources.fetching import fetch_sources
from nutgraf.digest.sources.listing import Source
from nutgraf.digest.story import Item
from nutgraf.digest.subscriptions import load_subscribed_sources
from nutgraf.document import Document, merge
from nutgraf.errors import InputError
from nutgraf.profiles.profile import Profile, resolve_profile
from nutgraf.readers.urls import parse_netloc

_REJECTED_PAGE_MESSAGE = "the linked page has no fuller text of this story: it may be behind a paywall"


def complete_story(
    story_id: str, profile: Profile | str | None, allowed_hosts: Collection[str] = ()
) -> tuple[StoredStory, str | None]:
    """Load a story, after replacing its text with the linked article if it is a teaser.

    Args:
        story_id: The id, as in `load_story`.
        profile: The user's profile, or the name of a saved one.
        allowed_hosts: Hosts with a private IP address that the link may reach.

    Returns:
        The story, with its state and rating unchanged, and the reason that it is still a teaser, or None.

    Raises:
        UnknownStoryError: If no story has `story_id`.
        DigestError: If the story store cannot be used.
    """
    profile = None if profile is None else resolve_profile(profile)
    story = load_story(story_id, profile=profile)
    if not story.is_teaser:
        return story, None
    spans = itertools.pairwise((*story.part_starts, len(story.document.text)))
    documents = [Document(story.document.text[start:end].strip()) for start, end in spans]
    try:
        document = _load_article(story, documents[0], allowed_hosts)
    except InputError as error:
        return story, str(error)
    if len(documents) > 1:
        parts = zip([document, *documents[1:]], story.reports, strict=False)
        document = merge([replace(part, source=report.feed) for part, report in parts])
    summary = summarize_story(document, DEFAULT_SUMMARY_WORDS, profile)
    archive.replace_teaser(profile.name if profile else None, story.id, document, summary)
    part_starts = tuple(archive.get_part_starts(document))
    return replace(story, document=document, summary=summary, part_starts=part_starts, is_teaser=False), None


def _load_article(story: StoredStory, teaser: Document, allowed_hosts: Collection[str]) -> Document:
    """Return the article of the `teaser` of `story` from the cache or its link, or raise `InputError`."""
    # Only an item of a current subscription has its feed's trust.
    cached = fetch_sources(load_subscribed_sources(), None)
    item = next(
        (item for item in cached.items if story.id in (item.id, item.revision)),
        Item(story.id, story.title, teaser, story.link, is_teaser=True),
    )
    if item.is_teaser:
        with contextlib.closing(Downloader(list(map(parse_netloc, allowed_hosts)))) as downloader:
            result = fetch_articles([[item]], {"": Source(""), **cached.sources}, downloader)[item.id]
        if isinstance(result, InputError):
            raise result
        item = result
    if item.is_page_rejected:
        raise InputError(_REJECTED_PAGE_MESSAGE)
    return item.document
