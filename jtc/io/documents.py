"""Reads a small JSON or YAML file into lists, mappings and scalars."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from jtc.errors import InputError
from jtc.io.delimited import read_text
from jtc.io.files import PathLike

_MAX_YAML_BYTES = 2**17  # PyYAML takes about a second for that much.
_MAX_EXPANDED, _MAX_DEPTH = 2**20, 32
_TAG = "tag:yaml.org,2002:"
# YAML 1.2's scalars. PyYAML's own make text of 1e-5, False of OFF, 8 of 010 and 750 of 12:30.
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9]\d*(_\d{3})*)",
    "float": r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+|\.(inf|Inf|INF))|\.(nan|NaN|NAN)",
    "merge": r"<<",
}


class Spelt(float):
    """A number that prints as it was written, so that a table can show 1e-3 or 0.10 as the user does."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers = {  # noqa: RUF012
        None: [(_TAG + kind, re.compile(rf"(?:{text})\Z", re.ASCII)) for kind, text in _SCALARS.items()]
    }

    def construct_float(self, node: yaml.ScalarNode) -> float:
        return Spelt(node.value) if node.value[-1].isdigit() else self.construct_yaml_float(node)


_Loader.add_constructor(_TAG + "float", _Loader.construct_float)


class _OldLoader(_Loader):
    yaml_implicit_resolvers = {  # noqa: RUF012
        None: [
            (_TAG + "bool", re.compile(r"(?:yes|Yes|YES|no|No|NO|on|On|ON|off|Off|OFF)\Z")),
            *_Loader.yaml_implicit_resolvers[None],
        ]
    }


def read(path: PathLike, yes_is_true: bool = False) -> Any:
    """With `yes_is_true`, booleans are those of YAML 1.1."""
    text = read_text(path)
    try:
        return _parse(text, Path(path).suffix.lower() == ".json", _OldLoader if yes_is_true else _Loader)
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not JSON: {error}.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is neither JSON nor YAML: {_cause(error)}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply.") from None
    except (ValueError, LookupError) as error:
        raise InputError(f"Cannot read {path}: {error}") from None


def _parse(text: str, is_json: bool, kind: type[_Loader]) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_mapping, parse_float=Spelt)
    except json.JSONDecodeError:
        if is_json:
            raise
    if len(text) > _MAX_YAML_BYTES:
        raise InputError(f"YAML may have at most {_MAX_YAML_BYTES // 2**10} KiB. Write it as JSON.")
    loader = kind(text)
    if (root := loader.get_single_node()) is None:
        return None
    _expanded_size(root, {}, 0)
    return loader.construct_document(root)


def _mapping(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    mapping: dict[Any, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise InputError(f"the key {key!r} is there twice.")
        mapping[key] = value
    return mapping


def _expanded_size(node: yaml.Node, sizes: dict[yaml.Node, int], depth: int) -> int:
    """Checks a node before anything is built from it: a few aliases can stand for billions of values."""
    if depth > _MAX_DEPTH:
        raise RecursionError
    if node not in sizes:
        if node.tag.removeprefix(_TAG) not in (*_SCALARS, "str", "seq", "map"):
            raise InputError(
                f"line {node.start_mark.line + 1} has the tag {node.tag}, which is not plain data."
            )
        children = node.value if isinstance(node, yaml.SequenceNode) else []
        if isinstance(node, yaml.MappingNode):
            _mapping((key.value, None) for key, _ in node.value if isinstance(key, yaml.ScalarNode))
            children = [part for pair in node.value for part in pair]
        letters = len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        sizes[node] = 1 + letters + sum(_expanded_size(child, sizes, depth + 1) for child in children)
        if sizes[node] > _MAX_EXPANDED:
            raise InputError("its aliases expand to more than a space file may hold.")
    return sizes[node]


def _cause(error: Exception) -> str:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return f"{error.problem}, in line {error.problem_mark.line + 1}."
    return f"{str(error).splitlines()[0]}."
