"""The one reader of `--target`, `--minimize`, `--maximize` and `--over`, for tables and studies alike."""

import itertools
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Mapping

from jtc import doubts
from jtc.errors import InputError
from jtc.tables import directions
from jtc.tables.directions import Direction

_HINT = " Write NAME:min or NAME:max in --target, or give --minimize or --maximize."


def add_arguments(parser: ArgumentParser, meaning: str) -> Callable:
    """Returns the `add_argument` of their group in the help."""
    group = parser.add_argument_group("what to seek", "A name such as loss or accuracy needs no direction.")
    meaning += "; several give a Pareto front"
    group.add_argument("--target", metavar="NAME[:min|:max][,...]", help=meaning)
    add = group.add_mutually_exclusive_group().add_argument
    add("--minimize", dest="maximize", action="store_const", const=False, help="lower is better")
    add("--maximize", dest="maximize", action="store_const", const=True, help="higher is better")
    contexts = "axes that are not yours to choose, such as a substrate or a data set"
    group.add_argument("--over", metavar="NAME[:mean|:worst][,...]", help=contexts)
    return group.add_argument


def contexts(given: Namespace) -> dict[str, str]:
    parts = (re.fullmatch(r"(.*?)(?::(mean|worst))?", x, re.I | re.S) for x in doubts.names(given.over or ""))
    return {part[1]: (part[2] or "mean").lower() for part in parts if part}


def stated(parts: Iterable[str]) -> dict[str, bool | None]:
    """Each target's name, and whether higher is better if it says so."""
    said: dict[str, bool | None] = {}
    for part in parts:
        name, way = directions.split(part)
        if not name or name in said:
            raise InputError(f"Cannot read {part!r} in --target. Write NAME:min or NAME:max, no name twice.")
        said[name] = way
    return said


def settled(
    found: Mapping[str, Direction], said: Iterable[bool | None], flagged: bool | None
) -> dict[str, Direction]:
    """What --target `said` of each comes first, then the flags, then what was `found`. Else it asks."""
    ways = dict(found)
    for name, way in itertools.zip_longest(found, said):
        if (way := flagged if way is None else way) is not None:
            ways[name] = Direction(way, "as you said")
    directions.known({name: way.maximize for name, way in ways.items()}, _HINT)
    return ways


def objectives(given: Namespace) -> dict[str, str]:
    """For a study, where only a target's name can tell its direction."""
    said = stated(doubts.names(given.target) or [""])
    found = {name: Direction(directions.by_name(name)) for name in said}
    ways = settled(found, said.values(), given.maximize)
    return {name: "max" if way.maximize else "min" for name, way in ways.items()}
