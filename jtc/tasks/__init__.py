"""Makes tensors by evaluating their cells. docs/generating.md is the manual."""

import importlib
from typing import TYPE_CHECKING, Any

from jtc.tasks.generation import generate

if TYPE_CHECKING:
    from jtc.tasks.estimators import EstimatorTask
    from jtc.tasks.networks import NetworkTask
    from jtc.tasks.sql.queries import QueryTask

__all__ = ["EstimatorTask", "NetworkTask", "QueryTask", "generate"]

# Each task loads on first use, so that none pays for another's libraries.
_HOMES = {"EstimatorTask": "estimators", "NetworkTask": "networks", "QueryTask": "sql.queries"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jtc.tasks' has no attribute {name!r}")
    return getattr(importlib.import_module(f"jtc.tasks.{_HOMES[name]}"), name)
