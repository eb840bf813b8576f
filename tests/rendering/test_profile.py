"""The plain-text view of a profile."""

from nutgraf import Profile
from nutgraf.rendering.profile import format_profile, format_rating
from tests.helpers.web import NEWS


def test_format_profile_reports_empty_profile():
    profile = Profile()
    profile.save("ada")
    assert list(format_profile(profile, None)) == ["Profile ada is empty"]


def test_format_profile_lists_entries_learned_labels_and_latest_ratings():
    profile = Profile({"chess": 2}, mute=["golf"])
    for text in list(NEWS.values())[:4]:
        profile.rate(text, 1, category="Local")
    lines = list(format_profile(profile, 1))
    rows = [line.split() for line in lines]
    assert ["2", "chess", "typed"] in rows
    assert ["golf", "typed"] in rows
    (category_line,) = [line for line in lines if "category local" in line]
    assert category_line.endswith(" and 1 more")
    assert lines[-2:] == ["Ratings (the latest 1 of 4)", f"  {format_rating(profile.ratings[0])}"]
