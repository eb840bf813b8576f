"""Regression cases in cases/cases.jsonl, most of them from bug reports against other summarizers."""

import json

import pytest

import nutgraf
from tests.helpers import ROOT
from tests.helpers.cli import run_cli

CASES_DIRECTORY = ROOT / "tests" / "cases"
CASES = list(map(json.loads, (CASES_DIRECTORY / "cases.jsonl").read_text("utf-8").splitlines()))
METADATA_KEYS = {"id", "kind", "report", "right"}
OPTION_TYPES = {"sentences": int, "words": int, "chars": int, "ratio": float}


def run_case(case):
    """Pass the fields of `case` to its check as keyword arguments, so an unknown key raises `TypeError`."""
    fields = {key: value for key, value in case.items() if key not in METADATA_KEYS}
    if "expect_f" in fields:
        check_rouge(**fields)
    elif "command" in fields:
        check_command(**fields)
    else:
        check_summary(**fields)


def check_rouge(summary, reference, expect_f):
    """Assert that the F scores of `summary` against `reference` are `expect_f`, by metric."""
    result = nutgraf.rouge(summary, [reference])
    assert {metric: score.f for metric, score in result.items()} == pytest.approx(expect_f, abs=1e-5)


def check_command(file, command, must_contain=(), must_not_contain=()):
    """Run `command` with the path of `file` in place of "{file}", and check its standard output."""
    result = run_cli(*[argument.replace("{file}", str(CASES_DIRECTORY / file)) for argument in command])
    assert result.returncode == 0, result.stderr
    assert_substrings(result.stdout, must_contain, must_not_contain)


def check_summary(
    file,
    args,
    expect_sentences=None,
    expect_count=None,
    max_words=None,
    max_chars=None,
    must_contain=(),
    must_not_contain=(),
    at_most_once=(),
):
    """Summarize `file` with the command-line options `args`, and check each expectation that is set."""
    names = [flag.removeprefix("--") for flag in args[::2]]
    options = {
        name: OPTION_TYPES.get(name, str)(value) for name, value in zip(names, args[1::2], strict=True)
    }
    result = nutgraf.summarize(nutgraf.read(CASES_DIRECTORY / file), **options).text
    sentences = result.split("\n")
    assert result
    assert expect_sentences is None or sentences == expect_sentences
    assert expect_count is None or len(sentences) == expect_count
    assert max_words is None or len(result.split()) <= max_words
    assert max_chars is None or len(result) <= max_chars
    assert_substrings(result, must_contain, must_not_contain)
    assert [substring for substring in at_most_once if result.count(substring) > 1] == []


def assert_substrings(text, required_substrings, forbidden_substrings):
    """Assert that `text` contains all `required_substrings` and no `forbidden_substrings`."""
    assert [substring for substring in required_substrings if substring not in text] == []
    assert [substring for substring in forbidden_substrings if substring in text] == []


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case_meets_expectations(case):
    run_case(case)


def test_run_case_rejects_misspelled_key():
    for case in CASES:
        for misspelled_key in case:
            invalid_case = {f"{key}x" if key == misspelled_key else key: value for key, value in case.items()}
            with pytest.raises(TypeError, match="unexpected keyword argument"):
                run_case(invalid_case)


@pytest.mark.parametrize("required_key, extra_key", [("args", "minutes"), ("command", "expect_count")])
def test_run_case_rejects_unsupported_key(required_key, extra_key):
    case = next(case for case in CASES if required_key in case)
    with pytest.raises(TypeError, match=extra_key):
        run_case({**case, extra_key: 1})
