"""The rows that models are trained and scored on: a data set that scikit-learn ships, or the user's table."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import sklearn.datasets
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

from jtc.errors import InputError, check_choice, check_count, check_seed
from jtc.io import delimited, parsing

BUNDLED = ("breast_cancer", "diabetes", "digits", "iris", "wine")
SCALERS = {None: None, "minmax": MinMaxScaler, "standard": StandardScaler}
MAX_CATEGORIES = 100
_UNLABELLED = ("", "?")  # Refused as classes, though any other word is one.


class Samples(NamedTuple):
    name: str
    features: np.ndarray  # (rows, columns), with NaN in gaps. Text is numbered, in sorted order.
    text_columns: dict[str, int]
    target: np.ndarray  # Numbers, or indices into `classes`.
    classes: list[str]  # Empty for regression. Of two classes, the second is the positive one.

    def splits(self, folds: int, seed: int, stratified: bool) -> list[tuple[np.ndarray, np.ndarray]]:
        """The training rows and the test rows of each fold."""
        check_count("folds", folds, least=2, most=20)
        check_seed(seed)
        if len(self.target) < folds:
            raise InputError(f"{self.name} has {len(self.target)} rows, too few for {folds} folds.")
        for code, name in enumerate(self.classes):
            if (rows := np.count_nonzero(self.target == code)) < folds:
                raise InputError(
                    f"The class {name!r} has only {rows} of the rows of {self.name}, too few for {folds} "
                    "folds. Use fewer folds, or merge or remove the class."
                )
        splitter = StratifiedKFold if stratified and self.classes else KFold
        return list(splitter(folds, shuffle=True, random_state=seed).split(self.features, self.target))

    def encoding(self) -> list[tuple[str, Any]]:
        """Pipeline steps that make text one-hot and fill gaps with the median, where there are any."""
        steps = []
        if self.text_columns:
            one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
            columns = [("text", one_hot, list(self.text_columns.values()))]
            steps.append(("encode", ColumnTransformer(columns, remainder="passthrough")))
        if np.isnan(self.features).any():
            steps.append(("impute", SimpleImputer(strategy="median", keep_empty_features=True)))
        return steps

    def checksum(self) -> str:
        columns = np.array(list(self.text_columns.values()), float)
        parts = (self.features, self.target.astype(float), columns)
        return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()

    def describe(self) -> str:
        notes = [f"{len(self.target):,} rows", f"{self.features.shape[1]} features"]
        notes += [f"positive class {self.classes[1]}"] if len(self.classes) == 2 else []
        notes += [f"read as categories: {', '.join(self.text_columns)}"] if self.text_columns else []
        return f"{self.name} ({'; '.join(notes)})"


def load(
    dataset: str | os.PathLike[str], target: str, drop: Sequence[str], positive: Any, classify: bool
) -> Samples:
    """`target` is the last column unless named."""
    if Path(dataset).suffix or Path(dataset).is_file():
        name, table = Path(dataset).name, delimited.read_table(dataset)
    else:
        check_choice("data set", dataset, BUNDLED)
        name, table = f"scikit-learn's {dataset} data", _bundled(str(dataset))
    if not table.rows:
        raise InputError(f"{dataset} is empty: it has a header and no rows.")
    target = table.find(str(target) or table.columns[-1])
    # A column with no name is the row number, as pandas and R write it.
    left_out = {target, "", *map(table.find, [drop] if isinstance(drop, str) else drop)}
    kept = [column for column in table.columns if column not in left_out]
    if not kept:
        raise InputError(f"{dataset} has no column to learn from besides {target!r}.")

    columns, text_columns, mark = [], {}, table.decimal_mark()
    for place, column in enumerate(kept):
        numbers = _numbers(table, column, mark)
        if None in numbers:
            numbers, text_columns[column] = _categories(table, column, numbers), place
        columns.append(numbers)
    values, classes = _target(table, target, positive, classify)
    return Samples(name, np.array(columns, float).T.copy(), text_columns, values, classes)


def scaler(level: Any) -> list[tuple[str, Any]]:
    """The pipeline step for a level of the `scaler` axis."""
    if level not in list(SCALERS):
        raise InputError(f"Unknown scaler {level!r}. Choose from: {', '.join(map(repr, SCALERS))}.")
    return [("scaler", make())] if (make := SCALERS[level]) else []


def _bundled(name: str) -> delimited.TextTable:
    bunch = getattr(sklearn.datasets, f"load_{name}")()
    pairs = zip(bunch.data.tolist(), bunch.target.tolist(), strict=True)
    rows = [[*map(repr, features), repr(label)] for features, label in pairs]
    return delimited.TextTable([*map(str, bunch.feature_names), "target"], rows, list(range(len(rows))))


def _numbers(table: delimited.TextTable, column: str, mark: str | None) -> list[Any]:
    numbers = parsing.numbers(table.column(column), mark, repr(column))
    for row, number in zip(table.row_numbers, numbers, strict=True):
        if number in (np.inf, -np.inf):
            raise InputError(f"The column {column!r} is infinite in row {row}.")
    return numbers


def _categories(table: delimited.TextTable, column: str, numbers: list[Any]) -> list[int]:
    cells, first = table.column(column), numbers.index(None)
    names, codes = np.unique(cells, return_inverse=True)
    # Levels such as 2, 3, 4 and "5more" are categories. Many numbers beside a word or two are a slip.
    distinct_numbers = len({number for number in numbers if number is not None and not np.isnan(number)})
    if len(names) > MAX_CATEGORIES or distinct_numbers > max(5, len(names) / 2):
        raise InputError(
            f"The column {column!r} is neither numbers (row {table.row_numbers[first]} has {cells[first]!r}) "
            f"nor up to {MAX_CATEGORIES} named categories. Correct it, or name it in `drop`."
        )
    return codes.tolist()


def _target(
    table: delimited.TextTable, column: str, positive: Any, classify: bool
) -> tuple[np.ndarray, list[str]]:
    cells, numbers = table.column(column), _numbers(table, column, table.decimal_mark())
    is_text = classify and None in numbers
    for row, cell, number in zip(table.row_numbers, cells, numbers, strict=True):
        if cell in _UNLABELLED if is_text else number is None or np.isnan(number):
            needed = "a class" if classify else "a number"
            raise InputError(f"The target {column!r} needs {needed} in row {row}, not {cell!r}.")
    if not classify:
        return np.array(numbers), []
    _, first, codes = np.unique(cells if is_text else numbers, return_index=True, return_inverse=True)
    classes = [cells[row] for row in first]
    if not 2 <= len(classes) <= MAX_CATEGORIES:
        raise InputError(
            f"The target {column!r} needs from 2 to {MAX_CATEGORIES} classes, and has {len(classes):,}."
        )
    if positive in ("", None):
        return codes, classes
    check_choice("positive class", str(positive), classes)
    if len(classes) != 2:
        raise InputError(f"`positive` is for two classes, and {column!r} has {len(classes)}.")
    return (codes, classes) if classes[1] == str(positive) else (1 - codes, classes[::-1])
