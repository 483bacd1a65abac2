"""Real processes. A job is slow to start, so each checks many things."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import io

from mpi_jobs import run_ranks
from spmm_cases import assert_product, random_factors

SCRIPT = ("-m", "mpi4py", Path(__file__).with_name("spmm_ranks.py"))  # A failed check ends the job.


def passed(ranks, *checks, **options):
    job = run_ranks(ranks, *SCRIPT, *checks, **options)
    assert (job.returncode, job.stdout.split()) == (0, list(checks)), job.stderr


def test_four_ranks(tmp_path):
    passed(
        4,
        "every_grid",
        "shards_and_blocks",
        "auto_and_the_memory_limit",
        "errors_reach_all_ranks",
        "messages_in_pieces",
        "files_go_through_shards",
        env={"FOLDER": str(tmp_path)},
    )


@pytest.mark.slow
def test_every_grid_up_to_sixteen_ranks():
    passed(16, "every_grid", "shards_and_blocks", timeout=500)


@pytest.mark.slow
def test_a_huge_message_arrives():
    passed(2, "a_message_past_2_gb")


def test_an_error_on_one_rank_ends_the_job():
    job = run_ranks(2, SCRIPT[-1], "one_rank_fails_alone")
    assert job.returncode != 0
    assert "longgrain: rank 1 failed: the disk is full" in job.stderr


def test_the_command_reads_prints_and_writes_once(tmp_path):
    a, b = random_factors(30, 20, 6)
    io.mmwrite(tmp_path / "a.mtx", a, precision=17)
    np.save(tmp_path / "b.npy", b)
    command = ("-m", "longgrain", "spmm", "a.mtx", "b.npy", "-o", "c.npy", "--json")
    job = run_ranks(3, *command, cwd=tmp_path)
    assert job.returncode == 0, job.stderr
    report = json.loads(job.stdout)
    assert (report["ranks"], report["shape"]) == (3, [30, 6])
    assert report["total"]["bytes_sent"] == report["total"]["bytes_received"] > 0
    assert_product(np.load(tmp_path / "c.npy"), a, b)

    (tmp_path / "b.npy").unlink()
    job = run_ranks(2, *command, cwd=tmp_path)
    assert (job.returncode, job.stderr) == (2, "longgrain: b.npy: No such file or directory\n")
