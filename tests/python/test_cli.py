import csv
import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from scipy import io, sparse
from sklearn.datasets import load_sample_images

import longgrain as lg
from longgrain.cli import _ot_outputs, main
from longgrain.ot._point_costs import PointCosts

COSTS = ",Lyon,Nice,Metz\nnorth,2,4,5\nsouth,3,1,7\n"
WEIGHTED = "--cost costs.csv --source-weights supply.csv --target-weights demand.csv"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("costs.csv").write_text(COSTS)
    Path("supply.csv").write_text("30\n40\n")
    Path("demand.csv").write_text("20,30,20\n")
    Path("a.csv").write_text("name,x,y\n=cmd(),0,0\nb,4,0\n")
    Path("b.csv").write_text("y;x\n3;4\n3;0\n")

    def run_command(line):
        with pytest.raises(SystemExit) as stopped:
            main(line.split())
        out, err = capsys.readouterr()
        report = json.loads(out) if "--json" in line and out else None
        return SimpleNamespace(status=stopped.value.code, out=out, err=err, json=report)

    return run_command


def read_rows(name):
    with Path(name).open(newline="") as file:
        return list(csv.reader(file))


def test_a_cost_file_with_weights(run):
    ran = run(f"ot {WEIGHTED} --plan plan.csv")
    assert (ran.status, ran.err) == (0, "")
    assert "costs.csv: 2 x 3 costs from columns Lyon, Nice, Metz" in ran.out
    assert "value   180\n" in ran.out
    assert read_rows("plan.csv") == [
        ["source", "target", "mass"],
        ["north", "Lyon", "10.0"],
        ["north", "Metz", "20.0"],
        ["south", "Lyon", "10.0"],
        ["south", "Nice", "30.0"],
    ]


def test_json_has_the_fields_of_the_python_result(run):
    report = run(f"ot {WEIGHTED} --json").json
    result = lg.ot.solve([[2, 4, 5], [3, 1, 7]], [30, 40], [20, 30, 20])
    for name in ("value", "cost", "gap", "u", "v"):
        np.testing.assert_array_equal(report[name], getattr(result, name))
    assert report["summary"].keys() == vars(result.summary).keys()
    assert report["summary"]["status"] == "optimal"
    assert report["plan"]["data"] == result.plan.data.tolist()


def test_weights_are_matched_by_name_and_may_have_decimal_commas(run):
    Path("demand.csv").write_text("shop,need\nNice,30\nMetz,20\nLyon,20\n")
    Path("supply.csv").write_text("29,5\n40,5\n")
    assert run(f"ot {WEIGHTED} --json").json["value"] == 180.5


@pytest.mark.parametrize(
    "supply",
    [
        "depot,supply\n1,30\n2,40\n",
        ",depot,supply\n0,south,40\n1,north,30\n",
        "SOUTH,40\nNORTH,30\n",
        "south,north\n40,30\n",
        "Gewicht\n30,0\n40,0\n",
        "30,0\n40\n",
    ],
)
def test_forms_of_a_weights_file(run, supply):
    Path("supply.csv").write_text(supply)
    assert run(f"ot {WEIGHTED} --header --json").json["value"] == 180


def test_names_and_remarks_may_follow_the_costs(run):
    Path("costs.csv").write_text("Lyon,Nice,Metz,depot,remark\n2,4,5,north,\n3,1,7,south,new\n")
    assert run(f"ot {WEIGHTED} --json").json["value"] == 180


def test_doubtful_readings_are_noted(run):
    Path("c.csv").write_text("0,1,2\n5,3,4\n")
    assert "line 1 is read as data" in run("ot --cost c.csv").out
    Path("supply.csv").write_text("first,30\nsecond,40\n")
    assert "in file order since no name matches" in run(f"ot {WEIGHTED}").out


def test_points_are_matched_by_heading_and_names_stay_text(run):
    ran = run("ot a.csv b.csv --metric euclidean --plan plan.csv")
    assert "a.csv: 2 points from columns x, y; left out: column name" in ran.out
    assert "value   3\n" in ran.out
    assert read_rows("plan.csv")[1] == ["'=cmd()", "1", "0.5"]


