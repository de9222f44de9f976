"""Which tool wrote a table, and so which of its columns are axes, scores and states."""

import dataclasses
import math
import re
from collections.abc import Sequence
from typing import Self

from jtc import delimited
from jtc.delimited import TextTable
from jtc.errors import InputError

# By the prefix of a parameter's column: the tool, and the column that holds its score if there is only one.
_TOOLS = {
    "param_": ("scikit-learn", "mean_test_score"),
    "params_": ("Optuna", "value"),
    "params.": ("MLflow", None),
    "config/": ("Ray Tune", None),
}
_TARGET_PREFIXES = ("", "metrics.", "mean_test_", "value_", "values_")
_STATES = {
    **dict.fromkeys(
        ("complete", "completed", "finished", "terminated", "success", "succeeded", "done", "ok"), "done"
    ),
    **dict.fromkeys(("running", "waiting", "pending", "scheduled", "queued", "paused"), "running"),
    **dict.fromkeys(
        ("fail", "failed", "failure", "error", "crashed", "killed", "pruned", "cancelled"), "failed"
    ),
}
_BOOKKEEPING = re.compile(
    r"|unnamed: \d+|_.*|index|row|id|uuid|name|number|no\.?|#"
    r"|(run|trial|job|experiment)([ _]?(id|name|number))?"
    r"|notes?|remarks?|comments?|tags|user|sweep|created|updated|date|timestamp|runtime|duration|hostname"
    r"|(start|end)[ _]time",
)
_MEASURE = re.compile(
    r"(?<![a-z])(acc|accuracy|loss|err|error|score|f1|auc|auroc|precision|recall|r2|r?mse|mae|bleu|ppl|perplexity"
    r"|reward|metric|std|time|seconds|latency|val|valid|test)(?![a-z])"
)


@dataclasses.dataclass(frozen=True)
class Layout:
    """`prefix` marks the parameters. A plain table, like that of Weights & Biases, has none."""

    table: TextTable
    tool: str | None
    prefix: str
    state_column: str | None

    @classmethod
    def of(cls, table: TextTable) -> Self:
        names = [name.casefold() for name in table.columns]
        prefix = next((each for each in _TOOLS if any(name.startswith(each) for name in names)), "")
        # A plain table may well have a `param_count`. The exports also have columns of their own.
        companions = {"param_": ("params", "mean_test_"), "params_": ("state", "value")}.get(prefix, ("",))
        if not any(name.startswith(companions) for name in names):
            prefix = ""
        states = (
            name
            for name in table.columns
            if name.casefold() in ("state", "status")
            and any(cell.casefold() in _STATES for cell in table.column(name))
        )
        return cls(table, _TOOLS[prefix][0] if prefix else None, prefix, next(states, None))

    def target(self, name: str | None) -> str:
        name = name or _TOOLS.get(self.prefix, (None, None))[1]
        if name is None:
            raise InputError(
                f"Name the target column, one of: {', '.join(filter(None, self.table.columns[:100]))}."
            )
        return self._find(name, _TARGET_PREFIXES)

    def axis_column(self, name: str) -> str:
        return self._find(name, (self.prefix, ""))

    def axis_name(self, column: str) -> str:
        return column[len(self.prefix) :] if column.casefold().startswith(self.prefix) else column

    def states(self) -> list[tuple[str, str]]:
        """For each row, "done", "running" or "failed", and the table's word. An unknown one is a failure."""
        words = self.table.column(self.state_column) if self.state_column else [""] * len(self.table.rows)
        return [(_STATES.get(word.casefold() or "done", "failed"), word) for word in words]

    def axis_columns(self, target: str) -> tuple[list[str], dict[str, str]]:
        """The columns that are axes, and why each of a plain table's others is not."""
        columns = [name for name in self.table.columns if name not in (target, self.state_column)]
        if self.prefix:
            return [name for name in columns if name.casefold().startswith(self.prefix)], {}
        reasons = {name: self._not_an_axis(name, len(columns) > 1) for name in columns}
        return [name for name in columns if not reasons[name]], {
            name: why for name, why in reasons.items() if why
        }

    def cells(self, column: str) -> list[str]:
        """An axis's cells, blank only where it is inactive, and with whole numbers as they were given."""
        cells = self.table.column(column)
        if self.has_params and column != self.axis_name(column):
            return _from_params(self.axis_name(column), cells, self.table.column("params"))
        if self.tool == "scikit-learn":
            cells = [cell or "None" for cell in cells]
        whole = all(re.fullmatch(r"(-?\d+\.0)?|None", cell) for cell in set(cells))
        if self.tool and whole and {"", "None"} & set(cells):  # A gap makes pandas write 3 as 3.0.
            return [cell.removesuffix(".0") for cell in cells]
        return cells

    @property
    def has_params(self) -> bool:
        """Only scikit-learn's `params` column tells None from inactive, and 1 from 1.0."""
        return self.tool == "scikit-learn" and "params" in map(str.casefold, self.table.columns)

    def _find(self, name: str, prefixes: Sequence[str]) -> str:
        known = {column.casefold() for column in self.table.columns}
        return self.table.find(
            next((each + name for each in prefixes if (each + name).casefold() in known), name)
        )

    def _not_an_axis(self, name: str, has_others: bool) -> str | None:
        if _BOOKKEEPING.fullmatch(name.casefold()) and (not name or self.table.columns.count(name) > 1):
            return "bookkeeping"
        cells = [cell for cell in self.table.column(name) if cell]
        distinct, parsed = set(cells), delimited.numbers(sorted(set(cells)), ".")
        numbers = [number for number in parsed if number is not None and math.isfinite(number)]
        # A column called "name" or "index" with a few much-repeated values is an axis after all.
        repeated = 1 < len(distinct) <= len(cells) / 3 and name.casefold() in ("name", "index", "number")
        if _BOOKKEEPING.fullmatch(name.casefold()) and not repeated:
            return "bookkeeping"
        if (
            None not in parsed
            and _MEASURE.search(name.casefold())
            and len(distinct) > min(12, len(cells) / 2)
        ):
            return "another result"
        counts_rows = len(numbers) == len(cells) > 0 and max(numbers) - min(numbers) == len(cells) - 1
        names_rows = not numbers and (
            len(distinct) == len(cells) or len(distinct) > max(12, 0.8 * len(cells))
        )
        return (
            "identifies the row" if has_others and len(cells) >= 8 and (counts_rows or names_rows) else None
        )


def _from_params(name: str, cells: Sequence[str], dictionaries: Sequence[str]) -> list[str]:
    """Searches the text of each dict, which is not valid Python if it holds a function."""
    entry = re.compile(
        rf"[{{,]\s*'{re.escape(name)}': (?:(?:np\.\w+\()?(-?\d[-+\d.e]*)\)?(?=[,}}]))?", re.IGNORECASE
    )
    found = map(entry.search, dictionaries)
    return [(match[1] or cell or "None") if match else "" for match, cell in zip(found, cells, strict=True)]
