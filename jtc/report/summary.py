"""What `jtc complete` says of a completed table, as text, as CSV and as one self-contained page."""

import base64
import csv
import dataclasses
import io
import warnings
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np
from matplotlib.figure import Figure

from jtc.completion import Completion, inputs
from jtc.completion.result import MAX_EXACT_CELLS
from jtc.io.text import inert
from jtc.report import plots
from jtc.report.tables import markdown
from jtc.space.region import Region
from jtc.tables import Table
from jtc.tables.axes import spelt

_LEVEL, _SHOWN, _TOP_WRITTEN = 0.9, 5, 1000
_RESULT_COLUMNS = ("value", "low", "high", "observed")


class Listing(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


@dataclasses.dataclass(frozen=True)
class Summary:
    table: Table
    result: Completion
    maximize: bool

    def listings(self) -> list[Listing]:
        pairs = {
            " × ".join(pair): share for pair, share in self.result.interactions(3).items() if share >= 0.005
        }
        shares = [
            [name, f"{share:.1%}"] for name, share in (*self.result.importance().items(), *pairs.items())
        ]
        importance = Listing("Importance", ["axis", "share of the variance"], shares)
        listings = self._best_measured(), self._best_predicted(), importance
        return [listing for listing in listings if listing.rows]

    def text(self, listings: list[Listing]) -> str:
        tables = [f"{title}:\n\n{markdown(header, rows, escape=False)}" for title, header, rows in listings]
        return "\n\n".join([*tables, str(self.result.trust())])

    def page(self, listings: list[Listing], title: str, account: str) -> str:
        source = Path(__file__).with_name("report.html").read_text("utf-8")
        figures = {
            "Most important pairs of axes": plots.heat_maps(self.result),
            "Main effects": plots.main_effects(self.result),
            "Predicted against held-out values": plots.held_out(self.result),
        }
        return jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined).render(
            title=title,
            account=account.splitlines(),
            trust=self.result.trust(),
            listings=listings,
            images={name: _png(figure) for name, figure in figures.items() if figure.axes},
        )

    def completed_csv(self) -> str:
        """A row for each possible cell or, on a large grid, for the best."""
        grid = self.result.grid
        index = self._top(_TOP_WRITTEN) if self.is_large else Region.of(grid).cells()
        levels = [
            np.array([*map(inert, axis.labels)], object)[index[:, mode]]
            for mode, axis in enumerate(grid.modes)
        ]
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        names = [f"{name}_axis" if name in _RESULT_COLUMNS else name for name in grid.names]
        writer.writerow([*map(inert, names), *_RESULT_COLUMNS])
        writer.writerows(
            zip(*levels, *self._answers(index), self.result.observed.find(index) >= 0, strict=True)
        )
        return text.getvalue()

    @property
    def is_large(self) -> bool:
        return Region.of(self.result.grid).size > MAX_EXACT_CELLS

    def _answers(self, index: np.ndarray) -> list[list[float]]:
        """The cells' values, the lower ends of their intervals, and the upper ends."""
        return np.array([self.result.predict(index), *self.result.interval(_LEVEL, index)]).tolist()

    def _top(self, count: int, unobserved: bool = False) -> np.ndarray:
        grid = self.result.grid
        seen = set(map(tuple, self.result.observed.index.tolist())) if unobserved else set()
        with warnings.catch_warnings(
            action="ignore"
        ):  # The title says that a large grid's top is approximate.
            top = self.result.top(count, self.maximize, where=lambda cell: grid.index(cell) not in seen)
        return inputs.index_of([cell for cell, _ in top], grid)

    def _best_measured(self) -> Listing:
        """By the rows as they were written, since a bin's name is not the value that was run."""
        runs: dict[tuple[str, ...], list[float]] = {}
        for written, value in zip(self.table.written, self.table.observations.value.tolist(), strict=True):
            runs.setdefault(tuple(written), []).append(value)
        best = sorted(runs, key=lambda cell: sum(runs[cell]) / len(runs[cell]), reverse=self.maximize)
        rows = [[*cell, f"{np.mean(runs[cell]):.5g}", str(len(runs[cell]))] for cell in best[:_SHOWN]]
        return Listing("Best measured", [*self.result.grid.names, self.table.target, "runs"], rows)

    def _best_predicted(self) -> Listing:
        index = self._top(_SHOWN, unobserved=True)
        rows = [
            [*spelt(self.result.grid, cell), f"{value:.5g}", f"{low:.5g} to {high:.5g}"]
            for cell, value, low, high in zip(index, *self._answers(index), strict=True)
        ]
        title = "Best predicted, not yet measured" + " (approximate, on a grid this large)" * self.is_large
        return Listing(title, [*self.result.grid.names, self.table.target, "90% interval"], rows)


def _png(figure: Figure) -> str:
    image = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # A letter that the font lacks.
        figure.savefig(image, format="png", dpi=110)
    return base64.b64encode(image.getvalue()).decode()
