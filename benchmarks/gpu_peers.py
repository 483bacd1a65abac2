"""Sinkhorn and DROT in plain PyTorch, and the search for their fastest good setting."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import torch
from torch import Tensor

# After each iteration it yields a way to get the plan, which costs nothing unless it is used.
Iteration: TypeAlias = Iterator[Callable[[], Tensor]]
Judge: TypeAlias = Callable[[Tensor], bool]


@dataclass
class Transport:
    cost: Tensor
    a: Tensor
    b: Tensor
    labels: Tensor | None = None  # With these, a group lasso of weight w.
    w: float = 0.0

    def classes(self) -> Tensor:
        """One row for each class, which marks its members."""
        return torch.nn.functional.one_hot(self.labels).T.to(self.cost.dtype)

    def objective(self, plan: Tensor) -> float:
        """Of the plan once made feasible, in float64. NaN if it is not finite."""
        plan, a, b = plan.double(), self.a.double(), self.b.double()
        plan = plan * (a / plan.sum(1).clamp(min=1e-300)).clamp(max=1)[:, None]
        plan *= (b / plan.sum(0).clamp(min=1e-300)).clamp(max=1)
        spare, room = (a - plan.sum(1)).clamp(min=0), (b - plan.sum(0)).clamp(min=0)
        plan.addr_(spare, room / room.sum().clamp(min=1e-300))
        return self._value(plan)

    def is_near(self, plan: Tensor, optimum: float, error: float) -> bool:
        """Either once made feasible, or as it stands if its marginals are that near too."""
        if self.objective(plan) <= optimum * (1 + error):
            return True
        plan = plan.double()
        missed = (plan.sum(1) - self.a).abs().sum() + (plan.sum(0) - self.b).abs().sum()
        return float(missed) <= error and abs(self._value(plan) - optimum) <= error * optimum

    def _value(self, plan: Tensor) -> float:
        value = (plan * self.cost).sum()
        if self.labels is not None:
            value += self.w * (self.classes().double() @ plan.square()).sqrt().sum()
        return float(value)


def sinkhorn(problem: Transport, final_eps: float, decay: float) -> Iteration:
    """In the log domain. eps begins at `decay`, and shrinks by that factor to `final_eps`."""
    cost, log_a, log_b = problem.cost, problem.a.log(), problem.b.log()
    u, v = torch.zeros_like(log_a), torch.zeros_like(log_b)
    work, eps = torch.empty_like(cost), 1.0

    def plan() -> Tensor:
        return ((u[:, None] + v - cost) / eps).exp()

    while True:
        eps = max(final_eps, eps * decay)
        u = eps * (log_a - torch.add(v / eps, cost, alpha=-1 / eps, out=work).logsumexp(1))
        v = eps * (log_b - torch.add(u[:, None] / eps, cost, alpha=-1 / eps, out=work).logsumexp(0))
        yield plan


def drot(problem: Transport, rho: float) -> Iteration:
    cost, a, b = problem.cost, problem.a, problem.b
    m, n = cost.shape
    cost = cost - cost.amin(1, keepdim=True)
    cost -= cost.amin(0)
    classes = None if problem.labels is None else problem.classes()
    plan, r, s = torch.zeros_like(cost), -a, -b
    u, v = torch.zeros_like(a), torch.zeros_like(b)  # The potentials, times rho.
    while True:
        plan.add_(cost, alpha=-rho).add_(u[:, None]).add_(v).clamp_(min=0)
        if classes is not None:
            norms = (classes @ plan.square()).sqrt()
            plan.mul_((1 - rho * problem.w / norms).clamp(min=0)[problem.labels])
        new_r, new_s = plan.sum(1) - a, plan.sum(0) - b
        rows, columns = r - 2 * new_r, s - 2 * new_s
        shift = rows.sum() / (m + n)
        u += (rows - shift) / n
        v += (columns - shift) / m
        r, s = new_r, new_s
        yield lambda: plan


def now() -> float:
    """The time at which the device has finished its work."""
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def _advance(iteration: Iteration, steps: int) -> tuple[float, Tensor]:
    start = now()
    for _ in range(steps - 1):
        next(iteration)
    plan = next(iteration)
    return now() - start, plan()


def _steps_needed(iteration: Iteration, is_good: Judge, patience: float) -> int | None:
    """To within a tenth."""
    steps, spent = 0, 0.0
    while spent <= patience:
        more = 1 + steps // 10
        seconds, plan = _advance(iteration, more)
        spent += seconds if steps else 0  # The first call of a kernel loads it.
        steps += more
        if is_good(plan):
            return steps
    return None


def fastest(
    settings: Iterable[tuple[str, Callable[[], Iteration]]], is_good: Judge, patience: float
) -> tuple[float, str] | None:
    """Neither the search, nor the checks, nor making the plan feasible are timed."""
    best: tuple[float, str] | None = None
    for name, begin in settings:
        steps = _steps_needed(begin(), is_good, 1.5 * best[0] if best else patience)
        if steps is None:
            continue
        seconds, plan = _advance(begin(), steps)
        if is_good(plan) and (best is None or seconds < best[0]):
            best = seconds, f"{name}, {steps:,} iterations"
    return best
