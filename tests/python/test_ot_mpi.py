"""Real MPI jobs. The C++ tests cover more methods and counts of ranks, on threads."""

import json
import sys

import numpy as np
import pytest
from scipy import sparse

from longgrain import ot
from mpi_jobs import run_ranks
from transport_checks import assert_optimal


def problem(rows=90, columns=70):
    rng = np.random.default_rng(0)
    a, b = rng.random(rows), rng.random(columns)
    return rng.random((rows, columns)), a / a.sum(), b / b.sum()


def check_whole(comm):
    cost, a, b = problem()
    for matrix in (cost, np.asfortranarray(cost, np.float32), cost.tolist()):
        assert_optimal(ot.solve(matrix, a, b, comm=comm), matrix, a, b)
    assert_optimal(ot.solve(cost[:2], comm=comm), cost[:2])
    assert_optimal(ot.solve(sparse.csr_array(cost), a, b, comm=comm), cost, a, b)
    x, y = cost[:, :2], cost[:70, 2:4]
    assert ot.solve_points(x, y, comm=comm).value == pytest.approx(ot.solve_points(x, y).value)
    assert ot.solve_grid([[1, 0], [0, 0]], [[0, 0], [0, 1]], comm=comm).value == 2
    line = np.arange(100.0)  # Enough points to be solved with no matrix.
    assert ot.loss(line, line + 3, comm=comm) == pytest.approx(9)


def check_sharded(comm):
    cost, a, b = problem()
    own = slice(*[0, 0, 31, 90][comm.rank : comm.rank + 2])
    labels = np.array(["x", "y", "z"]).repeat(30)
    whole = ot.solve(cost, a, b)
    part = ot.solve(cost[own], a[own], b, comm=comm, sharded=True)
    np.testing.assert_allclose(part.plan.toarray(), whole.plan.toarray()[own], atol=1e-15)
    np.testing.assert_allclose(part.apply(cost[0]), whole.apply(cost[0])[own])
    assert comm.allreduce(a[own] @ part.u) + b @ part.v == pytest.approx(whole.value, rel=1e-12)
    again = ot.solve(cost[own], a[own], b, warm_start=part, comm=comm, sharded=True)
    assert again.value == pytest.approx(whole.value, rel=1e-12)

    whole = ot.solve(cost, reg=ot.GroupLasso(0.05, labels) + ot.WeightedL1(0.5))
    reg = ot.GroupLasso(0.05, labels[own]) + ot.WeightedL1(0.5)
    part = ot.solve(cost[own], reg=reg, comm=comm, sharded=True)
    assert abs(part.value - whole.value) <= max(part.gap, whole.gap)


def check_refusals(comm):
    (cost, a, b), last = problem(), comm.rank == comm.size - 1
    blocked = np.where(np.arange(90)[:, None] == 80, np.inf, cost)
    for arguments, options, message in [
        ((cost + last,), {}, "cost is .* must be the same on all ranks"),
        ((cost, np.roll(a, last), b), {}, "a is .* must be the same on all ranks"),
        ((cost,), {"reg": ot.Quadratic(1 + last)}, "reg is .* must be the same on all ranks"),
        ((cost,), {"sharded": last}, "sharded is .* must be the same on all ranks"),
        ((sparse.csr_array(cost) if last else cost,), {}, "'dense' on rank 0 and 'sparse' on"),
        ((cost, None if last else a), {"sharded": True}, "a must be given on all ranks that have"),
        ((cost,), {"reg": ot.Entropic(1)}, "Entropic, but that cannot be solved with comm"),
        ((cost,), {"threads": -1 if last else 1}, "rank 2 failed: threads is -1"),
        ((cost,), {"threads": "x" if last else 1}, "rank 2 failed: threads is 'x'"),
        ((cost[0] if last else cost,), {}, r"rank 2 failed: cost has shape \(70,\)"),
        ((cost, a[last:]), {"sharded": True}, "rank 2 failed: a has 89 entries"),
        ((cost,), {"sharded": True, "reg": ot.Capacity(cost)}, "must be a number or one row"),
    ]:
        with pytest.raises(ValueError, match=message):
            ot.solve(*arguments, **options, comm=comm)
    with pytest.raises(ValueError, match="needs a dense cost matrix"):
        ot.solve_points(cost, cost, comm=comm, sharded=True)
    with pytest.raises(ValueError, match=r"mass is None on rank 0 and 0\.5 on rank 2"):
        ot.solve_points(cost, cost, comm=comm, **({"mass": 0.5} if last else {}))
    for infeasible in (blocked, sparse.csr_array(blocked)):
        with pytest.raises(ot.InfeasibleError) as caught:
            ot.solve(infeasible, comm=comm)
        assert caught.value.rows == [80]


def on_each_rank():
    from mpi4py import MPI

    for check in (check_whole, check_sharded, check_refusals):
        check(MPI.COMM_WORLD)
    print("agreed")


def test_three_ranks_give_the_answers_of_one():
    job = run_ranks(3, __file__)
    assert (job.returncode, job.stdout.count("agreed")) == (0, 3), job.stderr


def test_sharded_needs_a_communicator():
    with pytest.raises(ValueError, match="sharded is True, but that needs comm"):
        ot.solve([[1]], sharded=True)


@pytest.mark.parametrize("function", [ot.loss, ot.pair])
def test_what_needs_all_the_points_refuses_shards(function):
    with pytest.raises(ValueError, match=r"sharded is True, but that needs (cost_loss|solve)"):
        function([[1]], [[2]], comm=object(), sharded=True)


@pytest.mark.parametrize("flags", [(), ("--entropic", "0.1")])
def test_the_command_reads_prints_and_writes_once(tmp_path, flags):
    cost = problem()[0]
    np.save(tmp_path / "cost.npy", cost)
    command = ("-m", "longgrain", "ot", "--cost", "cost.npy", "--json", "--plan", "plan.npy")
    job = run_ranks(2, *command, *flags, cwd=tmp_path)
    assert (job.returncode, job.stderr) == (0, "")
    alone, printed = ot.solve(cost, reg=ot.Entropic(0.1) if flags else None), json.loads(job.stdout)
    assert printed["value"] == pytest.approx(alone.value, rel=1e-9)
    assert ("the rows were shared among 2 ranks" in printed["notes"]) == (not flags)
    assert (np.load(tmp_path / "plan.npy") * cost).sum() == pytest.approx(alone.cost)


def test_the_command_shares_out_dense_steps_with_surcharges(tmp_path):
    cost = problem(9, 7)[0]
    np.save(tmp_path / "cost.npy", cost)
    flags = "--method", "drot-dense", "--weighted-l1", "cost.npy", "--json"
    job = run_ranks(2, "-m", "longgrain", "ot", "--cost", "cost.npy", *flags, cwd=tmp_path)
    assert (job.returncode, job.stderr) == (0, "")
    printed = json.loads(job.stdout)
    assert "the rows were shared among 2 ranks" in printed["notes"]
    assert printed["value"] == pytest.approx(2 * ot.solve(cost).value, rel=1e-3)


def test_the_command_names_a_fault_once(tmp_path):
    (tmp_path / "cost.csv").write_text("1,2\ninf,inf\n")
    job = run_ranks(2, "-m", "longgrain", "ot", "--cost", "cost.csv", cwd=tmp_path)
    assert (job.returncode, job.stderr.count("longgrain: cost.csv: ")) == (2, 1), job.stderr


if __name__ == "__main__":
    sys.exit(on_each_rank())
