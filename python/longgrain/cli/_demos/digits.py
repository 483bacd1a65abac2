"""scikit-learn's handwritten digits, for the two training demos."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits

Examples = tuple[NDArray[np.float32], NDArray[Any]]

_HELD_OUT = 300


def training_and_held_out() -> tuple[Examples, Examples]:
    pixels, labels = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(labels))
    pixels, labels = (pixels[order] / 16).astype(np.float32), labels[order]
    return (pixels[_HELD_OUT:], labels[_HELD_OUT:]), (pixels[:_HELD_OUT], labels[:_HELD_OUT])
