"""CONCORD: the sparse graph of direct dependencies among many variables."""

from longgrain.concord._estimator import Concord, path
from longgrain.concord._model import Edge
from longgrain.concord._selection import ConcordCV

__all__ = ["Concord", "ConcordCV", "Edge", "path"]
