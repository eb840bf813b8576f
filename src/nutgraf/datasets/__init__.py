"""Streaming readers for data files: tables, published corpora and word embeddings."""

from nutgraf.datasets.columns import Columns, Row
from nutgraf.datasets.corpora import read_rows
from nutgraf.datasets.questions import Question

__all__ = ["Columns", "Question", "Row", "read_rows"]
