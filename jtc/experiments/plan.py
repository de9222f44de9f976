"""An experiment as plain values, and the methods that its settings expand to."""

import dataclasses
import inspect
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from jtc.datasets.entries import Entry
from jtc.engine import Training
from jtc.ensemble import Ensemble
from jtc.errors import InputError, check_choice, check_count, check_number
from jtc.experiments import kept, measures
from jtc.experiments.others import Other, is_other
from jtc.experiments.problems import Problem
from jtc.experiments.settings import Settings, check_distinct, choices, is_sweep
from jtc.grid import levels
from jtc.grid.bounds import OPEN
from jtc.io import files
from jtc.models import Model, registry
from jtc.report.figures import LOG_AXES

MAX_ROWS = 10**7
_COLUMNS = ("tensor", "model", "fraction", "design", "seed", "mae", "status", "parameters", "seconds")


@dataclasses.dataclass(frozen=True)
class Method:
    """A row of the results table. A single model is an ensemble of one. With no ensemble, it is `other`."""

    name: str
    estimator: Ensemble | None
    training: Training
    swept: Settings  # Its values of the settings that take several.
    link: bool | str = False  # Train inside the tensor's bounds. docs/experiments.md has the choices.
    other: Other | None = None

    @property
    def members(self) -> Sequence[Model]:
        return self.estimator.members if self.estimator else ()

    @property
    def rank(self) -> str:
        return "+".join(str(vars(member)["rank"]) for member in self.members if "rank" in vars(member))

    def training_on(self, problem: Problem) -> Training:
        if not self.link or self.training.bounds is not None:
            return self.training
        for tensor in (problem.tensor, *problem.history) if self.link is True else ():
            if tensor.bounds == OPEN:
                raise InputError(
                    f"training.link needs bounds, and {tensor.name} states none. "
                    "Give them as training.bounds, or set training.link to auto or False."
                )
        low, high = problem.bounds
        return dataclasses.replace(self.training, bounds=(low, None if self.link == "lower" else high))

    def settings(self) -> dict[str, Any]:
        """Every setting, defaults included. A fork's source counts as one."""
        members = []
        for member in self.members:
            about = {"model": registry.name_of(member), "training": vars(self.training.for_model(member))}
            about["fields"] = {name: levels.encode(value) for name, value in member.fields().items()}
            if about["model"] not in registry.BUILT_IN:
                about["source"] = files.checksum(Path(inspect.getfile(type(member))))
            members.append(about)
        return {"name": self.name, **(vars(self.estimator) if self.estimator else {}), "members": members}

    def defaults(self) -> dict[str, Any]:
        """The default of each of `settings` that has one."""
        members = [{"training": vars(Training()), "fields": _defaults(member)} for member in self.members]
        return {**(vars(Ensemble(self.members)) if self.estimator else {}), "members": members}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Experiment:
    """The fields are those of a config, which docs/experiments.md describes."""

    tensors: Sequence[Entry]
    fractions: Sequence[float]
    design: Sequence[str]
    seeds: int
    first_seed: int
    methods: Sequence[Method]
    history: Sequence[Entry]
    history_fractions: Sequence[float]
    score_on: str
    timed: bool
    top: int
    maximize: bool
    measures: Sequence[str]
    measure: str
    plot_by: str
    log_axes: str
    keep: Sequence[str]

    @classmethod
    def of(cls, config: Settings) -> Self:
        models = [("", config["model"])]
        for label, fields in config["peers"].items():
            if not isinstance(fields, Mapping):
                raise InputError(f"peers.{label} must hold a model's fields, not {fields!r}.")
            models.append((label, {"name": label, **fields}))
        names = {field.name for field in dataclasses.fields(cls)} - {"methods"}
        methods = expand_methods(models, config["training"], config["ensemble"])
        return cls(methods=methods, **{name: config[name] for name in names})

    def unused(self, config: Settings, defaults: Settings) -> Iterator[tuple[str, str]]:
        """The settings that would have no effect, each with the reason."""
        ensembles = [method.estimator for method in self.methods if method.name.startswith("tensemble_")]
        changed = [name for name, value in config["ensemble"].items() if value != defaults["ensemble"][name]]
        if not any(member.learns for method in self.methods for member in method.members):
            yield from (
                (f"training.{name}", "no model is trained by gradient") for name in config["training"]
            )
        if not ensembles:
            reason = "an ensemble needs ensemble.aggregate, and a model with several ranks or ensemble.mixed"
            yield from ((f"ensemble.{name}", reason) for name in changed)
        elif "finetune" in changed and not any(each and each.is_learned for each in ensembles):
            yield "ensemble.finetune", "it needs the aggregate mlp or cnn"
        if self.history and not any(self.history_fractions):
            yield "history", "history_fractions has only 0"
        if config["descriptors"] and not any(method.other for method in self.methods):
            yield "descriptors", "only auto and estimators use them"
        if "factors" in self.keep and not any(x.learns for method in self.methods for x in method.members):
            yield "keep", "none of these methods has factors"

    @property
    def names_design(self) -> bool:
        return tuple(self.design) != ("random",)

    @property
    def observed_cells(self) -> str:
        """In words."""
        if tuple(self.design) == ("one_factor",):
            return "Cells observed one factor at a time"
        shares = ", ".join(f"{100 * fraction:g}%" for fraction in self.fractions)
        exception = ", except by one_factor" if "one_factor" in self.design else ""
        return f"{shares} of the cells observed{exception}"

    def __post_init__(self) -> None:
        for field in ("tensors", "fractions", "design", "history_fractions"):
            check_distinct(field, getattr(self, field))
        for fraction in self.fractions:
            check_number("A fraction", fraction, above=0, most=1)
        for fraction in self.history_fractions:
            check_number("A history fraction", fraction, least=0, most=1)
        check_count("seeds", self.seeds)
        check_count("first_seed", self.first_seed, least=0, most=2**32 - self.seeds)
        check_count("top", self.top, least=0)
        check_choice("score_on", self.score_on, ("hidden", "all"))
        draws = self.seeds * len(self.tensors) * len(self.fractions) * len(self.design)
        if draws * len(self.methods) > MAX_ROWS:
            raise InputError(f"An experiment has at most {MAX_ROWS:,} rows. Split it with first_seed.")
        check_choice("log_axes", self.log_axes, LOG_AXES)
        for kind in self.keep:
            check_choice("thing to keep", kind, kept.KINDS)
        columns = [*measures.chosen(self.measures)]
        if self.measure in [name for name in measures.ON_REQUEST if name not in self.measures]:
            raise InputError(f"The measure {self.measure} is taken on request: add it to config.measures.")
        timings = ("seconds", "compile_seconds") if self.timed else ()
        check_choice("measure", measures.column(self.measure), [*columns, "parameters", *timings])
        columns = ["model", "rank", "fraction", "history_fraction"]
        for method in self.methods:
            columns += [*(name for member in method.members for name in member.fields()), *method.swept]
        check_choice("plot_by", self.plot_by, dict.fromkeys(columns))


