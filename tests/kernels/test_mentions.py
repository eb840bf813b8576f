"""The features that relate a token or a sentence to the text before it."""

import numpy as np
import pytest

import nutgraf
from nutgraf.kernels.mentions import AMOUNT_COUNT_COLUMN, IS_BARE_NAME, TITLE_OVERLAP_COLUMN
from nutgraf.methods.default.discourse.features import extract_discourse_features
from nutgraf.methods.default.discourse.model import load_discourse_model
from nutgraf.methods.default.features import extract_features
from nutgraf.methods.default.model import load_pretrained_model
from nutgraf.text.analysis import analyze_text

STARTS_IN_QUOTATION_COLUMN, ENDS_IN_QUOTATION_COLUMN = 7, 9
SUPPLIES_NAME_COLUMN, LACKS_NAME_COLUMN = 4, 5


def analyze_mentions(source):
    """Return the tokenized `source` and its `DiscourseFeatures`."""
    text = analyze_text(source, "en")
    features = extract_features(text, load_pretrained_model().vocabulary)
    return text, extract_discourse_features(text, features, load_discourse_model().vocabulary)


@pytest.mark.parametrize(
    "sentence, expected",
    [("A friend of Quill agreed.", ["Quill"]), ("Ada agreed.", ["Ada"]), ("Ada Quill reached Norway.", [])],
)
def test_mention_ids_flag_part_of_earlier_name(sentence, expected):
    text, features = analyze_mentions(f"A boat sailed by Ada Quill sank off Norway. {sentence}")
    token_indices = (features.analysis.mention_ids & IS_BARE_NAME).nonzero()[0]
    assert text.tokens.get_texts(text.string, token_indices) == expected


@pytest.mark.parametrize("opening, closing", ['""', "''", "“”", "‘’"])
def test_sentence_features_track_quotation_across_sentences(opening, closing):
    sentences = [
        f"She said: {opening}The wind rose.",
        "We couldn't turn.",
        f"It was late.{closing}",
        "The crew's boat sank.",
    ]
    features = analyze_mentions(sentences)[1].analysis.sentence_features
    assert features[:, STARTS_IN_QUOTATION_COLUMN].tolist() == [0, 1, 1, 0]
    assert features[:, ENDS_IN_QUOTATION_COLUMN].tolist() == [1, 1, 0, 0]


def test_sentence_features_count_amounts():
    text, features = analyze_mentions(
        ["Sales rose 3% to $4 in 2020.", "Costs fell 2 per cent.", "Ten of 12 left."]
    )
    assert 3 * features.analysis.sentence_features[:, AMOUNT_COUNT_COLUMN] == pytest.approx([2, 1, 0])
    assert features.analysis.amount_density == pytest.approx(3 / len(text.tokens))


@pytest.mark.parametrize("is_in_text", [False, True])
def test_sentence_features_measure_overlap_with_title(is_in_text):
    title, body = "Ferry passes bridge", "Ferries pass the bridge. A ferry met a whale. Nobody knows why."
    source = f"{title}\n\n{body}" if is_in_text else nutgraf.Document(body, title)
    overlaps = analyze_mentions(source)[1].analysis.sentence_features[-3:, TITLE_OVERLAP_COLUMN]
    assert overlaps[0] > overlaps[1] > overlaps[2] == 0


@pytest.mark.parametrize("mark", ["", "# "])
def test_structure_has_heading_of_each_sentence(mark):
    _, features = analyze_mentions(f"It rained.\n\n{mark}Harbour news\n\nA ship came. It left.")
    start, stop = features.analysis.structure[-1, 1:]
    expected = load_discourse_model().vocabulary.get_ids(analyze_text("harbour news").tokens.hashes)
    assert features.word_ids[start:stop].tolist() == expected.tolist()
    assert features.analysis.structure[0].tolist() == [1, 0, 0]


def test_pair_features_tell_which_antecedent_has_full_name():
    _, features = analyze_mentions(["Ada Quill sailed north.", "A storm came.", "Later Quill turned back."])
    result = features.analysis.compute_pair_features(np.arange(3), np.arange(4.0), 2).reshape(3, 2, -1)
    assert result[2][:, [SUPPLIES_NAME_COLUMN, LACKS_NAME_COLUMN]].tolist() == [[0, 1], [1, 0]]
    assert not result[0].any()
