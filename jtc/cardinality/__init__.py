"""Estimates the counts of SQL queries, from a log or part of a grid. docs/cardinality.md is the manual."""

from typing import TYPE_CHECKING

from jtc import lazy
from jtc.cardinality.estimator import Estimator, load
from jtc.cardinality.intervals import Estimate, q_error

if TYPE_CHECKING:
    from jtc.cardinality.fitting import fit
    from jtc.cardinality.log_model import LogModel, learn

__all__ = ["Estimate", "Estimator", "LogModel", "fit", "learn", "load", "q_error"]

__getattr__ = lazy.attributes(__name__, {"LogModel": "log_model", "fit": "fitting", "learn": "log_model"})
