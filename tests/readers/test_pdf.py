"""The PDF reader, on files generated with ReportLab."""

import io
import re
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.pdfgen.canvas import Canvas

import nutgraf
from nutgraf import limits
from tests.helpers.data import generate_sentences
from tests.helpers.documents import FARES_SENTENCE, FERRY_SENTENCE, read_sentences

BODY_FONT = ("Times-Roman", 11)
BOLD_FONT = ("Times-Bold", 14)
CODE_FONT = ("Courier", 10)
SMALL_FONT = ("Times-Roman", 8)
LINE_SPACING_POINTS = 14
TEXT_FRAGMENTS = [
    FERRY_SENTENCE,
    "word",
    " ",
    "-",
    "1. ",
    "2. ",
    "•",
    "/",
    ".",
    "10",
    "References",
    "Contents",
    "well-",
]
TEXT_ITEM_STRATEGY = st.tuples(
    st.sampled_from([60, 72, 310]),
    st.sampled_from([40, 678, 692, 706, 720, 724]),
    st.sampled_from([BODY_FONT, BOLD_FONT, CODE_FONT, SMALL_FONT]),
    st.lists(st.sampled_from(TEXT_FRAGMENTS), max_size=5).map("".join),
)


def build_pdf(*pages, **canvas_options):
    """Return a PDF whose `pages` are lists of (x, y, font, text) items, drawn with `canvas_options`."""
    buffer = io.BytesIO()
    canvas = Canvas(buffer, **canvas_options)
    for page in pages:
        for x, y, font, text in page:
            canvas.setFont(*font)
            canvas.drawString(x, y, text)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def build_column(lines, x=60, top=720):
    """Return the (x, y, font, text) items that draw `lines` downwards from (`x`, `top`) in the body font."""
    return [
        (x, top - LINE_SPACING_POINTS * row_index, BODY_FONT, line) for row_index, line in enumerate(lines)
    ]


def read_blocks(*pages):
    """Return the kind and the text of each block of a PDF with `pages`."""
    return [(block.kind, block.text) for block in nutgraf.read(build_pdf(*pages)).blocks]


