"""Usage: jtc generate --config=NAME_OR_FILE [--out=FILE.npz] [--config.FIELD=VALUE ...]

Evaluates every cell of a grid and saves the tensor, by default as NAME.npz in the current folder.
After an interruption, the same command goes on where it stopped.
"""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from absl import flags

from jtc.cli import configs
from jtc.errors import InputError, check_choice


def main(arguments: Sequence[str]) -> None:
    values = flags.FlagValues()
    out = flags.DEFINE_string("out", None, "The .npz file to write.", flag_values=values)
    path, config = configs.parse(arguments, values, "data", __doc__)

    from jtc.tasks import networks

    check_choice("task", config.pop("task", None), ["networks"])
    fields = dataclasses.fields(networks.NetworkTask)
    for name in config:
        check_choice("field of the config:", name, [field.name for field in fields])
    for field in fields:
        if field.default is dataclasses.MISSING and field.name not in config:
            raise InputError(f"The config needs the field {field.name}.")
    target = Path(out.value or f"{path.stem}.npz")
    tensor = networks.generate(networks.NetworkTask(**config), target)
    print(f"Wrote {target}: {tensor.grid}")
