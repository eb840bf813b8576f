"""Training for the personalization model of the default method, on real queries and synthetic users.

A synthetic user's interests are sampled from a part of a document, and that part is their reference summary.
"""

import functools
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from nutgraf.datasets import Row
from nutgraf.evaluation.oracle import compute_overlaps
from nutgraf.methods.default.conditioning import (
    INPUT_NAMES,
    PersonalizationModel,
    build_inputs,
    load_personalization_model,
)
from nutgraf.methods.default.features import extract_features
from nutgraf.methods.default.model import Model
from nutgraf.methods.default.network import Network
from nutgraf.personalization.features import compute_relevance_features
from nutgraf.personalization.matching import find_matches
from nutgraf.personalization.terms import Terms
from nutgraf.profiles.interests import extract_query_terms
from nutgraf.text.analysis import TokenizedDocument, analyze_sentences, analyze_text
from nutgraf.text.embeddings import load_embedding_table
from nutgraf.text.keywords import Lexicon
from nutgraf.text.tokenizer import UNKNOWN_ID, tokenize
from nutgraf.text.topics import load_topic_model
from nutgraf.training.default.tensors import sum_by_group
from nutgraf.utils.arrays import Floats, Ints

# Synthetic users.
_POSITION_EXPONENT = 1.3  # Above 1, early sentences are more probable.
_MAX_REFERENCE_HIGHLIGHTS = 3
_MIN_HIGHLIGHT_MATCH_RATIO = 0.4  # Relative to the best-matching highlight.
_INTEREST_TYPE_WEIGHTS = {"word list": 5, "topic": 2, "keywords": 1.5, "name": 1.5}
_MIN_CONTENT_TOPICALITY = 0.05
_MIN_NAME_CAPITALIZATION_RATE = 0.9
_MAX_TOPIC_WORD_RANK = 12_000
_MIN_TOPIC_WORD_TOPICALITY = 0.08
_TOPIC_NEIGHBOR_COUNT = 30
_TOPIC_IDF_PENALTY = 0.5

# Sentence targets.
_MATCH_BASE_WEIGHT = 0.2  # Added to the idf of a matched bigram's first word.
_LENGTH_SMOOTHING_WORDS = 4

# This weight is tuned on validation data. A synthetic user's words come from the reference, so they leave
# nothing for the topics to explain, and a query has no topics.
_TOPIC_WEIGHT = 1.5

# Word statistics.
_FREQUENT_WORD_COUNT = 3000  # All less frequent words share one entry.
_MAX_FUNCTION_WORD_IDF = 0.12
_WORD_PRIOR_COUNT = 20


class User(NamedTuple):
    """A real or synthetic user of one document.

    Attributes:
        interests: The user's interests or query terms.
        reference: The reference summary for that user.
    """

    interests: tuple[str, ...]
    reference: str


def train_personalization_model(
    general_model: Model, news_rows: Iterable[Row], question_rows: list[Row], seed: int = 0
) -> PersonalizationModel:
    """Return a personalization model trained on English rows.

    The rows have no meetings, so the tuned weights for transcripts are kept from the pretrained model, as
    its settings are.

    Args:
        general_model: The default model, whose salience is one of the inputs.
        news_rows: Short documents, whose first reference has one highlight per line.
        question_rows: Long documents with a query, whose references are answers in prose.
        seed: The seed for the synthetic users.
    """
    generator = random.Random(seed)
    weights = load_personalization_model().weights.copy()
    for index, rows in enumerate([news_rows, question_rows]):
        inputs, targets = zip(*_generate_examples(general_model, rows, generator), strict=True)
        weights[index] = _fit_weights(inputs, targets)
    weights[:, INPUT_NAMES.index("topics of the interests")] = _TOPIC_WEIGHT
    return PersonalizationModel(
        weights,
        *_compute_word_statistics(question_rows),
        load_personalization_model().config,
    )


