"""Tells parameters from results. Where the evidence is not decisive, or disagrees, the role is doubtful.

docs/tables.md lists the rules, and benchmarks/table_roles.py measures them.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from jtc.tables import evidence, functions, names, scores
from jtc.tables.columns import Column
from jtc.tables.names import Hint

_MOST_COMPARED = 40
_SUSPECTED, _PROVEN = 4.0, 9.0  # Surprises that chance gives once in 50 times, and once in 8,000.


class Role(NamedTuple):
    kind: Literal["parameter", "result", "replicate", "descriptor", "bookkeeping", "constant", "empty"]
    sources: tuple[str, ...] = ()  # The parameters from which it follows.
    is_doubtful: bool = False  # Then `kind` is only the likelier.


CHOSEN, MEASURED, LABEL = Role("parameter"), Role("result"), Role("bookkeeping")


def unchosen(column: Column) -> Role:
    is_measured = column.is_flag or (column.is_numeric and not column.counts_rows)
    return MEASURED if is_measured and not names.is_label(column.name) else LABEL


def _doubt(column: Column, is_likely: bool) -> Role:
    return (CHOSEN if is_likely else unchosen(column))._replace(is_doubtful=True)


def _looks_typed(column: Column) -> bool:
    """People choose words and round numbers, and use each more than once."""
    if not column.repeats or names.is_label(column.name):
        return False
    if column.is_numeric:
        return column.style == "round"
    is_verdict = all(map(scores.is_verdict, column.levels[:_MOST_COMPARED]))
    is_text = column.is_prose or (column.is_stamp and not column.recurs)
    return not (is_verdict or is_text or (column.is_flag and column.hint < 0))


def _keeps_recurring(column: Column, typed: Sequence[Column]) -> bool:
    """No measurement hits the same few numbers in different settings, and each about as often."""
    if not (column.is_numeric and column.repeats and column.hint > Hint.RESULT) or names.is_label(
        column.name
    ):
        return False
    settings = evidence.cell_count([*typed, column]) if typed else len(column.codes)
    is_even = column.is_rerun or (not column.has_tails and evidence.evenness(column) > -_SUSPECTED)
    return (
        is_even
        and column.size <= max(settings / 2, 4 if column.style == "counts" else 2)
        and (bool(typed) or column.hint >= 0)
    )


class Design:
    """Of a table's `columns`. `plain` has all but the targets, with the role of each where that is known.

    Attributes:
      factors: the columns whose few levels look chosen, the surest first.
      swept: the first column of numbers, if it rises or falls in every row and no factor precedes the target.
      crossed: those whose levels meet one another's in proportion, which proves that they were.
      spare: those after the first that tell all the runs apart, and the `sureness` that this is no accident.
      is_closed: whether the factors leave no freedom to any other column.
    """

    def __init__(self, columns: Sequence[Column], plain: Mapping[Column, Role | None]) -> None:
        self.columns, self.plain, self.rows = columns, plain, len(columns[0].codes)
        self.targets = [column for column in columns if column not in plain]
        marked = [column for column, role in plain.items() if role == CHOSEN]
        self.replicates = [x for x, role in plain.items() if role == Role("replicate") and x.recurs]
        self.open = [x for x, role in plain.items() if role is None]

        self.candidates = [x for x in self.open if x.is_numeric and x.hint >= 0 and not x.counts_rows]
        before = columns[: columns.index(self.targets[0])]
        self.first = [x for x in before if x in self.candidates][:1]
        typed = [*marked, *filter(_looks_typed, self.open)]
        self.swept = [x for x in (self.first if before else self.candidates[:1]) if x.is_swept]
        self.swept = [] if {*typed} & {*before} else self.swept
        typed = typed if marked or not (self.swept and self.first) else []
        recurring = [x for x in self.open if x not in typed and _keeps_recurring(x, typed[:_MOST_COMPARED])]
        likely = sorted([*typed, *recurring], key=self._unlikeliness)
        self.links = functions.links(self.open, likely[:_MOST_COMPARED])
        free = [x for x in (*marked, *self.open) if x.repeats and not self.links.get(x, (0, False))[1]]
        free = sorted(free, key=lambda x: (x not in likely, self._unlikeliness(x)))[:_MOST_COMPARED]
        self.crossed = evidence.crossed(free)
        self.factors = [*self.crossed, *(x for x in free if x in likely and x not in self.crossed)]
        self.spare, self.sureness = evidence.spare(self.factors, len(self.crossed))
        is_array = evidence.cell_count([*self.crossed, *self.swept]) == self.rows
        self.is_closed = is_array or evidence.is_closed(self.factors, self.replicates, _SUSPECTED)

    def roles(self) -> dict[str, Role]:
        roles = {column: role or self._role(column) for column, role in self.plain.items()}
        # A name such as commit or tag does not outweigh the design.
        remarks = (
            x for x, role in self.plain.items() if role == LABEL and x.name and names.is_remark(x.name)
        )
        roles |= {column: _doubt(column, True) for column in remarks if self._is_needed(column)}
        if CHOSEN not in roles.values():
            roles |= self._last_resort(roles)
        by_name = {column.name: role for column, role in roles.items()}
        for column, (kind, sources, is_doubtful) in roles.items():
            if kind == "descriptor" and by_name[sources[0]].kind != "parameter":
                by_name[column.name] = unchosen(column)._replace(is_doubtful=is_doubtful)
        return by_name

    def _last_resort(self, roles: Mapping[Column, Role]) -> dict[Column, Role]:
        """Something was varied: the one doubtful column, or else what names or counts the rows."""
        doubtful = [column for column, role in roles.items() if role.is_doubtful]
        labels = [x for x in self.open if roles[x] == LABEL and (x.counts_rows or x.names_rows)]
        labels = [x for x in labels if not (names.is_label(x.name) and (doubtful or x.counts_rows))]
        if len(rivals := [*doubtful, *labels[:1]]) == 1:
            return {rivals[0]: CHOSEN}
        is_likely = not any(role.kind == "parameter" for role in roles.values())
        return {label: _doubt(label, is_likely) for label in labels[:1]}

    def _role(self, column: Column) -> Role:
        sources, is_proven = self.links.get(column, ((), False))
        if column in self.crossed:
            return CHOSEN
        is_varied = column.size > 5 and any(other is not column for other in self.factors)
        if is_varied and any(evidence.is_conversion(column, target) for target in self.targets):
            return MEASURED
        if is_proven or (sources and column in self.factors and not self._is_spare(column, _PROVEN)):
            kind = "descriptor" if len(sources) == 1 else unchosen(column).kind
            return Role(kind, tuple(source.name for source in sources), not is_proven)
        if column in self.factors:
            return self._of_factor(column)
        if self._is_needed(column):
            return _doubt(column, True)
        if column.counts_rows or names.is_label(column.name):
            return unchosen(column)
        return self._of_scattered(column) if column.is_numeric else self._of_text(column)

    def _unlikeliness(self, column: Column) -> tuple[bool, ...]:
        """Odd numbers come late: a result is crossed with a parameter that has no effect on it."""
        is_result = column.is_numeric and column.hint == Hint.RESULT
        return self.plain[column] != CHOSEN, is_result, column.is_odd, column.hint < 0, not column.is_balanced

    def _of_factor(self, column: Column) -> Role:
        """Its values look chosen, so one sign against that makes a doubt, and two make a result."""
        others = [other for other in self.factors if other is not column]
        if any(evidence.decides_gaps(column, other) for other in others):
            return CHOSEN
        is_beyond, is_named = self._is_beyond_results(column, others), column.is_numeric and column.hint < 0
        is_plain = column.is_balanced and not (is_named or column.is_odd) and column.size <= 8
        is_spare = self._is_spare(column, _SUSPECTED)
        is_dependent = column.is_numeric and (is_spare or not is_plain) and self._is_dependent(column)
        # A design that fills the space avoids repeats too, but keeps its levels even.
        is_spare = is_spare and (is_beyond or is_dependent or not is_plain)
        is_result = is_named and column.hint == Hint.RESULT
        if (column.is_numeric or column.is_flag) and column.hint < Hint.SETTING:
            is_proven = is_spare and self._is_spare(column, _PROVEN)
            is_backed = is_beyond or is_spare or (is_dependent and is_named)
            if is_proven or ((is_result or is_dependent) and is_backed):
                return MEASURED
        is_stray = (
            column.is_odd
            and not column.is_rerun
            and (column.counts.min() == 1 or (is_beyond and column.size > 8))
        )
        is_patchy = column.is_patchy and column.hint <= 0
        if is_patchy and not any(evidence.decides_gaps(other, column) for other in others):
            return unchosen(column) if is_spare or is_beyond else _doubt(column, column.recurs)
        is_doubtful = is_result or is_dependent or is_spare or is_stray
        return _doubt(column, not (is_dependent or is_beyond)) if is_doubtful else CHOSEN

    def _of_scattered(self, column: Column) -> Role:
        """Numbers that seldom recur were swept, drawn by a sampler, or measured."""
        if column.hint == Hint.RESULT or (column.hint < 0 and column.is_odd):
            return MEASURED
        if column in self.swept:
            return CHOSEN
        earliest = self.factors or self.first or [x for x in self.open if x.names_rows]
        is_beyond, is_dependent = self._is_beyond_results(column, earliest), self._echoes(column)
        evenness, cells = evidence.evenness(column), evidence.cell_count(self.factors)
        is_drawn = self._is_drawn(column) and not (is_beyond or is_dependent)
        is_noisy = 4 * (evidence.cell_count([*self.factors, column]) - cells) >= self.rows - cells
        if self.is_closed and is_noisy:
            # Each cell of the factors may hold a search of its own.
            return _doubt(column, True) if is_drawn and self.rows >= 4 * cells else MEASURED
        is_counted = column.is_odd or evenness < -_SUSPECTED
        is_late = is_beyond or column.is_blank_unless_scored
        if is_counted and column.hint < Hint.SETTING and (is_late or is_dependent):
            return MEASURED
        # A column or two may be flat by chance. A sampler leaves more, none of which follows from the others.
        drawn = [x for x in self.candidates if x not in (*self.factors, *self.links) and self._is_drawn(x)]
        is_sampled = len(drawn) > 2 or not self.factors or any(x.hint == Hint.SETTING for x in drawn)
        if is_drawn and is_sampled:
            earlier = [*self.factors, *drawn[: drawn.index(column)]] if column in drawn else self.factors
            return _doubt(column, False) if evidence.is_explained(column, earlier) else CHOSEN
        is_likely = is_drawn or is_sampled or column.repeats
        return _doubt(column, is_likely and not (is_beyond or is_dependent))

    def _is_drawn(self, column: Column) -> bool:
        is_flat = evidence.evenness(column) > (_SUSPECTED if self.factors else 0)
        return column.hint == Hint.SETTING or (column.hint >= 0 and (is_flat or column.style == "round"))

    def _is_spare(self, column: Column, sureness: float) -> bool:
        return column in self.spare and self.sureness >= sureness

    def _of_text(self, column: Column) -> Role:
        is_label = names.ends_as_identifier(column.name) or column.is_serial or column.is_stamp
        if is_label or column.is_prose or column.repeats or self.is_closed or column.hint < 0:
            return unchosen(column)
        is_beyond = self._is_beyond_results(column, self.factors)
        return CHOSEN if column.hint > 0 and not is_beyond else _doubt(column, not is_beyond)

    def _is_needed(self, column: Column) -> bool:
        """Whether its few levels tell apart all the runs that the factors leave alike."""
        known = [*self.factors, *self.replicates]
        repeats = self.rows - evidence.cell_count(known)
        if not (repeats and column.recurs) or column.is_odd:
            return False
        surprise = -repeats * math.log1p(-evidence.chance_of_match(column))
        return surprise > 2 and evidence.cell_count([*known, column]) == self.rows

    def _is_dependent(self, column: Column) -> bool:
        return evidence.is_explained(column, [other for other in self.factors if other is not column])

    def _echoes(self, column: Column) -> bool:
        """Whether it moves with the factors, a result or an earlier column, as no sampler's draw would."""
        numeric = [x for x in self.open if x.is_numeric and x.size > 3 and x not in self.links]
        earlier = [x for x in numeric if self.open.index(x) < self.open.index(column)]
        results = [*self.targets, *(x for x in numeric if x.hint == Hint.RESULT)]
        least = min(max(0.7, 3.3 / math.sqrt(self.rows)), 0.95) if len(column.values) > 3 else 1
        # The only parameter may well move with its results.
        rivals = [(x, max(least, 0.9)) for x in results if self.factors or earlier]
        rivals += [(x, least) for x in earlier if x not in results]
        has_twin = any(abs(evidence.correlation(column, x)) > limit for x, limit in rivals[:_MOST_COMPARED])
        return has_twin or self._is_dependent(column)

    def _is_beyond_results(self, column: Column, parameters: Sequence[Column]) -> bool:
        """Whether it stands after a target or a named result, and all the `parameters` before that."""
        last = max(map(self.columns.index, parameters), default=len(self.columns))
        between = self.columns[last + 1 : self.columns.index(column)]
        return any(x in self.targets or (x.is_numeric and x.hint == Hint.RESULT) for x in between)
