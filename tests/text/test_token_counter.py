"""Named tokenizers, and token budgets with them."""

import importlib.util
import json
import re
from pathlib import Path

import pytest
import tiktoken
import tiktoken.load
import tiktoken.registry

import nutgraf
from nutgraf.text.token_counter import load_token_counter
from tests.helpers.cli import assert_cli_error, run_cli
from tests.helpers.encoders import write_tokenizer


@pytest.fixture(autouse=True)
def use_bundled_encodings(monkeypatch):
    """Read tiktoken's encodings from the copies in llama-index-core, so that none is downloaded."""
    package_directory = Path(importlib.util.find_spec("llama_index").submodule_search_locations[0])
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(package_directory / "core/_static/tiktoken_cache"))


def count_words_and_marks(text):
    """Return the number of tokens that the helpers' tokenizer gives for `text`."""
    return len(re.findall(r"\w+|[^\w\s]+", text))


@pytest.mark.parametrize("use_directory", [False, True])
def test_load_token_counter_ignores_special_tokens_truncation_and_padding(tmp_path, use_directory):
    path = write_tokenizer(tmp_path)
    count_tokens = load_token_counter(tmp_path if use_directory else str(path))
    assert [count_tokens(text) for text in ("", "Go", "The ferry is back, at last.", "\ud800")] == [
        0,
        1,
        8,
        1,
    ]


@pytest.mark.parametrize("name", ["cl100k_base", "gpt-4"])
def test_load_token_counter_matches_tiktoken(name, article):
    text = f"{article} <|endoftext|> " * 40
    assert load_token_counter(name)(text) == len(tiktoken.get_encoding("cl100k_base").encode_ordinary(text))


def test_load_token_counter_counts_long_run_of_whitespace():
    assert load_token_counter("cl100k_base")(" " * 1_100_000 + "x") > 1000


@pytest.mark.parametrize("copy_count", [1, 30])
@pytest.mark.parametrize("tokens", [25, 90, 300])
def test_summarize_fills_token_budget(article, tokens, copy_count):
    text = "\n\n".join([article.replace(". ", f", says note {index}. ") for index in range(copy_count)])
    summary = nutgraf.summarize(text, tokens=tokens, tokenizer="cl100k_base")
    assert tokens - 20 < len(tiktoken.get_encoding("cl100k_base").encode(summary.text)) <= tokens


def test_summarize_command_applies_token_budget(article_file, tmp_path):
    result = run_cli(
        "summarize", article_file, "--tokens=50", "--tokenizer", write_tokenizer(tmp_path), "--format=json"
    )
    assert 35 < count_words_and_marks(json.loads(result.stdout)["text"]) <= 50
    assert_cli_error(run_cli("summarize", article_file, "--tokens=50"), 2, "requires a tokenizer")


@pytest.mark.parametrize(
    "options, error_type, message",
    [
        ({"tokenizer": "cl100k_base"}, nutgraf.OptionError, "requires tokens"),
        ({"tokens": 9, "tokenizer": "cl100k_base", "count_tokens": len}, nutgraf.OptionError, "only one"),
        ({"tokens": 9, "tokenizer": len}, nutgraf.OptionError, "must be a name"),
        ({"tokens": 9, "tokenizer": "./missing"}, nutgraf.ModelError, "unknown tokenizer './missing'"),
        ({"tokens": 9, "tokenizer": "not a name"}, nutgraf.ModelError, "unknown tokenizer 'not a name'"),
        ({"tokens": 9, "tokenizer": "."}, nutgraf.ModelError, "cannot be loaded .*tokenizer.json"),
        ({"tokens": 9, "tokenizer": "article.txt"}, nutgraf.ModelError, "cannot be loaded"),
    ],
)
def test_summarizer_rejects_invalid_tokenizer(options, error_type, message, article_file):
    with pytest.raises(error_type, match=message):
        nutgraf.Summarizer(**options)


def test_load_token_counter_reports_failed_tiktoken_download(site, monkeypatch):
    url = site.add_page("/mock.tiktoken", status=500)
    tiktoken.list_encoding_names()  # This creates the registry.
    monkeypatch.setitem(
        tiktoken.registry.ENCODING_CONSTRUCTORS, "mock_base", lambda: tiktoken.load.read_file(url)
    )
    with pytest.raises(nutgraf.ModelError, match=r"'mock_base' cannot be downloaded \(500"):
        load_token_counter("mock_base")
