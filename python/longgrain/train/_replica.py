"""This rank's model and optimizer: which tensors they hold, and which of those are exchanged."""

from typing import Any

import torch

from longgrain.train._buckets import Entry, memory_order
from longgrain.train._overlap import find_overlap


class Replica:
    """A parameter is exchanged from the time it is in the optimizer and requires a gradient.

    It stays so if it is frozen again, since the ranks' copies of it differ by then.
    """

    def __init__(self, model: torch.nn.Module, optimizer: torch.optim.Optimizer) -> None:
        self.model, self.optimizer = model, optimizer
        self.entries: list[Entry] = []
        self._layout: list[tuple[object, ...]] = []
        self._exchanged: set[torch.Tensor] = set()

    def has_changed(self) -> bool:
        return self._current_layout() != self._layout

    def lay_out(self, also: frozenset[str] = frozenset()) -> list[torch.Tensor]:
        """Makes `entries` anew, with the parameters named in `also`. Returns the newcomers."""
        self._refuse_aliases()
        before = self._exchanged
        self._exchanged = before | {p for name, p in self.parameters().items() if name in also}
        self._layout = self._current_layout()
        self.entries = [Entry(p, group, memory_order(p)) for group, p in self._trained()]
        self._exchanged = {entry.parameter for entry in self.entries}
        return [entry.parameter for entry in self.entries if entry.parameter not in before]

    def exchanged_names(self) -> list[str]:
        return [name for name, p in self.parameters().items() if p in self._exchanged]

    def parameters(self) -> dict[str, torch.Tensor]:
        return dict(self.model.named_parameters()) | self.outsiders()

    def outsiders(self) -> dict[str, torch.Tensor]:
        """The parameters that the optimizer has and the model has not."""
        inside = set(self.model.parameters())
        return {
            f"param_groups[{number}][{index}]": parameter
            for number, group in enumerate(self.optimizer.param_groups)
            for index, parameter in enumerate(group["params"])
            if parameter not in inside
        }

    def buffers(self) -> dict[str, torch.Tensor]:
        named = self.model.named_buffers()
        return {name: buffer for name, buffer in named if buffer.layout == torch.strided}

    def shared_buffers(self, everyones: list[dict[str, str]]) -> list[torch.Tensor]:
        """Given all ranks' facts, leaves out those that have grown apart, as a cache may."""
        return [
            buffer
            for name, buffer in sorted(self.buffers().items(), key=lambda named: named[0])
            if len({facts.get(f"buffer {name}") for facts in everyones}) == 1
        ]

    def random_state(self) -> dict[str, torch.Tensor]:
        device = next(self.model.parameters()).device
        on_gpu = {"cuda": torch.cuda.get_rng_state(device)} if device.type == "cuda" else {}
        return {"cpu": torch.get_rng_state()} | on_gpu

    def set_random_state(self, random: dict[str, torch.Tensor]) -> None:
        torch.set_rng_state(random["cpu"])
        device = next(self.model.parameters()).device
        if device.type == "cuda" and "cuda" in random:
            torch.cuda.set_rng_state(random["cuda"], device)

    def facts(self) -> dict[str, str]:
        """What must be the same on all ranks at the start, in words."""
        buffers = {f"buffer {name}": f"({_describe(b)})" for name, b in self.buffers().items()}
        return self.parameter_facts() | buffers

    def parameter_facts(self) -> dict[str, str]:
        entries = {entry.parameter: entry for entry in self.entries}
        facts = {}
        for name, parameter in self.parameters().items():
            role = "not trained"
            if entry := entries.get(parameter):
                order = "" if parameter.is_contiguous() else f" with axes in the order {entry.axes}"
                role = f"trained in group {entry.group}{order}"
            facts[f"parameter {name}"] = f"({_describe(parameter)}, {role})"
        return facts

    def _refuse_aliases(self) -> None:
        """Values that two parameters hold would be mixed twice."""
        if pair := find_overlap(parameter for _, parameter in self._trained()):
            first, second = (name for name, p in self.parameters().items() if p in set(pair))
            raise ValueError(
                f"the trained parameters {first} and {second} share memory: tie them by using one "
                "Parameter in both places, and take any view of it in forward()"
            )

    def _trained(self) -> list[tuple[int, torch.Tensor]]:
        return [
            (number, parameter)
            for number, group in enumerate(self.optimizer.param_groups)
            for parameter in dict.fromkeys(group["params"])
            if parameter.requires_grad or parameter in self._exchanged
        ]

    def _current_layout(self) -> list[tuple[object, ...]]:
        """Each step asks, so it spares the hashing of tensors that `_trained` does."""
        return [
            (number, id(p), p.dtype, p.device, p.shape)
            for number, group in enumerate(self.optimizer.param_groups)
            for p in group["params"]
            if p.requires_grad or p in self._exchanged
        ]


def check_pair(model: Any, optimizer: Any, wrapper: str) -> None:
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"model must be a torch.nn.Module, not {type(model).__name__}")
    if not isinstance(optimizer, torch.optim.Optimizer):
        raise TypeError(f"optimizer must be a torch optimizer, not {type(optimizer).__name__}")
    if any(isinstance(m, torch.nn.parallel.DistributedDataParallel) for m in model.modules()):
        raise ValueError(
            f"model is wrapped in DistributedDataParallel (DDP), which {wrapper} replaces: "
            "pass the plain model"
        )
    stepped = [p for group in optimizer.param_groups for p in group["params"]]
    for name, tensor in [*model.named_parameters(), *model.named_buffers()]:
        if torch.nn.parameter.is_lazy(tensor) or tensor.is_meta:
            raise ValueError(f"model's {name} has no values yet: initialise it before {wrapper}")
    for parameter in (*model.parameters(), *stepped):
        if parameter.layout != torch.strided or type(parameter.data) is not torch.Tensor:
            raise ValueError("model's parameters must be plain dense tensors, whole on each rank")
    if set(model.parameters()).isdisjoint(stepped):
        raise ValueError("optimizer holds none of model's parameters")


def _describe(tensor: torch.Tensor) -> str:
    return f"{str(tensor.dtype).removeprefix('torch.')} of shape {tuple(tensor.shape)}"
