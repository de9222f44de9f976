import runpy
import types

import jax
import numpy as np
import pytest

import jtc.graph
from jtc.graph import Graph


@pytest.fixture(autouse=True)
def quick_compilation():
    """Each planted graph compiles its own programs, which then run for milliseconds."""
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.fixture(scope="session")
def textbook(repository):
    return types.SimpleNamespace(**runpy.run_path(str(repository / "benchmarks/graph_textbook.py")))


@pytest.fixture(scope="session")
def random_graph():
    """Weighted, with self-loops, literals, and relations of unequal size."""
    draw = np.random.default_rng(0)
    triples = [
        (
            f"e{draw.integers(24)}",
            f"r{draw.choice(3, p=[0.6, 0.3, 0.1])}",
            f"e{draw.integers(24)}",
            draw.uniform(0.5, 2),
        )
        for _ in range(200)
    ]
    literals = [(f"e{entity}", "size", draw.normal()) for entity in range(24)]
    literals += [
        (f"e{entity}", "about", " ".join(draw.choice(["red", "green", "blue", "tall"], 2)))
        for entity in range(20)
    ]
    return Graph.from_triples(triples, literals=literals)


@pytest.fixture(scope="session")
def random_matcher(random_graph):
    return jtc.graph.fit(random_graph, rank=5, solver="als", iterations=5)
