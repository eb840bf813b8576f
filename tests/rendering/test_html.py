"""The HTML page of summaries."""

import subprocess
import sys

import lxml.html
from hypothesis import given
from hypothesis import strategies as st

import nutgraf
from nutgraf.document import Document
from nutgraf.rendering import DocumentSummary
from nutgraf.rendering.html import render_html
from nutgraf.summary import Reason, Sentence, Summary

FERRY_MARKDOWN = b'# Ferry\n\nThe "Norway" ferry\'s back. It sails daily.\n\n## Fares\n\nFares rise & fall.'
HTML_SYNTAX_STRINGS = st.lists(
    st.sampled_from(["<script>", "</p>", "&amp;", '"', "'", "{{ 1 }}", "{% if %}", "word"]), min_size=1
).map("".join)


def summarize_ferry(**options):
    """Return the `DocumentSummary` of `FERRY_MARKDOWN`, summarized with `options`."""
    document = nutgraf.read(FERRY_MARKDOWN)
    return DocumentSummary(document, nutgraf.summarize(document, **options))


def test_render_html_writes_summary_and_highlighted_document():
    page = "".join(render_html([summarize_ferry(sentences=1, interests="Norway")]))
    sentence_html = "The &quot;<b>Norway</b>&quot; ferry&#x27;s back."
    assert page.partition("<body>\n")[2].splitlines() == [
        "<article>",
        '<h1 dir="auto">Ferry</h1>',
        '<section class="summary">',
        "<ul>",
        f'<li dir="auto"><a href="#d1-s0">{sentence_html}</a> <small>(Norway)</small></li>',
        "</ul>",
        "</section>",
        f'<p dir="auto"><mark id="d1-s0">{sentence_html}</mark> It sails daily.</p>',
        '<h2 dir="auto">Fares</h2>',
        '<p dir="auto">Fares rise &amp; fall.</p>',
        "</article>",
        "</body>",
        "</html>",
    ]


def test_render_html_adds_ellipsis_only_in_summary():
    page = lxml.html.fromstring("".join(render_html([summarize_ferry(words=2)])))
    assert page.find(".//li").text_content() == page.find(".//mark").text_content() + "…"


def test_render_html_links_sentences_of_many_documents_to_unique_anchors():
    page = lxml.html.fromstring("".join(render_html([summarize_ferry(sentences=2)] * 2)))
    anchors = page.xpath("//mark/@id")
    assert len(set(anchors)) == 4
    assert page.xpath("//li/a/@href") == [f"#{anchor}" for anchor in anchors]


def test_render_html_yields_article_before_reading_next_result():
    results = iter([summarize_ferry(), summarize_ferry()])
    assert any("</article>" in fragment for fragment in render_html(results))
    assert len(list(results)) == 1


def test_render_html_yields_nothing_without_results():
    assert list(render_html([])) == []


@given(HTML_SYNTAX_STRINGS)
def test_render_html_escapes_document_text(text):
    reason = Reason(text, "interests", False, ((0, len(text)),))
    sentence = Sentence(text, 0, 0, len(text), 1.0, matched=(text,), reasons=(reason,))
    result = DocumentSummary(Document(f"{text}\n\n{text}", title=text), Summary((sentence,)))
    page = lxml.html.fromstring("".join(render_html([result])))
    assert [element.text_content() for element in page.xpath("//title | //h1 | //a | //p")] == [text] * 5
    assert page.find(".//small").text_content() == f"({text})"


def test_rendering_package_imports_jinja2_lazily():
    program = "import sys, nutgraf.rendering; print('jinja2' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"
