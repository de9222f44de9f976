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
from jtc.tables import evidence, names
from jtc.tables.columns import Column, joined

Kind = Literal["parameter", "result", "replicate", "descriptor", "bookkeeping", "constant", "empty", "doubt"]

_SURE, _EVIDENT = 1.0, 2.0  # Log odds: to decide a role, and to count as evidence on other columns.
_UNLIKELY = 7.0  # A surprise that chance gives once in a thousand times.
_MOST_COMPARED, _COMPARED_ROWS = 40, 3000
# By the style of the numbers: where each level recurs, and where most rows have their own.
_RECURRING = {"round": 4.5, "counts": 2.0, "irregular": 1.5}
_VARIED = {"round": 2.5, "counts": 0.0, "irregular": -0.5}


class Role(NamedTuple):
    kind: Kind
    sources: tuple[str, ...] = ()  # The parameters from which it follows.


def decide(columns: Sequence[Column], targets: Sequence[str], marks: Mapping[str, float]) -> dict[str, Role]:
    """The role of each column but the targets. `marks` are log odds from the layout, in place of the name's."""
    roles = {
        column.name: role
        for column in columns
        if column.name not in targets and (role := _plain_role(column, marks.get(column.name, 0)))
    }
    judge = _Judge(columns, targets, marks, roles)
    judge.weigh_values()
    judge.set_aside_functions()
    judge.weigh_design()
    return judge.verdicts()


def beside(columns: Sequence[Column], axes: Sequence[str], targets: Sequence[str]) -> dict[str, Role]:
    """The roles, where the user has named the parameters."""
    chosen = [column for column in columns if column.name in axes]
    used, roles = _one_row_per_cell(chosen, len(columns[0].codes)), {}
    for column in (column for column in columns if column.name not in targets):
        if column.name in axes:
            roles[column.name] = Role("parameter")
        elif role := _plain_role(column, 0):
            roles[column.name] = role
        elif source := _sole_source(column, chosen, used):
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
    if column.is_gap.all() and "None" not in column.levels:
        return Role("empty")
    if column.size == 1:
        return Role("constant")
    if mark <= 0 and names.is_remark(column.name):
        return Role("bookkeeping")
    kind, recurs = names.replicate_kind(column.name), column.size <= len(column.codes) / 2
    is_numbered = column.is_consecutive and column.values[0] in (0, 1)
    if kind == "always" or (kind and is_numbered and recurs and mark <= 0):
        return Role("replicate" if recurs or "seed" in names.words(column.name) else "bookkeeping")
    is_label = names.is_identifier(column.name) or names.is_administrative(column.name)
    if mark <= 0 and is_label and not recurs and not (column.is_numeric and column.style == "round"):
        return Role("bookkeeping")
    if column.counts_rows and mark <= 0 and is_label:
        return Role("bookkeeping")
    return None


