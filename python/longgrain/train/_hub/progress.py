"""All that a worker needs, beside what the servers hold, to take up a job's work.

A newcomer gets it from the eldest worker, and a checkpoint stores it.
"""

from typing import Any

import torch

from longgrain._distributed.world import plain_tensors
from longgrain.train._hub.tensors import Tensors, assign
from longgrain.train._plain import encode, is_plain
from longgrain.train._replica import Replica

Content = dict[str, Any]


class Progress:
    def __init__(self, replica: Replica, tensors: Tensors, sum_only: bool) -> None:
        self.replica, self.tensors = replica, tensors
        self.sum_only = sum_only
        self.steps = 0
        self.extra = encode(None)  # The user's, from the last save() or load().
        self.scaler: torch.amp.GradScaler | None = None
        self.scaler_state: Content | None = None  # For a scaler that the next step() will show.
        self._kept: Content = {}
        # Until the next step, for objects that the script has yet to make.
        self._unclaimed: Content = {}
        self._settings: list[Content] = []

    def outline(self) -> dict[str, str]:
        """What must be the same wherever this is applied, in words."""
        replica = self.replica
        stored = replica.model.state_dict().keys()
        buffers = {name: b for name, b in replica.buffers().items() if name in stored}
        outline = {
            n: f"shape {tuple(t.shape)}" for n, t in (replica.parameters() | buffers).items()
        }
        for place, name in enumerate(self.tensors.names):
            outline[name] += f" at place {place}, in group {self.tensors.groups[place]}"
        sizes = [len(group["params"]) for group in replica.optimizer.param_groups]
        return outline | {
            "the optimizer": type(replica.optimizer).__name__,
            "the parameter groups": f"sizes {sizes}",
        }

    def shared(self) -> Content:
        """What is alike on all workers."""
        served = set() if self.sum_only else set(self.tensors.parameters)
        parameters = self.replica.parameters().items()
        optimizer = self.replica.optimizer.state_dict()
        optimizer["param_groups"] = list(map(_plain_entries, optimizer["param_groups"]))
        return {
            "steps": self.steps,
            "sum_only": self.sum_only,
            "parameters": {name: p.detach() for name, p in parameters if p not in served},
            "optimizer": optimizer,
            "scaler": self.scaler_state or (self.scaler and self.scaler.state_dict()),
        }

    def own(self) -> Content:
        """What may differ between workers."""
        return {
            "buffers": {name: buffer.detach() for name, buffer in self.replica.buffers().items()},
            "modules": {
                name: m.get_extra_state() for name, m in self._modules_with_state().items()
            },
            "kept": self._unclaimed | {name: k.state_dict() for name, k in self._kept.items()},
        }

    def apply(self, shared: Content, own: Content) -> None:
        replica, optimizer = self.replica, self.replica.optimizer
        with plain_tensors():
            parameters, buffers = replica.parameters(), replica.buffers()
            for name, value in shared["parameters"].items():
                parameters[name].copy_(value)
            for name in buffers.keys() & own["buffers"].keys():
                assign(buffers[name], own["buffers"][name])
            for name, module in self._modules_with_state().items():
                module.set_extra_state(own["modules"][name])
            saved = shared["optimizer"]
            pairs = zip(optimizer.param_groups, saved["param_groups"], strict=True)
            optimizer.load_state_dict(saved | {"param_groups": [a | b for a, b in pairs]})
        self.steps, self.scaler_state = shared["steps"], shared["scaler"]
        self._settings = [
            {key: value for key, value in group.items() if key != "params"}
            for group in saved["param_groups"]
        ]
        self._unclaimed = dict(own["kept"])
        self.keep(self._kept)

    def keep(self, objects: Content) -> None:
        for name, kept in objects.items():
            if not hasattr(kept, "state_dict") or not hasattr(kept, "load_state_dict"):
                raise TypeError(f"{name} must have state_dict() and load_state_dict()")
            encode(kept.state_dict())
        self._kept |= objects
        for name in objects.keys() & self._unclaimed.keys():
            objects[name].load_state_dict(self._unclaimed.pop(name))
            # Making a scheduler has set the learning rates back to their start.
            groups = self.replica.optimizer.param_groups
            for group, settings in zip(groups, self._settings, strict=True):
                group.update(settings)

    def note_step(self, steps: int) -> None:
        self.steps, self.scaler_state = steps, None
        self._unclaimed.clear()

    def _modules_with_state(self) -> Content:
        return {
            name: module
            for name, module in self.replica.model.named_modules()
            if type(module).get_extra_state is not torch.nn.Module.get_extra_state
        }


def _plain_entries(group: Content) -> Content:
    """Some optimizers keep functions in their groups. Each worker has its own of those."""
    return {key: value for key, value in group.items() if is_plain(value)}
