"""Training documents that are composed from written examples, for what the corpora lack."""

import random
import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nutgraf.kernels.columns import CLAIM, DEPENDENCE, IMPORTANCE, NOISE, POINT, VERDICT
from nutgraf.training.discourse.labels import (
    KEY_IMPORTANCE,
    NO_ROLES,
    NOISE_TARGETS,
    LabelledDocument,
    Segment,
)

_CONTENT_TARGETS = {**NO_ROLES, NOISE: 0.0}
_SECTIONED_GENRES = ("paper", "encyclopedia")
_MAX_HEADING_WORDS = 10


class Synthesizer:
    """Composes labelled documents from the TOML file `examples_path`, with the random `seed`."""

    def __init__(self, examples_path: Path, seed: int) -> None:
        self._examples = tomllib.loads(examples_path.read_text("utf-8"))
        self._random = random.Random(seed)

    def add_noise(
        self, document: LabelledDocument, other_documents: Sequence[LabelledDocument]
    ) -> LabelledDocument:
        """Return `document` with prompts or, for a paper, front matter and excerpts of `other_documents`."""
        generator, segments = self._random, list(document.segments)
        if document.genre in _SECTIONED_GENRES:
            return document._replace(
                segments=self._mark_headings(self._add_sections(document, other_documents))
            )
        has_paragraphs = any("\n\n" in segment.separator for segment in segments[1:])
        for prompt in self._sample_lines(self._examples["prompts"], generator.randint(1, 4)):
            index = generator.choice([0, 0, 1, 2, generator.randrange(len(segments)), len(segments)])
            separator = "\n\n" if has_paragraphs else " "
            if index == 0:  # The previous first segment needs a separator.
                segments.insert(0, Segment("", separator))
            if index == 0 or index >= len(segments) or segments[index].separator == separator:
                segments.insert(index, Segment(prompt, separator, NOISE_TARGETS))
        return document._replace(segments=self._mark_headings(segments))

    def truncate_document(self, document: LabelledDocument, min_count: int) -> LabelledDocument:
        """Return the first segments of `document`, from `min_count` to twice as many."""
        return document._replace(segments=document.segments[: self._random.randint(min_count, 2 * min_count)])

    def add_title(self, document: LabelledDocument) -> LabelledDocument:
        """Return `document` with its title, if it has one, as the first line of its text."""
        if not document.title:
            return document
        title = Segment(document.title, "", NOISE_TARGETS)
        return document._replace(segments=[title, Segment(""), *document.segments])

    def compose_meeting(self) -> LabelledDocument:
        """Return a transcript whose important sentences are its decisions."""
        generator, examples = self._random, self._examples["meeting"]
        finding_targets = {**_CONTENT_TARGETS, IMPORTANCE: KEY_IMPORTANCE, POINT: 0.3, DEPENDENCE: 0}
        decision_targets = {**_CONTENT_TARGETS, IMPORTANCE: 1, POINT: 1, DEPENDENCE: 0}
        size = generator.choice([1, 1, 3, 12])
        lines = [
            *(
                (line, {**NOISE_TARGETS, DEPENDENCE: 1})
                for line in self._sample_lines(examples["fillers"], generator.randint(2, 8) * size)
            ),
            *(
                (line, {**_CONTENT_TARGETS, DEPENDENCE: 0.7})
                for line in self._sample_lines(examples["discussion"], generator.randint(3, 8) * size)
            ),
            *(
                (line, finding_targets)
                for line in self._sample_lines(examples["findings"], generator.randint(0, 2))
            ),
            *(
                (line, decision_targets)
                for line in self._sample_lines(examples["decisions"], generator.randint(2, 4))
            ),
        ]
        generator.shuffle(lines)
        disfluency_rate = generator.choice([0, 0.05, 0.15])
        lines[:0] = [
            (line, NOISE_TARGETS)
            for line in self._sample_lines(examples["openings"], generator.randint(1, 2))
        ]
        speakers = self._sample_lines(examples["speakers"], 4 * (generator.random() < 0.85))
        separator, segments = generator.choice(["\n", "\n\n"]), list[Segment]()
        for fluent_line, targets in lines:
            line = self._add_disfluencies(fluent_line, disfluency_rate * (1 + 2 * targets[NOISE]))
            if segments and generator.random() < 0.3:
                segments.append(Segment(line, " ", targets))
            else:
                segments.append(
                    Segment(f"{generator.choice(speakers)}: {line}" if speakers else line, separator, targets)
                )
        return LabelledDocument(segments, "meeting")

    def compose_fact_check(self) -> LabelledDocument:
        """Return a claim with its verdict and refutation, in prose or under headings."""
        generator, examples = self._random, self._examples["fact_check"]
        claim_text, *refutations = generator.choice(examples["stories"])
        generator.shuffle(refutations)
        statement = self._choose_line(examples["attributions"]).format(claim_text)
        claim_targets = {**_CONTENT_TARGETS, CLAIM: 1, IMPORTANCE: 1, DEPENDENCE: 0}
        claim = Segment(statement[0].upper() + statement[1:], targets=claim_targets)
        verdict_targets = {**_CONTENT_TARGETS, VERDICT: 1, IMPORTANCE: 1, POINT: 1}
        evidence = [Segment(line, generator.choice([" ", "\n\n"]), verdict_targets) for line in refutations]
        fillers = [
            Segment(line, generator.choice([" ", "\n\n"]), _CONTENT_TARGETS)
            for line in self._sample_lines(examples["fillers"], generator.randint(1, 6))
        ]
        split_index = generator.randint(0, len(fillers))
        body = [*fillers[:split_index], *evidence, *fillers[split_index:]]
        if generator.random() < 0.5:
            verdict_targets = {**verdict_targets, POINT: 0, DEPENDENCE: 1}
            verdict = Segment(
                self._choose_line(examples["verdicts"]),
                generator.choice([" ", "\n\n"]),
                verdict_targets,
                [claim],
            )
            body.insert(generator.choice([0, split_index]), verdict)
            return LabelledDocument([claim, *body], "factcheck", best=(claim, verdict, evidence[0]))
        claim_heading, verdict_heading, evidence_heading = (
            Segment(self._choose_line(examples[f"{name}_headings"]), targets=NOISE_TARGETS)
            for name in ("claim", "verdict", "evidence")
        )
        rating_targets = {**_CONTENT_TARGETS, VERDICT: 1, IMPORTANCE: KEY_IMPORTANCE, DEPENDENCE: 1}
        rating = Segment(self._choose_line(examples["ratings"]), targets=rating_targets, antecedents=[claim])
        body[0].separator = "\n\n"
        segments = [claim_heading, claim, verdict_heading, rating, evidence_heading, *body]
        return LabelledDocument(self._mark_headings(segments), "factcheck", best=(claim, *evidence))

    def _add_sections(
        self, document: LabelledDocument, other_documents: Sequence[LabelledDocument]
    ) -> list[Segment]:
        """Return the segments of `document` between front matter and back matter."""
        generator, examples = self._random, self._examples
        sections = [
            self._compose_noise(
                [
                    self._choose_line(section_examples["headings"]),
                    *self._sample_lines(section_examples["sentences"], generator.randint(2, 8)),
                ]
            )
            for section_examples in generator.sample(examples["back_matter"], generator.randint(1, 3))
        ]
        for other_document in generator.sample(other_documents, generator.randint(0, 3)):
            heading = self._choose_line(
                generator.choice(
                    [examples["sample_headings"], generator.choice(examples["back_matter"])["headings"]]
                )
            )
            sample = [segment.text for segment in other_document.segments if segment.targets][
                : generator.randint(3, 15)
            ]
            sections.append(self._compose_noise([heading, *sample]))
        generator.shuffle(sections)
        segments = [Segment("", "\n\n"), *document.segments]
        if document.genre == "paper":
            front_matter = self._sample_lines(examples["front_matter"], generator.randint(0, 4))
            segments[:0] = self._compose_noise(
                [*front_matter, self._choose_line(examples["summary_headings"])]
            )
            # A thesis has its acknowledgements and contents after its abstract.
            breaks = [
                index
                for index, segment in enumerate(segments)
                if "\n\n" in segment.separator and segment.targets.get(NOISE)
            ]
            if len(breaks) > len(front_matter) + 1 and generator.random() < 0.5:
                index = breaks[len(front_matter) + 1]
                segments[index:index] = sections.pop()
        return segments + [segment for section in sections for segment in section]

    def _add_disfluencies(self, line: str, rate: float) -> str:
        """Return `line` with a hesitation or a repetition after the fraction `rate` of its words."""
        *words, last_word = line.split()
        for index, word in enumerate(words):
            if self._random.random() < rate:
                words[index] += " " + self._random.choice(
                    [word, "uh", "um", "uh", "you know,", "I mean,", "like,"]
                )
        return " ".join([*words, last_word])

    def _compose_noise(self, lines: list[str]) -> list[Segment]:
        """Return `lines` as paragraphs of noise, except that some sentences continue a paragraph."""
        return [
            Segment(
                line,
                " "
                if previous.endswith(".") and line.endswith(".") and self._random.random() < 0.5
                else "\n\n",
                NOISE_TARGETS,
            )
            for previous, line in zip(["", *lines], lines, strict=False)
        ]

    def _mark_headings(self, segments: list[Segment]) -> list[Segment]:
        """Return `segments`, with heading-like noise marked as Markdown with probability 0.5."""
        if self._random.random() < 0.5:
            return segments
        return [
            replace(segment, text=f"# {segment.text}") if _resembles_heading(segment) else segment
            for segment in segments
        ]

    def _sample_lines(self, lines: str, count: int) -> list[str]:
        """Return `count` of `lines`, which repeat only if there are too few."""
        population = lines.splitlines()
        return self._random.sample(population, count, counts=[1 + count // len(population)] * len(population))

    def _choose_line(self, lines: str) -> str:
        """Return one of `lines`."""
        return self._random.choice(lines.splitlines())


def _resembles_heading(segment: Segment) -> bool:
    """Return whether `segment` is a short, unterminated paragraph of noise."""
    is_short = len(segment.text.split()) <= _MAX_HEADING_WORDS and segment.text[-1:].isalnum()
    return bool(segment.targets.get(NOISE)) and "\n\n" in segment.separator and is_short
