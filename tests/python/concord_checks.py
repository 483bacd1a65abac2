"""Planted graphs, and CONCORD's definition written plainly in NumPy."""

import numpy as np


def planted(samples, variables, seed=0, strength=0.3):
    """Gaussian samples, and the true edges: a ring, and one chord at each fourth variable."""
    ring = np.arange(variables)
    edges = {(i, (i + 1) % variables) for i in ring} | {(i, (i + 6) % variables) for i in ring[::4]}
    edges = {(int(min(edge)), int(max(edge))) for edge in edges}
    generator = np.random.default_rng(seed)
    precision = np.eye(variables)
    for i, j in sorted(edges):
        precision[i, j] = precision[j, i] = strength * generator.choice([-1, 1])
    noise = generator.normal(size=(variables, samples))
    return np.linalg.solve(np.linalg.cholesky(precision).T, noise).T.copy(), edges


def edge_set(model):
    return {edge[:2] for edge in model.edges_}


def objective(w, s, l1, l2=0.0):
    off = (w != 0) & ~np.eye(len(w), dtype=bool)
    penalty = (np.broadcast_to(l1, w.shape)[off] * np.abs(w[off])).sum()
    return -np.log(np.diag(w)).sum() + np.vdot(w @ s, w) / 2 + penalty + l2 * (w**2).sum()


def assert_optimal(model, s, l1, l2=0.0, tol=2e-8):
    w = model.omega_.toarray()
    assert model.summary_.status == "converged"
    assert model.omega_.nnz == np.count_nonzero(w)
    np.testing.assert_array_equal(w, w.T)
    gradient = (s @ w + w @ s) / 2 - np.diag(1 / np.diag(w)) + 2 * l2 * w
    penalty = np.where(np.eye(len(w), dtype=bool), 0, l1)
    excess = np.where(
        w == 0, np.maximum(np.abs(gradient) - penalty, 0), gradient + np.copysign(penalty, w)
    )
    units = np.sqrt(np.add.outer(np.diag(s), np.diag(s)) / 2 + 2 * l2)
    assert np.abs(excess / units).max() <= tol
    np.testing.assert_allclose(model.objective_, objective(w, s, l1, l2), rtol=1e-10, atol=1e-10)
