"""Shown stories are not repeated, unless their negations or numbers were corrected."""

import pytest

from nutgraf import Profile
from nutgraf.digest import make_digest, mark_shown, rate_story
from nutgraf.storage.stories import open_story_store
from tests.helpers.cli import run_cli
from tests.helpers.digests import get_titles, show_digest, write_feed, write_file
from tests.helpers.web import BANK, CUP, FLOODS, NEWS, TIDAL, build_atom_feed, build_rss_feed, create_entry

TITLE = "Tap water is safe to drink"
TEXT = (
    "Tap water is safe to drink in the eastern district, the council said on Monday. Engineers tested "
    "samples from 12 reservoirs after the storm damaged a pumping station. Bottled water will remain "
    "available at the library while repairs continue along the river."
)
CORRECTIONS = {
    "title negation": ("Correction: tap water is not safe to drink", TEXT),
    "title contraction": ("Tap water isn’t safe to drink", TEXT),
    "text negation": (TITLE, TEXT.replace("is safe", "is not safe")),
    "text no longer": (TITLE, TEXT.replace("will remain", "will no longer remain")),
    "text prefix": (TITLE, TEXT.replace("is safe", "is unsafe")),
    "text digits": (TITLE, TEXT.replace("12", "21")),
    "text number word": (TITLE, TEXT.replace("12", "only three")),
}


def get_contents(stories):
    """Return the sorted (title, text) pairs of `stories`."""
    return sorted((story.title, story.item.document.text) for story in stories)


def test_digest_groups_duplicates_and_omits_late_duplicate():
    duplicate = create_entry("Railway shut by floods", NEWS[FLOODS].replace("forty", "some 40"))
    digest = make_digest(
        [
            write_file("a.xml", build_rss_feed("A", FLOODS)),
            write_file("b.xml", build_atom_feed("B", CUP, duplicate)),
        ]
    )
    assert [sorted(story.feeds) for story in digest.stories] == [["A", "B"], ["B"]]
    mark_shown(digest)
    assert get_titles(make_digest([write_file("c.xml", build_rss_feed("C", duplicate, BANK))])) == [BANK]


def test_mark_shown_is_per_profile_and_persists_after_entry_removal():
    Profile().save("ada")
    feed = write_file("a.xml", build_rss_feed("A", TIDAL))
    mark_shown(digest := make_digest([feed], profile="ada"))
    assert get_titles(make_digest([feed], profile="ADA")) == [] and get_titles(make_digest([feed])) == [TIDAL]
    assert get_titles(make_digest([write_file(feed, build_rss_feed("A", CUP))], profile="ada")) == [CUP]
    assert TIDAL in run_cli("profile", "rate", "ada", "up", digest.stories[0].item.id).stdout


def test_profile_delete_removes_history():
    for _ in range(2):
        Profile().save("me")
        assert TIDAL in run_cli("digest", write_file("a.xml", build_rss_feed("A", TIDAL))).stdout
        run_cli("profile", "delete", "me", "--yes")


def test_digest_without_guids_omits_typo_fix_and_shows_new_text():
    versions = [("Forecats", NEWS[FLOODS]), ("Forecast", NEWS[FLOODS]), ("Forecast", NEWS[CUP])]
    story_counts = []
    for title, text in versions:
        feed = write_file(
            "a.xml", build_rss_feed("A", create_entry(title, text, "https://a.invalid/today.mp3"))
        )
        story_counts.append(len(show_digest(feed)))
    assert story_counts == [1, 0, 1]


@pytest.mark.parametrize("correction", CORRECTIONS.values(), ids=CORRECTIONS)
@pytest.mark.parametrize(
    "original_guid, path, guid",
    [("1", "a.xml", "1"), ("1", "a.xml", "2"), ("", "a.xml", ""), ("1", "b.xml", "1")],
)
def test_digest_shows_correction_once(correction, original_guid, path, guid):
    duplicate_feed = write_feed("copy.xml", ("1", TITLE, TEXT))
    assert len(show_digest(write_feed("a.xml", (original_guid, TITLE, TEXT)), duplicate_feed)) == 1
    write_feed(path, (guid, *correction))
    assert get_contents(show_digest(path, duplicate_feed)) == [correction]
    assert show_digest(path, duplicate_feed) == ()


@pytest.mark.parametrize("correction", CORRECTIONS.values(), ids=CORRECTIONS)
def test_digest_separates_claim_from_correction(correction):
    feeds = [
        write_feed("a.xml", ("1", TITLE, TEXT)),
        write_feed("teaser.xml", ("1", "", TEXT[:80])),
        write_feed("b.xml", ("1", *correction)),
    ]
    assert get_contents(show_digest(*feeds)) == sorted([(TITLE, TEXT), correction])


@pytest.mark.parametrize("path", ["a.xml", "b.xml"])
@pytest.mark.parametrize(
    "old_text, new_text", [("12", "twelve"), ("Engineers", "Technicians"), ("Monday.", "Monday!")]
)
def test_digest_omits_rewording(path, old_text, new_text):
    show_digest(write_feed("a.xml", ("1", TITLE, TEXT)))
    assert show_digest(write_feed(path, ("1", TITLE, TEXT.replace(old_text, new_text)))) == ()


