"""Rebuild the pretrained personalization model, which docs/model-card.md describes.

Usage: train_reader.py CORPORA
"""

import sys
from itertools import islice
from pathlib import Path

from nutgraf.datasets import Columns, read_rows
from nutgraf.methods.default.conditioning import PERSONALIZATION_DIRECTORY
from nutgraf.methods.default.model import load_pretrained_model
from nutgraf.training.default.conditioning import train_personalization_model

NEWS_ROW_COUNT = 4000


def main():
    """Train on CNN stories and on SQuALITY's questions, and overwrite `PERSONALIZATION_DIRECTORY`."""
    corpora_directory = Path(sys.argv[1])
    news_rows = list(
        islice(read_rows([corpora_directory / "cnndm/train-0.jsonl.xz"], Columns()), NEWS_ROW_COUNT)
    )
    squality_rows = read_rows([corpora_directory / "squality/train.jsonl.xz"], Columns())
    # A question about the plot asks for a general summary.
    question_rows = [row for row in squality_rows if "plot" not in row.query]
    model = train_personalization_model(load_pretrained_model(), news_rows, question_rows)
    training_record = {"sets": ["cnndm", "squality"], "rows": len(news_rows) + len(question_rows)}
    model.save(PERSONALIZATION_DIRECTORY, training_record)


if __name__ == "__main__":
    main()
