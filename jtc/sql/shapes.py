"""Makes parsing quick. sqlglot takes a millisecond for a query, so it sees each shape only once.

A shape is a piece of a query with its literals taken out. The pieces are what the outermost ANDs join.
"""

import functools
import itertools
import re
from decimal import Decimal
from typing import Any

from jtc.sql import syntax
from jtc.sql.tree import Query, Scientific, UnsupportedError

MAX_CHARACTERS, MAX_DEPTH, MAX_TABLES = 100_000, 32, 64
_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")
_STRING, _NUMBER = "\x01", "\x02"  # What a literal leaves in a shape.
_TOKEN = re.compile(
    r"""(?=[-/'"`$().;\w[\]{}])(?:
      (?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))
    | (?P<escaped>[eE]'(?:[^'\\]|\\.|'')*+')
    | [nN]?'(?P<string>(?:[^']|'')*+)'
    | \$\$(?P<dollars>.*?)\$\$
    | (?P<number>(?:\d+\.?\d*|\.\d+)(?P<exponent>[eE][-+]?\d{1,3})?)(?P<suffix>\w*)
    | (?P<word>[\w$]+|[();[\]{}])
    | (?P<backticks>`[^`]*`)
    | "[^"]*" | (?P<unclosed>['"`]))""",
    re.VERBOSE | re.DOTALL,
)
# Outside brackets, any of these means that the ANDs may not be the outermost operators.
_NO_SPLIT = frozenset(
    "or xor case group having window qualify order limit offset fetch for union intersect except".split()  # noqa: SIM905
)
_WORDS = _NO_SPLIT | {*_OPENING, *_CLOSING, ";", "and", "between", "select", "where", "with"}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}


def parse(text: str) -> Query:
    """A whole SELECT, or a condition with or without WHERE."""
    if len(text) > MAX_CHARACTERS:
        raise UnsupportedError(f"more than {MAX_CHARACTERS:,} characters")
    if _STRING in text or _NUMBER in text:
        raise UnsupportedError("a control character")
    pieces = _pieces(text)
    parsed = [_parsed(shape) for shape, _ in pieces]
    clauses = [
        (node, literals)
        for query, (_, literals) in zip(parsed, pieces, strict=True)
        for node, _ in query.clauses
    ]
    if any(query.tables or not query.clauses for query in parsed[1:]) or not (clauses or len(pieces) == 1):
        raise UnsupportedError("invalid SQL", "AND needs a condition on each side.")
    if len(parsed[0].tables) > MAX_TABLES:
        raise UnsupportedError(f"more than {MAX_TABLES} tables")
    return Query(parsed[0].tables, clauses, " ".join(shape for shape, _ in pieces))


def _pieces(text: str) -> list[tuple[str, list[Any]]]:
    """Each piece's shape and literals."""
    parts: list[str] = []
    literals: list[Any] = []
    splits: list[tuple[int, int]] = []  # The places of an AND among the parts and among the literals.
    depth = end = betweens = 0
    last = len(text.rstrip())
    in_condition = can_split = True
    for token in _TOKEN.finditer(text):
        kind = token.lastgroup
        if kind is None or (kind == "word" and (word := token[0].lower()) not in _WORDS):
            continue
        parts.append(text[end : token.start()])
        end = token.end()
        if kind == "word":
            depth += (word in _OPENING) - (word in _CLOSING)
            if depth > MAX_DEPTH:
                raise UnsupportedError(f"more than {MAX_DEPTH} nested brackets")
            if depth or word in _CLOSING:
                pass
            elif word == "and" and betweens:
                betweens -= 1
            elif word == "and" and in_condition:
                splits.append((len(parts), len(literals)))
            elif word == "between":
                betweens += 1
            elif word in ("select", "with", "where"):
                is_type = word == "with" and bool(literals or splits)  # As in TIMESTAMP WITH TIME ZONE.
                in_condition = word == "where" or (is_type and in_condition)
            elif word in _NO_SPLIT or (word == ";" and end < last):
                can_split = False
            parts.append(token[0])
        elif kind == "comment":
            parts.append(" ")
        elif kind == "backticks":
            parts.append('"' + token[0][1:-1].replace('"', '""') + '"')
        else:
            literals.append(_literal(token))
            parts.append(_STRING if isinstance(literals[-1], str) else _NUMBER)
    parts.append(text[end:])
    marks = [(-1, 0), *(splits if can_split else ()), (len(parts), len(literals))]
    return [
        ("".join(parts[first + 1 : final]).strip(), literals[start:stop])
        for (first, start), (final, stop) in itertools.pairwise(marks)
    ]


def _literal(token: re.Match[str]) -> Any:
    if token["string"] is not None:
        return token["string"].replace("''", "'")
    if number := token["number"]:
        if token["suffix"]:
            raise UnsupportedError("invalid SQL", f"Cannot read the number {token[0][:40]}.")
        if number.isdecimal() and len(number) < 39:
            return int(number)
        return Scientific(number) if token["exponent"] or len(number) > 39 else Decimal(number)
    if token["dollars"] is not None:
        return token["dollars"]
    if token["unclosed"]:
        raise UnsupportedError("invalid SQL", "A quotation mark is never closed.")
    if re.search(r"\\[\dxuU]", token[0].replace("\\\\", "")):
        raise UnsupportedError("a character's code in a string")
    return re.sub(r"(?s)\\(.)|''", lambda pair: _ESCAPES.get(pair[1], pair[1] or "'"), token[0][2:-1])


def _parsed(shape: str) -> Query:
    result = _short(shape) if len(shape) < 2000 else _long(shape)
    if isinstance(result, UnsupportedError):
        raise result.with_traceback(None)
    return result


def _translated(shape: str) -> Query | UnsupportedError:
    """Each literal is parsed as its own number in the list of literals."""
    numbers = itertools.count()
    forms = {_STRING: " '{}' ", _NUMBER: " {} "}
    try:
        return syntax.query(re.sub("[\x01\x02]", lambda mark: forms[mark[0]].format(next(numbers)), shape))
    except UnsupportedError as error:
        return error


_short, _long = functools.lru_cache(4096)(_translated), functools.lru_cache(16)(_translated)
