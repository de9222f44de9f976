"""Forks that were copied from `jtc/models/` import `Grid` from here."""

from jtc.space.grid import Grid

__all__ = ["Grid"]
