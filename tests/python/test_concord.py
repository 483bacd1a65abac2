import os
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

from concord_checks import assert_optimal, edge_set, planted
from longgrain.concord import Concord, path

FORMS = pytest.mark.parametrize("form", ["cov", "obs"])


def correlation(x):
    return np.corrcoef(x, rowvar=False)


@pytest.fixture(scope="module")
def load():
    if not (folder := os.environ.get("LONGGRAIN_DATA")):
        pytest.skip("LONGGRAIN_DATA does not name the folder of public data sets")
    return lambda name, **options: np.loadtxt(
        Path(folder, "covariance", f"{name}.csv"), delimiter=",", skiprows=1, **options
    )


@FORMS
def test_the_authors_answer(load, form):
    model = Concord(0.2, 0.05, form=form).fit(load("gconcord_golden_X"))
    np.testing.assert_allclose(model.precision_.toarray(), load("gconcord_golden_omega"), atol=2e-6)


@FORMS
def test_known_figures(load, form):
    genes = Concord(form=form).fit(load("gene_expression_60x100"))
    assert (round(genes.objective_, 6), len(genes.edges_)) == (36.220409, 202)
    stocks = Concord(form=form).fit(np.diff(np.log(load("sp500_close_2003_2008")), axis=0))
    assert (round(stocks.objective_, 6), len(stocks.edges_)) == (205.350880, 1318)
    sectors = load("sp500_sectors", dtype=str)[:, 1]
    assert round(np.mean([sectors[a] == sectors[b] for a, b in edge_set(stocks)]), 2) == 0.77


def test_tissues_with_more_variables_than_samples(load):
    x = load("tissue_expression_189x500")
    assert_optimal(Concord().fit(x), correlation(x), 0.3)


@FORMS
@pytest.mark.parametrize(
    ("samples", "variables", "l1", "l2"),
    [(200, 30, 0.1, 0), (200, 30, 0, 0), (8, 90, 0, 0.1), (10, 400, 0.5, 0), (70, 810, 0.35, 0.2)],
)
def test_optimality(form, samples, variables, l1, l2):
    x, _ = planted(samples, variables)
    model = Concord(l1, l2, form=form).fit(x)
    assert model.summary_.method == f"ista-{form}"
    assert_optimal(model, correlation(x), l1, l2)


@FORMS
def test_a_hub_and_a_common_factor(form):
    generator = np.random.default_rng(1)
    x = generator.normal(size=(300, 150))
    x[:, 1:] += x[:, :1]
    model = Concord(0.2, form=form).fit(x)
    assert_optimal(model, correlation(x), 0.2)
    assert model.omega_[[0]].nnz > 100


@FORMS
def test_raw_columns_of_very_different_sizes(form):
    x = planted(100, 40)[0] * np.logspace(-4, 4, 40) + 1e3
    model = Concord(0.05, standardize=False, form=form).fit(x)
    assert_optimal(model, np.cov(x, rowvar=False, bias=True), 0.05)
    assert (model.precision_ != model.omega_).nnz == 0


@FORMS
@pytest.mark.parametrize("unit", [1e-8, 1e-200, 1e200])
def test_units_do_not_change_the_graph(form, unit):
    x, _ = planted(30, 100)
    plain = Concord(0.4, form=form).fit(x)
    scaled = Concord(0.4, form=form).fit(x * unit)
    np.testing.assert_allclose(scaled.omega_.toarray(), plain.omega_.toarray(), atol=1e-7)
    if unit == 1e-8:
        x = (x - x.mean(axis=0)) / x.std(axis=0) * unit
        raw = Concord(0.4 * unit, standardize=False, form=form).fit(x)
        assert edge_set(raw) == edge_set(plain)


def test_a_planted_graph_is_recovered():
    x, truth = planted(2000, 100)
    assert edge_set(Concord(0.12).fit(x)) == truth


@FORMS
def test_the_graph_is_empty_from_the_largest_correlation(form):
    x, _ = planted(50, 60)
    largest = np.abs(np.triu(correlation(x), 1)).max()
    assert len(Concord(largest + 1e-7, form=form).fit(x).edges_) == 0
    assert len(Concord(largest - 1e-7, form=form).fit(x).edges_) == 1


