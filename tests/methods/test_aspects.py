"""How the aspects method divides a budget between sections."""

import pytest

import nutgraf
from tests.helpers.data import generate_sentences


@pytest.mark.parametrize(
    "preferences, expected",
    [
        ({}, [3, 3, 3]),
        ({"interests": "budget"}, [1, 7, 1]),
        ({"interests": {"budget": 2, "wildlife": 1}}, [1, 5, 3]),
        ({"interests": "budget", "focus": 0}, [3, 3, 3]),
    ],
)
def test_aspects_divides_budget_by_heading_interest(preferences, expected, tmp_path):
    headings = ("History", "Budget", "Wildlife")
    equal_length_sentences = [sentence for sentence in generate_sentences(400) if sentence.count(" ") == 12]
    path = tmp_path / "report.md"
    path.write_text(
        "".join(
            f"# {heading}\n\n{' '.join(equal_length_sentences[index:30:3])}\n\n"
            for index, heading in enumerate(headings)
        )
    )
    summary = nutgraf.summarize(nutgraf.read(path), method="aspects", sentences=9, **preferences)
    sections = [sentence.section for sentence in summary.sentences]
    assert [sections.count(heading) for heading in headings] == expected


def test_aspects_uses_paragraphs_without_headings():
    sentences = generate_sentences(18)
    text = "\n\n".join(" ".join(sentences[start : start + 6]) for start in (0, 6, 12))
    summary = nutgraf.summarize(text, method="aspects")
    assert [sentence.index // 6 for sentence in summary.sentences] == [0, 1, 2]
