"""Measure the neural headline generators on DUC-2004 and on the titles of the compression corpus.

Usage: generators.py CORPORA WORK [NAME...]

Models and results are cached in WORK, and only the missing ones are computed. scripts/train_generator.py
trains the models.
"""

import timing  # noqa: F401 (limits the libraries to one thread)  # isort: skip

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean

import numpy as np
from harness import format_margin, print_header, print_row
from inputs import read_records

import nutgraf
from nutgraf.evaluation.rouge import compute_limited_recall

TRAINING_SCRIPT = Path(__file__).parents[1] / "scripts/train_generator.py"
MAX_CHARS = 75
METRICS = ("rouge1", "rouge2", "rougeL")
TITLE_ROW_COUNT = 500
NORMAL_QUANTILE = 1.96  # For a 95% interval.
# The method and the name of its model for scripts/train_generator.py, by system name.
SYSTEMS = {
    "prefix": ("prefix", None),
    "abs+": ("abs+", "abs-pointer"),
    "abs": ("abs", "abs-pointer"),
    "seq2seq": ("seq2seq", "seq2seq"),
    "nn-we": ("nn-we", "nn-we"),
}


def evaluate_system(name, corpora_directory, work_directory):
    """Return the scores of each row for the system `name`. A missing model is trained first."""
    method, model_name = SYSTEMS[name]
    model_directory = model_name and work_directory / model_name
    if model_directory and not (model_directory / "config.json").exists():
        command = [sys.executable, TRAINING_SCRIPT, corpora_directory, work_directory, model_name]
        subprocess.run(command, check=True, stdout=sys.stderr)

    def generate_headline(record):
        return nutgraf.headline(record["text"], chars=MAX_CHARS, method=method, model=model_directory)

    title_records = read_records(corpora_directory / "compression/validation.jsonl.xz")[:TITLE_ROW_COUNT]
    title_scores = [
        nutgraf.rouge(generate_headline(record), record["title"])["rouge1"].f for record in title_records
    ]
    duc_records = read_records(corpora_directory / "duc2004/test.jsonl.xz")
    start_time = time.process_time()
    headlines = list(map(generate_headline, duc_records))
    seconds = (time.process_time() - start_time) / len(headlines)
    recalls = [
        compute_limited_recall(headline, record["references"], MAX_CHARS)
        for headline, record in zip(headlines, duc_records, strict=True)
    ]
    return {
        **{metric: [100 * recall[metric] for recall in recalls] for metric in METRICS},
        "chars": fmean(map(len, headlines)),
        "title_f1": 100 * fmean(title_scores),
        "seconds": seconds,
    }


def load_result(name, corpora_directory, work_directory):
    """Return `evaluate_system` of `name`, which is cached in `work_directory`."""
    result_path = work_directory / f"{name}.json"
    if not result_path.exists():
        result_path.write_text(json.dumps(evaluate_system(name, corpora_directory, work_directory)), "utf-8")
    return json.loads(result_path.read_bytes())


def main():
    """Print a Markdown table of the systems on the command line, or of all systems."""
    corpora_directory, work_directory = map(Path, sys.argv[1:3])
    work_directory.mkdir(parents=True, exist_ok=True)
    baseline = load_result("prefix", corpora_directory, work_directory)
    print_header("system", "ROUGE-1/2/L", "over `prefix`", "characters", "titles", "ms a headline")
    for name in sys.argv[3:] or SYSTEMS:
        result = load_result(name, corpora_directory, work_directory)
        margins = np.subtract(result["rouge1"], baseline["rouge1"])
        half_width = NORMAL_QUANTILE * margins.std() / len(margins) ** 0.5
        print_row(
            f"`{name}`",
            "/".join(f"{fmean(result[metric]):.1f}" for metric in METRICS),
            format_margin(margins.mean(), (-half_width, half_width), decimal_places=1),
            f"{result['chars']:.0f}",
            f"{result['title_f1']:.1f}",
            f"{1000 * result['seconds']:.1f}",
        )


if __name__ == "__main__":
    main()
