"""`summarize`, `summarize_many` and `Summarizer`, through the public API."""

import dataclasses
import inspect
import itertools
import subprocess
import sys
import weakref
from annotationlib import Format
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nutgraf
from nutgraf.rendering import RENDERERS, DocumentSummary
from nutgraf.summarizer import SummaryOptions
from nutgraf.text.analysis import analyze_text
from tests.helpers.data import generate_sentences
from tests.helpers.strategies import TEXTS

METHOD_NAMES = st.sampled_from(["nutgraf", "lead"])


def test_summarize_selects_main_event_without_title_or_partial_quotation(article):
    summary = nutgraf.summarize(article)
    assert 2 <= len(summary.sentences) <= 4
    assert summary.sentences[0].text.startswith("The island of Vessholm switched off")
    assert '"' not in summary.text
    assert str(summary) == "\n".join(sentence.text for sentence in summary.sentences)
    with pytest.raises(dataclasses.FrozenInstanceError):
        summary.sentences[0].score = 1


def test_summarize_with_lead_selects_first_three_sentences():
    sentences = generate_sentences(9)
    assert nutgraf.summarize(" ".join(sentences), method="lead").text.split("\n") == sentences[:3]


def test_summarize_scales_length_and_considers_end_of_long_document():
    text = " ".join([*generate_sentences(4000), "The beekeepers of the valley sold their honey early."])
    assert 8 < len(nutgraf.summarize(text).sentences) < 20
    assert nutgraf.summarize(text, sentences=5, interests="honey").sentences[-1].index == 4000


@given(
    TEXTS,
    METHOD_NAMES,
    st.fixed_dictionaries(
        {},
        optional={
            "sentences": st.integers(1, 8),
            "words": st.integers(1, 60),
            "chars": st.integers(1, 300),
            "ratio": st.floats(0.01, 1),
            "interests": st.sampled_from(["word", "the word, mr", "?"]),
            "language": st.sampled_from(["en", "ja", "th"]),
        },
    ),
)
def test_summarize_returns_exact_offsets_within_budget_for_any_text(text, method, options):
    summary = nutgraf.summarize(text, method=method, **options)
    assert bool(summary.text) >= any(map(str.isalnum, text))
    for sentence in summary.sentences:
        assert sentence.text == " ".join(text[sentence.start : sentence.end].split())
        assert 0 <= sentence.score <= 1
    assert all(previous.end <= current.start for previous, current in itertools.pairwise(summary.sentences))
    assert len(summary.sentences) <= options.get("sentences", len(text))
    assert len(summary.text.split()) <= options.get("words", len(text))
    assert len(summary.text) <= options.get("chars", len(text))
    assert summary == nutgraf.summarize(text, method=method, **options)


