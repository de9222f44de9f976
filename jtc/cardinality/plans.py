"""Reads the output of PostgreSQL's EXPLAIN (ANALYZE, FORMAT JSON) as queries with their counts.

Each scan and each inner join is a query. Its count is used only if the node is sure to have run to its end.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import sqlglot
from sqlglot import exp

from jtc.cardinality.sql.tree import UnsupportedError
from jtc.errors import InputError
from jtc.tasks.sql.formula import quote

Plan = dict[str, Any]
_START = re.compile(r'\{\s*"(Plan|Query Text)"\s*:')
_SCANS = ("Seq Scan", "Index Scan", "Index Only Scan", "Bitmap Heap Scan")
_JOINS = ("Hash Join", "Merge Join", "Nested Loop")
_SAME_ROWS = ("Hash", "Sort", "Incremental Sort", "Materialize", "Memoize", "Gather", "Gather Merge")
_READ_ON = ("Aggregate", "Append", "Gather", "Gather Merge", "Group", "ModifyTable", "Result", "Unique")
_CONDITIONS = ("Index Cond", "Recheck Cond", "Hash Cond", "Merge Cond", "Join Filter", "Filter")


class _Rows(NamedTuple):
    tables: list[str]
    conditions: list[tuple[str, str]]  # Each with the alias of the table that it may leave unsaid.
    is_partial: bool  # Whether parallel workers share these rows out.


def documents(text: str, name: object) -> list[Plan]:
    """The plans in a text, among psql's frames or the other lines of a server's log."""
    if not re.search(r'"+Node Type"+\s*:', text):
        return []
    if '""Node Type""' in text:  # As a cell of CSV, from psql --csv or a client's export.
        text = text.replace('""', '"')
    text = re.sub(r"(?m)\+$|^(QUERY PLAN| +) \|", "", text)  # psql's frames, plain and expanded.
    found: list[Plan] = []
    end, decoder = 0, json.JSONDecoder()
    while start := _START.search(text, end):
        try:
            document, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            raise InputError(f"Plan {len(found) + 1} of {name} is cut short, or is not JSON.") from error
        found.append(document.get("Plan"))
    return found


def counted(plan: Plan) -> Iterator[tuple[str, int] | UnsupportedError]:
    """The plan's queries, or why it has none."""
    try:
        if "Actual Rows" not in plan:
            raise UnsupportedError("a plan from EXPLAIN without ANALYZE")
        found = [(_text(rows), count) for rows, count in _finished(plan, True)]
        if not found:
            raise UnsupportedError("no scan that ran to its end, as under LIMIT")
    except UnsupportedError as error:
        yield error
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError, sqlglot.errors.SqlglotError):
        yield UnsupportedError("a plan that cannot be read")
    else:
        yield from found


def _inputs(node: Plan) -> list[Plan]:
    return [
        each for each in node.get("Plans", []) if each["Parent Relationship"] not in ("InitPlan", "SubPlan")
    ]


def _finished(node: Plan, is_read_whole: bool) -> Iterator[tuple[_Rows, int]]:
    kind, inputs = node["Node Type"], _inputs(node)
    if not node["Actual Loops"]:
        return
    if is_read_whole and (kind in _SCANS or kind in _JOINS) and (rows := _rows(node)):
        yield rows, round(node["Actual Rows"] * (node["Actual Loops"] if rows.is_partial else 1))
    if kind == "Nested Loop":  # Its inner side runs again for each outer row, and may depend on that row.
        yield from _finished(inputs[0], is_read_whole)
    elif kind == "Hash Join":  # An empty hash table ends it at once.
        yield from _finished(inputs[0], is_read_whole and inputs[1]["Actual Rows"] > 0)
        yield from _finished(inputs[1], True)
    elif kind not in _SCANS:
        reads_first = kind in ("Hash", "Sort") or node.get("Strategy") in ("Plain", "Hashed")
        for each in inputs:
            yield from _finished(each, reads_first or (is_read_whole and kind in _READ_ON))


def _rows(node: Plan) -> _Rows | None:
    """What a node returns, if that is an inner join of filtered tables."""
    kind = node["Node Type"]
    own = [(node[key], node.get("Alias", "")) for key in _CONDITIONS if key in node]
    if kind in _SCANS:
        name = ".".join(quote(node[key]) for key in ("Schema", "Relation Name") if key in node)
        return _Rows([f"{name} {quote(node['Alias'])}"], own, node["Parallel Aware"])
    if not (kind in _SAME_ROWS or (kind in _JOINS and node["Join Type"] == "Inner")):
        return None
    parts = [rows for rows in map(_rows, _inputs(node)) if rows]
    if len(parts) < len(_inputs(node)):
        return None
    tables = [table for part in parts for table in part.tables]
    conditions = [condition for part in parts for condition in part.conditions]
    return _Rows(tables, conditions + own, parts[0].is_partial and not kind.startswith("Gather"))


def _text(rows: _Rows) -> str:
    conditions = []
    for text, alias in rows.conditions:
        if re.search(r"\b(SubPlan|InitPlan) \d|\$\d", re.sub("'[^']*'", "", text)):
            text = "(SELECT 1)"
        elif alias and rows.tables[1:]:
            parsed = sqlglot.parse_one(text, dialect="postgres")
            for column in parsed.find_all(exp.Column):
                column.set("table", column.args.get("table") or exp.to_identifier(alias, quoted=True))
            text = parsed.sql(dialect="postgres")
        conditions.append(text)
    return f"SELECT * FROM {', '.join(rows.tables)}" + " WHERE " * bool(conditions) + " AND ".join(conditions)
