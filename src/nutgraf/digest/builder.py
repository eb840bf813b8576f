"""Build a digest from a list of sources."""

import contextlib
import math
import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from os import PathLike, fsdecode

from nutgraf.digest import archive, history, ranking
from nutgraf.digest.balance import balance_interests
from nutgraf.digest.deduplication import group_duplicates
from nutgraf.digest.events import group_events
from nutgraf.digest.ranking import Candidate
from nutgraf.digest.reasons import format_explanation
from nutgraf.digest.sources.articles import fetch_articles
from nutgraf.digest.sources.downloader import Downloader
from nutgraf.digest.sources.fetching import FetchResult, fetch_sources
from nutgraf.digest.sources.listing import Source
from nutgraf.digest.story import Digest, DigestStatus, Item, MutedStory, Problem, Story, find_latest_rating
from nutgraf.digest.subscriptions import load_subscribed_sources
from nutgraf.document import Document, merge
from nutgraf.errors import InputError, OptionError
from nutgraf.headlines.pipeline import headline
from nutgraf.personalization.preferences import UserPreferences
from nutgraf.personalization.relevance import Relevance, RelevanceScorer
from nutgraf.profiles.profile import Profile, resolve_profile
from nutgraf.profiles.repository import Rating, get_entry_key
from nutgraf.readers.urls import parse_netloc, redact_url
from nutgraf.summarizer import summarize
from nutgraf.summary import Summary
from nutgraf.utils.validation import validate_number

DEFAULT_MINUTES = 5
MAX_MINUTES = 600
_FIRST_PASS_CHARS = 600  # the prefix from which the relevance of every story is scored
_RERANK_CHARS = 20_000  # the prefix from which the relevance of a shortlisted story is scored
_EXTRA_SHORTLIST_SIZE = 30  # The shortlist has this many stories, plus twice the count that fits.


def make_digest(
    sources: Sequence[str | PathLike[str] | Source] | None = None,
    *,
    profile: Profile | str | None = None,
    minutes: float = DEFAULT_MINUTES,
    allowed_hosts: Collection[str] = (),
    refresh: bool = True,
    repeat_since: float = math.inf,
    only: Collection[str] | None = None,
) -> Digest:
    """Select and summarize the best new stories that fit the reading time.

    Args:
        sources: Paths or URLs of feeds, OPML files, directories and documents. None means the subscriptions.
        profile: The user's profile, or the name of a saved one.
        minutes: The reading time.
        allowed_hosts: Hosts with a private IP address that a link in a feed may reach.
        refresh: If false, nothing is downloaded and each source comes from the cache.
        repeat_since: Stories first shown after this Unix timestamp still count as new.
        only: The ids of the items to select from. None means all items.

    Returns:
        The digest. Its stories do not count as shown until it is passed to `mark_shown`.

    Raises:
        OptionError: If `minutes` is out of range, `sources` or `allowed_hosts` is not a list, or a host
            is invalid.
        InputError: If the source count exceeds the limit. An unreadable source is in `Digest.problems`.
        ProfileError: If `profile` names a profile that cannot be loaded.
        DigestError: If the story store cannot be used.
    """
    minutes = validate_number("minutes", minutes, 0, MAX_MINUTES, exclude_minimum=True)
    for name, value in (("sources", sources), ("allowed_hosts", allowed_hosts)):
        if isinstance(value, str | PathLike):
            raise OptionError(f"{name} must be a list, not the single value {redact_url(fsdecode(value))!r}")
    builder = _DigestBuilder(None if profile is None else resolve_profile(profile), minutes, repeat_since)
    with contextlib.closing(Downloader(list(map(parse_netloc, allowed_hosts)))) as downloader:
        fetch_result = fetch_sources(_convert_sources(sources), downloader if refresh else None)
        items = builder.apply_history(fetch_result)
        if only is not None:
            allowed_ids = set(only)
            items = [item for item in items if item.id in allowed_ids]
        candidates = builder.rank_new_stories(items, _FIRST_PASS_CHARS)
        shortlist = candidates[: 2 * builder.count_fitting_stories(candidates) + _EXTRA_SHORTLIST_SIZE]
        teaser_groups = [candidate.items for candidate in shortlist if candidate.item.is_teaser]
        articles = (
            fetch_articles(teaser_groups, fetch_result.sources, downloader)
            if refresh and teaser_groups
            else {}
        )

    # The full articles may reveal duplicates, or have a different relevance than their teasers.
    full_items = {item_id: article for item_id, article in articles.items() if isinstance(article, Item)}
    items = [full_items.get(item.id, item) for candidate in shortlist for item in candidate.items]
    reranked_candidates = builder.rank_new_stories(items, _RERANK_CHARS, shortlist)
    selected_candidates = reranked_candidates[: builder.count_fitting_stories(reranked_candidates)]
    for candidate in selected_candidates:
        if isinstance(error := articles.get(candidate.item.id), InputError):
            link = redact_url(candidate.item.link or "")
            fetch_result.problems.append(Problem(link, f"only the teaser is summarized: {error}"))
    omitted_count = len(candidates) - len(shortlist) + len(reranked_candidates) - len(selected_candidates)
    return builder.build_digest(selected_candidates, omitted_count, fetch_result)