def test_derived_matrices():
    x = planted(100, 20)[0] * np.arange(1, 21)
    model = Concord(0.15).fit(x)
    w, deviations = model.omega_.toarray(), x.std(axis=0, ddof=1)
    np.testing.assert_allclose(model.precision_.toarray(), w / np.outer(deviations, deviations))
    partial = 2 * np.eye(20) - w / np.sqrt(np.outer(np.diag(w), np.diag(w)))
    np.testing.assert_allclose(model.partial_correlation_.toarray(), partial)
    assert all(type(each) is scipy.sparse.csr_array for each in (model.omega_, model.precision_))
    values = [edge.partial_correlation for edge in model.edges_]
    assert values == pytest.approx([partial[edge[:2]] for edge in model.edges_])
    assert values == sorted(values, key=abs, reverse=True)


@pytest.mark.parametrize("standardize", [True, False])
def test_a_covariance_matrix_gives_the_same_model(standardize):
    x = planted(60, 70)[0] * np.linspace(1, 2, 70)
    s = np.cov(x, rowvar=False, ddof=int(standardize))
    given = Concord(0.3, standardize=standardize, covariance="precomputed").fit(s)
    model = Concord(0.3, standardize=standardize).fit(x)
    np.testing.assert_allclose(given.precision_.toarray(), model.precision_.toarray(), atol=1e-7)
    assert given.score(np.cov(x, rowvar=False, bias=True)) == pytest.approx(model.score(x))


@FORMS
@pytest.mark.parametrize("density", [0.05, 0.5])
def test_sparse_data_are_centred(form, density):
    generator = np.random.default_rng(2)
    x = generator.exponential(size=(300, 150)) * (generator.random((300, 150)) < density)
    x[:, 3] = 1e9 + generator.normal(size=300) + x[:, 4]
    rows = scipy.sparse.csr_array(x / 2)
    doubled = (np.repeat(rows.data, 2), np.repeat(rows.indices, 2), 2 * rows.indptr)
    model = Concord(0.12, form=form).fit(scipy.sparse.csr_array(doubled, x.shape))
    assert len(model.edges_) > 100
    assert_optimal(model, correlation(x), 0.12)
    assert model.score(scipy.sparse.csc_matrix(x[:50])) == pytest.approx(model.score(x[:50]))


@FORMS
def test_a_penalty_matrix(form):
    x, _ = planted(80, 50)
    penalty = np.triu(np.random.default_rng(3).uniform(0.1, 0.4, (50, 50)))
    penalty[0, 1], penalty[7, 30] = np.inf, 0
    penalty += penalty.T
    model = Concord(penalty, form=form).fit(x)
    assert_optimal(model, correlation(x), penalty)
    assert (0, 1) not in edge_set(model)
    assert (7, 30) in edge_set(model)
    first, *_, last = path(x, 3, weights=penalty, form=form)
    assert edge_set(first) == {(7, 30)}
    assert_optimal(last, correlation(x), last.l1 * penalty)


@FORMS
def test_a_path(form):
    x, _ = planted(100, 60)
    models = path(x, 8, last_ratio=0.2, form=form)
    assert len(models[0].edges_) == 0 < len(models[1].edges_)
    assert models[-1].l1 == pytest.approx(0.2 * models[0].l1)
    for model in [*models, *path(x, [0.2, 0.4, 0.3], form=form)]:
        assert_optimal(model, correlation(x), model.l1)
    assert [model.l1 for model in path(x, [0.2, 0.4, 0.3])] == [0.2, 0.4, 0.3]


def test_a_warm_start():
    x, _ = planted(100, 60)
    model = Concord(0.2, warm_start=True).fit(x)
    cold = model.n_iter_
    assert model.fit(x).n_iter_ < cold / 2
    for l1 in (0.4, 0.1):
        assert_optimal(model.set_params(l1=l1).fit(x), correlation(x), l1)
    assert model.fit(x[:, :9]).omega_.shape == (9, 9)


def test_threads_do_not_change_the_answer():
    x, _ = planted(60, 900)
    one, three = (Concord(0.35, threads=threads).fit(x) for threads in (1, 3))
    assert three.summary_.threads == 3
    np.testing.assert_array_equal(one.omega_.toarray(), three.omega_.toarray())


def test_the_form_follows_the_shape():
    assert Concord().fit(planted(200, 300)[0]).summary_.method == "ista-cov"
    assert Concord(0.6).fit(planted(20, 300)[0]).summary_.method == "ista-obs"
