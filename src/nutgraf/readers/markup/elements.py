"""Classify HTML elements by their attributes: as invisible, as a formula, or as a block kind."""

import functools
import re
from collections import Counter
from typing import Literal

from lxml.html import HtmlElement

from nutgraf.blocks import BlockKind
from nutgraf.readers.formulas import convert_mathml

# A script may show a "hidden" element, but never a "removed" one. `resolve_role` confirms "navigation" and
# "popup", which come from a class name alone, by the element's structure. A "block" is displayed as one.
type Role = BlockKind | Literal["hidden", "removed", "navigation", "popup", "formula", "block"]

HEADING_TAGS = frozenset("h1 h2 h3 h4 h5 h6".split())
BLOCK_TAGS = HEADING_TAGS.union(
    "address article aside blockquote body caption center dd details dir div dl dt fieldset figcaption "
    "figure footer form header hgroup hr html legend li main menu ol p pre section summary table td th tr "
    "ul xmp".split()
)
_EPUB_TYPE_NAMES = ("epub:type", "{http://www.idpf.org/2007/ops}type")  # from the HTML and the XML parser
ROLE_ATTRIBUTES = frozenset(("class", "hidden", "popover", "role", "style", "type", *_EPUB_TYPE_NAMES))


def _build_role_table(**names_by_role: str) -> dict[str, Role]:
    """Return the role of each of the space-separated names in `names_by_role`."""
    return {name: role for role, names in names_by_role.items() for name in names.split()}  # type: ignore[misc]


ROLES_BY_TAG = _build_role_table(
    removed="audio canvas datalist del head iframe noembed noframes object rp rt s script select strike "
    "style svg textarea title video",
    hidden="button dialog nav noscript template",
    formula="math mjx-container",
)
_FORMULA_IMAGE_CLASSES = frozenset(("latex", "math", "tex", "ql-img-inline-formula"))
# The exact class names that generators of documents write.
_ROLES_BY_CLASS = _build_role_table(
    removed="headerlink mw-editsection mw-cite-backlink footnote-reference footnote-ref footnote-backref "
    "footnote-back footnote-definition-label fn-bracket backrefs link-target linenos lineno linenodiv "
    "line-numbers-rows sr-only visually-hidden visuallyhidden screen-reader-text screen-reader-only "
    "line-through strikethrough katex-html MathJax MathJax_Preview MathJax_Display MathJax_CHTML MathJax_SVG",
    navigation="toc toctree-wrapper navheader navfooter navbox list-of-tables list-of-figures "
    "list-of-examples",
    formula=f"katex mwe-math-element {' '.join(_FORMULA_IMAGE_CLASSES)}",
    caption="caption wp-caption-text wp-element-caption thumbcaption figcaption image-caption",
    footnote="footnote footnotes footnote-definition footnote-list endnotes sidenote marginnote",
    reference="references reference-list reflist bibliography csl-entry ltx_bibitem",
    boilerplate="pg-boilerplate",
)
# The values of `role` without the prefix "doc-", and of `epub:type`.
_ROLES_BY_SEMANTIC_NAME = _build_role_table(
    removed="noteref backlink pagebreak tooltip",
    hidden="navigation banner contentinfo search dialog alertdialog menu menubar",
    navigation="toc landmarks page-list",
    footnote="footnote footnotes endnote endnotes rearnote rearnotes",
    reference="bibliography biblioentry",
    boilerplate="index copyright-page colophon imprint titlepage",
)
_MAX_STYLE_SHEET_CHARS = 50_000  # A longer one belongs to a site, whose scripts override it.
_ROLE_PRECEDENCE = ("removed", "formula", "hidden")

_HIDDEN_STYLE_PATTERN = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_BLOCK_STYLE_PATTERN = re.compile(
    r"(?<![\w-])display\s*:\s*(?:block|flex|grid|list-item|table)", re.IGNORECASE
)
_STRUCK_STYLE_PATTERN = re.compile(r"text-decoration(?:-line)?\s*:[^;:]*line-through", re.IGNORECASE)
_POPUP_CLASS_PATTERN = re.compile(
    r"tool-?tip|pop-?(?:over|up)|hover[_-]?(?:card|box)|rollover", re.IGNORECASE
)
_FORMATTING_TAG_PATTERN = re.compile(
    rb'<(?:cite|code|em|i|kbd|samp|small|span|tt|u|var)(?: id="[\w.-]*+"| class="([\w .-]*+)")*+>'
)
_CSS_COMMENT_PATTERN = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_CSS_BLOCK_PATTERN = re.compile(r"([^{}]*+)([{}]|\Z)")
_CSS_CLASS_PATTERN = re.compile(r"\.([\w-]+)")
_CSS_CLASS_SELECTOR_PATTERN = re.compile(r"\s*+[a-z]*+\.([\w-]++)\s*+")


class AttributeRoles(dict[tuple[str, str], Role | None]):
    """The role for each name in `ROLE_ATTRIBUTES` and value, under the style sheets of `tree`."""

    def __init__(self, tree: HtmlElement) -> None:
        self._styled_classes = _find_styled_classes(tree)

    def __missing__(self, attribute: tuple[str, str]) -> Role | None:
        name, value = attribute
        role = _classify_attribute(name, value)
        if name == "class":
            for class_name in self._styled_classes.keys() & value.split():
                role = merge_roles(role, self._styled_classes[class_name])
        self[attribute] = role
        return role


