"""A toy headline task, tiny model configurations for it, and helpers for the headline tests."""

import re

from click.testing import CliRunner

from nutgraf.cli import nutgraf as nutgraf_command

TOY_SUBJECTS = "farmers teachers miners nurses pilots bakers".split()
TOY_OBJECTS = "tractors books helmets bandages maps ovens".split()
_GENERATOR_OPTIONS = (
    "--set width=24 --set dropout=0 --set word_dropout=0 --set beam=3 "
    "--batch-size 16 --learning-rate 0.01 --epochs 5"
)
_PLAIN_SEQ2SEQ_OPTIONS = "--set pointer=no --set features=no --set hierarchy=encoder"
# The arguments of `nutgraf train` for each toy model. The first word of a model's name is its method.
TOY_TRAINING_ARGUMENTS = {
    "abs bow": f"abs --set encoder=bow {_GENERATOR_OPTIONS}",
    "abs conv": f"abs --set encoder=conv --set layers=1 {_GENERATOR_OPTIONS}",
    "abs": f"abs {_GENERATOR_OPTIONS} --seed 1",  # With seed 0, the attention reaches a local optimum.
    "abs pointer": f"abs --set pointer=true {_GENERATOR_OPTIONS}",
    "nn-we": f"nn-we {_GENERATOR_OPTIONS}",
    "seq2seq": f"seq2seq {_GENERATOR_OPTIONS}",
    "seq2seq plain": f"seq2seq {_PLAIN_SEQ2SEQ_OPTIONS} {_GENERATOR_OPTIONS} --epochs 14",
    "seq2seq highlights": f"seq2seq --set task=highlights --set hierarchy=attention {_GENERATOR_OPTIONS}",
    "compress": "compress --set width=16 --batch-size 16 --epochs 6 --learning-rate 0.03",
    "ir": "ir",
}


def build_toy_pair(subject, direct_object, adverb="finally"):
    """Return a sentence that contains `adverb`, and its title "`subject` buy `direct_object`"."""
    sentence = f"The local {subject} have {adverb} decided to buy new {direct_object} this year."
    return sentence, f"{subject} buy {direct_object}"


def run_cli_in_process(*arguments):
    """Run `nutgraf` with `arguments` and return its output. A subprocess needs seconds to import PyTorch."""
    result = CliRunner().invoke(
        nutgraf_command, list(map(str, arguments)), standalone_mode=False, catch_exceptions=False
    )
    return result.stdout


def split_lowercase_words(text):
    """Return the words of `text` in lower case, without punctuation."""
    return re.findall(r"\w+", text.lower())
