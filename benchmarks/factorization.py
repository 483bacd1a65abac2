"""Matrix factorization beside Surprise and LIBMF: the time to equal held-out error."""

import contextlib
import gc
import io
import itertools
import statistics
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import longgrain as lg
from generated_ratings import ratings
from harness import in_child, print_heading, print_row, timed
from longgrain import _core

LIBMF = Path(__file__).parents[1] / "build" / "libmf"  # `make bench` tries to build it there.
RANK = 16  # For all: enough for the ratings' rank of 10 and their biases.
REPEATS = 3
MOST_EPOCHS = 32
PATIENCE = 600  # Seconds


class Race:
    """Each run returns its seconds and its RMSE on the same held-out ratings."""

    def __init__(self, count: int) -> None:
        held = count // 100
        user, item, value = ratings(count + held, count // 143, max(count // 1000, 500))
        is_held = np.random.default_rng(1).permutation(count + held) < held
        pairs = np.column_stack([user, item])
        self.pairs, self.values = pairs[~is_held], value[~is_held]
        self.held_pairs, self.held_values = pairs[is_held], value[is_held]

    def error(self, predicted: NDArray[Any]) -> float:
        return float(np.sqrt(np.mean((predicted.clip(0.5, 5) - self.held_values) ** 2)))

    def ours(self, **options: Any) -> tuple[float, float]:
        model = lg.sgd.MatrixFactorization(**options)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", lg.ConvergenceWarning)
            seconds, _ = timed(lambda: model.fit(self.pairs, self.values))
        return seconds, self.error(model.predict(self.held_pairs))

    def epochs_to(self, error: float) -> int | None:
        """The fewest with which we do as well."""
        low, high = 0, MOST_EPOCHS
        if self.ours(rank=RANK, max_iter=high)[1] > error:
            return None
        while high - low > 1:
            middle = (low + high) // 2
            reached = self.ours(rank=RANK, max_iter=middle)[1] <= error
            low, high = (low, middle) if reached else (middle, high)
        return high

    def libmf(self, epochs: int, step: float, penalty: float) -> tuple[float, float]:
        sys.path.insert(0, str(LIBMF))
        with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
            warnings.simplefilter("ignore", SyntaxWarning)
            from libmf import mf

        mean = self.values.mean()  # It has no biases, and does better on centred ratings.
        rows = np.column_stack([self.pairs, self.values - mean]).astype(np.float32)
        penalties = {"lambda_p1": 0, "lambda_q1": 0, "lambda_p2": penalty, "lambda_q2": penalty}
        options = {"nr_threads": _core.available_cores(), "nr_bins": 128, "copy_data": False}
        model = mf.MF(k=RANK, nr_iters=epochs, eta=step, quiet=True, **penalties, **options)
        seconds, _ = timed(lambda: model.fit(rows))
        user, item = self.held_pairs.T
        products = (model.p_factors()[user] * model.q_factors()[item]).sum(axis=1)
        return seconds, self.error(mean + products)

    def surprise(self, epochs: int, step: float, penalty: float) -> tuple[float, float]:
        """Making its training set is not timed. It has one thread."""
        import surprise

        gc.disable()  # It would walk the ratings' tuples again and again.
        rows = list(zip(*self.pairs.T.tolist(), self.values.tolist(), itertools.repeat(None)))
        train = surprise.Dataset(surprise.Reader(rating_scale=(0.5, 5))).construct_trainset(rows)
        model = surprise.SVD(
            RANK, epochs, init_std_dev=0.05, lr_all=step, reg_all=penalty, random_state=0
        )
        seconds, _ = timed(lambda: model.fit(train))
        predicted = [model.predict(*pair).est for pair in self.held_pairs.tolist()]
        return seconds, self.error(np.array(predicted))


def _compare(race: Race, name: str, peer: Callable[[], tuple[float, float]], repeats: int) -> None:
    theirs, ours, epochs = [], [], None
    for _ in range(repeats):
        result = in_child(peer, PATIENCE)  # A peer that is missing or crashes costs only its row.
        if result is None:
            print_row(name, "did not run", *[""] * 6)
            return
        theirs.append(result)
        epochs = epochs or race.epochs_to(result[1])
        if epochs is None:
            print_row(name, f"{result[1]:.4f}", result[0], "not reached", *[""] * 4)
            return
        run = race.ours(rank=RANK, max_iter=epochs)
        while run[1] > result[1] and epochs < MOST_EPOCHS:  # Lock-free runs differ a little.
            epochs += 1
            run = race.ours(rank=RANK, max_iter=epochs)
        ours.append(run)
    their_seconds, their_error = map(statistics.median, zip(*theirs, strict=True))
    seconds, error = map(statistics.median, zip(*ours, strict=True))
    alone = race.ours(rank=RANK, max_iter=epochs, threads=1)[0]
    cells = (f"{their_error:.4f}", their_seconds, epochs, f"{error:.4f}", seconds, alone)
    print_row(name, *cells, their_seconds / seconds)


def speed(count: int = 10_000_000) -> None:
    race = Race(count)
    print(f"{count:,} ratings, rank {RANK}. Surprise's time leaves out making its training set.\n")
    print_heading(
        "peer", "its RMSE", "its s", "our epochs", "our RMSE", "our s", "1 thread, s", "speed-up"
    )
    # The best settings found for a short run and for a long one.
    _compare(race, "LIBMF, 4 epochs", partial(race.libmf, 4, 0.2, 0.02), REPEATS)
    _compare(race, "LIBMF, 12 epochs", partial(race.libmf, 12, 0.1, 0.02), REPEATS)
    _compare(race, "Surprise, 4 epochs", partial(race.surprise, 4, 0.03, 0.02), 1)
    _compare(race, "Surprise, 10 epochs", partial(race.surprise, 10, 0.015, 0.02), 1)

    seconds, error = race.ours()
    print(
        f"\nWith no options, at rank 32 and stopping by itself: RMSE {error:.4f}, {seconds:.3g} s"
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ratings.dat")
        rows = zip(*race.pairs.T.tolist(), race.values.tolist(), strict=True)
        with path.open("w") as file:
            file.writelines(f"{u}::{i}::{value:g}::{10**9 + u + i}\n" for u, i, value in rows)
        seconds, read = timed(lambda: lg.io.read_ratings(path))
    np.testing.assert_array_equal(read.values, race.values)
    print(f"Reading them as user::item::rating::time: {seconds:.3g} s")
