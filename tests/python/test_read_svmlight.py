import bz2
import gzip
import lzma
import os
import re
import tarfile
import threading
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from longgrain.io import read_svmlight
from longgrain.io._svmlight import read_svmlight_files
from saved_forms import FORMS, saved

TEXT = "# café\n+1 qid:72048431380967004 3:0.5 1:-2 # 2:7\n-1\n2.5 qid:4 2:1e1#x\n"


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows(tmp_path, form):
    x, y, queries = read_svmlight(saved(tmp_path, FORMS[form](TEXT)), query_id=True)
    assert isinstance(x, sparse.csr_array)
    assert x.indices.dtype == np.int32
    assert x.indices.tolist() == [0, 2, 1]
    assert x.toarray().tolist() == [[-2, 0, 0.5], [0, 0, 0], [0, 10, 0]]
    assert y.tolist() == [1, -1, 2.5]
    assert queries.tolist() == [72048431380967004, 0, 4]


def test_the_base_is_found_or_given(tmp_path):
    zero, one = saved(tmp_path, "1 0:1 2:1", "zero"), saved(tmp_path, "1 1:5", "one")
    assert read_svmlight(zero)[0].toarray().tolist() == [[1, 0, 1]]
    assert read_svmlight(one)[0].toarray().tolist() == [[5]]
    assert read_svmlight(str(one), zero_based=True)[0].toarray().tolist() == [[0, 5]]
    assert [read_svmlight_files([path])[0].zero_based for path in (zero, one)] == [True, False]
    with pytest.raises(ValueError, match="zero, line 1: this has index 0"):
        read_svmlight(zero, zero_based=False)


def test_a_list_shares_its_base_and_width(tmp_path):
    paths = [saved(tmp_path, "1 1:5", "a"), saved(tmp_path, "2 0:1 2:1", "b")]
    (first, y1), (second, y2) = read_svmlight(paths)
    assert (first.toarray().tolist(), second.toarray().tolist()) == ([[0, 5, 0]], [[1, 0, 1]])
    assert (y1.tolist(), y2.tolist()) == ([1], [2])


def test_a_given_width_pads_or_ignores_and_counts(tmp_path):
    path = saved(tmp_path, "1 1:1 3:2 4:3\n0 4:1 3000000000:1\n1 2:7 4:1\n")
    with pytest.warns(UserWarning, match=r"ignored 2 of its features \(4 of its entries\)"):
        x, _ = read_svmlight(path, 3)
    assert x.toarray().tolist() == [[1, 0, 2], [0, 0, 0], [0, 7, 0]]
    assert read_svmlight(saved(tmp_path, "1 2:1"), 4)[0].toarray().tolist() == [[0, 1, 0, 0]]
    assert read_svmlight(saved(tmp_path, "1 2:1"), 2**40)[0].shape == (1, 2**40)


@pytest.mark.parametrize("index", [2**31 - 1, 2**31, 3_000_000_000, 2**63 - 2])
@pytest.mark.parametrize("base", [0, 1])
def test_a_huge_index_costs_nothing(tmp_path, index, base):
    x, _ = read_svmlight(saved(tmp_path, f"1 {base}:2\n1 {index}:1\n"))
    assert x.shape == (2, index + 1 - base)
    assert x.indices.tolist() == [0, index - base]


