"""Numbers as results and levels are written: with a unit, a spread, or a wrapper."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from jtc.errors import InputError
from jtc.io import parsing

_NUMBER = r"[-+−]?[.,]?\d(?:[\d.,'’]|\s(?=\d{3}\b))*(?:[eE][-+]?\d+)?(?:\s?%)?"
# Bare round brackets are no wrapper: an accountant means -300 by (300), and a paper means a doubtful 300.
_WRAPPED = re.compile(
    r"(?:(?:np\.\w+|(?:tf\.)?[tT]ensor|[aA]rray)\(\[?|\[)([-+]?[\d.]+(?:[eE][-+]?\d+)?)\]?"
    r"(?:, *(?:device|dtype|grad_fn|requires_grad|shape|weak_type)=.*)?[])]"
)
_QUANTITY = re.compile(
    rf"['~≈$€£]?\s?({_NUMBER})(?:\s*(?:±|\+/?-)\s*{_NUMBER}|\s+\(±?\s?{_NUMBER}\))?"
    r"\s?([^\W\d_]{1,12}(?:/[^\W\d_]{1,8})?|°[CF]?|[a-z]+ ?%|[$€£])?"
)
_CLOCK = re.compile(r"(?:(\d{1,5}) days?,? )?(\d{1,4}):(\d\d):(\d\d(?:\.\d+)?)")
# All that belongs to a value amid other text. `read` may refuse it, but never gets a part for the whole.
IN_A_LINE = r"""(?x:
    [\w.]{0,40} (?: \( (?:\([^()]{0,80}\)|[^()]){0,200} \) | \[ [^]]{0,200} \] )  # tensor(0.1, shape=())
  | (?:\d{1,9}\ ?(?:days?|h|hours?|m|mins?|minutes?),?\ ){1,3} \d[\d.:]* (?:\ ?[a-z]+)?  # 1 min 30 s
  | (?:\d{1,3}(?:\ \d{3})+(?![\d/%]))? (?:[^ \t\r\n,;|)\]}'"]|,(?=\d))*+
    (?:\ (?:±|\+/-)\ ?[\d.]+ | \ [x×*]\ ?10\S*)?
    (?:(?<=\d)\ (?: % | (?:  # After a space, only a known unit: any other word goes on with the line.
        [^\W\d_]++/[^\W\d_]++ | °[CF] | [kKGTh] | [kKmMgGT]b | m[AF] | [mb]illion | thousand | percent
      | [nuµμmckKMGT]?(?:[sgmlLWJVNM]|Wh|Hz|Pa|mol|i?B|bps|FLOP[Ss]?)
      | (?:nano|micro|milli|centi|kilo|mega|giga|tera)[a-z]*
      | (?:m?sec|second|min|minute|hr|hour|day|week|year|byte|bit|gram|meter|metre|watt|lb)s?
    ) (?![\w/@-]|\.\w|\ ?[:=]) ))?
)"""
_LONGEST = 120
_TIMES = {"microsecond": 1e-6, "millisecond": 1e-3, "second": 1, "minute": 60, "hour": 3600, "day": 86_400}
_SCALES: Sequence[dict[str, float]] = (
    {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "sec": 1, "m": 60, "min": 60}
    | {"h": 3600, "hr": 3600, "d": 86_400}
    | {f"{name}{plural}": size for name, size in _TIMES.items() for plural in ("", "s")},
    {"": 1, "k": 1e3, "K": 1e3, "m": 1e6, "M": 1e6, "b": 1e9, "B": 1e9, "G": 1e9, "T": 1e12}
    | {"thousand": 1e3, "million": 1e6, "billion": 1e9},
    {
        spelling: 1024.0**power
        for power, letter in enumerate(["", *"KMGT"])
        for spelling in (f"{letter}B", f"{letter}iB", f"{letter}b".lower(), f"{letter.lower()}B")
    },
)
_PREFIXES = {
    "n": 1e-9,
    "u": 1e-6,
    "µ": 1e-6,
    "μ": 1e-6,
    "m": 1e-3,
    "c": 1e-2,
    "": 1,
    "k": 1e3,
    "M": 1e6,
    "G": 1e9,
}


class Quantity(NamedTuple):
    number: str  # As it was written, or the whole cell if that is no quantity.
    unit: str


def split(cell: str) -> Quantity:
    """`0.64 ± 0.01`, `'-0.07`, `tensor(0.9)`, `2.5 min` or `0 days 00:01:30`."""
    if len(cell) > _LONGEST:
        return Quantity(cell, "")
    if clock := _CLOCK.fullmatch(cell):
        seconds = sum(
            float(part or 0) * size for part, size in zip(clock.groups(), (86_400, 3600, 60, 1), strict=True)
        )
        return Quantity(f"{round(seconds * 1e6)}e-6", "s")
    if match := _WRAPPED.fullmatch(cell):
        return Quantity(match[1], "")
    match = _QUANTITY.fullmatch(cell)
    return Quantity(match[1], match[2] or "") if match else Quantity(cell, "")


def read(text: str, unit: str | None = None) -> tuple[float, str]:
    """One value in `unit`, or else in its own, and that unit. NaN if it is missing. 93% is 0.93, in "%"."""
    written, own = split(text.strip())
    [number] = parsing.numbers([written])
    if number is None:
        raise InputError(f"{text!r:.60}, which is not a number.")
    own = "%" if written.endswith("%") else own
    if unit in (None, own) or not math.isfinite(number):
        return number, own
    if not (unit and own and (scale := scales([unit, own]))):  # Beside a bare 7, 2 M may be molar or million.
        raise InputError(f"{text!r:.60}, but earlier ones have {f'the unit {unit}' if unit else 'no unit'}.")
    return float(f"{number * scale[own]:.15g}"), unit


def scales(units: Sequence[str]) -> dict[str, float] | None:
    """The size of each unit in the first one. None unless they measure one thing."""
    distinct = set(units)
    if len(distinct) <= 1:
        return dict.fromkeys(distinct, 1.0)
    bases = {base for unit in distinct for base in (unit, unit[1:]) if base}
    prefixed = ({prefix + base: size for prefix, size in _PREFIXES.items()} for base in sorted(bases))
    table = next((table for table in (*_SCALES, *prefixed) if distinct <= table.keys()), None)
    return table and {unit: table[unit] / table[units[0]] for unit in distinct}


def sizes(cells: Sequence[str], decimal_mark: str | None) -> list[float] | None:
    """Of levels such as 125M and 1.3B. None unless every one is a quantity of the same thing."""
    written, units = zip(*map(split, cells), strict=True)
    numbers, scale = parsing.numbers(written, "," if decimal_mark == "," else "."), scales(units)
    if scale is None or any(number is None or not math.isfinite(number) for number in numbers):
        return None
    return [(number or 0) * scale[unit] for number, unit in zip(numbers, units, strict=True)]
