"""Models pass to and from LIBLINEAR itself."""

import numpy as np
import pytest
from scipy import sparse

from linear_problems import estimator, objective, problem
from longgrain import sgd

MODEL = "solver_type L2R_LR\nnr_class 2\nlabel 2 7\nnr_feature 2\nbias 10\nw\n1 \n-2 \n0.5 \n"


@pytest.fixture
def liblinear():
    return pytest.importorskip("liblinear.liblinearutil")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.txt"


def labelled(labels):
    """The labels first appear in the given order, and a row with no features makes a tie."""
    X, y = problem(len(labels))
    X = sparse.csr_matrix(sparse.vstack([X, X[[0]] * 0]))
    y = np.append(y, 0)
    y[: len(labels)] = range(len(labels))
    return X, np.array(labels)[y] if labels else y


def their_predictions(liblinear, path, X):
    return np.array(liblinear.predict([], X, liblinear.load_model(str(path)), "-q")[0])


def their_probabilities(liblinear, path, X):
    model = liblinear.load_model(str(path))
    return np.array(liblinear.predict([], X, model, "-q -b 1")[2])[
        :, np.argsort(model.get_labels())
    ]


@pytest.mark.parametrize("bias", ["", "-B 2.5"])
@pytest.mark.parametrize("labels", [(1, -1), (0, 1), (2, 1), (5, -3, 9, 0)])
@pytest.mark.parametrize("solver", range(8))
def test_their_classifiers_come_and_go(liblinear, path, solver, labels, bias):
    X, y = labelled(labels)
    liblinear.save_model(str(path), liblinear.train(y, X, f"-q -s {solver} {bias}"))
    expected = their_predictions(liblinear, path, X)
    model = sgd.from_liblinear(path)
    assert model.classes_.tolist() == sorted(labels)
    np.testing.assert_array_equal(model.predict(X), expected)
    if solver in (0, 6, 7):
        np.testing.assert_allclose(model.predict_proba(X), their_probabilities(liblinear, path, X))
    model.save(path)
    sgd.load(path).to_liblinear(path)
    np.testing.assert_array_equal(their_predictions(liblinear, path, X), expected)


@pytest.mark.parametrize("options", ["-s 11", "-s 12 -B 3", "-s 13 -B 1"])
def test_their_regressions(liblinear, path, options):
    X, y = labelled(())
    liblinear.save_model(str(path), liblinear.train(y, X, f"-q {options}"))
    expected = their_predictions(liblinear, path, X)
    np.testing.assert_allclose(sgd.from_liblinear(path).predict(X), expected, atol=1e-12)


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("labels", [(1, -1), (0, 1), (5, -3, 9)])
@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared_hinge", "squared"])
def test_they_predict_from_ours(liblinear, path, loss, labels, fit_intercept):
    X, y = labelled(labels)
    options = {"multi_class": "ovr"} if loss == "logistic" else {}
    model = estimator(loss, fit_intercept=fit_intercept, **options).fit(X, y)
    model.to_liblinear(path)
    np.testing.assert_allclose(their_predictions(liblinear, path, X), model.predict(X), atol=1e-12)
    if loss == "logistic":
        np.testing.assert_allclose(their_probabilities(liblinear, path, X), model.predict_proba(X))
    np.testing.assert_array_equal(sgd.from_liblinear(path).coef_, model.coef_)


@pytest.mark.parametrize("solver", [0, 2, 3, 5, 6])
def test_an_imported_model_has_the_options_that_train_it_again(liblinear, path, solver):
    X, y = labelled((1, 2, 3))
    liblinear.save_model(str(path), liblinear.train(y, X, f"-q -s {solver} -B 1 -e 1e-8"))
    model = sgd.from_liblinear(path)
    theirs = objective(model, X, y)
    assert model.fit(X, y).objective_ == pytest.approx(theirs, rel=1e-3 if solver == 3 else 1e-6)


@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16"])
def test_the_weights_favour_the_first_label(path, encoding):
    path.write_bytes(MODEL.replace("\n", "\r\n").encode(encoding))
    model = sgd.from_liblinear(path)
    assert (model.coef_.tolist(), model.intercept_.tolist()) == ([[-1, 2]], [-5])
    assert model.predict([[0, 0], [0, 3]]).tolist() == [2, 7]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("L2R_LR", "ONECLASS_SVM", "line 1: solver_type is 'ONECLASS_SVM'"),
        ("solver_type", "svm_type", "line 1: 'svm_type' does not belong"),
        ("label 2 7", "label 2 2", "line 3: label is '2 2', but must be 2 different"),
        ("nr_class 2", f"nr_class {10**12}", "line 3: label"),
        ("nr_feature 2", f"nr_feature {10**12}", "1,000,000,000,001 weights, but there are 3"),
        ("bias 10\n", "", "no line 'bias'"),
        ("-2 ", "nan", "line 8: 'nan' is not a finite number"),
        ("0.5 \n", "", "3 weights, but there are 2"),
        ("0.5 \n", "0.5 1", "3 weights, but there are more"),
        (MODEL, "", "not a whole LIBLINEAR model"),
    ],
)
def test_bad_files(path, old, new, message):
    path.write_text(MODEL.replace(old, new))
    with pytest.raises(ValueError, match=rf"model\.txt.*{message}"):
        sgd.from_liblinear(path)


def test_what_their_format_cannot_hold(path):
    X, y = problem()
    for labels in (["a", "b"], [0, 2**31]):
        with pytest.raises(ValueError, match="32-bit whole numbers"):
            sgd.LinearSVC().fit(X, np.array(labels)[y]).to_liblinear(path)
    with pytest.raises(ValueError, match="2 targets"):
        sgd.ElasticNet().fit(X, np.column_stack([y, y])).to_liblinear(path)
    assert not path.exists()
