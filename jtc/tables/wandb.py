"""Turns a Weights & Biases sweep into a space, a target and a command, and names what jtc does otherwise.

It follows docs.wandb.ai/models/sweeps/sweep-config-keys.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from jtc.errors import InputError, check_choice, check_count, check_number
from jtc.grid.grid import MAX_AXES

_DEFAULT_COMMAND = ("${env}", "${interpreter}", "${program}", "${args}")
_SWEEP_KEYS = ("parameters", "metric", "run_cap", "program", "command", "method", "early_terminate")
_VALUE_KEYS, _SHAPE_KEYS = ("value", "values", "probabilities"), ("min", "max", "q", "mu", "sigma", "a", "b")
_QUANTISED = ("uniform", "log_uniform", "log_uniform_values", "normal", "log_normal", "beta")
_DISTRIBUTIONS = (
    *("constant", "categorical", "categorical_w_probabilities", "int_uniform"),
    *("inv_log_uniform", "inv_log_uniform_values", *_QUANTISED, *(f"q_{name}" for name in _QUANTISED)),
)
_SIGMAS = 3  # A normal distribution becomes the range that holds 99.7% of it.
_QUANTISED_LOG_LEVELS = 64


class Sweep(NamedTuple):
    """`space` is as in jtc's own space files. `paths` has every parameter, with the keys that lead to it."""

    space: Mapping[str, Any]
    objectives: Mapping[str, str]
    budget: int | None
    program: str | None
    arguments: Sequence[str]
    paths: Mapping[str, tuple[str, ...]]
    constants: Mapping[str, Any]  # Those that the space has no room for.
    steps: int | None


def is_sweep(document: Any) -> bool:
    """In jtc's own files, a parameter that is called "parameters" has a list or a range of numbers."""
    parameters = document.get("parameters") if isinstance(document, Mapping) else None
    return isinstance(parameters, Mapping) and (
        ("method" in document and isinstance(document["method"], str))
        or any(isinstance(value, Mapping) for value in parameters.values())
    )


def read(document: Mapping[str, Any], notes: list[str]) -> Sweep:
    """Adds to `notes` whatever jtc does otherwise."""
    found = _space(document["parameters"], (), notes)
    space, paths = (
        {".".join(path): x for path, x in zip(found, each, strict=True)} for each in (found.values(), found)
    )
    lone = [name for name, levels in space.items() if isinstance(levels, list) and len(levels) == 1]
    constants = {
        name: space.pop(name)[0] for name in lone[len(lone) == len(space) :] * (len(space) > MAX_AXES)
    }
    metric = document.get("metric") or {}
    if not isinstance(metric, Mapping) or (metric and not isinstance(metric.get("name"), str)):
        raise InputError("metric needs a name, and a goal of minimize or maximize.")
    check_choice("metric.goal", goal := metric.get("goal", "minimize"), ("minimize", "maximize"))
    if (budget := document.get("run_cap")) is not None:
        check_count("run_cap", budget)
    arguments = document.get("command") or _DEFAULT_COMMAND
    if not isinstance(arguments, list | tuple) or any(isinstance(part, list | dict) for part in arguments):
        raise InputError("command must be a list of arguments.")

    if document.get("method", "bayes") != "bayes":
        notes.append(
            f"The sweep's method, {document['method']}, is not used: jtc's search chooses the trials."
        )
    ignored = [key for key in document if key not in _SWEEP_KEYS]
    if ignored := ignored + [f"metric.{key}" for key in metric if key not in ("name", "goal")]:
        notes.append(f"jtc does not do these parts of the sweep: {', '.join(map(str, ignored))}.")
    program = document.get("program")
    objectives = {metric["name"]: goal[:3]} if metric else {}
    steps = _steps(document["early_terminate"], notes) if document.get("early_terminate") else None
    return Sweep(
        space, objectives, budget, program and str(program), [*map(str, arguments)], paths, constants, steps
    )


