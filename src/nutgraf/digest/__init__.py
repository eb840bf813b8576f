"""The news digest: fetch feed items, group duplicates, rank the stories, summarize and store the best."""

from nutgraf.digest.browsing import StoredStory, list_days, list_stories, load_story, mark_stories
from nutgraf.digest.builder import make_digest
from nutgraf.digest.history import mark_shown, rate_story, unrate_story
from nutgraf.digest.story import Digest, MutedStory, Story

__all__ = [
    "Digest",
    "MutedStory",
    "StoredStory",
    "Story",
    "list_days",
    "list_stories",
    "load_story",
    "make_digest",
    "mark_shown",
    "mark_stories",
    "rate_story",
    "unrate_story",
]
