import csv
import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from PIL import Image

from concord_checks import planted
from longgrain.cli import main
from longgrain.cli._graph_layout import lay_out
from longgrain.concord import Concord

FRAME = pd.DataFrame(planted(200, 8)[0].round(5), columns=["=a", "Zoë", "c d", *"efghi"])


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("x.csv", index=False)

    def run_command(line, status=0):
        with pytest.raises(SystemExit) as stopped:
            main(["concord", *line.split()])
        out, err = capsys.readouterr()
        assert stopped.value.code == status, err
        return err if status else json.loads(out) if "--json" in line else out

    return run_command


def test_edges_and_a_picture(run):
    out = run("x.csv --l1 0.15 --edges e.csv --plot g.png")
    model = Concord(0.15).fit(FRAME)
    assert "x.csv: 200 samples of 8 variables from columns =a, Zoë, c d, e" in out
    assert f"objective  {model.objective_:.10g}\n" in out
    header, *rows = csv.reader(Path("e.csv").read_text("utf-8").splitlines())
    assert header == ["source", "target", "partial_correlation"]
    expected = [[a.replace("=", "'="), b, f"{value:.6g}"] for a, b, value in model.edges_]
    assert rows == expected
    assert any(row[0] == "'=a" for row in rows)
    pixels = np.asarray(Image.open("g.png").convert("RGB")).astype(int)[:-100]
    assert np.ptp(pixels[..., 0] - pixels[..., 2]) > 150  # There are red lines and blue ones.


def test_an_empty_graph_is_drawn(run):
    assert run("x.csv --l1 1 --json --plot g.svg")["edges"] == []
    assert "No edges among 8 variables" in Path("g.svg").read_text()


def test_the_layout_keeps_neighbours_near_and_components_apart():
    ring = np.c_[np.arange(12), np.roll(np.arange(12), 1)]
    places = lay_out(np.r_[ring, ring + 12, [[24, 25]]], np.ones(25), 26, 1)
    apart = np.linalg.norm(places[:, None] - places, axis=2) + 99 * np.eye(26)
    assert set(apart[0].argsort()[:2]) == {1, 11}
    assert apart.min() > 0.5


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("", "extended BIC"),
        ("--select cv", "5-fold cross"),
        ("--edge-count 4", "nearest to 4 edges"),
    ],
)
def test_the_choice_is_explained_and_can_be_repeated(run, flags, words):
    assert words in run(f"x.csv {flags}")
    chosen = run(f"x.csv {flags} --json")
    assert chosen["l1"] in chosen["cv_results"]["l1"]
    again = run(f"x.csv --l1 {chosen['l1']} --json")
    assert again["objective"] == pytest.approx(chosen["objective"], abs=1e-9)
    assert len(again["edges"]) == len(chosen["edges"]) > 0


def _dated(path):
    FRAME.set_index(pd.date_range("2020-01-01", periods=200, name="date")).to_csv(path)


def _titled(path):
    text = FRAME.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
    path.write_bytes(f"Expression levels\r\n\r\n{text}\r\n".encode("utf-16"))


@pytest.mark.parametrize(
    ("name", "save", "flags"),
    [
        ("t.csv", FRAME.to_csv, ""),
        ("t.csv", _dated, ""),
        ("t.csv", _titled, ""),
        ("t.gz", lambda path: path.write_bytes(gzip.compress(FRAME.to_csv(sep="\t").encode())), ""),
        ("t.csv", FRAME.T.to_csv, "--transpose"),
        ("t.csv", FRAME.cov().to_csv, "--covariance"),
        (
            "t.csv",
            np.exp(FRAME.reindex(range(-1, 200), fill_value=0).cumsum())
            .reset_index(drop=True)
            .to_csv,
            "--log-returns",
        ),
        ("t.npy", lambda path: np.save(path, FRAME), ""),
        ("t.npz", lambda path: scipy.sparse.save_npz(path, scipy.sparse.csr_array(FRAME)), ""),
        ("t.mtx", lambda path: scipy.io.mmwrite(path, scipy.sparse.coo_array(FRAME)), ""),
    ],
)
def test_tables_as_people_save_them(run, name, save, flags):
    save(Path(name))
    report = run(f"{name} --l1 0.15 --json {flags}")
    assert report["objective"] == pytest.approx(Concord(0.15).fit(FRAME).objective_, abs=1e-9)
    is_named = name.endswith(("csv", "gz"))
    assert report["feature_names_in"] == list(FRAME.columns if is_named else "12345678")


