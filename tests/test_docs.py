"""The README and the pages under docs/ agree with the code."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

import nutgraf
from nutgraf import cli
from tests.helpers import ROOT
from tests.helpers.cli import COMMAND
from tests.helpers.web import run_nutgraf_server

PAGES = {path.name: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
INTERPRETERS = {"python": [sys.executable, "-c"], "sh": ["bash", "-ec"]}


def extract_code(page_name, language):
    """Return the concatenated `language` code blocks of a page, except those that start with "scripts/"."""
    return "\n".join(re.findall(rf"```{language}\n(?!scripts/)(.*?)```", PAGES[page_name], re.DOTALL))


def run_code(code, language):
    """Run `code` in `language`, assert that it succeeds without a warning, and return its output."""
    result = subprocess.run([*INTERPRETERS[language], code], capture_output=True, encoding="utf-8")
    assert result.returncode == 0 and "Warning" not in result.stderr, result.stderr
    return result.stdout


@pytest.mark.parametrize(
    "page_name, script_name", [("commands.md", "write_commands.py"), ("api.md", "write_api_reference.py")]
)
def test_generated_reference_is_current(page_name, script_name):
    expected = subprocess.check_output([sys.executable, ROOT / "scripts" / script_name], encoding="utf-8")
    assert PAGES[page_name] == expected, f"run: python scripts/{script_name} > docs/{page_name}"


def list_anchors(path):
    """Return the fragments that GitHub generates for the headings of the Markdown file `path`."""
    headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_doc_links_have_targets():
    broken_links = []
    for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("scripts/**/*.md")]:
        for target, fragment in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")):
            target_path = path.parent / target if target else path
            if not target_path.exists() or (fragment and fragment not in list_anchors(target_path)):
                broken_links.append(f"{path.name}: {target}#{fragment}")
    assert broken_links == []


@pytest.mark.parametrize(
    "page_name, language",
    [(name, language) for name in PAGES for language in INTERPRETERS if extract_code(name, language)],
)
def test_doc_examples_run(page_name, language, monkeypatch):
    for directory in ("examples", "docs"):
        shutil.copytree(ROOT / directory, directory)
    shutil.copy(ROOT / "README.md", ".")
    monkeypatch.setenv("PATH", str(Path(COMMAND).parent), prepend=os.pathsep)

    code = extract_code(page_name, language)
    if "curl" in code:
        with run_nutgraf_server("home") as server_url:
            result = run_code(code.replace("http://127.0.0.1:8000", server_url), language)
        assert result.count('"sentences"') == 2
    else:
        assert run_code(code, language)


def test_doc_examples_that_need_a_corpus_or_cluster_parse():
    code_blocks = [extract_code(page_name, "text").replace("\\\n", "") for page_name in PAGES]
    code_blocks += re.findall(r"Examples:\n(.*?)```", PAGES["commands.md"], re.DOTALL)
    command_lines = re.findall(r"^ *nutgraf (.*)", "\n".join(code_blocks), re.MULTILINE)
    assert len(command_lines) > 20
    for arguments in map(shlex.split, command_lines):
        command = cli.nutgraf
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), arguments.pop(0))
        command.make_context("nutgraf", arguments)


def test_readme_table_matches_summaries(article):
    expected_cells = [
        nutgraf.summarize(article, interests=interests, sentences=2).text.replace("\n", " ")
        for interests in re.findall(r'\| `--interests "(.*?)"`', PAGES["README.md"])
    ]
    assert len(set(expected_cells)) == 2
    assert f"| {' | '.join(expected_cells)} |" in PAGES["README.md"]
