"""Extract the blocks of a Word document's body or notes, as if all tracked changes were accepted."""

from collections.abc import Callable
from itertools import groupby

from lxml import etree

from nutgraf import limits
from nutgraf.blocks import BlockKind
from nutgraf.readers.blocks import (
    MAX_HEADING_CHARS,
    TextBlock,
    build_text_block,
    convert_to_superscript,
    has_terminator,
    is_prose,
)
from nutgraf.readers.docx.styles import EMPTY_FORMAT, Format, StyleSheet
from nutgraf.readers.formulas import convert_omml
from nutgraf.readers.tables import Cell, convert_table, is_repeatable

_MIN_CLAUSE_CHARS = 70
_TEXT_BY_CHARACTER_TAG = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# A Fallback element duplicates a text box for older applications.
_NON_CONTENT_TAGS = frozenset("del moveFrom rt Fallback sdtPr sectPr tblPr tblGrid tcPr instrText".split())
# The Symbol font has its own character codes.
_SYMBOL_CHARACTERS = {
    **dict(enumerate("ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ", 0x41)),
    **dict(enumerate("αβχδεφγηιϕκλμνοπθρστυϖωξψζ", 0x61)),
    **dict(enumerate("′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…", 0xA2)),
    **{code: chr(code) for code in b" !#%&()+,./0123456789:;<=>?[]_{|}"},
    **{0x2D: "−", 0xD2: "®", 0xD3: "©", 0xD4: "™", 0xD6: "√", 0xD7: "⋅", 0xDE: "⇒", 0xE5: "∑", 0xF2: "∫"},
}
_WINGDINGS_CHARACTERS = {0xE0: "→", 0xE8: "→", 0xDF: "←", 0xFB: "✗", 0xFC: "✓", 0xFD: "☒", 0xFE: "☑"}


class _LocalNames(dict[object, str]):
    """The tags of elements without their namespaces, computed once for each tag."""

    def __missing__(self, tag: object) -> str:
        self[tag] = name = str(tag).rpartition("}")[2]
        return name


