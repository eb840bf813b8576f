"""Measure how well queries find their evidence, beside BM25, and how fast, beside bm25s and a cross-encoder.

Usage: evidence.py CORPORA [quality|cross-encoder|calibration|articles|speed]...
"""

from timing import measure_mean_seconds  # isort: skip

import random
import sys
from itertools import cycle, pairwise
from pathlib import Path

import bm25s
import numpy as np
import Stemmer
from harness import format_margin, print_header, print_row
from inputs import read_records

import nutgraf
from nutgraf.datasets import Columns, read_rows
from nutgraf.evaluation.comparison import compute_intervals
from nutgraf.evaluation.evidence import compare_evidence, compute_evidence_recall, select_by_bm25
from nutgraf.selection.budget import Budget
from nutgraf.selection.scores import NO_SIGNALS, Scores
from nutgraf.selection.selector import select_sentences
from nutgraf.text.analysis import analyze_text

CROSS_ENCODER_NAME = "cross-encoder/ms-marco-MiniLM-L6-v2"
BUDGETS = {
    "squad": {"words": 100},
    "hotpotqa": {"words": 100},
    "qasper": {"words": 200},
    "xquad": {"sentences": 2},
}
SCORE_BOUNDS = (0, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1)
MIN_SCORES = (0.02, 0.05, 0.1, 0.2)
CALIBRATION_QUESTION_COUNT = 400
PASSAGE_COUNT = 5
DOCUMENT_COUNTS = {1000: 200, 100_000: 10}  # by the number of words
# The cross-encoder's time is linear in the number of sentences, so it is extrapolated from this many.
CROSS_ENCODER_SENTENCE_COUNT = 200
CROSS_ENCODER_QUESTION_COUNTS = {"squad": 60, "hotpotqa": 120, "qasper": 60}


def read_questions(corpora_directory, name):
    """Return the validation rows of the question set `name` in `corpora_directory`."""
    path = corpora_directory / name / "validation.jsonl.xz"
    return list(read_rows([path], Columns(accepts_questions=True)))


def print_quality(corpora_directory):
    """Print the evidence recall on each set in `corpora_directory`. XQuAD's English part is left out."""
    print_header("set", "questions", "budget", "BM25", "nutgraf", "margin")
    for name, budget in BUDGETS.items():
        rows = read_questions(corpora_directory, name)
        if name == "xquad":
            records = read_records(corpora_directory / name / "validation.jsonl.xz")
            rows = [row for row, record in zip(rows, records, strict=True) if record["language"] != "en"]
        report = compare_evidence(rows, {"nutgraf": budget}, budget)
        result, baseline = report.systems["nutgraf"], report.systems["bm25"]
        print_row(
            name,
            f"{report.questions:,}",
            *(f"{count} {unit}" for unit, count in budget.items()),
            f"{baseline.recall:.1f}",
            f"{result.recall:.1f}",
            format_margin(result.over_bm25, result.over_bm25_interval, 1),
        )


def select_by_cross_encoder(cross_encoder, document, query, budget):
    """Return the offsets of the best sentences for `query` by `cross_encoder` that fit `budget`."""
    text = analyze_text(document, None, all_blocks=True)
    logits = cross_encoder.predict([(query, text.get_sentence(index)) for index in range(len(text))])
    scores = Scores((logits - logits.min()).astype(float) / np.ptp(logits))
    indices = select_sentences(text, scores, budget, NO_SIGNALS).indices
    return [(text.starts.item(index), text.ends.item(index)) for index in indices]


