"""Read a Word document as if all tracked changes were accepted."""

import email
import functools
import posixpath
from urllib.parse import unquote

from lxml import etree

from nutgraf import limits
from nutgraf.document import BODY_KINDS, Document
from nutgraf.errors import InputError
from nutgraf.readers.archive import Archive
from nutgraf.readers.blocks import (
    TextBlock,
    assemble_document,
    build_text_block,
    normalize_whitespace,
    parse_preformatted_prose,
)
from nutgraf.readers.docx.body import BodyReader
from nutgraf.readers.docx.styles import StyleSheet
from nutgraf.readers.markup import HtmlCounter, extract_blocks
from nutgraf.utils.strings import decode_text, has_alphanumeric

_RELATIONSHIPS_PATH = "_rels/.rels"
_DEFAULT_MAIN_PART_PATH = "word/document.xml"
_PROPERTIES_PATH = "docProps/core.xml"
_MAX_EMBEDDING_DEPTH = 3


def parse_document(data: bytes) -> Document:
    """Return the blocks of the DOCX file `data`. Its footnotes and endnotes follow the body.

    Raises:
        InputError: If `data` is not a valid DOCX file, or is over a limit.
    """
    archive = Archive(data)
    blocks = _PackageReader(archive, HtmlCounter(), depth=0).read_blocks()
    return assemble_document(parse_preformatted_prose(blocks), _read_title(archive))


class _PackageReader:
    """Reads the parts of the document in `archive`, which is embedded in `depth` other documents.

    `html_counter` enforces the limits on all embedded HTML.
    """

    def __init__(self, archive: Archive, html_counter: HtmlCounter, depth: int) -> None:
        limits.check_count(depth, _MAX_EMBEDDING_DEPTH, "levels of embedded documents", is_partial=True)
        self._archive = archive
        self._html_counter = html_counter
        self._depth = depth
        self._main_path = _find_main_part(archive)
        self._paragraph_count = 0

    def read_blocks(self) -> list[TextBlock]:
        """Return the blocks of the body, and then those of the notes that it refers to."""
        root = self._read_part(self._main_path)
        if etree.QName(root).localname != "document":
            raise InputError(
                f"the file has the root element {etree.QName(root).localname!r}, so it is not a Word "
                "document: export a spreadsheet or a slide deck as PDF or as text"
            )
        if not any(has_alphanumeric(element.text or "") for element in root.iter("{*}t")) and (
            root.find(".//{*}altChunk") is None
        ):
            return []
        namespace = f"{{{etree.QName(root).namespace}}}"
        styles_path = self._find_part("styles")
        styles = StyleSheet(self._archive.read_xml(styles_path) if styles_path else None, namespace)
        reader = BodyReader(styles, namespace, self._read_chunk)
        blocks = reader.read_blocks(root)
        for note_type in ("footnote", "endnote"):
            if reader.note_ids and (path := self._find_part(f"{note_type}s")):
                for note in self._read_part(path).iterchildren(namespace + note_type):
                    if (note_type, note.get(f"{namespace}id")) in reader.note_ids:
                        blocks += map(_convert_to_footnote, reader.read_blocks(note))
        return blocks

    @functools.cached_property
    def _paths(self) -> dict[str, str]:
        """The member names of the parts that the main part refers to, by relationship ID and by type."""
        directory, name = posixpath.split(self._main_path)
        relationships_path = posixpath.join(directory, "_rels", f"{name}.rels")
        paths = {}
        if relationships_path in self._archive:
            for relationship in self._archive.read_xml(relationships_path).iterchildren(etree.Element):
                target = posixpath.join(directory, unquote(relationship.get("Target", "")))
                part_type = relationship.get("Type", "").rpartition("/")[2]
                paths[relationship.get("Id")] = paths[part_type] = posixpath.normpath(target).lstrip("/")
        return paths

    def _find_part(self, part_type: str) -> str | None:
        """Return the member name of the part of `part_type`, such as "styles", if it exists."""
        path = self._paths.get(part_type, f"word/{part_type}.xml")
        return path if path in self._archive else None

    def _read_part(self, path: str) -> etree._Element:
        """Return the root element of the member `path`, after checking the limits on its paragraphs."""
        root = self._archive.read_xml(path)
        namespace = etree.QName(root).namespace or "none"
        self._paragraph_count += int(root.xpath("count(descendant::w:p)", namespaces={"w": namespace}))
        limits.check_count(self._paragraph_count, limits.MAX_DOCX_PARAGRAPHS, "paragraphs")
        for text_box in root.iter(f"{{{namespace}}}txbxContent"):
            depth = len(list(text_box.iterancestors(f"{{{namespace}}}p"))) + 1
            limits.check_count(depth, limits.MAX_DOCX_PARAGRAPH_DEPTH, "levels of nested paragraphs")
        return root

    def _read_chunk(self, chunk: etree._Element) -> list[TextBlock]:
        """Return the blocks of the HTML, web archive, DOCX or text file that the element `chunk` embeds."""
        path = self._paths.get(next(iter(chunk.values()), ""), "of an altChunk")
        data = self._archive.read_bytes(path)
        suffix = posixpath.splitext(path)[1].lower()
        if data.startswith(b"PK\x03\x04"):
            archive = Archive(data, parent=self._archive)
            return _PackageReader(archive, self._html_counter, self._depth + 1).read_blocks()
        if data.startswith(b"{\\rtf"):
            raise InputError("the document embeds RTF: open it in a word processor and save it again")
        if suffix == ".txt":
            return [build_text_block(block.text, block.kind) for block in Document(decode_text(data)).blocks]
        text = _read_web_archive(data) if suffix in (".mht", ".mhtml") else decode_text(data)
        return extract_blocks(text, self._html_counter)


def _find_main_part(archive: Archive) -> str:
    """Return the name of the member of `archive` that has the document body, or raise `InputError`."""
    if _RELATIONSHIPS_PATH in archive:
        for relationship in archive.read_xml(_RELATIONSHIPS_PATH):
            if relationship.get("Type", "").endswith("/officeDocument"):
                return relationship.get("Target", "").lstrip("/")
    if _DEFAULT_MAIN_PART_PATH in archive:
        return _DEFAULT_MAIN_PART_PATH
    if "content.xml" in archive:
        raise InputError("the file is in OpenDocument format: save it as .docx or export it as PDF")
    raise InputError("the zip archive is not a DOCX or an EPUB: extract it and open its files")


def _read_title(archive: Archive) -> str:
    """Return the title in the document properties of `archive`, or an empty string."""
    if _PROPERTIES_PATH not in archive:
        return ""
    return normalize_whitespace(archive.read_xml(_PROPERTIES_PATH).findtext("{*}title") or "")


def _read_web_archive(data: bytes) -> str:
    """Return the HTML in the MHTML file `data`, or raise `InputError` if it is over the limit on lines."""
    limits.check_count(data.count(b"\n"), limits.MAX_LINES, "lines")
    limits.check_count(data.lower().count(b"multipart/"), limits.MAX_EMAIL_DEPTH, "MIME containers")
    for part in email.message_from_bytes(data).walk():
        if part.get_content_type() == "text/html" and isinstance(
            body := part.get_payload(decode=True), bytes
        ):
            return decode_text(body, part.get_content_charset())
    return ""


def _convert_to_footnote(block: TextBlock) -> TextBlock:
    """Return `block`, which is in a note, as a footnote unless it is code or a table row."""
    return TextBlock(block.text, "footnote") if block.kind in BODY_KINDS else block
