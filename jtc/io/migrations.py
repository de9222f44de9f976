"""All that jtc knows of the formats that it no longer writes.

A migration is a function from one version's plain data, JSON and arrays, to the next one's. It imports
no class of jtc, so it stays right when the classes change. A reader calls `upgrade`, and then knows
only the newest format. To change a format, add a function to its kind's steps, and a fixture to the tests.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from jtc import redaction
from jtc.errors import check_format

Data = TypeVar("Data")
Archive = tuple[dict[str, Any], Mapping[str, Any]]  # Its JSON, which a step changes in place, and its arrays.


def upgrade(what: object, data: Data, version: int, steps: Sequence[Callable[[Data], Data]]) -> Data:
    """`data` in the newest format. `steps[0]` leads from format 1 to 2, and so on. Errors name `what`."""
    check_format(what, version, len(steps) + 1)
    for step in steps[version - 1 :]:
        data = step(data)
    return data


# Saved completions

_MODELS = ("cpd", "cpds", "tucker", "tensor_train", "neat", "costco", "naive", "median")
# What each record meant while it lacked a field.
_IMPLIED: dict[str, dict[str, Any]] = {
    "posterior": {"spread": 0.0, "bounds": {"tuple": [None, None]}, "warp": None, "widening": 1.0},
    "kernel": {"floor": 1e-4},
    "fit": {"bounds": {"tuple": [None, None]}, "losses": None},
}


def _completion_2(archive: Archive) -> Archive:
    """Format 1 calls both records and models a `type`, in camel case."""
    about = archive[0]
    for part in _parts(about["content"]):
        if "type" in part:
            name = re.sub("(?<=[a-z])(?=[A-Z][a-z])", "_", part.pop("type")).lower()
            part["model" if name in _MODELS else "record"] = name
    about["content"] = about["content"]["dict"]
    return archive


def _completion_3(archive: Archive) -> Archive:
    """Format 2 leaves out the fields that came later, and may hold a model from format 1."""
    content, arrays = archive[0]["content"], dict(archive[1])
    # A completion with no flags for outliers took its cells for a random sample.
    content["design_sample"] = 1000 if content.get("outliers") else 0
    content["allowance"] = 4 / 3  # Its intervals after other designs were that much wider.
    content["effect_draws"] = 0  # Its effects were those of its predictions.
    no_outliers = np.zeros(len(arrays[content["held_out"]["array"]]), bool)
    content["outliers"] = content.get("outliers") or _added(arrays, no_outliers)
    content |= {"below": None, "above": None, "maximize": True, "scale": "auto"} | content
    content["predictor"]["fields"].setdefault("in_logs", False)
    for name, implied in _IMPLIED.items():
        for record in _records(content["predictor"], name):
            record["fields"] = implied | record["fields"]
    for process in (each["fields"] for each in _records(content["predictor"], "gaussian_process")):
        zeros = np.zeros(len(arrays[process["target"]["array"]]))
        process["outlier_variance"] = process.pop("wild", None) or _added(arrays, zeros)
    for component in _records(content["predictor"], "component"):
        _unit_to_sign(component["fields"], arrays)
    return archive[0], arrays


def _unit_to_sign(component: dict[str, Any], arrays: dict[str, Any]) -> None:
    """Format 1 maps the values to targets from 0 to 1, and warps those by a formula. Both go into a table."""
    unit, samples = component.pop("unit")["fields"], component["samples"]
    sign = component["sign"] = int(np.sign(unit["size"]))
    # Past the observed range a warp goes on in a straight line, which the two far knots give.
    knots, far = np.linspace(0, 1, 513), 1e6

    def rescaled(target: np.ndarray) -> np.ndarray:
        return sign * (unit["offset"] + unit["size"] * target)

    def tabulate(warp: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        table, slopes = _stretched(knots, **warp["fields"])
        values = rescaled(np.array([-far, *knots, 1 + far]))
        warped = np.array([table[0] - far * slopes[0], *table, table[-1] + far * slopes[-1]])
        warp["record"] = "blend"
        warp["fields"] = {"values": _added(arrays, values), "warped": _added(arrays, warped)}
        return values, warped

    for process in (each["fields"] for each in _records(samples, "gaussian_process")):
        for warp in _records(process["kernel"], "warp"):
            target = arrays[process["target"]["array"]]
            unscaled = _stretched(target, **warp["fields"])[0]
            warp["fields"] |= {"centre": unscaled.mean(), "spread": (unscaled.var() + 1e-4) ** 0.5}
            exact = _stretched(target, **warp["fields"])[0]
            process["excess"] = _added(arrays, exact - np.interp(rescaled(target), *tabulate(warp)))
            process["target"] = _added(arrays, rescaled(target))
    for warp in _records(samples, "warp"):  # Those of the factors, which are stored with their scale.
        tabulate(warp)


def _stretched(target: np.ndarray, **warp: float) -> tuple[np.ndarray, np.ndarray]:
    """Format 1's warp, and its slope."""
    low, high = target + warp["low_margin"], 1 + warp["high_margin"] - target
    warped = target + warp["low_stretch"] * np.log(low) - warp["high_stretch"] * np.log(high)
    slope = 1 + warp["low_stretch"] / low + warp["high_stretch"] / high
    return (warped - warp["centre"]) / warp["spread"], slope / warp["spread"]


