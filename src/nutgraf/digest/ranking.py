"""Select the stories of a digest: score them, order them and divide the word budget among them."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from nutgraf.digest.story import SECONDS_PER_DAY, Item
from nutgraf.personalization.relevance import Relevance

_FEED_COUNT_WEIGHT = 0.06  # per doubling of the count of feeds that carry a story
_AGE_PENALTY = 0.03  # per doubling of the age in days
_POSITION_PENALTY = 0.01  # per doubling of the position in the feed
_SAME_FEED_PENALTY = 0.02  # per doubling of the count of higher-ranked stories from the same feed
MIN_SIGNIFICANT_RATING_SCORE = 0.08
_EXPLORATION_INTERVAL = 8  # One in this many ranks is reserved for a story outside the user's interests.
_FIRST_EXPLORATION_INDEX = 2
_MAX_MERGED_REPORTS = 4

WORDS_PER_MINUTE = 200
DEFAULT_SUMMARY_WORDS = 60
_MIN_SUMMARY_WORDS = 12
_MAX_SUMMARY_WORDS = 160
_MAX_COUNTED_CHARS = 20 * _MAX_SUMMARY_WORDS  # A longer body fills any summary.
_BYLINE_WORDS = 16  # the estimated length of the feed titles and the explanation
_GENERATED_TITLE_WORDS = 12
_CJK_CHARACTER = re.compile("[\u3040-\u9fff]")


@dataclass(frozen=True, slots=True)
class Candidate:
    """A scored story that has not been summarized.

    Attributes:
        items: The first report's duplicates, then those of each other report.
        reports: The first duplicate of each report.
        relevance: The relevance of the first item to the user.
        importance: The part of the score that does not depend on the user.
        preferred_labels: Its labels that the user listed, such as 'category "Science"'.
    """

    items: tuple[Item, ...]
    reports: tuple[Item, ...]
    relevance: Relevance
    importance: float
    preferred_labels: tuple[str, ...]

    @property
    def item(self) -> Item:
        """The item to display."""
        return self.items[0]

    @property
    def summarized_reports(self) -> tuple[Item, ...]:
        """The reports from which the summary is selected."""
        return self.reports[:_MAX_MERGED_REPORTS]

    @property
    def score(self) -> float:
        """The sum of the relevance score and the importance."""
        return self.relevance.score + self.importance

    @property
    def feed_count(self) -> int:
        """The count of feeds that carry the story."""
        return len({item.source_key for item in self.items})

    @property
    def is_exploration_candidate(self) -> bool:
        """Whether several feeds carry the story, and neither interests nor ratings apply to it."""
        return (
            not self.relevance.reasons
            and not self.preferred_labels
            and abs(self.relevance.rating_score) < MIN_SIGNIFICANT_RATING_SCORE
            and self.feed_count > 1
        )


def get_display_key(item: Item) -> tuple[bool, int]:
    """Return the sort key that puts full articles before teasers, and then longer items first."""
    return item.is_teaser, -len(item.document.text)


def compute_importance(items: Sequence[Item], current_time: float) -> float:
    """Return the part of a story's score that comes from the feeds of `items`, and their age."""
    latest_time = max(item.published or current_time for item in items)
    age_days = max(current_time - latest_time, 0) / SECONDS_PER_DAY
    return (
        _FEED_COUNT_WEIGHT * math.log2(len({item.source_key for item in items}))
        - _AGE_PENALTY * math.log2(1 + age_days)
        - _POSITION_PENALTY * math.log2(1 + min(item.position for item in items))
    )


def insert_exploration_candidates(sorted_candidates: Sequence[Candidate]) -> list[Candidate]:
    """Return `sorted_candidates`, with an exploration candidate moved up at regular intervals."""
    exploration_candidates = [
        candidate for candidate in sorted_candidates if candidate.is_exploration_candidate
    ]
    exploration_queue = iter(sorted(exploration_candidates, key=lambda candidate: -candidate.importance))
    ranked_by_id: dict[int, Candidate] = {}  # an ordered set, by object identity
    for candidate in sorted_candidates:
        if len(ranked_by_id) % _EXPLORATION_INTERVAL == _FIRST_EXPLORATION_INDEX:
            promoted = next(
                (queued for queued in exploration_queue if id(queued) not in ranked_by_id), candidate
            )
            ranked_by_id[id(promoted)] = promoted
        ranked_by_id.setdefault(id(candidate), candidate)
    return list(ranked_by_id.values())


def count_fitting_stories(candidates: Iterable[Candidate], word_budget: float) -> int:
    """Return how many of the first `candidates` fit `word_budget` at the default summary length.

    The first one always fits.
    """
    story_count = 0
    for candidate in candidates:
        summary_words = min(_count_body_words(candidate), DEFAULT_SUMMARY_WORDS)
        word_budget -= count_header_words(candidate.item.title) + summary_words
        # An excess of up to half a summary is recovered by shortening all the summaries.
        if word_budget < -summary_words / 2 and story_count:
            break
        story_count += 1
    return story_count


def allocate_words(candidates: Sequence[Candidate], word_budget: float) -> list[int]:
    """Divide `word_budget` among `candidates`, and return the word limit of each summary.

    The unused budget of a short story is redistributed to the longer ones.
    """
    word_counts = list(map(_count_body_words, candidates))
    remaining_budget = word_budget - sum(count_header_words(candidate.item.title) for candidate in candidates)
    word_limits = [0] * len(candidates)
    for allocated_count, index in enumerate(sorted(range(len(candidates)), key=word_counts.__getitem__)):
        mean_budget = remaining_budget / (len(candidates) - allocated_count)
        word_limits[index] = max(int(min(mean_budget, _MAX_SUMMARY_WORDS)), _MIN_SUMMARY_WORDS)
        remaining_budget -= min(word_limits[index], word_counts[index])
    return word_limits


def count_words(text: str) -> int:
    """Return the word count of `text`. A CJK character is one word, as in a summary's budget."""
    return len(_CJK_CHARACTER.sub(" x ", text).split())


def count_header_words(title: str) -> int:
    """Return the estimated word count of the byline and `title` above a summary."""
    return _BYLINE_WORDS + (count_words(title) or _GENERATED_TITLE_WORDS)


def _count_body_words(candidate: Candidate) -> int:
    """Return the word count of the first `_MAX_COUNTED_CHARS` characters of each body in `candidate`."""
    return sum(
        [count_words(item.document.text[:_MAX_COUNTED_CHARS]) for item in candidate.summarized_reports]
    )


def sort_candidates(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Sort the unmuted `candidates` by descending score, minus a penalty for repeating a feed."""
    counts_by_feed: Counter[str] = Counter()
    scored_candidates = []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        if not candidate.relevance.muted:
            counts_by_feed[candidate.item.source_key] += 1
            penalty = _SAME_FEED_PENALTY * math.log2(counts_by_feed[candidate.item.source_key])
            scored_candidates.append((candidate.score - penalty, candidate))
    return [candidate for _, candidate in sorted(scored_candidates, key=lambda pair: -pair[0])]