def test_columns_and_a_weight_column(run):
    Path("a.csv").write_text("x,age,mass\n0,31,1\n2,45,3\n")
    Path("b.csv").write_text("mass,x\n7,1.5\n")
    ran = run("ot a.csv b.csv --columns x --weight-column mass --normalize --json")
    assert ran.json["value"] == 0.25 * 1.5**2 + 0.75 * 0.5**2


def test_npy_files(run):
    x, y = np.random.default_rng(0).random((2, 30, 3), np.float32)
    np.save("x.npy", x)
    np.save("y.npy", np.asfortranarray(y))
    assert run("ot x.npy y.npy --json").json["value"] == lg.ot.solve_points(x, y).value
    assert run("ot --cost y.npy --json").json["value"] == pytest.approx(lg.ot.solve(y).value)


@pytest.mark.parametrize(
    ("name", "dtype", "mode"),
    [
        ("png", "u1", "L"),
        ("png", "u2", None),
        ("tif", "f4", None),
        ("bmp", "u1", "RGB"),
        ("gif", "u1", "P"),
    ],
)
def test_grey_pictures(run, name, dtype, mode):
    a, b = np.zeros((2, 6, 8), dtype)
    bright = 100 if dtype == "u1" else 10_000
    a[0, 0], a[5, 7], b[3, 4] = bright, bright * 2, 1
    for side, levels in (("a", a), ("b", b)):
        Image.fromarray(levels).convert(mode).save(f"{side}.{name}")
    report = run(f"ot a.{name} b.{name} --json --plot plot.png").json
    assert report["value"] == pytest.approx((25 + 2 * 13) / 3)
    assert Image.open("plot.png").width > 500


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("p.npz", lambda p: sparse.load_npz(p).toarray()),
        ("p.NPY", np.load),
        ("p.mtx", lambda p: io.mmread(p).toarray()),
    ],
)
def test_plan_formats(run, name, load):
    run(f"ot {WEIGHTED} --plan {name}")
    assert load(name).tolist() == [[10, 0, 20], [10, 30, 0]]


@pytest.mark.parametrize("inputs", [WEIGHTED, "a.csv b.csv", "supply.csv supply.csv"])
def test_plots(run, inputs):
    assert run(f"ot {inputs} --plot plot.png").status == 0
    assert len(np.unique(np.asarray(Image.open("plot.png").convert("L")))) > 10


def test_a_limit_exits_with_1_and_still_reports(run):
    np.save("c.npy", np.random.default_rng(0).random((50, 50)))
    ran = run("ot --cost c.npy --max-iter 1 --json")
    assert (ran.status, ran.json["summary"]["status"]) == (1, "iteration_limit")
    assert "--max-iter" in ran.err


@pytest.mark.parametrize(
    ("line", "content", "message"),
    [
        ("ot a.csv", "", "give either SOURCE and TARGET, or --cost"),
        ("ot a.csv b.csv --frobnicate", "", "No such option"),
        ("ot a.csv b.csv --threads many", "", "--threads"),
        ("ot a.csv missing.csv", "", "missing.csv: No such file"),
        ("ot a.csv .", "", ".: Is a directory"),
        ("ot a.csv f", "x,y\n1,2\n3,\x1b[2J\n", r"f, line 3, column y: '\x1b[2J' is not a number"),
        ("ot a.csv f", "x,y\n1,2\n\n3,inf\n", "f, line 4, column y: this is inf"),
        ("ot a.csv f", "1,2,3\n", "choose as many from each with --columns"),
        ("ot a.csv f", "z,x\n1,2\n", "column 'x' stands where the first table has 'y'"),
        ("ot a.csv b.csv --columns z", "", "no one column is called 'z'"),
        ("ot a.csv b.csv --metric l7", "", "--metric is 'l7'"),
        ("ot a.csv b.csv --tol -1", "", "--tol is -1"),
        ("ot a.csv b.csv --time-limit -1", "", "--time-limit is -1"),
        ("ot a.csv b.csv --source-weights f", "3?\n4\n", "f, from line 2: this is 1 x 1"),
        ("ot a.csv b.csv --source-weights f", "1\n-1\n", "f, line 2, column 1: this is -1.0"),
        ("ot a.csv b.csv --source-weights f", "1\n1\n1\n", "one row or column of 2 weights"),
        ("ot a.csv b.csv --source-weights f", "b,1\nc,1\n", "names do not match"),
        (
            "ot a.csv b.csv --source-weights f",
            "1\n1\n",
            "a sums to 2 and b sums to 1, where a is f",
        ),
        ("ot a.csv b.csv --source-weights f", "1,30\n2,70\n", "numbered weights or decimal commas"),
        ("ot a.csv b.csv --metric cosine", "", "a.csv, line 2, column x: this is 0.0, but the cos"),
        ("ot --cost f", ",A,B,C\nP,4,,1\nQ,7,,2\n", "column B holds no costs"),
        ("ot --cost f", "4,1,M\n7,2,M\n", "column 3 holds no costs"),
        ("ot --cost f", "4,M,1\n7,M,2\n", "column 2 holds no costs"),
        ("ot --cost f", "Plant,A,B\n1,4,5\n2,7,8\n", "--no-row-names or --row-names"),
        ("ot --cost f", "1,2\n-inf,3\n", "f, line 2, column 1: this is -inf"),
        ("ot --cost f", "p,1,5\nq,inf,inf\n", "by name, q"),
        ("ot a.csv b.csv --plan a.csv", "", "a.csv: this is also an input"),
        ("ot a.csv b.csv --plan no/plan.csv", "", "its folder does not exist"),
        ("ot a.csv b.csv --plot plot.doc", "", "must end in one of"),
        ("recolor f f -o out.png", "text", "f: this is not a picture"),
    ],
)
def test_bad_input_exits_with_2_and_one_line(run, line, content, message):
    Path("f").write_text(content)
    ran = run(line)
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err


