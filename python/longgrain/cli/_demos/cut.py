"""The lightest cut between the middle and the rim of one of scikit-learn's photographs."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.sparse import coo_array
from sklearn.datasets import load_sample_image

from longgrain.sgd import graph_cut


def run(figure: Figure) -> dict[str, Any]:
    photo = load_sample_image("flower.jpg")[20:400:2, 130:510:2] / 255
    side = len(photo)
    pixel = np.arange(side * side).reshape(side, side)
    first = np.r_[pixel[:, :-1].ravel(), pixel[:-1].ravel()]
    second = np.r_[pixel[:, 1:].ravel(), pixel[1:].ravel()]
    colours = photo.reshape(-1, 3)
    likeness = np.exp(-200 * ((colours[first] - colours[second]) ** 2).sum(axis=1))
    graph = coo_array((likeness, (first, second)), shape=(pixel.size, pixel.size))
    radius = np.hypot(*(np.indices(pixel.shape) - side / 2)) / side
    middle, rim = radius < 0.2, radius > 0.55

    cut = graph_cut(graph, [pixel[middle], pixel[rim]], progress=True)
    inside = cut.labels.reshape(pixel.shape) == 0
    panels = {
        "the photograph": photo,
        "the two terminals": np.where((middle | rim)[..., None], (photo + 2) / 3, photo),
        "one side of the lightest cut": np.where(inside[..., None], photo, 1),
    }
    for axes, (title, picture) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        axes.imshow(picture)
        axes.set_title(title)
        axes.set_axis_off()
    return {
        "pixels": pixel.size,
        "share_inside": float(inside.mean()),
        "value": cut.value,
        "gap": cut.gap,
        "status": cut.summary.status,
        "solve_seconds": cut.summary.seconds,
    }
