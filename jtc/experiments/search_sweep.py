"""Searchers × tensors × seeds, judged by their regret after each evaluation."""

import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from jtc.datasets import Tensor
from jtc.errors import InputError, check_choice, check_count
from jtc.experiments import designs, settings
from jtc.experiments.problems import load_problems
from jtc.experiments.runner import Block, Record, Results
from jtc.experiments.settings import Settings
from jtc.models import registry
from jtc.report import comparison, figures, tables

_STRATEGIES = ("best", "map", "paper")
_DISPLAY_FIELDS = ("marks", "baseline", "log_axes")
_MOST_TRIALS = 20  # For each evaluation. A sampler's trial on a cell with no value is free.
Searcher = Callable[[Tensor, int, int, bool], np.ndarray]  # As a design, but it may repeat a cell.


class SearchSweep:
    """A `runner.Sweep` with a record for each search. docs/experiments.md describes the config."""

    def __init__(self, given: Settings, defaults: Settings) -> None:
        self.config = config = settings.with_defaults({**given, "searchers": {}}, defaults) | {
            "searchers": given["searchers"]
        }
        check_count("seeds", config["seeds"])
        check_count("first_seed", config["first_seed"], least=0, most=2**32 - config["seeds"])
        for count in (config["budget"], *config["marks"]):
            check_count("The budget, and each mark,", count)
        check_choice("log_axes", config["log_axes"], figures.LOG_AXES)
        settings.check_distinct("tensors", config["tensors"])
        self.searchers = dict(_searchers(config["searchers"]))
        settings.check_distinct("searchers", [*self.searchers])
        chance = "random" if "random" in self.searchers else ""
        self.baseline = comparison.choose_baseline(config["baseline"] or chance, [*self.searchers])
        self.problems = load_problems(config["tensors"], (), [0.0])
        self.about, self.defaults = {"config": config}, dict(defaults)
        self.identity = {name: value for name, value in config.items() if name not in _DISPLAY_FIELDS}
        self.identity["searched values"] = [problem.checksum() for problem in self.problems]
        self.identity["sources"] = settings.sources(x.get("name") for x in config["searchers"].values())
        self.fit_count = len(self.problems) * len(self.searchers) * config["seeds"]

    def fits_in(self, record: Record) -> int:
        return 1

    def blocks(self, records: Iterable[Record]) -> list[Block]:
        """A block is a tensor, with a searcher's number and a seed."""
        done, first = (
            {(record["problem"], *record["search"]) for record in records},
            self.config["first_seed"],
        )
        every = np.ndindex(self.config["seeds"], len(self.problems), len(self.searchers))
        return [
            (tensor, [n, first + seed]) for seed, tensor, n in every if (tensor, n, first + seed) not in done
        ]

    def run(self, block: Block, progress: Callable[[int], Any]) -> Iterator[Record]:
        problem, (number, seed) = block
        tensor, budget, maximize = (
            self.problems[problem].tensor,
            self.config["budget"],
            self.config["maximize"],
        )
        index = [*self.searchers.values()][number](tensor, budget, seed, maximize)
        scores = tensor.values * (1 if maximize else -1)
        best, found = np.nanmax(scores), np.maximum.accumulate(scores[tuple(index.T)])[:budget]
        regrets = (best - np.pad(found, (0, budget - len(found)), "edge")) / (
            best - np.nanmedian(scores) or 1
        )
        yield {"problem": problem, "search": [number, seed], "regrets": regrets.tolist()}

    def results(self, records: Callable[[], Iterable[Record]]) -> Results:
        def rows(method: str, regret: str) -> Iterator[dict[str, Any]]:
            for record in records():
                number, seed = record["search"]
                names = {
                    "tensor": self.problems[record["problem"]].tensor.name,
                    method: [*self.searchers][number],
                    "seed": seed,
                }
                yield from (
                    names | {"evaluations": n, regret: x} for n, x in enumerate(record["regrets"], start=1)
                )

        budget, curves = self.config["budget"], tables.gathered(rows("model", "search_regret"))
        marked = [row for row in curves if row["evaluations"] in (*self.config["marks"], budget)]
        sections = [
            f"Regret is (best − best found) / (best − median); "
            f"mean ± standard deviation over {self.config['seeds']} seeds.",
            tables.summary(marked, "search_regret"),
            comparison.against_baseline(marked, "search_regret", self.baseline),
        ]
        figure = figures.results_figure(curves, "search_regret", "evaluations", self.config["log_axes"])
        return Results(
            "\n\n".join(filter(None, sections)),
            {"results": functools.partial(rows, "searcher", "regret")},
            {"figure": figure},
        )


def _searchers(given: Any) -> Iterator[tuple[str, Searcher]]:
    if not isinstance(given, Mapping) or not all(isinstance(fields, Mapping) for fields in given.values()):
        raise InputError(
            'searchers maps each label to its fields, as in {"random": {}, "jtc": {"name": "best"}}.'
        )
    for label, fields in given.items():
        for choice, swept in settings.choices({"name": label, **fields}):
            yield tables.label({"model": label, **swept}), _searcher(choice.pop("name"), choice)


def _searcher(name: str, fields: dict[str, Any]) -> Searcher:
    if ":" not in str(name):
        check_choice("searcher", name, (*_STRATEGIES, "random", "balanced"))
        for field in fields:
            check_choice(f"field of {name}:", field, ("initial", "scale") * (name in _STRATEGIES))
        return (
            functools.partial(designs.search, strategy=name, **fields)
            if name in _STRATEGIES
            else designs.find(name)
        )
    found = registry.find(name, "searcher")
    try:
        inspect.signature(found).bind_partial(**fields)
    except TypeError as error:
        raise InputError(f"The searcher {name} {error}.") from None
    make = functools.partial(found, **fields)
    return (
        functools.partial(_sampled, make)
        if hasattr(found, "sample_independent")
        else designs.blinded(make, name)
    )


def _sampled(make: Any, tensor: Tensor, count: int, seed: int, maximize: bool) -> np.ndarray:
    """By an Optuna sampler, which gets an ordered axis as ranks. It pays for a cell that it repeats."""
    import optuna

    def level(trial: optuna.Trial, axis: Any) -> int:
        if axis.geometry.nature in ("words", "categorical"):
            return trial.suggest_categorical(axis.name, range(len(axis.levels)))
        return int(np.argsort(axis.geometry.place)[trial.suggest_int(axis.name, 0, len(axis.levels) - 1)])

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = make(**{"seed": seed} if "seed" in inspect.signature(make).parameters else {})
    study, cells = optuna.create_study(direction="maximize" if maximize else "minimize", sampler=sampler), []
    for _ in range(_MOST_TRIALS * count):
        trial = study.ask()
        cell = tuple(level(trial, axis) for axis in tensor.grid.modes)
        if np.isnan(value := tensor.values[cell]):
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
            continue
        study.tell(trial, float(value))
        cells.append(cell)
        if len(cells) == count:
            break
    if not cells:
        raise InputError(f"{type(sampler).__name__} found no cell of {tensor.name} that has a value.")
    return np.array(cells)
