"""The settings of a fit. docs/graphs.md describes each."""

import dataclasses
import reprlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import snowballstemmer

from jtc.errors import InputError, check_choice, check_count, check_flag, check_number, check_seed
from jtc.graph.graph import MAX_WEIGHT, Graph

Rule = Callable[[str, str], bool]
AUTO, SOLVERS = "auto", ("als", "gradient")
GRADIENT_ONLY = ("learning_rate", "negatives", "relation_loss", "loops", "average")
TERM_SOURCES = ("literals", "names", "links")
MAX_PARAMETERS = 2**30
_DEFAULT_RANK = 64
_MOST_ENTITIES_FOR_ALL_OBJECTS = 5000
_ALS_PENALTY_PER_LINK = 0.03


@dataclasses.dataclass(frozen=True, repr=False)
class Settings:
    """None stands for a default that depends on the graph or the solver; `for_graph` fills those in."""

    rank: Any = None
    solver: str = "als"
    seed: int = 0
    iterations: Any = None
    penalty: Any = None
    relation_penalty: Any = None
    term_penalty: Any = None
    learning_rate: float = 0.1
    negatives: Any = None
    relation_loss: float = 0.0
    loops: bool = True
    average: int = 1
    terms: Sequence[str] = ("literals",)
    term_weight: float = 1.0
    bins: int = 8
    language: str = "english"
    typed: bool = True
    rules: Mapping[str, Rule] = dataclasses.field(default_factory=dict)
    ageing: float = 0.0
    relation_weights: Mapping[str, float] = dataclasses.field(default_factory=dict)
    similarity: float = 0.0
    similar: Sequence[tuple[str, str, float]] = ()

    def __repr__(self) -> str:
        """Only what differs from the defaults."""
        defaults = vars(Settings())
        changed = {name: value for name, value in vars(self).items() if value != defaults[name]}
        return f"Settings({', '.join(f'{name}={reprlib.repr(value)}' for name, value in changed.items())})"

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        for name in given:
            check_choice("setting", name, [field.name for field in dataclasses.fields(cls)])
        return cls(**given)

    def for_graph(self, graph: Graph) -> Self:
        """Checked, with every default filled in and every relation under its full name."""
        if not isinstance(graph, Graph):
            raise InputError(f"Expected a Graph, from jtc.graph.read, not a {type(graph).__name__}.")
        if not graph.weights.any():
            raise InputError("The graph is empty: it has no link with a weight above zero.")
        check_choice("solver", self.solver, SOLVERS)
        filled = {name: value for name, value in self._defaults(graph).items() if getattr(self, name) is None}
        filled["terms"] = (self.terms,) if isinstance(self.terms, str) else tuple(self.terms)
        settings = dataclasses.replace(self, **filled, **self._by_full_name(graph))
        _check(settings, graph)
        return settings

    def _defaults(self, graph: Graph) -> dict[str, Any]:
        entities = len(graph.entities)
        if self.solver == "als":
            # The penalty must outweigh the noise in an entity's row, which grows with its links.
            links_per_entity = 2 * np.square(graph.weights).sum(dtype=float) / entities
            iterations, penalty = 30, float(_ALS_PENALTY_PER_LINK * links_per_entity)
            others = penalty if self.penalty is None else self.penalty
        else:
            iterations, penalty, others = int(np.clip(500_000 // len(graph), 10, 50)), 0.05, 0.0
        return {
            "rank": min(_DEFAULT_RANK, entities),
            "iterations": iterations,
            "penalty": penalty,
            "relation_penalty": others,
            "term_penalty": others,
            "negatives": "all" if entities <= _MOST_ENTITIES_FOR_ALL_OBJECTS else 128,
        }

    def _by_full_name(self, graph: Graph) -> dict[str, Any]:
        full = graph.relations.full
        named: dict[str, Any] = {}
        for field in ("rules", "relation_weights"):
            if not isinstance(given := getattr(self, field), Mapping):
                raise InputError(f"{field} must be a dict with relations as its keys, not {given!r}.")
            named[field] = {full(relation): value for relation, value in given.items()}
        if not all(isinstance(row, tuple | list) and len(row) == 3 for row in self.similar):
            raise InputError("similar must be a list of (relation, relation, strength).")
        return named | {"similar": tuple((full(a), full(b), strength) for a, b, strength in self.similar)}


def _check(settings: Settings, graph: Graph) -> None:
    entities = len(graph.entities)
    check_count("rank", settings.rank)
    if settings.rank > entities:
        raise InputError(f"The rank, {settings.rank}, is above the number of entities, {entities}.")
    if (size := settings.rank * (entities + settings.rank * len(graph.relations))) > MAX_PARAMETERS:
        raise InputError(f"Rank {settings.rank} needs {size:,} parameters; the limit is {MAX_PARAMETERS:,}.")
    check_seed(settings.seed)
    check_count("iterations", settings.iterations)
    check_count("average", settings.average, most=settings.iterations if settings.solver == "gradient" else 1)
    check_count("bins", settings.bins, least=2, most=1000)
    if settings.negatives != "all":
        check_count('negatives, unless "all",', settings.negatives, most=2**16)
    check_number("learning_rate", settings.learning_rate, above=0)
    penalties = ("penalty", "relation_penalty", "term_penalty", "similarity")
    for name in (*penalties, "term_weight", "relation_loss", "ageing"):
        check_number(name, getattr(settings, name), least=0)
    for source in settings.terms:
        check_choice("source of terms", source, TERM_SOURCES)
    check_choice("language", settings.language, snowballstemmer.algorithms())
    for name in ("typed", "loops"):
        check_flag(name, getattr(settings, name))
    for relation, weight in settings.relation_weights.items():
        check_number(f"The weight of {relation}", weight, least=0, most=MAX_WEIGHT)
    for first, second, strength in settings.similar:
        check_number(f"The similarity of {first} and {second}", strength, least=0)
    for relation, rule in settings.rules.items():
        if not callable(rule):
            raise InputError(f"The rule for {relation} must be a function of (subject, object).")
    if not any(settings.relation_weights.get(name, 1) for name in graph.relations):
        raise InputError("Every relation has weight 0, which leaves nothing to fit.")
    if settings.ageing and np.isnan(graph.dates).all():
        raise InputError("ageing needs dates, and no link of this graph has one.")