def expand_methods(
    models: Sequence[tuple[str, Settings]], training: Settings, ensemble: Settings
) -> list[Method]:
    """Every combination of the settings given as tuples, and the ensembles across ranks.

    `models` pairs a label with a model's `name` and fields. An empty label takes the model's own.
    """
    for field in training:
        check_choice("field of training:", field, [*vars(Training()), "link"])
    if is_sweep(bounds := training.get("bounds")) and not any(map(is_sweep, bounds or ())):
        training = {**training, "bounds": (bounds,)}  # One pair, and not two values to sweep.
    methods = []
    for label, fields in (model for model in models if is_other(model[1]["name"])):
        for choice, varied in choices(fields):
            other = Other(choice.pop("name"), choice)
            methods.append(
                Method(label or other.path.rpartition(":")[2], None, Training(), varied, other=other)
            )
    models = [(label, fields) for label, fields in models if not is_other(fields["name"])]
    for training_choice, training_swept in choices(training):
        link = training_choice.pop("link", False)
        if not isinstance(link, bool) and link not in ("auto", "lower"):
            raise InputError(f"training.link must be True, False, auto or lower, not {link!r}.")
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
                across_ranks = []
                if len(members) > 1 and not ensemble["mixed"]:
                    across_ranks = [*_ensembles(name, members, ensemble, settings, swept, link)]
                if ensemble["show_members"] or not (across_ranks or ensemble["mixed"]):
                    methods += [Method(name, Ensemble([member]), settings, swept, link) for member in members]
                methods += across_ranks
        if ensemble["mixed"] and pooled:
            methods += _ensembles("mixed", pooled, ensemble, settings, training_swept, link)
    return methods


def _rank_families(fields: Settings) -> Iterator[tuple[list[Model], Settings]]:
    """Models that differ only in rank, for each combination of the other fields."""
    fields = dict(fields)
    name = fields.pop("name")
    model_class = registry.find_class(name)
    for field in dataclasses.fields(model_class):  # type: ignore[arg-type]
        given = fields.get(field.name)
        # A field that holds a tuple itself is swept only by a tuple of tuples.
        if "tuple" in str(field.type) and is_sweep(given) and not any(map(is_sweep, given or ())):
            fields[field.name] = (tuple(given or ()),)
    ranks = [choice for choice, _ in choices({"rank": fields.pop("rank")} if "rank" in fields else {})]
    for choice, swept in choices(fields):
        columns = {f"model_{key}" if key in _COLUMNS else key: value for key, value in swept.items()}
        yield [registry.create(name, **choice, **rank) for rank in ranks], columns


def _ensembles(
    name: str,
    members: Sequence[Model],
    settings: Settings,
    training: Training,
    swept: Settings,
    link: bool | str,
) -> Iterator[Method]:
    for aggregate in settings["aggregate"]:
        options = {"folds": settings["folds"]}
        if Ensemble(members, aggregate).is_learned:
            options["finetune"] = settings["finetune"]
        for choice, also_swept in choices(options):
            ensemble = Ensemble(members, aggregate, **choice)
            yield Method(f"tensemble_{name}_{aggregate}", ensemble, training, {**swept, **also_swept}, link)


def _defaults(model: Any) -> dict[str, Any]:
    fields = [field for field in dataclasses.fields(model) if field.default is not dataclasses.MISSING]
    return {field.name: levels.encode(field.default) for field in fields}
