"""CUDA tensors for a machine with no GPU.

They are tensors on the CPU whose storage is marked with a device. As real ones do, they refuse to
mix with the host's or to become NumPy arrays, and DLPack gives them out in the emulator's memory.
"""

from types import SimpleNamespace

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from cuda_emulator import claim_for_cuda

_to_dlpack = torch.utils.dlpack.to_dlpack


def _holder(tensor):
    return tensor.untyped_storage() if tensor.layout == torch.strided else tensor


def _home(tensor):
    return getattr(_holder(tensor), "cuda_index", None)


def _tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def _marked(tree, index):
    for tensor in _tensors(tree):
        _holder(tensor).cuda_index = index
    return tree


class PretendCuda(TorchFunctionMode):
    def __init__(self, emulator, monkeypatch):
        super().__init__()
        self.emulator = emulator
        self.current, self.streams = 0, [0, 0]
        self.largest_crossing = 0  # The most entries that went to or from the host at once.
        replacements = {
            "is_initialized": lambda: True,
            "device_count": lambda: len(self.streams),
            "current_device": lambda: self.current,
            "current_stream": lambda index: SimpleNamespace(cuda_stream=self.streams[index]),
            "empty_cache": lambda: None,
        }
        for name, replacement in replacements.items():
            monkeypatch.setattr(torch.cuda, name, replacement)
        monkeypatch.setattr(torch.version, "cuda", "13.0")
        monkeypatch.setattr(torch.utils.dlpack, "to_dlpack", self._export)

    def __torch_function__(self, function, types, arguments=(), options=None):
        options, name = dict(options or {}), function.__name__
        home = _home(arguments[0]) if arguments and torch.is_tensor(arguments[0]) else None
        if name == "__get__" and home is not None:
            place = {"device": torch.device("cuda", home), "is_cuda": True, "is_cpu": False}
            if function.__self__.__name__ in place:
                return place[function.__self__.__name__]
        if name == "numpy" and home is not None:
            raise TypeError("can't convert a CUDA tensor to NumPy")
        if name in ("cpu", "cuda"):
            return self._moved(arguments[0], name)
        if name == "to":
            device, dtype, *_ = torch._C._nn._parse_to(*arguments[1:], **options)
            converted = _marked(arguments[0].to(dtype or arguments[0].dtype), home)
            return converted if device is None else self._moved(converted, device)
        if str(options.get("device")).startswith("cuda"):
            device = options.pop("device")
            inputs = _tensors(arguments)
            made = function(*arguments, **options)
            return self._moved(_marked(made, _home(inputs[0]) if inputs else None), device)
        inputs = _tensors((arguments, options))
        homes = {_home(tensor) for tensor in inputs if tensor.ndim or _home(tensor) is not None}
        if len(homes) > 1:
            raise RuntimeError(f"{name} expected all tensors to be on the same device")
        return _marked(function(*arguments, **options), homes.pop() if homes else None)

    def _moved(self, tensor, device):
        device = torch.device(device)
        index = self.current if device.index is None else device.index
        index = None if device.type == "cpu" else index
        if index == _home(tensor):
            return tensor
        self.largest_crossing = max(self.largest_crossing, tensor.numel())
        return _marked(tensor.clone(), index)

    def _export(self, tensor):
        """Like the real one, it knows nothing of lazy signs."""
        storage, index = tensor.untyped_storage(), _home(tensor)
        memory = torch.from_numpy(self.emulator.memory(storage.nbytes(), index))
        memory.untyped_storage().copy_(storage)
        layout = tensor.shape, tensor.stride(), tensor.storage_offset()
        return claim_for_cuda(_to_dlpack(memory.view(tensor.dtype).as_strided(*layout)), index)
