import os
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, train_test_split

import longgrain as lg
from longgrain.sgd import MatrixFactorization

NOISE = 0.3


def make_ratings(count=30_000, users=400, items=200, rank=3):
    """Rows of (user, item, rating), in random order."""
    random = np.random.default_rng(0)
    user, item = np.divmod(random.choice(users * items, count, replace=False), items)
    tastes = random.normal(size=(users, rank))[user] * random.normal(size=(items, rank))[item]
    value = 3 + 0.4 * tastes.sum(axis=1) + random.normal(0, 0.5, items)[item]
    return np.column_stack([user, item, value + random.normal(0, NOISE, count)])


TRAIN, TEST = np.split(make_ratings(), [25_000])
SMALL = make_ratings(1500, 60, 40)


@pytest.fixture(scope="module")
def model():
    return MatrixFactorization().fit(TRAIN)


def test_the_defaults_come_close_to_the_noise(model):
    assert model.summary_.status == "converged"
    assert model.rmse(TEST) < 1.13 * NOISE < MatrixFactorization(0).fit(TRAIN).rmse(TEST) / 2
    assert model.validation_rmse_ == pytest.approx(model.rmse(TEST), rel=0.06)
    assert model.training_rmse_ == pytest.approx(model.rmse(TRAIN), rel=1e-5)
    assert model.score(TEST) == pytest.approx(1 - model.rmse(TEST) ** 2 / TEST[:, 2].var())
    assert model.validation_rmse_ == min(point.objective for point in model.history_)


@pytest.mark.parametrize(("scale", "offset"), [(1e-20, 0), (-20, 100), (1, 1e9), (1e25, 0)])
def test_the_scale_of_the_ratings_does_not_matter(model, scale, offset):
    scaled = MatrixFactorization().fit(TRAIN[:, :2], offset + scale * TRAIN[:, 2])
    error = scaled.rmse(TEST[:, :2], offset + scale * TEST[:, 2])
    assert error / abs(scale) == pytest.approx(model.rmse(TEST), rel=0.01)


def test_noise_is_not_learnt_even_if_each_rating_is_listed_twice():
    noise = np.random.default_rng(1).normal(size=len(TRAIN))
    fitted = MatrixFactorization().fit(np.tile(TRAIN[:, :2], (2, 1)), np.tile(noise, 2))
    assert fitted.predict(TEST).std() < 0.2
    assert fitted.validation_rmse_ > 0.9


def test_counts_with_a_heavy_tail_are_learnt():
    train, test = np.exp(TRAIN[:, 2]), np.exp(TEST[:, 2])
    fitted = MatrixFactorization().fit(TRAIN[:, :2], train)
    assert fitted.rmse(TEST[:, :2], test) < 0.8 * test.std()


def test_with_no_validation_it_minimises_the_documented_objective():
    options = {"validation_fraction": 0, "decay": 0.99, "tol": 1e-7, "patience": 50}
    fitted = MatrixFactorization(4, penalty=0.5, max_iter=5000, **options).fit(SMALL)
    user, item = SMALL[:, :2].astype(int).T
    p, q, b, c = (
        fitted.user_factors_,
        fitted.item_factors_,
        fitted.user_biases_,
        fitted.item_biases_,
    )
    error = SMALL[:, 2] - fitted.mean_ - b[user] - c[item] - (p[user] * q[item]).sum(axis=1)
    typical = 20 + len(SMALL) / np.sqrt(60 * 40)
    objective = error @ error / 2
    for own, other, bias, row, partner in ((p, q, b, user, item), (q, p, c, item, user)):
        weight = 0.5 * SMALL[:, 2].std() * 0.55 * (typical + np.bincount(row)) / np.sqrt(typical)
        objective += (weight @ (own**2).sum(axis=1) + 4 * bias @ bias) / 2
        pull = sparse.csr_array((error, (row, partner))) @ other
        assert np.linalg.norm(pull - weight[:, None] * own) < 0.02 * np.linalg.norm(pull)
        np.testing.assert_allclose(np.bincount(row, error), 4 * bias, atol=0.1)
    assert fitted.validation_rmse_ is None
    assert fitted.objective_ == pytest.approx(objective, rel=1e-5)


def test_held_out_ratings_are_learnt_in_the_end():
    # Each user has one rating, so that a held-out user is seen in the last epoch or not at all.
    rows = np.column_stack([np.arange(len(SMALL)), SMALL[:, 1:]])
    fitted = MatrixFactorization(0, validation_fraction=0.3).fit(rows)
    assert fitted.n_validation_ > 300
    assert np.all(fitted.user_biases_ != 0)


