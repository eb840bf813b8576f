"""Measure the wall-clock time of each feature through each interface that has it, beside its nearest peer.

Usage: features.py CORPORA [--features NAME...] [--interfaces NAME...]

The command is compared with a process that imports only the peer and runs it once. No peer has a service, a
batch or an MCP server, so those are compared with the peer's function. The service and MCP get one request at
a time, and the batch has one worker and includes its start-up. This requires the serve and mcp extras.
"""

import timing  # noqa: F401 (limits the libraries to one thread)  # isort: skip

import argparse
import contextlib
import html
import os
import random
import subprocess
import sys
import textwrap
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import batched, count
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import feature_peers as peers
from harness import NUTGRAF_COMMAND, print_header, print_row, run_server
from inputs import build_document, read_records, write_records
from interfaces import ServiceClient, compile_package, run_mcp_server
from reportlab.pdfgen.canvas import Canvas

import nutgraf

# The speed of the summarizer was tuned on CNN/Daily Mail, so that corpus is not among these.
DATA_FILES = {
    "en": ["webnews/validation", "gum/validation", "qasper/validation", "ectsum/validation", "squad/train"],
    "fr": ["orangesum/validation"],
}
INTERFACES = ("library", "command", "service", "batch", "MCP")
SIZE_NAMES = ("small", "large")
CALL_COUNTS = (60, 3)  # by size, after one call as a warm-up
BATCH_ROW_COUNTS = (2000, 20)  # by size
BATCH_FILE_COUNTS = (500, 5)  # by size
COMMAND_RUN_COUNT = 3
PASSAGE_WORD_COUNT = 100
PDF_LINE_CHARS = 90
PDF_PAGE_LINES = 50
PDF_TEXT_ORIGIN = (60, 790)
RATING_COUNT = 100
PROFILE_NAME = "rated"
BUDGET = {"words": peers.BUDGET_WORDS}
INTERESTS = {"interests": peers.INTERESTS}
QUERY = {"query": peers.QUERY}


@dataclass(frozen=True)
class Feature:
    """One row of the tables.

    Attributes:
        peer_name: The description of `peer`.
        peer: A function in `feature_peers`, or None if no library does the same.
        options: The options of `function_name`.
        function_name: The function in `nutgraf`.
        input_type: "text", "passages", or the suffix of a file.
        language: The language of the input, which nutgraf has to detect.
        word_counts: The lengths of a small and of a large input.
    """

    peer_name: str
    peer: Callable | None
    options: dict
    function_name: str = "summarize"
    input_type: str = "text"
    language: str = "en"
    word_counts: tuple[int, int] = (600, 60_000)

    @property
    def is_file(self):
        """Whether each input is the path of a file."""
        return self.input_type.startswith(".")


FEATURES = {
    "general": Feature("lede", peers.run_lede_with_budget, BUDGET),
    "no-budget": Feature("lede", peers.run_lede, {}),
    "ratio": Feature("lede", peers.run_lede_with_ratio, {"ratio": peers.RATIO}),
    "interests": Feature("lede with hints", peers.run_lede_with_hints, BUDGET | INTERESTS),
    "profile": Feature("lede with hints", peers.run_lede_with_hints, BUDGET | {"profile": PROFILE_NAME}),
    "query": Feature("bm25s", peers.run_bm25s, BUDGET | QUERY),
    "pruning": Feature("bm25s", peers.run_bm25s, BUDGET | QUERY, "prune_passages", "passages"),
    "french": Feature("lede", peers.run_lede_with_budget, BUDGET, language="fr"),
    # summa's time is quadratic, so it would take a minute for 60,000 words.
    "textrank": Feature("summa", peers.run_summa, BUDGET | {"method": "textrank"}, word_counts=(600, 6000)),
    "headline": Feature("lede, 75 characters", peers.run_lede_for_headline, {}, "headline"),
    "compression": Feature("none", None, {}, "compress_sentence", word_counts=(25, 100)),
    "relevance": Feature("scikit-learn tf-idf", peers.run_tf_idf, INTERESTS, "relevance", "passages"),
    "html": Feature("trafilatura and lede", peers.run_trafilatura_and_lede, BUDGET, input_type=".html"),
    "pdf": Feature("pypdfium2 and lede", peers.run_pdfium_and_lede, BUDGET, input_type=".pdf"),
}
COMMANDS = {"summarize": "summarize", "prune_passages": "prune", "headline": "headline"}
# The route of each function, and the field that holds its input.
ROUTES = {
    "summarize": ("summarize", "text"),
    "prune_passages": ("prune", "passages"),
    "headline": ("headline", "text"),
    "relevance": ("relevance", "texts"),
}
MCP_OPTION_NAMES = {"words", "interests", "query"}


