"""Measure the published summarization methods, and print the scores with the published results.

Usage: systems.py CORPORA WORK [NAME...]

A neural system's name ends in its seed, as in brnn-gru-1. Models and results are cached in WORK, and only the
missing ones are computed. scripts/train_neural.py trains the models.
"""

import timing  # noqa: F401 (limits the libraries to one thread)  # isort: skip

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from harness import format_margin, print_header, print_row
from inputs import iterate_rows

from nutgraf import Summarizer
from nutgraf.evaluation.comparison import compare_summaries
from nutgraf.evaluation.oracle import compute_labels
from nutgraf.evaluation.report import serialize_report
from nutgraf.methods import METHODS, Method
from nutgraf.selection.scores import Scores
from nutgraf.text.analysis import analyze_text
from nutgraf.training.labels import LabelMetrics

TRAINING_SCRIPT = Path(__file__).parents[1] / "scripts/train_neural.py"
METRICS = ("rouge1", "rouge2", "rougeLsum")
BUILT_IN_METHODS = (
    "lead random textrank lexrank lexrank-continuous lexrank-degree lsa ilp aspects features lreg".split()
)
NEURAL_SYSTEMS = "brnn brnn-gru nn-se summarunner summarunner-abstractive averaging".split()
SEEDS = (0, 1)
# ROUGE-1/2/L, and in parentheses the ROUGE-1 margin over the same paper's Lead baseline.
PUBLISHED_RESULTS = {
    "lead": "39.2/15.7/35.5",
    "lreg": "75 bytes: 18.5/6.9/10.2 (-1.9)",
    "brnn": "32.3/12.2/30.1 (-6.9)",
    "brnn-gru": "29.3/11.2/26.7 (-9.9)",
    "nn-se": "75 bytes: 21.2/8.3/12.0 (+0.8)",
    "summarunner": "39.6/16.2/35.3 (+0.4)",
    "summarunner-abstractive": "37.5/14.5/33.4 (-1.7)",
}


class RandomScorer:
    """The baseline of `brnn`: four random sentences."""

    def __init__(self):
        self._generator = np.random.default_rng(0)

    def score(self, text, match=None):
        """Return a random score for each sentence of `text`."""
        return Scores(self._generator.random(len(text)), default_count=4)


class RecordedSystem:
    """Summarizes rows with `scorer`, and records its sentence scores and the CPU time."""

    def __init__(self, scorer):
        self.sentence_scores, self.seconds = [], 0.0
        self._scorer = scorer
        scorer.score(analyze_text("This warm-up call imports the method's libraries."))
        METHODS["recorded"] = Method("", lambda model: self)
        self._summarizer = Summarizer(method="recorded")

    def score(self, text, match=None):
        """Return and record the scores of `text`."""
        scores = self._scorer.score(text, match)
        self.sentence_scores.append(scores.salience.copy())
        return scores

    def __call__(self, row):
        """Return the summary of `row`."""
        start_time = time.process_time()
        summary = self._summarizer.summarize(row.source)
        self.seconds += time.process_time() - start_time
        return summary.text


def load_scorer(name, corpora_directory, work_directory):
    """Return the scorer of the system `name`. A neural system is trained if `work_directory` lacks it."""
    if name in BUILT_IN_METHODS:
        return RandomScorer() if name == "random" else METHODS.load(name)
    config_path = work_directory / name / "config.json"
    if not config_path.exists():
        system, _, seed = name.rpartition("-")
        command = [sys.executable, TRAINING_SCRIPT, corpora_directory, work_directory, system, "--seed", seed]
        subprocess.run(command, check=True, stdout=sys.stderr)
    return METHODS.load(json.loads(config_path.read_bytes())["method"], config_path.parent)


def evaluate_systems(scorers, rows, work_directory):
    """Score and time `scorers`, a dict by name, on `rows`, and write each NAME.json to `work_directory`."""
    # The prefix is needed because `compare_summaries` reserves the name "lead".
    systems = {f"recorded {name}": RecordedSystem(scorer) for name, scorer in scorers.items()}
    results = serialize_report(compare_summaries(rows, systems, {}))["systems"]
    labels = [compute_labels(row, analyze_text(row.source)) for row in rows]
    for name, (key, system) in zip(scorers, systems.items(), strict=True):
        auc = LabelMetrics.compute(system.sentence_scores, labels, None).auc
        result = results[key] | {"auc": auc, "seconds": system.seconds / len(rows)}
        (work_directory / f"{name}.json").write_text(json.dumps(result), "utf-8")


def print_result(name, work_directory):
    """Print the table row of the system `name`, from its result in `work_directory`."""
    result = json.loads((work_directory / f"{name}.json").read_bytes())
    rouge1 = result["scores"]["rouge1"]
    print_row(
        f"`{name}`",
        "/".join(f"{result['scores'][metric]['f']:.2f}" for metric in METRICS),
        format_margin(rouge1["over_lead"], rouge1["over_lead_interval"]) if name != "lead" else "",
        f"{result['recall_in_bytes']['75']['rouge1']:.1f}",
        f"{result['auc']:.3f}",
        f"{1000 * result['seconds']:.1f}",
        PUBLISHED_RESULTS.get(name.rstrip("-0123456789"), ""),
    )


def main():
    """Print a Markdown table of the systems on the command line, or of all systems."""
    corpora_directory, work_directory = map(Path, sys.argv[1:3])
    names = sys.argv[3:] or BUILT_IN_METHODS + [f"{name}-{seed}" for name in NEURAL_SYSTEMS for seed in SEEDS]
    work_directory.mkdir(parents=True, exist_ok=True)
    missing_names = [name for name in names if not (work_directory / f"{name}.json").exists()]
    if scorers := {name: load_scorer(name, corpora_directory, work_directory) for name in missing_names}:
        evaluate_systems(
            scorers, list(iterate_rows(corpora_directory / "cnndm/test.jsonl.xz")), work_directory
        )
    print_header("system", "ROUGE-1/2/Lsum", "over Lead-3", "75 bytes", "AUC", "ms per document", "published")
    for name in names:
        print_result(name, work_directory)


if __name__ == "__main__":
    main()