@pytest.mark.parametrize("name", ["insteval.csv", "movietweetings_100k.dat"])
def test_public_ratings_are_predicted_as_well_as_by_surprise(name):
    if not os.environ.get("LONGGRAIN_DATA"):
        pytest.skip("LONGGRAIN_DATA does not name the folder of public data sets")
    surprise = pytest.importorskip("surprise")
    ratings = lg.io.read_ratings(Path(os.environ["LONGGRAIN_DATA"], "ratings", name))
    train, test = train_test_split(ratings, test_size=0.2, random_state=0)
    frame = pd.DataFrame({"user": train.users, "item": train.items, "rating": train.values})
    reader = surprise.Reader(rating_scale=(train.values.min(), train.values.max()))
    theirs = surprise.SVD(random_state=0)
    theirs.fit(surprise.Dataset.load_from_df(frame, reader).build_full_trainset())
    predictions = theirs.test(zip(test.users, test.items, test.values, strict=True))
    assert MatrixFactorization().fit(train).rmse(test) < surprise.accuracy.rmse(predictions)


def test_every_form_of_input_gives_the_same_model(tmp_path):
    user, item, value = SMALL[:, 0].astype(int), SMALL[:, 1].astype(int), SMALL[:, 2]
    frame = pd.DataFrame({"rating": value, "timestamp": 0, "movieId": item, "userId": user})
    padded = frame.assign(userId=[f"{number:03}" for number in user])
    padded = padded.assign(movieId=[f"{number:03}" for number in item])
    padded.to_csv(tmp_path / "ratings.csv")
    wanted = MatrixFactorization(4).fit(SMALL)
    for form in (
        (frame,),
        (frame[["movieId", "userId"]], frame["rating"]),
        (frame.to_records(index=False),),
        (padded,),
        (padded.astype({"userId": "category"}),),
        (lg.io.read_ratings(tmp_path / "ratings.csv"),),
        (zip(user, item, value, strict=True),),
        (padded[["userId", "movieId"]].to_numpy(str), list(value)),
        (np.column_stack([user * 10**12 - 5, 3 * item]), value),
        (np.column_stack([user, item]).astype(np.uint8), value),
        (sparse.coo_array((value, (user, item))),),
    ):
        found = MatrixFactorization(4).fit(*form)
        np.testing.assert_array_equal(found.user_factors_, wanted.user_factors_)
        np.testing.assert_array_equal(found.item_biases_, wanted.item_biases_)


def test_a_stored_zero_is_a_rating_and_an_empty_row_is_unknown():
    matrix = sparse.csr_array(([0.0, 4.0], ([0, 2], [1, 1])), shape=(4, 3))
    fitted = MatrixFactorization().fit(matrix)
    assert (fitted.mean_, fitted.user_ids_.tolist(), fitted.item_ids_.tolist()) == (2, [0, 2], [1])


def test_ids_are_kept_as_written_and_unknown_ones_fall_back_on_biases():
    fitted = MatrixFactorization().fit([("007", "a", 5), ("7", "a", 1), (8, "b", 2), (8, "a", 3)])
    assert fitted.user_ids_.tolist() == ["007", "7", "8"]
    pairs = [("007", "a"), (7, "a"), ("07", "a"), ("007", "new"), ("new", "new")]
    ratings, known = fitted.predict(pairs, return_known=True)
    assert known.tolist() == [True, True, False, False, False]
    assert ratings[0] > ratings[1]
    fallbacks = fitted.mean_ + np.array([fitted.item_biases_[0], fitted.user_biases_[0], 0], float)
    np.testing.assert_allclose(ratings[2:], fallbacks)

    numbered = MatrixFactorization().fit([(7, 2**62 + 1, 5), (-3, 2**62, 1)])
    pairs = [("7", 2**62 + 1), ("007", 2**62), ("-3", 2**62 + 2), (7, 2**70)]
    assert numbered.predict(pairs, return_known=True)[1].tolist() == [True, False, False, False]
    assert numbered.predict([]).shape == (0,)


def test_recommendations_are_the_best_items_not_yet_rated(model):
    scores = model.user_factors_ @ model.item_factors_.T + model.item_biases_
    assert model.recommend(5, 1, include_rated=True).items == [scores[5].argmax()]
    scores[tuple(TRAIN[:, :2].astype(int).T)] = -np.inf
    for user, found in enumerate(model.recommend(range(400), 5)):
        assert found.known
        np.testing.assert_allclose(scores[user, found.items], np.sort(scores[user])[:-6:-1], 1e-5)
        np.testing.assert_array_equal(
            found.ratings, model.predict([(user, i) for i in found.items])
        )
    assert len(model.recommend(0, 10**12).items) == np.isfinite(scores[0]).sum()
    stranger = model.recommend("nobody", 3)
    assert not stranger.known
    assert stranger.items.tolist() == np.argsort(-model.item_biases_)[:3].tolist()


@pytest.mark.parametrize("rows", [[("u", "i", 4)], [(u, u % 7, 4) for u in range(3000)]])
def test_equal_ratings_are_predicted_exactly(rows):
    assert MatrixFactorization().fit(rows).predict([rows[0][:2], ("x", "y")]).tolist() == [4, 4]


def test_the_repeatable_schedule_repeats_on_several_calling_threads():
    rows = make_ratings(80_000, 800, 300)

    def factors(seed):
        options = {"schedule": "repeatable", "threads": 2, "random_state": seed, "tol": 0.1}
        return MatrixFactorization(4, patience=1, **options).fit(rows).user_factors_

    with ThreadPoolExecutor(3) as pool:
        first, second, other = pool.map(factors, [1, 1, 2])
    np.testing.assert_array_equal(first, second)
    assert not np.array_equal(first, other)


