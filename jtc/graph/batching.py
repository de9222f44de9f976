"""Runs a solver: for one fit, or for several as one batched program."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np

from jtc import backend
from jtc.graph.extensions.terms import Vocabulary
from jtc.graph.graph import Graph
from jtc.graph.matcher import Matcher
from jtc.graph.settings import Settings
from jtc.graph.solvers.als import ALS
from jtc.graph.solvers.gradient import Gradient
from jtc.graph.solvers.problem import Factors, Strengths
from jtc.io.progress import Bar

_BATCH_BYTES = 2**30
# Parameters, gradients, the optimiser's state and temporaries, in float32.
_BYTES_A_PARAMETER = 32


def fit_many(
    graph: Graph, members: Sequence[Settings], devices: Sequence[Any] | None = None, progress: bool = False
) -> Iterator[tuple[int, Matcher]]:
    """Yields each member's position and matcher. Those that differ only in seed and strengths are batched."""
    backend.start()
    mesh = jax.sharding.Mesh(np.array(devices or jax.local_devices()[:1]), ("links",))
    members = [member.for_graph(graph) for member in members]
    structures = [_structure(member) for member in members]
    for first, structure in enumerate(structures):
        if structure in structures[:first]:
            continue
        alike = [position for position, other in enumerate(structures) if other == structure]
        vocabulary = Vocabulary.of(graph, structure)
        matrix = vocabulary.matrix(graph, structure, range(len(graph.entities)))
        kind = ALS if structure.solver == "als" else Gradient
        solver, data = kind.prepare(graph, structure, matrix, vocabulary.fields, mesh)
        parameters = structure.rank * (sum(matrix.shape) + structure.rank * len(graph.relations))
        size = max(1, _BATCH_BYTES // (_BYTES_A_PARAMETER * parameters + 32 * (len(graph) + matrix.nnz)))
        for batch in (alike[start : start + size] for start in range(0, len(alike), size)):
            solved = _solve(solver, data, [members[position] for position in batch], progress)
            for position, (factors, losses) in zip(batch, solved, strict=True):
                yield position, Matcher(graph, members[position], vocabulary, factors, losses)


def _structure(settings: Settings) -> Settings:
    """What the members of a batch have in common."""
    blank: dict[str, Any] = dict.fromkeys(["seed", *Strengths._fields], 0)
    blank["similarity"] = float(settings.similarity > 0)
    return dataclasses.replace(settings, **blank)


def _solve(
    solver: ALS | Gradient, data: Any, batch: Sequence[Settings], progress: bool
) -> list[tuple[Factors, np.ndarray]]:
    # Randomness is drawn on the host: on a CPU, compiling JAX's generator takes longer than a small fit.
    generators = [np.random.default_rng(member.seed) for member in batch]
    strengths = _stack([Strengths.of(member) for member in batch])
    losses, iterations, average = [], batch[0].iterations, batch[0].average
    total: Any = None
    bar = Bar("Fitting", iterations, shown=progress, leave=False)
    # Full single precision, whatever the user has set: a GPU's default is too coarse for the Gram matrices.
    with bar, jax.enable_x64(False), jax.default_matmul_precision("highest"):
        starts = _stack([solver.draw_start(generator) for generator in generators])
        state = _start(solver, starts, strengths, data)
        for done in range(1, iterations + 1):
            drawn = _stack([solver.draw_step(generator, data) for generator in generators])
            state, loss = _step(solver, state, drawn, strengths, data)
            losses.append(np.asarray(loss))
            bar.update()
            if done > iterations - average:
                share = jax.tree.map(lambda leaf: np.asarray(leaf) / average, solver.factors(state, data))
                total = share if total is None else jax.tree.map(np.add, total, share)
    return list(zip(map(Factors, *total), np.transpose(losses), strict=True))


@functools.partial(jax.jit, static_argnums=0)
def _start(solver: Any, drawn: Any, strengths: Strengths, data: Any) -> Any:
    return _over_members(functools.partial(solver.start, data=data), drawn, strengths)


@functools.partial(jax.jit, static_argnums=0, donate_argnums=1)
def _step(solver: Any, states: Any, drawn: Any, strengths: Strengths, data: Any) -> Any:
    return _over_members(functools.partial(solver.step, data=data), states, drawn, strengths)


def _over_members(function: Callable[..., Any], *stacked: Any) -> Any:
    if len(jax.tree.leaves(stacked)[0]) > 1:
        return jax.vmap(function)(*stacked)
    # Under vmap, XLA lays out even a batch of one for slower gathers and scatters.
    alone = function(*jax.tree.map(lambda leaf: leaf[0], stacked))
    return jax.tree.map(lambda leaf: leaf[None], alone)


def _stack(members: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *members)
