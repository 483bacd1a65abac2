import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file, make_classification
from sklearn.linear_model import LogisticRegression

import longgrain as lg

X, Y = make_classification(600, class_sep=2, random_state=0)
Y = 2 * Y - 1


def write_samples():
    dump_svmlight_file(X[:500], Y[:500], "train.svm")
    for name in ("test.svm", "new.svm"):
        dump_svmlight_file(X[500:], Y[500:], name)


def follow(page):
    write_samples()
    page.python("read_svmlight")
    expected = LogisticRegression(tol=1e-10).fit(X[:500], Y[:500]).coef_
    assert lg.sgd.load("model.lgm").coef_ == pytest.approx(expected, abs=1e-3)

    batches = zip(np.split(X[:500], 5), np.split(Y[:500], 5), strict=True)
    assert page.python("partial_fit", batches=batches)["model"].score(X[500:], Y[500:]) > 0.9
