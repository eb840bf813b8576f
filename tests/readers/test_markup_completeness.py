"""Every visible word of a generated body is in `Document.text`, and no invisible word is."""

import random
import re
from itertools import count
from typing import NamedTuple

import pytest

from tests.helpers.documents import build_docx, build_epub, read_document

# Words that resemble the names of boilerplate or of markup.
KEYWORDS = (
    "notes references contents sources comments social related footer confidential cookies 2027".split()
)
SECTION_NAMES = ["Notes", "References", "Contents", "Comments", "Social impact", "Related work", "Sources"]
NODE_TYPES = "paragraph paragraph paragraph heading list table code quote link deleted section".split()
SITE_TEMPLATE = """<html><head><meta property="og:title" content="Gazette"></head><body>
<div class="menu"><ul><li><a href="/a">invisible0</a><li><a href="/b">invisible1</a>
<li><a href="/c">invisible2</a></ul></div><main><article>{}</article></main>
<div id="comments"><p>This is the comment invisible3 that a reader left.</p></div>
<footer><p>The publisher invisible4 reserves all of its rights.</p></footer></body></html>"""


class Node(NamedTuple):
    """A block of `type` with `rows` of texts. Only a table has several texts in a row."""

    type: str
    rows: list[list[str]]


def generate_nodes(seed):
    """Return a body for `seed`. Each text has a unique word that starts with "visible" or "invisible"."""
    generator = random.Random(seed)
    identifiers = count(10)

    def generate_text(prefix="visible", is_sentence=False):
        word_count = generator.choice([15, 30] if is_sentence else [0, 1, 6, 20])
        words = [f"{prefix}{next(identifiers)}", *generator.choices(KEYWORDS, k=word_count)]
        return " ".join(words) + ("." if is_sentence else generator.choice(["", ".", ":"]))

    nodes = []
    for node_type in generator.choices(NODE_TYPES, k=generator.randint(1, 10)):
        row_count = generator.randint(1, 3) if node_type in ("list", "table", "code") else 1
        column_count = generator.randint(1, 3) if node_type == "table" else 1
        prefix = "invisible" if node_type == "deleted" else "visible"
        rows = [[generate_text(prefix) for _ in range(column_count)] for _ in range(row_count)]
        if node_type == "section":
            rows.insert(0, [generator.choice(SECTION_NAMES)])
        nodes.append(Node(node_type, rows))
    first, last = (Node("paragraph", [[generate_text(is_sentence=True)]]) for _ in range(2))
    return [first, *nodes, last]


def render_markdown(node):
    texts = [row[0] for row in node.rows]
    table_lines = [f"| {' | '.join(row)} |" for row in node.rows]
    table_lines.insert(1, "|---" * len(node.rows[0]) + "|")
    return {
        "heading": f"## {texts[0]}",
        "list": "\n".join(f"- {text}" for text in texts),
        "table": "\n".join(table_lines),
        "code": "\n".join(["```", *texts, "```"]),
        "quote": f"> {texts[0]}",
        "link": f"[{texts[0]}](page.html)",
        "deleted": f"~~{texts[0]}~~",
        "section": f"## {texts[0]}\n\n{texts[-1]}",
    }.get(node.type, texts[0])


def render_html(node):
    texts = [row[0] for row in node.rows]
    cell_tags = ["th" if len(texts[0]) % 2 else "td", "td", "td"]
    rows = [
        "".join(f"<{tag}>{text}</{tag}>" for text in row)
        for tag, row in zip(cell_tags, node.rows, strict=False)
    ]
    slug = texts[0].lower().replace(" ", "-")
    return {
        "heading": f"<h2>{texts[0]}</h2>",
        "list": f"<ul><li>{'</li><li>'.join(texts)}</li></ul>",
        "table": f"<table><tr>{'</tr><tr>'.join(rows)}</tr></table>",
        "code": f"<div class='highlight'><pre>{'\n'.join(texts)}</pre></div>",
        "quote": f"<blockquote><p>{texts[0]}</p></blockquote>",
        "link": f"<p><a href='page.html'>{texts[0]}</a></p>",
        "deleted": f"<p style='display: none'>{texts[0]}</p>",
        "section": f"<section id='{slug}'><h2>{texts[0]}</h2><p>{texts[-1]}</p></section>",
    }.get(node.type, f"<p>{texts[0]}</p>")


def render_docx(node):
    def render_paragraph(text, style_id="Normal", run_properties=""):
        return (
            f'<p><pPr><pStyle w:val="{style_id}"/></pPr><r><rPr>{run_properties}</rPr><t>{text}</t></r></p>'
        )

    texts = [row[0] for row in node.rows]
    rows = ["".join(f"<tc>{render_paragraph(text)}</tc>" for text in row) for row in node.rows]
    return {
        "heading": render_paragraph(texts[0], "Titel1"),
        "list": "".join(render_paragraph(text, "ListBullet") for text in texts),
        "table": f"<tbl><tr>{'</tr><tr>'.join(rows)}</tr></tbl>",
        "code": "".join(render_paragraph(text, "Pre") for text in texts),
        "quote": f"<sdt><sdtContent>{render_paragraph(texts[0], 'Quote')}</sdtContent></sdt>",
        "link": f'<p><hyperlink w:anchor="top"><r><t>{texts[0]}</t></r></hyperlink></p>',
        "deleted": render_paragraph(texts[0], run_properties="<strike/>"),
        "section": render_paragraph(texts[0], "Titel1") + render_paragraph(texts[-1]),
    }.get(node.type, render_paragraph(texts[0]))


BUILDERS = {
    "markdown": lambda nodes: "\n\n".join(map(render_markdown, nodes)),
    "html": lambda nodes: "".join(map(render_html, nodes)),
    "html in a site": lambda nodes: SITE_TEMPLATE.format("".join(map(render_html, nodes))),
    "docx": lambda nodes: build_docx("".join(map(render_docx, nodes))),
    "epub": lambda nodes: build_epub({"book/a.xhtml": "".join(map(render_html, nodes))}),
}


@pytest.mark.parametrize("builder_name", BUILDERS)
def test_read_keeps_every_visible_word_in_order(builder_name):
    for seed in range(100):
        nodes = generate_nodes(seed)
        document = read_document(BUILDERS[builder_name](nodes), builder_name.split()[0])
        texts = [text for node in nodes if node.type != "deleted" for row in node.rows for text in row]
        assert set(re.findall(r"\w*visible\d+", document.text)) == set(
            re.findall(r"visible\d+", " ".join(texts))
        ), seed
        assert all(text.rstrip(":") in document.text for text in texts), seed
        offsets = [
            document.text.index(node.rows[-1][0].rstrip(":"))
            for node in nodes
            if node.type not in ("deleted", "table")
        ]
        assert offsets == sorted(offsets), seed
