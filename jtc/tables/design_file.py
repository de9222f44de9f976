"""NAME.design.json: the space and the goal of a first design, kept beside its sheet.

A plate's few runs could not show which columns were set, or which levels are still to be tried.
"""

import dataclasses
import json
from pathlib import Path

from jtc.errors import check_format
from jtc.io import files
from jtc.tables.sheet import Sheet
from jtc.trials.study.definition import Definition

SUFFIX, FORMAT = ".design.json", 1


def write(sheet: Path, definition: Definition) -> None:
    content = {"jtc_design": FORMAT, **definition.to_settings()}
    files.write_output(sheet.with_suffix(SUFFIX), json.dumps(content))


def applied(sheet: Sheet, path: Path) -> Sheet:
    """With its own design, or with the one in its folder that has just these columns, as for a copy."""
    columns, own, found = {name.casefold() for name in sheet.text.columns}, path.with_suffix(SUFFIX), {}
    for file in [own] if own.is_file() else sorted(path.parent.glob(f"*{SUFFIX}")):
        with files.naming_errors(file, "design"):
            content = json.loads(file.read_bytes())
            check_format(file, content["jtc_design"], FORMAT)
            design = Definition.from_settings(content)
        names = {name.casefold() for name in (*design.grid.names, *design.goal.signs)}
        if names == columns or (file == own and names < columns):
            found[json.dumps(content)] = file, design
    if len(found) != 1:
        return sheet
    [(file, design)] = found.values()
    return dataclasses.replace(
        sheet,
        notes=[*sheet.notes, f"Its space and its goal are in {file.name}, unless flags say otherwise."],
        declared=design.grid,
        maximize={name: sign > 0 for name, sign in design.goal.signs.items()},
        goal={"over": design.goal.over.ways, "repeats": design.goal.repeats},
    )
