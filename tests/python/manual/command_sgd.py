from pathlib import Path

import numpy as np

from manual.sgd import Y, write_samples


def follow(page):
    write_samples()
    assert "test       accuracy 9" in page.shell("sgd fit train.svm")
    page.shell("sgd predict")
    assert np.mean(np.loadtxt("predictions.csv") == Y[500:]) > 0.9

    rows = (f"{area},{area % 5},{3 * area + 10 * (area % 5)}\n" for area in range(40, 140))
    Path("houses.csv").write_text("area,rooms,price\n" + "".join(rows))
    assert "R2 1.0000, on 20 samples" in page.shell("sgd fit houses.csv")
