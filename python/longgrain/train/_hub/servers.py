"""Moves an optimizer's state between torch's form and the servers'."""

from collections.abc import Sequence
from typing import Any

import torch

from longgrain._distributed.world import plain_tensors
from longgrain.hub import Client, State, TensorState
from longgrain.train import _fused
from longgrain.train._hub.tensors import Tensors

_ADAM = ("exp_avg", "exp_avg_sq", "window_mean")


class Watch:
    """Tells whether the user has written to the parameters, or given the optimizer a state."""

    def __init__(self, optimizer: torch.optim.Optimizer, tensors: Tensors) -> None:
        self._optimizer, self._parameters = optimizer, tensors.parameters
        self._homes = [parameter.detach() for parameter in self._parameters]  # The client's.
        self._state = optimizer.state
        self.accept_parameters()

    def parameters_changed(self) -> bool:
        return self._marks() != self._accepted

    def state_is_here(self) -> bool:
        """As after load_state_dict(), which makes a new dict, or after state.clear()."""
        state = self._optimizer.state
        return state is not self._state or not state or any(state.values())

    def accept_parameters(self) -> None:
        self._accepted = self._marks()

    def accept_update(self) -> None:
        """The client has written the job's values to where the parameters lay at the start."""
        for parameter, home in zip(self._parameters, self._homes, strict=True):
            if parameter.data_ptr() != home.data_ptr():
                parameter.detach().copy_(home)
        _fused.note_changed(self._parameters)
        self.accept_parameters()

    def forget_state(self) -> None:
        """The servers have it. Empty entries stay, by which a reset of the state shows."""
        self._state = self._optimizer.state
        self._state.clear()
        self._state.update({parameter: {} for parameter in self._parameters})

    def _marks(self) -> list[tuple[int, int]]:
        return [(parameter._version, parameter.data_ptr()) for parameter in self._parameters]


def fill_state(
    optimizer: torch.optim.Optimizer, tensors: Tensors, rows: Sequence[TensorState]
) -> None:
    """Gives the optimizer the state that its own steps would have left."""
    with plain_tensors():
        for parameter, number, row in zip(tensors.parameters, tensors.groups, rows, strict=False):
            if row.updates == 0 or row.first is None:
                continue
            group, state = optimizer.param_groups[number], optimizer.state[parameter]
            if isinstance(optimizer, torch.optim.SGD):
                state["momentum_buffer"] = _like(parameter, row.first)
                continue
            for key, moment in zip(_ADAM, (row.first, row.second, row.window_mean), strict=True):
                if moment is not None:
                    state[key] = _like(parameter, moment)
            _fused.count_adam_step([parameter], [state], group.get("window"))
            device = parameter.device if group.get("fused") else "cpu"
            state["step"] = state["step"].fill_(row.updates).to(device)


def upload(
    client: Client, optimizer: torch.optim.Optimizer, tensors: Tensors, watch: Watch, steps: int
) -> None:
    """Makes what the user has changed the job's. Collective, unless all is as it was."""
    if watch.state_is_here():
        rows = [_row(p, optimizer.state.get(p, {})) for p in tensors.parameters]
    else:
        old = list(zip(tensors.parameters, client.state().tensors, strict=False))
        if all(torch.equal(p.detach().cpu(), torch.from_numpy(row.values)) for p, row in old):
            watch.accept_parameters()  # As when one worker borrowed the model to try other values.
            return
        rows = [TensorState(p, r.first, r.second, r.window_mean, r.updates) for p, r in old]
    client.restore(State(steps, [*rows, TensorState(tensors.digest)]))
    watch.forget_state()
    watch.accept_update()


def _row(parameter: torch.Tensor, state: _fused.State) -> TensorState:
    if "step" in state:
        first, second, mean = map(state.get, _ADAM)
        return TensorState(parameter, first, second, mean, int(state["step"]))
    momentum = state.get("momentum_buffer")
    if momentum is None:
        return TensorState(parameter)
    return TensorState(parameter, momentum.to_dense(), updates=1)


def _like(parameter: torch.Tensor, array: Any) -> torch.Tensor:
    return torch.empty_like(parameter).copy_(torch.as_tensor(array).view(parameter.shape))
