"""The order and the length of a digest."""

import pytest

from nutgraf import Profile
from nutgraf.digest import make_digest
from tests.helpers.data import generate_sentences
from tests.helpers.digests import get_titles, write_file
from tests.helpers.web import BANK, FLOODS, build_rss_feed, create_entry


def test_rank_candidates_promotes_major_story_outside_profile():
    football_entries = [
        create_entry(f"Football match {index}", " ".join(generate_sentences(5, index))) for index in range(30)
    ]
    feeds = [
        write_file("a.xml", build_rss_feed("A", *football_entries, FLOODS)),
        write_file("b.xml", build_rss_feed("B", BANK, FLOODS)),
    ]
    digest = make_digest(feeds, profile=Profile("football"), minutes=2)
    assert [title for title in get_titles(digest) if "Football" not in title] == [FLOODS]
    assert digest.stories[2].why == "outside your interests, but carried by 2 feeds"


@pytest.mark.parametrize("minutes", [0.5, 1, 5, 20])
def test_allocate_words_fills_reading_time_without_exceeding_it(minutes):
    entries = [
        create_entry(f"Story {index}", " ".join(generate_sentences(1 + index % 20, index)))
        for index in range(150)
    ]
    digest = make_digest([write_file("a.xml", build_rss_feed("A", *entries))], minutes=minutes)
    word_count = sum(len(f"{story.title} {story.why} {story.summary}".split()) for story in digest.stories)
    assert 0.5 * 200 * minutes < word_count <= 200 * minutes
    assert len(digest.stories) + digest.omitted_count == 150
