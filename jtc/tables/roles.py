"""Each column's role: from what the user says, from what shows in the column alone, or from the design."""

from collections.abc import Mapping, Sequence

import numpy as np

from jtc.doubts import Doubt
from jtc.errors import InputError, listing
from jtc.grid.grid import MAX_AXES
from jtc.tables import functions, names
from jtc.tables.choices import Choices, listed
from jtc.tables.columns import Column, joined
from jtc.tables.design import CHOSEN, LABEL, Design, Role, unchosen
from jtc.tables.layouts import Layout

_MOST_ALTERNATIVES = 4


def settle(
    layout: Layout,
    columns: Mapping[str, Column],
    targets: Sequence[str],
    marks: Mapping[str, bool],
    declared: Sequence[str],
    choices: Choices,
) -> tuple[dict[str, Role], list[str]]:
    """Each column's role, and the columns of the axes in their order.

    `marks` say which columns are parameters, where the source does. The `declared` ones are a grid's.
    """
    descriptors = [*map(layout.axis_column, listed(choices.descriptors))]
    axes = [*dict.fromkeys([*map(layout.axis_column, listed(choices.axes)), *declared])]
    for name in (name for name in (*axes, *descriptors) if name in targets):
        raise InputError(f"{name} cannot be both the target and an axis.")
    judged = [column for name, column in columns.items() if name not in descriptors]
    if choices.axes is not None:
        roles = _beside([columns[name] for name in axes], [x for x in judged if x.name not in targets])
    else:
        marks = {**marks, **dict.fromkeys(axes, True)}
        plain = {x: _plain_role(x, marks.get(x.name)) for x in judged if x.name not in targets}
        roles = Design(judged, plain).roles()
        # A setting that never changes is an axis of one level, so that each cell is a whole run.
        fixed = [x for x, role in roles.items() if role.kind == "constant" and is_setting(x, layout, marks)]
        has_room = len(fixed) + sum(role.kind == "parameter" for role in roles.values()) <= MAX_AXES
        roles |= dict.fromkeys([*axes, *fixed * has_room], CHOSEN)
        _check_sure(layout, roles, fixed)
        axes = [name for name, role in roles.items() if role == CHOSEN]
    for name in descriptors:
        roles[name] = _as_descriptor(columns[name], [columns[axis] for axis in axes])
    return roles, axes


def is_setting(name: str, layout: Layout, marks: Mapping[str, bool]) -> bool:
    """Of a column that never changes. n_jobs changes no result."""
    is_plain = not (names.is_remark(name) or names.is_label(name) or name == "n_jobs" or layout.tool)
    return marks.get(name, is_plain and names.hint(name) >= 0)


def _plain_role(column: Column, mark: bool | None) -> Role | None:
    """What shows without looking at any other column."""
    if column.is_gap.all() and not ("None" in column.levels and (mark or names.hint(column.name) > 0)):
        return Role("empty")
    if column.size == 1:
        return Role("constant")
    kind = names.replicate_kind(column.name)
    is_numbered = column.is_consecutive and column.values[0] in (0, 1)
    if kind == "always" or (kind and is_numbered and column.recurs and mark is None):
        return Role("replicate") if column.recurs or "seed" in names.words(column.name) else LABEL
    if mark is not None:
        return CHOSEN if mark else unchosen(column)
    is_index_of_names = not column.name and column.names_rows  # As pandas saves one.
    return LABEL if names.is_remark(column.name) and not is_index_of_names else None


def _beside(axes: Sequence[Column], columns: Sequence[Column]) -> dict[str, Role]:
    """The roles, where the user has named the parameters."""
    links, roles = functions.links([x for x in columns if x not in axes], axes), {}
    for column in columns:
        sources, is_proven = links.get(column, ((), False))
        if column in axes:
            roles[column.name] = CHOSEN
        elif is_proven and len(sources) == 1 and sources[0] in axes:
            roles[column.name] = _plain_role(column, None) or Role("descriptor", (sources[0].name,))
        else:
            roles[column.name] = _plain_role(column, None) or unchosen(column)
    return roles


def _as_descriptor(column: Column, axes: Sequence[Column]) -> Role:
    known = ~column.is_gap[column.codes]
    for axis in sorted(axes, key=lambda axis: axis.size) if column.is_numeric else ():
        if len(np.unique(joined([axis, column], len(known))[known])) == len(np.unique(axis.codes[known])):
            return Role("descriptor", (axis.name,))
    raise InputError(f"{column.name} is no descriptor: it needs one number for each level of some axis.")


def _check_sure(layout: Layout, roles: Mapping[str, Role], fixed: Sequence[str]) -> None:
    """The first answer has the likelier role of each doubtful column, and each other answer changes one."""
    doubtful = [name for name, role in roles.items() if role.is_doubtful]
    likely = {name for name, role in roles.items() if role.kind == "parameter" and name not in fixed}
    answers = {}
    for axes in [likely, *(likely ^ {name} for name in doubtful[:_MOST_ALTERNATIVES])]:
        chosen = [layout.axis_name(name) for name in doubtful if name in axes]
        meaning = f"you set {listing(chosen)}" + " alone" * (len(chosen) < len(doubtful))
        if axes:
            options = {"axes": [layout.axis_name(name) for name in roles if name in axes]}
            answers[meaning if chosen else "you did not"] = options
    if doubtful:
        asked = listing(map(layout.axis_name, doubtful))
        raise Doubt(f"Did you set {asked} for each run? The table does not show it.", answers)
