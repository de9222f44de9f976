"""A CP decomposition whose factors are probabilities, so that it can give only counts that a table could.

The rows fall into classes k, with shares wₖ. Within a class the columns are independent, and each has its
own distribution over its bins. With pₖ for the probability of a whole condition, and N rows, or D distinct
values that have mₖ rows each:

    count = N Σₖ wₖ pₖ        distinct count = D Σₖ wₖ (1 − (1 − pₖ)^mₖ)

Each table and each join has its own N and wₖ, and all share the classes. The estimate is the mean of an
ensemble, which is again such a mixture. training.py fits it; answering needs only NumPy.
"""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from jtc.cardinality import sampling
from jtc.cardinality.columns import Column
from jtc.sql import conditions
from jtc.sql.conditions import Among, Condition, Joined

# The exact probability of an OR of ANDs is #P-hard. After a visit to so many sets, it is sampled.
_EXACT_EFFORT = 100_000


class _TooHardError(Exception):
    pass


@dataclasses.dataclass(frozen=True, eq=False)
class Mixture:
    columns: Sequence[Column]
    masses: Sequence[np.ndarray]  # For each column, (bins, members, classes).
    sizes: np.ndarray  # (relations, members, classes): N wₖ.
    repeats: np.ndarray | None = None  # (members, classes): mₖ, for distinct counts.

    @functools.cached_property
    def _sums(self) -> list[np.ndarray]:
        """For each column, the rows that `Column.terms` names."""
        flat = [masses.reshape(len(masses), -1) for masses in self.masses]
        return [np.hstack([bins, bins.cumsum(axis=0) - bins]).reshape(2 * len(bins), -1) for bins in flat]

    def counts(self, relation: int, condition: Condition) -> np.ndarray:
        """Each member's count."""
        try:
            chance = self._exactly(condition, {}, [_EXACT_EFFORT])
        except (_TooHardError, RecursionError):
            chance = sampling.probability(condition, self.share, self.sizes[relation].ravel())
        return self.counts_at(relation, chance)

    def counts_at(self, relation: int, chance: np.ndarray) -> np.ndarray:
        """(..., members), from each class's probability (..., members × classes)."""
        chance = chance.reshape(*chance.shape[:-1], *self.sizes.shape[1:])
        if self.repeats is not None:
            chance = -np.expm1(self.repeats * np.log1p(-chance.clip(0, 1 - 1e-12)))
        return np.maximum(np.einsum("...mk,mk->...m", chance, self.sizes[relation]), 0)

    def share(self, leaf: Among) -> np.ndarray:
        """Each class's probability of a set of values."""
        rows, factors = self.columns[leaf.column].terms(leaf.cuts)
        return np.dot(factors, self._sums[leaf.column].take(rows, axis=0))

    def _exactly(
        self, condition: Condition, known: dict[Joined, np.ndarray], effort: list[int]
    ) -> np.ndarray:
        if isinstance(condition, Among):
            return self.share(condition)
        if isinstance(condition, bool):
            return np.full(self.sizes[0].size, float(condition))
        if condition.needs_all and isinstance(condition.parts[-1], Among):  # Groups come last.
            return functools.reduce(np.multiply, (self._exactly(p, known, effort) for p in condition.parts))
        if condition not in known:
            if len(groups := _independent(condition)) > 1:
                chances = [self._exactly(group, known, effort) for group in groups]
                known[condition] = functools.reduce(np.multiply if condition.needs_all else _either, chances)
            else:
                size, total = sum(1 for _ in conditions.leaves(condition)), np.zeros(self.sizes[0].size)
                for leaf, rest in conditions.cases(condition):
                    effort[0] -= size
                    if effort[0] < 0:
                        raise _TooHardError
                    if rest is not False and (share := self.share(leaf)).any():
                        total += share * self._exactly(rest, known, effort)
                known[condition] = total
        return known[condition]


def _either(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    return p + q - p * q


def _independent(condition: Joined) -> list[Condition]:
    """The parts, in groups that have no column in common."""
    columns = {part: {leaf.column for leaf in conditions.leaves(part)} for part in condition.parts}
    groups = map(set, conditions.connected(columns.values()))
    return [conditions.joined(condition.needs_all, (p for p in columns if columns[p] <= g)) for g in groups]
