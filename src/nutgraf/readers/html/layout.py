"""The regions of a web page: the runs that each element contains, and what its name suggests."""

import functools
import re
from collections.abc import Iterable
from itertools import accumulate
from typing import Literal, NamedTuple

from lxml.html import HtmlElement

from nutgraf.document import BODY_KINDS
from nutgraf.readers.blocks import is_prose
from nutgraf.readers.markup import TextRun

_MIN_PARAGRAPH_CHARS = 80  # A run of this length is prose in any script, with or without punctuation.
MAX_PROSE_LINK_DENSITY = 0.5

type RegionType = Literal["comments", "peripheral", "caption", "summary"]

_REGION_TYPES_BY_WORD: dict[str, RegionType] = {
    **dict.fromkeys("comment comments commentlist disqus respond replies".split(), "comments"),
    **dict.fromkeys("caption captions credit credits figcaption cutline".split(), "caption"),
    **dict.fromkeys("dek standfirst subtitle subhead subheadline excerpt".split(), "summary"),
    **dict.fromkeys(
        """cookie cookies consent gdpr onetrust newsletter newsletters subscribe subscription signup paywall
        breadcrumb breadcrumbs footer sidebar navbar nav navigation menu toolbar pagination pager
        related relatedposts recommended recommendations recirc recirculation trending popular teaser outbrain
        taboola promo promotion cta donate share sharing sharedaddy social ad ads advert advertisement
        advertising sponsor sponsored byline author authors bio meta timestamp dateline tags disclaimer
        disclosure copyright modal popup gallery slideshow carousel video player widget""".split(),
        "peripheral",
    ),
}
# These words describe a widget's shape or position, not its subject.
_GENERIC_WORDS = frozenset(
    """area article articles banner bar block body bottom box button buttons card container content entry
    form global header image info inline inner item items left link links list main media message module
    notice page panel photo post posts right section site slot stories story text title top unit wp
    wrap wrapper""".split()
)
_NAME_WORD_PATTERN = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")
# Classes that describe the content, such as "has-comments", "content-with-sidebar" and "category-social".
_MODIFIER_PATTERN = re.compile(r"(?<![A-Za-z])(?:has|with|no|is|non|category|tag)(?:[_-]|(?=[A-Z]))\S+")
_CONTENT_NAME_PATTERN = re.compile(
    r"(?i)(?:^|\s)(?:article|entry|post|story)[_-]{0,2}(?:body|content|text)(?:$|\s)"
)


class Region(NamedTuple):
    """An element whose tag or name suggests that it is not the article's body.

    Attributes:
        element: The element.
        indices: The indices of its runs.
        type: The type that its tag or name suggests.
        is_certain: Whether the name is unambiguous: "social-links" is, and "social-impact" is not.
    """

    element: HtmlElement
    indices: range
    type: RegionType
    is_certain: bool


class PrefixSums:
    """Sums of `values`, one for each run, over any range of runs."""

    def __init__(self, values: Iterable[float]) -> None:
        self._prefix_sums = list(accumulate(values, initial=0.0))
        self.total = self._prefix_sums[-1]

    def get_sum(self, indices: range) -> float:
        """Return the sum of the values at `indices`."""
        return self._prefix_sums[indices.stop] - self._prefix_sums[indices.start]


def measure_prose(run: TextRun) -> float:
    """Return the number of characters of `run` outside links if it is prose, and otherwise 0."""
    text = run.block.text
    if run.block.kind not in BODY_KINDS or run.link_density > MAX_PROSE_LINK_DENSITY:
        return 0
    return len(text) * (1 - run.link_density) if len(text) >= _MIN_PARAGRAPH_CHARS or is_prose(text) else 0


def find_run_ranges(runs: list[TextRun]) -> dict[HtmlElement, range]:
    """Return the indices of the `runs` in each element that has any."""
    first_indices = _find_first_indices(enumerate(runs))
    last_indices = _find_first_indices(reversed(list(enumerate(runs))))
    return {element: range(index, last_indices[element] + 1) for element, index in first_indices.items()}


def find_regions(ranges: dict[HtmlElement, range], runs: list[TextRun]) -> list[Region]:
    """Return the regions among the elements of `ranges`, which index `runs`."""
    regions = []
    for element, indices in ranges.items():
        tag = element.tag
        if tag in ("html", "body", "main") or element.get("itemprop") == "articleBody":
            continue
        identifier = element.get("id", "")
        first_block = runs[indices.start].block
        if (
            tag == "section"
            and identifier != "comments"
            and next(element.iter("a", "img", "li", "form"), None) is None
        ):
            identifier = ""  # The ID of plain text names its subject.
        # A documentation generator derives the ID of a section from its heading.
        if identifier and first_block.is_heading and element.find(".//form") is None:
            heading_words = first_block.text.lower().split()
            id_words = map(str.lower, _NAME_WORD_PATTERN.findall(identifier))
            is_comment_list = (
                identifier == "comments"
                and "comment" in element.get("class", "comment")
                and (element.getparent().tag != "section")
            )
            if not is_comment_list and any(word in heading_words for word in id_words):
                identifier = ""
        classification = _classify_name(element.get("class", "")) or _classify_name(identifier)
        if classification is None and (tag in ("aside", "footer") or element.get("role") == "complementary"):
            classification = "peripheral", True
        if classification is not None and first_block.kind not in ("footnote", "reference", "code"):
            regions.append(Region(element, indices, *classification))
    return regions


def _find_first_indices(indexed_runs: Iterable[tuple[int, TextRun]]) -> dict[HtmlElement, int]:
    """Return, for each element, the index of the first of `indexed_runs` that it contains."""
    indices = {}
    for index, run in indexed_runs:
        element = run.container
        while element is not None and element not in indices:
            indices[element] = index
            element = element.getparent()
    return indices


@functools.lru_cache(4096)
def _classify_name(names: str) -> tuple[RegionType, bool] | None:
    """Return the region type that the space-separated `names` suggest, and whether it is certain."""
    if _CONTENT_NAME_PATTERN.search(names):
        return None
    result = None
    for name in _MODIFIER_PATTERN.sub("", names).split():
        words = [word.lower() for word in _NAME_WORD_PATTERN.findall(name)]
        if types := [_REGION_TYPES_BY_WORD[word] for word in words if word in _REGION_TYPES_BY_WORD]:
            if all(word in _REGION_TYPES_BY_WORD or word in _GENERIC_WORDS for word in words):
                return types[0], True
            result = result or (types[0], False)
    return result
