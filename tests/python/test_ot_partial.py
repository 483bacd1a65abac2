"""Exact transport of part of the mass."""

import numpy as np
import ot
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import longgrain as lg
from regularised_checks import Terms, check_regularised
from transport_problems import COSTS, WEIGHTS, random_problem


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10**6),
    shape=st.tuples(st.integers(1, 400), st.integers(1, 400)),
    costs=st.sampled_from(list(COSTS)),
    weights=st.sampled_from(list(WEIGHTS)),
    mass=st.sampled_from([1e-3, 0.3, 0.99, 1.0]),
    total_b=st.sampled_from([1, 2.5]),
    order=st.sampled_from("CF"),
)
def test_any_partial_problem_is_proved_optimal(seed, shape, costs, weights, mass, total_b, order):
    cost, a, b = random_problem(seed, *shape, costs, weights)
    result = lg.ot.solve(np.asarray(cost, order=order), a, total_b * b, mass=mass)
    check_regularised(result, cost, a, total_b * b, Terms(), mass)
    assert result.summary.status == "optimal"
    assert result.gap <= 1e-9 * abs(cost).max()


@pytest.mark.parametrize("method", ["auto", "drot", "drot-dense"])
def test_agrees_with_pot(method):
    cost, a, b = random_problem(0, 30, 40, "plane", "random")
    expected = ot.partial.partial_wasserstein2(a, 2 * b, cost, m=0.7)
    result = lg.ot.solve(cost, a, 2 * b, mass=0.7, method=method, tol=1e-7)
    assert result.value == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_all_the_mass_of_weights_that_add_up_to_a_little_less(dtype):
    cost, sixths = np.random.default_rng(0).random((6, 6)), np.full(6, 1 / 6, dtype)
    assert lg.ot.solve(cost, sixths, sixths, mass=1).value == pytest.approx(lg.ot.solve(cost).value)


@pytest.mark.parametrize(("scale", "shift"), [(1e-14, 0), (1e14, 0), (1, 1e9), (1, -1e9)])
def test_units_and_constants_do_not_matter(scale, shift):
    cost = np.random.default_rng(1).integers(1000, size=(120, 100)) / 8
    plan = lg.ot.solve(scale * cost + shift, mass=0.5).plan
    assert (plan * cost).sum() == pytest.approx(lg.ot.solve(cost, mass=0.5).value, rel=1e-12)


@pytest.mark.parametrize("stand_in", [np.inf, 1e32])
def test_rows_with_no_partner_keep_their_mass(stand_in):
    result = lg.ot.solve([[stand_in, stand_in], [1, 3], [4, stand_in]], [1, 1, 1], [1, 1], mass=2)
    assert (result.value, result.summary.status) == (7, "optimal")


def test_mass_price_is_the_slope_of_the_value():
    cost, a, b = random_problem(2, 20, 30, "plane", "random")
    lower, upper = (lg.ot.solve(cost, a, b, mass=mass) for mass in (0.5, 0.5 + 1e-7))
    assert (upper.value - lower.value) / 1e-7 == pytest.approx(lower.mass_price, rel=1e-6)


def test_more_than_the_allowed_pairs_can_carry():
    with pytest.raises(lg.ot.InfeasibleError, match=r"mass is 0\.75, .* at most 0\.5"):
        lg.ot.solve([[1, np.inf], [2, np.inf]], mass=0.75)


@pytest.mark.parametrize("mass", [0, -1, 1.01, np.nan, np.inf])
def test_a_mass_out_of_range_is_refused(mass):
    with pytest.raises(ValueError, match="at most the smaller total, 1"):
        lg.ot.solve([[1, 2]], [1], [1, 1], mass=mass)