def _steps(early_terminate: Any, notes: list[str]) -> int:
    """Of a full run. With only a `min_iter`, so many that the first chance to stop is there."""
    given = early_terminate if isinstance(early_terminate, Mapping) else {}
    key = "min_iter" if "min_iter" in given else "max_iter"
    check_count("early_terminate's min_iter or max_iter", given.get(key))
    notes.append(f"early_terminate stops runs by jtc's own successive halving, which takes only its {key}.")
    return given[key] * (16 if key == "min_iter" else 1)


def _space(parameters: Any, outer: tuple[str, ...], notes: list[str]) -> dict[tuple[str, ...], Any]:
    if not isinstance(parameters, Mapping):
        raise InputError(
            f"{'.'.join([*outer, 'parameters'])} must map names to their values or distributions."
        )
    space: dict[tuple[str, ...], Any] = {}
    for key, given in parameters.items():
        name = ".".join(path := (*outer, str(key)))
        if isinstance(given, Mapping) and "parameters" in given:
            notes.append(f"As flags, the parameters inside {name} are passed one by one, as {name}.NAME.")
            space |= _space(given["parameters"], path, notes)
            continue
        try:
            space[path] = _parameter(name, given, notes)
        except InputError as error:
            raise InputError(f"In {name!r}: {error}") from None
        except OverflowError:
            raise InputError(
                f"In {name!r}: its ends are too large. log_uniform takes their logarithms."
            ) from None
    return space


def _parameter(name: str, given: Any, notes: list[str]) -> Any:
    if not isinstance(given, Mapping):
        raise InputError("A sweep's parameter needs value, values, or min and max.")
    for key in given:
        check_choice("key", key, (*_VALUE_KEYS, "distribution", *_SHAPE_KEYS))
    if "probabilities" in given:
        notes.append(f"The probabilities of {name} are not used.")
    if "values" in given or "value" in given:
        return given["values"] if "values" in given else [given["value"]]

    are_whole = all(isinstance(given.get(end), int) for end in ("min", "max"))
    distribution = given.get("distribution", "int_uniform" if are_whole else "uniform")
    check_choice("distribution", distribution, _DISTRIBUTIONS)
    shape = distribution.removeprefix("q_")
    low, high = _ends(shape, given)
    if shape.endswith(("normal", "beta")):
        notes.append(
            f"{name} is searched from {low:.4g} to {high:.4g}, in place of its {distribution} distribution."
        )
    if shape == "int_uniform":
        return {"low": math.ceil(low), "high": math.floor(high)}
    if shape == distribution:
        return (
            {"low": float(low), "high": float(high), "log": "log" in shape} if low != high else [float(low)]
        )

    check_number("q", step := given.get("q", 1), above=0)
    first, last = round(low / step), round(high / step)
    if first == last:
        return [_multiple(first, step)]
    if "log" not in shape:
        return {"low": _multiple(first, step), "high": _multiple(last, step), "step": step}
    check_number("min", low, above=0, below=high)
    if step == 1 and first > 0:
        return {"low": first, "high": last, "log": True}
    counts = sorted(
        {round(value / step) for value in np.geomspace(low, high, _QUANTISED_LOG_LEVELS).tolist()}
    )
    if len(counts) <= last - first:
        notes.append(
            f"{name} is searched on {len(counts)} multiples of {step:g}, spaced by their logarithms."
        )
    return [_multiple(count, step) for count in counts]


def _ends(shape: str, given: Mapping[str, Any]) -> tuple[float, float]:
    if shape == "beta":
        return 0.0, 1.0
    if shape.endswith("normal"):
        check_number("mu", middle := given.get("mu", 0))
        check_number("sigma", sigma := given.get("sigma", 1), above=0)
        low, high = middle - _SIGMAS * sigma, middle + _SIGMAS * sigma
    else:
        check_number("min", low := given.get("min", "missing"))
        check_number("max", high := given.get("max", "missing"), least=low)
    if shape == "inv_log_uniform":
        return math.exp(-high), math.exp(-low)
    return (math.exp(low), math.exp(high)) if shape in ("log_uniform", "log_normal") else (low, high)


def _multiple(count: int, step: float) -> float:
    return count * step if isinstance(step, int) else float(f"{count * step:.12g}")
