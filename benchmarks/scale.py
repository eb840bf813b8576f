"""Measure start-up time, the cost of very long texts, and batch throughput.

Usage: scale.py DATA...

This requires the cluster extra, and Linux for /proc.
"""

import timing  # noqa: F401 (limits the libraries to one thread)  # isort: skip

import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import time
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from distributed import LocalCluster
from harness import NUTGRAF_COMMAND, print_header, print_row
from inputs import INTERESTS, build_document, iterate_articles, write_records
from interfaces import compile_package

START_UP_RUN_COUNT = 30
LONG_TEXT_WORD_COUNT = 1_000_000
INPUT_FILE_COUNT = 40
POLL_INTERVAL_SECONDS = 0.1
EXAMPLE_PATH = Path(__file__).parents[1] / "examples/article.txt"
CPU_TICK_FIELDS = slice(13, 15)  # utime and stime in /proc/PID/stat, which exclude child processes

# This runs in a new process, to isolate each text's peak memory. Its arguments are a path and options.
LONG_TEXT_PROGRAM = """
import json, sys, time
from pathlib import Path

import nutgraf

text, options = Path(sys.argv[1]).read_text("utf-8"), json.loads(sys.argv[2])

def measure_seconds(source):
    start_time = time.process_time()
    nutgraf.summarize(source, **options)
    return time.process_time() - start_time

measure_seconds(text[:4000])  # The warm-up loads the models.
timings = [(measure_seconds(text[: len(text) // 10]), measure_seconds(text)) for _ in range(3)]
tenth_seconds, seconds = map(min, zip(*timings))
print(json.dumps([seconds, tenth_seconds, Path("/proc/self/status").read_text()]))
"""


def parse_peak_megabytes(status_text):
    """Return the peak resident memory in `status_text`, from /proc/PID/status, or 0 for an exited process."""
    _, _, remainder = status_text.partition("VmHWM:")
    return int(remainder.split()[0]) // 1000 if remainder else 0


def measure_wall_seconds(command):
    """Return the wall-clock seconds of one run of `command`."""
    start_time = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start_time


def measure_resource_usage(command):
    """Run `command`, and return its wall-clock seconds, and its main process's CPU seconds and peak MB.

    Raises:
        CalledProcessError: If `command` fails.
    """
    start_time = time.perf_counter()
    cpu_ticks = peak_megabytes = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        proc_directory = Path(f"/proc/{process.pid}")
        while process.poll() is None:
            cpu_ticks = sum(map(int, (proc_directory / "stat").read_text().split()[CPU_TICK_FIELDS]))
            peak_megabytes = parse_peak_megabytes((proc_directory / "status").read_text()) or peak_megabytes
            time.sleep(POLL_INTERVAL_SECONDS)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start_time, cpu_ticks / os.sysconf("SC_CLK_TCK"), peak_megabytes


def print_start_up_time():
    """Print the median time of `nutgraf summarize` on a short file, and its ratio to importing NumPy."""
    commands = [sys.executable, "-c", "import numpy"], [NUTGRAF_COMMAND, "summarize", EXAMPLE_PATH]
    timings = [list(map(measure_wall_seconds, commands)) for _ in range(START_UP_RUN_COUNT)]
    numpy_seconds, seconds = map(statistics.median, zip(*timings, strict=True))
    print(
        f"nutgraf summarize takes {seconds:.2f} s, which is {seconds / numpy_seconds:.2f} times import numpy"
    )


def print_long_text_costs(text, work_directory):
    """Print the CPU time and memory for variants of `text`, which are written to `work_directory`."""
    path = work_directory / "long.txt"
    print_header(f"{LONG_TEXT_WORD_COUNT:,} words", "time", "time relative to 10% of the text", "memory")
    for name, variant, options in (
        ("in paragraphs", text, {}),
        ("as one paragraph", text.replace("\n", " "), {}),
        ("one word per line", "\n".join(text.split()), {}),
        ("with `ratio=0.3`", text, {"ratio": 0.3}),
        ("with interests", text, {"interests": INTERESTS}),
    ):
        path.write_text(variant, "utf-8")
        output = subprocess.check_output([sys.executable, "-c", LONG_TEXT_PROGRAM, path, json.dumps(options)])
        seconds, tenth_seconds, status_text = json.loads(output)
        peak_megabytes = parse_peak_megabytes(status_text)
        print_row(name, f"{seconds:.2f} s", f"{seconds / tenth_seconds:.1f}", f"{peak_megabytes} MB")


def print_batch_throughput(texts, work_directory):
    """Print the throughput of `nutgraf batch` on `texts`, with its input and output in `work_directory`."""

    def print_batch_row(name, row_count, *arguments, is_directory=False):
        """Run a batch of `row_count` texts with the CLI `arguments`, and print the table row `name`."""
        input_directory = Path(mkdtemp(dir=work_directory))
        rows_per_file = math.ceil(row_count / INPUT_FILE_COUNT) if is_directory else row_count
        for index, file_texts in enumerate(batched(texts[:row_count], rows_per_file, strict=False)):
            write_records(input_directory / f"{index}.jsonl", ({"text": text} for text in file_texts))
        input_path = input_directory if is_directory else input_directory / "0.jsonl"
        output_name = f"{work_directory / name}{'/' if is_directory else '.jsonl'}"
        command = [NUTGRAF_COMMAND, "batch", input_path, output_name, *arguments]
        wall_seconds, cpu_seconds, peak_megabytes = measure_resource_usage(command)
        shutil.rmtree(input_directory)
        print_row(
            name,
            f"{row_count:,}",
            f"{row_count / wall_seconds:,.0f}",
            f"{1e6 * cpu_seconds / row_count:.0f} µs",
            f"{peak_megabytes} MB",
        )

    print_header(
        "batch", "articles", "articles per second", "main process: CPU per article", "main process: memory"
    )
    print_batch_row("one worker", len(texts), "--workers=1")
    print_batch_row("two workers", len(texts), "--workers=2")
    print_batch_row("two workers, 10% of the articles", len(texts) // 10, "--workers=2")
    directory_label = f"{INPUT_FILE_COUNT} files to a directory"
    print_batch_row(f"two workers, {directory_label}", len(texts), "--workers=2", is_directory=True)
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        arguments = ["--scheduler", cluster.scheduler_address]
        print_batch_row("two Dask workers", len(texts), *arguments)
        print_batch_row(f"two Dask workers, {directory_label}", len(texts), *arguments, is_directory=True)


def main():
    """Print all three measurements for the data files on the command line."""
    compile_package()
    print_start_up_time()
    articles = list(iterate_articles(*sys.argv[1:]))
    with TemporaryDirectory() as work_directory:
        print_long_text_costs(build_document(iter(articles), LONG_TEXT_WORD_COUNT), Path(work_directory))
        print_batch_throughput(articles, Path(work_directory))


if __name__ == "__main__":
    main()
