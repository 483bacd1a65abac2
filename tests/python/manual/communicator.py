from pathlib import Path

SCRIPT = """
from mpi4py import MPI
import longgrain as lg

product = lg.spmm.multiply([[1, 2], [3, 4]], [1, 1], comm=MPI.COMM_WORLD)
if MPI.COMM_WORLD.rank == 1:
    print(product.tolist())
"""


def follow(page):
    page.excuse("cmake -S", "the C++ tests are built with this option")
    page.excuse("find_package", "examples/cpp/CMakeLists.txt finds and links the same target")
    page.excuse("pip install", "the tests' own environment has mpi4py and mpich")
    Path("script.py").write_text(SCRIPT)
    assert page.shell("mpirun") == "[3.0, 7.0]\n"
