"""Describes jtc's public surface. Run as a script, it prints the list that test_surface.py holds jtc to:

PYTHONPATH=CHECKOUT_OF_THE_RELEASE python tests/release/surface.py > tests/fixtures/surface.json
"""

import ast
import contextlib
import inspect
import io
import json
import pkgutil
import re
from pathlib import Path

import jtc
from jtc.cli import main

MODULES = (
    *("cardinality", "completion", "datasets", "engine", "ensemble", "graph", "models", "optuna"),
    *("report.plots", "search", "sklearn", "tables", "tasks", "testing"),
)
SHOWN_IN_THE_DOCS = (
    *("jtc.config.experiment", "jtc.observations.sample_stack", "jtc.models.base.static"),
    *("jtc.models.base.component_mask", "jtc.models.draws.below"),
)
COMMANDS = (
    *("complete", "suggest", "run", "generate", "cardinality fit", "cardinality estimate"),
    *("match fit", "match top", "match evaluate", "match validate"),
)


def arguments(function):
    """In order, as [name, kind] or [name, kind, default]. None if users do not call it."""
    if not callable(function) or getattr(function, "__module__", None) in ("builtins", "typing"):
        return None
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return None
    if any(parameter.name.startswith("_") and not _is_variadic(parameter) for parameter in parameters):
        return None
    return [
        [parameter.name, parameter.kind.name.lower(), *_default(parameter.default)]
        for parameter in parameters
        if parameter.name != "self"
    ]


def _is_variadic(parameter):
    return parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)


def _default(value):
    if value is inspect.Parameter.empty:
        return []
    is_plain = isinstance(value, type(None) | int | float | str | tuple | list | dict)
    return [repr(value) if is_plain else f"a {type(value).__name__}"]


def members(owner):
    """What jtc's classes give `owner`: methods, properties, fields, and attributes set on `self`."""
    names = set()
    for ancestor in owner.__mro__ if inspect.isclass(owner) else ():
        if ancestor.__module__.startswith("jtc"):
            names |= {*vars(ancestor), *inspect.get_annotations(ancestor)}
            names |= {
                node.attr
                for node in ast.walk(ast.parse(inspect.getsource(ancestor)))
                if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
                if ast.unparse(node.value) == "self"
            }
    protocols = ("__call__", "__contains__", "__enter__", "__exit__", "__getitem__", "__iter__", "__len__")
    return sorted(name for name in names if not name.startswith("_") or name in protocols)


def flags(command):
    """The flags in a command's help, with one spelling for `--a-b` and `--a_b`."""
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.suppress(SystemExit):
        main([*command.split(), "--help"])
    found = re.findall(r"(?<![\w-])--(?:\[no\])?([a-z][\w-]*)", printed.getvalue())
    return sorted({flag.replace("_", "-") for flag in found})


def config_fields(config, prefix=""):
    fields = {}
    for name, value in config.items():
        nested = isinstance(value, dict) and value
        fields |= config_fields(value, f"{prefix}{name}.") if nested else {prefix + name: repr(value)}
    return fields


def _used_by_model_files():
    """A fork starts as a copy of one of these files, so it needs all that they do."""
    for path in Path(jtc.__file__).parent.glob("models/*.py"):
        source = path.read_text(encoding="utf-8")
        for module, names in re.findall(r"(?m)^from (jtc\S*) import (.*)", source):
            yield from (f"{module}.{name}" for name in names.split(", "))
        yield from (f"jtc.models.{name}" for name in re.findall(r"\b(?:base|draws)\.\w+", source))


def _describe():
    names = {*SHOWN_IN_THE_DOCS, *_used_by_model_files()}
    for module in ("jtc", *(f"jtc.{name}" for name in MODULES)):
        names |= {f"{module}.{name}" for name in pkgutil.resolve_name(module).__all__}
    described, seen = {}, []
    for name in sorted(names, key=lambda name: (name.count("."), name)):
        found = pkgutil.resolve_name(name)
        described[name] = arguments(found)
        if inspect.isclass(found) and found not in seen:
            seen.append(found)
            described |= {
                f"{name}:{member}": arguments(getattr(found, member, None)) for member in members(found)
            }
    by_command = {command: flags(command) for command in COMMANDS}
    # The two actions share one help text.
    by_command["cardinality estimate"] = ["level", "queries"]
    by_command["cardinality fit"] = sorted({*by_command["cardinality fit"]} - {"level", "queries"})
    return {
        "names": dict(sorted(described.items())),
        "flags": {
            command: [flag for flag in found if flag != "help"] for command, found in by_command.items()
        },
        "config": config_fields(pkgutil.resolve_name("jtc.config.experiment")().to_dict()),
    }


if __name__ == "__main__":
    sections = [
        f'"{title}": {{\n'
        + ",\n".join(f"{json.dumps(key)}: {json.dumps(entries[key])}" for key in entries)
        + "\n}"
        for title, entries in _describe().items()
    ]
    print("{" + ",\n".join(sections) + "}")
