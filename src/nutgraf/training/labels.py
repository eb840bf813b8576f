"""Compares a sentence classifier's scores with the labels of the validation rows, and with a constant."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nutgraf.utils.arrays import Bools, Floats


@dataclass(frozen=True)
class LabelMetrics:
    """How well logits predict sentence labels.

    Attributes:
        auc: The probability that a positive sentence outscores a negative one, over all documents. A tie
            counts half, so a constant has 0.5. None if all labels are equal.
        loss: The mean cross-entropy, or None if the logits were not fitted to it.
        constant_loss: The lowest `loss` that a constant logit has on the same labels.
    """

    auc: float | None
    loss: float | None = None
    constant_loss: float | None = None

    @classmethod
    def compute(
        cls, logits: Sequence[Floats], labels: Sequence[Bools], positive_weight: float | None = 1
    ) -> LabelMetrics:
        """Return the metrics of `logits` against `labels`, which each have one array per document.

        `positive_weight` is the weight of a positive sentence in the loss, or None to compute only the AUC.
        """
        all_logits, all_labels = np.concatenate(logits).astype(float), np.concatenate(labels)
        if all_labels.all() or not all_labels.any():
            return cls(None)
        auc = _compute_auc(all_logits[all_labels], all_logits[~all_labels])
        if positive_weight is None:
            return cls(auc)

        def compute_loss(logit: Floats | float) -> float:
            losses = np.where(all_labels, positive_weight * np.logaddexp(0, -logit), np.logaddexp(0, logit))
            return float(losses.mean())

        constant_logit = np.log(positive_weight * all_labels.sum() / (~all_labels).sum())
        return cls(auc, compute_loss(all_logits), compute_loss(constant_logit))

    def format_values(self) -> str:
        """Return the log text for the constant's loss and the AUC. Each ends in a separator, if defined."""
        loss_text = "" if self.constant_loss is None else f"a constant's loss {self.constant_loss:.3f}; "
        return loss_text + ("" if self.auc is None else f"AUC {self.auc:.3f}; ")

    def build_warning(self) -> str | None:
        """Return a warning if the model is no better than a constant in loss or in AUC, or else None."""
        if self.loss is not None and self.constant_loss is not None and self.loss >= self.constant_loss:
            comparison = f"loss {self.loss:.3f} against {self.constant_loss:.3f}, AUC {self.auc:.3f}"
        elif self.auc is not None and self.auc <= 0.5:
            comparison = f"AUC {self.auc:.3f} against 0.5"
        else:
            return None
        return (
            f"warning: the model does not beat a constant predictor on the validation rows ({comparison}): "
            "train for longer, on more rows or with a lower --learning-rate"
        )


def _compute_auc(positive_scores: Floats, negative_scores: Floats) -> float:
    """Return the fraction of the pairs in which the positive score is higher, with a tie as one half."""
    sorted_scores = np.sort(negative_scores)
    lower_counts = sorted_scores.searchsorted(positive_scores, "left")
    lower_or_equal_counts = sorted_scores.searchsorted(positive_scores, "right")
    return float((lower_counts + lower_or_equal_counts).mean() / 2 / len(negative_scores))
