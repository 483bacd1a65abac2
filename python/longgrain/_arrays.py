"""From whatever the caller has to arrays that C++ can read. No input is ever changed."""

import sys
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from longgrain import _core

Floats: TypeAlias = NDArray[np.float64]

_DLPACK_CUDA = (2, 13)  # A GPU's own memory, and managed memory.


def is_sparse(data: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")  # If it is not loaded, this is not one of its arrays.
    return sparse is not None and bool(sparse.issparse(data))


def is_tensor(data: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(data, torch.Tensor)


def is_sparse_tensor(data: Any) -> bool:
    return is_tensor(data) and "sparse" in str(data.layout)


def namespace(array: object) -> Any:
    """NumPy or PyTorch, for the functions that both spell alike."""
    return sys.modules["torch"] if is_tensor(array) else np


def cuda_index(data: Any) -> int | None:
    """The CUDA device in whose memory an array lies, if any."""
    if is_tensor(data):  # AMD's GPUs go by the same name there.
        return data.device.index if data.is_cuda and sys.modules["torch"].version.cuda else None
    if isinstance(data, np.ndarray) or not hasattr(type(data), "__dlpack_device__"):
        return None
    try:
        kind, index = data.__dlpack_device__()
    except (BufferError, TypeError, ValueError):  # It is on several devices, for example.
        return None
    return int(index) if kind in _DLPACK_CUDA else None


def real_array(data: Any, name: str) -> NDArray[Any]:
    """The data as a NumPy array of real numbers, in its own dtype and uncopied where possible."""
    if type(data) is not np.ndarray:
        data = _to_numpy(data, name)
    if data.dtype.kind == "O":
        data = _from_objects(data, name)
    if data.dtype.kind not in "fiub":
        reject_dtype(name, data.dtype)
    result: NDArray[Any] = data
    return result


def reject_dtype(name: str, dtype: object) -> NoReturn:
    raise ValueError(f"{name} has dtype {dtype}, but must hold real numbers")


def float_matrix(array: NDArray[Any], name: str) -> NDArray[np.floating[Any]]:
    """A float32 or float64 array that C++ can address, copied only if it must be."""
    dtype = np.float32 if array.dtype.kind == "f" and array.itemsize <= 4 else np.float64
    if array.dtype == dtype and array.flags.aligned:
        return array
    _core.require_memory(
        array.size * np.dtype(dtype).itemsize,
        f"a {np.dtype(dtype)} copy of {name}",
        "a float32 or float64 matrix is read in place",
    )
    return array.astype(dtype)


def float64_array(array: NDArray[Any]) -> Floats:
    if array.dtype == np.float64 and array.flags.c_contiguous and array.flags.aligned:
        return array
    return array.astype(np.float64, order="C")


def require_finite(array: NDArray[Any], name: str) -> None:
    finite = np.isfinite(array)
    if not finite.all():
        place = np.unravel_index(np.argmin(finite), array.shape)
        raise ValueError(f"{entry_name(name, place)} is {array[place]}, but must be finite")


def entry_name(name: str, place: tuple[Any, ...]) -> str:
    return f"{name}[{', '.join(map(str, place))}]"


def _to_numpy(data: Any, name: str) -> NDArray[Any]:
    if is_tensor(data):
        return _from_tensor(data, name)
    if cuda_index(data) is not None:
        return _from_gpu(data)
    if is_sparse(data):
        _core.require_memory(
            np.prod(data.shape, dtype=float) * data.dtype.itemsize,
            f"a dense copy of {name}",
            "use fewer rows or columns",
        )
        return np.asarray(data.toarray())
    if isinstance(data, np.ma.MaskedArray) and data.mask.any():
        place = np.unravel_index(np.argmax(np.ma.getmaskarray(data)), data.shape)
        raise ValueError(f"{entry_name(name, place)} is masked, but must be a number")
    try:
        return np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    except (RuntimeError, TypeError):
        if isinstance(data, list | tuple) and any(map(is_tensor, data)):
            raise ValueError(f"{name} is a list of tensors, but must be one; stack them") from None
        raise


def _from_tensor(tensor: Any, name: str) -> NDArray[Any]:
    torch = sys.modules["torch"]
    numpy_floats = (torch.float16, torch.float32, torch.float64)
    widen = tensor.is_floating_point() and tensor.dtype not in numpy_floats
    if widen or is_sparse_tensor(tensor) or not tensor.is_cpu:
        _core.require_memory(
            float(tensor.numel()) * (4 if widen else tensor.element_size()),
            f"a copy of {name}",
            "a dense float32 or float64 tensor on the CPU is read in place",
        )
        tensor = tensor.detach().cpu().to_dense()
    return np.asarray((tensor.float() if widen else tensor).numpy(force=True))


def _from_gpu(data: Any) -> NDArray[Any]:
    if hasattr(data, "get"):  # CuPy copies only when it is asked by name.
        return np.asarray(data.get())
    return np.asarray(data) if hasattr(data, "__array__") else np.from_dlpack(data, device="cpu")


def _from_objects(array: NDArray[Any], name: str) -> Floats:
    converted = np.empty(array.shape)
    for place, entry in np.ndenumerate(array):
        try:
            converted[place] = float(None if isinstance(entry, str | bytes) else entry)  # type: ignore[arg-type]
        except (TypeError, ValueError, OverflowError):
            where = entry_name(name, place) if place else name
            raise ValueError(f"{where} is {entry!r}, but must be a real number") from None
    return converted
