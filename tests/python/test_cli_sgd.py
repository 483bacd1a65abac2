"""`longgrain sgd`."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer

from linear_problems import problem, public_svmlight
from longgrain import sgd
from test_cli import run  # noqa: F401

# ruff: noqa: F811

X, Y = problem(features=5)
NAMES = list("abcde")


def write_svmlight(name, labels=Y, matrix=X, base=1):
    rows = (
        " ".join(f"{j + base}:{v!r}" for j, v in enumerate(row) if v)
        for row in matrix.toarray().tolist()
    )
    Path(name).write_text("".join(f"{y} {row}\n" for y, row in zip(labels, rows, strict=True)))


def frame(**labels):
    return pd.DataFrame(X.toarray(), columns=NAMES).assign(**labels)


def assert_same_model(name, expected):
    model = sgd.load(name)
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-6)
    np.testing.assert_allclose(model.intercept_, expected.intercept_, atol=1e-6)


def test_fit_and_predict(run):
    write_svmlight("train.svm")
    expected = sgd.LogisticRegression().fit(X, Y)
    right = np.sum(expected.predict(X) == Y)
    ran = run("sgd fit train.svm -o model --test train.svm")
    assert (ran.status, ran.err) == (0, "")
    assert "train.svm: 120 samples of 5 features, counted from 1" in ran.out
    assert f"test       accuracy {right / 120:.2%} ({right} of 120), log loss" in ran.out
    ran = run("sgd predict model train.svm")
    assert ran.out.split() == list(map(str, expected.predict(X)))
    assert f"({right} of 120)" in ran.err
    ran = run("sgd predict model train.svm -o out.csv --probabilities --json")
    written = pd.read_csv("out.csv")
    assert list(written) == ["prediction", "0", "1"]
    np.testing.assert_allclose(written[["0", "1"]], expected.predict_proba(X), atol=1e-6)
    assert ran.json["predictions"] == written["prediction"].tolist()
    log_loss = -np.log(expected.predict_proba(X)[np.arange(120), Y]).mean()
    assert ran.json["test"]["log_loss"] == pytest.approx(log_loss)


def test_the_known_optimum_of_heart_scale(run):
    data = public_svmlight("heart_scale")
    report = run(f"sgd fit {data} -o model --liblinear --loss logistic --json").json
    assert report["objective"] == pytest.approx(98.226800, rel=1e-6)
    assert report["train"]["correct"] == 226


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (
            "-C 0.1 --l1-ratio 1 --balanced",
            sgd.LogisticRegression(C=0.1, l1_ratio=1, class_weight="balanced"),
        ),
        (
            "--multi-class ovr --no-intercept",
            sgd.LogisticRegression(multi_class="ovr", fit_intercept=False),
        ),
        ("--loss squared_hinge --free-intercept", sgd.LinearSVC(penalize_intercept=False)),
        ("--loss squared -C 2", sgd.ElasticNet(1 / 240, l1_ratio=0)),
        ("--loss squared --alpha 0.1 --l1-ratio 0.5", sgd.ElasticNet(0.1)),
    ],
)
def test_flags_are_the_estimators_options(run, flags, expected):
    samples, labels = problem(3, features=5)
    write_svmlight("train.svm", labels, samples)
    assert run(f"sgd fit train.svm -o model {flags}").status == 0
    assert_same_model("model", expected.fit(samples, labels))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("", ""), ("--loss logistic --intercept", "-s 0 -B 1"), ("--loss squared", "-s 11 -p 0")],
)
def test_liblinears_defaults(run, ours, theirs):
    liblinear = pytest.importorskip("liblinear.liblinearutil")
    samples, labels = problem(3, features=5, density=1)
    write_svmlight("train.svm", labels, samples)
    trained = liblinear.train(*liblinear.svm_read_problem("train.svm"), f"-q -e 1e-10 {theirs}")
    liblinear.save_model("theirs.txt", trained)
    assert run(f"sgd fit train.svm -o model --liblinear {ours} --export ours.txt").status == 0
    assert_same_model("model", sgd.from_liblinear("theirs.txt"))
    found = [run(f"sgd predict {n} train.svm --json").json for n in ("ours.txt", "theirs.txt")]
    assert found[0]["predictions"] == pytest.approx(found[1]["predictions"], abs=1e-5)


def test_the_model_keeps_the_base(run):
    Path("train.svm").write_text("1 0:1 2:1\n-1 1:1\n")
    Path("new.svm").write_text("1 2:1\n-1 1:1\n")
    assert run("sgd fit train.svm -o model --test new.svm --json").json["test"]["correct"] == 2
    assert run("sgd predict model new.svm").out == "1\n-1\n"
    assert sgd.load("model").zero_based_ is True

    run("sgd fit new.svm -o model")
    ran = run("sgd predict model train.svm")
    assert ran.status == 2
    assert "train.svm, line 1" in ran.err


def test_a_model_from_python_has_no_base(run):
    sgd.LinearSVC().fit([[0, 1, 0], [0, 0, 1]], ["no", "yes"]).save("model")
    Path("new.svm").write_text("0 2:1\n")
    ran = run("sgd predict model new.svm")
    assert ran.out == "no\n"
    assert "--zero-based" in ran.err
    assert run("sgd predict model new.svm --zero-based").out == "yes\n"


def test_narrower_and_wider_files(run):
    Path("train.svm").write_text("1 1:1 3:1\n-1 2:1\n")
    Path("narrow.svm").write_text("-1 2:1\n1 1:1\n")
    Path("wide.svm").write_text("-1 2:1 4:9 3000000000:9\n1 1:1 4:-9\n")
    for name, ignored in (("narrow.svm", 0), ("wide.svm", 2)):
        for command in (f"fit train.svm -o model --test {name}", f"predict model {name}"):
            report = run(f"sgd {command} --json").json
            assert (report["test"]["correct"], report["ignored_features"]) == (2, ignored)
    assert "unseen features ignored: 2" in run("sgd predict model wide.svm").err


@pytest.mark.parametrize("labels", [("0", "1"), ("1", "2"), ("-1", "+1"), ("-1.0", "1e0")])
@pytest.mark.parametrize("first", [0, 1])
def test_label_sets_in_either_order(run, labels, first):
    order = np.argsort(first != Y, kind="stable")
    write_svmlight("train.svm", np.array(labels)[Y[order]], X[order])
    run("sgd fit train.svm -o model")
    expected = sgd.LogisticRegression().fit(X, Y)
    assert_same_model("model", expected)
    spelt = [str(int(float(labels[k]))) for k in expected.predict(X[order])]
    assert run("sgd predict model train.svm").out.split() == spelt


def test_labels_that_the_model_lacks_are_counted(run):
    write_svmlight("train.svm")
    write_svmlight("test.svm", 2 * Y - 1)
    ran = run("sgd fit train.svm -o model --test test.svm")
    assert f"no class of the model: {np.sum(Y == 0)}" in ran.out


def test_a_huge_index(run):
    Path("train.svm").write_text("1 3000000000:1\n-1 2:1\n")
    assert run("sgd fit train.svm -o model").status == 0
    assert Path("model").stat().st_size < 20_000
    assert run("sgd predict model train.svm").out == "1\n-1\n"


@pytest.mark.parametrize(
    ("write", "flags"),
    [
        (lambda: frame(label=Y).to_csv("data"), ""),
        (lambda: frame(kind=Y * 1.0).to_csv("data", sep=";", decimal=","), "--label-column kind"),
        (lambda: frame(Class=np.array(["=no", "yes"])[Y]).to_csv("data", encoding="utf-16"), ""),
        (lambda: frame(y=Y).to_csv("data", header=False, index=False), "--label-column 6"),
        (lambda: frame(y=Y, extra=Y).to_csv("data", sep="\t"), "--columns a,b,c,d,e"),
        (
            lambda: (
                write_svmlight("a"),
                Path("data").write_bytes(gzip.compress(Path("a").read_bytes())),
            ),
            "",
        ),
    ],
)
def test_dense_and_sparse_files_give_one_model(run, write, flags):
    write()
    ran = run(f"sgd fit data -o model {flags}")
    assert (ran.status, ran.err) == (0, "")
    expected = sgd.LogisticRegression().fit(X, Y)
    assert_same_model("model", expected)
    assert run("sgd predict model data --json").json["test"]["accuracy"] == expected.score(X, Y)


def test_an_npy_table_and_regression_scores(run):
    samples, targets = problem(0, features=5)
    np.save("data.npy", np.column_stack([targets, samples.toarray()]))
    report = run("sgd fit data.npy -o model --label-column 1 --loss squared --json").json
    model = sgd.load("model")
    assert report["train"]["r2"] == pytest.approx(model.score(samples, targets))
    np.save("new.npy", samples.toarray())
    predicted = np.loadtxt(run("sgd predict model new.npy").out.splitlines())
    np.testing.assert_allclose(predicted, model.predict(samples))
    assert report["train"]["rmse"] == pytest.approx(np.sqrt(np.mean((predicted - targets) ** 2)))


def test_columns_are_matched_by_heading_and_text_stays_text(run):
    frame(label=np.array(["=no", "yes, 007"])[Y]).to_csv("train.csv", index=False)
    frame(other=1)[["other", *NAMES[::-1]]].to_csv("new.csv", index=False)
    run("sgd fit train.csv -o model")
    ran = run("sgd predict model new.csv")
    expected = sgd.LogisticRegression().fit(X, Y).predict(X)
    assert ran.out.splitlines() == [["'=no", '"yes, 007"'][k] for k in expected]
    assert "accuracy" not in ran.err
    frame().drop(columns="c").to_csv("new.csv")
    assert "no one column is called 'c'" in run("sgd predict model new.csv").err


def test_labels_that_are_spelt_nearly_alike(run):
    Path("data.csv").write_text("x,class\n1,\u00e9\n2,e\u0301\n3,yes\n4,Yes\n", "utf-8")
    report = run("sgd fit data.csv -o model --json").json
    assert report["classes"] == ["Yes", "yes", "\u00e9"]
    assert "'yes' and 'Yes' count as two" in report["notes"][1]


def test_a_model_of_a_data_frame_scores_a_table(run):
    model = sgd.LinearSVC().fit(frame(), Y)
    model.save("model")
    frame(target=Y)[["target", *NAMES[::-1]]].to_csv("data.csv")
    report = run("sgd predict model data.csv --json").json
    assert report["test"]["accuracy"] == model.score(frame(), Y)


def test_a_held_out_share_is_not_fitted(run):
    write_svmlight("train.svm", np.arange(40) % 2, sparse.eye(40))
    report = run("sgd fit train.svm -o model --holdout 0.25 --json").json
    assert (report["train"]["samples"], report["test"]["samples"]) == (30, 10)
    assert np.count_nonzero(sgd.load("model").coef_) == 30


def test_a_limit_and_divergence_exit_with_1(run):
    write_svmlight("train.svm")
    ran = run("sgd fit train.svm -o model --loss squared --solver hogwild --step 1e6")
    assert (ran.status, Path("model").exists()) == (1, False)
    ran = run("sgd fit train.svm -o model --solver saga --max-iter 1 --json")
    assert (ran.status, ran.json["summary"]["status"]) == (1, "iteration_limit")
    assert sgd.load("model").summary_.status == "iteration_limit"


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("-1 1:1\n1 1:1 1:2\n", "", "data, line 2"),
        ("-1 1:1\n1 4:\n", "", "data, line 2"),
        ("1 1:nan\n", "", "data, line 1"),
        ("-1 1:1\n1,2,3\n", "", "data, line 2"),
        ("1,2,3\n", "", "data, line 1: there are no index:value pairs"),
        ("", "", "data: there are no rows"),
        ("1 1:1\n1 2:1\n", "", "data: every label is 1"),
        ("0.5 1:1\n1 2:1\n", "", "--loss squared"),
        ("".join(f"{k // 2} 1:1\n" for k in range(80)), "", "40 values; say whether"),
        ("x,y\n1,0.5\n2,0.7\n", "", "--loss squared"),
        ("x,y\n1,a\n2,\n3,b\n", "", "data, line 3: the label is missing"),
        ("x,y\n1,a\ninf,b\n", "", "data, line 3, column x"),
        ("x,y\n1,a\n2,b\n", "--export out", "labels are text"),
        ("1 1:1\n0 2:1\n", "--holdout 0.5", "too few"),
        ("1 1:1\n0 2:1\n", "--holdout 20", "a share"),
        ("1 1:1\n0 2:1\n", "--alpha 1", "--loss squared"),
        ("1 1:1\n0 2:1\n", "-C -1", "C is -1"),
        ("1 1:1\n0 2:1\n", "--export data", "also an input"),
        ("1 1:1\n0 2:1\n", "--test absent", "absent: No such file"),
    ],
)
def test_bad_input(run, content, flags, message):
    Path("data").write_text(content)
    ran = run(f"sgd fit data -o model {flags}")
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err
    assert not Path("model").exists()


def test_bad_models(run):
    write_svmlight("train.svm")
    run("sgd fit train.svm -o model --loss hinge")
    assert "not a longgrain model" in run("sgd predict train.svm model").err
    assert "logistic" in run("sgd predict model train.svm --probabilities").err


@pytest.mark.parametrize("command", ["sgd", "sgd fit", "sgd predict"])
def test_help_has_an_example(run, command):
    ran = run(f"{command} --help")
    assert ran.status == 0
    assert "Example:\n" in ran.out


def test_a_standstill_is_not_blamed_on_max_iter(run):
    load_breast_cancer(as_frame=True).frame.to_csv("cells.csv", index=False)
    ran = run("sgd fit cells.csv -o model --solver hogwild")
    assert (ran.status, "stopped at a standstill" in ran.err) == (1, True)
    assert "stopped at --max-iter" in run("sgd fit cells.csv -o model --max-iter 2").err
