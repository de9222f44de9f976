"""Finds the best cell of a grid in few evaluations. docs/search.md describes the method."""

from jtc.search.ask_tell import Search
from jtc.search.loop import optimize

__all__ = ["Search", "optimize"]
