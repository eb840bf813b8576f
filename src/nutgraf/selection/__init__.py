"""Sentence selection. Budgets, redundancy and personalization work the same for every scorer."""
