"""Sentence splitting. In a `delimited_text`, "|" marks each expected boundary."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nutgraf.text.analysis import analyze_text
from tests.helpers.strategies import TEXTS


def split_text(string, language=None):
    """Return the sentences of `string`. `language` is detected if it is None."""
    text = analyze_text(string, language)
    return [text.get_sentence(index) for index in range(len(text))]


@pytest.mark.parametrize(
    "language, delimited_text",
    [
        ("en", "Prof. A. B. Quill met Lt. Col. Marsh at 5 p.m. on Friday.|They spoke for an hour."),
        ("en", "She moved to the U.S.|The firm followed her."),
        ("en", "The U.S. Senate met on Jan. 4 in room No. 12.|It voted twice."),
        ("en", "He said no.|Then he left for St. Ives."),
        ("en", '"Is it late?" she asked.|"It is.|Go home."'),
        ("en", "See example.org/a.html or call os.Exit in version 2.4.1 today.|It is free!"),
        ("en", "It weighs approx. Five tonnes of it sank.|Nobody was hurt."),
        ("en", "The wall fell in 1989.[3]|Few had expected it."),
        ("en", "Numbers fell since the census.12|Roads explain some (a tenth).13,14|Gardens help."),
        ("en", "See Fig.12 Panel B and version 2.5 Beta.|Both are new."),
        ("en", "It went to the Mech. & Elec. workshop by mistake.|A porter returned it."),
        ("el", "Πότε θα έρθει το πλοίο;|Κανείς δεν ξέρει.|Γιατί\u037e|Είναι αργά."),
        ("en", "THE PASS IS SHUT.|USE THE TUNNEL."),
        ("en", "THE ARMY LEAVES AT 5 P.M. ON MONDAY.|THE PASS IS SHUT."),
        ("en", "It follows from Eq. (2) at once.|Do this: 1. Open the lid."),
        ("de", "Im 19. Jahrhundert kam er am 4. Okt. nach Kiel.|Er war 25.|Dann ging er."),
        ("de", "Sie kaufte Brot, Käse usw.|Das war alles."),
        ("fr", 'Mme. Roux est à Sens.|"Le pont est sûr", dit-elle.|"Il rouvre lundi."'),
        ("de", "Am 3. Mai kam Dr. Albrecht z. B. mit dem Rad.|Es regnete."),
        ("fr", "M. Roux a dit : « Le pont est sûr. »|Il rouvre lundi."),
        ("es", "¿Abre el Sr. Ruiz mañana?|¡Claro que sí!"),
        ("ru", "Мост открыт с 2020 г. для всех.|Проезд бесплатный."),
        ("hi", "पुल खुल गया है।|सब लोग खुश हैं।"),
        ("ar", "هل فتح الجسر؟|نعم فتح أمس."),
    ],
)
def test_split_sentences_finds_boundaries(language, delimited_text):
    assert split_text(delimited_text.replace("|", " "), language) == delimited_text.split("|")


@pytest.mark.parametrize(
    "language, delimited_text",
    [
        ("en", "Sales rose 4.5%.|Costs fell (a little).|We shut at 5 p.m.|The staff left."),
        ("en", 'The mayor spoke.|"We are open," she said.|"Come and see."|Many did.'),
        ("en", "Call load().Then or System.Console from www.Example.org today."),
        ("fr", 'Le pont rouvre-t-il ?|Le maire le dit "sûr".|Il a vu Roux.|Selon lui, oui.'),
        ("zh", "“你好！”他说。|票价是3.5元.|渡轮明天出发。"),
        ("ja", "運賃は３．５倍です．|船は明日出ます．"),
    ],
)
def test_split_sentences_finds_boundaries_without_whitespace(language, delimited_text):
    assert split_text(delimited_text.replace("|", ""), language) == delimited_text.split("|")


@pytest.mark.parametrize(
    "lines", [["Bring these:", "a. dry socks", "b. paper maps"], ["1.1 The ferry and the", "1.2 Fares"]]
)
def test_split_sentences_splits_lettered_items_and_numbered_sections(lines):
    assert split_text("\n".join(lines), "en") == lines


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_split_sentences_splits_headings_and_items_but_not_wrapped_lines(line_end):
    lines = [
        "Packing list",
        "",
        "The walk crosses two rivers and takes about nine hours, so",
        "Walkers should carry:",
        "- dry socks",
        "- a paper map",
    ]
    assert split_text(line_end.join(lines)) == [
        lines[0],
        f"{lines[2]} {lines[3]}",
        "dry socks",
        "a paper map",
    ]


def test_split_sentences_splits_unpunctuated_transcript():
    transcript = "so we dug the bed in march and then we added compost because the soil was poor " * 20
    sentences = split_text(transcript)
    assert " ".join(sentences) == transcript.strip()
    assert all(5 <= len(sentence.split()) <= 50 for sentence in sentences)


def test_split_sentences_splits_thai_at_spaces():
    sentences = [
        "ห้องสมุดแห่งใหม่ของหมู่บ้านจะเปิดให้บริการในเดือนกันยายนนี้",
        "ชาวบ้านทุกคนสามารถยืมหนังสือได้โดยไม่ต้องเสียค่าใช้จ่าย",
    ]
    assert split_text(" ".join(sentences)) == sentences


@given(TEXTS, st.sampled_from([None, "en", "de", "zh", "th"]), st.sampled_from([1, 12]))
def test_split_sentences_preserves_all_words(string, language, repeat_count):
    string *= repeat_count
    text = analyze_text(string, language)
    spans = list(zip(text.starts.tolist(), text.ends.tolist(), strict=True))
    assert all(string[start:end] == string[start:end].strip() != "" for start, end in spans)
    assert (text.starts[1:] >= text.ends[:-1]).all()
    covered_text = "".join(string[start:end] for start, end in spans)
    assert list(filter(str.isalnum, covered_text)) == list(filter(str.isalnum, string))
