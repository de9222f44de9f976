"""Sweeps of methods and seeds over tensors or a graph, and the one runner of both."""
