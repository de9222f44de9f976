"""`GivenSpace`: a user's grid, and where a study's trials lie on it."""

import functools
import json
from collections.abc import Mapping
from typing import Any

from optuna.trial import FrozenTrial

from jtc.errors import InputError
from jtc.grid.grid import Cell, Grid
from jtc.grid.levels import identity


class GivenSpace:
    def __init__(self, grid: Grid) -> None:
        self.grid = grid

    def levels(self, frozen: FrozenTrial, promised: Mapping[str, Any]) -> dict[str, Any]:
        """Those that a trial has, and those that are `promised` to it should it ask."""
        given = {**promised, **frozen.params}
        return {name: self._restored(name, value) for name, value in given.items() if name in self.grid.axes}

    def cell(self, levels: Mapping[str, Any], fill: bool = False) -> Cell | None:
        """None off the grid. A missing level cannot be filled in, since no middle stands for it."""
        try:
            return self.grid.cell({name: level for name, level in levels.items() if name in self.grid.axes})
        except InputError:
            return None

    def _restored(self, name: str, value: Any) -> Any:
        """A database gives tuples back as lists."""
        if not isinstance(value, list | dict) or identity(value) in self._identities[name]:
            return value
        stored = json.dumps(value, default=identity)
        containers = (level for level in self.grid.axes[name] if isinstance(level, tuple | list | dict))
        return next((level for level in containers if json.dumps(level, default=identity) == stored), value)

    @functools.cached_property
    def _identities(self) -> dict[str, set[str]]:
        return {name: set(map(identity, levels)) for name, levels in self.grid.axes.items()}
