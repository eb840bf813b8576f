"""`summarize` with a query."""

import pickle

import pytest

import nutgraf
from nutgraf.methods.evidence import index
from tests.helpers.data import generate_sentences

COST_QUESTION = "How much did the system cost?"
COST_ANSWER = "It cost 41 million crowns and took four years to build."
MANUAL = """Contents

* 1. Log files
* 2. Cache files

# 1. Log files

They are written to /var/log/quillpost and rotated every week.

# 2. Cache files

They are written to /var/cache/quillpost and removed at each start.
"""


def select_texts(source, query, **options):
    """Return the text of each sentence of the summary of `source` for `query`."""
    return [sentence.text for sentence in nutgraf.summarize(source, query=query, **options).sentences]


@pytest.mark.parametrize(
    "query, expected",
    [
        (COST_QUESTION, "41 million"),
        ("Who chairs the cooperative?", "Maren Oddvik"),
        ("Where was the battery made?", "Norway"),
        ("How many times did the generators fail?", "eleven times"),
        ("what will happen to the engine house", "sauna"),
    ],
)
def test_query_selects_answer(article, query, expected):
    assert expected in nutgraf.summarize(article, query=query, sentences=1).text


def test_query_brings_antecedent_of_pronoun(article):
    antecedent, answer = select_texts(article, "How many times did they fail last winter?", sentences=2)
    assert antecedent.startswith("The generators burned") and answer.startswith("They also failed")


def test_query_follows_link_to_second_passage():
    passages = [
        "Tarn Bridge\n\nTarn Bridge is a steel arch in Skarn. It was designed by Ilse Varnholt.",
        "Oskar Brell\n\nOskar Brell was a painter. Brell was born in Lunde in 1881.",
        "Ilse Varnholt\n\nIlse Varnholt was born in Meldor in 1902. She later taught mathematics.",
        "Edda Korn\n\nEdda Korn was born in Rusk in 1910. She wrote four novels.",
    ]
    query = "Where was the designer of Tarn Bridge born?"
    summary = nutgraf.summarize("\n\n".join(passages), query=query, sentences=3).text
    assert "designed by Ilse Varnholt" in summary and "Meldor" in summary


@pytest.mark.parametrize("subject", ["log", "cache"])
def test_query_uses_headings_and_skips_table_of_contents(subject):
    (answer,) = select_texts(MANUAL, f"Where are the {subject} files?", sentences=1)
    assert f"/var/{subject}/" in answer


@pytest.mark.parametrize("name", ["C", "C++", "C#"])
def test_query_distinguishes_symbol_suffixes(name):
    sentences = {
        "C++": "The renderer is written in C++ for speed.",
        "C#": "The editor is written in C# for comfort.",
        "C": "The driver is written in C for safety.",
    }
    (sentence,) = nutgraf.summarize(
        " ".join(sentences.values()), query=f"What is written in {name}?", sentences=1
    ).sentences
    assert sentence.text == sentences[name] and name in sentence.matched


@pytest.mark.parametrize(
    "text, query, expected",
    [
        (
            "시장은 예산을 발표했다. 도서관은 월요일에 문을 닫는다. 공원에는 나무가 많다.",
            "도서관이 쉬는 날",
            "도서관은",
        ),
        (
            "Der Rat tagte am Montag. Die Stadtbibliothek öffnet im Mai wieder. Der Hafen wird ausgebaut.",
            "Was ist mit der Bibliothek?",
            "Stadtbibliothek",
        ),
        (
            "Der Rat tagte am Montag. Die Bibliothek öffnet im Mai wieder. Der Hafen wird ausgebaut.",
            "Was ist mit der Stadtbibliothek?",
            "Bibliothek",
        ),
        (
            "Der Rat tagte am Montag. Die Stadtbibliothek öffnet im Mai wieder. Der Hafen wird ausgebaut.",
            "Bibliotheken",
            "Stadtbibliothek",
        ),
        ("시장은 예산을 발표했다. 올해는 물이 부족하다. 공원에는 나무가 많다.", "물은", "물이"),
        ("날씨가 맑다. 정부는 새로운 정책을 발표했다. 책을 읽는 사람이 늘었다.", "책이", "읽는"),
        ("港口已经重新开放。渡轮周一恢复运行。票价保持不变。", "渡轮什么时候恢复？", "渡轮"),
        ("港口已经重新开放。她养了一只猫和狗。票价保持不变。", "猫", "猫"),
        (
            "港は再開した。新しい図書館は五月に開館する。運賃は変わらない。",
            "図書館はいつ開きますか",
            "図書館",
        ),
        (
            "Совет собрался в понедельник. Библиотеку откроют в мае. Порт расширят.",
            "библиотека",
            "Библиотеку",
        ),
    ],
)
def test_query_matches_other_languages(text, query, expected):
    (sentence,) = nutgraf.summarize(text, query=query, sentences=1).sentences
    assert expected in sentence.text and sentence.matched


