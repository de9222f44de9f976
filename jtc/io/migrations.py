"""All that jtc knows of the formats that it no longer writes.

A migration is a function from one version's plain data, JSON and arrays, to the next one's. It imports
no class of jtc, so it stays right when the classes change. A reader calls `upgrade`, and then knows
only the newest format. To change a format, add a function to its kind's steps, and a fixture to the tests.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from jtc import redaction
from jtc.errors import check_format

Data = TypeVar("Data")


def upgrade(what: object, data: Data, version: int, steps: Sequence[Callable[[Data], Data]]) -> Data:
    """`data` in the newest format. `steps[0]` leads from format 1 to 2, and so on. Errors name `what`."""
    check_format(what, version, len(steps) + 1)
    for step in steps[version - 1 :]:
        data = step(data)
    return data


# Saved completions

# Cardinality models

# Graph matchers

# Journals of experiments

# Journals of searches

# Studies


def _study_without_secrets(study: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept the command itself, and notes that may quote it. `table` is the bytes of trials.csv."""
    command, trials, table = study["settings"]["command"] or (), dict(study["trials"]), study["table"]
    secrets = redaction.secrets_in(command) | redaction.suspects_in(command)
    for number, trial in study["trials"].items():
        if note := trial["note"]:
            trials[number] = {**trial, "note": redaction.redacted(note, secrets)}
            # Or else the table would differ from the study, and be kept aside with its secrets.
            for shown in (note, redaction.redacted(note)):
                table = table.replace(_in_csv(shown), _in_csv(trials[number]["note"]))
    settings = {**study["settings"], "command": redaction.digest(command) if command else None}
    return {"settings": settings, "trials": trials, "table": table}


def _in_csv(text: str) -> bytes:
    return text.replace('"', '""').encode(errors="backslashreplace")


STUDY = [_study_without_secrets]
