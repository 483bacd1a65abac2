import re

import numpy as np
import pytest
from scipy import io, sparse

from longgrain.io import read_matrix_market
from saved_forms import FORMS, saved


def market(kind, *lines):
    return "\n".join([f"%%MatrixMarket matrix {kind}", *lines, ""])


def read(folder, text):
    matrix = read_matrix_market(saved(folder, text))
    return (matrix.toarray() if sparse.issparse(matrix) else matrix).tolist()


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_matrix(tmp_path, form):
    text = market("coordinate real general", "% café", "2 3 3", "2 3 +2", "2 1 1.5D+02", "1 2 0")
    matrix = read_matrix_market(saved(tmp_path, FORMS[form](text)))
    assert isinstance(matrix, sparse.csr_array)
    assert matrix.shape == (2, 3)
    assert matrix.indptr.tolist() == [0, 1, 3]
    assert matrix.indices.tolist() == [1, 0, 2]
    assert matrix.data.tolist() == [0, 150, 2]


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
@pytest.mark.parametrize("field", ["real", "integer"])
@pytest.mark.parametrize("dense", [False, True])
def test_what_scipy_writes_comes_back(tmp_path, symmetry, field, dense):
    rng = np.random.default_rng(0)
    a = 100 * rng.normal(size=(7, 5 if symmetry == "general" else 7))
    a = (a * (rng.random(a.shape) < 0.5)).astype(int if field == "integer" else float)
    if symmetry != "general":
        a = a + a.T if symmetry == "symmetric" else a - a.T
    path = tmp_path / "a.mtx"
    io.mmwrite(path, a if dense else sparse.coo_array(a), symmetry=symmetry, precision=17)
    matrix = read_matrix_market(path)
    assert isinstance(matrix, np.ndarray if dense else sparse.csr_array)
    assert matrix.dtype == np.float64
    np.testing.assert_array_equal(matrix if dense else matrix.toarray(), a)


@pytest.mark.parametrize("banner", ["%%MatrixMarket", "%MatrixMarket", "%% MATRIXMARKET"])
@pytest.mark.parametrize("listed", [["2 1"], ["1 2"], ["2 1", "1 2"]])
def test_a_symmetric_pattern_is_mirrored_once(tmp_path, banner, listed):
    text = f"{banner} Matrix COORDINATE Pattern SymMetric\n2 2 {len(listed) + 1}\n1 1\n"
    assert read(tmp_path, text + "\n".join(listed)) == [[1, 1], [1, 0]]


def test_mixed_triangles(tmp_path):
    lines = "3 3 3", "2 1 4", "1 3 5", "1 2 -4"
    skew = read(tmp_path, market("coordinate real skew-symmetric", *lines))
    assert skew == [[0, -4, 5], [4, 0, 0], [-5, 0, 0]]
    with pytest.raises(ValueError, match=r"entry \(1, 2\) is -4 and its mirror image is 4"):
        read(tmp_path, market("coordinate real symmetric", *lines))


