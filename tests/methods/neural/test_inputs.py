"""Recurrent layers over flat batches."""

import numpy as np
import pytest
import torch

from nutgraf.methods.neural.inputs import Segments


def test_apply_rnn_stays_in_float32_under_autocast():
    torch.manual_seed(0)
    rnn, segments, items = torch.nn.GRU(3, 4), Segments(np.array([2, 3])), torch.randn(5, 3).bfloat16()
    expected, _ = segments.apply_rnn(rnn, items.float())
    with torch.autocast("cpu", torch.bfloat16):
        result, _ = segments.apply_rnn(rnn, items)
    torch.testing.assert_close(result, expected)


@pytest.mark.parametrize("rnn_class", [torch.nn.LSTM, torch.nn.GRU])
@pytest.mark.parametrize("is_bidirectional", [True, False])
@pytest.mark.parametrize("is_cpu", [True, False], ids=["CPU code path", "GPU code path"])
def test_apply_rnn_matches_separate_calls_of_module(rnn_class, is_bidirectional, is_cpu, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "is_cpu", is_cpu)
    torch.manual_seed(0)
    rnn, lengths = rnn_class(3, 4, 2, bidirectional=is_bidirectional), [5, 1, 20, 7, 5]
    items = torch.randn(sum(lengths), 3)
    result = Segments(np.array(lengths)).apply_rnn(rnn, items)
    outputs, states = zip(*map(rnn, items.split(lengths)), strict=True)
    hidden_states = [state[0] if isinstance(state, tuple) else state for state in states]
    expected = torch.cat(outputs), torch.stack(hidden_states, 1)

    def compute_gradients(tensors):
        return torch.autograd.grad(sum(tensor.square().sum() for tensor in tensors), list(rnn.parameters()))

    torch.testing.assert_close(result, expected)
    torch.testing.assert_close(compute_gradients(result), compute_gradients(expected), atol=1e-4, rtol=1e-4)
