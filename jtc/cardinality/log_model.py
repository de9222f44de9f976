"""A model that was learnt from a log, and the estimates that it gives for SQL text."""

import functools
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from jtc.cardinality import intervals, mixture, storage
from jtc.cardinality.binding import Schema
from jtc.cardinality.catalog import Relation
from jtc.cardinality.intervals import Estimate
from jtc.cardinality.mixture import Mixture
from jtc.errors import InputError, check_number, listing
from jtc.sql import shapes
from jtc.sql.conditions import Among, Condition, among, mapped
from jtc.sql.tree import UnsupportedError

_UNBOUNDED = 1e18  # An interval's end where nothing limits it.
_RECENT = 500  # Queries by which a model is checked.
_LEAST_SPREAD, _COUNT_NOISE = 0.02, 0.1  # What is uncertain even where the members agree.
_BETWEEN_CONSTANTS = (
    0.5  # The spread, as a share of the way from a narrower query's log count to a wider one's.
)


class Check(NamedTuple):
    """How the latest queries of a log fit a model. `outside` of them lie outside their 90% intervals."""

    queries: int
    outside: int
    q_error: float  # The median.
    fits: bool

    def __str__(self) -> str:
        return (
            f"The last {self.queries:,} queries {'fit' if self.fits else 'no longer fit'} the model: "
            f"{self.outside / self.queries:.0%} lie outside their 90% intervals, "
            f"and the median q-error is {self.q_error:.2f}."
        )


class Fitted(NamedTuple):
    """All that answers a query."""

    schema: Schema
    relations: Sequence[Relation]
    mixture: Mixture
    surprises: np.ndarray  # Errors on held-out queries, in units of the spread, ascending.

    def number(self, relation: Relation) -> int:
        if relation not in self.relations:
            what = "join" if relation.keys else "table"
            known = f"It asks for {relation}, and the model knows: {listing(map(str, self.relations))}."
            raise UnsupportedError(f"a {what} that the log has not seen", known)
        return self.relations.index(relation)

    def expected(self, queries: Iterable[tuple[Relation, Condition]]) -> np.ndarray:
        """(4, queries): the count, its spread in log(1 + count), and the least and most that it can be."""
        members, bounds, doubts = [], [], []
        for relation, condition in queries:
            members.append(self.mixture.counts(self.number(relation), condition))
            doubts.append(self._doubt(self.number(relation), condition))
            bounds.append(self.schema.proven(relation, condition))
        counts, deviations = mixture.summary(np.reshape(members, (-1, self.mixture.sizes.shape[1])))
        spreads = np.sqrt(deviations**2 + np.square(doubts) + _LEAST_SPREAD**2 + _COUNT_NOISE / (1 + counts))
        least, most = np.reshape(bounds, (-1, 2)).T
        return np.stack([counts.clip(least, most), spreads, least, most])

    def estimates(self, queries: Sequence[tuple[Relation, Condition]], level: float) -> np.ndarray:
        """(3, queries): the count and its interval, which ends no higher than that of its table or join."""
        relations = [*dict.fromkeys(each for each, _ in queries if each.keys or not self.schema.rows)]
        totals = self._intervals([(relation, True) for relation in relations], level)[2]
        ceilings = dict(zip(relations, totals, strict=True))
        found = self._intervals(queries, level)
        capped = np.minimum(found[:3], [ceilings.get(relation, math.inf) for relation, _ in queries])
        return intervals.opened(whole(capped), *found[3:])

    def _intervals(self, queries: Iterable[tuple[Relation, Condition]], level: float) -> np.ndarray:
        counts, spreads, least, most = self.expected(queries)
        reach = intervals.reach(self.surprises, level) * spreads
        ends = [intervals.moved(counts, logs).clip(least, most) for logs in (-reach, reach)]
        return np.minimum([counts, *ends, least, most], _UNBOUNDED)

    def _doubt(self, relation: int, condition: Condition) -> float:
        """Without a source, the rows between two of a log's constants may lie anywhere, even on one value."""

        def snapped(leaf: Among, outward: bool) -> Condition:
            column = self.schema.columns[leaf.column]
            is_continuous = column.type.kind == "number" and not column.step  # Its known values are guesses.
            return among(leaf.column, column.snapped(leaf.cuts, outward, always=is_continuous))

        if self.schema.rows:
            return 0
        inner, outer = (
            self.mixture.counts(relation, mapped(condition, functools.partial(snapped, outward=outward)))
            for outward in (False, True)
        )
        return _BETWEEN_CONSTANTS * math.log((1 + outer.mean()) / (1 + inner.mean()))


