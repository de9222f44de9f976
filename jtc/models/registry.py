"""Finds a model from its name, `package.module:Class` or `path/file.py:Class`."""

import dataclasses
import functools
import importlib
import importlib.util
import inspect
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from jtc.errors import InputError, check_choice, unknown
from jtc.models.base import Model
from jtc.models.costco import CoSTCo
from jtc.models.cpd import CPD
from jtc.models.cpds import CPDS
from jtc.models.median import Median
from jtc.models.naive import Naive
from jtc.models.neat import NeAT
from jtc.models.tensor_train import TensorTrain
from jtc.models.tucker import TuckER

BUILT_IN: dict[str, type[Model]] = {
    "cpd": CPD,
    "cpds": CPDS,
    "tucker": TuckER,
    "tensor_train": TensorTrain,
    "neat": NeAT,
    "costco": CoSTCo,
    "naive": Naive,
    "median": Median,
}


def create(name: str, **fields: Any) -> Model:
    """Makes a model from its name.

    Args:
      name: a built-in one, such as "cpds" or "tensor_train"; `package.module:Class`; or `file.py:Class`.
      **fields: values in place of the model's defaults.

    Returns:
      The model.

    Examples:
      >>> create("cpds", rank=5)
      CPDS(rank=5)
    """
    model_class = find_class(name)
    known = [field.name for field in dataclasses.fields(model_class)]  # type: ignore[arg-type]
    for field in fields:
        check_choice(f"field of {name}:", field, known)
    return model_class(**fields)


def name_of(model: Model) -> str:
    """A built-in model's name, or a fork's class name."""
    return next((name for name, known in BUILT_IN.items() if type(model) is known), type(model).__name__)


def find_class(name: str) -> type[Model]:
    if not isinstance(name, str) or ":" not in name:
        check_choice("model", name, BUILT_IN)
        return BUILT_IN[name]
    source, _, class_name = name.rpartition(":")
    members = inspect.getmembers(load_module(name, "model"), inspect.isclass)
    classes = {attribute: found for attribute, found in members if issubclass(found, Model)}
    check_choice(f"model class in {source}:", class_name, classes)
    return classes[class_name]


def find(name: str, kind: str) -> Any:
    """What `package.module:attribute` or `path/file.py:attribute` names."""
    if not isinstance(name, str) or ":" not in name:
        raise InputError(f"Name the {kind} as package.module:name or file.py:name, not as {name!r}.")
    (source, _, attribute), module = name.rpartition(":"), load_module(name, kind)
    if not hasattr(module, attribute):
        raise unknown(f"{kind} in {source}:", attribute, [each for each in dir(module) if each[0] != "_"])
    return getattr(module, attribute)


def load_module(name: str, kind: str) -> ModuleType:
    """The module of `package.module:attribute` or `path/file.py:attribute`."""
    source = name.rpartition(":")[0]
    try:
        is_file = source.endswith(".py")
        return _run_file(Path(source).resolve()) if is_file else importlib.import_module(source)
    except Exception as error:  # The user's file may raise anything.
        raise InputError(f"Cannot load the {kind} {name!r}: {type(error).__name__}: {error}") from error


@functools.cache
def _run_file(path: Path) -> ModuleType:
    """Once a file, since a second copy of a class would compile every program again."""
    spec = importlib.util.spec_from_file_location(f"jtc_fork_{len(sys.modules)}_{path.stem}", path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
