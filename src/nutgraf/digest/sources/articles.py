"""Fetch the full articles that teasers link to."""

import functools
import re
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from nutgraf.digest.sources import cache
from nutgraf.digest.sources.downloader import Downloader
from nutgraf.digest.sources.listing import Source
from nutgraf.digest.story import Item
from nutgraf.document import Document
from nutgraf.errors import InputError
from nutgraf.readers.reader import parse_content

_ARTICLES_TIMEOUT_SECONDS = 90  # No article download starts after this time.
_MAX_ATTEMPTS_PER_STORY = 3
_MIN_SHARED_STEM_FRACTION = 1 / 3  # of a teaser's stems, which its article must contain
_MIN_CONCLUSIVE_STEM_COUNT = 8  # With fewer stems in a teaser, a low overlap does not reject the page.
_COMPARED_PAGE_CHARS = 20_000
_ACCESS_NOTICE_PREFIX_CHARS = 500
_STEM = re.compile(r"[\u3040-\u9fff]{2}|\b[^\W\d]{5}")  # two CJK characters, or a word's first five letters
_ACCESS_NOTICE = re.compile(r"(?i)cookie|consent|subscri|javascript|\b(?:log|sign) ?in\b|captcha|ad.?block")


def fetch_articles(
    teaser_groups: Sequence[Sequence[Item]], sources: Mapping[str, Source], downloader: Downloader
) -> dict[str, Item | InputError]:
    """Download and cache one full article for each story, trying its teasers in order.

    Args:
        teaser_groups: The duplicate teasers of each story.
        sources: The teasers' sources, by key.
        downloader: Downloads the pages.

    Returns:
        For the id of each teaser that was tried, the download error or the item with `is_teaser` false.
        The item retains its teaser text if the page is not the article.

    Raises:
        DigestError: If the story store cannot be used.
    """
    deadline = time.monotonic() + _ARTICLES_TIMEOUT_SECONDS
    download_page = functools.partial(_download_page, downloader, sources, deadline)
    results: dict[str, Item | InputError] = {}
    for attempt_index in range(_MAX_ATTEMPTS_PER_STORY):
        teaser_groups = [group for group in teaser_groups if attempt_index < len(group)]
        teasers = [group[attempt_index] for group in teaser_groups]
        pages = downloader.run_jobs(download_page, teasers, lambda teaser: teaser.link or "")
        titles_by_page_text = defaultdict(set)
        for teaser, page in zip(teasers, pages, strict=True):
            if isinstance(page, Document):
                titles_by_page_text[page.text].add(teaser.title)
        completed_ids = set()
        for teaser, page in zip(teasers, pages, strict=True):
            if isinstance(page, InputError):
                results[teaser.id] = page
            elif _is_article(page, teaser, is_shared_page=len(titles_by_page_text[page.text]) > 1):
                completed_ids.add(teaser.id)
                results[teaser.id] = replace(teaser, document=page, is_teaser=False)
            else:
                results[teaser.id] = replace(teaser, is_teaser=False, is_page_rejected=True)
        teaser_groups = [group for group in teaser_groups if group[attempt_index].id not in completed_ids]
    cache.save_articles([result for result in results.values() if isinstance(result, Item)])
    return results


def _download_page(
    downloader: Downloader, sources: Mapping[str, Source], deadline: float, teaser: Item
) -> Document:
    """Download and parse the page that `teaser` links to, unless the monotonic `deadline` has passed."""
    if time.monotonic() > deadline:
        raise InputError(f"the article downloads exceeded the timeout of {_ARTICLES_TIMEOUT_SECONDS} seconds")
    content = downloader.download_url(teaser.link or "", sources[teaser.source_key].trusted_netlocs).content
    try:
        return parse_content(content)
    except InputError:  # A retry would not help, so the page counts as empty and is not requested again.
        return Document("")


def _is_article(page: Document, teaser: Item, *, is_shared_page: bool) -> bool:
    """Return whether `page` is the article of `teaser`, and not a paywall, a consent form or a home page."""
    if len(page.text) <= len(teaser.document.text):
        return False
    teaser_stems = set(_STEM.findall(teaser.get_text().lower()))
    shared_stems = teaser_stems.intersection(_STEM.findall(page.prose[:_COMPARED_PAGE_CHARS].lower()))
    if teaser_stems and len(shared_stems) >= _MIN_SHARED_STEM_FRACTION * len(teaser_stems):
        return True
    return (
        len(teaser_stems) < _MIN_CONCLUSIVE_STEM_COUNT
        and not is_shared_page  # The links of other stories led to the same text.
        and not _ACCESS_NOTICE.search(page.text[:_ACCESS_NOTICE_PREFIX_CHARS])
    )