def print_cross_encoder_comparison(corpora_directory):
    """Print the recall on a sample of `corpora_directory`, beside a cross-encoder on every sentence."""
    from sentence_transformers import CrossEncoder

    cross_encoder = CrossEncoder(CROSS_ENCODER_NAME, device="cpu")

    def measure_recalls(text, query, evidence, limits):
        document, budget = nutgraf.Document(text), Budget(**limits)
        selections = [
            select_by_bm25(document, query, budget),
            select_by_cross_encoder(cross_encoder, document, query, budget),
        ]
        for encoder in (None, CROSS_ENCODER_NAME):
            summary = nutgraf.summarize(document, query=query, encoder=encoder, **limits)
            selections.append([(sentence.start, sentence.end) for sentence in summary.sentences])
        return [100 * compute_evidence_recall(evidence, spans) for spans in selections]

    def print_means(name, recalls):
        margins = np.diff(np.array(recalls)[:, 1:3])
        margin = format_margin(margins.mean(), compute_intervals(margins, 0)[0], 1)
        print_row(name, len(recalls), *(f"{mean:.1f}" for mean in np.mean(recalls, 0)), margin)

    print_header("set", "questions", "BM25", "cross-encoder", "nutgraf", "nutgraf with it", "margin")
    all_recalls = []
    for name, question_count in CROSS_ENCODER_QUESTION_COUNTS.items():
        rows = read_questions(corpora_directory, name)
        questions = [(row.source, *question) for row in rows for question in row.questions if question[1]]
        sample = random.Random(0).sample(questions, question_count)
        recalls = [measure_recalls(*question, BUDGETS[name]) for question in sample]
        print_means(name, recalls)
        all_recalls += recalls
    print_means("all", all_recalls)


def print_calibration(corpora_directory):
    """Print how well scores predict evidence in paragraphs of SQuAD, which is in `corpora_directory`."""
    generator, rows = random.Random(0), read_questions(corpora_directory, "squad")
    paragraphs = {row.source: nutgraf.Document(row.source).paragraphs for row in rows}
    pairs = [(row, question) for row in rows for question in row.questions]
    scores, labels, answer_scores, related_scores, unrelated_scores = [], [], [], [], []

    def score_passages(passages, query):
        return nutgraf.prune_passages([passage.text for passage in passages], query, min_score=0)

    def find_best_score(passages, query):
        return max(
            sentence.score for result in score_passages(passages, query) for sentence in result.sentences
        )

    for row, (query, evidence) in generator.sample(pairs, CALIBRATION_QUESTION_COUNT):
        offset = evidence[0][0]
        answer = next(passage for passage in paragraphs[row.source] if offset < passage.end)
        related = generator.sample(
            [passage for passage in paragraphs[row.source] if passage != answer], PASSAGE_COUNT
        )
        other_row = generator.choice([other for other in rows if other is not row])
        related_scores.append(find_best_score(related, query))
        unrelated_scores.append(
            find_best_score(generator.sample(paragraphs[other_row.source], PASSAGE_COUNT), query)
        )
        passages = generator.sample([answer, *related[1:]], PASSAGE_COUNT)
        for passage, result in zip(passages, score_passages(passages, query), strict=True):
            scores += [sentence.score for sentence in result.sentences]
            labels += [
                sentence.start <= offset - passage.start < sentence.end for sentence in result.sentences
            ]
        answer_scores = np.array(scores)[labels]

    print_header("score", "sentences", "mean score", "are evidence")
    scores, labels = np.array(scores), np.array(labels)
    for low, high in pairwise(SCORE_BOUNDS):
        is_in_range = (scores >= low) & ((scores < high) | (high == 1))
        means = scores[is_in_range].mean(), labels[is_in_range].mean()
        print_row(f"{low} to {high}", f"{is_in_range.sum():,}", *(f"{mean:.3f}" for mean in means))
    print_header("min_score", "answer is kept", "empty for another subject", "empty for the same subject")
    for min_score in MIN_SCORES:
        rates = (
            answer_scores >= min_score,
            *(np.less(best, min_score) for best in (unrelated_scores, related_scores)),
        )
        print_row(min_score, *(f"{np.mean(rate):.0%}" for rate in rates))


