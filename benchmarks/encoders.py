"""Measure what an encoder adds to evidence recall, and fit the weights that combine its scores.

Usage: encoders.py ENCODER DATA.jsonl[.xz]... [--words N | --sentences N] [--query-field NAME] [--fit]

A row has `text` and `questions`, each with a query and `evidence` offsets. The fitted weights belong in
src/nutgraf/methods/encoder/rescoring.py.
"""

import argparse
import json
import lzma
import random
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

import nutgraf
from nutgraf.methods.encoder.model import load_encoder
from nutgraf.methods.encoder.rescoring import Weights, build_features
from nutgraf.methods.evidence import features as evidence_features
from nutgraf.methods.evidence.index import get_index
from nutgraf.methods.evidence.model import load_pretrained_model
from nutgraf.text.analysis import analyze_text

UNANSWERABLE_INTERVAL = 6  # Every sixth question is also asked of another document.


def sample_questions(path, limit):
    """Return up to `limit` pairs of a row's `Document` and one of its questions, from the file at `path`."""
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    documents = [nutgraf.Document(row["text"]) for row in rows]
    pairs = [
        (document, question)
        for document, row in zip(documents, rows, strict=True)
        for question in row["questions"]
        if question["evidence"]
    ]
    return random.Random(0).sample(pairs, min(limit, len(pairs)))


def compute_overlaps(evidence, starts, ends):
    """Return the fraction of the characters of `evidence` in each span from `starts` to `ends`."""
    overlaps = [(np.minimum(ends, end) - np.maximum(starts, start)).clip(0) for start, end in evidence]
    return np.sum(overlaps, 0) / sum(end - start for start, end in evidence)


def compute_recall(document, query, evidence, **options):
    """Return the fraction of `evidence` in the summary of `document` for `query` with `options`."""
    sentences = nutgraf.summarize(document, query=query, **options).sentences
    return compute_overlaps(evidence, *np.array([(item.start, item.end) for item in sentences]).T).sum()


def build_example(encoder, document, query, evidence):
    """Return the features of each sentence of `document` for `query`, and its share of `evidence`."""
    text = analyze_text(document, all_blocks=True)
    index, terms = get_index(text), evidence_features.analyze_query(query, text.language)
    inputs = evidence_features.build_features(index, terms, evidence_features.match_query(index, terms))
    features, _ = build_features(encoder, text, query, load_pretrained_model().compute_logits(inputs))
    shares = compute_overlaps(evidence, text.starts, text.ends) if evidence else np.zeros(len(text))
    return features, shares / (shares.sum() or 1)


def fit_weights(examples):
    """Return the `Weights` that minimize the evidence model's loss on `examples`.

    The loss is the cross-entropy of a softmax over a document's sentences and a logit of 0 for "no evidence".
    """

    def compute_loss(weights):
        loss, gradient = 0, np.zeros(len(weights))
        for features, shares in examples:
            logits = np.append(features.dot(weights), 0)
            loss += logsumexp(logits) - shares.dot(logits[:-1])
            gradient += (softmax(logits)[:-1] - shares).dot(features)
        return loss / len(examples), gradient / len(examples)

    return Weights(*minimize(compute_loss, np.zeros(len(Weights._fields)), jac=True).x.round(2).tolist())


def main():
    """Print the evidence recall on each data file with and without the encoder, or the fitted weights."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("encoder")
    parser.add_argument("data_paths", nargs="+", type=Path)
    parser.add_argument("--words", type=int)
    parser.add_argument("--sentences", type=int)
    parser.add_argument("--query-field", default="query")
    parser.add_argument("--limit", type=int, default=300, help="the number of questions from each file")
    parser.add_argument("--fit", action="store_true", help="fit the weights instead of measuring")
    arguments = parser.parse_args()
    encoder, examples, generator = load_encoder(arguments.encoder), [], random.Random(0)
    budget = {"words": arguments.words, "sentences": arguments.sentences}
    for path in arguments.data_paths:
        items = [
            (document, question[arguments.query_field], question["evidence"])
            for document, question in sample_questions(path, arguments.limit)
        ]
        if arguments.fit:
            for document, query, _ in items[::UNANSWERABLE_INTERVAL]:
                if other_documents := [item[0] for item in items if item[0] is not document]:
                    examples.append(build_example(encoder, generator.choice(other_documents), query, []))
            examples += [build_example(encoder, *item) for item in items]
            continue
        for name in (None, arguments.encoder):
            recall = np.mean([compute_recall(*item, encoder=name, **budget) for item in items])
            print(f"{path}, {name or 'no encoder'}: {100 * recall:.1f}", flush=True)
    if arguments.fit:
        print(fit_weights(examples))


if __name__ == "__main__":
    main()
