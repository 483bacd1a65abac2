"""Finds tensors that share memory. Disjoint views of one buffer do not, even if interleaved."""

from collections.abc import Iterable

import torch


def find_overlap(tensors: Iterable[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor] | None:
    reaching: list[torch.Tensor] = []
    for tensor in sorted({t for t in tensors if t.numel()}, key=torch.Tensor.data_ptr):
        reaching = [earlier for earlier in reaching if _end(earlier) > tensor.data_ptr()]
        for earlier in reaching:
            if earlier.device == tensor.device and _share_a_byte(earlier, tensor):
                return earlier, tensor
        reaching.append(tensor)
    return None


def _end(tensor: torch.Tensor) -> int:
    last = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    return int(tensor.data_ptr() + (last + 1) * tensor.element_size())


def _share_a_byte(lower: torch.Tensor, upper: torch.Tensor) -> bool:
    start = lower.data_ptr()
    marks = torch.zeros(max(_end(lower), _end(upper)) - start, dtype=torch.bool, device="cpu")

    def marks_of(tensor: torch.Tensor) -> torch.Tensor:
        width = tensor.element_size()
        strides = [width * stride for stride in tensor.stride()]
        return marks.as_strided((*tensor.shape, width), (*strides, 1), tensor.data_ptr() - start)

    marks_of(lower).fill_(True)
    return bool(marks_of(upper).any())
