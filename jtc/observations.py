"""Observed cells, and stacks of them along a dataset mode."""

from jtc.space.observations import Observations, sample_stack, stack, unstack

__all__ = ["Observations", "sample_stack", "stack", "unstack"]