class History(NamedTuple):
    """What a model was learnt from, for an update to go on with."""

    texts: Sequence[str]
    counts: np.ndarray
    weights: np.ndarray
    skipped: Mapping[str, int]
    notes: Sequence[str]
    seed: int
    had_source: bool


class LogModel:
    """Made by `jtc.cardinality.learn` or `load`. It answers with no database and no JAX."""

    def __init__(self, fitted: Fitted, history: History) -> None:
        self._fitted, self._history = fitted, history

    @property
    def queries(self) -> int:
        """How many different queries it was learnt from."""
        return len(self._history.texts)

    @property
    def skipped(self) -> dict[str, int]:
        """How many queries of the last log were left out, for each reason."""
        return dict(self._history.skipped)

    @property
    def summary(self) -> str:
        lines = [
            f"Learnt from {self.queries:,} different queries on {listing(map(str, self._fitted.relations))}."
        ]
        if self.skipped:
            lines.append(f"Skipped {sum(self.skipped.values()):,}:")
            lines += [f"  {count:,} with {reason}" for reason, count in self.skipped.items()]
        return "\n".join([*lines, *self._history.notes])

    def estimate(self, query: str | Iterable[str], level: float = 0.9) -> Estimate:
        """The count of a condition or a SELECT, and bounds that hold it with a probability of about `level`.

        A list of queries gives arrays.
        """
        check_number("level", level, above=0, below=1)
        is_list = isinstance(query, Iterable) and not isinstance(query, str | bytes | Mapping)
        texts = list(query) if is_list else [query]
        bound = [
            self._bound(text, f"Query {n} of {len(texts)}: " * is_list) for n, text in enumerate(texts, 1)
        ]
        results = self._fitted.estimates(bound, level)
        return Estimate(*(results if is_list else results[:, 0].tolist()))

    def check(self, log: Any) -> Check:
        """Whether the latest queries of a log, which the model has not learnt from, still fit it."""
        from jtc.cardinality import logs

        logged, skipped = logs.read(log)
        known = []
        for entry in reversed(logged):
            try:
                known.append((self._bound(entry.text), entry.rows))
            except UnsupportedError as error:
                skipped[error.reason] += 1
            if len(known) == _RECENT:
                break
        if not known:
            raise logs.nothing_usable(skipped)
        true = np.array([count for _, count in known])
        values, low, high = self._fitted.estimates([bound for bound, _ in known], 0.9)
        least, most = np.array([self._fitted.schema.proven(*bound) for bound, _ in known]).T
        missed = np.where(least < most, (true < low) | (true > high), ~intervals.is_about(true, least, most))
        # Intervals are calibrated on the counts that are not certain, so the others must not dilute the test.
        outside, at_risk = int(missed.sum()), int((missed | (least < most)).sum())
        median = float(np.median(intervals.q_error(values, true)))
        return Check(len(known), outside, median, _is_usual(outside, at_risk))

    def update(self, log: Any, source: Any = None) -> "LogModel":
        """Learns from more queries, in place. Give `source` again if the table has changed."""
        from jtc.cardinality import learning

        self._fitted, self._history = learning.updated(self, self._fitted, self._history, log, source)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one file, whole or not at all."""
        storage.write_log(path, self._fitted, self._history)

    def __repr__(self) -> str:
        return f"LogModel({len(self._fitted.schema.columns):,} columns from {self.queries:,} queries)"

    def _bound(self, text: Any, place: str = "") -> tuple[Relation, Condition]:
        if not isinstance(text, str):
            raise InputError(f"{place}A query is SQL text, as in 'age >= 30', not {type(text).__name__}.")
        try:
            relation, condition = self._fitted.schema.bind(shapes.parse(text))
            self._fitted.number(relation)
        except UnsupportedError as error:
            if not place:
                raise
            raise InputError(f"{place}{error}") from None
        return relation, condition


def whole(counts: np.ndarray) -> np.ndarray:
    """Rounds up from a quarter. People ask for rows that exist, so small counts exceed their expectation."""
    return np.floor(counts + 0.75).astype(np.int64)


def _is_usual(outside: int, queries: int) -> bool:
    """False if so many misses would come less than once in 100 times, even from intervals that hold 85%."""
    chances = (math.comb(queries, n) * 0.15**n * 0.85 ** (queries - n) for n in range(outside, queries + 1))
    return sum(chances) > 0.01
