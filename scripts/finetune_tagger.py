"""Fine-tunes a compression tagger on the model-labelled headlines, and adds its head for grammar and cues.

Usage: python scripts/finetune_tagger.py CORPORA MODEL OUTPUT [FRACTION]

MODEL was trained by `nutgraf train compress` on the compression corpus. FRACTION, 1 by default, scales the
number of training steps.
"""

import random
import sys
from itertools import batched, islice
from pathlib import Path
from statistics import fmean

import torch
from headline_labels import generate_hard_sentences, read_corpus_labels, read_hard_sentences
from make_headline_data import read_corpus
from rich.progress import Progress
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid, pad
from torch.nn.utils.rnn import pad_sequence

from nutgraf.headlines.compress import cues
from nutgraf.headlines.compress.tagger import CHECK_HEAD, METHOD_NAME, PADDING_ID, Lexicon, Style, Tagger
from nutgraf.headlines.compress.tokens import measure_tokens, normalize_token
from nutgraf.headlines.pipeline import DEFAULT_HEADLINE_CHARS
from nutgraf.storage.model_directory import read_model, unpack_strings
from nutgraf.training.checkpoint import TrainingState
from nutgraf.training.headlines.labels import LabeledSentence, label_sentence
from nutgraf.training.headlines.tagger import (
    TaggerConfig,
    TaggerNetwork,
    compute_limited_log_partition,
    encode_sentences,
    sum_path_scores,
)
from nutgraf.training.loop import TrainingLoop, TrainingTask
from nutgraf.training.settings import Hardware, Settings

CONFIG = TaggerConfig(dropout=0.2, word_dropout=0.08)
SETTINGS = Settings(learning_rate=0.004, weight_decay=0.05, batch_size=3)  # An example is a group.
GROUP_SIZE = 32
LABEL_EPOCHS = 5
REPLAYED_ROW_COUNT = 16_000  # Corpus rows, which maintain the sentence style and the title words.
GENERATED_SENTENCE_COUNT = 8_000
HELD_OUT_LABEL_COUNT = 500
HELD_OUT_HARD_COUNT = 150
CORPUS_LOSS_WEIGHT = 0.5
CUE_LOSS_WEIGHT = 2.0
GRAMMAR_LOSS_WEIGHT = 1.0
PROBABILITY_FLOOR = 1e-4
RESTORED_WORDS = frozenset("a an the has have had is are was were been".split())
MAX_TRANSITION_SCORE = 30  # Keeps the partition function finite.


class HeadlineGroup:
    """The padded tensors of `sentences`, which are `LabeledHeadline`s, with the feature IDs of `lexicon`."""

    def __init__(self, sentences, lexicon):
        def pad_rows(rows):
            """Return `rows` as one tensor, padded with zeros."""
            return pad_sequence(list(map(torch.as_tensor, rows)), batch_first=True)

        self.feature_ids = pad_rows(lexicon.encode_features(sentence.tokens) for sentence in sentences)
        self.mask = self.feature_ids[..., 0] != PADDING_ID
        self.lengths = pad_rows([0, *measure_tokens(sentence.tokens), 0] for sentence in sentences)
        self.next_positions = pad_rows(encode_path(sentence.path, sentence.tokens) for sentence in sentences)
        path_lengths = (self.lengths * (self.next_positions > 0)).sum(1)
        self.max_lengths = path_lengths.clamp(min=DEFAULT_HEADLINE_CHARS + 1)  # With the first token's space.
        cue_labels = pad(pad_rows(map(label_cues, sentences)), (0, 0, 1, 1))
        self.cue_labels, self.cue_weights = cue_labels.unbind(2)
        judgements = [
            (row, encode_path(path, sentence.tokens), is_grammatical)
            for row, sentence in enumerate(sentences)
            for path, is_grammatical in [(sentence.path, True), *sentence.judged_paths]
        ]
        self.judged_rows, self.judged_paths, self.is_grammatical = (
            convert(column)
            for convert, column in zip(
                (torch.tensor, pad_rows, torch.tensor), zip(*judgements, strict=True), strict=True
            )
        )
        self.has_judgements = any(sentence.judged_paths for sentence in sentences)

    def compute_losses(self, network):
        """Return the losses per sentence of the headlines, the cues and the grammar judgements."""
        last_head = CHECK_HEAD if self.has_judgements else Style.HEADLINE
        scores, token_logits = network(self.feature_ids, slice(Style.HEADLINE, last_head + 1))
        headline_scores = scores[:, 0].clamp(max=MAX_TRANSITION_SCORE)
        log_partitions = compute_limited_log_partition(
            headline_scores, self.lengths, self.max_lengths, self.mask
        )
        path_losses = log_partitions - sum_path_scores(headline_scores, self.next_positions)
        path_loss = (path_losses * (self.next_positions[:, 0] > 0)).sum()
        cue_loss = binary_cross_entropy_with_logits(
            token_logits[:, CHECK_HEAD], self.cue_labels, self.cue_weights, reduction="sum"
        )
        grammar_loss = self.compute_grammar_loss(scores[:, 1]) if self.has_judgements else torch.zeros(())
        return torch.stack([path_loss, cue_loss, grammar_loss]) / len(scores)

    def compute_grammar_loss(self, logits):
        """Return the loss of the judgements under `logits`. A line is grammatical if each transition is."""
        path_logits = logits[self.judged_rows[:, None], torch.arange(logits.shape[1]), self.judged_paths]
        log_probabilities = (logsigmoid(path_logits) * (self.judged_paths > 0)).sum(1)
        log_complements = (PROBABILITY_FLOOR - log_probabilities.expm1()).log()
        return -log_probabilities.where(self.is_grammatical, log_complements).sum()