def print_article_rates(corpora_directory):
    """Print the effect of `min_score` on whole articles of SQuAD, which is in `corpora_directory`."""
    generator, rows = random.Random(1), read_questions(corpora_directory, "squad")
    documents = {row.source: nutgraf.Document(row.source) for row in rows}
    pairs = [(row, question) for row in rows for question in row.questions]
    answer_scores, unrelated_scores = [], []
    for row, (query, evidence) in generator.sample(pairs, CALIBRATION_QUESTION_COUNT):
        other_row = generator.choice([other for other in rows if other is not row])
        own, unrelated = (
            nutgraf.prune_passages([documents[item.source]], query, min_score=MIN_SCORES[0])[0].sentences
            for item in (row, other_row)
        )
        answer_scores.append(sum(item.score for item in own if item.start <= evidence[0][0] < item.end))
        unrelated_scores.append(max((item.score for item in unrelated), default=0))
    print_header("min_score", "answer is kept", "empty for another subject")
    for min_score in MIN_SCORES:
        rates = np.greater_equal(answer_scores, min_score), np.less(unrelated_scores, min_score)
        print_row(min_score, *(f"{np.mean(rate):.0%}" for rate in rates))


def build_timed_inputs(rows, word_count, document_count):
    """Return `document_count` texts of `word_count` words from `rows`, each with sentences and a query."""
    words = "\n\n".join(row.source for row in rows).split(" ")
    queries = cycle([question.query for row in rows for question in row.questions])
    inputs = []
    for start in np.linspace(0, len(words) - word_count, document_count, dtype=int).tolist():
        text = " ".join(words[start : start + word_count])
        document = analyze_text(text)
        sentences = list(map(document.get_sentence, range(len(document))))
        asked = [(row, question) for row in rows for question in row.questions[:: len(row.questions) // 20]]
        queries_in_text = [
            question.query for row, question in asked if row.source[question.evidence[0][0] :][:60] in text
        ]
        inputs.append((text, sentences, f"{(queries_in_text or [next(queries)])[0]}{' ' * len(inputs)}"))
    return inputs


def print_speed(corpora_directory):
    """Print CPU times on SQuAD's articles in `corpora_directory`. Only nutgraf has to split the sentences."""
    from sentence_transformers import CrossEncoder

    rows, stemmer = read_questions(corpora_directory, "squad"), Stemmer.Stemmer("english")
    cross_encoder = CrossEncoder(CROSS_ENCODER_NAME, device="cpu")

    def run_bm25s(item):
        retriever = bm25s.BM25()
        retriever.index(bm25s.tokenize(item[1], stemmer=stemmer, show_progress=False), show_progress=False)
        retriever.retrieve(
            bm25s.tokenize(item[2], stemmer=stemmer, show_progress=False), k=4, show_progress=False
        )

    print_header("words", "nutgraf", "second question", "bm25s", "ratio", "cross-encoder", "ratio")
    for word_count, document_count in DOCUMENT_COUNTS.items():
        inputs = build_timed_inputs(rows, word_count, document_count)
        documents = {text: nutgraf.Document(text) for text, _, _ in inputs}
        for document in documents.values():
            nutgraf.summarize(document, query="What is the first question?")
        functions = {
            "nutgraf": lambda item: nutgraf.summarize(item[0], query=item[2], words=100),
            "second": lambda item, cache=documents: nutgraf.summarize(
                cache[item[0]], query=f" {item[2]}", words=100
            ),
            "bm25s": run_bm25s,
        }
        run_bm25s(inputs[0])
        seconds = measure_mean_seconds(functions, inputs)
        pairs = [(query, sentence) for _, sentences, query in inputs for sentence in sentences]
        sample = pairs[:CROSS_ENCODER_SENTENCE_COUNT]
        cross_encoder.predict(sample[:4])
        sample_seconds = measure_mean_seconds({"": cross_encoder.predict}, [sample])[""]
        encoder_seconds = sample_seconds * len(pairs) / len(sample) / len(inputs)
        print_row(
            f"{word_count:,}",
            *(f"{1000 * value:.2f} ms" for value in seconds.values()),
            f"{seconds['bm25s'] / seconds['nutgraf']:.1f}",
            f"{1000 * encoder_seconds:,.0f} ms",
            f"{encoder_seconds / seconds['nutgraf']:.0f}",
        )


def main():
    """Print the Markdown tables that the command line names, or all of them."""
    tables = {
        "quality": print_quality,
        "cross-encoder": print_cross_encoder_comparison,
        "calibration": print_calibration,
        "articles": print_article_rates,
        "speed": print_speed,
    }
    for name in sys.argv[2:] or tables:
        tables[name](Path(sys.argv[1]))


if __name__ == "__main__":
    main()
