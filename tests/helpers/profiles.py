"""A sample profile with ratings."""

from nutgraf import Profile
from tests.helpers.stories import FINANCE_TEXTS, SPORTS_TEXTS


def build_sports_fan_profile(clock=None):
    """Return an unsaved profile that likes three sports texts and dislikes three finance texts."""
    profile = Profile(clock=clock)
    for liked_text, disliked_text in zip(SPORTS_TEXTS, FINANCE_TEXTS, strict=True):
        profile.rate(liked_text, +1)
        profile.rate(disliked_text, -1)
    return profile
