"""Train a narrow neural extractor in a few minutes on one core, as docs/methods.md describes.

The model is written to WORK/SYSTEM-SEED. With --export, it also replaces the package's pretrained model.
"""

import argparse
import json
import lzma
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from nutgraf.methods.neural.model import load_model
from nutgraf.pretrained import PRETRAINED_ROOT

HELD_OUT_ROW_COUNT = 300  # The first Daily Mail validation rows, which no system is trained on.
PRETRAINED_SYSTEMS = ("brnn", "summarunner")


class Stage(NamedTuple):
    """One run of `nutgraf train`, which continues from the previous stage's model.

    Attributes:
        cnn_shard_count: How many of the eight CNN training files to add to the Daily Mail rows.
        batch_size: The value of `--batch-size`.
        learning_rate: The value of `--learning-rate`.
        epochs: The value of `--epochs`.
        validation_row_count: How many of the held-out rows select the weights to keep.
        validation_source: The publisher of those rows: "dailymail" or "cnn".
    """

    cnn_shard_count: int
    batch_size: int
    learning_rate: float
    epochs: float
    validation_row_count: int = 100
    validation_source: str = "dailymail"


class System(NamedTuple):
    """The name of a method, its values for `--set`, and its training stages."""

    method: str
    config: str
    stages: list[Stage]


BRNN_STAGES = [Stage(1, 256, 0.004, 0.4), Stage(0, 256, 0.003, 1)]
SYSTEMS = {
    "brnn": System("brnn", "width=32 count_threshold=3", BRNN_STAGES),
    "brnn-gru": System("brnn", "width=32 count_threshold=3 cell=gru", BRNN_STAGES),
    "summarunner": System(
        "summarunner",
        "width=32 longest_document=50 count_threshold=3",
        [Stage(1, 16, 0.004, 0.7, HELD_OUT_ROW_COUNT), Stage(0, 16, 0.003, 2, HELD_OUT_ROW_COUNT)],
    ),
    "summarunner-abstractive": System(
        "summarunner",
        "training=abstractive width=16 longest_document=50 count_threshold=10",
        [Stage(0, 8, 0.005, 1, HELD_OUT_ROW_COUNT)],
    ),
    "nn-se": System(
        "nn-se",
        "sentence_width=32 document_width=32 widest_kernel=3 dropout=0.1 count_threshold=3",
        [Stage(3, 32, 0.004, 1, 400, "cnn"), Stage(0, 16, 0.002, 2, HELD_OUT_ROW_COUNT)],
    ),
    "averaging": System(
        "averaging",
        "width=32 hidden_width=32 count_threshold=3",
        [Stage(1, 16, 0.005, 1), Stage(0, 16, 0.003, 3)],
    ),
}


def train_system(system, seed, corpora_directory, model_directory):
    """Train `system` with `seed` on cnndm in `corpora_directory`, and write it to `model_directory`."""
    lines_by_source = defaultdict(list)
    with lzma.open(corpora_directory / "cnndm/validation.jsonl.xz") as file:
        for line in file:
            lines_by_source[json.loads(line)["source"]].append(line)
    model_directory.mkdir(parents=True, exist_ok=True)
    training_path, validation_path = model_directory / "train.jsonl", model_directory / "validation.jsonl"
    training_path.write_bytes(b"".join(lines_by_source["dailymail"][HELD_OUT_ROW_COUNT:]))
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}  # Training is deterministic on one thread.
    model_options = [f"--set={assignment}" for assignment in system.config.split()]
    for number, stage in enumerate(system.stages, 1):
        output_directory = model_directory / ("" if number == len(system.stages) else f"stage-{number}")
        validation_lines = lines_by_source[stage.validation_source][: stage.validation_row_count]
        validation_path.write_bytes(b"".join(validation_lines))
        command = [sys.executable, "-m", "nutgraf", "train", system.method, *model_options, f"--seed={seed}"]
        command += [f"--batch-size={stage.batch_size}", f"--learning-rate={stage.learning_rate}"]
        command += [f"--epochs={stage.epochs}", "--validation", validation_path, "--out", output_directory]
        for shard_index in range(stage.cnn_shard_count):
            command += ["--data", corpora_directory / f"cnndm/train-{shard_index}.jsonl.xz"]
        subprocess.run([*command, "--data", training_path], check=True, env=environment)
        model_options = ["--init", output_directory]


def export_model(method, model_directory):
    """Replace the pretrained model of `method` with a compact copy of the one in `model_directory`."""
    metadata = json.loads((model_directory / "config.json").read_bytes())["training"]
    load_model(method, model_directory).save_compact(PRETRAINED_ROOT / method, metadata)


def main():
    """Train the system on the command line, and export it if asked to."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, metavar="CORPORA")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("system", choices=SYSTEMS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--export", action="store_true")
    arguments = parser.parse_args()
    if arguments.export and arguments.system not in PRETRAINED_SYSTEMS:
        parser.error(f"--export needs the system {' or '.join(PRETRAINED_SYSTEMS)}, not {arguments.system}")
    model_directory = arguments.work / f"{arguments.system}-{arguments.seed}"
    train_system(SYSTEMS[arguments.system], arguments.seed, arguments.corpora, model_directory)
    if arguments.export:
        export_model(arguments.system, model_directory)


if __name__ == "__main__":
    main()
