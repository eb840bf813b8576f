"""Rendering of summaries and profiles.

`RENDERERS` maps each output format to a function that renders summaries lazily, so that output can stream.
"""

from collections.abc import Callable, Iterable, Iterator

from nutgraf.rendering.html import render_html
from nutgraf.rendering.summary import DocumentSummary, render_json, render_markdown, render_text

RENDERERS: dict[str, Callable[[Iterable[DocumentSummary]], Iterator[str]]] = {
    "text": render_text,
    "json": render_json,
    "markdown": render_markdown,
    "html": render_html,
}

__all__ = ["RENDERERS", "DocumentSummary"]
