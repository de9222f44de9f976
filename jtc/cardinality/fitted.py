"""What is learnt from a log, and the estimates that it gives for parsed queries."""

import collections
import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from jtc.cardinality import intervals
from jtc.cardinality.binding import Schema
from jtc.cardinality.catalog import Relation
from jtc.cardinality.mixture import Mixture
from jtc.errors import InputError, listing
from jtc.sql.conditions import Among, Condition, among, mapped
from jtc.sql.tree import Query, UnsupportedError

_UNBOUNDED = 1e18  # An interval's end where nothing limits it.
_RECENT = 500  # Queries by which a model is checked.
_LEAST_SPREAD, _COUNT_NOISE = 0.02, 0.1  # What is uncertain even where the members agree.
# The spread, as a share of the way from a narrower query's log count to a wider one's.
_BETWEEN_CONSTANTS = 0.5


class Logged(NamedTuple):
    text: str
    query: Query
    rows: int
    weight: float = 1.0


Skipped = collections.Counter[str]  # How many queries were left out for each reason.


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
    residuals: np.ndarray  # Errors on held-out queries, in units of the spread, ascending.

    def number(self, relation: Relation) -> int:
        if relation not in self.relations:
            what = "join" if relation.keys else "table"
            known = f"It asks for {relation}, and the model knows: {listing(map(str, self.relations))}."
            raise UnsupportedError(f"a {what} that the log has not seen", known)
        return self.relations.index(relation)

    def bind(self, query: Query) -> tuple[Relation, Condition]:
        relation, condition = self.schema.bind(query)
        self.number(relation)
        return relation, condition

    def check(self, logged: Sequence[Logged], skipped: Skipped) -> Check:
        known = []
        for entry in reversed(logged):
            try:
                known.append((self.bind(entry.query), entry.rows))
            except UnsupportedError as error:
                skipped[error.reason] += 1
            if len(known) == _RECENT:
                break
        if not known:
            raise nothing_usable(skipped)
        true = np.array([count for _, count in known])
        values, low, high = self.estimates([bound for bound, _ in known], 0.9)
        least, most = np.array([self.schema.proven(*bound) for bound, _ in known]).T
        missed = np.where(least < most, (true < low) | (true > high), ~intervals.is_about(true, least, most))
        # Intervals are calibrated on the counts that are not certain, so the others must not dilute the test.
        outside, at_risk = int(missed.sum()), int((missed | (least < most)).sum())
        # Not if so many misses would come less than once in 100 times, even from intervals that hold 85%.
        fits = bool(bdtrc(outside - 1, at_risk, 0.15) > 0.01)
        return Check(len(known), outside, float(np.median(intervals.q_error(values, true))), fits)

    def expected(self, queries: Iterable[tuple[Relation, Condition]]) -> np.ndarray:
        """(4, queries): the count, its spread in log(1 + count), and the least and most that it can be."""
        members, bounds, doubts = [], [], []
        for relation, condition in queries:
            members.append(self.mixture.counts(self.number(relation), condition))
            doubts.append(self._doubt(self.number(relation), condition))
            bounds.append(self.schema.proven(relation, condition))
        by_member = np.reshape(members, (-1, self.mixture.sizes.shape[1]))
        counts, deviations = by_member.mean(axis=1), np.log1p(by_member).std(axis=1)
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
        reach = intervals.reach(self.residuals, level) * spreads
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


def nothing_usable(skipped: Skipped, example: str = "") -> InputError:
    if not skipped:
        return InputError("The log has no queries.")
    reasons = listing(f"{count:,} with {reason}" for reason, count in skipped.most_common())
    return InputError(f"No query of the log can be used: {reasons}. {example}".strip())


def whole(counts: np.ndarray) -> np.ndarray:
    """Rounds up from a quarter. People ask for rows that exist, so small counts exceed their expectation."""
    return np.floor(counts + 0.75).astype(np.int64)
