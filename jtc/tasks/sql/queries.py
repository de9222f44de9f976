"""A cardinality tensor: the count that a query gives at each choice of its predicates."""

import datetime
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from jtc.errors import InputError, check_choice, check_count
from jtc.io.files import Closing
from jtc.search.evaluation import evaluate
from jtc.search.trial import Trial
from jtc.space.axis import Axis
from jtc.space.grid import Cell, Grid
from jtc.tasks.generation import Task
from jtc.tasks.sql import formula as formulas
from jtc.tasks.sql.database import Column, Database
from jtc.tasks.sql.predicates import (
    EQUALITIES,
    LOOKS_LIKE_A_DATE,
    Kind,
    Predicate,
    as_moment,
    bound_like,
    comparison_of,
    kind_of,
    threshold_of,
)

MAX_AXES, MAX_THRESHOLDS = 8, 100
_FIELDS = ("column", "comparisons", "thresholds", "quantiles")
_LOOKS_NUMERIC = re.compile(r"[-+$€£]?\s?\d[\d.,' ]*\s?[%$€£]?")


class QueryTask(Closing, Task):
    """docs/cardinality-grids.md describes the arguments. The source is only read.

    `rows` is the size of the table or the join, and `most` the largest count that a query could give.
    `ranges` has each axis's least and greatest value, and `filled` its rows that are not NULL. `unsorted`
    names the axes whose text the database does not sort by code point.
    """

    def __init__(
        self,
        *,
        source: Any,
        tables: str | Sequence[str] = (),
        join: Sequence[Sequence[str]] = (),
        where: str = "",
        axes: Mapping[str, Mapping[str, Any]] | None = None,
        distinct: str = "",
    ) -> None:
        self.formula, fields = _axes(where, {} if axes is None else axes)
        self._database = Database(source, _listed(tables), join)
        self._columns = {name: self._database.column(fields[name].get("column", name)) for name in fields}
        self._counted = f"DISTINCT {self._database.column(distinct).sql}" if distinct else "*"
        self.distinct, self.kind = distinct, "QDC" if distinct else "QC"
        self.rows, self.most, self.ranges, self.filled = self._summary()
        self.bounds = (0, self.most or None)
        self.predicates = {name: self._predicate(name, fields[name]) for name in fields}
        self.unsorted = [name for name in fields if self._has_own_order(name)]
        self.setup_queries = self._database.queries

        self.grid = Grid.from_modes([_axis(name, predicate) for name, predicate in self.predicates.items()])
        self.description = (
            f"{f'Distinct {distinct}' if distinct else 'Rows'} where {formulas.spell(self.formula, str)}, "
            f"among the {self.rows:,} rows of {' joined with '.join(self._database.tables)} "
            f"in {self._database.name}."
        )
        condition = formulas.spell(self.formula, lambda name: f"{name}: {self._columns[name].sql}")
        self.job = {
            "query": f"{self._counted} {self._database.rows_where(condition)}",
            "data": repr((self._database.checksums, self.rows, self.most, self.ranges)),
        }

    def count(self, params: Mapping[str, tuple[str, Any]]) -> int:
        """Runs one query, given each axis's (comparison, threshold). They need not be the grid's."""
        statement = self._database.statement()

        def condition(name: str) -> str:
            (comparison, threshold), predicate = params[name], self.predicates[name]
            threshold = threshold_of(threshold, predicate.kind, predicate.column)
            column, compared = self._columns[name], self._compared(name)
            if compared != column.sql and predicate.kind == "date":
                value = statement.bind(
                    datetime.datetime.fromisoformat(threshold).isoformat(" ", "microseconds")
                )
            elif column.type == "boolean":
                value = statement.bind(int(threshold))
            else:
                value = statement.bind(bound_like(self.ranges[name][0], threshold, predicate.kind))
            if column.type == "single" and self._database.engine == "duckdb":
                # As DuckDB does with a literal. PostgreSQL widens the column.
                value = f"CAST({value} AS REAL)"
            return f"{compared} {comparison_of(comparison)} {value}"

        rows = self._database.rows_where(formulas.spell(self.formula, condition))
        return int(self._database.select(f"SELECT COUNT({self._counted}) {rows}", statement)[0][0])

    def extent(self, name: str) -> tuple[Any, Any]:
        """Thresholds beyond which an axis's column has no value, or None where that is not certain."""
        (low, high), kind, engine = self.ranges[name], self.predicates[name].kind, self._database.engine
        if kind == "text":
            return (low, high) if engine in ("duckdb", "sqlite") else (None, None)  # Others have collations.
        if self._columns[name].type == "single":  # A threshold may be rounded to the column.
            low, high = np.nextafter(*np.array([[low, high], [-np.inf, np.inf]], np.float32)).tolist()
        elif isinstance(low, str) and len(low + high) > 20:  # Times in several spellings sort only by day.
            low, high = np.datetime64(low[:10]) - 1, np.datetime64(high[:10]) + 2
        is_finite = [kind != "number" or math.isfinite(end) for end in (low, high)]
        low, high = (
            threshold_of(end, kind, name) if ok else None
            for end, ok in zip((low, high), is_finite, strict=True)
        )
        return low, high

    def results(self, cells: Sequence[Cell], n_jobs: int | None) -> Iterator[Trial]:
        """One at a time: a connection cannot be shared, and a database spreads a query over cores itself."""
        return evaluate(self.count, self.grid, cells, n_jobs=1)

    def close(self) -> None:
        """Releases a file that was opened as the source. A connection that was given stays open."""
        self._database.close()

    def _compared(self, name: str) -> str:
        """SQL for an axis's values, in a form that sorts as they should."""
        low, engine = self.ranges[name][0], self._database.engine
        is_text_date = engine and isinstance(low, str) and kind_of(low, name) == "date"
        return as_moment(self._columns[name].sql, engine) if is_text_date else _sortable(self._columns[name])

    def _has_own_order(self, name: str) -> bool:
        predicate = self.predicates[name]
        is_range = not set(predicate.comparisons) <= set(EQUALITIES)
        if not (self._database.engine == "postgres" and predicate.kind == "text" and is_range):
            return False
        # In a union with the column, the thresholds take its collation.
        statement = self._database.statement()
        rows = [f"SELECT {self._columns[name].sql} AS v {self._database.rows_where('1 = 0')}"]
        rows += [f"SELECT {statement.bind(threshold)}" for threshold in predicate.thresholds]
        found = [
            text for (text,) in self._database.select(f"{' UNION ALL '.join(rows)} ORDER BY v", statement)
        ]
        return found != sorted(found)

    def _summary(self) -> tuple[int, int, dict[str, tuple[Any, Any]], dict[str, int]]:
        each = ", ".join(
            f"MIN({sql}), MAX({sql}), COUNT({sql})" for sql in map(_sortable, self._columns.values())
        )
        sql = f"SELECT COUNT(*), COUNT({self._counted}), {each} {self._database.rows_where()}"
        rows, most, *values = self._database.select(sql)[0]
        if not rows:
            *others, last = self._database.tables
            what = f"join of {', '.join(others)} and {last}" if others else f"table {last}"
            raise InputError(f"The {what} in {self._database.name} is empty.")
        ranges = {
            name: (_as_held(column, low), _as_held(column, high))
            for (name, column), low, high in zip(
                self._columns.items(), values[::3], values[1::3], strict=True
            )
        }
        return rows, most, ranges, dict(zip(self._columns, values[2::3], strict=True))

    def _predicate(self, name: str, fields: Mapping[str, Any]) -> Predicate:
        column = self._columns[name]
        label = f"{column.table}.{column.name}" if len(self._database.tables) > 1 else column.name
        kind = _kind(label, *self.ranges[name])
        if "thresholds" in fields:
            given = _listed(fields["thresholds"])
        else:
            given = self._quantiles(name, fields.get("quantiles", 5))
            if kind == "text" and 2 * len([*filter(_LOOKS_NUMERIC.fullmatch, given)]) > len(given):
                low, high = self.ranges[name]
                raise InputError(
                    f"The column {label!r} looks numeric but sorts as text, from {low!r} to {high!r}. "
                    "Make every cell a plain number or empty, or give text thresholds."
                )
        thresholds = sorted({threshold_of(value, kind, label) for value in given})
        check_count(f"The number of thresholds of {name!r}", len(thresholds), most=MAX_THRESHOLDS)
        comparisons = dict.fromkeys(map(comparison_of, _listed(fields.get("comparisons", ("<=", ">=")))))
        check_count(f"The number of comparisons of {name!r}", len(comparisons))
        return Predicate(label, kind, tuple(comparisons), tuple(thresholds))

    def _quantiles(self, name: str, count: int) -> list[Any]:
        """The values that cut the rows that are not NULL into `count` + 1 equal parts."""
        column, compared = self._columns[name], self._compared(name)
        tiles = (
            f"SELECT {compared} AS v, NTILE({count + 1}) OVER (ORDER BY {compared}) AS tile "
            f"{self._database.rows_where(f'{column.sql} IS NOT NULL')}"
        )
        found = self._database.select(
            f"SELECT MAX(v) FROM ({tiles}) tiles WHERE tile <= {count} GROUP BY tile"
        )
        return [_as_held(column, v) for (v,) in found if not isinstance(v, float) or math.isfinite(v)]


