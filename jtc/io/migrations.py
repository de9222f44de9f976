"""All that jtc knows of the formats that it no longer writes.

A migration is a function from one version's plain data, JSON and arrays, to the next one's. It imports
nothing else of jtc, so it stays right when the classes change. A reader calls `upgrade`, and then knows
only the newest format. To change a format, add a function to its kind's steps, and a fixture to the tests.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

from jtc.errors import check_format

Data = TypeVar("Data")


def upgrade(what: object, data: Data, version: int, steps: Sequence[Callable[[Data], Data]]) -> Data:
    """`data` in the newest format. `steps[0]` leads from format 1 to 2, and so on. Errors name `what`."""
    check_format(what, version, len(steps) + 1)
    for step in steps[version - 1 :]:
        data = step(data)
    return data


# Saved completions

# Cardinality models

# Graph matchers

# Journals of experiments

# Journals of searches

# Studies
