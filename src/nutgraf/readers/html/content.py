"""Select the runs of a web page that are its main content.

trafilatura locates the article. The page's structure then determines which runs to keep, because trafilatura
drops parts of an article for a word in a class name, and it keeps some of what surrounds the article.
"""

import re
from typing import NamedTuple

from lxml.html import HtmlElement

from nutgraf.blocks import BlockKind
from nutgraf.document import BODY_KINDS
from nutgraf.readers.blocks import has_terminator
from nutgraf.readers.html.extractor import extract_run_indices
from nutgraf.readers.html.layout import PrefixSums, Region, find_regions, find_run_ranges, measure_prose
from nutgraf.readers.markup import TextRun
from nutgraf.readers.markup.elements import HEADING_TAGS

_MAX_SHORT_PAGE_CHARS = 500  # trafilatura is unreliable on so little text.
_MIN_SITE_LINK_COUNT = 3
_MAX_NOTICE_CHARS = 399
_MIN_ARTICLE_CHARS = 250
_MIN_WRAPPER_FRACTION = 0.5  # A region with this fraction of the prose wraps the article.
_MIN_MAIN_WEIGHT_RATIO = 2  # of the main container's prose to the rest, in a page with one article
_MIN_MISSED_BODY_RATIO = 2
_MAX_SURROUNDING_TEXT_RATIO = 0.2
_MIN_SECTION_CHARS = 500
_MAX_WIDGET_CHARS = 1500
_MAX_FIGURE_RUN_COUNT = 3
_MAX_CLOSING_LINE_COUNT = 5
_MIN_WIDGET_LINK_DENSITY = 0.3

# These elements group blocks without separating them from the surrounding paragraphs.
_GROUPING_TAGS = frozenset(
    "b blockquote dd details dl em figure font i li ol span strong table tbody td th thead tr ul".split()
)
_FLOW_ROOT_TAGS = frozenset("article body html main section td".split())
_TEXT_TAGS = frozenset("address blockquote dd details dl dt h1 h2 h3 h4 h5 h6 li ol p pre summary ul".split())
_CONTROL_TAGS = ("form", "input", "button", "iframe", "select", "textarea", "video")
_IMAGE_TAGS = ("img", "picture")
_ACCOUNT_URL_PATTERN = re.compile(
    r"mailto:|(?:twitter|\bx|facebook|instagram|linkedin)\.com/[\w.@-]+/?(?:[ ?]|$)"
)
# Metadata for social media, and third-party scripts other than a formula renderer.
_SITE_MARKUP_PATH = (
    "boolean(//meta[starts-with(@property, 'og:')]) "
    "or boolean(//script[contains(@src, '//') and not(contains(@src, 'mathjax') or contains(@src, 'katex'))])"
)
_COOKIE_NOTICE_PATTERN = re.compile(r"\b(?:[Ww]e|[Tt]his (?:web)?site) (?:uses?|stores?|sets?) cookies\b")


def select_main_content(tree: HtmlElement, runs: list[TextRun]) -> list[TextRun]:
    """Return the `runs` of `tree` that are its main content. Uncertain runs are kept as boilerplate."""
    return _ContentSelector(tree, runs).select_runs()


class _Flow(NamedTuple):
    """The paragraphs in `parent`. If they are <div> elements, they have the class `paragraph_class`."""

    parent: HtmlElement
    paragraph_class: str | None


