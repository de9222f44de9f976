"""Which tool wrote a table, and what that says of its columns."""

import dataclasses
import re
from collections.abc import Sequence
from typing import NamedTuple, Self

from jtc.errors import InputError
from jtc.io.delimited import TextTable


class _Tool(NamedTuple):
    name: str
    score: str | None  # The column of its score, if there is only one.
    telltale: str  # A pattern that tells its export from a plain table with, say, a `param_count`.
    own: str = ""  # A pattern of the other columns that it writes. A user may have added more.


# By the prefix of a parameter's column.
_TOOLS = {
    "param_": _Tool(
        "scikit-learn", "mean_test_score", r"params$|mean_test_", r"(mean|std|rank|split\d+)_|params$|iter$"
    ),
    "params_": _Tool(
        "Optuna", "value", r"value$|values?_", r"number|value|datetime_|duration|system_attrs|intermediate"
    ),
    "params.": _Tool("MLflow", None, r"metrics\.|run_id$"),
    "config/": _Tool("Ray Tune", None, ""),
    "config.": _Tool("Ray Tune", None, r"training_iteration$"),
    "param: ": _Tool("JMH", "score", r"benchmark$", r"score|samples$|unit$"),
    "parameter_": _Tool("hyperfine", "mean", r"command$"),
}
_TRACKERS = ((("start time", "status"), "duration"), (("name", "state"), "runtime"))  # MLflow's and W&B's.
_TARGET_PREFIXES = ("", "metrics.", "mean_test_", "value_", "values_")


@dataclasses.dataclass(frozen=True)
class Layout:
    """`prefix` marks the parameters. A plain table, like that of Weights & Biases, has none."""

    table: TextTable
    tool: str | None
    prefix: str

    @classmethod
    def of(cls, table: TextTable) -> Self:
        def has(pattern: str) -> bool:
            return any(re.match(pattern, name.casefold()) for name in table.columns)

        marks = (prefix for prefix, tool in _TOOLS.items() if has(re.escape(prefix)) and has(tool.telltale))
        prefix = next(marks, "")
        return cls(table, _TOOLS[prefix].name if prefix else None, prefix)

    def target(self, name: str | None) -> str:
        name = name or (_TOOLS[self.prefix].score if self.prefix else None)
        if name is None:
            raise InputError(f"Name the target column with --target, one of: {self.table.listing()}.")
        return self._find(name, _TARGET_PREFIXES)

    def axis_column(self, name: str) -> str:
        is_unnamed = name == self.axis_name("") and "" in self.table.columns
        return "" if is_unnamed else self._find(name, (self.prefix, ""))

    def axis_name(self, column: str) -> str:
        bare = column[len(self.prefix) :] if column.casefold().startswith(self.prefix) else column
        unnamed = "unnamed" if "name" in map(str.casefold, self.table.columns) else "name"
        return (column if bare in self.table.columns else bare) or unnamed

    @property
    def is_export(self) -> bool:
        """Whether a tool keeps its statuses, and not a person."""
        return bool(self.marks()) or "trial_status" in self.table.columns

    def marks(self) -> dict[str, bool]:
        """Whether each column that the tool wrote is a parameter."""
        # A tracker's page saves each run's time among its labels, ahead of the parameters.
        header = {name.casefold(): name for name in self.table.columns}
        marks = {header[time]: False for labels, time in _TRACKERS if header.keys() >= {*labels, time}}
        for name in self.table.columns if self.prefix else ():
            if name.casefold().startswith(self.prefix):
                marks[name] = True
            elif name.casefold() == "n_resources":
                # The rounds of a halving search are no replicates. The resource may be a parameter as well.
                cells = self.table.column(name)
                twins = (other for other in self.table.columns if other.casefold().startswith(self.prefix))
                marks[name] = not any(self.table.column(other) == cells for other in twins)
            elif re.match(_TOOLS[self.prefix].own, name.casefold()):
                marks[name] = False
        return marks

    def cells(self, column: str) -> list[str]:
        """An axis's cells, blank only where it is inactive, and with whole numbers as they were given."""
        cells = self.table.column(column)
        if self.tool and not column.casefold().startswith(self.prefix):
            return cells
        if self.has_params:
            return _from_params(column[len(self.prefix) :], cells, self.table.column("params"))
        if self.tool == "scikit-learn":
            cells = [cell or "None" for cell in cells]
        # A gap makes pandas write 3 as 3.0. A lone 1.0 is as likely a share, and MLflow keeps its text.
        whole = all(re.fullmatch(r"(-?\d+(\.0)?)?|None", cell) for cell in set(cells))
        gaps = {"", "None"} & set(cells)
        if self.tool not in (None, "MLflow") and whole and gaps and set(cells) - gaps - {"0.0", "1.0"}:
            return [cell.removesuffix(".0") for cell in cells]
        return cells

    @property
    def has_params(self) -> bool:
        """Only scikit-learn's `params` column tells None from inactive, and 1 from 1.0."""
        return self.tool == "scikit-learn" and "params" in map(str.casefold, self.table.columns)

    def _find(self, name: str, prefixes: Sequence[str]) -> str:
        """A key of a column of dicts is found as `metrics.loss` too."""
        known = {column.casefold() for column in self.table.columns}
        spellings = (*(prefix + name for prefix in prefixes), name.rpartition(".")[2])
        return self.table.find(
            next((spelt for spelt in spellings if spelt and spelt.casefold() in known), name)
        )


def _from_params(name: str, cells: Sequence[str], dictionaries: Sequence[str]) -> list[str]:
    """Searches the text of each dict, which is not valid Python if it holds a function."""
    entry = re.compile(
        rf"[{{,(]\s*'{re.escape(name)}'[:,] (?:(?:np\.\w+\()?(-?\d[-+\d.e]*)\)?(?=[,}}]))?", re.IGNORECASE
    )
    found = map(entry.search, dictionaries)
    return [(match[1] or cell or "None") if match else cell for match, cell in zip(found, cells, strict=True)]
