"""Reads a table of results as a grid and its observed cells. docs/tables.md says how."""

from jtc.tables.reader import read
from jtc.tables.table import Table

__all__ = ["Table", "read"]
