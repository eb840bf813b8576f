"""Synthetic question data, for the situations that the public question sets lack."""

import random
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np

from nutgraf.datasets import Question, Row
from nutgraf.datasets.questions import Span
from nutgraf.document import Document, merge
from nutgraf.kernels.evidence_sentences import SentenceMatcher
from nutgraf.methods.evidence.features import Query, match_query
from nutgraf.methods.evidence.index import EvidenceIndex
from nutgraf.text.analysis import analyze_text
from nutgraf.text.english import STOP_WORDS

_MIN_HIGHLIGHT_SCORE = 0.3
_MAX_PASSAGE_COUNT = 10
_WORD_PATTERN = re.compile(r"\w+(?:[-'.,]\w+)*")
_DATE_PATTERN = re.compile(r"\d{4}|\w+day|\w+uary|March|April|May|June|July|August|\w+ber")
_LOCATION_PREPOSITIONS = ("in", "at", "from", "near")
_ATTRIBUTES = "name country nationality date place birth death year location origin type founder".split()
_COMPARISON_TEMPLATES = (
    "Which {2} came first, {0} or {1}?",
    "Do {0} and {1} have the same {2}?",
    "Are {0} and {1} both from the same {2}?",
    "What {2} do {0} and {1} share?",
)


def generate_news_questions(row: Row, generator: random.Random) -> Row:
    """Return the article `row` with a short question about each highlight, from a few of its words.

    Such a question matches many sentences, as that of a user who knows only the headline does. The evidence
    is the sentence that best matches the whole highlight, so the model must learn what is salient.
    """
    text = analyze_text(row.source, "en")
    index, questions = EvidenceIndex(text), []
    for highlight in row.references[0].splitlines():
        words = _WORD_PATTERN.findall(highlight)
        if len(words) < 5:
            continue
        scores = SentenceMatcher(index, match_query(index, Query(highlight, "en"))).features[:, 0]
        sentence_index = int(np.argmax(scores > 0.8 * scores.max()))
        sentence_words = set(_WORD_PATTERN.findall(text.get_sentence(sentence_index)))
        answers = [
            position
            for position, word in enumerate(words)
            if word in sentence_words and word.lower() not in STOP_WORDS
        ]
        if answers and scores[sentence_index] >= _MIN_HIGHLIGHT_SCORE:
            span = text.starts.item(sentence_index), text.ends.item(sentence_index)
            query = _generate_question(words, generator.choice(answers), generator.randint(2, 7), generator)
            questions.append(Question(query, (span,)))
    return Row(row.source, [], questions=tuple(questions))


def _generate_question(words: list[str], position: int, word_count: int, generator: random.Random) -> str:
    """Return a question from `word_count` of `words`, whose answer is the word or name at `position`."""
    start, stop, answer = position, position + 1, words[position]
    while words[start][0].isupper() and start and words[start - 1][0].isupper():
        start -= 1
    while answer[0].isupper() and stop < len(words) and words[stop][0].isupper():
        stop += 1
    if _DATE_PATTERN.fullmatch(answer):
        question_word = "When"
    elif answer[0].isdigit():
        question_word = "How many"
    elif answer[0].isupper():
        is_location = start > 0 and words[start - 1] in _LOCATION_PREPOSITIONS
        question_word = "Where" if is_location else generator.choice(["Who", "Who", "What", "Which"])
    else:
        question_word = "What"
    remaining_words = words[:start] + words[stop:]
    first_index = max(min(start - generator.randint(0, word_count), len(remaining_words) - word_count), 0)
    auxiliary = generator.choice(["did", "was", "is", "does"])
    return f"{question_word} {auxiliary} {' '.join(remaining_words[first_index : first_index + word_count])}?"


def shorten_question(question: Question, generator: random.Random) -> Question:
    """Return `question` with only a few content words, like that of a user who has not read the text."""
    words = question.query.split()
    positions = [position for position, word in enumerate(words) if word.lower() not in STOP_WORDS]
    dropped_positions = generator.sample(positions, max(len(positions) - generator.randint(2, 4), 0))
    query = " ".join([word for position, word in enumerate(words) if position not in dropped_positions])
    return question._replace(query=query)


def add_title(row: Row, title: str) -> Row:
    """Return the text `row` with `title` as its first line."""
    shift = len(title) + 2
    questions = [
        Question(query, tuple([(start + shift, end + shift) for start, end in evidence]))
        for query, evidence in row.questions
    ]
    return Row(f"{title}\n\n{row.source}", [], questions=tuple(questions))


