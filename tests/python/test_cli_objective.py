"""The flags of `longgrain ot` for regularisers, partial and unbalanced transport."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import io, sparse

import longgrain as lg
from longgrain.ot import Capacity, Entropic, GroupLasso, Quadratic, WeightedL1
from test_cli import WEIGHTED, read_rows, run  # noqa: F401

# ruff: noqa: F811

C, A, B = [[2, 4, 5], [3, 1, 7]], [30, 40], [20, 30, 20]
X, Y, CLASSES = [0, 1, 2, 3, 4, 5], [0.5, 2.5, 4.5], ["cat", "dog", "cat", "dog", "dog", "cat"]
NAMES = list("pqrstu")
POINTS = "x.csv y.csv --group-lasso 3 --tol 1e-9 --json"


def table(*columns, mark=","):
    return "".join(mark.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


@pytest.fixture
def grouped_value(run):
    Path("x.csv").write_text("name,x\n" + table(NAMES, X))
    Path("y.csv").write_text("x\n" + table(Y))
    return pytest.approx(lg.ot.solve_points(X, Y, reg=GroupLasso(3, CLASSES), tol=1e-9).value)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--quadratic 0.5", {"reg": Quadratic(0.5)}),
        ("--weighted-l1 2", {"reg": WeightedL1(2)}),
        ("--capacity 22 --quadratic 0.01", {"reg": Capacity(22) + Quadratic(0.01)}),
        ("--entropic 2", {"reg": Entropic(2)}),
        ("--mass 45", {"mass": 45}),
        ("--mass 45 --entropic 2", {"mass": 45, "reg": Entropic(2)}),
        ("--entropic 2 --unbalanced 3", {"reg": Entropic(2), "unbalanced": 3}),
        ("--entropic 2 --unbalanced 3:inf", {"reg": Entropic(2), "unbalanced": (3, np.inf)}),
    ],
)
def test_flags_mean_what_the_options_do(run, flags, options):
    report = run(f"ot {WEIGHTED} {flags} --json --plan plan.csv").json
    result = lg.ot.solve(C, A, B, **options)
    for name in ("value", "cost", "mass_price", "u"):
        np.testing.assert_allclose(report[name], getattr(result, name))
    entries = sparse.coo_array(result.plan)
    np.testing.assert_allclose(report["plan"]["data"], entries.data)
    assert report["plan"]["col"] == entries.col.tolist()
    assert [float(row[2]) for row in read_rows("plan.csv")[1:]] == report["plan"]["data"]


def test_the_report_gives_the_cost_beside_the_value(run):
    Path("s.csv").write_text("0,1\n1,0\n")
    lines = run("ot --cost s.csv --no-header --quadratic 4 --tol 1e-12").out.splitlines()
    figures = {line.split()[0]: float(line.split()[1]) for line in lines[1:3]}
    assert figures == pytest.approx({"value": 0.875, "cost": 0.25}, abs=1e-5)


def test_a_dense_plan_in_each_format(run):
    expected = lg.ot.solve(C, A, B, reg=Entropic(2)).plan
    for name, load in (("p.npy", np.load), ("p.npz", sparse.load_npz), ("p.mtx", io.mmread)):
        assert (
            f"{name}: the plan, 6 entries" in run(f"ot {WEIGHTED} --entropic 2 --plan {name}").out
        )
        np.testing.assert_allclose(sparse.coo_array(load(name)).toarray(), expected)


@pytest.mark.parametrize(("form", "value"), [(np.array, 0.5), (sparse.coo_array, 3)])
def test_costs_in_matrix_market(run, form, value):
    io.mmwrite("c.mtx", form([[0.0, 2], [4, 1]]))
    assert run("ot --cost c.mtx --json").json["value"] == pytest.approx(value)


@pytest.mark.parametrize("inputs", [WEIGHTED, "a.csv b.csv", "a.png b.png"])
@pytest.mark.parametrize("flags", ["--entropic 1 --unbalanced 5", "--mass 0.3"])
def test_plots(run, inputs, flags):
    for name in ("a.png", "b.png"):
        Image.effect_noise((6, 5), 50).save(name)
    assert run(f"ot {inputs} {flags} --plot plot.png").status == 0
    assert len(np.unique(np.asarray(Image.open("plot.png").convert("L")))) > 10


@pytest.mark.parametrize(
    ("content", "limits"),
    [
        ("20,inf,15\n20,25,20\n", [[20, np.inf, 15], [20, 25, 20]]),
        (";Metz;Lyon;Nice\nsouth;20;20;25,5\nnorth;15;20;9\n", [[20, 9, 15], [20, 25.5, 20]]),
        ("Nice,Lyon,Metz\n25,20,15\n", [[20, 25, 15]]),
        ("south,25\nnorth,15\n", [[15], [25]]),
    ],
)
def test_a_matrix_of_capacities(run, content, limits):
    Path("limits.csv").write_text(content)
    expected = lg.ot.solve(C, A, B, reg=Capacity(limits)).value
    assert expected > 180
    assert run(f"ot {WEIGHTED} --capacity limits.csv --json").json["value"] == expected


def test_a_matrix_of_prices(run):
    np.save("w.npy", [[0, 0, 9], [0, 0, 0]])
    assert run(f"ot {WEIGHTED} --weighted-l1 w.npy --json").json["value"] == 240


@pytest.mark.parametrize(
    "content",
    [
        table(CLASSES),
        "Animals seen\n\nkind\n" + table(CLASSES).replace("\n", "\r\n\r\n") + "# the end\n",
        table(CLASSES).replace("cat", "big cat").replace("dog", '"dog, small"'),
        ",".join(CLASSES),
        " ".join(CLASSES),
        table(["1", "2", "1.0", "2", "2.0", "1"]),
        ",0\n" + table(range(6), [0, 1, 0, 1, 1, 0]),
        "kind;name\n" + table(CLASSES[::-1], NAMES[::-1], mark=";"),
        table(NAMES[1:] + NAMES[:1], CLASSES[1:] + CLASSES[:1], mark="  "),
    ],
)
def test_forms_of_a_labels_file(run, grouped_value, content):
    Path("labels").write_text(content)
    report = run(f"ot {POINTS} --labels labels").json
    assert report["value"] == grouped_value
    assert report["notes"][2].startswith("labels: 2 classes from column")


def test_labels_in_other_containers(run, grouped_value):
    np.save("words.npy", CLASSES)
    Path("packed").write_bytes(gzip.compress(table(CLASSES).encode("utf-16")))
    Path("wide").write_text("kind,size\n" + table(CLASSES, "SSSLLL"))
    for source in ("words.npy", "packed", "wide --label-column Kind"):
        ran = run(f"ot {POINTS} --labels {source}")
        assert (ran.err, ran.json and ran.json["value"]) == ("", grouped_value)


def test_names_are_not_taken_for_classes(run, grouped_value):
    ran = run(f"ot {POINTS} --label-column name")
    assert (ran.status, "x.csv, line 2: no two labels are alike" in ran.err) == (2, True)


@pytest.mark.parametrize("classes", [CLASSES, [7, 3, 7, 3, 3, 7]])
def test_labels_in_a_column_are_never_coordinates_or_costs(run, grouped_value, classes):
    Path("x.csv").write_text("name,kind,x\n" + table(NAMES, classes, X))
    assert run(f"ot {POINTS} --label-column kind").json["value"] == grouped_value
    Path("y.csv").write_text("x,kind\n" + table(Y, classes[:3]))
    for columns in ("", "--columns x"):
        assert run(f"ot {POINTS} --label-column kind {columns}").json["value"] == grouped_value
    costs = np.subtract.outer(Y, X) ** 2
    Path("c.csv").write_text(table(costs[0], classes, *costs[1:]))
    flags = "--cost c.csv --group-lasso 3 --tol 1e-9 --label-column 2 --json"
    assert run(f"ot {flags}").json["value"] == grouped_value


@pytest.mark.parametrize(
    ("flags", "content", "message"),
    [
        ("--group-lasso 1", "", "--group-lasso needs --labels"),
        ("--labels f", "", "apply only with --group-lasso"),
        ("--group-lasso 1 --labels f", "", "f: each of 2 sources needs one label"),
        ("--group-lasso 1 --labels f", "a\nb\na\n", "f, lines 1 to 3: each of 2 sources"),
        ("--group-lasso 1 --labels f", "kind\na\n#N/A\n", "f, line 3: the label is missing"),
        ("--group-lasso 1 --labels f", "north,a\nwest,b\n", "f: the names do not match"),
        ("--group-lasso 1 --labels f", "a,x\na,x\n", "say which with --label-column"),
        ("--group-lasso 1 --label-column kind", "", "costs.csv: no one column is called 'kind'"),
        ("--capacity f", "1,2,3\n4,-5,6\n", "f, line 2, column 2: this is -5.0, but --capacity"),
        ("--capacity f", "1,2\n4,5\n", "f: this is 2 x 2, but must be 2 x 3"),
        ("--capacity -1", "", "--capacity is '-1', but must be a number of at least 0, or a file"),
        ("--capacity 1", "", "costs.csv: "),
        ("--weighted-l1 f", "1,2,3\n4,x,6\n", "f, line 2, column 2: 'x' is not a number"),
        ("--weighted-l1 f.csv --plan f.csv", "", "f.csv: this is also an input"),
        ("--quadratic -1", "", "--quadratic has weight -1"),
        ("--entropic 0", "", "--entropic has eps 0"),
        ("--entropic 1 --quadratic 1", "", "this adds --entropic to another"),
        ("--unbalanced 1", "", "--unbalanced is set, but that needs --entropic"),
        ("--entropic 1 --unbalanced 0,5", "", "--unbalanced is '0,5'"),
        ("--mass 71", "", "--mass is 71"),
    ],
)
def test_bad_input_exits_with_2_and_one_line(run, flags, content, message):
    Path("f").write_text(content)
    ran = run(f"ot {WEIGHTED} {flags}")
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err


def test_the_sources_names_are_not_given_for_columns_that_cannot_be_filled(run, grouped_value):
    outcome = run("ot x.csv y.csv --capacity 0.01")
    assert "columns 0, 1, 2" in outcome.err
    assert "by name" not in outcome.err
