import json
from pathlib import Path

import numpy as np
import pytest
from scipy import io, sparse

from longgrain.cli import main
from spmm_cases import assert_product, random_factors

A, B = random_factors(5, 4, 3)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    io.mmwrite("a.mtx", A, precision=17)
    np.save("b.npy", B)

    def run_command(line):
        with pytest.raises(SystemExit) as ended:
            main(["spmm", *line.split()])
        return ended.value.code, *capsys.readouterr()

    return run_command


def test_every_kind_of_file_gives_the_same_product(run):
    sparse.save_npz("a.npz", A.tocsc())
    io.mmwrite("b.mtx", B, precision=17)
    np.savetxt("b.txt", B)
    for line, read in [
        ("a.mtx b.npy -o c.npy", np.load),
        ("a.npz b.mtx -o c.mtx", io.mmread),
        ("a.mtx b.txt -o c.tsv", np.loadtxt),
    ]:
        status, printed, _ = run(line + " --json")
        assert (status, json.loads(printed)["shape"]) == (0, [5, 3])
        assert_product(read(line.split()[-1]), A, B)


def test_names_are_matched_and_kept_as_text(run):
    Path("a.csv").write_text("shop;tea;milk\n=north;1,5;0\nsouth;2;1\n")
    Path("b.csv").write_text("item,price,@weight\nmilk,10,1\ntea,100,2\n")
    status, printed, _ = run("a.csv b.csv -o c.csv")
    assert status == 0
    assert "matched by name" in printed
    assert Path("c.csv").read_text().split() == [
        "name,price,'@weight",
        "'=north,150.0,3.0",
        "south,210.0,5.0",
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a.mtx a.mtx -o c.npy", "a.mtx is 5 x 4 and a.mtx is 5 x 4, but the second must"),
        ("a.mtx b.npy -o b.npy", "this is also an input"),
        ("a.mtx b.npy -o c.xlsx", "the name must end in"),
        ("a.mtx holes.csv -o c.npy", "line 3"),
        ("a.mtx b.npy -o c.npy --replication 2", "on 1 rank must be 1"),
        ("a.mtx b.npy -o c.npy --memory-limit lots", "must be a size such as 4G"),
        ("gone.mtx b.npy -o c.npy --memory-limit 0", "must be a size such as 4G"),
        (
            "named.csv named.csv -o c.npy",
            "do not match those of named.csv's columns: this file lacks 'y'",
        ),
    ],
)
def test_bad_input_gets_one_line(run, line, message):
    Path("holes.csv").write_text("x,y\n1,2\n3,\n5,6\n7,8\n")
    Path("named.csv").write_text("name,x,y\nx,1,2\nz,3,4\n")
    status, _, errors = run(line)
    assert (status, errors.count("\n")) == (2, 1)
    assert message in errors
    assert not Path("c.npy").exists()


def test_columns_is_suggested_only_for_b(run):
    Path("word.csv").write_text("x,y\n1,2\n3,four\n")
    assert run("word.csv b.npy -o c.npy")[2].endswith("column y: 'four' is not a number\n")
    assert run("a.mtx word.csv -o c.npy")[2].endswith("mend it, or choose with --columns\n")


def test_a_name_that_does_not_match_is_quoted_as_written(run):
    Path("a.csv").write_text("name,Flour,Sugar\ncake,1,2\n")
    Path("b.csv").write_text("name,price\nflour,1\nSalt,2\n")
    assert run("a.csv b.csv -o c.npy")[2].endswith("only this file has 'Salt'\n")
