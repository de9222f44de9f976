"""A cardinality tensor: the count that a query gives at each choice of its predicates."""

import datetime
import math
import numbers
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from jtc.errors import InputError, check_choice, check_count
from jtc.grid.axis import Axis
from jtc.grid.grid import Cell, Grid
from jtc.io.files import Closing
from jtc.sql import formula as formulas
from jtc.sql import reading, sources
from jtc.sql.joins import Join
from jtc.sql.predicates import EQUALITIES, ISO_DATE, LOOKS_LIKE_A_DATE, Predicate, comparison_of, threshold_of
from jtc.sql.types import KIND_OF, Kind, Type
from jtc.tasks.generation import Task
from jtc.trials.evaluation import evaluate
from jtc.trials.trial import Trial

MAX_AXES, MAX_THRESHOLDS = 8, 100
_FIELDS = ("column", "comparisons", "thresholds", "quantiles")
_LISTS = ("comparisons", "thresholds")
_LOOKS_NUMERIC = re.compile(r"[-+$€£]?\s?\d[\d.,' ]*\s?[%$€£]?")


class QueryTask(Closing, Task):
    """A grid of COUNT queries, for `generate` or `jtc.cardinality.fit`. Close it, or use `with`.

    Args:
      source: files, a data frame, a postgresql:// URL or a DB-API connection. It is only read.
      tables: the table, view or tables to use. Needed unless the source is files, or has only one.
      join: pairs of equal columns, for an inner join. For any other join, make a view.
      where: axis names, AND, OR and brackets, with a name that has spaces in double quotes. By default it
        is the AND of all `axes`.
      axes: for each name, a dict that may give its `column` (by default the name), its `comparisons` (by
        default <= and >=), and either its `thresholds` or how many `quantiles` to take (by default 5).
      distinct: a column whose distinct values are counted in place of rows.

    Attributes:
      rows: the size of the table or the join.
      most: the largest count that a query could give.
      ranges: each axis's least and greatest value.
      filled: each axis's rows that are not NULL.
      unsorted: the axes whose text the database does not sort by code point.

    Examples:
      >>> from jtc.tasks import QueryTask
      >>> with QueryTask(source="synthetic_shop", tables="customers", where="age AND city") as task:
      ...     task.count({"age": ("<=", 30), "city": ("=", "Cork")})
      130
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
        # A grid's levels are a file's flags as they are spelt, unless the thresholds are True or False.
        given = [threshold for each in fields.values() for threshold in each.get("thresholds", ())]
        session = self._session = sources.open_source(source, not any(isinstance(x, bool) for x in given))
        joined = Join(session, _listed(tables), join)
        tables, self._rows = joined.tables, joined.rows
        columns = {name: joined.column(fields[name].get("column", name)) for name in fields}
        self._counted = f"DISTINCT {joined.column(distinct).sql}" if distinct else "*"
        self.distinct, self.kind = distinct, "QDC" if distinct else "QC"

        asked = [(column.sql, column.type) for column in columns.values()]
        self.rows, self.most, found = reading.summaries(session, self._rows(), asked, self._counted)
        if not self.rows:
            what = f"join of {', '.join(tables[:-1])} and" if tables[1:] else "table"
            raise InputError(f"The {what} {tables[-1]} in {session.name} is empty.")
        summaries = dict(zip(columns, found, strict=True))
        self._columns = {name: columns[name]._replace(type=each.type) for name, each in summaries.items()}
        self.ranges = {name: (each.low, each.high) for name, each in summaries.items()}
        self.filled = {name: each.filled for name, each in summaries.items()}
        self.bounds = (0, self.most or None)
        self.predicates = {name: self._predicate(name, fields, len(tables) > 1) for name in fields}
        self.unsorted = [name for name in fields if self._has_own_order(name)]
        self.setup_queries = session.queries

        self.grid = Grid.from_modes([_axis(name, predicate) for name, predicate in self.predicates.items()])
        self.description = (
            f"{f'Distinct {distinct}' if distinct else 'Rows'} where {formulas.spell(self.formula, str)}, "
            f"among the {self.rows:,} rows of {' joined with '.join(tables)} "
            f"in {session.name}."
        )
        condition = formulas.spell(self.formula, lambda name: f"{name}: {self._columns[name].sql}")
        self.job = {
            "query": f"{self._counted} {self._rows(condition)}",
            "data": repr((session.checksums, self.rows, self.most, self.ranges)),
        }

    def count(self, params: Mapping[str, tuple[str, Any]]) -> int:
        """Runs one query, where `params` has each axis's (comparison, threshold), on the grid or not."""
        values: list[Any] = []

        def condition(name: str) -> str:
            (comparison, threshold), type_ = params[name], self._columns[name].type
            value = self._session.bind(values, self._bound(name, self.predicates[name].threshold(threshold)))
            if type_.name == "real" and self._session.engine == "duckdb":
                # As DuckDB does with a literal. PostgreSQL widens the column.
                value = f"CAST({value} AS REAL)"
            return f"{self._compared(name)} {comparison_of(comparison)} {value}"

        rows = self._rows(formulas.spell(self.formula, condition))
        return int(self._session.select(f"SELECT COUNT({self._counted}) {rows}", values)[0][0])

    def extent(self, name: str) -> tuple[Any, Any]:
        """Thresholds beyond which the column of the axis `name` has no value, or None if not certain."""
        (low, high), kind, type_ = self.ranges[name], self.predicates[name].kind, self._columns[name].type
        if kind == "text":
            return (None, None) if _own_order(type_) else (low, high)
        if type_.name == "real":  # A threshold may be rounded to the column.
            low, high = np.nextafter(*np.array([[low, high], [-np.inf, np.inf]], np.float32)).tolist()
        elif isinstance(low, str) and len(low + high) > 20:  # Times in several spellings sort only by day.
            low, high = np.datetime64(low[:10]) - 1, np.datetime64(high[:10]) + 2
        low, high = (
            threshold_of(end, kind, name) if kind != "number" or math.isfinite(end) else None
            for end in (low, high)
        )
        return low, high

    def results(self, cells: Sequence[Cell], n_jobs: int | None) -> Iterator[Trial]:
        """Counts the `cells` one at a time, whatever `n_jobs` is: a connection cannot be shared."""
        return evaluate(self.count, self.grid, cells, n_jobs=1)

    def close(self) -> None:
        """Releases a file that was opened as the source. A connection that was given stays open."""
        self._session.close()

    def _compared(self, name: str) -> str:
        """SQL for an axis's values, in a form that sorts as they should."""
        (_, _, sql, type_), low, engine = self._columns[name], self.ranges[name][0], self._session.engine
        if engine == "other" or not (isinstance(low, str) and ISO_DATE.fullmatch(low)):
            return reading.sortable(sql, type_)
        # Dates that are held as text sort as moments once they are all spelt in one way.
        zeros = f"substr('0000-00-00 00:00:00.000000', length({sql}) + 1)"
        full = f"substr(replace({sql}, 'T', ' ') || {zeros}, 1, 26)"
        if engine != "sqlite":
            return full
        in_utc = f"strftime('%Y-%m-%d %H:%M:%f', {sql}) || '000'"
        return f"CASE WHEN substr({sql}, 11) GLOB '*[-+Z]*' THEN {in_utc} ELSE {full} END"

    def _bound(self, name: str, threshold: Any) -> Any:
        """A threshold in the form of the values that it is compared with."""
        if self.predicates[name].kind != "date":
            return int(threshold) if self._columns[name].type[:2] == ("boolean", "postgres") else threshold
        moment, sample = datetime.datetime.fromisoformat(threshold), self.ranges[name][0]
        if not isinstance(sample, str):
            return moment.replace(tzinfo=datetime.UTC) if getattr(sample, "tzinfo", None) else moment
        if self._session.engine != "other":
            return moment.isoformat(" ", "microseconds")
        return moment.isoformat(sample[10]) if len(sample) > 10 else threshold

    def _has_own_order(self, name: str) -> bool:
        """Whether the source ties or swaps two thresholds. In a union they take the column's collation."""
        if not (predicate := self.predicates[name]).collation:
            return False
        same = [each for each in self.predicates.values() if each.column == predicate.column]
        texts, values = sorted({text for each in same for text in each.thresholds}), list[Any]()
        rows = [f"SELECT {self._columns[name].sql} AS v {self._rows('1 = 0')}"]
        rows += [f"SELECT {self._session.bind(values, text)}" for text in texts]
        sql = f"SELECT DISTINCT v FROM ({' UNION ALL '.join(rows)}) texts ORDER BY v"
        found = [text for (text,) in self._session.select(sql, values)]
        is_range = any(sign not in EQUALITIES for each in same for sign in each.comparisons)
        return (found if is_range else sorted(found)) != texts

    def _predicate(self, name: str, axes: Mapping[str, Any], is_join: bool) -> Predicate:
        column, fields = self._columns[name], axes[name]
        label = f"{column.table}.{column.name}" if is_join else column.name
        kind = _kind(label, *self.ranges[name])
        zone = reading.zone(self._session) if column.type.name == "timestamptz" else "UTC"
        if (given := fields.get("thresholds")) is None:
            given = self._quantiles(name, fields.get("quantiles", 5))
            if kind == "text" and 2 * len([*filter(_LOOKS_NUMERIC.fullmatch, given)]) > len(given):
                low, high = self.ranges[name]
                raise InputError(
                    f"The column {label!r} looks numeric but sorts as text, from {low!r} to {high!r}. "
                    "Make every cell a plain number or empty, or give text thresholds."
                )
        thresholds = sorted({*map(Predicate(label, kind, (), (), zone, "").threshold, given)})
        check_count(f"The number of thresholds of {name!r}", len(thresholds), most=MAX_THRESHOLDS)
        comparisons = dict.fromkeys(_comparisons(fields))
        check_count(f"The number of comparisons of {name!r}", len(comparisons))
        signs = {sign for axis in axes if self._columns[axis] == column for sign in _comparisons(axes[axis])}
        is_exact = signs <= {*EQUALITIES} and column.type.name in KIND_OF and not column.type.is_blind
        collation = _own_order(column.type) if kind == "text" and not is_exact else ""
        return Predicate(label, kind, tuple(comparisons), tuple(thresholds), zone, collation)

    def _quantiles(self, name: str, count: int) -> list[Any]:
        """The values that cut the rows that are not NULL into `count` + 1 equal parts."""
        column, compared = self._columns[name], self._compared(name)
        tiles = (
            f"SELECT {compared} AS v, NTILE({count + 1}) OVER (ORDER BY {compared}) AS tile "
            f"{self._rows(f'{column.sql} IS NOT NULL')}"
        )
        sql = f"SELECT MAX(v) FROM ({tiles}) tiles WHERE tile <= {count} GROUP BY tile"
        found = [reading.held(column.type, value) for (value,) in self._session.select(sql)]
        return [value for value in found if not isinstance(value, float) or math.isfinite(value)]


