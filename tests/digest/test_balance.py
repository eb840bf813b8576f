"""The shares of a user's interests in a digest, and the stories that mutes hide."""

import json
import random
from collections import Counter
from pathlib import Path

import pytest

from nutgraf import Profile
from nutgraf.digest import make_digest, rate_story
from nutgraf.digest.recognition import read_previous_digest
from nutgraf.digest.rendering import RENDERERS
from tests.helpers.cli import run_cli
from tests.helpers.digests import write_feed

WORDS_BY_INTEREST = {
    "software": "software compiler developers Linux database programmers kernel browser code bug".split(),
    "astronomy": "telescope galaxy astronomers comet nebula orbit supernova planet stars quasar".split(),
    "baseball": "baseball pitcher inning shortstop bullpen homer outfielder dugout catcher Yankees".split(),
}
STORY_COUNTS = {"software": 30, "astronomy": 8, "baseball": 12}
NOTICE = ("notice", "Gates open at noon", "The car park by the north gate opens at noon on Sunday.")


def write_interest_feeds(seed):
    """Write one feed of invented stories for each interest. A story's title starts with its feed's index."""
    generator, paths = random.Random(seed), []
    for feed_index, (interest, words) in enumerate(WORDS_BY_INTEREST.items()):
        template = "The {} and the {} were in the report on the {}, with the {} and the {}."
        entries = [
            (index, f"{feed_index} item {index}", template.format(*generator.sample(words, 5)))
            for index in range(STORY_COUNTS[interest])
        ]
        paths.append(write_feed(f"{feed_index}.xml", *entries))
    return paths


def count_interests(digest, story_count):
    """Return how many of the first `story_count` stories of `digest` come from each interest's feed."""
    return Counter(list(WORDS_BY_INTEREST)[int(story.title[0])] for story in digest.stories[:story_count])


@pytest.mark.parametrize("seed, value", [(0, 1), (1, -1), (2, 1)])
def test_balance_interests_serves_each_interest_after_one_rating(seed, value):
    feeds, profile = write_interest_feeds(seed), Profile(list(WORDS_BY_INTEREST))
    digest = make_digest(feeds, profile=profile, minutes=3)
    assert count_interests(digest, 6) == dict.fromkeys(WORDS_BY_INTEREST, 2)
    rate_story(profile, digest.stories[seed].item.id, value)
    digest = make_digest(feeds, profile=profile, minutes=3)
    assert count_interests(digest, 6).keys() == WORDS_BY_INTEREST.keys()
    assert all(3 <= count <= 5 for count in count_interests(digest, 12).values())


def test_balance_interests_follows_weights_and_many_ratings():
    feeds = write_interest_feeds(0)
    counts = count_interests(make_digest(feeds, profile=Profile("software=4, astronomy, baseball")), 12)
    assert counts == {"software": 8, "astronomy": 2, "baseball": 2}
    profile = Profile(list(WORDS_BY_INTEREST))
    for story in make_digest(feeds[2:], minutes=10).stories:
        rate_story(profile, story.item.id, 1)
    counts = count_interests(make_digest(feeds, profile=profile), 12)
    assert counts["baseball"] >= 6 and len(counts) == 3


def test_format_explanation_names_evidence():
    feeds, profile = write_interest_feeds(0), Profile("astronomy")
    profile.rate("The pitcher struck out ten in the last inning, and the shortstop hit a homer.", 1)
    explanations = {
        story.title[0]: story.why for story in make_digest(feeds, profile=profile, minutes=20).stories
    }
    assert explanations["1"].startswith("matches your interests: astronomy (")
    assert explanations["2"] == "like stories that you rated up (baseball)"
    assert explanations["0"] == "new in your feeds"


def test_make_digest_mutes_by_feed_title_of_any_duplicate():
    feeds = [write_feed("Town", NOTICE), write_feed("Sports", NOTICE)]
    digest = make_digest(feeds, profile=Profile(mute="sports"))
    assert (digest.stories, digest.omitted_count, digest.mute_counts) == ((), 0, {"sports": 1})
    assert str(digest.muted_stories[0].reasons[0]) == 'sports (filed under "Sports")'


@pytest.mark.parametrize("list_muted", [False, True])
@pytest.mark.parametrize("output_format", RENDERERS)
def test_renderers_count_and_list_muted_stories(output_format, list_muted):
    feeds = [
        write_interest_feeds(0)[1],
        write_feed("Sports", NOTICE, ("b", "<b>Tickets", "Buy them at the gate.")),
    ]
    digest = make_digest(feeds, profile=Profile(mute="sports"))
    output = RENDERERS[output_format](digest, list_muted=list_muted)
    assert ('"muted": {"sports": 2}' if output_format == "json" else "Hidden by mutes: sports (2).") in output
    assert (NOTICE[1] in output) == list_muted
    assert output_format in ("text", "json") or "<b>" not in output
    Path("output").write_text(output, "utf-8")
    assert read_previous_digest(Path("output")) == output.encode()


def test_digest_command_lists_muted_stories():
    Profile(mute="sports").save("me")
    digest = json.loads(
        run_cli("digest", write_feed("Sports", NOTICE), "--list-muted", "--format", "json").stdout
    )
    assert [(story["title"], story["reasons"][0]["label"]) for story in digest["muted_stories"]] == [
        (NOTICE[1], "Sports")
    ]
