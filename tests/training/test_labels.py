"""The AUC and the comparison with a constant predictor."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu
from torch.nn.functional import binary_cross_entropy_with_logits

from nutgraf.training.labels import LabelMetrics

LOGITS = st.lists(st.integers(-3, 3), min_size=1, max_size=8)  # Few values, so that there are ties.


@settings(max_examples=30)
@given(LOGITS, LOGITS, st.sampled_from([1, 9]))
def test_label_metrics_match_scipy_and_pytorch(positive_logits, negative_logits, positive_weight):
    labels = [np.ones(len(positive_logits), bool), np.zeros(len(negative_logits), bool)]
    metrics = LabelMetrics.compute([positive_logits, negative_logits], labels, positive_weight)

    def compute_losses(logits):
        logits, targets = torch.broadcast_tensors(logits, torch.tensor(np.concatenate(labels)).float())
        weight = torch.tensor(positive_weight)
        return binary_cross_entropy_with_logits(logits, targets, pos_weight=weight, reduction="none").mean(-1)

    pair_count = len(positive_logits) * len(negative_logits)
    assert metrics.auc == pytest.approx(mannwhitneyu(positive_logits, negative_logits).statistic / pair_count)
    assert metrics.loss == pytest.approx(
        compute_losses(torch.tensor(positive_logits + negative_logits).float())
    )
    constant_losses = compute_losses(torch.linspace(-5, 5, 1001)[:, None])
    assert metrics.constant_loss == pytest.approx(constant_losses.min().item(), abs=1e-4)


def test_label_metrics_are_undefined_for_one_class():
    metrics = LabelMetrics.compute([np.array([0.3, 0.1])], [np.array([True, True])])
    assert (metrics.auc, metrics.format_values(), metrics.build_warning()) == (None, "", None)
