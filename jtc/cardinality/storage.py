"""The file of a cardinality model, of a grid or of a log. docs/formats.md describes it."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from jtc.cardinality.columns import Column
from jtc.cardinality.grid_mixture import GridMixture
from jtc.cardinality.mixture import Mixture
from jtc.io import archive
from jtc.tasks.sql import formula as formulas
from jtc.tasks.sql.predicates import Predicate

if TYPE_CHECKING:
    from jtc.cardinality.log_model import Fitted, History

KIND = archive.Kind("cardinality model", "jtc_cardinality", 2)
_GRID_ARRAYS = ("counts", "least", "most", "spread", "surprises")
_COLUMN_FIELDS = (
    "table",
    "name",
    "kind",
    "values",
    "step",
    "edges",
    "smooth",
    "counted",
    "sorts",
    "quoted_as",
)

Path = str | os.PathLike[str]
About = dict[str, Any]
Arrays = Mapping[str, Any]


def write_grid(
    path: Path,
    predicates: Mapping[str, Predicate],
    description: str,
    queries: int,
    *arrays: np.ndarray,
    beyond: GridMixture | None,
) -> None:
    axes = [
        {
            "name": name,
            "column": predicate.column,
            "kind": predicate.kind,
            "comparisons": predicate.comparisons,
            "thresholds": predicate.thresholds,
        }
        for name, predicate in predicates.items()
    ]
    about: About = {"of": "grid", "axes": axes, "description": description, "queries": queries}
    stored = dict(zip(_GRID_ARRAYS, arrays, strict=True))
    if beyond:
        about["where"] = formulas.spell(beyond.formula, formulas.quote)
        _put_mixture(beyond.mixture, about, stored)
    archive.write(path, KIND, about, stored)


def grid(about: About, stored: Arrays) -> tuple[Any, ...]:
    """The fields of an `Estimator`."""
    predicates = {
        axis["name"]: Predicate(
            axis["column"], axis["kind"], tuple(axis["comparisons"]), tuple(axis["thresholds"])
        )
        for axis in about["axes"]
    }
    *by_cell, surprises = (stored[name] for name in _GRID_ARRAYS)
    shape = tuple(len(predicate.levels) for predicate in predicates.values())
    if surprises.ndim != 1 or any(array.shape != shape for array in by_cell):
        raise ValueError("its axes do not match its counts")
    beyond = None
    if "where" in about:
        beyond = GridMixture(formulas.parse(about["where"]), predicates, _mixture(about, stored))
    return predicates, about["description"], about["queries"], *by_cell, surprises, beyond


def write_log(path: Path, fitted: "Fitted", history: "History") -> None:
    about: About = {
        "of": "log",
        "spellings": fitted.schema.spellings,
        "unusable": [[*key, why] for key, why in fitted.schema.unusable.items()],
        "rows": fitted.schema.rows,
        "relations": [{"tables": each.tables, "equal": each.keys} for each in fitted.relations],
        "skipped": history.skipped,
        "notes": history.notes,
        "seed": history.seed,
        "had_source": history.had_source,
    }
    encoded = [text.encode(errors="surrogatepass") for text in history.texts]
    stored = {
        "surprises": fitted.surprises,
        "log_text": np.frombuffer(b"".join(encoded), np.uint8),
        "log_ends": np.cumsum([len(text) for text in encoded]),
        "log_counts": history.counts,
        "log_weights": history.weights,
    }
    _put_mixture(fitted.mixture, about, stored)
    archive.write(path, KIND, about, stored)


def log(about: About, stored: Arrays) -> tuple["Fitted", "History"]:
    from jtc.cardinality.binding import Schema  # A grid's model needs no sqlglot.
    from jtc.cardinality.catalog import Relation
    from jtc.cardinality.log_model import Fitted, History

    mixture = _mixture(about, stored)
    unusable = {(table, name): why for table, name, why in about["unusable"]}
    schema = Schema(about["spellings"], mixture.columns, unusable, about["rows"])
    relations = [
        Relation(tuple(each["tables"]), tuple(tuple(map(tuple, keys)) for keys in each["equal"]))
        for each in about["relations"]
    ]
    if stored["surprises"].ndim != 1 or len(relations) != len(mixture.sizes):
        raise ValueError("its tables do not match its classes")
    text, ends = stored["log_text"].tobytes(), stored["log_ends"].tolist()
    texts = [
        text[start:end].decode(errors="surrogatepass") for start, end in zip([0, *ends], ends, strict=False)
    ]
    others = (about[name] for name in ("skipped", "notes", "seed", "had_source"))
    history = History(texts, stored["log_counts"], stored["log_weights"], *others)
    return Fitted(schema, relations, mixture, stored["surprises"]), history


def _put_mixture(mixture: Mixture, about: About, stored: dict[str, Any]) -> None:
    about["columns"] = [{name: getattr(each, name) for name in _COLUMN_FIELDS} for each in mixture.columns]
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
        columns.append(column := Column(**{name: fields[name] for name in _COLUMN_FIELDS}, **arrays))
        masses.append(stored[f"masses_{number}"])
        fits = masses[-1].shape == (len(column.limits) - 1, *sizes.shape[1:])
        if not (fits and len(column.weights) == 2 * len(column.slots) == 2 * len(column.values) + 2):
            raise ValueError("its columns do not match its classes")
    return Mixture(columns, masses, sizes, stored.get("repeats"))
