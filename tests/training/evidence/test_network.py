"""`nutgraf train evidence`, and the synthetic questions of the pretrained model."""

import json
import random
from pathlib import Path

import numpy as np
import pytest
import torch

import nutgraf
from nutgraf.datasets import Question, Row
from nutgraf.methods.evidence.features import Query, build_features, match_query
from nutgraf.methods.evidence.index import EvidenceIndex
from nutgraf.text.analysis import analyze_text
from nutgraf.training.evidence import synthesis
from nutgraf.training.evidence.network import EvidenceNetwork
from tests.helpers.data import build_toy_row, generate_sentences, write_rows
from tests.helpers.training import train_model

PASSAGES = ["Tarn Bridge\n\nIt was designed by Ilse Varn.", "Ilse Varn\n\nShe was born in Meldor."]


def build_question_row(seed):
    """Return a row whose evidence is the sentence after the one that matches the query."""
    sentences, index = generate_sentences(8, seed), seed % 7
    return {"text": " ".join(sentences), "query": sentences[index], "evidence": sentences[index + 1]}


def compute_accuracy(**options):
    """Return the fraction of new rows from `build_question_row` whose evidence has the highest score."""
    rows = map(build_question_row, range(1000, 1030))
    return np.mean(
        [
            nutgraf.prune_passages([row["text"]], row["query"], sentences=1, **options)[0].text
            == row["evidence"]
            for row in rows
        ]
    )


def list_evidence(row):
    """Return the evidence texts of each question of `row`."""
    text = getattr(row.source, "text", row.source)
    return [sorted(text[start:end] for start, end in evidence) for _, evidence in row.questions]


@pytest.mark.parametrize("arguments", ["", "--init shipped"])
def test_evidence_recipe_learns_toy_task(arguments):
    data_path = write_rows("rows.jsonl", map(build_question_row, range(150)))
    train_model(f"evidence --epochs 6 --batch-size 16 {arguments}", data_path, "model")
    assert compute_accuracy() <= 0.2 and compute_accuracy(model="model") >= 0.9

    config_path = Path("model/config.json")
    config_path.write_text(json.dumps({**json.loads(config_path.read_text()), "inputs": {}}))
    with pytest.raises(nutgraf.ModelError, match="its inputs are not those of this release"):
        compute_accuracy(model="model")


def test_evidence_recipe_rejects_summary_data():
    with pytest.raises(nutgraf.InputError, match="no question with evidence"):
        train_model("evidence", write_rows("rows.jsonl", map(build_toy_row, range(3))), "model")


def test_evidence_model_matches_torch_network(article):
    index, query = EvidenceIndex(analyze_text(article * 12)), Query("Who owns the wind turbines?", "en")
    features = build_features(index, query, match_query(index, query))
    network = EvidenceNetwork().eval()
    with torch.no_grad():
        expected = network([features, features])[1]
    np.testing.assert_allclose(network.export_model().compute_logits(features), expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_synthesis_keeps_evidence_aligned(seed):
    generator, text = random.Random(seed), "\n\n".join(PASSAGES)
    spans = [(text.index(passage), text.index(passage) + len(passage)) for passage in PASSAGES]
    row = Row(text, [], questions=(Question("Where?", ((text.index("Meldor"), len(text) - 1),)),))
    assert list_evidence(synthesis.shuffle_passages(row, spans, generator, has_titles=seed > 1)) == [
        ["Meldor"]
    ]
    samples = [synthesis.sample_passages(row, [Row("Other text.", [])], 9, generator) for _ in range(9)]
    assert {str(list_evidence(sample)) for sample in samples} - {"[]", "[[]]"} == {"[['Meldor']]"}
    two_hop_row = synthesis.generate_two_hop_questions(row, spans, generator)
    assert list_evidence(two_hop_row) == [["It was designed by Ilse Varn.", "She was born in Meldor."]] * 2


def test_generate_news_questions_labels_source_of_highlight(article):
    row = Row(article, ["Birdwatchers fought the project for two years"])
    ((evidence,),) = list_evidence(synthesis.generate_news_questions(row, random.Random(0)))
    assert evidence.startswith("Birdwatchers fought")
