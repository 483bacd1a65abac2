"""Which device a call runs on, and how arrays reach a GPU through DLPack, with no copy."""

import math
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from longgrain import _core
from longgrain._arrays import cuda_index, float_matrix, is_tensor, real_array, reject_dtype

_Answer = TypeVar("_Answer")

_LEGACY_STREAM = 1  # DLPack's number for CUDA's default stream.


def choose_device(
    device: object, arrays: Sequence[Any], others: Sequence[Any] = (), obstacle: str | None = None
) -> _core.CudaDevice | None:
    """The GPU to run on, which is known to work, or None for the CPU.

    Args:
        device: The caller's option. None follows `arrays`, if their GPU can be used.
        others: Arrays that only tell which GPU a plain "cuda" means.
        obstacle: What about this call keeps it from a GPU, if anything does.
    """
    if device is None:
        homes = _homes(arrays)
        if obstacle is not None or len(set(homes)) != 1:
            return None
        return _if_usable(homes[0])
    named = _core.parse_device(str(device))
    if named is None:
        return None
    if obstacle is not None:
        raise ValueError(f"device is {str(device)!r}, but {obstacle} is solved only on the CPU")
    if str(device) != "cuda":
        return _opened(named.index)
    homes, cuda = _homes([*arrays, *others]), _torch_cuda()
    return _opened(homes[0] if homes else cuda.current_device() if cuda else 0)


def with_room(work: Callable[[], _Answer]) -> _Answer:
    """Tries once more if memory runs out, since PyTorch holds on to what it has freed."""
    try:
        return work()
    except MemoryError:
        if (cuda := _torch_cuda()) is None:
            raise
    cuda.empty_cache()
    return work()


@contextmanager
def memory_errors() -> Iterator[None]:
    """Surrounds PyTorch's allocations on a GPU, which fail with a RuntimeError."""
    try:
        yield
    except RuntimeError as error:
        if (cuda := _torch_cuda()) and isinstance(error, cuda.OutOfMemoryError):
            raise MemoryError(str(error)) from None
        raise


class Operand:
    """A float32 or float64 array that a GPU can read, in its own memory or in the host's.

    Only its own library computes on it, and the GPU's stream is in order with that work. It goes
    through the host only for a change of dtype or shape that its library cannot make.
    """

    def __init__(self, data: Any, name: str, gpu: _core.CudaDevice) -> None:
        self.name, self.gpu, self.on_host = name, gpu, False
        if cuda_index(data) is None:
            self._move_to_host(data)
        elif is_tensor(data):
            with memory_errors():  # DLPack has no room for a gradient, or for a lazy sign.
                self._hold(data.detach().to_dense().resolve_conj().resolve_neg())
        else:
            self._hold(data)
        dtype = self.view.dtype
        if dtype.startswith("complex"):
            reject_dtype(name, dtype)
        if dtype not in ("float32", "float64"):
            self.convert("float32" if "float" in dtype else "float64")

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.view.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def reshape(self, *shape: int) -> "Operand":
        if shape != self.shape:
            if not hasattr(self.data, "reshape"):
                self._move_to_host(self.data)
            with memory_errors():
                self._hold(self.data.reshape(shape))
        return self

    def convert(self, dtype: str) -> None:
        given = self.data
        if self.view.dtype != dtype and not self.on_host:
            with memory_errors():
                if is_tensor(given):
                    self._hold(given.to(getattr(sys.modules["torch"], dtype)))
                elif hasattr(given, "astype"):
                    self._hold(given.astype(dtype))  # JAX may refuse float64 without failing.
        if self.view.dtype != dtype:
            size = math.prod(self.shape) * np.dtype(dtype).itemsize
            way_out = "arrays of one dtype are read in place"
            _core.require_memory(size, f"a {dtype} copy of {self.name}", way_out)
            self._move_to_host(given)
            self._hold(self.data.astype(dtype, copy=False))

    def centre(self) -> None:
        """Moves each set of points to a mean of 0, if its library can."""
        if hasattr(self.data, "mean"):
            with memory_errors(), np.errstate(all="ignore"):
                self._hold(self.data - self.data.mean(axis=-2, keepdims=True))

    def _move_to_host(self, data: Any) -> None:
        self.on_host = True
        self._hold(float_matrix(real_array(data, self.name), self.name))

    def _hold(self, data: Any) -> None:
        if self.on_host:
            exported = data
        elif is_tensor(data):
            # The solve joins the tensor's stream. `__dlpack__` would refuse all but one device.
            exported = sys.modules["torch"].utils.dlpack.to_dlpack(data)
        else:
            exported = data.__dlpack__(stream=self.gpu.stream or _LEGACY_STREAM)
        self.data, self.view = data, _core.ArrayView(exported)


def in_one_dtype(operands: Sequence[Operand]) -> None:
    if any(operand.view.dtype == "float64" for operand in operands):
        for operand in operands:
            operand.convert("float64")


def _homes(arrays: Sequence[Any]) -> list[int]:
    return [index for index in map(cuda_index, arrays) if index is not None]


def _torch_cuda() -> Any:
    """`torch.cuda` if the program is using it. Asking it anything else would start it."""
    torch = sys.modules.get("torch")
    return torch.cuda if torch and torch.version.cuda and torch.cuda.is_initialized() else None


def _opened(index: int) -> _core.CudaDevice:
    cuda = _torch_cuda()
    stream = cuda.current_stream(index).cuda_stream if cuda and index < cuda.device_count() else 0
    gpu = _core.CudaDevice(index, stream)
    with_room(lambda: _core.require_device(gpu))
    return gpu


def _if_usable(index: int) -> _core.CudaDevice | None:
    try:
        return _opened(index)
    except (ValueError, MemoryError):
        return None
    except RuntimeError as error:
        warnings.warn(f"solving on the CPU, since {error}", stacklevel=2)
        return None
