"""A generator network with its vocabulary: beam search decoding, attention plots, saving and loading.

The beam search departs from the papers in two ways. It bans a repeated bigram and a repeat of the last two
tokens, and it ranks finished hypotheses by their mean score per token instead of the sum.
"""

import copy
import functools
import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch

from nutgraf.headlines.article import (
    Article,
    capitalize_headline,
    join_tokens,
    split_leading_tokens,
    split_tokens,
)
from nutgraf.headlines.generators.network import (
    GeneratorNetwork,
    SourceBatch,
    encode_source,
    encode_words,
    pad_arrays,
)
from nutgraf.methods.neural.inputs import EOS, GO, NeuralVocabulary
from nutgraf.methods.neural.model import load_network, save_network
from nutgraf.pretrained import PRETRAINED_ROOT
from nutgraf.storage.files import save_figure
from nutgraf.storage.model_directory import CONFIG_FILENAME, build_corrupt_model_error
from nutgraf.utils.arrays import Floats, Ints

# The extractive features of ABS+. The names are keys in a model's config.json.
FEATURE_NAMES = ("unigram", "bigram", "trigram", "reordering", "length")
_MAX_OUTPUT_CHARS = 500  # Applies even if `max_chars` is larger.
_QUOTATION_MARKS = frozenset("`'\"‘’“”")  # Omitted from the output, because the networks rarely pair them.
_ZERO_FEATURE_WEIGHTS = (0.0,) * len(FEATURE_NAMES)


type Hypothesis = tuple[int, ...]  # Token IDs.


@dataclass(frozen=True)
class GeneratorModel:
    """A neural headline method.

    Attributes:
        method: The name under which the model is stored: "abs", "nn-we" or "seq2seq".
        network: The encoder-decoder.
        vocabulary: The words of the network's embedding table.
        feature_weights: The weight of each of the ABS+ features in `FEATURE_NAMES`.
        extractive: Whether the output is restricted to the words of the source.
    """

    method: str
    network: GeneratorNetwork[Any]
    vocabulary: NeuralVocabulary
    feature_weights: Sequence[float] = _ZERO_FEATURE_WEIGHTS
    extractive: bool = False

    def generate_headline(self, article: Article, max_chars: int) -> str:
        """Return a headline of at most `max_chars` characters for `article`, or "" if no word fits."""
        return self.decode_headline(self._extract_source(article), max_chars)

    @torch.inference_mode()
    def decode_headline(self, sentences: list[list[str]], max_chars: int) -> str:
        """Return a headline of at most `max_chars` characters for the tokenized `sentences`."""
        source = encode_source(sentences, self.vocabulary)
        words = [*self.vocabulary.words, *source.oov_words]
        batch = SourceBatch([source], self.network.embedding.weight.device)
        memory, state = self.network.run_encoder(batch)
        score_mask = np.full(len(words), -np.inf if self.extractive else 0.0)
        score_mask[source.token_ids] = 0
        score_mask[:EOS] = -np.inf  # The other special tokens.

        def score_next_tokens(hypotheses: list[Hypothesis], parent_indices: list[int]) -> Floats:
            """Advance the decoder by one step, and return the score of each token after each hypothesis."""
            nonlocal state
            previous_ids = batch.token_ids.new_tensor([hypothesis[-1:] or (GO,) for hypothesis in hypotheses])
            beam_memory = tuple(tensor.expand(len(hypotheses), *tensor.shape[1:]) for tensor in memory)
            parent_state = tuple(tensor[parent_indices] for tensor in state)
            output, state = self.network.run_decoder(beam_memory, parent_state, previous_ids)
            scores = self.network.score_next_tokens(batch, output, len(words)).cpu().numpy() + score_mask
            for row, hypothesis in zip(scores, hypotheses, strict=True):
                row += compute_feature_scores(source.token_ids, hypothesis, self.feature_weights, len(words))
                row[_find_repeating_token_ids(hypothesis)] = -np.inf
            return scores

        # Each length includes one space, which the last word does not need.
        token_lengths = np.array([*self._vocabulary_lengths, *(len(word) + 1 for word in source.oov_words)])
        token_ids = run_beam_search(
            score_next_tokens,
            token_lengths,
            max_length=min(max_chars, _MAX_OUTPUT_CHARS) + 1,
            end_id=EOS,
            beam_width=self.network.config.beam,
            context_size=self.network.context_size,
            score_finished=self._score_finished_hypothesis,
        )
        surface_forms = {token.lower(): token for sentence in sentences for token in sentence}
        tokens = [surface_forms.get(words[token_id], words[token_id]) for token_id in token_ids]
        tokens = [token for token in tokens if token not in _QUOTATION_MARKS]
        return capitalize_headline(join_tokens(tokens).rstrip(",:;").removesuffix("."))

    @torch.inference_mode()
    def compute_attention(self, article: Article, headline: str) -> tuple[list[str], list[str], Floats]:
        """Compute the decoder's attention on `article` for each token of `headline`.

        Returns:
            The source tokens, the headline tokens, and the weights, with one row per headline token.
        """
        sentences = self._extract_source(article)
        source = encode_source(sentences, self.vocabulary)
        headline_tokens = split_tokens(headline)
        token_ids = encode_words(
            [token.lower() for token in headline_tokens], self.vocabulary, source.oov_words
        )
        previous_ids = pad_arrays([np.array([GO, *token_ids[:-2]])], None)
        output, _ = self.network.run_decoder(*self.network.run_encoder(SourceBatch([source])), previous_ids)
        source_tokens = [token for sentence in sentences for token in sentence]
        return source_tokens, headline_tokens, output.attention[0, :, :-1].numpy()

    def save(self, model_directory: Path, training_record: Mapping[str, object]) -> None:
        """Write the model to `model_directory` as float16, with `training_record` in its configuration.

        Raises:
            OSError: If `model_directory` cannot be written.
        """
        features = dict(zip(FEATURE_NAMES, self.feature_weights, strict=True))
        metadata = {"features": features, "training": training_record}
        save_network(
            model_directory, self.method, copy.deepcopy(self.network).half(), self.vocabulary, metadata
        )

    def _extract_source(self, article: Article) -> list[list[str]]:
        """Return the tokens of `article` that the network's task takes as input, one list per sentence."""
        config = self.network.config
        sentences = article.iter_sentences() if config.task == "highlights" else [article.best_sentence]
        return split_leading_tokens(sentences, config.longest_source)

    def _score_finished_hypothesis(self, total_score: float, step_count: int) -> float:
        """Return the mean score per step plus the weighted ABS+ length feature."""
        return total_score / step_count + self.feature_weights[-1] * np.log(step_count)

    @functools.cached_property
    def _vocabulary_lengths(self) -> list[int]:
        """The length of each vocabulary word, including one space."""
        return [len(word) + 1 for word in self.vocabulary.words]