def _generate_examples(
    general_model: Model, rows: Iterable[Row], generator: random.Random
) -> Iterator[tuple[Floats, Floats]]:
    """Yield, for each user of each row, the model's inputs and the target distribution over sentences."""
    network, idf = Network(general_model), load_embedding_table().idf
    for row in rows:
        text = analyze_text(row.source, "en")
        if row.query:
            query_terms = tuple(extract_query_terms(row.query, "en"))
            users = [User(query_terms, reference) for reference in row.references]
        else:
            synthetic_user = _sample_user(text, row.references[0].splitlines(), generator)
            users = [synthetic_user] if synthetic_user else []
        features = extract_features(text, general_model.vocabulary)
        salience = network.encode(text, features).logits
        for interests, reference in users:
            matches = find_matches(text, Terms(interests, "en", range(len(interests) if row.query else 0)))
            relevance_features = compute_relevance_features(matches, np.ones(len(interests), np.float32))
            is_bigram_match = compute_overlaps(text, reference)[1].ngram_indices >= 0
            word_weights = is_bigram_match * (idf[relevance_features.token_ids] + _MATCH_BASE_WEIGHT)
            sentence_weights = np.add.reduceat(word_weights, text.token_offsets[:-1])
            targets = sentence_weights**2 / (text.lengths + _LENGTH_SMOOTHING_WORDS)
            if matches.levels.any() and targets.any():
                yield build_inputs(relevance_features, features, salience).T, targets / targets.sum()


def _sample_user(text: TokenizedDocument, highlights: list[str], generator: random.Random) -> User | None:
    """Return a user interested in a random highlight or sentence of `text`, or None if it has no keywords."""
    sentence = text.get_sentence(int(generator.random() ** _POSITION_EXPONENT * len(text)))
    excerpt = generator.choice([generator.choice(highlights), sentence])
    interests = tuple(dict.fromkeys(_sample_interests(excerpt, generator)))
    summary = analyze_sentences(highlights, "en")
    if not interests or not len(summary):
        return None
    # The reference also has the highlights that match the interests.
    match_scores = find_matches(summary, Terms(interests, "en", range(len(interests)))).strengths.sum(1)
    min_score = _MIN_HIGHLIGHT_MATCH_RATIO * max(match_scores.max(), 1)
    top_indices = (-match_scores).argsort()[:_MAX_REFERENCE_HIGHLIGHTS]
    lines = [summary.get_sentence(index) for index in top_indices if match_scores[index] > min_score]
    return User(interests, "\n".join(dict.fromkeys([*lines, excerpt])))


def _sample_interests(excerpt: str, generator: random.Random) -> list[str]:
    """Return a list of related words, a topic, keywords or a name, based on `excerpt`."""
    table, tokens = load_embedding_table(), tokenize(excerpt)
    lexicon = Lexicon.from_tokens(excerpt, tokens, "en")
    words = tokens.get_texts(excerpt, lexicon.first_indices)
    token_ids = dict(zip(words, lexicon.token_ids.tolist(), strict=True))
    content_words = [
        word
        for word, token_id in token_ids.items()
        if word.isalpha() and table.topicality[token_id] > _MIN_CONTENT_TOPICALITY
    ]
    names = [word for word in content_words if _is_name(word, token_ids[word])]
    common_words = [word for word in content_words if word not in names and token_ids[word] != UNKNOWN_ID]

    (interest_type,) = generator.choices(list(_INTEREST_TYPE_WEIGHTS), list(_INTEREST_TYPE_WEIGHTS.values()))
    if interest_type == "name":
        return generator.sample(names, min(1, len(names)))
    if not common_words:
        return []
    if interest_type == "topic":
        model = load_topic_model()
        return [model.topic_names[int(model.score_texts([excerpt]).argmax())]]
    word_weights = [table.topicality.item(token_ids[word]) for word in common_words]
    keywords = generator.choices(common_words, word_weights, k=2)
    if interest_type == "keywords":
        return keywords[: generator.randint(1, 2)]
    return generator.sample(_find_topic_words(token_ids[keywords[0]]), generator.randint(4, 10))


