from pathlib import Path

import numpy as np


def follow(page):
    labels = np.arange(40) % 2
    source, target = 9 * labels[:, None] + np.random.default_rng(0).normal(size=(2, 40, 3))
    names = page.python("DomainAdapter", Xs=source, ys=labels, Xt=target + 50)
    assert names["predictions"].tolist() == labels.tolist()

    page.run([*page.code("digits.png").split(), "--no-pot"])
    assert Path("digits.png").stat().st_size > 100
    for data in ("mnist-usps", "office-caltech"):
        page.excuse(data, "test_examples.py runs it, where the data is to be had")
