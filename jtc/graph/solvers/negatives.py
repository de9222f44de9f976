"""Negatives for gradient training: entities that types and rules allow, and terms of the right field."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jtc.errors import InputError
from jtc.graph.extensions.constraints import Constraints
from jtc.graph.graph import OBJECT, SUBJECT, Graph
from jtc.graph.settings import Settings
from jtc.graph.solvers.problem import Blocks

MAX_RULE_CALLS = 25_000_000
MAX_RULE_BYTES = 2**29


class Pools(NamedTuple):
    """The distinct sets of entities that the ends of relations allow."""

    of_end: Any  # Relations × 2: the pool of the subjects, and that of the objects.
    allowed: Any  # Pools × entities.
    members: Any  # Every pool's entities, one pool after another. None, as is `starts`, if all are negatives.
    starts: Any  # Where each pool begins in `members`, and where the last ends.
    rule_of: Any  # Each relation's place in `verdicts`, or -1.
    verdicts: Any  # Rules × subjects × objects, eight objects to a byte. None without rules.


class Drawn(NamedTuple):
    index: Any  # Blocks × negatives: the entries of a block share them.
    valid: Any  # Blocks × width × negatives.
    log_share: Any  # The logarithm of how many of its pool each negative stands for.


def pools(graph: Graph, settings: Settings) -> Pools:
    constraints = Constraints(graph, settings)
    distinct: dict[bytes, int] = {}
    of_end = np.empty((len(graph.relations), 2), np.int32)
    for relation, side in np.ndindex(of_end.shape):
        mask = constraints.allowed(relation, (SUBJECT, OBJECT)[side])
        of_end[relation, side] = distinct.setdefault(mask.tobytes(), len(distinct))
    allowed = np.array([np.frombuffer(mask, bool) for mask in distinct])
    starts = np.cumsum([0, *allowed.sum(axis=1)], dtype=np.int32)
    ruled = [graph.relations.index(name) for name in settings.rules]
    rule_of = np.full(len(graph.relations), -1, np.int32)
    rule_of[ruled] = np.arange(len(ruled))
    verdicts = _verdicts(graph, settings, ruled) if ruled else None
    if settings.negatives == "all":
        # A pool for every end, so that fits with and without types have one shape, and compile once.
        own = np.arange(of_end.size, dtype=np.int32).reshape(of_end.shape)
        return Pools(own, allowed[of_end.ravel()], None, None, rule_of, verdicts)
    return Pools(of_end, allowed, allowed.nonzero()[1].astype(np.int32), starts, rule_of, verdicts)


def entities(draws: jax.Array | None, pools: Pools, links: Blocks, end: int) -> Drawn:
    """A replacement for this end of the links from each random integer, or with None every entity."""
    pool = pools.of_end[links.slice, int(end == OBJECT)]
    if draws is None:
        drawn = Drawn(jnp.arange(pools.allowed.shape[1])[None], pools.allowed[pool], 0.0)
    else:
        drawn = _from_ranges(draws, pools.starts[pool], pools.starts[pool + 1])
        drawn = drawn._replace(index=pools.members[drawn.index])
    subject, object_, rival = links.row[..., None], links.column[..., None], drawn.index[:, None]
    valid = drawn.valid[:, None] & (rival != (object_ if end == OBJECT else subject))
    if pools.verdicts is not None:
        subject, object_ = (subject, rival) if end == OBJECT else (rival, object_)
        rule = pools.rule_of[links.slice][:, None, None]
        valid &= (rule < 0) | ((pools.verdicts[rule, subject, object_ // 8] >> (object_ % 8)) & 1 == 1)
    return drawn._replace(valid=valid)


def terms(draws: jax.Array, field_starts: jax.Array, held: Blocks) -> Drawn:
    """Other terms of the same field: for a number, the other bins of that attribute's range."""
    drawn = _from_ranges(draws, field_starts[held.slice], field_starts[held.slice + 1])
    return drawn._replace(valid=drawn.valid[:, None] & (drawn.index[:, None] != held.column[..., None]))


def _from_ranges(draws: jax.Array, first: jax.Array, end: jax.Array) -> Drawn:
    """All of a range that is short enough, and otherwise a sample with replacement."""
    count = draws.shape[-1]
    first, size, places = first[:, None], (end - first)[:, None], jnp.arange(count)[None]
    offsets = jnp.where(size <= count, places, draws) % size
    return Drawn(first + offsets, places < size, jnp.log(jnp.maximum(size / count, 1)))


def can_apply_rules(graph: Graph, settings: Settings) -> bool:
    count = len(graph.entities)
    size = len(settings.rules) * count * -(-count // 8)
    return _rule_calls(graph, settings) <= MAX_RULE_CALLS and size <= MAX_RULE_BYTES


def _rule_calls(graph: Graph, settings: Settings) -> int:
    allowed = Constraints(graph, settings).allowed
    ruled = map(graph.relations.index, settings.rules)
    return sum(int(allowed(relation, SUBJECT).sum() * allowed(relation, OBJECT).sum()) for relation in ruled)


def _verdicts(graph: Graph, settings: Settings, ruled: list[int]) -> np.ndarray:
    count, constraints = len(graph.entities), Constraints(graph, settings)
    if not can_apply_rules(graph, settings):
        calls = _rule_calls(graph, settings)
        raise InputError(
            f"Gradient training asks a rule about every pair that types allow: here {calls:,} pairs among "
            f"{count:,} entities. The limits are {MAX_RULE_CALLS:,} pairs and 65,536 entities for one rule. "
            'Give types, or use solver="als", which applies rules when it ranks.'
        )
    verdicts = np.zeros((len(ruled), count, -(-count // 8)), np.uint8)
    for matrix, relation in zip(verdicts, ruled, strict=True):
        for subject in np.flatnonzero(constraints.allowed(relation, SUBJECT)).tolist():
            allowed = constraints.candidates(subject, relation, OBJECT)
            matrix[subject] = np.packbits(allowed, bitorder="little")
    return verdicts
