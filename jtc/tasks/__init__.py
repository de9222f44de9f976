"""Makes tensors by evaluating their cells. docs/generating.md is the manual."""

from typing import TYPE_CHECKING

from jtc import lazy

if TYPE_CHECKING:
    from jtc.tasks.estimators import EstimatorTask
    from jtc.tasks.generation import generate
    from jtc.tasks.networks import NetworkTask
    from jtc.tasks.queries import QueryTask

__all__ = ["EstimatorTask", "NetworkTask", "QueryTask", "generate"]

__getattr__ = lazy.attributes(
    __name__,
    {
        "EstimatorTask": "estimators",
        "NetworkTask": "networks",
        "QueryTask": "queries",
        "generate": "generation",
    },
)
