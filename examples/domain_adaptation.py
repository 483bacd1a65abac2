"""Adapts labelled data to an unlabelled domain, and scores a nearest-neighbour classifier there.

The default data is scikit-learn's digits, with half of them slanted and badly lit. The others are
read from `--folder`:

  office-caltech  *_SURF_L10.mat (Saenko et al. 2010; Gong et al. 2012), from jtahmores/MDA
  mnist-usps      mnist_usps.npz, samples of MNIST and USPS from rflamary/OTML_DS3_2018

If POT is installed, two of its methods are scored too.
"""

import argparse
import importlib.util
import itertools
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure, SubFigure
from numpy.typing import NDArray
from scipy import io, ndimage, stats
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier

import longgrain as lg

Array = NDArray[Any]
Method = Callable[[Array, Array, Array], Array]

# Chosen on the same other tasks as DomainAdapter's defaults; see docs/adaptation.md.
POT_SETTINGS = {"reg_e": 0.01, "reg_cl": 0.3, "norm": "max"}


class Domain(NamedTuple):
    name: str
    points: Array
    labels: Array


def read_domains(data: str, folder: Path) -> list[Domain]:
    if data == "office-caltech":
        return [read_surf(folder, name) for name in ("amazon", "Caltech10", "dslr", "webcam")]
    if data == "mnist-usps":
        with np.load(folder / "mnist_usps.npz") as file:
            mnist = Domain("MNIST", file["xs"] / 255, file["ys"])
            return [mnist, Domain("USPS", file["xt"] / 255, file["yt"])]
    digits = load_digits()
    pictures, labels = digits.images / 16, digits.target
    slant = [[1, 0, 0], [0, 1, 0], [0, 0.3, 1]]
    slanted = ndimage.affine_transform(pictures[1::2], slant, offset=(0, 0, -1.05), order=1)
    lit = 0.6 * slanted + np.linspace(0, 0.4, 8)
    return [
        Domain("clean", pictures[::2].reshape(-1, 64), labels[::2]),
        Domain("slanted", lit.reshape(-1, 64), labels[1::2]),
    ]


def read_surf(folder: Path, name: str) -> Domain:
    """Histograms of visual words, as shares of their totals and standardised."""
    file = io.loadmat(str(folder / f"{name}_SURF_L10.mat"))
    shares = file["fts"] / file["fts"].sum(axis=1, keepdims=True)
    return Domain(name, stats.zscore(shares), file["labels"].ravel())


def methods(with_pot: bool) -> dict[str, Method]:
    chosen: dict[str, Method] = {
        "no adaptation": lambda Xs, ys, Xt: Xs,
        "DomainAdapter": lg.ot.DomainAdapter().fit_transform,
    }
    if with_pot:
        from ot import da

        warnings.filterwarnings("ignore", module="ot")
        exact = da.EMDTransport(max_iter=10**8)
        grouped = da.SinkhornL1l2Transport(**POT_SETTINGS)
        chosen["POT EMD"] = lambda Xs, ys, Xt: exact.fit_transform(Xs=Xs, Xt=Xt)
        chosen["POT SinkhornL1l2"] = lambda Xs, ys, Xt: grouped.fit_transform(Xs=Xs, ys=ys, Xt=Xt)
    return chosen


def score(method: Method, source: Domain, target: Domain) -> tuple[float, float]:
    """The percentage of the target that is classed rightly, and the seconds taken to adapt."""
    start = time.perf_counter()
    moved = method(source.points, source.labels, target.points)
    seconds = time.perf_counter() - start
    classifier = KNeighborsClassifier(1).fit(moved, source.labels)
    return 100 * classifier.score(target.points, target.labels), seconds


def print_row(heading: str, cells: Any, form: str = ".1f") -> None:
    print(f"{heading:22}", *(f"{cell:>17{form}}" for cell in cells), flush=True)


def draw_points(figure: SubFigure, source: Domain, target: Domain) -> None:
    moved = lg.ot.DomainAdapter().fit_transform(source.points, source.labels, target.points)
    plane = PCA(2, svd_solver="full").fit(target.points)
    clouds = {
        f"source: {source.name}": (source.points, source.labels),
        "source, adapted": (moved, source.labels),
        f"target: {target.name}, with its hidden labels": (target.points, target.labels),
    }
    panels = figure.subplots(1, 3, sharex=True, sharey=True)
    for axes, (title, (points, labels)) in zip(panels, clouds.items(), strict=True):
        axes.scatter(*plane.transform(points).T, c=labels, s=6, cmap="tab10")
        axes.set(title=title, xticks=[], yticks=[])
    figure.supxlabel("the target's first two principal components, coloured by class", size=10)


def draw_accuracies(figure: SubFigure, names: list[str], accuracies: Array) -> None:
    axes = figure.subplots()
    axes.bar_label(axes.barh(names, accuracies), fmt=" %.1f")
    axes.set(xlim=(0, 105), xlabel="accuracy on the target in %, mean of all pairs of domains")
    axes.invert_yaxis()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("picture", help="the file to draw to")
    parser.add_argument(
        "--data", choices=("digits", "office-caltech", "mnist-usps"), default="digits"
    )
    parser.add_argument("--folder", type=Path, default=Path(), help="where the data's files are")
    parser.add_argument("--no-pot", action="store_true", help="leave out POT's methods")
    arguments = parser.parse_args()
    try:
        domains = read_domains(arguments.data, arguments.folder)
    except FileNotFoundError as error:
        parser.error(f"{error}; name the data's folder with --folder")
    with_pot = not arguments.no_pot and importlib.util.find_spec("ot") is not None
    compared = methods(with_pot)

    print_row("accuracy, %", compared, "s")
    scores = []
    for source, target in itertools.permutations(domains, 2):
        scores.append([score(method, source, target) for method in compared.values()])
        print_row(f"{source.name} -> {target.name}", (accuracy for accuracy, _ in scores[-1]))
    accuracies, seconds = np.mean(scores, axis=0).T
    print_row("mean", accuracies)
    print_row("mean seconds", seconds, ".2f")

    figure = Figure(figsize=(12, 6.5), dpi=120, layout="constrained")
    above, below = np.asarray(figure.subfigures(2, height_ratios=(5, 2)))
    draw_points(above, domains[0], domains[1])
    draw_accuracies(below, list(compared), accuracies)
    figure.savefig(arguments.picture)


if __name__ == "__main__":
    main()
