"""Trains a small CNN to classify images, with DDP and with Gossip, and draws both losses.

    torchrun --nproc-per-node 4 examples/train_cnn.py cnn.png [--images FILE --labels FILE] [--hub]

The files are .npy, or IDX as MNIST's are, gzipped or not. The default is scikit-learn's digits.
"""

import gzip
from pathlib import Path

import numpy as np
import torch
from side_by_side import Batch, Task, compare, make_parser
from torch import nn


def read_array(path: Path) -> torch.Tensor:
    if path.suffix == ".npy":
        return torch.from_numpy(np.load(path))
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    if data[:3] != b"\0\0\x08":
        raise SystemExit(f"{path} is neither .npy nor an IDX file of bytes")
    shape = np.frombuffer(data, ">u4", data[3], offset=4)
    return torch.tensor(np.frombuffer(data, np.uint8, offset=4 + shape.nbytes).reshape(shape))


def make_cnn(channels: int, classes: int, width: int) -> nn.Module:
    def halving(inputs: int, outputs: int) -> list[nn.Module]:
        convolution = nn.Conv2d(inputs, outputs, 3, stride=2, padding=1, bias=False)
        return [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]

    return nn.Sequential(
        *halving(channels, width),
        *halving(width, 2 * width),
        nn.AdaptiveAvgPool2d(4),
        nn.Flatten(),
        nn.Linear(2 * width * 16, classes),
    )


def image_task(training: Batch, held_out: Batch, *, batch: int = 32, width: int = 16) -> Task:
    """Images are (count, height, width) or (count, height, width, channels)."""
    mean, deviation = training[0].float().mean(), training[0].float().std()
    classes = 1 + int(max(training[1].max(), held_out[1].max()))

    def prepare(images: torch.Tensor, labels: torch.Tensor) -> Batch:
        images = images.reshape(*images.shape[:3], -1).movedim(3, 1)
        images = images.to(torch.float32, memory_format=torch.contiguous_format, copy=True)
        return (images - mean) / deviation, labels.long()

    images, labels = prepare(*training)

    def draw_batch(random: torch.Generator) -> Batch:
        chosen = torch.randint(len(images), (batch,), generator=random)
        return images[chosen], labels[chosen]

    return Task(lambda: make_cnn(images.shape[1], classes, width), draw_batch, prepare(*held_out))


def main() -> None:
    parser = make_parser(__doc__, steps=300, lr=0.003)
    parser.add_argument("--images", type=Path)
    parser.add_argument("--labels", type=Path, help="class numbers, from 0")
    parser.add_argument("--width", type=int, default=16)
    options = parser.parse_args()
    if options.images and options.labels:
        images, labels = read_array(options.images), read_array(options.labels)
    elif options.images or options.labels:
        parser.error("--images and --labels go together")
    else:
        from sklearn.datasets import load_digits

        digits = load_digits()
        images, labels = torch.from_numpy(digits.images), torch.from_numpy(digits.target)
    if images.dim() not in (3, 4) or labels.shape != images.shape[:1]:
        parser.error(
            f"the images have shape {tuple(images.shape)}, the labels {tuple(labels.shape)}"
        )
    held = torch.randperm(len(images), generator=torch.Generator().manual_seed(0)) % 5 == 0
    training, held_out = (images[~held], labels[~held]), (images[held], labels[held])
    compare(image_task(training, held_out, width=options.width), "A small CNN", options)


if __name__ == "__main__":
    main()