def test_edge_cases_that_are_allowed(tmp_path):
    general = "coordinate integer general"
    assert read(tmp_path, market(general, "1 2 3", "1 2 1", "1 1 2.0", "1 2 1e1")) == [[2, 11]]
    assert read(tmp_path, market(general, "1 1 1", f"1 1 {-(2**63)}")) == [[-(2**63)]]
    assert read(tmp_path, market(general, "2 1 0")) == [[0], [0]]
    assert read(tmp_path, market(general, "0 0 0")) == []
    assert read(tmp_path, market("array real general", "1 1", "-Inf % why")) == [[-np.inf]]
    wide = read_matrix_market(saved(tmp_path, market(general, f"1 {10**12} 1", f"1 {10**12} 7")))
    assert (wide.shape, wide.indices.tolist()) == ((1, 10**12), [10**12 - 1])


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (market("coordinate real general", "2 2 2", "1 1 1"), 2, "2 entries, but the file ends"),
        (market("coordinate real general", "2 2 1", "1 1 1", "", "2 2 1"), 5, "promises only 1"),
        (market("coordinate real general", f"9 9 {10**12}", "1 1 1"), 2, "ends after 1"),
        (market("coordinate real general", f"{10**12} 9 {10**12}", "1 1 1"), 2, "ends after 1"),
        (market("array real general", f"{10**6} {10**6}", "1"), 2, "ends after 1"),
        (market("array real general", f"{10**12} {10**12}"), 2, "over 2^63 entries"),
        (market("coordinate real general", "2 3 1", "3 1 1"), 3, "the row is '3'"),
        (market("coordinate real general", "2 3 1", "1 4 1"), 3, "from 1 to 3"),
        (market("coordinate real general", "2 3 1", "0 1 1"), 3, "from 1 to 2"),
        (market("coordinate real general", "2 3 1", "1 -1 1"), 3, "the column is '-1'"),
        (market("coordinate real general", "2 3 1", "1 1.5"), 3, "the column is '1.5'"),
        (market("coordinate real general", "2 3 1", "1"), 3, "has no column"),
        (market("coordinate real general", "2 3 1", "1 1"), 3, "has no value"),
        (market("coordinate real general", "2 3 1", "1 1 5%"), 3, "'5%' is not a number"),
        (market("coordinate real general", "2 3 1", "1 1 1,5"), 3, "has a comma"),
        (market("coordinate real general", "2 3 1", "1 1 1e400"), 3, "beyond the largest"),
        (market("coordinate real general", "2 3 1", "1 1 1 2"), 3, "one word too many"),
        (market("coordinate pattern general", "2 3 1", "1 1 5"), 3, "a column and no value"),
        (market("array real general", "1 2", "1 2"), 3, "a line has one value"),
        (market("coordinate integer general", "2 3 1", "1 1 2.7"), 3, "not a whole number"),
        (market("array integer general", "1 1", "inf"), 3, "not a whole number"),
        (market("array integer general", "1 1", f"{2**53 + 1}"), 3, "would be rounded"),
        (market("coordinate real skew-symmetric", "2 2 1", "1 1 1"), 3, "on the diagonal"),
        (market("coordinate real symmetric", "2 3 0"), 2, "needs a square"),
        (market("coordinate real general", "2 3"), 2, "rows, columns and entries"),
        (market("coordinate real general", "-2 3 0"), 2, "a whole number"),
        (market("coordinate real general", "% no more"), 2, "ends before"),
        (market("coordinate complex hermitian", "1 1 1", "1 1 1 0"), 1, "values are complex"),
        (market("array pattern general", "1 1"), 1, "must have the coordinate format"),
        (market("coordinate real", "1 1 0"), 1, "the symmetry is ''"),
        (market("sparse real general", "1 1 0"), 1, "must be coordinate or array"),
        ("\n2 2 1\n1 1 1\n", 2, "must start with"),
    ],
    ids=range(32),
)
def test_a_fault_is_named_with_its_line(tmp_path, text, line, cause):
    with pytest.raises(ValueError, match=f"data, line {line}: .*{re.escape(cause)}"):
        read(tmp_path, text)


def test_a_matrix_that_cannot_fit_is_refused(tmp_path):
    with pytest.raises(MemoryError, match="check the sizes in its header"):
        read(tmp_path, market("coordinate real general", f"{10**15} 1 1", "1 1 1"))


def test_a_large_shuffled_file_on_any_number_of_threads(tmp_path):
    rng = np.random.default_rng(1)
    low, high = np.sort(rng.integers(0, 900, (2, 250_000)), axis=0)
    values = rng.normal(size=len(low))
    lines = map("{} {} {!r}".format, (high + 1).tolist(), (low + 1).tolist(), values.tolist())
    path = saved(tmp_path, market("coordinate real symmetric", f"900 900 {len(low)}", *lines))
    expected = np.zeros((900, 900))
    np.add.at(expected, (high, low), values)
    for threads in 1, 3:
        matrix = read_matrix_market(path, threads=threads)
        np.testing.assert_array_equal(matrix.toarray(), expected + np.tril(expected, -1).T)


def test_public_matrices_agree_with_scipy(transport_data):
    paths = set((transport_data.parent / "matrices").glob("*.mtx"))
    real = [path for path in paths if path.stem != "young1c"]
    assert real
    for path in real:
        assert (read_matrix_market(path) != sparse.csr_array(io.mmread(path))).nnz == 0
