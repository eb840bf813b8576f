"""The behaviour that all published summary methods share."""

import subprocess
import sys

import pytest
from hypothesis import given, settings

from nutgraf.methods import METHODS
from tests.helpers.cli import assert_cli_error, run_cli
from tests.helpers.method_checks import (
    HONEY_SENTENCE,
    SUMMARY_OPTIONS,
    assert_applies_preferences,
    assert_handles_edge_cases,
    assert_valid_summary,
)
from tests.helpers.strategies import TEXTS

METHODS_WITHOUT_MODEL = [
    name for name, method in METHODS.items() if not method.requires_torch and name not in ("nutgraf", "lead")
]


@pytest.mark.parametrize("method", METHODS_WITHOUT_MODEL)
def test_method_handles_edge_cases_and_preferences(method):
    assert_handles_edge_cases(method=method)
    assert_applies_preferences(method=method)


@pytest.mark.parametrize("method", METHODS_WITHOUT_MODEL)
@settings(max_examples=40)
@given(TEXTS, SUMMARY_OPTIONS)
def test_method_returns_valid_summary_for_any_text(method, text, options):
    assert_valid_summary(text, options, method=method)


def test_default_method_imports_neither_scipy_nor_torch():
    code = (
        f"import nutgraf.cli, sys; nutgraf.summarize({HONEY_SENTENCE!r}, interests='honey');"
        "print({'scipy', 'torch'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_method_without_model_reports_training_command():
    result = run_cli("summarize", "-", "--method", "nn-se", stdin=HONEY_SENTENCE)
    assert_cli_error(result, 2, "nutgraf train nn-se --data")
    lines_by_method = {line.split()[0]: line for line in run_cli("methods").stdout.splitlines()}
    assert lines_by_method.keys() >= METHODS.keys()
    assert "nutgraf train nn-se" in lines_by_method["nn-se"]