def test_query_reports_terms_with_spans(article):
    (sentence,) = nutgraf.summarize(article, query="Who chairs the cooperatives?", sentences=1).sentences
    assert sentence.matched == ("chairs", "cooperatives")
    words = [[article[start:end] for start, end in reason.spans] for reason in sentence.reasons]
    assert words == [["chairs"], ["cooperative"]]
    assert {(reason.origin, reason.by_meaning) for reason in sentence.reasons} == {("query", False)}


@pytest.mark.parametrize("method", ["nutgraf", "evidence", "textrank", "lead"])
def test_query_combines_with_interests_and_mutes(article, method):
    texts = select_texts(article, COST_QUESTION, sentences=2, interests="Norway", method=method)
    assert COST_ANSWER in texts and any("Norway" in text for text in texts)
    assert COST_ANSWER not in select_texts(article, COST_QUESTION, sentences=2, mute="crowns", method=method)


def test_query_comes_before_interest_of_profile(article):
    assert select_texts(article, COST_QUESTION, sentences=1, profile=nutgraf.Profile("Norway")) == [
        COST_ANSWER
    ]


@pytest.mark.parametrize("options", [{"query": COST_QUESTION, "focus": 0}, {"query": "Is Jupiter a quasar?"}])
def test_query_without_effect_gives_general_summary(article, options):
    assert nutgraf.summarize(article, **options).text == nutgraf.summarize(article).text


@pytest.mark.parametrize(
    "query, is_request",
    [
        ("Summarize the discussion of costs", True),
        ("Give me an overview of the battery project", True),
        ("What did the council think about the turbines?", True),
        ("How much did the turbines cost?", False),
        ("Which port does the server use?", False),
        ("How do I install it?", False),
    ],
)
def test_query_is_scored_as_request_or_as_question(article, query, is_request):
    text = f"{article} The server uses port 80. Install it first."
    question_summary = nutgraf.summarize(text, query=query, method="evidence")
    assert (nutgraf.summarize(text, query=query) != question_summary) == is_request


def test_query_splits_list_of_long_passages(article):
    passages = [" ".join(generate_sentences(12)), " ".join(article.split("\n\n")[1:3])]
    summary = nutgraf.summarize(passages, query=COST_QUESTION, words=12)
    (sentence,) = summary.sentences
    assert (sentence.text, sentence.index) == (COST_ANSWER, 1)
    assert "\n".join(passages)[sentence.start : sentence.end] == COST_ANSWER


def test_query_splits_list_item_that_exceeds_budget():
    passages = [f"Rates fell on Monday, as expected. {COST_ANSWER} The bank was closed.", "It rained."]
    assert COST_ANSWER in select_texts(passages, COST_QUESTION, words=12)


def test_query_scores_low_if_long_document_lacks_its_terms(article):
    document = nutgraf.Document(f"{' '.join(generate_sentences(400))}\n\n{article}")
    scores = [
        nutgraf.summarize(document, query=query, sentences=1).sentences[0].score
        for query in ("Who chairs the cooperative?", "Who chairs the Vienna Philharmonic?")
    ]
    assert scores[0] > 0.2 and scores[1] < 0.05


def test_query_with_many_terms_keeps_rarest(article):
    query = "puffins colony " + "people time year day work good new first last long " * 30
    query += " ".join(generate_sentences(1))
    assert "puffins" in nutgraf.summarize(article, query=query, sentences=3, method="evidence").text


def test_second_query_reuses_analysis_of_document(article, monkeypatch):
    document = nutgraf.Document(article)
    nutgraf.summarize(document, query="Who chairs the cooperative?")
    monkeypatch.setattr(index, "EvidenceIndex", None)
    monkeypatch.setattr("nutgraf.text.analysis.find_tokens", None)
    assert select_texts(document, COST_QUESTION, sentences=1) == [COST_ANSWER]


def test_summarizer_with_query_survives_pickling(article):
    summarizer, document = nutgraf.Summarizer(query=COST_QUESTION), nutgraf.Document(article)
    expected = summarizer.summarize(document)
    summarizer, document = pickle.loads(pickle.dumps((summarizer, document)))
    assert summarizer.summarize(document) == expected