def get_network_class(method: str) -> type[GeneratorNetwork[Any]]:
    """Return the class `Network` of the module in this package that is named after `method`."""
    return importlib.import_module(f"{__package__}.{method.replace('-', '_')}").Network


def load_model(method: str, model_directory: Path | None, *, use_features: bool = False) -> GeneratorModel:
    """Return the model that `GeneratorModel.save` wrote.

    Args:
        method: "abs", "nn-we" or "seq2seq".
        model_directory: The directory to read, or None for the pretrained model, which only "abs" has.
        use_features: Whether to use the stored weights of the ABS+ features instead of zeros.

    Raises:
        ModelError: If `model_directory` does not hold a valid model for `method`.
    """
    model_directory = model_directory or PRETRAINED_ROOT / method
    network, vocabulary, config = load_network(model_directory, method, get_network_class(method))
    try:
        feature_weights = [float(config["features"][name]) for name in FEATURE_NAMES]
    except (KeyError, TypeError, ValueError) as error:
        cause = f'"features" in {CONFIG_FILENAME} is missing or invalid'
        raise build_corrupt_model_error(model_directory, cause) from error
    return GeneratorModel(
        method, network.float(), vocabulary, feature_weights if use_features else _ZERO_FEATURE_WEIGHTS
    )


def load_model_with_features(method: str, model_directory: Path | None) -> GeneratorModel:
    """Return `load_model` of `method` and `model_directory` with the ABS+ features enabled.

    Raises:
        ModelError: If `model_directory` does not hold a valid model for `method`.
    """
    return load_model(method, model_directory, use_features=True)


def draw_attention(path: Path, source_tokens: list[str], headline_tokens: list[str], weights: Floats) -> None:
    """Plot `weights` to the file `path`, with `source_tokens` as columns and `headline_tokens` as rows.

    Raises:
        OSError: If `path` cannot be written.
    """
    from matplotlib.figure import Figure

    size_inches = 1.8 + 0.22 * len(source_tokens), 1.8 + 0.25 * len(headline_tokens)
    figure = Figure(size_inches, layout="constrained")
    axes = figure.subplots()
    axes.imshow(weights, cmap="Blues", vmin=0)
    axes.set_xticks(range(len(source_tokens)), source_tokens, rotation=90, parse_math=False)
    axes.set_yticks(range(len(headline_tokens)), headline_tokens, parse_math=False)
    save_figure(figure, path)