class BodyReader:
    """Extracts the blocks of the parts of one document.

    Args:
        styles: The document's styles.
        namespace: The WordprocessingML namespace in braces. It differs between Transitional and Strict.
        read_chunk: Returns the blocks of the file that an <altChunk> element embeds.

    Attributes:
        note_ids: The type ("footnote" or "endnote") and the ID of each note that visible text refers to.
    """

    def __init__(
        self, styles: StyleSheet, namespace: str, read_chunk: Callable[[etree._Element], list[TextBlock]]
    ) -> None:
        self.note_ids: set[tuple[str, str]] = set()
        self._styles = styles
        self._namespace = namespace
        self._value_name = f"{namespace}val"
        self._read_chunk = read_chunk
        self._names = _LocalNames()
        self._character_count = 0
        self._deleted_marks: set[etree._Element] = set()  # as <pPr> elements
        self._is_bold = True  # whether all text since the start of the table cell is bold
        # The open paragraph.
        self._fragments: list[str] = []
        self._text_boxes: list[etree._Element] = []
        self._is_monospaced = self._is_formula = True
        self._link_length = 0

    def read_blocks(self, container: etree._Element) -> list[TextBlock]:
        """Return the blocks in `container`. Consecutive lines of code are one block.

        Raises:
            InputError: If the text is over the character limit.
        """
        deletions = container.iter(f"{self._namespace}del")
        self._deleted_marks = {deletion.getparent().getparent() for deletion in deletions}
        return self._read_content(container)

    def _read_content(self, container: etree._Element) -> list[TextBlock]:
        """Return the blocks in `container`, which is a part, a note or a table cell."""
        blocks: list[TextBlock] = []
        self._read_container(container, blocks)
        if self._fragments:
            self._end_paragraph(EMPTY_FORMAT, blocks)
        return _join_code_lines(blocks) if "code" in [block.kind for block in blocks] else blocks

    def _read_container(self, container: etree._Element, blocks: list[TextBlock]) -> None:
        """Append the paragraphs and tables in `container` to `blocks`."""
        for child in container:
            name = self._names[child.tag]
            if name == "p":
                self._read_paragraph(child, blocks)
            elif name == "tbl":
                blocks += self._read_table(child)
            elif name == "altChunk":
                blocks += self._read_chunk(child)
            elif name not in _NON_CONTENT_TAGS:
                self._read_container(child, blocks)

    def _read_paragraph(self, paragraph: etree._Element, blocks: list[TextBlock]) -> None:
        """Append `paragraph` to `blocks`. If its paragraph mark is deleted, the next one continues it."""
        paragraph_format = EMPTY_FORMAT
        is_continued = False
        if len(paragraph) and self._names[(properties := paragraph[0]).tag] == "pPr":
            paragraph_format = self._styles.read_format(properties)
            is_continued = properties in self._deleted_marks
        self._read_inline(paragraph, paragraph_format)
        if not is_continued:
            self._end_paragraph(paragraph_format, blocks)

    def _end_paragraph(self, paragraph_format: Format, blocks: list[TextBlock]) -> None:
        """Append the open paragraph with `paragraph_format` to `blocks`, and then its text boxes."""
        text = "".join(self._fragments)
        self._character_count += len(text)
        limits.check_character_count(self._character_count)
        kind = self._classify_paragraph(text, paragraph_format)
        block = TextBlock(text, kind) if kind == "code" else build_text_block(text, kind)
        if block.text or kind == "code":
            blocks.append(block)
        self._fragments = []
        self._is_monospaced = self._is_formula = True
        self._link_length = 0
        if self._text_boxes:
            text_boxes, self._text_boxes = self._text_boxes, []
            for text_box in text_boxes:
                self._read_container(text_box, blocks)

    def _classify_paragraph(self, text: str, paragraph_format: Format) -> BlockKind:
        """Return the kind of the open paragraph, which has `text` and `paragraph_format`."""
        kind = paragraph_format.kind
        if kind and kind != "prose":
            # Contracts number their clauses with heading styles.
            is_clause = len(text) >= _MIN_CLAUSE_CHARS and text.rstrip()[-1:] in ".;"
            return "prose" if kind == "heading" and (is_clause or len(text) > MAX_HEADING_CHARS) else kind
        if self._link_length == len(text) > 0 and not has_terminator(text):
            return "boilerplate"  # an unstyled entry in a table of contents
        if paragraph_format.is_numbered:
            return "list_item"
        if text and (self._is_formula or (self._is_monospaced and not is_prose(text))):
            return "code"
        return "prose"

    def _read_inline(self, parent: etree._Element, text_format: Format) -> None:
        """Add the content of `parent`, which inherits `text_format`, to the open paragraph."""
        names = self._names
        is_invisible = text_format is not EMPTY_FORMAT and _is_invisible(text_format)
        for child in parent:
            name = names[child.tag]
            if name == "r":
                self._read_inline(child, text_format)
            elif name == "t":
                if (text := child.text) and not is_invisible:
                    self._fragments.append(
                        convert_to_superscript(text) if text_format.is_superscript else text
                    )
                    if not text.isspace():
                        self._is_formula = False
                        self._is_bold &= bool(text_format.is_bold)
                        self._is_monospaced &= bool(text_format.is_monospaced)
            elif name == "rPr":
                text_format = self._styles.read_format(child, text_format)
                if is_invisible := _is_invisible(text_format):
                    return
            elif name != "pPr" and name not in _NON_CONTENT_TAGS:
                self._read_special_element(child, name, text_format)

    def _read_special_element(self, element: etree._Element, name: str, text_format: Format) -> None:
        """Add the inline `element` with the local `name`, which is neither a run nor its text."""
        if name in _TEXT_BY_CHARACTER_TAG:
            self._fragments.append(_TEXT_BY_CHARACTER_TAG[name])
        elif name in ("oMath", "oMathPara"):
            etree.strip_elements(element, f"{self._namespace}del")
            self._fragments.append(convert_omml(element))
        elif name == "sym":
            self._fragments.append(_convert_symbol(element, self._namespace))
        elif name == "txbxContent":
            self._text_boxes.append(element)
        elif name in ("footnoteReference", "endnoteReference"):
            self.note_ids.add((name.removesuffix("Reference"), element.get(f"{self._namespace}id", "")))
        elif len(element):
            fragment_count = len(self._fragments)
            self._read_inline(element, text_format)
            if name == "hyperlink" and element.get(f"{self._namespace}anchor"):
                self._link_length += sum(map(len, self._fragments[fragment_count:]))

    def _read_table(self, table: etree._Element) -> list[TextBlock]:
        """Return the blocks of `table`."""
        rows: list[list[Cell]] = []
        for row in self._find_children(table, "tr"):
            properties = self._read_properties(row, "trPr")
            if "del" not in properties:
                cells = [
                    self._read_cell(cell, "tblHeader" in properties, not rows)
                    for cell in self._find_children(row, "tc")
                ]
                skipped_count = _parse_count(properties.get("gridBefore", ""), 0)
                rows.append([Cell([], column_span=skipped_count), *cells] if skipped_count else cells)
        _merge_cells_vertically(rows)
        is_nested = next(table.iterdescendants(table.tag), None) is not None
        row_blocks = None if is_nested else convert_table(rows)
        if row_blocks is None:
            row_blocks = [cell.blocks for row in rows for cell in row]
        return [block for blocks in row_blocks for block in blocks]

    def _read_cell(self, cell: etree._Element, is_header: bool, is_in_first_row: bool) -> Cell:
        """Return the content of `cell`. Its `row_span` is 0 if it continues the cell above it."""
        properties = self._read_properties(cell, "tcPr")
        self._is_bold = True
        blocks = self._read_content(cell)
        return Cell(
            blocks,
            is_header or (is_in_first_row and self._is_bold),
            _parse_count(properties.get("gridSpan", ""), 1),
            int(properties.get("vMerge", "restart") == "restart"),
        )

    def _find_children(self, parent: etree._Element, name: str) -> list[etree._Element]:
        """Return the children of `parent` with the local `name`, including those in content controls."""
        children = []
        for child in parent:
            if self._names[child.tag] == name:
                children.append(child)
            elif self._names[child.tag] in ("sdt", "sdtContent", "customXml"):
                children += self._find_children(child, name)
        return children

    def _read_properties(self, element: etree._Element, name: str) -> dict[str, str]:
        """Return the values in the child `name` of `element`, by local name."""
        for properties in element:
            if self._names[properties.tag] == name:
                return {self._names[child.tag]: child.get(self._value_name, "") for child in properties}
        return {}


