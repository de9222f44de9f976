"""Names and their positions."""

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


class Names:
    """The names of one kind of thing, in order. An IRI also answers to its last part, if no other does.

    `aliases` maps each spelling that was merged away to the name that was kept.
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
        return name in self.positions or name in self.aliases

    def __repr__(self) -> str:
        return f"Names({self.sample()})"

    def sample(self) -> str:
        return listing(map(short, self._names), 10)

    @functools.cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self._names)}

    def find(self, name: str) -> int:
        """The position of `name`, or -1."""
        if name in self:
            return self.positions[self.aliases.get(name, name)]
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
        return [
            other
            for other in sorted(likeness, key=lambda other: -likeness[other])
            if likeness[other] >= least
        ][:3]


def short(name: str) -> str:
    """The last part of an IRI, decoded. Any other name stays as it is."""
    return unquote_plus(re.split("[/#]", name.rstrip("/#"))[-1]) if "://" in name else name
