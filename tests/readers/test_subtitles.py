"""The subtitle reader: speakers, times and the text of speech."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nutgraf
from tests.helpers.data import generate_sentences


def build_vtt(cue_texts):
    """Return a WebVTT file with `cue_texts`, of which the nth starts at 2n + 0.5 seconds."""
    cues = [
        f"00:{2 * index:02}.500 --> 00:{2 * index + 2:02}.000\n{text}" for index, text in enumerate(cue_texts)
    ]
    return "\n\n".join(["WEBVTT", *cues]).encode()


def read_turns(*cue_texts):
    """Return the speaker and the text of each block of a WebVTT file with `cue_texts`."""
    return [(block.speaker, block.text) for block in nutgraf.read(build_vtt(cue_texts)).blocks]


@pytest.mark.parametrize(
    "template", ["<v {}>", "<v.loud {}>", "{}: ", ">> {}: ", "[{}]: ", "{} (Port): ", "{}："]
)
@pytest.mark.parametrize(
    "names", [("Émile Roy", "Anna de Vries"), ("ÅSA", "O'NEIL"), ("田中", "佐藤"), ("Иван", "Speaker 2")]
)
def test_read_subtitles_separates_speaker_from_speech(template, names):
    first_label, second_label = map(template.format, names)
    assert read_turns(f"{first_label}It is", "back.", f"{second_label}When?\n{first_label}Today.") == [
        (names[0], "It is back."),
        (names[1], "When?"),
        (names[0], "Today."),
    ]


def test_read_subtitles_forgets_speaker_at_unlabeled_turn():
    assert read_turns("ADA: It is back.\n- Since when?") == [("ADA", "It is back."), (None, "Since when?")]


@pytest.mark.parametrize(
    "cue_texts",
    [
        ["It was\n-5 degrees."],
        ["It was cold.", "−5 or", "–6 degrees."],
        ["Pass it", "--force to go on."],
        ["The ferry", "– the old one – is back."],
        ["Note: it is back."],
        ["It is back.", "Remember: it is old.", "It leaks.", "Remember: it is slow."],
        ["Read items[0] if a <n and n> 2."],
        ["It is far", "(ten miles) from the Port Authority (PA)."],
    ],
)
def test_read_subtitles_keeps_speech_that_resembles_markup(cue_texts):
    assert read_turns(*cue_texts) == [(None, " ".join(cue_texts).replace("\n", " "))]


def test_read_subtitles_removes_sounds_and_continuation_marks():
    turns = read_turns("(wind howls)", "[gulls] <i>The ferry...</i>", "...is back. (LAUGHS)", "(sighs) Good.")
    assert turns == [(None, "The ferry is back. Good.")]


@given(st.lists(st.sampled_from(["Ada", "Bo"]), min_size=1, max_size=8), st.integers(1, 4))
def test_summarize_reports_speaker_and_start_of_each_sentence(speakers, split_index):
    sentences = generate_sentences(len(speakers))
    cue_texts = [
        f"<v {speaker}>{' '.join(words)}"
        for speaker, sentence in zip(speakers, sentences, strict=True)
        for words in (sentence.split()[:split_index], sentence.split()[split_index:])
    ]
    summary = nutgraf.summarize(nutgraf.read(build_vtt(cue_texts)), ratio=1)
    assert [(sentence.text, sentence.speaker, sentence.seconds) for sentence in summary.sentences] == [
        (sentence, speakers[index], 4 * index + 0.5) for index, sentence in enumerate(sentences)
    ]
