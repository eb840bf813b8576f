"""Train a headline generator on the titles of the compression corpus, as docs/generators.md describes.

The model is written to WORK/SYSTEM. With --export, it also replaces the package's pretrained `abs`.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from nutgraf.pretrained import PRETRAINED_ROOT
from nutgraf.storage.model_directory import CONFIG_FILENAME, WEIGHTS_FILENAME

PRETRAINED_SYSTEM = "abs-pointer"
COMMON_OPTIONS = (
    "--reference-column title --language en --batch-size 128 --learning-rate 0.004 --set dropout=0"
)
# The arguments of `nutgraf train`, by system name. The first argument is the method.
SYSTEMS = {
    "abs-pointer": "abs --set pointer=true --set most_words=4000 --set width=256 --epochs 1",
    "seq2seq": "seq2seq --set most_words=2000 --set width=64 --epochs 1",
    "nn-we": "nn-we --set task=headline --set longest_source=60 --set width=64 --epochs 1",
}


def train_system(system_name, corpora_directory, model_directory):
    """Train `system_name` on the corpus in `corpora_directory`, and write it to `model_directory`."""
    command = [sys.executable, "-m", "nutgraf", "train", *f"{SYSTEMS[system_name]} {COMMON_OPTIONS}".split()]
    command += ["--out", model_directory, "--data", *sorted(corpora_directory.glob("compression/train-*"))]
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}  # Training is deterministic on one thread.
    subprocess.run(command, check=True, env=environment)


def main():
    """Train the system on the command line, and export it if asked to."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, metavar="CORPORA")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("system", choices=SYSTEMS)
    parser.add_argument("--export", action="store_true")
    arguments = parser.parse_args()
    if arguments.export and arguments.system != PRETRAINED_SYSTEM:
        parser.error(f"--export needs the system {PRETRAINED_SYSTEM}, not {arguments.system}")
    model_directory = arguments.work / arguments.system
    train_system(arguments.system, arguments.corpora, model_directory)
    if arguments.export:
        for filename in (CONFIG_FILENAME, WEIGHTS_FILENAME):
            shutil.copyfile(model_directory / filename, PRETRAINED_ROOT / "abs" / filename)


if __name__ == "__main__":
    main()
