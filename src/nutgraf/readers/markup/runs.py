"""Split the visible text of an HTML tree into typed blocks."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from lxml.html import HtmlElement

from nutgraf import limits
from nutgraf.blocks import BlockKind
from nutgraf.document import BODY_KINDS
from nutgraf.readers.blocks import (
    MAX_HEADING_CHARS,
    TextBlock,
    build_text_block,
    convert_to_superscript,
    has_terminator,
    is_prose,
    normalize_whitespace,
)
from nutgraf.readers.markup.elements import (
    BLOCK_TAGS,
    HEADING_TAGS,
    ROLE_ATTRIBUTES,
    ROLES_BY_TAG,
    AttributeRoles,
    Role,
    extract_formula,
    merge_roles,
    resolve_role,
)
from nutgraf.readers.tables import Cell, convert_table

_KINDS_BY_TAG: dict[str, BlockKind] = {
    **dict.fromkeys(HEADING_TAGS, "heading"),
    **dict.fromkeys(("li", "dt"), "list_item"),
    **dict.fromkeys(("pre", "xmp"), "code"),
    **dict.fromkeys(("caption", "figcaption"), "caption"),
}
_OVERRIDABLE_KINDS = ("prose", "list_item", "heading")  # The tag of an inner element overrides these.
_STRUCTURE_TAGS = frozenset(("table", "tr", "td", "th", "dd"))
_PARENT_TAGS = {"tr": ("table", "thead", "tbody", "tfoot"), "td": ("tr",), "th": ("tr",)}
_SPECIAL_INLINE_TAGS = frozenset(("a", "br", "sup"))
_MIN_LINK_DENSITY = 0.8
_MIN_LINK_ONLY_DENSITY = 0.97
_MAX_NOTE_MARK_CHARS = 20
_MAX_TERM_CHARS = 300
_NOTE_MARK_PATTERN = re.compile(r"(?:\s*+\[[^\]]*+\])++\s*+")
_SPAN_PATTERN = re.compile(r"[0-9]{1,5}")

type _Anchor = tuple[HtmlElement, str]
type _EndHandler = Callable[[], None]


@dataclass(slots=True)
class TextRun:
    """A block with its location in an HTML tree.

    Attributes:
        block: The text and its kind.
        container: The innermost block element that contains the text.
        link_density: The fraction of the characters that are inside links.
        anchor: The location of the longest text fragment, if any: an element, and "text" or "tail".
    """

    block: TextBlock
    container: HtmlElement
    link_density: float
    anchor: _Anchor | None

    @property
    def is_link(self) -> bool:
        """Whether nearly all of the text is inside links."""
        return self.link_density >= _MIN_LINK_DENSITY


def extract_runs(
    tree: HtmlElement,
    hidden_elements: list[HtmlElement] | None = None,
    visible_elements: Collection[HtmlElement] = (),
) -> list[TextRun]:
    """Extract the visible text of `tree`. A block element or two consecutive <br> elements end a run.

    Args:
        tree: The root element.
        hidden_elements: If not None, it receives the skipped elements that a script could show.
        visible_elements: Hidden elements to treat as visible.

    Returns:
        The runs, in document order.

    Raises:
        InputError: If the text is over the character limit.
    """
    extractor = _RunExtractor(tree, [] if hidden_elements is None else hidden_elements, visible_elements)
    extractor.walk_tree()
    return extractor.runs


def classify_link_runs(runs: list[TextRun]) -> list[TextBlock]:
    """Return the blocks of `runs`. A link is boilerplate, unless it is a sentence or follows a colon."""
    is_introduced = False
    for run in runs:
        block = run.block
        is_introduced = is_introduced and block.kind == "list_item"
        if run.link_density >= _MIN_LINK_ONLY_DENSITY and block.kind in BODY_KINDS:
            if not (is_introduced or (block.text[-1] in ".。" and is_prose(block.text))):
                block.kind = "boilerplate"
        elif block.text[-1] in ":：":
            is_introduced = True
    return [run.block for run in runs]


@dataclass(slots=True)
class _Table:
    """The `rows` of an open table that have ended, each with its element and the range of its runs."""

    rows: list[tuple[HtmlElement, range, list[Cell]]] = field(default_factory=list)
    cells: list[Cell] = field(default_factory=list)  # of the open row
    is_layout: bool = False


class _RunExtractor:
    """Collects the `runs` of a tree. `extract_runs` describes the arguments."""

    def __init__(
        self, tree: HtmlElement, hidden_elements: list[HtmlElement], visible_elements: Collection[HtmlElement]
    ) -> None:
        self.runs: list[TextRun] = []
        self._tree = tree
        self._hidden_elements = hidden_elements
        self._visible_elements = visible_elements
        self._attribute_roles = AttributeRoles(tree)
        self._tables: list[_Table] = []
        self._character_count = 0
        # The innermost open block element, the kind of its text, and the index of its first run.
        self._container = tree
        self._kind: BlockKind = "prose"
        self._run_index = 0
        self._outer_containers: list[tuple[HtmlElement, BlockKind, int, str]] = []  # and the inner one's tag
        # The open run. The indices refer to `_fragments`.
        self._fragments: list[str] = []
        self._link_fragments: list[str] = []
        self._link_index: int | None = None  # of the first fragment in the open link
        self._break_index = 0  # after the last <br>
        self._notes: list[TextRun] = []
        self._anchor: _Anchor | None = None
        self._anchor_length = 0

    def walk_tree(self) -> None:
        """Append the runs of the tree."""
        # The loop body runs for each element of a book, so plain inline elements cause no calls.
        fragments, attribute_roles = self._fragments, self._attribute_roles
        close_container = self._close_container
        ancestors: list[tuple[HtmlElement, _EndHandler | None]] = []
        element = self._tree
        while True:
            tag = element.tag
            role = ROLES_BY_TAG.get(tag)
            for attribute in element.items():
                if attribute[0] in ROLE_ATTRIBUTES and (attribute_role := attribute_roles[attribute]):
                    is_tex = tag == "script" and attribute_role == "formula"
                    role = attribute_role if is_tex else merge_roles(role, attribute_role)
            is_read = True
            on_end: _EndHandler | None = None
            if role is None and tag in BLOCK_TAGS:
                self._open_container(element, tag, None)
                on_end = close_container
            elif tag == "a" and role is None:
                on_end = self._open_link(element)
            elif role or tag in _SPECIAL_INLINE_TAGS:
                is_read, on_end = self._open_element(element, tag, role)
            if is_read:
                if (text := element.text) and (fragments or not text.isspace() or self._kind == "code"):
                    fragments.append(text)
                    if len(text) > self._anchor_length and not text.isspace():
                        self._anchor, self._anchor_length = (element, "text"), len(text)
                if len(element):
                    ancestors.append((element, on_end))
                    element = element[0]
                    continue
            while True:  # End `element`, and each ancestor of which it is the last descendant.
                if on_end:
                    on_end()
                if not ancestors:
                    return
                if (text := element.tail) and (fragments or not text.isspace() or self._kind == "code"):
                    fragments.append(text)
                    if len(text) > self._anchor_length and not text.isspace():
                        self._anchor, self._anchor_length = (element, "tail"), len(text)
                if (element := element.getnext()) is not None:
                    break
                element, on_end = ancestors.pop()

    def _open_element(
        self, element: HtmlElement, tag: str, role: Role | None
    ) -> tuple[bool, _EndHandler | None]:
        """Start `element`, which has a `role` or a special `tag`.

        Returns:
            Whether to read its content, and the function to call at its end, if any.
        """
        role = role and resolve_role(element, role)
        kind: BlockKind | None = None
        match role:
            case None:
                pass
            case "hidden" if element in self._visible_elements:
                pass
            case "block":
                if tag not in BLOCK_TAGS and self._kind != "code":
                    self._add_space()
                    if tag not in _SPECIAL_INLINE_TAGS:
                        return True, self._add_space
            case "hidden" | "removed" | "navigation" | "popup":
                if role == "hidden":
                    self._hidden_elements.append(element)
                    if tag in BLOCK_TAGS or tag == "button":
                        self._add_space()
                return False, None
            case "formula":
                self._fragments.append(extract_formula(element))
                return False, None
            case _:
                kind = role
        if tag == "a":
            if kind == "footnote" and len(element.text_content()) <= _MAX_NOTE_MARK_CHARS:
                return False, None
            return True, self._open_link(element)
        if tag == "br":
            self._add_line_break()
        elif tag == "sup":
            return self._open_superscript(element), None
        elif tag in BLOCK_TAGS or (kind and not self._fragments and not (element.tail or "").strip()):
            self._open_container(element, tag, kind)
            return True, self._close_container
        elif kind == "footnote":  # A margin note follows its paragraph.
            if text := normalize_whitespace(element.text_content()):
                self._notes.append(TextRun(TextBlock(text, kind), self._container, 0, None))
            return False, None
        return True, None

    def _add_space(self) -> None:
        """Separate the open run's text from what follows it."""
        if self._fragments:
            self._fragments.append(" ")

    def _open_link(self, element: HtmlElement) -> _EndHandler | None:
        """Start the <a> `element`. Return the function to call at its end, if it is an outermost link."""
        if self._link_index is not None or element.get("href") is None:
            return None
        self._link_index = len(self._fragments)
        return self._close_link

    def _close_link(self) -> None:
        """End the open link."""
        self._link_fragments += self._fragments[self._link_index :]
        self._link_index = None

    def _add_line_break(self) -> None:
        """Handle a <br> element. Outside code, the second of two ends the run."""
        fragments = self._fragments
        if self._kind == "code":
            fragments.append("\n")
        elif self._break_index and not "".join(fragments[self._break_index :]).strip():
            self._end_run()
        elif fragments:
            fragments.append(" ")
            self._break_index = len(fragments)

    def _open_superscript(self, element: HtmlElement) -> bool:
        """Skip the <sup> `element` if it is a footnote mark, or add its number. Return False for both."""
        text = element.text_content()
        superscript = convert_to_superscript(text)
        is_link = self._link_index is not None or element.find(".//a") is not None
        if _NOTE_MARK_PATTERN.fullmatch(text) or (
            is_link and len(text) <= _MAX_NOTE_MARK_CHARS and not (len(text) > 1 and text[:2].isalpha())
        ):
            return False
        if superscript != text:
            self._fragments.append(superscript)
        return superscript == text

    def _open_container(self, element: HtmlElement, tag: str, kind: BlockKind | None) -> None:
        """Start the block `element`. `kind` is the kind that its attributes indicate, if any."""
        outer_kind = self._kind
        if outer_kind == "code":  # a line of highlighted code
            self._end_code_line()
        else:
            if self._fragments:
                self._end_run()
            tag_kind = _KINDS_BY_TAG.get(tag)
            if tag_kind and (
                tag_kind in ("heading", "code") or (not kind and outer_kind in _OVERRIDABLE_KINDS)
            ):
                kind = tag_kind
            self._kind = kind or outer_kind
        self._outer_containers.append((self._container, outer_kind, self._run_index, tag))
        self._container, self._run_index = element, len(self.runs)
        if tag == "table":
            if self._tables:
                self._tables[-1].is_layout = True
            self._tables.append(_Table(is_layout=element.get("role") in ("presentation", "none")))

    def _close_container(self) -> None:
        """End the innermost block element."""
        element, kind, run_index = self._container, self._kind, self._run_index
        outer_container, outer_kind, outer_run_index, tag = self._outer_containers.pop()
        if outer_kind == "code":
            self._end_code_line()
        elif self._fragments or self._notes:
            self._end_run()
        self._container, self._kind, self._run_index = outer_container, outer_kind, outer_run_index
        if tag not in _STRUCTURE_TAGS:
            return
        if tag == "dd":
            if not self._tables:  # Removing a run would shift the ranges of an open table's rows.
                self._join_terms(run_index)
        elif tag == "table":
            table = self._tables.pop()
            if not table.is_layout and kind in BODY_KINDS:
                self._convert_table(table, run_index)
        elif self._tables and not (table := self._tables[-1]).is_layout:
            if element.getparent().tag not in _PARENT_TAGS[tag]:
                table.is_layout = True  # In malformed markup, rows and cells can overlap.
            elif tag == "tr":
                table.rows.append((element, range(run_index, len(self.runs)), table.cells))
                table.cells = []
            else:
                table.cells.append(_build_cell(element, [run.block for run in self.runs[run_index:]]))

    def _end_code_line(self) -> None:
        """Add a line break to the open run of code, unless it is empty or ends with one."""
        if self._fragments and not self._fragments[-1].endswith("\n"):
            self._fragments.append("\n")

    def _end_run(self) -> None:
        """Append the open run unless it is blank, and then its margin notes."""
        text, kind = "".join(self._fragments), self._kind
        if self._anchor is None and kind == "prose" and len(text.strip()) > 2:
            kind = "code"  # a formula on a line of its own
        if self._link_index is not None:  # The link continues in the next run.
            self._close_link()
            self._link_index = 0
        link_length = 0
        if self._link_fragments:
            link_length = len(" ".join("".join(self._link_fragments).split()))
            self._link_fragments.clear()
        block = build_text_block(text, kind)
        if length := len(block.text):
            if kind == "heading" and length > MAX_HEADING_CHARS:
                block.kind = "prose"
            self._character_count += length
            limits.check_character_count(self._character_count)
            self.runs.append(TextRun(block, self._container, link_length / length, self._anchor))
        if self._notes:
            self.runs += self._notes
            self._notes = []
        self._fragments.clear()
        self._anchor = None
        self._anchor_length = self._break_index = 0

    def _join_terms(self, run_index: int) -> None:
        """Prefix the first run of a <dd> element, at `run_index`, with its terms."""
        runs = self.runs
        if run_index == len(runs) or runs[run_index].block.kind not in BODY_KINDS:
            return
        start = run_index
        while (
            start > self._run_index
            and runs[start - 1].container.tag == "dt"
            and len(runs[start - 1].block.text) <= _MAX_TERM_CHARS
            and not has_terminator(runs[start - 1].block.text)
        ):
            start -= 1
        run = runs[run_index]
        if start < run_index and run.container.tag != "dt":
            terms = ", ".join([term.block.text for term in runs[start:run_index]]).rstrip(":： ")
            run.link_density *= len(run.block.text) / (len(run.block.text) + len(terms))
            run.block = TextBlock(f"{terms}: {run.block.text}", "list_item")
            del runs[start:run_index]

    def _convert_table(self, table: _Table, run_index: int) -> None:
        """Replace the runs of `table`, from `run_index` on, with one run for each row."""
        row_blocks = convert_table([cells for _, _, cells in table.rows])
        if row_blocks is None:
            return
        converted_runs = []
        next_index = run_index
        for (element, indices, cells), blocks in zip(table.rows, row_blocks, strict=True):
            converted_runs += self.runs[next_index : indices.start]  # such as the caption
            next_index = indices.stop
            row_runs = {id(run.block): run for run in self.runs[indices.start : indices.stop]}
            cell_runs = [
                row_runs.pop(id(block)) for cell in cells for block in cell.blocks if id(block) in row_runs
            ]
            converted_runs += row_runs.values()  # text between the cells
            runs_by_block = {id(run.block): run for run in cell_runs}
            for block in blocks:
                converted_runs.append(runs_by_block.get(id(block)) or _merge_runs(block, element, cell_runs))
        self.runs[run_index:next_index] = converted_runs


