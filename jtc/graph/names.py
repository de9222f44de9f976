"""Names and their positions."""

import decimal
import functools
import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import unquote_plus

import numpy as np
from rapidfuzz import fuzz, process

from jtc.errors import InputError, listing

_FEW = 12
_NEAR = 60  # Of 100.
_SHORTEST_PART = 3
_PART_TRUST = 0.85  # So that a whole name with one slip comes before a part with none.
# As programs write a whole number that went through a float. 2.000 may be two thousand.
_FLOAT = re.compile(r"-?(0|[1-9]\d{0,18})[.,](0|00|0{4,})|-?\d(\.\d+)?[eE]\+[01]\d", re.ASCII)


class Names:
    """The names of one kind of thing, in order. An IRI also answers to its last part, if no other does.

    2 answers to 2.0, and the reverse. `aliases` maps each spelling that was merged away to the one kept.
    """

    def __init__(self, kind: str, names: Iterable[str], aliases: Mapping[str, str] | None = None) -> None:
        self.kind = kind
        self.aliases: Mapping[str, str] = aliases or (names.aliases if isinstance(names, Names) else {})
        self._names = tuple(names)

    def __len__(self) -> int:
        return len(self._names)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __getitem__(self, position: int) -> str:
        return self._names[position]

    def __contains__(self, name: object) -> bool:
        return name in self.positions or name in self.aliases or whole(str(name)) in self.by_number

    def __repr__(self) -> str:
        return f"Names({self.sample()})"

    def sample(self) -> str:
        return listing(map(short, self._names), 10)

    @functools.cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self._names)}

    @functools.cached_property
    def by_number(self) -> dict[str, str]:
        """The shortest spelling of each name that ends in a digit."""
        numbered = (name for name in self._names if name[-1:].isdigit())
        return {whole(name): name for name in sorted(numbered, key=len, reverse=True)}

    def find(self, name: str) -> int:
        """The position of `name`, or -1."""
        if name in self:
            kept = self.aliases.get(name, name)
            return self.positions[kept if kept in self.positions else self.by_number[whole(name)]]
        sharing = self._by_short_name.get(name, [])
        return self.positions[sharing[0]] if len(sharing) == 1 else -1

    def find_all(self, others: "Names") -> np.ndarray:
        """What `find` gives for each of `others`, under any of its spellings."""
        if others is self:
            return np.arange(len(self))
        found = np.array([self.find(name) for name in others])
        for alias, name in others.aliases.items():
            if found[others.positions[name]] < 0:
                found[others.positions[name]] = self.find(alias)
        return found

    def index(self, name: str) -> int:
        if not isinstance(name, str):
            raise InputError(f"The name of the {self.kind} must be text, not {name!r}.")
        if (position := self.find(name)) >= 0:
            return position
        if sharing := self._by_short_name.get(name):
            raise InputError(f"The {self.kind} {name!r} is ambiguous: {' or '.join(sharing[:5])}?")
        if not self._names:
            raise InputError(f"Unknown {self.kind} {name!r}. The graph has none.")
        near = self._nearest(name)
        hint = f"Did you mean {' or '.join(near)}?" if near else f"Choose from: {listing(map(short, self))}"
        raise InputError(f"Unknown {self.kind} {name!r}. {hint}")

    def full(self, name: str) -> str:
        return self[self.index(name)]

    @functools.cached_property
    def _by_short_name(self) -> dict[str, list[str]]:
        sharing: dict[str, list[str]] = {}
        for name in self._names:
            if "://" in name:
                sharing.setdefault(short(name), []).append(name)
        return sharing

    def _nearest(self, name: str) -> list[str]:
        """By spelling. A longer name also counts if `name` is near a part of it, such as its first word."""
        names = self._names if "://" in name else tuple(dict.fromkeys(map(short, self._names)))
        longer = [other for other in names if len(other) > len(name) >= _SHORTEST_PART]
        likeness: dict[str, float] = {}
        for choices, scorer, trust in ((names, fuzz.ratio, 1), (longer, fuzz.partial_ratio, _PART_TRUST)):
            for other, score, _ in process.extract(name, choices, scorer=scorer, processor=str.casefold):
                likeness[other] = max(likeness.get(other, 0), trust * score)
        least = _NEAR if len(names) <= _FEW else 1  # A few names are better listed than guessed at.
        nearest = sorted(likeness, key=lambda other: -likeness[other])[:3]
        return [other for other in nearest if likeness[other] >= least]


def whole(name: str) -> str:
    """2 for 2.0 or 2e+00. Any other name stays as it is."""
    number = decimal.Decimal(name.replace(",", ".")) if _FLOAT.fullmatch(name) else None
    return str(int(number)) if number is not None and number == int(number) else name


def short(name: str) -> str:
    """The last part of an IRI, decoded. Any other name stays as it is."""
    return unquote_plus(re.split("[/#]", name.rstrip("/#"))[-1]) if "://" in name else name
