import signal

import numpy as np
import pytest
from scipy import optimize, sparse

import longgrain as lg
from cut_problems import (
    brute_force,
    cut_weight,
    exact_max_flow,
    from_pairs,
    grid,
    path,
    random_graph,
    weight_draws,
)
from longgrain.sgd import graph_cut

WEIGHTS = list(weight_draws(np.random.default_rng(0)))
SQUARE = np.array([[0, 5, 0, 1], [5, 0, 2, 0], [0, 2, 0, 5], [1, 0, 5, 0]])


def check(graph, terminals, cut, optimum=None):
    for label, nodes in enumerate(terminals):
        assert np.all(cut.labels[nodes] == label)
    assert cut.value == pytest.approx(cut_weight(graph, cut.labels), rel=1e-13, abs=0)
    assert graph.toarray()[tuple(cut.edges.T)].sum() == pytest.approx(cut.value, rel=1e-13, abs=0)
    assert 0 <= cut.gap == cut.value - cut.lower_bound
    assert (cut.summary.status == "optimal") == (cut.gap <= 1e-9 * cut.value)
    if optimum is not None:
        assert cut.lower_bound <= optimum * (1 + 1e-13)


def four_sides(side):
    at = np.arange(side * side).reshape(side, side)
    return [at[0, 1:-1], at[-1, 1:-1], at[1:-1, 0], at[1:-1, -1]]


def noisy_picture(side):
    rng = np.random.default_rng(4)
    truth = np.arange(side * side) * 3 // (side * side)
    likeness = np.maximum(np.eye(3)[truth] + 0.6 * rng.normal(size=(side * side, 3)), 0)
    ties = sparse.csr_array(likeness.T)
    graph = sparse.bmat([[sparse.csr_array((3, 3)), ties], [None, 0.5 * grid(side, np.ones)]])
    return graph, truth


def pairs_of_terminals(terminals):
    """A node tied to each two terminals. The relaxation is not tight here."""
    pairs = [(a, b) for b in range(terminals) for a in range(b)]
    ties = [(terminals + at, end, terminals - 1) for at, pair in enumerate(pairs) for end in pair]
    links = [
        (terminals + i, terminals + j, 1.5 if terminals > 3 else 1.0)
        for i, first in enumerate(pairs)
        for j, second in enumerate(pairs[:i])
        if set(first) & set(second)
    ]
    u, v, weights = np.transpose(ties + links)
    return from_pairs(u.astype(int), v.astype(int), weights, terminals + len(pairs))


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("epochs", [0, 5])
def test_two_way_cuts_equal_the_maximum_flow(weights, epochs):
    rng = np.random.default_rng(epochs)
    draw = weight_draws(rng)[weights]
    problems = [
        (grid(9, draw), [range(9), range(72, 81)]),
        (path(1500, draw), [[3], [1490]]),
        (random_graph(40, 200, draw, rng), [range(6), range(6, 12)]),
        (random_graph(90, 80, draw, rng), [range(15), range(15, 30)]),
        (sparse.block_diag([grid(3, draw), grid(3, draw), path(4, draw)], "csr"), [[0], [17]]),
    ]
    for graph, terminals in problems:
        cut, flow = graph_cut(graph, terminals, epochs=epochs), exact_max_flow(graph, *terminals)
        check(graph, terminals, cut, flow)
        assert cut.summary.status == "optimal"
        assert cut.value == pytest.approx(flow, rel=1e-13, abs=0)


@pytest.mark.parametrize("weights", WEIGHTS)
def test_multiway_cuts_equal_brute_force(weights):
    rng = np.random.default_rng(1)
    draw = weight_draws(rng)[weights]
    for terminals, nodes in [(3, 10), (4, 10), (5, 10)] * 8:
        graph = random_graph(nodes, rng.integers(8, 60), draw, rng)
        cut, optimum = graph_cut(graph, range(terminals)), brute_force(graph, terminals)
        check(graph, range(terminals), cut, optimum)
        assert cut.summary.status == "optimal"
        assert cut.value == pytest.approx(optimum, rel=1e-10, abs=0)


@pytest.mark.parametrize("terminals", [3, 4])
def test_branching_closes_the_gap_that_the_relaxation_leaves(terminals):
    rng = np.random.default_rng(2)
    for noise in [0, *[0.05] * 10]:
        graph = pairs_of_terminals(terminals)
        graph.data *= 1 + noise * rng.random(graph.nnz)
        cut = graph_cut(graph, range(terminals))
        assert cut.summary.status == "optimal"
        assert cut.value == pytest.approx(brute_force(graph, terminals), rel=1e-10)


def test_a_multiway_cut_of_a_grid_is_proved_or_stops_at_tol():
    graph = grid(30, np.random.default_rng(3).random)
    best, rough = graph_cut(graph, four_sides(30)), graph_cut(graph, four_sides(30), tol=0.2)
    assert (best.summary.status, rough.summary.status) == ("optimal", "converged")
    check(graph, four_sides(30), best)
    check(graph, four_sides(30), rough, best.value)
    assert rough.gap <= 0.2 * rough.value


def test_a_limit_leaves_a_cut_and_a_true_bound():
    graph = pairs_of_terminals(4)
    optimum, needed = brute_force(graph, 4), graph_cut(graph, range(4)).summary.iterations
    for limit in [{"time_limit": 0}, *({"max_iter": n} for n in range(0, needed - 1, 2))]:
        with pytest.warns(lg.ConvergenceWarning, match=next(iter(limit))):
            cut = graph_cut(graph, range(4), **limit)
        check(graph, range(4), cut, optimum)
        assert cut.summary.iterations <= limit.get("max_iter", 0)


