"""What a cell is: axes, ranges, grids and their regions. Host only."""

from jtc.grid.grid import Grid

__all__ = ["Grid"]
