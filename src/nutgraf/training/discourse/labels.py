"""Documents with sentence labels. The labels are stored as offsets, and the text comes from the corpora."""

import functools
import json
import lzma
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nutgraf.evaluation.oracle import compute_overlaps
from nutgraf.kernels.columns import (
    CLAIM,
    DEPENDENCE,
    IMPORTANCE,
    METHOD,
    NOISE,
    POINT,
    PROBLEM,
    RESULT,
    VERDICT,
)
from nutgraf.text.analysis import TokenizedDocument, analyze_text
from nutgraf.utils.arrays import Floats

PAPER_ROLES = (PROBLEM, METHOD, RESULT)
NO_ROLES = dict.fromkeys([*PAPER_ROLES, CLAIM, VERDICT], 0.0)
NOISE_TARGETS = {**NO_ROLES, NOISE: 1.0}
KEY_IMPORTANCE = 0.5  # for a sentence that is good in a summary, but is not in the best one
_CONSIDERED_SENTENCE_COUNT = 12  # Of the other sentences, only the important ones have dependency labels.
_ROUGE_TEMPERATURE = 0.08


@dataclass(eq=False)
class Segment:
    """A sentence of a labelled document, or an unlabelled span.

    Attributes:
        text: Its text.
        separator: The whitespace before it.
        targets: By output column. Without an entry, `POINT` and `IMPORTANCE` are 0, and others are unknown.
        antecedents: The segments of which any one gives it the context that it needs.
    """

    text: str
    separator: str = "\n\n"
    targets: Mapping[int, float] = field(default_factory=dict)
    antecedents: list[Segment] = field(default_factory=list)


class LabelledDocument(NamedTuple):
    """A document as consecutive `segments`, of which `best` are the best three-sentence summary, if known."""

    segments: list[Segment]
    genre: str
    title: str | None = None
    best: tuple[Segment, ...] = ()

    def join_segments(self) -> tuple[str, list[int]]:
        """Return the document's text, and the offset after each segment."""
        parts = [segment.separator + segment.text for segment in self.segments]
        return "".join(parts), np.cumsum(list(map(len, parts))).tolist()


@functools.cache
def load_split(corpora_directory: Path, split: str) -> dict[str, dict[str, Any]]:
    """Return the rows of `split`, such as "aclsum/train", by id."""
    with lzma.open(corpora_directory / f"{split}.jsonl.xz") as lines:
        return {row["id"]: row for row in map(json.loads, lines)}


def read_labelled_documents(corpora_directory: Path, labels_path: Path) -> dict[str, LabelledDocument]:
    """Return the documents that the JSONL file `labels_path` has labels for, by id."""
    records = map(json.loads, labels_path.read_bytes().splitlines())
    return {
        record["id"]: _apply_labels(load_split(corpora_directory, record["split"])[record["id"]], record)
        for record in records
    }


def label_abstract(row: Mapping[str, Any]) -> LabelledDocument:
    """Label the point of the abstract in `row` as the sentence most similar to its one-line summary."""
    text = analyze_text(row["text"], "en")
    similarities = _compute_similarities(text, row["references"][0])
    targets = [{POINT: value, IMPORTANCE: np.nan, NOISE: 0} for value in similarities / similarities.sum()]
    return LabelledDocument(_split_into_segments(text, targets), "abstract", row["title"])


def label_paper(row: Mapping[str, Any]) -> LabelledDocument:
    """Label the paper in `row` by its summary, whose lines are the problem, the method and the result."""
    text = analyze_text(row["text"], "en")
    lines = row["references"][0].split("\n")
    roles = np.stack(
        [_compute_similarities(text, line) for line in (lines[0], " ".join(lines[1:-1]), lines[-1])], 1
    )
    points = roles[:, 1] / roles[:, 1].sum()
    targets = [
        {**NO_ROLES, **dict(zip(PAPER_ROLES, values, strict=True)), IMPORTANCE: values.max(), POINT: point}
        for values, point in zip(roles, points, strict=True)
    ]
    segments = _split_into_segments(text, targets)
    return LabelledDocument(
        segments, "paper", row["title"], tuple(segments[index] for index in roles.argmax(0))
    )


def _apply_labels(row: Mapping[str, Any], record: Mapping[str, Any]) -> LabelledDocument:
    """Split the text of `row` at the spans of the label `record`."""
    text, segments, sentences, offset = row["text"], [], [], 0
    for index, (start, end) in enumerate(record["spans"]):
        gap = text[offset:start]
        if gap.strip():
            segments.append(Segment(gap.rstrip(), ""))
        sentences.append(
            Segment(text[start:end], gap[len(gap.rstrip()) :], dict(_iterate_targets(record, index)))
        )
        segments.append(sentences[-1])
        offset = end
    if text[offset:].strip():
        segments.append(Segment(text[offset:], ""))
    for index, antecedent_indices in record["needs"].items():
        sentences[int(index)].antecedents = [sentences[antecedent] for antecedent in antecedent_indices]
    # The stories of CNN/Daily Mail have no titles, and their first highlight is used instead.
    title = row.get("title") or row.get("references", [""])[0].partition("\n")[0].rstrip(" .")
    best = tuple(sentences[index] for index in record["best"])
    return LabelledDocument(segments, record["genre"], title, best)


def _iterate_targets(record: Mapping[str, Any], index: int) -> Iterator[tuple[int, float]]:
    """Yield the known targets of the sentence `index` of the label `record`."""
    is_noise, is_best = index in record["noise"], index in record["best"] + record["point"][:1]
    is_key = index in record["key"] + record["point"]
    yield NOISE, is_noise
    yield IMPORTANCE, 1 if is_best else KEY_IMPORTANCE * is_key
    if index in record["point"]:
        yield POINT, 1 / (1 + record["point"].index(index))
    if not is_noise and (index < _CONSIDERED_SENTENCE_COUNT or is_best or is_key):
        yield DEPENDENCE, str(index) in record["needs"]
    yield from {CLAIM: 0, VERDICT: 0}.items() if record["genre"] == "paper" else NO_ROLES.items()


def _compute_similarities(text: TokenizedDocument, reference: str) -> Floats:
    """Return 1 for the sentence of `text` with the highest ROUGE against `reference`, and less for others."""
    overlaps = compute_overlaps(text, reference)
    rouge = np.sum([overlap.compute_candidate_f_scores([], text.lengths) for overlap in overlaps], 0)
    return np.exp((rouge - rouge.max()) / _ROUGE_TEMPERATURE)


def _split_into_segments(text: TokenizedDocument, targets: list[dict[int, Any]]) -> list[Segment]:
    """Return the sentences of `text` with their `targets`."""
    return [
        Segment(text.string[start:end], text.string[previous_end:start], sentence_targets)
        for previous_end, start, end, sentence_targets in zip(
            [0, *text.ends[:-1]], text.starts, text.ends, targets, strict=True
        )
    ]
