"""Readers for files as people really save them."""

from longgrain.io._table import Table, read_table

__all__ = ["Table", "read_table"]
