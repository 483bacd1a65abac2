"""Readers for files as people really save them."""

from longgrain.io._matrix_market import read_matrix_market
from longgrain.io._ratings import Ratings, read_ratings
from longgrain.io._svmlight import read_svmlight
from longgrain.io._table import Table, read_table

__all__ = ["Ratings", "Table", "read_matrix_market", "read_ratings", "read_svmlight", "read_table"]
