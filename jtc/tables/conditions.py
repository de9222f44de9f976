"""Infers which combinations are possible, from where a table's parameters are blank."""

from collections.abc import Sequence

import numpy as np

from jtc.space.grid import Box
from jtc.tables.axes import Parameter


def infer(
    parameters: Sequence[Parameter], index: np.ndarray, blank_is_inactive: bool
) -> tuple[list[Box], list[str]]:
    """The boxes of a conditional grid, and a note on each condition. `index` has the scored rows.

    There is a box for each pattern of blanks. In it, an axis that decides a blank takes only the levels seen
    with that pattern. In a plain table, a blank that no axis decides is a level like any other.
    """
    conditional, limited, notes = [], set[int](), []
    axes = [parameter.axis for parameter in parameters]
    for mode, (parameter, axis) in enumerate(zip(parameters, axes, strict=True)):
        if not axis.is_conditional or parameter.size == 1:
            continue
        active = index[:, mode] != parameter.blank
        sizes = {
            other: candidate.size
            for other, candidate in enumerate(parameters)
            if other != mode and _decides(candidate, index[:, other], active)
        }
        parents = [other for other, size in sizes.items() if size == min(sizes.values())]
        for parent in parents:
            levels = " or ".join(axes[parent].labels[level] for level in np.unique(index[active, parent]))
            notes.append(f"{axis.name} applies only where {axes[parent].name} is {levels}.")
        if blank_is_inactive and not parents:
            notes.append(
                f"{axis.name} applies only to some rows, so only levels seen with it are combined with it."
            )
        if parents or blank_is_inactive:
            conditional.append(mode)
            limited.update(parents or range(len(axes)))

    blanks = [parameters[mode].blank for mode in conditional]
    patterns, pattern_of = np.unique(index[:, conditional] == np.array(blanks), axis=0, return_inverse=True)
    boxes: list[Box] = []
    for number, pattern in enumerate(patterns):
        box = [list(range(parameter.size)) for parameter in parameters]
        for mode, blank, is_blank in zip(conditional, blanks, pattern, strict=True):
            box[mode] = [level for level in box[mode] if (level == blank) == is_blank]
        for mode in limited:
            box[mode] = np.unique(index[pattern_of.ravel() == number, mode]).tolist()
        boxes.append(box)
    for mode in sorted(limited):
        if unscored := np.delete(axes[mode].labels, index[:, mode]).tolist():
            where = f"{axes[mode].name} is {', '.join(unscored[:9])}"
            notes.append(f"No score shows what applies where {where}. A list of grids can say so.")
    return boxes, notes


def _decides(parent: Parameter, levels: np.ndarray, active: np.ndarray) -> bool:
    """Whether the level alone says if a row is `active`. A sibling, merely blank with it, does not."""
    on, off = set(levels[active].tolist()), set(levels[~active].tolist())
    by_chance = len(on | off) > max(len(levels) / 2, 3)
    return not (on & off or by_chance or parent.bins) and all(side - {parent.blank} for side in (on, off))
