"""Named entity recognition with the default tagger, which is downloaded on first use."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import nutgraf
from nutgraf.cli.summarize import summarize as summarize_command
from nutgraf.methods.neural.entities import named_entities
from nutgraf.profiles.repository import MAX_BIO_CHARS


def test_named_entities_rejects_directory_without_tagger():
    with pytest.raises(nutgraf.ModelError, match="token classifier"):
        named_entities("A bio.", Path.cwd())


@pytest.mark.parametrize(
    "bio, expected_message",
    [(5, "not 5"), ("x" * (MAX_BIO_CHARS + 1), f"not {MAX_BIO_CHARS + 1:,}")],
    ids=["type", "length"],
)
def test_named_entities_rejects_invalid_bio(bio, expected_message):
    with pytest.raises(nutgraf.OptionError, match=expected_message):
        named_entities(bio)


def test_named_entities_returns_distinct_names():
    result = named_entities("Nurse in New York. I am a Microsoft fan and a coffee nut. Microsoft forever!")
    assert result == ["New York", "Microsoft"]


def test_summarize_command_matches_only_tagged_entities():
    bio = "I am a Microsoft fan and a coffee nut."
    arguments = [f"--bio={bio}", "--tagger=dslim/bert-base-NER", "--format=json"]
    result = CliRunner().invoke(summarize_command, arguments, input="Microsoft now sells coffee.")
    assert json.loads(result.stdout)["sentences"][0]["matched"] == ["Microsoft"]
