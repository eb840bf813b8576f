"""Parse HTML within the limits."""

import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

from lxml import etree
from lxml.html import HtmlElement

from nutgraf import limits
from nutgraf.errors import InputError
from nutgraf.kernels.markup import unwrap_elements
from nutgraf.readers.markup.elements import is_plain_start_tag
from nutgraf.utils.strings import decode_text

_METADATA_TAGS = frozenset("base link meta noscript script style template title".split())
# The parser drops everything after XHTML's <title/>, or after the </html> of a page embedded in another.
_TRUNCATING_TAG_PATTERN = re.compile(r"<(?:(?:title|script|style|textarea|iframe)\b[^<>]*/|/html|/HTML)>")

# Elements that end a sequence of inline elements. Cells do not: a row is also processed in quadratic time.
_LINE_BREAKING_TAGS = frozenset(
    "article blockquote br dd div dt h1 h2 h3 h4 h5 h6 hr li p pre section tr".split()
)
_OPAQUE_TAGS = frozenset(("svg", "select"))  # Content extraction discards their descendants.
_MAX_TAGS_PER_ELEMENT = 3

# lxml builds a dictionary of a tag's attributes before the start event, so a regex scan rejects extreme
# counts first.
_MAX_SCANNED_ATTRIBUTES = 500_000
_ATTRIBUTE_UNIT = "attributes on one HTML element"
_ATTRIBUTE_REGEX = r"""[\s/]*+[^\s/>][^\s/>=]*+(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))?+"""
# Matches up to the first tag that has more than `_MAX_SCANNED_ATTRIBUTES` attributes.
_BOUNDED_MARKUP_PATTERN = re.compile(
    rf"""(?: [^<]++ | <(?![a-z])
           | <script\b(?:[^<]++|<(?!/script))*+
           | <[a-z][^\s/>]*+(?:{_ATTRIBUTE_REGEX}){{0,{_MAX_SCANNED_ATTRIBUTES}}}+(?!{_ATTRIBUTE_REGEX})
        )*+""",
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)

_XHTML_NAMESPACE_DECLARATION = b' xmlns="http://www.w3.org/1999/xhtml"'
_NAMESPACED_TAGS = [
    f"{{http://www.w3.org/{path}}}*" for path in ("1999/xhtml", "1998/Math/MathML", "2000/svg")
]
_NON_DELIMITER_BYTES = bytes(set(range(256)) - set(b"<=&"))
# HTML gives these another meaning than XML: a tag in upper case, and a reference to a windows-1252 code.
_HTML_ONLY_PATTERNS = (re.compile(rb"/[A-Z](?<=</.)"), re.compile(rb"&#(?:1[2-5]\d|x[89][\dA-Fa-f]);"))


def parse_html(text: str, counter: HtmlCounter | None = None) -> HtmlElement:
    """Parse HTML into a tree.

    Args:
        text: An HTML document or fragment.
        counter: The counter that enforces the HTML limits. The default is a new one.

    Returns:
        The root element, which has no children if `text` has no content.

    Raises:
        InputError: If `text` is over a limit.
    """
    (tree,) = _parse_documents([text], counter or HtmlCounter())
    return tree


def parse_xhtml(
    documents: list[bytes], counter: HtmlCounter, charset: str | None = None
) -> Iterator[HtmlElement]:
    """Parse documents that should be XHTML, faster than `parse_html` does.

    The delimiters of well-formed XML bound its counts, so it needs no counting pass. The rest is HTML.

    Args:
        documents: The documents, to whose sum the limits apply.
        counter: The counter that enforces the HTML limits.
        charset: The encoding of `documents`, if it is known.

    Returns:
        The root elements, without namespaces.

    Raises:
        InputError: If `documents` are over a limit.
    """
    delimiters = b"".join([data.translate(None, _NON_DELIMITER_BYTES) for data in documents])
    tag_count = delimiters.count(b"<")
    if (
        tag_count > limits.MAX_HTML_ELEMENTS
        or len(delimiters) - tag_count > limits.MAX_HTML_ATTRIBUTES
        or b"=" * limits.MAX_ELEMENT_ATTRIBUTES in delimiters.replace(b"&", b"")
    ):
        yield from _parse_documents([decode_text(data, charset) for data in documents], counter)
        return
    for data in documents:
        tree = _build_xml_tree(data)
        yield parse_html(decode_text(data, charset), counter) if tree is None else tree