def build_mapped_pdf(lines):
    """Return a PDF that draws `lines` from left to right, in a font that maps its codes to any characters."""
    characters = sorted(set("".join(lines)) - {" "})
    codes = {character: code for code, character in enumerate(characters, 33)} | {" ": 32}
    mappings = " ".join(f"<{code:02x}> <{key.encode('utf-16-be').hex()}>" for key, code in codes.items())
    text_operators = " T* ".join(f"<{bytes(map(codes.get, line)).hex()}> Tj" for line in lines)
    streams = [
        f"BT /F 11 Tf 14 TL 60 720 Td {text_operators} ET",
        f"begincmap 1 begincodespacerange <00> <ff> endcodespacerange {len(codes)} beginbfchar {mappings} "
        "endbfchar endcmap",
    ]
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 5 0 R/Resources<</Font<</F 4 0 R>>>>>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/ToUnicode 6 0 R>>",
        *(f"<</Length {len(stream)}>>stream\n{stream}\nendstream" for stream in streams),
    ]
    body = "".join(f"{number} 0 obj\n{value}\nendobj\n" for number, value in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


def test_read_pdf_joins_sentences_across_headers_footers_and_footnotes():
    expected = generate_sentences(30)
    lines = textwrap.wrap(" ".join(expected), 80)
    pages = [
        [
            (60, 90, SMALL_FONT, f"{page_number} This footnote is about {word}."),
            (300, 40, BODY_FONT, f"- {page_number} -"),
            (60, 780, BODY_FONT, "Annual Review of the Harbour Trust"),
            *build_column(lines[12 * page_number - 12 : 12 * page_number]),
        ]
        for page_number, word in enumerate(["tides", "ropes", "gulls"], 1)
    ]
    document = nutgraf.read(build_pdf(*pages))
    sentences = nutgraf.summarize(document, ratio=1).sentences
    assert [sentence.text for sentence in sentences] == expected
    footnotes = [block for block in document.blocks if block.kind == "footnote"]
    assert [(block.text.split()[-1], document.locate(block.start).page) for block in footnotes] == [
        ("tides.", 1),
        ("ropes.", 2),
        ("gulls.", 3),
    ]
    assert [document.prose[page.start : page.end].split() for page in document.pages] == [
        " ".join(lines[start : start + 12]).split() for start in (0, 12, 24)
    ]
    assert (sentences[0].page, sentences[-1].page) == (1, 3)


@pytest.mark.parametrize("is_drawn_by_row", [False, True])
def test_read_pdf_orders_two_columns(is_drawn_by_row):
    expected = generate_sentences(14)
    lines = textwrap.wrap(" ".join(expected), 44)
    split_index = len(lines) // 2 + 1
    text_items = [(60, 760, BOLD_FONT, "A title that runs across both of the columns on this page")]
    text_items += build_column(lines[:split_index]) + build_column(lines[split_index:], x=310)
    document = nutgraf.read(
        build_pdf(sorted(text_items, key=lambda item: -item[1]) if is_drawn_by_row else text_items)
    )
    assert nutgraf.summarize(document, ratio=1).text.split("\n") == expected
    assert document.title == text_items[0][3]


def test_read_pdf_removes_only_hyphens_that_split_a_word():
    lines = [
        "The trust has hired a well-",
        "known firm of Anglo-",
        "Dutch engi-",
        "neers for a 12-",
        "week survey.",
    ]
    expected = "The trust has hired a well-known firm of Anglo-Dutch engineers for a 12-week survey."
    assert read_sentences(build_pdf(build_column(lines))) == [expected]


@pytest.mark.parametrize(
    "wrapped_text, expected",
    [
        ("Write to crew@ferry.|example.org today.", "Write to crew@ferry.example.org today."),
        ("It is kept in /srv/ferry/|fares/list today.", "It is kept in /srv/ferry/fares/list today."),
        ("It takes cars and/|or vans.", "It takes cars and/or vans."),
        ("It sells both short-|and long-term passes.", "It sells both short- and long-term passes."),
        ("Few of them underst-|and the fares.", "Few of them understand the fares."),
        ("Das Schiff hat ein GPS-|Modul an Bord.", "Das Schiff hat ein GPS-Modul an Bord."),
        ("Read fares.txt first, as fares.|txt is new.", "Read fares.txt first, as fares.txt is new."),
    ],
)
def test_read_pdf_restores_text_at_line_break(wrapped_text, expected):
    assert nutgraf.read(build_pdf(build_column(wrapped_text.split("|")))).text == expected


def test_read_pdf_keeps_hyphens_in_document_without_hyphenation():
    lines = [*generate_sentences(120), "Start the quayd-", "tidelog service."]
    pages = [build_column(lines[start : start + 42]) for start in range(0, len(lines), 42)]
    assert nutgraf.read(build_pdf(*pages)).text.endswith("Start the quayd-tidelog service.")


def test_read_pdf_drops_footnote_reference_and_keeps_exponent():
    text_items, x = [], 60
    for fragment in "The hull holds 10|6| litres of water.|2| It was built in Gdansk long ago.".split("|"):
        font = SMALL_FONT if fragment.isdigit() else BODY_FONT
        text_items.append((x, 720 + 4 * fragment.isdigit(), font, fragment))
        x += stringWidth(fragment, *font)
    assert read_sentences(build_pdf(text_items)) == [
        "The hull holds 10⁶ litres of water.",
        "It was built in Gdansk long ago.",
    ]


def test_read_pdf_classifies_footnote_continued_from_previous_page():
    page = [*build_column([FERRY_SENTENCE]), (60, 90, SMALL_FONT, "and so the note ends.")]
    assert read_blocks(page) == [("prose", FERRY_SENTENCE), ("footnote", "and so the note ends.")]


def test_read_pdf_removes_list_numbers_but_keeps_dates():
    assert read_sentences(build_pdf(build_column([f"1. {FERRY_SENTENCE}", f"2. {FARES_SENTENCE}"]))) == [
        FERRY_SENTENCE,
        FARES_SENTENCE,
    ]
    assert (
        nutgraf.read(build_pdf(build_column(["1. Mai ist ein Feiertag."]))).text == "1. Mai ist ein Feiertag."
    )


def test_read_pdf_classifies_table_of_words():
    rows = [("north pier", "cars and vans only"), ("south pier", "people on foot only"), ("old quay", "shut")]
    table = [
        (x, 660 - LINE_SPACING_POINTS * row_index, BODY_FONT, cell)
        for row_index, row in enumerate(rows)
        for x, cell in zip((60, 400), row, strict=True)
    ]
    assert read_blocks([*build_column([FERRY_SENTENCE]), *table]) == [
        ("prose", FERRY_SENTENCE),
        *(("table_row", ": ".join(row)) for row in rows),
    ]


def test_summarize_pdf_answers_query_with_row_and_column_names():
    rows = [
        ("Route", "Fare", "Minutes"),
        *((name, "4.50", "20") for name in ("Skye", "Mull", "Jura", "Iona")),
    ]
    table = [
        (x, 660 - LINE_SPACING_POINTS * row_index, BODY_FONT, cell)
        for row_index, row in enumerate(rows)
        for x, cell in zip((60, 200, 300), row, strict=True)
    ]
    document = nutgraf.read(build_pdf([*build_column([FERRY_SENTENCE]), *table]))
    summary = nutgraf.summarize(document, query="Jura", words=10)
    assert summary.text == "Route: Jura; Fare: 4.50; Minutes: 20"


def test_read_pdf_keeps_layout_of_code():
    code = [(80, 690, "if late:"), (104, 678, "wait(hours=1) # at the quay"), (80, 654, "sail --now")]
    page = [
        *build_column([FERRY_SENTENCE, FARES_SENTENCE]),
        *((x, y, CODE_FONT, text) for x, y, text in code),
    ]
    assert read_blocks(page)[-1] == ("code", "if late:\n    wait(hours=1) # at the quay\n\nsail --now")


def test_read_pdf_keeps_displayed_formula_in_its_sentence():
    page = [
        (60, 720, BODY_FONT, "The fare that each of the passengers pays on this route is"),
        (150, 695, BODY_FONT, "f = a + b d,"),
        (60, 670, BODY_FONT, "where d is the distance."),
    ]
    expected = (
        "The fare that each of the passengers pays on this route is f = a + b d, where d is the distance."
    )
    assert read_blocks(page) == [("prose", expected)]


def test_read_pdf_composes_only_accents_drawn_over_letters():
    page = []
    x = 60
    for fragment in ("It´s the `caf", "´", "e' of Sch", "¨", "oneberg."):
        page.append((x, 720, BODY_FONT, fragment))
        x += stringWidth(fragment, *BODY_FONT) if len(fragment) > 1 else 0
    assert read_blocks(page) == [("prose", "It´s the `café' of Schöneberg.")]


@pytest.mark.parametrize(
    "x, step, is_drawn_by_row", [(30, 1, True), (30, 1, False), (30, 5, True), (520, 1, True)]
)
def test_read_pdf_removes_line_numbers_in_margin(x, step, is_drawn_by_row):
    expected = generate_sentences(24)
    column = build_column(textwrap.wrap(" ".join(expected), 80))
    numbers = [
        (x, y, SMALL_FONT, str(index)) for index, (_, y, _, _) in enumerate(column, 1) if not index % step
    ]
    page = (
        sorted(column + numbers, key=lambda item: (-item[1], item[0]))
        if is_drawn_by_row
        else numbers + column
    )
    assert nutgraf.read(build_pdf(page)).text.split() == " ".join(expected).split()


def test_read_pdf_keeps_numbers_of_table_that_ends_page():
    lines = [FERRY_SENTENCE, *(f"{year} 4.50 {year % 7}" for year in range(2020, 2026))]
    assert nutgraf.read(build_pdf(build_column(lines))).text.split() == " ".join(lines).split()


def test_read_pdf_keeps_title_that_is_also_running_head():
    title = "Tides of the Northern Isles"
    pages = [[(60, 780, SMALL_FONT, title), *build_column([sentence])] for sentence in generate_sentences(4)]
    pages[0][:1] = [(60, 800, ("Times-Bold", 11), "Harbour Letters"), (60, 780, BOLD_FONT, title)]
    document = nutgraf.read(build_pdf(*pages))
    assert (document.title, document.text.count(title)) == (title, 1)


def test_read_pdf_measures_lines_after_astral_characters():
    lines = [f"The fare depends on {'𝑥' * 30} and on", "the tide.", "It is paid on board."]
    assert nutgraf.read(build_mapped_pdf(lines)).text.split() == " ".join(lines).split()


@pytest.mark.parametrize(
    "visual_line, expected",
    [
        (".(הפיחב) 10%-ב ולעי Blue Star לש םיריחמה", "המחירים של Blue Star יעלו ב-10% (בחיפה)."),
        (".اموي 12 دعب ةرابعلا دوعت", "تعود العبارة بعد 12 يوما."),
        ("The words םלוע םולש mean hello world.", "The words שלום עולם mean hello world."),
    ],
    ids=range(3),
)
def test_read_pdf_puts_right_to_left_text_in_logical_order(visual_line, expected):
    assert nutgraf.read(build_mapped_pdf([visual_line])).text == expected


def test_read_pdf_reports_pages_without_text():
    pages = [build_column([FERRY_SENTENCE]), [], [(300, 40, BODY_FONT, "3")], build_column([FARES_SENTENCE])]
    assert nutgraf.read(build_pdf(*pages)).pages_without_text == (2, 3)


def test_read_pdf_rejects_text_over_character_limit(monkeypatch):
    data = build_pdf(*(build_column([sentence]) for sentence in generate_sentences(6)))
    monkeypatch.setattr(limits, "MAX_CHARACTERS", 200)
    with pytest.raises(nutgraf.InputError, match="characters"):
        nutgraf.read(data)


def test_read_pdf_classifies_copyright_notice_as_boilerplate():
    expected = generate_sentences(20)
    notice = build_column(["Copyright 2019 Harbour Press.", "No part may be copied without permission."])
    pages = [[], notice, *(build_column([sentence]) for sentence in expected)]
    assert read_sentences(build_pdf(*pages)) == expected
    assert read_blocks(*pages)[0] == ("boilerplate", "Copyright 2019 Harbour Press.")


def test_read_pdf_keeps_prose_about_copyright():
    lines = [
        "The map was marked Copyright 2019 by the trust.",
        "It was reproduced without permission or licence.",
    ]
    assert read_sentences(build_pdf(build_column(lines))) == lines


@given(st.lists(TEXT_ITEM_STRATEGY, min_size=1, max_size=12))
def test_read_pdf_keeps_every_word_of_any_layout(items):
    page = [
        (x, 720 - 14 * index - y % 5, font, f"{text} mark{letter}z {text}")
        for index, ((x, y, font, text), letter) in enumerate(zip(items, "abcdefghijkl", strict=False))
    ]
    expected = re.findall("mark.z", " ".join(text for *_, text in page))
    assert sorted(re.findall("mark.z", nutgraf.read(build_pdf(page)).text)) == expected


@given(st.lists(st.lists(TEXT_ITEM_STRATEGY, max_size=12), min_size=1, max_size=4))
def test_read_pdf_pages_partition_text_for_any_layout(pages):
    try:
        document = nutgraf.read(build_pdf(*pages))
    except nutgraf.InputError as error:
        assert "no text" in str(error)
    else:
        assert len(document.pages) == len(pages)
        assert "".join(page.text for page in document.pages) == document.text
        assert "\ufffe" not in document.text


def test_read_pdf_classifies_headings_toc_code_tables_and_references():
    styled_lines = [
        (BOLD_FONT, "Contents"),
        (BODY_FONT, "1 Ferry . . . . . . . . . . . . 1"),
        (BOLD_FONT, "1 Ferry"),
        (BODY_FONT, FERRY_SENTENCE),
        (CODE_FONT, "print('This is code.')"),
        (BODY_FONT, "Table 1: Fares by year."),
        (BODY_FONT, "2020 4.50 5.10 6.00"),
        (BODY_FONT, FARES_SENTENCE),
        (BOLD_FONT, "References"),
        (BODY_FONT, "[1] A. Fenwick. Ferries of the north. Harbour Press, 2019."),
    ]
    data = build_pdf([], [(60, 740 - 30 * row_index, *line) for row_index, line in enumerate(styled_lines)])
    sentences = nutgraf.summarize(nutgraf.read(data), ratio=1).sentences
    result = [(sentence.text, sentence.section, sentence.page) for sentence in sentences]
    assert result == [(FERRY_SENTENCE, "1 Ferry", 2), (FARES_SENTENCE, "1 Ferry", 2)]
    expected_kinds = "boilerplate boilerplate heading prose code caption table_row prose heading reference"
    assert [block.kind for block in nutgraf.read(data).blocks] == expected_kinds.split()


def test_read_pdf_reads_1000_pages():
    sentences = generate_sentences(3000)
    document = nutgraf.read(
        build_pdf(*(build_column(sentences[start : start + 3]) for start in range(0, 3000, 3)))
    )
    assert document.text.split() == " ".join(sentences).split()
    assert len(document.pages) == 1000


@pytest.mark.parametrize(
    "data, expected_message",
    [
        (build_pdf([]), "scanned.*OCR"),
        (build_pdf([(300, 40, BODY_FONT, "1")], [(300, 40, BODY_FONT, "2")]), "scanned.*OCR"),
        (build_pdf(build_column([FERRY_SENTENCE]), encrypt="secret"), "encrypted"),
        (build_pdf(build_column([FERRY_SENTENCE]))[:300], "truncated"),
    ],
    ids=range(4),
)
def test_read_pdf_error_names_cause(data, expected_message):
    with pytest.raises(nutgraf.InputError, match=expected_message):
        nutgraf.read(data)


def test_read_pdf_keeps_prose_with_legal_words_below_copyright_notice():
    notice = "© 2020 Harbour Trust. All rights reserved."
    sentence = "The firm reproduced the maps without permission or a licence."
    page = build_column([notice, "", sentence, "", FERRY_SENTENCE, FARES_SENTENCE])
    assert read_blocks(page)[:2] == [("boilerplate", notice), ("prose", sentence)]
