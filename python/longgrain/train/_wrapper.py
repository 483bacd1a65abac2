"""An optimizer that stands in for another, so that the rest of PyTorch need not know."""

from collections import OrderedDict
from typing import Any

import torch

_STATE_HOOKS = (
    "_optimizer_state_dict_pre_hooks",
    "_optimizer_state_dict_post_hooks",
    "_optimizer_load_state_dict_pre_hooks",
    "_optimizer_load_state_dict_post_hooks",
)


def _forwarded(name: str) -> Any:
    """A plain alias would go stale, since load_state_dict() makes new lists and dicts."""
    return property(
        lambda self: getattr(self.optimizer, name),
        lambda self, value: setattr(self.optimizer, name, value),
        doc=f"The wrapped optimizer's {name}.",
    )


class Wrapper(torch.optim.Optimizer):  # type: ignore[misc]
    # Otherwise a GradScaler skips step() on a rank that overflows, and its peers would wait.
    _step_supports_amp_scaling = True

    param_groups = _forwarded("param_groups")
    state = _forwarded("state")
    defaults = _forwarded("defaults")

    def __init__(self, optimizer: torch.optim.Optimizer) -> None:
        if isinstance(optimizer, Wrapper):
            raise ValueError(f"optimizer is already wrapped in {type(optimizer).__name__}")
        self.optimizer = optimizer
        self._optimizer_step_pre_hooks: dict[int, Any] = OrderedDict()
        self._optimizer_step_post_hooks: dict[int, Any] = OrderedDict()
        for name in _STATE_HOOKS:
            setattr(self, name, getattr(optimizer, name, OrderedDict()))
        self._patch_step_function()

    def zero_grad(self, *args: Any, **kwargs: Any) -> None:
        """Resets the gradients."""
        self.optimizer.zero_grad(*args, **kwargs)

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Adds a group to the wrapped optimizer. Every rank must do so."""
        self.optimizer.add_param_group(param_group)

    def state_dict(self) -> Any:
        """The wrapped optimizer's state, on this rank."""
        return self.optimizer.state_dict()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Sets the wrapped optimizer's state, on this rank."""
        self.optimizer.load_state_dict(state_dict)

    def __getstate__(self) -> Any:
        raise TypeError(f"{type(self).__name__} cannot be copied or pickled: use save()")

    def _unscale(self) -> bool:
        """Does what a GradScaler leaves to us. Returns whether the gradients are fit to use."""
        if getattr(self, "found_inf", False):
            return False
        if (scale := getattr(self, "grad_scale", None)) is not None:
            inverse = 1 / float(scale)
            for parameter in {p for group in self.param_groups for p in group["params"]}:
                if parameter.grad is not None:
                    parameter.grad.mul_(inverse)
        return True

    def _note_step(self) -> None:
        """A scheduler of the wrapped optimizer warns unless it has seen that one step."""
        self.optimizer._opt_called = True
