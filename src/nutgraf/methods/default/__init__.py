"""The default method: a small network, heuristics and personalization, which together build one objective."""