def run_beam_search(
    score_next_tokens: Callable[[list[Hypothesis], list[int]], Floats],
    token_lengths: Ints,
    max_length: int,
    end_id: int,
    *,
    beam_width: int,
    context_size: int | None = None,
    score_finished: Callable[[float, int], float] = lambda total_score, step_count: total_score,
) -> Hypothesis:
    """Search for the highest-scoring token sequence within a length limit.

    Args:
        score_next_tokens: Takes the hypotheses and the index of each one's parent in the previous call.
            Returns the score of each next token, shape (n_hypotheses, n_token_ids).
        token_lengths: The length of each token, at least 1, shape (n_token_ids,).
        max_length: The maximum sum of the tokens' lengths.
        end_id: The ID of the token that ends a sequence.
        beam_width: The maximum number of hypotheses in each step.
        context_size: If set, hypotheses whose last `context_size` tokens are equal are recombined: only the
            best of them is continued.
        score_finished: Ranks a finished hypothesis, from the sum of its scores and its number of steps.

    Returns:
        The token IDs of the best finished hypothesis without `end_id`, or () if there is none.
    """
    hypotheses: list[Hypothesis] = [()]
    total_scores: Floats = np.zeros(1)
    parent_indices = [0]
    lengths = np.zeros(1, np.intp)
    finished_hypotheses: list[tuple[float, Hypothesis]] = []
    while hypotheses:
        scores = score_next_tokens(hypotheses, parent_indices) + total_scores[:, None]
        finished_hypotheses += [
            (score_finished(score, len(hypothesis) + 1), hypothesis)
            for score, hypothesis in zip(scores[:, end_id].tolist(), hypotheses, strict=True)
            if hypothesis
        ]
        scores[:, end_id] = -np.inf
        scores[token_lengths > max_length - lengths[:, None]] = -np.inf

        # Recombination merges at most one candidate per hypothesis, so this many candidates fill the beam.
        flat_scores = scores.ravel()
        candidate_count = min(beam_width * (len(hypotheses) if context_size else 1), len(flat_scores))
        candidate_indices = np.sort(np.argpartition(-flat_scores, candidate_count - 1)[:candidate_count])
        beam: dict[Hypothesis, tuple[Hypothesis, int, int]] = {}
        for flat_index in candidate_indices[
            np.argsort(-flat_scores[candidate_indices], kind="stable")
        ].tolist():
            parent_index, token_id = divmod(flat_index, scores.shape[1])
            if flat_scores[flat_index] > -np.inf and len(beam) < beam_width:
                hypothesis = (*hypotheses[parent_index], token_id)
                context = hypothesis[-context_size:] if context_size else hypothesis
                beam.setdefault(context, (hypothesis, parent_index, flat_index))
        hypotheses = [hypothesis for hypothesis, _, _ in beam.values()]
        parent_indices = [parent_index for _, parent_index, _ in beam.values()]
        total_scores = flat_scores[[flat_index for _, _, flat_index in beam.values()]]
        lengths = lengths[parent_indices] + token_lengths[[hypothesis[-1] for hypothesis in hypotheses]]
    return max(finished_hypotheses, key=lambda entry: entry[0], default=(0, ()))[1]


def compute_feature_scores(
    source_ids: Ints, hypothesis: Sequence[int], feature_weights: Sequence[float], token_id_count: int
) -> Floats:
    """Return the weighted ABS+ features of each next token, shape (token_id_count,).

    Args:
        source_ids: The token IDs of the source.
        hypothesis: The token IDs generated so far.
        feature_weights: The weight of each of `FEATURE_NAMES`. The weight of "length" applies only to a
            finished hypothesis, and is not used here.
        token_id_count: The vocabulary size plus the number of the source's out-of-vocabulary words.
    """
    unigram_weight, bigram_weight, trigram_weight, reordering_weight, _ = feature_weights
    scores = np.zeros(token_id_count)
    scores[source_ids] += unigram_weight
    if not hypothesis:  # Both sequences begin with the same padding, so their first words form n-grams.
        scores[source_ids[0]] += bigram_weight + trigram_weight
    last_token_positions = (source_ids[:-1] == (hypothesis[-1] if hypothesis else -1)).nonzero()[0]
    if len(last_token_positions):
        scores[source_ids[last_token_positions + 1]] += bigram_weight
        scores[source_ids[: last_token_positions[-1]]] += reordering_weight
        if len(hypothesis) > 1:
            ends_bigram = (last_token_positions > 0) & (
                source_ids[last_token_positions - 1] == hypothesis[-2]
            )
            scores[source_ids[last_token_positions[ends_bigram] + 1]] += trigram_weight
    return scores


def _find_repeating_token_ids(hypothesis: Hypothesis) -> list[int]:
    """Return the token IDs that would repeat a bigram of `hypothesis` or one of its last two tokens."""
    return [
        *hypothesis[-2:],
        *(next_id for token_id, next_id in pairwise(hypothesis) if token_id == hypothesis[-1]),
    ]