class _Judge:
    def __init__(
        self,
        columns: Sequence[Column],
        targets: Sequence[str],
        marks: Mapping[str, float],
        roles: dict[str, Role],
    ) -> None:
        self.columns, self.marks, self.roles, self.rows = columns, marks, roles, len(columns[0].codes)
        self.targets = [column for column in columns if column.name in targets]
        self.open = [column for column in columns if column.name not in roles and column.name not in targets]
        self.replicates = [column for column in columns if roles.get(column.name) == Role("replicate")]
        self.odds = {column: marks.get(column.name, self._odds_of_name(column)) for column in self.open}
        # Replicates make every setting recur, so levels are counted against the different settings.
        repeated = [column for column in self.open if self._repeats(column) and self.odds[column] > -4]
        self.settings = evidence.cell_count(repeated, self.rows) if len(repeated) > 1 else self.rows
        self.crossed: set[Column] = set()
        self._parents = [column for column in self.open if self._recurs(column) and self.odds[column] > -4]

    def weigh_values(self) -> None:
        for column in self.open:
            self.odds[column] += self._odds_of_values(column) + self._odds_of_gaps(column)
        factors = [column for column in self._design() if self._recurs(column)]
        for column in filter(self._recurs, self.open):
            if evidence.is_crossed(column, [other for other in factors if other is not column]):
                self.crossed.add(column)
                self.odds[column] += 4

    def set_aside_functions(self) -> None:
        """Labels of combinations, descriptors of a parameter, and sizes that follow from two."""
        used = _one_row_per_cell(self._design(), self.rows)
        for column in sorted(self._design(), key=lambda column: -column.size):
            if parts := self._parts_of_label(column):
                self._settle(column, Role("bookkeeping", parts))
        for column in sorted(self.open[::-1], key=lambda column: (not column.is_numeric, self.odds[column])):
            others = [other for other in self._design() if other is not column]
            if self.odds[column] < -4 or not self._repeats(column) or self._is_protected(column, others):
                continue
            is_marked = self.marks.get(column.name, 0) > 0
            if (source := _sole_source(column, others, used)) and not is_marked:
                self._settle(column, Role("descriptor", (source.name,)))
            elif column.is_numeric and not is_marked and (pair := _pair_of_sources(column, others, used)):
                self._settle(column, Role("result", pair))

    def weigh_design(self) -> None:
        self._weigh_freedom()
        design, before = self._design(), dict(self.odds)
        parameters = [column for column in self.open if before[column] >= _EVIDENT][:_MOST_COMPARED]
        results = [*self.targets, *(column for column in self.open if before[column] <= -_EVIDENT)]
        whole = max(
            evidence.surprise_of_no_repeats([*design, *self.replicates[:1]], self.rows, self.rows)
            if not any(column.size > self.rows / 2 for column in self.replicates)
            else 0,
            evidence.surprise_of_even_repeats(design, self.rows),
        )
        has_sampled = any(not column.is_whole for column in parameters if column not in design)
        for column in self.open:
            if not -5.5 < before[column] < _UNLIKELY:
                continue
            others = [other for other in parameters if other is not column]
            self.odds[column] += self._odds_of_place(column, others, results)
            if column in design:
                continue
            self.odds[column] += -min(whole, 6) if design else 1.5
            if column.is_numeric and column.style != "round":
                self.odds[column] += self._odds_of_sampling(column, others, results)
                # Beside factors with a few round levels each, an odd count was more likely counted.
                self.odds[column] -= 1.5 * (column.is_whole and len(design) > 1 and not has_sampled)

    def verdicts(self) -> dict[str, Role]:
        best = max(self.open, key=self.odds.__getitem__, default=None)
        for column in self.open:
            odds = self.odds[column]
            is_only_choice = (
                column is best and odds > -6 and sum(x > odds - 2 for x in self.odds.values()) == 1
            )
            is_measured = column.is_flag or (column.is_numeric and not column.counts_rows)
            other: Kind = (
                "result" if is_measured and not names.is_administrative(column.name) else "bookkeeping"
            )
            kind: Kind = (
                "parameter" if odds >= _SURE or is_only_choice else "doubt" if odds > -_SURE else other
            )
            self.roles[column.name] = Role(kind)
        return {column.name: self.roles[column.name] for column in self.columns if column.name in self.roles}

    def _repeats(self, column: Column) -> bool:
        return column.size <= max(0.8 * self.rows, 2)

    def _recurs(self, column: Column) -> bool:
        return column.size <= max(self.settings / 2, 2)

    def _design(self) -> list[Column]:
        """The evident parameters that have levels."""
        found = (column for column in self.open if self.odds[column] >= _EVIDENT and self._has_levels(column))
        return list(itertools.islice(found, _MOST_COMPARED))

    def _has_levels(self, column: Column) -> bool:
        if self._recurs(column) and (not column.is_numeric or column.style != "irregular"):
            return True
        is_chosen = not column.is_numeric or column.style == "round" or np.median(column.counts) > 1
        return self._repeats(column) and bool(is_chosen)

    def _settle(self, column: Column, role: Role) -> None:
        self.roles[column.name] = role
        self.open.remove(column)
        del self.odds[column]

    def _odds_of_name(self, column: Column) -> float:
        if names.is_administrative(column.name):
            return -2 if column.is_numeric else -6
        if names.is_identifier(column.name):
            return -2
        lean = names.lean(column.name)
        # A loss or a metric whose cells are words was chosen.
        return lean if column.is_numeric or column.is_flag else max(lean, -1)

    def _odds_of_values(self, column: Column) -> float:
        if column.counts_rows:
            return -3
        if not column.is_numeric:
            if column.is_stamp:
                return 0 if self._recurs(column) else -8
            if np.mean([level.count(" ") for level in column.levels]) > 5 and "(" not in column.levels[0]:
                return -2  # Sentences.
            is_listed = all(level[:1] in "([" for level in column.levels)
            is_named = len({names.stem(level) for level in column.levels}) > 1
            return 4 if self._repeats(column) else 1.5 if is_listed or (self.rows < 8 and is_named) else -4
        if not self._recurs(column):
            is_rerun = (
                column.is_precise and np.median(column.counts) > 1
            )  # No measurement repeats so exactly.
            return _VARIED[column.style] + 3 * bool(is_rerun)
        has_strays = np.mean(column.counts == 1) > 1 / 3 and column.counts.mean() >= 3
        return _RECURRING[column.style] - 1.5 * bool(has_strays)

    def _odds_of_gaps(self, column: Column) -> float:
        """A run that gave no score still has its parameters, and has few of its other results."""
        filled, blank_share = column.filled_elsewhere, column.is_gap[column.codes].mean()
        is_patchy = blank_share > 0.5 or (
            len(column.values) == 1 and column.is_numeric and "" in column.levels
        )
        if is_patchy and not any(evidence.decides_gaps(x, column) for x in self._parents if x is not column):
            return -5
        if not len(filled) or blank_share > 0.1:
            return 0
        return -min(3 + len(filled), 6) if not filled.any() else 1.5 * bool(filled.all())

    def _parts_of_label(self, column: Column) -> tuple[str, ...]:
        """The parameters whose combination a text such as lr0.1_bs32 stands for."""
        if column.is_numeric:
            return ()
        every = np.arange(self.rows)
        parts = [
            other
            for other in self._design()
            if other.size < column.size and evidence.surprise_of_function(other, [column], every) > 0
        ]
        if len(parts) < 2 or evidence.cell_count(parts, self.rows) < column.size:
            return ()
        is_design = evidence.fill(parts, self.rows) >= 0.5 or all(
            part.size <= column.size / 2 for part in parts
        )
        return tuple(part.name for part in parts) if is_design else ()

    def _is_protected(self, column: Column, others: Sequence[Column]) -> bool:
        """A factor of a fractional design follows from the others, and so does the parent of a condition."""
        return column in self.crossed or (
            not column.is_gap.any() and any(evidence.decides_gaps(column, other) for other in others)
        )

    def _weigh_freedom(self) -> None:
        """Once the likeliest parameters tell all the settings apart, the others were not free."""
        design = sorted(self._design(), key=lambda column: (-self.odds[column], column.size))
        settings = evidence.cell_count(design, self.rows)
        for place in range(2, len(design)):
            free = design[:place]
            if evidence.cell_count(free, self.rows) < settings:
                continue
            surprise = evidence.surprise_of_no_repeats(free, self.rows, settings)
            for column in design[place:] if surprise >= 4 else ():
                if not (self._is_protected(column, free) or self.marks.get(column.name, 0) > 0):
                    # A space-filling design avoids repeats too, but keeps its levels even.
                    least = 0 if column.is_balanced and column.size <= 4 else -math.inf
                    self.odds[column] = max(self.odds[column] - min(surprise - 2, _UNLIKELY), least)
            return

    def _odds_of_place(
        self, column: Column, parameters: Sequence[Column], results: Sequence[Column]
    ) -> float:
        """People keep parameters together, and results too. That counts if the evident ones are kept so."""
        signs = dict.fromkeys(parameters, 1) | dict.fromkeys(results, -1)
        kin = {sign for other, sign in signs.items() if other is not column and _are_kin(column, other)}
        place = self.columns.index(column)
        left, right = (
            [signs[other] for other in side if other in signs]
            for side in (self.columns[:place], self.columns[place + 1 :])
        )
        if np.count_nonzero(np.diff(left + right)) > 1:
            return 2 * sum(kin)
        if not parameters:  # The target usually comes after them.
            return 2 * sum(kin) + (1 if not left else -1.5 if not right and len(left) < place else 0)
        return 2 * sum(kin) + 1.5 * float(np.mean(left[-1:] + right[:1]))

    def _odds_of_sampling(
        self, column: Column, parameters: Sequence[Column], results: Sequence[Column]
    ) -> float:
        """A sampler draws a parameter evenly, and without regard to the others."""
        odds = float(np.clip(evidence.evenness(column) / 2, -1.5, 1)) - 4 * evidence.is_explained(
            column, parameters
        )
        rivals = (other for other in results[:_MOST_COMPARED] if other is not column and other.is_numeric)
        echoes = (
            parameters and self.rows >= 8 and any(abs(evidence.correlation(column, x)) > 0.9 for x in rivals)
        )
        return odds - 2 * bool(echoes)


