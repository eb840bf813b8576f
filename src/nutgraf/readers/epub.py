"""Read the chapters of an EPUB book in spine order."""

import posixpath
from collections.abc import Iterator
from urllib.parse import unquote

from lxml import etree

from nutgraf import limits
from nutgraf.blocks import BlockKind
from nutgraf.document import BODY_KINDS, Document
from nutgraf.errors import InputError
from nutgraf.readers.archive import Archive
from nutgraf.readers.blocks import TextBlock, assemble_document, normalize_whitespace
from nutgraf.readers.markup import HtmlCounter, extract_tree_blocks, parse_xhtml

_CONTAINER_PATH = "META-INF/container.xml"
_ENCRYPTION_PATH = "META-INF/encryption.xml"
_NAVIGATION_GUIDE_TYPES = ("toc", "loi", "lot")
_KINDS_BY_GUIDE_TYPE: dict[str, BlockKind] = {
    **dict.fromkeys(("cover", "title-page", "index", "copyright-page", "colophon"), "boilerplate"),
    "bibliography": "reference",
    "notes": "footnote",
}


def parse_document(data: bytes) -> Document:
    """Return the blocks of the EPUB file `data`.

    Raises:
        InputError: If `data` is not a valid EPUB file, is encrypted, or is over a limit.
    """
    archive = Archive(data)
    root_file = archive.read_xml(_CONTAINER_PATH).find(".//{*}rootfile")
    if root_file is None:
        raise InputError(f"the EPUB has no rootfile element in {_CONTAINER_PATH}: download it again")
    package_path = root_file.get("full-path", "")
    package = archive.read_xml(package_path)
    kinds_by_path = dict(_iterate_chapters(package, posixpath.dirname(package_path)))
    limits.check_count(len(kinds_by_path), limits.MAX_EPUB_CHAPTERS, "chapters")
    # A book without DRM may still list its fonts as encrypted.
    if not _read_encrypted_paths(archive).isdisjoint(kinds_by_path):
        raise InputError("the book is encrypted (DRM): use a copy without DRM")

    blocks = _iterate_blocks(archive, kinds_by_path)
    return assemble_document(blocks, normalize_whitespace(package.findtext(".//{*}title") or ""))


def _iterate_blocks(archive: Archive, kinds_by_path: dict[str, BlockKind | None]) -> Iterator[TextBlock]:
    """Yield the blocks of the chapters in `kinds_by_path`. A chapter's kind, if any, applies to its prose."""
    chapters = list(map(archive.read_bytes, kinds_by_path))
    for tree, kind in zip(parse_xhtml(chapters, HtmlCounter()), kinds_by_path.values(), strict=True):
        for block in extract_tree_blocks(tree):
            if kind and block.kind in BODY_KINDS:
                block.kind = kind
            yield block


def _iterate_chapters(
    package: etree._Element, package_directory: str
) -> Iterator[tuple[str, BlockKind | None]]:
    """Yield the member name of each chapter of `package`, and its kind if it is front or back matter."""
    items_by_id = {item.get("id"): item for item in package.iter("{*}item")}
    # An href with a fragment refers to only part of a file, so it matches no item.
    guide_types = {entry.get("href"): entry.get("type") for entry in package.iter("{*}reference")}
    spine = {entry.get("idref"): entry for entry in package.iter("{*}itemref")}
    for item_id, entry in spine.items():
        item = items_by_id.get(item_id)
        if item is None or "html" not in item.get("media-type", "html"):
            continue
        href = item.get("href", "")
        path = posixpath.normpath(posixpath.join(package_directory, unquote(href)))
        guide_type = guide_types.get(href, "")
        if len(spine) == 1:
            yield path, None
        elif "nav" not in item.get("properties", "").split() and guide_type not in _NAVIGATION_GUIDE_TYPES:
            # An item outside the linear reading order has notes, or the answers to exercises.
            default_kind: BlockKind | None = "footnote" if entry.get("linear") == "no" else None
            yield path, _KINDS_BY_GUIDE_TYPE.get(guide_type, default_kind)


def _read_encrypted_paths(archive: Archive) -> set[str]:
    """Return the member names that the encryption manifest of `archive` lists."""
    if _ENCRYPTION_PATH not in archive:
        return set()
    references = archive.read_xml(_ENCRYPTION_PATH).iter("{*}CipherReference")
    return {unquote(reference.get("URI", "")) for reference in references}
