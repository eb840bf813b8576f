"""Readers that convert a file, a URL or bytes to a `Document`, with one module for each format."""

from nutgraf.readers.formats import FORMATS
from nutgraf.readers.reader import read

__all__ = ["FORMATS", "read"]
