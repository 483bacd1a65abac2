import pickle
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.stats import norm
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import longgrain as lg
from concord_checks import edge_set, planted
from longgrain.concord import Concord, ConcordCV, path


@pytest.fixture
def frame():
    return pd.DataFrame(planted(60, 12)[0], columns=[f"g{k}" for k in range(12)])


@pytest.mark.parametrize("kind", [Concord, ConcordCV])
def test_scikit_learns_rules(kind):
    check_estimator(kind(constant="isolate"), on_skip=None)


def test_names_are_kept(frame):
    model = pickle.loads(pickle.dumps(Concord(0.2).fit(frame)))
    assert list(model.feature_names_in_) == list(frame.columns)
    plain = Concord(0.2).fit(frame.to_numpy())
    assert edge_set(model) == {(f"g{a}", f"g{b}") for a, b in edge_set(plain)} != set()
    assert list(pd.DataFrame(model.edges_)) == ["source", "target", "partial_correlation"]
    assert edge_set(path(frame, [0.2])[0]) == edge_set(model)
    with pytest.raises(ValueError, match="feature names"):
        model.score(frame.iloc[:, ::-1])
    assert edge_set(model.fit(frame.to_numpy())) == edge_set(plain)


def test_a_named_penalty_matrix_is_matched_by_name(frame):
    penalty = pd.DataFrame(np.inf, index=frame.columns[::-1], columns=frame.columns[::-1])
    penalty.loc["g0", "g3"] = penalty.loc["g3", "g0"] = 0
    unnamed_rows, unnamed = penalty.reset_index(drop=True), penalty.to_numpy()[::-1, ::-1]
    for same in (penalty, penalty[frame.columns], unnamed_rows, pd.DataFrame(unnamed)):
        assert edge_set(Concord(same).fit(frame)) == {("g0", "g3")}
    for axis in ("rows", "columns"):
        misspelt = penalty.rename({"g5": "G5"}, axis=axis)
        for model in (Concord(misspelt), ConcordCV(weights=misspelt)):
            with pytest.raises(ValueError, match=f"the {axis} of .* lack 'g5' and have 'G5'"):
                model.fit(frame)


@pytest.mark.parametrize("tol", [1e-4, 1e-2, 0.1])
def test_an_unbounded_problem_never_converges(tol):
    x = np.random.default_rng(0).normal(size=(5, 10))
    penalty = 1.0 * np.equal.outer(np.arange(10) % 3, np.arange(10) % 3)
    with pytest.warns(lg.ConvergenceWarning):
        assert Concord(penalty, tol=tol).fit(x).summary_.status == "iteration_limit"


@pytest.mark.filterwarnings("ignore::longgrain.ConvergenceWarning")
@pytest.mark.parametrize("seed", [0, 1])
def test_rounding_is_not_blamed_on_the_covariance(seed):
    x = np.random.default_rng(seed).normal(size=(5, 10))
    given = Concord(1e-5, covariance="precomputed").fit(np.corrcoef(x, rowvar=False))
    assert Concord(1e-5).fit(x).objective_ == pytest.approx(given.objective_, rel=1e-2)


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda x: x[::-1],
        lambda x: x.astype(np.float32),
        lambda x: x.astype(">i2"),
        lambda x: x.tolist(),
        lambda x: pd.DataFrame(x).astype("Int64"),
        scipy.sparse.coo_matrix,
    ],
)
def test_any_array_will_do(convert):
    x = np.round(20 * planted(60, 12)[0])
    expected = Concord(0.2).fit(x).omega_.toarray()
    np.testing.assert_allclose(Concord(0.2).fit(convert(x)).omega_.toarray(), expected, atol=1e-7)


def test_the_score_is_the_log_pseudo_likelihood():
    x = 3 * planted(400, 15)[0] + 5
    model = Concord(0.1).fit(x[:300])
    w, z = model.omega_.toarray(), (x[300:] - model.location_) / model.scale_
    densities = norm.logpdf(z @ w / np.diag(w), scale=1 / np.diag(w)) - np.log(model.scale_)
    assert model.score(x[300:]) == pytest.approx(densities.sum(axis=1).mean())
    assert GridSearchCV(Concord(), {"l1": [0.9, 0.05]}, cv=2).fit(x).best_params_ == {"l1": 0.05}


def test_a_missing_value_is_named(frame):
    frame.iloc[4, 7] = np.nan
    for table in (frame, frame.astype("Float64"), frame.astype(object)):
        with pytest.raises(ValueError, match=r"X\[4, 7\], in column 'g7', is missing"):
            Concord().fit(table)
    with pytest.raises(ValueError, match=r"X\[4, 7\] is missing"):
        Concord().fit(scipy.sparse.csr_array(frame.to_numpy()))
    with pytest.raises(ValueError, match="column 'day' of X must hold real numbers"):
        Concord().fit(frame.assign(day=pd.date_range("2020-01-01", periods=60)))


