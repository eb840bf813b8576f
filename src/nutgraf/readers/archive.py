"""Read the members of a DOCX or EPUB zip archive, within the size limits."""

import io
import unicodedata
import zipfile
import zlib
from collections import Counter

from lxml import etree

from nutgraf import limits
from nutgraf.errors import InputError
from nutgraf.utils.messages import add_command_advice

_CORRUPT_ARCHIVE_MESSAGE = "the archive is corrupt or truncated: download or save the file again"
_CENTRAL_DIRECTORY_SIGNATURE = b"PK\x01\x02"
_ENCRYPTED_FLAG = 0x1
_UTF8_NAME_FLAG = 0x800


class Archive:
    """A zip archive with case-insensitive member names. The size limits apply to the sum of all reads.

    Args:
        data: The contents of the zip file.
        parent: The archive that contains this one, and shares its size limits.

    Raises:
        InputError: If `data` is not a valid zip archive, or has too many members.
    """

    def __init__(self, data: bytes, parent: Archive | None = None) -> None:
        if not data.startswith(b"PK"):
            message = "the content is not a zip archive, as DOCX and EPUB require: check the file name"
            raise InputError(add_command_advice(message, "you can specify the format"))
        # ZipFile loads every central directory record, whatever count the archive declares.
        member_count = data.count(_CENTRAL_DIRECTORY_SIGNATURE)
        limits.check_count(member_count, limits.MAX_ARCHIVE_MEMBERS, "archive members")
        try:
            self._zip_file = zipfile.ZipFile(io.BytesIO(data))
        except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
            raise InputError(_CORRUPT_ARCHIVE_MESSAGE) from error
        self._members = {
            _normalize_name(_decode_name(member)): member for member in self._zip_file.infolist()
        }
        self._counts: Counter[str] = parent._counts if parent else Counter()

    def __contains__(self, name: str) -> bool:
        return _normalize_name(name) in self._members

    def read_bytes(self, name: str) -> bytes:
        """Return the decompressed contents of the member `name`.

        Raises:
            InputError: If the member is missing, encrypted, corrupt or compressed with a method other than
                deflate, or the size limit is exceeded.
        """
        member = self._members.get(_normalize_name(name))
        if member is None:
            raise InputError(f"the archive member {name} is missing: download or save the file again")
        if member.flag_bits & _ENCRYPTED_FLAG:
            raise InputError("the archive is password-protected: save a copy without a password")
        self._counts["bytes"] += member.file_size
        limits.check_byte_count(self._counts["bytes"], limits.MAX_MARKUP_BYTES, "the decompressed text is")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(
                f"the archive member {name} has the unsupported compression method {member.compress_type}: "
                "download or save the file again"
            )
        try:
            with self._zip_file.open(member) as stream:
                return stream.read(member.file_size)  # The actual size may exceed the declared size.
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
            raise InputError(_CORRUPT_ARCHIVE_MESSAGE) from error

    def read_xml(self, name: str) -> etree._Element:
        """Return the root element of the XML member `name`. Entities are not resolved.

        Raises:
            InputError: If `read_bytes` fails, the XML is invalid, or the node limit is exceeded.
        """
        data = self.read_bytes(name)
        self._counts["nodes"] += _estimate_node_count(data)
        limits.check_count(self._counts["nodes"], limits.MAX_XML_NODES, "XML nodes")
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        try:
            return etree.fromstring(data, parser)
        except etree.XMLSyntaxError as error:
            raise InputError(
                f"the archive member {name} is corrupt or nested too deeply: save the file again"
            ) from error


def _decode_name(member: zipfile.ZipInfo) -> str:
    """Return the name of `member`. DOCX and EPUB require UTF-8, but not every archiver sets its flag."""
    if member.flag_bits & _UTF8_NAME_FLAG:
        return member.filename
    return member.orig_filename.encode("cp437").decode(errors="replace")


def _normalize_name(name: str) -> str:
    """Return the member `name` without the differences between the file systems of Windows and macOS."""
    return unicodedata.normalize("NFC", name).replace("\\", "/").lower()


def _estimate_node_count(xml: bytes) -> int:
    """Estimate the node count of `xml` from its delimiters, without parsing it."""
    tag_count = xml.count(b"<")
    element_count = tag_count - xml.count(b"</")
    text_node_count = tag_count - xml.count(b"><")
    attribute_count = xml.count(b"=")
    entity_count = xml.count(b"&") - xml.count(b"&#")
    # An attribute or an entity reference is two nodes: itself and a text node.
    return element_count + text_node_count + 2 * (attribute_count + entity_count)
