"""Batches on a Dask cluster that listens on the loopback interface."""

import contextlib
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from distributed import Client

from nutgraf.methods.default.config import PRETRAINED_DIRECTORY
from tests.helpers.batch import read_partitions, read_table, start_batch_process, write_partitions
from tests.helpers.cli import assert_cli_error, run_cli
from tests.helpers.data import write_rows

LOOPBACK_OPTIONS = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def find_free_port():
    """Return a TCP port that is unused on the loopback interface."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextlib.contextmanager
def start_dask_process(*arguments, cwd=None):
    """Run the `dask` command with `arguments` in `cwd`, yield its `Popen`, and kill it on exit."""
    command = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK_OPTIONS]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=cwd) as process:
        try:
            yield process
        finally:
            process.kill()


def start_worker(client, directory):
    """Return a context manager that runs a worker of `client`'s scheduler, with its files in `directory`."""
    options = ["--nthreads", 1, "--no-nanny", "--local-directory", directory]
    return start_dask_process("worker", client.scheduler.address, *options, cwd=directory)


@pytest.fixture(scope="module")
def worker_directory(tmp_path_factory):
    """The working directory and the scratch directory of the workers."""
    return tmp_path_factory.mktemp("workers")


@pytest.fixture(scope="module")
def client(worker_directory):
    """A client of a cluster with one worker."""
    port = find_free_port()
    with (
        start_dask_process("scheduler", "--port", port),
        Client(f"tcp://127.0.0.1:{port}", timeout=60, set_as_default=False) as client,
        start_worker(client, worker_directory),
    ):
        client.wait_for_workers(1)
        yield client


@pytest.mark.parametrize("output_name", ["out.jsonl", "out/"])
def test_cluster_recovers_rows_of_killed_worker(
    client, worker_directory, large_input, expected_large_output, output_name
):
    shutil.copytree(PRETRAINED_DIRECTORY, "model")
    options = ["--sentences", 1, "--model", "model", "--scheduler", client.scheduler.address]
    with start_worker(client, worker_directory) as worker_process:
        client.wait_for_workers(2)
        with start_batch_process(write_partitions("in", large_input, 6), output_name, *options) as process:
            model_copies = list(worker_directory.glob("dask-scratch-space/*/*/weights.safetensors"))
            assert len(model_copies) == 2  # One for each worker.
            assert process.poll() is None
            worker_process.kill()
            # Dask may wait for the killed worker long enough for a progress line to be printed.
            progress_lines = r"(nutgraf: [\d,]+ rows, about \d+%\n)*"
            statistics_line = r"nutgraf: wrote 2,400 rows(, \d+ of them from the earlier run)?\n"
            assert re.fullmatch(progress_lines + statistics_line, process.stderr.read())
    assert len(client.nthreads()) == 1
    plugins_by_worker = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert not any("nutgraf" in str(plugin_names) for plugin_names in plugins_by_worker.values())
    read_output = read_partitions if output_name == "out/" else read_table
    assert read_output(output_name) == expected_large_output
    assert not list(Path().rglob("*.partial"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
@pytest.mark.parametrize("input_root, output_root", [("/proc/self/cwd", "."), (".", "/proc/self/cwd")])
def test_cluster_streams_files_that_workers_cannot_access(
    client, worker_directory, large_input, expected_large_output, input_root, output_root
):
    # Under /proc/self/cwd the worker has other files of the same names, as it would on another machine.
    write_partitions("in", large_input[:12], 4)
    write_partitions(worker_directory / "in", [{"text": "Another file.", "other": 1}] * 4, 4)
    result = run_cli(
        "batch",
        *[f"{input_root}/in", f"{output_root}/out.parquet/"],
        *["--sentences", 1, "--scheduler", client.scheduler.address],
    )
    assert "this process reads and writes 4 of the files\nnutgraf: wrote 12 rows" in result.stderr
    assert read_table("out.parquet") == [row | {"error": None} for row in expected_large_output[:12]]
    assert not (worker_directory / "out.parquet").exists()


def test_cluster_rejects_malformed_scheduler_address():
    write_rows("in.jsonl", [{"text": "Fine."}])
    result = run_cli("batch", "in.jsonl", "out.jsonl", "--scheduler", "tcp://127.0.0.1:x")
    assert_cli_error(result, 2, "--scheduler")
