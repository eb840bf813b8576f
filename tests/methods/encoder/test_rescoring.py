"""Queries and interests with an encoder, through the library and the service."""

import pytest
from starlette.testclient import TestClient

import nutgraf
from nutgraf.methods.encoder import model
from nutgraf.methods.encoder.rescoring import SHORTLIST_SIZE
from nutgraf.server.app import create_app
from nutgraf.server.settings import ServerSettings
from tests.helpers.encoders import GERMAN_TEXT
from tests.helpers.web import NEWS

QUERY = "When does the ferry leave?"
GERMAN_ANSWER = "Die Fähre legt ab Mai wieder jeden Morgen um sieben ab."
GERMAN_FILLER = "\n\n".join([f"Der Ausschuss hat den Antrag Nummer {index} vertagt." for index in range(300)])


def test_summarize_finds_answer_to_query_in_other_language_beyond_shortlist(embedding_model):
    text = f"{GERMAN_FILLER}\n\n{GERMAN_TEXT}\n\n{GERMAN_FILLER}"
    assert nutgraf.summarize(text, query=QUERY, sentences=1).text != GERMAN_ANSWER
    assert nutgraf.summarize(text, query=QUERY, sentences=1, encoder=embedding_model).text == GERMAN_ANSWER


def test_prune_passages_finds_foreign_passage_among_those_in_language_of_query(embedding_model):
    passages = [
        *NEWS.values(),
        *[f"When does the number {index} bus leave the depot?" for index in range(30)],
    ]
    results = nutgraf.prune_passages([*passages, GERMAN_TEXT], QUERY, sentences=3, encoder=embedding_model)
    assert GERMAN_ANSWER in results[-1].text


def test_summarize_encodes_only_shortlist_with_headings(embedding_model, monkeypatch):
    encoder, texts = model.load_encoder(embedding_model), []
    compute_scores = encoder.compute_scores
    monkeypatch.setattr(
        encoder, "compute_scores", lambda *lists: texts.extend(lists[1]) or compute_scores(*lists)
    )
    markdown = "\n\n".join([f"# {title}\n\n{text} {text}" for title, text in NEWS.items()])
    nutgraf.summarize(nutgraf.read(markdown.encode()), query="Who won the cup?", encoder=embedding_model)
    assert len(texts) == SHORTLIST_SIZE
    assert any(text.startswith("Harriers win the cup on penalties: The Harriers won") for text in texts)


def test_summarize_rejects_too_many_foreign_sentences(embedding_model, monkeypatch):
    monkeypatch.setattr(model, "MAX_ENCODED_TEXTS", 100)
    with pytest.raises(nutgraf.InputError, match="300 inputs for the encoder"):
        nutgraf.summarize(GERMAN_FILLER, query=QUERY, encoder=embedding_model)


def test_summarize_matches_interest_in_other_language(embedding_model):
    assert not any(
        sentence.matched for sentence in nutgraf.summarize(GERMAN_TEXT, interests="ferry", ratio=1).sentences
    )
    summary = nutgraf.summarize(GERMAN_TEXT, interests="ferry", sentences=2, encoder=embedding_model)
    (reason,) = [reason for sentence in summary.sentences for reason in sentence.reasons]
    assert (reason.interest, reason.by_meaning, GERMAN_TEXT[slice(*reason.spans[0])]) == (
        "ferry",
        True,
        "Fähre",
    )


def test_summarize_avoids_mute_in_other_language(embedding_model):
    text = f"{GERMAN_ANSWER} {GERMAN_TEXT.replace(GERMAN_ANSWER, '')}"
    assert GERMAN_ANSWER in nutgraf.summarize(text, mute="ferry", sentences=3).text
    assert (
        GERMAN_ANSWER not in nutgraf.summarize(text, mute="ferry", sentences=3, encoder=embedding_model).text
    )


@pytest.mark.parametrize("options", [{}, {"interests": "Norway, chess"}])
def test_encoder_leaves_summary_without_query_in_one_language_unchanged(embedding_model, article, options):
    assert nutgraf.summarize(article, encoder=embedding_model, **options) == nutgraf.summarize(
        article, **options
    )


def test_service_uses_only_registered_encoder(embedding_model):
    settings = ServerSettings.from_options("127.0.0.1", None, [], {}, [], {"tiny": str(embedding_model)}, {})
    options = {"query": QUERY, "sentences": 1, "encoder": "tiny"}
    with TestClient(create_app(settings), "http://127.0.0.1") as client:
        results = [
            client.post("/v1/prune", json={"passages": [GERMAN_TEXT], **options}).json()["results"][0],
            client.post("/v1/summarize", json={"text": GERMAN_TEXT, **options}).json(),
            client.post("/v1/summarize/file", files={"file": ("a.txt", GERMAN_TEXT)}, data=options).json(),
        ]
        response = client.post("/v1/summarize", json={"text": GERMAN_TEXT, "encoder": str(embedding_model)})
    assert [result["text"] for result in results] == [GERMAN_ANSWER] * 3
    assert (response.status_code, response.json()["detail"][0]["loc"]) == (422, ["body", "encoder"])


def test_real_cross_encoder_finds_paraphrased_answer_and_keeps_calibration():
    encoder = "cross-encoder/ms-marco-MiniLM-L6-v2"
    passages = list(NEWS.values())
    results = nutgraf.prune_passages(
        passages, "How many people were evacuated?", sentences=1, encoder=encoder
    )
    assert "".join(map(str, results)) == "Rescuers took forty people from their homes by boat."
    results = nutgraf.prune_passages(
        passages, "Who composed the opera Carmen?", min_score=0.05, encoder=encoder
    )
    assert not any(result.sentences for result in results)
