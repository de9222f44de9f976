"""The command of a Weights & Biases sweep, with its macros."""

import json
import os
import re
import shutil
import sys
from collections.abc import Mapping

from jtc.errors import InputError, listing
from jtc.tables.wandb import Sweep
from jtc.tune.template import Macro, Params, without_exponent


def _bare_flags(params: Params) -> list[str]:
    given = {name: value for name, value in params.items() if value is not False}
    return [f"--{name}" if value is True else f"--{name}={value}" for name, value in given.items()]


# Values are spelt as Python does, such as True and None, because W&B's agent spells them so.
MACROS: Mapping[str, Macro] = {
    "${args}": lambda params: [f"--{name}={value}" for name, value in params.items()],
    "${args_no_hyphens}": lambda params: [f"{name}={value}" for name, value in params.items()],
    "${args_no_equals}": lambda params: [
        f"{part}" for name in params for part in (f"--{name}", without_exponent(params[name]) or params[name])
    ],
    "${args_no_boolean_flags}": _bare_flags,
    "${args_json}": lambda params: [json.dumps(params)],
}


def command(sweep: Sweep) -> list[str]:
    """With every macro filled in but `MACROS`. Empty if the sweep names nothing to run."""
    if sweep.program is None and "${program}" in sweep.arguments:
        return []
    python = "python" if shutil.which("python") else sys.executable
    fixed = {"${interpreter}": python, "${program}": sweep.program}
    for argument in sweep.arguments:
        if argument.startswith("${args") and argument not in MACROS:
            raise InputError(f"jtc does not do the sweep's {argument}. It has {listing(MACROS)}.")
    return [
        fixed.get(argument) or re.sub(r"\$\{envvar:(\w+)\}", _variable, argument)
        for argument in sweep.arguments
        if argument != "${env}"  # The program is looked up on the PATH anyway.
    ]


def _variable(match: re.Match[str]) -> str:
    if match[1] not in os.environ:
        raise InputError(f"The sweep's command has {match[0]}, but {match[1]} is not set.")
    return os.environ[match[1]]
