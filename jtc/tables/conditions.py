"""Infers which combinations are possible, from where a table's parameters are blank."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jtc.errors import listing
from jtc.grid.levels import is_inactive, is_number
from jtc.tables.axes import Parameter

_FEWEST_BLANKS = 5  # Fewer, beside one level of a number, are as likely runs that did not log the parameter.
_SHARE_OF_A_LEVEL = 0.6  # A blank that is a setting, such as no limit, occurs about as often as the others.


class Conditions(NamedTuple):
    boxes: list[list[list[int]]]
    notes: list[str]
    unlogged: set[int]  # The axes whose blanks are gaps in the record.


def infer(
    parameters: Sequence[Parameter], index: np.ndarray, tool: str | None, blanks_are_exact: bool
) -> Conditions:
    """`index` has the rows that were run.

    There is a box for each pattern of blanks. In it, an axis that decides a blank takes only the levels seen
    with that pattern. A blank that no axis decides is a level like any other, unless it is rare.
    """
    conditional, limited, notes, unlogged = [], set[int](), [], set()
    axes = [parameter.axis for parameter in parameters]
    is_active = {
        mode: index[:, mode] != parameter.blank
        for mode, parameter in enumerate(parameters)
        if parameter.axis.is_conditional and parameter.size > 1
    }
    for mode, active in is_active.items():
        name = axes[mode].name
        sizes = {
            other: candidate.size
            for other, candidate in enumerate(parameters)
            if other != mode and _decides(candidate, index[:, other], active, tool is not None)
        }
        parents = [other for other, size in sizes.items() if size == min(sizes.values())]
        for parent in parents:
            levels = (axes[parent].labels[level] or "blank" for level in np.unique(index[active, parent]))
            notes.append(f"{name} applies only where {axes[parent].name} is {' or '.join(levels)}.")
        has_twin = any(other != mode and (pattern == active).all() for other, pattern in is_active.items())
        if parents or blanks_are_exact or (tool == "Optuna" and has_twin):
            conditional.append(mode)
            limited.update(parents or range(len(axes)))
            if not parents:
                notes.append(
                    f"{name} applies only to some rows, so only levels seen with it are combined with it."
                )
        elif tool != "Optuna" and _is_rare(parameters[mode], active):
            unlogged.add(mode)
            notes.append(
                f"{name} is blank in {np.sum(~active):,} runs, which is taken for a gap and never offered."
            )
        else:
            notes.append(f"A blank {name} is a level of its own, since no other axis decides it.")

    blanks = [parameters[mode].blank for mode in conditional]
    patterns, pattern_of = np.unique(index[:, conditional] == np.array(blanks), axis=0, return_inverse=True)
    boxes = []
    for number, pattern in enumerate(patterns):
        box = [list(range(parameter.size)) for parameter in parameters]
        for mode, blank, is_blank in zip(conditional, blanks, pattern, strict=True):
            box[mode] = [level for level in box[mode] if (level == blank) == is_blank]
        for mode in limited:
            box[mode] = np.unique(index[pattern_of.ravel() == number, mode]).tolist()
        boxes.append(box)
    for mode in sorted(mode for mode in limited if not axes[mode].ranges):
        if unscored := np.delete(axes[mode].labels, index[:, mode]).tolist():
            where = f"{axes[mode].name} is {listing(label or 'blank' for label in unscored)}"
            notes.append(f"No score shows what applies where {where}. A list of grids can say so.")
    return Conditions(boxes, notes, unlogged)


def _decides(parent: Parameter, levels: np.ndarray, active: np.ndarray, is_export: bool) -> bool:
    """Whether the level alone says if a row is `active`. A sibling, merely blank with it, does not."""
    on, off = set(levels[active].tolist()), set(levels[~active].tolist())
    by_chance = len(on | off) > max(len(levels) / 2, 3)
    given = [level for level in parent.axis.levels if not is_inactive(level)]
    # A count of 0 or 1 often switches another parameter off.
    is_amount = all(map(is_number, given)) and not {parent.axis.levels[level] for level in off} <= {0, 1}
    if is_amount and not is_export and np.sum(~active) < _FEWEST_BLANKS:
        return False
    return not (on & off or by_chance or parent.axis.ranges) and all(
        side - {parent.blank} for side in (on, off)
    )


def _is_rare(parameter: Parameter, active: np.ndarray) -> bool:
    is_listed = "" in parameter.declared
    usual = np.sum(active) / (1 if parameter.axis.ranges else parameter.size - 1)
    return bool(np.sum(~active) < _SHARE_OF_A_LEVEL * usual) and not is_listed
