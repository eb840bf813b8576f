"""The recipe of the discourse model: train its network, then fit the weights of its terms."""

import json
import random
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from nutgraf.methods.default.discourse.features import DiscourseVocabulary
from nutgraf.methods.default.discourse.model import DiscourseModel, TermWeights
from nutgraf.methods.default.model import load_pretrained_model
from nutgraf.methods.default.scorer import DefaultScorer
from nutgraf.text.analysis import analyze_text
from nutgraf.training.discourse.data import Example, ExampleBuilder
from nutgraf.training.discourse.labels import (
    LabelledDocument,
    label_abstract,
    label_paper,
    load_split,
    read_labelled_documents,
)
from nutgraf.training.discourse.network import train_network
from nutgraf.training.discourse.synthesis import Synthesizer
from nutgraf.training.discourse.terms import Preference, SubsetEvaluator, fit_term_weights
from nutgraf.training.discourse.words import build_word_priors

_EPOCH_COUNT = 5
_HELD_OUT_STRIDE = 4  # The preferences are for these documents.
_ABSTRACT_COUNT = 1100
_MEETING_COUNT = 120
_FACT_CHECK_COUNT = 250
_HELD_OUT_FACT_CHECK_COUNT = 20
_TITLE_FRACTION = 0.5
_DELEXICALIZED_FRACTION = 0.3  # of the copies with added noise; it trains the model for other languages


def train_discourse_model(
    corpora_directory: Path, labels_directory: Path
) -> tuple[DiscourseModel, dict[str, object]]:
    """Return a new model and the record of its training.

    A network is overconfident on its training documents, so the weights of the terms are fitted with a first
    network, on documents that it has not seen, and the final network is then trained on all of them.

    Args:
        corpora_directory: Has a file `SET/SPLIT.jsonl.xz` for each split that is used.
        labels_directory: Has `sentences.jsonl`, `preferences.jsonl` and `examples.toml`.
    """
    documents_by_id = read_labelled_documents(corpora_directory, labels_directory / "sentences.jsonl")
    papers = map(label_paper, load_split(corpora_directory, "aclsum/train").values())
    documents = [*documents_by_id.values(), *papers]
    abstract_rows = list(load_split(corpora_directory, "scitldr/train").values())
    abstracts = list(map(label_abstract, abstract_rows[:_ABSTRACT_COUNT]))
    articles = [
        analyze_text(row["text"], "en") for row in load_split(corpora_directory, "cnndm/train-3").values()
    ]
    examples_path = labels_directory / "examples.toml"
    priors = build_word_priors(
        [article for article in articles if len(article)],
        [document.join_segments()[0] for document in documents],
        examples_path.read_text("utf-8"),
    )
    synthesizer = Synthesizer(examples_path, 0)
    synthetic_documents = [
        *(synthesizer.compose_meeting() for _ in range(_MEETING_COUNT)),
        *(synthesizer.compose_fact_check() for _ in range(_FACT_CHECK_COUNT)),
    ]
    held_out_documents = documents[::_HELD_OUT_STRIDE]
    training_documents = [document for index, document in enumerate(documents) if index % _HELD_OUT_STRIDE]
    examples = list(map(ExampleBuilder(priors.vocabulary).build, abstracts + synthetic_documents))
    examples += _augment_documents(training_documents, priors.vocabulary, synthesizer)
    first_model = DiscourseModel(
        train_network(examples, priors, _EPOCH_COUNT).export_weights(), TermWeights()
    )

    fact_checks = [synthesizer.compose_fact_check() for _ in range(_HELD_OUT_FACT_CHECK_COUNT)]
    preferences_path = labels_directory / "preferences.jsonl"
    term_weights = _fit_terms(
        first_model, held_out_documents + fact_checks, documents_by_id, preferences_path
    )
    examples += _augment_documents(held_out_documents, priors.vocabulary, synthesizer)
    model = DiscourseModel(train_network(examples, priors, _EPOCH_COUNT).export_weights(), term_weights)
    return model, {
        "labelled_documents": len(documents_by_id),
        "examples": len(examples),
        "epochs": _EPOCH_COUNT,
    }


def _augment_documents(
    documents: Sequence[LabelledDocument], vocabulary: DiscourseVocabulary, synthesizer: Synthesizer
) -> Iterator[Example]:
    """Yield each of `documents` unchanged, with added noise, and truncated with its title as a line."""
    generator, builder = random.Random(0), ExampleBuilder(vocabulary)
    articles = [document for document in documents if document.genre in ("news", "feature")]
    for document in documents:
        yield builder.build(document)
        yield builder.build(
            synthesizer.add_noise(document, articles),
            has_title=generator.random() < _TITLE_FRACTION,
            delexicalize=generator.random() < _DELEXICALIZED_FRACTION,
        )
        yield builder.build(synthesizer.add_title(synthesizer.truncate_document(document, 30)))
        if document.genre == "news":
            yield builder.build(synthesizer.add_noise(synthesizer.truncate_document(document, 3), articles))


def _fit_terms(
    model: DiscourseModel,
    documents: Sequence[LabelledDocument],
    documents_by_id: Mapping[str, LabelledDocument],
    preferences_path: Path,
) -> TermWeights:
    """Fit the weights for `model` to the best summaries of `documents` and to the stored preferences."""
    evaluator = SubsetEvaluator(DefaultScorer(load_pretrained_model(), model))
    choices = [choice for document in documents for choice in evaluator.list_choices(document)]
    for record in map(json.loads, preferences_path.read_bytes().splitlines()):
        preference = Preference(record["summaries"], record["scores"])
        choices += evaluator.list_preferences(documents_by_id[record["id"]], preference)
    return fit_term_weights(choices)[1]
