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


@pytest.mark.parametrize("unlimited", [1e6, 1e18, 1e300])
@pytest.mark.parametrize("reg", [None, lg.ot.Quadratic(1)])
def test_a_huge_weight_leaves_a_side_unlimited(unlimited, reg):
    cost = np.random.default_rng(0).random((30, 20))
    result = lg.ot.solve(cost, None, np.full(20, unlimited), mass=0.3, reg=reg, tol=1e-9)
    expected = lg.ot.solve(cost, None, np.ones(20), mass=0.3, reg=reg, tol=1e-9)
    assert result.plan.sum() == pytest.approx(0.3, rel=1e-13)
    assert result.value == pytest.approx(expected.value, rel=1e-8)


@pytest.mark.parametrize(("mass", "reg"), [(1e-17, None), (1e-6, lg.ot.Quadratic(1))])
def test_a_tiny_mass_takes_the_cheapest_pair(mass, reg):
    cost = np.random.default_rng(0).random((30, 20))
    result = lg.ot.solve(cost, mass=mass, reg=reg, max_iter=20_000)
    assert result.plan.sum() == pytest.approx(mass, rel=1e-12, abs=0)
    assert result.cost == pytest.approx(mass * cost.min(), rel=1e-3, abs=0)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_coarse_weights_do_not_blur_the_mass(dtype):
    halves = np.full(2, 0.5, dtype)
    assert lg.ot.solve(np.eye(2), halves, halves, mass=0.997).plan.sum() == pytest.approx(0.997)
    with pytest.raises(lg.ot.InfeasibleError):
        lg.ot.solve(np.full((2, 2), np.inf), halves, halves, mass=1e-6)
    with pytest.raises(lg.ot.InfeasibleError, match=r"at most 0\.4"):
        lg.ot.solve(np.eye(2), halves, 1e4 * halves, mass=1, reg=lg.ot.Capacity(0.1))


def test_a_constant_in_the_costs_in_use_does_not_loosen_tol():
    cost, a = np.random.default_rng(0).random((30, 20)), np.r_[0, np.full(29, 1 / 29)]
    padded = np.vstack([np.zeros(20), cost[1:] + 1e6])
    values = [lg.ot.solve(C, a, mass=0.5, reg=lg.ot.Quadratic(10)).value for C in (cost, padded)]
    assert values[1] - 5e5 == pytest.approx(values[0], rel=2e-4)