def test_a_cut_too_large_for_brute_force_equals_an_integer_program():
    rng, terminals = np.random.default_rng(6), np.arange(24).reshape(4, 6)
    graph = random_graph(70, 260, rng.random, rng).tocoo()
    # Variables: x[node, label], and y[edge, label] >= the fall of x along the edge.
    ends = sparse.eye(70, format="csr")
    falls = sparse.kron(ends[graph.row] - ends[graph.col], np.eye(4))
    shares = sparse.kron(ends, np.ones((1, 4)))
    rules = sparse.bmat([[falls, -sparse.eye(4 * graph.nnz)], [shares, None]])
    is_x = np.arange(rules.shape[1]) < 280
    is_share = np.arange(rules.shape[0]) >= 4 * graph.nnz
    least = np.zeros(len(is_x))
    least[4 * terminals + np.arange(4)[:, None]] = 1
    program = optimize.milp(
        np.r_[np.zeros(280), graph.data.repeat(4)],
        integrality=is_x,
        bounds=(least, 1),
        constraints=(rules, np.where(is_share, 1, -np.inf), is_share),
        options={"mip_rel_gap": 0},
    )
    cut = graph_cut(graph, terminals)
    assert (cut.summary.status, cut.value) == ("optimal", pytest.approx(program.fun, rel=1e-8))


@pytest.mark.parametrize(
    "schedule", ["lock_free", "locked", "round_robin", "synchronous", "repeatable"]
)
def test_sgd_alone_segments_a_noisy_picture(schedule):
    graph, truth = noisy_picture(60)
    cut = graph_cut(graph, [0, 1, 2], epochs=20, schedule=schedule, threads=2)
    assert cut.value <= cut.sgd_value < 1.01 * cut.value
    assert np.mean(cut.labels[3:] == truth) > 0.97
    assert cut.conflicts.largest_term == 2
    assert cut.conflicts.variable_share < 0.01


def test_the_repeatable_schedule_repeats():
    graph, terminals = noisy_picture(80)[0], range(3)
    values = [
        graph_cut(graph, terminals, schedule="repeatable", seed=seed, threads=2).sgd_value
        for seed in (1, 1, 2)
    ]
    assert values[0] == values[1] != values[2]


@pytest.mark.parametrize(
    "graph",
    [
        SQUARE.tolist(),
        np.triu(SQUARE),
        np.tril(SQUARE).astype(np.float32),
        SQUARE - 9 * np.eye(4),
        SQUARE + 1e-14 * np.triu(SQUARE),
        sparse.csc_matrix(SQUARE),
        sparse.csr_array(([1, 2, 3, 2, 0, 5], [3, 1, 1, 2, 3, 2], [0, 3, 5, 5, 6]), (4, 4)),
    ],
)
def test_every_form_of_a_graph_gives_one_cut(graph):
    for terminals in [0, 2], np.array([[0], [2]]), ({0, 1}, 2.0):
        cut = graph_cut(graph, terminals)
        assert cut.value == pytest.approx(3)
        assert cut.labels.tolist() == [0, 0, 1, 1]
        assert sorted(cut.edges.tolist()) == [[0, 3], [1, 2]]


def test_graphs_with_nothing_to_choose():
    assert graph_cut(SQUARE, range(4)).value == 13
    empty = graph_cut(np.zeros((4, 4)), [3, 1, 2])
    assert (empty.value, empty.summary.status, empty.edges.shape) == (0, "optimal", (0, 2))
    assert empty.labels.tolist() == [0, 1, 2, 0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"graph": SQUARE[:3]}, "must be square"),
        ({"graph": -SQUARE}, r"graph\[0, 1\] is -5"),
        ({"graph": np.where(SQUARE == 2, np.nan, SQUARE)}, r"graph\[1, 2\] is nan"),
        ({"graph": SQUARE + np.triu(SQUARE)}, "an edge has one weight"),
        ({"graph": SQUARE * 3e307}, "scale them down"),
        ({"terminals": [0]}, "at least 2 terminals"),
        ({"terminals": [0, 4]}, r"terminals\[1\] has node 4"),
        ({"terminals": [-1, 0]}, "has node -1"),
        ({"terminals": [[0, 1], [1]]}, "node 1 is in both"),
        ({"terminals": [[], [1]]}, "is empty"),
        ({"terminals": [0, 1.5]}, "must be a node's number"),
        ({"terminals": ["a", "b"]}, "must be a node's number"),
        ({"terminals": [[True, False], 3]}, "flatnonzero"),
        ({"terminals": {0: 1, 2: 0}}, "must be a list"),
        ({"epochs": -1}, "epochs is -1"),
        ({"schedule": "fast"}, "schedule"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        graph_cut(**{"graph": SQUARE, "terminals": [0, 2], **change})


def test_ctrl_c_ends_a_search_that_would_not():
    def interrupt(progress):
        if progress.relative_gap is not None:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        graph_cut(pairs_of_terminals(12), range(12), tol=0, time_limit=60, progress=interrupt)


def test_a_tol_that_is_not_met_is_not_blamed_on_max_iter(monkeypatch):
    # A real search that fails takes many seconds, so one that max_iter cuts short stands in.
    solve, short = lg._core.graph_cut, lg._core.make_controls(1, 0.0, 1, None, None, False)
    monkeypatch.setattr(lg._core, "graph_cut", lambda *given: solve(*given[:-1], short))
    with pytest.warns(lg.ConvergenceWarning, match="stopped at the end of its search for tol"):
        graph_cut(pairs_of_terminals(12), range(12), tol=0)