class _DigestBuilder:
    """Ranks and summarizes stories for one user."""

    def __init__(self, profile: Profile | None, minutes: float, repeat_since: float) -> None:
        self._profile = profile
        self._profile_name = profile.name if profile else None
        self._scorer = RelevanceScorer(UserPreferences(None, None, None, profile, None)) if profile else None
        self._snapshot = profile.get_snapshot() if profile else None
        self._ratings_by_id = {rating.id: rating for rating in profile.ratings} if profile else {}
        entries = profile.get_entries() if profile else []
        self._entry_keys = {(entry.entry_type, get_entry_key(entry.name)) for entry in entries}
        self._muted_stories: list[MutedStory] = []
        self._word_budget = minutes * ranking.WORDS_PER_MINUTE
        self._start_time = time.time()
        self._repeat_since = repeat_since
        self._shown_times = history.load_shown_times(self._profile_name, repeat_since)
        self._recent_items: list[Item] = []

    def apply_history(self, fetch_result: FetchResult) -> list[Item]:
        """Load the recently shown items, and return those of `fetch_result` with new ids for corrections."""
        source_keys = ["", *fetch_result.sources]
        self._recent_items = history.load_recent_items(self._profile_name, self._repeat_since, source_keys)
        return history.identify_corrections(self._profile_name, fetch_result.items)

    def rank_new_stories(
        self, items: Sequence[Item], max_chars: int, shortlist: Sequence[Candidate] = ()
    ) -> list[Candidate]:
        """Group `items` into stories, rank the unseen ones, and record those that are muted.

        Args:
            items: The items to select from.
            max_chars: The length of the prefix from which relevance is scored.
            shortlist: In the second pass, the stories that `items` formed in the first.

        Returns:
            The unmuted stories, in reading order.
        """
        all_items = list({item.id: item for item in (*self._recent_items, *items)}.values())
        # Shown items come first, so that they are grouped with each other and not with a correction.
        all_items.sort(key=lambda item: item.id not in self._shown_times)
        reports = [
            sorted(new_items, key=ranking.get_display_key)
            for item_indices in group_duplicates(all_items)
            if (new_items := self._select_new_items([all_items[index] for index in item_indices]))
        ]
        # Shown items take no part: another newsroom's later report may have new facts.
        known_groups = [[item.id for item in candidate.items] for candidate in shortlist]
        candidates = [
            self._build_candidate(
                [reports[index] for index in indices], max_chars, all_labels=bool(shortlist)
            )
            for indices in group_events([duplicates[0] for duplicates in reports], known_groups)
        ]
        self._muted_stories += [
            MutedStory(candidate.item, candidate.relevance.mute_reasons)
            for candidate in candidates
            if candidate.relevance.muted
        ]
        candidates = ranking.sort_candidates(candidates)
        if self._snapshot:
            candidates = balance_interests(candidates, self._snapshot.interests, len(self._ratings_by_id))
        return ranking.insert_exploration_candidates(candidates)

    def count_fitting_stories(self, candidates: Sequence[Candidate]) -> int:
        """Return how many of the first `candidates` fit the reading time."""
        return ranking.count_fitting_stories(candidates, self._word_budget)

    def build_digest(
        self, candidates: Sequence[Candidate], omitted_count: int, fetch_result: FetchResult
    ) -> Digest:
        """Summarize `candidates` into a digest that reports `omitted_count` and `fetch_result`'s errors."""
        archive.link_migrated_ratings()
        word_limits = ranking.allocate_words(candidates, self._word_budget)
        stories = [
            self._build_story(candidate, max_words)
            for candidate, max_words in zip(candidates, word_limits, strict=True)
        ]
        word_count = sum(
            ranking.count_header_words(story.title) + ranking.count_words(story.summary.text)
            for story in stories
        )
        return Digest(
            tuple(stories),
            self._profile_name,
            self._start_time,
            word_count / ranking.WORDS_PER_MINUTE,
            omitted_count,
            tuple(fetch_result.problems),
            has_failed=bool(fetch_result.problems) and not fetch_result.success_count,
            muted_stories=tuple(self._muted_stories),
            status="ok"
            if stories
            else _get_empty_status(fetch_result, has_muted_stories=bool(self._muted_stories)),
        )

    def _select_new_items(self, duplicates: list[Item]) -> list[Item]:
        """Return the `duplicates` to show: none if one was shown, unless a correction superseded it since."""
        shown_times = self._shown_times
        cutoff_time = max([item.superseded_time or -math.inf for item in duplicates])
        if any(shown_times.get(item.id, -math.inf) > cutoff_time for item in duplicates):
            return []
        return [
            item
            for item in duplicates
            if shown_times.get(item.id, -math.inf) <= (item.superseded_time or -math.inf)
        ]

    def _build_candidate(self, reports: list[list[Item]], max_chars: int, *, all_labels: bool) -> Candidate:
        """Score the story of `reports`, which are lists of duplicates, by its first `max_chars` characters.

        With `all_labels`, the category and the feed title of any item can mute it, not only of the first.
        """
        reports.sort(key=lambda duplicates: ranking.get_display_key(duplicates[0]))
        items = tuple([item for duplicates in reports for item in duplicates])
        relevance = self._score_item(items[0], max_chars)
        if all_labels and self._snapshot and self._snapshot.mutes and not relevance.muted:
            reasons = {
                reason.name: reason
                for item in items[1:]
                for reason in self._score_item(item, _FIRST_PASS_CHARS).mute_reasons
                if reason.label
            }
            relevance = replace(relevance, mute_reasons=tuple(reasons.values()))
        labels = (("categories", "category", items[0].category), ("sections", "section", items[0].feed_title))
        preferred_labels = [
            f'{noun} "{label}"'
            for entry_type, noun, label in labels
            if label and (entry_type, label.casefold()) in self._entry_keys
        ]
        first_items = tuple([duplicates[0] for duplicates in reports])
        importance = ranking.compute_importance(items, self._start_time)
        return Candidate(items, first_items, relevance, importance, tuple(preferred_labels))

    def _score_item(self, item: Item, max_chars: int) -> Relevance:
        """Return the relevance of the title, the labels and the first `max_chars` characters of `item`."""
        labels = {"category": item.category, "section": item.feed_title}
        return self._scorer.score_document(item.get_text(max_chars), labels) if self._scorer else Relevance()

    def _build_story(self, candidate: Candidate, max_words: int) -> Story:
        """Summarize `candidate` in `max_words` words."""
        item = candidate.item
        document = item.document
        if len(candidate.reports) > 1:
            reports = candidate.summarized_reports
            document = merge([replace(report.document, source=report.feed_title) for report in reports])
        state = archive.load_state(self._profile_name, archive.get_identifying_ids(candidate.items))
        return Story(
            candidate.items,
            item.title or headline(item.document),
            summarize_story(document, max_words, self._profile),
            format_explanation(candidate, self._snapshot),
            round(candidate.score, 4),
            self._find_rating(candidate.items, state.rating_ids),
            candidate.reports,
            document,
            candidate.relevance.reasons,
            state.is_read,
            state.is_saved,
        )

    def _find_rating(self, items: Sequence[Item], rating_ids: Sequence[str]) -> Rating | None:
        """Return the latest rating that has one of `rating_ids`, or that is of the first item's text."""
        if not self._ratings_by_id:
            return None
        if rating_ids:  # A story can be rated without being shown, which leaves its duplicates unlinked.
            archive.link_duplicates(self._profile_name, archive.get_identifying_ids(items))
        text_rating_id = archive.hash_rated_text(items[0].get_text())
        return find_latest_rating(self._ratings_by_id, [*rating_ids, text_rating_id])


