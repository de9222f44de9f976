"""Tells functions apart in a journal, and notices an edit. Their names, which it records, do not."""

import ast
import dataclasses
import dis
import functools
import hashlib
import linecache
import logging
import sys
import sysconfig
import types
from collections.abc import Iterator, Mapping
from typing import Any

import joblib
import numpy as np

_CONSTANTS = (type(None), bool, int, float, complex, str, bytes, range, np.generic)
_CONTENTS = (list, dict, set, np.ndarray)


def marks(holder: Any) -> list[dict[str, Any]]:
    """JSON for each of the user's functions in `holder`, which may be levels, an estimator or a scorer."""
    return [_mark(function) for function in _editable(holder, {})]


def are_same(current: list[dict[str, Any]], recorded: Any) -> bool:
    """Bytecode decides on the Python that wrote the journal, and source code on any other.

    A captured list may be a log of calls, so its contents count only to tell that two functions changed
    places. Where it cannot tell, it warns.
    """
    if not isinstance(recorded, list) or not all(isinstance(then, dict) for then in recorded):
        return False
    # A named function has no mark in an earlier release's journal, or once it is installed.
    shared = {now["name"] for now in current} & {str(then.get("name")) for then in recorded}
    current, recorded = (
        [mark for mark in side if "<" in (name := str(mark.get("name", "<"))) or name in shared]
        for side in (current, recorded)
    )
    before, after = ([str(mark.get("contents")) for mark in side] for side in (recorded, current))
    if len(before) != len(after) or (before != after and sorted(before) == sorted(after)):
        return False
    doubts = set()
    for now, then in zip(current, recorded, strict=True):
        code = "bytecode" if now["python"] == then.get("python") else "source"
        is_comparable = None not in (now[code], then.get(code, ""))
        if now["constants"] != then.get("constants") or (is_comparable and now[code] != then.get(code)):
            return False
        if not is_comparable:
            doubts.add(f"{now['name']} has no source code to compare with that of another Python")
        if now["contents"] != then.get("contents"):
            doubts.add(f"{now['name']} captures a list, an array or an object that has changed")
    for doubt in sorted(doubts):
        logging.getLogger("jtc").warning("%s. The journal's results are taken to be its own.", doubt)
    return True


def _editable(holder: Any, seen: dict[int, Any]) -> Iterator[types.FunctionType]:
    if isinstance(holder, types.FunctionType):
        file = holder.__code__.co_filename
        is_installed = "-packages" in file or file.startswith((sysconfig.get_path("stdlib"), "<frozen"))
        yield from [holder] if "<" in holder.__qualname__ or not is_installed else []
    if id(holder) not in seen and not isinstance(holder, (*_CONSTANTS, type, types.ModuleType)):
        seen[id(holder)] = holder  # Held, or else a later object might get its id.
        for part in _parts(holder):
            yield from _editable(part, seen)


def _parts(holder: Any) -> list[Any]:
    if isinstance(holder, types.FunctionType):
        captured = _captured(holder) if "<" in holder.__qualname__ else []
        return [value for value in captured if not isinstance(value, _CONTENTS)]
    if isinstance(holder, Mapping):
        return [holder[key] for key in sorted(holder, key=str)]
    if isinstance(holder, list | tuple) or (isinstance(holder, np.ndarray) and holder.dtype.hasobject):
        return list(holder.flat if isinstance(holder, np.ndarray) else holder)
    if isinstance(holder, functools.partial):
        return [holder.func, holder.args, holder.keywords]
    if isinstance(holder, types.MethodType):
        return [holder.__func__]
    if hasattr(holder, "get_params"):
        return [holder.get_params(deep=False)]
    if callable(holder) or dataclasses.is_dataclass(holder):  # Such as a scorer, or a jitted function.
        return [value for _, value in sorted(getattr(holder, "__dict__", {}).items()) if callable(value)]
    return []


def _mark(function: types.FunctionType) -> dict[str, Any]:
    captured = _captured(function)
    return {
        "name": function.__qualname__,
        "python": f"{sys.implementation.name} {'.'.join(map(str, sys.version_info[:3]))}",
        "bytecode": _digest(_instructions(function.__code__)),
        "source": _source_digest(function.__code__),
        "constants": _digest([*map(_constant, captured)]),
        "contents": _digest([_contents(value) for value in captured if _constant(value) is None]),
    }


def _captured(function: types.FunctionType) -> list[Any]:
    """Defaults, and the variables of enclosing functions, but for those that it assigns, such as a count."""
    code, assigned = function.__code__, _assigned(function.__code__)
    values = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        if name not in assigned:
            values.append(None if cell == types.CellType() else cell.cell_contents)
    return values


def _assigned(code: types.CodeType) -> set[str]:
    names = {step.argval for step in dis.get_instructions(code) if step.opname == "STORE_DEREF"}
    return names.union(*(_assigned(inner) for inner in code.co_consts if isinstance(inner, types.CodeType)))


def _constant(value: Any) -> Any:
    """Plain data for a value that cannot change, and None for any other."""
    if isinstance(value, _CONSTANTS):
        return ascii(value.item() if isinstance(value, np.generic) else value)
    if isinstance(value, tuple):
        return [*map(_constant, value)]
    if isinstance(value, frozenset):
        return sorted(ascii(_constant(member)) for member in value)
    if isinstance(value, functools.partial):
        return _constant((value.func, value.args, tuple(sorted(value.keywords.items()))))
    is_named = callable(value) or isinstance(value, types.ModuleType)
    return getattr(value, "__name__", None) if is_named else None


def _contents(value: Any) -> str:
    try:
        return joblib.hash(value) if isinstance(value, _CONTENTS) or hasattr(value, "get_params") else ""
    except Exception:  # Pickling runs any code, and may raise anything.
        return ""


def _instructions(code: types.CodeType) -> list[Any]:
    constants = [_instructions(c) if isinstance(c, types.CodeType) else _constant(c) for c in code.co_consts]
    return [code.co_code.hex(), code.co_names, code.co_argcount, constants]


def _source_digest(code: types.CodeType) -> str | None:
    """Of the syntax tree, so that neither layout nor a neighbour on the same line matters."""
    try:
        tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    except (SyntaxError, ValueError):
        return None
    # Where its instructions start. Those that Python adds have column 0, as has `lambda: 1` in Python 3.12.
    starts = [(line, column) for line, _, column, _ in code.co_positions() if column]
    around = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Lambda | ast.FunctionDef) and starts
        if all((node.lineno, node.col_offset) < at < (node.end_lineno, node.end_col_offset) for at in starts)
    ]
    words = ("id", "attr", "arg", "value")
    outline = [
        [type(node).__name__, *(_constant(getattr(node, word)) for word in words if hasattr(node, word))]
        for node in (ast.walk(around[-1]) if around else ())  # The innermost.
        if getattr(node, "value", None) != ""  # Some versions put empty texts into f-strings.
    ]
    return _digest(outline) if outline else None


def _digest(data: Any) -> str:
    return hashlib.sha256(ascii(data).encode()).hexdigest()[:16]
