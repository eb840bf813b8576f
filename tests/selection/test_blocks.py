"""The selection of list items, code and table rows, with their context."""

import pytest

import nutgraf

CODE = "def forward(log):\n    if log:\n        send(log)"
MANUAL = f"""# Quillpost

Quillpost is a small daemon that forwards printer logs to a central collector. It runs on Linux and needs no
database. Every plan includes support by e-mail. Customers can change their plan at any time.

A custom hook looks like this:

```python
{CODE}
```

| Plan | Monthly price |
|---|---|
| Starter | $9 |
| Campus | $199 |

These systems are supported:

- Debian 12
- Alpine 3.20
"""


def select_texts(source, **options):
    return [sentence.text for sentence in nutgraf.summarize(source, **options).sentences]


@pytest.mark.parametrize("options", [{}, {"sentences": 4}, {"words": 25}, {"interests": "volcanoes"}])
def test_general_summary_has_only_complete_prose(options):
    sentences = nutgraf.summarize(MANUAL, **options).sentences
    assert {(sentence.kind, sentence.text[-1]) for sentence in sentences} == {("prose", ".")}


def test_general_summary_takes_list_items_after_all_prose():
    kinds = [sentence.kind for sentence in nutgraf.summarize(MANUAL, ratio=1).sentences]
    assert kinds == ["prose"] * 6 + ["list_item"] * 2


def test_general_summary_of_list_includes_its_introduction():
    text = "You must not:\n\n- drive a car after the first dose\n- drink alcohol at any meal\n- skip a dose"
    first, second = nutgraf.summarize(text, sentences=2).sentences
    assert (first.text, second.kind) == ("You must not:", "list_item")


def test_general_summary_of_table_alone_has_its_rows():
    assert select_texts("| Plan | Price |\n| Team | $49 |") == ["| Plan | Price |", "| Team | $49 |"]


@pytest.mark.parametrize(
    "options, expected",
    [
        (
            {"query": "What does Campus cost?", "sentences": 2},
            ["| Plan | Monthly price |", "| Campus | $199 |"],
        ),
        ({"interests": "Campus", "sentences": 2}, ["| Plan | Monthly price |", "| Campus | $199 |"]),
        (
            {"query": "What does a custom hook look like?", "sentences": 2},
            ["A custom hook looks like this:", CODE],
        ),
        ({"query": "What does a custom hook look like?", "sentences": 1}, [CODE]),
        (
            {"query": "Which systems are supported?", "words": 8},
            ["These systems are supported:", "Debian 12", "Alpine 3.20"],
        ),
        ({"interests": "Alpine", "sentences": 2}, ["These systems are supported:", "Alpine 3.20"]),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_summarize_selects_block_with_its_context(options, expected, line_end):
    assert select_texts(MANUAL.replace("\n", line_end), **options) == expected


def test_header_row_brings_best_row():
    chunk = "| Route | Fare |\n| Skye | $9 |\n| Mull | $12 |"
    assert select_texts(chunk, query="What is the fare to Mull?", sentences=1) == ["| Mull | $12 |"]


def test_context_omits_muted_sentence():
    texts = select_texts(MANUAL, query="Which systems are supported?", mute="Debian", sentences=3)
    assert "Alpine 3.20" in texts
    assert "Debian 12" not in texts


def test_interest_prefers_prose_to_reference():
    markdown = "Eels migrate at night. Nets catch few.\n\n# References\n\nRoe, J. Eels and weirs. 2004."
    document = nutgraf.read(markdown.encode(), format="markdown")
    assert select_texts(document, interests="eels", sentences=2) == [
        "Eels migrate at night.",
        "Nets catch few.",
    ]
    assert nutgraf.summarize(document, interests="weirs", sentences=1).sentences[0].kind == "reference"


def test_long_code_is_split_between_lines():
    lines = [f"    total_{number} = compute(value_{number})" for number in range(100)]
    text = "Sum the values.\n\n```python\n" + "\n".join(lines) + "\n```"
    (sentence,) = nutgraf.summarize(text, query="value_57", sentences=1).sentences
    assert lines[57] in sentence.text.split("\n")
    assert set(sentence.text.split("\n")) < set(lines)
