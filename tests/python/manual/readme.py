from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.datasets import dump_svmlight_file, load_sample_image, make_classification


def follow(page):
    page.excuse("make demo", "it installs, and then runs the script below")
    with pytest.raises(SystemExit, match="0"):
        page.run(["python", "examples/recolor_demo.py", "recolored.png"])
    assert Path("recolored.png").stat().st_size > 100
    page.excuse("make test", "it runs this test")
    page.excuse("pip install .", "test_install.py runs it")
    follow_the_python(page)
    follow_the_commands(page)


def follow_the_python(page):
    names = page.python("np.random.rand(4096, 4096)")
    result = names["result"]
    assert (result.summary.status, result.plan.nnz) == ("optimal", 4096)
    assert result.gap < 1e-12

    page.fixture("cuda")
    random = np.random.default_rng(0)
    generated = torch.tensor([[0.0], [1.0]], requires_grad=True)
    page.python(
        "lg.ot.GroupLasso",
        cost=random.random((6, 5)),
        a=np.full(6, 1 / 6),
        b=np.full(5, 1 / 5),
        labels=[0, 0, 0, 1, 1, 1],
        generated=generated,
        real=torch.tensor([[4.0], [2.0]]),
    )
    assert generated.grad.ravel().tolist() == [-2, -3]


def follow_the_commands(page):
    random = np.random.default_rng(0)
    for name in ("before", "after"):
        np.savetxt(f"{name}.csv", random.random((30, 2)), delimiter=",")
    for name, sample in ("noon", "flower.jpg"), ("sunset", "china.jpg"):
        Image.fromarray(load_sample_image(sample)[::10, ::10]).save(f"{name}.jpg")
    X, y = make_classification(200, random_state=0)
    dump_svmlight_file(X[:150], y[:150], "train.svm")
    dump_svmlight_file(X[150:], y[150:], "test.svm")
    np.savetxt("genes.csv", random.normal(size=(50, 8)).cumsum(axis=1), delimiter=",")

    page.shell("longgrain demo")
    assert "optimal" in page.shell("longgrain ot")
    page.shell("longgrain recolor")
    assert "accuracy" in page.shell("longgrain sgd fit")
    page.shell("longgrain concord")
    for name in ("plan.csv", "moves.png", "evening.png", "model.lgm", "edges.csv", "graph.png"):
        assert Path(name).stat().st_size > 100
