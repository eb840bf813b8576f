"""Tests of the topic model's training and of its seed files."""

import random
from pathlib import Path

from nutgraf.text.topics import load_topic_model, normalize_topic_name, read_topic_model
from nutgraf.training.topics import read_taxonomy, train_topic_model

SEED_DIRECTORY = Path(__file__).parents[3] / "scripts/topic_seeds"
SEED_FILE = """
names = "hobbies"
[tennis]
names = "rackets?"
seeds = "tennis Wimbledon straight_sets"
[cooking]
seeds = "recipe oven garlic"
"""


def test_train_topic_model_learns_words_that_are_not_seeds(tmp_path):
    (tmp_path / "hobbies.toml").write_text(SEED_FILE)
    vocabularies, generator = ["tennis Wimbledon zorblax", "recipe oven quuxle"], random.Random(0)
    passages = [" ".join(generator.choices(words.split(), k=5)) for words in vocabularies * 50]
    train_topic_model(read_taxonomy([tmp_path / "hobbies.toml"]), passages, tmp_path / "model")
    model = read_topic_model(tmp_path / "model")
    assert (model.score_texts(["zorblax", "quuxle"]).diagonal() > 0.55).all()
    assert model.resolve_name("Hobby").tolist() == [True, True]
    assert model.resolve_name("racket").tolist() == [True, False] and model.is_ambiguous_name("Rackets")


def test_pretrained_model_has_names_of_seed_files():
    taxonomy, model = read_taxonomy(sorted(SEED_DIRECTORY.glob("*.toml"))), load_topic_model()
    assert taxonomy.topic_names == model.topic_names
    for index, name in enumerate(taxonomy.topic_names):
        topics = model.resolve_name(name).nonzero()[0].tolist()
        assert index in topics and topics == taxonomy.topics_by_name[normalize_topic_name(name)]
