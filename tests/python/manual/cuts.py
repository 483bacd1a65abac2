from pathlib import Path


def follow(page):
    cut = page.python("graph_cut")["cut"]
    assert (cut.labels.tolist(), cut.value, cut.gap) == ([0, 0, 1, 1], 3, 0)
    assert cut.summary.status == "optimal"

    Path("friends.csv").write_text("from,to,calls\nalice,carol,9\ncarol,dan,1\ndan,bob,7\n")
    page.shell("longgrain cut")
    parts = ["node,part", "alice,alice", "carol,alice", "dan,bob", "bob,bob"]
    assert Path("parts.csv").read_text().split() == parts
