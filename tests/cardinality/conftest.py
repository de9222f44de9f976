import dataclasses

import duckdb
import pytest

from jtc.cardinality import learning, recipes

from . import workload


@dataclasses.dataclass(frozen=True)
class SmallRecipe(recipes.Recipe):
    members: int = 4
    classes: int = 16


@pytest.fixture(scope="package", autouse=True)
def small_ensembles():
    """They learn several times as fast. The example in the docs runs at full size."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(learning, "Recipe", SmallRecipe)
        yield


@pytest.fixture(scope="package")
def duck():
    with duckdb.connect(config={"threads": 1}) as connection:
        yield workload.filled(connection)
