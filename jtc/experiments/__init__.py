"""Experiments: tensors × fractions × seeds × methods, scored on the hidden cells."""
