"""Resolve the styles of a Word document, each of which inherits from the one that it is based on."""

import re
from typing import NamedTuple

from lxml import etree

from nutgraf.blocks import BlockKind

_BODY_OUTLINE_LEVEL = "9"
_OFF_VALUES = ("0", "false", "off")
_INVISIBLE_PROPERTIES = ("vanish", "strike", "dstrike")
_MONOSPACED_FONT_PATTERN = re.compile(r"(?i)courier|consolas|menlo|monaco|\bmono\b|lucida console|\bcode\b")
# The whole name must match: "Code of Conduct" is not code. Built-in names are English in every locale.
_NAME_PATTERNS_BY_KIND: dict[BlockKind, re.Pattern[str]] = {
    "heading": re.compile(r"heading ?\d|title|subtitle"),
    "list_item": re.compile(r"list ?(?:bullet|number)(?: ?\d)?"),
    "code": re.compile(
        r"(?:source ?)?code(?: ?(?:block|listing|sample|example|snippet))?|(?:html ?)?preformatted(?: ?text)?"
        r"|verbatim|macro(?: text)?"
    ),
    "caption": re.compile(r"(?:(?:image|table|figure) ?)?caption"),
    "footnote": re.compile(r"(?:foot|end)note(?: ?text)?"),
    "reference": re.compile(r"(?:endnote ?)?bibliography(?: ?\d)?"),
    "boilerplate": re.compile(
        r"(?:toc|contents|index) ?(?:\d+|heading)|table of (?:figures|authorities)|header|footer|author|date"
    ),
}


class Format(NamedTuple):
    """The properties of a style, a paragraph or a run that affect its text. None means inherited.

    Attributes:
        kind: The kind that the style's name or the outline level indicates.
        is_numbered: Whether a paragraph has a bullet or a number.
        is_hidden: Whether the text is hidden.
        is_struck: Whether it is struck through.
        is_double_struck: Whether it is struck through twice.
        is_bold: Whether it is bold.
        is_superscript: Whether it is a superscript.
        is_monospaced: Whether its font is monospaced.
    """

    kind: BlockKind | None = None
    is_numbered: bool | None = None
    is_hidden: bool | None = None
    is_struck: bool | None = None
    is_double_struck: bool | None = None
    is_bold: bool | None = None
    is_superscript: bool | None = None
    is_monospaced: bool | None = None

    def inherit(self, base: Format) -> Format:
        """Return this format with the values of `base` for its unset properties."""
        return Format._make([base[index] if value is None else value for index, value in enumerate(self)])


EMPTY_FORMAT = Format()


class StyleSheet:
    """The styles under `root`, which is None if a document has no style part.

    `namespace` is the WordprocessingML namespace in braces.
    """

    def __init__(self, root: etree._Element | None, namespace: str) -> None:
        self._namespace = namespace
        self._value_name = f"{namespace}val"
        styles = () if root is None else root.iter(f"{namespace}style")
        self._elements = {style.get(f"{namespace}styleId", ""): style for style in styles}
        self._formats: dict[str, Format] = {}
        self._property_names = {
            namespace + name: name
            for name in (
                "pStyle",
                "rStyle",
                "outlineLvl",
                "numPr",
                "b",
                "vertAlign",
                "rFonts",
                *_INVISIBLE_PROPERTIES,
            )
        }
        self._formats_by_settings: dict[tuple[object, ...], Format] = {}

    def read_format(self, properties: etree._Element, base: Format = EMPTY_FORMAT) -> Format:
        """Return the format that the <pPr> or <rPr> element `properties` and its style give to `base`."""
        settings = self._read_settings(properties)
        if not settings:
            return base
        key = (base, *settings)
        if key not in self._formats_by_settings:
            values = dict(settings)
            style_id = values.get("pStyle") or values.get("rStyle")
            style_format = self._get_style_format(style_id) if style_id else EMPTY_FORMAT
            self._formats_by_settings[key] = _build_format(values).inherit(style_format).inherit(base)
        return self._formats_by_settings[key]

    def _read_settings(self, properties: etree._Element) -> list[tuple[str, str]]:
        """Return the name and the value of each child of `properties` that affects a `Format`."""
        settings = []
        for child in properties:
            if name := self._property_names.get(child.tag):
                if name == "numPr":
                    child = next(child.iter(f"{self._namespace}numId"), child)
                value = child.get(f"{self._namespace}ascii" if name == "rFonts" else self._value_name, "")
                settings.append((name, value))
        return settings

    def _get_style_format(self, style_id: str) -> Format:
        """Return the format of the style `style_id`, including its inherited properties."""
        chain: dict[str, Format] = {}
        base_id = style_id
        while base_id and base_id not in self._formats and base_id not in chain:
            chain[base_id], base_id = self._read_style(base_id)
        style_format = self._formats.get(base_id, EMPTY_FORMAT)
        for chain_id, direct_format in reversed(chain.items()):
            style_format = self._formats[chain_id] = direct_format.inherit(style_format)
        return style_format

    def _read_style(self, style_id: str) -> tuple[Format, str]:
        """Return the format that the style `style_id` itself sets, and the ID of its base style."""
        values = {"name": style_id}
        for child in self._elements.get(style_id, ()):
            name = str(child.tag).removeprefix(self._namespace)
            if name in ("pPr", "rPr"):
                values.update(self._read_settings(child))
            else:
                values[name] = child.get(self._value_name, "")
        direct_format = _build_format(values)
        for kind, pattern in _NAME_PATTERNS_BY_KIND.items():
            if pattern.fullmatch(values["name"].lower()):
                direct_format = direct_format._replace(kind=kind)
        return direct_format, values.get("basedOn", "")


def _build_format(values: dict[str, str]) -> Format:
    """Return the format for `values`, which are keyed by the names of property elements."""
    flags = {name: value not in _OFF_VALUES for name, value in values.items()}
    level, font = values.get("outlineLvl"), values.get("rFonts")
    return Format(
        None if level is None else "prose" if level == _BODY_OUTLINE_LEVEL else "heading",
        is_numbered=flags.get("numPr"),
        is_hidden=flags.get("vanish"),
        is_struck=flags.get("strike"),
        is_double_struck=flags.get("dstrike"),
        is_bold=flags.get("b"),
        is_superscript=values["vertAlign"] == "superscript" if "vertAlign" in values else None,
        is_monospaced=bool(_MONOSPACED_FONT_PATTERN.search(font)) if font else None,
    )
