"""What a sweep keeps on request: each model's factors, and each method's predictions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from jtc.engine import Fit
from jtc.experiments.measures import Outcome
from jtc.experiments.problems import Problem
from jtc.experiments.runner import Record, Row

KINDS = ("factors", "predictions")


def of_case(kinds: Sequence[str], outcome: Outcome, hidden: np.ndarray) -> Row:
    """As JSON, for the journal."""
    kept: Row = {"factors": [*map(_factors, outcome.members)]} if "factors" in kinds else {}
    if "predictions" in kinds:
        kept |= {"predicted": outcome.predicted.tolist(), "observed": np.flatnonzero(~hidden).tolist()}
    return kept


def factor_rows(records: Iterable[Record], problems: Sequence[Problem]) -> Iterator[Row]:
    for problem, kept in _cases(records, problems):
        for member, factors in enumerate(kept["factors"]):
            for axis, factor in zip(problem.grid.modes, factors, strict=False):
                for (level, component), value in np.ndenumerate(factor):
                    place = {"member": member, "axis": axis.name, "level": axis.labels[level]}
                    yield kept["names"] | place | {"component": component, "value": value.item()}


def prediction_rows(records: Iterable[Record], problems: Sequence[Problem]) -> Iterator[Row]:
    for problem, kept in _cases(records, problems):
        (index, truth), grid, observed = problem.cells(), problem.tensor.grid, set(kept["observed"])
        taken = {*kept["names"], "predicted", "true", "observed"}
        names = [name + "_axis" * (name in taken) for name in grid.names]
        for row, cell in enumerate(index[:, -len(names) :].tolist()):
            levels = {name: axis.labels[n] for name, axis, n in zip(names, grid.modes, cell, strict=True)}
            numbers = {
                "predicted": kept["predicted"][row],
                "true": truth[row].item(),
                "observed": row in observed,
            }
            yield kept["names"] | levels | numbers


def _cases(records: Iterable[Record], problems: Sequence[Problem]) -> Iterator[tuple[Problem, Row]]:
    return ((problems[record["problem"]], kept) for record in records for kept in record["kept"])


def _factors(fit: Fit) -> list[Any]:
    """(levels, components) by axis, without padding. Empty unless the parameters are or have `factors`."""
    factors = fit.params.get("factors") if isinstance(fit.params, Mapping) else fit.params
    if not isinstance(factors, list | tuple) or tuple(np.shape(x)[:1] for x in factors) != tuple(
        (n,) for n in fit.shape
    ):
        return []
    own = slice(getattr(fit.model, "rank", None))
    return [np.asarray(x)[:, *[own] * (np.ndim(x) - 1)].reshape(len(x), -1).tolist() for x in factors]
