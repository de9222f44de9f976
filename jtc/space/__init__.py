"""What a cell is: axes, grids, regions of a grid, and observed cells. Host only."""
