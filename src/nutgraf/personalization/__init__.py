"""Matching of a user's interests, query, mutes and profile against documents."""