class _ContentSelector:
    """Selects the main content among the `runs` of `tree`."""

    def __init__(self, tree: HtmlElement, runs: list[TextRun]) -> None:
        self._tree = tree
        self._runs = runs
        self._extracted_indices: set[int] = set()  # of the runs that trafilatura keeps
        self._is_in_region: list[bool] = []
        self._ranges = find_run_ranges(runs)
        self._weights = list(map(measure_prose, runs))
        self._lengths = PrefixSums([len(run.block.text) for run in runs])
        self._link_lengths = PrefixSums([len(run.block.text) * run.link_density for run in runs])

    def select_runs(self) -> list[TextRun]:
        """Return the runs of the main content, in order."""
        runs, weights = self._runs, self._weights
        regions = find_regions(self._ranges, runs)
        link_count = sum([run.is_link for run in runs])
        has_site_layout = link_count >= _MIN_SITE_LINK_COUNT or any(region.is_certain for region in regions)
        if has_site_layout and self._lengths.total > _MAX_SHORT_PAGE_CHARS:
            self._extracted_indices = extract_run_indices(self._tree, runs)
        is_located = any(weights[index] for index in self._extracted_indices)
        if not is_located:
            self._extracted_indices = set(range(len(runs)))

        regions = self._discard_wrappers(regions)
        self._is_in_region = _flag_ranges([region.indices for region in regions], len(runs))
        candidates = [index for index in range(len(runs)) if weights[index] and not self._is_in_region[index]]
        body = self._find_body(candidates) if is_located else candidates
        span = range(body[0], body[-1] + 1) if body else range(len(runs))
        is_removed = _flag_ranges(
            [region.indices for region in regions if not self._classify_region(region, span)], len(runs)
        )
        if not (is_located and body):
            kept_indices = list(range(len(runs)))
        elif self._is_standalone_document(span):
            kept_indices = self._find_document_content(span)
        else:
            kept_indices = self._find_content(body, span)
        kept_runs = [runs[index] for index in kept_indices if not is_removed[index]]
        if len(body) > 1:
            _set_kind(list(filter(_is_cookie_notice, kept_runs)), "boilerplate")
        if is_located and link_count >= _MIN_SITE_LINK_COUNT:
            _classify_closing_lines(kept_runs)
        return kept_runs or runs

    def _discard_wrappers(self, regions: list[Region]) -> list[Region]:
        """Return the `regions` that do not contain the article."""
        weights = self._weights
        extracted_weights = PrefixSums(
            [weight * (index in self._extracted_indices) for index, weight in enumerate(weights)]
        )
        comment_ranges = [region.indices for region in regions if region.type == "comments"]
        is_comment = _flag_ranges(comment_ranges, len(weights))
        page_weights = PrefixSums(
            [weight * (not flag) for weight, flag in zip(weights, is_comment, strict=True)]
        )
        paragraph_counts = PrefixSums(map(bool, weights))

        def is_wrapper(region: Region) -> bool:
            """Return whether `region` has most of the prose."""
            indices = region.indices
            if region.type == "comments":  # They follow the article, and can be much longer.
                preceding_weight = extracted_weights.get_sum(range(indices.start))
                is_titled = region.element.find(".//h1") is not None
                if not is_titled and preceding_weight > (0 if region.is_certain else _MIN_ARTICLE_CHARS):
                    return False
            if paragraph_counts.get_sum(indices) < 2:
                return self._lengths.get_sum(indices) > _MIN_WRAPPER_FRACTION * self._lengths.total and (
                    paragraph_counts.get_sum(indices) == paragraph_counts.total
                )
            return any(
                prefix_sums.get_sum(indices) > _MIN_WRAPPER_FRACTION * prefix_sums.total
                for prefix_sums in (extracted_weights, page_weights)
            )

        return [region for region in regions if not is_wrapper(region)]

    def _find_body(self, candidates: list[int]) -> list[int]:
        """Return the `candidates`, which are prose, that are paragraphs of the article."""
        groups: dict[_Flow, list[int]] = {}
        for index in candidates:
            groups.setdefault(self._find_flow(self._runs[index]), []).append(index)
        weights = {flow: sum([self._weights[index] for index in group]) for flow, group in groups.items()}
        flows = [flow for flow, group in groups.items() if not self._extracted_indices.isdisjoint(group)]
        if not groups:
            return []
        largest_flow = max(groups, key=weights.__getitem__)
        if weights[largest_flow] > _MIN_MISSED_BODY_RATIO * sum([weights[flow] for flow in flows]):
            flows = [largest_flow]

        # An article continues in the containers that have the same tags and classes as its main one.
        main_flow = max(flows, key=weights.__getitem__)
        signature = _get_signature(main_flow)
        scope = self._find_scope(main_flow.parent)
        main_flows = {
            flow for flow, group in groups.items() if group[0] in scope and _get_signature(flow) == signature
        }
        main_weight = sum([weights[flow] for flow in main_flows])
        other_flows = [flow for flow in flows if flow not in main_flows]
        if main_weight > _MIN_MAIN_WEIGHT_RATIO * sum([weights[flow] for flow in other_flows]):
            # The rest belongs to the article only if it is the lead, a section or a series of paragraphs.
            first_index = min([groups[flow][0] for flow in main_flows])
            last_index = max([groups[flow][-1] for flow in main_flows])
            lead_index = max([index for index in candidates if index < first_index], default=None)
            other_flows = [
                flow
                for flow in other_flows
                if groups[flow][0] in scope
                and not self._is_widget(flow.parent)
                and (
                    groups[flow][-1] == lead_index
                    or weights[flow] >= _MIN_SECTION_CHARS
                    or self._is_section(flow.parent)
                    or (groups[flow][0] > last_index and self._is_continuation(flow, main_flow, last_index))
                )
            ]
        return sorted([index for flow in (*main_flows, *other_flows) for index in groups[flow]])

    def _find_flow(self, run: TextRun) -> _Flow:
        """Return the sequence of paragraphs that `run`, or its list, table or quotation, is a part of."""
        element = run.container
        if element.tag in _FLOW_ROOT_TAGS or (element.tag == "div" and len(self._ranges[element]) > 1):
            return _Flow(element, None)
        paragraph_class = element.get("class", "") if element.tag == "div" else None
        element = element.getparent()
        while element.tag in _GROUPING_TAGS and (element.tag != "td" or run.block.kind != "prose"):
            element = element.getparent()
        return _Flow(element, paragraph_class)

    def _find_scope(self, element: HtmlElement) -> range:
        """Return the indices of the runs of the <article> around `element`, up to the next <h1> element."""
        article = next(
            (ancestor for ancestor in (element, *element.iterancestors()) if ancestor.tag == "article"),
            self._tree,
        )
        # The entries of a live blog or of a thread are articles without a title.
        parent = article.getparent()
        if (
            parent is not None
            and parent.tag in ("article", "main")
            and not _has_descendant(article, ("h1", "h2"))
        ):
            article = parent
        indices = self._ranges[article]
        following = range(self._ranges[element].stop, indices.stop)
        stop = next((index for index in following if self._runs[index].container.tag == "h1"), indices.stop)
        return range(indices.start, stop)

    def _is_section(self, element: HtmlElement) -> bool:
        """Return whether `element` starts with a subheading that is not a link."""
        first_run = self._runs[self._ranges[element].start]
        return first_run.block.is_heading and not first_run.is_link

    def _is_continuation(self, flow: _Flow, main_flow: _Flow, last_index: int) -> bool:
        """Return whether `flow` is plain paragraphs in the next container like that of `main_flow`.

        `last_index` is that of the last paragraph of `main_flow`.
        """
        element, main_element = flow.parent, main_flow.parent
        indices = self._ranges[element]
        return (
            indices.start > last_index
            and all(self._is_in_region[last_index + 1 : indices.start])
            and [ancestor.tag for ancestor in (element, *element.iterancestors())]
            == [ancestor.tag for ancestor in (main_element, *main_element.iterancestors())]
            and all(self._weights[index] and self._runs[index].container.tag == "p" for index in indices)
            and not _has_descendant(element, _IMAGE_TAGS)
        )

    def _is_widget(self, element: HtmlElement) -> bool:
        """Return whether `element` has little text, with form controls or many links."""
        indices = self._ranges[element]
        length = self._lengths.get_sum(indices)
        if self._link_lengths.get_sum(indices) >= _MIN_WIDGET_LINK_DENSITY * length:
            return True
        return length < _MAX_WIDGET_CHARS and _has_descendant(element, _CONTROL_TAGS)

    def _is_plain_article_text(self, element: HtmlElement) -> bool:
        """Return whether `element` is in an <article>, and has no links or has several paragraphs."""
        indices = self._ranges[element]
        parent = element.getparent()
        if parent.tag != "article" and next(parent.iterancestors("article"), None) is None:
            return False
        paragraph_count = sum(map(bool, self._weights[indices.start : indices.stop]))
        return paragraph_count > 1 or not self._link_lengths.get_sum(indices)

    def _classify_region(self, region: Region, span: range) -> bool:
        """Set the kind of the prose in `region`, and return whether to keep it. `span` has the article."""
        element, indices = region.element, region.indices
        runs = self._runs[indices.start : indices.stop]
        if region.type in ("caption", "summary"):
            _set_kind(runs, "caption" if region.type == "caption" else "boilerplate")
            return True
        if self._is_widget(element) or _has_descendant(element, _CONTROL_TAGS):
            return False
        has_image = _has_descendant(element, _IMAGE_TAGS)
        has_prose = any(
            self._weights[index] and self._runs[index].container.tag != "div" for index in indices
        )
        if has_prose and not region.is_certain and not has_image:
            return True
        _set_kind(runs, "boilerplate")
        if span.start < indices.start and indices.stop < span.stop:
            return not has_image
        parent = element.getparent()
        is_note = element.tag == "aside" or (
            has_prose and not has_image and runs[0].container.tag in HEADING_TAGS
        )
        return is_note and parent.tag != "body" and parent.find("p") is not None

    def _is_standalone_document(self, span: range) -> bool:
        """Return whether the page has little but the text in `span`, and none of the markup of a site."""
        other_length = sum(
            [
                len(run.block.text)
                for index, run in enumerate(self._runs)
                if not (index in span or self._is_in_region[index] or run.is_link)
            ]
        )
        is_dominant = other_length < _MAX_SURROUNDING_TEXT_RATIO * self._lengths.get_sum(span)
        return is_dominant and not self._tree.xpath(_SITE_MARKUP_PATH)

    def _find_document_content(self, span: range) -> list[int]:
        """Return the indices of all runs except the links before and after `span`."""
        indices = []
        for index, run in enumerate(self._runs):
            is_content = index in span or index in self._extracted_indices
            if not is_content and run.block.kind == "prose":
                run.block.kind = "boilerplate"
            if is_content or not run.is_link:
                indices.append(index)
        return indices

    def _find_content(self, body: list[int], span: range) -> list[int]:
        """Return the indices of the runs that belong with the `body` paragraphs, which lie in `span`."""
        runs = self._runs
        parents = {self._find_flow(runs[index]).parent for index in body}
        ancestors = find_run_ranges([runs[index] for index in body])
        # Every other run is directly in one of `ancestors`, or in a subtree that has no body paragraph.
        kept_indices = {
            index
            for index, run in enumerate(runs)
            if run.container in ancestors and (index in span or index in self._extracted_indices)
        }
        for element, indices in self._ranges.items():
            if element not in ancestors and (parent := element.getparent()) in ancestors:
                is_adjacent = indices.start in span or parent in parents or parent.tag in _GROUPING_TAGS
                kept_indices.update(self._select_from_subtree(element, span, is_adjacent=is_adjacent))
        for index in reversed(range(1, len(runs))):  # A subheading is kept if the run after it is.
            heading = runs[index - 1]
            is_subheading = heading.block.is_heading and heading.container.tag != "h1" and not heading.is_link
            if (
                is_subheading
                and index in kept_indices
                and (index > span.start or index - 1 in self._extracted_indices)
            ):
                kept_indices.add(index - 1)
        content = sorted(kept_indices)
        while runs[content[-1]].block.is_heading:
            content.pop()
        return content

    def _select_from_subtree(self, element: HtmlElement, span: range, *, is_adjacent: bool) -> list[int]:
        """Return the indices of the runs to keep in `element`, which has no paragraph of the body.

        Args:
            element: The root of the subtree.
            span: The indices from the first paragraph of the body to the last.
            is_adjacent: Whether `element` is between such paragraphs, or a sibling of them.
        """
        indices = self._ranges[element]
        is_inside = indices.start in span
        is_text = element.tag in _TEXT_TAGS
        is_widget = not is_text and self._is_widget(element)
        is_section = not is_widget and self._is_section(element) and indices.start > span.start
        is_figure = element.tag == "figure" or (not is_text and _has_descendant(element, _IMAGE_TAGS))
        has_table = _has_descendant(element, ("table",))
        is_plain = not (is_adjacent or is_figure or is_widget) and self._is_plain_article_text(element)
        selected = []
        for index in indices:
            run = self._runs[index]
            kind = run.block.kind
            is_extracted = index in self._extracted_indices
            if kind in ("code", "footnote", "reference"):
                is_kept = is_adjacent or is_extracted or kind == "footnote"
            elif run.is_link and not is_extracted:
                is_kept = is_text and is_inside and not _is_teaser(run)
            elif kind == "table_row":
                is_kept = is_adjacent or (is_extracted and is_section)
            elif not is_adjacent:
                is_title = run.container.tag == "h1" and index < span.start
                is_kept = (is_extracted and (is_section or is_title)) or (
                    is_plain and run.container.tag != "div" and not self._is_in_region[index]
                )
            elif kind == "caption" and has_table:
                is_kept = True
            elif is_widget:
                is_kept = is_extracted and is_inside and bool(self._weights[index])
            else:
                is_kept = (
                    is_text or is_inside or is_extracted or is_section or run.container.tag in ("p", "h1")
                )
                if kind == "prose" and is_figure and len(indices) <= _MAX_FIGURE_RUN_COUNT:
                    is_paragraph = (
                        run.container.tag == "p" and element.tag != "figure" and self._weights[index]
                    )
                    run.block.kind = kind if is_paragraph else "caption"
                elif kind == "prose" and not (is_text or is_extracted or self._weights[index]):
                    run.block.kind = "boilerplate" if run.container.tag == "div" else kind
            if is_kept:
                selected.append(index)
        return selected


