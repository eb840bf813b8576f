"""NN-WE: Cheng and Lapata 2016, "Neural Summarization by Extracting Sentences and Words".

The encoder is that of NN-SE. At each step the decoder attends to the sentences and then to the words, and the
word attention is the output distribution.

Departures: a word's representation includes its neighbors, through the encoder's convolution, and its
position. The attention on a sentence also scales the attention on its words. The convolution has one
kernel width instead of several. There is no reranker, and the loss is exact instead of sampled.
"""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from nutgraf.headlines.generators.network import (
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


@dataclass(frozen=True)
class NnWeConfig(GeneratorConfig):
    """The hyperparameters of NN-WE.

    Attributes:
        kernel: The size of the convolution in tokens. An even size is increased by 1 to have a center.
    """

    task: Literal["headline", "highlights"] = "highlights"
    longest_source: int = 200
    kernel: int = 5


class Network(GeneratorNetwork[NnWeConfig]):
    """A word extractor with hierarchical attention. `GeneratorNetwork` describes the arguments.

    Attributes:
        places: The token position embeddings.
        kernel: The convolution over tokens.
        reader: The LSTM over sentences.
    """

    config_class = NnWeConfig

    def __init__(self, config: NnWeConfig, embeddings: Tensor) -> None:
        super().__init__(config, embeddings)
        embedding_dim, hidden_dim = embeddings.shape[1], config.width
        self.places = nn.Embedding(config.longest_source + 1, hidden_dim)
        nn.init.zeros_(self.places.weight)
        self.kernel = nn.Conv1d(embedding_dim, hidden_dim, config.kernel | 1, padding="same")
        self.reader = nn.LSTM(hidden_dim, hidden_dim, batch_first=True)
        self.decoder = nn.LSTM(embedding_dim, hidden_dim, batch_first=True)
        self.sentence_query = nn.Linear(hidden_dim, hidden_dim)
        self.word_query = nn.Linear(2 * hidden_dim + embedding_dim, hidden_dim)

    def run_encoder(self, batch: SourceBatch) -> tuple[Memory, DecoderState]:
        """Return the token and sentence states of `batch`, and the decoder's initial state."""
        embedded = self.embed_tokens(batch.token_ids) * batch.token_mask[..., None]
        token_states = self.kernel(embedded.mT).mT.tanh()
        sentence_states, sentence_mask = pool_sentences(token_states, batch, "amax")
        sentence_states = run_encoder_lstm(self.reader, self.dropout(sentence_states), sentence_mask)
        document_state = sentence_states[torch.arange(len(sentence_states)), sentence_mask.sum(1) - 1]
        token_states = token_states + self.places.weight[: token_states.shape[1]]
        memory = token_states, sentence_states, batch.sentence_indices, batch.token_mask, sentence_mask
        return memory, (document_state, torch.zeros_like(document_state))

    def run_decoder(
        self, memory: Memory, state: DecoderState, previous_ids: Tensor
    ) -> tuple[DecoderOutput, DecoderState]:
        """Return the attention on `memory` after each of `previous_ids`, and the LSTM's next `state`."""
        token_states, sentence_states, sentence_indices, token_mask, sentence_mask = memory
        embedded = self.embed_tokens(previous_ids)
        hidden, state = run_decoder_lstm(self.decoder, embedded, state)
        sentence_scores = self.sentence_query(hidden) @ sentence_states.mT
        sentence_attention = compute_attention_weights(sentence_scores, sentence_mask)
        query = self.word_query(
            torch.cat([self.dropout(hidden), sentence_attention @ sentence_states, embedded], 2)
        )
        token_scores = add_sentence_attention(query @ token_states.mT, sentence_attention, sentence_indices)
        attention = compute_attention_weights(token_scores, token_mask)
        return DecoderOutput(attention, output_embedding=None, copy_probability=None), state