def sample_passages(
    row: Row, other_rows: Sequence[Row], question_count: int, generator: random.Random
) -> Row:
    """Return a few paragraphs of `row` and of `other_rows` as retrieved passages, with some questions.

    About one question in four is about a paragraph of `row` that was left out, and so has no evidence.

    Args:
        row: A text with questions whose evidence is inside one paragraph.
        other_rows: Texts on other subjects.
        question_count: The maximum number of questions.
        generator: The source of randomness.
    """
    paragraphs = Document(str(row.source)).paragraphs
    starts = [paragraph.start for paragraph in paragraphs]
    passage_count = generator.randint(1, _MAX_PASSAGE_COUNT)
    source_count = min(generator.randint(1, passage_count), len(paragraphs))
    passages: list[tuple[int, str]] = [
        (index, paragraphs[index].text) for index in generator.sample(range(len(paragraphs)), source_count)
    ]
    for other_row in generator.choices(other_rows, k=passage_count - source_count):
        if other_row is not row:
            passages.append((-1, generator.choice(str(other_row.source).split("\n\n"))))
    generator.shuffle(passages)
    document = merge([passage for _, passage in passages])
    shifts = {
        index: part.start - starts[index] for (index, _), part in zip(passages, document.parts, strict=True)
    }
    answerable, unanswerable = [], []
    for query, evidence in row.questions:
        if evidence and (shift := shifts.get(bisect_right(starts, evidence[0][0]) - 1)) is not None:
            answerable.append(Question(query, ((evidence[0][0] + shift, evidence[0][1] + shift),)))
        else:
            unanswerable.append(Question(query, ()))
    questions = []
    for _ in range(question_count):
        if candidates := unanswerable if generator.random() < 0.25 else answerable:
            questions.append(candidates.pop(generator.randrange(len(candidates))))
    return Row(document, [], questions=tuple(questions))


def shuffle_passages(
    row: Row, passages: Sequence[Span], generator: random.Random, *, has_titles: bool
) -> Row:
    """Return `row` with its `passages` in a random order, and with their titles if `has_titles`."""
    string, spans = str(row.source), generator.sample(passages, len(passages))
    if not has_titles:
        spans = [(string.index("\n\n", start, end) + 2, end) for start, end in spans]
    document = merge([string[start:end] for start, end in spans])
    questions = [
        Question(
            query,
            tuple(
                (start - passage_start + part.start, end - passage_start + part.start)
                for (passage_start, passage_end), part in zip(spans, document.parts, strict=True)
                for start, end in evidence
                if passage_start <= start < passage_end
            ),
        )
        for query, evidence in row.questions
    ]
    return Row(document if generator.random() < 0.5 else document.text, [], questions=tuple(questions))


def generate_two_hop_questions(row: Row, passages: Sequence[Span], generator: random.Random) -> Row:
    """Return `row` with short questions that name a passage's subject and need a second passage.

    One kind follows a link: a sentence under the named title mentions another title, under which the answer
    is. The other kind compares two named subjects.

    Args:
        row: A text that consists of `passages`.
        passages: The offsets of each passage, which starts with its title.
        generator: The source of randomness.
    """
    text = analyze_text(row.source, "en")
    spans = list(zip(text.starts.tolist(), text.ends.tolist(), strict=True))
    sentences_by_title = {}
    for start, end in passages:
        body_start = text.string.index("\n\n", start, end)
        if sentences := [span for span in spans if body_start < span[0] < end]:
            sentences_by_title[text.string[start:body_start]] = sentences
    if len(sentences_by_title) < 2:
        return Row(row.source, [])

    def sample_sentence(title: str) -> Span:
        sentences = sentences_by_title[title]
        return sentences[0] if generator.random() < 0.7 else generator.choice(sentences)

    def sample_word(start: int, end: int) -> str:
        words = [word for word in _WORD_PATTERN.findall(text.string, start, end) if _is_common_word(word)]
        return (
            generator.choice(words) if words and generator.random() < 0.6 else generator.choice(_ATTRIBUTES)
        )

    questions = []
    links = list(_find_links(text.string, sentences_by_title))
    for title, span, offset, other_title in generator.sample(links, min(len(links), 2)):
        other_span = sample_sentence(other_title)
        question_word = generator.choice(["Who is", "What is", "When was", "Where was", "Which"])
        relation = sample_word(max(span[0], offset - 30), offset)
        query = f"{question_word} the {sample_word(*other_span)} of the {relation} of {title}?"
        questions.append(Question(query, tuple(sorted([span, other_span]))))
    titles = generator.sample(sorted(sentences_by_title), 2)
    pair = sorted(map(sample_sentence, titles))
    template = generator.choice(_COMPARISON_TEMPLATES)
    questions.append(Question(template.format(*titles, sample_word(*pair[0])), tuple(pair)))
    return Row(row.source, [], questions=tuple(questions))


def _is_common_word(word: str) -> bool:
    """Return whether `word` is a lower-case word other than a stop word."""
    return word.islower() and word not in STOP_WORDS


def _find_links(
    string: str, sentences_by_title: dict[str, list[Span]]
) -> Iterator[tuple[str, Span, int, str]]:
    """Yield a title, a sentence under it, and the offset and the text of another title that it mentions."""
    for title, other_title in permutations(sentences_by_title, 2):
        name = other_title.partition(" (")[0]
        for span in sentences_by_title[title]:
            if name not in title and (offset := string.find(name, *span)) >= 0:
                yield title, span, offset, other_title
                break
