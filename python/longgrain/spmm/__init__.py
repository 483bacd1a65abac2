"""Sparse x dense products, on one machine or on the ranks of an MPI job."""

from longgrain.spmm._model import Machine, Prediction, predict
from longgrain.spmm._multiply import multiply
from longgrain.spmm._plan import Plan
from longgrain.spmm._report import Phase, Report

__all__ = ["Machine", "Phase", "Plan", "Prediction", "Report", "multiply", "predict"]
