"""Reads `--config=NAME` and its `--config.field=value` overrides into a plain dict."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import flags
from ml_collections import config_flags

from jtc.errors import InputError, check_choice, unknown
from jtc.io import files


def parse(
    arguments: Sequence[str], values: flags.FlagValues, folder: str, usage: str
) -> tuple[Path, dict[str, Any]]:
    """Parses `arguments` into `values`. Returns the config's file, maybe from `folder`, and its fields."""
    bundled = {path.stem: path for path in sorted(files.bundled(folder).glob("[!_]*.py"))}
    if {"-h", "--help"} & set(arguments):
        print(f"{usage}\nConfigs: {', '.join(bundled)}")
        sys.exit(0)

    first = flags.FlagValues()
    given = flags.DEFINE_string("config", None, "A config's name or file.", flag_values=first)
    try:
        others = first(["jtc", *arguments], known_only=True)[1:]
        if not given.value:
            raise InputError(f"Give --config=FILE, or one of: {', '.join(bundled)}.")
        path = Path(given.value)
        if not path.is_file():
            if path.suffix == ".py":
                raise InputError(f"There is no config file {path}. {unknown('config', path.stem, bundled)}")
            check_choice("config", given.value, bundled)
            path = bundled[given.value]
        argv = ["jtc", f"--config={path}", *others]
        # New attributes are accepted here, since a model's fields depend on its name. Callers check them.
        config = config_flags.DEFINE_config_file(
            "config", flag_values=values, lock_config=False, accept_new_attributes=True, sys_argv=argv
        )
        stray = values(argv)[1:]
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"The config has no field {str(error.args[0]).splitlines()[0]}.") from error
    except Exception as error:  # The user's file may raise anything.
        lines = str(error).strip().splitlines() or [type(error).__name__]
        raise InputError(
            f"Cannot read the config or its flags: {lines[-1 if isinstance(error, OSError) else 0]}"
        ) from error
    if stray:
        raise InputError(f"Unexpected argument {stray[0]!r}. Flags are written --name=value.")
    if not hasattr(config.value, "to_dict"):
        raise InputError(f"get_config() in {path} must return a ConfigDict.")
    return path, config.value.to_dict()