def test_damaged_files_are_named(run):
    np.save("objects.npy", np.array([{}]))
    np.save("short.npy", np.ones((9, 9)))
    Image.effect_noise((64, 64), 50).save("short.png")
    for name in ("short.npy", "short.png"):
        Path(name).write_bytes(Path(name).read_bytes()[:300])
    for name in ("objects.npy", "short.npy", "short.png"):
        ran = run(f"ot {name} {name}")
        assert (ran.status, ran.err.startswith(f"longgrain: {name}: ")) == (2, True)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(run, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    Path("plan.csv").write_text("old")
    before = sorted(Path().iterdir())
    monkeypatch.setattr(_ot_outputs, "_labels", fail)
    ran = run("ot a.csv b.csv --plan plan.csv")
    assert (ran.status, ran.err) == (1, "longgrain: plan.csv: No space left on device\n")
    assert (Path("plan.csv").read_text(), sorted(Path().iterdir())) == ("old", before)


def test_recolor_takes_the_palettes_colours_and_keeps_the_picture(run):
    source, palette = load_sample_images().images
    Image.fromarray(source).save("source.png")
    Image.fromarray(palette).save("palette.jpg", quality=95)
    assert run("recolor source.png palette.jpg -o out.png --json").json["gap"] < 1e-12
    result = np.asarray(Image.open("out.png"))
    assert result.shape == source.shape
    quantiles = [np.quantile(p, [0.1, 0.5, 0.9], axis=(0, 1)) for p in (result, palette)]
    np.testing.assert_allclose(*quantiles, atol=12)
    assert np.corrcoef(result.sum(axis=2).ravel(), source.sum(axis=2).ravel())[0, 1] > 0.5


def test_recolor_with_its_own_colours_changes_nothing_but_turns_it_upright(run):
    pixels = np.random.default_rng(0).integers(1, 256, (20, 30, 4), np.uint8)
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.fromarray(pixels).save("source.png", exif=turned)
    run("recolor source.png source.png -o out.png")
    np.testing.assert_allclose(np.asarray(Image.open("out.png"), int), np.rot90(pixels, -1), atol=1)


@pytest.mark.parametrize(
    ("name", "dtype", "white"), [("png", "u2", 65535), ("pgm", "u2", 65535), ("tif", "f4", 1)]
)
def test_recolor_does_not_brighten_a_dark_picture_of_many_bits(run, name, dtype, white):
    Image.new("L", (2, 2)).save("source.png")
    Image.fromarray(np.full((2, 2), white / 5, dtype)).save(f"grey.{name}")
    run(f"recolor source.png grey.{name} -o out.png")
    assert Image.open("out.png").getpixel((0, 0)) == (51, 51, 51)


@pytest.mark.parametrize("line", ["ot a.png a.png", "recolor a.png a.png -o out.png"])
def test_a_picture_that_cannot_fit_is_refused_before_it_is_decoded(run, line, monkeypatch):
    monkeypatch.setattr("longgrain.cli._images._PIXEL_BYTES", 2**50)
    Image.new("L", (3, 2), 9).save("a.png")
    ran = run(line)
    assert ran.status == 1
    assert ran.err.startswith("longgrain: a.png: a picture of 3 x 2 pixels needs")


def test_a_picture_of_an_unknown_format_is_not_taken_for_a_table(run):
    Path("phone.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(40))
    Image.new("L", (3, 2), 9).save("a.png")
    assert "phone.heic: this is not a picture in a known format" in run("ot phone.heic a.png").err


@pytest.mark.parametrize("command", ["", "ot", "recolor"])
def test_help_has_an_example(run, command):
    ran = run(f"{command} --help")
    assert (ran.status, "Example" in ran.out) == (0, True)


def test_the_installed_command_reads_a_pipe():
    command = [Path(sys.executable).with_name("longgrain"), "ot", "--cost", "/dev/stdin", "--json"]
    ran = subprocess.run(command, input="0 2\n3 1\n", capture_output=True, text=True, check=True)
    assert (json.loads(ran.stdout)["value"], ran.stderr) == (0.5, "")


def test_a_sparse_cost_file(run):
    sparse.save_npz("c.npz", sparse.csc_array(([9, 0, 5], ([0, 0, 1], [0, 1, 0]))))
    ran = run("ot --cost c.npz --plan plan.csv --plot plan.png")
    assert "c.npz: 2 x 2 costs, 3 of them stored\n" in ran.out
    assert "value   2.5\n" in ran.out
    assert read_rows("plan.csv")[1:] == [["0", "1", "0.5"], ["1", "0", "0.5"]]


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda: np.savez("c.npz", np.eye(2)), "not a whole sparse matrix"),
        (lambda: Path("c.npz").write_text("1,2"), "not a whole sparse matrix"),
        (lambda: Path("c.npz").write_bytes(b"PK\x03\x04"), "not a whole sparse matrix"),
        (lambda: Path("c.npz").touch(), "not a whole sparse matrix"),
        (lambda: sparse.save_npz("c.npz", sparse.csc_array(([1], [7], [0, 1]), (1, 1))), "whole"),
        (lambda: sparse.save_npz("c.npz", sparse.csr_array([[1, np.nan]])), "row 1, column 2"),
        (lambda: sparse.save_npz("c.npz", sparse.csr_array([[1], [0]])), "allows no plan: row 1"),
    ],
)
def test_a_bad_sparse_cost_file(run, write, message):
    write()
    ran = run("ot --cost c.npz")
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert ran.err.startswith("longgrain: c.npz")
    assert message in ran.err


