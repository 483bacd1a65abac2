"""POT's estimators for domain adaptation. `longgrain.ot.DomainAdapter` is the faster way."""

import warnings
from collections.abc import Callable
from typing import Any

from longgrain import _core
from longgrain._arrays import float64_array
from longgrain._controls import controls
from longgrain._summary import ConvergenceWarning
from longgrain.ot._labels import label_codes
from longgrain.pot import _adaptation
from longgrain.pot._emd import DEFAULT_PIVOTS, emd
from longgrain.pot._kinds import Kind
from longgrain.pot._options import iteration_cap, not_covered, number
from longgrain.pot._problem import read_problem

__all__ = ["EMDTransport", "SinkhornL1l2Transport"]

_DEFAULT_ROUNDS, _MOST_ROUNDS = 10, 2000


class EMDTransport(_adaptation.BaseTransport):
    """Adapts by the exact plan between the two samples. After `fit`, it is `coupling_`."""

    def __init__(
        self,
        metric: Any = "sqeuclidean",
        norm: str | None = None,
        log: bool = False,
        distribution_estimation: Callable[[Any], Any] = _adaptation.distribution_estimation_uniform,
        out_of_sample_map: str = "ferradans",
        limit_max: float = 10,
        max_iter: int = DEFAULT_PIVOTS,
    ) -> None:
        self.metric = metric
        self.norm = norm
        self.log = log
        self.distribution_estimation = distribution_estimation
        self.out_of_sample_map = out_of_sample_map
        self.limit_max = limit_max
        self.max_iter = max_iter

    def fit(self, Xs: Any, ys: Any = None, Xt: Any = None, yt: Any = None) -> "EMDTransport":
        """Solves the transport from `Xs` to `Xt`.

        With both `ys` and `yt`, pairs of different labels cost more. -1 is no label.
        """
        self._fit_costs(Xs, ys, Xt, yt)
        self.coupling_, record = emd(self.mu_s, self.mu_t, self.cost_, self.max_iter, log=True)
        self.log_ = record if self.log else {}
        return self


class SinkhornL1l2Transport(_adaptation.BaseTransport):
    """Adapts by the plan that minimises <M, X> + reg_e sum X log X + reg_cl sum_g |X_g|.

    A group g is the sources of one class within one column.
    """

    def __init__(
        self,
        reg_e: float = 1.0,
        reg_cl: float = 0.1,
        max_iter: int = _DEFAULT_ROUNDS,
        max_inner_iter: int = 200,
        tol: float = 1e-8,
        verbose: bool = False,
        log: bool = False,
        metric: Any = "sqeuclidean",
        norm: str | None = None,
        distribution_estimation: Callable[[Any], Any] = _adaptation.distribution_estimation_uniform,
        out_of_sample_map: str = "ferradans",
        limit_max: float = 10,
    ) -> None:
        self.reg_e = reg_e
        self.reg_cl = reg_cl
        self.max_iter = max_iter
        self.max_inner_iter = max_inner_iter
        self.tol = tol
        self.verbose = verbose
        self.log = log
        self.metric = metric
        self.norm = norm
        self.distribution_estimation = distribution_estimation
        self.out_of_sample_map = out_of_sample_map
        self.limit_max = limit_max

    def fit(
        self, Xs: Any, ys: Any = None, Xt: Any = None, yt: Any = None
    ) -> "SinkhornL1l2Transport":
        """Solves the transport from `Xs` to `Xt`, as `EMDTransport.fit` does, but needs `ys`."""
        if ys is None:
            raise ValueError("ys is needed")
        reg, eta = number(self.reg_e, "reg_e"), number(self.reg_cl, "reg_cl")
        if not (0 < reg < float("inf") and 0 <= eta < float("inf")):
            raise ValueError(f"reg_e is {reg} and reg_cl is {eta}, but must be > 0 and >= 0")
        self._fit_costs(Xs, ys, Xt, yt)
        problem = read_problem(self.mu_s, self.mu_t, self.cost_).balanced()
        labels = label_codes(_adaptation.read_labels(ys, "ys", len(self.cost_)), "ys")
        rounds = iteration_cap(self.max_iter, _DEFAULT_ROUNDS) or max(self.max_iter, _MOST_ROUNDS)
        tol = min(max(float(self.tol), 0), 1e200)  # POT takes any number.
        with controls(None, tol, rounds, None, False) as chosen:
            plan, losses, gap, converged = _core.ot_entropic_group_lasso(
                float64_array(problem.M), problem.a, problem.b, labels, reg, eta, chosen
            )
        if not converged:
            warnings.warn(
                f"stopped at max_iter after {len(losses)} rounds; the plan is feasible, and at "
                f"most {gap:.3g} above the optimum",
                ConvergenceWarning,
                stacklevel=2,
            )
        self.coupling_ = Kind.widest(self.mu_s, self.mu_t, self.cost_).array(plan)
        self.log_ = {"loss": losses} if self.log else {}
        return self


def __getattr__(name: str) -> Any:
    raise not_covered(__name__, name, __all__)
