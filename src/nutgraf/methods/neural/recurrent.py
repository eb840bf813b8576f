"""Runs the weights of an `nn.LSTM` or `nn.GRU` over a packed sequence, faster on a CPU than the module does.

The module's backward pass fills a buffer as large as the whole input at each time step, and it runs the two
directions one after the other. Here each step touches only its own rows, in both directions at once.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout


def run_packed_rnn(
    rnn: nn.RNNBase, inputs: Tensor, batch_sizes: list[int], reversed_indices: Tensor, last_indices: Tensor
) -> tuple[Tensor, Tensor]:
    """Return what `rnn` returns for a `PackedSequence`: the outputs, and the final hidden states.

    Args:
        rnn: An LSTM or a GRU, with biases and without projections.
        inputs: The items in packed order, shape (n_items, input_dim).
        batch_sizes: The number of items at each time step.
        reversed_indices: The permutation of the items that reverses each sequence, shape (n_items,).
        last_indices: The index of each sequence's last item, shape (n_sequences,).

    Returns:
        Tensors of shapes (n_items, n_directions * hidden_dim) and (n_layers * n_directions, n_sequences,
        hidden_dim).
    """
    suffixes = ("", "_reverse") if rnn.bidirectional else ("",)
    final_states = []
    for layer in range(rnn.num_layers):
        input_weights, hidden_weights, input_biases, hidden_biases = (
            torch.stack([getattr(rnn, f"{name}_l{layer}{suffix}") for suffix in suffixes])
            for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        inputs = dropout(inputs, rnn.dropout, rnn.training and layer > 0)
        directed_inputs = [
            inputs.index_select(0, reversed_indices) if suffix else inputs for suffix in suffixes
        ]
        input_gates = torch.baddbmm(input_biases[:, None], torch.stack(directed_inputs), input_weights.mT)
        run_steps = _run_lstm_steps if isinstance(rnn, nn.LSTM) else _run_gru_steps
        states = run_steps(input_gates.split(batch_sizes, 1), hidden_weights.mT, hidden_biases[:, None])
        final_states.append(states.index_select(1, last_indices))
        forward_states, *backward_states = states.unbind()
        inputs = torch.cat(
            [forward_states, *(tensor.index_select(0, reversed_indices) for tensor in backward_states)], 1
        )
    return inputs, torch.cat(final_states)


def _run_lstm_steps(step_gates: tuple[Tensor, ...], weights: Tensor, biases: Tensor) -> Tensor:
    """Return an LSTM's states, shape (n_directions, n_items, hidden_dim), from each step's input term."""
    hidden = cell = weights.new_zeros(*step_gates[0].shape[:2], weights.shape[1])
    states = []
    for input_gates in step_gates:
        batch_size = input_gates.shape[1]
        gates = torch.baddbmm(input_gates + biases, hidden[:, :batch_size], weights)
        input_gate, forget_gate, candidate, output_gate = gates.chunk(4, 2)
        cell = torch.addcmul(
            forget_gate.sigmoid() * cell[:, :batch_size], input_gate.sigmoid(), candidate.tanh()
        )
        hidden = output_gate.sigmoid() * cell.tanh()
        states.append(hidden)
    return torch.cat(states, 1)


def _run_gru_steps(step_gates: tuple[Tensor, ...], weights: Tensor, biases: Tensor) -> Tensor:
    """Return a GRU's states, shape (n_directions, n_items, hidden_dim), from each step's input term."""
    hidden_dim = weights.shape[1]
    hidden = weights.new_zeros(*step_gates[0].shape[:2], hidden_dim)
    states = []
    for step_input in step_gates:
        hidden = hidden[:, : step_input.shape[1]]
        input_gates, input_candidate = step_input.split(2 * hidden_dim, 2)
        hidden_gates, hidden_candidate = torch.baddbmm(biases, hidden, weights).split(2 * hidden_dim, 2)
        reset_gate, update_gate = (input_gates + hidden_gates).sigmoid().chunk(2, 2)
        hidden = torch.addcmul(input_candidate, reset_gate, hidden_candidate).tanh().lerp(hidden, update_gate)
        states.append(hidden)
    return torch.cat(states, 1)
