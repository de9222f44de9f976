"""`LearnedSpace`: the grid that a study's `suggest_*` calls have shown so far."""

import contextlib
import functools
import itertools
import statistics
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial, TrialState

from jtc.errors import InputError
from jtc.grid.grid import MAX_AXES, Cell, Grid
from jtc.grid.ranges import Float, Range, is_finite_number
from jtc.optuna import conditions, distributions
from jtc.optuna.conditions import Entry, Example, Part, Rule

_MOST_PARTS = 64  # The cost of an ask grows with them.
_SHARE = Float(0, 1)


class Calls(NamedTuple):
    """What one trial asked for and got. If it `is_whole`, it would have asked for nothing else."""

    entries: Mapping[str, Entry]
    levels: Mapping[str, Any]
    is_whole: bool
    asked: Mapping[str, BaseDistribution]

    @classmethod
    def of(cls, frozen: FrozenTrial) -> Self:
        entries, levels = {}, {}
        for name, distribution in frozen.distributions.items():
            if name in frozen.params and (entry := distributions.entry_of(distribution)):
                entries[name] = entry
                levels[name] = distributions.level_of(frozen.params[name], distribution, entry)
        has_run = frozen.state == TrialState.PRUNED and bool(frozen.intermediate_values)
        return cls(entries, levels, has_run or frozen.state == TrialState.COMPLETE, frozen.distributions)


class LearnedSpace:
    """Never changes. When a trial does not fit, another is learned.

    A range that moves from trial to trial, as one that ends at another parameter does, is searched as the
    share of the way from its low end to its high end.

    Attributes:
      known: the last entry of every parameter that was seen, in the order of the calls.
      moving: the parameters whose levels are shares.
      left_out: the parameters for which the grid has no room.
      switches: the choices of each parameter that decides which others are asked for.
    """

    def __init__(self, history: Sequence[Calls]) -> None:
        self.known = {name: entry for calls in history for name, entry in calls.entries.items()}
        self._asked = {name: calls.asked[name] for calls in history for name in calls.entries}
        self.moving = {name for name in self.known if _moves(name, history)}
        self._rules: dict[str, Rule] = {}
        self._unexplained: set[str] = set()
        self.left_out: set[str] = set()
        self.parts: list[Part] = [{}]
        history = [self._in_shares(calls) for calls in history]
        examples = {name: self._examples(name, history) for name in self.known}
        # Those that never vary come first: any of them may be a parent, and they matter in every trial.
        for name in sorted(self.known, key=lambda name: len({seen.entry for seen in examples[name]}) > 1):
            self._add(name, examples[name])
        parents = set().union(*map(conditions.parents_of, self._rules.values()))
        self.switches = {
            name: entry for name, entry in self.known.items() if name in parents and isinstance(entry, tuple)
        }
        self.names = [name for name in self._rules if any(name in part for part in self.parts)]

    @functools.cached_property
    def grid(self) -> Grid:
        """There must be `names`."""
        choices = {name: entry for name in self.names if isinstance(entry := self.known[name], tuple)}
        words = [name for name, levels in choices.items() if not any(map(is_finite_number, levels))]
        return Grid(self.parts, categorical=words)

    def fits(self, calls: Calls) -> bool:
        calls = self._in_shares(calls)
        return calls.entries.keys() <= self.known.keys() and all(
            conditions.apply(rule, calls.levels) == calls.entries.get(name)
            for name, rule in self._rules.items()
            if name not in self._unexplained and (calls.is_whole or name in calls.entries)
        )

    def levels(self, frozen: FrozenTrial, promised: Mapping[str, Any]) -> dict[str, Any]:
        levels = {}
        for name in promised.keys() & self.known.keys() - self.moving:
            with contextlib.suppress(ValueError, TypeError):  # Optuna refuses it, should it be asked for.
                levels[name] = distributions.level_of(promised[name], self._asked[name], self.known[name])
        return levels | dict(self._in_shares(Calls.of(frozen)).levels)

    def cell(self, levels: Mapping[str, Any], fill: bool = False) -> Cell | None:
        """None outside the space. With `fill`, a parameter that is due but missing lies in its middle."""
        placed: dict[str, Any] = {}
        for name, rule in self._rules.items():
            if entry := conditions.apply(rule, placed):
                if name not in levels and not fill:
                    return None
                placed[name] = levels[name] if name in levels else distributions.middle(entry)
                if not (
                    is_finite_number(placed[name]) if isinstance(entry, Range) else placed[name] in entry
                ):
                    return None
        try:
            return self.grid.cell(placed)
        except InputError:
            return None

    def is_like(self, other: Self) -> bool:
        return (self._rules, self.moving) == (other._rules, other.moving)

    def _add(self, name: str, examples: Sequence[Example]) -> None:
        latest = next(example.entry for example in reversed(examples) if example.entry)
        if len(self._rules) == MAX_AXES:
            self.left_out.add(name)
            return
        try:
            rule = conditions.learn(examples, self._possible_parents(name))
            parts = [piece for part in self.parts for piece in conditions.extended(part, name, rule)]
            if len(parts) > _MOST_PARTS:
                raise conditions.Unexplained
        except conditions.Unexplained:
            rule, parts = latest, [{**part, name: latest} for part in self.parts]
            self._unexplained.add(name)
        self._rules[name], self.parts = rule, parts

    def _possible_parents(self, name: str) -> dict[str, Entry]:
        """The likeliest first: those asked for earlier, choices, ranges of few values, and the latest."""
        order = {other: place for place, other in enumerate(self.known)}
        entries = {other: _SHARE if other in self.moving else self.known[other] for other in self._rules}

        def unlikelihood(other: str) -> tuple[bool, float, int]:
            entry = entries[other]
            return order[other] > order[name], entry.count if isinstance(entry, Range) else 0, -order[other]

        return {other: entries[other] for other in sorted(entries, key=unlikelihood)}

    def _examples(self, name: str, history: Sequence[Calls]) -> list[Example]:
        return [
            Example(calls.levels, calls.entries.get(name))
            for calls in history
            if calls.is_whole or name in calls.entries
        ]

    def _in_shares(self, calls: Calls) -> Calls:
        entries, levels = dict(calls.entries), dict(calls.levels)
        for name in self.moving & entries.keys():
            if isinstance(span := entries[name], Range):
                entries[name], levels[name] = _SHARE, float(span.shares(span.nearest(levels[name])))
        return calls._replace(entries=entries, levels=levels)


def _moves(name: str, history: Sequence[Calls]) -> bool:
    """Whether a range mostly differs from one trial to the next, and no choice decides it."""
    having = [calls for calls in history if isinstance(calls.entries.get(name), Range)]
    runs = [len([*run]) for _, run in itertools.groupby(calls.entries[name] for calls in having)]
    if len(runs) < 2 or statistics.median_high(runs) > 2:
        return False
    choices = {
        other for calls in having for other, entry in calls.entries.items() if isinstance(entry, tuple)
    }
    return not any(
        len({(calls.levels.get(other), calls.entries[name]) for calls in having})
        == len({calls.levels.get(other) for calls in having})
        for other in choices
    )
