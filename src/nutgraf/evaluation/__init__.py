"""Evaluation of summaries and headlines: ROUGE, the greedy oracle, and comparisons of systems."""
