"""Hypothesis strategies for documents."""

from hypothesis import strategies as st

_BOUNDARY_FRAGMENTS = st.sampled_from(
    [". ", "\n", "\r\n", "\n\n", "- ", '"', "Mr. ", "The ", "。", "1. ", "word ", "…", "?"]
)
# Arbitrary Unicode, interleaved with the fragments that trigger the sentence splitter's rules.
TEXTS = st.lists(st.text(st.characters(), max_size=12) | _BOUNDARY_FRAGMENTS, max_size=60).map("".join)
