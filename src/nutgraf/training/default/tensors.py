"""Operations on the flat, unpadded tensors of the default and discourse networks."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from nutgraf.methods.default.features import RESERVED_ID_COUNT
from nutgraf.text.tokenizer import UNKNOWN_ID


def sum_by_group(values: Tensor, group_ids: Tensor, group_count: int) -> Tensor:
    """Return `group_count` rows, where row i is the sum of the rows of `values` with `group_ids` == i."""
    return values.new_zeros(group_count, *values.shape[1:]).index_add(0, group_ids, values)


def average_by_group(values: Tensor, group_ids: Tensor, group_sizes: Tensor) -> Tensor:
    """Return the mean of the rows of `values` in each group, like `sum_by_group`."""
    sums = sum_by_group(values, group_ids, len(group_sizes))
    return sums / group_sizes.view(-1, *[1] * (values.dim() - 1))


def compute_offsets(lengths: Tensor) -> Tensor:
    """Return the start of each of the consecutive segments with `lengths`."""
    return lengths.cumsum(0) - lengths


def concatenate_context(states: Tensor, document_indices: Tensor, sentence_counts: Tensor) -> Tensor:
    """Return the previous, current, next and document mean state of each sentence, as one row.

    Args:
        states: The sentence states, shape (n_sentences, state_dim).
        document_indices: The document of each sentence. A neighbor in another document has a zero state.
        sentence_counts: The sentence count of each document.
    """
    is_same_document = (document_indices[1:] == document_indices[:-1])[:, None]
    previous_states = pad(states[:-1] * is_same_document, (0, 0, 1, 0))
    next_states = pad(states[1:] * is_same_document, (0, 0, 0, 1))
    document_states = average_by_group(states, document_indices, sentence_counts)[document_indices]
    return torch.cat([previous_states, states, next_states, document_states], 1)


def drop_tokens(token_ids: Tensor, rate: float) -> Tensor:
    """Return `token_ids` with each unreserved id replaced by `UNKNOWN_ID` with the probability `rate`."""
    is_dropped = torch.rand(len(token_ids), device=token_ids.device) < rate
    return token_ids.masked_fill(is_dropped & (token_ids >= RESERVED_ID_COUNT), UNKNOWN_ID)
