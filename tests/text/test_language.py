"""Language detection."""

import pytest

from nutgraf.text.language import detect_language, stem_words


@pytest.mark.parametrize(
    "expected, sentence",
    [
        ("en", "Ferry fares rise."),
        ("en", "Open the lid. Pour the water."),
        ("de", "Die Fähre fährt ab Montag wieder zur Insel."),
        ("fr", "Le bac reprend lundi après trois semaines de travaux."),
        ("nl", "De veerboot vaart vanaf maandag weer naar het eiland."),
        ("zh", "渡轮将在星期一恢复运行。"),
        ("ja", "フェリーは月曜日に運航を再開します。"),
    ],
)
def test_detect_language_identifies_short_text(expected, sentence):
    assert detect_language(sentence) == expected


def test_stem_words_strips_korean_particles():
    words = ["도서관", "도서관은", "도서관에서는", "학생들이", "책을", "나이", "Python으로"]
    assert stem_words(words, "ko") == ["도서관", "도서관", "도서관", "학생", "책", "나이", "python"]


@pytest.mark.parametrize("noun", ["책", "집", "마을", "가을", "종이", "결과", "나이", "고양이"])
def test_stem_words_gives_forms_of_short_korean_noun_one_stem(noun):
    has_final_consonant = (ord(noun[-1]) - 0xAC00) % 28
    particles = ["", "에서는", "까지", "들은", *("이은을과" if has_final_consonant else "가는를와")]
    assert len(set(stem_words([noun + particle for particle in particles], "ko"))) == 1
