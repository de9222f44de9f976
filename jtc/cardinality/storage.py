"""The file of a cardinality model. docs/formats.md describes it."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jtc.io import archive
from jtc.tasks.sql.predicates import Predicate

KIND = archive.Kind("cardinality model", "jtc_cardinality", 1)
_ARRAYS = ("counts", "least", "most", "spread", "surprises")


def write(
    path: str | os.PathLike[str],
    predicates: Mapping[str, Predicate],
    description: str,
    queries: int,
    arrays: Sequence[np.ndarray],
) -> None:
    axes = [
        {
            "name": name,
            "column": predicate.column,
            "kind": predicate.kind,
            "comparisons": predicate.comparisons,
            "thresholds": predicate.thresholds,
        }
        for name, predicate in predicates.items()
    ]
    about = {"axes": axes, "description": description, "queries": queries}
    archive.write(path, KIND, about, dict(zip(_ARRAYS, arrays, strict=True)))


def read(path: str | os.PathLike[str]) -> tuple[Any, ...]:
    """The predicates, the description, the number of queries, and then the arrays."""
    with archive.read(path, KIND) as (about, stored):
        predicates = {
            axis["name"]: Predicate(
                axis["column"], axis["kind"], tuple(axis["comparisons"]), tuple(axis["thresholds"])
            )
            for axis in about["axes"]
        }
        *by_cell, surprises = (stored[name] for name in _ARRAYS)
        shape = tuple(len(predicate.levels) for predicate in predicates.values())
        if any(array.shape != shape for array in by_cell):
            raise ValueError("its axes do not match its counts")
        return predicates, about["description"], about["queries"], *by_cell, surprises
