import numpy as np
import pytest

import longgrain as lg

POINTS = "x, y = np.random.default_rng(0).random((2, 40, 2))"


def follow(page):
    result = page.python("two depots")["result"]
    assert (result.value, result.plan.toarray().tolist()) == (180, [[10, 0, 20], [10, 30, 0]])

    x, y = np.random.default_rng(0).random((2, 40, 2))
    exact = lg.ot.solve_points(x, y).value
    assert eval(page.code("mass=0.9"), {"lg": lg, "x": x, "y": y}).plan.sum() == pytest.approx(0.9)
    page.python("np.random.rand(500, 500)")  # It makes its own assertions.
    assert page.python("tol=1e-3", x=x, y=y)["r"].value == pytest.approx(exact, rel=1e-3)
    for partners in page.python("solve_batch")["partners"]:
        assert sorted(partners) == list(range(128))

    printed = page.python_on_ranks(
        "sharded=True",
        before=f"import numpy as np, longgrain as lg\n{POINTS}",
        after="assert result.plan.shape == (20, 40)\nif comm.rank == 0: print(result.value)",
    )
    assert float(printed) == pytest.approx(lg.ot.solve_points(x, y, metric="euclidean").value)
