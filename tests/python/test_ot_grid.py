"""Transport between grids with no cost matrix, against the same with one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import longgrain as lg
from regularised_checks import Terms, check_regularised
from transport_checks import assert_certified, assert_large_optimum, assert_optimal

METRICS = ["sqeuclidean", "euclidean", "cityblock", "chebyshev"]


def _spots(rng, shape, share):
    masses = rng.random(shape) * (rng.random(shape) < share)
    masses.flat[rng.integers(masses.size)] = 1
    return masses


def _blob(rng, shape):
    offsets = cells(np.empty(shape)) / shape - rng.random(len(shape))
    return np.exp(-60 * (offsets**2).sum(axis=1)).reshape(shape) + 1e-5


PICTURES = {
    "flat": lambda rng, shape: np.ones(shape),
    "noise": lambda rng, shape: rng.random(shape),
    "counts": lambda rng, shape: rng.integers(1, 4, shape).astype(float),
    "half empty": lambda rng, shape: _spots(rng, shape, 0.5),
    "mostly empty": lambda rng, shape: _spots(rng, shape, 0.05),
    "one cell": lambda rng, shape: _spots(rng, shape, 0),
    "blob": _blob,
}


def cells(grid):
    return np.indices(grid.shape, dtype=float).reshape(grid.ndim, -1).T


def as_matrix(a, b, metric="sqeuclidean"):
    return cdist(cells(a), cells(b), metric), a.ravel(), b.ravel()


def pictures(a_shape, b_shape, a_kind="noise", b_kind="blob", seed=0):
    rng = np.random.default_rng(seed)
    a, b = PICTURES[a_kind](rng, a_shape), PICTURES[b_kind](rng, b_shape)
    return a / a.sum(), b / b.sum()


@st.composite
def grids(draw):
    axes, longest = draw(st.sampled_from([(1, 300), (2, 32), (2, 32), (3, 10), (4, 4)]))
    shapes, kinds = st.tuples(*[st.integers(1, longest)] * axes), st.sampled_from(list(PICTURES))
    shape = draw(shapes)
    other = draw(st.just(shape) | shapes)
    return pictures(shape, other, draw(kinds), draw(kinds), draw(st.integers(0, 10**6)))


@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=120, deadline=None, derandomize=True)
@given(grids())
def test_the_optimum_is_proved_against_the_whole_matrix(metric, pair):
    assert_optimal(lg.ot.solve_grid(*pair, metric=metric), *as_matrix(*pair, metric))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", ["noise", "mostly empty"])
@pytest.mark.parametrize(("quadratic", "mass"), [(0, 0.6), (3000, None), (3000, 0.6)])
def test_regularised_and_partial_transport(metric, kind, quadratic, mass):
    a, b = pictures((20, 17), (15, 22), kind, kind)
    terms = Terms(quadratic, 0, None)
    result = lg.ot.solve_grid(a, b, metric=metric, reg=terms.reg(), mass=mass)
    check_regularised(result, *as_matrix(a, b, metric), terms, mass)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("options", [{"max_iter": 0}, {"max_iter": 60}, {"time_limit": 0}])
def test_a_solve_cut_short_is_feasible_with_a_true_gap(metric, options):
    a, b = pictures((30, 34), (33, 29))
    with pytest.warns(lg.ConvergenceWarning):
        result = lg.ot.solve_grid(a, b, metric=metric, **options)
    assert_certified(result, *as_matrix(a, b, metric))


@pytest.mark.parametrize("kind", ["noise", "mostly empty"])
def test_splitting_and_warm_starts(kind):
    a, b = pictures((30, 34), (33, 29), kind, kind)
    rough = lg.ot.solve_grid(a, b, method="drot", tol=1e-2)
    assert_certified(rough, *as_matrix(a, b))
    assert_optimal(lg.ot.solve_grid(a, b, warm_start=rough), *as_matrix(a, b))


@pytest.mark.parametrize(
    ("metric", "a_shape", "b_shape"),
    [
        ("sqeuclidean", (150, 130), (120, 160)),
        ("sqeuclidean", (24, 26, 28), (27, 25, 23)),
        ("cityblock", (150, 130), (120, 160)),
        ("chebyshev", (24, 26, 28), (27, 25, 23)),
    ],
)
def test_large_grids(metric, a_shape, b_shape):
    a, b = pictures(a_shape, b_shape, "half empty")
    result = lg.ot.solve_grid(a, b, metric=metric)
    assert_large_optimum(result, cells(a), cells(b), a.ravel(), b.ravel(), metric)


def test_a_shifted_picture_costs_the_shift():
    picture = np.random.default_rng(0).integers(0, 256, (60, 70))
    a, b = np.pad(picture, ((0, 3), (0, 4))), np.pad(picture, ((3, 0), (4, 0)))
    for metric, shift in {"sqeuclidean": 25, "cityblock": 7, "chebyshev": 4}.items():
        assert lg.ot.solve_grid(a, b, metric=metric).value == shift * picture.sum()
