"""Infers from finished trials when an objective asks for a parameter, and with which range."""

import collections
import dataclasses
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from jtc.grid.ranges import Range

Entry = Range | tuple[Any, ...]  # What a parameter may be: a range, or levels.
Part = dict[str, Entry]
_DEEPEST = 3  # A deeper tree would fit anything.
_LONG_RUN = 5  # So many trials in a row are a version of the objective, and no accident.


class Interval(NamedTuple):
    above: float
    up_to: float


Side = frozenset[Any] | Interval | None  # Some values of a parameter. None where it is not asked for.


@dataclasses.dataclass(frozen=True)
class Branch:
    """A rule for each side of the `parent`. The sides cover all its values."""

    parent: str
    cases: tuple[tuple[Side, "Rule"], ...]


Rule = Branch | Entry | None  # None: the objective does not ask.


class Example(NamedTuple):
    levels: Mapping[str, Any]
    entry: Entry | None


class Unexplained(Exception):
    """No simple rule fits the examples."""


def learn(examples: Sequence[Example], parents: Mapping[str, Entry], depth: int = _DEEPEST) -> Rule:
    """A small decision tree. `examples` come oldest first, and the likeliest of the `parents` first."""
    runs = [len([*run]) for _, run in itertools.groupby(example.entry for example in examples)]
    if len(runs) == 1:
        return examples[0].entry
    if not depth:
        raise Unexplained
    splits = [(name, _sides(name, entry, examples)) for name, entry in parents.items()]
    impurities = [sum(_impurity(_on(name, side, examples)) for side in sides) for name, sides in splits]
    least = min(impurities, default=math.inf)
    if least and depth == _DEEPEST:
        # The objective may have been edited: then only its last version counts.
        if len(runs) == 2 or min(runs[:-1]) >= _LONG_RUN:
            return examples[-1].entry
        if runs[0] >= 2 * _LONG_RUN and (rule := _by_one_parent(examples[runs[0] :], parents)):
            return rule
    if least >= _impurity(examples):
        raise Unexplained
    name, sides = splits[impurities.index(least)]
    # Where nothing was seen the parameter is taken to be absent, if it ever is. That costs least if wrong.
    guess = examples[-1].entry if all(example.entry for example in examples) else None
    cases: list[tuple[Side, Rule]] = []
    choices: dict[Rule, frozenset[Any]] = collections.defaultdict(frozenset)
    for side in sides:
        rule = learn(inside, parents, depth - 1) if (inside := _on(name, side, examples)) else guess
        if isinstance(side, frozenset):
            choices[rule] |= side
        else:
            cases.append((side, rule))
    return Branch(name, (*cases, *((side, rule) for rule, side in choices.items())))


def apply(rule: Rule, levels: Mapping[str, Any]) -> Entry | None:
    while isinstance(rule, Branch):
        level = levels.get(rule.parent)
        rule = next((case for side, case in rule.cases if _holds(side, level)), None)
    return rule


def extended(part: Part, name: str, rule: Rule) -> Iterator[Part]:
    """`part` with one more parameter, in as many pieces as its rule needs."""
    if not isinstance(rule, Branch):
        yield part if rule is None else {**part, name: rule}
        return
    for side, case in rule.cases:
        if rule.parent not in part:
            yield from extended(part, name, case) if side is None else ()
        elif narrowed := _narrowed(part[rule.parent], side):
            yield from extended({**part, rule.parent: narrowed}, name, case)


def parents_of(rule: Rule) -> set[str]:
    if not isinstance(rule, Branch):
        return set()
    return {rule.parent}.union(*(parents_of(case) for _, case in rule.cases))


def _by_one_parent(examples: Sequence[Example], parents: Mapping[str, Entry]) -> Rule:
    try:
        return learn(examples, parents, depth=1)
    except Unexplained:
        return None


def _sides(name: str, entry: Entry, examples: Sequence[Example]) -> list[Side]:
    """Every choice apart, or a range cut where that best separates the examples."""
    if not isinstance(entry, Range):
        return [None, *(frozenset([level]) for level in entry)]
    having = sorted((example for example in examples if name in example.levels), key=lambda x: x.levels[name])
    values = np.array([example.levels[name] for example in having], float)
    kinds = dict.fromkeys(example.entry for example in having)
    if len(kinds) < 2 or values[0] == values[-1]:
        return [None, Interval(-math.inf, math.inf)]
    counts = np.cumsum([[example.entry == kind for kind in kinds] for example in having], axis=0)
    purity = sum((side**2).sum(axis=1) / side.sum(axis=1) for side in (counts[:-1], counts[-1] - counts[:-1]))
    row = np.argmax(np.where(np.diff(values) > 0, purity, -1))
    low, high = values[row : row + 2].tolist()
    cut = math.sqrt(low * high) if entry.log else (low + high) / 2
    return [None, Interval(-math.inf, cut), Interval(cut, math.inf)]


def _on(name: str, side: Side, examples: Sequence[Example]) -> list[Example]:
    return [example for example in examples if _holds(side, example.levels.get(name))]


def _holds(side: Side, level: Any) -> bool:
    if side is None or level is None:
        return side is level
    return side.above < level <= side.up_to if isinstance(side, Interval) else level in side


def _impurity(examples: Sequence[Example]) -> float:
    """Gini's, times the number of examples."""
    counts = collections.Counter(example.entry for example in examples).values()
    return len(examples) - sum(count**2 for count in counts) / max(len(examples), 1)


def _narrowed(entry: Entry, side: Side) -> Entry | None:
    if not isinstance(entry, Range):
        return tuple(level for level in entry if _holds(side, level))
    if not isinstance(side, Interval):
        return None
    low, high = max(entry.low, math.nextafter(side.above, math.inf)), min(entry.high, side.up_to)
    if entry.step and low <= high:
        first, last = entry.nearest(low), entry.nearest(high)
        low = first if first > side.above else entry.nearest(first + entry.step)
        high = last if last <= side.up_to else entry.nearest(last - entry.step)
    if not side.above < low <= high <= side.up_to:
        return None
    return dataclasses.replace(entry, low=entry.value(low), high=entry.value(high))
