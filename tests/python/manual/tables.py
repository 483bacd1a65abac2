from pathlib import Path


def follow(page):
    Path("sites.csv").write_text("Survey\nsite;x;y\nLyon;0,5;2\nNice;3;4,25\n")
    table = page.python("read_table")["table"]
    assert table.values.tolist() == [[0.5, 2], [3, 4.25]]
    assert (table.columns, table.ignored) == (["x", "y"], ["site"])
    assert table.row_names == ["Lyon", "Nice"]