def iterate_texts(corpora_directory, language):
    """Yield the texts in `language` endlessly, in a new order each time, so that no long input repeats."""
    paths = [corpora_directory / f"{name}.jsonl.xz" for name in DATA_FILES[language]]
    texts = [record["text"] for path in paths for record in read_records(path)]
    for seed in count():
        yield from random.Random(seed).sample(texts, len(texts))


def write_document(path, text):
    """Write `text` to `path` as plain text, HTML or PDF, according to its suffix, and return `path`."""
    if path.suffix == ".pdf":
        canvas = Canvas(str(path))
        lines = (line for row in text.split("\n") for line in textwrap.wrap(row, PDF_LINE_CHARS) or [""])
        for page_lines in batched(lines, PDF_PAGE_LINES, strict=False):
            page_text = canvas.beginText(*PDF_TEXT_ORIGIN)
            page_text.textLines(page_lines)
            canvas.drawText(page_text)
            canvas.showPage()
        canvas.save()
    elif path.suffix == ".html":
        body = "\n".join(f"<p>{html.escape(line)}</p>" for line in text.split("\n") if line)
        path.write_text(f"<!doctype html><meta charset=utf-8><article>{body}</article>", "utf-8")
    else:
        path.write_text(text, "utf-8")
    return path


def write_documents(texts, suffix, work_directory):
    """Write `texts` to files with `suffix` in a new directory in `work_directory`, and return their paths."""
    directory = Path(mkdtemp(dir=work_directory))
    return [write_document(directory / f"{index}{suffix}", text) for index, text in enumerate(texts)]


def build_inputs(feature, texts, word_count, input_count, work_directory):
    """Return `input_count` inputs of `word_count` words for `feature`, made from the iterator `texts`."""
    documents = [build_document(texts, word_count) for _ in range(input_count)]
    if feature.input_type == "passages":
        word_lists = (batched(text.split(" "), PASSAGE_WORD_COUNT, strict=False) for text in documents)
        return [list(map(" ".join, passages)) for passages in word_lists]
    return write_documents(documents, feature.input_type, work_directory) if feature.is_file else documents


def measure_mean_seconds(function, inputs):
    """Return the mean seconds of `function` on `inputs`. The first input is an untimed warm-up."""
    function(inputs[0])
    start_time = time.perf_counter()
    for item in inputs[1:]:
        function(item)
    return (time.perf_counter() - start_time) / (len(inputs) - 1)


def measure_command_seconds(*command):
    """Return the seconds of one run of `command`, including its start-up."""
    start_time = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return time.perf_counter() - start_time


def format_flags(options):
    """Return the library's `options` as command-line arguments."""
    return [
        f"--{name}={', '.join(value) if isinstance(value, list) else value}"
        for name, value in options.items()
    ]


def measure_library(feature, inputs):
    """Return the mean seconds of `feature` for `inputs` in this process."""
    function = getattr(nutgraf, feature.function_name)
    return measure_mean_seconds(
        lambda item: function(nutgraf.read(item) if feature.is_file else item, **feature.options), inputs
    )


def measure_commands(feature, inputs, work_directory):
    """Return the mean seconds of nutgraf's command for `feature`, and of its peer as a command."""
    seconds = peer_seconds = 0
    for item in inputs[:COMMAND_RUN_COUNT]:
        texts = item if isinstance(item, list) else [item]
        paths = [item] if feature.is_file else write_documents(texts, ".txt", work_directory)
        command = [NUTGRAF_COMMAND, COMMANDS[feature.function_name], *format_flags(feature.options)]
        seconds += measure_command_seconds(*command, *paths)
        peer_seconds += measure_command_seconds(sys.executable, peers.__file__, feature.peer.__name__, *paths)
    return seconds / COMMAND_RUN_COUNT, peer_seconds / COMMAND_RUN_COUNT


def measure_service(feature, inputs, port):
    """Return the mean seconds of a request for `feature` to the server on `port`."""
    route, field_name = ROUTES[feature.function_name]

    def send_request(item):
        if feature.is_file:
            return client.post_file(f"{route}/file", item, feature.options)
        return client.post_json(route, {field_name: item, **feature.options})

    with contextlib.closing(ServiceClient(port)) as client:
        return measure_mean_seconds(send_request, inputs)


def measure_batch(feature, inputs, work_directory):
    """Return the seconds per row of a batch of `inputs` with the options of `feature`."""
    if feature.is_file:
        input_path = inputs[0].parent
    else:
        input_path = work_directory / "input.jsonl"
        write_records(input_path, ({"text": text} for text in inputs))
    arguments = [input_path, work_directory / "output.jsonl", "--overwrite", "--workers=1"]
    seconds = measure_command_seconds(NUTGRAF_COMMAND, "batch", *arguments, *format_flags(feature.options))
    return seconds / len(inputs)