def test_it_works_with_scikit_learn_and_pickle(model):
    search = GridSearchCV(MatrixFactorization(), {"rank": [0, 4]}, cv=KFold(2))
    assert search.fit(TRAIN[:, :2], TRAIN[:, 2]).best_params_ == {"rank": 4}
    assert pickle.loads(pickle.dumps(model)).rmse(TEST) == model.rmse(TEST)
    with pytest.raises(NotFittedError):
        MatrixFactorization().recommend("ann")


def test_a_saved_model_loads_and_a_damaged_one_does_not(model, tmp_path):
    model.save(tmp_path / "model.lgm")
    loaded = lg.sgd.load(tmp_path / "model.lgm")
    np.testing.assert_array_equal(loaded.predict(TEST), model.predict(TEST))
    np.testing.assert_array_equal(loaded.recommend(3).items, model.recommend(3).items)
    assert (loaded.summary_, loaded.history_) == (model.summary_, model.history_)
    loaded.item_biases_ = loaded.item_biases_[1:]
    loaded.save(tmp_path / "model.lgm")
    with pytest.raises(ValueError, match=r"damaged.*item_biases_"):
        lg.sgd.load(tmp_path / "model.lgm")


def test_the_first_format_still_loads():
    old = lg.sgd.load(Path(__file__).parent / "fixtures" / "factorization_v1.lgm")
    assert old.user_ids_.tolist() == ["007", "7", "Zoë"]
    found = old.recommend("007")
    assert found.items.tolist() == [30]
    assert found.ratings == pytest.approx([2.337407], abs=1e-5)


@pytest.mark.parametrize(
    ("limit", "status"), [("max_iter", "iteration_limit"), ("time_limit",) * 2]
)
def test_a_limit_warns_and_leaves_a_usable_model(limit, status):
    with pytest.warns(lg.ConvergenceWarning, match=limit):
        fitted = MatrixFactorization(**{limit: 0}).fit(TRAIN)
    assert fitted.summary_.status == status
    assert fitted.rmse(TEST) == pytest.approx(TEST[:, 2].std(), rel=0.01)


def test_ctrl_c_stops_a_fit():
    endless = MatrixFactorization(patience=10**9, max_iter=10**9, decay=1, time_limit=20)
    with pytest.raises(KeyboardInterrupt):
        endless.set_params(progress=lambda _: signal.raise_signal(signal.SIGINT)).fit(TRAIN)


def test_a_step_that_diverges_raises():
    with pytest.raises(lg.sgd.Diverged, match="diverged"):
        MatrixFactorization(step=20, penalty=0).fit(TRAIN)


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"schedule": "synchronous"}, SMALL, "offers 'lock_free' and 'repeatable'"),
        ({"rank": 5000}, SMALL, "rank is 5000, but must be from 0 to 4096"),
        ({"rank": 2.5}, SMALL, "rank is 2.5"),
        ({"penalty": -1}, SMALL, "penalty is -1"),
        ({"validation_fraction": 0.9}, SMALL, "validation_fraction is 0.9"),
        ({"patience": 0}, SMALL, "patience is 0"),
        ({}, "ratings.csv", "read_ratings reads a file"),
        ({}, [], "there are no ratings"),
        ({}, SMALL[:, :2], "y must hold their ratings"),
        ({}, np.ones((5, 5)), "as a SciPy sparse array"),
        ({}, [("a", "b", 1), ("a", None, 2)], r"items\[1\] is None"),
        ({}, pd.DataFrame({"u": ["a", None], "i": 1, "r": 2}), r"users\[1\] is (nan|None)"),
        ({}, np.array([[1.5, 1, 1]]), r"users\[0\] is 1.5"),
        ({}, np.array([[2**25, 1, 1]], np.float32), "whole number below 16777216"),
        ({}, [("a", "b", 1), ("a", "c", np.nan)], r"ratings\[1\] is nan"),
        ({}, [("a", "b", "good")], r"ratings\[0\] is 'good'"),
        ({}, [("a", "b", 1e200)], r"at most 1e\+30"),
        ({}, pd.DataFrame(np.ones((2, 5))), "select the user, the item and the rating"),
    ],
)
def test_bad_input_is_named(options, X, message):
    with pytest.raises(ValueError, match=message):
        MatrixFactorization(**options).fit(X)


def test_factors_that_are_slow_to_grow_are_waited_for():
    random = np.random.default_rng(0)
    user, item = random.integers(2000, size=(2, 50_000))
    tastes = random.normal(size=(2000, 5))[user] * random.normal(size=(2000, 5))[item]
    train, test = np.split(np.column_stack([user, item, tastes.sum(axis=1)]), [45_000])
    model = MatrixFactorization(random_state=0, threads=1).fit(train)
    assert model.rmse(test) < 0.85 * test[:, 2].std()
