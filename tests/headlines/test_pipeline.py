"""Tests of `headline` through the library and the command line."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nutgraf
from nutgraf import headline
from tests.helpers.cli import assert_cli_error, run_cli
from tests.helpers.data import write_rows
from tests.helpers.strategies import TEXTS


def test_headline_command_matches_library(article):
    expected = headline(article)
    assert expected == article.partition("\n")[0]  # The article's title.
    assert run_cli("headline", stdin=article).stdout == f"{expected}\n"
    Path("a.txt").write_text(article, "utf-16")
    result = json.loads(run_cli("headline", "a.txt", "--chars", 40, "--format", "json").stdout)
    assert result == {"source": "a.txt", "headline": headline(article, chars=40)}
    assert "Norway" in run_cli("headline", "a.txt", "--interests", "Norway").stdout


def test_headline_imports_neither_torch_nor_scipy():
    code = "import nutgraf, sys; nutgraf.headline('It sails.'); print({'torch', 'scipy'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@given(TEXTS, st.integers(1, 200), st.sampled_from(["compress", "prefix", "top-sentence", "topiary"]))
def test_headline_returns_one_line_within_limit(text, max_chars, method):
    result = headline(text, chars=max_chars, method=method)
    assert len(result) <= max_chars and "\n" not in result
    assert bool(result) == bool(nutgraf.summarize(text).sentences)


def test_headline_is_empty_for_text_without_words():
    assert headline(" ... ") == ""


def test_headline_rejects_invalid_options():
    assert_cli_error(
        run_cli("headline", "--method", "nn-we", stdin="Words."), 2, "nutgraf train nn-we --data"
    )
    assert_cli_error(run_cli("headline", "--method", "lexrank", stdin="Words."), 2, "choose from compress")
    assert_cli_error(run_cli("headline", "--chars", "0", stdin="Words."), 2, "chars must be")
    assert_cli_error(run_cli("headline", "--attention", "a.png", stdin="Words."), 2, "a generator")
    with pytest.raises(nutgraf.OptionError, match="unknown option 'words'"):
        headline("Words.", words=5)


def test_evaluate_uses_row_interests_and_includes_titles_in_signature():
    text = (
        "Ferry returns to Oslo in spring. Bakers raised their prices this year. The town has a new library."
    )
    reports = []
    for title in ("Town has new library", "Library opens"):
        dataset_path = write_rows("rows.jsonl", [{"text": text, "title": title, "interests": "library"}])
        result = run_cli("evaluate", dataset_path, "--method", "compress", "--format", "json")
        reports.append(json.loads(result.stdout))
    assert reports[0]["systems"]["compress"]["scores"]["rouge1"]["f"] == 100
    assert reports[0]["signature"] != reports[1]["signature"]
