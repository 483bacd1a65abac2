"""Recolours one of scikit-learn's two sample photographs with the colours of the other."""

import sys
from importlib.resources import files

from longgrain.cli import main

photos = files("sklearn.datasets.images")
output = sys.argv[1] if len(sys.argv) > 1 else "recolored.png"
main(["recolor", str(photos / "china.jpg"), str(photos / "flower.jpg"), "--output", output])