@pytest.mark.parametrize("form", ["cov", "obs"])
def test_constant_columns_are_named_or_isolated(frame, form):
    rest = Concord(0.2).fit(frame.drop(columns=["g2", "g5"]))
    frame["g2"], frame["g5"] = 0.0, [0.3, 0.1 + 0.2] * 30
    with pytest.raises(ValueError, match=r"columns 'g2', 'g5' are constant.*isolate"):
        Concord(form=form).fit(frame)
    model = Concord(0.2, constant="isolate", form=form).fit(frame)
    assert list(model.isolated_) == [2, 5]
    assert edge_set(model) == edge_set(rest)
    assert model.objective_ == pytest.approx(rest.objective_)
    assert model.precision_[2, 2] == 1


@pytest.mark.parametrize("form", ["cov", "obs"])
def test_unbounded_problems_are_told_apart(frame, form):
    with pytest.raises(ValueError, match=r"unbounded: 12 variables .* more samples than the 12"):
        Concord(0, form=form).fit(frame[:12])
    frame["g9"] = frame["g1"] - 2 * frame["g4"]
    with pytest.raises(ValueError, match="unbounded: column 'g9' is a linear combination"):
        Concord(0, form=form).fit(frame)
    penalty = np.full((12, 12), 0.3)
    penalty[np.ix_([1, 4, 9], [1, 4, 9])] = 0
    with pytest.raises(ValueError, match=r"'g9' is a linear combination.*penalise those pairs"):
        Concord(penalty, form=form).fit(frame)
    for bounded in (Concord(0.1, form=form), Concord(0, 0.1, form=form)):
        assert bounded.fit(frame).summary_.status == "converged"


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.ones((2, 3)), "must be square"),
        ([[1, 0.5], [0.2, 1]], "must be symmetric"),
        ([[1, 2], [2, 1]], "not positive semidefinite"),
        ([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]], "unbounded.*not positive semidefinite"),
        ([[1, 0], [0, -1]], "variance of column 1 is -1"),
        ([[1, 0], [0, 0]], "column 1 is constant"),
    ],
)
def test_a_bad_covariance(matrix, message):
    with pytest.raises(ValueError, match=message):
        Concord(covariance="precomputed").fit(matrix)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"l1": -1}, "l1 is -1"),
        ({"l1": "big"}, "l1 is 'big'"),
        ({"l2": np.nan}, "l2 is nan"),
        ({"l1": np.ones((3, 3))}, "penalty matrix is 3 x 3"),
        ({"l1": np.tri(12)}, "must be symmetric"),
        ({"l1": -np.ones((12, 12))}, "must be at least 0"),
        ({"form": "fast"}, "form is 'fast'"),
        ({"constant": "drop"}, "constant is 'drop'"),
        ({"covariance": np.eye(12)}, "must be None or 'precomputed'"),
        ({"threads": 0}, "threads is 0"),
    ],
)
def test_a_bad_option(frame, options, message):
    with pytest.raises(ValueError, match=message):
        Concord(**options).fit(frame)


def test_a_job_that_cannot_fit_is_refused():
    x = np.random.default_rng(0).normal(size=(2, 1_000_000))
    with pytest.raises(MemoryError, match=r'covariance matrix needs .* form="obs"'):
        Concord(form="cov").fit(x)


@pytest.mark.parametrize(
    ("limit", "status"),
    [
        ({"max_iter": 2}, "iteration_limit"),
        ({"max_iter": 300, "tol": 0}, "iteration_limit"),
        ({"time_limit": 0}, "time_limit"),
    ],
)
def test_limits(frame, limit, status):
    for model in (Concord(0.1, **limit), ConcordCV(**limit), ConcordCV(edges=20, **limit)):
        with pytest.warns(lg.ConvergenceWarning, match="stopped at"):
            assert model.fit(frame).summary_.status == status


def test_an_error_in_a_callback_stops_the_solve(frame):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Concord(progress=interrupt).fit(frame)


def test_several_threads_may_fit_at_once():
    x, _ = planted(40, 200)
    with ThreadPoolExecutor(4) as pool:
        objectives = set(pool.map(lambda _: Concord().fit(x).objective_, range(4)))
    assert len(objectives) == 1


def test_too_many_variables_are_refused_before_any_work():
    script = """
        import resource, scipy.sparse
        from longgrain.concord import Concord
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**30, used + 2**30))
        Concord(threads=1).fit(scipy.sparse.csr_array((5, 2**24)))
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert "MemoryError: a graph of 16777216 variables needs 2 GiB" in ran.stderr
