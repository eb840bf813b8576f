"""The file formats of the published corpora and word embeddings. All texts are invented."""

import json
from pathlib import Path

import numpy as np
import pytest

from nutgraf.datasets import Row, formats
from nutgraf.datasets.corpora import read_vectors
from nutgraf.errors import InputError
from tests.helpers.batch import FILE_ENCODERS, read_corpus, write_files
from tests.helpers.cli import assert_cli_error, run_cli
from tests.helpers.data import write_rows
from tests.helpers.rouge import REFERENCE_SCORER

STORY = "The café shut.\n\nRent rose.\n\n@highlight\n\nCafé shuts\n\n@highlight\n\nRent\nblamed\n"
LABELED_STORY = """http://example.com/a

@entity1 shut its doors\t\t\t1
" ... "\t\t\t0
rent rose by 2\t\t\t2
@entity10 will move in\t\t\t1
nobody knows when\t\t\t0

@entity1 shuts
@entity10 moves in

@entity1:Café Nord
@entity10:Books: Old and New
"""


@pytest.mark.parametrize("encode_file", FILE_ENCODERS)
def test_read_rows_parses_directory_of_stories(encode_file):
    files = {
        "a/1.story": encode_file(STORY),
        "2.SUMMARY": encode_file(LABELED_STORY),
        "3.story": "\n@highlight\n\nNo text",
        "._1.story": b"\0\5",
        "README.txt": "Notes",
    }
    write_files(files, "corpus")
    labeled_row, story_row = read_corpus("corpus")
    assert story_row == Row("The café shut.\n\nRent rose.", ["Café shuts\nRent blamed"])
    assert labeled_row.source[::3] == ["Café Nord shut its doors", "Books: Old and New will move in"]
    assert labeled_row.source[2] == "rent rose by 2"
    assert labeled_row.labels == [True, False, False, True, False]
    assert labeled_row.references == ["Café Nord shuts\nBooks: Old and New moves in"]


@pytest.mark.parametrize("encode_file", FILE_ENCODERS)
def test_read_rows_aligns_parallel_files(encode_file):
    texts = {"in.txt": "fares rise\nboats sail\n", "a.txt": "up\nsail\n", "b.txt": "dearer\noff\n"}
    write_files({name: encode_file(text) for name, text in texts.items()})
    expected = [Row("fares rise", ["up", "dearer"]), Row("boats sail", ["sail", "off"])]
    assert read_corpus("in.txt,a.txt,b.txt") == expected


def test_read_rows_uses_title_and_strips_html_in_signal_media():
    record = {
        "content": "<p>Beans &amp; peas.</p> If 1 < 2, <b>sow</b>.",
        "title": "Beans",
        "media-type": "Blog",
    }
    assert read_corpus(write_rows("a.jsonl", [record])) == [Row("Beans & peas.\n\nIf 1 < 2, sow.", ["Beans"])]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_read_rows_decodes_across_block_boundaries(encoding, monkeypatch):
    monkeypatch.setattr(formats, "_BLOCK_BYTES", 101)
    records = [{"text": f"Le café {index} a fermé.", "summary": "Fermé à Noël"} for index in range(40)]
    content = "".join(json.dumps(record, ensure_ascii=False) + "\r\n" for record in records)
    write_files({"a.jsonl": content.encode(encoding)})
    assert read_corpus("a.jsonl") == [Row(record["text"], [record["summary"]]) for record in records]


@pytest.mark.parametrize(
    "path, files, message",
    [
        ("a.story", {"a.story": "Only text."}, "a.story: the story has no highlights"),
        (
            "a.summary",
            {"a.summary": LABELED_STORY.replace("when\t\t\t0", "when")},
            "line 7: the sentence has no label",
        ),
        ("a.summary", {"a.summary": "Only text."}, "the story needs a URL, labeled sentences"),
        ("a,b", {"a": "one\ntwo\n", "b": "1\n"}, "b: the file has no line 2"),
        ("a,b", {"a": "one\ntwo\nthree\n", "b": "1\n\n3\n"}, "b, line 2: the line is empty"),
        ("a,b", {"a": "one\n"}, "b: the file cannot be opened"),
        ("a.txt", {"a.txt": "one\ntwo\n"}, "parallel files as INPUT,REFERENCE"),
        ("in", {"in/notes.md": "Notes"}, "the directory has no data files"),
        ("a.parquet", {"a.parquet": "PAR1 and no more"}, "corrupt or truncated"),
        (
            "a.jsonl",
            {"a.jsonl": '{"text": ["A", "B"], "summary": "A", "labels": [1]}'},
            "one for each sentence",
        ),
    ],
)
def test_read_rows_reports_location_of_invalid_data(path, files, message):
    write_files(files)
    with pytest.raises(InputError, match=message):
        read_corpus(path)


def test_evaluate_scores_against_story_labels_and_writes_chart():
    write_files({"a.summary": LABELED_STORY.replace("Café", "Cafe")})
    (row,) = read_corpus("a.summary")
    report = json.loads(run_cli("evaluate", "a.summary", "--format", "json", "--chart", "chart.svg").stdout)
    lead_report = report["systems"]["lead"]
    assert lead_report["sentences"] == pytest.approx({"precision": 200 / 3, "recall": 100, "f": 80})
    expected = REFERENCE_SCORER.score("\n".join(row.source[::3]), "\n".join(row.source[:4]))["rouge2"]
    assert list(lead_report["extract"]["rouge2"].values()) == pytest.approx(
        [100 * value for value in expected]
    )
    expected_recall = lead_report["scores"]["rouge1"]["recall"]
    assert lead_report["recall_in_bytes"]["275"]["rouge1"] == pytest.approx(expected_recall)
    assert "|labels:given|" in report["signature"]
    assert "oracle" in Path("chart.svg").read_text()
    assert_cli_error(run_cli("evaluate", "a.summary", "--chart", "chart.doc"), 2, ".png")


@pytest.mark.parametrize("encode_file", FILE_ENCODERS)
@pytest.mark.parametrize(
    "content",
    [
        "3 2\n## 0 0\ncafé 0.5 -1e-1\nrent 1 2\n",
        "café 0.5 -0.1\nrent . . 7 7\nrent\t1\t2\n",
        "3 2\n/c/af/rent 7 7\n/c/en/café 0.5 -0.1\n/c/en/rent 1 2\n",
    ],
    ids=["word2vec", "glove", "numberbatch"],
)
def test_read_vectors_returns_included_words(content, encode_file):
    write_files({"vectors": encode_file(content)})
    words, vectors = read_vectors(Path("vectors"), "en", lambda word: word in ("café", "rent"))
    assert words == ["café", "rent"]
    assert vectors == pytest.approx(np.array([[0.5, -0.1], [1, 2]]))


@pytest.mark.parametrize("content", ["a 1 2\nb 1\n", "a 1 2\nb 1 nan\n", "\nSome plain words\n"])
def test_read_vectors_reports_malformed_line(content):
    write_files({"vectors": content})
    with pytest.raises(InputError, match="line 2: the line is not a word and"):
        read_vectors(Path("vectors"), "en", lambda word: True)
