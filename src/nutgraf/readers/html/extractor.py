"""Find the runs of a web page that trafilatura extracts."""

import functools
import re
import warnings
from copy import deepcopy
from types import ModuleType

from lxml import etree
from lxml.html import HtmlElement

from nutgraf.readers.markup import TextRun

_TEXTLESS_TAGS = ("head", "script", "style", "svg", "select", "template", "source")
_INDEX_MARKER_PATTERN = re.compile(r"⟦([0-9]{1,9})⟧")
# lxml parses these characters, but rejects them in an assignment.
_INVALID_XML_CHARACTER_PATTERN = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]")


def extract_run_indices(tree: HtmlElement, runs: list[TextRun]) -> set[int]:
    """Insert an index marker into `tree` for each of `runs`, and return the indices that are extracted."""
    for index, run in enumerate(runs):
        if run.anchor:
            element, attribute_name = run.anchor
            text = _INVALID_XML_CHARACTER_PATTERN.sub(" ", getattr(element, attribute_name))
            setattr(element, attribute_name, f"⟦{index}⟧{_INDEX_MARKER_PATTERN.sub('', text)}")
    page = deepcopy(tree)  # trafilatura removes elements from the tree that it is given.
    etree.strip_elements(page, *_TEXTLESS_TAGS, with_tail=False)
    extracted_text = _import_trafilatura().extract(page, fast=True, include_comments=False) or ""
    indices = map(int, _INDEX_MARKER_PATTERN.findall(extracted_text))
    return {index for index in indices if index < len(runs)}


@functools.cache
def _import_trafilatura() -> ModuleType:
    """Import and return trafilatura, suppressing the SOCKS warning of its unused downloader."""
    with warnings.catch_warnings(action="ignore"):
        import trafilatura
    return trafilatura
