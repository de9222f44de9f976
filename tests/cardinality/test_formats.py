"""Models of formats 2 and 3 give the answers that they gave when written. tests/release has format 1."""

import json

import numpy as np
import pytest

from jtc import InputError, cardinality

from .workload import JOIN

LOG_QUERIES = [
    "age > 40 AND city = 'Cádiz'",
    "since < '2024-03-01' OR member",
    f"{JOIN} WHERE minutes > 30 AND pay IS NOT NULL",
]
SINCE = {"since": (">=", "2024-03-01")}
GRID_QUERIES = [{"age": ("<=", 45), **SINCE}, {"age": ("<=", 45)}, {"age": (">=", 62), **SINCE}]
# Of a PostgreSQL table, in a session in New York: real, char(4), uuid, an enum, timestamptz and ICU's text.
TYPED_QUERIES = ["r = '0.1'", "r <= 0.1", "c = 'a  '", "u = 'C4CA4238-A0B9-2382-0DCC-509A6F75849B'"]
TYPED_QUERIES += ["s = 'large'", "i < 20 AND c = 'b'"]
TYPED_ANSWERS = [[1, 0, 13, 20, 10, last] for last in (7, 6, 8)]
ZONED_QUERIES = [{"w": ("<=", "e"), "at": ("<=", "2024-01-01 20:00-05")}, {"w": (">=", "b")}]
STORED = {
    "log_format_2": (LOG_QUERIES, [[26, 117, 172], [15, 86, 147], [43, 135, 201]]),
    "grid_format_2": (GRID_QUERIES, [[26, 66, 11], [4, 32, 0], [32, 136, 44]]),
    "types_format_2": (TYPED_QUERIES, TYPED_ANSWERS),
    "log_format_3": ([*TYPED_QUERIES, "at < '2024-01-02'"], [[*row, 28] for row in TYPED_ANSWERS]),
    "grid_format_3": (ZONED_QUERIES, [[15, 34], [12, 30], [21, 39]]),
}


@pytest.mark.parametrize("name", STORED)
def test_a_stored_model_answers_alike_and_when_saved_again(repository, name, tmp_path):
    model, (queries, answers) = (
        cardinality.load(repository / f"tests/fixtures/cardinality_{name}.npz"),
        STORED[name],
    )
    model.save(tmp_path / "again.npz")
    for each in (model, cardinality.load(tmp_path / "again.npz")):
        assert np.array(each.estimate(queries)).tolist() == answers


@pytest.mark.parametrize("name", ["types_format_2", "log_format_3"])
def test_a_stored_model_keeps_what_it_must_refuse(repository, name):
    with pytest.raises(InputError, match="code point"):
        cardinality.load(repository / f"tests/fixtures/cardinality_{name}.npz").estimate("s < 'm'")


def damaged(arrays):
    """Each array cut short or filled with NaN, and each entry of the JSON, at two depths, made null."""
    for name in {*arrays} - {"about"}:
        yield name, arrays | {name: arrays[name].ravel()[:1][0]}
        yield name, arrays | {name: np.full(arrays[name].shape, np.nan)}
        if name != "surprises":
            yield name, arrays | {name: arrays[name][:-1]}
    about = json.loads(arrays["about"].item())
    changed = {key: about | {key: None} for key in about}
    for part in {"columns", "axes", "relations"} & {*about}:
        first, *rest = about[part]
        changed |= {f"{part} {key}": about | {part: [first | {key: None}, *rest]} for key in first}
    for name, each in changed.items():
        yield name, arrays | {"about": json.dumps(each)}


@pytest.mark.parametrize("name", ["log_format_3", "grid_format_3"])
def test_a_damaged_model_is_named_or_answers_as_before(repository, name, tmp_path):
    queries, answers = STORED[name]
    for what, arrays in damaged(dict(np.load(repository / f"tests/fixtures/cardinality_{name}.npz"))):
        np.savez(tmp_path / "damaged.npz", **arrays)
        try:
            model = cardinality.load(tmp_path / "damaged.npz")
        except InputError as error:
            assert "damaged.npz" in str(error), what
        else:
            assert np.array(model.estimate(queries)).tolist() == answers, what
            assert getattr(model, "summary", model), what
