"""The command of a Weights & Biases sweep, with its macros."""

import functools
import json
import os
import re
import shutil
import sys
from collections.abc import Mapping
from typing import Any

from jtc.errors import InputError, listing
from jtc.tables.wandb import Sweep
from jtc.tune.sweep_files import JSON_FILE
from jtc.tune.template import Macro, Params, without_exponent


def _bare_flags(params: Params) -> list[str]:
    given = {name: value for name, value in params.items() if value is not False}
    return [f"--{name}" if value is True else f"--{name}={value}" for name, value in given.items()]


# Values are spelt as Python does, such as True and None, because W&B's agent spells them so.
_AS_FLAGS: Mapping[str, Macro] = {
    "${args}": lambda params: [f"--{name}={value}" for name, value in params.items()],
    "${args_no_hyphens}": lambda params: [f"{name}={value}" for name, value in params.items()],
    "${args_no_equals}": lambda params: [
        f"{part}" for name in params for part in (f"--{name}", without_exponent(params[name]) or params[name])
    ],
    "${args_no_boolean_flags}": _bare_flags,
    "${args_append_hydra}": lambda params: [f"+{name}={value}" for name, value in params.items()],
    "${args_override_hydra}": lambda params: [f"++{name}={value}" for name, value in params.items()],
}


def config(sweep: Sweep, params: Params) -> dict[str, Any]:
    """A trial's parameters and the sweep's constants, nested as in the sweep."""
    nested: dict[str, Any] = {}
    for name, value in {**params, **sweep.constants}.items():
        *outer, last = sweep.paths[name]
        functools.reduce(lambda inner, key: inner.setdefault(key, {}), outer, nested)[last] = value
    return nested


def macros(sweep: Sweep) -> dict[str, Macro]:
    def with_constants(macro: Macro) -> Macro:
        return lambda params: macro({**params, **sweep.constants})

    return {
        **{name: with_constants(macro) for name, macro in _AS_FLAGS.items()},
        "${args_json}": lambda params: [json.dumps(config(sweep, params))],
        JSON_FILE: lambda _: [JSON_FILE],  # The file is made where the command runs.
    }


def command(sweep: Sweep) -> list[str]:
    """With every macro filled in but `macros`. Empty if the sweep names nothing to run."""
    if sweep.program is None and "${program}" in sweep.arguments:
        return []
    python = "python" if shutil.which("python") else sys.executable
    fixed = {"${interpreter}": python, "${program}": sweep.program}
    for argument in sweep.arguments:
        if argument.startswith("${args") and argument not in macros(sweep):
            raise InputError(f"jtc does not do the sweep's {argument}. It has {listing(macros(sweep))}.")
    # W&B leaves ${lr} for Hydra. Doubled braces do that here.
    own = re.compile(rf"\$\{{({'|'.join(map(re.escape, sweep.space))})\}}")
    return [
        fixed.get(argument) or own.sub(r"${{\1}}", re.sub(r"\$\{envvar:(\w+)\}", _variable, argument))
        for argument in sweep.arguments
        if argument != "${env}"  # The program is looked up on the PATH anyway.
    ]


def _variable(match: re.Match[str]) -> str:
    if match[1] not in os.environ:
        raise InputError(f"The sweep's command has {match[0]}, but {match[1]} is not set.")
    return os.environ[match[1]]
