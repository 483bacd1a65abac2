"""The probe, alone and under both launchers, and the jobs that read what it wrote."""

import json
import logging
import os
import socket
import subprocess
import sys

import pytest
import torch
import torch.distributed as dist

import longgrain as lg
import mpi_jobs
import worker_pool
from gossip_cases import Case
from longgrain import _core
from longgrain.machine import Link
from longgrain.train import _auto

COMMAND = ("-m", "longgrain", "probe")

DRIVER = """
#include <cstring>
extern "C" {
int cuInit(unsigned) { return 0; }
int cuDeviceGetCount(int* count) { return *count = 2, 0; }
int cuDeviceGet(int* device, int index) { return *device = 7 + index, 0; }
int cuDeviceGetName(char* name, int size, int) { return std::strncpy(name, "Mock", size), 0; }
int cuDeviceTotalMem_v2(std::size_t* bytes, int) { return *bytes = 5ul << 33, 0; }
int cuDeviceGetAttribute(int* value, int which, int device) {
  *value = which == 16 ? 108 : which == 36 ? 1215000 : which == 37 ? 5120 : -1;
  return device != 7;
}
}
"""

PRODUCT = """
import numpy as np, scipy.sparse as sp, longgrain as lg
from mpi4py import MPI
lg._core.spmm_measure = None
A, B = sp.random_array((60, 60), density=0.1, rng=0), np.ones((60, 8))
assert np.allclose(lg.spmm.multiply(A, B, comm=MPI.COMM_WORLD), A @ B)
"""

PRODUCT_ON_PROFILES = """
import numpy as np, pytest, longgrain as lg
from mpi4py import MPI
from longgrain.machine import Link, describe

link, fast = Link(latency=1e-3, bandwidth=1e6), Link(latency=1e-6, bandwidth=8e9)
rates = {"between_nodes": link, "host": lg.machine.Host(flop_rate=1e9, memory_bandwidth=1e9)}
wide = describe(nodes=8, ranks_per_node=4, within_node=fast, **rates)
given = []
plan_of = lg._core.SpmmPlan64
class Spy(plan_of):
    def __init__(self, *arguments):
        given.append(lg.spmm.Machine(*arguments[-2]))
        super().__init__(*arguments)
lg._core.SpmmPlan64 = Spy
lg.spmm.multiply(np.eye(4), np.eye(4), comm=MPI.COMM_WORLD, machine=wide)
assert given[0].seconds_per_message == 1e-6  # The job's two ranks share a node.
assert lg.spmm.Machine.from_profile(wide).seconds_per_message > 1e-4
with pytest.raises(ValueError, match="no within_node link"):
    lg.spmm.Plan(np.eye(4), comm=MPI.COMM_WORLD, machine=describe(nodes=8, **rates))
"""


def test_a_product_lays_its_profile_over_the_job():
    job = mpi_jobs.run_ranks(2, "-m", "mpi4py", "-c", PRODUCT_ON_PROFILES)
    assert job.returncode == 0, job.stderr


def test_a_process_alone_has_all_its_cores_and_no_links():
    profile = lg.machine.probe()
    host = profile.host
    assert (host.cores, host.instruction_set) == (_core.available_cores(), _core.instruction_set())
    assert 1e7 < host.memory_bandwidth < 1e13
    assert 1e7 < host.flop_rate / host.cores < 64 * 6e9  # No core does more in a cycle.
    assert host.crowding == 1
    assert profile.network == lg.machine.Network(node_names=(socket.gethostname(),))
    with pytest.raises(ValueError, match="must be an mpi4py intracommunicator"):
        lg.machine.probe("world")


def test_nothing_is_reported_as_leaked_at_exit():
    imports = [sys.executable, "-c", "import longgrain.spmm"]
    assert subprocess.run(imports, capture_output=True, check=True).stderr == b""


def test_the_command_reports_the_gpu_that_the_driver_describes(tmp_path):
    compile_driver = ["c++", "-shared", "-fPIC", "-xc++", "-", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(compile_driver, input=DRIVER, text=True, check=True)
    printed = subprocess.check_output(
        [sys.executable, *COMMAND, "-o", tmp_path / "p.json"],
        env=os.environ | {"LD_LIBRARY_PATH": str(tmp_path)},
        text=True,
    )
    assert "2 x Mock, 40 GiB at 1.56 TB/s" in printed
    assert lg.machine.load(tmp_path / "p.json").host.gpu == lg.machine.Gpu(
        name="Mock",
        count=2,
        multiprocessors=108,
        memory_bytes=40 * 2**30,
        memory_bandwidth=1.5552e12,
    )


def check_two_ranks(printed, path):
    profile = lg.machine.load(path)
    assert json.loads(printed) == json.loads(path.read_text())  # So it was printed once.
    assert profile.network.node_of_rank == (0, 0)
    assert profile.network.within_node.latency > 0
    assert profile.network.between_nodes is None
    assert profile.host.cores == max(_core.available_cores() // 2, 1)


def test_mpirun_writes_one_profile_and_a_product_then_measures_nothing(tmp_path):
    path = tmp_path / "p.json"
    job = mpi_jobs.run_ranks(2, *COMMAND, "--json", "-o", path)
    assert job.returncode == 0, job.stderr
    check_two_ranks(job.stdout, path)
    job = mpi_jobs.run_ranks(2, "-m", "mpi4py", "-c", PRODUCT, env={"LONGGRAIN_PROFILE": str(path)})
    assert job.returncode == 0, job.stderr


def test_torchrun_writes_one_profile(tmp_path):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launcher += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    printed = subprocess.check_output(
        ["timeout", "150", *launcher, *COMMAND, "--json", "-o", tmp_path / "p.json"],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
    )
    check_two_ranks(printed, tmp_path / "p.json")


def gossip_from_a_profile(rank, log):
    logging.basicConfig(filename=log, level=logging.INFO)
    _auto.probe_network = None
    model = torch.nn.Linear(999, 1)  # 4,000 bytes.
    profile = lg.machine.describe(nodes=4, between_nodes=Link(bandwidth=4000))
    optimizer = torch.optim.SGD(model.parameters())
    gossip = lg.train.Gossip(model, optimizer, profile=profile if rank == 0 else None)
    measured = lg.machine.probe(dist.group.WORLD)
    gossip.step()
    return measured


def gossip_by_racks(rank):
    link = Link(bandwidth=1e9)
    network = lg.machine.Network(
        between_nodes=link, uplink=link, node_of_rank=(0, 1, 2, 3), rack_of_node=(0, 1, 0, 1)
    )
    return Case(topology="aer", options={"profile": lg.machine.Profile(network=network)}).train(
        rank
    )


def test_a_named_topology_takes_the_racks_that_a_plan_assumes():
    trained = worker_pool.run_ranks(gossip_by_racks, 4, nodes=[0, 1, 2, 3])
    for ours, expected in zip(trained, Case(topology="aer").simulate([0, 2, 1, 3]), strict=True):
        torch.testing.assert_close(ours, expected, rtol=0, atol=1e-11)


def test_gossip_takes_its_links_from_the_first_ranks_profile(tmp_path):
    log = tmp_path / "log"
    measured = worker_pool.run_ranks(gossip_from_a_profile, 3, log, nodes=[0, 1, 2])
    assert "all-reduce 1333 ms" in log.read_text()  # 2 (3 - 1) / 3 models, at one a second.
    assert measured[0] == measured[1] == measured[2]
    assert measured[0].network.node_of_rank == (0, 1, 2)