def _own_order(type_: Type) -> str:
    return type_.collation if type_.name in KIND_OF else f"the type {type_.name}"


def _comparisons(fields: Mapping[str, Any]) -> list[str]:
    return [*map(comparison_of, fields.get("comparisons", ("<=", ">=")))]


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
        fields[name] = {**given, **{key: _listed(given[key]) for key in _LISTS if key in given}}
    return formula, fields


def _axis(name: str, predicate: Predicate) -> Axis:
    if set(predicate.comparisons) <= set(EQUALITIES):
        return Axis.of(name, predicate.levels, "categorical")
    return Axis.of(name, predicate.levels, "ordered" if len(predicate.comparisons) == 1 else "unknown")


def _kind(column: str, low: Any, high: Any) -> Kind:
    """A column's kind, from its least and greatest value. A stray word or a blank sorts to one end."""
    if low is None:
        raise InputError(f"The column {column!r} is NULL in every row.")
    kind = _kind_of(low, column)
    if kind != _kind_of(high, column):
        raise InputError(
            f"The column {column!r} mixes types, as in {low!r} and {high!r}. A gap must be NULL."
        )
    if kind == "text" and any(map(LOOKS_LIKE_A_DATE.fullmatch, (low, high))):
        raise InputError(
            f"The column {column!r} holds text from {low!r} to {high!r}, which would not sort as dates. "
            "Write every date as in 2024-01-31 or 2024-01-31 18:30:00."
        )
    return kind


def _kind_of(value: Any, column: str) -> Kind:
    """SQLite has no type for dates, and keeps them as ISO text."""
    if isinstance(value, str):
        return "date" if ISO_DATE.fullmatch(value) else "text"
    if isinstance(value, numbers.Number):
        return "boolean" if isinstance(value, bool) else "number"
    if isinstance(value, datetime.date):
        return "date"
    raise InputError(f"The column {column!r} holds {type(value).__name__}, not numbers, text or dates.")


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
