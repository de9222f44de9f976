"""Counts the rows, or the distinct values, that each query of a grid selects."""
