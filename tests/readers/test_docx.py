"""The blocks, styles, tracked changes and embedded files of Word documents."""

from pathlib import Path

import pytest

import nutgraf
from tests.helpers.documents import (
    FARES_SENTENCE,
    FERRY_SENTENCE,
    WORD_NAMESPACE,
    build_docx,
    build_docx_paragraph,
    build_zip,
    read_blocks,
    read_document,
)


def test_read_docx_joins_consecutive_deleted_paragraph_marks_in_order():
    body = "".join(
        build_docx_paragraph(f"{word} ", properties_xml="<rPr><del/></rPr>")
        for word in FERRY_SENTENCE.split()
    )
    assert (
        read_document(build_docx(body + build_docx_paragraph(FARES_SENTENCE)), "docx").text
        == f"{FERRY_SENTENCE} {FARES_SENTENCE}"
    )


def test_read_docx_does_not_resolve_external_entity():
    secret_path = Path("secret.txt").absolute()
    secret_path.write_text("classified")
    xml = f'<!DOCTYPE d [<!ENTITY e SYSTEM "{secret_path.as_uri()}">]>'
    xml += f'<document xmlns="{WORD_NAMESPACE}"><p><t>A text. &e;</t></p></document>'
    assert nutgraf.read(build_zip({"word/document.xml": xml})).text == "A text."


STYLES_XML = """<style w:styleId="Report"><name w:val="Report"/><basedOn w:val="Titel1"/></style>
    <style w:styleId="Loop"><name w:val="Code of Conduct"/><basedOn w:val="Loop"/></style>
    <style w:styleId="Hidden"><rPr><vanish/></rPr></style>
    <style w:styleId="Hint"><basedOn w:val="Hidden"/></style>
    <style w:styleId="Steps"><pPr><numPr><numId w:val="3"/></numPr></pPr></style>"""
MATH_NAMESPACE = "http://schemas.openxmlformats.org/officeDocument/2006/math"


def build_row(*cells):
    """Return the XML of a table row. Each of `cells` is a text, or the XML of an empty cell's properties."""
    cells_xml = [f"<tcPr>{cell}</tcPr><p/>" if "<" in cell else build_docx_paragraph(cell) for cell in cells]
    return f"<tr><tc>{'</tc><tc>'.join(cells_xml)}</tc></tr>"


@pytest.mark.parametrize(
    "body, expected",
    [
        (build_docx_paragraph("Budget", "Report"), [("heading", "Budget")]),
        (build_docx_paragraph("Refuse gifts", "Loop"), [("prose", "Refuse gifts")]),
        (build_docx_paragraph("Type here", "Hint"), []),
        (build_docx_paragraph("Moor", "Steps"), [("list_item", "Moor")]),
        (build_docx_paragraph("Moor", "Steps", '<numPr><numId w:val="0"/></numPr>'), [("prose", "Moor")]),
        (build_docx_paragraph("The quay", "Caption"), [("caption", "The quay")]),
        (
            "".join(build_docx_paragraph(line, "Pre") for line in ("if a:", "", "  b")),
            [("code", "if a:\n\n  b")],
        ),
        (
            '<p><r><rPr><rStyle w:val="Hint"/></rPr><t>Ten</t></r><r><rPr><dstrike/></rPr><t>Six</t></r>'
            '<r><rPr><rStyle w:val="Hint"/><vanish w:val="0"/></rPr><t>Two </t></r>'
            '<r><sym w:font="Symbol" w:char="F06D"/><t>m</t></r></p>',
            [("prose", "Two μm")],
        ),
        (
            f'<p><r><t>Take </t></r><oMath xmlns="{MATH_NAMESPACE}"><f><num><r><t>a+b</t></r></num><den>'
            "<sSup><e><r><t>n</t></r></e><sup><r><t>2</t></r></sup></sSup></den></f></oMath></p>",
            [("prose", "Take (a+b)/n²")],
        ),
        (
            f"<tbl>{build_row('Port', 'Day', 'Fare')}{build_row('Oban', 'Monday', '4')}"
            f"{build_row('<vMerge/>', 'Friday', '6')}</tbl>",
            [
                ("table_row", "Port: Oban; Day: Monday; Fare: 4"),
                ("table_row", "Port: Oban; Day: Friday; Fare: 6"),
            ],
        ),
    ],
    ids=range(10),
)
def test_read_docx_classifies_blocks_by_inherited_format(body, expected):
    data = build_docx(body + build_docx_paragraph(FARES_SENTENCE), STYLES_XML)
    assert read_blocks(data) == [*expected, ("prose", FARES_SENTENCE)]


def test_read_docx_appends_only_footnotes_that_visible_text_refers_to():
    body = f'<p><r><t>{FERRY_SENTENCE}</t><footnoteReference w:id="1"/></r>'
    body += '<del><r><footnoteReference w:id="2"/></r></del></p>'
    notes = "".join(f'<footnote w:id="{n}">{build_docx_paragraph(f"Note {n}")}</footnote>' for n in (1, 2))
    part = f'<footnotes xmlns="{WORD_NAMESPACE}" xmlns:w="{WORD_NAMESPACE}">{notes}</footnotes>'
    data = build_docx(body, extra_members={"word/footnotes.xml": part})
    assert read_blocks(data) == [("prose", FERRY_SENTENCE), ("footnote", "Note 1")]


@pytest.mark.parametrize(
    "name, content",
    [
        ("chunk.html", f"<p>{FERRY_SENTENCE}"),
        ("chunk.txt", FERRY_SENTENCE),
        (
            "chunk.mht",
            "Content-Type: multipart/related; boundary=b\n\n--b\n"
            f"Content-Type: text/html\n\n<p>{FERRY_SENTENCE}\n--b--",
        ),
        ("chunk.docx", build_docx(build_docx_paragraph(FERRY_SENTENCE))),
    ],
    ids=["html", "text", "mhtml", "docx"],
)
def test_read_docx_reads_embedded_file_in_place(name, content):
    relationships = f'<Relationships><Relationship Id="c" Target="/word/{name}"/></Relationships>'
    members = {"word/_rels/document.xml.rels": relationships, f"word/{name}": content}
    data = build_docx('<altChunk id="c"/>' + build_docx_paragraph(FARES_SENTENCE), extra_members=members)
    assert read_blocks(data) == [("prose", FERRY_SENTENCE), ("prose", FARES_SENTENCE)]


def test_read_docx_classifies_clause_in_heading_style_as_prose():
    clause = f"{FERRY_SENTENCE} {FARES_SENTENCE}"
    content = build_docx(build_docx_paragraph("Fares.", "Titel1") + build_docx_paragraph(clause, "Titel1"))
    assert read_blocks(content) == [("heading", "Fares."), ("prose", clause)]