def encode_path(path, tokens):
    """Return the next kept position after each position of `tokens` that `path` keeps, and 0 elsewhere."""
    next_positions = [0] * (len(tokens) + 2)
    positions = [index + 1 for index in path]
    for source, target in zip([0, *positions], [*positions, len(tokens) + 1], strict=True):
        next_positions[source] = target if path else 0
    return next_positions


def label_cues(sentence):
    """Return the cue label and its weight for each token of `sentence`.

    Without cue labels, a token is a negative example unless it is kept and is a known cue word.
    """
    if sentence.cue_indices is not None:
        return [(float(index in sentence.cue_indices), 1.0) for index in range(len(sentence.tokens))]
    is_known = [cues.is_retraction(normalize_token(token)) for token in sentence.tokens]
    return [
        (0.0, float(bool(sentence.path)) if index not in sentence.path else 0.0 if is_cue else 0.3)
        for index, is_cue in enumerate(is_known)
    ]


def convert_to_sentence_style(sentence):
    """Return a `LabeledSentence` whose compression is the headline of `sentence` with its function words."""
    indices = set(sentence.path)
    for index in reversed(range(len(sentence.tokens))):
        if index + 1 in indices and sentence.tokens[index].lower() in RESTORED_WORDS:
            indices.add(index)
    paths = (sorted(indices), sentence.path)
    return LabeledSentence(sentence.tokens, paths, paths)


def group_by_length(items, get_length, generator):
    """Return `items` in random groups of `GROUP_SIZE` with a similar `get_length(item)`."""
    sorted_items = sorted(items, key=lambda item: get_length(item) + generator.random())
    return list(batched(sorted_items, GROUP_SIZE, strict=False))


def build_headline_groups(sentences, lexicon, generator):
    """Return `sentences` as `HeadlineGroup`s for `lexicon`, in an order that depends on `generator`."""
    judged_sentences = [sentence for sentence in sentences if sentence.judged_paths]
    other_sentences = [sentence for sentence in sentences if not sentence.judged_paths]
    return [
        HeadlineGroup(group, lexicon)
        for part in (judged_sentences, other_sentences)
        for group in group_by_length(part, lambda sentence: len(sentence.tokens), generator)
    ]


def build_network(weights, lexicon):
    """Return a network with the `weights` of the styles. The check head starts from the headline's."""
    network = TaggerNetwork(CONFIG, lexicon, CHECK_HEAD + 1)
    state = {name: torch.tensor(weights[name]).float() for name in network.state_dict()}
    for name in ("output.weight", "output.bias", "gap_weights"):
        heads = state[name].chunk(len(Style))
        state[name] = torch.cat([*heads, heads[Style.HEADLINE] / 2])
    state["output.weight"][-2:] = 0
    state["output.bias"][-2:] = torch.tensor(
        [5, -4]
    )  # Most transitions are grammatical, few tokens are cues.
    network.load_state_dict(state)
    return network