def _parts(part: Any) -> Iterator[dict[str, Any]]:
    """A tagged value of a completion's content, and all those inside it."""
    if isinstance(part, dict):
        yield part
        named = part.get("dict") or part.get("fields") or {}
        for inner in part.get("list") or part.get("tuple") or named.values():
            yield from _parts(inner)


def _records(part: Any, name: str) -> list[dict[str, Any]]:
    return [inner for inner in _parts(part) if inner.get("record") == name]


def _added(arrays: dict[str, Any], array: np.ndarray) -> dict[str, str]:
    arrays[name := f"added_{len(arrays)}"] = array
    return {"array": name}


COMPLETION = (_completion_2, _completion_3)

# Cardinality models


def _cardinality_2(archive: Archive) -> Archive:
    """Format 1 has only grids, and no mixture."""
    archive[0]["of"] = "grid"
    return archive


def _cardinality_3(archive: Archive) -> Archive:
    """Format 2 has a column's kind in place of its type, and takes every time to be in UTC."""
    for axis in archive[0]["axes"] if archive[0]["of"] == "grid" else ():
        axis.update(zone="UTC", collation="")
    for column in archive[0].setdefault("columns", []):
        name = {"single": "real", "padded": "char", "uuid": "uuid"}.get(column["quoted_as"])
        column["type"] = {
            "name": name or column["kind"].replace("date", "timestamp"),
            "engine": "postgres" if name else "",
            "collation": "" if column["sorts"] else "its collation",
        }
    return archive


CARDINALITY = (_cardinality_2, _cardinality_3)

# Graph matchers


def _matcher_2(archive: Archive) -> Archive:
    archive[0].update(aliases={"entities": {}, "relations": {}}, blend=None, choice=None)
    return archive


MATCHER = (_matcher_2,)

# Journals of experiments


def without_new_fields(identity: Any, defaults: Any, recorded: Any) -> Any:
    """Drops the fields that are at their defaults and that an older journal does not have.

    So a field that is added to a config, a model or `Training` must by default change no result.
    """
    parts = identity, defaults, recorded
    if all(isinstance(part, list) and len(part) == len(identity) for part in parts):
        return list(map(without_new_fields, *parts))
    if not all(isinstance(part, dict) for part in parts):
        return identity
    return {
        name: without_new_fields(value, defaults.get(name), recorded.get(name))
        for name, value in identity.items()
        if name in recorded or (name, value) not in defaults.items()
    }


def with_cells(record: dict[str, Any]) -> dict[str, Any]:
    """A record with no `cells` is from before there was any design but the random one, or a fingerprint."""
    return {"cells": [{"design": "random", "fraction": None, "seed": None, "fingerprint": None}]} | record


# Journals of searches


def search_job(recorded: dict[str, Any], functions: list[Any]) -> dict[str, Any]:
    """Format 1's records are also format 2's, but its job may have no marks of the user's functions.

    They cannot be made afterwards, so the `functions` of the program that resumes are taken on trust.
    """
    return {"functions": functions, **recorded}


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
