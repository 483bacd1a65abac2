"""The optimizers that servers run. Each step takes its own, so a schedule is just a new `lr`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, TypeAlias

from longgrain import _core
from longgrain._checks import LARGEST_INT64, flag, integer, real

CoreRule: TypeAlias = _core.SgdRule | _core.AdamRule


@dataclass(frozen=True)
class SGD:
    """The rule of `torch.optim.SGD`, for one step."""

    lr: float = 1e-3
    _: KW_ONLY
    momentum: float = 0.0
    dampening: float = 0.0
    weight_decay: float = 0.0
    nesterov: bool = False
    maximize: bool = False

    def _to_core(self) -> CoreRule:
        return _core.SgdRule(
            real(self.lr, "lr"),
            real(self.momentum, "momentum"),
            real(self.dampening, "dampening"),
            real(self.weight_decay, "weight_decay"),
            flag(self.nesterov, "nesterov"),
            flag(self.maximize, "maximize"),
        )


@dataclass(frozen=True)
class Adam:
    """The rule of `torch.optim.Adam`. Its moments advance once in `window` steps."""

    lr: float = 1e-3
    _: KW_ONLY
    betas: tuple[float, float] = (0.9, 0.999)
    eps: float = 1e-8
    weight_decay: float = 0.0
    maximize: bool = False
    window: int = 1

    _decoupled: ClassVar[bool] = False

    def _to_core(self) -> CoreRule:
        if not isinstance(self.betas, Sequence) or len(self.betas) != 2:
            raise ValueError(f"betas is {self.betas!r}, but must be a pair of numbers")
        return _core.AdamRule(
            real(self.lr, "lr"),
            real(self.betas[0], "betas[0]"),
            real(self.betas[1], "betas[1]"),
            real(self.eps, "eps"),
            real(self.weight_decay, "weight_decay"),
            self._decoupled,
            flag(self.maximize, "maximize"),
            integer(self.window, "window", LARGEST_INT64),
        )


@dataclass(frozen=True, kw_only=True)
class AdamW(Adam):
    """The rule of `torch.optim.AdamW`, or with a `window` of `longgrain.train.AccumAdamW`."""

    weight_decay: float = 0.01

    _decoupled: ClassVar[bool] = True


Rule: TypeAlias = SGD | Adam | CoreRule
Rules: TypeAlias = Rule | Sequence[Rule]


def core_rules(rules: Rules, groups: int) -> list[CoreRule]:
    """A rule for each group. One alone serves them all."""
    if isinstance(rules, Sequence) and not isinstance(rules, str):
        return [_core_rule(rule, f"rules[{group}]") for group, rule in enumerate(rules)]
    return [_core_rule(rules, "rules")] * groups


def _core_rule(rule: object, name: str) -> CoreRule:
    if isinstance(rule, SGD | Adam):
        return rule._to_core()
    if isinstance(rule, _core.SgdRule | _core.AdamRule):
        return rule
    raise ValueError(f"{name} is {rule!r}, but must be a longgrain.hub.SGD, Adam or AdamW")