def count_subword_tokens(text):
    """Return the token count of `text`, which includes a start token and is not additive."""
    return 1 + -(-len(text) // 4)


@given(st.integers(0, 99), st.integers(20, 900), METHOD_NAMES, st.sampled_from(["words", "chars", "tokens"]))
def test_summarize_fills_budget_until_no_sentence_fits(seed, capacity, method, unit):
    sentences = generate_sentences(30, seed)
    measure_size = {"words": lambda text: len(text.split()), "chars": len, "tokens": count_subword_tokens}[
        unit
    ]
    token_options = {"count_tokens": count_subword_tokens} if unit == "tokens" else {}
    summary = nutgraf.summarize(
        "  ".join(sentences).replace(" is", "\t is"), method=method, **{unit: capacity}, **token_options
    )
    assert measure_size(summary.text) <= capacity
    if summary.sentences[0].truncated:
        assert min(map(measure_size, sentences)) > capacity
    else:
        omitted = [sentence for sentence in sentences if sentence not in summary.text]
        assert [
            sentence for sentence in omitted if measure_size(f"{summary.text}\n{sentence}") <= capacity
        ] == []


@pytest.mark.parametrize("count", [1, 2, 5, 6, 11, 30, 31, 10**30])
def test_summarize_returns_requested_sentence_count(count):
    assert len(nutgraf.summarize(generate_sentences(30), sentences=count).sentences) == min(count, 30)


@pytest.mark.parametrize("ratio, expected", [(0.001, 1), (0.1, 3), (0.29, 8), (0.7, 21), (1, 30)])
def test_summarize_applies_ratio_to_sentence_count(ratio, expected):
    assert len(nutgraf.summarize(generate_sentences(30), ratio=ratio).sentences) == expected


@pytest.mark.parametrize(
    "text, options, expected",
    [
        ("The ferry  returns on Monday.", {"words": 3}, "The ferry returns"),
        ("The ferry returns on Monday.", {"chars": 12}, "The ferry"),
        ("Antidisestablishmentarianism lives.", {"chars": 4}, "Ant"),
        ("The ferry returns on Monday.", {"chars": 9}, "The"),
        ("The ferry returns on Monday.", {"chars": 1}, ""),
        ("渡轮将在星期一恢复运行。", {"words": 4}, "渡轮将"),
    ],
)
def test_summarize_truncates_best_sentence_if_none_fits(text, options, expected):
    summary = nutgraf.summarize(text, **options)
    assert [(sentence.text, sentence.truncated) for sentence in summary.sentences] == [(expected, True)]
    assert summary.text == f"{expected}…"


@pytest.mark.parametrize("explain", [False, True])
@pytest.mark.parametrize("output_format", RENDERERS)
def test_renderers_mark_truncated_sentence(output_format, explain):
    document = nutgraf.Document("The water is safe to drink only after it has been boiled.")
    result = DocumentSummary(document, nutgraf.summarize(document, words=6), explain=explain)
    output = "".join(RENDERERS[output_format]([result]))
    assert output.count("safe to drink…") == 1


@pytest.mark.parametrize("method", ["nutgraf", "lead"])
@pytest.mark.parametrize("options", [{}, {"words": 200}, {"sentences": 3}])
def test_summarize_omits_near_duplicate(method, options):
    text = (
        "The council closed the old stone bridge on Monday after heavy rain. "
        "After heavy rain, the council closed the old bridge on Monday. "
        "Buses will use the ring road until June. Repairs should cost two million pounds."
    )
    assert nutgraf.summarize(text, method=method, **options).text.count("council") == 1


def test_summarize_preserves_list_items_and_indices():
    items = ["One. Still one.", "", " ... ", "  Two  words "]
    result = [(sentence.index, sentence.text) for sentence in nutgraf.summarize(items, ratio=1).sentences]
    assert result == [(0, "One. Still one."), (3, "Two words")]


def test_summarize_many_is_lazy_and_applies_item_options(article):
    items = itertools.chain([(article, {"sentences": 1})], itertools.repeat(article))
    summaries = itertools.islice(nutgraf.summarize_many(items, sentences=2), 3)
    assert [len(summary.sentences) for summary in summaries] == [1, 2, 2]


@given(st.lists(TEXTS, max_size=12), st.sampled_from([{}, {"chars": 80}, {"interests": "word"}]))
@settings(max_examples=30)
def test_summarize_many_matches_summarize(texts, options):
    expected = [nutgraf.summarize(text, **options) for text in texts]
    assert list(nutgraf.summarize_many(texts, **options)) == expected


def test_summarize_many_raises_at_invalid_item_and_continues():
    def generate_sources():
        yield from ["The ferry is back."] * 20 + [5, ("It rained.", {"words": 0})] + ["It rained."] * 3
        raise ConnectionError

    summaries = nutgraf.summarize_many(generate_sources())
    assert len(list(itertools.islice(summaries, 20))) == 20
    for _ in range(2):
        with pytest.raises(nutgraf.OptionError):
            next(summaries)
    assert [next(summaries).text for _ in range(3)] == ["It rained."] * 3
    with pytest.raises(ConnectionError):
        next(summaries)


def test_summarize_deduplicates_merged_documents_and_names_sources(article):
    other_article = (
        "A storm closed the harbour at Skarn on Tuesday. Ferries will run again when the wind drops."
    )
    documents = [
        nutgraf.Document(text, source=name)
        for name, text in [("a", article), ("b", other_article), ("c", article)]
    ]
    merged = nutgraf.merge(documents)
    summary = nutgraf.summarize(merged, ratio=1)
    assert len(summary.sentences) == len(nutgraf.summarize(article, ratio=1).sentences) + 2
    assert [sentence.text for sentence in summary.sentences if sentence.source == "b"] == [
        "A storm closed the harbour at Skarn on Tuesday.",
        "Ferries will run again when the wind drops.",
    ]


@pytest.mark.parametrize(
    "options",
    [
        {"words": -1},
        {"sentences": 0},
        {"sentences": True},
        {"chars": 2.5},
        {"ratio": 1.5},
        {"ratio": float("nan")},
        {"tokens": 10},
        {"tokens": 10, "count_tokens": str.split},
        {"method": "magic"},
        {"method": "lead", "model": "model-directory"},
        {"language": "klingon"},
        {"interests": 5},
        {"interests": {"tides": -1}},
        {"sentence": 2},
    ],
    ids=str,
)
def test_summarize_rejects_invalid_option(options):
    with pytest.raises(nutgraf.OptionError):
        nutgraf.summarize("The ferry returns on Monday.", **options)


@pytest.mark.parametrize("source", [None, b"bytes", [1], {"text": "A text."}])
def test_summarize_rejects_invalid_source_type(source):
    with pytest.raises(nutgraf.OptionError, match="cannot summarize"):
        nutgraf.summarize(source)


def test_summarize_rejects_text_over_size_limit():
    with pytest.raises(nutgraf.InputError, match="30,000,000"):
        nutgraf.summarize("word " * 6_000_001)


def test_summarize_imports_no_slow_module_and_opens_no_socket(article):
    program = (
        "import sys\n"
        "sys.addaudithook(lambda event, _: event.startswith('socket.') and print(event))\n"
        "import nutgraf.cli\n"
        f"assert nutgraf.summarize(nutgraf.read({article.encode()!r}), interests='wind').text\n"
        "slow_modules = {'torch', 'lxml', 'trafilatura', 'pypdfium2', 'httpx', 'nltk', 'rich'}\n"
        "print(sorted(slow_modules & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"


@pytest.mark.parametrize(
    "options", [{}, {"chars": 300}, {"sentences": 2, "interests": "puffins", "mute": "diesel"}], ids=str
)
def test_summarizer_is_reusable_across_documents_and_threads(article, options):
    sources = [article, "", generate_sentences(30), "Die Fähre fährt ab Montag wieder zur Insel."] * 5
    expected = [nutgraf.summarize(source, **options) for source in sources]
    summarizer = nutgraf.Summarizer(**options)
    assert list(map(summarizer.summarize, sources)) == expected
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(summarizer.summarize, sources)) == expected


def test_summarizer_applies_profile_changes_between_documents(article):
    profile = nutgraf.Profile()
    summarizer = nutgraf.Summarizer(profile=profile)
    assert "puffins" not in summarizer.summarize(article).text
    profile.add("puffins")
    assert "puffins" in summarizer.summarize(article).text


@pytest.mark.parametrize("options", [{"words": 0}, {"focus": 2}, {"language": "x"}, {"method": "x"}], ids=str)
def test_summarizer_validates_options_in_constructor(options):
    with pytest.raises(nutgraf.OptionError, match=next(iter(options))):
        nutgraf.Summarizer(**options)


@pytest.mark.parametrize(
    "call_with_options",
    [
        nutgraf.Summarizer,
        lambda **options: nutgraf.summarize("It rained.", **options),
        lambda **options: nutgraf.summarize_many([], **options),
        lambda **options: list(nutgraf.summarize_many([("It rained.", options)])),
    ],
    ids=["Summarizer", "summarize", "summarize_many", "item options"],
)
def test_unknown_option_raises_option_error_with_valid_names(call_with_options):
    with pytest.raises(
        nutgraf.OptionError, match=r"unknown option 'sentence': the options are chars, .*, words$"
    ):
        call_with_options(sentence=2)


@pytest.mark.parametrize(
    "function, positional_count",
    [(nutgraf.summarize, 1), (nutgraf.summarize_many, 1), (nutgraf.Summarizer, 0)],
)
def test_signature_lists_every_option_as_keyword_only(function, positional_count):
    signature = inspect.signature(function, annotation_format=Format.STRING)
    parameters = list(signature.parameters.values())[positional_count:]
    assert {parameter.name for parameter in parameters} == SummaryOptions.__optional_keys__
    assert {(parameter.kind, parameter.default) for parameter in parameters} == {
        (inspect.Parameter.KEYWORD_ONLY, None)
    }


def test_summarize_accepts_str_subclass(article):
    expected = nutgraf.summarize(
        nutgraf.Document(article, title="Wind"), query="Who paid?", interests=["jobs"]
    )
    document = nutgraf.Document(np.str_(article), title=np.str_("Wind"))
    assert nutgraf.summarize(document, query=np.str_("Who paid?"), interests=[np.str_("jobs")]) == expected


def test_summarize_many_yields_results_before_invalid_item():
    texts = generate_sentences(40)
    summaries = nutgraf.summarize_many([*texts, 7, "Never reached."])
    assert [summary.text for summary in itertools.islice(summaries, 40)] == texts
    with pytest.raises(nutgraf.OptionError, match="cannot summarize a int"):
        next(summaries)


def test_summarize_validates_values_that_equal_earlier_valid_ones(article):
    assert len(nutgraf.summarize(article, sentences=1).sentences) == 1
    for value in (True, 1.0):
        with pytest.raises(nutgraf.OptionError, match="sentences must be an integer"):
            nutgraf.summarize(article, sentences=value)


def test_summarize_sees_change_to_list_of_interests():
    text, interests = "The ferry left at noon. The library opens in May.", ["ferry"]
    assert "ferry" in nutgraf.summarize(text, interests=interests, sentences=1).text
    interests[0] = "library"
    assert "library" in nutgraf.summarize(text, interests=interests, sentences=1).text


def test_summarize_reuses_analysis_of_only_latest_long_document():
    text = "\n\n".join(generate_sentences(1200))
    first, second = nutgraf.Document(text), nutgraf.Document(text)
    interest = text.split()[401]
    analysis = weakref.ref(analyze_text(first))
    for options in ({}, {"interests": interest, "focus": 1}, {"interests": interest, "focus": 0.2}, {}):
        assert nutgraf.summarize(first, **options) == nutgraf.summarize(text, **options)
    assert analyze_text(first) is analysis()

    second_analysis = weakref.ref(analyze_text(second))
    assert analysis() is None
    del second
    assert second_analysis() is None
