"""Reads `--config=NAME` and its `--config.field=value` overrides into a plain dict."""

import importlib.machinery
import importlib.util
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import flags

from jtc.errors import InputError, check_choice, unknown
from jtc.io import files


def bundled(folder: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted(files.bundled(folder).glob("[!_]*.py"))}


def add_argument(parser: ArgumentParser, folder: str) -> None:
    choices = f"a Python file, or one of {', '.join(bundled(folder))}"
    parser.add_argument("--config", metavar="NAME", help=f"{choices}. --config.FIELD=VALUE changes a field.")


def load(name: str | None, overrides: Sequence[str], folder: str) -> tuple[Path, dict[str, Any]]:
    """The config's file, which may be one of the bundled `folder`, and its fields."""
    known = bundled(folder)
    if not name:
        raise InputError(f"Give --config=FILE, or one of: {', '.join(known)}.")
    path = Path(name)
    if not path.is_file():
        if path.suffix == ".py":
            raise InputError(f"There is no config file {path}. {unknown('config', path.stem, known)}")
        check_choice("config", name, known)
        path = known[name]
    try:
        return path, _read(path, ["jtc", *overrides])
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"The config has no field {str(error.args[0]).splitlines()[0]}.") from error
    except Exception as error:  # The user's file may raise anything.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(f"Cannot read the config or its flags: {cause}") from error


def _read(path: Path, argv: list[str]) -> dict[str, Any]:
    from ml_collections import ConfigDict, config_flags

    # ml_collections would load the file with `load_module`, which Python 3.15 does not have.
    loader = importlib.machinery.SourceFileLoader("config_config", str(path))
    spec: Any = importlib.util.spec_from_file_location(loader.name, path, loader=loader)
    module = sys.modules[loader.name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    config = module.get_config()
    if not isinstance(config, ConfigDict):
        raise InputError(f"get_config() in {path} must return a ConfigDict.")

    parser = flags.FlagValues()
    # New attributes are accepted here, since a model's fields depend on its name. Callers check them.
    config_flags.DEFINE_config_dict(
        "config", config, flag_values=parser, lock_config=False, accept_new_attributes=True, sys_argv=argv
    )
    parser(argv)
    return config.to_dict()
