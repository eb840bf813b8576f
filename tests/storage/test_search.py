"""Search text is folded like the index, and is never FTS5 syntax."""

import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nutgraf.storage.search import build_snippet, fold_document, format_match_expression, parse_query
from nutgraf.storage.stories import open_story_store


@pytest.fixture(scope="module")
def is_match(tmp_path_factory):
    """A function that returns whether a query finds a text, in a copy of the story store's index."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("NUTGRAF_HOME", str(tmp_path_factory.mktemp("home")))
        ((definition,),) = open_story_store().fetch_rows(
            "SELECT sql FROM sqlite_master WHERE name = 'story_index'"
        )
    connection = sqlite3.connect(":memory:")
    connection.execute(definition)

    def is_match(query, text):
        connection.execute("INSERT INTO story_index (story_index) VALUES ('delete-all')")
        connection.execute(
            "INSERT INTO story_index (rowid, words) VALUES (1, ?)", [fold_document("", text) or text]
        )
        expression = format_match_expression(parse_query(query))
        return bool(connection.execute("SELECT rowid FROM story_index(?)", [expression]).fetchall())

    yield is_match
    connection.close()


@pytest.mark.parametrize(
    "query, text, expected",
    [
        ("cafe", "Le CAFÉ ferme", "CAFÉ"),
        ("café", "the cafe closes", "cafe"),
        ("cafe\u0301", "Le café", "café"),
        ("tromso lodz", "From Tromsø to Łódź", "Tromsø Łódź"),
        ("strasse", "Die Straße", "Straße"),
        ("istanbul", "İstanbul’da", "İstanbul"),
        ("ΟΔΟΣ", "η οδός", "οδός"),
        ("москв", "в Москве", "Москве"),
        ("كتب", "كَتَبَ الولد", "كَتَب"),
        ("东京", "今天东京下雨", "东京"),
        ("雨", "今天东京下雨", "雨"),
        ("iphone 発売", "新型iPhoneを発売した", "iPhone 発売"),
        ("서울", "서울에서 만나요", "서울"),
        ("ไทย", "ประเทศไทยวันนี้", "ไทย"),
        ("nasa", "ＮＡＳＡ", "ＮＡＳＡ"),
        ("final", "the ﬁnal🥳", "ﬁnal"),
        ("cooperation", "co\xadoperation", "co\xadoperation"),
        ("covid-19", "COVID-19 cases", "COVID-19"),
        ("o'brien", "Ms O’Brien", "O’Brien"),
        ("turb", "Tidal turbines", "turbines"),
        ("“tidal turbines”", "Tidal turbines", "Tidal turbines"),
        ("cats NOT dogs", "cats, not dogs", "cats not dogs"),
        ('title:x* (a) ^b "', "title x a b", "title x a b"),
    ],
)
def test_query_matches_and_snippet_marks_original_text(is_match, query, text, expected):
    assert is_match(query, text)
    snippet = build_snippet(text, parse_query(query))
    assert " ".join(snippet.text[start:end] for start, end in snippet.spans) == expected


@pytest.mark.parametrize(
    "query, text",
    [
        ("ai", "the air"),
        ('"art"', "an article"),
        ('"turbines tidal"', "Tidal turbines"),
        ("cats OR dogs", "cats"),
        ("art alpha bravo charlie delta foxtrot go", "article alpha bravo charlie delta foxtrot go"),
        ("京东", "今天东京下雨"),
        ("かき", "かぎ"),
        ("काम", "कम"),
    ],
)
def test_query_does_not_match_other_text(is_match, query, text):
    assert not is_match(query, text)


@given(
    st.text(st.characters(exclude_categories=["Cn", "Co"]) | st.sampled_from('"*^:()+- \0aé東'), max_size=20)
)
def test_any_query_finds_its_own_text(is_match, text):
    if terms := parse_query(text):
        assert is_match(text, text.encode(errors="replace").decode())
        snippet = build_snippet(text, terms)
        assert all(0 <= start < end <= len(snippet.text) for start, end in snippet.spans)


def test_snippet_is_excerpt_around_first_match():
    snippet = build_snippet(
        "Æble straße. " * 50 + "The\nferry sails. " + "More words. " * 50, parse_query("ferry")
    )
    ((start, end),) = snippet.spans
    assert snippet.text[start - 4 : end] == "The ferry" and len(snippet.text) <= 202
    assert snippet.text[0] == snippet.text[-1] == "…"
