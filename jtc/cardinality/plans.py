"""Reads the output of PostgreSQL's EXPLAIN (ANALYZE, FORMAT JSON) as queries with their counts.

Each scan and each inner join is a query. Its count is used only if the node is sure to have run to its end.
"""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from jtc.errors import InputError, needing
from jtc.sql.formula import quote
from jtc.sql.session import Session
from jtc.sql.tree import UnsupportedError

with needing("sql", "SQL"):
    import sqlglot
    from sqlglot import exp

Plan = dict[str, Any]
_START = re.compile(r'\{\s*"(Plan|Query Text)"\s*:')
_SCANS = ("Seq Scan", "Index Scan", "Index Only Scan", "Bitmap Heap Scan")
_JOINS = ("Hash Join", "Merge Join", "Nested Loop")
_SAME_ROWS = ("Hash", "Sort", "Incremental Sort", "Materialize", "Memoize", "Gather", "Gather Merge")
_READ_ON = ("Aggregate", "Append", "Gather", "Gather Merge", "Group", "ModifyTable", "Result", "Unique")
_CONDITIONS = ("Index Cond", "Recheck Cond", "Hash Cond", "Merge Cond", "Join Filter", "Filter")
_INDEXES = """SELECT relname, min(coalesce(pg_get_expr(indpred, indrelid), '')) FROM pg_index
    JOIN pg_class ON oid = indexrelid GROUP BY 1 HAVING count(DISTINCT coalesce(indpred::text, '')) = 1"""
_ANCESTORS = """WITH RECURSIVE line (low, high) AS (SELECT inhrelid, inhparent FROM pg_inherits
        UNION SELECT low, inhparent FROM line JOIN pg_inherits ON inhrelid = high)
    SELECT a.relname, array_agg(b.relname::text) FROM line
    JOIN pg_class a ON a.oid = low JOIN pg_class b ON b.oid = high GROUP BY 1"""
_INDEX_WORDS = {"", "idx", "ix", "index", "on", "and", "key", "pkey", "pk", "fk", "uq", "unique"}


class Layout(NamedTuple):
    """What a plan leaves unsaid, and only its database knows."""

    indexes: Mapping[str, str]  # The condition of each, which is empty unless it is partial.
    ancestors: Mapping[str, list[str]]  # Of each partition, and of each table that inherits.


class _Rows(NamedTuple):
    tables: list[str]
    conditions: list[tuple[str, str]]  # Each with the alias of the table that it may leave unsaid.
    is_partial: bool  # Whether parallel workers share these rows out.
    doubt: str = ""  # Why they may not be the rows of that query.


def layout(session: Session) -> Layout | None:
    if session.engine != "postgres":
        return None
    return Layout(dict(session.select(_INDEXES)), dict(session.select(_ANCESTORS)))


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


def counted(plan: Plan, layout: Layout) -> Iterator[tuple[str, int] | UnsupportedError]:
    """The plan's queries, or why it has none."""
    try:
        if "Actual Rows" not in plan:
            raise UnsupportedError("a plan from EXPLAIN without ANALYZE")
        found = [
            UnsupportedError(rows.doubt) if rows.doubt else (_text(rows), count)
            for rows, count in _finished(plan, True, layout)
        ]
        if not found:
            raise UnsupportedError("no scan that ran to its end, as under LIMIT")
    except UnsupportedError as error:
        yield error
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError, sqlglot.errors.SqlglotError):
        yield UnsupportedError("a plan that cannot be read")
    else:
        yield from found


def _inputs(node: Plan) -> list[Plan]:
    return [n for n in node.get("Plans", []) if n["Parent Relationship"] not in ("InitPlan", "SubPlan")]


