"""What the user says of a table, and the roles that follow from that and from the evidence."""

import dataclasses
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from jtc.errors import InputError, listing
from jtc.io.text import printable
from jtc.space.grid import MAX_AXES
from jtc.tables import names, roles, shapes
from jtc.tables.columns import Column
from jtc.tables.layouts import Layout
from jtc.tables.roles import Role
from jtc.tables.sheet import Sheet

Names = str | Sequence[str] | None


class Doubt(InputError):
    """The roles of some columns are in doubt."""

    def __init__(self, message: str, axes: Sequence[str] = (), doubtful: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.axes, self.doubtful = axes, doubtful


@dataclasses.dataclass(frozen=True)
class Choices:
    """The options of `read`. Unless it `may_range`, every value of an axis is a level."""

    axes: Names = None
    grid: Any = None
    ignore: Names = None
    descriptors: Names = None
    sheet: str | None = None
    across: str | None = None
    blanks: str | None = None
    may_range: bool = True


def listed(given: Names) -> list[str]:
    return [] if given is None else [given] if isinstance(given, str) else list(given)


def settled_roles(
    sheet: Sheet,
    layout: Layout,
    columns: Mapping[str, Column],
    targets: Sequence[str],
    declared: Sequence[str],
    choices: Choices,
) -> tuple[dict[str, Role], list[str]]:
    """Each column's role, and the columns of the axes in their order."""
    given = [*map(layout.axis_column, listed(choices.descriptors))]
    named = [*dict.fromkeys([*map(layout.axis_column, listed(choices.axes)), *declared])]
    for name in (name for name in (*named, *given) if name in targets):
        raise InputError(f"{name} cannot be both the target and an axis.")
    marks = {**layout.marks(), **sheet.marks}
    judged = [column for name, column in columns.items() if name not in given]
    if choices.axes is None and sheet.grid is None:
        decided = roles.decide(judged, targets, marks | dict.fromkeys(named, shapes.MARKED))
        constant = [name for name, role in decided.items() if role.kind == "constant"]
        # A setting that never changes is an axis of one level, so that each cell is a whole run.
        kept = [name for name in constant if marks.get(name, 0) > 0 or is_setting(name, layout)]
        varied = [name for name, role in decided.items() if role.kind in ("parameter", "doubt")]
        decided |= dict.fromkeys(
            [*named, *(kept if len(varied + kept) <= MAX_AXES else [])], Role("parameter")
        )
        named = [name for name in columns if decided.get(name) == Role("parameter")]
    else:
        decided = roles.beside(judged, named, targets)
    if doubtful := [name for name, role in decided.items() if role.kind == "doubt"]:
        _ask([*map(layout.axis_name, named)], [*map(layout.axis_name, doubtful)])
    for name in given:
        decided[name] = roles.as_descriptor(columns[name], [columns[axis] for axis in named])
    return decided, named


def is_setting(name: str, layout: Layout) -> bool:
    is_label = names.is_remark(name) or names.is_administrative(name) or names.is_identifier(name)
    is_label = is_label or name == "n_jobs"  # It changes no result.
    return name.casefold().startswith(layout.prefix) and (
        bool(layout.tool) or (not is_label and names.lean(name) >= 0)
    )


def _ask(axes: Sequence[str], doubtful: Sequence[str]) -> None:
    def flag(chosen: Sequence[str]) -> str:
        return shlex.quote(f"--axes={','.join(chosen)}")

    ways = [f"  {flag([*axes, *doubtful])}  if {'it was' if len(doubtful) == 1 else 'they were'} chosen"]
    ways += [f"  {flag(axes)}  if measured"] * bool(axes)
    question = f"Was {listing(doubtful)} chosen for each run, or measured? The table does not show. Add"
    raise Doubt("\n".join(map(printable, [question, *ways])), axes, doubtful)
