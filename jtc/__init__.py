"""Tensor completion for data science pipelines, in JAX."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jtc.completion import Completion, complete, load
    from jtc.ensemble import Ensemble
    from jtc.errors import InputError
    from jtc.grid import Grid
    from jtc.observations import Observations
    from jtc.search import Search, optimize

__all__ = [
    "Completion",
    "Ensemble",
    "Grid",
    "InputError",
    "Observations",
    "Search",
    "complete",
    "load",
    "optimize",
]

# Names resolve on first use, so that `import jtc` and `jtc --help` do not pay for JAX.
_HOMES = {
    "Completion": "completion",
    "complete": "completion",
    "load": "completion",
    "Ensemble": "ensemble",
    "Grid": "grid",
    "InputError": "errors",
    "Observations": "observations",
    "Search": "search",
    "optimize": "search",
}
_SUBMODULES = (
    *("cardinality", "datasets", "engine", "ensemble", "graph", "models"),
    *("optuna", "sklearn", "tables", "tasks", "testing"),
)


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f"jtc.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"jtc.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'jtc' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_SUBMODULES])
