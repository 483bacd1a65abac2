import json

import numpy as np
from scipy import io, sparse

# A hundred products with this A leave B as it was.
SET_UP = """
import numpy as np
from mpi4py import MPI
from scipy import sparse
import longgrain as lg

A = sparse.csr_array(np.roll(np.eye(10), 1, axis=1))
B, n = np.arange(40.0).reshape(10, 4), 4
own = np.array_split(np.arange(10), MPI.COMM_WORLD.size)[MPI.COMM_WORLD.rank]
A_rows, B_rows = A[own], B[own]
make_b = lambda rows, columns: B[rows, columns]
"""
CHECK = """
assert (B_rows == B[own]).all() and (C_block == (A @ B)[in_c]).all()
assert choice.seconds > 0
"""


def follow(page):
    a, b = sparse.csr_array(np.triu(np.ones((6, 6)))), np.arange(0.5, 18).reshape(6, 3)
    assert (page.python("All cores", A=a, B=b)["C"] == a @ b).all()

    rest = page.code("multiply_block") + page.code("Machine.measure") + CHECK
    page.python_on_ranks("range(100)", SET_UP, rest)

    for name in ("graph.mtx", "A.mtx"):
        io.mmwrite(name, a)
    np.savetxt("features.csv", b, delimiter=",")
    np.save("B.npy", b)
    page.shell("graph.mtx")
    assert (np.loadtxt("smoothed.csv", delimiter=",") == a @ b).all()
    assert json.loads(page.shell("mpirun -n 16"))["ranks"] == 2
    assert (np.load("C.npy") == a @ b).all()
