"""Trials, the goal that judges them, and the stores that keep them. Nothing here imports JAX."""
