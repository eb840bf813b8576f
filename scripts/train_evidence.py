"""Rebuild the pretrained evidence model and the request classifier, which docs/model-card.md describes.

Usage: train_evidence.py CORPORA
"""

import json
import lzma
import random
import sys
import tempfile
from dataclasses import replace
from itertools import islice
from pathlib import Path

from nutgraf.cli.console import create_progress_display
from nutgraf.datasets import Columns, read_rows
from nutgraf.methods.evidence import model, requests
from nutgraf.storage.model_directory import read_model
from nutgraf.training.evidence import synthesis
from nutgraf.training.evidence.network import build_recipe
from nutgraf.training.evidence.requests import train_request_classifier
from nutgraf.training.run import run_training

QUESTIONS_PER_ARTICLE = 150
SHORTENED_FRACTION = 0.1
TITLED_FRACTION = 0.6
NEWS_ARTICLE_COUNT = 3000
QUESTIONS_PER_PASSAGE_SET = 4
# How often each small set is repeated, with other negatives and another order of passages.
PASSAGE_SET_REPEATS = 6
HOTPOTQA_REPEATS = 12
TWO_HOP_REPEATS = 3
QASPER_REPEATS = 9
CLASSIFIER_QUESTIONS_PER_SET = 4000


def read_split(corpora_directory, name):
    """Return an iterator of the rows of the split `name` in `corpora_directory`."""
    return read_rows([corpora_directory / f"{name}.jsonl.xz"], Columns(accepts_questions=True))


def read_field(corpora_directory, name, field):
    """Return the value of `field`, which a `Row` lacks, for each row of the split `name`."""
    with lzma.open(corpora_directory / f"{name}.jsonl.xz", "rt", encoding="utf-8") as lines:
        return [json.loads(line)[field] for line in lines]


def build_rows(corpora_directory, question_sets, generator):
    """Return the training rows: `question_sets`, balanced, and synthetic questions sampled by `generator`."""
    squad_rows = question_sets["squad"]
    rows = question_sets["qasper"] * QASPER_REPEATS
    for row, title in zip(
        question_sets["qed"], read_field(corpora_directory, "qed/train", "title"), strict=True
    ):
        rows.append(synthesis.add_title(row, title) if generator.random() < TITLED_FRACTION else row)
    for row in squad_rows:
        questions = [
            synthesis.shorten_question(question, generator)
            if generator.random() < SHORTENED_FRACTION
            else question
            for question in generator.sample(row.questions, min(len(row.questions), QUESTIONS_PER_ARTICLE))
        ]
        rows.append(replace(row, questions=tuple(questions)))
    for row in squad_rows * PASSAGE_SET_REPEATS:
        rows.append(synthesis.sample_passages(row, squad_rows, QUESTIONS_PER_PASSAGE_SET, generator))
    passage_lists = read_field(corpora_directory, "hotpotqa/train", "passages")
    for row, passages in zip(question_sets["hotpotqa"], passage_lists, strict=True):
        for repeat in range(HOTPOTQA_REPEATS):
            rows.append(synthesis.shuffle_passages(row, passages, generator, has_titles=repeat % 3 > 0))
        rows += [
            synthesis.generate_two_hop_questions(row, passages, generator) for _ in range(TWO_HOP_REPEATS)
        ]
    articles = islice(read_split(corpora_directory, "cnndm/train-0"), NEWS_ARTICLE_COUNT)
    return rows + [synthesis.generate_news_questions(row, generator) for row in articles]


def main():
    """Train both models, and overwrite their pretrained directories."""
    corpora_directory, generator = Path(sys.argv[1]), random.Random(0)
    question_sets = {
        name: list(read_split(corpora_directory, f"{name}/train"))
        for name in ("squad", "qed", "hotpotqa", "qasper")
    }
    rows = build_rows(corpora_directory, question_sets, generator)
    with tempfile.TemporaryDirectory() as directory, create_progress_display() as progress:
        run_training(build_recipe(model.METHOD_NAME), {"language": "en"}, rows, [], Path(directory), progress)
        config, weights = read_model(Path(directory), model.METHOD_NAME)
    training_record = {"sets": [*question_sets, "cnndm"], **config["training"]}
    model.EvidenceModel(weights).save(model.PRETRAINED_DIRECTORY, training_record)

    questions = []
    for set_rows in question_sets.values():
        queries = [question.query for row in set_rows for question in row.questions]
        questions += generator.choices(queries, k=min(CLASSIFIER_QUESTIONS_PER_SET, 8 * len(queries)))
    request_queries = [row.query for row in read_split(corpora_directory, "squality/train")]
    classifier = train_request_classifier(questions, request_queries)
    classifier.save(requests.PRETRAINED_DIRECTORY, {"sets": [*question_sets, "squality"]})


if __name__ == "__main__":
    main()