def test_digest_shows_every_reversal():
    versions = [(TITLE, TEXT), CORRECTIONS["text negation"]] * 2
    for version in versions:
        assert get_contents(show_digest(write_feed("a.xml", ("1", *version)))) == [version]
        assert show_digest("a.xml") == ()


def test_digest_shows_appended_correction_instead_of_duplicate():
    feeds = [write_feed(path, ("1", TITLE, TEXT)) for path in ("a.xml", "b.xml")]
    show_digest(*feeds)
    corrected = (TITLE, f"{TEXT} It is not suitable for infants.")
    write_feed("a.xml", ("1", *corrected))
    (story,) = show_digest(*feeds)
    assert get_contents([story]) == [corrected]
    repeated = make_digest(
        feeds, repeat_since=story.item.superseded_time + 1e-6, only=[story.item.id], refresh=False
    )
    assert get_contents(repeated.stories) == [corrected]


def test_digest_fetches_article_again_for_corrected_teaser(site):
    for text in (TEXT, CORRECTIONS["text negation"][1]):
        link = site.add_page("/water", f"<html><p>{text}</p></html>")
        feed = site.add_page(
            "/feed",
            build_rss_feed("A", create_entry(TITLE, text[: text.index(".")], link)).replace(
                "</item>", "<guid>1</guid></item>"
            ),
        )
        assert get_contents(show_digest(feed)) == [(TITLE, text)]
        assert show_digest(feed) == ()
    assert site.request_log.count(("/water", 200)) == 2


def test_rate_story_distinguishes_claim_from_correction():
    Profile().save("ada")
    profile = Profile.load("ada")
    (claim,) = show_digest(write_feed("a.xml", ("1", TITLE, TEXT)), profile=profile)
    feed = write_feed("a.xml", ("1", *CORRECTIONS["title negation"]))
    (correction,) = make_digest([feed], profile=profile).stories
    assert rate_story(profile, claim.item.id, 1).excerpt.startswith(TITLE)
    assert rate_story(profile, correction.item.id, 1).excerpt.startswith("Correction")


@pytest.mark.parametrize("is_corrected", [False, True])
def test_digest_compares_rows_without_revision(is_corrected):
    entries = [("1", TITLE, TEXT), ("2", FLOODS, NEWS[FLOODS])]
    show_digest(write_feed("a.xml", *entries))
    with open_story_store().begin_write() as database:
        database.execute("DELETE FROM shown WHERE instr(id, ':')")
        database.execute("UPDATE items SET id = substr(id, 1, 8)")
    correction = CORRECTIONS["text digits"]
    if not is_corrected:
        assert show_digest("a.xml") == ()
    write_feed("a.xml", ("1", *correction), entries[1])
    assert get_contents(show_digest("a.xml")) == [correction]


def test_digest_keeps_stable_ids_for_shared_guid():
    ids_by_title, shown_titles = {}, []
    for titles in ([TIDAL], [CUP, TIDAL], [BANK, TIDAL, CUP], [CUP], [FLOODS]):
        feed = write_feed("a.xml", *[("same", title, NEWS[title]) for title in titles])
        stories = make_digest([feed], repeat_since=0).stories
        assert sorted(story.title for story in stories) == sorted(titles)
        assert all(ids_by_title.setdefault(story.title, story.item.id) == story.item.id for story in stories)
        shown_titles += [story.title for story in show_digest(feed)]
    assert shown_titles == [TIDAL, CUP, BANK, FLOODS]


@pytest.mark.parametrize("guid", ["1", ""])
@pytest.mark.parametrize("text", [TEXT, "Tests found 12 faults."], ids=["long", "short"])
@pytest.mark.parametrize(
    "title_suffix, text_suffix",
    [("", " Points: {0} # Comments: {0}"), ("", "\n\n{0} hours ago | {0} views"), (" ({0} comments)", "")],
)
def test_digest_ignores_live_counters_but_shows_correction(guid, text, title_suffix, text_suffix):
    story_counts = []
    for count, body in enumerate([text] * 3 + [text.replace("12", "21")] * 2, 2):
        feed_entry = (guid, TITLE + title_suffix.format(count), body + text_suffix.format(count))
        story_counts.append(len(show_digest(write_feed("a.xml", feed_entry))))
    assert story_counts == [1, 0, 0, 1, 0]


def test_digest_ignores_live_counters_in_entries_with_shared_guid():
    story_counts = []
    for count in range(3):
        entries = [("same", title, f"{count} likes") for title in (TIDAL, CUP)]
        story_counts.append(len(show_digest(write_feed("a.xml", *entries))))
    assert story_counts == [2, 0, 0]


def test_digest_ignores_live_counters_in_replaced_teaser(site):
    link = site.add_page("/water", f"<html><p>{TEXT}</p></html>")
    story_counts = [
        len(
            show_digest(
                site.add_page("/feed", build_rss_feed("A", create_entry(TITLE, f"{count} comments", link)))
            )
        )
        for count in range(3)
    ]
    assert story_counts == [1, 0, 0]
    assert site.request_log.count(("/water", 200)) == 1