def finetune_network(network, lexicon, corpus_sentences, labels, hard_sentences, output_directory, fraction):
    """Train `network` in place.

    Args:
        network: The result of `build_network`.
        lexicon: Its vocabulary.
        corpus_sentences: The `LabeledSentence`s of the compression corpus to replay.
        labels: The result of `read_corpus_labels`. The first ones are held out.
        hard_sentences: The result of `read_hard_sentences`. The first ones are held out.
        output_directory: The directory for the checkpoint and the log.
        fraction: The fraction of the steps to run.
    """
    generator = random.Random(SETTINGS.seed)
    held_out_sentences = labels[:HELD_OUT_LABEL_COUNT] + hard_sentences[:HELD_OUT_HARD_COUNT]
    labels, hard_sentences = labels[HELD_OUT_LABEL_COUNT:], hard_sentences[HELD_OUT_HARD_COUNT:]
    generated_sentences = generate_hard_sentences(corpus_sentences, GENERATED_SENTENCE_COUNT, generator)
    converted_sentences = (
        [label for label in labels if label.path]
        + hard_sentences
        + generated_sentences[: GENERATED_SENTENCE_COUNT // 4]
    )
    corpus_sentences = [*corpus_sentences, *map(convert_to_sentence_style, converted_sentences)]
    corpus = encode_sentences(corpus_sentences, lexicon)
    groups = group_by_length(
        range(len(corpus_sentences)), lambda index: len(corpus_sentences[index].tokens), generator
    )
    groups += build_headline_groups(labels + hard_sentences, lexicon, generator) * LABEL_EPOCHS
    groups += build_headline_groups(generated_sentences, lexicon, generator)
    groups = generator.sample(groups, round(fraction * len(groups)))
    held_out_groups = build_headline_groups(held_out_sentences, lexicon, generator)
    loss_weights = torch.tensor([1, CUE_LOSS_WEIGHT, GRAMMAR_LOSS_WEIGHT])

    def compute_group_loss(group):
        """Return the loss per sentence of `group`, a `HeadlineGroup` or indices into `corpus`."""
        if isinstance(group, HeadlineGroup):
            return group.compute_losses(network) @ loss_weights
        batch = corpus.select_rows(group, torch.device("cpu"))
        return CORPUS_LOSS_WEIGHT * network.compute_loss(batch, slice(Style.SENTENCE + 1))

    def compute_batch_loss(indices, completed_fraction):
        """Return the mean loss of the groups at `indices`."""
        return torch.stack([compute_group_loss(groups[index]) for index in indices]).mean()

    def run_validation():
        """Return the held-out loss of the headlines, and the other losses as text."""
        losses = zip(*(group.compute_losses(network).tolist() for group in held_out_groups), strict=True)
        headline_loss, cue_loss, grammar_loss = map(fmean, losses)
        return headline_loss, f"cues {cue_loss:.3f}; grammar {grammar_loss:.3f}"

    output_directory.mkdir(parents=True, exist_ok=True)
    task = TrainingTask(network, len(groups), compute_batch_loss, run_validation)
    hardware = Hardware(torch.device("cpu"), uses_bf16=False)
    with Progress() as progress:
        TrainingLoop(task, TrainingState("", None), SETTINGS, hardware, progress).train_network(
            output_directory
        )


def main():
    """Fine-tune the tagger in MODEL, and write it to OUTPUT."""
    corpora_directory, model_directory, output_directory = map(Path, sys.argv[1:4])
    fraction = float(sys.argv[4]) if sys.argv[4:] else 1
    torch.manual_seed(SETTINGS.seed)
    config, weights = read_model(model_directory, METHOD_NAME)
    lexicon = Lexicon(unpack_strings(weights["words"]))
    network = build_network(weights, lexicon)
    rows = islice(read_corpus(corpora_directory), REPLAYED_ROW_COUNT)
    corpus_sentences = [sentence for row in rows if (sentence := label_sentence(*row))]
    labels, hard_sentences = read_corpus_labels(corpora_directory), read_hard_sentences()
    finetune_network(network, lexicon, corpus_sentences, labels, hard_sentences, output_directory, fraction)
    arrays = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    Tagger(lexicon, arrays).save(
        output_directory, {**config["training"], "finetuning_labels": len(labels) + len(hard_sentences)}
    )


if __name__ == "__main__":
    main()
