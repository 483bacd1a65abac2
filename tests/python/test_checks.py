"""The rules for single arguments, which every package shares."""

import numpy as np
import pytest
from scipy import sparse

import longgrain as lg
from longgrain._checks import at_least, choice, whole


def test_numpy_scalars_count_as_plain_values():
    assert at_least(np.float32(0.5), "x") == 0.5
    assert whole(np.uint8(3), "x") == 3
    assert choice(np.True_, "x", (True, False))


@pytest.mark.parametrize("value", [np.float32("inf"), float("nan"), 10**400, -1, "1", True])
def test_a_figure_is_a_finite_number(value):
    with pytest.raises(ValueError, match="but must be a finite number, at least 0"):
        at_least(value, "x")


@pytest.mark.parametrize("value", ["c", ["a"], np.array(["a", "b"]), [[1], [2, 3]]])
def test_a_choice_lists_what_is_allowed(value):
    with pytest.raises(ValueError, match="but must be 'a' or 'b'"):
        choice(value, "x", ("a", "b"))


def test_a_sparse_matrix_too_tall_to_compress_is_refused():
    graph = sparse.coo_array(([1.0], ([0], [1])), shape=(2**50, 2**50))
    with pytest.raises(MemoryError, match="graph in compressed rows needs"):
        lg.sgd.graph_cut(graph, [0, 1])