def _build_xml_tree(data: bytes) -> HtmlElement | None:
    """Return the root element of `data`, or None unless it is UTF-8 XHTML without named entities."""
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, remove_comments=True, remove_pis=True)
    parser.set_element_class_lookup(etree.ElementDefaultClassLookup(HtmlElement))
    if b"</style>" not in data and b"<![CDATA[" not in data:  # Either can change what a tag means.
        data = unwrap_elements(data, is_plain_start_tag)  # These are most of the elements of many books.
    try:
        tree = etree.fromstring(data.replace(_XHTML_NAMESPACE_DECLARATION, b"", 1), parser)
    except etree.XMLSyntaxError:
        return None
    if tree.tag != "html" or next(tree.iter(etree.Entity), None) is not None:
        return None
    if any(pattern.search(data) for pattern in _HTML_ONLY_PATTERNS):
        return None
    for element in tree.iter(*_NAMESPACED_TAGS):
        element.tag = etree.QName(element).localname
    return tree


def _parse_documents(texts: Iterable[str], counter: HtmlCounter) -> Iterator[HtmlElement]:
    """Count all of `texts` with `counter`, then return an iterator that builds their trees."""
    cleaned_texts = [_TRUNCATING_TAG_PATTERN.sub("", text) for text in texts]
    for text in cleaned_texts:
        counter.add_markup(text)
    return map(_build_tree, cleaned_texts)


def _build_tree(text: str) -> HtmlElement:
    """Return the root element of `text`, which has passed an `HtmlCounter`."""
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # The parser of lxml.html would call into Python to choose a class for each element.
    parser.set_element_class_lookup(etree.ElementDefaultClassLookup(_LinearUnionElement))
    tree = etree.fromstring(text.encode(errors="replace"), parser)
    if any(error.level == etree.ErrorLevels.FATAL for error in parser.error_log):
        raise InputError(f"the HTML elements are nested deeper than the limit of {limits.MAX_HTML_DEPTH:,}")
    if tree is None:
        return parser.makeelement("html")
    _move_content_to_body(tree)
    return tree


def _move_content_to_body(tree: HtmlElement) -> None:
    """Move content out of <head>, where libxml2 leaves HTML5 elements if the <body> tag is omitted."""
    content = [element for element in tree.iterfind("head/*") if element.tag not in _METADATA_TAGS]
    if content:
        body = tree.find("body")
        body = etree.SubElement(tree, "body") if body is None else body
        wrapper = tree.makeelement("div")
        wrapper.extend(content)
        body.addprevious(wrapper)
        body.tag = "div"
        etree.SubElement(tree, "body").extend([wrapper, body])


class _LinearUnionElement(HtmlElement):  # type: ignore[misc]
    """An element that evaluates trafilatura's query for text outside <article> or <main> in linear time.

    The query is a union of descendant steps, and libxml2 merges node sets in quadratic time.
    """

    def xpath(self, path: str, **options: Any) -> Any:
        """Evaluate the XPath `path` with lxml's `options`, rewriting that union as a single step."""
        if path.startswith(".//code|.//p|"):
            conditions = path.replace("|.//", " or self::").removeprefix(".//")
            # libxml2 stops at the first sibling only if [1] is the last predicate of its step.
            conditions = conditions.replace("::*[1][self::p]", "::*[1]/self::p")
            path = f"descendant::*[self::{conditions}]"
        return super().xpath(path, **options)