def test_an_entropic_plan_between_many_points_is_never_formed(run, monkeypatch):
    x, y = np.random.default_rng(0).random((2, 50, 2))
    np.save("x.npy", x)
    np.save("y.npy", y[:40])
    expected = lg.ot.solve_points(x, y[:40], reg=lg.ot.Entropic(0.1), tol=1e-12).plan
    monkeypatch.setattr("longgrain.ot._geometry.point_costs", lambda *given: PointCosts(*given[:3]))
    monkeypatch.setattr("longgrain.ot._entropic.EntropicPlan.dense", None)
    monkeypatch.setattr("longgrain.cli._ot_plan_rows._BLOCK_ENTRIES", 300)
    monkeypatch.setattr("longgrain.cli._ot_report._MOST_JSON_ENTRIES", 1000)
    monkeypatch.setattr(_ot_outputs, "_MOST_LISTED", 1000)
    line = "ot x.npy y.npy --entropic 0.1 --tol 1e-12"
    assert run(f"{line} --plot p.png --plan p.npy --json").json["plan"] is None
    assert run(f"{line} --plan p.npz").status == run(f"{line} --plan p.csv").status == 0
    table = np.loadtxt("p.csv", delimiter=",", skiprows=1)
    listed = sparse.coo_array((table[:, 2], table[:, :2].T.astype(int)))
    for plan in (np.load("p.npy"), sparse.load_npz("p.npz").toarray(), listed.toarray()):
        np.testing.assert_allclose(plan, expected, rtol=1e-4)
