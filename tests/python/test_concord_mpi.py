"""Real MPI jobs. The C++ tests cover more shapes and counts of ranks, on threads."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.model_selection import GroupKFold

from concord_checks import planted
from longgrain.concord import Concord, ConcordCV, path
from mpi_jobs import run_ranks


def answers(comm):
    x, _ = planted(80, 40)
    models = [
        Concord(0.25, form="cov").fit(x, comm=comm),
        Concord(0.25, form="obs").fit(x, comm=comm),
        ConcordCV([0.5, 0.3], cv=2).fit(x, comm=comm),
        path(x, 2, last_ratio=0.6, comm=comm)[-1],
    ]
    return np.stack([model.omega_.toarray() for model in models])


def answers_from_shards(comm):
    def own(table):  # Rank 1 has no rows.
        ends = [0, 7, 7, 20, None]
        return table if comm is None else table[ends[comm.rank] : ends[comm.rank + 1]]

    x, _ = planted(60, 24)
    frame, groups = pd.DataFrame(x + 1e3).add_prefix("g"), np.arange(60) % 3
    sparse = scipy.sparse.csr_array(x * (x > 1.5))
    how = {"comm": comm, "sharded": True, "timeout": 100}
    models = [
        Concord(0.25).fit(own(frame), **how),
        Concord(0.25, constant="isolate").fit(own(sparse), **how),
        Concord(0.25, covariance="precomputed").fit(own(np.cov(x.T)), **how),
        ConcordCV([0.5, 0.3], cv=GroupKFold(2)).fit(own(x), groups=own(groups), **how),
        path(own(x), 2, last_ratio=0.6, form="obs", **how)[-1],
    ]
    assert list(models[0].feature_names_in_) == list(frame)
    if comm is not None:
        with pytest.raises(ValueError, match=r"24 dense columns with names .* on rank 3"):
            Concord().fit(own(frame).iloc[:, :: -1 if comm.rank == 3 else 1], **how)
    matrices = [model.precision_.toarray().ravel() for model in models]
    return np.concatenate([*matrices, models[0].location_, models[3].cv_results_["loss"]])


def on_each_rank():
    from mpi4py import MPI

    comm = MPI.COMM_WORLD
    np.testing.assert_allclose(answers(comm), answers(None), rtol=0, atol=1e-10)
    np.testing.assert_allclose(answers_from_shards(comm), answers_from_shards(None), atol=1e-9)
    with pytest.raises(ValueError, match="timeout is 0, but must be a positive"):
        Concord().fit(np.eye(3), comm=comm, timeout=0)
    x, last = planted(20, 9)[0], comm.rank == comm.size - 1
    with pytest.raises(ValueError, match="must be the same on all ranks"):
        Concord().fit(x + last, comm=comm)
    with pytest.raises(ValueError, match="penalties of rank 3 differ"):
        Concord(0.3 + last).fit(x, comm=comm)
    with pytest.raises(ValueError, match="rank 3 failed: form is 'x'"):
        Concord(form="x" if last else "auto").fit(x, comm=comm)
    with pytest.raises(ValueError, match="column 9 is constant"):
        Concord().fit(np.c_[x, np.ones(20)], comm=comm)
    print("agreed")


def test_four_ranks_give_the_answer_of_one():
    job = run_ranks(4, __file__)
    assert (job.returncode, job.stdout.count("agreed")) == (0, 4), job.stderr


def test_the_command_reads_prints_and_writes_once(tmp_path):
    x, _ = planted(100, 12)
    np.save(tmp_path / "x.npy", x)
    command = ("-m", "longgrain", "concord", "x.npy", "--l1", "0.2", "--json", "--edges", "e.csv")
    job = run_ranks(2, *command, cwd=tmp_path)
    assert (job.returncode, job.stderr) == (0, "")
    model = Concord(0.2).fit(x)
    assert json.loads(job.stdout)["objective"] == pytest.approx(model.objective_, abs=1e-10)
    assert len(Path(tmp_path, "e.csv").read_text().splitlines()) == 1 + len(model.edges_)


if __name__ == "__main__":
    sys.exit(on_each_rank())