def _is_name(word: str, token_id: int) -> bool:
    """Return whether `word` is capitalized, and its `token_id` is unknown or nearly always capitalized."""
    capitalization_rates = load_embedding_table().capitalization_rates
    return word[0].isupper() and (
        token_id == UNKNOWN_ID or capitalization_rates[token_id] > _MIN_NAME_CAPITALIZATION_RATE
    )


def _find_topic_words(token_id: int) -> list[str]:
    """Return the nearest topical words to `token_id` in embedding space, preferring frequent ones."""
    table = load_embedding_table()
    topical_ids, topical_vectors = _load_topical_words()
    similarities = topical_vectors.dot(table.get_vectors(np.array([token_id]))[0])
    scores = similarities - _TOPIC_IDF_PENALTY * table.idf[topical_ids]
    neighbor_ids = topical_ids[(-scores).argsort()[:_TOPIC_NEIGHBOR_COUNT]]
    return [table.words[neighbor_id] for neighbor_id in neighbor_ids]


@functools.cache
def _load_topical_words() -> tuple[Ints, Floats]:
    """Return the token ids and embeddings of the frequent words that can name a topic."""
    table = load_embedding_table()
    token_ids = (table.topicality[1:_MAX_TOPIC_WORD_RANK] > _MIN_TOPIC_WORD_TOPICALITY).nonzero()[0] + 1
    return token_ids, table.get_vectors(token_ids)


def _fit_weights(inputs: Sequence[Floats], targets: Sequence[Floats]) -> Floats:
    """Return the weights of a linear softmax over each document's sentences, fitted to `targets`."""
    document_count = len(targets)
    document_indices = torch.repeat_interleave(torch.tensor([len(target) for target in targets]))
    input_tensor = torch.from_numpy(np.concatenate(inputs)).double()
    target_tensor = torch.from_numpy(np.concatenate(targets)).double()
    weights = torch.zeros(len(INPUT_NAMES), dtype=torch.double, requires_grad=True)
    # The cross-entropy is convex in the weights, so the result does not depend on their initial values.
    optimizer = torch.optim.LBFGS([weights], max_iter=100, line_search_fn="strong_wolfe")

    def compute_loss() -> torch.Tensor:
        optimizer.zero_grad()
        logits = input_tensor @ weights
        log_normalizers = sum_by_group(logits.exp(), document_indices, document_count).log()
        loss = log_normalizers.mean() - logits @ target_tensor / document_count
        loss.backward()
        return loss

    optimizer.step(compute_loss)
    return weights.detach().float().numpy()


def _compute_word_statistics(rows: list[Row]) -> tuple[Floats, Floats]:
    """Return each frequent word's log ratio of summary to source frequency, and the function word priors."""
    # Summaries omit words such as "I" and "said", and add words such as "is" and "the".
    source_counts = _count_frequent_words({analyze_text(row.source, "en").string for row in rows})
    summary_counts = _count_frequent_words(reference for row in rows for reference in row.references)
    expected_counts = source_counts * summary_counts.sum() / source_counts.sum()
    log_copy_ratios = np.log((summary_counts + _WORD_PRIOR_COUNT) / (expected_counts + _WORD_PRIOR_COUNT))
    log_copy_ratios[[UNKNOWN_ID, -1]] = 0
    is_function_word = load_embedding_table().idf[: len(summary_counts)] < _MAX_FUNCTION_WORD_IDF
    return log_copy_ratios, summary_counts / summary_counts.sum() * is_function_word


def _count_frequent_words(strings: Iterable[str]) -> Floats:
    """Return the counts in `strings` by token id. The last entry is the total for all rarer words."""
    token_ids = load_embedding_table().get_token_ids(tokenize(" ".join(strings)).hashes)
    counts = np.bincount(np.minimum(token_ids, _FREQUENT_WORD_COUNT), minlength=_FREQUENT_WORD_COUNT + 1)
    return counts.astype(np.float32)
