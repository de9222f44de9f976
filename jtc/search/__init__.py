"""Finds the best cell of a grid in few evaluations. docs/search.md describes the method."""

from typing import TYPE_CHECKING

from jtc import lazy

if TYPE_CHECKING:
    from jtc.search.ask_tell import Search
    from jtc.search.loop import optimize

__all__ = ["Search", "optimize"]

# Workers that only evaluate cells import this package, and need no JAX.
__getattr__ = lazy.attributes(__name__, {"Search": "ask_tell", "optimize": "loop"})
