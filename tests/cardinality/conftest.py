import dataclasses
import os

import duckdb
import pytest

from jtc.cardinality import learning, recipes

from . import postgres_server, workload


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
def url():
    psycopg = pytest.importorskip("psycopg")
    if not postgres_server.programs():
        missing = pytest.fail if os.environ.get("JTC_REQUIRE_PROGRAMS") == "1" else pytest.skip
        missing("needs PostgreSQL's server programs: install postgresql, or put initdb on the PATH")
    with postgres_server.server() as url:
        with psycopg.connect(url) as connection:
            workload.filled(connection).execute(
                "CREATE INDEX ON people (age); CREATE INDEX ON people (id); ANALYZE"
            )
        yield url


@pytest.fixture
def db(url):
    with pytest.importorskip("psycopg").connect(url) as connection:
        yield connection
        connection.rollback()


@pytest.fixture(scope="package")
def duck():
    with duckdb.connect(config={"threads": 1}) as connection:
        yield workload.filled(connection)
