"""Models of format 2 give the answers that they gave when written. tests/release has format 1."""

import numpy as np
import pytest

from jtc import cardinality

from .workload import JOIN

LOG_QUERIES = [
    "age > 40 AND city = 'Cádiz'",
    "since < '2024-03-01' OR member",
    f"{JOIN} WHERE minutes > 30 AND pay IS NOT NULL",
]
SINCE = {"since": (">=", "2024-03-01")}
GRID_QUERIES = [{"age": ("<=", 45), **SINCE}, {"age": ("<=", 45)}, {"age": (">=", 62), **SINCE}]


@pytest.mark.parametrize(
    ("kind", "queries", "answers"),
    [
        ("log", LOG_QUERIES, [[26, 117, 172], [15, 86, 147], [43, 135, 201]]),
        ("grid", GRID_QUERIES, [[26, 66, 11], [4, 32, 0], [32, 136, 44]]),
    ],
)
def test_a_stored_model_answers_alike_and_when_saved_again(repository, kind, queries, answers, tmp_path):
    model = cardinality.load(repository / f"tests/fixtures/cardinality_{kind}_format_2.npz")
    model.save(tmp_path / "again.npz")
    for each in (model, cardinality.load(tmp_path / "again.npz")):
        assert np.array(each.estimate(queries)).tolist() == answers
