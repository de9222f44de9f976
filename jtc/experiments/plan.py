"""An experiment as plain values, and the methods that its settings expand to."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jtc.engine import Training
from jtc.ensemble import Ensemble
from jtc.errors import InputError, check_choice, check_count, check_number
from jtc.models import Model, registry

Settings = Mapping[str, Any]
MAX_ROWS = 10**7
_RESERVED_COLUMNS = ("tensor", "model", "fraction", "seed", "mae", "status", "parameters", "seconds")


@dataclasses.dataclass(frozen=True)
class Method:
    """A row of the results table. A single model is an ensemble of one, and None is the default model."""

    name: str
    estimator: Ensemble | None
    training: Training
    swept: Settings  # Its values of the settings that take several.

    @property
    def members(self) -> tuple[Model, ...]:
        return self.estimator.members if self.estimator else ()

    @property
    def rank(self) -> str:
        return "+".join(str(vars(member)["rank"]) for member in self.members if "rank" in vars(member))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Experiment:
    """The fields are those of a config, which docs/experiments.md describes."""

    tensors: Sequence[str]
    fractions: Sequence[float]
    seeds: int
    first_seed: int
    methods: Sequence[Method]
    history: Sequence[str]
    history_fractions: Sequence[float]
    score_on: str
    timed: bool
    top: int
    maximize: bool

    def __post_init__(self) -> None:
        for field in ("tensors", "fractions", "history_fractions"):
            values = getattr(self, field)
            if not values or len(set(map(repr, values))) < len(values):
                raise InputError(f"{field} needs at least one entry, and none twice.")
        for name in (*self.tensors, *self.history):
            if not isinstance(name, str):
                raise InputError(f"A tensor is a name or a path, not {name!r}.")
        for fraction in self.fractions:
            check_number("A fraction", fraction, above=0, most=1)
        for fraction in self.history_fractions:
            check_number("A history fraction", fraction, least=0, most=1)
        check_count("seeds", self.seeds)
        check_count("first_seed", self.first_seed, least=0, most=2**32 - self.seeds)
        check_count("top", self.top, least=0)
        check_choice("score_on", self.score_on, ("hidden", "all"))
        if self.seeds * len(self.tensors) * len(self.fractions) * len(self.methods) > MAX_ROWS:
            raise InputError(f"An experiment has at most {MAX_ROWS:,} rows. Split it with first_seed.")


def expand_methods(
    models: Sequence[tuple[str, Settings]], training: Settings, ensemble: Settings
) -> list[Method]:
    """Every combination of the settings given as tuples, and the ensembles across ranks.

    `models` pairs a label with a model's `name` and fields. An empty label takes the model's own.
    """
    for field in training:
        check_choice("field of training:", field, vars(Training()))
    # The default model has no settings, so it passes over those of the model that it replaces in a config.
    methods = [
        Method(label or "auto", None, Training(), {}) for label, fields in models if fields["name"] == "auto"
    ]
    models = [(label, fields) for label, fields in models if fields["name"] != "auto"]
    for training_choice, training_swept in _combinations(training):
        settings = Training(**training_choice)
        pooled: list[Model] = []
        for label, fields in models:
            for members, swept in _rank_families(fields):
                name = label or registry.name_of(members[0])
                if not members[0].learns:  # A baseline is the same under any training.
                    if all(method.name != name for method in methods):
                        methods.append(Method(name, Ensemble(members), Training(), swept))
                    continue
                swept = {**swept, **training_swept}
                pooled += members
                across_ranks = (
                    [] if ensemble["mixed"] or len(members) == 1 else [*_ensembles(members, ensemble)]
                )
                if ensemble["show_members"] or not (across_ranks or ensemble["mixed"]):
                    methods += [Method(name, Ensemble([member]), settings, swept) for member in members]
                methods += [
                    Method(f"tensemble_{name}_{whole.aggregate}", whole, settings, {**swept, **own})
                    for whole, own in across_ranks
                ]
        if ensemble["mixed"] and pooled:
            methods += [
                Method(f"tensemble_mixed_{whole.aggregate}", whole, settings, {**training_swept, **own})
                for whole, own in _ensembles(pooled, ensemble)
            ]
    return methods


def _rank_families(fields: Settings) -> Iterator[tuple[list[Model], Settings]]:
    """Models that differ only in rank, for each combination of the other fields."""
    fields = dict(fields)
    name = fields.pop("name")
    model_class = registry.find_class(name)
    for field in dataclasses.fields(model_class):  # type: ignore[arg-type]
        given = fields.get(field.name)
        # A field that holds a tuple itself is swept only by a tuple of tuples.
        if "tuple" in str(field.type) and _is_sweep(given) and not any(map(_is_sweep, given or ())):
            fields[field.name] = (tuple(given or ()),)
    ranks = [choice for choice, _ in _combinations({"rank": fields.pop("rank")} if "rank" in fields else {})]
    for choice, swept in _combinations(fields):
        columns = {f"model_{key}" if key in _RESERVED_COLUMNS else key: value for key, value in swept.items()}
        yield [registry.create(name, **choice, **rank) for rank in ranks], columns


def _ensembles(members: Sequence[Model], settings: Settings) -> Iterator[tuple[Ensemble, Settings]]:
    for aggregate in settings["aggregate"]:
        options = {"folds": settings["folds"]}
        if Ensemble(members, aggregate).is_learned:
            options["finetune"] = settings["finetune"]
        for choice, swept in _combinations(options):
            yield Ensemble(members, aggregate, **choice), swept


def _is_sweep(value: Any) -> bool:
    return isinstance(value, tuple | list)


def _combinations(settings: Settings) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Each choice of one value a setting, and the part of it that had alternatives."""
    options = {name: value if _is_sweep(value) else [value] for name, value in settings.items()}
    for name, values in options.items():
        if not values or len(set(map(repr, values))) < len(values):
            raise InputError(f"{name} needs at least one value, and none twice.")
    for values in itertools.product(*options.values()):
        choice = dict(zip(options, values, strict=True))
        yield choice, {name: value for name, value in choice.items() if len(options[name]) > 1}
