"""The one place that decides what each column is.

A column's name, its values and its place in the design each add to its log odds of being a parameter. Odds
near even are a doubt, which the user settles. benchmarks/table_roles.py measures the outcome.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from jtc.errors import InputError
from jtc.tables import clues, evidence, functions, names
from jtc.tables.columns import Column, joined

Kind = Literal["parameter", "result", "replicate", "descriptor", "bookkeeping", "constant", "empty", "doubt"]

# Log odds: to decide a role, to count as evidence on other columns, and to be beyond further evidence.
_SURE, _EVIDENT, _SETTLED = 1.0, 2.0, 7.0
_MOST_PLACED, _SHORT = 400, 30


class Role(NamedTuple):
    kind: Kind
    sources: tuple[str, ...] = ()  # The parameters from which it follows.


def decide(columns: Sequence[Column], targets: Sequence[str], marks: Mapping[str, float]) -> dict[str, Role]:
    """The role of each column but the targets. `marks` are the layout's log odds, in place of the name's."""
    judge = _Judge(columns, targets, marks)
    judge.weigh_values()
    judge.set_aside_functions()
    judge.weigh_crossing()
    judge.weigh_need()
    judge.weigh_freedom()
    judge.weigh_company()
    judge.weigh_sweep()
    judge.keep_recurring()
    judge.weigh_places()
    return judge.verdicts()


def beside(columns: Sequence[Column], axes: Sequence[str], targets: Sequence[str]) -> dict[str, Role]:
    """The roles, where the user has named the parameters."""
    chosen = [column for column in columns if column.name in axes]
    used, roles = functions.one_row_per_cell(chosen, len(columns[0].codes)), {}
    for column in (column for column in columns if column.name not in targets):
        if column.name in axes:
            roles[column.name] = Role("parameter")
        elif role := _plain_role(column, 0):
            roles[column.name] = role
        elif source := functions.sole_source(column, chosen, used):
            roles[column.name] = Role("descriptor", (source.name,))
        else:
            roles[column.name] = Role("result" if column.is_numeric else "bookkeeping")
    return roles


def as_descriptor(column: Column, axes: Sequence[Column]) -> Role:
    """The role of a column that the user calls a descriptor."""
    known = ~column.is_gap[column.codes]
    for axis in sorted(axes, key=lambda axis: axis.size) if column.is_numeric else ():
        if len(np.unique(joined([axis, column], len(known))[known])) == len(np.unique(axis.codes[known])):
            return Role("descriptor", (axis.name,))
    raise InputError(f"{column.name} is no descriptor: it needs one number for each level of some axis.")


def _plain_role(column: Column, mark: float) -> Role | None:
    """What shows without looking at any other column."""
    is_setting = "None" in column.levels and (mark or names.lean(column.name)) > 0
    if column.is_gap.all() and not is_setting:
        return Role("empty")
    if column.size == 1:
        return Role("constant")
    if mark <= 0 and names.is_remark(column.name):
        return Role("bookkeeping")
    kind, recurs = names.replicate_kind(column.name), column.size <= len(column.codes) / 2
    is_numbered = column.is_consecutive and column.values[0] in (0, 1)
    if kind == "always" or (kind and is_numbered and recurs and not mark):
        return Role("replicate" if recurs or "seed" in names.words(column.name) else "bookkeeping")
    is_label = mark <= 0 and (names.is_identifier(column.name) or names.is_administrative(column.name))
    is_chosen = recurs or (column.is_numeric and column.style == "round" and not column.counts_rows)
    return Role("bookkeeping") if is_label and not is_chosen else None


class _Judge:
    def __init__(self, columns: Sequence[Column], targets: Sequence[str], marks: Mapping[str, float]) -> None:
        self.columns, self.marks, self.rows = columns, marks, len(columns[0].codes)
        self.targets = [column for column in columns if column.name in targets]
        plain = {x: _plain_role(x, marks.get(x.name, 0)) for x in columns if x.name not in targets}
        self.roles = {column.name: role for column, role in plain.items() if role}
        self.odds = {x: marks.get(x.name, clues.of_name(x)) for x, role in plain.items() if not role}
        # A seed that is new in every row would tell any rows apart.
        self.replicates = [
            x for x, role in plain.items() if role == Role("replicate") and x.size <= self.rows / 2
        ]
        # Replicates make every setting recur, so levels are counted against the different settings.
        repeated = [column for column, odds in self.odds.items() if self._repeats(column) and odds > -4]
        self.settings = evidence.cell_count(repeated, self.rows) if len(repeated) > 1 else self.rows
        self.factors = [column for column in repeated if self._recurs(column)][: clues.MOST_COMPARED]
        self.crossed: set[Column] = set()
        self.unfree: set[Column] = set()

    def weigh_values(self) -> None:
        for column in self.odds:
            if column.is_numeric:
                self.odds[column] += clues.of_numbers(column, self._recurs(column), self.settings)
            else:
                self.odds[column] += clues.of_words(column, self._recurs(column), self._repeats(column))
            self.odds[column] += clues.of_gaps(column, self.factors)
        for column in (
            x
            for x in self.odds
            if x.size > 5 and x.is_numeric and x.style != "round" and len(self.factors) > 1
        ):
            self.odds[column] -= 5 * any(abs(evidence.correlation(column, y)) > 0.98 for y in self.targets)
        factors = self.weigh_crossing()
        for column in (x for x in self._design() if x.is_tally and x.size > 4 and x not in self.crossed):
            others = [other for other in factors if other is not column]
            echoes = self.rows >= 12 and any(abs(evidence.correlation(column, y)) > 0.9 for y in self.targets)
            self.odds[column] -= 4 * evidence.is_explained(column, others) + 2 * (echoes and len(others) > 1)

    def weigh_crossing(self) -> list[Column]:
        """Gives the evident factors. A column that follows from some of them hides that they are crossed."""
        factors = [column for column in self._design() if self._recurs(column)]
        for column in filter(self._recurs, self.odds.keys() - self.crossed):
            if evidence.is_crossed(column, [other for other in factors if other is not column]):
                self.crossed.add(column)
                self.odds[column] += 4
        return factors

    def set_aside_functions(self) -> None:
        """Labels and sizes of combinations go first: beside one, its parts would seem to describe it."""
        used = functions.one_row_per_cell(self._design(), self.rows)
        suspects = [
            x for x, odds in self.odds.items() if odds > -_SETTLED and (x not in self.crossed or x.is_size)
        ]
        for column in sorted(suspects, key=lambda column: -column.size):
            coarser = [other for other in self._sources(column) if other.size < column.size]
            is_marked = self.marks.get(column.name, 0) > 0
            parts = () if is_marked and column.is_numeric else functions.parts_of(column, coarser, used)
            if parts:
                self._settle(column, Role("result" if column.is_numeric else "bookkeeping", parts))
        # Of two that follow from each other, the less round goes, or the less likely, or else the later.
        later_first = [x for x in suspects[::-1] if x in self.odds and self.marks.get(x.name, 0) <= 0]
        for column in sorted(later_first, key=lambda x: (not x.is_numeric, not x.is_odd, self.odds[x])):
            others = self._sources(column)
            if self.odds[column] < -4 or not self._repeats(column) or self._is_parent(column, others):
                continue
            if source := functions.sole_source(column, others, used):
                self._settle(column, Role("descriptor", (source.name,)))
            elif column.is_numeric and (pair := functions.pair_of_sources(column, others, used)):
                self._settle(column, Role("result", pair))

    def weigh_need(self) -> None:
        """A few levels that tell apart all the runs that the design leaves alike were part of it."""
        known = [*self._design(), *self.replicates]
        repeats = self.rows - evidence.cell_count(known, self.rows)
        for column in (x for x in self.odds if x not in known and self._repeats(x) and not x.is_odd):
            if repeats and evidence.cell_count([*known, column], self.rows) == self.rows:
                self.odds[column] += min(-repeats * math.log1p(-evidence.chance_of_match(column)), 4)

    def weigh_freedom(self) -> None:
        """Once the likeliest parameters tell all the runs apart, the others were not free."""
        design = sorted(self._design(), key=lambda column: (-self.odds[column], column.size))
        runs = evidence.cell_count([*design, *self.replicates], self.rows)
        for place in range(2, len(design)):
            free = [*design[:place], *self.replicates]
            if evidence.cell_count(free, self.rows) < runs:
                continue
            surprise = evidence.surprise_of_no_repeats(free, self.rows, runs)
            if self.replicates:  # They multiply the rows, and not the evidence.
                cells = evidence.cell_count(design[:place], self.rows)
                surprise = evidence.surprise_of_no_repeats(design[:place], self.rows, cells)
            for column in design[place:] if surprise >= 4 else ():
                if not (column in self.crossed or self._is_parent(column, free) or column.name in self.marks):
                    # A space-filling design avoids repeats too, but keeps its levels even.
                    is_even = column.is_balanced and (column.size <= 4 or surprise < 8)
                    least = 0 if is_even or not (column.is_numeric or column.is_flag) else -math.inf
                    self.odds[column] = max(self.odds[column] - min(surprise - 2, _SETTLED), least)
                    self.unfree.add(column)
            return

    def weigh_company(self) -> None:
        """What the evident parameters and results say of the other columns."""
        design, before = self._design(), dict(self.odds)
        parameters = [column for column, odds in before.items() if odds >= _EVIDENT][: clues.MOST_COMPARED]
        results = [*self.targets, *(column for column, odds in before.items() if odds <= -_EVIDENT)]
        completeness = evidence.completeness(design, self.replicates, self.rows)
        has_sampled = any(not column.is_whole for column in parameters if column not in design)
        # A sampler would have drawn the fractions too.
        is_grid = any(column.is_numeric and not column.is_whole and not column.is_odd for column in design)
        for column in (column for column, odds in before.items() if -5.5 < odds < _SETTLED):
            others = [other for other in parameters if other is not column]
            self.odds[column] += clues.of_kin(column, others, results)
            self.odds[column] -= 4 * (column.counts_rows and bool(others) and self.rows >= 8)
            if column in design or column in self.unfree:
                continue
            self.odds[column] += -min(completeness, 6) if design else 1.5
            if column.is_numeric and column.style != "round":
                self.odds[column] += clues.of_sampling(column, others, results, [*before])
                self.odds[column] -= 1.5 * (is_grid and not has_sampled)
                # Beside factors with a few round levels each, an odd count was more likely counted.
                self.odds[column] -= 1.5 * (column.is_whole and len(design) > 1 and not has_sampled)

    def weigh_sweep(self) -> None:
        """Where one column was varied, what moves with it beyond the target was measured."""
        sole, is_alone = self._sole_factor(), not self._design()
        beyond = self.columns[min(map(self.columns.index, self.targets)) :]
        for column in self.odds if sole else ():
            if is_alone:
                self.odds[column] += 2 if column is sole else -5 * column.is_odd
            if sole and sole not in beyond and column in beyond and column.name not in self.marks:
                self.odds[column] -= _SETTLED * (abs(evidence.correlation(column, sole)) > 0.7)

    def keep_recurring(self) -> None:
        """A few scattered values that keep recurring, and follow from no parameter, were no accident."""
        design = self._design()
        for column in (column for column in self.odds if column.is_odd):
            times = evidence.cell_count([*design, column], self.rows) / column.size
            if times >= 3 and clues.of_name(column) > -4 and column.name not in self.marks:
                is_free = not any(functions.follows(column, [other]) for other in design)
                if is_free and np.median(column.counts) > 2 and np.ptp(column.values) > 10 * column.size:
                    self.odds[column] = max(self.odds[column], 0)

    def weigh_places(self) -> None:
        """Labels may stand anywhere, so they say nothing of where the parameters end."""
        odds = dict.fromkeys(self.targets, -_SETTLED) | {
            column: odds
            for column, odds in self.odds.items()
            if odds > -_EVIDENT or (column.is_numeric and not clues.is_label(column))
        }
        placed = [column for column in self.columns if column in odds][:_MOST_PLACED]
        for column, added in zip(placed, evidence.odds_of_places([odds[x] for x in placed]), strict=True):
            if column in self.odds and not (clues.is_label(column) and added > 0):
                self.odds[column] += added

    def verdicts(self) -> dict[str, Role]:
        label = next(filter(clues.names_each_row, self.columns), None) if self.rows <= _SHORT else None
        rivals = (
            odds
            for column, odds in self.odds.items()
            if not column.is_odd or not names.direction(column.name)
        )
        if label and label.name in self.roles and max(rivals, default=0) < _EVIDENT:
            self.roles[label.name] = Role("parameter")  # Nothing else tells the runs apart.
            self.odds = dict.fromkeys(self.odds, -_SETTLED)
        ranked = [*sorted(self.odds.values(), reverse=True), -math.inf, -math.inf]
        for column, odds in self.odds.items():
            is_only_choice = odds == ranked[0] > -6 and ranked[1] < odds - 2
            is_measured = column.is_flag or (column.is_numeric and not column.counts_rows)
            if odds >= _SURE or is_only_choice:
                self.roles[column.name] = Role("parameter")
            elif odds > -_SURE:
                self.roles[column.name] = Role("doubt")
            else:
                is_result = is_measured and not names.is_administrative(column.name)
                self.roles[column.name] = Role("result" if is_result else "bookkeeping")
        return {column.name: self._rooted(column) for column in self.columns if column.name in self.roles}

    def _rooted(self, column: Column) -> Role:
        """What describes a descriptor describes its axis. What describes no axis is none."""
        role = self.roles[column.name]
        while role.kind == "descriptor" and (source := self.roles[role.sources[0]]).kind == "descriptor":
            role = source
        if role.kind == "descriptor" and self.roles[role.sources[0]].kind not in ("parameter", "doubt"):
            return Role("result" if column.is_numeric else "bookkeeping")
        return role

    def _sole_factor(self) -> Column | None:
        """In a short table, the one column that was varied: names, or numbers in their order."""
        likely = [column for column, odds in self.odds.items() if odds > -_SURE and self.rows <= _SHORT]
        found = (
            column
            for column in likely
            if (column.is_swept and (column is likely[0] or not column.is_odd))
            or (column is likely[0] and not column.is_numeric and self.odds[column] >= _EVIDENT)
        )
        return next(found, None)

    def _repeats(self, column: Column) -> bool:
        return column.size <= 0.8 * self.rows

    def _recurs(self, column: Column) -> bool:
        return column.size <= max(self.settings / 2, 2) and column.size < self.rows

    def _design(self) -> list[Column]:
        """The evident parameters that have levels."""
        found = (
            column for column, odds in self.odds.items() if odds >= _EVIDENT and self._has_levels(column)
        )
        return list(itertools.islice(found, clues.MOST_COMPARED))

    def _sources(self, column: Column) -> list[Column]:
        """What it may follow from. A large count may follow from a less evident parameter before it."""
        others = [other for other in self._design() if other is not column]
        if column.is_size:
            earlier = set(self.columns[: self.columns.index(column)]) - set(others)
            others += [x for x in self.factors if x in earlier and x in self.odds and not x.is_odd]
        return others

    def _has_levels(self, column: Column) -> bool:
        if not self._repeats(column) or not column.is_numeric or column.style == "round":
            return self._repeats(column)
        return column.is_rerun or (self._recurs(column) and not column.has_tails)

    def _settle(self, column: Column, role: Role) -> None:
        self.roles[column.name] = role
        del self.odds[column]

    def _is_parent(self, column: Column, others: Sequence[Column]) -> bool:
        """The parent of a condition follows from where its children are blank."""
        return not column.is_gap.any() and any(evidence.decides_gaps(column, other) for other in others)
