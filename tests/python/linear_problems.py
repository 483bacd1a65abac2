"""Small problems for the linear models, and their objectives written out plainly."""

import os
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.special import logsumexp

from longgrain import sgd


def public_svmlight(name):
    """One of the public data sets, which are not ours to ship."""
    if not os.environ.get("LONGGRAIN_DATA"):
        pytest.skip("LONGGRAIN_DATA does not name the folder of public data sets")
    return Path(os.environ["LONGGRAIN_DATA"], "svmlight", name)


def problem(classes=2, samples=120, features=12, density=0.4, seed=0):
    """Sparse samples, and noisy labels from 0. With no classes, the labels are numbers."""
    random = np.random.default_rng(seed)
    present = random.random((samples, features)) < density
    X = sparse.csr_array(random.normal(0.3, 1, present.shape) * present)
    scores = X @ random.normal(size=(features, max(classes, 1)))
    scores += random.normal(size=scores.shape) + np.arange(scores.shape[1]) / 2
    return X, scores.argmax(axis=1) if classes else scores[:, 0] + 3


def estimator(loss, strength=1.0, **options):
    """`strength` is 1 / C, or 100 alpha."""
    if loss == "squared":
        return sgd.ElasticNet(strength / 100, **{"l1_ratio": 0, **options})
    if loss in ("logistic", "multinomial"):
        return sgd.LogisticRegression(C=1 / strength, **options)
    return sgd.LinearSVC(C=1 / strength, loss=loss, **options)


def problem_for(loss, **options):
    return problem({"squared": 0, "multinomial": 3}.get(loss, 2), **options)


def objective(model, X, y, weights=None, solution=None):
    """What `model` should minimise, at its own coefficients or those of another `solution`."""
    solution = solution or model
    coef, intercept = np.atleast_2d(solution.coef_), np.atleast_1d(solution.intercept_)
    scores = X @ coef.T + intercept
    weights = np.ones(len(y)) if weights is None else weights
    if model.penalize_intercept:
        coef = np.append(coef, intercept / model.intercept_scaling)
    penalty = (1 - model.l1_ratio) * np.sum(coef**2) / 2 + model.l1_ratio * np.abs(coef).sum()
    if isinstance(model, sgd.ElasticNet):
        return np.average((scores[:, 0] - y) ** 2, weights=weights) / 2 + model.alpha * penalty
    is_own = y[:, None] == model.classes_[-scores.shape[1] :]
    margins = np.where(is_own, scores, -scores)
    if isinstance(model, sgd.LinearSVC):
        losses = (np.maximum(0, 1 - margins) ** (1 if model.loss == "hinge" else 2)).sum(axis=1)
    elif model.multi_class == "multinomial" and scores.shape[1] > 1:
        losses = logsumexp(scores, axis=1) - scores[is_own]
    else:
        losses = np.logaddexp(0, -margins).sum(axis=1)
    return model.C * weights @ losses + penalty


def optimum(model, X, y, weights=None):
    """The least objective of a fitted `model`'s problem, by an interior-point method."""
    import cvxpy as cp

    X = sparse.csr_array(X).toarray()
    weights = np.ones(len(y)) if weights is None else weights
    outputs = len(np.atleast_2d(model.coef_))
    coef, intercept = cp.Variable((X.shape[1], outputs)), cp.Variable((1, outputs))
    scores = X @ coef + np.full((len(y), 1), float(model.fit_intercept)) @ intercept
    if model.penalize_intercept:
        coef = cp.vstack([coef, intercept / model.intercept_scaling])
    penalty = (1 - model.l1_ratio) * cp.sum_squares(coef) / 2 + model.l1_ratio * cp.sum(
        cp.abs(coef)
    )
    if isinstance(model, sgd.ElasticNet):
        total = weights @ cp.square(scores[:, 0] - y) / (2 * weights.sum()) + model.alpha * penalty
    else:
        is_own = y[:, None] == model.classes_[-outputs:]
        margins = cp.multiply(np.where(is_own, 1, -1), scores)
        if isinstance(model, sgd.LinearSVC):
            hinges = cp.pos(1 - margins)
            losses = cp.sum(hinges if model.loss == "hinge" else cp.square(hinges), axis=1)
        elif model.multi_class == "multinomial" and outputs > 1:
            losses = cp.log_sum_exp(scores, axis=1) - cp.sum(cp.multiply(is_own, scores), axis=1)
        else:
            losses = cp.sum(cp.logistic(-margins), axis=1)
        total = model.C * weights @ losses + penalty
    return cp.Problem(cp.Minimize(total)).solve(cp.CLARABEL, canon_backend=cp.SCIPY_CANON_BACKEND)


def assert_optimal(model, X, y, weights=None):
    reached, least = objective(model, X, y, weights), optimum(model, X, y, weights)
    assert model.summary_.status in ("optimal", "converged")
    assert model.objective_ == pytest.approx(reached, rel=1e-9)
    assert reached == pytest.approx(least, rel=1.2e-6, abs=1e-8)
    assert reached - model.gap_ <= least * (1 + 2e-7) + 1e-8  # The bound holds.
