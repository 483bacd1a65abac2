"""Between a picture and a cloud of weighted colours, with channels from 0 to 1."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter
from scipy.ndimage import gaussian_filter

from longgrain._arrays import Floats

_MOST_PIXELS = 4_000_000  # More would not change the histogram.
_LEVELS = (65, 57, 49, 41, 33, 27, 22, 17, 13, 10, 7, 5, 3, 2)  # Pillow's tables stop at 65.


@dataclass(frozen=True)
class Histogram:
    levels: int  # Per channel, in a lattice of colours.
    cells: np.ndarray[tuple[int], np.dtype[np.intp]]  # The lattice points in use, red fastest.
    colours: Floats  # The mean of the pixels nearest to each.
    shares: Floats


def colour_histogram(picture: Image.Image, most_colours: int, path: Path) -> Histogram:
    """On the finest lattice of which the picture uses at most `most_colours` points."""
    stride = int(np.ceil(np.sqrt(picture.width * picture.height / _MOST_PIXELS)))
    pixels = np.asarray(picture)[::stride, ::stride].reshape(-1, 4) / 255
    rgb, opacity = pixels[:, :3], pixels[:, 3]
    if not opacity.any():
        raise ValueError(f"{path}: the picture is wholly transparent")
    for levels in _LEVELS:
        nearest = np.rint(rgb * (levels - 1)).astype(np.intp) @ (1, levels, levels**2)
        mass = np.bincount(nearest, opacity)
        cells = np.flatnonzero(mass)
        if len(cells) <= most_colours:
            break
    sums = np.stack([np.bincount(nearest, opacity * channel)[cells] for channel in rgb.T], axis=1)
    return Histogram(levels, cells, sums / mass[cells, None], mass[cells] / mass.sum())


def colour_map(histogram: Histogram, destinations: Floats) -> ImageFilter.Color3DLUT:
    """Moves each colour as its neighbours in the histogram move.

    Smoothing the moves, not the colours, keeps the picture's grain and draws no bands in its sky.
    """
    levels = histogram.levels
    moves = np.zeros((levels**3, 4))
    moves[histogram.cells, 3] = histogram.shares
    moves[histogram.cells, :3] = histogram.shares[:, None] * (destinations - histogram.colours)
    lattice = moves.reshape(levels, levels, levels, 4)
    smooth = gaussian_filter(lattice, (0.8, 0.8, 0.8, 0), mode="constant")
    identity = np.moveaxis(np.indices((levels,) * 3)[::-1], 0, -1) / (levels - 1)
    table = identity + smooth[..., :3] / np.maximum(smooth[..., 3:], 1e-300)
    return ImageFilter.Color3DLUT(levels, table.astype(np.float32))
