"""Headline generation: a title-length line for an article or a sentence."""
