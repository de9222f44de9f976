"""The file of a cardinality model, of a grid or of a log. docs/formats.md describes it."""

import dataclasses
import itertools
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jtc.cardinality.binding import Schema
from jtc.cardinality.catalog import Relation
from jtc.cardinality.columns import Column
from jtc.cardinality.fitted import Fitted, History
from jtc.cardinality.grid_mixture import GridMixture
from jtc.cardinality.mixture import Mixture
from jtc.io import archive, migrations
from jtc.sql import formula as formulas
from jtc.sql.predicates import COMPARISONS, Predicate
from jtc.sql.types import Type

KIND = archive.Kind("cardinality model", "jtc_cardinality", migrations.CARDINALITY)
_GRID_ARRAYS = ("counts", "least", "most", "spread", "surprises")
_COLUMN_FIELDS = ("table", "name", "values", "step", "edges", "smooth", "counted")
_HISTORY_FIELDS = ("skipped", "notes", "seed", "had_source")

Path = str | os.PathLike[str]
About = dict[str, Any]
Arrays = Mapping[str, Any]


def check_entries(about: About) -> None:
    entries = [about, *about.get("columns", ()), *about.get("axes", ())]
    _require(all(value is not None for entry in entries for value in entry.values()), "entries")


def write_grid(
    path: Path,
    predicates: Mapping[str, Predicate],
    description: str,
    queries: int,
    arrays: Sequence[np.ndarray],
    beyond: GridMixture | None,
) -> None:
    axes = [{"name": name, **dataclasses.asdict(predicate)} for name, predicate in predicates.items()]
    about: About = {"of": "grid", "axes": axes, "description": description, "queries": queries}
    stored = dict(zip(_GRID_ARRAYS, arrays, strict=True))
    if beyond:
        about["where"] = formulas.spell(beyond.formula, formulas.quote)
        _put_mixture(beyond.mixture, about, stored)
    archive.write(path, KIND, about, stored)


def grid(about: About, stored: Arrays) -> tuple[Any, ...]:
    """The fields of an `Estimator`."""
    predicates = {
        axis.pop("name"): Predicate(**axis | {key: tuple(axis[key]) for key in ("comparisons", "thresholds")})
        for axis in about["axes"]
    }
    *by_cell, residuals = (stored[name] for name in _GRID_ARRAYS)
    shape = tuple(len(predicate.levels) for predicate in predicates.values())
    _require(all(array.shape == shape for array in by_cell), "axes", *by_cell, residuals)
    for each in predicates.values():
        ascend = sorted(map(each.threshold, each.thresholds)) == [*each.thresholds]
        _require(ascend and {*each.comparisons} <= {*COMPARISONS}, "thresholds")
    beyond = None
    if "where" in about:
        beyond = GridMixture(formulas.parse(about["where"]), predicates, _mixture(about, stored))
        beyond.at_cells(np.zeros((1, len(shape)), int))  # It fails if the formula or the columns do not fit.
    return predicates, about["description"], about["queries"], *by_cell, residuals, beyond


def write_log(path: Path, fitted: Fitted, history: History) -> None:
    about: About = {
        "of": "log",
        "spellings": fitted.schema.spellings,
        "unusable": [[*key, why] for key, why in fitted.schema.unusable.items()],
        "rows": fitted.schema.rows,
        "relations": [{"tables": each.tables, "equal": each.keys} for each in fitted.relations],
        **{name: getattr(history, name) for name in _HISTORY_FIELDS},
    }
    encoded = [text.encode(errors="surrogatepass") for text in history.texts]
    stored = {
        "surprises": fitted.residuals,
        "log_text": np.frombuffer(b"".join(encoded), np.uint8),
        "log_ends": np.cumsum([len(text) for text in encoded]),
        "log_counts": history.counts,
        "log_weights": history.weights,
    }
    _put_mixture(fitted.mixture, about, stored)
    archive.write(path, KIND, about, stored)


def log(about: About, stored: Arrays) -> tuple[Fitted, History]:
    mixture = _mixture(about, stored)
    unusable = {(table, name): why for table, name, why in about["unusable"]}
    schema = Schema(about["spellings"], mixture.columns, unusable, about["rows"])
    relations = [
        Relation(tuple(each["tables"]), tuple(tuple(map(tuple, keys)) for keys in each["equal"]))
        for each in about["relations"]
    ]
    are_counted = all(isinstance(rows, int) for rows in schema.rows.values())
    _require(are_counted and len(relations) == len(mixture.sizes), "tables", stored["surprises"])
    text, ends = stored["log_text"].tobytes(), stored["log_ends"].tolist()
    texts = [text[slice(*span)].decode(errors="surrogatepass") for span in itertools.pairwise([0, *ends])]
    others = (about[name] for name in _HISTORY_FIELDS)
    history = History(texts, stored["log_counts"], stored["log_weights"], *others)
    is_whole = len(texts) == len(history.counts) == len(history.weights) and ends[-1] == len(text)
    _require(is_whole and isinstance(history.skipped, dict), "queries", history.counts, history.weights)
    return Fitted(schema, relations, mixture, stored["surprises"]), history


def _put_mixture(mixture: Mixture, about: About, stored: dict[str, Any]) -> None:
    about["columns"] = [
        {name: getattr(each, name) for name in _COLUMN_FIELDS} | {"type": each.type._asdict()}
        for each in mixture.columns
    ]
    stored["sizes"] = mixture.sizes
    if mixture.repeats is not None:
        stored["repeats"] = mixture.repeats
    for number, (column, masses) in enumerate(zip(mixture.columns, mixture.masses, strict=True)):
        stored |= {f"weights_{number}": column.weights, f"slots_{number}": column.slots}
        stored[f"masses_{number}"] = masses


def _mixture(about: About, stored: Arrays) -> Mixture:
    columns, masses, sizes = [], [], stored["sizes"]
    for number, fields in enumerate(about["columns"]):
        arrays = {name: stored[f"{name}_{number}"] for name in ("weights", "slots")}
        known = {name: fields[name] for name in _COLUMN_FIELDS}
        columns.append(column := Column(**known, **arrays, type=Type(**fields["type"])))
        masses.append(stored[f"masses_{number}"])
        fits = masses[-1].shape == (len(column.limits) - 1, *sizes.shape[1:])
        fits &= len(column.weights) == 2 * len(column.slots) == 2 * len(column.values) + 2
        fits &= all(isinstance(value, str) == (column.type.kind == "text") for value in column.values)
        _require(fits and column.values == sorted(column.values), "columns", masses[-1], *arrays.values())
    repeats = stored.get("repeats")
    _require(sizes.ndim == 3 and (repeats is None or repeats.shape == sizes.shape[1:]), "classes", sizes)
    return Mixture(columns, masses, sizes, repeats)


def _require(fits: bool, what: str, *arrays: np.ndarray) -> None:
    if not (fits and all(array.ndim and not np.isnan(array).any() for array in arrays)):
        raise ValueError(f"its {what} do not fit the rest")
