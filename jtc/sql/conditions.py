"""Which rows a query selects: sets of one column's values, joined by AND and OR.

NOT and SQL's rules for NULL are settled before a condition gets here, so it has only two truth values.
A set is the ascending cuts at which it starts and stops. NULL is a value of its own, below all others.
"""

import collections
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

Cut = tuple[Any, ...]
Cuts = tuple[Cut, ...]
START, AFTER_NULL, END = (0,), (1,), (3,)
NULL, NOT_NULL, EVERYTHING = (START, AFTER_NULL), (AFTER_NULL, END), (START, END)


class Among(NamedTuple):
    column: int
    cuts: Cuts


class Joined(NamedTuple):
    needs_all: bool  # AND, or else OR
    parts: tuple["Condition", ...]


Condition = bool | Among | Joined


def before(value: Any) -> Cut:
    return (2, value, False)


def after(value: Any) -> Cut:
    return (2, value, True)


def compared(comparison: str, first: Cut, last: Cut) -> Cuts:
    """The values that compare so with a constant, which lies from `first` to `last`."""
    if comparison in ("=", "<>"):
        equal = (first, last) if first < last else ()
        return equal if comparison == "=" else (AFTER_NULL, *equal, END)
    cut = first if comparison in ("<", ">=") else last
    return (AFTER_NULL, cut) if comparison[0] == "<" else (cut, END)


def covered(sets: Iterable[Cuts], times: int) -> Cuts:
    """The values in at least so many of the sets: 1 gives their union."""
    changes: dict[Cut, int] = {}
    for cuts in sets:
        for place, cut in enumerate(cuts):
            changes[cut] = changes.get(cut, 0) + (-1 if place % 2 else 1)
    result: list[Cut] = []
    depth = 0
    for cut in sorted(changes):
        depth += changes[cut]
        if (depth >= times) != len(result) % 2:
            result.append(cut)
    return tuple(result)


def others(cuts: Cuts, within: Cuts = EVERYTHING) -> Cuts:
    """The values of `within` that are not in its subset `cuts`."""
    return tuple(sorted({*cuts} ^ {*within}))


def among(column: int, cuts: Cuts) -> Condition:
    return Among(column, cuts) if cuts and cuts != EVERYTHING else bool(cuts)


def joined(needs_all: bool, parts: Iterable[Condition]) -> Condition:
    """Flat, without constants, and with one set for each column."""
    sets: dict[int, list[Cuts]] = {}
    groups: dict[Condition, None] = {}
    for given in parts:
        for part in given.parts if isinstance(given, Joined) and given.needs_all == needs_all else (given,):
            if isinstance(part, Among):
                sets.setdefault(part.column, []).append(part.cuts)
            elif isinstance(part, Joined):
                groups[part] = None
            elif part != needs_all:
                return part
    kept: list[Condition] = []
    for column, same in sorted(sets.items()):
        part = among(column, covered(same, len(same) if needs_all else 1) if same[1:] else same[0])
        if isinstance(part, Among):
            kept.append(part)
        elif part != needs_all:
            return part
    kept += groups
    return Joined(needs_all, tuple(kept)) if kept[1:] else kept[0] if kept else needs_all


def opposite(condition: Condition) -> Condition:
    """All other rows. Unlike SQL's NOT, this includes those for which a comparison is NULL."""
    if isinstance(condition, Joined):
        return Joined(not condition.needs_all, tuple(map(opposite, condition.parts)))
    return Among(condition.column, others(condition.cuts)) if isinstance(condition, Among) else not condition


def mapped(condition: Condition, change: Callable[[Among], Condition]) -> Condition:
    if isinstance(condition, Joined):
        return joined(condition.needs_all, (mapped(part, change) for part in condition.parts))
    return change(condition) if isinstance(condition, Among) else condition


def leaves(condition: Condition) -> Iterator[Among]:
    if isinstance(condition, Joined):
        for part in condition.parts:
            yield from leaves(part)
    elif isinstance(condition, Among):
        yield condition


def conjuncts(condition: Condition) -> Sequence[Condition]:
    return condition.parts if isinstance(condition, Joined) and condition.needs_all else [condition]


def cases(condition: Condition) -> Iterator[tuple[Among, Condition]]:
    """Splits on the commonest column: disjoint sets of its values, each with what is left to ask."""
    found = list(leaves(condition))
    [(column, _)] = collections.Counter(leaf.column for leaf in found).most_common(1)
    toggled = collections.defaultdict(set)
    for number, cuts in enumerate(sets := list({leaf.cuts: 0 for leaf in found if leaf.column == column})):
        for cut in cuts:
            toggled[cut].add(number)
    pieces: dict[frozenset[int], list[Cut]] = {}
    inside: frozenset[int] = frozenset()
    for first, last in itertools.pairwise(sorted({START, *toggled, END})):
        inside ^= toggled[first]
        pieces.setdefault(inside, []).extend((first, last))
    for inside, piece in pieces.items():
        yield Among(column, tuple(piece)), _given(condition, column, {sets[number] for number in inside})


def boxes(condition: Condition) -> Iterator[Sequence[Among] | None]:
    """Disjoint ANDs of sets that add up to the condition. None marks a dead end, so a caller can stop."""
    parts = conjuncts(condition)
    if isinstance(condition, bool):
        yield () if condition else None
    elif len(plain := [part for part in parts if isinstance(part, Among)]) == len(parts):
        yield plain
    else:
        for leaf, rest in cases(condition):
            yield from (None if box is None else [leaf, *box] for box in boxes(rest))


def connected(groups: Iterable[Iterable[Any]]) -> tuple[tuple[Any, ...], ...]:
    """Joins the groups that have a member in common, and sorts all."""
    merged: list[set[Any]] = []
    for group in map(set, groups):
        touching = [other for other in merged if other & group]
        merged = [other for other in merged if other not in touching] + [group.union(*touching)]
    return tuple(sorted(tuple(sorted(group)) for group in merged))


def _given(condition: Condition, column: int, true: set[Cuts]) -> Condition:
    return mapped(condition, lambda leaf: leaf.cuts in true if leaf.column == column else leaf)