def _sortable(column: Column) -> str:
    """PostgreSQL has no MIN of booleans."""
    return f"CAST({column.sql} AS INTEGER)" if column.type == "boolean" else column.sql


def _as_held(column: Column, value: Any) -> Any:
    """PostgreSQL sends a REAL rounded to few digits, and a CHAR with spaces that comparisons ignore."""
    convert = {
        "boolean": bool,
        "single": lambda real: float(np.float32(real)),
        "padded": lambda text: text.rstrip(" "),
    }
    return convert[column.type](value) if column.type and value is not None else value


def _axes(where: str, axes: Mapping[str, Any]) -> tuple[formulas.Formula, dict[str, Mapping[str, Any]]]:
    """The formula, and each axis's fields in its order. A name with no fields takes the defaults."""
    if not isinstance(axes, Mapping) or not (where or axes):
        raise InputError("Name the columns in `where`, as in 'age AND hours', or give a mapping in `axes`.")
    formula = formulas.parse(where or " AND ".join(formulas.quote(str(name)) for name in axes))
    fields = {name: axes.get(name, {}) for name in formulas.names(formula)}
    check_count("The number of axes", len(fields), most=MAX_AXES)
    for name, given in axes.items():
        if name not in fields:
            raise InputError(f"The axis {name!r} is not in where={where!r}.")
        if not isinstance(given, Mapping):
            raise InputError(f"The axis {name!r} needs a dict, such as {{'quantiles': 5}}, not {given!r}.")
        for field in given:
            check_choice(f"field of the axis {name!r}:", field, _FIELDS)
        if "thresholds" in given and "quantiles" in given:
            raise InputError(f"The axis {name!r} takes `thresholds` or `quantiles`, not both.")
        check_count(f"`quantiles` of {name!r}", given.get("quantiles", 1), most=MAX_THRESHOLDS)
    return formula, fields


def _axis(name: str, predicate: Predicate) -> Axis:
    if set(predicate.comparisons) <= set(EQUALITIES):
        return Axis.of(name, predicate.levels, "categorical")
    return Axis.of(name, predicate.levels, "ordered" if len(predicate.comparisons) == 1 else "unknown")


def _kind(column: str, low: Any, high: Any) -> Kind:
    """A column's kind, from its least and greatest value. A stray word or a blank sorts to one end."""
    if low is None:
        raise InputError(f"The column {column!r} is NULL in every row.")
    kind = kind_of(low, column)
    if kind != kind_of(high, column):
        raise InputError(
            f"The column {column!r} mixes types, as in {low!r} and {high!r}. A gap must be NULL."
        )
    if kind == "text" and any(map(LOOKS_LIKE_A_DATE.fullmatch, (low, high))):
        raise InputError(
            f"The column {column!r} holds text from {low!r} to {high!r}, which would not sort as dates. "
            "Write every date as in 2024-01-31 or 2024-01-31 18:30:00."
        )
    return kind


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