@functools.lru_cache(4096)
def _classify_attribute(name: str, value: str) -> Role | None:
    """Return the role that the attribute `name`, one of `ROLE_ATTRIBUTES`, gives its element by `value`."""
    match name:
        case "class":
            roles = [_ROLES_BY_CLASS[token] for token in value.split() if token in _ROLES_BY_CLASS]
            if not roles and _POPUP_CLASS_PATTERN.search(value):
                return "popup"
            return functools.reduce(merge_roles, roles, None)
        case "hidden":
            return None if value == "until-found" else "hidden"
        case "popover":
            return "removed"
        case "style":
            return _classify_declarations(value) or ("block" if _BLOCK_STYLE_PATTERN.search(value) else None)
        case "type":
            return "formula" if value.startswith("math/tex") else None
        case _:
            names = (token.removeprefix("doc-") for token in value.split())
            return next(filter(None, map(_ROLES_BY_SEMANTIC_NAME.get, names)), None)


def is_plain_start_tag(tag: bytes) -> bool:
    """Return whether the start `tag` only formats its text, provided that no style sheet hides its class."""
    match = _FORMATTING_TAG_PATTERN.fullmatch(tag)
    return match is not None and _classify_attribute("class", (match[1] or b"").decode()) is None


def merge_roles(role: Role | None, other_role: Role) -> Role:
    """Return the one of `role` and `other_role` that applies to an element with both."""
    if role in (None, "block"):
        return other_role
    return next((candidate for candidate in _ROLE_PRECEDENCE if candidate in (role, other_role)), role)


def resolve_role(element: HtmlElement, role: Role) -> Role | None:
    """Return the `role` that the tag or the attributes of `element` suggest, if its structure agrees."""
    tag = element.tag
    if tag in ("html", "body") and role in ("hidden", "removed", "navigation", "popup"):
        return None  # Pages hide these elements until their scripts have run.
    if role == "navigation":
        return "removed" if element.find(".//a[@href]") is not None else None
    if role == "popup":
        return "removed" if _is_popup(element) else None
    if tag == "button" and element.getparent().tag in (*HEADING_TAGS, "dt", "summary"):
        return None  # the title of a collapsible section
    if role == "formula" and tag not in ("img", "math", "script", "mjx-container"):
        # The classes of formula images also mark TeX source code, and the wrappers of other renderings.
        return role if _FORMULA_IMAGE_CLASSES.isdisjoint(element.get("class", "").split()) else None
    return role


def extract_formula(element: HtmlElement) -> str:
    """Return the text of the formula `element`, which may have several renderings of it."""
    math = next(element.iter("math"), None)
    if math is not None:
        return convert_mathml(math)
    return element.get("alt") or element.get("aria-label") or "".join(element.itertext())


def _find_styled_classes(tree: HtmlElement) -> dict[str, Role]:
    """Return the classes that the style sheets in `tree` hide or strike through without any condition."""
    sheets = [
        style.text or "" for style in tree.iter("style") if style.get("media", "all") in ("all", "screen")
    ]
    css = "".join(sheets)
    if not css or len(css) > _MAX_STYLE_SHEET_CHARS:
        return {}
    css = _CSS_COMMENT_PATTERN.sub("", css)
    roles = {}
    open_selectors: list[str] = []
    for text, brace in _CSS_BLOCK_PATTERN.findall(css):
        if brace == "{":
            open_selectors.append(text)
        elif open_selectors:
            selectors = open_selectors.pop().rpartition(";")[2]
            if not open_selectors and (role := _classify_declarations(text)):
                matches = map(_CSS_CLASS_SELECTOR_PATTERN.fullmatch, selectors.split(","))
                roles.update({match[1]: role for match in matches if match})
    # Another rule for the same class may show the element again.
    rule_counts = Counter(_CSS_CLASS_PATTERN.findall(css) if roles else ())
    return {name: role for name, role in roles.items() if rule_counts[name] == 1}


def _classify_declarations(declarations: str) -> Role | None:
    """Return the role of an element with the CSS `declarations`."""
    if _STRUCK_STYLE_PATTERN.search(declarations):
        return "removed"
    return "hidden" if _HIDDEN_STYLE_PATTERN.search(declarations) else None


def _is_popup(element: HtmlElement) -> bool:
    """Return whether `element`, whose class names a popup, is its content and not the text that opens it."""
    parent, previous = element.getparent(), element.getprevious()
    if element.tag in ("a", "abbr") or parent is None:
        return False
    if previous is None:
        preceding_text = parent.text or ""
    elif previous.tag in BLOCK_TAGS:
        return False
    else:
        preceding_text = previous.tail or "".join(previous.itertext())
    # A trigger is a part of the sentence, so a space or an opening mark precedes it.
    is_attached = preceding_text[-1:].isalnum() and preceding_text[-1].isascii()
    is_in_trigger = _classify_attribute("class", parent.get("class", "")) == "popup"
    return is_attached or (is_in_trigger and (previous is not None or bool(preceding_text.strip())))
