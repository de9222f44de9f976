"""What the user says of a table."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

Names = str | Sequence[str] | None


@dataclasses.dataclass(frozen=True)
class Choices:
    """The options of `read`. Unless it `may_range`, every value of an axis is a level."""

    axes: Names = None
    grid: Any = None
    ignore: Names = None
    descriptors: Names = None
    sheet: str | None = None
    across: str | None = None
    blanks: str | None = None
    spellings: str | None = None
    failed: Names = None
    skip: Names = None
    keep: Names = None
    steps: str | None = None
    may_range: bool = True
    over: Mapping[str, str] | None = None  # How to take each context, by its column.


def listed(given: Names) -> list[str]:
    return [] if given is None else [given] if isinstance(given, str | int) else list(given)
