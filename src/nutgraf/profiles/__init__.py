"""Saved user profiles: interests, mutes and ratings, their storage, and interests read from a bio."""
