"""Rebuild the pretrained discourse model, which docs/model-card.md describes.

Usage: train_discourse.py CORPORA
"""

import sys
from pathlib import Path

from nutgraf.methods.default.discourse.model import DISCOURSE_DIRECTORY
from nutgraf.training.discourse.recipe import train_discourse_model

LABELS_DIRECTORY = Path(__file__).parent / "labels"

if __name__ == "__main__":
    model, training_record = train_discourse_model(Path(sys.argv[1]), LABELS_DIRECTORY)
    model.save(DISCOURSE_DIRECTORY, training_record)
