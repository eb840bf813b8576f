"""The top-level `nutgraf` command: exit codes, the method list and shell completion."""

import os
import subprocess
from pathlib import Path

import pytest

import nutgraf
from tests.helpers.cli import COMMAND, assert_cli_error, run_cli


@pytest.mark.parametrize(
    "arguments, exit_code, message_part",
    [
        ("summarize empty.txt", 1, "empty.txt: the content is empty"),
        ("summarize blank.txt", 1, "no text"),
        ("summarize binary.txt", 1, "binary"),
        ("summarize absent.txt", 1, "absent.txt: there is no such file"),
        ("summarize article.txt --model absent", 1, "not a model directory"),
        ("summarize article.txt --words -5", 2, "words must be"),
        ("summarize article.txt --words many", 2, "--words"),
        ("summarize article.txt --method magic", 2, "choose from nutgraf, evidence, lead"),
        ("summarize article.txt --colour", 2, "--colour"),
        ("train lead --data a --out b", 2, "needs no training"),
        ("train nutgraf --out b", 2, "--data"),
    ],
)
def test_main_reports_error_as_one_line_with_exit_code(article_file, arguments, exit_code, message_part):
    Path("empty.txt").touch()
    Path("blank.txt").write_text(" ...\n")
    Path("binary.txt").write_bytes(bytes(range(256)) * 20)
    assert_cli_error(run_cli(*arguments.split()), exit_code, message_part)


def test_main_prints_no_error_for_closed_pipe(article_file):
    result = subprocess.run(f"'{COMMAND}' summarize article.txt | true", shell=True, capture_output=True)
    assert result.stderr == b""


def test_methods_lists_default_and_training_status():
    descriptions = dict(line.split(maxsplit=1) for line in run_cli("methods").stdout.splitlines())
    assert "(the default)" in descriptions["nutgraf"]
    assert descriptions["textrank"].endswith("needs no training")
    assert descriptions["abs+"].startswith("for headlines")
    assert descriptions["nn-we"].endswith("nutgraf train nn-we")


@pytest.mark.parametrize(
    "partial_arguments, expected",
    [
        ("su", ["summarize"]),
        ("summarize --method texT", ["textrank"]),
        ("headline --method to", ["top-sentence", "topiary"]),
        ("profile show m", ["Me"]),
    ],
)
def test_bash_completion_suggests_names(partial_arguments, expected, monkeypatch):
    nutgraf.Profile().save("Me")
    monkeypatch.setenv("PATH", str(Path(COMMAND).parent), prepend=os.pathsep)
    script = f"""eval "$(_NUTGRAF_COMPLETE=bash_source nutgraf)"
    COMP_WORDS=(nutgraf {partial_arguments}) COMP_CWORD={len(partial_arguments.split())}
    _nutgraf_completion nutgraf; echo ${{COMPREPLY[@]}}"""
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == expected