def test_values_are_correctly_rounded(tmp_path):
    bits = np.random.default_rng(0).integers(0, 0x7FE << 52, 2000).view(float).tolist()
    words = [form % value for value in bits for form in ("%r", "%.5e", "-%.25g")]
    words += ["9007199254740993", "9007199254740993." + "0" * 800 + "1", "2.2250738585072011e-308"]
    words += ["2.4703282292062328e-324", "2.4703282292062327e-324", "1e-999", "-1e-99999999999999"]
    words += ["0." + "0" * 400 + "1", "1.7976931348623158e308", "+2", "5.", "-.5", "-0", "007"]
    x, y = read_svmlight(saved(tmp_path, "".join(f"{word} 1:{word}\n" for word in words)))
    expected = np.array([float(word) for word in words])
    assert x.data.tobytes() == y.tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 1:1 1:2", "index 1 appears twice"),
        ("1 5:1 2:1 05:2", "index 5 appears twice"),
        ("1 4:", "'4:' has no value"),
        ("1 4: 5", "'4:' has no value"),
        ("1 1:nan", "'1:nan' is not finite"),
        ("1 1:-Infinity", "is not finite"),
        ("1 1:1e999", "beyond the largest"),
        ("1 1:" + "9" * 400 + "e-5", "beyond the largest"),
        ("1 1:0,5", "has a comma"),
        ("1 1:2:3", "'2:3' is not a number"),
        ("1 1:1.#INF 2:1", "'1.#INF' is not a number"),
        ("1 1:0x10", "is not a number"),
        ("1 1:+-2", "is not a number"),
        ("1 1:é", r"'\xc3\xa9' is not a number"),
        ("1,2,3", "'1,2,3' is not one label"),
        ("1,2 3:1", "a list of labels"),
        ("1 2 3", "'2' is not of the form index:value"),
        ("1:1 2:1", "not a label"),
        ("cat 1:1", "the label 'cat' is not a number"),
        ("nan 1:1", "the label 'nan' is not finite"),
        ("1 -1:1", "must be a whole number"),
        ("1 1.5:1", "must be a whole number"),
        ("1 :1", "must be a whole number"),
        (f"1 {2**64 + 1}:1", "above the limit of 2^63 - 2"),
        ("1 qid:x 1:1", "fits in 64 bits"),
        ("1 1:1 qid:3", "straight after the label"),
        ("%%MatrixMarket matrix", "may be a Matrix Market file"),
        ("\0\0\0", "is not a number"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, line, cause):
    path = saved(tmp_path, f"# top\r\n1 1:1\r\n\r\n{line}\r\nanother fault\r\n")
    with pytest.raises(ValueError, match=f"^{re.escape(str(path))}, line 4: .*{re.escape(cause)}"):
        read_svmlight(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "has no rows"),
        (b"# only this\n\n", "has no rows"),
        (gzip.compress(TEXT.encode())[:-9], "damaged or cut short"),
        (bz2.compress(TEXT.encode())[:20] + bytes(50), "damaged or cut short"),
        (lzma.compress(TEXT.encode())[:30] + bytes(90), "damaged or cut short"),
        (tarfile.TarInfo("a9a").tobuf(), "a tar archive"),
        (b"PK\x03\x04", "a zip archive"),
        (bytes(2**23), "binary data"),
    ],
    ids=range(8),
)
def test_a_file_of_another_kind_is_named(tmp_path, content, cause):
    with pytest.raises(ValueError, match=f"data: .*{cause}"):
        read_svmlight(saved(tmp_path, content))


def test_bad_arguments(tmp_path):
    path = saved(tmp_path, TEXT)
    for name, value in ("n_features", -1), ("n_features", 2.5), ("zero_based", "1"), ("threads", 0):
        with pytest.raises(ValueError, match=f"{name} is"):
            read_svmlight(path, **{name: value})
    with pytest.raises(ValueError, match="name of a file"):
        read_svmlight(3)
    with pytest.raises(FileNotFoundError):
        read_svmlight([path, tmp_path / "absent"])


@pytest.mark.parametrize("threads", [1, 3])
def test_many_blocks_and_a_line_longer_than_one(tmp_path, threads):
    long = "7 " + " ".join(f"{index}:{index}.5" for index in range(1, 350_001)) + "\n"
    short = "1 2:3 #" + "-" * 100 + "\n"
    text = short * 50_000 + long + short * 50_000
    x, y = read_svmlight(saved(tmp_path, text), threads=threads)
    assert (x.shape, x.nnz, y[50_000]) == ((100_001, 350_000), 450_000, 7)
    np.testing.assert_array_equal(x[[50_000]].data, np.arange(1.5, 350_001))
    with pytest.raises(ValueError, match="line 100002: "):
        read_svmlight(saved(tmp_path, text + "x\n" * 100_000), threads=threads)


def test_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=pipe.write_text, args=("1 2:3\n" * 50_000,), daemon=True)
    writer.start()
    assert read_svmlight(pipe)[0].sum(axis=0).tolist() == [0, 150_000]
    writer.join()


def test_public_sets_agree_with_scikit_learn(transport_data):
    folder = Path(transport_data).parent / "svmlight"
    for name in "heart_scale", "a9a_qid_zero_based.head500", "rcv1_small.test.svm", "a9a.t":
        (x, y), (their_x, their_y) = read_svmlight(folder / name), load_svmlight_file(folder / name)
        assert (x != sparse.csr_array(their_x)).nnz == 0
        np.testing.assert_array_equal(y, their_y)
