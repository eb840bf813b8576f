"""POST /v1/prune and `nutgraf prune`, and token budgets over HTTP."""

import json
from pathlib import Path

import httpx
import pytest

import nutgraf
from nutgraf import limits
from nutgraf.cli.serve import serve
from tests.helpers.cli import run_cli
from tests.helpers.encoders import write_tokenizer
from tests.helpers.web import NEWS, run_nutgraf_server

PASSAGES = list(NEWS.values())
QUERY = "How many homes does the array supply?"
ANSWER = "The array now supplies about two thousand homes with renewable energy."


@pytest.fixture(scope="module")
def tokenizer_path(tmp_path_factory):
    """The path of a tokenizer.json file."""
    return write_tokenizer(tmp_path_factory.mktemp("tokenizer"))


@pytest.fixture(scope="module")
def client(tmp_path_factory, tokenizer_path):
    """An HTTP client of a server that has the tokenizer registered as "words"."""
    with (
        run_nutgraf_server(
            tmp_path_factory.mktemp("home"), f"--tokenizer=words={tokenizer_path}"
        ) as server_url,
        httpx.Client(base_url=server_url, trust_env=False, timeout=60) as client,
    ):
        yield client


@pytest.mark.parametrize("copy_count", [1, 30], ids=["in process", "in a worker"])
def test_prune_matches_library(client, tokenizer_path, copy_count):
    passages = ["", *PASSAGES * copy_count]
    body = {"passages": passages, "query": QUERY, "tokens": 40, "tokenizer": "words"}
    results = client.post("/v1/prune", json=body)
    expected = nutgraf.prune_passages(passages, QUERY, tokens=40, tokenizer=tokenizer_path)
    assert [result["text"] for result in results.json()["results"]] == list(map(str, expected))
    assert ANSWER in [
        passage[sentence["start"] : sentence["end"]]
        for passage, result in zip(passages, results.json()["results"], strict=True)
        for sentence in result["sentences"]
    ]


@pytest.mark.parametrize(
    "fields, field_name, message_part",
    [
        ({"passages": []}, "passages", "at least 1"),
        ({"passages": [""] * (limits.MAX_REQUEST_ITEMS + 1)}, "passages", "at most"),
        ({"query": "?"}, "query", "at least one word"),
        ({"min_score": 2}, "min_score", "less than"),
        ({"tokens": 9}, "tokenizer", "tokenizers are: words"),
        ({"tokenizer": "words"}, "tokens", "go together"),
        ({"tokens": 9, "tokenizer": "./tokenizer.json"}, "tokenizer", "unknown tokenizer"),
        ({"encoder": "./model"}, "encoder", "encoders are: none"),
    ],
)
def test_prune_rejects_invalid_field(client, fields, field_name, message_part):
    response = client.post("/v1/prune", json={"passages": PASSAGES, "query": QUERY} | fields)
    error = response.json()["detail"][0]
    assert (response.status_code, error["loc"][1]) == (422, field_name) and message_part in error["msg"]


def test_summarize_batch_combines_shared_tokenizer_with_tokens_of_item(client, tokenizer_path, article):
    body = {"tokenizer": "words", "items": [{"text": article, "tokens": 40}]}
    (result,) = client.post("/v1/summarize/batch", json=body).json()["results"]
    assert result["text"] == nutgraf.summarize(article, tokens=40, tokenizer=tokenizer_path).text


def test_serve_rejects_unknown_encoder_before_listening():
    with pytest.raises(nutgraf.ModelError, match=r"unknown encoder './missing'"):
        serve.main(["--port=0", "--encoder=rerank=./missing"], standalone_mode=False)


def test_prune_command_prints_only_sources_with_evidence():
    Path("news").mkdir()
    for index, passage in enumerate(PASSAGES):
        Path(f"news/{index}.txt").write_text(passage)
    assert run_cli("prune", "news", "--query", QUERY, "--sentences=1").stdout == f"{ANSWER} [news/0.txt]\n"
    result = run_cli("prune", "news", "--query=Who wrote Carmen?", "--min-score=0.1", "--format=json")
    assert [json.loads(line)["sentences"] for line in result.stdout.splitlines()] == [[]] * len(PASSAGES)
    assert (result.returncode, result.stderr) == (0, "nutgraf: no sentence answers the query\n")
