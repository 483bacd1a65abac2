import csv
import json
from pathlib import Path

import numpy as np
import pytest

import longgrain as lg
from longgrain.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Even users like even items, and odd users odd ones. User 000 has not rated the last two."""
    monkeypatch.chdir(tmp_path)
    items = [f"{item:04}" for item in range(38)] + ["=cmd(), or not", "odd"]
    lines = [
        f"{user:03}::{name}::{5 if (user + item) % 2 == 0 else 1}::{1365029107 + user}\n"
        for user in range(50)
        for item, name in enumerate(items[: 40 if user else 38])
    ]
    Path("ratings.dat").write_text("".join(lines) + "001::0000::3::5\n")

    def run_command(line):
        with pytest.raises(SystemExit) as stopped:
            main(line.split())
        return stopped.value.code, *capsys.readouterr()

    return run_command


def test_factorize_then_recommend(run):
    status, out, err = run("factorize ratings.dat -o model.lgm")
    assert (status, err) == (0, "")
    assert "ratings.dat: 1,998 ratings of 40 items by 50 users, from 1 to 5\n" in out
    assert "1 (user), 2 (item), 3 (rating), 4 (time)" in out
    assert "1 more repeat a user and item; the latest is used" in out
    assert "held out  RMSE 0." in out

    status, out, err = run("recommend model.lgm 000")
    header, liked, disliked = csv.reader(out.splitlines())
    assert (status, err, header) == (0, "", ["item", "rating"])
    assert (liked[0], disliked[0]) == ("'=cmd(), or not", "odd")
    assert float(liked[1]) > 4 > 2 > float(disliked[1])
    found = json.loads(run("recommend model.lgm 000 -n 1 --json")[1])
    assert (found["known"], found["items"]) == (True, ["=cmd(), or not"])
    assert len(run("recommend model.lgm 000 --top 30 --include-rated")[1].splitlines()) == 31

    status, out, err = run("recommend model.lgm 0 --json")
    assert (status, json.loads(out)["known"]) == (0, False)
    assert "user '0' is unknown" in err


def test_json_has_the_scores_of_the_saved_model(run):
    Path("test.csv").write_text("item,user,rating\nodd,000,1\nnew,000,4\n")
    status, out, _ = run("factorize ratings.dat -o model.lgm --test test.csv --rank 2 --json")
    report, model = json.loads(out), lg.sgd.load("model.lgm")
    errors = model.predict([("000", "odd"), ("000", "new")]) - [1, 4]
    assert report["test"] == pytest.approx(
        {
            "n_ratings": 2,
            "n_unknown": 1,
            "rmse": np.mean(errors**2) ** 0.5,
            "mae": abs(errors).mean(),
        }
    )
    assert (status, report["summary"]["status"], model.rank) == (0, "converged", 2)
    assert report["validation_rmse"] == model.validation_rmse_


def test_a_limit_exits_with_1_and_keeps_the_model(run):
    status, _, err = run("factorize ratings.dat -o model.lgm --max-iter 1")
    assert (status, lg.sgd.load("model.lgm").n_iter_) == (1, 1)
    assert "stopped at --max-iter" in err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("factorize bad.csv -o model.lgm", "bad.csv, line 2: the rating 'x'"),
        ("factorize ratings.dat -o model.lgm --test none.csv", "none.csv: No such file"),
        ("factorize ratings.dat -o ratings.dat", "also an input"),
        ("factorize ratings.dat -o model.lgm --schedule locked", "schedule is 'locked'"),
        ("recommend ratings.dat 000", "not a longgrain model"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(run, line, message):
    Path("bad.csv").write_text("1,2,3\n1,3,x\n")
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not Path("model.lgm").exists()


def test_recommend_keeps_the_blanks_and_joiners_of_ids(run):
    items = ["Rocky\u00a0II", "a\u3000b", "a\u200cb"]
    rows = [("ann", item, 3) for item in [*items, "\x1b[2J"]]
    lg.sgd.MatrixFactorization(0).fit(rows).save("model.lgm")
    out = run("recommend model.lgm ann --include-rated")[1]
    assert {row[0] for row in csv.reader(out.splitlines()[1:])} == {*items, "\\x1b[2J"}


def test_a_user_is_one_however_the_accents_are_written(run):
    Path("accents.csv").write_text("Zo\u00eb,a,5\nZoe\u0308,b,1\nAl,c,3\n", encoding="utf-8")
    assert "by 2 users" in run("factorize accents.csv -o model.lgm")[1]
    found = json.loads(run("recommend model.lgm Zoe\u0308 --json")[1])
    assert (found["known"], found["items"]) == (True, ["c"])