def _is_invisible(text_format: Format) -> bool:
    """Return whether text with `text_format` is hidden or struck through."""
    return bool(text_format.is_hidden or text_format.is_struck or text_format.is_double_struck)


def _convert_symbol(symbol: etree._Element, namespace: str) -> str:
    """Return the Unicode character for the <sym> element `symbol`, or an empty string if it is unknown."""
    try:
        code = int(symbol.get(f"{namespace}char", ""), 16)
    except ValueError:
        return ""
    if 0x100 <= code < 0xD800:
        return chr(code)
    characters = {"Symbol": _SYMBOL_CHARACTERS, "Wingdings": _WINGDINGS_CHARACTERS}
    return characters.get(symbol.get(f"{namespace}font"), {}).get(code & 0xFF, "")


def _parse_count(value: str, default: int) -> int:
    """Return `value` as an integer if it has at most three digits, or else `default`."""
    return int(value) if value.isdecimal() and len(value) < 4 else default


def _merge_cells_vertically(rows: list[list[Cell]]) -> None:
    """Repeat a short cell in each cell of `rows` that continues it, whose `row_span` is 0."""
    cells_by_column: dict[int, Cell] = {}
    for row in rows:
        column = 0
        for index, cell in enumerate(row):
            if cell.row_span:
                cells_by_column[column] = cell
            elif not cell.blocks and column in cells_by_column and is_repeatable(cells_by_column[column]):
                row[index] = cells_by_column[column]
            column += cell.column_span


def _join_code_lines(blocks: list[TextBlock]) -> list[TextBlock]:
    """Return `blocks` with one block for each sequence of code blocks."""
    joined_blocks: list[TextBlock] = []
    for is_code, group in groupby(blocks, lambda block: block.kind == "code"):
        if not is_code:
            joined_blocks += group
        elif (code := build_text_block("\n".join([line.text for line in group]), "code")).text:
            joined_blocks.append(code)
    return joined_blocks