def _get_signature(flow: _Flow) -> tuple[object, ...]:
    """Return the tags and classes that identify `flow`. Without a class, only siblings are equal."""
    element, parent = flow.parent, flow.parent.getparent()
    if parent is None or not element.get("class"):
        return flow.paragraph_class, element.tag, parent
    return flow.paragraph_class, element.tag, element.get("class"), parent.tag, parent.get("class")


def _has_descendant(element: HtmlElement, tags: tuple[str, ...]) -> bool:
    """Return whether `element` contains an element with one of `tags`."""
    return next(element.iterdescendants(*tags), None) is not None


def _is_teaser(run: TextRun) -> bool:
    """Return whether the link `run` is set apart from the text, in a list or in bold, and is no sentence."""
    element = run.container
    is_in_list = element.tag == "li" or element.getparent().tag == "li"
    return (is_in_list or _has_descendant(element, ("b", "strong"))) and not has_terminator(run.block.text)


def _set_kind(runs: list[TextRun], kind: BlockKind) -> None:
    """Assign `kind` to the prose, list items and subheadings among `runs`."""
    for run in runs:
        if run.block.kind in (*BODY_KINDS, "heading") and run.container.tag != "h1":
            run.block.kind = kind


def _classify_closing_lines(runs: list[TextRun]) -> None:
    """Mark the last of `runs` as boilerplate while they are a copyright line or link to an account."""
    for run in reversed(runs[1:][-_MAX_CLOSING_LINE_COUNT:]):
        if run.block.kind in BODY_KINDS:
            urls = " ".join(run.container.xpath("descendant::a[position() < 9]/@href"))
            is_notice = "©" in run.block.text or _ACCOUNT_URL_PATTERN.search(urls)
            if len(run.block.text) > _MAX_NOTICE_CHARS or not is_notice:
                return
            run.block.kind = "boilerplate"


def _flag_ranges(ranges: list[range], count: int) -> list[bool]:
    """Return whether each index below `count` is in any of `ranges`."""
    flags = [False] * count
    covered_count = 0
    for indices in sorted(ranges, key=lambda indices: indices.start):
        start = max(indices.start, covered_count)
        covered_count = max(indices.stop, covered_count)
        flags[start:covered_count] = [True] * (covered_count - start)
    return flags


def _is_cookie_notice(run: TextRun) -> bool:
    """Return whether `run` is short, says that the site uses cookies, and is outside the marked content."""
    text = run.block.text
    is_notice = len(text) <= _MAX_NOTICE_CHARS and "cookies" in text and _COOKIE_NOTICE_PATTERN.search(text)
    return bool(is_notice) and next(run.container.iterancestors("article", "main"), None) is None
