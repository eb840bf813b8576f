"""The /v1/passages route, and the cache of documents behind it."""

import pytest
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st

import nutgraf
from nutgraf.server import document_cache
from nutgraf.server.app import create_app
from nutgraf.server.document_cache import CachedDocument, DocumentCache
from nutgraf.server.settings import ServerSettings
from tests.helpers.page import MANUAL, build_report_pdf
from tests.helpers.web import NEWS

OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "sentences": st.integers(1, 9),
        "interests": st.sampled_from(["Iona", "football"]),
        "focus": st.sampled_from([0, 1]),
        "query": st.sampled_from(["Who saved two penalties?", "Summarize the floods"]),
    },
)


@pytest.fixture(scope="module")
def client():
    """A client of the application, which runs in this process."""
    with TestClient(create_app(ServerSettings()), base_url="http://127.0.0.1") as client:
        yield client


def fetch_passages(client, text, **fields):
    """Return the response for the document `text`, with the texts of its passages as "texts"."""
    result = client.post("/v1/passages", json={"document": {"text": text}, **fields}).json()
    return result | {"texts": [[sentence["text"] for sentence in passage] for passage in result["passages"]]}


@pytest.mark.parametrize("copy_count", [1, 10], ids=["article", "long"])
@settings(max_examples=12)
@given(option_sets=st.lists(OPTIONS, min_size=2, max_size=5))
def test_cached_document_matches_library_after_any_requests(copy_count, option_sets):
    text = "\n\n".join([MANUAL, *[*NEWS.values()] * copy_count])
    cached_document = CachedDocument(nutgraf.Document(text))
    for options in [*option_sets, option_sets[-1] | {"sentences": 4}]:
        assert cached_document.summarize(options)[0] == nutgraf.summarize(nutgraf.Document(text), **options)


def test_cached_document_follows_profile_changes():
    cached_document = CachedDocument(nutgraf.Document("\n\n".join(NEWS.values())))
    nutgraf.Profile(interests="penalties").save("me")
    assert "penalties" in cached_document.summarize({"profile": nutgraf.Profile.load("me")})[0].text
    nutgraf.Profile(mute="penalties").save("me", replace=True)
    assert "penalties" not in cached_document.summarize({"profile": nutgraf.Profile.load("me")})[0].text


@pytest.mark.parametrize("limit_name, limit", [("MAX_CACHED_DOCUMENTS", 2), ("MAX_CACHED_CHARACTERS", 10)])
def test_document_cache_evicts_least_recently_used(monkeypatch, limit_name, limit):
    monkeypatch.setattr(document_cache, limit_name, limit)
    cache = DocumentCache()
    for document_id in "abc":
        cache.add_document(document_id, CachedDocument(nutgraf.Document("Sail.")))
        cache.get_document("a")
    assert [document_id for document_id in "abc" if cache.get_document(document_id)] == ["a", "c"]


def test_document_cache_drops_idle_document(monkeypatch):
    monkeypatch.setattr(document_cache, "IDLE_TIMEOUT_SECONDS", 0)
    cache = DocumentCache()
    cache.add_document("a", CachedDocument(nutgraf.Document("Sail.")))
    for _, timer in list(cache._entries.values()):
        timer.join()
    assert cache.get_document("a") is None


def test_passages_accepts_id_of_long_document_and_reports_miss(client):
    pdf = build_report_pdf([(title, [text] * 25) for title, text in NEWS.items()], 20)
    document = client.post("/v1/read/file", files={"file": ("news.pdf", pdf)}).json()
    del document["source"]
    first_result = client.post("/v1/passages", json={"document": document, "sentences": 4}).json()
    expected = nutgraf.summarize(nutgraf.read(pdf), sentences=4).sentences
    assert [(item["text"], item["page"]) for (item,) in first_result["passages"]] == [
        (sentence.text, sentence.page) for sentence in expected
    ]
    assert f"- {expected[-1].text} (page {expected[-1].page})\n" in first_result["markdown"]
    body = {"document_id": first_result["document_id"], "sentences": 4}
    assert client.post("/v1/passages", json=body).json() == first_result

    other_result = client.post("/v1/passages", json={"document": document | {"pages": []}}).json()
    assert other_result["document_id"] != first_result["document_id"]
    response = client.post("/v1/passages", json={"document_id": "0" * 64})
    assert (response.status_code, response.json()["detail"][0]["loc"]) == (404, ["body", "document_id"])


def test_passages_ranks_answers_and_keeps_their_context(client):
    result = fetch_passages(client, MANUAL, query="Which route takes foot passengers?", sentences=8)
    assert result["kind"] == "answers"
    assert result["texts"][0][0] == "| Route | Fare | Notes |" and "$14" in result["texts"][0][-1]
    scores = [max(sentence["score"] for sentence in passage) for passage in result["passages"]]
    assert scores == sorted(scores, reverse=True) and min(scores) >= 0.05
    result = fetch_passages(client, MANUAL, query="Which command rebuilds the timetable?", sentences=8)
    assert result["texts"][0] == [
        "The timetable is rebuilt with this command:",
        "make timetable \\\n    --season winter",
    ]


@pytest.mark.parametrize(
    "query, expected_kind, expected_count",
    [
        ("xylophone", "none", 0),
        ("Who composed the opera Carmen about a winter?", "closest", 1),
        (None, "summary", 3),
    ],
)
def test_passages_reports_whether_query_is_answered(client, article, query, expected_kind, expected_count):
    result = fetch_passages(client, article, query=query, sentences=3)
    assert (result["kind"], len(result["texts"]), result["document_id"]) == (
        expected_kind,
        expected_count,
        None,
    )


def test_passages_export_keeps_labels_as_text(client):
    labels = {"heading": "A\n# [b](c)", "source": "<i>.txt", "query": "*ferry*"}
    result = fetch_passages(client, "The ferry is back.", **labels)
    assert result["markdown"].split("\n\n") == [
        r"# A \# \[b\](c)",
        r"From \<i\>.txt",
        r"Question: \*ferry\*",
        "- The **ferry** is back.\n",
    ]
    assert result["text"] == "A # [b](c)\nFrom <i>.txt\nQuestion: *ferry*\n\nThe ferry is back.\n"


@pytest.mark.parametrize(
    "body", [{}, {"document": {"url": "http://127.0.0.1/"}}, {"document": {"text": "A."}, "document_id": "a"}]
)
def test_passages_requires_one_document_with_text(client, body):
    response = client.post("/v1/passages", json=body)
    assert (response.status_code, response.json()["detail"][0]["loc"]) == (422, ["body", "document"])