def _merge_runs(block: TextBlock, row: HtmlElement, cell_runs: list[TextRun]) -> TextRun:
    """Return the run for `block`, which has the text of the `cell_runs` of the <tr> element `row`."""
    length = sum([len(run.block.text) for run in cell_runs])
    link_length = sum([run.link_density * len(run.block.text) for run in cell_runs])
    return TextRun(block, row, link_length / max(length, 1), cell_runs[0].anchor if cell_runs else None)


def _build_cell(element: HtmlElement, blocks: list[TextBlock]) -> Cell:
    """Return the cell for the <td> or <th> `element`, which contains `blocks`."""
    is_header = element.tag == "th" or element.getparent().getparent().tag == "thead"
    if not is_header and len(blocks) == 1 and len(element) == 1 and element.getparent().getprevious() is None:
        bold = next(element.iter("b", "strong"), None)
        is_header = bold is not None and normalize_whitespace(bold.text_content()) == blocks[0].text
    column_span, row_span = element.get("colspan"), element.get("rowspan")
    if column_span is row_span is None:
        return Cell(blocks, is_header)
    return Cell(blocks, is_header, _parse_span(column_span), _parse_span(row_span))


def _parse_span(value: str | None) -> int:
    """Return the number in `value`, a `colspan` or `rowspan` attribute, or 1."""
    match = _SPAN_PATTERN.search(value or "")
    return int(match[0]) if match else 1
