"""The loops of sentence compression: the tagger's LSTM, its transition scores, and the decoder.

`Tagger` validates the shapes of the weights.
"""

import cython
import numpy as np

from nutgraf.utils.arrays import Floats

if not cython.compiled:
    from math import exp, log

    from nutgraf.kernels.types import Float32, Float32Matrix, Float32Vector, Index, IndexVector

_MAX_LOGIT = 12  # Beyond it, the log-sigmoid is linear to within 1e-5.
_TANH_LIMIT = 4.97  # Where the rational approximation of tanh reaches 1.


def run_lstm(gate_inputs: Float32Matrix, recurrent_weights: list[Floats]) -> Floats:
    """Run one bidirectional LSTM layer.

    The gates are in PyTorch's order: input, forget, cell, output. Since sigmoid(x) = (1 + tanh(x / 2)) / 2,
    the caller halves the weights of all but the cell gate, and one tanh serves all four.

    Args:
        gate_inputs: The projected inputs with the biases, shape (n, 2 * 4 * hidden_dim), forward first.
        recurrent_weights: For each direction, shape (hidden_dim, 4 * hidden_dim).

    Returns:
        The hidden states of both directions, shape (n, 2 * hidden_dim).
    """
    count: Index = gate_inputs.shape[0]
    dim: Index = gate_inputs.shape[1] // 8
    result = np.empty((count, 2 * dim), np.float32)
    outputs: Float32Matrix = result
    hidden_array, gate_array = np.empty(dim, np.float32), np.empty(4 * dim, np.float32)
    hidden: Float32Vector = hidden_array
    gates: Float32Vector = gate_array
    cell: Float32Vector = np.empty(dim, np.float32)
    multiply = hidden_array.dot
    one: Float32 = 1
    half: Float32 = 0.5
    direction: Index
    for direction in range(2):
        weight = recurrent_weights[direction]
        hidden[:] = 0
        cell[:] = 0
        for step in range(count):
            row: Index = count - 1 - step if direction else step
            multiply(weight, gate_array)  # BLAS has wider vector instructions than a portable build.
            for unit in range(4 * dim):
                gates[unit] += gate_inputs[row, 4 * dim * direction + unit]
            _apply_tanh(gates)
            for unit in range(dim):
                cell[unit] = half * (
                    (one + gates[dim + unit]) * cell[unit] + (one + gates[unit]) * gates[2 * dim + unit]
                )
                hidden[unit] = cell[unit]
            _apply_tanh(hidden)
            for unit in range(dim):
                hidden[unit] *= half * (one + gates[3 * dim + unit])
                outputs[row, dim * direction + unit] = hidden[unit]
    return result


def score_transitions(outputs: Float32Matrix, gap_weight: Float32Vector) -> Floats:
    """Score keeping each position directly after each earlier one.

    A gap's score is `gap_weight @ relu(left[i] + sum(inside[i + 1 : j]) + right[j])`.

    Args:
        outputs: Shape (3 * gap_dim + 2 or more, n), a column for each position. The rows are the `left`,
            `inside` and `right` vectors, the score of keeping the next position too, and the score of
            keeping this one.
        gap_weight: Shape (gap_dim,).

    Returns:
        Shape (n, n). Entry [i, j] is defined for i < j, and includes the score of keeping j.
    """
    count: Index = outputs.shape[1]
    dim: Index = len(gap_weight)
    result = np.zeros((count, count), np.float32)
    scores: Float32Matrix = result
    starts: Float32Vector = np.empty(count, np.float32)
    ends: Float32Vector = np.empty(count, np.float32)
    zero: Float32 = 0
    for unit in range(dim):
        inside_sum: Float32 = 0
        for position in range(count):
            ends[position] = outputs[2 * dim + unit, position] + inside_sum
            inside_sum += outputs[dim + unit, position]
            starts[position] = outputs[unit, position] - inside_sum
        weight: Float32 = gap_weight[unit]
        for source in range(count):
            start: Float32 = starts[source]
            for target in range(source + 2, count):
                activation: Float32 = max(start + ends[target], zero)
                scores[source, target] += weight * activation
    for source in range(count - 1):
        scores[source, source + 1] = outputs[3 * dim, source]
        for target in range(source + 1, count):
            scores[source, target] += outputs[3 * dim + 1, target]
    return result


def combine_scores(
    scores: Float32Matrix, logits: Float32Matrix, logit_weight: Float32, bonuses: Float32Vector
) -> None:
    """Add the weighted log-probability of each transition and the bonus of its target to `scores`, in place.

    Args:
        scores: Shape (n, n). Entry [i, j] is updated for i < j.
        logits: The transitions' logits, shape (n, n). They are replaced by their log-sigmoids.
        logit_weight: The weight of the log-sigmoids.
        bonuses: Shape (n,).
    """
    count: Index = len(bonuses)
    for source in range(count):
        for target in range(source + 1, count):
            logit: Float32 = logits[source, target]
            if -_MAX_LOGIT < logit < _MAX_LOGIT:
                logit = -log(1 + exp(-logit))
            elif logit > 0:
                logit = 0
            logits[source, target] = logit
            scores[source, target] += logit_weight * logit + bonuses[target]


def find_best_path(scores: Float32Matrix, lengths: IndexVector, max_length: Index) -> tuple[list[int], float]:
    """Find the highest-scoring path from the first position to the last, by dynamic programming.

    Args:
        scores: Shape (n, n). Entry [i, j], for i < j, scores the step from i to j. It may be -inf.
        lengths: The length of each position, at least 0, shape (n,). That of the first is ignored.
        max_length: The maximum total length of a path, at least 0.

    Returns:
        The positions between the first and the last, and the path's score. It is -inf if there is no path.
    """
    count: Index = len(lengths)
    # Entry [position, limit] is the best score of a path to `position` whose length is at most `limit`.
    best: Float32Matrix = np.full((count, max_length + 1), -np.inf, np.float32)
    best[0, :] = 0
    for target in range(1, count):
        length: Index = lengths[target]
        for source in range(target):
            score: Float32 = scores[source, target]
            for limit in range(length, max_length + 1):
                best[target, limit] = max(best[target, limit], best[source, limit - length] + score)

    total_score: float = best[count - 1, max_length]
    path: list[int] = []
    position: Index = count - 1 if total_score > -np.inf else 0
    while position:
        max_length -= lengths[position]
        previous: Index = 0
        for source in range(1, position):
            if (
                best[source, max_length] + scores[source, position]
                > best[previous, max_length] + scores[previous, position]
            ):
                previous = source
        path.append(previous)
        position = previous
    path.reverse()
    return path[1:], total_score


@cython.cfunc
@cython.inline
def _apply_tanh(values: Float32Vector) -> None:
    """Apply a Padé approximation of tanh in place. Its error is about 1e-4, and it vectorizes."""
    limit: Float32 = _TANH_LIMIT
    for index in range(len(values)):
        values[index] = max(min(values[index], limit), -limit)
    a0: Float32 = 135135
    a1: Float32 = 17325
    a2: Float32 = 378
    b1: Float32 = 62370
    b2: Float32 = 3150
    b3: Float32 = 28
    for index in range(len(values)):
        x: Float32 = values[index]
        square: Float32 = x * x
        numerator: Float32 = x * (a0 + square * (a1 + square * (a2 + square)))
        values[index] = numerator / (a0 + square * (b1 + square * (b2 + square * b3)))
