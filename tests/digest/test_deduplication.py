"""Grouping of duplicate items."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nutgraf import Document
from nutgraf.digest.deduplication import group_duplicates
from nutgraf.digest.story import Item
from tests.helpers.data import generate_sentences
from tests.helpers.web import BANK, CUP, NEWS, TIDAL

CLAIM_WORDS = {"without", "Neither", "two", "thousand"}


def build_item(source_key, title, text=None, link=None):
    """Build an item of the feed `source_key`. `text` defaults to the sample story with `title`."""
    return Item(
        f"{source_key}{title}",
        title,
        Document(NEWS[title] if text is None else text),
        link,
        source_key=source_key,
    )


@given(st.integers(0, 10**6))
def test_group_duplicates_groups_edited_duplicates_only(seed):
    random_generator = random.Random(seed)
    labelled_items = []
    for title, text in NEWS.items():
        for _ in range(random_generator.choice([1, 2, 3, 12])):
            words = text.split()
            # A duplicate that loses a negation or a number is a different claim.
            editable_indices = [index for index, word in enumerate(words) if word not in CLAIM_WORDS]
            deleted_index, replaced_index = random_generator.sample(editable_indices, 2)
            words[replaced_index] = "".join(random_generator.choices("bcdfghjk", k=6))
            del words[deleted_index]
            labelled_items.append(
                (
                    title,
                    build_item(
                        f"feed {len(labelled_items)}", random_generator.choice([title, ""]), " ".join(words)
                    ),
                )
            )
    random_generator.shuffle(labelled_items)
    groups = group_duplicates([item for _, item in labelled_items])
    assert sorted(
        title for group in groups for title in {labelled_items[index][0] for index in group}
    ) == sorted(NEWS)
    assert len(groups) == len(NEWS)


def test_group_duplicates_groups_teaser_with_article():
    article = " ".join([NEWS[TIDAL], *generate_sentences(30)])
    assert group_duplicates(
        [build_item("a", "Power from the sea", article), build_item("b", TIDAL, NEWS[TIDAL][:120])]
    ) == [[0, 1]]


def test_group_duplicates_uses_link_unless_feed_repeats_it():
    link = "https://a.example/story"
    assert group_duplicates(
        [build_item("a", CUP, link=link), build_item("b", BANK, link=f"{link}/?utm_source=b")]
    ) == [[0, 1]]
    assert len(group_duplicates([build_item("a", CUP, link=link), build_item("a", BANK, link=link)])) == 2


def test_group_duplicates_separates_series_and_shared_footer():
    forecast = (
        "Showers in the west of the county will clear by noon, with a high of {} degrees and light winds."
    )
    assert (
        len(group_duplicates([build_item("a", "Forecast", forecast.format(degrees)) for degrees in (9, 12)]))
        == 2
    )
    footer = " ".join(generate_sentences(4))
    titles = list(NEWS)
    assert len(
        group_duplicates([build_item("ab"[index % 2], title, footer) for index, title in enumerate(titles)])
    ) == len(titles)


def test_group_duplicates_ignores_roundup_and_sponsor_text():
    roundup = build_item(
        "c",
        "Morning links",
        f"What caught our eye over breakfast, with thanks to keen readers: {NEWS[TIDAL]} {NEWS[BANK]}",
    )
    assert (
        len(
            group_duplicates(
                [build_item("a", TIDAL), build_item("b", BANK), build_item("d", CUP, ""), roundup]
            )
        )
        == 4
    )
    sponsor = " ".join(generate_sentences(5))
    bridges = build_item(
        "a", "Why bridges fall down", f"Steel tires, rivets shear and engineers learn. {sponsor}"
    )
    eels = build_item("b", "The secret life of eels", f"Nobody ever saw one spawn in open ocean. {sponsor}")
    assert len(group_duplicates([bridges, eels])) == 2


@pytest.mark.parametrize(
    "ending, other_ending, expected_count",
    [
        ("It cost 2,000 euros.", "It cost two thousand euros.", 1),
        ("It lasted twenty-five days.", "It lasted 25 days.", 1),
        ("Buses do not run.", "Buses don’t run.", 1),
        ("", "This material may not be republished. Copyright 2026.", 1),
        ("It cost 2,000 euros.", "It cost 2 million euros.", 2),
        ("The score was 3-1 overall.", "The score was 1-3 overall.", 2),
        ("It fell to -5 degrees.", "It fell to 5 degrees.", 2),
        ("Ministers approved the plan.", "Ministers did not approve the plan.", 2),
        ("The pitch is safe.", "The pitch is not currently safe.", 2),
        ("Die Strecke ist sicher.", "Die Strecke ist nicht sicher.", 2),
        ("自来水可以饮用。", "自来水不可以饮用。", 2),
    ],
)
def test_group_duplicates_compares_negations_and_numbers(ending, other_ending, expected_count):
    items = [
        build_item(source, CUP, f"{NEWS[CUP]} {sentence}")
        for source, sentence in (("a", ending), ("b", other_ending))
    ]
    assert len(group_duplicates(items)) == expected_count
