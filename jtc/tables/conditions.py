"""Infers which combinations are possible, from where a table's parameters are blank."""

from collections.abc import Sequence

import numpy as np

from jtc.tables.axes import Axis

Box = list[list[int]]


def infer(axes: Sequence[Axis], index: np.ndarray, blank_is_inactive: bool) -> tuple[list[Box], list[str]]:
    """The boxes of a conditional grid, and a note on each condition. `index` has the scored rows.

    There is a box for each pattern of blanks. In it, an axis that decides a blank takes only the levels seen
    with that pattern. In a plain table, a blank that no axis decides is a level like any other.
    """
    conditional, limited, notes = [], set[int](), []
    for at, axis in enumerate(axes):
        if axis.blank is None or len(axis.levels) == 1:
            continue
        active = index[:, at] != axis.blank
        deciding = [
            other
            for other in range(len(axes))
            if other != at and _decides(axes[other], index[:, other], active)
        ]
        fewest = min((len(axes[other].levels) for other in deciding), default=0)
        parents = [other for other in deciding if len(axes[other].levels) == fewest]
        for parent in parents:
            levels = " or ".join(axes[parent].spellings[level] for level in np.unique(index[active, parent]))
            notes.append(f"{axis.name} applies only where {axes[parent].name} is {levels}.")
        if blank_is_inactive and not parents:
            notes.append(
                f"{axis.name} applies only to some rows, so only levels seen with it are combined with it."
            )
        if parents or blank_is_inactive:
            conditional.append(at)
            limited.update(parents or range(len(axes)))

    blanks = index[:, conditional] == np.array([axes[at].blank for at in conditional])
    patterns, pattern_of = np.unique(blanks, axis=0, return_inverse=True)
    boxes = []
    for number, pattern in enumerate(patterns):
        box = [list(range(len(axis.levels))) for axis in axes]
        for at, is_blank in zip(conditional, pattern, strict=True):
            box[at] = [level for level in box[at] if (level == axes[at].blank) == is_blank]
        for at in limited:
            box[at] = np.unique(index[pattern_of.ravel() == number, at]).tolist()
        boxes.append(box)
    for at in sorted(limited):
        unknown = sorted(set(range(len(axes[at].levels))) - set(index[:, at].tolist()))
        if unknown:
            levels = ", ".join(axes[at].spellings[level] for level in unknown[:9])
            notes.append(
                f"No score shows what applies where {axes[at].name} is {levels}. A list of grids can say so."
            )
    return boxes, notes


def _decides(axis: Axis, levels: np.ndarray, active: np.ndarray) -> bool:
    """Whether the level alone says if a row is `active`. A sibling, merely blank with it, does not."""
    on, off = set(levels[active].tolist()), set(levels[~active].tolist())
    by_chance = len(on | off) > max(len(levels) / 2, 3)
    return not (on & off or by_chance or axis.bins) and bool(on - {axis.blank}) and bool(off - {axis.blank})
