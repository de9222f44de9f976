"""Finds and loads tensors: jtc's own, the 42 of Pakala et al. 2024, and the user's files."""

from jtc.datasets.catalogue import FIGURE_3, load, names
from jtc.datasets.tensor import Tensor

__all__ = ["FIGURE_3", "Tensor", "load", "names"]