@pytest.mark.parametrize(
    ("table", "message", "way_out"),
    [
        (FRAME.assign(e=FRAME.e.mask(FRAME.index == 4)), "line 6, column e: the value is miss", ""),
        (FRAME.assign(e=np.inf), "line 2, column e: this is inf", ""),
        (FRAME.assign(f=2.5), "column 'f' is constant", "--constant isolate"),
        (FRAME.corr(), "square and symmetric", "--covariance"),
        (
            FRAME.set_axis([7157, 1956, 672, 5290, 4609, 207, 3845, 999], axis=1),
            "names",
            "--header",
        ),
        (FRAME.rename_axis("visit").reset_index(), "visit could be a variable", "--row-names"),
    ],
)
def test_a_doubtful_table_is_never_guessed_at(run, table, message, way_out):
    table.to_csv("t.csv", index=False)
    error = run("t.csv --l1 0.2", status=2)
    assert error.startswith("longgrain: t.csv")
    assert error.count("\n") == 1
    assert message in error
    assert way_out in error
    if way_out:
        assert len(run(f"t.csv --l1 0.2 --json {way_out}")["feature_names_in"]) == 8


def test_repeated_names_are_told_apart(run):
    FRAME.set_axis(list("abcabxyz"), axis=1).to_csv("t.csv", index=False)
    assert run("t.csv --json")["feature_names_in"][:4] == ["a (#1)", "b (#2)", "c", "a (#4)"]


def test_prices_are_pointed_out(run):
    (100 + FRAME.cumsum()).to_csv("t.csv")
    assert "--log-returns" in run("t.csv --l1 0.5")
    assert "--log-returns" not in run("x.csv --l1 0.5")


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--l1 0.1 --edge-count 3", 2, "only one of"),
        ("--l1 -1", 2, "l1 is -1"),
        ("--edges x.csv", 2, "also an input"),
        ("--plot g.doc", 2, "must end in"),
        ("--l1 0.1 --max-iter 1", 1, "stopped at --max-iter"),
    ],
)
def test_exit_statuses(run, flags, status, message):
    assert message in run(f"x.csv {flags}", status)


@pytest.mark.parametrize("heading", ["Entrez", "gene", "Geneid", "probe"])
@pytest.mark.parametrize("genes", [FRAME.T, (FRAME.T[:5] * 9 + 50).round()])
def test_unsorted_ids_are_not_taken_for_a_sample(run, heading, genes):
    ids = [7157, 1956, 672, 5290, 4609, 207, 3845, 999][: len(genes)]
    genes.add_prefix("s").set_axis(pd.Index(ids, name=heading)).to_csv("t.csv")
    assert "--row-names" in run("t.csv --transpose --l1 0.2", status=2)
    report = run("t.csv --transpose --l1 0.2 --json --row-names")
    assert report["feature_names_in"] == list(map(str, ids))


def test_ids_beside_the_names_are_not_taken_for_a_sample(run):
    genes = FRAME.T.add_prefix("s")
    genes.insert(0, "Entrez", [7157, 1956, 672, 5290, 4609, 207, 3845, 999])
    genes.to_csv("t.csv")
    assert "--columns" in run("t.csv --transpose --l1 0.2", status=2)
    assert run("t.csv --transpose --l1 0.2 --json --row-names")["feature_names_in"] == list(FRAME)


@pytest.mark.parametrize("name", ["s.mtx", "s.npz"])
def test_a_sparse_covariance_and_a_sparse_transpose(run, name):
    def save(values):
        write = scipy.io.mmwrite if name.endswith("mtx") else scipy.sparse.save_npz
        write(name, scipy.sparse.coo_array(values))

    expected = pytest.approx(Concord(0.15).fit(FRAME).objective_, abs=1e-9)
    save(FRAME.corr())
    assert "square and symmetric" in run(f"{name} --l1 0.15", status=2)
    assert run(f"{name} --l1 0.15 --json --covariance")["objective"] == expected
    assert "8 samples" in run(f"{name} --l1 0.5 --no-covariance")
    save(FRAME[:8])
    assert "8 samples" in run(f"{name} --l1 0.5")
    save(FRAME.T)
    assert run(f"{name} --l1 0.15 --json --transpose")["objective"] == expected


def test_matrix_market_is_known_by_its_first_line(run):
    scipy.io.mmwrite("x.mtx", FRAME.to_numpy())
    Path("x.mtx").rename("x.mm")
    expected = run("x.csv --l1 0.15 --json")["objective"]
    assert run("x.mm --l1 0.15 --json")["objective"] == pytest.approx(expected, abs=1e-9)
