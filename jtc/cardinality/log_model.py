"""A model that was learnt from a log, and the estimates that it gives for SQL text."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from jtc.cardinality import storage
from jtc.cardinality.catalog import Relation
from jtc.cardinality.fitted import Check, Fitted, History
from jtc.cardinality.intervals import Estimate
from jtc.errors import InputError, check_number, check_seed, listing
from jtc.sql import shapes
from jtc.sql.conditions import Condition
from jtc.sql.tree import UnsupportedError


class LogModel:
    """A model of a log, from `learn` or `load`. It answers with no database and no JAX."""

    def __init__(self, fitted: Fitted, history: History) -> None:
        """`fitted` answers queries, and `history` is the log that it was learnt from."""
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
        """What was learnt from and what was skipped, and the q-error on held-out queries."""
        relations = listing(map(str, self._fitted.relations))
        lines = [f"Learnt from {self.queries:,} different queries on {relations}."]
        if self.skipped:
            lines.append(f"Skipped {sum(self.skipped.values()):,}:")
            lines += [f"  {count:,} with {reason}" for reason, count in self.skipped.items()]
        return "\n".join([*lines, *self._history.notes])

    def estimate(self, query: str | Iterable[str], level: float = 0.9) -> Estimate:
        """Estimates a query's count. One that jtc cannot compare as the source does is refused by name.

        Args:
          query: a condition or a whole SELECT, in PostgreSQL's dialect; or a list of them, for arrays.
          level: about the probability that the interval holds the count.
        """
        check_number("level", level, above=0, below=1)
        is_list = isinstance(query, Iterable) and not isinstance(query, str | bytes | Mapping)
        texts = list(query) if is_list else [query]
        bound = [self._bound(q, f"Query {n} of {len(texts)}: " * is_list) for n, q in enumerate(texts, 1)]
        results = self._fitted.estimates(bound, level)
        return Estimate(*(results if is_list else results[:, 0].tolist()))

    def check(self, log: Any) -> Check:
        """Whether the last 500 queries of a `log` that the model has not learnt from still fit it.

        Returns:
          `queries`, how many lie `outside` their 90% intervals, the median `q_error`, and `fits`.
        """
        from jtc.cardinality import logs  # It needs DuckDB.

        return self._fitted.check(*logs.read(log))

    def update(self, log: Any, source: Any = None) -> "LogModel":
        """Learns again, in place, from its own queries and `log`. Give `source` if the table has changed."""
        from jtc.cardinality import learning

        self._fitted, self._history = learning.updated(self._fitted, self._history, log, source)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one file at `path`, whole or not at all. It holds the log's text and the columns' values."""
        storage.write_log(path, self._fitted, self._history)

    def __repr__(self) -> str:
        return f"LogModel({len(self._fitted.schema.columns):,} columns from {self.queries:,} queries)"

    def _bound(self, text: Any, place: str) -> tuple[Relation, Condition]:
        if not isinstance(text, str):
            raise InputError(f"{place}A query is SQL text, as in 'age >= 30', not {type(text).__name__}.")
        try:
            return self._fitted.bind(shapes.parse(text))
        except UnsupportedError as error:
            raise InputError(f"{place}{error}") if place else error from None


def learn(log: Any, source: Any = None, *, seed: int = 0) -> LogModel:
    """Learns to estimate the count of any query on the tables and joins of a log.

    Args:
      log: files or a table with the columns `query` and `count`, a list of such pairs, or files of
        PostgreSQL's EXPLAIN (ANALYZE, FORMAT JSON). The queries are parsed and never run.
      source: files, a data frame, a URL or a connection. It gives only each table's row count and each
        column's own distribution.
      seed: starts the ensemble, and chooses the held-out queries that calibrate the intervals.

    Returns:
      The model. Its `summary` says which queries were skipped, and why.

    Examples:
      >>> from jtc import cardinality
      >>> log = [("SELECT * FROM staff", 120), ("age >= 40", 52), ("age < 30", 25)]
      >>> cardinality.learn(log).estimate("age < 30 AND age > 50")
      Estimate(value=0, low=0, high=0)
    """
    from jtc.cardinality import learning  # It needs JAX.

    check_seed(seed)
    return LogModel(*learning.learnt(log, source, seed))
