"""The selection of a web page's main content."""

import json
from itertools import batched

import pytest

import nutgraf
from nutgraf import limits
from nutgraf.readers.html import extractor
from tests.helpers.data import generate_sentences
from tests.helpers.documents import FERRY_SENTENCE, read_blocks, read_document, read_sentences

SENTENCES = generate_sentences(12)
FIRST_HALF, SECOND_HALF = (
    "".join(f"<p>{text}</p>" for text in half) for half in batched(SENTENCES, 6, strict=True)
)
ARTICLE_JSON = json.dumps({"@graph": [{"articleBody": "\n".join(SENTENCES)}]})
OTHER_SENTENCE = "Our weekly letter brings you the best stories of the coast."


def build_page(body):
    """Return a page of a site, with a menu and a footer around `body`."""
    links = "".join(f'<li><a href="/{index}">Desk {index}</a></li>' for index in range(5))
    return f"""<html><head><meta property="og:title" content="Ferry"></head>
        <body><div><ul>{links}</ul></div>{body}<footer><p>All rights are reserved.</p></footer>"""


def test_read_html_keeps_entire_article_in_order():
    expected = generate_sentences(24)
    body = "".join(
        f"<h2>Part</h2><p>{sentences[0]} {sentences[1]}</p>{sentences[2]}"
        for sentences in batched(expected, 3, strict=True)
    )
    teasers = "".join(
        f'<li><a href="/{index}">Read another fine story, number {index}.</a></li>' for index in range(9)
    )
    page = f"""<html><body><div><ul>{teasers}</ul></div><div class="post"><article>{body}</article></div>
        <div class="widget"><div><p>Our weekly letter brings you the best of the coast.</p></div></div>
        <div id="comments"><p>What a dreadful article this was to read.</p></div></body></html>"""
    assert read_sentences(page.encode()) == expected


def test_read_html_checks_character_limit_before_content_extraction(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CHARACTERS", 600)
    monkeypatch.setattr(extractor, "_import_trafilatura", lambda: pytest.fail("trafilatura was called"))
    with pytest.raises(nutgraf.InputError, match="limit of 600 characters"):
        read_document(f"<p>{FERRY_SENTENCE}</p>" * 20, "html")


def test_read_html_does_not_count_script_tokens_as_attributes():
    page = f"<script>if (a<b) {'x; ' * 500_001}</script><p>{FERRY_SENTENCE}</p>"
    assert read_document(page, "html").text == FERRY_SENTENCE


@pytest.mark.parametrize(
    "body",
    [
        f'<div class="layout-sidebar-right">{FIRST_HALF}{SECOND_HALF}</div>',
        f'<article><div class="post-body">{FIRST_HALF}</div><div class="ad">Ad<iframe></iframe></div>'
        f'<div class="post-body">{SECOND_HALF}</div></article>',
        f'<article>{FIRST_HALF}<div class="social-impact"><p>{SENTENCES[6]}</p></div>'
        f"{SECOND_HALF.partition('</p>')[2]}</article>",
        f'<article>{FIRST_HALF}<div class="newsletter"><p>{OTHER_SENTENCE}</p><input></div>'
        f"{SECOND_HALF}</article>",
        f"<article>{FIRST_HALF}{SECOND_HALF}</article>"
        f'<div class="comments">{f"<p>{OTHER_SENTENCE}</p>" * 40}</div>',
        f'<main><!--$?--><template id="B:0"></template><p>{OTHER_SENTENCE}</p><!--/$-->{SECOND_HALF}</main>'
        f'<div hidden id="S:0">{FIRST_HALF}</div>',
        f'<div>Loading…</div><div style="display: none">{FIRST_HALF}{SECOND_HALF}</div>',
        f'<article><div class="post-body">{FIRST_HALF}</div><div><div>{SECOND_HALF}</div></div></article>',
        f"<main><article>{FIRST_HALF}</article><article>{SECOND_HALF}</article></main>",
        f"<noscript>{FIRST_HALF}{SECOND_HALF}</noscript>",
        f'<script type="application/ld+json">{ARTICLE_JSON}</script>',
        f"<pre>{'\n\n'.join(SENTENCES)}</pre>",
        f'<article>{FIRST_HALF}<section id="consent"><p>{SENTENCES[6]}</p></section>'
        f"{SECOND_HALF.partition('</p>')[2]}</article>",
        f'<div class="one">{"".join(f"<p>{text}</p>" for text in SENTENCES[:-1])}</div>'
        f'<div class="two"><p>{SENTENCES[-1]}</p></div>',
        f'<div hidden id="S:0">{FIRST_HALF}</div><div hidden id="S:1">{SECOND_HALF}</div>',
        f"<main><p>Please wait while we load it.</p></main><template>{FIRST_HALF}{SECOND_HALF}</template>",
    ],
    ids="wrapper split section form comments streamed hidden unnamed entries noscript json pre id "
    "continuation segments template".split(),
)
def test_read_html_returns_only_the_article(body):
    document = read_document(build_page(body))
    assert [block.text for block in document.blocks if block.kind != "boilerplate"] == SENTENCES
    assert OTHER_SENTENCE not in document.text


def test_read_html_keeps_uncertain_text_inside_article_as_boilerplate():
    body = f'<article>{FIRST_HALF}<div class="promo"><p>{OTHER_SENTENCE}</p></div>{SECOND_HALF}</article>'
    assert read_blocks(build_page(body))[6] == ("boilerplate", OTHER_SENTENCE)


@pytest.mark.parametrize("subject", ["We use", "This website uses"])
def test_read_html_classifies_cookie_notice_as_boilerplate(subject):
    notice = f"{subject} cookies to measure the audience of each page."
    assert ("boilerplate", notice) in read_blocks(f"<div>{FIRST_HALF}<p>{notice}</p>{SECOND_HALF}</div>")


def test_read_html_ignores_hidden_text_beside_visible_article():
    page = f"<article><p>{FERRY_SENTENCE}</p></article><div hidden>{FIRST_HALF}{SECOND_HALF}</div>"
    assert read_document(page).text == FERRY_SENTENCE


def test_read_html_rejects_page_with_only_loading_message():
    with pytest.raises(nutgraf.InputError, match="if scripts render the text"):
        read_document('<div id="app">Loading…</div><script src="app.js"></script>')


def test_read_html_reads_page_without_body_tag():
    assert (
        read_document(f"<!doctype html><title>Ferry</title><main><p>{FERRY_SENTENCE}").text == FERRY_SENTENCE
    )