def _get_empty_status(fetch_result: FetchResult, *, has_muted_stories: bool) -> DigestStatus:
    """Return the reason that a digest of `fetch_result` has no stories."""
    if fetch_result.pending_count:
        return "pending"
    if not fetch_result.success_count:
        return "unreadable" if fetch_result.problems else "no_sources"
    if has_muted_stories:
        return "all_muted"
    return "all_seen" if fetch_result.items else "empty"


def _convert_sources(sources: Sequence[str | PathLike[str] | Source] | None) -> list[Source]:
    """Convert the paths and URLs in `sources` to `Source` objects. For None, load the subscriptions."""
    if sources is None:
        return load_subscribed_sources()
    return [
        source if isinstance(source, Source) else Source.from_user_input(fsdecode(source))
        for source in sources
    ]


def summarize_story(document: Document, max_words: int, profile: Profile | None) -> Summary:
    """Summarize `document` in `max_words` words for `profile`.

    The matches of learned keywords are removed, because they would highlight half of a liked story.
    """
    sentences = []
    for sentence in summarize(document, words=max_words, profile=profile).sentences:
        reasons = tuple([reason for reason in sentence.reasons if reason.origin != "ratings"])
        interests = tuple([reason.interest for reason in reasons])
        sentences.append(replace(sentence, reasons=reasons, matched=interests))
    return Summary(tuple(sentences))
