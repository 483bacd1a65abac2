"""POT answers in the array type, dtype and device that it was asked in."""

import sys
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from longgrain._arrays import cuda_index, is_sparse, is_tensor
from longgrain.ot._tensors import TensorFormat


def is_empty(data: Any) -> bool:
    return data is None or 0 in np.shape(data)


@dataclass(frozen=True)
class Kind:
    """A floating dtype, and for PyTorch a device."""

    dtype: Any
    device: Any = None

    @classmethod
    def widest(cls, *inputs: Any) -> "Kind":
        """That of arithmetic on all the inputs. With no floats among them it is float64."""
        if tensors := [*filter(is_tensor, inputs)]:
            torch = sys.modules["torch"]
            dtypes = [tensor.dtype for tensor in tensors if tensor.is_floating_point()]
            return cls(reduce(torch.promote_types, dtypes or [torch.float64]), tensors[-1].device)
        dtypes = [_numpy_dtype(data) for data in inputs if not is_empty(data)]
        return cls(np.result_type(*[dtype for dtype in dtypes if dtype.kind == "f"] or [float]))

    @classmethod
    def first(cls, *inputs: Any) -> "Kind":
        """That of the first input that is not empty. Tensors come before other arrays."""
        given = [data for data in inputs if not is_empty(data)]
        return cls.widest(*([*filter(is_tensor, given)] or given)[:1])

    def array(self, values: Any) -> Any:
        """A tensor keeps its gradient, and a NumPy number stays a number."""
        if self.device is None:
            return np.asarray(values, self.dtype)[()]
        if not is_tensor(values):
            values = np.require(values, requirements=("C", "W"))  # PyTorch can share no other kind.
        return sys.modules["torch"].as_tensor(values).to(self.device, self.dtype)

    def number(self, value: Any) -> Any:
        return float(value) if self.device is None else self.array(value)

    def dense(self, matrix: Any) -> Any:
        """From a sparse matrix. On a GPU it is filled in there."""
        if not str(self.device).startswith("cuda"):
            return self.array(matrix.toarray())
        entries, output = matrix.tocoo(), TensorFormat(self.device, self.dtype)
        return output.filled(entries.row, entries.col, entries.data, entries.shape)

    def sparse(self, matrix: Any) -> Any:
        entries = matrix.tocoo()
        if self.device is None:
            return entries.astype(self.dtype)
        places = entries.row.astype(np.int64), entries.col.astype(np.int64)
        return TensorFormat(self.device, self.dtype).sparse(*places, entries.data, entries.shape)


def _numpy_dtype(data: Any) -> np.dtype[Any]:
    must_not_copy = is_sparse(data) or cuda_index(data) is not None
    return np.dtype(data.dtype if must_not_copy else np.asarray(data).dtype)
