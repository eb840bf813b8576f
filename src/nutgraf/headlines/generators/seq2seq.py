"""An attentional encoder-decoder, after Nallapati et al. 2016.

The paper is "Abstractive Text Summarization using Sequence-to-sequence RNNs and Beyond".

Departures: the cells are LSTMs, and attention is a dot product. Suffixes and letter case replace the
part-of-speech and entity tags, and a word's frequency rank replaces its idf. The switch may copy any word,
not only an out-of-vocabulary one, and the loss sums the probabilities of copying and generating it. Input and
output share a pretrained embedding table.
"""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from nutgraf.headlines.generators.network import (
    FEATURE_BIN_COUNT,
    FEATURE_COUNT,
    DecoderOutput,
    DecoderState,
    GeneratorConfig,
    GeneratorNetwork,
    Memory,
    SourceBatch,
    add_sentence_attention,
    compute_attention_weights,
    pool_sentences,
    run_decoder_lstm,
    run_encoder_lstm,
)

_FEATURE_EMBEDDING_DIM = 8


@dataclass(frozen=True)
class Seq2SeqConfig(GeneratorConfig):
    """The hyperparameters of the encoder-decoder.

    Attributes:
        hierarchy: With "encoder", a second LSTM encodes the sentences. With "attention", the attention on a
            sentence also scales the attention on its words.
        features: Whether the encoder's input includes the token features.
        pointer: Whether the decoder has a switch between generating and copying.
    """

    hierarchy: Literal["none", "encoder", "attention"] = "none"
    features: bool = True
    pointer: bool = True


class Network(GeneratorNetwork[Seq2SeqConfig]):
    """A bidirectional LSTM encoder and an LSTM decoder. `GeneratorNetwork` describes the arguments.

    Attributes:
        places: The sentence position embeddings.
        bridge: Maps the mean sentence state to the decoder's initial state.
        switch: Computes the logit of copying.
    """

    config_class = Seq2SeqConfig

    def __init__(self, config: Seq2SeqConfig, embeddings: Tensor) -> None:
        super().__init__(config, embeddings)
        embedding_dim, decoder_dim = embeddings.shape[1], config.width
        direction_dim = (decoder_dim + 1) // 2
        encoder_dim = 2 * direction_dim
        input_dim = embedding_dim
        if config.features:
            self.features = nn.Embedding(FEATURE_COUNT * FEATURE_BIN_COUNT, _FEATURE_EMBEDDING_DIM)
            input_dim += FEATURE_COUNT * _FEATURE_EMBEDDING_DIM
        self.encoder = nn.LSTM(input_dim, direction_dim, batch_first=True, bidirectional=True)
        if config.hierarchy != "none":
            self.sentence_encoder = nn.LSTM(encoder_dim, direction_dim, batch_first=True, bidirectional=True)
        if config.hierarchy == "attention":
            self.places = nn.Embedding(config.longest_source, encoder_dim)
            nn.init.zeros_(self.places.weight)
            self.sentence_query = nn.Linear(decoder_dim, encoder_dim)
        self.bridge = nn.Linear(encoder_dim, decoder_dim)
        self.decoder = nn.LSTM(embedding_dim, decoder_dim, batch_first=True)
        self.query = nn.Linear(decoder_dim + embedding_dim, encoder_dim)
        self.output = nn.Linear(decoder_dim + encoder_dim, embedding_dim)
        if config.pointer:
            self.switch = nn.Linear(decoder_dim + encoder_dim, 1)

    def run_encoder(self, batch: SourceBatch) -> tuple[Memory, DecoderState]:
        """Return the token and sentence states of `batch`, and the decoder's initial state."""
        inputs = self.embed_tokens(batch.token_ids)
        if self.config.features:
            feature_ids = batch.features + FEATURE_BIN_COUNT * torch.arange(
                FEATURE_COUNT, device=inputs.device
            )
            inputs = torch.cat([inputs, self.features(feature_ids).flatten(2)], 2)
        token_states = run_encoder_lstm(self.encoder, inputs, batch.token_mask)
        sentence_states, sentence_mask = pool_sentences(token_states, batch, "mean")
        if self.config.hierarchy != "none":
            sentence_states = run_encoder_lstm(self.sentence_encoder, sentence_states, sentence_mask)
        hidden = self.bridge(sentence_states.sum(1) / sentence_mask.sum(1, keepdim=True)).tanh()
        if self.config.hierarchy == "attention":
            sentence_states = sentence_states + self.places.weight[: sentence_states.shape[1]]
        token_states = self.dropout(token_states)
        memory = token_states, sentence_states, batch.sentence_indices, batch.token_mask, sentence_mask
        return memory, (hidden, torch.zeros_like(hidden))

    def run_decoder(
        self, memory: Memory, state: DecoderState, previous_ids: Tensor
    ) -> tuple[DecoderOutput, DecoderState]:
        """Predict the token after each of `previous_ids` from `memory`, and advance the LSTM's `state`."""
        token_states, sentence_states, sentence_indices, token_mask, sentence_mask = memory
        embedded = self.embed_tokens(previous_ids)
        hidden, state = run_decoder_lstm(self.decoder, embedded, state)
        token_scores = self.query(torch.cat([hidden, embedded], 2)) @ token_states.mT
        if self.config.hierarchy == "attention":
            sentence_scores = self.sentence_query(hidden) @ sentence_states.mT
            sentence_attention = compute_attention_weights(sentence_scores, sentence_mask)
            token_scores = add_sentence_attention(token_scores, sentence_attention, sentence_indices)
        attention = compute_attention_weights(token_scores, token_mask)
        hidden_with_context = self.dropout(torch.cat([hidden, attention @ token_states], 2))
        copy_probability = None
        if self.config.pointer:
            copy_probability = self.switch(hidden_with_context)[..., 0].float().sigmoid()
        return DecoderOutput(attention, self.output(hidden_with_context), copy_probability), state
