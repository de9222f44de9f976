"""Translates what sqlglot parses into the few nodes of tree.py, and refuses all else by name."""

import re
from typing import Any

from jtc.errors import needing
from jtc.sql import constants, tree
from jtc.sql.constants import constant, unsupported
from jtc.sql.tree import Comparison, Group, Name, Node, Not, Query, UnsupportedError

with needing("sql", "SQL"):
    import sqlglot
    from sqlglot import exp

_MAX_LEVELS, _TOO_DEEP = 100, "operators nested too deeply"
_SIGNS = {exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_CLAUSES = {"group": "GROUP BY", "laterals": "LATERAL", "sample": "TABLESAMPLE", "windows": "WINDOW"}
_HARMLESS = {"expressions", "from", "joins", "where", "order", "locks", "hint"}
_ROW_BY_ROW = (exp.Cast, exp.Coalesce, exp.Case, exp.If, exp.Lower, exp.Upper, exp.Round, exp.Abs, exp.Binary)
# sqlglot would take another statement as an opaque command, and log a warning.
_OTHER_STATEMENT = re.compile(
    r"(insert|update|delete|merge|create|drop|alter|truncate|copy|grant|revoke|explain|vacuum|analyze|set|show"
    r"|call|do|begin|commit|rollback|prepare|execute|deallocate|declare|fetch|lock|pragma|reset|refresh)"
    r"(\s*;?$|\s+(?!(is|in|not|between|like|and|or)\b)[\w\"(])",
    re.IGNORECASE,
)
# sqlglot takes exponential time over these types if they are nested, whatever its budget of nodes.
_STRUCT, _MAX_STRUCTS = re.compile(r"\b(struct|object|union)\s*\(", re.IGNORECASE), 4
# It would take `range < 5` for the start of a type, as in RANGE<DATE>. PostgreSQL has no such types.
_LIKE_A_TYPE = re.compile(r'(?i)("[^"]*")|\b(array|list|map|nullable|range|struct|object|union)(?=\s*<)')


def query(text: str) -> Query:
    if other := _OTHER_STATEMENT.match(text):
        raise UnsupportedError(f"{other[1].upper()} in place of SELECT")
    if len(_STRUCT.findall(text)) > _MAX_STRUCTS:
        raise UnsupportedError(_TOO_DEEP)
    text = _LIKE_A_TYPE.sub(lambda word: word[1] or f'"{word[2].lower()}"', re.sub(r"(?i)^where\b", "", text))
    try:
        # sqlglot reads nested arrays, among others, twice at each level. The budget keeps its time linear.
        parsed = sqlglot.parse(text, dialect="postgres", max_nodes=2 * len(text) + 9)
        statements: list[Any] = [statement for statement in parsed if statement]
        if len(statements) > 1:
            raise UnsupportedError("several statements")
        if not statements:
            return Query((), ())
        top = _shallow(statements[0]).unnest()
        if isinstance(top, exp.SetOperation):
            raise UnsupportedError(top.key.upper())
        return _select(top) if isinstance(top, exp.Select) else Query((), _clauses([top]))
    except sqlglot.errors.SqlglotError as error:
        if isinstance(error.__context__, RecursionError) or "AST nodes" in str(error):
            raise UnsupportedError(_TOO_DEEP) from None
        words = [found["highlight"] for found in getattr(error, "errors", []) if found["highlight"]]
        near = f" at {words[0][:40]}" if words and not words[0].strip("'").isdecimal() else ""
        raise UnsupportedError("invalid SQL", f"It cannot be parsed{near}.") from None
    except RecursionError:
        raise UnsupportedError(_TOO_DEEP) from None


def _shallow(top: Any) -> Any:
    """All later steps recurse. A chain of AND or of OR is one level, since it is flattened."""
    waiting = [(top, 0)]
    while waiting:
        node, depth = waiting.pop()
        if depth > _MAX_LEVELS:
            raise UnsupportedError(_TOO_DEEP)
        for part in node.iter_expressions():
            waiting.append((part, depth + (not isinstance(part, exp.Connector) or part.key != node.key)))
    return top


def _select(select: Any) -> Query:
    inner = select.args.get("from_")
    for key, value in select.args.items():
        if value and (clause := key.rstrip("_")) not in _HARMLESS:
            raise UnsupportedError(_CLAUSES.get(clause, clause.upper()))
    if inner is None:
        raise UnsupportedError("no FROM")
    filters = [select.args["where"].this] if select.args.get("where") else []
    counted = _counted([item.unalias() for item in select.expressions])
    if isinstance(wrapped := inner.this.unnest(), exp.Select):  # ORMs count so: SELECT COUNT(*) FROM (...).
        is_plain = not any(item.find(exp.AggFunc) for item in wrapped.expressions)
        if is_plain and not (filters or counted or select.args.get("joins")):
            return _select(wrapped)
    tables = _tables(inner.this, select.args.get("joins") or [], filters)
    return Query(tables, [*((node, ()) for node in counted), *_clauses(filters)])


def _counted(items: list[Any]) -> list[Node]:
    """What the select list adds to the conditions."""
    if len(items) == 1 and isinstance(count := _without_casts(items[0]), exp.Count):
        if isinstance(count.this, exp.Distinct):
            raise UnsupportedError("COUNT(DISTINCT)")
        if count.this is None or isinstance(count.this, exp.Literal) or count.this.is_star:
            return []
        return [Not(tree.IsNull(_name(count.this)))]
    for item in items:
        if item.find(exp.Filter):
            raise UnsupportedError("FILTER")
        for function in item.find_all(exp.Func, exp.Query):  # An aggregate returns one row, and UNNEST many.
            if not isinstance(function, _ROW_BY_ROW):
                raise UnsupportedError(f"{unsupported(function).reason} in the select list")
    return []


def _without_casts(node: Any) -> Any:
    return _without_casts(node.this) if isinstance(node, exp.Cast | exp.Paren) else node


def _tables(first: Any, joins: list[Any], filters: list[Any]) -> list[tree.Table]:
    """Adds the conditions of the joins to `filters`."""
    is_bracketed = isinstance(first, exp.Subquery) and isinstance(first.this, exp.Table | exp.Subquery)
    if is_bracketed and not first.alias:
        tables = _tables(first.this, [], filters)
    elif not isinstance(first, exp.Table) or not isinstance(first.this, exp.Identifier):
        raise unsupported(first.this if isinstance(first, exp.Table) else first)
    elif first.args.get("sample") or first.args.get("pivots") or first.alias_column_names:
        raise UnsupportedError("a table that is sampled, pivoted or given new column names")
    elif first.args.get("only"):
        raise UnsupportedError("ONLY, which leaves out the tables that inherit")
    else:
        tables = [tree.Table(first.db, first.name, first.alias_or_name)]
    for join in [*(first.args.get("joins") or []), *joins]:
        if join.side or join.method or join.kind not in ("", "INNER", "CROSS"):
            raise UnsupportedError(f"a {join.side or join.method or join.kind} JOIN")
        joined, *others = _tables(join.this, [], filters)
        tables += [joined._replace(using=tuple(name.name for name in join.args.get("using") or [])), *others]
        filters += [join.args["on"]] if join.args.get("on") else []
    return tables


def _clauses(filters: list[Any]) -> list[tuple[Node, tree.Literals]]:
    def flat(node: Node) -> list[Node]:
        if isinstance(node, Group) and node.needs_all:
            return [leaf for part in node.parts for leaf in flat(part)]
        return [node]

    return [(node, ()) for condition in filters for node in flat(_condition(condition))]


def _condition(node: Any) -> Node:
    if isinstance(node, exp.Paren):
        return _condition(node.this)
    if isinstance(node, exp.And | exp.Or):
        return Group(isinstance(node, exp.And), [_condition(part) for part in node.flatten(unnest=False)])
    if isinstance(node, exp.Not):
        return Not(_condition(node.this))
    if node.find(exp.Query):
        raise UnsupportedError("a subquery")
    if isinstance(node, exp.Is):
        if isinstance(node.expression, exp.Boolean):
            test: Node = tree.Is(_condition(node.this), node.expression.this)
        elif isinstance(node.expression, exp.Null):
            test = tree.IsNull(_operand(node.this))
        else:
            raise unsupported(node.expression)
        return Not(test) if node.args.get("negate") else test
    if isinstance(node, exp.Between):
        ends = [(node.args["low"], node.args["high"]), (node.args["high"], node.args["low"])]
        ranges = [Group(True, [_compare(node.this, ">=", a), _compare(node.this, "<=", b)]) for a, b in ends]
        return Group(False, ranges) if node.args.get("symmetric") else ranges[0]
    if isinstance(node, exp.In) and not (node.args.get("field") or node.args.get("unnest")):
        if node.this.find(exp.Column):
            return tree.Member(_name(node.this), constants.listed(node.expressions))
        if isinstance(node.this, exp.Literal | exp.Null | exp.Boolean):
            return Group(False, [_compare(node.this, "=", each) for each in node.expressions])
    if isinstance(node, exp.NullSafeEQ | exp.NullSafeNEQ):
        nulls = Group(True, [tree.IsNull(_operand(side)) for side in (node.left, node.right)])
        same = Group(False, [tree.Is(_compare(node.left, "=", node.right), True), nulls])
        return same if isinstance(node, exp.NullSafeEQ) else Not(same)
    if type(node) in _SIGNS:
        return _compare(node.left, _SIGNS[type(node)], node.right)
    return Comparison(_operand(node), "<>", lambda *_: False)  # A boolean column, or TRUE.


def _compare(left: Any, sign: str, right: Any) -> Node:
    is_all = isinstance(right, exp.All) or (isinstance(right, exp.Anonymous) and right.name.upper() == "ALL")
    if is_all or isinstance(right, exp.Any):
        if sign != ("<>" if is_all else "="):
            raise UnsupportedError(f"{sign} {'ALL' if is_all else 'ANY'}")
        elements = right.expressions[0] if isinstance(right, exp.Anonymous) else right.this
        member = tree.Member(_name(left), constants.array(elements))
        return Not(member) if is_all else member
    first, second = _operand(left), _operand(right)
    if not isinstance(second, Name):
        return Comparison(first, sign, second)
    if not isinstance(first, Name):
        return Comparison(second, _MIRRORED.get(sign, sign), first)
    if sign != "=":
        raise UnsupportedError("a comparison of two columns")
    return tree.Equal(first, second)


def _operand(node: Any) -> Name | tree.Constant:
    return _name(node) if node.find(exp.Column) else constant(node)


def _name(node: Any) -> Name:
    if isinstance(node, exp.Column) and isinstance(node.this, exp.Identifier):
        return Name(node.table, node.name if node.this.quoted else node.name.lower())
    if isinstance(node, exp.Paren):
        return _name(node.this)
    if not (constants.is_date_of(node) or (type(node) is exp.Cast and not node.to.expressions)):
        raise unsupported(node)
    cast = constants.target_of(node.to) if isinstance(node, exp.Cast) else "date"
    inner = _name(node.this)
    return inner._replace(casts=(*inner.casts, cast))
