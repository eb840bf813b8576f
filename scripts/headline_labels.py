"""Reads the model-labelled headline data in scripts/labels, whose README describes the formats."""

import json
import lzma
import re
import tomllib
from pathlib import Path
from typing import NamedTuple

from nutgraf.headlines.article import capitalize_headline
from nutgraf.headlines.compress import cues
from nutgraf.headlines.compress.tagger import Style
from nutgraf.headlines.compress.tokens import normalize_token, split_sentence

LABELS_DIRECTORY = Path(__file__).parent / "labels"
TEMPLATE_NAME_REGEX = re.compile(r"\$([a-z_]+)")
MAX_CLAUSE_CHARS = 130
UNSUITABLE_CLAUSE_REGEX = re.compile(
    r"\b(?:said|says|according|reported|reports|told)\b|[][{}:;?!\"]|n't|\$[a-z_]"
)
LOWERCASE_OPENERS = frozenset("The A An Police Two Three Some More Officials He She They It Shares".split())


class LabeledHeadline(NamedTuple):
    """A sentence and its labels. The lists of indices refer to `tokens`, and ascend.

    Attributes:
        tokens: The result of `split_sentence`.
        path: The tokens of the reference headline. It is empty if there is none.
        judged_paths: Other headlines, each with whether it is grammatical.
        cue_indices: The tokens that govern the claim, or None if they are not labelled.
    """

    tokens: list[str]
    path: list[int]
    judged_paths: list[tuple[list[int], bool]]
    cue_indices: list[int] | None = None


def read_corpus_labels(corpora_directory):
    """Return the labelled corpus sentences, in the order of headlines.tsv."""
    rows = [line.split("\t") for line in (LABELS_DIRECTORY / "headlines.tsv").read_text().splitlines()]
    texts = {}
    for split in {row[0] for row in rows}:
        with lzma.open(corpora_directory / f"{split}.jsonl.xz", "rt", encoding="utf-8") as lines:
            texts[split] = {record["id"]: record["text"] for record in map(json.loads, lines)}
    return [
        LabeledHeadline(
            split_sentence(texts[split][row_id][int(start) : int(end)]),
            decode_mask(mask),
            [(decode_mask(judgement[1:]), judgement[0] == "+") for judgement in judgements],
        )
        for split, row_id, start, end, mask, *judgements in rows
    ]


def read_hard_sentences():
    """Return the invented sentences of hard-sentences.txt, in order."""
    lines = (LABELS_DIRECTORY / "hard-sentences.txt").read_text(encoding="utf-8").splitlines()
    return list(map(parse_marked_sentence, lines))


def generate_hard_sentences(corpus_sentences, count, generator):
    """Return `count` sentences that embed short `corpus_sentences` in those of hard-templates.toml."""
    grammar = tomllib.loads((LABELS_DIRECTORY / "hard-templates.toml").read_text(encoding="utf-8"))
    alternatives = {name: text.replace("\n", "").split("|") for name, text in grammar.items()}
    clauses = [clause for sentence in corpus_sentences if (clause := mark_clause(sentence))]
    alternatives |= {"claim": clauses, "other": clauses}

    def expand_name(name):
        """Return a random alternative of `name`, with its own names expanded."""
        return TEMPLATE_NAME_REGEX.sub(
            lambda match: expand_name(match[1]), generator.choice(alternatives[name])
        )

    sentences = [parse_marked_sentence(expand_name("sentence")) for _ in range(count)]
    for sentence in sentences:
        sentence.tokens[0] = capitalize_headline(sentence.tokens[0])
    return sentences


def mark_clause(sentence):
    """Return the `LabeledSentence` with its headline's deletions in brackets, or "" if it is unsuitable."""
    tokens, path = sentence.tokens, sentence.paths[Style.HEADLINE]
    text = " ".join(tokens)
    if not path or path[0] > 1 or len(text) > MAX_CLAUSE_CHARS or UNSUITABLE_CLAUSE_REGEX.search(text):
        return ""
    if not cues.RETRACTIONS.isdisjoint(map(normalize_token, tokens)):
        return ""
    tokens = [tokens[0].lower() if tokens[0] in LOWERCASE_OPENERS else tokens[0], *tokens[1:]]
    return " ".join(token if index in path else f"[{token}]" for index, token in enumerate(tokens))


def parse_marked_sentence(line):
    """Return the labels of `line`, in which [brackets] mark deleted words and {braces} mark cues."""
    sentence, marks = "", []  # The mark of each character of the sentence.
    open_marks = ""
    for character in line:
        if character in "[{":
            open_marks += character
        elif character in "]}":
            open_marks = open_marks[:-1]
        else:
            sentence += character
            marks.append("[" if "[" in open_marks else open_marks[:1])
    tokens, token_marks, offset = split_sentence(sentence), [], 0
    for token in tokens:
        offset = max(sentence.find(token, offset), offset)
        token_marks.append(marks[offset])
        offset += len(token)
    path = [index for index, mark in enumerate(token_marks) if mark != "["]
    return LabeledHeadline(tokens, path, [], [index for index, mark in enumerate(token_marks) if mark == "{"])


def decode_mask(mask):
    """Return the indices of the set bits of the hexadecimal number `mask`, the lowest first."""
    bits = int(mask, 16)
    return [index for index in range(bits.bit_length()) if bits >> index & 1]
