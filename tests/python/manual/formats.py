import bz2
import gzip
from pathlib import Path


def follow(page):
    rows = b"-1 3:0.5 11:2\n+1 1:4\n"
    Path("a9a").write_bytes(rows)
    Path("a9a.bz2").write_bytes(bz2.compress(rows))
    Path("a9a.t").write_text("+1 2:1\n")
    market = b"%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 4\n2 1 3\n"
    Path("bcsstk13.mtx.gz").write_bytes(gzip.compress(market))

    names = page.python("read_svmlight")
    assert (names["X"].shape, names["X_test"].shape) == ((2, 11), (1, 11))
    assert names["y"].tolist() == [-1, 1]
    assert names["A"].toarray().tolist() == [[4, 3], [3, 0]]
