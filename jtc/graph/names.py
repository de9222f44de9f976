"""Names and their positions."""

import functools
import heapq
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote_plus

from jtc.errors import InputError, listing, unknown

_MOST_COMPARED = 500


class Names:
    """The names of one kind of thing, in order. An IRI also answers to its last part, if no other does."""

    def __init__(self, kind: str, names: Iterable[str]) -> None:
        self.kind = kind
        self._names = tuple(names)

    def __len__(self) -> int:
        return len(self._names)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __getitem__(self, position: int) -> str:
        return self._names[position]

    def __contains__(self, name: object) -> bool:
        return name in self.positions

    def __repr__(self) -> str:
        return f"Names({self.sample()})"

    def sample(self) -> str:
        return listing(map(short, self._names), 10)

    @functools.cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self._names)}

    def find(self, name: str) -> int:
        """The position of `name`, or -1."""
        if name in self.positions:
            return self.positions[name]
        sharing = self._by_short_name.get(name, [])
        return self.positions[sharing[0]] if len(sharing) == 1 else -1

    def index(self, name: str) -> int:
        if not isinstance(name, str):
            raise InputError(f"The name of the {self.kind} must be text, not {name!r}.")
        if (position := self.find(name)) >= 0:
            return position
        if sharing := self._by_short_name.get(name):
            raise InputError(f"The {self.kind} {name!r} is ambiguous: {' or '.join(sharing[:5])}?")
        if not self._names:
            raise InputError(f"Unknown {self.kind} {name!r}. The graph has none.")
        raise unknown(self.kind, name, self._resembling(name))

    def full(self, name: str) -> str:
        return self[self.index(name)]

    @functools.cached_property
    def _by_short_name(self) -> dict[str, list[str]]:
        sharing: dict[str, list[str]] = {}
        for name in self._names:
            if "://" in name:
                sharing.setdefault(short(name), []).append(name)
        return sharing

    def _resembling(self, name: str) -> Iterable[str]:
        """A shortlist by shared trigrams, because difflib takes a minute over a million names."""
        names = self._names if "://" in name else tuple(dict.fromkeys(map(short, self._names)))
        if len(names) <= _MOST_COMPARED:
            return names
        ending = name.lower()[-24:]
        trigrams = {ending[start : start + 3] for start in range(len(ending) - 1)}
        return heapq.nlargest(
            _MOST_COMPARED, names, key=lambda other: sum(map(other.lower().__contains__, trigrams))
        )


def short(name: str) -> str:
    """The last part of an IRI, decoded. Any other name stays as it is."""
    return unquote_plus(re.split("[/#]", name.rstrip("/#"))[-1]) if "://" in name else name
