"""Tensor completion for data science pipelines, in JAX."""

from typing import TYPE_CHECKING

from jtc import lazy

if TYPE_CHECKING:
    from jtc.completion import Completion, complete, load
    from jtc.ensemble import Ensemble
    from jtc.errors import InputError
    from jtc.grid import Grid
    from jtc.grid.ranges import Float, Int
    from jtc.observations import Observations
    from jtc.search import Search, optimize

__version__ = "0.2.0"
__all__ = [
    "Completion",
    "Ensemble",
    "Float",
    "Grid",
    "InputError",
    "Int",
    "Observations",
    "Search",
    "complete",
    "load",
    "optimize",
]

__getattr__ = lazy.attributes(
    __name__,
    {
        **dict.fromkeys(("Completion", "complete", "load"), "completion"),
        **dict.fromkeys(("Search", "optimize"), "search"),
        **dict.fromkeys(("Float", "Int"), "grid.ranges"),
        "Ensemble": "ensemble",
        "Grid": "grid",
        "InputError": "errors",
        "Observations": "observations",
    },
)
_DOCUMENTED_MODULES = (
    *("cardinality", "config", "datasets", "engine", "ensemble", "graph", "models", "observations"),
    *("optuna", "pure", "report", "sklearn", "tables", "tasks", "testing"),
)


def __dir__() -> list[str]:
    return sorted([*__all__, *_DOCUMENTED_MODULES])
