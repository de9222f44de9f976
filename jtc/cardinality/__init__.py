"""Estimates the counts of a grid of SQL queries from a few of them. docs/cardinality.md is the manual."""

from jtc.cardinality.estimator import Estimate, Estimator, load, q_error
from jtc.cardinality.fitting import fit

__all__ = ["Estimate", "Estimator", "fit", "load", "q_error"]