def _finished(node: Plan, is_read_whole: bool, layout: Layout) -> Iterator[tuple[_Rows, int]]:
    kind, inputs = node["Node Type"], _inputs(node)
    if not node["Actual Loops"]:
        return
    if is_read_whole and kind not in _SAME_ROWS and (rows := _rows(node, layout)):
        yield rows, round(node["Actual Rows"] * (node["Actual Loops"] if rows.is_partial else 1))
    if kind == "Nested Loop":  # Its inner side runs again for each outer row, and may depend on that row.
        yield from _finished(inputs[0], is_read_whole, layout)
    elif kind == "Hash Join":  # An empty hash table ends it at once.
        yield from _finished(inputs[0], is_read_whole and inputs[1]["Actual Rows"] > 0, layout)
        yield from _finished(inputs[1], True, layout)
    elif kind not in _SCANS and not _family(node):
        reads_first = kind in ("Hash", "Sort") or node.get("Strategy") in ("Plain", "Hashed")
        for each in inputs:
            yield from _finished(each, reads_first or (is_read_whole and kind in _READ_ON), layout)


def _rows(node: Plan, layout: Layout) -> _Rows | None:
    """What a node returns, if that is an inner join of filtered tables."""
    kind = node["Node Type"]
    own = [(node[key], node.get("Alias", "")) for key in _CONDITIONS if key in node]
    if kind in _SCANS:
        return _scan(node, own, layout)
    if alias := _family(node):
        return _whole_family(node, alias, layout)
    if not (kind in _SAME_ROWS or (kind in _JOINS and node["Join Type"] == "Inner")):
        return None
    parts = [rows for each in _inputs(node) if (rows := _rows(each, layout))]
    if len(parts) < len(_inputs(node)):
        return None
    tables = [table for part in parts for table in part.tables]
    conditions = [condition for part in parts for condition in part.conditions]
    is_partial = parts[0].is_partial and not kind.startswith("Gather")
    return _Rows(tables, conditions + own, is_partial, max(part.doubt for part in parts))


def _family(node: Plan) -> str:
    """The alias of the table whose partitions or heirs this node appends. They are t_1, t_2 and so on."""
    members = _inputs(node) if node["Node Type"] in ("Append", "Merge Append") else []
    scanned = {each["Relation Name"] for each in members if each["Node Type"] in _SCANS}
    stems = {"".join(re.findall(r"(.*)_\d+$", each.get("Alias", ""))) for each in members}
    return stems.pop() if len(stems) == 1 and len(scanned) == len(members) else ""


def _whole_family(node: Plan, alias: str, layout: Layout) -> _Rows | None:
    """As a scan of the table that the query named. Each member has all of the query's conditions."""
    first, *_ = members = _inputs(node)
    names = [member["Relation Name"] for member in members]
    common = set.intersection(*({name, *layout.ancestors.get(name, ())} for name in names)) or {alias}
    if alias not in common and len(common) > 1:
        return _Rows([], [], False, "partitions of several levels under an alias")
    scan = {key: value for key, value in first.items() if key != "Schema"}
    scan |= {key: first[key].replace(f"{first['Alias']}.", f"{alias}.") for key in {*_CONDITIONS} & {*first}}
    scan |= {"Relation Name": alias if alias in common else common.pop(), "Alias": alias}
    scan["Parallel Aware"] |= node["Parallel Aware"]
    return _rows(scan, layout._replace(ancestors={}))


def _scan(node: Plan, conditions: list[tuple[str, str]], layout: Layout) -> _Rows:
    name, alias, doubt = node["Relation Name"], node["Alias"], ""
    table = ".".join(quote(node[key]) for key in ("Schema", "Relation Name") if key in node)
    if alias in layout.ancestors.get(name, ()):  # The planner has ruled out the other partitions.
        table = quote(alias)
    elif name in layout.ancestors and alias != name:
        doubt = "a scan of one partition or inheriting table"
    elif any(name in ancestors for ancestors in layout.ancestors.values()):
        doubt = "a scan of a table without those that inherit from it"
    if predicate := layout.indexes.get(index := node.get("Index Name", "")):
        conditions = [*conditions, (predicate, alias)]
    elif index and index not in layout.indexes:  # Only a name such as people_age_idx speaks for it.
        shown = re.findall(r"[^\W_]+", f"{name} {node.get('Index Cond')}".lower())
        if "Index Cond" not in node or {*index.lower().split("_")} - _INDEX_WORDS - {*shown}:
            doubt = "an index that may be partial, which only its database as the source can tell"
    return _Rows([f"{table} {quote(alias)}"], conditions, node["Parallel Aware"], doubt)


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
