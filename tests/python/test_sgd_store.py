"""Model files: what `save` keeps, and what `load` refuses."""

import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from linear_problems import estimator, problem, problem_for
from longgrain import sgd

FIXTURES = Path(__file__).parent / "fixtures" / "linear_v1"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.lgm"


def rewritten(path, change=None, members=None, compression=zipfile.ZIP_STORED):
    """The fixture, with its document changed or some members replaced."""
    with zipfile.ZipFile(FIXTURES / "logistic.lgm") as source:
        parts = {name: source.read(name) for name in source.namelist()}
    document = json.loads(parts["model.json"])
    if change is not None:
        change(document)
    parts |= {"model.json": json.dumps(document), **(members or {})}
    with zipfile.ZipFile(path, "w", compression) as target:
        for name, content in parts.items():
            target.writestr(name, content)
    return path


def npy(array, **header):
    file = io.BytesIO()
    if header:
        np.lib.format.write_array_header_1_0(file, {"fortran_order": False, **header})
    else:
        np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize("loss", ["logistic", "multinomial", "hinge", "squared"])
def test_a_loaded_model_is_the_saved_one(path, loss):
    X, y = problem_for(loss)
    frame = pd.DataFrame(X.toarray()).add_prefix("größe ")
    model = estimator(loss, l1_ratio=np.float32(0.5), time_limit=np.inf).fit(frame, y)
    model.save(str(path))
    loaded = sgd.load(path)
    assert type(loaded) is type(model)
    np.testing.assert_equal(vars(loaded), vars(model))
    assert loaded.conflicts_.largest_term == model.conflicts_.largest_term
    np.testing.assert_array_equal(loaded.predict(frame), model.predict(frame))


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["007", "=1+1"]),
        np.array(["a\n\ud800", "\u732b"], dtype=object),
        np.array([False, True]),
        np.array([2**62, 2**62 + 1]),
    ],
)
def test_labels_are_kept_as_they_are(path, labels):
    X, y = problem()
    sgd.LinearSVC(class_weight={labels[0]: 2}).fit(X, labels[y]).save(path)
    loaded = sgd.load(path)
    np.testing.assert_array_equal(loaded.classes_, labels, strict=True)
    assert loaded.class_weight == {labels[0]: 2}


def test_a_stream_goes_on_after_loading(path):
    X, y = problem(3)
    model = sgd.LinearSVC(threads=1).partial_fit(X[:60], y[:60], classes=[0, 1, 2])
    model.save(path)
    resumed = sgd.load(path).partial_fit(X[60:], y[60:])
    np.testing.assert_array_equal(resumed.coef_, model.partial_fit(X[60:], y[60:]).coef_)


def test_callbacks_and_generators_are_left_out(path):
    options = {"progress": lambda _: None, "random_state": np.random.default_rng(1)}
    sgd.LinearSVC(**options).fit(*problem()).save(path)
    assert sgd.load(path).get_params() == sgd.LinearSVC().get_params()


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def fill_the_disk(*_, **__):
        raise OSError(28, "No space left on device")

    with pytest.raises(NotFittedError):
        sgd.LinearSVC().save(path)
    path.write_text("old")
    monkeypatch.setattr(np.lib.format, "write_array", fill_the_disk)
    with pytest.raises(OSError, match=r"model\.lgm: No space"):
        sgd.LinearSVC().fit(*problem()).save(path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("name", "kind", "predictions"),
    [
        ("logistic", sgd.LogisticRegression, ["ash", "birch", "cedar"]),
        ("svc", sgd.LinearSVC, [-1, 1, 1]),
        ("elastic_net", sgd.ElasticNet, pytest.approx([1, 2, 4])),
    ],
)
def test_version_1_stays_readable(name, kind, predictions):
    model = sgd.load(FIXTURES / f"{name}.lgm")
    assert type(model) is kind
    assert model.predict([[0, 0], [1, 0], [0, 1]]).tolist() == predictions
    assert model.summary_.status in ("optimal", "converged")


def test_a_newer_version_says_what_to_do(path):
    with pytest.raises(ValueError, match=r"format version 2, .* upgrade longgrain"):
        sgd.load(rewritten(path, lambda document: document.update(version=2, kind="Future")))


@pytest.mark.parametrize("content", [b"", b"1 1:1\n", pickle.dumps(print), npy(np.ones(2))])
def test_other_files(path, content):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=r"model\.lgm: this is not a longgrain model"):
        sgd.load(path)


def test_a_cut_or_a_changed_byte_never_gives_another_model(path):
    whole = (FIXTURES / "logistic.lgm").read_bytes()
    expected = vars(sgd.load(FIXTURES / "logistic.lgm"))
    for at in range(0, len(whole), 23):
        path.write_bytes(whole[:at])
        with pytest.raises(ValueError, match=r"model\.lgm: "):
            sgd.load(path)
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x81]) + whole[at + 1 :])
        try:
            loaded = sgd.load(path)
        except ValueError:
            continue
        np.testing.assert_equal(vars(loaded), expected)


def fitted(**values):
    return {"change": lambda document: document["fitted"].update(values)}


@pytest.mark.parametrize(
    "damage",
    [
        {"change": lambda document: document.update(kind="load")},
        {"change": lambda document: document.update(kind="Conflicts")},
        {"change": lambda document: document.update(version="1")},
        {"change": lambda document: document["parameters"].update(unknown=1)},
        {"change": lambda document: document["fitted"].pop("classes_")},
        fitted(n_features_in_=3),
        fitted(coef_={"csr": [10**11, 2, None]}),
        fitted(intercept_={"array": 0}),
        fitted(classes_={"objects": ["ash"]}),
        fitted(summary_={"record": ["LinearSVC", {}]}),
        fitted(_table={"dict": [["width", -1]]}),
        {"members": {"model.json": "[" * 100_000}},
        {"members": {"0.npy": npy(np.full((3, 2), np.nan))}},
        {"members": {"0.npy": npy(np.array([print]))}},
        {"members": {"0.npy": npy(None, descr="<f8", shape=(10**6, 10**6))}},
        {"members": {"0.npy": npy(None, descr="<U0", shape=(10**15,))}},
        {"compression": zipfile.ZIP_DEFLATED},
    ],
)
def test_files_that_save_never_writes(path, damage):
    assert sgd.load(rewritten(path)).n_features_in_ == 2
    with pytest.raises(ValueError, match=r"model\.lgm: the model is damaged"):
        sgd.load(rewritten(path, **damage))


def test_a_file_sets_only_stored_attributes(path):
    model = sgd.load(rewritten(path, **fitted(predict=1)))
    assert model.predict([[0, 0]]).tolist() == ["ash"]
