"""The shape checks of `Objective`, which the compiled solvers rely on."""

import numpy as np
import pytest

from nutgraf.selection.objective import Objective


@pytest.mark.parametrize(
    "name, shape",
    [
        ("unary", 2),
        ("pairwise", (3, 2)),
        ("opening", 4),
        ("bonus", (3, 1)),
        ("support", (3, 2)),
        ("context_costs", 2),
        ("coverage", (3, 1)),
    ],
)
def test_objective_rejects_array_of_wrong_shape(name, shape):
    with pytest.raises(ValueError, match=f"{name} has shape"):
        Objective(np.ones(3), **{"unary": np.ones(3), name: np.ones(shape)})


def test_objective_defaults_omitted_terms_to_zero():
    result = Objective([4, 5], [1, 2])
    assert result.pairwise.tolist() == [[0, 0], [0, 0]]
    assert result.opening.tolist() == result.bonus.tolist() == [0, 0]
    assert result.coverage.shape == (2, 0)
    assert result.reference_length == result.sentence_cost == 0
