"""Nothing that release 88ff741 made public may go. Additions pass."""

import json
import pkgutil
from pathlib import Path

import pytest

from jtc.config import experiment

from . import surface

RELEASE = json.loads((Path(__file__).parent.parent / "fixtures/surface.json").read_text())
# Changed on purpose: with no solver named, `fit` now chooses one.
[_SOLVER] = [argument for argument in RELEASE["names"]["jtc.graph.fit"] if argument[0] == "solver"]
_SOLVER[-1] = "None"
# Likewise: `complete` clips the default model only if told to, and `top` follows a search's direction.
for _name, _arguments in RELEASE["names"].items():
    for _argument in _arguments or ():
        if (_name.rpartition(".")[2], _argument[0]) in (("complete", "clip"), ("Completion:top", "maximize")):
            _argument[-1] = "None"
POSITIONAL = ("positional_only", "positional_or_keyword")


def broken_calls(released, current):
    """Why a call that suits the arguments `released` may not suit `current`."""
    by_name = {name: (position, *rest) for position, (name, *rest) in enumerate(current)}
    kinds = [kind for _, kind, *_ in current]
    for position, (name, kind, *default) in enumerate(released):
        if kind.startswith("var_"):
            if kind not in kinds:
                yield f"*{name} is gone"
            continue
        if name not in by_name:
            yield f"{name} is gone"
            continue
        new_position, new_kind, *new_default = by_name[name]
        if new_kind not in (kind, "positional_or_keyword"):
            yield f"{name} is now {new_kind}"
        if kind in POSITIONAL and new_position != position:
            yield f"{name} has moved"
        if default and new_default != default:
            yield f"the default of {name} was {default[0]}"
    for name, kind, *default in current:
        if not default and not kind.startswith("var_") and name not in [old[0] for old in released]:
            yield f"{name} is new and has no default"


@pytest.mark.parametrize("name", [name for name in RELEASE["names"] if ":" not in name])
def test_a_name_keeps_its_members_and_arguments(name):
    found = pkgutil.resolve_name(name)
    members = surface.members(found)
    for entry, released in RELEASE["names"].items():
        owner, _, member = entry.partition(":")
        if owner == name:
            assert not member or member in members or hasattr(found, member), f"{entry} is gone"
            if released is not None:
                current = surface.arguments(getattr(found, member) if member else found)
                assert current is not None, f"{entry} can no longer be called"
                assert not list(broken_calls(released, current)), entry


@pytest.mark.parametrize("module", ["jtc", *(f"jtc.{name}" for name in surface.MODULES)])
def test_a_star_import_keeps_its_names(module):
    released = {name.rpartition(".")[2] for name in RELEASE["names"] if name.rpartition(".")[0] == module}
    exported = {name for name in released if ":" not in name} - {"base", "draws"}
    assert exported <= set(pkgutil.resolve_name(module).__all__)


@pytest.mark.parametrize("command", RELEASE["flags"])
def test_a_command_keeps_its_flags(command):
    assert set(RELEASE["flags"][command]) <= set(surface.flags(command))


def test_the_experiment_config_keeps_its_fields_and_defaults():
    assert RELEASE["config"].items() <= surface.config_fields(experiment().to_dict()).items()


@pytest.mark.parametrize(
    ("changed", "breaks"),
    [
        (lambda a, b=1, c=2, *, d=3, e=4: None, False),
        (lambda a=0, b=1, d=3: None, False),
        (lambda a, b=1: None, True),
        (lambda a, c=2, b=1, *, d=3: None, True),
        (lambda a, b=2, *, d=3: None, True),
        (lambda a, *, b=1, d=3: None, True),
        (lambda a, b=1, *, d=3, e: None, True),
    ],
)
def test_the_comparison_tells_a_break_from_an_addition(changed, breaks):
    released = surface.arguments(lambda a, b=1, *, d=3: None)
    assert bool(list(broken_calls(released, surface.arguments(changed)))) == breaks
