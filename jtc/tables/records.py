"""Results kept as JSON, and cells that hold a dict. Nothing is evaluated."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from jtc.errors import InputError
from jtc.io import delimited
from jtc.io.delimited import TextTable

SUFFIXES = (".json", ".jsonl", ".ndjson")
_LONGEST_DICT = 100_000
_PAIR = r"([A-Za-z_][\w.]*) ?= ?([^\s,;=]+)"
_PAIRS = re.compile(rf"{_PAIR}(?:[,; ] ?{_PAIR})+")


def read(path: Path) -> list[dict[str, Any]]:
    """From a list of records, a record on each line, or a form that pandas writes."""
    text, documents, end = delimited.read_text(path), [], 0
    decoder, content = json.JSONDecoder(), re.compile(r"\S")
    try:
        while start := content.search(text, end):
            document, end = decoder.raw_decode(text, start.start())
            documents.append(document)
    except (ValueError, RecursionError) as error:
        raise InputError(f"Cannot read {path} as JSON: {error}") from error
    found = _records(documents[0]) if len(documents) == 1 else documents
    if not found or not all(isinstance(record, dict) for record in found):
        raise InputError(f'{path} needs a record for each run, as in [{{"depth": 2, "accuracy": 0.9}}].')
    return found


def as_table(records: Iterable[Mapping[str, Any]]) -> TextTable:
    records = list(records)
    columns = list(dict.fromkeys(name for record in records for name in record))
    if len(columns) * len(records) > delimited.MAX_BYTES // 4:
        raise InputError(f"The records make more than {delimited.MAX_BYTES // 4:,} cells.")
    rows = [[text(record[name]) if name in record else "" for name in columns] for record in records]
    return TextTable(columns, rows, list(range(1, len(rows) + 1)))


def text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else str(value).strip()


def value(cell: str) -> Any:
    """The inverse of `text`."""
    words = {"": None, "None": None, "True": True, "False": False}
    try:
        return words[cell] if cell in words else json.loads(cell)
    except (ValueError, RecursionError):
        return cell


def entries(cell: str) -> dict[str, str] | None:
    """Of a dict in JSON or Python, or of `a=1, b=2`. None if the cell is neither."""
    if len(cell) > _LONGEST_DICT:
        return None
    if _PAIRS.fullmatch(cell):
        return dict(re.findall(_PAIR, cell))
    if not cell.startswith(("{", "OrderedDict(")):
        return None
    if isinstance(found := value(cell), dict):
        return {name: text(entry) for name, entry in found.items()}
    try:
        with warnings.catch_warnings(action="ignore"):
            return _entries(ast.parse(cell, mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _entries(node: ast.expr) -> dict[str, str] | None:
    match node:
        case ast.Call(args=[inner]):
            return _entries(inner)
        case ast.Dict(keys=keys, values=values) if all(keys):
            return {_source(key): _source(entry) for key, entry in zip(keys, values, strict=True) if key}
        case ast.List(elts=pairs) if all(isinstance(pair, ast.Tuple) for pair in pairs):
            return dict([*map(_source, pair.elts)] for pair in pairs if isinstance(pair, ast.Tuple))
    return None


def _source(node: ast.expr) -> str:
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Name(id="np")), args=[inner]):
            return _source(inner)
        case ast.Constant(value=str(string)):
            return string
    return ast.unparse(node)


def _records(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else []
    parts = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        rows = (row if isinstance(row, list) else [] for row in document["data"])
        return [dict(zip(map(str, document["columns"]), row, strict=False)) for row in rows]
    if len(parts) > 1 and all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    lists = [part for part in parts if isinstance(part, list) and part and isinstance(part[0], dict)]
    if lists:
        return max(lists, key=len)
    if not all(isinstance(part, dict) for part in parts):
        return [document]
    if all(key.isdecimal() for part in parts for key in part):  # Each column maps row numbers to cells.
        keys = dict.fromkeys(key for part in parts for key in part)
        return [{name: part[key] for name, part in document.items() if key in part} for key in keys]
    return parts
