"""The extraction of blocks from HTML and Markdown."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nutgraf
from nutgraf.readers.markup import HtmlCounter, extract_blocks, extract_tree_blocks, parse_xhtml, parsing
from tests.helpers.documents import FARES_SENTENCE, FERRY_SENTENCE, build_epub, read_blocks, read_document

HTML_TAGS = "<p> </p> <div> </div> <h1> </h1> <td> <br> <li> <b> </b> <span> <a> </a> <sup> </sup>".split()


@pytest.mark.parametrize(
    "source, expected",
    [
        ("<p>It holds 10<sup>6</sup> litres.<sup>[2]</sup></p>", "It holds 10⁶ litres."),
        ("<p>船は月曜日に\n  出ます。</p>", "船は月曜日に出ます。"),
        ("<html><p>It is back.</p></html><p>It is full.</p>", "It is back.\n\nIt is full."),
        ('<p>It is<span style="display:block">back</span>on<button>Go</button>time.', "It is back on time."),
        ('<p>It is <img class="math" alt="a+b"> or <span class="math">c</span>.', "It is a+b or c."),
        ("# Tags\nA <script> tag runs code.", "Tags\n\nA <script> tag runs code."),
    ],
)
def test_read_returns_markup_as_rendered(source, expected):
    assert read_document(source).text == expected


@given(st.lists(st.sampled_from(HTML_TAGS) | st.text(st.characters(codec="utf-8")), max_size=30).map("".join))
@pytest.mark.parametrize("format", ["html", "markdown"])
def test_read_normalizes_whitespace_and_offsets_for_any_markup(format, fragment):
    document = nutgraf.read(f"\ufeff<p>{FERRY_SENTENCE}</p>\n\n{fragment}".encode(), format=format)
    assert document.text.startswith(FERRY_SENTENCE)
    assert all(" ".join(b.text.split()) == b.text != "" for b in document.blocks if b.kind != "code")
    assert all(document.text[start:end] == text for text, start, end in document.headings)


def test_parse_html_evaluates_trafilatura_union_as_one_step(monkeypatch):
    evaluate_xpath = parsing.HtmlElement.xpath
    paths = []

    def record_xpath(element, path, **options):
        """Record `path`, and evaluate it on `element`."""
        paths.append(path)
        return evaluate_xpath(element, path, **options)

    monkeypatch.setattr(parsing.HtmlElement, "xpath", record_xpath)
    page = "<footer>Gazette</footer>" + "".join(
        f"<p>{FERRY_SENTENCE} <code>{index}</code>:</p><ul><li>{index} {FARES_SENTENCE}</ul>"
        for index in range(20)
    )
    expected = read_document(page, "html")
    assert any(path.startswith("descendant::*[self::code or self::p or ") for path in paths)
    monkeypatch.delattr(parsing._LinearUnionElement, "xpath")
    assert read_document(page, "html") == expected
    assert any(path.startswith(".//code|.//p|") for path in paths)


@pytest.mark.parametrize(
    "markup, expected",
    [
        (
            "<ol><li>Drive<ul><li><p>Park</ul></ol><p>• Walk",
            [("list_item", text) for text in ("Drive", "Park", "Walk")],
        ),
        (
            "<dl><dt>-f<dt>--force<dd><p>Overwrite it.<p>Be careful.",
            [("list_item", "-f, --force: Overwrite it."), ("prose", "Be careful.")],
        ),
        ("<pre>\n  if a:\r\n\r\n    <b>b</b>()<br>c\n</pre>", [("code", "  if a:\n\n    b()\nc")]),
        ("<pre><div><span class=lineno>1</span>a</div><div> b</div></pre>", [("code", "a\n b")]),
        ("<figure><img><figcaption>The quay.</figcaption></figure>", [("caption", "The quay.")]),
        ("<blockquote>It is late.</blockquote>", [("prose", "It is late.")]),
        ("<ol role=doc-endnotes><li>See the log.</ol>", [("footnote", "See the log.")]),
        (
            "<p>It<span class=sidenote>The ferry.</span> is late.",
            [("prose", "It is late."), ("footnote", "The ferry.")],
        ),
        (
            "<p><a href=/>Home</a><p>Use:<ul><li><a href=/>Maps</a>",
            [("boilerplate", "Home"), ("prose", "Use:"), ("list_item", "Maps")],
        ),
        ("<div class=toc><p>No links are here.</div>", [("prose", "No links are here.")]),
        ("<p><math><mi>x</mi><mo>=</mo><mn>2</mn></math></p>", [("code", "x=2")]),
    ],
)
def test_extract_blocks_classifies_by_structure(markup, expected):
    assert [(block.kind, block.text) for block in extract_blocks(markup)] == expected


@pytest.mark.parametrize(
    "markup, expected",
    [
        ("<span style='text-decoration: underline line-through'>ten</span> two", "two"),
        ("<style>.c1{text-decoration:line-through}</style><span class='c0 c1'>ten</span> two", "two"),
        ("<style>@media print{.c1{display:none}}</style><span class=c1>two</span>", "two"),
        ("<style>.c1{display:none}.on .c1{display:inline}</style><span class=c1>two</span>", "two"),
        ("<span class=tooltip>two<span class=tooltiptext>a number</span></span>", "two"),
        ("<a href=/>two</a><span class=hovercard>a number</span>", "two"),
        ("two<span role=tooltip>a number</span>", "two"),
        ("two<a href=#n1><sup>1</sup></a>", "two"),
        ("<span class=katex><math><mn>2</mn><annotation>2</annotation></math><span>2</span></span>", "2"),
        ("<span class=mwe-math-element><span hidden><math><mi>x</mi></math></span><img alt=x></span>", "x"),
        ("<span class=MathJax>x2</span><script type=math/tex>x^2</script>", "x^2"),
        ("<mjx-container><svg></svg><math><msup><mi>x</mi><mn>2</mn></msup></math></mjx-container>", "x²"),
        (
            "<math><mfrac><mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow><msqrt><mi>n</mi></msqrt></mfrac></math>",
            "(a+b)/(√n)",
        ),
    ],
)
def test_extract_blocks_reads_inline_markup_as_shown(markup, expected):
    assert [block.text for block in extract_blocks(f"<p>It takes {markup} hours.")] == [
        f"It takes {expected} hours."
    ]


@pytest.mark.parametrize(
    "rows, expected_rows, expected_prose",
    [
        ("<th>Plan<th>Price per month<tr><td>Team<td>$49", ["Plan: Team; Price per month: $49"], []),
        ("<td><b>Plan</b><td><b>Tier</b><tr><td>Team<td>Gold", ["Plan: Team; Tier: Gold"], []),
        ("<td>Plan<td>Tier<td>Seats<tr><td>Team<td><td>5", ["Plan; Tier; Seats", "Plan: Team; Seats: 5"], []),
        ("<td>Name<td>Ann<tr><td>Town<td>Leeds", ["Name: Ann", "Town: Leeds"], []),
        ("<th>Name<td>Ann<tr><th>Age<td>40", ["Name: Ann", "Age: 40"], []),
        ("<th colspan=2>Fares<tr><th>Day<th>Fare<tr><td>Monday<td>4", ["Fares", "Day: Monday; Fare: 4"], []),
        (
            "<th rowspan=2>Port<th colspan=2>Fare<tr><th>Adult<th>Child"
            "<tr><td rowspan=2>Oban<td>4<td>2<tr><td>6<td>3",
            ["Port: Oban; Fare Adult: 4; Fare Child: 2", "Port: Oban; Fare Adult: 6; Fare Child: 3"],
            [],
        ),
        (f"<td>2020<td>4.50<td>{FARES_SENTENCE}", ["2020; 4.50"], [FARES_SENTENCE]),
        (f"<td>{FERRY_SENTENCE}<td>{FARES_SENTENCE}", [], [FERRY_SENTENCE, FARES_SENTENCE]),
        ("<td>Avoid<ul><li>Driving</ul>", [], ["Avoid", "Driving"]),
    ],
)
def test_read_html_writes_table_rows_with_column_names(rows, expected_rows, expected_prose):
    document = read_document(f"<table><tr>{rows}</table>", "html")
    assert [block.text for block in document.blocks if block.kind == "table_row"] == expected_rows
    assert [paragraph.text for paragraph in document.paragraphs] == expected_prose


def test_read_epub_classifies_notes_and_finds_unflagged_utf8_member_name():
    package = """<package><item id="a" href="c%C5%93ur.xhtml"/><item id="b" href="b.xhtml"/>
        <itemref idref="a"/><itemref idref="b" linear="no"/></package>"""
    members = {"book/package.opf": package, "book/cXXur.xhtml": FERRY_SENTENCE, "book/b.xhtml": "<p>A note."}
    data = build_epub(members).replace(b"cXXur", "cœur".encode())
    assert read_blocks(data) == [("prose", FERRY_SENTENCE), ("footnote", "A note.")]


XHTML_TEMPLATE = (
    '<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.1//EN" "xhtml11.dtd">'
    '<html xmlns="http://www.w3.org/1999/xhtml" xmlns:epub="http://www.idpf.org/2007/ops">'
    "<body>{}</body></html>"
)
INLINE_TEMPLATES = [
    *(f"<{tag}>{{}}</{tag}>" for tag in ("span", "code", "em", "b", "del", "SPAN")),
    *(f'<span class="{name}">{{}}</span>' for name in ("term", "sr-only", "old")),
    '<span title="a>b">{}</span>',
    '<span epub:type="pagebreak">{}</span>',
    '<a href="#a">{}</a>',
]
XHTML_LEAVES = [
    *("ferry", " ", "café", "&amp;", "&nbsp;", "&#146;", "<br/>", "<!-- <span> -->", "<!-- </em> -->"),
    '<math xmlns="http://www.w3.org/1998/Math/MathML"><msup><mi>x</mi><mn>2</mn></msup></math>',
    '<svg xmlns="http://www.w3.org/2000/svg"><text>icon</text></svg>',
]
INLINE_STRATEGY = st.recursive(
    st.sampled_from(XHTML_LEAVES),
    lambda inner: st.builds(
        str.format, st.sampled_from(INLINE_TEMPLATES), st.lists(inner, max_size=3).map("".join)
    ),
    max_leaves=5,
).filter(lambda markup: markup.count("<a ") < 2)


@given(
    st.lists(INLINE_STRATEGY, max_size=4),
    st.sampled_from(["<p>{}</p>", "<pre>a{}</pre>", "<style>.old {{display: none}}</style><p>{}</p>"]),
)
def test_parse_xhtml_gives_the_blocks_of_the_html_parser(inlines, block_template):
    markup = XHTML_TEMPLATE.format(block_template.format("".join(inlines)) + f"<p>{FERRY_SENTENCE}</p>")
    (tree,) = parse_xhtml([markup.encode()], HtmlCounter(), "utf-8")
    assert extract_tree_blocks(tree) == extract_blocks(markup)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
def test_read_epub_decodes_chapter_despite_its_declaration(encoding):
    text = "Le musée a fermé sa galerie pendant tout l’été pour réparer la toiture."
    chapter = '<?xml version="1.0" encoding="iso-8859-1"?>' + XHTML_TEMPLATE.format(f"<p>{text}</p>")
    assert read_blocks(build_epub({"book/a.xhtml": chapter.encode(encoding)}))[-1] == ("prose", text)
