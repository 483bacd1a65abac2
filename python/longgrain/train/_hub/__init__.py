"""The PyTorch side of the parameter hub."""

from longgrain.train._hub.optimizer import Hub

__all__ = ["Hub"]