class HtmlCounter:
    """An lxml parser target and input stream whose counts accumulate over all calls of `add_markup`.

    Args:
        max_elements: The limit on elements. The default is `limits.MAX_HTML_ELEMENTS`.

    Attributes:
        max_inline_count: The length of the longest sequence of inline elements or table cells.
    """

    def __init__(self, max_elements: int | None = None) -> None:
        self.max_inline_count = 0
        self._max_elements = max_elements or limits.MAX_HTML_ELEMENTS
        self._element_count = self._attribute_count = self._inline_count = 0
        self._depth = self._opaque_depth = self._depth_sum = self._tag_depth_sum = 0
        self._max_depth = self._max_attribute_count = 0
        self._stream = io.BytesIO()

    def add_markup(self, text: str) -> None:
        """Count the elements and attributes of `text`.

        Raises:
            InputError: If a count is over its limit. Parsing stops there.
        """
        self._depth = self._opaque_depth = 0
        # The tag count bounds the time of the attribute scan.
        limits.check_count(text.count("<"), _MAX_TAGS_PER_ELEMENT * self._max_elements, "HTML tags")
        # Unmatched end tags produce no parser event, but each costs a search of the open elements.
        limits.check_count(text.count("</"), self._max_elements, "HTML end tags")
        if len(text) > 2 * _MAX_SCANNED_ATTRIBUTES and not _BOUNDED_MARKUP_PATTERN.fullmatch(text):
            raise limits.build_count_error(
                _MAX_SCANNED_ATTRIBUTES, limits.MAX_ELEMENT_ATTRIBUTES, _ATTRIBUTE_UNIT, is_partial=True
            )
        parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, target=self)
        with io.BytesIO(text.encode(errors="replace")) as self._stream:
            etree.parse(self, parser)
        self._check_counts()

    def read(self, size: int) -> bytes:
        """Return the next `size` bytes of markup to lxml, and count their tags at the current depth.

        This includes the tags that produce no event, such as an unmatched end tag or a second <body>.

        Raises:
            InputError: If a count is over its limit.
        """
        chunk = self._stream.read(size)
        self._tag_depth_sum += chunk.count(b"<") * self._depth
        self._check_counts()
        return chunk

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        """Handle lxml's start event: count the element `tag` and its `attributes`."""
        self._depth = depth = self._depth + 1
        self._depth_sum += depth
        self._element_count += 1
        if depth > self._max_depth:
            self._max_depth = depth
        if attributes:
            self._attribute_count += (attribute_count := len(attributes))
            if attribute_count > self._max_attribute_count:
                self._max_attribute_count = attribute_count
        if tag in _LINE_BREAKING_TAGS:
            self._inline_count = 0
        elif not self._opaque_depth:
            self._inline_count += 1
            if self._inline_count > self.max_inline_count:
                self.max_inline_count = self._inline_count
        if tag in _OPAQUE_TAGS:
            self._opaque_depth += 1

    def end(self, tag: str) -> None:
        """Handle lxml's end event for the element `tag`."""
        self._depth -= 1
        if tag in _OPAQUE_TAGS:
            self._opaque_depth -= 1

    def close(self) -> None:
        """Handle the end of the input. lxml requires this method of a parser target."""

    def _check_counts(self) -> None:
        """Raise `InputError` if a count is over its limit."""
        for count, limit, unit in (
            (self._element_count, self._max_elements, "HTML elements"),
            (self._attribute_count, limits.MAX_HTML_ATTRIBUTES, "HTML attributes"),
            (self._max_attribute_count, limits.MAX_ELEMENT_ATTRIBUTES, _ATTRIBUTE_UNIT),
            (self._max_depth, limits.MAX_HTML_DEPTH, "levels of nested HTML elements"),
            (self._depth_sum, limits.MAX_HTML_DEPTH_SUM, "nesting levels summed over all HTML elements"),
            (self._tag_depth_sum, limits.MAX_HTML_TAG_DEPTH_SUM, "nesting levels summed over all HTML tags"),
        ):
            if count > limit:
                raise limits.build_count_error(count, limit, unit, is_partial=True)
