"""Builders of test documents in each input format."""

import io
import zipfile
from email.message import EmailMessage

import nutgraf

FERRY_SENTENCE = "The ferry returns to the island on Monday."
FARES_SENTENCE = "Fares will rise by a tenth in the spring."
WORD_NAMESPACE = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"

# The style IDs are localized, as in a German installation of Word.
_DOCX_STYLE_NAMES = {"Titel1": "heading 1", "Verz1": "toc 1", "Pre": "Preformatted Text"}


def read_document(content, format=None):
    """Return the document in `content`, which is bytes or a string to encode as UTF-8."""
    return nutgraf.read(content.encode() if isinstance(content, str) else content, format=format)


def read_blocks(content, format=None):
    """Return the kind and the text of each block of `content`. The arguments are those of `read_document`."""
    return [(block.kind, block.text) for block in read_document(content, format).blocks]


def read_sentences(source, format=None):
    """Return all sentences of `source` that can be in a summary. The arguments are those of `read`."""
    return nutgraf.summarize(nutgraf.read(source, format=format), ratio=1).text.split("\n")


def build_zip(members):
    """Return a zip archive of `members`, which maps names to contents."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def build_docx_paragraph(text, style_id="Normal", properties_xml=""):
    """Return the XML of a paragraph with `text`, `style_id` and the additional `properties_xml`."""
    return f'<p><pPr><pStyle w:val="{style_id}"/>{properties_xml}</pPr><r><t>{text}</t></r></p>'


def build_docx(body_xml, extra_styles_xml="", extra_members=()):
    """Return a DOCX file with `body_xml`, `extra_styles_xml` and `extra_members` (names to contents)."""
    namespaces = f'xmlns="{WORD_NAMESPACE}" xmlns:w="{WORD_NAMESPACE}"'
    styles_xml = "".join(
        f'<style w:styleId="{style_id}"><name w:val="{name}"/></style>'
        for style_id, name in _DOCX_STYLE_NAMES.items()
    )
    return build_zip(
        {
            "word/document.xml": f"<document {namespaces}><body>{body_xml}</body></document>",
            "word/styles.xml": f"<styles {namespaces}>{styles_xml}{extra_styles_xml}</styles>",
            **dict(extra_members),
        }
    )


def build_epub(extra_members=()):
    """Return an EPUB file with a navigation page, two chapters and `extra_members` (names to contents)."""
    package_xml = """<package xmlns="http://www.idpf.org/2007/opf">
        <metadata><title>Crossings</title></metadata>
        <manifest><item id="n" href="nav.xhtml" properties="nav"/><item id="b" href="a.xhtml"/>
        <item id="a" href="first%20part.xhtml"/></manifest>
        <spine><itemref idref="n"/><itemref idref="a"/><itemref idref="b"/></spine></package>"""
    first_chapter = f"<html><head><title/></head><body><h1>Ferry</h1><p>{FERRY_SENTENCE}</p></body>"
    second_chapter = (
        f'<p>{FARES_SENTENCE}<a epub:type="noteref" href="#n">1</a></p>'
        '<aside epub:type="footnote">A footnote.</aside>'
    )
    members = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfile full-path="book/package.opf"/></container>',
        "book/package.opf": package_xml,
        "book/nav.xhtml": "<p>This is only the list of chapters.</p>",
        "book/a.xhtml": second_chapter,
        "book/first part.xhtml": first_chapter,
    }
    return build_zip(members | dict(extra_members))


def build_email(body, subject="Ferry", subtype="plain", transfer_encoding=None):
    """Return a MIME message with `subject`, an attachment, and `body` as `subtype` in `transfer_encoding`."""
    message = EmailMessage()
    message["From"] = "ada@example.org"
    message["Subject"] = subject
    message.set_content(body, subtype=subtype, cte=transfer_encoding)
    message.add_attachment("An attachment is not the message.", filename="note.txt")
    message.set_boundary("boundary")
    return bytes(message)
