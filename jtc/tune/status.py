"""A study in words."""

import collections
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from jtc.io.text import printable
from jtc.trials.study.definition import Definition
from jtc.trials.study.store import SharedStore
from jtc.trials.trial import Trial
from jtc.tune.progress import pairs, shown
from jtc.tune.results import units_of
from jtc.tune.tuner import log_of, open_search

if TYPE_CHECKING:
    from jtc.search import Search

_BEST_ROWS, _FRONT_ROWS, _LISTED_TRIALS, _FAILURES = 5, 20, 10, 3
_LEAST_TO_MODEL = 5


def described(store: SharedStore, recommends: bool, advises: bool = False) -> Iterator[str]:
    """The counts, the recommendation, the best trials, those to be told, the last failures, and advice."""
    definition, trials = store.definition, store.all_trials()
    usable = [trial for trial in trials if trial.cell]
    counts = collections.Counter[str](trial.state for trial in trials)
    line = f"{counts['done']} done, {counts['failed']} failed, {counts['running']} running"
    others = {"pruned": "stopped early", "interrupted": "to be run again", "planned": "enqueued"}
    yield (
        line + "".join(f", {counts[state]} {words}" for state, words in others.items() if counts[state]) + "."
    )
    yield f"Seeking {definition.goal}."
    units = {name: unit for name, unit in units_of(trials).items() if unit not in ("", "%")}
    yield from (printable(f"{name} is in {units[name]}.") for name in definition.goal.names if name in units)
    if unused := len(trials) - len(usable):
        yield f"The search leaves out {unused} that lie outside the space or lack a value of the target."

    is_modelled = sum(trial.state == "done" for trial in usable) >= _LEAST_TO_MODEL
    search = open_search(store) if is_modelled and (recommends or advises) else None
    if search and recommends and (choice := search.recommend()):
        yield f"\nRecommended: {pairs(choice.params)}"
        yield printable(f"  {choice.statement(definition.goal, '{:.4g}'.format)}")

    is_front = len(definition.goal.signs) > 1
    best = definition.goal.best(usable)[: None if is_front else _BEST_ROWS]
    if best:
        yield f"\nThe front, of {len(best)}:" if is_front else "\nBest measured:"
        yield from _table(best[:_FRONT_ROWS], definition)
        yield from ["  ..."] * (len(best) > _FRONT_ROWS)
    elif any(trial.state == "done" for trial in usable):
        yield "\nNo trial is yet within the limits and at full fidelity."

    if asked := [trial for trial in trials if trial.state == "running" and not trial.holder]:
        yield "\nWaiting for `jtc tell`:"
        yield from (f"  Trial {trial.number}: {pairs(trial.params)}" for trial in asked[:_LISTED_TRIALS])
        yield from ["  ..."] * (len(asked) > _LISTED_TRIALS)
    if failures := [trial for trial in trials if trial.state == "failed"][-_FAILURES:]:
        yield "\nLast failures:"
    for trial in failures:
        yield f"  Trial {trial.number} ({pairs(trial.params)}): {printable(trial.note or '')}"
        if (log := log_of(store.folder, trial.number)).exists():
            yield f"    {log}"
    if advises:
        yield from (
            _advice(search)
            if search
            else [f"\nImportance and advice need {_LEAST_TO_MODEL} trials that are done."]
        )


def _advice(search: "Search") -> Iterator[str]:
    yield "\nAdvice:"
    yield from (f"  {printable(line)}" for line in str(search.advice()).splitlines())
    importance = search.completion.importance()
    yield f"\nImportance for {printable(search.goal.first)}:"
    yield from (f"  {share:4.0%}  {printable(name)}" for name, share in importance.items())


def _table(trials: Sequence[Trial], definition: Definition) -> Iterator[str]:
    columns = ["trial", *definition.goal.names, *definition.grid.names]
    rows = [[*map(printable, columns)]]
    for trial in trials:
        cells = {**trial.values, **trial.params, "trial": trial.number}
        rows.append([shown(cells.get(name, "")) for name in columns])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "".join(f"  {cell:{width}}" for cell, width in zip(row, widths, strict=True)).rstrip()
