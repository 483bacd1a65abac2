"""The training examples learn, with DDP and with Gossip, and draw both."""

import contextlib
import gzip
import io
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from worker_pool import run_ranks

EXAMPLES = Path(__file__).parents[2] / "examples"


def run_example(rank, name, *arguments):
    sys.path.append(str(EXAMPLES))
    sys.argv = [name, *map(str, arguments)]
    with contextlib.redirect_stdout(io.StringIO()) as output:
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    return output.getvalue()


def final_losses(folder, name, *arguments):
    output = run_ranks(run_example, 2, name, folder / "picture.png", "--steps", 30, *arguments)[0]
    with Image.open(folder / "picture.png") as image:
        assert np.asarray(image.convert("L")).std() > 10
    losses = dict(re.findall(r"(\w+): validation loss ([\d.]+)", output))
    return float(losses["DDP"]), float(losses["Hub" if "--hub" in arguments else "Gossip"])


def test_the_gpt_learns_the_text_that_comes_with_python(tmp_path):
    ddp, gossip = final_losses(tmp_path, "train_gpt.py", "--width", 16, "--depth", 1)
    assert ddp < 3.6  # A guess among its hundred symbols gives 4.6.
    assert gossip == pytest.approx(ddp, rel=0.05)


def test_the_gpt_learns_through_the_hub_just_as_with_ddp(tmp_path):
    ddp, hub = final_losses(tmp_path, "train_gpt.py", "--width", 16, "--depth", 1, "--hub")
    assert hub == pytest.approx(ddp, abs=0.002)


def test_the_cnn_learns_the_files_that_it_is_given(tmp_path):
    labels = np.arange(200) % 2
    images = np.random.default_rng(0).integers(100, size=(200, 8, 8)) + 99 * labels[:, None, None]
    header = b"\0\0\x08\x03" + np.array(images.shape, ">u4").tobytes()
    (tmp_path / "images.gz").write_bytes(gzip.compress(header + images.astype(np.uint8).tobytes()))
    np.save(tmp_path / "labels.npy", labels)
    files = "--images", tmp_path / "images.gz", "--labels", tmp_path / "labels.npy"
    assert max(final_losses(tmp_path, "train_cnn.py", *files)) < 0.2