def _are_kin(first: Column, second: Column) -> bool:
    return names.stem(first.name) == names.stem(second.name)


def _one_row_per_cell(design: Sequence[Column], rows: int) -> np.ndarray:
    """Replicates agree in everything that was chosen, so they show nothing of what follows from what."""
    return np.unique(joined(design, rows), return_index=True)[1]


def _sole_source(column: Column, others: Sequence[Column], used: np.ndarray) -> Column | None:
    """Words never follow from a number: an optimiser is still chosen where each has its own rates."""
    every = np.arange(len(column.codes))
    for other in sorted(others, key=lambda other: (other.is_numeric, other.size)):
        if other.size < column.size or (other.is_numeric and not column.is_numeric):
            continue
        is_function = evidence.surprise_of_function(column, [other], every) > 0
        if is_function and evidence.surprise_of_function(column, [other], used) >= _UNLIKELY - 2 * (
            other.size == column.size
        ):
            return other
    return None


def _pair_of_sources(column: Column, others: Sequence[Column], used: np.ndarray) -> tuple[str, ...]:
    some = used[:: len(used) // _COMPARED_ROWS + 1]
    for pair in itertools.combinations(others, 2):
        if pair[0].size * pair[1].size >= column.size > min(pair[0].size, pair[1].size):
            surprise = evidence.surprise_of_function(column, pair, some)
            if surprise >= _UNLIKELY + math.log(len(others)) and evidence.surprise_of_function(
                column, pair, used
            ):
                return pair[0].name, pair[1].name
    return ()
