from pathlib import Path

import numpy as np
import pandas as pd
import pytest

SET_UP = """
import numpy as np
from mpi4py import MPI
import longgrain as lg

my_samples = np.array_split(np.load("X.npy"), MPI.COMM_WORLD.size)[MPI.COMM_WORLD.rank]
"""


def follow(page):
    # Each variable depends directly on the one before it.
    X = np.random.default_rng(0).normal(size=(400, 40))
    for at in range(1, 40):
        X[:, at] += 0.7 * X[:, at - 1]
    frame = pd.DataFrame(X).add_prefix("g")
    chain = {(f"g{at}", f"g{at + 1}") for at in range(39)}

    frame.to_csv("genes.csv", index=False)
    page.shell("longgrain concord")
    assert {(a, b) for a, b, _ in pd.read_csv("edges.csv").values[:39]} == chain
    assert Path("graph.png").stat().st_size > 1000

    model = page.python("pandas.DataFrame", frame=frame)["model"]
    assert {(a, b) for a, b, _ in model.edges_[:39]} == chain
    models = page.python("ConcordCV", X=X)["models"]
    assert (len(models), models[0].edges_) == (20, [])

    np.save("X.npy", X)
    first_prints = "if MPI.COMM_WORLD.rank == 0: print(model.objective_)"
    printed = page.python_on_ranks("my_samples", SET_UP, first_prints)
    assert float(printed) == pytest.approx(model.objective_, abs=1e-9)
