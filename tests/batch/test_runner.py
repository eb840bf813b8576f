"""Output protection, argument errors and resumption of a batch."""

import lzma
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers.batch import SENTENCE, read_table, start_batch_process
from tests.helpers.cli import COMMAND, assert_cli_error, run_cli
from tests.helpers.data import write_rows


def test_batch_does_not_overwrite_input_or_unrelated_file():
    write_rows("in.jsonl", [{"text": SENTENCE}])
    Path("unrelated.jsonl").write_text("unrelated")
    os.link("in.jsonl", "link.jsonl")
    assert_cli_error(run_cli("batch", "in.jsonl", "link.jsonl", "--overwrite"), 2, "is the input")
    assert_cli_error(run_cli("batch", "in.jsonl", "unrelated.jsonl"), 2, "--overwrite")
    for arguments in ("in.jsonl - >> in.jsonl", "- in.jsonl --overwrite < in.jsonl"):
        result = subprocess.run(f"'{COMMAND}' batch {arguments}", shell=True, capture_output=True, text=True)
        assert_cli_error(result, 2, "is the input")
    assert Path("unrelated.jsonl").read_text() == "unrelated"
    assert not list(Path().glob(".*"))


def test_batch_replaces_completed_output_only_with_overwrite():
    write_rows("in.jsonl", [{"text": "The ferry is back. It rained all day on the island."}])
    assert run_cli("batch", "in.jsonl", "out.jsonl").returncode == 0
    assert_cli_error(run_cli("batch", "in.jsonl", "out.jsonl"), 0, "already complete")
    assert_cli_error(run_cli("batch", "in.jsonl", "out.jsonl", "--sentences", 1), 2, "--overwrite")
    assert run_cli("batch", "in.jsonl", "out.jsonl", "--sentences", 1, "--overwrite").returncode == 0
    assert "\n" not in read_table("out.jsonl")[0]["summary"]


def test_batch_distinguishes_inputs_with_equal_size_and_mtime():
    for name in ("a", "b"):
        os.utime(write_rows(f"{name}.jsonl", [{"text": f"Input {name}."}]), (1, 1))
    assert run_cli("batch", "a.jsonl", "out.jsonl").returncode == 0
    assert_cli_error(run_cli("batch", "b.jsonl", "out.jsonl"), 2, "--overwrite")


@pytest.mark.parametrize(
    "arguments, exit_code, expected_message",
    [
        (["none.jsonl", "out.jsonl"], 1, "no such file"),
        (["in.jsonl", "out.xlsx"], 2, "must end in"),
        (["in.jsonl", "out.story"], 2, "must end in"),
        (["in.jsonl", "no/out.jsonl"], 2, "directory that exists"),
        (["in.jsonl", "out.jsonl", "--text-column", "body"], 1, "needs a column body, but has: text"),
        (["in.jsonl", "out.jsonl", "--interests-column", "likes"], 1, "no column likes"),
        (["in.jsonl", "out.jsonl", "--words", 0], 2, "at least 1"),
        (["truncated.jsonl.xz", "out.jsonl"], 1, "corrupt or truncated"),
    ],
)
def test_batch_rejects_invalid_arguments_without_creating_files(arguments, exit_code, expected_message):
    write_rows("in.jsonl", [{"text": "Fine."}])
    Path("truncated.jsonl.xz").write_bytes(lzma.compress(Path("in.jsonl").read_bytes())[:-9])
    assert_cli_error(run_cli("batch", *arguments), exit_code, expected_message)
    assert sorted(path.name for path in Path().iterdir()) == ["in.jsonl", "truncated.jsonl.xz"]


def test_batch_writes_csv_without_optional_dependencies():
    write_rows("in.jsonl", [{"text": SENTENCE}])
    # A None in `sys.modules` makes the import of that module fail.
    script = (
        "import runpy, sys; sys.modules.update(pyarrow=None, dask=None, distributed=None); "
        "runpy.run_module('nutgraf', run_name='__main__')"
    )
    subprocess.run([sys.executable, "-c", script, "batch", "in.jsonl", "out.csv"], check=True)
    assert read_table("out.csv") == [{"text": SENTENCE, "summary": SENTENCE, "error": ""}]


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
def test_batch_resumes_after_signal(large_input, expected_large_output, signal_number):
    arguments = [write_rows("in.jsonl", large_input), "out.jsonl", "--sentences", 1, "--workers", 2]
    with start_batch_process(*arguments) as process:
        process.send_signal(signal_number)
        assert "Traceback" not in process.stderr.read()  # The pipe closes once the workers have also exited.
    assert not Path("out.jsonl").exists()
    assert "from the earlier run" in run_cli("batch", *arguments).stderr
    assert read_table("out.jsonl") == expected_large_output


@pytest.mark.parametrize("second_output_path", ["out.jsonl", "links/link.jsonl"])
def test_batch_rejects_concurrent_run_to_same_output(large_input, expected_large_output, second_output_path):
    Path("links").mkdir()
    Path("links/link.jsonl").symlink_to("../out.jsonl")
    write_rows("in.jsonl", large_input)
    write_rows("other.jsonl", [{"text": "Another input."}])
    with start_batch_process("in.jsonl", "out.jsonl", "--sentences", 1, "--workers", 1) as running_process:
        running_process.send_signal(signal.SIGSTOP)
        result = run_cli("batch", "other.jsonl", second_output_path, "--overwrite")
        running_process.send_signal(signal.SIGCONT)
    assert_cli_error(result, 1, "another run")
    assert read_table("out.jsonl") == expected_large_output


@pytest.mark.parametrize("has_journal", [False, True])
def test_batch_keeps_auxiliary_files_private(large_input, monkeypatch, has_journal):
    Path("spool").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("spool").absolute()))
    Path("out.jsonl").touch(0o600)
    if has_journal:
        Path(".out.jsonl.nutgraf").touch()
        Path(".out.jsonl.nutgraf").chmod(0o644)
    with (
        Path(write_rows("in.jsonl", large_input)).open() as stdin,
        start_batch_process("-", "out.jsonl", "--overwrite", "--workers", 1, stdin=stdin, umask=0) as process,
    ):
        process.kill()
    paths = [Path("out.jsonl"), *Path().glob(".out.jsonl.*"), *Path("spool").glob("*/input")]
    assert {".nutgraf", ".nutgraf-wal", ".partial", ""} <= {path.suffix for path in paths}
    assert {path.stat().st_mode & 0o777 for path in paths} == {0o600}
