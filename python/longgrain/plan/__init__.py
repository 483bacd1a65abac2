"""Predicts each way to run a job on a measured or described cluster, and recommends one."""

from longgrain.plan._multiply import MultiplyChoice, MultiplyPlan, multiply
from longgrain.plan._training import TrainingChoice, TrainingPlan, training

__all__ = [
    "MultiplyChoice",
    "MultiplyPlan",
    "TrainingChoice",
    "TrainingPlan",
    "multiply",
    "training",
]
