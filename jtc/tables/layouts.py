"""Which tool wrote a table, and so which of its columns are axes, scores and states."""

import dataclasses
import math
import re
from collections.abc import Sequence
from typing import NamedTuple, Self

from jtc.errors import InputError
from jtc.io import parsing
from jtc.io.delimited import TextTable


class _Tool(NamedTuple):
    name: str
    score: str | None  # The column of its score, if there is only one.
    telltale: str  # A pattern that tells its export from a plain table with, say, a `param_count`.


# By the prefix of a parameter's column.
_TOOLS = {
    "param_": _Tool("scikit-learn", "mean_test_score", r"params$|mean_test_"),
    "params_": _Tool("Optuna", "value", r"value$|values?_"),
    "params.": _Tool("MLflow", None, r"metrics\.|run_id$"),
    "config/": _Tool("Ray Tune", None, ""),
}
_TARGET_PREFIXES = ("", "metrics.", "mean_test_", "value_", "values_")
_BOOKKEEPING = re.compile(
    r"|unnamed: \d+|_.*|index|row|id|uuid|name|number|no\.?|#"
    r"|(run|trial|job|experiment)([ _]?(id|name|number))?"
    r"|notes?|remarks?|comments?|description|tags|user|sweep|created|updated|date|timestamp|runtime|duration|hostname"
    r"|(start|end)[ _]time",
)
_MEASURE = re.compile(
    r"(?<![a-z])(acc|accuracy|loss|err|error|score|f1|auc|auroc|precision|recall|r2|r?mse|mae|bleu|ppl|perplexity"
    r"|reward|metric|std|time|seconds|latency|val|valid|test|map|iou|top\d|best)(?![a-z])"
)


@dataclasses.dataclass(frozen=True)
class Layout:
    """`prefix` marks the parameters. A plain table, like that of Weights & Biases, has none."""

    table: TextTable
    tool: str | None
    prefix: str
    state_column: str | None

    @classmethod
    def of(cls, table: TextTable, state_column: str | None) -> Self:
        def has(pattern: str) -> bool:
            return any(re.match(pattern, name.casefold()) for name in table.columns)

        marks = (prefix for prefix, tool in _TOOLS.items() if has(re.escape(prefix)) and has(tool.telltale))
        prefix = next(marks, "")
        return cls(table, _TOOLS[prefix].name if prefix else None, prefix, state_column)

    def target(self, name: str | None) -> str:
        name = name or (_TOOLS[self.prefix].score if self.prefix else None)
        if name is None:
            raise InputError(f"Name the target column, one of: {self.table.listing()}.")
        return self._find(name, _TARGET_PREFIXES)

    def axis_column(self, name: str) -> str:
        return self._find(name, (self.prefix, ""))

    def axis_name(self, column: str) -> str:
        return column[len(self.prefix) :] if column.casefold().startswith(self.prefix) else column

    def axis_columns(self, target: str) -> tuple[list[str], dict[str, str]]:
        """The columns that are axes, and why each of a plain table's others is not."""
        columns = [name for name in self.table.columns if name not in (target, self.state_column)]
        if self.prefix:
            # The rounds of a halving search differ in their resources, so they are no replicates.
            return [name for name in columns if name.casefold().startswith((self.prefix, "n_resources"))], {}
        reasons = {name: self._not_an_axis(name, len(columns) > 1) for name in columns}
        levels = {name: self.table.column(name) for name in columns if not reasons[name]}
        few = {name: cells for name, cells in levels.items() if len(set(cells)) <= len(cells) / 2}
        # Where the other columns list a grid, a number that differs in most rows is a result.
        listed = len(set(zip(*few.values(), strict=True)))
        if listed == len(self.table.rows) >= math.prod(len(set(cells)) for cells in few.values()) / 2:
            numeric = (name for name in levels if None not in parsing.numbers(levels[name], "."))
            reasons |= {name: "another result" for name in numeric if name not in few and listed >= 8}
        ignored = {name: why for name, why in reasons.items() if why}
        return [name for name in columns if name not in ignored], ignored

    def cells(self, column: str) -> list[str]:
        """An axis's cells, blank only where it is inactive, and with whole numbers as they were given."""
        cells = self.table.column(column)
        if self.has_params and column != self.axis_name(column):
            return _from_params(self.axis_name(column), cells, self.table.column("params"))
        if self.tool == "scikit-learn":
            cells = [cell or "None" for cell in cells]
        # A gap makes pandas write 3 as 3.0. A lone 1.0 is as likely a share, and MLflow keeps its text.
        whole = all(re.fullmatch(r"(-?\d+\.0)?|None", cell) for cell in set(cells))
        gaps = {"", "None"} & set(cells)
        if self.tool not in (None, "MLflow") and whole and gaps and set(cells) - gaps - {"0.0", "1.0"}:
            return [cell.removesuffix(".0") for cell in cells]
        return cells

    @property
    def has_params(self) -> bool:
        """Only scikit-learn's `params` column tells None from inactive, and 1 from 1.0."""
        return self.tool == "scikit-learn" and "params" in map(str.casefold, self.table.columns)

    def _find(self, name: str, prefixes: Sequence[str]) -> str:
        known = {column.casefold() for column in self.table.columns}
        prefixed = (prefix + name for prefix in prefixes if (prefix + name).casefold() in known)
        return self.table.find(next(prefixed, name))

    def _not_an_axis(self, name: str, has_others: bool) -> str | None:
        is_bookkeeping = _BOOKKEEPING.fullmatch(name.casefold())
        if is_bookkeeping and (not name or self.table.columns.count(name) > 1):
            return "bookkeeping"
        cells = [cell for cell in self.table.column(name) if cell]
        distinct, parsed = set(cells), parsing.numbers(sorted(set(cells)), ".")
        numbers = [number for number in parsed if number is not None and math.isfinite(number)]
        # A column called "name" or "index" with a few much-repeated values is an axis after all.
        repeated = 1 < len(distinct) <= len(cells) / 3 and name.casefold() in ("name", "index", "number")
        if is_bookkeeping and not repeated:
            return "bookkeeping"
        words = re.sub("(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold()
        if None not in parsed and _MEASURE.search(words) and len(distinct) > min(12, len(cells) / 2):
            return "another result"
        if not has_others or len(cells) < 8:
            return None
        counts_rows = len(numbers) == len(cells) and max(numbers) - min(numbers) == len(cells) - 1
        all_differ = len(distinct) == len(cells) or len(distinct) > max(12, 0.8 * len(cells))
        return "identifies the row" if counts_rows or (all_differ and not numbers) else None


def _from_params(name: str, cells: Sequence[str], dictionaries: Sequence[str]) -> list[str]:
    """Searches the text of each dict, which is not valid Python if it holds a function."""
    entry = re.compile(
        rf"[{{,]\s*'{re.escape(name)}': (?:(?:np\.\w+\()?(-?\d[-+\d.e]*)\)?(?=[,}}]))?", re.IGNORECASE
    )
    found = map(entry.search, dictionaries)
    return [(match[1] or cell or "None") if match else "" for match, cell in zip(found, cells, strict=True)]