def measure_mcp(feature, inputs, call_tool):
    """Return the mean seconds of `call_tool`, from `run_mcp_server`, for `feature`."""
    tool_name = "query" if "query" in feature.options else "summarize"
    field_name = "path" if feature.is_file else "text"
    return measure_mean_seconds(
        lambda item: call_tool(tool_name, {field_name: str(item), **feature.options}), inputs
    )


def measure_feature(feature, size_index, texts, interfaces, work_directory, port, call_tool):
    """Measure one feature on inputs of one size.

    Args:
        feature: The `Feature`.
        size_index: 0 for small inputs, and 1 for large ones.
        texts: An iterator of texts in the feature's language.
        interfaces: The names of the interfaces to measure, if they have the feature.
        work_directory: The directory for input and output files.
        port: The port of the service.
        call_tool: The function that `run_mcp_server` yields.

    Returns:
        For each interface, nutgraf's seconds per input and the peer's. The latter is None without a peer.
    """
    word_count, is_summary = feature.word_counts[size_index], feature.function_name == "summarize"
    inputs = build_inputs(feature, texts, word_count, CALL_COUNTS[size_index] + 1, work_directory)
    peer_seconds = feature.peer and measure_mean_seconds(feature.peer, inputs)
    seconds = {}
    if "library" in interfaces:
        seconds["library"] = measure_library(feature, inputs), peer_seconds
    if "service" in interfaces and feature.function_name in ROUTES:
        seconds["service"] = measure_service(feature, inputs, port), peer_seconds
    if "MCP" in interfaces and is_summary and feature.options.keys() <= MCP_OPTION_NAMES:
        seconds["MCP"] = measure_mcp(feature, inputs, call_tool), peer_seconds
    if "batch" in interfaces and is_summary:
        row_count = (BATCH_FILE_COUNTS if feature.is_file else BATCH_ROW_COUNTS)[size_index]
        rows = build_inputs(feature, texts, word_count, row_count, work_directory)
        seconds["batch"] = measure_batch(feature, rows, work_directory), peer_seconds
    if "command" in interfaces and feature.function_name in COMMANDS:
        seconds["command"] = measure_commands(feature, inputs, work_directory)
    return seconds


def save_rated_profile(texts):
    """Save the profile `PROFILE_NAME`, with alternating ratings of items of the iterator `texts`."""
    profile = nutgraf.Profile(peers.INTERESTS)
    for index in range(RATING_COUNT):
        profile.rate(next(texts), (-1) ** index)
    profile.save(PROFILE_NAME)


def format_cells(results, interfaces, format_result):
    """Return a cell for each of `interfaces`, with `format_result` applied to `results` of each size."""
    return [
        " / ".join(format_result(*result[name]) for result in results) if name in results[0] else ""
        for name in interfaces
    ]


def format_milliseconds(seconds, _peer_seconds):
    """Return `seconds` in milliseconds, with two significant digits or more."""
    return f"{1000 * seconds:,.{0 if seconds >= 0.01 else 1 if seconds >= 0.001 else 2}f}"


def format_speedup(seconds, peer_seconds):
    """Return `peer_seconds` divided by `seconds`."""
    return f"{peer_seconds / seconds:.{1 if peer_seconds >= seconds else 2}f}"


def main():
    """Print Markdown tables of the times and the speedups. A cell has a small and a large input's value."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpora_directory", metavar="CORPORA", type=Path)
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=list(FEATURES))
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES)
    arguments = parser.parse_args()
    interfaces = arguments.interfaces
    compile_package()
    texts = {language: iterate_texts(arguments.corpora_directory, language) for language in DATA_FILES}
    results_by_name = {}
    with TemporaryDirectory() as work_directory:
        os.environ["NUTGRAF_HOME"] = work_directory
        save_rated_profile(texts["en"])
        with run_server() as port, run_mcp_server(work_directory) as call_tool:
            print_header("milliseconds", "words", *interfaces)
            for name in arguments.features:
                feature = FEATURES[name]
                context = texts[feature.language], interfaces, Path(work_directory), port, call_tool
                results = [measure_feature(feature, index, *context) for index in range(len(SIZE_NAMES))]
                word_counts = " / ".join(f"{word_count:,}" for word_count in feature.word_counts)
                print_row(name, word_counts, *format_cells(results, interfaces, format_milliseconds))
                results_by_name[name] = results
    print_header("speedup", "peer", *interfaces)
    for name, results in results_by_name.items():
        feature = FEATURES[name]
        cells = format_cells(results, interfaces, format_speedup) if feature.peer else [""] * len(interfaces)
        print_row(name, feature.peer_name, *cells)


if __name__ == "__main__":
    main()
